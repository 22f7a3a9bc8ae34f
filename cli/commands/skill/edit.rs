//! The commands that change skills. Each builds a document like any other.

use std::io;
use std::path::PathBuf;

use clap::Args;
use osaurus_schema::{Document, Map, Section, Span, format, text};
use osaurus_sources::skill::{Files, Package};

use super::{Chosen, require, skill, stored, with_built_in};
use crate::change::ChangeArgs;
use crate::commands::entries::apply;
use crate::context::{Context, is_interactive};
use crate::failure::{Failure, Outcome};
use crate::{documents, output, prompt};

#[derive(Args, Debug)]
pub(crate) struct CreateArgs {
    name: String,

    /// When to use it. The model sees this before it loads the skill [default: asked for]
    #[arg(long, value_name = "TEXT")]
    description: Option<String>,

    /// What the model reads once it loads the skill [default: standard input]
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    instructions: Option<String>,

    /// Read the instructions from a file
    #[arg(long, value_name = "FILE", conflicts_with = "instructions")]
    instructions_file: Option<PathBuf>,

    #[command(flatten)]
    change: ChangeArgs,
}

impl CreateArgs {
    pub(super) fn run(self, context: &Context) -> Outcome {
        let name = format::name(&self.name)
            .map_err(|mistake| Failure::new(format!("the name {}", mistake.problem), mistake.help))?;
        let required = |text: Option<String>, key: &str| {
            let absent = || Failure::new(format!("the skill {name} has no {key}"), format!("add `--{key} TEXT`"));
            text.filter(|text| !text.trim().is_empty()).ok_or_else(absent)
        };
        let description = match self.description {
            None if is_interactive() => prompt::line("When should an agent use it?")?,
            given => given,
        };
        let description = required(description, "description")?;
        let instructions = match (self.instructions, self.instructions_file) {
            (Some(text), _) => text,
            (None, Some(path)) => documents::open(&path)?.text,
            (None, None) => {
                let how = if is_interactive() { "; end them with Ctrl-D on an empty line" } else { "" };
                output::note(&format!("reading the instructions from standard input{how}"));
                osaurus_sources::read_text(io::stdin(), "standard input")?
            }
        };
        let instructions = required(Some(instructions.replace("\r\n", "\n")), "instructions")?;
        let package = Package { name: name.into(), description, instructions, files: Files::new() };
        put(context, self.change, vec![package], "skill create")
    }
}

/// Adds skills, or replaces the whole content of those that exist.
pub(super) fn put(context: &Context, arguments: ChangeArgs, packages: Vec<Package>, command: &str) -> Outcome {
    let (snapshot, mut change) = (context.applier().observe()?, arguments.start(context));
    let at = Span::new(change.problems.sources.add(command, String::new()), 0..0);
    let (mut document, mut replaced) = (Document::default(), Vec::new());
    for mut package in packages {
        if let Some(old) = stored(&snapshot.state, &package.name).map(skill) {
            package.name = old.name().into();
            replaced.extend((Package::of(&old) != package).then(|| old.name()));
        }
        let mut patch = Map::from_iter([("name", package.name.as_str())]);
        package.fill(&mut patch, at);
        document.add(Section::Skills, patch);
    }
    // On a terminal, the plan is shown and confirmed.
    if !replaced.is_empty() && !arguments.is_unasked() && !is_interactive() {
        let message = format!("this would replace what the store has as {}", text::some_of(&replaced, 8));
        return Err(Failure::new(message, "`--dry-run` shows the difference, and `--yes` replaces it"));
    }
    apply(change, document, &snapshot, command)
}

impl Chosen {
    pub(super) fn switch(self, context: &Context, enabled: bool) -> Outcome {
        let (snapshot, mut document) = (context.applier().observe()?, Document::default());
        let known = with_built_in(snapshot.state.clone());
        for name in &self.names {
            let entry = require(&known, name)?;
            // A built-in skill is listed as it was typed, which is how the user's agents will name it.
            let name = if entry.id.is_some() {
                entry.name().into()
            } else {
                format::name(name).unwrap_or(entry.name().into())
            };
            if enabled || entry.id.is_some() {
                let mut patch = Map::from_iter([("name", name)]);
                patch.insert("enabled", enabled);
                document.add(Section::Skills, patch);
            }
        }
        apply(self.change.start(context), document, &snapshot, if enabled { "skill enable" } else { "skill disable" })
    }

    pub(super) fn delete(self, context: &Context) -> Outcome {
        let (snapshot, mut document) = (context.applier().observe()?, Document::default());
        let known = with_built_in(snapshot.state.clone());
        for name in &self.names {
            document.delete(require(&known, name)?.address());
        }
        apply(self.change.start(context), document, &snapshot, "skill delete")
    }
}
