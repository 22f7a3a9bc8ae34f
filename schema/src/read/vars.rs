//! Variables, and `${var.NAME}` in values.

use std::borrow::Cow;
use std::collections::BTreeMap;

use ecow::EcoString;

use super::Reader;
use crate::diagnostic::Severity;
use crate::syntax::{DEEPEST_NESTING, MOST_EXPANSION, Node, NodeKind, Pair, Style};
use crate::{Diagnostic, Diagnostics, Span, format, name, text};

const OPENING: &str = "${var.";

/// `text` written so that reading it substitutes nothing.
pub fn escape(text: &EcoString) -> EcoString {
    if text.contains(OPENING) { text.replace(OPENING, "$${var.") } else { text.clone() }
}

/// A value from outside the documents.
#[derive(Clone, Debug)]
pub struct Given {
    pub pair: Pair,
    /// How bad it is if no document declares it. `None` is not at all.
    pub undeclared: Option<Severity>,
}

/// Each variable's declaration and value. A null value is still required.
#[derive(Clone, Debug, Default)]
pub struct Vars(BTreeMap<EcoString, Pair>);

impl Vars {
    /// Takes the `vars` of one document, over any earlier ones.
    pub fn declare(&mut self, document: &Node, diagnostics: &mut Diagnostics) {
        let Some(vars) = document.get("vars") else { return };
        if !matches!(vars.kind, NodeKind::Map(_) | NodeKind::Null) {
            let help = "write each as `name: default`, or `name: null` if it must be given";
            diagnostics.error(Diagnostic::new(vars.span, "`vars` must be a map", help));
        }
        for pair in vars.pairs() {
            if let Err(mistake) = format::variable_name(&pair.key) {
                diagnostics.error(Diagnostic::new(pair.span, format!("this key {}", mistake.problem), mistake.help));
            }
            self.0.insert(pair.key.clone(), pair.clone());
        }
    }

    /// Sets the given values, in order, and reports those that nothing declares.
    pub fn assign(&mut self, given: &[Given], diagnostics: &mut Diagnostics) {
        for Given { pair, undeclared } in given {
            if let Some(declared) = self.0.get_mut(&pair.key) {
                declared.value = pair.value.clone();
            } else if let Some(severity) = *undeclared {
                diagnostics.hide(pair.value.span);
                diagnostics.report(severity, || self.unknown(&pair.key, pair.span));
            }
        }
    }

    /// Reports each required variable that has no value.
    pub fn check_complete(&self, diagnostics: &mut Diagnostics) {
        for pair in self.0.values().filter(|pair| matches!(pair.value.kind, NodeKind::Null)) {
            let help = format!("pass `--var {}=VALUE` or `--var-file FILE`, or give it a default", pair.key);
            let message = format!("the variable `{}` has no value", pair.key);
            diagnostics.error(Diagnostic::new(pair.span, message, help).label("required here"));
        }
    }

    fn unknown(&self, name: &str, span: Span) -> Diagnostic {
        let help = match name::nearest(name, self.0.keys()) {
            Some(near) => format!("did you mean `{near}`?"),
            None => "declare it under `vars`; in text, `$${var.` stands for a literal `${var.`".into(),
        };
        Diagnostic::new(span, format!("no variable is named `{}`", text::one_line(name)), help)
    }
}

