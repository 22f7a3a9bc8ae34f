use std::io;
use std::path::PathBuf;

use rusqlite::ErrorCode;

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("cannot use {}: {source}", path.display())]
    Io { path: PathBuf, source: io::Error },
    #[error("cannot make a temporary folder: {0}")]
    Scratch(io::Error),
    #[error("the store {} has format {found}, and this osaurus reads up to {known}", path.display())]
    Newer { path: PathBuf, found: usize, known: usize },
    #[error("{} belongs to another program", path.display())]
    Foreign { path: PathBuf },
    #[error("the store {} failed: {source}", path.display())]
    Sqlite { path: PathBuf, source: rusqlite::Error },
    #[error("there is no revision {wanted}; the latest is {latest}")]
    NoSuchRevision { wanted: u64, latest: u64 },
    #[error("the conversation {0} was continued or deleted by another command meanwhile")]
    ConversationMoved(String),
    #[error("the template {0} was changed by another command meanwhile")]
    TemplateMoved(String),
    #[error("cannot read the time from {}: {source}", path.display())]
    Clock { path: PathBuf, source: io::Error },
}

impl StoreError {
    pub fn hint(&self) -> &'static str {
        let damaged = "it looks damaged: `osaurus restore FILE` puts a backup in its place, and keeps it. Without a \
                       backup, move the data folder aside and apply your documents again";
        match self {
            Self::Io { source, .. } => match source.kind() {
                io::ErrorKind::TimedOut => "a backup or a restore may be under way; try again once that has finished",
                io::ErrorKind::CrossesDevices => "it is on another disk than the data folder; move it there first",
                _ => "check its permissions and free space, or choose another folder with `--data-dir`",
            },
            Self::Scratch(_) => "check that TMPDIR names a folder that has room",
            Self::Newer { .. } => {
                "upgrade osaurus, or `osaurus restore` a backup from this version; the store was not touched"
            }
            Self::Foreign { .. } => "choose another folder with `--data-dir`",
            Self::NoSuchRevision { .. } => "`osaurus config history` lists them; 0 is the empty store",
            Self::ConversationMoved(_) => "resume it again to go on from its new end",
            Self::TemplateMoved(_) => "nothing was written; try again",
            Self::Clock { .. } => "write a time such as 2030-01-31T09:00Z to it, or unset OSAURUS_CLOCK_FILE",
            Self::Sqlite { source, .. } => match source.sqlite_error_code() {
                Some(ErrorCode::DiskFull | ErrorCode::SystemIoFailure) => {
                    "check the disk and its free space, then try again; the store holds what it held before"
                }
                Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => {
                    "another program keeps it locked; try again once that has finished"
                }
                Some(ErrorCode::ReadOnly | ErrorCode::CannotOpen | ErrorCode::PermissionDenied) => {
                    "check that you may write to the data folder and its `store.sqlite*` files, or choose another with `--data-dir`"
                }
                _ => damaged,
            },
        }
    }
}
