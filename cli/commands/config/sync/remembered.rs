//! The remembered sources, and the turn that lets one sync at a time change them.

use std::thread;
use std::time::{Duration, Instant};

use osaurus_schema::{EcoString, name, text};
use osaurus_store::Store;
use osaurus_store::sync::{Source, Synced, Turn};

use super::source::{describe, options};
use crate::context::Context;
use crate::failure::{Failure, Outcome};
use crate::output;

/// The other sync may be waiting at a prompt that nobody looks at.
const LONGEST_WAIT: Duration = Duration::from_mins(10);
const GLANCE: Duration = Duration::from_millis(50);

pub(super) struct Remembered<'a> {
    pub(super) context: &'a Context,
    pub(super) sources: Vec<Synced>,
    turn: Option<Turn>,
}

impl<'a> Remembered<'a> {
    pub(super) fn read(context: &'a Context) -> Outcome<Self> {
        let sources = context.store()?.map(|store| store.sync_sources()).transpose()?;
        Ok(Self { context, sources: sources.unwrap_or_default(), turn: None })
    }

    /// Where there is no store yet the turn is left for later, so that a first sync that fails creates nothing.
    pub(super) fn lock(context: &'a Context) -> Outcome<Self> {
        let turn = context.store()?.map(|_| wait_for_turn(context)).transpose()?;
        let sources = if turn.is_some() { Self::read(context)?.sources } else { Vec::new() };
        Ok(Self { context, sources, turn })
    }

    /// Tells whether the sources are still as they were read.
    pub(super) fn take_turn(&mut self) -> Outcome<bool> {
        if self.turn.is_some() {
            return Ok(true);
        }
        self.turn = Some(wait_for_turn(self.context)?);
        self.sources = Self::read(self.context)?.sources;
        Ok(self.sources.is_empty())
    }

    pub(super) fn last(&self, source: &Source) -> Option<&Synced> {
        self.sources.iter().find(|synced| synced.source.is_same(source))
    }

    fn of_repository(&self, source: &Source) -> impl Iterator<Item = &Synced> {
        self.sources.iter().filter(|synced| synced.source.repository == source.repository)
    }

    /// Where the source's ref was last seen. The user who names another ref means to go wherever that is.
    pub(super) fn last_commit(&self, source: &Source) -> Option<&str> {
        let mut candidates = self.last(source).into_iter().chain(self.of_repository(source));
        candidates.find(|synced| synced.source.r#ref == source.r#ref).map(|synced| synced.commit.as_str())
    }

    pub(super) fn verifies(&self, source: &Source) -> bool {
        self.of_repository(source).any(|synced| synced.source.verify_signature)
    }

    /// The other sources of the same owner. Each is that owner's whole truth, so they would undo each other for ever.
    fn rivals(&self, new: &Synced) -> Vec<&Synced> {
        let shares_owner =
            |old: &Synced| old.owner.as_ref().zip(new.owner.as_ref()).is_some_and(|(a, b)| name::same(a, b));
        self.sources.iter().filter(|old| !old.source.is_same(&new.source) && shares_owner(old)).collect()
    }

    /// The owner that this source had, if `new` has another or none.
    pub(super) fn former_owner(&self, new: &Synced) -> Option<EcoString> {
        let former = self.last(&new.source)?.owner.clone()?;
        new.owner.as_ref().is_none_or(|owner| !name::same(owner, &former)).then_some(former)
    }

    /// Only the user can put one source in another's place, or give one another owner.
    pub(super) fn admit(&self, new: &Synced, is_named: bool) -> Outcome<()> {
        let Some(owner) = &new.owner else { return Ok(()) };
        let is_foreign = |rival: &&Synced| !is_named || rival.source.repository != new.source.repository;
        if let Some(rival) = self.rivals(new).into_iter().find(is_foreign) {
            let message = format!("the owner {owner} is already synced from {}", describe(&rival.source));
            let hint = "give this document an owner of its own, or put it in that one's place with `--take-over`";
            return Err(Failure::new(message, hint));
        }
        let Some(former) = self.former_owner(new) else { return Ok(()) };
        let message = format!("the owner of {} has changed from {former} to {owner}", describe(&new.source));
        Err(Failure::new(message, "if that is meant, sync once with `--take-over`, which moves its entries"))
    }

    /// `new`'s source with the guards of those whose place it takes, if it lacks any of them.
    pub(super) fn guarded(&self, new: &Synced) -> Option<Source> {
        let mut source = new.source.clone();
        for rival in self.rivals(new) {
            source.verify_signature |= self.verifies(&rival.source);
            source.policy = source.policy.or_else(|| rival.source.policy.clone());
        }
        (source != new.source).then_some(source)
    }

    /// Says what keeping `new` would make later syncs stop doing.
    pub(super) fn say_what_stops(&self, new: &Synced) {
        let rivals = self.rivals(new);
        for Synced { source, .. } in &rivals {
            output::note(&format!("this takes the place of {}, which has the same owner", describe(source)));
        }
        for Synced { source: old, .. } in rivals.into_iter().chain(self.last(&new.source)) {
            let (kept, left) = (options(&new.source), old.r#ref.iter().filter(|_| new.source.r#ref.is_none()));
            let mut dropped: Vec<_> = left.map(|name| format!("--ref {name}")).chain(options(old)).collect();
            dropped.retain(|option| !kept.contains(option));
            if !dropped.is_empty() {
                let dropped = text::join(dropped, "and");
                output::warn(&format!("this leaves out the last sync's {dropped}, and so will later syncs"));
            }
        }
    }

    pub(super) fn keep(&mut self, new: &Synced) -> Outcome<()> {
        let write = || {
            let store = Store::open_or_create(&self.context.data_folder)?;
            store.set_sync_sources(&self.rivals(new), Some(new))?;
            store.sync_sources()
        };
        self.sources = write().map_err(|error| {
            Failure::new(format!("the commit was applied, but its source is not remembered: {error}"), error.hint())
        })?;
        Ok(())
    }
}

fn wait_for_turn(context: &Context) -> Outcome<Turn> {
    let (started, mut has_said) = (Instant::now(), false);
    while started.elapsed() < LONGEST_WAIT {
        if let Some(turn) = Turn::try_take(&context.data_folder)? {
            return Ok(turn);
        }
        if !std::mem::replace(&mut has_said, true) {
            output::note("waiting for another sync to finish");
        }
        thread::sleep(GLANCE);
    }
    let message = format!("another sync has not finished within {} minutes", LONGEST_WAIT.as_secs() / 60);
    Err(Failure::new(message, "it may be waiting for an answer on a terminal; finish or stop it, and try again"))
}
