//! Reads a template from any of its three forms: an envelope, a document with one agent, or an agent's keys.

use osaurus_schema::diagnostic::Severity;
use osaurus_schema::key::Role;
use osaurus_schema::keys::Agent;
use osaurus_schema::read::{untyped, vars};
use osaurus_schema::syntax::{Node, NodeKind, Pair};
use osaurus_schema::{Diagnostic, Diagnostics, Document, Map, Section, SourceMap, Span, Templates, View, format};
use serde::de::DeserializeOwned;
use serde_json::json;

use super::envelope::{spell_id, spell_time};
use super::file::{self, FORMAT, KIND, OUR_KEYS};
use super::{Envelope, LARGEST_TEMPLATE, Template, TemplateError};
use crate::{Input, pasted};

/// Formats 2 to 5 only add to the apps' workflows.
const NEWEST_FORMAT: u32 = 5;
/// The most that aliases may make of a file, by [`Node::weight`].
const HEAVIEST_TEMPLATE: usize = 8 * LARGEST_TEMPLATE;
const FORMS: &str = "a template is an `.osaurustemplate` file, a document with one agent, or an agent's keys";

impl Template {
    /// `None` after a mistake, which is then in `diagnostics`. It reads no other file, whatever `input` names.
    pub fn read(input: &Input, sources: &mut SourceMap, diagnostics: &mut Diagnostics) -> Option<Self> {
        if input.text.len() > LARGEST_TEMPLATE {
            let error = TemplateError::TooLarge(input.name.clone());
            return Reader { sources, diagnostics }.refuse(Span::NONE, error.to_string(), error.hint());
        }
        let layers = pasted::parse(input, sources, diagnostics)?;
        let mut reader = Reader { sources, diagnostics };
        if layers.iter().map(Node::weight).sum::<usize>() > HEAVIEST_TEMPLATE {
            let message = format!("{} expands to more than {} MiB of values", input.name, HEAVIEST_TEMPLATE >> 20);
            return reader.refuse(Span::NONE, message, "shorten its lists, and use fewer aliases");
        }
        let has = |root: &Node, key| root.get(key).is_some();
        let template = match layers.as_slice() {
            [root] if has(root, "format") || has(root, "agent") => reader.envelope(root),
            layers if layers.iter().any(|layer| has(layer, "agents")) => reader.document(layers),
            [root] if has(root, "name") => reader.agent(std::slice::from_ref(root)).map(wrap),
            _ => reader.refuse(Span::NONE, format!("{} is not a template", input.name), FORMS),
        };
        template.filter(|_| !diagnostics.has_errors())
    }
}

/// A template that is named after its agent.
fn wrap(agent: Map) -> Template {
    let view = Agent::of(&agent);
    Template::unsigned(Envelope { summary: view.description().map(String::from), ..Envelope::new(&view.name()) }, agent)
}

struct Reader<'a> {
    sources: &'a SourceMap,
    diagnostics: &'a mut Diagnostics,
}

