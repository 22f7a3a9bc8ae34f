//! The files that a command is asked to name or to write.

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::{self, Path};

use crate::failure::{Failure, Outcome};

/// Writes a file. One that exists is replaced in one step, so that a failure leaves it whole.
pub(crate) fn write_file(path: &Path, content: &str) -> Outcome<()> {
    let replace = |real: &Path| {
        let mut file = tempfile::NamedTempFile::new_in(real.parent().unwrap_or(real))?;
        file.write_all(content.as_bytes())?;
        file.as_file().set_permissions(real.metadata()?.permissions())?;
        file.persist(real).map(drop).map_err(io::Error::from)
    };
    let existing = fs::canonicalize(path).ok().filter(|real| real.is_file() && !path.starts_with("/dev"));
    existing
        .map_or_else(|| fs::write(path, content), |real| replace(&real))
        .map_err(|error| Failure::cannot_write(path, &error))
}

/// Tells whether the file is new. Whatever is there stays, even a link to nothing.
pub(crate) fn create_file(path: &Path, content: &str) -> Outcome<bool> {
    let written = match fs::File::create_new(path) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => return Ok(false),
        Err(error) => Err(error),
        // Half a file would be kept by the next run.
        Ok(mut file) => file.write_all(content.as_bytes()).inspect_err(|_| drop(fs::remove_file(path))),
    };
    written.map(|()| true).map_err(|error| Failure::cannot_write(path, &error))
}

/// Makes the folder that `path` is to be in.
pub(crate) fn make_room(path: &Path) -> Outcome<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all).map_err(|error| Failure::cannot_write(path, &error))
}

/// A path as a key takes it, which means the same from anywhere.
pub(crate) fn anchored(folder: &Path) -> String {
    let absolute = if folder.starts_with("~") { None } else { path::absolute(folder).ok() };
    absolute.as_deref().unwrap_or(folder).display().to_string()
}
