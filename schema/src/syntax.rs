//! YAML and JSON text as a tree with spans. The only module that knows the parser.
//!
//! Scalars stay text here, because only their key can say what `1.10` or `no` means.

use std::collections::{HashMap, HashSet};

use ecow::{EcoString, EcoVec};
use granit_parser::{ErrorKind, Event, Parser, ScalarStyle, ScanError, StrInput, Tag};

use crate::diagnostic::FileId;
use crate::{Diagnostic, Diagnostics, Span, text};

pub(crate) const DEEPEST_NESTING: usize = 64;

/// The most that the aliases of a file, or the variables of a document, may expand to, by [`Node::weight`].
pub(crate) const MOST_EXPANSION: usize = 256 << 20;

/// Keys count too. An export of 10,000 agents has a quarter as many.
const MOST_VALUES: usize = 5_000_000;

/// About what one value costs in memory beyond its text.
const NODE_WEIGHT: usize = 96;

#[derive(Clone, Debug)]
pub struct Node {
    pub kind: NodeKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum NodeKind {
    Null,
    Scalar(EcoString, Style),
    List(EcoVec<Node>),
    Map(EcoVec<Pair>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    Plain,
    /// In quotes or a block, so text unless its key says otherwise.
    Quoted,
    /// Given on the command line, where a list or a map is written inline.
    Argument,
    /// Text whose variables are already filled in.
    Filled,
}

#[derive(Clone, Debug)]
pub struct Pair {
    pub key: EcoString,
    pub span: Span,
    pub value: Node,
}

impl Node {
    pub fn as_text(&self) -> Option<&EcoString> {
        match &self.kind {
            NodeKind::Scalar(text, _) => Some(text),
            _ => None,
        }
    }

    pub fn pairs(&self) -> &[Pair] {
        match &self.kind {
            NodeKind::Map(pairs) => pairs,
            _ => &[],
        }
    }

    /// A list's items. Anything else counts as one item.
    pub fn items(&self) -> &[Node] {
        match &self.kind {
            NodeKind::List(items) => items,
            _ => std::slice::from_ref(self),
        }
    }

    pub fn get(&self, key: &str) -> Option<&Node> {
        self.pairs().iter().find(|pair| pair.key == key).map(|pair| &pair.value)
    }

    /// About how many bytes a copy takes.
    pub fn weight(&self) -> usize {
        NODE_WEIGHT
            + match &self.kind {
                NodeKind::Null => 0,
                NodeKind::Scalar(text, _) => text.len(),
                NodeKind::List(items) => items.iter().map(Self::weight).sum(),
                NodeKind::Map(pairs) => pairs.iter().map(|pair| pair.key.len() + pair.value.weight()).sum(),
            }
    }

    /// Keeps whatever could be a secret in a value that will not be read out of every excerpt.
    pub fn hide_tokens(&self, diagnostics: &mut Diagnostics) {
        match &self.kind {
            NodeKind::Scalar(text, _) if text.split_whitespace().any(is_token) => diagnostics.hide(self.span),
            NodeKind::List(items) => items.iter().for_each(|item| item.hide_tokens(diagnostics)),
            NodeKind::Map(pairs) => pairs.iter().for_each(|pair| pair.value.hide_tokens(diagnostics)),
            _ => {}
        }
    }
}

/// Whether a word is long and irregular enough to be a key or a password.
pub(crate) fn is_token(word: &str) -> bool {
    word.len() >= 16 && !word.chars().all(|c| c.is_ascii_lowercase() || "_:,\"'".contains(c))
}

/// Every `---` document in `text`, or `None` after a mistake that leaves the rest unreadable.
pub fn parse(file: FileId, text: &str, diagnostics: &mut Diagnostics) -> Option<Vec<Node>> {
    let mut builder = Builder {
        parser: Parser::new_from_str(text),
        text,
        file,
        diagnostics,
        anchors: HashMap::new(),
        values: 0,
        weight: 0,
        expanded: 0,
        deepest: 0,
    };
    match builder.documents() {
        Ok(documents) => Some(documents),
        Err(diagnostic) => {
            hide_tokens_near(file, text, diagnostic.span.bytes().start, diagnostics);
            diagnostics.error(*diagnostic);
            None
        }
    }
}

/// Nothing is known about text that did not parse, so every word near the mistake that could be a secret is hidden.
fn hide_tokens_near(file: FileId, text: &str, at: usize, diagnostics: &mut Diagnostics) {
    let mut start = text.floor_char_boundary(at.saturating_sub(1024));
    for word in text[start..text.floor_char_boundary(at + 1024)].split([' ', '\t', '\r', '\n', ',', '"', '\'']) {
        if is_token(word) {
            diagnostics.hide(Span::new(file, start..start + word.len()));
        }
        start += word.len() + 1;
    }
}

type Fatal = Box<Diagnostic>;

struct Builder<'a> {
    parser: Parser<'a, StrInput<'a>>,
    text: &'a str,
    file: FileId,
    diagnostics: &'a mut Diagnostics,
    anchors: HashMap<usize, Anchored>,
    /// Those that the text spells out.
    values: usize,
    /// The weight of everything so far, and the part of it that came from aliases.
    weight: usize,
    expanded: usize,
    /// The deepest level inside the value that is being built.
    deepest: usize,
}

/// An alias shares its anchor's node, so a bomb is refused by its measure, without being expanded.
struct Anchored {
    node: Node,
    weight: usize,
    height: usize,
}

impl<'a> Builder<'a> {
    fn documents(&mut self) -> Result<Vec<Node>, Fatal> {
        let mut documents = Vec::new();
        loop {
            match self.next()? {
                (Event::StreamEnd { .. }, _) => return Ok(documents),
                (event, span) if event.is_node() => documents.push(self.node(event, span, 0)?),
                _ => {}
            }
        }
    }

