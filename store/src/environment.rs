use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use jiff::Timestamp;

use crate::StoreError;

/// What the command line read from the process, so that no library has to.
#[derive(Clone, Default)]
pub struct Environment {
    pub variables: HashMap<String, String>,
    pub home: Option<PathBuf>,
    /// The user's folder for this tool's settings, which holds the vault's key where there is no keyring.
    pub config_folder: Option<PathBuf>,
    /// Where the store is unless the user names another place.
    pub usual_data_folder: Option<PathBuf>,
}

impl Environment {
    /// A variable's value without outer spaces, unless that leaves nothing.
    pub fn get(&self, name: &str) -> Option<&str> {
        // Windows ignores the case of names.
        let any_case = || self.variables.iter().find(|(other, _)| cfg!(windows) && other.eq_ignore_ascii_case(name));
        let value = self.variables.get(name).or_else(|| Some(any_case()?.1))?;
        Some(value.trim()).filter(|value| !value.is_empty())
    }

    /// The time that automations go by: the machine's, or the one in the file that `OSAURUS_CLOCK_FILE` names.
    pub fn now(&self) -> Result<Timestamp, StoreError> {
        let Some(path) = self.get("OSAURUS_CLOCK_FILE").map(Path::new) else { return Ok(Timestamp::now()) };
        let no_time = |_| io::Error::other("it holds no time");
        let parse = |text: String| text.trim_start_matches('\u{feff}').trim().parse().map_err(no_time);
        fs::read_to_string(path).and_then(parse).map_err(|source| StoreError::Clock { path: path.into(), source })
    }

    /// `path` with a leading `~` replaced by the user's home.
    pub fn expand(&self, path: &str) -> PathBuf {
        match (Path::new(path).strip_prefix("~"), &self.home) {
            (Ok(rest), Some(home)) => home.join(rest),
            _ => path.into(),
        }
    }
}

/// Leaves out the variables, many of which are secrets.
impl std::fmt::Debug for Environment {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Environment").field("home", &self.home).finish_non_exhaustive()
    }
}
