//! What the programs on `PATH` need in order to run, wherever they are installed.

use std::path::{Path, PathBuf};

use osaurus_store::Environment;

use super::layout::Layout;
use crate::process::search_path;

/// Those that exist are shown. `/etc/resolv.conf` is named because it is often a link into `/run`.
pub(super) const SYSTEM: &[&str] = &[
    "/usr",
    "/bin",
    "/sbin",
    "/lib",
    "/lib32",
    "/lib64",
    "/etc",
    "/etc/resolv.conf",
    "/opt",
    "/snap",
    "/nix/store",
    "/gnu/store",
    "/run/current-system",
    "/System/Library",
    "/System/Cryptexes",
    "/System/Volumes/Preboot",
    "/Applications/Xcode.app",
    "/Library/Apple",
    "/Library/Developer",
    "/Library/Frameworks",
    "/private/var/db/timezone",
    "/private/var/select",
];

/// Homebrew keeps the user's databases here, inside what is shown.
pub(super) const DATA: &[&str] = &["/opt/homebrew/var", "/usr/local/var"];

/// What an installation keeps beside its `bin`. Only these are shown, and never the whole of it, since that is also
/// where tools keep their credentials: `~/.cargo/credentials.toml`, or `etc/npmrc` under nvm.
const BESIDE_BIN: &[&str] =
    &["lib", "lib64", "libexec", "include", "ssl", "pyvenv.cfg", "versions", "version", "plugins", "Cellar", "opt"];

/// Shows `program`, the folders on the user's `PATH`, and their toolchains. Gives the variables by which those that
/// would look under `HOME` find themselves.
pub(super) fn show(layout: &mut Layout, environment: &Environment, program: &Path) -> Vec<(String, String)> {
    let mut finder = Finder { layout, user_home: environment.home.as_deref() };
    search_path(environment, "PATH").for_each(|folder| finder.folder(&folder));
    finder.program(program);

    let rustup = environment.get("RUSTUP_HOME").map_or_else(|| environment.expand("~/.rustup"), PathBuf::from);
    // rustup refuses to start where it can neither find nor create `update-hashes`.
    for part in ["toolchains", "settings.toml", "update-hashes"] {
        layout.show(&rustup.join(part));
    }
    rustup.is_dir().then(|| ("RUSTUP_HOME".into(), rustup.to_string_lossy().into())).into_iter().collect()
}

struct Finder<'a> {
    layout: &'a mut Layout,
    user_home: Option<&'a Path>,
}

impl Finder<'_> {
    /// A folder of programs. Links in it lead to other installations, as those of pipx and of a virtual environment do.
    fn folder(&mut self, folder: &Path) {
        if !self.layout.show(folder) {
            return;
        }
        if let Some(prefix) = folder.canonicalize().ok().as_deref().filter(|real| is_bin(real)).and_then(Path::parent) {
            self.installation(prefix);
        }
        let entries = folder.read_dir().into_iter().flatten().flatten();
        for link in entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_symlink())) {
            self.program(&link.path());
        }
    }

    fn installation(&mut self, prefix: &Path) {
        // `~/bin` has no installation around it, and `~/.local/share` holds every application's data.
        if self.user_home.and_then(|home| home.canonicalize().ok()).is_some_and(|home| home == prefix) {
            return;
        }
        let share = (!prefix.ends_with(".local")).then_some(&"share");
        for part in BESIDE_BIN.iter().chain(share) {
            self.layout.show(&prefix.join(part));
        }
    }

    fn program(&mut self, path: &Path) {
        let Some(real) = path.canonicalize().ok().filter(|real| which::which(real).is_ok()) else { return };
        for folder in [path, &real].into_iter().filter_map(Path::parent).filter(|folder| is_bin(folder)) {
            self.folder(folder);
        }
        self.layout.show(path);
    }
}

fn is_bin(folder: &Path) -> bool {
    folder.ends_with("bin") || folder.ends_with("shims")
}
