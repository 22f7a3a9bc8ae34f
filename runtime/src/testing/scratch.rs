//! The stores and folders that cases run in. All of them go when the suite does.

use std::cell::RefCell;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use osaurus_schema::keys::TestCase;
use osaurus_schema::{Change, Entry, text};
use osaurus_store::{Origin, Store, StoreError};
use tempfile::{TempDir, TempPath};

#[derive(Debug)]
pub(super) struct Scratch {
    /// The store that every case starts from.
    original: PathBuf,
    /// Copies that their cases left unwritten, so that a large document is not copied for every case.
    spares: RefCell<Vec<TempPath>>,
    root: TempDir,
}

/// One case's folder.
#[derive(Debug)]
pub(super) struct Plot {
    /// Without links, as the file tools and the sandbox spell it.
    pub(super) path: PathBuf,
    _folder: TempDir,
}

impl Scratch {
    /// `changes` lead from an empty store to the document.
    pub(super) fn new(changes: &[Change]) -> Result<Self, StoreError> {
        let root = tempfile::Builder::new().prefix("osaurus-test-").tempdir().map_err(StoreError::Scratch)?;
        // This also makes the folder private.
        let store = Store::open_or_create(root.path())?;
        let transaction = store.write()?;
        // The applier would also copy secrets, and make a key for them.
        transaction.record(&changes.iter().map(with_lasting_id).collect::<Vec<_>>(), &Origin::default(), &[])?;
        transaction.commit()?;
        let original = store.path().to_owned();
        drop(store);
        Ok(Self { original, spares: RefCell::default(), root })
    }

    pub(super) fn plot(&self) -> Result<Plot, StoreError> {
        let lay_out = || {
            let folder = TempDir::new_in(&self.root)?;
            let plot = Plot { path: folder.path().canonicalize()?, _folder: folder };
            [plot.data_folder(), plot.files()].iter().try_for_each(fs::create_dir)?;
            let store = self.store_in(&plot);
            if let Some(spare) = self.spares.borrow_mut().pop() {
                spare.persist(&store)?;
            } else {
                fs::copy(&self.original, &store)?;
                // Any write moves it, however coarse the clock.
                File::options().write(true).open(&store)?.set_modified(SystemTime::UNIX_EPOCH)?;
            }
            Ok(plot)
        };
        lay_out().map_err(failed(self.root.path()))
    }

    /// Removes a plot, whose store must be closed.
    pub(super) fn clear(&self, plot: Plot) {
        let store = self.store_in(&plot);
        if store.metadata().and_then(|it| it.modified()).is_ok_and(|time| time == SystemTime::UNIX_EPOCH) {
            let spare = tempfile::Builder::new().make_in(&self.root, |spare| fs::rename(&store, spare));
            self.spares.borrow_mut().extend(spare.ok().map(tempfile::NamedTempFile::into_temp_path));
        }
        drop(plot);
    }

    fn store_in(&self, plot: &Plot) -> PathBuf {
        plot.data_folder().join(self.original.file_name().unwrap_or_default())
    }
}

impl Plot {
    pub(super) fn data_folder(&self) -> PathBuf {
        self.path.join("data")
    }

    /// Stands in for every agent's `working_folder`.
    pub(super) fn files(&self) -> PathBuf {
        self.path.join("files")
    }
}

/// Writes a case's `files`.
pub(super) fn fill(folder: &Path, case: &TestCase) -> Result<(), StoreError> {
    case.files().into_iter().try_for_each(|(path, content)| {
        let path = folder.join(path.as_str());
        fs::create_dir_all(path.parent().unwrap_or(folder))
            .and_then(|()| fs::write(&path, content.0))
            .map_err(failed(&path))
    })
}

/// An agent's id is in the path of its home, and so in its system prompt.
fn with_lasting_id(change: &Change) -> Change {
    let Change::Create(entry) = change else { return change.clone() };
    let id = text::sha256(format!("{}/{}", entry.section, entry.address().key).as_bytes());
    Change::Create(Entry { id: Some(id[..16].into()), ..entry.clone() })
}

fn failed(path: &Path) -> impl FnOnce(io::Error) -> StoreError {
    move |source| StoreError::Io { path: path.to_owned(), source }
}
