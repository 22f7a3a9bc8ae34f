//! Writing a backup, which makes no other command wait but a restore.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, Read};
use std::path::{self, Path, PathBuf};
use std::time::UNIX_EPOCH;

use cap_fs_ext::{DirExt, FollowSymlinks, OpenOptionsFollowExt, OpenOptionsSyncExt};
use cap_std::ambient_authority;
use cap_std::fs::{Dir, Metadata, OpenOptions};
use flate2::Compression;
use flate2::write::GzEncoder;
use jiff::Timestamp;
use osaurus_schema::Section;
use rusqlite::{Connection, OpenFlags};
use serde_json::from_value;
use tar::{Builder, EntryType, Header};

use super::scratch::Scratch;
use super::{BackupError, FORMAT, KINDS, MANIFEST, Manifest, unpack, work_folders};
use crate::Store;
use crate::belongings::{DATABASE_FILE, DATABASES};
use crate::copies::copy_database;
use crate::files::{io_error, private_file, sync_folder};
use crate::open::{FILE_NAME, LOCK_NAME};
use crate::waiting::{LOCK_WAIT, wait_for_file};

/// A larger file that takes next to no room, as `truncate -s 1T` makes, would stall every backup.
#[cfg(unix)]
const LARGEST_HOLLOW_FILE: u64 = 1 << 30;

/// What a backup holds.
#[derive(Debug)]
pub struct Packed {
    pub revision: u64,
    pub agents: usize,
    /// Besides the store.
    pub files: usize,
    pub bytes: u64,
    /// Where the vault's key is, if anything depends on it.
    pub key_place: Option<String>,
    /// What could not be taken, or not as usual.
    pub warnings: Vec<String>,
}

/// Writes a backup of `store` and its data folder. `file` is replaced in one step, and only if it is a backup.
pub fn write(store: &Store, file: &Path) -> Result<Packed, BackupError> {
    let failed = |source| BackupError::Write { path: file.to_owned(), source };
    let target = target(file, store.folder())?;
    let parent = target.parent().unwrap_or(&target);
    let scratch = Scratch::new_in(parent).map_err(failed)?;
    let lock = File::open(store.folder().join(LOCK_NAME));
    let no_restore = lock.as_ref().map_or(Ok(()), |lock| wait_for_file(|| lock.try_lock_shared()));
    no_restore.map_err(io_error(store.folder()))?;

    // Damage must not take the place of the last good backup.
    store.check_integrity()?;
    let revision = store.snapshot()?.basis.revision;
    let (agents, key_place) = (store.keys(Section::Agents)?.len(), store.key_place()?);
    let copy = scratch.join(FILE_NAME);
    copy_database(&store.connection, &copy).map_err(failed)?;
    let folders = work_folders(store.folder(), &KINDS)?;

    let (databases, mut warnings) = copy_databases(store.folder(), &folders, &scratch);
    let damaged = databases.iter().filter(|(_, copy)| copy.is_none()).map(|(folder, _)| id_of(folder)).collect();
    let manifest = Manifest { format: FORMAT, created: Timestamp::now(), damaged };
    let has_better = |earlier: &Manifest| !manifest.damaged.is_subset(&earlier.damaged);
    if let Some(earlier) = unpack::manifest_of(&target).and_then(|it| from_value(it).ok()).filter(has_better) {
        let kept = target.with_added_extension(earlier.created.strftime("%Y-%m-%dT%H-%M-%S%.3fZ").to_string());
        if !kept.exists() {
            fs::hard_link(&target, &kept).or_else(|_| fs::copy(&target, &kept).map(drop)).map_err(failed)?;
        }
        warnings.insert(0, format!("a database cannot be copied, so the earlier backup stays as {}", kept.display()));
    }

    let draft = scratch.join("backup");
    let pack = || {
        let output = BufWriter::new(GzEncoder::new(private_file().open(&draft)?, Compression::fast()));
        let mut packer = Packer { archive: Builder::new(output), files: 0, warnings };
        let manifest = serde_json::to_vec(&manifest)?;
        packer.archive.append_data(&mut header(EntryType::Regular, manifest.len() as u64), MANIFEST, &*manifest)?;
        packer.add_copy(&copy, Path::new(FILE_NAME))?;
        for folder in &folders {
            match databases.get(folder.as_path()) {
                Some(Some(copy)) => packer.add_database(folder, copy)?,
                _ => packer.add_work(store.folder(), folder)?,
            }
        }
        packer.archive.into_inner()?.into_inner()?.finish()?.sync_all()?;
        let bytes = draft.metadata()?.len();
        Ok(Packed { revision, agents, files: packer.files, bytes, key_place, warnings: packer.warnings })
    };
    let packed = pack().map_err(failed)?;
    fs::rename(&draft, &target).map_err(failed)?;
    sync_folder(parent);
    Ok(packed)
}

