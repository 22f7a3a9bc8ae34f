//! Backups: a gzipped tar of a [`Manifest`], the store, and the folders that hold agents' work.

mod carry;
mod pack;
mod restore;
mod scratch;
mod unpack;

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

pub use self::carry::{Access, Effects};
pub use self::pack::{Packed, write};
pub use self::restore::{Present, Restore};
pub(crate) use self::scratch::sweep;
use crate::StoreError;
use crate::belongings::{ARTIFACTS, BROWSERS, DATABASES, HOMES, SAVED_TOOLS, SERVERS, UNDO};
use crate::files::io_error;

const FORMAT: u32 = 1;
/// The archive's first file.
const MANIFEST: &str = "osaurus-backup.json";
/// Browser profiles and the homes of MCP servers are not among them, since those hold sign-ins in the clear.
const KINDS: [&str; 4] = [DATABASES, HOMES, SAVED_TOOLS, ARTIFACTS];
/// The other folders that hang on an agent's id.
const LEFT_OUT: [&str; 3] = [BROWSERS, SERVERS, UNDO];

#[derive(Debug, Serialize, Deserialize)]
struct Manifest {
    format: u32,
    created: Timestamp,
    /// The ids of the agents whose databases SQLite could not copy, and which were taken as they lay.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    damaged: BTreeSet<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum BackupError {
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error("cannot read {}: {source}", path.display())]
    Read { path: PathBuf, source: io::Error },
    #[error("cannot write {}: {source}", path.display())]
    Write { path: PathBuf, source: io::Error },
    #[error("{} exists, and is no backup", .0.display())]
    Occupied(PathBuf),
    #[error("{} is in a folder that the backup would hold", .0.display())]
    Inside(PathBuf),
    #[error("{} is no backup", .0.display())]
    Foreign(PathBuf),
    #[error("the backup {} is from a newer osaurus", .0.display())]
    Newer(PathBuf),
    #[error("the backup {} is damaged: {cause}", path.display())]
    Damaged { path: PathBuf, cause: String },
}

impl BackupError {
    pub fn hint(&self) -> &'static str {
        match self {
            Self::Store(error) => error.hint(),
            Self::Read { .. } => "check the path and its permissions",
            Self::Write { .. } => "check that its folder exists and has room; an earlier backup is as it was",
            Self::Occupied(_) | Self::Inside(_) => "name another file, such as osaurus.tar.gz in your home",
            Self::Foreign(_) => "name a file that `osaurus backup` wrote; for a document, use `osaurus config apply`",
            Self::Newer(_) => "upgrade osaurus; nothing was changed",
            Self::Damaged { .. } => "nothing was changed; copy the file again, or use another backup",
        }
    }
}

/// Whether `name` is an agent's id or a conversation's. With `--data-dir .`, `tools/` may hold the user's own things too.
fn is_id(name: &str) -> bool {
    name.len() >= 12 && name.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-')
}

/// The folders of agents and conversations in `data_folder`, relative to it.
fn work_folders(data_folder: &Path, kinds: &[&str]) -> Result<Vec<PathBuf>, StoreError> {
    let mut found = Vec::new();
    for kind in kinds {
        let folder = data_folder.join(kind);
        let entries = match folder.read_dir() {
            Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
            entries => entries.and_then(Iterator::collect::<io::Result<Vec<_>>>).map_err(io_error(&folder))?,
        };
        let ours = entries.into_iter().filter(|entry| entry.file_name().to_str().is_some_and(is_id));
        found.extend(ours.map(|entry| Path::new(kind).join(entry.file_name())));
    }
    found.sort();
    Ok(found)
}