    fn next(&mut self) -> Result<(Event<'a>, Span), Fatal> {
        match self.parser.next_event() {
            Some(Ok((event, span))) => Ok((event, Span::new(self.file, span.byte_range().unwrap_or_default()))),
            Some(Err(error)) => Err(Box::new(self.explain(&error))),
            None => Ok((Event::stream_end(), Span::NONE)),
        }
    }

    fn node(&mut self, event: Event<'a>, span: Span, depth: usize) -> Result<Node, Fatal> {
        if depth > DEEPEST_NESTING {
            return Err(Box::new(too_deep(span)));
        }
        self.values += 1;
        if self.values > MOST_VALUES {
            let message = format!("this file has more than {} million keys and values", MOST_VALUES / 1_000_000);
            return Err(Box::new(Diagnostic::new(span, message, "check that it is the right file, or split it")));
        }
        let (weight_before, deepest_before) = (self.weight, self.deepest);
        self.weight += NODE_WEIGHT;
        self.deepest = depth;
        let anchor = event.anchor_id();
        let forced_text = self.check_tag(event.tag(), span);
        let node = match event {
            Event::Scalar { value, style, .. } => {
                self.weight += value.len();
                let kind = match style {
                    ScalarStyle::Plain { implicit: true, .. } if forced_text => {
                        NodeKind::Scalar("".into(), Style::Quoted)
                    }
                    ScalarStyle::Plain { .. } if !forced_text => match &*value {
                        "" | "~" | "null" | "Null" | "NULL" => NodeKind::Null,
                        text => NodeKind::Scalar(text.into(), Style::Plain),
                    },
                    _ => NodeKind::Scalar(EcoString::from(&*value), Style::Quoted),
                };
                Node { kind, span }
            }
            Event::SequenceStart { .. } => self.list(span, depth)?,
            Event::MappingStart { .. } => self.map(span, depth)?,
            Event::Alias { anchor_id, .. } => self.alias(anchor_id, span, depth)?,
            _ => Node { kind: NodeKind::Null, span },
        };
        if let Some(anchor) = anchor {
            let (weight, height) = (self.weight - weight_before, self.deepest - depth);
            self.anchors.insert(anchor, Anchored { node: node.clone(), weight, height });
        }
        self.deepest = self.deepest.max(deepest_before);
        Ok(node)
    }

