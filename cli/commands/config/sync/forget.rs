//! Dropping a source, and with `--prune` what it brought.

use osaurus_applier::{Goal, Request};
use osaurus_schema::{Document, Map, Section, text};
use osaurus_store::sync::Synced;
use osaurus_store::{Origin, Store};
use serde_json::json;

use super::remembered::Remembered;
use super::source::{self, describe};
use super::{COMMAND, SyncArgs};
use crate::context::Context;
use crate::failure::{Failure, Outcome, Status};
use crate::output;

impl SyncArgs {
    /// Fetches nothing, since the repository may be gone.
    pub(super) fn forget(&self, context: &Context, url: &str) -> Outcome {
        let (remote, files) = (source::remote(context, url, None)?, self.source.files());
        let remembered = if self.change.is_dry_run() { Remembered::read(context) } else { Remembered::lock(context) }?;
        let is_meant = |Synced { source, .. }: &&Synced| {
            source.repository == remote.identity() && (files.is_empty() || source.files == files)
        };
        let meant: Vec<_> = remembered.sources.iter().filter(is_meant).collect();
        if meant.is_empty() {
            let names: Vec<_> = remembered.sources.iter().map(|synced| describe(&synced.source)).collect();
            let hint =
                if names.is_empty() { "none is".into() } else { format!("these are: {}", text::some_of(&names, 8)) };
            return Err(Failure::new(format!("no such source of {remote} is remembered"), hint));
        }
        if let Some(unowned) = meant.iter().find(|synced| self.prune && synced.owner.is_none()) {
            let message =
                format!("{} has no owner, so its entries cannot be told from your own", describe(&unowned.source));
            return Err(Failure::new(message, "forget it without `--prune`, and delete its entries by name"));
        }
        for synced in meant {
            if self.prune {
                self.delete_entries(context, synced)?;
            }
            if !self.change.is_dry_run() {
                Store::open_or_create(&context.data_folder)?.set_sync_sources(&[synced], None)?;
            }
            self.say_forgotten(synced)?;
        }
        Ok(Status::Done)
    }

    /// Applies the owner's document as if it listed nothing.
    fn delete_entries(&self, context: &Context, Synced { source, owner, .. }: &Synced) -> Outcome {
        let mut document = Document::default();
        document.add(Section::Settings, owner.iter().map(|owner| ("owner", owner.clone())).collect::<Map>());
        let request = Request { goal: Goal::Document { document, prune: true }, policy: None };
        let origin = || Origin {
            git_url: Some(source.url.clone()),
            owner: owner.clone(),
            ..context.origin(format!("{COMMAND} --forget"))
        };
        self.change.start(context).apply(&request, &context.applier().observe()?, origin)
    }

    fn say_forgotten(&self, Synced { source, .. }: &Synced) -> Outcome<()> {
        let (name, is_dry_run) = (describe(source), self.change.is_dry_run());
        let kept = if self.prune { "" } else { "; its entries stay" };
        match self.change.is_json() {
            // The plan or the result has been printed.
            true if self.prune => Ok(()),
            true => {
                let status = if is_dry_run { "would_forget" } else { "forgotten" };
                output::print_json(
                    &json!({"status": status, "source": {"url": source.url, "ref": source.r#ref, "files": source.files}}),
                )
            }
            false if is_dry_run => output::print(&format!("Would forget {}{kept}.\n", text::one_line(&name))),
            false => output::done(&format!("{name}: forgotten{kept}")).map(drop),
        }
    }
}
