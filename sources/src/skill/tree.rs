//! A folder, an archive or a commit as one list of paths.
//!
//! Links are followed here, within that list, and never by the system. So one rule keeps all three inside a skill.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Cursor, Read};
use std::path::{Path, PathBuf};

use osaurus_schema::format;
use osaurus_schema::keys::Skill;
use walkdir::WalkDir;
use zip::ZipArchive;

use super::{Files, Package, SkillError};
use crate::git::{Commit, Remote};
use crate::root::may_hold_secrets;

/// The desktop apps' limits for an archive, which hold here for every skill.
const MOST_FILES: usize = 512;
const LARGEST_FILE: u64 = 10 << 20;
const LARGEST_SKILL: u64 = 50 << 20;
const DEEPEST_PATH: usize = 16;
/// The most files in a folder that is searched for skills.
const MOST_LISTED: usize = 100_000;
const MOST_LINKS_IN_A_PATH: usize = 16;

/// What tools leave behind, and no author means to ship.
const LITTER: [&str; 5] = [".DS_Store", "Thumbs.db", "__MACOSX", "__pycache__", "node_modules"];

pub(super) fn is_left_out(path: &str) -> bool {
    may_hold_secrets(Path::new(path)) || path.split('/').any(|part| LITTER.contains(&part))
}

/// Says how files of these sizes are too much for one skill.
pub(super) fn check_limits<'a>(files: impl Iterator<Item = (&'a str, u64)>) -> Result<(), String> {
    let mut total = 0;
    for (index, (path, size)) in files.enumerate() {
        total += size.min(LARGEST_SKILL);
        return Err(match () {
            () if index == MOST_FILES => format!("has more than {MOST_FILES} files"),
            () if size > LARGEST_FILE => format!("has a file larger than {} MiB: {path}", LARGEST_FILE >> 20),
            () if total > LARGEST_SKILL => format!("is larger than {} MiB", LARGEST_SKILL >> 20),
            () if path.split('/').count() > DEEPEST_PATH => format!("has a path more than {DEEPEST_PATH} deep: {path}"),
            () => continue,
        });
    }
    Ok(())
}

pub(super) struct Tree {
    /// What messages call it.
    place: String,
    /// What its top folder is called.
    name: String,
    entries: BTreeMap<String, Entry>,
    backing: Backing,
}

struct Entry {
    size: u64,
    is_link: bool,
    /// What the backing calls it.
    id: String,
}

enum Backing {
    Folder(PathBuf),
    Archive(RefCell<ZipArchive<Cursor<Vec<u8>>>>),
    Commit(Commit),
}

impl Tree {
    pub(super) fn of_folder(folder: &Path, place: &str) -> Result<Self, SkillError> {
        let folder = dunce::canonicalize(folder).map_err(|error| SkillError::unreadable(place, error))?;
        let relative = |path: &Path| {
            let parts = path.strip_prefix(&folder).unwrap_or(path).iter().map(|part| part.to_string_lossy());
            parts.collect::<Vec<_>>().join("/")
        };
        let mut entries = BTreeMap::new();
        for entry in
            WalkDir::new(&folder).min_depth(1).into_iter().filter_entry(|it| !is_left_out(&relative(it.path())))
        {
            let found = entry.and_then(|entry| Ok((relative(entry.path()), entry.metadata()?)));
            let (path, metadata) = found.map_err(|error| SkillError::unreadable(place, error))?;
            // Reading a pipe or a device might never end.
            if metadata.is_file() || metadata.is_symlink() {
                entries.insert(path.clone(), Entry { size: metadata.len(), is_link: metadata.is_symlink(), id: path });
            }
            if entries.len() > MOST_LISTED {
                return Err(SkillError::TooLarge {
                    place: place.into(),
                    excess: format!("has more than {MOST_LISTED} files"),
                });
            }
        }
        let name = folder.file_name().unwrap_or_default().to_string_lossy().into();
        Ok(Self { place: place.trim_end_matches('/').into(), name, entries, backing: Backing::Folder(folder) })
    }

