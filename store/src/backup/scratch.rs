//! A private folder for work in progress, on the disk where its result belongs.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::files::{create_private_folder, lock};

const PREFIX: &str = ".osaurus-unfinished-";
const LOCK: &str = "in-use";

/// Removed when it is dropped or, after a kill, by the next one in the same place.
#[derive(Debug)]
pub(super) struct Scratch {
    _lock: File,
    folder: TempDir,
}

impl Scratch {
    pub(super) fn new_in(parent: &Path) -> io::Result<Self> {
        sweep(parent);
        let folder = tempfile::Builder::new().prefix(PREFIX).tempdir_in(parent)?;
        create_private_folder(folder.path())?;
        let mut lock = lock(&folder.path().join(LOCK))?;
        lock.write_all(b"\n")?;
        Ok(Self { _lock: lock, folder })
    }

    pub(super) fn join(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }
}

/// Removes what interrupted backups and restores have left in `parent`.
pub(crate) fn sweep(parent: &Path) {
    for entry in parent.read_dir().into_iter().flatten().flatten() {
        if entry.file_name().to_string_lossy().starts_with(PREFIX) && is_abandoned(&entry.path()) {
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}

fn is_abandoned(folder: &Path) -> bool {
    // An empty lock file is about to be locked.
    File::open(folder.join(LOCK))
        .is_ok_and(|lock| lock.metadata().is_ok_and(|it| it.len() > 0) && lock.try_lock_shared().is_ok())
}