impl Reader<'_> {
    fn envelope(&mut self, root: &Node) -> Option<Template> {
        self.check_format(root)?;
        let envelope = self.head(root);
        let agent = self.enveloped_agent(root);
        let (envelope, agent) = envelope.zip(agent).filter(|_| !self.diagnostics.has_errors())?;
        let written = file::json_value(&untyped(root));
        if !file::is_signed(&written) {
            return Some(Template::unsigned(envelope, agent));
        }
        let Some(file) = file::verified(written, &envelope) else {
            let help = "it was changed after it was signed; get it again from its author";
            return self.refuse(
                Span::NONE,
                format!("the signature of {} does not match its content", envelope.name),
                help,
            );
        };
        Some(Template { envelope, agent, signed: Some(file), saved_from: None })
    }

    /// Whether the rest is worth reading.
    fn check_format(&mut self, root: &Node) -> Option<()> {
        let span = |key| root.get(key).map_or(Span::NONE, |node| node.span);
        if root.get("format").and_then(Node::as_text).is_none_or(|format| format != FORMAT) {
            return self.refuse(span("format"), format!("`format` must be `{FORMAT}`"), FORMS);
        }
        if let Some(newer) =
            self.field::<u32>(root, "format_version", "a whole number").filter(|it| *it > NEWEST_FORMAT)
        {
            let message = format!("this template has format {newer}, and this osaurus reads up to {NEWEST_FORMAT}");
            return self.refuse(span("format_version"), message, "upgrade osaurus");
        }
        if self.field::<String>(root, "kind", "text").is_some_and(|kind| kind != KIND) {
            return self.refuse(span("kind"), "this is not an agent's template", "only the desktop apps run workflows");
        }
        Some(())
    }

    fn head(&mut self, root: &Node) -> Option<Envelope> {
        let (node, new) = (root.get("name"), Envelope::new(""));
        let name = format::name(node.and_then(Node::as_text).map_or("", |name| name)).map_err(|mistake| {
            let span = node.map_or(Span::NONE, |node| node.span);
            self.refuse::<()>(span, format!("the template's `name` {}", mistake.problem), "give it a name of one line")
        });
        let envelope = Envelope {
            format_version: self.field(root, "format_version", "a whole number").unwrap_or(new.format_version),
            id: self.field(root, "id", "a UUID").map_or(new.id, spell_id),
            version: self
                .field(root, "version", "a whole number from 1")
                .map_or(new.version, std::num::NonZeroU32::get),
            summary: self.field(root, "summary", "text"),
            changelog: self.field(root, "changelog", "text").unwrap_or_default(),
            author: self.field(root, "author", "a map of `name`, `address` and `signature`"),
            created_at: self
                .field(root, "created_at", "a time like 2030-01-31T09:00:00Z")
                .map_or(new.created_at, spell_time),
            available_to_orchestrator: self.field(root, "available_to_orchestrator", "true or false").unwrap_or(true),
            requirements: self.field(root, "requirements", "a map of lists, as the apps write it").unwrap_or_default(),
            mcp_server_hints: self.field(root, "mcp_server_hints", "a list of servers with names").unwrap_or_default(),
            workflows: self.field(root, "workflows", "a list").unwrap_or_default(),
            bundled: self.field(root, "bundled", "a list").unwrap_or_default(),
            name: name.ok()?.into(),
        };
        Some(envelope)
    }

    /// `None` if it is absent, or wrong and reported.
    fn field<T: DeserializeOwned>(&mut self, root: &Node, key: &str, expected: &str) -> Option<T> {
        let node = stated(root, key)?;
        // As in a document, `1.10` stays text where text is wanted.
        let readings = [file::json_value(&untyped(node)), json!(node.as_text())];
        readings.into_iter().find_map(|reading| T::deserialize(reading).ok()).or_else(|| {
            node.hide_tokens(self.diagnostics);
            self.refuse(node.span, format!("`{key}` must be {expected}"), "correct it, or remove it")
        })
    }

    /// The agent's keys, which an envelope holds in three places.
    fn enveloped_agent(&mut self, root: &Node) -> Option<Map> {
        let (agent, ours) = (stated(root, "agent"), stated(root, OUR_KEYS));
        let is_map = |node: &Node| matches!(node.kind, NodeKind::Map(_));
        let (Some(agent), true) = (agent.filter(|agent| is_map(agent)), ours.is_none_or(is_map)) else {
            let help = format!("`agent` holds a map of an agent's keys, as may `{OUR_KEYS}`");
            return self.refuse(Span::NONE, "this template holds no agent", &help);
        };
        let pair = |key: &str, value: &Node| Pair { key: key.into(), span: value.span, value: value.clone() };
        let name = pair("name", stated(agent, "name").or(stated(root, "name"))?);
        let actions = stated(root, "actions").map(|actions| pair("quick_actions", actions));
        let named = |pairs: &[Pair]| {
            let pairs = pairs.iter().filter(|pair| pair.key != name.key).chain([&name]);
            Node { kind: NodeKind::Map(pairs.cloned().collect()), span: agent.span }
        };
        self.agent(&[agent.pairs(), ours.map_or(&[], Node::pairs), actions.as_slice()].map(named))
    }

    /// One agent from maps of its keys, whose text is only text.
    fn agent(&mut self, parts: &[Node]) -> Option<Map> {
        let layers: Vec<_> =
            parts.iter().map(|part| pasted::document_of(Section::Agents.key(), literal(part))).collect();
        let document = pasted::read(&layers, self.sources, self.diagnostics);
        self.only_agent(&document)
    }

    fn document(&mut self, layers: &[Node]) -> Option<Template> {
        let document = pasted::read(layers, self.sources, self.diagnostics);
        let agent = self.only_agent(&document)?;
        if document.patches().any(|(address, _)| ![Section::Agents, Section::Settings].contains(&address.section)) {
            let help = "`osaurus config apply` applies the whole document";
            self.diagnostics.report(Severity::Warning, || Diagnostic::new(Span::NONE, "only the agent is taken", help));
        }
        Some(wrap(agent))
    }

    fn only_agent(&mut self, document: &Document) -> Option<Map> {
        let agents: Vec<_> = document.patches().filter(|(address, _)| address.section == Section::Agents).collect();
        let [(_, agent)] = agents[..] else {
            let message = format!("a template holds one agent, and this holds {}", agents.len());
            let help = "apply it with `osaurus config apply`, then use `osaurus template save AGENT`";
            return if self.diagnostics.has_errors() { None } else { self.refuse(Span::NONE, message, help) };
        };
        if let Some(other) = Templates::named_in(Section::Agents, agent) {
            return self.refuse(other.span, "a template cannot name another", "write out the keys that it stands for");
        }
        // `renamed_from` would take over one of this machine's agents.
        let is_kept = |name: &str| Agent::RECORD.key(name).is_some_and(|key| key.role != Role::WriteOnly);
        let kept = agent.iter().filter(|(name, _)| is_kept(name)).map(|(name, value)| (name.clone(), value.clone()));
        Some(kept.collect::<Map>().without_spans())
    }

    fn refuse<T>(&mut self, span: Span, message: impl Into<String>, help: &str) -> Option<T> {
        self.diagnostics.error(Diagnostic::new(span, message, help));
        None
    }
}

fn stated<'a>(map: &'a Node, key: &str) -> Option<&'a Node> {
    map.get(key).filter(|node| !matches!(node.kind, NodeKind::Null))
}

/// `node` with nothing in it that would be read as a variable.
fn literal(node: &Node) -> Node {
    let kind = match &node.kind {
        NodeKind::Null => NodeKind::Null,
        NodeKind::Scalar(text, style) => NodeKind::Scalar(vars::escape(text), *style),
        NodeKind::List(items) => NodeKind::List(items.iter().map(literal).collect()),
        NodeKind::Map(pairs) => {
            NodeKind::Map(pairs.iter().map(|pair| Pair { value: literal(&pair.value), ..pair.clone() }).collect())
        }
    };
    Node { kind, span: node.span }
}
