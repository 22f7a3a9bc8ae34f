//! Maps: those with declared keys, and those whose keys the user chooses.

use ecow::EcoString;

use super::{Place, Reader, takes_secrets};
use crate::diagnostic::Severity;
use crate::key::{Key, Record, Role, Trait, Type};
use crate::syntax::{self, Node, NodeKind, Pair, Style};
use crate::{Diagnostic, Kind, Map, Span, Value, name, secret, text};

/// Stands in as the declaration of every key that a record carries without declaring it.
pub(super) const UNDECLARED: &Key = &Key::new("", "", Type::Any, crate::key::Default::None, Role::Carried);

/// A shorter literal under a secret's name is more likely a switch or a mode than a secret.
const SHORTEST_SECRET: usize = 16;

impl Reader<'_> {
    pub(super) fn record(&mut self, record: &'static Record, pairs: &[Pair], span: Span) -> Map {
        let text_of = |name: &str| pairs.iter().find(|pair| pair.key == name)?.value.as_text().cloned();
        let is_open = record.open.is_some_and(|open| open(&text_of));
        let mut values: Vec<(EcoString, Value)> = Vec::with_capacity(pairs.len());
        let mut meant = Vec::new();
        for pair in pairs {
            match record.keys.iter().find(|key| key.answers_to(&pair.key)) {
                Some(key) => values.extend(self.declared(key, pair, pairs)),
                None if is_open => {
                    let value = self.value(Type::Any, Place { key: UNDECLARED, name: &pair.key }, &pair.value);
                    values.push((pair.key.clone(), value));
                }
                None => meant.extend(self.unknown_key(record, pair)),
            }
        }
        // A mistyped key counts as present, so that it is not also reported as missing.
        values.extend(meant.into_iter().map(|name| (name.into(), Value::new(Kind::Invalid, span))));
        values.into_iter().collect()
    }

    /// The name and value under which one declared key goes into the patch.
    fn declared(&mut self, key: &'static Key, pair: &Pair, siblings: &[Pair]) -> Option<(EcoString, Value)> {
        let invalid = |name: &str| Some((name.into(), Value::new(Kind::Invalid, pair.value.span)));
        let name = key.file_for.unwrap_or(key.name);
        if key.file_for.is_some() && matches!(pair.value.kind, NodeKind::Null) {
            return None;
        }
        // Lists of entries add up, but two spellings of anything else would contradict each other.
        let rival = siblings.iter().find(|other| pair.key != name && other.key == name);
        if let Some(rival) = rival.filter(|_| !matches!(key.ty, Type::Entries(_))) {
            let message = format!("`{}` and `{name}` set the same thing", pair.key);
            self.error(
                Diagnostic::new(pair.span, message, "keep one of them").related(rival.span, "the other is here"),
            );
            return None;
        }
        let value = self.value(key.ty, Place { key, name: &pair.key }, &pair.value);
        match (key.ty, key.file_for) {
            (Type::Entries(_), _) => None,
            (_, Some(_)) => self.file_text(&value).map_or_else(|| invalid(name), |text| Some((name.into(), text))),
            _ if key.is(Trait::Relative) => Some((name.into(), Value::new(value.kind, pair.value.span))),
            _ if pair.key == name => Some((pair.key.clone(), value)),
            _ => Some((name.into(), value)),
        }
    }

    fn file_text(&mut self, path: &Value) -> Option<Value> {
        if path.is_null() {
            return Some(path.clone());
        }
        let file = self
            .files
            .load(path.as_text()?, self.layer.file(), path.span)
            .map_err(|diagnostic| self.error(*diagnostic))
            .ok()?;
        let (_, text) = self.files.sources().get(file)?;
        let node = Node { kind: NodeKind::Scalar(text.into(), Style::Quoted), span: Span::new(file, 0..text.len()) };
        let filled = self.substitute(&node)?;
        if filled.as_text().is_none() {
            let help = "use a variable that holds text";
            self.error(Diagnostic::new(node.span, "this variable is a list or a map, and a prompt is text", help));
        }
        Some(Value::new(Kind::Text(filled.as_text()?.clone()), path.span))
    }

    /// Reports an undeclared key, and gives the declared one that it probably means.
    fn unknown_key(&mut self, record: &'static Record, pair: &Pair) -> Option<&'static str> {
        let names = || record.keys.iter().map(|key| key.name);
        if secret::is_secret_name(&pair.key) && pair.value.as_text().is_some() {
            let mut homes: Vec<_> = record.keys.iter().filter(|key| takes_secrets(key.ty)).collect();
            homes.sort_by_key(|key| !matches!(key.ty, Type::Secret));
            self.literal_secret(&pair.key, pair.value.span, homes.first().map(|key| key.name));
            return None;
        }
        let near = name::nearest(&pair.key, names());
        self.hide_unread(near.and_then(|near| record.key(near)).map_or(Type::Any, |key| key.ty), &pair.value);
        // In braces, `key value` and a stray word are keys without a value.
        let is_bare = matches!(pair.value.kind, NodeKind::Null) && near.is_none();
        let with_value = pair.key.split_once(|c| c == ':' || c == '=' || c == ' ' && is_bare);
        let nested =
            record.keys.iter().find(|key| matches!(key.ty, Type::Record(inner) if inner.key(&pair.key).is_some()));
        let (shown, help) = match (nested, near, with_value) {
            // What follows the colon is the value, which may be a secret.
            (_, _, Some((key, _))) => {
                self.diagnostics.hide(pair.span);
                (key, "write `key: value`, with a space after the colon".to_owned())
            }
            _ if is_bare && syntax::is_token(&pair.key) => {
                self.diagnostics.hide(pair.span);
                ("…", "write `key: value`, and quote text that holds a comma".to_owned())
            }
            (_, Some(near), _) if name::same(near, &pair.key) => {
                (&*pair.key, format!("keys are lower case: write `{near}`"))
            }
            (Some(parent), ..) => (&*pair.key, format!("it belongs under `{}`", parent.name)),
            (_, Some(near), _) => (&*pair.key, format!("did you mean `{near}`?")),
            _ => (&*pair.key, format!("the keys here are {}", key_names(record))),
        };
        self.error(Diagnostic::new(pair.span, format!("unknown key `{}`", text::one_line(shown)), help));
        near
    }

    /// Reports the required keys that a record lacks, where no merge can supply them.
    pub(super) fn require_keys(&mut self, record: &'static Record, map: &Map, span: Span) {
        for key in record.keys.iter().filter(|key| key.is(Trait::Required) && key.effective(map).is_none()) {
            self.error(Diagnostic::new(span, format!("`{}` is missing", key.name), format!("add it. {}", key.doc)));
        }
    }

    pub(super) fn members(&mut self, ty: Type, place: Place<'_>, pairs: &[Pair]) -> Map {
        let member = |pair: &Pair| {
            let name = match place.key.key_format.map_or_else(|| Ok(pair.key.clone()), |format| format(&pair.key)) {
                Ok(name) => name,
                Err(mistake) => {
                    // `NAME=value` written as a key holds its value, which may be a secret.
                    Node { kind: NodeKind::Scalar(pair.key.clone(), Style::Plain), span: pair.span }
                        .hide_tokens(self.diagnostics);
                    self.hide_unread(ty, &pair.value);
                    self.error(Diagnostic::new(pair.span, format!("this key {}", mistake.problem), mistake.help));
                    return None;
                }
            };
            self.check_tool_name(place.key, &name, pair.span);
            let mut value = self.value(ty, Place { name: &pair.key, ..place }, &pair.value);
            let is_long = value.as_text().is_some_and(|text| text.chars().count() >= SHORTEST_SECRET);
            if place.key.is(Trait::NoSecrets) && is_long && secret::is_secret_name(&name) {
                let home = if place.key.name == "env" { "secret_env_refs" } else { "secret_header_refs" };
                self.literal_secret(&name, value.span, Some(home));
                value.kind = Kind::Invalid;
            }
            Some((name, value))
        };
        pairs.iter().filter_map(member).collect()
    }

    /// Warns of a policy that misses a built-in tool by a typo. Any other name may be an MCP tool's.
    fn check_tool_name(&mut self, key: &Key, tool: &str, span: Span) {
        let builtin = || crate::grants::BUILTIN_TOOLS.iter().map(|(name, _)| *name);
        let is_about_tools = matches!(key.ty, Type::Map(Type::Choice(_) | Type::Bool));
        if !is_about_tools || tool.ends_with('*') || builtin().any(|name| name.eq_ignore_ascii_case(tool)) {
            return;
        }
        if let Some(near) = builtin().find(|name| strsim::osa_distance(name, tool) == 1) {
            let message = format!("no built-in tool is named `{tool}`");
            self.diagnostics
                .report(Severity::Warning, || Diagnostic::new(span, message, format!("did you mean `{near}`?")));
        }
    }

    /// Reports a secret that was written out, and keeps it from being shown.
    pub(super) fn literal_secret(&mut self, name: &str, span: Span, home: Option<&str>) {
        self.diagnostics.hide(span);
        let forms = "`env:NAME`, `file:PATH`, `keychain:SERVICE/ACCOUNT` or `credential:KEY`";
        let place = home.map(|home| format!(" under `{home}`")).unwrap_or_default();
        let help = format!("write a reference{place}: {forms}. If a real secret was committed, replace it");
        let message = format!("`{}` holds a literal where a secret reference belongs", text::one_line(name));
        self.error(Diagnostic::new(span, message, help).label("not shown"));
    }
}

/// The keys worth suggesting.
pub(super) fn key_names(record: &Record) -> String {
    let keys = record
        .keys
        .iter()
        .filter(|key| matches!(key.role, Role::Stored) || key.is(Trait::Ours) && key.role == Role::WriteOnly);
    text::join(keys.map(|key| format!("`{}`", key.name)), "and")
}
