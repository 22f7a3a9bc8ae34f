//! What goes on besides the answer, on standard error: a spinner while waiting, and a line for each tool call.

use std::collections::BTreeMap;

use osaurus_planner::render;
use osaurus_runtime::Event;
use osaurus_schema::text;
use serde_json::Value;

use crate::change::describe_results;
use crate::output::{self, CYAN, DIM, GREEN, RED};
use crate::progress::Spinner;

const LONGEST_CALL: usize = 100;
const LONGEST_REMARK: usize = 200;

pub(super) struct Activity {
    spinner: Option<Spinner>,
    /// Each call that has no result yet: the child that made it or 0, its id, and its description.
    calls: Vec<(u32, String, String)>,
    /// The name of each child that is at work, by number.
    children: BTreeMap<u32, String>,
}

impl Activity {
    pub(super) fn new() -> Self {
        // MCP servers start before the first event.
        Self { spinner: Some(Spinner::start("Starting")), calls: Vec::new(), children: BTreeMap::new() }
    }

    pub(super) fn show(&mut self, event: Event<'_>) {
        match event {
            Event::Child { child, agent, event } => self.show_from(child, &text::one_line(agent), *event),
            Event::Round { .. } => self.spin("Waiting for the model"),
            Event::Reasoning { .. } => self.spin("Thinking"),
            _ => self.show_from(0, "", event),
        }
    }

    /// `child` is 0 for the agent that was asked.
    fn show_from(&mut self, child: u32, agent: &str, event: Event<'_>) {
        let by = if child == 0 { String::new() } else { format!("{agent}: ") };
        let (done, failed) = (format!("{GREEN}✓{GREEN:#}"), format!("{RED}✗{RED:#}"));
        let line = match event {
            Event::ToolCall { id, name, arguments } => {
                self.calls.push((child, id.into(), describe_call(name, arguments)));
                return self.resume();
            }
            Event::ToolResult { id, name, content, is_error } => {
                let at = self.calls.iter().position(|call| call.0 == child && call.1 == id);
                let call = at.map_or_else(|| text::one_line(name).into(), |at| self.calls.remove(at).2);
                if is_error {
                    format!("{failed} {DIM}{by}{call}: {}{DIM:#}", remark(content.trim_start_matches("Error: ")))
                } else {
                    format!("{done} {DIM}{by}{call}{DIM:#}")
                }
            }
            Event::Spawned { input } => {
                self.children.insert(child, agent.into());
                format!("{CYAN}→{CYAN:#} {agent} {DIM}{}{DIM:#}", remark(input))
            }
            Event::Returned { summary, error, seconds } => {
                self.children.remove(&child);
                let sign = if error.is_some() { failed } else { done };
                format!("{sign} {agent} {DIM}({seconds} s) {}{DIM:#}", remark(error.unwrap_or(summary)))
            }
            Event::Artifact { path, description } => {
                let about = description.map(|about| format!(" {DIM}{}{DIM:#}", remark(about))).unwrap_or_default();
                format!("{CYAN}+{CYAN:#} {by}{}{about}", text::one_line(&path.to_string_lossy()))
            }
            Event::Plan(plan) => return self.interject(|| output::tell(&render::text(plan, true)), "Applying"),
            Event::Applied(report) => describe_results(report, true).trim_end().into(),
            Event::Retry { delay_seconds, reason, .. } => {
                let message = format!("{by}{reason}; trying again in {delay_seconds:.1} s");
                return self.interject(|| output::warn(&message), "Waiting to try again");
            }
            Event::Compacting { messages } => {
                let message = format!("{by}summarizing {} to make room", text::count(messages, "earlier message"));
                return self.interject(|| output::note(&message), "Summarizing");
            }
            Event::Warning { message } => return self.interject(|| output::warn(&format!("{by}{message}")), "Working"),
            _ => return,
        };
        self.pause();
        output::say(&format!("{}{line}\n", if child == 0 { "" } else { "  " }));
        self.resume();
    }

    fn interject(&mut self, say: impl FnOnce(), doing: &str) {
        self.pause();
        say();
        self.spin(doing);
    }

    /// Takes the spinner off the screen.
    pub(super) fn pause(&mut self) {
        self.spinner = None;
    }

    /// Shows what each child is doing, or else the first call that is still running.
    pub(super) fn resume(&mut self) {
        let call_of = |child: u32| self.calls.iter().find(|call| call.0 == child).map(|call| call.2.as_str());
        let doing = |(&child, name)| {
            format!("{name}: {}", call_of(child).and_then(|call| call.split('(').next()).unwrap_or("thinking"))
        };
        let children = self.children.iter().map(doing).reduce(|all, next| format!("{all} · {next}"));
        if let Some(doing) = children.or(call_of(0).map(String::from)) {
            self.spin(&doing);
        }
    }

    fn spin(&mut self, doing: &str) {
        self.spinner.get_or_insert_with(|| Spinner::start(doing)).say(doing);
    }
}

/// The start of the first line.
fn remark(words: &str) -> String {
    text::one_line(&text::shorten(words.trim().lines().next().unwrap_or_default(), LONGEST_REMARK)).into()
}

/// `name(key: value, …)`, on one line.
pub(super) fn describe_call(name: &str, arguments: &Value) -> String {
    let listed = match arguments {
        Value::Object(members) => {
            members.iter().map(|(key, value)| format!("{key}: {value}")).collect::<Vec<_>>().join(", ")
        }
        other => other.to_string(),
    };
    text::one_line(&format!("{name}({})", text::shorten(&listed, LONGEST_CALL))).into()
}
