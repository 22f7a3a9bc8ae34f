//! Reading the document under test. A replay runs no git, and has those skills from beside the recordings.

use std::path::{Path, PathBuf};

use osaurus_runtime::testing::{GitSkills, Recordings};
use osaurus_schema::Document;
use osaurus_sources::skill::Lockfile;
use osaurus_sources::{Input, Options};

use super::TestArgs;
use crate::context::Context;
use crate::documents::{self, Read};
use crate::failure::{Failure, Outcome};
use crate::problems::Problems;

pub(super) struct Subject {
    inputs: Vec<Input>,
    /// They fetch nothing.
    options: Options,
    pub(super) recordings: Recordings,
}

impl Subject {
    pub(super) fn open(arguments: &TestArgs) -> Outcome<Self> {
        let inputs = arguments.documents.open()?;
        let recordings = Recordings(arguments.recordings.clone().unwrap_or_else(|| usual_folder(&inputs)));
        arguments.junit.iter().chain([&recordings.0]).try_for_each(|path| documents::refuse_stray_link(path))?;
        Ok(Self { inputs, options: arguments.documents.options(None)?, recordings })
    }

    pub(super) fn title(&self) -> &str {
        self.inputs.last().map_or("", |input| &input.name)
    }

    pub(super) fn fetch(&self, arguments: &TestArgs, context: &Context, problems: &mut Problems) -> Outcome<Read> {
        let options = Options { fetching: Some(arguments.pins.fetching(context)), ..self.options.clone() };
        documents::read(self.inputs.clone(), &options, problems)
    }

    /// The document as it was recorded, and whether it has skills from git.
    pub(super) fn recall(&self, problems: &mut Problems) -> Outcome<(Document, bool)> {
        let mut document = documents::read(self.inputs.clone(), &self.options, problems)?.document;
        let has_git_skills = !problems.diagnostics.has_errors() && GitSkills::are_needed(&document);
        if has_git_skills {
            self.recordings.git_skills()?.supply(&mut document, &self.pins()?).map_err(|skill| {
                let message =
                    format!("the recordings are stale: the source of the skill {skill}, or osaurus.lock, changed");
                Failure::new(message, "run the tests with `--record`")
            })?;
        }
        Ok((document, has_git_skills))
    }

    /// Keeps the skills that `fetched` has from git. Its pins must be written by now.
    pub(super) fn keep_git_skills(&self, fetched: &Document) -> Outcome<()> {
        let without_git = documents::read(self.inputs.clone(), &self.options, &mut Problems::default())?.document;
        let skills = GitSkills::of(&without_git, fetched, &self.pins()?);
        super::write(&self.recordings.git_skills_path()?, &skills.to_yaml()?)
    }

    fn pins(&self) -> Outcome<String> {
        let named: Vec<_> = self.inputs.iter().map(|input| input.path.clone()).collect();
        Ok(Lockfile::open(&named, &self.options.working_folder)?.write()?)
    }
}

/// In `base.yaml prod.yaml`, the last file tells this use from `base.yaml dev.yaml`.
fn usual_folder(inputs: &[Input]) -> PathBuf {
    let mut files = inputs.iter().filter(|input| input.path.is_some()).map(|input| Path::new(&input.name));
    let beside = files.clone().next().and_then(Path::parent).unwrap_or(Path::new(""));
    beside.join("recordings").join(files.next_back().and_then(Path::file_stem).unwrap_or("stdin".as_ref()))
}
