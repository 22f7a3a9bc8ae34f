//! Reading one file as text.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

pub const LARGEST_FILE: u64 = 64 << 20;

#[derive(Debug, thiserror::Error)]
pub enum FileError {
    #[error("cannot read {name}: {source}")]
    Unreadable { name: String, source: io::Error },
    #[error("{name} is larger than {} MiB", LARGEST_FILE >> 20)]
    TooLarge { name: String },
    #[error("{name} is not UTF-8 text, from line {line}")]
    NotText { name: String, line: usize },
}

impl FileError {
    pub fn hint(&self) -> &'static str {
        match self {
            Self::Unreadable { source, .. } if source.kind() == io::ErrorKind::IsADirectory => {
                "name the files in it, or a document that includes them"
            }
            Self::Unreadable { .. } => "check the path, and that you may read it",
            Self::TooLarge { .. } => "use a smaller one; a document can be split, and `include` its parts",
            Self::NotText { .. } => "save it as UTF-8",
        }
    }
}

/// A file that the user named, already read, since a pipe can be read only once.
#[derive(Clone, Debug)]
pub struct Input {
    /// What messages call it.
    pub name: String,
    /// Where it really is. A pipe is nowhere, so what it names is relative to the working folder.
    pub path: Option<PathBuf>,
    pub text: String,
}

impl Input {
    pub fn open(path: &Path) -> Result<Self, FileError> {
        Self::open_as(path, path.display().to_string())
    }

    pub fn open_as(path: &Path, name: String) -> Result<Self, FileError> {
        let text = read_file(path, &name)?;
        Ok(Self { name, path: dunce::canonicalize(path).ok().filter(|path| path.is_file()), text })
    }

    pub fn piped(name: &str, pipe: impl Read) -> Result<Self, FileError> {
        Ok(Self { name: name.into(), path: None, text: read_text(pipe, name)? })
    }
}

pub(crate) fn read_file(path: &Path, name: &str) -> Result<String, FileError> {
    let file = File::open(path).map_err(|source| FileError::Unreadable { name: name.into(), source })?;
    read_text(file, name)
}

pub fn read_bytes(source: impl Read, name: &str) -> Result<Vec<u8>, FileError> {
    // Most files fit, and are then read in one call.
    let mut bytes = Vec::with_capacity(8 << 10);
    match source.take(LARGEST_FILE + 1).read_to_end(&mut bytes) {
        Ok(length) if length as u64 > LARGEST_FILE => Err(FileError::TooLarge { name: name.into() }),
        Ok(_) => Ok(bytes),
        Err(source) => Err(FileError::Unreadable { name: name.into(), source }),
    }
}

/// UTF-8, or whatever a byte-order mark says.
pub fn read_text(source: impl Read, name: &str) -> Result<String, FileError> {
    let bytes = read_bytes(source, name)?;
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    if is_malformed {
        let line = text.split(char::REPLACEMENT_CHARACTER).next().unwrap_or_default().split('\n').count();
        return Err(FileError::NotText { name: name.into(), line });
    }
    Ok(text.into_owned())
}
