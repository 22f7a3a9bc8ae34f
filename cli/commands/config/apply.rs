use clap::Args;
use osaurus_applier::{Goal, Request, SavedPlan};
use osaurus_store::Origin;

use crate::change::ChangeArgs;
use crate::context::Context;
use crate::documents::{self, DocumentArgs, Read};
use crate::failure::{Failure, Outcome};
use crate::pins::PinArgs;
use crate::schemas::PolicyArgs;

const COMMAND: &str = "config apply";

#[derive(Args, Debug)]
pub(crate) struct ApplyArgs {
    #[command(flatten)]
    documents: DocumentArgs,

    /// Also delete what the documents no longer list
    #[arg(long)]
    prune: bool,

    /// Make all that the document lists its owner's, even another owner's or personal entries
    #[arg(long)]
    take_over: bool,

    #[command(flatten)]
    change: ChangeArgs,

    #[command(flatten)]
    pins: PinArgs,

    #[command(flatten)]
    policy: PolicyArgs,
}

impl ApplyArgs {
    pub(crate) fn run(self, context: &Context) -> Outcome {
        let mut change = self.change.start(context);
        change.take_over = self.take_over;
        let inputs = self.documents.open()?;
        let policy = self.policy.read(&mut change.problems)?;
        if let [input] = inputs.as_slice()
            && SavedPlan::is_in(&input.text)
        {
            if self.prune || self.documents.has_options() {
                let hint = "give `--prune`, `--var`, `--var-file` and `--root` to `config plan` instead";
                return Err(Failure::new("a saved plan is applied exactly as it was made", hint));
            }
            let saved = SavedPlan::read(&input.text)?;
            let origin = Origin {
                user: context.origin(COMMAND).user,
                command: format!("{COMMAND} {}", input.name),
                ..saved.origin.clone()
            };
            let request = Request { goal: Goal::Saved(Box::new(saved)), policy };
            return change.apply(&request, &context.applier().observe()?, || origin);
        }
        let read = || {
            documents::read(inputs, &self.documents.options(Some(self.pins.fetching(context)))?, &mut change.problems)
        };
        let (Read { document, provenance, lockfile }, snapshot) = documents::while_observing(context, read)?;
        if !change.problems.diagnostics.has_errors() && !self.change.is_dry_run() {
            self.pins.keep(lockfile.as_ref())?;
        }
        let request = Request { goal: Goal::of(document, self.prune, self.take_over), policy };
        change.apply(&request, &snapshot, || provenance.fill(context.origin(COMMAND)))
    }
}
