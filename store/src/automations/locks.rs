//! Locks between processes. The system frees them however their holder ends, so none is ever left stuck.

use std::fs::{File, TryLockError};
use std::path::PathBuf;

use osaurus_schema::text;

use crate::files::{create_private_folder, io_error, private_file};
use crate::{Store, StoreError};

/// Held until it is dropped.
#[derive(Debug)]
pub struct Lock(File);

impl Drop for Lock {
    fn drop(&mut self) {
        // Closing would not be enough while a child that is being started still shares the file.
        let _ = self.0.unlock();
    }
}

impl Store {
    /// The right to run a job, or to look at its folder. `None` while somebody else has it.
    pub fn lock_job(&self, job: &str) -> Result<Option<Lock>, StoreError> {
        self.try_lock(&name("job", job))
    }

    /// One of `count` places, if any is free.
    pub fn take_place(&self, count: usize) -> Result<Option<Lock>, StoreError> {
        (0..count).find_map(|place| self.try_lock(&format!("place-{place}")).transpose()).transpose()
    }

    /// Says that a watcher's own agent may be writing to its folder. Any number of calls can hold this.
    pub fn begin_own_writes(&self, watcher: &str) -> Result<Lock, StoreError> {
        let (path, file) = self.lock_file(&name("writing", watcher))?;
        // The only wait is for the instant that `is_agent_writing` takes.
        file.lock_shared().map_err(io_error(&path))?;
        Ok(Lock(file))
    }

    pub(super) fn is_agent_writing(&self, watcher: &str) -> Result<bool, StoreError> {
        Ok(self.try_lock(&name("writing", watcher))?.is_none())
    }

    fn try_lock(&self, name: &str) -> Result<Option<Lock>, StoreError> {
        let (path, file) = self.lock_file(name)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Lock(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(source)) => Err(StoreError::Io { path, source }),
        }
    }

    fn lock_file(&self, name: &str) -> Result<(PathBuf, File), StoreError> {
        let folder = self.folder().join("locks");
        let path = folder.join(name);
        let open = || private_file().read(true).open(&path);
        let file = open().or_else(|_| create_private_folder(&folder).and_then(|()| open()));
        file.map_err(io_error(&path)).map(|file| (path, file))
    }
}

/// An id can arrive in a saved plan, and must not name a file elsewhere.
fn name(kind: &str, id: &str) -> String {
    format!("{kind}-{}", &text::sha256(id.as_bytes())[..24])
}
