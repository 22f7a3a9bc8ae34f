//! The arguments that `run` and `chat` share, and finding saved conversations.

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use osaurus_runtime::{Options, OutputSchema, Runtime, Session, Target};
use osaurus_schema::name;
use osaurus_store::{Conversation, Store};

use crate::arguments::{SandboxArgs, seconds, tool_pattern};
use crate::failure::{Failure, Outcome};

#[derive(Args, Clone, Debug)]
pub(crate) struct ConversationArgs {
    /// An agent, `default` for the Orchestrator, or PROVIDER/MODEL for a bare model [default: the active agent]
    pub(crate) target: Option<String>,

    /// Use this model in place of the agent's
    #[arg(short, long, value_name = "PROVIDER/MODEL")]
    model: Option<String>,

    /// Send a text file, a PDF or an image with the prompt
    #[arg(short, long = "attach", value_name = "FILE")]
    pub(crate) attachments: Vec<PathBuf>,

    /// Approve calls of this tool in advance; the name may end in `*`
    #[arg(long, value_name = "TOOL", value_parser = tool_pattern)]
    allow: Vec<String>,

    /// Go on with the latest conversation, or TARGET's latest
    #[arg(short = 'c', long = "continue", conflicts_with = "resume")]
    continues: bool,

    /// Go on with this conversation; the start of its id is enough
    #[arg(long, value_name = "ID")]
    resume: Option<String>,

    /// Do not save the conversation
    #[arg(long)]
    no_save: bool,

    /// The most requests to the model for one prompt
    #[arg(long, value_name = "N", default_value_t = 30, value_parser = clap::value_parser!(u32).range(1..))]
    max_rounds: u32,

    /// The longest that one prompt may take
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub(crate) timeout: Option<Duration>,

    /// Have the agent work in this folder, in place of its own
    #[arg(long, value_name = "DIR")]
    folder: Option<String>,

    #[command(flatten)]
    sandbox: SandboxArgs,
}

impl ConversationArgs {
    pub(crate) fn session<'a>(
        &self,
        runtime: &'a Runtime,
        output_schema: Option<OutputSchema>,
    ) -> Outcome<Session<'a>> {
        let mut session = self.open(runtime, output_schema)?;
        if let Some(folder) = &self.folder {
            // A shell leaves the `~` of `--folder=~/x` alone.
            session.attach(Some(&runtime.environment().expand(folder)))?;
        }
        Ok(session)
    }

    fn open<'a>(&self, runtime: &'a Runtime, output_schema: Option<OutputSchema>) -> Outcome<Session<'a>> {
        let Self { max_rounds, timeout, .. } = *self;
        let options = Options {
            model: self.model.clone(),
            allow: self.allow.clone(),
            placement: self.sandbox.placement(),
            save: !self.no_save,
            max_rounds,
            timeout,
            output_schema,
            ..Options::default()
        };
        if !self.continues && self.resume.is_none() {
            return Ok(Session::new(runtime, runtime.target(self.target.as_deref())?, options));
        }
        let target = self.target.as_deref().map(|name| runtime.target(Some(name))).transpose()?;
        let conversation = match &self.resume {
            Some(id) => find(runtime.store()?, id)?,
            None => latest(runtime.store()?, target.as_ref())?,
        };
        Ok(Session::resume(runtime, &conversation, target, options)?)
    }
}

fn latest(store: Option<&Store>, target: Option<&Target>) -> Outcome<Conversation> {
    // Bare models share one id, and are told apart by name.
    let bare_model = target.and_then(|target| if let Target::Model(name) = target { Some(name) } else { None });
    let limit = bare_model.is_none().then_some(1);
    let found = store.map(|store| store.attended_conversations(target.map(Target::id), limit)).transpose()?;
    (found.into_iter().flatten())
        .find(|it| bare_model.is_none_or(|model| name::same(model, &it.speaker.agent)))
        .ok_or_else(|| Failure::new("there is no conversation to continue", "leave out `--continue`"))
}

/// The one conversation whose id starts with `id`.
pub(crate) fn find(store: Option<&Store>, id: &str) -> Outcome<Conversation> {
    let (id, hint) = (id.trim().to_lowercase(), "`osaurus conversations list` shows the ids");
    let found = store.filter(|_| !id.is_empty()).map(|store| store.conversations(&id, None, Some(2))).transpose()?;
    match <[_; 1]>::try_from(found.unwrap_or_default()) {
        Ok([conversation]) => Ok(conversation),
        Err(none) if none.is_empty() => Err(Failure::new(format!("no conversation has the id `{id}`"), hint)),
        Err(_) => Err(Failure::new(format!("more than one conversation's id starts with `{id}`"), hint)),
    }
}