    pub(super) fn of_archive(bytes: Vec<u8>, place: &str, name: &str) -> Result<Self, SkillError> {
        let too_large = |excess| SkillError::TooLarge { place: place.into(), excess };
        let damaged =
            |error| SkillError::malformed(place, format!("cannot be unpacked: {error}"), "zip the folder again");
        if bytes.len() as u64 > LARGEST_SKILL {
            return Err(too_large(format!("is larger than {} MiB", LARGEST_SKILL >> 20)));
        }
        let mut archive = ZipArchive::new(Cursor::new(bytes)).map_err(damaged)?;
        let mut entries = BTreeMap::new();
        for index in 0..archive.len() {
            let file = archive.by_index_raw(index).map_err(damaged)?;
            // Windows PowerShell writes backslashes.
            let written = file.name().map_err(damaged)?.replace('\\', "/");
            if written.starts_with('/') || written.get(1..2) == Some(":") || written.split('/').any(|part| part == "..")
            {
                return Err(SkillError::Escapes {
                    place: format!("the entry {written} of {place}"),
                    bounds: "the archive",
                });
            }
            let path = written.trim_start_matches("./");
            if !written.ends_with('/') && !is_left_out(path) {
                entries.insert(
                    path.to_owned(),
                    Entry { size: file.size(), is_link: file.is_symlink(), id: index.to_string() },
                );
            }
        }
        check_limits(entries.iter().map(|(path, entry)| (path.as_str(), entry.size))).map_err(too_large)?;
        Ok(Self { place: place.into(), name: name.into(), entries, backing: Backing::Archive(archive.into()) })
    }

    pub(super) fn of_commit(commit: Commit, remote: &Remote) -> Result<Self, SkillError> {
        let blobs = commit.blobs(&[])?.into_iter().filter(|blob| !is_left_out(&blob.path));
        let entries = blobs.map(|blob| (blob.path, Entry { size: blob.size, is_link: blob.is_link, id: blob.id }));
        let (place, name) = (remote.to_string(), remote.name().into());
        Ok(Self { place, name, entries: entries.collect(), backing: Backing::Commit(commit) })
    }

    pub(super) fn place_of(&self, path: &str) -> String {
        join(&self.place, path)
    }

    /// The folders at or under `folder` that hold a `SKILL.md`, shallowest first, without those inside another.
    pub(super) fn skills_in(&self, folder: &str) -> Vec<String> {
        let mut found = Vec::new();
        for (path, entry) in self.under(folder) {
            let (parent, name) = path.rsplit_once('/').unwrap_or(("", path));
            if name.eq_ignore_ascii_case(Skill::MAIN_FILE) {
                found.push(parent);
            } else if entry.is_link && self.follow(path).is_ok_and(|target| self.is_skill(&target)) {
                found.push(path);
            }
        }
        found.sort_by_key(|folder| (depth(folder), *folder));
        let mut outermost = Vec::<String>::new();
        for folder in found {
            if !outermost.iter().any(|outer| inside(folder, outer).is_some()) {
                outermost.push(folder.into());
            }
        }
        outermost
    }

    pub(super) fn is_skill(&self, folder: &str) -> bool {
        self.under(folder)
            .any(|(path, _)| inside(path, folder).is_some_and(|it| it.eq_ignore_ascii_case(Skill::MAIN_FILE)))
    }

    /// The file at `path`, if there is one.
    pub(super) fn file(&self, path: &str) -> Result<Option<Vec<u8>>, SkillError> {
        let Some(entry) = self.entries.get(&self.follow(path)?) else { return Ok(None) };
        Ok(self.read(&self.place_of(path), &[(path.into(), entry)])?.pop())
    }

    pub(super) fn package(&self, folder: &str) -> Result<Package, SkillError> {
        self.package_of(self.files(folder)?, folder)
    }

    pub(super) fn package_of(&self, files: Files, folder: &str) -> Result<Package, SkillError> {
        let name = folder.rsplit('/').find(|part| !matches!(*part, "" | ".")).unwrap_or(&self.name);
        Package::read(files, &self.place_of(folder), name)
    }

    /// The files of the skill in `folder`. A link becomes a copy of what it points at.
    pub(super) fn files(&self, folder: &str) -> Result<Files, SkillError> {
        let (place, folder) = (self.place_of(folder), self.follow(folder)?);
        if !self.is_skill(&folder) {
            return Err(SkillError::NoSkill { place });
        }
        let mut wanted = Vec::new();
        for (path, entry) in self.under(&folder).take(MOST_FILES + 1) {
            let name = inside(path, &folder).unwrap_or(path);
            if entry.is_link {
                let copies = self.linked(path, &folder)?.into_iter().take(MOST_FILES + 1);
                wanted.extend(copies.map(|(rest, entry)| (join(name, rest), entry)));
            } else {
                wanted.push((name.to_owned(), entry));
            }
        }
        if let Some((path, _)) =
            wanted.iter().find(|(path, _)| !format::inner_path(path).is_ok_and(|tidy| tidy == *path))
        {
            let help = "rename it, without `:`, `\\`, invisible characters or outer spaces";
            return Err(SkillError::malformed(join(&place, path), "has a name that not every system allows", help));
        }
        let contents = self.read(&place, &wanted)?;
        Ok(wanted.into_iter().map(|(path, _)| path).zip(contents).collect())
    }

