use std::io;

use crate::ToolError;

/// Each names the path as the model should write it, and says what to do instead.
#[derive(Debug, thiserror::Error)]
pub enum FileError {
    #[error("{0} leads outside your folder. Give a path inside it.")]
    Outside(String),
    #[error("{0} holds the user's store or keys, and is closed to you.")]
    Hidden(String),
    #[error("{0} is read-only. If it must change, tell the user how.")]
    ReadOnly(String),
    #[error("{0} does not exist. `file_read` lists a folder, and `file_search` finds files by name.")]
    Missing(String),
    #[error("{0} is a folder, a device or a broken link. Name a file.")]
    NotAFile(String),
    #[error("{path} is, or would be, larger than {} MiB, the most that this tool takes. Use a command.", most >> 20)]
    TooLarge { path: String, most: u64 },
    #[error("{0} is not text in UTF-8 or UTF-16. Use a command.")]
    NotText(String),
    #[error("{0} has changed since, so nothing was written. Read it again.")]
    Changed(String),
    #[error("{path}: {source}")]
    Io { path: String, source: io::Error },
}

impl From<FileError> for ToolError {
    fn from(error: FileError) -> Self {
        Self::Failed(error.to_string())
    }
}
