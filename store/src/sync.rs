//! The git sources that this store is kept in step with.

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use osaurus_schema::EcoString;
use serde::{Deserialize, Serialize};

use crate::entries::{from_json, to_json};
use crate::files::{io_error, private_file};
use crate::{Store, StoreError, create_private_folder};

/// What a sync reads, and how it checks it. What the user consented to is no part of it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Source {
    /// Never with a token in it.
    pub url: String,
    /// What the spellings of `url` have in common.
    pub repository: String,
    /// `None` is the default branch.
    pub r#ref: Option<String>,
    /// Paths in the repository, which merge in order.
    pub files: Vec<String>,
    pub root: Option<String>,
    pub vars: Vec<(String, String)>,
    /// Files of this machine, like `policy`. They are read anew each time.
    pub var_files: Vec<PathBuf>,
    pub policy: Option<PathBuf>,
    pub verify_signature: bool,
    pub locked: bool,
}

/// A source, and its last sync that succeeded.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Synced {
    #[serde(flatten)]
    pub source: Source,
    pub commit: String,
    pub owner: Option<EcoString>,
    pub time: Timestamp,
}

impl Source {
    pub fn is_same(&self, other: &Self) -> bool {
        self.repository == other.repository && self.files == other.files
    }

    fn key(&self) -> rusqlite::Result<String> {
        to_json(&(&self.repository, &self.files))
    }
}

impl Store {
    /// In the order in which they were first synced, since a later one may refer to an earlier one's entries.
    pub fn sync_sources(&self) -> Result<Vec<Synced>, StoreError> {
        let query = "SELECT source FROM sync_sources ORDER BY rowid";
        self.sql(|db| db.prepare(query)?.query_map([], |row| from_json(row, 0))?.collect())
    }

    /// Forgets `dropped` and remembers `kept`, in one step.
    pub fn set_sync_sources(&self, dropped: &[&Synced], kept: Option<&Synced>) -> Result<(), StoreError> {
        self.commit(|db| {
            for Synced { source, .. } in dropped {
                db.execute("DELETE FROM sync_sources WHERE key = ?", [source.key()?])?;
            }
            let query = "INSERT INTO sync_sources VALUES (?1, ?2) ON CONFLICT DO UPDATE SET source = ?2";
            kept.map(|kept| db.execute(query, [kept.source.key()?, to_json(kept)?])).transpose().map(drop)
        })
    }
}

/// The right to sync one data folder, so that a slow fetch cannot put an older commit over a newer one. It ends when it
/// is dropped, or with its process.
#[derive(Debug)]
pub struct Turn {
    _lock: File,
}

impl Turn {
    /// `None` while another process has it. Creates the data folder.
    pub fn try_take(data_folder: &Path) -> Result<Option<Self>, StoreError> {
        create_private_folder(data_folder).map_err(io_error(data_folder))?;
        let path = data_folder.join("sync.lock");
        let file = private_file().open(&path).map_err(io_error(&path))?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Self { _lock: file })),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(io_error(&path)(error)),
        }
    }
}
