//! What stays closed to an agent even inside a folder that it was given. The sandbox and the file tools both ask here.

use std::path::{self, Path, PathBuf};

use osaurus_store::Environment;

/// The places that are the user's alone, by their real paths.
#[derive(Clone, Debug)]
pub struct Boundary {
    pub(crate) user_home: Option<PathBuf>,
    /// The folders that hold the store, the agents' homes and the vault's key.
    pub(crate) vaults: Vec<PathBuf>,
    /// The files that the user's git reads in every repository, as they are named.
    pub(crate) git_settings: Vec<PathBuf>,
}

impl Boundary {
    pub fn new(environment: &Environment, data_folder: &Path) -> Self {
        // The user's usual store is no less theirs while another is in use, as in a test.
        let named = |variable| environment.get(variable).map(|path| environment.expand(path));
        let others =
            [named("OSAURUS_DATA_DIR"), environment.usual_data_folder.clone(), environment.config_folder.clone()];
        let vaults = others.iter().flatten().map(PathBuf::as_path).chain([data_folder]);
        let in_home = [".gitconfig", ".config/git/config"].map(|name| Some(environment.home.as_ref()?.join(name)));
        let moved = [named("XDG_CONFIG_HOME").map(|folder| folder.join("git/config")), named("GIT_CONFIG_GLOBAL")];
        let system = [Some("/etc/gitconfig".into()), named("GIT_CONFIG_SYSTEM")];
        Self {
            user_home: environment.home.as_deref().map(real_path),
            vaults: vaults.map(real_path).collect(),
            git_settings: [in_home, moved, system].into_iter().flatten().flatten().collect(),
        }
    }

    /// Whether a real path is the user's home, is above it, or is in a vault.
    pub(crate) fn is_private(&self, real: &Path) -> bool {
        self.user_home.as_ref().is_some_and(|home| home.starts_with(real))
            || self.vaults.iter().any(|vault| real.starts_with(vault))
    }
}

/// `path` without links, as far as it exists.
pub(crate) fn real_path(path: &Path) -> PathBuf {
    let path = path::absolute(path).unwrap_or_else(|_| path.into());
    let resolve = |start: &Path| {
        let mut real = start.canonicalize().ok()?;
        real.extend(path.strip_prefix(start).ok()?);
        Some(real)
    };
    path.ancestors().find_map(resolve).unwrap_or_else(|| path.clone())
}
