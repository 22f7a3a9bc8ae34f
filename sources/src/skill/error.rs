use std::io;

use crate::FileError;
use crate::git::GitError;

/// Each `place` names a file or a folder, with the archive or repository that holds it.
#[derive(Debug, thiserror::Error)]
pub enum SkillError {
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    Git(#[from] GitError),
    #[error("{place} has no SKILL.md")]
    NoSkill { place: String },
    #[error("{text} is not a file, a folder, OWNER/REPO or a git URL")]
    NoSuchSource { text: String },
    #[error("{place} leads outside {bounds}")]
    Escapes { place: String, bounds: &'static str },
    #[error("{place} is a link that leads nowhere, in a circle, or through more than 16 links")]
    BrokenLink { place: String },
    #[error("{place} {excess}")]
    TooLarge { place: String, excess: String },
    #[error("{place} {problem}")]
    Malformed { place: String, problem: String, help: &'static str },
    #[error("{place} is not pinned in osaurus.lock, and --locked forbids pinning it")]
    NotPinned { place: String },
    #[error("the content of {place} differs from its hash in osaurus.lock")]
    HashDiffers { place: String, pinned: String, found: String },
}

impl SkillError {
    pub(super) fn malformed(place: impl Into<String>, problem: impl Into<String>, help: &'static str) -> Self {
        Self::Malformed { place: place.into(), problem: problem.into(), help }
    }

    pub(super) fn unreadable(name: impl Into<String>, source: impl Into<io::Error>) -> Self {
        FileError::Unreadable { name: name.into(), source: source.into() }.into()
    }

    pub fn hint(&self) -> String {
        match self {
            Self::File(error) => error.hint(),
            Self::Git(GitError::TooLarge { .. }) => "keep the skill in a smaller repository, or in a folder",
            Self::Git(error) => error.hint(),
            Self::NoSkill { .. } => "name the folder that holds the skill's SKILL.md",
            Self::NoSuchSource { .. } => "check the path; a skill is a SKILL.md, its folder, a .json or a .zip",
            Self::Escapes { .. } | Self::BrokenLink { .. } => "put the file itself inside, or remove the entry",
            Self::TooLarge { .. } => "keep each skill in a folder of its own, with only what an agent needs",
            Self::Malformed { help, .. } => help,
            Self::NotPinned { .. } => "run `osaurus config lock`, and commit osaurus.lock",
            Self::HashDiffers { pinned, found, .. } => {
                return format!(
                    "the pin says {pinned:.19}… and the content is {found:.19}…, so the lockfile or the cache was \
                     edited; restore it, or review the skill and run `osaurus config lock --update`"
                );
            }
        }
        .into()
    }
}
