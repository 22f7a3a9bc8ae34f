//! Runs a program where it sees the system, the user's toolchains and its own folders, and nothing else.
//!
//! `layout` and `toolchains` decide what is visible. `bubblewrap` and `seatbelt` say that to Linux and to macOS.

mod bubblewrap;
mod guard;
mod layout;
mod probe;
mod seatbelt;
mod toolchains;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use osaurus_store::Environment;

pub(crate) use self::guard::Guard;
use self::layout::{Layout, Visibility};
pub use self::probe::probe;
use crate::boundary::Boundary;
use crate::process::{CERTIFICATE_VARIABLES, Program, search_path};

/// Holds the program's environment as shell commands, until it is inside. As the launcher's own environment, a variable
/// such as `LD_PRELOAD` would run code outside; as arguments, secrets would show in `ps`.
const EXPORTS: &str = "OSAURUS_EXPORTS";

#[derive(Debug, thiserror::Error)]
pub enum SandboxError {
    #[error("the sandbox needs {0}, which is not installed")]
    NotInstalled(&'static str),
    #[error("there is no sandbox on this system")]
    Unsupported,
    #[error("the sandbox cannot start here ({0})")]
    Refused(String),
    #[error("{} cannot be opened to the sandbox, as it would give away your home folder or the store", .0.display())]
    Private(PathBuf),
    #[error("the sandbox cannot use {}: {source}", path.display())]
    Folder { path: PathBuf, source: io::Error },
}

impl SandboxError {
    pub fn hint(&self) -> &'static str {
        match self {
            Self::NotInstalled(_) if cfg!(target_os = "linux") => {
                "install it, as with `sudo apt install bubblewrap`, or add `--no-sandbox` to run on the host"
            }
            Self::Refused(_) if cfg!(target_os = "linux") => {
                "let bubblewrap make user namespaces, which many containers forbid, or add `--no-sandbox` to run on the host"
            }
            Self::NotInstalled(_) | Self::Refused(_) | Self::Unsupported => "add `--no-sandbox` to run on the host",
            Self::Private(_) => "name a folder that holds only what is needed",
            Self::Folder { .. } => "check that the folder exists, and its permissions",
        }
    }

    /// The failure, if a contained program's error output shows that its sandbox never started.
    pub(crate) fn in_output(error_output: &str) -> Option<Self> {
        let first = error_output.lines().next()?;
        ["bwrap: ", "sandbox-exec: "].iter().any(|name| first.starts_with(name)).then(|| Self::Refused(first.into()))
    }
}

/// One of the user's folders, opened to the sandbox.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Attached {
    pub path: PathBuf,
    pub writable: bool,
}

#[derive(Debug)]
pub struct Sandbox<'a> {
    pub environment: &'a Environment,
    pub data_folder: &'a Path,
    /// Its `HOME`, which is writable and is created if need be. Programs start here, unless a folder is attached.
    pub home: PathBuf,
    pub attached: Option<Attached>,
    /// Folders of the data folder that it may read, where they exist.
    pub readable: &'a [PathBuf],
    /// Otherwise it has no network at all.
    pub has_host_network: bool,
}

