//! Making a copy of a database, and reading one that lies in a read-only folder.

use std::io;
use std::path::Path;

use rusqlite::ErrorCode::{CannotOpen, ReadOnly};
use rusqlite::{Connection, OpenFlags};
use url::Url;

use crate::files::{io_error, private_file};
use crate::open::{keep_log, log_of};
use crate::{Store, StoreError};

/// Keeps the log's index in memory.
const NO_INDEX_FILE: &str = "PRAGMA locking_mode = EXCLUSIVE";

impl Store {
    /// Even to read, SQLite creates its log's index, and fails with `error` where it may not. But without that file no
    /// other process has the store open, so it can be read without locks.
    pub(crate) fn reopen_read_only(&mut self, error: StoreError) -> Result<(), StoreError> {
        let is_refusal = matches!(&error, StoreError::Sqlite { source, .. }
            if matches!(source.sqlite_error_code(), Some(CannotOpen | ReadOnly)));
        let uri = std::path::absolute(&self.path).ok().and_then(|path| Url::from_file_path(path).ok());
        let mut uri = uri.filter(|_| is_refusal && !self.path.with_extension("sqlite-shm").exists()).ok_or(error)?;
        let unlocked = if cfg!(windows) { "mode=ro&vfs=win32-none" } else { "mode=ro&vfs=unix-none" };
        uri.set_query(Some(if log_of(&self.path).exists() { unlocked } else { "immutable=1" }));
        let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI;
        self.connection = self.sql(|_| Connection::open_with_flags(uri.as_str(), flags))?;
        self.uri = Some(uri.into());
        self.sql(|db| keep_log(db, true).and_then(|()| db.execute_batch(NO_INDEX_FILE)))
    }

    /// Lets queries read `other` under `name`.
    pub(crate) fn attach(&self, other: &Self, name: &str) -> Result<(), StoreError> {
        let path = match &other.uri {
            Some(uri) => self.sql(|db| db.execute_batch(NO_INDEX_FILE)).map(|()| uri.clone())?,
            None => sql_path(&other.path).map_err(io_error(&other.path))?,
        };
        self.sql(|db| keep_log(db, true).and_then(|()| db.execute("ATTACH ? AS ?", [&path, name]))).map(drop)
    }
}

/// Writes what `db` holds at one moment, its log included, to a private file.
pub(crate) fn copy_database(db: &Connection, copy: &Path) -> io::Result<()> {
    let file = private_file().truncate(true).open(copy)?;
    db.execute("VACUUM INTO ?", [sql_path(copy)?]).map_err(io::Error::other)?;
    file.sync_all()
}

/// A path as SQL names a file. An absolute one is never taken for a `file:` URI.
fn sql_path(path: &Path) -> io::Result<String> {
    let whole = std::path::absolute(path)?.into_os_string();
    whole.into_string().map_err(|_| io::Error::other("its path is not UTF-8"))
}
