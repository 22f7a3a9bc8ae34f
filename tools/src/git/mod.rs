//! What in an attached folder tells the user's own git to run a program, which it would do outside the sandbox.

mod config;

use std::collections::{BTreeSet, VecDeque};
use std::iter::successors;
use std::path::{Path, PathBuf};

use self::config::{Config, text};
use crate::boundary::{Boundary, real_path};

/// The search goes breadth first, so these are the nearest.
const MOST_FOLDERS: usize = 10_000;
/// Each takes several mounts, and bubblewrap takes 9,000 arguments.
const MOST_REPOSITORIES: usize = 200;
/// Linux follows no more on one path.
const MOST_LINKS: usize = 40;

/// The hooks and settings of the repositories in one folder, by their real paths. Not all of them exist.
#[derive(Debug)]
pub(crate) struct Controls(BTreeSet<PathBuf>);

impl Controls {
    /// `folder` is a real path.
    pub(crate) fn of(folder: &Path, boundary: &Boundary) -> Self {
        let (home, mut users) = (boundary.user_home.as_deref(), Config::default());
        boundary.git_settings.iter().for_each(|file| users.read(file, home));

        // A repository around the folder may keep its hooks inside it.
        let around = folder.ancestors().skip(1).filter(|above| above.join(".git").exists()).map(Path::to_owned);
        let repositories = around.chain(repositories_in(folder, boundary));
        let named = repositories.flat_map(|top| controls_of(&top, users.clone(), home)).chain(users.files.clone());
        // A link's target may not exist yet.
        let target = |link: &PathBuf| Some(link.with_file_name("").join(link.read_link().ok()?));
        let real = named.flat_map(|path| successors(Some(path), target).take(MOST_LINKS)).map(|path| real_path(&path));
        Self(real.filter(|path| path != folder && path.starts_with(folder) && !boundary.is_private(path)).collect())
    }

    pub(crate) fn paths(&self) -> impl Iterator<Item = &Path> {
        self.0.iter().map(PathBuf::as_path)
    }
}

/// Whether git takes a folder for a repository's own, given what it `has`.
pub(crate) fn is_git_folder(has: impl Fn(&str) -> bool) -> bool {
    has("HEAD") && (has("objects") && has("refs") || has("commondir"))
}

/// Work trees, and git's own folders that no `.git` beside them stands for: submodules', linked trees' and bare ones.
fn repositories_in(folder: &Path, boundary: &Boundary) -> Vec<PathBuf> {
    let (mut found, mut ahead, mut seen) = (Vec::new(), VecDeque::from([folder.to_owned()]), 0);
    while let Some(folder) = ahead.pop_front().filter(|_| seen < MOST_FOLDERS && found.len() < MOST_REPOSITORIES) {
        seen += 1;
        let entries: Vec<_> = folder.read_dir().into_iter().flatten().flatten().collect();
        let has = |name: &str| entries.iter().any(|entry| entry.file_name() == name);
        let is_gits = folder.ends_with(".git") || is_git_folder(has);
        let inner = entries.iter().filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
        ahead.extend(inner.map(std::fs::DirEntry::path).filter(|path| {
            let may_hold_one = !is_gits || [".git", "modules", "worktrees"].iter().any(|name| path.ends_with(name));
            may_hold_one && !path.ends_with("node_modules") && !boundary.is_private(path)
        }));
        if has(".git") || is_gits && !folder.ends_with(".git") {
            found.push(folder);
        }
    }
    found
}

/// `top` is a work tree or one of git's own folders, and `config` has the user's settings.
fn controls_of(top: &Path, mut config: Config, home: Option<&Path>) -> Vec<PathBuf> {
    let pointer = |file: &Path| Some(file.with_file_name("").join(text(file)?.trim_start_matches("gitdir:").trim()));
    let dot_git = top.join(".git");
    let own = if dot_git.exists() { pointer(&dot_git).unwrap_or(dot_git) } else { top.into() };
    let common = pointer(&own.join("commondir")).unwrap_or_else(|| own.clone());
    // Its own is read too, lest a `commondir` that a command has left hide it.
    for folder in [&own, &common] {
        config.read(&folder.join("config"), home);
    }
    if config.is_per_work_tree || own.join("config.worktree").exists() {
        config.read(&own.join("config.worktree"), home);
    }
    let hooks: Vec<_> =
        config.hooks.iter().map(|path| top.join(path)).chain([&own, &common].map(|it| it.join("hooks"))).collect();
    // A hook is often a link to a script in the work tree.
    let scripts = hooks.iter().flat_map(|hooks| hooks.read_dir().into_iter().flatten().flatten());
    let mut controls: Vec<_> = scripts.map(|hook| hook.path()).filter(|hook| hook.is_symlink()).collect();
    controls.extend(hooks.into_iter().chain(config.files).chain([own.join("commondir")]));
    controls.extend([own.join("gitdir"), top.join(".git")].into_iter().filter(|file| file.is_file()));
    controls
}