/// By folder, a copy of each agent's database or `None`, and why each of those has none.
fn copy_databases<'a>(
    data_folder: &Path,
    folders: &'a [PathBuf],
    scratch: &Scratch,
) -> (BTreeMap<&'a Path, Option<PathBuf>>, Vec<String>) {
    let (mut copies, mut warnings) = (BTreeMap::new(), Vec::new());
    for folder in folders.iter().filter(|folder| folder.starts_with(DATABASES)) {
        let (path, copy) = (folder.join(DATABASE_FILE), scratch.join(&id_of(folder)));
        if data_folder.join(&path).exists() {
            let copied = snapshot(&data_folder.join(&path), &copy);
            warnings
                .extend(copied.as_ref().err().map(|error| format!("{} was taken as it lies: {error}", path.display())));
            copies.insert(folder.as_path(), copied.ok().map(|()| copy));
        }
    }
    (copies, warnings)
}

fn id_of(folder: &Path) -> String {
    folder.file_name().unwrap_or_default().to_string_lossy().into()
}

/// Where `file` really is.
fn target(file: &Path, data_folder: &Path) -> Result<PathBuf, BackupError> {
    let target = fs::canonicalize(file).or_else(|_| path::absolute(file));
    let target = target.map_err(|source| BackupError::Write { path: file.to_owned(), source })?;
    if target
        .metadata()
        .is_ok_and(|found| !found.is_file() || found.len() > 0 && unpack::manifest_of(&target).is_none())
    {
        return Err(BackupError::Occupied(file.to_owned()));
    }
    let parent = target.parent().and_then(|parent| parent.canonicalize().ok()).unwrap_or_default();
    if KINDS.iter().any(|kind| data_folder.join(kind).canonicalize().is_ok_and(|held| parent.starts_with(held))) {
        return Err(BackupError::Inside(file.to_owned()));
    }
    Ok(target)
}

struct Packer {
    archive: Builder<BufWriter<GzEncoder<File>>>,
    files: usize,
    warnings: Vec<String>,
}

/// One name in a folder, opened.
enum Found {
    Folder,
    File(File),
    Link(PathBuf),
    /// A socket or a pipe, which means nothing without its process.
    Other,
}

impl Packer {
    fn add_copy(&mut self, copy: &Path, path: &Path) -> io::Result<()> {
        let file = File::open(copy)?;
        self.archive.append_data(&mut header(EntryType::Regular, file.metadata()?.len()), path, file)?;
        fs::remove_file(copy)
    }

    fn add_database(&mut self, folder: &Path, copy: &Path) -> io::Result<()> {
        self.files += 1;
        self.archive.append_data(&mut header(EntryType::Directory, 0), folder, io::empty())?;
        self.add_copy(copy, &folder.join(DATABASE_FILE))
    }

    /// Adds the folder of one agent or conversation.
    fn add_work(&mut self, data_folder: &Path, folder: &Path) -> io::Result<()> {
        let real = data_folder.join(folder);
        // An agent may be at work in it. Through `root`, no link that it puts in our way leads out.
        let Some(root) = self.or_warn(folder, Dir::open_ambient_dir(&real, ambient_authority())) else { return Ok(()) };
        let mut left = vec![PathBuf::new()];
        while let Some(inner) = left.pop() {
            let path = folder.join(&inner);
            let Some((open, names)) = self.or_warn(&path, list(&root, &inner)) else { continue };
            self.archive.append_data(&mut header(EntryType::Directory, 0), &path, io::empty())?;
            for name in names {
                let path = path.join(&name);
                match self.or_warn(&path, find(&open, &name)) {
                    Some((Found::Folder, _)) => left.push(inner.join(name)),
                    Some((Found::File(file), metadata)) => self.add_file(&path, file, &metadata)?,
                    Some((Found::Link(to), _)) => {
                        self.archive.append_link(&mut header(EntryType::Symlink, 0), &path, to)?;
                    }
                    Some((Found::Other, _)) | None => {}
                }
            }
        }
        Ok(())
    }

