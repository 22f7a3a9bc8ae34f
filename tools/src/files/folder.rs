//! One folder, and the only way to the files in it.
//!
//! A path is first resolved to a [`Place`], which holds no link, and the rules judge that. It is then opened from the
//! folder's handle, a step at a time and following no link, so a link that is swapped in meanwhile leads nowhere.

use std::ffi::{OsStr, OsString};
use std::fs::{File, Permissions};
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Component, Path, PathBuf};
use std::{fmt, path};

use cap_fs_ext::{DirExt, FollowSymlinks, OpenOptionsFollowExt, OpenOptionsSyncExt};
use cap_std::ambient_authority;
use cap_std::fs::{Dir, FileType, OpenOptions};
use cap_tempfile::TempFile;

use super::FileError;
use crate::boundary::{Boundary, real_path};
use crate::git::{Controls, is_git_folder};

/// The largest file that is held in memory, in bytes.
pub(super) const LARGEST_FILE: u64 = 32 << 20;

/// An agent's sandbox home, or a folder of the user's that is attached to it.
#[derive(Debug)]
pub struct Folder {
    handle: Dir,
    root: PathBuf,
    /// `None` for a home, in which everything is the agent's.
    boundary: Option<Boundary>,
}

/// A path from the top of the folder, without links, that the agent may see.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Place(PathBuf);

impl Folder {
    /// Creates it if need be.
    pub fn home(path: &Path) -> io::Result<Self> {
        osaurus_store::create_private_folder(path)?;
        Self::new(path, None)
    }

    pub fn attach(path: &Path, boundary: Boundary) -> io::Result<Self> {
        if boundary.is_private(&path.canonicalize()?) {
            return Err(io::Error::new(
                ErrorKind::PermissionDenied,
                "it would give away your home folder or the store",
            ));
        }
        Self::new(path, Some(boundary))
    }

    fn new(path: &Path, boundary: Option<Boundary>) -> io::Result<Self> {
        let root = path.canonicalize()?;
        Ok(Self { handle: Dir::open_ambient_dir(&root, ambient_authority())?, root, boundary })
    }

    /// Its real path.
    pub fn path(&self) -> &Path {
        &self.root
    }

    /// Opens a regular file for reading. `path` is relative to the folder, or absolute and inside it.
    pub fn open(&self, path: &str) -> Result<File, FileError> {
        self.open_at(&self.locate(path)?)
    }

    pub(super) fn locate(&self, path: &str) -> Result<Place, FileError> {
        let mut whole = PathBuf::new();
        for step in self.root.join(path).components() {
            if step == Component::ParentDir {
                whole.pop();
            } else {
                whole.push(step);
            }
        }
        let real = real_path(&whole);
        let inside = real.strip_prefix(&self.root).map_err(|_| FileError::Outside(path.into()))?;
        if self.hides(&real) { Err(FileError::Hidden(path.into())) } else { Ok(Place(inside.into())) }
    }

    pub(super) fn locate_to_write(&self, path: &str) -> Result<Place, FileError> {
        let place = self.locate(path)?;
        // Many file systems ignore case, and what does not exist yet has no true spelling.
        let folded = |path: &Path| PathBuf::from(path.as_os_str().to_ascii_lowercase());
        let real = folded(&self.root.join(&place.0));
        let is_control = self.boundary.as_ref().is_some_and(|boundary| {
            folded(&place.0).iter().any(|step| step == ".git")
                || self.makes_git_folder(&place)
                || Controls::of(&self.root, boundary).paths().any(|control| real.starts_with(folded(control)))
        });
        let is_locked = || self.permissions(&place).is_some_and(|permissions| permissions.readonly());
        if is_control || is_locked() { Err(FileError::ReadOnly(path.into())) } else { Ok(place) }
    }

    /// Whether, once `place` is written, git would take a folder above it for a repository's own.
    fn makes_git_folder(&self, place: &Place) -> bool {
        place.0.ancestors().filter_map(|step| step.parent().zip(step.file_name())).any(|(folder, new)| {
            is_git_folder(|name| new.eq_ignore_ascii_case(name) || self.root.join(folder).join(name).exists())
        })
    }

    fn hides(&self, real: &Path) -> bool {
        self.boundary.as_ref().is_some_and(|boundary| boundary.is_private(real))
    }

