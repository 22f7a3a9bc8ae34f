use clap::Args;
use osaurus_schema::{name, text};
use osaurus_sources::git::GitError;
use osaurus_sources::skill::{Found, Import, Package, SkillError};

use super::edit;
use crate::change::ChangeArgs;
use crate::context::{Context, is_interactive};
use crate::failure::{Failure, Outcome};
use crate::{checklist, output};

#[derive(Args, Debug)]
pub(crate) struct ImportArgs {
    /// A SKILL.md, the apps' .json, a .zip, a folder, or a git repository
    #[arg(value_name = "FILE|DIR|OWNER/REPO|GIT_URL")]
    from: String,

    /// Take only this skill, or this plugin's skills; repeatable [default: those you tick, or else all]
    #[arg(long, value_name = "NAME")]
    only: Vec<String>,

    /// The repository's branch, tag or commit [default: its default branch]
    #[arg(long = "ref", value_name = "REF")]
    wanted: Option<String>,

    #[command(flatten)]
    change: ChangeArgs,
}

impl ImportArgs {
    pub(super) fn run(self, context: &Context) -> Outcome {
        let import = Import { git: &context.git(), wanted: self.wanted.as_deref(), only: &self.only };
        let Found { mut skills, others, unmatched, skipped, notes } =
            import.find(&self.from).map_err(|error| match error {
                SkillError::Git(GitError::NoSuchRef { .. }) => {
                    Failure::new(error.to_string(), "name one with `--ref`; `git ls-remote` lists what it has")
                }
                _ => error.into(),
            })?;
        skipped.iter().for_each(|error| output::warn(&format!("skipped: {error}")));
        notes.iter().for_each(|note| output::note(note));
        if let Some(wanted) = unmatched.first() {
            let names: Vec<_> = others.iter().chain(skills.iter().map(|skill| &skill.name)).collect();
            let all = || format!("it has {}", text::some_of(&names, 20));
            let hint = name::nearest(wanted, &names).map_or_else(all, |near| format!("did you mean {near}?"));
            return Err(Failure::new(format!("there is no skill named {wanted} to import"), hint));
        }
        if skills.len() > 1 && self.only.is_empty() && is_interactive() && !self.change.is_unasked() {
            let label =
                |skill: &Package| format!("{}: {}", skill.name, skill.description.lines().next().unwrap_or_default());
            let mut ticked =
                checklist::tick("Import which skills?", &skills.iter().map(label).collect::<Vec<_>>())?.into_iter();
            skills.retain(|_| ticked.next() == Some(true));
        }
        edit::put(context, self.change, skills, "skill import")
    }
}
