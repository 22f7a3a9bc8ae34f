use std::collections::HashMap;
use std::fmt::Write;
use std::ops::ControlFlow;
use std::path::PathBuf;

use clap::{Args, Subcommand, ValueEnum};
use osaurus_models::Message;
use osaurus_schema::{Address, Section, name, text};
use osaurus_store::{Conversation, Store};
use serde::Serialize;

use crate::context::Context;
use crate::conversation::find;
use crate::failure::{Outcome, Status};
use crate::files;
use crate::frontend::recall::{draw, prompt_text};
use crate::output::{self, BOLD};
use crate::table::{Listing, local_time};

#[derive(Debug, Subcommand)]
#[command(defer = true)]
pub(crate) enum Command {
    /// List conversations, latest first
    List {
        #[command(flatten)]
        agent: AgentFilter,
        /// Show only the latest N
        #[arg(short = 'n', long, value_name = "N")]
        limit: Option<usize>,
        #[command(flatten)]
        listing: Listing,
    },
    /// Show one conversation
    Show {
        id: String,
        #[command(flatten)]
        listing: Listing,
    },
    /// List the conversations that hold some text, ignoring case
    Search {
        text: String,
        #[command(flatten)]
        listing: Listing,
    },
    /// Write one conversation whole, with its tool calls and their results
    Export {
        id: String,
        #[arg(long, value_enum, default_value_t)]
        format: ExportFormat,
        /// Write to a file instead of standard output
        #[arg(short, long, value_name = "FILE")]
        output: Option<PathBuf>,
    },
    /// Delete one conversation
    Delete { id: String },
}

#[derive(Clone, Copy, Debug, Default, ValueEnum)]
pub(crate) enum ExportFormat {
    #[default]
    Markdown,
    Json,
}

#[derive(Args, Debug)]
pub(crate) struct AgentFilter {
    /// Only this agent's, even if it has been renamed or deleted
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
}

impl AgentFilter {
    /// Tells from an agent's id and its name at the time whether it is the one meant.
    pub(super) fn matcher(self, store: Option<&Store>) -> Outcome<impl Fn(&str, &str) -> bool + use<>> {
        let address = Address::new(Section::Agents, self.agent.as_deref().unwrap_or_default());
        let state = store.map(|store| store.part(&[], std::slice::from_ref(&address))).transpose()?;
        let current_id = state.and_then(|state| state.get(&address)?.id.clone());
        Ok(move |id: &str, then_called: &str| match (&self.agent, &current_id) {
            (None, _) => true,
            (Some(_), Some(current)) => current == id,
            (Some(wanted), None) => name::same(wanted, then_called) || name::same(wanted, id),
        })
    }
}

#[derive(Serialize)]
struct Whole {
    #[serde(flatten)]
    conversation: Conversation,
    messages: Vec<Message>,
}

#[derive(Serialize)]
struct Found {
    #[serde(flatten)]
    conversation: Conversation,
    excerpt: String,
}

impl Command {
    pub(crate) fn run(self, context: &Context) -> Outcome {
        let store = context.store()?;
        let store = store.as_ref();
        let latest = |limit| store.map_or(Ok(Vec::new()), |store| store.conversations("", None, limit));
        let whole = |id: &str| -> Outcome<Whole> {
            let conversation = find(store, id)?;
            let messages = store.map(|store| store.messages(&conversation.id, 0)).transpose()?.unwrap_or_default();
            Ok(Whole { conversation, messages })
        };
        match self {
            Self::List { agent, limit, listing } => {
                let candidates =
                    latest(limit.filter(|_| agent.agent.is_none()).and_then(|limit| limit.try_into().ok()))?;
                let is_agents = agent.matcher(store)?;
                let listed = candidates.into_iter().filter(|it| is_agents(&it.speaker.agent_id, &it.speaker.agent));
                let row = |it: &Conversation| {
                    [
                        it.id.clone(),
                        local_time(it.updated),
                        it.speaker.agent.clone(),
                        it.message_count.to_string(),
                        it.title.clone(),
                    ]
                };
                let listed: Vec<_> = listed.take(limit.unwrap_or(usize::MAX)).collect();
                return listing.print(
                    &listed,
                    ["ID", "UPDATED", "AGENT", "MESSAGES", "TITLE"],
                    row,
                    "No conversations.",
                );
            }
            Self::Search { text, listing } => {
                let mut excerpts = store.map(|store| search(store, &text)).transpose()?.unwrap_or_default();
                let found = latest(None)?.into_iter().filter_map(|conversation| {
                    Some(Found { excerpt: excerpts.remove(&conversation.id)?, conversation })
                });
                let row = |Found { conversation: it, excerpt }: &Found| {
                    [it.id.clone(), local_time(it.updated), it.speaker.agent.clone(), excerpt.clone()]
                };
                return listing.print(
                    &found.collect::<Vec<_>>(),
                    ["ID", "UPDATED", "AGENT", "EXCERPT"],
                    row,
                    "No conversation holds that text.",
                );
            }
            Self::Show { id, listing: Listing { json: true } } => output::print_json(&whole(&id)?)?,
            Self::Show { id, .. } => {
                let (Whole { conversation, messages }, bold) = (whole(&id)?, output::paint(BOLD));
                let heading = format!("{}, {}", conversation.speaker.agent, local_time(conversation.created));
                output::print(&format!("{bold}{}{bold:#}\n\n{}", text::one_line(&heading), draw(&messages)))?;
            }
            Self::Export { id, format, output } => {
                let exported = match format {
                    ExportFormat::Markdown => text::printable(&as_markdown(&whole(&id)?)).into_owned(),
                    ExportFormat::Json => text::json(&whole(&id)?)?,
                };
                output.map_or_else(|| output::print(&exported), |path| files::write_file(&path, &exported))?;
            }
            Self::Delete { id } => {
                let id = find(store, &id)?.id;
                store.map(|store| store.delete_conversation(&id)).transpose()?;
                output::done(&format!("{id}: deleted"))?;
            }
        }
        Ok(Status::Done)
    }
}

/// By conversation, the words around the latest place that holds `wanted`.
fn search(store: &Store, wanted: &str) -> Outcome<HashMap<String, String>> {
    let (wanted, mut excerpts) = (wanted.to_lowercase(), HashMap::new());
    store.scan_messages(|id, message: Message| {
        if !excerpts.contains_key(id) {
            let text = message.text();
            if let Some(at) = text.to_lowercase().find(&wanted) {
                // Changing case can shift the place by a few bytes, which the margin covers.
                let around = &text[text.floor_char_boundary(at.saturating_sub(25))..];
                let words: Vec<_> = around.split_whitespace().take(40).collect();
                excerpts.insert(id.to_owned(), text::shorten(&words.join(" "), 80).into_owned());
            }
        }
        ControlFlow::Continue(())
    })?;
    Ok(excerpts)
}

fn as_markdown(Whole { conversation, messages }: &Whole) -> String {
    let mut page = format!("# {}\n", conversation.title);
    for message in messages {
        let _ = match message {
            Message::User { parts } => write!(page, "\n## User\n\n{}\n", prompt_text(parts).trim_end()),
            Message::Assistant { .. } => {
                writeln!(page, "\n## {}\n\n{}", conversation.speaker.agent, message.text().trim_end())
            }
            Message::Tool(result) => {
                writeln!(page, "\nResult of {}:\n\n{}", result.name, text::fenced("", &result.content))
            }
        };
        for call in message.tool_calls() {
            let _ = writeln!(page, "\nCalls {}:\n\n{}", call.name, text::fenced("json", &call.arguments));
        }
    }
    page
}
