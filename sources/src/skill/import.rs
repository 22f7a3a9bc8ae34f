//! Finds the skills in whatever a user points at.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::fs::File;
use std::path::Path;

use osaurus_schema::keys::Skill;
use osaurus_schema::text;

use super::marketplace::{Location, MANIFEST, Marketplace, Plugin};
use super::tree::{Tree, depth};
use super::{Package, SkillError};
use crate::git::{Client, Remote};
use crate::{read_bytes, read_text};

/// The folders that the Agent Skills format suggests beside a `SKILL.md`.
const USUAL_FOLDERS: [&str; 3] = ["assets", "references", "scripts"];

#[derive(Debug)]
pub struct Import<'a> {
    pub git: &'a Client,
    /// The branch, tag or commit of a repository.
    pub wanted: Option<&'a str>,
    /// The names of the skills or plugins to take. Empty is all.
    pub only: &'a [String],
}

#[derive(Debug, Default)]
pub struct Found {
    pub skills: Vec<Package>,
    /// The names of the skills that `only` left out.
    pub others: Vec<String>,
    /// The names in `only` that nothing has.
    pub unmatched: Vec<String>,
    /// What could not be read. One broken skill does not keep the others from being imported.
    pub skipped: Vec<SkillError>,
    pub notes: Vec<String>,
}

