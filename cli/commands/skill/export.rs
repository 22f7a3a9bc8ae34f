use std::path::{Path, PathBuf};

use clap::Args;
use osaurus_schema::keys::Skill;
use osaurus_schema::{Section, State};
use osaurus_sources::skill::Package;
use osaurus_sources::skill::folder::{self, Permission};

use super::{require, skill, with_built_in};
use crate::context::{Context, is_interactive};
use crate::failure::{Failure, Outcome, Status};
use crate::{output, prompt};

#[derive(Args, Debug)]
pub(crate) struct ExportArgs {
    /// The skills to write [default: all that the store has]
    #[arg(value_name = "NAME")]
    names: Vec<String>,

    /// The folder in which each skill gets a folder of its own
    #[arg(short, long, value_name = "DIR", default_value = ".")]
    output: PathBuf,

    /// Replace a skill's folder that exists, without asking
    #[arg(short, long)]
    yes: bool,
}

impl ExportArgs {
    pub(super) fn run(self, context: &Context) -> Outcome {
        let state = context.applier().observe()?.state;
        let skills: Vec<Skill> = if self.names.is_empty() {
            state.all().collect()
        } else {
            let known = with_built_in(state);
            self.names.iter().map(|name| require(&known, name).map(skill)).collect::<Outcome<_>>()?
        };
        if skills.is_empty() {
            return Err(Failure::new(
                "the store has no skills",
                "name a built-in one; `osaurus skill list` shows them",
            ));
        }
        for skill in &skills {
            let (path, package) = (self.output.join(skill.slug().as_str()), Package::of(skill));
            let is_in_the_way =
                folder::is_only_a_skill(&path) && !folder::holds(&path, &package.to_files()) && !self.yes;
            if is_in_the_way && !agrees_to_replace(&path)? {
                let message = format!("{} exists, with other content", path.display());
                return Err(Failure::new(message, "add `--yes` to replace it, or name another folder with `-o`"));
            }
            write(&path, &package)?;
            if let Some(excess) = package.excess() {
                output::warn(&format!("{} {excess}, so it cannot be imported again", path.display()));
            }
            output::done(&path.to_string_lossy())?;
        }
        Ok(Status::Done)
    }
}

/// Writes skills under `folder`, and makes `state` name them by `path`, starting with `written_as`. Gives their number.
///
/// A built-in skill needs no folder, and one that a folder cannot hold exactly stays in the document.
pub(crate) fn split(state: &mut State, folder: &Path, written_as: &str) -> Outcome<usize> {
    let mut count = 0;
    for (_, entry) in state.iter_mut().filter(|(address, _)| address.section == Section::Skills) {
        let package = Package::of(&skill(entry));
        if skill(entry).is_built_in() || !package.survives_as_folder() {
            continue;
        }
        let path = folder.join(package.slug());
        // The folder that a skill came from may say more than the store keeps, such as its license.
        if !folder::reads_as(&path, &package) {
            if folder::is_only_a_skill(&path) && !agrees_to_replace(&path)? {
                let message = format!("{} exists, with other content", path.display());
                return Err(Failure::new(message, "import it to keep its edits, or delete it, and export again"));
            }
            write(&path, &package)?;
        }
        Skill::CONTENT.iter().for_each(|key| drop(entry.value.remove(key)));
        entry.value.insert("path", format!("{written_as}/{}", package.slug()).as_str());
        count += 1;
    }
    Ok(count)
}

fn agrees_to_replace(path: &Path) -> Outcome<bool> {
    Ok(is_interactive() && prompt::confirm(&format!("Replace {}?", path.display()))?)
}

fn write(path: &Path, package: &Package) -> Outcome<()> {
    let is_free =
        path.read_dir().map_or_else(|_| path.symlink_metadata().is_err(), |mut entries| entries.next().is_none());
    if !is_free && !folder::is_only_a_skill(path) {
        return Err(Failure::new(
            format!("{} exists, and is not just a skill's folder", path.display()),
            "move it, or export elsewhere",
        ));
    }
    folder::replace(path, &package.to_files(), Permission::Writable)
        .map_err(|error| Failure::cannot_write(path, &error))
}
