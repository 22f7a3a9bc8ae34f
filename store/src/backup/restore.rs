//! Putting a backup in the place of what a data folder holds, which is kept.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use osaurus_schema::Section;
use rusqlite::Transaction;

use super::scratch::Scratch;
use super::unpack::{Unpacked, unpack};
use super::{Access, BackupError, Effects, KINDS, LEFT_OUT, work_folders};
use crate::copies::copy_database;
use crate::files::{create_private_folder, io_error, lock, sync_folder};
use crate::open::{FILE_NAME, LOCK_NAME};
use crate::{Store, StoreError};

/// Holds a data folder for each restore, with what that replaced.
const REPLACED: &str = "replaced";

/// What a data folder holds before a restore.
#[derive(Debug)]
pub enum Present {
    Nothing,
    Sound(Store),
    /// A damaged or a newer store.
    Unusable(StoreError),
}

impl Present {
    fn find(data_folder: &Path) -> Result<Self, StoreError> {
        match Store::open(data_folder).and_then(|store| store.map(Store::checked).transpose()) {
            Ok(store) => Ok(store.map_or(Self::Nothing, Self::Sound)),
            Err(error) if error.is_unusable_store() => Ok(Self::Unusable(error)),
            Err(error) => Err(error),
        }
    }
}

impl StoreError {
    pub(super) fn is_unusable_store(&self) -> bool {
        use rusqlite::ErrorCode::{DatabaseCorrupt, NotADatabase, Unknown};
        match self {
            // Without a code, a row was not what it should be. `Unknown` is a table that is missing.
            Self::Sqlite { source, .. } => {
                matches!(source.sqlite_error_code(), None | Some(DatabaseCorrupt | NotADatabase | Unknown))
            }
            other => matches!(other, Self::Newer { .. }),
        }
    }
}

/// A backup that is unpacked and found whole. Dropping it leaves the data folder as it was.
#[derive(Debug)]
pub struct Restore {
    pub created: Timestamp,
    pub revision: u64,
    pub agents: usize,
    pub present: Present,
    /// The agents' files whose names are too long or not allowed here.
    pub left_out: Vec<PathBuf>,
    data_folder: PathBuf,
    backup: Store,
    /// Stands in for a store that is missing or unusable.
    blank: Store,
    // Windows removes no file that is open, so this is dropped after the stores.
    scratch: Scratch,
    _made: MadeFolder,
}

/// A folder that goes again if it stays empty.
#[derive(Debug)]
struct MadeFolder(Option<PathBuf>);

impl Drop for MadeFolder {
    fn drop(&mut self) {
        let _ = self.0.as_ref().map(fs::remove_dir);
    }
}

impl Restore {
    /// Unpacks `file` inside `workplace`. Only from the data folder itself can it then be moved into place.
    pub fn prepare(file: &Path, data_folder: &Path, workplace: &Path) -> Result<Self, BackupError> {
        let made = MadeFolder((!workplace.exists()).then(|| workplace.to_owned()));
        if workplace == data_folder {
            create_private_folder(workplace).map_err(io_error(workplace))?;
        }
        let scratch = Scratch::new_in(workplace).map_err(io_error(workplace))?;
        let Unpacked { manifest, store: backup, left_out } =
            unpack(file, &scratch.join("backup"), &scratch.join("work"))?;
        Ok(Self {
            created: manifest.created,
            revision: backup.basis()?.revision,
            agents: backup.keys(Section::Agents)?.len(),
            present: Present::find(data_folder)?,
            left_out,
            data_folder: data_folder.to_owned(),
            blank: Store::open_or_create(&scratch.join("blank"))?,
            backup,
            scratch,
            _made: made,
        })
    }

    pub fn preview(&self, access: Access, time: Timestamp) -> Result<Effects, StoreError> {
        let present = if let Present::Sound(store) = &self.present { store } else { &self.blank };
        self.backup.carry_over(present, access, time, Transaction::rollback)
    }

