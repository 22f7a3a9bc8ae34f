//! Keeps git's controls in a writable folder as they were when its sandbox started.
//!
//! What exists is mounted read-only. What does not cannot be mounted, so it is set aside if it appears.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError, Weak};

use super::layout::{Layout, Visibility};
use crate::Boundary;
use crate::git::Controls;

/// By folder. Sandboxes that run at once share one, or the first could make a repository for the second to mount, and
/// swap it for a link at that moment.
static IN_USE: Mutex<BTreeMap<PathBuf, Weak<Guard>>> = Mutex::new(BTreeMap::new());

#[derive(Debug)]
pub(crate) struct Guard {
    present: Vec<PathBuf>,
    /// Each is in a folder that exists, and that the sandbox cannot replace with a link.
    pub(crate) absent: Vec<PathBuf>,
}

impl Guard {
    pub(super) fn of(folder: &Path, boundary: &Boundary) -> Arc<Self> {
        let mut in_use = IN_USE.lock().unwrap_or_else(PoisonError::into_inner);
        in_use.retain(|_, guard| guard.strong_count() > 0);
        in_use.get(folder).and_then(Weak::upgrade).unwrap_or_else(|| {
            let controls = Controls::of(folder, boundary);
            let paths = controls.paths().filter(|path| path.parent().is_some_and(Path::is_dir)).map(Path::to_owned);
            let (present, absent) = paths.partition(|path| path.symlink_metadata().is_ok());
            let guard = Arc::new(Self { present, absent });
            in_use.insert(folder.into(), Arc::downgrade(&guard));
            guard
        })
    }

    pub(super) fn add_rules(&self, layout: &mut Layout) {
        self.present.iter().for_each(|path| layout.restrict(path, Visibility::ReadOnly));
        self.present.iter().chain(&self.absent).for_each(|path| layout.pin_above(path));
    }

    /// Renames and never deletes, since the user may be the one who made the file. Says what it did.
    pub(crate) fn set_aside(&self) -> Vec<String> {
        let mut notes = Vec::new();
        for path in self.absent.iter().filter(|path| path.symlink_metadata().is_ok()) {
            let mut aside = path.clone().into_os_string();
            aside.push(Self::ending());
            #[cfg(unix)]
            if let Some((folder, Ok(metadata))) = path.parent().map(|folder| (folder, folder.metadata())) {
                use std::os::unix::fs::PermissionsExt;
                let _ = fs::set_permissions(folder, fs::Permissions::from_mode(metadata.permissions().mode() | 0o200));
            }
            let outcome = match fs::rename(path, &aside) {
                Ok(()) => format!("so it was renamed to {}", aside.display()),
                Err(error) => format!("and cannot be renamed ({error}), so remove it before git runs there"),
            };
            notes.push(format!("{} could tell git to run a program, {outcome}", path.display()));
        }
        notes
    }

    /// For the name of what is set aside. No command can guess it, and so be in its way.
    pub(crate) fn ending() -> String {
        format!(".refused-{:08x}", uuid::Uuid::new_v4().as_fields().0)
    }
}
