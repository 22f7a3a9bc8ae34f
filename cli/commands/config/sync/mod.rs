//! `config sync`: fetch a document from git, apply it, and remember how.

mod fetch;
mod forget;
mod list;
mod remembered;
mod setup;
mod source;

use clap::Args;
use jiff::Timestamp;
use osaurus_applier::{Goal, Request};
use osaurus_planner::{Plan, Target};
use osaurus_schema::{Entry, name, text};
use osaurus_sources::git::Remote;
use osaurus_store::Origin;
use osaurus_store::sync::{Source, Synced};
use serde_json::json;

use self::remembered::Remembered;
use self::source::{SourceArgs, describe};
use crate::change::ChangeArgs;
use crate::context::{Context, is_interactive};
use crate::failure::{Failure, Outcome, Status};
use crate::output;
use crate::pins::PinArgs;

const COMMAND: &str = "config sync";
/// What says how to read or check a document, and so means nothing where none is read.
const READING: [&str; 11] = [
    "url",
    "reference",
    "vars",
    "var_files",
    "root",
    "policy",
    "verify_signature",
    "allow_rewind",
    "take_over",
    "locked",
    "offline",
];

#[derive(Args, Debug)]
#[expect(clippy::struct_excessive_bools, reason = "each is a flag")]
pub(crate) struct SyncArgs {
    #[command(flatten)]
    source: SourceArgs,

    /// Apply only a commit that `git verify-commit` accepts, and that comes after the last one
    #[arg(long)]
    verify_signature: bool,

    /// Accept, this once, a signed commit that does not come after the last one
    #[arg(long)]
    allow_rewind: bool,

    /// Also delete what the document's owner no longer lists
    #[arg(long)]
    prune: bool,

    /// Make all that the document lists its owner's, even another owner's or personal entries
    #[arg(long)]
    take_over: bool,

    #[command(flatten)]
    change: ChangeArgs,

    /// Only plan, and exit with 2 if there are changes, or an owner's leftovers
    #[arg(long)]
    detailed_exitcode: bool,

    #[command(flatten)]
    pins: PinArgs,

    /// Stop syncing this repository, or only its `--file`; with `--prune`, delete its entries
    #[arg(long, value_name = "GIT_URL", conflicts_with_all = READING, conflicts_with = "detailed_exitcode")]
    forget: Option<String>,

    /// List the remembered sources
    #[arg(long, conflicts_with_all = READING, conflicts_with_all = ["forget", "files", "prune", "detailed_exitcode"])]
    list: bool,

    /// Print JSON, as `--format json` does
    #[arg(long)]
    json: bool,
}

/// How one source's sync ended.
enum Ended {
    Planned(Status),
    Applied(Box<Plan>),
}

impl SyncArgs {
    pub(crate) fn run(mut self, context: &Context) -> Outcome {
        self.change = self.change.with(self.detailed_exitcode, self.json);
        if self.list {
            return list::print(context, self.change.is_json());
        }
        if let Some(url) = &self.forget {
            return self.forget(context, url);
        }
        let named = self.source.named(context, self.change.is_dry_run())?;
        let mut remembered =
            if self.change.is_dry_run() { Remembered::read(context) } else { Remembered::lock(context) }?;
        let ended = match named {
            Some((remote, source)) => vec![Ok(self.sync_named(&mut remembered, &remote, source)?)],
            None => self.sync_all(&mut remembered)?,
        };
        // The next sync need not wait for somebody to find their keys.
        drop(remembered);

        let (count, mut statuses, mut plans, mut failed) = (ended.len(), Vec::new(), Vec::new(), Vec::new());
        for ended in ended {
            match ended {
                Ok(Ended::Planned(status)) => statuses.push(status),
                Ok(Ended::Applied(plan)) => plans.push(*plan),
                Err(name) => failed.push(name),
            }
        }
        plans.retain(|plan| !plan.setup.is_empty());
        let is_set_up = plans.is_empty() || is_interactive() && setup::ask(context, &mut plans, self.change.is_json())?;
        if !is_set_up {
            statuses.push(Status::NeedsSetup);
        }
        match failed.as_slice() {
            [] => Ok(statuses.into_iter().find(|status| *status != Status::Done).unwrap_or(Status::Done)),
            _ if count == 1 => Ok(Status::Failed),
            _ => Err(Failure::new(
                format!("{} of {count} sources failed: {}", failed.len(), text::some_of(&failed, 5)),
                "the reasons are above; if a repository is gone for good, `osaurus config sync --forget GIT_URL` drops it",
            )),
        }
    }