    /// Reports a tag that would be silently meaningless, and tells whether the tag makes a scalar text.
    fn check_tag(&mut self, tag: Option<&Tag>, span: Span) -> bool {
        let Some(tag) = tag else { return false };
        if !matches!(tag.core_suffix(), Some("str" | "int" | "float" | "bool" | "null" | "seq" | "map")) {
            let help = "quote text that starts with `!`; for other files or values, use `include` and `vars`";
            self.diagnostics.error(Diagnostic::new(span, "YAML tags have no meaning here", help));
        }
        tag.core_suffix() == Some("str")
    }

    fn alias(&mut self, anchor: usize, span: Span, depth: usize) -> Result<Node, Fatal> {
        let Some(anchored) = self.anchors.get(&anchor) else {
            let help = "an alias can follow its anchor, but cannot stand inside it";
            return Err(Box::new(Diagnostic::new(span, "this alias refers to itself", help)));
        };
        self.weight += anchored.weight;
        self.expanded += anchored.weight;
        self.deepest = depth + anchored.height;
        if self.expanded > MOST_EXPANSION {
            let message = format!("aliases expand to more than {} MiB", MOST_EXPANSION >> 20);
            return Err(Box::new(Diagnostic::new(span, message, "use fewer aliases inside anchored values")));
        }
        if self.deepest > DEEPEST_NESTING { Err(Box::new(too_deep(span))) } else { Ok(anchored.node.clone()) }
    }

    fn list(&mut self, start: Span, depth: usize) -> Result<Node, Fatal> {
        let mut items = Vec::new();
        loop {
            match self.next()? {
                (Event::SequenceEnd { .. } | Event::StreamEnd { .. }, end) => {
                    return Ok(Node { kind: NodeKind::List(items.into()), span: self.between(start, end) });
                }
                (event, span) => items.push(self.node(event, span, depth + 1)?),
            }
        }
    }

    fn map(&mut self, start: Span, depth: usize) -> Result<Node, Fatal> {
        let (mut pairs, mut inherited) = (Vec::new(), Vec::new());
        let end = loop {
            let (event, span) = match self.next()? {
                (Event::MappingEnd { .. } | Event::StreamEnd { .. }, end) => break end,
                next => next,
            };
            let spelled = event.scalar().map(|(text, _)| EcoString::from(text));
            let key = self.node(event, span, depth + 1)?;
            let (event, value_span) = self.next()?;
            let value = self.node(event, value_span, depth + 1)?;
            match (&key.kind, spelled.or_else(|| key.as_text().cloned())) {
                (NodeKind::Scalar(text, Style::Plain), _) if text == "<<" => self.inherit(&value, &mut inherited),
                // No reader could tell it from the key without, and an export could not spell it out.
                (_, Some(key)) if text::printable(&key) != key.as_str() => {
                    value.hide_tokens(self.diagnostics);
                    self.diagnostics.error(Diagnostic::new(span, "this key has an invisible character", "retype it"));
                }
                (_, Some(key)) => pairs.push(Pair { key, span, value }),
                (_, None) => {
                    let help = "quote text that starts with `{` or `[`, as in \"{{name}}\"";
                    self.diagnostics.error(Diagnostic::new(key.span, "a key must be text", help));
                }
            }
        };
        self.drop_duplicates(&mut pairs);
        if !inherited.is_empty() {
            let mut taken: HashSet<_> = pairs.iter().map(|pair| pair.key.clone()).collect();
            pairs.extend(inherited.into_iter().filter(|pair: &Pair| taken.insert(pair.key.clone())));
        }
        Ok(Node { kind: NodeKind::Map(pairs.into()), span: self.between(start, end) })
    }

    /// Collects the keys that `<<` brings in.
    fn inherit(&mut self, from: &Node, inherited: &mut Vec<Pair>) {
        match &from.kind {
            NodeKind::Map(pairs) => inherited.extend_from_slice(pairs),
            NodeKind::List(maps) => maps.iter().for_each(|map| self.inherit(map, inherited)),
            _ => self.diagnostics.error(Diagnostic::new(from.span, "`<<` needs a map", "write `<<: *anchor`")),
        }
    }