    fn add_file(&mut self, path: &Path, file: File, metadata: &Metadata) -> io::Result<()> {
        let mut header = header(EntryType::Regular, metadata.len());
        #[cfg(unix)]
        header.set_mode(cap_std::fs::MetadataExt::mode(metadata) & 0o777);
        if let Some(age) = metadata.modified().ok().and_then(|time| time.into_std().duration_since(UNIX_EPOCH).ok()) {
            header.set_mtime(age.as_secs());
        }
        // The header has promised a length, whatever happens to the file meanwhile.
        let mut content = file.take(metadata.len());
        self.archive.append_data(&mut header, path, (&mut content).chain(io::repeat(0)).take(metadata.len()))?;
        if content.limit() > 0 {
            self.warnings.push(format!("{} shrank while it was read", path.display()));
        }
        self.files += 1;
        Ok(())
    }

    /// What has gone since its folder was listed is not missed.
    fn or_warn<T>(&mut self, path: &Path, result: io::Result<T>) -> Option<T> {
        if let Err(error) = &result
            && error.kind() != ErrorKind::NotFound
        {
            self.warnings.push(format!("{} was left out: {error}", path.display()));
        }
        result.ok()
    }
}

fn list(root: &Dir, inner: &Path) -> io::Result<(Dir, Vec<OsString>)> {
    let open = if inner.as_os_str().is_empty() { root.try_clone() } else { root.open_dir_nofollow(inner) }?;
    let mut names = open.entries()?.map(|entry| Ok(entry?.file_name())).collect::<io::Result<Vec<_>>>()?;
    names.sort();
    Ok((open, names))
}

fn find(folder: &Dir, name: &OsStr) -> io::Result<(Found, Metadata)> {
    let metadata = folder.symlink_metadata(name)?;
    let found = match metadata.file_type() {
        kind if kind.is_dir() => Found::Folder,
        kind if kind.is_symlink() => Found::Link(folder.read_link_contents(name)?),
        kind if kind.is_file() => {
            #[cfg(unix)]
            if metadata.len() > LARGEST_HOLLOW_FILE
                && cap_std::fs::MetadataExt::blocks(&metadata) * 512 < metadata.len() / 100
            {
                return Err(io::Error::other("it is over 1 GiB, and nearly all holes"));
            }
            // A named pipe that took its place just now would otherwise block the open.
            let file =
                folder.open_with(name, OpenOptions::new().read(true).follow(FollowSymlinks::No).nonblock(true))?;
            let metadata = file.metadata()?;
            return Ok((if metadata.is_file() { Found::File(file.into_std()) } else { Found::Other }, metadata));
        }
        _ => Found::Other,
    };
    Ok((found, metadata))
}

/// Copies an agent's database between two of its writes.
fn snapshot(database: &Path, copy: &Path) -> io::Result<()> {
    // SQLite would take it for a new one.
    if database.metadata()?.len() == 0 {
        return Err(io::Error::other("the file is empty"));
    }
    let open = Connection::open_with_flags(path::absolute(database)?, OpenFlags::SQLITE_OPEN_READ_WRITE);
    copy_database(&open.and_then(|db| db.busy_timeout(LOCK_WAIT).map(|()| db)).map_err(io::Error::other)?, copy)
}

fn header(kind: EntryType, size: u64) -> Header {
    let mut header = Header::new_gnu();
    header.set_entry_type(kind);
    header.set_size(size);
    header.set_mode(if kind.is_dir() { 0o700 } else { 0o600 });
    header.set_uid(0);
    header.set_gid(0);
    header.set_mtime(Timestamp::now().as_second().unsigned_abs());
    header
}
