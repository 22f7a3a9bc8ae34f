//! What every command needs from the process and the machine.

use std::env;
use std::io::{self, IsTerminal};
use std::path::PathBuf;

use etcetera::BaseStrategy;
use osaurus_applier::Applier;
use osaurus_runtime::Runtime;
use osaurus_sources::git;
use osaurus_store::{Environment, Origin, Store};

use crate::failure::{Failure, Outcome};
use crate::output;
use crate::progress::Spinner;
use crate::signals::unless_interrupted;

/// Not `osaurus`, which is the desktop apps' folder.
const FOLDER_NAME: &str = "osaurus-cli";

#[derive(Debug)]
pub(crate) struct Context {
    pub(crate) data_folder: PathBuf,
    pub(crate) environment: Environment,
}

impl Context {
    pub(crate) fn new(data_folder: Option<PathBuf>) -> Outcome<Self> {
        let platform = etcetera::base_strategy::choose_native_strategy().ok();
        let variables =
            env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
        let environment = Environment {
            variables: variables.collect(),
            home: platform.as_ref().map(|platform| platform.home_dir().to_owned()),
            config_folder: platform.as_ref().map(|platform| platform.config_dir().join(FOLDER_NAME)),
            // On Windows `data_dir` is also `config_dir`, and roams, which suits the vault's key but not a database.
            usual_data_folder: platform.map(|platform| {
                if cfg!(windows) { platform.cache_dir() } else { platform.data_dir() }.join(FOLDER_NAME)
            }),
        };
        let data_folder = data_folder
            // A shell leaves the `~` of `--data-dir=~/x` alone.
            .map(|folder| folder.to_str().map_or_else(|| folder.clone(), |text| environment.expand(text)))
            .or_else(|| environment.get("OSAURUS_DATA_DIR").map(|folder| environment.expand(folder)))
            .or_else(|| environment.usual_data_folder.clone())
            .ok_or_else(|| {
                Failure::new("there is no home folder to keep the store in", "name a folder with `--data-dir`")
            })?;
        Ok(Self { data_folder, environment })
    }

    pub(crate) fn applier(&self) -> Applier<'_> {
        Applier { data_folder: &self.data_folder, environment: &self.environment }
    }

    /// Its cache is outside the data folder, which a plan must not create.
    pub(crate) fn git(&self) -> git::Client {
        let chosen = self.environment.get("OSAURUS_CACHE_DIR").map(|folder| self.environment.expand(folder));
        // On Windows the data folder is in the platform's cache folder too.
        let name = if cfg!(windows) { "osaurus-cli-cache" } else { FOLDER_NAME };
        let usual = || Some(etcetera::base_strategy::choose_native_strategy().ok()?.cache_dir().join(name));
        let cache = chosen.or_else(usual).unwrap_or_else(|| self.data_folder.with_extension("cache")).join("git");
        // Not a spinner, since git may ask for a password.
        let on_fetch = |remote: &git::Remote| {
            if io::stderr().is_terminal() {
                output::note(&format!("fetching {remote}"));
            }
        };
        git::Client { cache, is_offline: false, may_prompt: is_interactive(), on_fetch }
    }

    pub(crate) fn store(&self) -> Outcome<Option<Store>> {
        Ok(Store::open(&self.data_folder)?)
    }

    /// Runs `work` with an agent runtime. A command that needs none never starts tokio.
    pub(crate) fn with_runtime<T>(&self, work: impl AsyncFnOnce(&Runtime) -> Outcome<T>) -> Outcome<T> {
        let tokio = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let tokio =
            tokio.map_err(|error| Failure::new(format!("cannot start: {error}"), "check the limit on open files"))?;
        let outcome = tokio.block_on(async {
            let runtime = Runtime::new(&self.data_folder, self.environment.clone());
            let outcome = work(&runtime).await;
            runtime.close().await;
            outcome
        });
        // A name lookup that is still under way must not hold up the exit.
        tokio.shutdown_background();
        outcome
    }

    /// Like [`Self::with_runtime`], for work that waits on others and asks nothing.
    pub(crate) fn waiting<T>(&self, doing: &str, work: impl AsyncFnOnce(&Runtime) -> Outcome<T>) -> Outcome<T> {
        self.with_runtime(async |runtime| {
            unless_interrupted(async {
                let _spinner = Spinner::start(doing);
                work(runtime).await
            })
            .await
        })
    }

    /// A history row's account of `command`, before anything about files.
    pub(crate) fn origin(&self, command: impl Into<String>) -> Origin {
        Origin::new(&self.environment, command)
    }
}

/// Whether there is somebody to ask. Otherwise nothing may wait for an answer.
pub(crate) fn is_interactive() -> bool {
    io::stdin().is_terminal() && io::stdout().is_terminal()
}
