//! The arguments that say how git sources are had, and the writing of their pins.

use clap::Args;
use osaurus_sources::git::Client;
use osaurus_sources::skill::{Fetching, Lockfile, Pinning};

use crate::context::Context;
use crate::failure::Outcome;
use crate::files;
use crate::output;

#[derive(Args, Clone, Copy, Debug)]
pub(crate) struct PinArgs {
    /// Fail if a git source has no pin in osaurus.lock, and never write that file
    #[arg(long)]
    locked: bool,

    /// Fail if a git source would have to be fetched
    #[arg(long)]
    offline: bool,
}

impl PinArgs {
    pub(crate) fn fetching(self, context: &Context) -> Fetching {
        Fetching {
            git: Client { is_offline: self.offline, ..context.git() },
            pinning: if self.locked { Pinning::Locked } else { Pinning::Missing },
            within: None,
        }
    }

    pub(crate) fn is_locked(self) -> bool {
        self.locked
    }

    /// Keeps the pins that reading made, so that the next command reads the same commits.
    pub(crate) fn keep(self, lockfile: Option<&Lockfile>) -> Outcome<()> {
        let Some(lockfile) = lockfile.filter(|lockfile| !self.locked && lockfile.is_changed()) else { return Ok(()) };
        files::write_file(&lockfile.path, &lockfile.write()?)?;
        lockfile.changes().iter().for_each(|change| output::note(&format!("{change} in osaurus.lock")));
        Ok(())
    }
}
