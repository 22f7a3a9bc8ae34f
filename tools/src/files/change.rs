//! A change to one file: worked out, perhaps shown, and then written.

use std::fs::Permissions;
use std::marker::PhantomData;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

use osaurus_schema::text::count;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value;
use similar::TextDiff;

use super::folder::{LARGEST_FILE, Place};
use super::undo::Record;
use super::{FileError, Folder, Journal, text};
use crate::{Proposal, ToolError, Typed};

/// Past this a diff is still right, but longer than it need be.
const DIFF_TIME: Duration = Duration::from_secs(1);

/// In `before` and `after`, `None` is no file.
#[derive(Debug)]
pub struct Change {
    pub(super) place: Place,
    pub(super) before: Option<Vec<u8>>,
    pub(super) after: Option<Vec<u8>>,
    /// Those that a new file gets in place of the usual.
    pub(super) permissions: Option<Permissions>,
    /// The record of the change that this takes back.
    pub(super) undoes: Option<Record>,
    /// The call's result.
    pub(super) report: String,
}

impl Change {
    pub(super) fn new(place: Place, before: Option<Vec<u8>>, after: Option<Vec<u8>>, report: String) -> Self {
        Self { place, before, after, permissions: None, undoes: None, report }
    }

    fn diff(&self) -> String {
        let sides = [&self.before, &self.after];
        let [old_name, new_name] =
            sides.map(|side| side.as_ref().map_or("/dev/null".into(), |_| self.place.to_string()));
        let [old, new] = sides.map(|side| side.as_deref().unwrap_or_default());
        let body = match (text::readable(old), text::readable(new)) {
            (Some(old), Some(new)) if !text::has_too_many_lines(&old) && !text::has_too_many_lines(&new) => {
                let (old, new) = (text::plain(&old), text::plain(&new));
                TextDiff::configure().timeout(DIFF_TIME).diff_lines(&old, &new).unified_diff().to_string()
            }
            _ => String::new(),
        };
        let sizes = || format!("(no lines to show: {} before, {} after)\n", count(old.len(), "byte"), new.len());
        format!("--- {old_name}\n+++ {new_name}\n{}", if body.is_empty() { sizes() } else { body })
    }

    fn write(self, folder: &Folder, journal: &Journal) -> Result<String, FileError> {
        if folder.read_if_there(&self.place)? != self.before {
            return Err(FileError::Changed(self.place.to_string()));
        }
        // A larger one could not be read again, and so not be undone.
        if self.after.as_ref().is_some_and(|bytes| bytes.len() as u64 > LARGEST_FILE) {
            return Err(FileError::TooLarge { path: self.place.to_string(), most: LARGEST_FILE });
        }
        // The copy is kept first, so that no change exists that cannot be undone.
        let record = (self.undoes.is_none() && self.before != self.after).then(|| journal.keep(&self)).transpose()?;
        let written = match &self.after {
            _ if self.before == self.after => Ok(()),
            Some(bytes) => folder.write(&self.place, bytes, self.permissions),
            None => folder.remove(&self.place),
        };
        if let Some(spent) = if written.is_ok() { self.undoes } else { record } {
            spent.forget();
        }
        written.map(|()| self.report)
    }
}

/// The arguments of a tool that changes a file.
pub trait Request: DeserializeOwned + JsonSchema {
    const NAME: &'static str;

    fn change(self, folder: &Folder, journal: &Journal) -> Result<Change, ToolError>;

    fn is_dry_run(&self) -> bool {
        false
    }
}

/// The tool that carries out requests of type `R`.
#[derive(Debug)]
pub struct Changing<R> {
    folder: Rc<Folder>,
    journal: Journal,
    request: PhantomData<R>,
}

impl<R> Changing<R> {
    pub fn new(folder: &Rc<Folder>, journal: &Journal) -> Self {
        Self { folder: Rc::clone(folder), journal: journal.clone(), request: PhantomData }
    }
}

impl<R: Request> Typed for Changing<R> {
    const NAME: &'static str = R::NAME;
    type Arguments = R;

    async fn run(&self, request: R) -> Result<String, ToolError> {
        let is_dry_run = request.is_dry_run();
        let change = request.change(&self.folder, &self.journal)?;
        if is_dry_run {
            return Ok(format!("Nothing was written. The change would be:\n{}", change.diff()));
        }
        Ok(change.write(&self.folder, &self.journal)?)
    }

    fn propose(&self, arguments: &Value) -> Result<Option<Box<dyn Proposal + '_>>, ToolError> {
        let request = R::deserialize(arguments).map_err(|error| ToolError::Arguments(error.to_string()))?;
        if request.is_dry_run() {
            return Ok(None);
        }
        Ok(Some(Box::new(Proposed { change: request.change(&self.folder, &self.journal)?, tool: self })))
    }
}

struct Proposed<'a, R> {
    change: Change,
    tool: &'a Changing<R>,
}

impl<R> Proposal for Proposed<'_, R> {
    fn diff(&self) -> String {
        self.change.diff()
    }

    fn file(&self) -> PathBuf {
        self.tool.folder.path().join(self.change.place.path())
    }

    fn apply(self: Box<Self>) -> Result<String, ToolError> {
        Ok(self.change.write(&self.tool.folder, &self.tool.journal)?)
    }
}