    fn open_at(&self, place: &Place) -> Result<File, FileError> {
        let (parent, name) = place.split()?;
        let parent = self.descend(parent).map_err(place.failure())?;
        let not_a_file = || FileError::NotAFile(place.to_string());
        if !parent.symlink_metadata(name).map_err(place.failure())?.is_file() {
            return Err(not_a_file());
        }
        // A named pipe that took its place just now would otherwise block the open.
        let file = parent.open_with(name, OpenOptions::new().read(true).follow(FollowSymlinks::No).nonblock(true));
        let file = file.map_err(place.failure())?.into_std();
        if file.metadata().map_err(place.failure())?.is_file() { Ok(file) } else { Err(not_a_file()) }
    }

    pub(super) fn read(&self, place: &Place) -> Result<Vec<u8>, FileError> {
        let (file, mut bytes) = (self.open_at(place)?, Vec::new());
        if file.metadata().map_err(place.failure())?.len() > LARGEST_FILE {
            return Err(FileError::TooLarge { path: place.to_string(), most: LARGEST_FILE });
        }
        file.take(2 * LARGEST_FILE).read_to_end(&mut bytes).map_err(place.failure())?;
        Ok(bytes)
    }

    pub(super) fn read_if_there(&self, place: &Place) -> Result<Option<Vec<u8>>, FileError> {
        match self.read(place) {
            Err(FileError::Missing(_)) => Ok(None),
            read => read.map(Some),
        }
    }

    pub(super) fn permissions(&self, place: &Place) -> Option<Permissions> {
        Some(self.open_at(place).ok()?.metadata().ok()?.permissions())
    }

    /// What a folder holds, in order and without what is hidden. `None` if `place` is not a folder.
    pub(super) fn list(&self, place: &Place) -> Result<Option<Vec<(Place, FileType)>>, FileError> {
        let Ok(folder) = self.descend(&place.0) else { return Ok(None) };
        let named =
            |entry: io::Result<cap_std::fs::DirEntry>| entry.and_then(|it| Ok((it.file_name(), it.file_type()?)));
        let entries: io::Result<Vec<(OsString, _)>> = folder.entries().and_then(|entries| entries.map(named).collect());
        let mut entries = entries.map_err(place.failure())?;
        entries.sort_by(|(one, _), (other, _)| one.cmp(other));
        let places = entries.into_iter().map(|(name, kind)| (Place(place.0.join(name)), kind));
        Ok(Some(places.filter(|(place, _)| !self.hides(&self.root.join(&place.0))).collect()))
    }

    /// Replaces the file in one step, keeping its mode and owner. A new one gets `permissions`, and its folders.
    pub(super) fn write(&self, place: &Place, bytes: &[u8], permissions: Option<Permissions>) -> Result<(), FileError> {
        let (parent, name) = place.split()?;
        let old = self.open_at(place).ok().and_then(|file| file.metadata().ok());
        let write = || {
            let parent = parent.iter().try_fold(self.handle.try_clone()?, |folder, step| {
                let made = folder.create_dir(step);
                folder.open_dir_nofollow(step).or_else(|error| made.and(Err(error)))
            })?;
            let draft = TempFile::new(&parent)?;
            let mut file = draft.as_file().try_clone()?.into_std();
            #[cfg(unix)]
            if let Some(old) = &old {
                use std::os::unix::fs::{MetadataExt, fchown};
                // Only root can give a file away, and only root needs to.
                let _ = fchown(&file, Some(old.uid()), Some(old.gid()));
            }
            if let Some(permissions) = old.map(|old| old.permissions()).or(permissions) {
                file.set_permissions(permissions)?;
            }
            file.write_all(bytes)?;
            file.sync_data()?;
            draft.replace(name)
        };
        write().map_err(place.failure())
    }

    pub(super) fn remove(&self, place: &Place) -> Result<(), FileError> {
        let (parent, name) = place.split()?;
        self.descend(parent).and_then(|parent| parent.remove_file(name)).map_err(place.failure())
    }

    fn descend(&self, path: &Path) -> io::Result<Dir> {
        path.iter().try_fold(self.handle.try_clone()?, |folder, step| folder.open_dir_nofollow(step))
    }
}

impl Place {
    pub(super) fn path(&self) -> &Path {
        &self.0
    }

    fn split(&self) -> Result<(&Path, &OsStr), FileError> {
        self.0.parent().zip(self.0.file_name()).ok_or_else(|| FileError::NotAFile(self.to_string()))
    }

    fn failure(&self) -> impl Fn(io::Error) -> FileError {
        move |source| match source.kind() {
            ErrorKind::NotFound => FileError::Missing(self.to_string()),
            _ => FileError::Io { path: self.to_string(), source },
        }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let path = self.0.to_string_lossy().replace(path::MAIN_SEPARATOR, "/");
        f.write_str(if path.is_empty() { "." } else { &path })
    }
}
