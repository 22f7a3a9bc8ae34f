use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use clap::Args;
use osaurus_models::{Message, UserPart};
use osaurus_runtime::{Limit, OutputSchema, Prompt, RunError, Runtime};
use osaurus_schema::text;
use osaurus_sources::FileError;
use osaurus_store::Spent;
use serde::Serialize;
use serde_json::{Value, json};

use super::chat;
use crate::context::{Context, is_interactive};
use crate::conversation::ConversationArgs;
use crate::failure::{Failure, Outcome, Status};
use crate::frontend::{Display, Shape};
use crate::problems::Problems;
use crate::signals::ctrl_c;
use crate::{attachment, output};

const INPUT: &str = "standard input";

#[derive(Args, Debug)]
pub(crate) struct RunArgs {
    #[command(flatten)]
    conversation: ConversationArgs,

    /// What to ask. Piped input is added to it
    #[arg(value_name = "PROMPT", conflicts_with = "prompt_flag")]
    prompt: Vec<String>,

    /// The prompt, for when there is no TARGET
    #[arg(short = 'p', long = "prompt", value_name = "PROMPT", allow_hyphen_values = true)]
    prompt_flag: Option<String>,

    /// Print the answer as JSON that meets this JSON Schema, or fail
    #[arg(long, value_name = "FILE")]
    output_schema: Option<PathBuf>,

    /// Print events as JSON Lines, ending with a result
    #[arg(long)]
    json: bool,
}

/// The last line of `--json`.
#[derive(Default, Serialize)]
#[serde(tag = "type", rename = "result")]
struct RunResult {
    status: Status,
    text: String,
    output: Option<Value>,
    usage: Spent,
    artifacts: Vec<PathBuf>,
    conversation_id: Option<String>,
    error: Option<Value>,
}

impl RunArgs {
    pub(crate) fn run(self, context: &Context) -> Outcome {
        let typed = self.prompt_flag.clone().unwrap_or_else(|| self.prompt.join(" "));
        if typed.trim().is_empty() && is_interactive() && !self.json && self.output_schema.is_none() {
            return chat::open(context, &self.conversation);
        }
        let mut result = RunResult::default();
        let outcome = context.with_runtime(async |runtime| self.answer(runtime, &typed, &mut result).await);
        if self.json {
            let failure = outcome.as_ref().err();
            result.status = failure.map_or(Status::Done, |failure| failure.status);
            result.error = failure.map(|failure| json!({"message": failure.message, "hint": failure.hint}));
            output::print(&text::json_line(&result)?)?;
        } else if let Some(value) = &result.output {
            output::print(&text::json_line(value)?)?;
        }
        outcome.map(|()| Status::Done)
    }

    async fn answer(&self, runtime: &Runtime, typed: &str, result: &mut RunResult) -> Outcome<()> {
        let schema = self.output_schema.as_deref().map(read_schema).transpose()?;
        let shape = match (self.json, &schema) {
            (true, _) => Shape::Events,
            (false, Some(_)) => Shape::Withheld,
            (false, None) => Shape::Text,
        };
        let mut session =
            self.conversation.session(runtime, schema).map_err(|failure| self.suggest_prompt_flag(failure, runtime))?;
        let mut parts = attachment::read_all(&self.conversation.attachments)?;
        parts.splice(..0, (!typed.trim().is_empty()).then(|| UserPart::text(typed)));
        parts.extend(read_piped(self.conversation.timeout)?);
        if parts.is_empty() {
            return Err(Failure::new(
                "there is no prompt",
                "give it after the agent's name, with `-p`, or on standard input",
            ));
        }

        let (ctrl_c, display) = (ctrl_c(), Display::new(shape));
        let interrupt = async {
            tokio::select! {
                () = ctrl_c => {}
                () = display.output_gone() => {}
            }
        };
        let outcome = session.answer(Prompt { message: Message::User { parts }, typed }, &display, interrupt).await;
        result.conversation_id = session.conversation_id().map(String::from);
        (result.text, result.output, result.usage) = (outcome.text, outcome.output, outcome.spent);
        result.artifacts = outcome.artifacts;
        match (display.finish()?, outcome.error) {
            // A closed pipe ends quietly.
            (_, None) | (false, Some(RunError::Interrupted)) => Ok(()),
            (_, Some(error)) => Err(error.into()),
        }
    }

    /// A lone argument that names no agent was probably meant as the prompt.
    fn suggest_prompt_flag(&self, failure: Failure, runtime: &Runtime) -> Failure {
        if !matches!(runtime.target(self.conversation.target.as_deref()), Err(RunError::UnknownAgent { .. })) {
            return failure;
        }
        Failure {
            hint: format!("{}\n        To ask the active agent, put the prompt after `-p`", failure.hint),
            ..failure
        }
    }
}

fn read_schema(path: &Path) -> Outcome<OutputSchema> {
    let mut problems = Problems::default();
    let schema = crate::schemas::read_schema(path, &mut problems)?;
    problems.report()?;
    Ok(OutputSchema::new(json!(schema))?)
}

/// Standard input, unless it is a terminal or empty.
fn read_piped(timeout: Option<Duration>) -> Outcome<Option<UserPart>> {
    if io::stdin().is_terminal() {
        return Ok(None);
    }
    let bytes = if can_stall(&io::stdin()) { read_patiently(timeout)? } else { read_input()? };
    Ok(Some(attachment::part(&bytes, INPUT)?)
        .filter(|part| !matches!(part, UserPart::Text { text } if text.trim().is_empty())))
}

fn read_input() -> Result<Vec<u8>, FileError> {
    osaurus_sources::read_bytes(io::stdin(), INPUT)
}

/// A file, or `/dev/null`, needs no thread to wait for it.
#[cfg(unix)]
fn can_stall(input: &io::Stdin) -> bool {
    rustix::fs::tell(input).is_err()
}

#[cfg(not(unix))]
fn can_stall(_: &io::Stdin) -> bool {
    true
}

fn read_patiently(timeout: Option<Duration>) -> Outcome<Vec<u8>> {
    const PATIENCE: Duration = Duration::from_secs(1);
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || sender.send(read_input()).is_ok());
    let timeout = timeout.unwrap_or(Duration::MAX);
    let received = receiver.recv_timeout(PATIENCE.min(timeout)).or_else(|_| {
        output::note("waiting for standard input to end; if there is none, add `</dev/null`");
        receiver.recv_timeout(timeout.saturating_sub(PATIENCE))
    });
    Ok(received.map_err(|_: RecvTimeoutError| RunError::Limit(Limit::Seconds(timeout.as_secs_f64())))??)
}
