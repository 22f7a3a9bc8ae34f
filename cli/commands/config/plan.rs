use std::path::{Path, PathBuf};

use clap::Args;
use osaurus_applier::{Goal, Request, SavedPlan};
use osaurus_planner::Plan;
use osaurus_sources::skill::{Fetching, Pinning};
use osaurus_sources::{Options, Variables};

use super::PlanFormat;
use crate::context::Context;
use crate::documents::{self, DocumentArgs, Read};
use crate::failure::{Failure, Outcome, Status};
use crate::files;
use crate::pins::PinArgs;
use crate::problems::Problems;
use crate::schemas::PolicyArgs;

#[derive(Args, Debug)]
pub(crate) struct PlanArgs {
    #[command(flatten)]
    documents: DocumentArgs,

    /// Also delete what the documents no longer list
    #[arg(long)]
    prune: bool,

    /// How to print the plan
    #[arg(long, value_enum, default_value_t)]
    format: PlanFormat,

    /// Save the plan, for `config apply PLAN`
    #[arg(long, value_name = "PLAN", conflicts_with = "against", value_parser = real_file)]
    out: Option<PathBuf>,

    /// Exit with 2 if there are changes, or an owner's leftovers
    #[arg(long)]
    detailed_exitcode: bool,

    /// Plan against an older document instead of the store; repeat it for several files
    #[arg(long, value_name = "OLD_FILE")]
    against: Vec<PathBuf>,

    #[command(flatten)]
    pins: PinArgs,

    #[command(flatten)]
    policy: PolicyArgs,
}

impl PlanArgs {
    pub(crate) fn run(self, context: &Context) -> Outcome {
        let plan = if self.against.is_empty() { self.against_store(context) } else { self.against_documents(context) }?;
        self.format.print(&plan)?;
        Ok(if self.detailed_exitcode && plan.has_drift() { Status::Drift } else { Status::Done })
    }

    fn against_store(&self, context: &Context) -> Outcome<Plan> {
        let mut problems = Problems::default();
        let (Read { document, provenance, lockfile }, snapshot) = documents::while_observing(context, || {
            self.documents.read(Some(self.pins.fetching(context)), &mut problems)
        })?;
        let request =
            Request { goal: Goal::Document { document, prune: self.prune }, policy: self.policy.read(&mut problems)? };
        let planned = context
            .applier()
            .plan(&request, &snapshot, &mut problems.diagnostics)
            .map_err(|error| problems.explain(error))?;
        problems.report()?;
        self.pins.keep(lockfile.as_ref())?;
        if let Some(path) = &self.out {
            let inputs = provenance.files().chain(&self.documents.variables.var_files).chain(&self.policy.policy);
            let real = |path: &PathBuf| path.canonicalize().ok();
            if real(path).is_some_and(|out| inputs.filter_map(real).any(|input| input == out)) {
                return Err(Failure::new(
                    format!("--out would overwrite the input {}", path.display()),
                    "name another file",
                ));
            }
            files::write_file(
                path,
                &SavedPlan::new(&planned, provenance.fill(context.origin("config plan"))).write()?,
            )?;
        }
        Ok(planned.plan)
    }

    fn against_documents(&self, context: &Context) -> Outcome<Plan> {
        let options = self.documents.options(Some(self.pins.fetching(context)))?;
        let old = self.read_old(&options)?;
        let mut problems = Problems::default();
        let new = documents::read(self.documents.open()?, &options, &mut problems)?;
        let policy = self.policy.read(&mut problems)?;
        let starters = osaurus_store::Library::of_starters().templates();
        let (before, merged) =
            osaurus_planner::against(&old.document, &new.document, self.prune, &starters, &mut problems.diagnostics);
        if let Some(policy) = policy.filter(|_| !problems.diagnostics.has_errors()) {
            policy.check(&merged.state, &mut problems.diagnostics);
        }
        problems.report()?;
        Ok(Plan::new(&before, merged.state, merged.intent))
    }

    fn read_old(&self, options: &Options) -> Outcome<Read> {
        let inputs = self.against.iter().map(|path| documents::open(path)).collect::<Outcome<Vec<_>>>()?;
        // The old version is often a second checkout, outside the new one's root.
        let is_inside = |root: &&Path| inputs[0].path.as_ref().is_none_or(|path| path.starts_with(root));
        let options = Options {
            variables: Variables { lenient: true, ..options.variables.clone() },
            root: options.root.as_deref().filter(is_inside).map(Path::to_owned),
            working_folder: options.working_folder.clone(),
            // A copy of the old document may have no lockfile beside it.
            fetching: options.fetching.clone().map(|fetching| Fetching { pinning: Pinning::Missing, ..fetching }),
        };
        let mut problems = Problems::default();
        let old = documents::read(inputs, &options, &mut problems)?;
        if problems.diagnostics.has_errors() {
            problems.report()?;
        }
        Ok(old)
    }
}

fn real_file(path: &str) -> Result<PathBuf, &'static str> {
    if path == "-" { Err("standard output has the readable plan, so name a file") } else { Ok(path.into()) }
}
