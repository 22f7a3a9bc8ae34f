//! New agents. The planner adds each to the spawn pool.

use std::path::PathBuf;

use clap::Args;
use osaurus_schema::keys::Agent;
use osaurus_schema::{Section, State, format};
use serde_json::json;

use crate::change::ChangeArgs;
use crate::commands::{entries, template};
use crate::context::Context;
use crate::failure::{Failure, Outcome};
use crate::files::anchored;

#[derive(Args, Debug)]
pub(crate) struct CreateArgs {
    pub(crate) name: String,

    /// A starter or saved template, which supplies the keys that are not given
    #[arg(long, short)]
    pub(crate) template: Option<String>,

    #[command(flatten)]
    pub(crate) keys: KeyArgs,

    #[command(flatten)]
    pub(crate) change: ChangeArgs,
}

#[derive(Args, Debug)]
pub(crate) struct KeyArgs {
    /// What it is for
    #[arg(long, value_name = "TEXT")]
    description: Option<String>,

    /// Its instructions
    #[arg(long, value_name = "TEXT", alias = "instructions", allow_hyphen_values = true)]
    system_prompt: Option<String>,

    /// Its model, as PROVIDER/MODEL
    #[arg(long)]
    model: Option<String>,

    /// A folder for it to work in
    #[arg(long, value_name = "DIR")]
    folder: Option<PathBuf>,
}

impl CreateArgs {
    pub(crate) fn run(self, context: &Context, command: &str) -> Outcome {
        let Self { name, template, keys, change } = self;
        require_free(&context.applier().observe()?.state, &name)?;
        if let Some(wanted) = &template {
            template::find(&context.applier().library()?, wanted)?;
        }
        let entry = json!({
            "name": name,
            "template": template,
            "description": keys.description,
            "system_prompt": keys.system_prompt,
            "model": keys.model,
            "working_folder": keys.folder.as_deref().map(anchored),
        });
        entries::add(context, change, Section::Agents, entry, command)
    }
}

pub(super) fn duplicate(context: &Context, name: &str, new: &str, change: ChangeArgs) -> Outcome {
    super::refuse_orchestrator(name, "duplicated")?;
    let snapshot = context.applier().observe()?;
    let mut keys = super::find(&snapshot.state, name)?.value.clone();
    let new = format::agent_name(new).map_err(|it| Failure::new(format!("the new name {}", it.problem), it.help))?;
    require_free(&snapshot.state, &new)?;
    keys.insert("name", new.clone());
    entries::apply(change.start(context), super::patch(&new, keys), &snapshot, "agent duplicate")
}

/// Otherwise the document would change the agent that is there.
fn require_free(state: &State, name: &str) -> Outcome<()> {
    state.find::<Agent>(name).map_or(Ok(()), |agent| {
        let hint = "give the new one another name, or change this one with `osaurus agent edit`";
        Err(Failure::new(format!("the agent {} exists already", agent.name()), hint))
    })
}