    fn sync_named(&self, remembered: &mut Remembered<'_>, remote: &Remote, source: Source) -> Outcome<Ended> {
        let ended = self.sync(remembered, remote, source)?;
        if remote.has_login() && matches!(ended, Ended::Applied(_)) {
            output::note("the URL's login is not remembered, so a bare `osaurus config sync` needs git to know it");
        }
        Ok(ended)
    }

    /// One source's failure holds up no other. It is reported at once, and leaves the source's name.
    fn sync_all(&self, remembered: &mut Remembered<'_>) -> Outcome<Vec<Result<Ended, String>>> {
        let sources: Vec<_> = remembered.sources.iter().map(|synced| synced.source.clone()).collect();
        if sources.is_empty() {
            let message = format!("no source is remembered in {}", remembered.context.data_folder.display());
            return Err(Failure::new(message, "name one: `osaurus config sync GIT_URL`"));
        }
        let mut ended = Vec::new();
        for source in sources {
            // An earlier one may have taken its place.
            if remembered.last(&source).is_none() {
                continue;
            }
            let (name, remote) =
                (describe(&source), source::remote(remembered.context, &source.url, source.r#ref.as_deref()));
            ended.push(remote.and_then(|remote| self.sync(remembered, &remote, source)).map_err(|failure| {
                failure.report();
                name
            }));
        }
        Ok(ended)
    }

    fn sync(&self, remembered: &mut Remembered<'_>, remote: &Remote, mut source: Source) -> Outcome<Ended> {
        let context = remembered.context;
        // A command that leaves the flag out must not switch the check off.
        source.verify_signature |= self.verify_signature || remembered.verifies(&source);
        source.locked |= self.pins.is_locked();
        let commit = self.fetch(remembered, remote, &source)?;

        let mut change = self.change.start(context);
        change.take_over = self.take_over;
        change.source =
            Some(json!({"url": source.url, "ref": source.r#ref, "files": source.files, "commit": commit.id}));
        let (document, policy) = self.read(context, remote, &source, &commit, &mut change.problems)?;
        let owner = document.owner().cloned();
        if self.prune && owner.is_none() {
            change.problems.report()?;
            let hint = "give it a top-level `owner: NAME`; then a prune deletes only that owner's entries";
            let message = format!("{} has no owner, so --prune would delete your own entries too", describe(&source));
            return Err(Failure::new(message, hint));
        }
        let synced = Synced { source, commit: commit.id, owner, time: Timestamp::now() };
        if !self.take_over {
            remembered.admit(&synced, self.source.is_named())?;
        }
        if let Some(source) = remembered.guarded(&synced) {
            output::note("the source that this replaces has a signature check or a policy, which holds here too");
            return self.sync(remembered, remote, source);
        }
        remembered.say_what_stops(&synced);

        let (request, snapshot) =
            (Request { goal: Goal::of(document, self.prune, self.take_over), policy }, context.applier().observe()?);
        let planned = change.plan(&request, &snapshot)?;
        if self.change.is_dry_run() {
            change.show(&planned)?;
            let has_drift = self.detailed_exitcode && planned.plan.has_drift();
            return Ok(Ended::Planned(if has_drift { Status::Drift } else { Status::Done }));
        }
        let agreed = change.confirm(planned, &snapshot)?;
        if !remembered.take_turn()? {
            // Another first sync was quicker, and may have seen a later commit.
            return self.sync(remembered, remote, synced.source);
        }
        let origin = || Origin {
            files: synced.source.files.clone(),
            git_url: Some(synced.source.url.clone()),
            git_commit: Some(synced.commit.clone()),
            owner: synced.owner.clone(),
            ..context.origin(COMMAND)
        };
        let applied = change.commit(&request, agreed, &snapshot, origin)?;
        remembered.former_owner(&synced).inspect(|former| warn_of_orphans(former, &applied.plan));
        remembered.keep(&synced)?;
        Ok(Ended::Applied(Box::new(applied.plan)))
    }
}

/// No later sync or prune touches what a former owner still has.
fn warn_of_orphans(former: &str, plan: &Plan) {
    let is_left = |entry: &&Entry| entry.owner.as_ref().is_some_and(|owner| name::same(owner, former));
    let left: Vec<_> = plan.after.iter().map(|(_, entry)| entry).filter(is_left).map(Target::of).collect();
    if !left.is_empty() {
        let left = text::some_of(&left, 10);
        output::warn(&format!("{former} still owns {left}, which no sync will prune; delete what you do not want"));
    }
}
