use std::io;

use super::connection::{LONGEST_VALUE, MOST_MEMORY};
use super::guard::Refusal;
use super::import::ImportError;

/// A model reads these. A call that fails has changed nothing.
#[derive(Debug, thiserror::Error)]
pub(super) enum DatabaseError {
    #[error("refused: {0}")]
    Refused(#[from] Refusal),
    #[error("stopped after {seconds} seconds, and nothing was changed. Narrow it, or add an index")]
    TooSlow { seconds: u64 },
    #[error(
        "the database would outgrow its {limit_mb} MB, so nothing was changed. Delete rows, or ask the user to raise \
         db_limit_mb"
    )]
    Full { limit_mb: u32 },
    #[error("it needs more than {} MB of working memory. Sort or group fewer rows", MOST_MEMORY / 1_000_000)]
    OutOfMemory,
    #[error("a statement, a value or a row is longer than {} MB", LONGEST_VALUE / 1_000_000)]
    TooLong,
    #[error("another call, or one that ran out of time, is still writing. Nothing was changed; try again later")]
    Busy,
    #[error("there is no statement in `sql`")]
    NoStatement,
    #[error("`params` has {given} values, which is not one for each ? in `sql`")]
    Parameters { given: usize },
    #[error("the database's folder cannot be made: {0}")]
    Folder(#[from] io::Error),
    #[error(transparent)]
    Import(#[from] ImportError),
    #[error("{0}. Save it as UTF-8, in parts if it is large")]
    File(#[from] osaurus_sources::FileError),
    #[error(transparent)]
    Sqlite(#[from] rusqlite::Error),
}
