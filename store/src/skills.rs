//! Skills without their bodies, for every run, and as folders, for sandboxes.
//!
//! The store is the truth. The folders are compared with it and put right, so nothing needs to commit with them.

use std::collections::HashSet;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use osaurus_schema::keys::Skill;
use osaurus_schema::{Address, Entry, Section};
use osaurus_sources::skill::Package;
use osaurus_sources::skill::folder::{self, Permission};

use crate::entries::from_json;
use crate::files::{create_private_folder, lock};
use crate::{Store, StoreError};

/// Says that the folder is ours to overwrite, and is the lock for doing so.
const MARKER: &str = ".mirror";

/// Holds a folder for each skill, named by its slug.
pub fn skill_folders(data_folder: &Path) -> PathBuf {
    data_folder.join("skills")
}

impl Store {
    /// Every skill's entry, without its instructions and files.
    pub fn skill_summaries(&self) -> Result<Vec<Entry>, StoreError> {
        self.sql(|db| {
            db.prepare_cached("SELECT entry FROM skill_summaries")?.query_map([], |row| from_json(row, 0))?.collect()
        })
    }

    pub fn skill(&self, name: &str) -> Result<Option<Skill>, StoreError> {
        Ok(self.part(&[], &[Address::new(Section::Skills, name)])?.find(name))
    }

    /// Makes `skills/` hold a read-only folder for each skill, and nothing else.
    pub fn mirror_skills(&self) -> Result<(), StoreError> {
        if !self.mirror_folder().exists() && self.keys(Section::Skills)?.is_empty() {
            return Ok(());
        }
        let mirror = self.lock_mirror()?;
        let mut wanted = HashSet::from([OsString::from(MARKER)]);
        for name in self.keys(Section::Skills)? {
            wanted.extend(self.refresh(&mirror, &name)?.and_then(|folder| folder.file_name().map(OsString::from)));
        }
        remove_others(&mirror.folder, &wanted).map_err(|source| StoreError::Io { path: mirror.folder, source })
    }

    /// One skill's folder, once it matches the store. `None` if there is no such skill.
    pub fn mirror_skill(&self, name: &str) -> Result<Option<PathBuf>, StoreError> {
        self.refresh(&self.lock_mirror()?, name)
    }

    /// Reads the skill under the lock, so that of two processes the later one never writes the older content.
    fn refresh(&self, mirror: &Mirror, name: &str) -> Result<Option<PathBuf>, StoreError> {
        let Some(skill) = self.skill(name)? else { return Ok(None) };
        let (path, files) = (mirror.folder.join(skill.slug().as_str()), Package::of(&skill).to_files());
        if !folder::holds(&path, &files) {
            let written = folder::replace(&path, &files, Permission::ReadOnly);
            written.map_err(|source| StoreError::Io { path: path.clone(), source })?;
        }
        Ok(Some(path))
    }

    fn mirror_folder(&self) -> PathBuf {
        skill_folders(self.folder())
    }

    fn lock_mirror(&self) -> Result<Mirror, StoreError> {
        let folder = self.mirror_folder();
        let claim = || {
            create_private_folder(&folder)?;
            // With `--data-dir .`, this could be where the user writes their own skills.
            if fs::read_dir(&folder)?.next().is_some() && !folder.join(MARKER).exists() {
                return Err(io::Error::other("it holds files that osaurus did not put there"));
            }
            lock(&folder.join(MARKER))
        };
        match claim() {
            Ok(lock) => Ok(Mirror { folder, _lock: lock }),
            Err(source) => Err(StoreError::Io { path: folder, source }),
        }
    }
}

struct Mirror {
    folder: PathBuf,
    _lock: File,
}

fn remove_others(folder: &Path, wanted: &HashSet<OsString>) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        match (wanted.contains(&entry.file_name()), entry.file_type()?.is_dir()) {
            (true, _) => {}
            (false, true) => fs::remove_dir_all(entry.path())?,
            (false, false) => fs::remove_file(entry.path())?,
        }
    }
    Ok(())
}