impl Sandbox<'_> {
    /// The program that runs `program` inside.
    pub fn contain(&self, program: Program) -> Result<Program, SandboxError> {
        let launcher = self.launcher()?;
        let mut layout = Layout::hiding(Boundary::new(self.environment, self.data_folder));
        toolchains::SYSTEM.iter().for_each(|path| layout.show_system(Path::new(path)));
        toolchains::DATA.iter().for_each(|path| layout.set(Path::new(path), Visibility::Hidden));
        let home = real_folder(&self.home, osaurus_store::create_private_folder)?;
        layout.set(&home, Visibility::Writable);
        self.readable.iter().for_each(|folder| layout.set(folder, Visibility::ReadOnly));
        let start = self.attached.as_ref().map_or_else(|| Ok(home.clone()), |folder| attach(&mut layout, folder))?;
        let mut variables = program.variables;
        variables.extend(toolchains::show(&mut layout, self.environment, &program.path));
        for certificates in CERTIFICATE_VARIABLES.iter().flat_map(|name| search_path(self.environment, name)) {
            layout.show(&certificates);
        }

        let scratch = if cfg!(target_os = "macos") { home.as_path() } else { Path::new("/tmp") };
        for (name, path) in [("HOME", home.as_path()), ("TMPDIR", scratch)] {
            variables.insert(name.into(), path.to_string_lossy().into());
        }
        let script = format!(r#"eval "${EXPORTS}"; unset {EXPORTS}; exec "$@""#);
        let mut arguments = Vec::from(["/bin/sh", "-c", &script, "sh"].map(OsString::from));
        arguments.push(program.path.into());
        arguments.extend(program.arguments);
        let variables = BTreeMap::from([(EXPORTS.into(), exports(&variables))]);
        let is_guarded = self.attached.as_ref().is_some_and(|folder| folder.writable);
        let walls = Walls { layout, start: start.clone(), is_guarded, has_host_network: self.has_host_network };
        Ok(Program { path: launcher, arguments, variables, folder: Some(start), walls: Some(walls) })
    }

    fn launcher(&self) -> Result<PathBuf, SandboxError> {
        let (command, package) = match std::env::consts::OS {
            "linux" => ("bwrap", "bubblewrap"),
            "macos" => ("/usr/bin/sandbox-exec", "sandbox-exec"),
            _ => return Err(SandboxError::Unsupported),
        };
        let found = Program::find(command, BTreeMap::new(), None, self.environment);
        found.map(|program| program.path).ok_or(SandboxError::NotInstalled(package))
    }
}

/// What a program is shut in. The folder is searched for repositories only at its start, which many never come to.
#[derive(Clone, Debug, Hash)]
pub struct Walls {
    layout: Layout,
    start: PathBuf,
    is_guarded: bool,
    has_host_network: bool,
}

impl Walls {
    /// The launcher's own arguments, and what to hold while it runs.
    pub(crate) fn raise(&self) -> (Vec<OsString>, Option<Arc<Guard>>) {
        let mut layout = self.layout.clone();
        let guard = self.is_guarded.then(|| Guard::of(&self.start, &layout.boundary));
        guard.iter().for_each(|guard| guard.add_rules(&mut layout));
        if cfg!(target_os = "macos") {
            let absent = guard.as_ref().map_or(&[][..], |guard| &guard.absent);
            (seatbelt::arguments(&layout, absent, self.has_host_network), guard)
        } else {
            (bubblewrap::arguments(&layout, &self.start, self.has_host_network), guard)
        }
    }
}

fn attach(layout: &mut Layout, folder: &Attached) -> Result<PathBuf, SandboxError> {
    let real = real_folder(&folder.path, |_| Ok(()))?;
    if layout.is_private(&real) {
        return Err(SandboxError::Private(real));
    }
    layout.set(&folder.path, if folder.writable { Visibility::Writable } else { Visibility::ReadOnly });
    // A command could otherwise make a vault that is missing, or move one out from under its cover.
    for vault in layout.boundary.vaults.clone().iter().filter(|vault| folder.writable && vault.starts_with(&real)) {
        layout.set(&real_folder(vault, osaurus_store::create_private_folder)?, Visibility::Hidden);
        layout.pin_above(vault);
    }
    Ok(real)
}

fn real_folder(path: &Path, prepare: impl FnOnce(&Path) -> io::Result<()>) -> Result<PathBuf, SandboxError> {
    prepare(path)
        .and_then(|()| path.canonicalize())
        .map_err(|source| SandboxError::Folder { path: path.into(), source })
}

fn exports(variables: &BTreeMap<String, String>) -> String {
    let quoted = |text: String| format!("'{}'", text.replace('\'', r"'\''"));
    // With `command`, a name that the shell refuses costs that one variable and not the whole start.
    let lines = variables.iter().map(|(name, value)| format!("command export {}", quoted(format!("{name}={value}"))));
    lines.collect::<Vec<_>>().join("\n")
}