    fn drop_duplicates(&mut self, pairs: &mut Vec<Pair>) {
        let repeats = |index: usize| pairs[..index].iter().any(|earlier| earlier.key == pairs[index].key);
        if pairs.len() <= 16 && !(1..pairs.len()).any(repeats) {
            return;
        }
        let mut seen = HashMap::with_capacity(pairs.len());
        pairs.retain(|pair| {
            let first = *seen.entry(pair.key.clone()).or_insert(pair.span);
            if first != pair.span {
                pair.value.hide_tokens(self.diagnostics);
                let help = "keep one of them; if this starts a new entry, put `- ` before its first key";
                let duplicate = Diagnostic::new(pair.span, format!("duplicate key `{}`", pair.key), help);
                self.diagnostics.error(duplicate.label("set again here").related(first, "first set here"));
            }
            first == pair.span
        });
    }

    fn between(&self, start: Span, end: Span) -> Span {
        Span::new(self.file, start.bytes().start..end.bytes().end.max(start.bytes().end))
    }

    fn explain(&self, error: &ScanError) -> Diagnostic {
        let at = error.marker().byte_offset().unwrap_or_default();
        let span = Span::new(self.file, at..at + 1);
        let help = match error.kind() {
            ErrorKind::RecursionLimitExceeded => return too_deep(span),
            ErrorKind::TabNotAllowed
            | ErrorKind::TabInBlockIndentation
            | ErrorKind::TabInIndentation
            | ErrorKind::TabInPlainScalar
            | ErrorKind::TabAtBlockScalarStart => "indent with spaces, not tabs",
            ErrorKind::MappingValueNotAllowed | ErrorKind::InvalidColonPlacement => {
                "quote text that holds `: `, or check that this line is indented like its neighbours"
            }
            ErrorKind::UnknownAnchor => "define it first with `&name` in this file, or quote text that starts with `*`",
            ErrorKind::UnknownQuotedScalarEscape | ErrorKind::InvalidQuotedScalarHexEscape => {
                "write a backslash as `\\\\`, or put the text in single quotes"
            }
            ErrorKind::UnclosedQuotedScalar => "add the closing quote",
            ErrorKind::SimpleKeyExpected => "write `key: value`, with a space after the colon",
            ErrorKind::UnclosedFlowCollection { .. }
            | ErrorKind::MismatchedFlowCollectionEnd { .. }
            | ErrorKind::ExpectedFlowMappingSeparator
            | ErrorKind::ExpectedFlowSequenceSeparator => {
                "check the commas and brackets near here; inside `[…]` or `{…}`, quote text that holds `${…}`"
            }
            ErrorKind::UnexpectedCharacter { character: '\0' } => "save the file as UTF-8",
            ErrorKind::UnexpectedCharacter { .. } => "put the text in quotes",
            _ => "check the indentation, quotes and brackets near here",
        };
        let help = foreign_syntax(self.text, at).unwrap_or(help);
        Diagnostic::new(span, format!("not valid YAML or JSON: {}", error.info()), help)
    }
}

/// What to do about text from a chat, a web page or an editor's JSON. The parser may trip over it a line later.
fn foreign_syntax(text: &str, at: usize) -> Option<&'static str> {
    let at = text.floor_char_boundary(at);
    let line_end = text[at..].find('\n').map_or(text.len(), |length| at + length);
    text[..line_end].lines().rev().take(2).find_map(|line| match line.trim_start() {
        _ if line.starts_with("```") => Some("remove the ``` lines around the document"),
        words if words.starts_with("//") => Some("start a comment with `#`"),
        _ if line.contains('\u{a0}') => Some("there is a no-break space near here; retype it as a plain one"),
        _ => None,
    })
}

fn too_deep(span: Span) -> Diagnostic {
    Diagnostic::new(span, format!("values are nested more than {DEEPEST_NESTING} deep"), "flatten this part")
}
