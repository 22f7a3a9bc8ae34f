//! Reading a backup into a scratch folder, and checking all of it.

use std::fs::File;
use std::io::{self, BufReader, ErrorKind, Read};
use std::path::{Component, Path, PathBuf};

use flate2::read::GzDecoder;
use tar::{Archive, Entries, Entry};

use super::{BackupError, FORMAT, KINDS, MANIFEST, Manifest, is_id};
use crate::files::{create_private_folder, io_error, private_file};
use crate::open::FILE_NAME;
use crate::{Store, StoreError};

const LONGEST_MANIFEST: u64 = 64 << 10;

type Input = BufReader<GzDecoder<File>>;

fn open(file: &Path) -> io::Result<Archive<Input>> {
    Ok(Archive::new(BufReader::new(GzDecoder::new(File::open(file)?))))
}

/// Its JSON, since a newer one may have another shape.
fn manifest(entries: &mut Entries<'_, Input>) -> Option<serde_json::Value> {
    let first = entries.next()?.ok().filter(|entry| *entry.path_bytes() == *MANIFEST.as_bytes())?;
    serde_json::from_reader(first.take(LONGEST_MANIFEST)).ok()
}

/// `None` for a file that is no backup.
pub(super) fn manifest_of(file: &Path) -> Option<serde_json::Value> {
    manifest(&mut open(file).ok()?.entries().ok()?)
}

pub(super) struct Unpacked {
    pub(super) manifest: Manifest,
    pub(super) store: Store,
    /// The agents' files that this system cannot make.
    pub(super) left_out: Vec<PathBuf>,
}

/// Puts the store in `store_folder`, and the agents' folders in `work`.
pub(super) fn unpack(file: &Path, store_folder: &Path, work: &Path) -> Result<Unpacked, BackupError> {
    let unreadable = |source| BackupError::Read { path: file.to_owned(), source };
    let damaged = |cause: &dyn ToString| BackupError::Damaged { path: file.to_owned(), cause: cause.to_string() };
    let failed = |error: io::Error| match error.kind() {
        ErrorKind::StorageFull | ErrorKind::QuotaExceeded | ErrorKind::FileTooLarge | ErrorKind::PermissionDenied => {
            io_error(work)(error.kind().into()).into()
        }
        ErrorKind::UnexpectedEof => damaged(&"it is cut short"),
        _ => damaged(&error),
    };
    let mut archive = open(file).map_err(unreadable)?;
    let mut entries = archive.entries().map_err(unreadable)?;
    let manifest = manifest(&mut entries).ok_or_else(|| BackupError::Foreign(file.to_owned()))?;
    if manifest["format"].as_u64().is_some_and(|format| format > FORMAT.into()) {
        return Err(BackupError::Newer(file.to_owned()));
    }
    let manifest = serde_json::from_value(manifest).map_err(|error| damaged(&error))?;

    // Since these exist, no link can take their place.
    for folder in KINDS.iter().map(|kind| work.join(kind)).chain([store_folder.to_owned()]) {
        create_private_folder(&folder).map_err(io_error(&folder))?;
    }
    let mut left_out = Vec::new();
    entries.try_for_each(|entry| take(&mut entry?, store_folder, work, &mut left_out)).map_err(failed)?;
    // The checksum is at the very end.
    io::copy(&mut archive.into_inner(), &mut io::sink()).map_err(failed)?;

    match Store::open(store_folder).and_then(|store| store.map(Store::checked).transpose()) {
        Ok(Some(store)) => Ok(Unpacked { manifest, store, left_out }),
        Ok(None) | Err(StoreError::Foreign { .. }) => Err(damaged(&"it holds no store")),
        Err(StoreError::Newer { .. }) => Err(BackupError::Newer(file.to_owned())),
        Err(ref error @ StoreError::Sqlite { ref source, .. }) if error.is_unusable_store() => Err(damaged(&source)),
        Err(error) => Err(error.into()),
    }
}

fn take(entry: &mut Entry<'_, Input>, store_folder: &Path, work: &Path, left_out: &mut Vec<PathBuf>) -> io::Result<()> {
    let (path, kind) = (entry.path()?.into_owned(), entry.header().entry_type());
    if path == Path::new(FILE_NAME) && kind.is_file() {
        return io::copy(entry, &mut private_file().truncate(true).open(store_folder.join(FILE_NAME))?).map(drop);
    }
    let mut names = path.iter().map(|name| name.to_str().unwrap_or_default());
    let is_work = names.next().is_some_and(|kind| KINDS.contains(&kind))
        && names.next().is_some_and(is_id)
        && (kind.is_dir() || names.next().is_some() && (kind.is_file() || kind.is_symlink()))
        && path.components().all(|part| matches!(part, Component::Normal(_)));
    match is_work.then(|| entry.unpack_in(work)) {
        Some(Ok(true)) => {}
        // Windows lets few users make links.
        Some(Err(error)) if error.kind() == ErrorKind::InvalidFilename || cfg!(windows) && kind.is_symlink() => {
            left_out.push(path);
        }
        Some(Err(error)) => return Err(error),
        _ => return Err(io::Error::other(format!("it holds {}, which is no part of a backup", path.display()))),
    }
    Ok(())
}
