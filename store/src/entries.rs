//! Reading and writing the current state.

use std::collections::HashMap;

use osaurus_schema::{Address, Change, EcoString, Entry, Section, State, name};
use rusqlite::types::Type;
use rusqlite::{OptionalExtension, Row, params};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::history::now;
use crate::open::random_id;
use crate::{Origin, RecordedAction, Slots, Store, StoreError, Transaction};

/// Which store, at which revision. Every empty store has the default basis.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Basis {
    pub store: String,
    pub revision: u64,
    pub stamp: String,
}

/// Everything that planning needs of a store, as of one moment.
#[derive(Debug, Default)]
pub struct Snapshot {
    pub basis: Basis,
    pub state: State,
    pub slots: Slots,
}

/// When an entry was first and last written, and how much it remembers.
#[derive(Debug, Default)]
pub struct Life {
    pub created: String,
    pub updated: String,
    pub memories: u32,
}

impl Store {
    pub fn snapshot(&self) -> Result<Snapshot, StoreError> {
        self.consistently(|| {
            let state = self.sql(|db| {
                db.prepare("SELECT entry FROM entries")?.query_map([], |row| from_json::<Entry>(row, 0))?.collect()
            })?;
            Ok(Snapshot { basis: self.basis()?, state, slots: self.slots()? })
        })
    }

    /// The part of the state that holds `sections` and the entries at `addresses`, for work that needs no more.
    pub fn part(&self, sections: &[Section], addresses: &[Address]) -> Result<State, StoreError> {
        self.consistently(|| {
            self.sql(|db| {
                let mut entries = Vec::<Entry>::new();
                let mut of_section = db.prepare_cached("SELECT entry FROM entries WHERE section = ?")?;
                for section in sections {
                    entries.extend(
                        of_section
                            .query_map([section.key()], |row| from_json(row, 0))?
                            .collect::<Result<Vec<_>, _>>()?,
                    );
                }
                let mut at_address = db.prepare_cached("SELECT entry FROM entries WHERE section = ? AND key = ?")?;
                for Address { section, key } in addresses {
                    entries.extend(at_address.query_row([section.key(), key], |row| from_json(row, 0)).optional()?);
                }
                Ok(entries.into_iter().collect())
            })
        })
    }

    /// The folded names of a section's entries, sorted.
    pub fn keys(&self, section: Section) -> Result<Vec<String>, StoreError> {
        let query = "SELECT key FROM entries WHERE section = ? ORDER BY key";
        self.sql(|db| db.prepare(query)?.query_map([section.key()], |row| row.get(0))?.collect())
    }

    /// The first enabled agents of the spawn pool, by name.
    pub fn pool(&self, most: usize) -> Result<Vec<Entry>, StoreError> {
        let query = "SELECT entry FROM entries
                     WHERE section = 'agents' AND entry ->> 'pooled' AND entry ->> '$.value.enabled' IS NOT false
                     ORDER BY key";
        self.sql(|db| db.prepare(query)?.query_map([], |row| from_json(row, 0))?.take(most).collect())
    }

    /// The entry that has `id`, whatever it is called now.
    pub fn entry_by_id(&self, section: Section, id: &str) -> Result<Option<Entry>, StoreError> {
        let query = "SELECT entry FROM entries WHERE section = ? AND entry ->> 'id' = ?";
        self.sql(|db| db.query_row(query, [section.key(), id], |row| from_json(row, 0)).optional())
    }

