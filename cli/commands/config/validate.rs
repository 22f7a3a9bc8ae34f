use clap::Args;
use osaurus_planner::{MergeOptions, merge};
use osaurus_schema::diagnostic::Severity;
use osaurus_schema::{State, text};
use osaurus_store::Library;

use crate::documents::DocumentArgs;
use crate::failure::{Failure, Outcome};
use crate::output;
use crate::problems::Problems;

#[derive(Args, Debug)]
pub(crate) struct ValidateArgs {
    #[command(flatten)]
    documents: DocumentArgs,

    /// Fail on warnings, such as a reference to something that the documents do not declare
    #[arg(long)]
    strict: bool,
}

impl ValidateArgs {
    pub(crate) fn run(self) -> Outcome {
        let mut problems = Problems::default();
        let document = self.documents.read(None, &mut problems)?.document;
        let options = MergeOptions {
            prune: false,
            take_over: false,
            has_store: false,
            templates: &Library::of_starters().templates(),
        };
        merge(&State::default(), &document, options, &mut problems.diagnostics);
        let warnings = problems.diagnostics.count(Severity::Warning);
        problems.report()?;
        match (warnings, text::count(warnings, "warning")) {
            (0, _) => output::done("valid"),
            (_, warnings) if self.strict => Err(Failure::new(format!("found {warnings}, which --strict refuses"), "")),
            (_, warnings) => output::done(&format!("valid, with {warnings}")),
        }
    }
}
