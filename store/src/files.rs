//! Private files and folders, and locks on them.

use std::fs::{DirBuilder, File, OpenOptions};
use std::io;
use std::path::Path;

use crate::StoreError;
use crate::waiting::wait_for_file;

/// Makes the renames in `folder` last, on systems that can.
pub(crate) fn sync_folder(folder: &Path) {
    let _ = File::open(folder).and_then(|folder| folder.sync_all());
}

pub(crate) fn io_error(path: &Path) -> impl FnOnce(io::Error) -> StoreError {
    move |source| StoreError::Io { path: path.to_owned(), source }
}

/// Holds an exclusive lock until the file is dropped, or the process ends.
pub(crate) fn lock(path: &Path) -> io::Result<File> {
    let file = private_file().open(path)?;
    wait_for_file(|| file.try_lock())?;
    Ok(file)
}

pub fn private_file() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.write(true).create(true).truncate(false);
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options
}

/// On Windows a user's own folders are private already.
pub fn create_private_folder(folder: &Path) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)?;
    // An empty folder was made for us. One that holds other things, or is somebody else's, keeps its permissions.
    #[cfg(unix)]
    if std::fs::read_dir(folder)?.next().is_none() {
        let _ = std::fs::set_permissions(folder, std::os::unix::fs::PermissionsExt::from_mode(0o700));
    }
    Ok(())
}
