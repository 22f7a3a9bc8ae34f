//! From a source to a commit that may be trusted, and from that to a document.

use std::path::Path;
use std::sync::Arc;

use osaurus_planner::Policy;
use osaurus_schema::{Document, text};
use osaurus_sources::git::{Commit, Follower, GitError, Remote};
use osaurus_sources::skill::{Fetching, Lockfile, Pinning};
use osaurus_sources::{Input, Options, Variables};
use osaurus_store::sync::Source;

use super::SyncArgs;
use super::remembered::Remembered;
use super::source::describe;
use crate::context::Context;
use crate::documents::{self, Read, VariableArgs};
use crate::failure::{Failure, Outcome};
use crate::output::{self, BOLD};
use crate::problems::Problems;
use crate::schemas::PolicyArgs;

impl SyncArgs {
    fn follower(&self, context: &Context) -> Follower {
        Follower::new(self.pins.fetching(context).git)
    }

    pub(super) fn fetch(&self, remembered: &Remembered<'_>, remote: &Remote, source: &Source) -> Outcome<Commit> {
        let (follower, last) = (self.follower(remembered.context), remembered.last_commit(source));
        let commit = follower.latest(remote, last).map_err(|error| match error {
            GitError::NoSuchRef { .. } if source.r#ref.is_none() => Failure::new(
                format!("{remote} has no default branch"),
                "push one; or name another with `--ref`, from those that `git ls-remote` lists",
            ),
            GitError::NoSuchRef { .. } => {
                Failure::new(error.to_string(), "name one with `--ref`; `git ls-remote` lists what it has")
            }
            GitError::Offline { .. } => Failure::new(error.to_string(), "sync once with a network, which caches it"),
            _ => error.into(),
        })?;
        let (name, subject) = (describe(source), commit.subject()?);
        let (name, subject) = (text::one_line(&name), text::one_line(&subject));
        output::tell(&format!("{BOLD}{name}{BOLD:#} at {:.10}: {}\n", commit.id, text::shorten(&subject, 72)));
        if !source.verify_signature {
            return Ok(commit);
        }
        commit.verify()?;
        // Whoever can push could otherwise bring back any commit that was ever signed.
        if let Some(last) = last.filter(|_| !self.allow_rewind)
            && !follower.descends(remote, &commit, last)?
        {
            return Err(Failure::new(
                format!("{:.10} is signed, but does not come after {last:.10}, which was synced last", commit.id),
                "the history was rewound or rewritten; if that was meant, repeat the command with `--allow-rewind`",
            ));
        }
        Ok(commit)
    }

    pub(super) fn read(
        &self,
        context: &Context,
        remote: &Remote,
        source: &Source,
        commit: &Commit,
        problems: &mut Problems,
    ) -> Outcome<(Document, Option<Policy>)> {
        let root = source.root.as_deref().unwrap_or(".");
        // The pins lie beside the first file, which need not be under the root.
        let lockfile = source.files.first().map(|first| Path::new(first).with_file_name(Lockfile::FILE_NAME));
        let files = source.files.iter().map(Path::new).chain(lockfile.as_deref());
        let paths: Vec<_> = files.chain([Path::new(root)]).collect();
        let unpacked = Arc::new(self.follower(context).unpack(remote, commit, &paths)?);
        let open = |file: &String| Ok(Input::open_as(&unpacked.find(file)?, file.clone())?);
        let inputs = source.files.iter().map(open).collect::<Outcome<_>>()?;
        let variables = VariableArgs { vars: source.vars.clone(), var_files: source.var_files.clone() }.open()?;
        let options = Options {
            variables: Variables { are_remembered: !self.source.is_named(), ..variables },
            root: Some(unpacked.find(root)?),
            working_folder: unpacked.folder.clone(),
            fetching: Some(Fetching {
                pinning: if source.locked { Pinning::Locked } else { Pinning::Missing },
                within: Some(unpacked),
                ..self.pins.fetching(context)
            }),
        };
        let Read { document, lockfile, .. } = documents::read(inputs, &options, problems)?;
        check_pins(source, lockfile.as_ref())?;
        Ok((document, PolicyArgs { policy: source.policy.clone() }.read(problems)?))
    }
}

/// A sync cannot write the repository's lockfile, so a skill without a pin is whatever its ref names at that moment.
fn check_pins(source: &Source, lockfile: Option<&Lockfile>) -> Outcome<()> {
    let unpinned = lockfile.map(Lockfile::unpinned).unwrap_or_default();
    let (names, hint) =
        (text::some_of(&unpinned, 5), "run `osaurus config lock` in the repository, and commit osaurus.lock");
    if !unpinned.is_empty() && source.verify_signature {
        return Err(Failure::new(
            format!("the signature does not cover what osaurus.lock does not pin: {names}"),
            hint,
        ));
    }
    if !unpinned.is_empty() {
        output::warn(&format!("osaurus.lock does not pin {names}, so machines may differ; {hint}"));
    }
    Ok(())
}
