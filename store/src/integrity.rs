//! Looking for what is wrong with a store, without changing it.

use std::path::Path;
use std::time::Duration;

use rusqlite::{MAIN_DB, Transaction, TransactionBehavior, ffi};

use crate::{Store, StoreError};

impl Store {
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Reads every page and index.
    pub fn check_integrity(&self) -> Result<(), StoreError> {
        self.sql(|db| match db.query_row("PRAGMA integrity_check(1)", [], |row| row.get::<_, String>(0))? {
            verdict if verdict == "ok" => Ok(()),
            // The first line may only name the database.
            verdict => Err(failure(ffi::SQLITE_CORRUPT, verdict.lines().last().unwrap_or_default())),
        })
    }

    /// Reads every page, and every entry.
    pub(crate) fn checked(self) -> Result<Self, StoreError> {
        self.check_integrity().and_then(|()| self.snapshot()).map(|_| self)
    }

    /// Takes the write lock and gives it back. From here on, this connection waits no longer than `patience`.
    pub fn check_writable(&self, patience: Duration) -> Result<(), StoreError> {
        self.sql(|db| {
            db.busy_timeout(patience)?;
            if db.is_readonly(MAIN_DB)? {
                return Err(failure(ffi::SQLITE_READONLY, "it is read-only"));
            }
            Transaction::new_unchecked(db, TransactionBehavior::Immediate)?.rollback()
        })
    }

    /// Whether other users can read it.
    pub fn is_exposed(&self) -> bool {
        is_exposed(&self.path)
    }
}

pub(crate) fn failure(code: i32, message: &str) -> rusqlite::Error {
    rusqlite::Error::SqliteFailure(ffi::Error::new(code), Some(message.into()))
}

/// Whether a file's permissions and its folder's both let others in.
#[cfg(unix)]
pub(crate) fn is_exposed(file: &Path) -> bool {
    use std::os::unix::fs::PermissionsExt;

    let allows = |path: &Path, bits: u32| path.metadata().is_ok_and(|found| found.permissions().mode() & bits != 0);
    allows(file, 0o044) && file.parent().is_some_and(|folder| allows(folder, 0o011))
}

/// On Windows a user's own folders are private already.
#[cfg(not(unix))]
pub(crate) fn is_exposed(_: &Path) -> bool {
    false
}
