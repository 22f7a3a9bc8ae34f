//! Which of the host's files a sandbox shows. They keep their paths inside.

use std::collections::BTreeMap;
use std::hash::{Hash, Hasher};
use std::path::{Path, PathBuf};

use crate::Boundary;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Visibility {
    Hidden,
    ReadOnly,
    Writable,
}

/// The deepest rule above a path decides. Without one it is hidden.
#[derive(Clone, Debug)]
pub(super) struct Layout {
    /// By real path, and so with each folder before what it holds.
    rules: BTreeMap<PathBuf, Visibility>,
    /// The symbolic links on the way to what is shown, such as `/bin` to `usr/bin`.
    links: BTreeMap<PathBuf, PathBuf>,
    pub(super) boundary: Boundary,
}

/// The boundary shows in the rules.
impl Hash for Layout {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (&self.rules, &self.links).hash(state);
    }
}

impl Layout {
    /// The user's home and the vaults stay hidden even where a folder around them is shown.
    pub(super) fn hiding(boundary: Boundary) -> Self {
        let private = boundary.user_home.iter().chain(&boundary.vaults).filter(|path| path.exists());
        let rules = private.map(|path| (path.clone(), Visibility::Hidden)).collect();
        Self { rules, links: BTreeMap::new(), boundary }
    }

    pub(super) fn is_private(&self, real: &Path) -> bool {
        self.boundary.is_private(real)
    }

    pub(super) fn set(&mut self, path: &Path, visibility: Visibility) {
        if let Ok(real) = path.canonicalize() {
            self.note_links(path);
            self.rules.insert(real, visibility);
        }
    }

    /// Like [`Self::set`], but opens nothing: it takes only what is writable already, and follows no link.
    pub(super) fn restrict(&mut self, real: &Path, visibility: Visibility) {
        if self.visibility(real) == Visibility::Writable && real.canonicalize().is_ok_and(|it| it == real) {
            self.rules.insert(real.into(), visibility);
        }
    }

    /// Keeps the folders above `real` from being moved aside, which a folder with a rule of its own cannot be.
    pub(super) fn pin_above(&mut self, real: &Path) {
        real.ancestors().skip(1).for_each(|above| self.restrict(above, Visibility::Writable));
    }

    /// Makes `path` readable if it exists and is not private. Tells whether it was hidden until now.
    pub(super) fn show(&mut self, path: &Path) -> bool {
        let Some(real) = path.canonicalize().ok().filter(|real| !self.is_private(real)) else { return false };
        self.note_links(path);
        self.visibility(&real) == Visibility::Hidden && self.rules.insert(real, Visibility::ReadOnly).is_none()
    }

    /// Like [`Self::show`], but the user's home may lie inside, as a service account's does in `/opt`.
    pub(super) fn show_system(&mut self, path: &Path) {
        match path.canonicalize() {
            Ok(real) if self.visibility(&real) != Visibility::Hidden => self.note_links(path),
            Ok(real) if !self.rules.contains_key(&real) => self.set(path, Visibility::ReadOnly),
            _ => {}
        }
    }

    pub(super) fn visibility(&self, real: &Path) -> Visibility {
        real.ancestors().find_map(|folder| self.rules.get(folder).copied()).unwrap_or(Visibility::Hidden)
    }

    /// In the order in which they apply, without those that hide what is hidden anyway.
    pub(super) fn rules(&self) -> impl Iterator<Item = (&Path, Visibility)> {
        let is_in_sight = |path: &Path| path.parent().is_some_and(|up| self.visibility(up) != Visibility::Hidden);
        let rules = self.rules.iter().map(|(path, visibility)| (path.as_path(), *visibility));
        rules.filter(move |(path, visibility)| *visibility != Visibility::Hidden || is_in_sight(path))
    }

    /// The links that no rule shows, with their targets.
    pub(super) fn missing_links(&self) -> impl Iterator<Item = (&PathBuf, &PathBuf)> {
        self.links.iter().filter(|(link, _)| self.visibility(link) == Visibility::Hidden)
    }

    fn note_links(&mut self, path: &Path) {
        let as_link = |step: &Path| {
            let target = step.read_link().ok()?;
            let folder = step.parent()?.canonicalize().ok()?;
            Some((folder.join(step.file_name()?), folder.join(&target), target))
        };
        for (link, next, target) in path.ancestors().filter_map(as_link) {
            if self.links.insert(link, target).is_none() {
                self.note_links(&next);
            }
        }
    }
}