    /// Gives the folder that keeps what was replaced, if anything was.
    pub fn finish(self, access: Access, time: Timestamp) -> Result<Option<PathBuf>, StoreError> {
        let (data, work) = (&self.data_folder, self.scratch.join("work"));
        let created;
        let live = match &self.present {
            Present::Sound(store) => Some(store),
            Present::Nothing => {
                created = Store::open_or_create(data)?;
                Some(&created)
            }
            Present::Unusable(_) => None,
        };
        let _alone = lock(&data.join(LOCK_NAME)).map_err(io_error(data))?;

        // Rows are replaced, and not the file, so that other commands and the server see one ordinary write.
        let target = live.unwrap_or(&self.blank);
        let transaction = target.write()?;
        self.backup.carry_over(target, access, time, Transaction::commit)?;
        // No purge could find what belongs to an agent that the backup never knew.
        let (known, mut old_work) = (self.backup.lives(None)?, work_folders(data, &LEFT_OUT)?);
        old_work.retain(|folder| !folder.file_name().and_then(OsStr::to_str).is_some_and(|id| known.contains_key(id)));
        old_work.extend(work_folders(data, &KINDS)?);
        let has_store = !matches!(self.present, Present::Nothing) || target.basis()?.revision > 0;
        let kept = unused(&data.join(REPLACED), time);
        if has_store && live.is_some() {
            // A connection cannot copy its database in the middle of a write.
            let (reader, copy) = (Store::open_or_create(data)?, kept.join(FILE_NAME));
            create_private_folder(&kept)
                .and_then(|()| copy_database(&reader.connection, &copy))
                .map_err(io_error(&copy))?;
        }
        target.take_rows(&self.backup)?;

        let mut moves = Moves::default();
        old_work.iter().try_for_each(|folder| moves.shift(folder, data, &kept))?;
        work_folders(&work, &KINDS)?.iter().try_for_each(|folder| moves.shift(folder, &work, data))?;
        transaction.commit()?;
        if live.is_none() {
            let fresh = self.blank.folder().to_owned();
            self.blank.empty_log()?;
            drop(self.blank);
            // The old log must not be read into the new store.
            for name in ["-wal", "-shm", "-journal", ""].map(|suffix| PathBuf::from(format!("{FILE_NAME}{suffix}"))) {
                data.join(&name).exists().then(|| moves.shift(&name, data, &kept)).transpose()?;
            }
            moves.shift(Path::new(FILE_NAME), &fresh, data)?;
        }
        moves.keep();
        sync_folder(data);
        Ok(kept.exists().then_some(kept))
    }
}

impl Store {
    /// Replaces every row. The tables and triggers stay this program's own.
    fn take_rows(&self, backup: &Store) -> Result<(), StoreError> {
        self.attach(backup, "backup")?;
        self.sql(|db| {
            let query = "SELECT name, list.type = 'virtual' FROM main.sqlite_schema AS made JOIN pragma_table_list AS list USING (name)
                         WHERE list.schema = 'main' AND list.type IN ('table', 'virtual') AND name NOT LIKE 'sqlite%'
                         ORDER BY made.rowid";
            let tables: Vec<(String, bool)> =
                db.prepare(query)?.query_map([], |row| row.try_into())?.collect::<Result<_, _>>()?;
            tables.iter().try_for_each(|(name, _)| db.execute_batch(&format!("DELETE FROM main.{name}")))?;
            tables.iter().try_for_each(|(name, is_index)| {
                // `REPLACE`, since a trigger may have added the row already.
                db.execute_batch(&if *is_index {
                    format!("INSERT INTO main.{name} (rowid, terms) SELECT rowid, terms FROM backup.{name}")
                } else {
                    format!("REPLACE INTO main.{name} SELECT * FROM backup.{name}")
                })
            })
        })
    }
}

/// A name in `parent` that tells the time, and that nothing has yet.
fn unused(parent: &Path, time: Timestamp) -> PathBuf {
    let time = time.strftime("%Y-%m-%dT%H-%M-%SZ").to_string();
    let (mut path, mut number) = (parent.join(&time), 1);
    while path.exists() {
        number += 1;
        path = parent.join(format!("{time}-{number}"));
    }
    path
}

/// Renames that are taken back when it is dropped, unless they are kept.
#[derive(Default)]
struct Moves(Vec<(PathBuf, PathBuf)>);

impl Moves {
    fn shift(&mut self, path: &Path, from: &Path, to: &Path) -> Result<(), StoreError> {
        let (from, to) = (from.join(path), to.join(path));
        let made = to.parent().map_or(Ok(()), create_private_folder);
        made.and_then(|()| fs::rename(&from, &to)).map_err(io_error(&from))?;
        self.0.push((from, to));
        Ok(())
    }

    fn keep(&mut self) {
        self.0.clear();
    }
}

impl Drop for Moves {
    fn drop(&mut self) {
        // What cannot go back is still in the folder of replaced things.
        self.0.iter().rev().for_each(|(from, to)| drop(fs::rename(to, from)));
    }
}
