use clap::Args;
use osaurus_applier::{Goal, Request};

use super::diff::state_at;
use crate::change::ChangeArgs;
use crate::context::Context;
use crate::documents::while_observing;
use crate::failure::Outcome;
use crate::schemas::PolicyArgs;

#[derive(Args, Debug)]
pub(crate) struct RevertArgs {
    /// The revision whose state to restore; 0 is the empty store
    #[arg(value_name = "REV")]
    revision: u64,

    #[command(flatten)]
    change: ChangeArgs,

    #[command(flatten)]
    policy: PolicyArgs,
}

impl RevertArgs {
    pub(crate) fn run(self, context: &Context) -> Outcome {
        let mut change = self.change.start(context);
        let (past, snapshot) = while_observing(context, || state_at(context, self.revision))?;
        let request = Request { goal: Goal::Revert(past), policy: self.policy.read(&mut change.problems)? };
        change.apply(&request, &snapshot, || context.origin(format!("config revert {}", self.revision)))
    }
}
