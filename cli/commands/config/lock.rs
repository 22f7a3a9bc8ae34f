use std::fmt::Write;

use clap::Args;
use osaurus_schema::text;
use osaurus_sources::skill::{Fetching, Lockfile, Pinning};

use crate::context::Context;
use crate::documents::{self, DocumentArgs};
use crate::failure::{Outcome, Status};
use crate::files;
use crate::output;
use crate::problems::Problems;

#[derive(Args, Debug)]
pub(crate) struct LockArgs {
    #[command(flatten)]
    documents: DocumentArgs,

    /// Also move each pin to the commit that its ref names now
    #[arg(long)]
    update: bool,
}

impl LockArgs {
    pub(crate) fn run(self, context: &Context) -> Outcome {
        let pinning = if self.update { Pinning::Update } else { Pinning::Missing };
        let options = self.documents.options(Some(Fetching { git: context.git(), pinning, within: None }))?;
        let (inputs, mut problems) = (self.documents.open()?, Problems::default());
        let named: Vec<_> = inputs.iter().map(|input| input.path.clone()).collect();
        let read = documents::read(inputs, &options, &mut problems)?;
        problems.report()?;
        // A document that has lost its last git source still has pins to drop.
        let mut lockfile = read.lockfile.map_or_else(|| Lockfile::open(&named, &options.working_folder), Ok)?;
        lockfile.tidy();
        let mut report = String::new();
        for change in lockfile.changes() {
            let _ = writeln!(report, "✓ {}", text::one_line(&change.to_string()));
        }
        if lockfile.is_changed() {
            files::write_file(&lockfile.path, &lockfile.write()?)?;
        }
        output::print(&(report + if lockfile.is_changed() { "Wrote osaurus.lock.\n" } else { "No changes.\n" }))?;
        Ok(Status::Done)
    }
}