    /// The file that `link` points at, or each file of the folder with its path in there.
    fn linked(&self, link: &str, skill: &str) -> Result<Vec<(&str, &Entry)>, SkillError> {
        let escapes = || SkillError::Escapes { place: self.place_of(link), bounds: "the skill" };
        let target = self
            .follow(link)
            .map_err(|error| if matches!(error, SkillError::Escapes { .. }) { escapes() } else { error })?;
        inside(&target, skill).ok_or_else(escapes)?;
        let files: Vec<_> = match self.entries.get(&target) {
            Some(file) => vec![("", file)],
            None => self.under(&target).filter_map(|(path, entry)| Some((inside(path, &target)?, entry))).collect(),
        };
        if files.is_empty() || files.iter().any(|(_, entry)| entry.is_link) {
            return Err(SkillError::BrokenLink { place: self.place_of(link) });
        }
        Ok(files)
    }

    /// `path` without `.`, `..` and links. It need not exist.
    pub(super) fn follow(&self, path: &str) -> Result<String, SkillError> {
        let escapes = || SkillError::Escapes { place: self.place_of(path), bounds: "its repository or folder" };
        let parts = |path: &str| path.rsplit('/').map(String::from).collect::<Vec<_>>();
        let (mut reached, mut ahead, mut links) = (Vec::new(), parts(path), 0);
        while let Some(part) = ahead.pop() {
            match part.as_str() {
                "" | "." => continue,
                ".." => drop(reached.pop().ok_or_else(escapes)?),
                _ => reached.push(part),
            }
            let Some(link) = self.entries.get(&reached.join("/")).filter(|entry| entry.is_link) else { continue };
            links += 1;
            if links > MOST_LINKS_IN_A_PATH {
                return Err(SkillError::BrokenLink { place: self.place_of(path) });
            }
            let target = self.read(&self.place_of(path), &[(path.into(), link)])?.concat();
            let target = String::from_utf8_lossy(&target).replace('\\', "/");
            if target.starts_with('/') || target.contains(':') {
                return Err(escapes());
            }
            reached.pop();
            ahead.extend(parts(&target));
        }
        Ok(reached.join("/"))
    }

    fn under(&self, folder: &str) -> impl Iterator<Item = (&str, &Entry)> + use<'_> {
        let start = if folder.is_empty() { String::new() } else { format!("{folder}/") };
        let from_start = self.entries.range(start.clone()..).map(|(path, entry)| (path.as_str(), entry));
        from_start.take_while(move |(path, _)| path.starts_with(&start))
    }

    /// The content of each entry, which for a link is its target.
    fn read(&self, place: &str, wanted: &[(String, &Entry)]) -> Result<Vec<Vec<u8>>, SkillError> {
        check_limits(wanted.iter().map(|(path, entry)| (path.as_str(), entry.size)))
            .map_err(|excess| SkillError::TooLarge { place: place.into(), excess })?;
        let each = |read: &dyn Fn(&Entry) -> io::Result<Vec<u8>>| {
            let read = |(path, entry): &(String, &Entry)| {
                read(entry).map_err(|error| SkillError::unreadable(join(place, path), error))
            };
            wanted.iter().map(read).collect()
        };
        match &self.backing {
            Backing::Commit(commit) => {
                Ok(commit.read(&wanted.iter().map(|(_, entry)| entry.id.as_str()).collect::<Vec<_>>())?)
            }
            Backing::Folder(folder) => each(&|entry| match folder.join(&entry.id) {
                link if entry.is_link => Ok(fs::read_link(link)?.into_os_string().into_encoded_bytes()),
                file => no_more_than(entry.size, File::open(file)?),
            }),
            Backing::Archive(archive) => each(&|entry| {
                no_more_than(entry.size, archive.borrow_mut().by_index(entry.id.parse().map_err(io::Error::other)?)?)
            }),
        }
    }
}

/// The limits were checked against a stated size, about which an archive can lie.
fn no_more_than(size: u64, source: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    source.take(size + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > size { Err(io::Error::other("it is larger than it was said to be")) } else { Ok(bytes) }
}

pub(super) fn join(folder: &str, path: &str) -> String {
    if folder.is_empty() || path.is_empty() { format!("{folder}{path}") } else { format!("{folder}/{path}") }
}

pub(super) fn depth(path: &str) -> usize {
    path.split_terminator('/').count()
}

/// `path` as seen from `folder`, if it is that folder or in it.
fn inside<'a>(path: &'a str, folder: &str) -> Option<&'a str> {
    let rest = path.strip_prefix(folder)?;
    if folder.is_empty() || rest.is_empty() { Some(rest) } else { rest.strip_prefix('/') }
}