impl Reader<'_> {
    /// `node` with its variables filled in, or `None` after a mistake.
    ///
    /// A value that is one variable and nothing else becomes that variable's node, so that it can be a list or a map,
    /// and so that a mistake in it points at where it was written.
    pub(super) fn substitute<'n>(&mut self, node: &'n Node) -> Option<Cow<'n, Node>> {
        let NodeKind::Scalar(text, Style::Plain | Style::Quoted) = &node.kind else { return Some(Cow::Borrowed(node)) };
        if !text.contains(OPENING) {
            return Some(Cow::Borrowed(node));
        }
        let whole =
            text.strip_prefix(OPENING).and_then(|rest| rest.strip_suffix('}')).filter(|name| !name.contains('}'));
        if let Some(name) = whole {
            return self.variable(name, node.span).map(Cow::Owned);
        }
        let mut filled = String::new();
        let mut rest = text.as_str();
        while let Some((before, after)) = rest.split_once(OPENING) {
            if let Some(before) = before.strip_suffix('$') {
                filled.extend([before, OPENING]);
                rest = after;
                continue;
            }
            let Some((name, after)) = after.split_once('}').filter(|(name, _)| !name.contains('\n')) else {
                self.error(Diagnostic::new(
                    node.span,
                    "`${var.` is never closed",
                    "add `}`, or write `$${var.` for the text",
                ));
                return None;
            };
            let value = self.variable(name, node.span)?;
            let Some(value) = value.as_text() else {
                let message = format!("the variable `{name}` is a list or a map, so it cannot stand inside text");
                self.error(Diagnostic::new(node.span, message, "use it as the whole value"));
                return None;
            };
            filled.extend([before, value]);
            rest = after;
        }
        filled.push_str(rest);
        Some(Cow::Owned(Node { kind: NodeKind::Scalar(filled.into(), Style::Filled), span: node.span }))
    }

    /// The variable's value, with the variables inside it filled in.
    fn variable(&mut self, name: &str, used_at: Span) -> Option<Node> {
        let vars = self.vars;
        let Some(Pair { key, value, .. }) = vars.0.get(name.trim()) else {
            let used_at = self.locate(used_at, name);
            self.diagnostics.report(Severity::Error, || vars.unknown(name, used_at));
            return None;
        };
        let within_budget = self.expanded <= MOST_EXPANSION;
        self.expanded += value.weight();
        if self.expanded > MOST_EXPANSION {
            let message = format!("variables expand to more than {} MiB", MOST_EXPANSION >> 20);
            if within_budget {
                self.error(Diagnostic::new(used_at, message, "use fewer variables inside variables"));
            }
            return None;
        }
        if self.expanding.contains(key) || self.expanding.len() >= DEEPEST_NESTING {
            let chain = text::some_of(&self.expanding, 8);
            let message = if self.expanding.contains(key) {
                format!("the variable `{key}` is defined by itself")
            } else {
                format!("variables are more than {DEEPEST_NESTING} deep")
            };
            self.error(Diagnostic::new(used_at, message, format!("see {chain}")));
            return None;
        }
        self.expanding.push(key.clone());
        let filled = self.fill(value, 0);
        self.expanding.pop();
        // A null was reported once, as a variable without a value.
        filled.filter(|node| !matches!(node.kind, NodeKind::Null))
    }

    /// `node` with every scalar final, so that nothing in it is substituted a second time.
    fn fill(&mut self, node: &Node, depth: usize) -> Option<Node> {
        let kind = match &node.kind {
            _ if depth + self.expanding.len() > DEEPEST_NESTING => {
                self.error(Diagnostic::new(node.span, "variables are nested too deep", "flatten this value"));
                return None;
            }
            NodeKind::List(items) => {
                NodeKind::List(items.iter().map(|item| self.fill(item, depth + 1)).collect::<Option<_>>()?)
            }
            NodeKind::Map(pairs) => {
                let fill = |pair: &Pair| Some(Pair { value: self.fill(&pair.value, depth + 1)?, ..pair.clone() });
                NodeKind::Map(pairs.iter().map(fill).collect::<Option<_>>()?)
            }
            _ => return self.substitute(node).map(Cow::into_owned),
        };
        Some(Node { kind, span: node.span })
    }

    /// Narrows the span of a long text to the line that uses the variable.
    fn locate(&self, span: Span, name: &str) -> Span {
        let usage = format!("{OPENING}{name}}}");
        let found =
            self.files.sources().get(span.file()).and_then(|(_, source)| source.get(span.bytes())?.find(&usage));
        found.map_or(span, |at| Span::new(span.file(), span.bytes().start + at..span.bytes().start + at + usage.len()))
    }
}