impl Import<'_> {
    /// `from` is a file, a folder, `OWNER/REPO` on GitHub, or a git URL.
    pub fn find(&self, from: &str) -> Result<Found, SkillError> {
        let (path, mut found) = (Path::new(from), Found { unmatched: self.only.to_vec(), ..Found::default() });
        let is_bare_repository = path.join("HEAD").is_file() && path.join("objects").is_dir();
        if path.is_dir() && !is_bare_repository && self.wanted.is_none() {
            self.search(&Tree::of_folder(path, from)?, &mut found)?;
        } else if path.is_dir() {
            self.search(&self.fetch(&Remote::new(from, self.wanted, Path::new("."))?)?, &mut found)?;
        } else if path.exists() {
            self.file(path, from, &mut found)?;
        } else {
            self.search(&self.fetch(&remote(from, self.wanted)?)?, &mut found)?;
        }
        if found.skills.is_empty() && found.others.is_empty() {
            return Err(found.skipped.into_iter().next().unwrap_or(SkillError::NoSkill { place: from.into() }));
        }
        Ok(found)
    }

    fn fetch(&self, remote: &Remote) -> Result<Tree, SkillError> {
        Tree::of_commit(self.git.fetch(remote)?, remote)
    }

    /// Files are told apart by content, since an archive may well be called `.skill`.
    fn file(&self, path: &Path, place: &str, found: &mut Found) -> Result<(), SkillError> {
        let bytes = read_bytes(File::open(path).map_err(|error| SkillError::unreadable(place, error))?, place)?;
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        if bytes.starts_with(b"PK") {
            let tree = Tree::of_archive(bytes, place, &stem)?;
            let folders = tree.skills_in("");
            for folder in folders.iter().take_while(|folder| depth(folder) == depth(&folders[0])) {
                self.offer(tree.package(folder), None, found);
            }
            return Ok(());
        }
        let real = dunce::canonicalize(path).unwrap_or_else(|_| path.to_owned());
        let (folder, content) = (real.parent().unwrap_or(&real), read_text(bytes.as_slice(), place)?);
        if path.file_name() == Path::new(MANIFEST).file_name() {
            let top = folder.parent().filter(|_| real.ends_with(MANIFEST)).unwrap_or(folder);
            let tree = Tree::of_folder(top, &top.to_string_lossy())?;
            self.plugins(&Marketplace::read(&bytes, place)?, &tree, found);
        } else if content.trim_start().starts_with('{') || path.extension().is_some_and(|ending| ending == "json") {
            let (skill, absent) = Package::read_app_export(&content, place)?;
            let files = text::count(absent, "file");
            found
                .notes
                .extend((absent > 0).then(|| format!("{place} names {files} that it does not hold; a .zip would")));
            self.offer(Ok(skill), None, found);
        } else {
            let is_main = stem.eq_ignore_ascii_case("skill");
            // It may be lying in a folder of downloads, so its neighbours are not taken unasked.
            if is_main && USUAL_FOLDERS.iter().any(|usual| folder.join(usual).is_dir()) {
                found.notes.push(format!("only {place} is read; import its folder to take the other files too"));
            }
            let name = if is_main { folder.file_name().unwrap_or_default().to_string_lossy() } else { stem };
            self.offer(Package::read_main_file(&bytes, place, &name), None, found);
        }
        Ok(())
    }

    fn search(&self, tree: &Tree, found: &mut Found) -> Result<(), SkillError> {
        match tree.file(MANIFEST)? {
            Some(bytes) => self.plugins(&Marketplace::read(&bytes, &tree.place_of(MANIFEST))?, tree, found),
            None => tree.skills_in("").iter().for_each(|folder| self.offer(tree.package(folder), None, found)),
        }
        Ok(())
    }

    fn plugins(&self, marketplace: &Marketplace, tree: &Tree, found: &mut Found) {
        let mut plugins: Vec<_> =
            marketplace.plugins.iter().map(|plugin| (plugin, marketplace.locate(plugin))).collect();
        // A marketplace can name hundreds of repositories, so those that `only` may not need come last.
        let is_last_resort = |(plugin, location): &(&Plugin, Location<'_>)| {
            !matches!(location, Location::Here { .. }) && !self.is_named(&plugin.name)
        };
        plugins.sort_by_key(is_last_resort);
        let mut fetched = HashMap::new();
        for entry @ (plugin, location) in &plugins {
            if is_last_resort(entry) && !self.only.is_empty() && found.unmatched.is_empty() {
                break;
            }
            let taken = match *location {
                Location::Here { ref folder } => self.plugin(plugin, tree, folder, found),
                Location::Repository { url, wanted, folder } => remote(url, wanted).and_then(|remote| {
                    let tree = match fetched.entry(remote) {
                        Entry::Occupied(known) => known.into_mut(),
                        Entry::Vacant(new) => self.fetch(new.key()).map(|tree| new.insert(tree))?,
                    };
                    self.plugin(plugin, tree, folder, found)
                }),
                Location::Unsupported(kind) => Err(SkillError::malformed(
                    format!("the plugin {}", plugin.name),
                    format!("comes from `{kind}`, which is not a git repository"),
                    "download it, and import its folder",
                )),
            };
            found.skipped.extend(taken.err());
        }
    }

    fn plugin(&self, plugin: &Plugin, tree: &Tree, folder: &str, found: &mut Found) -> Result<(), SkillError> {
        plugin.skills(tree, folder)?.iter().for_each(|skill| self.offer(tree.package(skill), Some(plugin), found));
        Ok(())
    }

    fn is_named(&self, name: &str) -> bool {
        self.only.iter().any(|only| Skill::slug_of(only) == Skill::slug_of(name))
    }

    fn offer(&self, skill: Result<Package, SkillError>, plugin: Option<&Plugin>, found: &mut Found) {
        let skill = match skill {
            Ok(skill) => skill,
            Err(error) => return found.skipped.push(error),
        };
        let names = [Some(&skill.name), plugin.map(|plugin| &plugin.name)];
        if !self.only.is_empty() && !names.iter().flatten().any(|name| self.is_named(name)) {
            return found.others.push(skill.name);
        }
        found.unmatched.retain(|only| !names.iter().flatten().any(|name| Skill::slug_of(name) == Skill::slug_of(only)));
        let slug = skill.slug();
        match found.skills.iter().find(|earlier| earlier.slug() == slug) {
            None => found.skills.push(skill),
            Some(earlier) if *earlier == skill => {}
            Some(_) => found.notes.push(format!("two different skills are named {}; the first is taken", skill.name)),
        }
    }
}

/// A URL, an absolute path, or `OWNER/REPO` on GitHub.
fn remote(text: &str, wanted: Option<&str>) -> Result<Remote, SkillError> {
    let is_word = |word: &str| !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
    let is_file =
        Path::new(text).extension().is_some_and(|ending| ["md", "json", "zip"].iter().any(|it| ending == *it));
    let url = match text.trim_start_matches("github.com/").split_once('/') {
        _ if Remote::is_url(text) || Path::new(text).is_absolute() && Path::new(text).is_dir() => text.to_owned(),
        // A path into a folder that exists is mistyped, and not a repository of somebody with that folder's name.
        Some((owner, _)) if text.starts_with(owner) && Path::new(owner).is_dir() => {
            return Err(SkillError::NoSuchSource { text: text.into() });
        }
        Some((owner, name)) if is_word(owner) && !owner.contains('.') && is_word(name) && !is_file => {
            format!("https://github.com/{owner}/{}.git", name.trim_end_matches(".git"))
        }
        _ => return Err(SkillError::NoSuchSource { text: text.into() }),
    };
    Ok(Remote::new(&url, wanted, Path::new("."))?)
}