    /// By id, of every entry that there has been, or of `only` that one.
    pub fn lives(&self, only: Option<&str>) -> Result<HashMap<String, Life>, StoreError> {
        let query = "SELECT id, min(time), max(time), (SELECT count(*) FROM memories WHERE agent_id = versions.id)
                     FROM versions JOIN revisions ON number = revision WHERE id = coalesce(?, id) GROUP BY id";
        let read = |row: &Row<'_>| {
            Ok((row.get(0)?, Life { created: row.get(1)?, updated: row.get(2)?, memories: row.get(3)? }))
        };
        self.sql(|db| db.prepare(query)?.query_map([only], read)?.collect())
    }

    pub fn basis(&self) -> Result<Basis, StoreError> {
        let query = "SELECT (SELECT value FROM meta WHERE key = 'id'), number, stamp FROM revisions ORDER BY number DESC LIMIT 1";
        let read = |row: &Row<'_>| {
            Ok(Basis { store: row.get(0)?, revision: row.get::<_, i64>(1)?.unsigned_abs(), stamp: row.get(2)? })
        };
        Ok(self.sql(|db| db.query_row(query, [], read).optional())?.unwrap_or_default())
    }
}

impl Transaction<'_> {
    /// Writes `changes` as the next revision, and gives its number.
    pub fn record(&self, changes: &[Change], origin: &Origin, actions: &[RecordedAction]) -> Result<u64, StoreError> {
        self.store.sql(|db| {
            db.execute(
                "INSERT INTO revisions (stamp, time, origin, actions) VALUES (?, ?, ?, ?)",
                [random_id(), now(), to_json(origin)?, to_json(&actions)?],
            )?;
            let revision = db.last_insert_rowid();
            let mut add_version = db.prepare("INSERT INTO versions VALUES (?, ?, ?)")?;

            // A name that one change frees may be taken by another, so every removal comes first.
            let mut remove = db.prepare("DELETE FROM entries WHERE section = ? AND key = ?")?;
            let mut retire = db.prepare("INSERT OR REPLACE INTO retired VALUES (?, ?, ?, ?)")?;
            // An id returns with its name, and the guests of the old agent must not.
            let mut end_sharing = db.prepare("UPDATE shares SET revoked = true WHERE agent_id = ?")?;
            for change in changes {
                let Some(before) = change.before() else { continue };
                let (section, key, id) = (before.section.key(), before.address().key, before.id.as_deref());
                remove.execute([section, &key])?;
                if change.after().is_none() {
                    retire.execute(params![section, &*key, &*owner_key(before), id])?;
                    end_sharing.execute([id])?;
                    add_version.execute(params![revision, id, None::<&str>])?;
                }
            }

            let mut add = db.prepare("INSERT INTO entries VALUES (?, ?, ?)")?;
            let any_retired: bool = db.query_row("SELECT EXISTS (SELECT 1 FROM retired)", [], |row| row.get(0))?;
            let mut revive = db.prepare(
                "DELETE FROM retired WHERE id = coalesce(?1, (SELECT id FROM retired WHERE (section, key, owner) = (?2, ?3, ?4)))
                 RETURNING id",
            )?;
            for change in changes {
                let Some(after) = change.after() else { continue };
                let (section, key) = (after.section.key(), after.address().key);
                let mut id = after.id.clone();
                if any_retired && change.before().is_none() {
                    let values = params![id.as_deref(), section, &*key, &*owner_key(after)];
                    id = revive.query_row(values, |row| row.get::<_, String>(0)).optional()?.map(EcoString::from).or(id);
                }
                let id = id.unwrap_or_else(|| random_id().into());
                let json = to_json(&Entry { id: Some(id.clone()), ..after.clone() })?;
                add.execute([section, &key, &json])?;
                add_version.execute(params![revision, &*id, json])?;
            }
            Ok(revision.unsigned_abs())
        })
    }
}

fn owner_key(entry: &Entry) -> EcoString {
    name::fold(entry.owner.as_deref().unwrap_or_default())
}

pub(crate) fn from_json<T: DeserializeOwned>(row: &Row<'_>, column: usize) -> rusqlite::Result<T> {
    serde_json::from_str(row.get_ref(column)?.as_str()?)
        .map_err(|error| rusqlite::Error::FromSqlConversionFailure(column, Type::Text, error.into()))
}

pub(crate) fn to_json(value: &impl Serialize) -> rusqlite::Result<String> {
    serde_json::to_string(value).map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))
}
