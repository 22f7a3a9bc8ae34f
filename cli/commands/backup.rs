//! `backup` and `restore`.

use std::env;
use std::path::PathBuf;

use clap::Args;
use indicatif::DecimalBytes;
use osaurus_schema::text;
use osaurus_server::http::Presence;
use osaurus_store::backup::{self, Access, Effects, Present, Restore};
use osaurus_store::{Store, VaultHealth};

use crate::confirmation::Confirmation;
use crate::context::Context;
use crate::failure::{Failure, Outcome, Status};
use crate::output;
use crate::progress::while_showing;

const MOST_NAMED: usize = 10;

#[derive(Args, Debug)]
pub(crate) struct BackupArgs {
    /// The file to write, a gzipped tar. An earlier backup there is replaced
    file: PathBuf,
}

#[derive(Args, Debug)]
pub(crate) struct RestoreArgs {
    /// A file that `osaurus backup` wrote
    file: PathBuf,

    /// Let the backup's links, access key and approvals work where this store has no record of them
    #[arg(long)]
    keep_access: bool,

    #[command(flatten)]
    confirmation: Confirmation,
}

impl BackupArgs {
    pub(crate) fn run(self, context: &Context) -> Outcome {
        if self.file.as_os_str() == "-" {
            return Err(Failure::new("a backup is not written to standard output", "name a file"));
        }
        let store = context.store()?.ok_or_else(|| {
            let problem = format!("there is no store in {} to back up", context.data_folder.display());
            Failure::new(problem, "check `--data-dir` and OSAURUS_DATA_DIR")
        })?;
        let packed = while_showing("Backing up", || backup::write(&store, &self.file))?;
        packed.warnings.iter().take(MOST_NAMED).for_each(|warning| output::warn(&text::shorten(warning, 400)));
        if packed.warnings.len() > MOST_NAMED {
            output::warn(&format!("and {} more", packed.warnings.len() - MOST_NAMED));
        }
        if let Some(place) = packed.key_place {
            output::note(&format!(
                "the vault's key is not in the backup, whose secrets open only with it; keep a copy of it elsewhere. \
                 It is in {place}"
            ));
        }
        output::done(&format!(
            "Wrote {} ({}): revision {}, with {} and {} of their work.",
            self.file.display(),
            DecimalBytes(packed.bytes),
            packed.revision,
            text::count(packed.agents, "agent"),
            text::count(packed.files, "file"),
        ))
    }
}

impl RestoreArgs {
    pub(crate) fn run(self, context: &Context) -> Outcome {
        let (data_folder, environment) = (&context.data_folder, &context.environment);
        let access = if self.keep_access { Access::Keep } else { Access::Withdraw };
        let workplace = if self.confirmation.dry_run { env::temp_dir() } else { data_folder.clone() };
        let restore = while_showing("Checking the backup", || Restore::prepare(&self.file, data_folder, &workplace))?;
        let (revision, agents) = (restore.revision, text::count(restore.agents, "agent"));
        let mut lines = vec![format!(
            "The backup is whole. Made {:.0}, it holds revision {revision}, with {agents}.",
            restore.created
        )];
        lines.extend(describe(&restore.preview(access, environment.now()?)?));
        if let Some(first) = restore.left_out.first() {
            let (count, first) = (text::count(restore.left_out.len(), "name"), first.to_string_lossy());
            lines.push(format!(
                "  Left out, as too long or not allowed here: {count}, from {}",
                text::shorten(&first, 100)
            ));
        }
        self.confirmation.show(&format!("{}\n", text::printable(&lines.join("\n"))))?;

        let folder = data_folder.display();
        let admitted = match &restore.present {
            Present::Nothing => self.confirmation.admit_loss(&format!("restore it into {folder}")),
            Present::Sound(store) => self.confirmation.admit_loss(&format!(
                "replace revision {} in {folder}, with its conversations and its agents' work, and keep a copy",
                store.basis()?.revision
            )),
            Present::Unusable(error) => {
                if Presence::find(data_folder)?.is_some() {
                    let problem = format!("{error}, and the running server has that file open");
                    return Err(Failure::new(problem, "run `osaurus stop --force` first"));
                }
                output::warn(&error.to_string());
                self.confirmation.admit_loss(&format!("move that store and its agents' work aside, within {folder}"))
            }
        };
        if !admitted? {
            return Ok(Status::Done);
        }
        let now = environment.now()?;
        if let Some(kept) = while_showing("Restoring", || restore.finish(access, now))? {
            output::note(&format!("what was replaced is in {}", kept.display()));
        }
        output::done(&format!("Restored revision {revision}, with {agents}."))?;
        settle(context)
    }
}

fn describe(effects: &Effects) -> Vec<String> {
    let counted = |count, noun| (count > 0).then(|| text::count(count, noun));
    let listed = |items: &[Option<String>]| Some(text::join(items.iter().flatten(), "and")).filter(|it| !it.is_empty());
    let key = |is_meant: bool| is_meant.then(|| "the access key".to_owned());
    let withdrawn = listed(&[
        counted(effects.withdrawn_links, "link"),
        counted(effects.withdrawn_approvals, "remembered approval"),
        key(effects.withdraws_key),
    ]);
    let named = |secrets: &[String]| (!secrets.is_empty()).then(|| text::some_of(secrets, MOST_NAMED));
    let lost = listed(&[counted(effects.lost_links, "link"), key(effects.loses_key), named(&effects.lost_secrets)]);
    let lines = [
        withdrawn.map(|it| format!("  Not brought back, as possibly revoked since: {it}. `--keep-access` would.")),
        lost.map(|it| format!("  Not in the backup, and so no longer working: {it}.")),
        named(&effects.earlier_secrets).map(|it| format!("  Changed or deleted since, and brought back: {it}.")),
    ];
    lines.into_iter().flatten().collect()
}

/// Brings the skills' folders into step, and says if the secrets cannot be opened here.
fn settle(context: &Context) -> Outcome {
    let store = context.store()?;
    if let Some(Err(error)) = store.as_ref().map(Store::mirror_skills) {
        output::warn(&error.to_string());
    }
    let Err(error) = VaultHealth::of(store.as_ref(), &context.environment) else { return Ok(Status::Done) };
    let problem = format!("the restored secrets cannot be opened yet: {error}");
    Err(Failure { status: Status::NeedsSetup, ..Failure::new(problem, error.hint()) })
}
