//! The Orchestrator's way into the same planner and applier that the command line uses.

use osaurus_applier::{ApplyError, Goal, Planned, Request};
use osaurus_planner::render;
use osaurus_schema::export::{self, Format, Options, Tree, reference};
use osaurus_schema::{Diagnostics, SourceMap};
use osaurus_store::Library;
use osaurus_tools::{ToolError, Typed};
use schemars::JsonSchema;
use serde::Deserialize;

use super::inspect::top_level_key;
use super::templates::{self, Overrides};
use crate::RunError;
use crate::worker::Worker;

const LARGEST_DOCUMENT: usize = 512 << 10;
const EITHER: &str = "give either `yaml`, with any `prune`, or `template`, with any `overrides`";

pub(super) struct Config<'a>(pub(super) &'a Worker<'a>);

/// List the keys or the templates, export the configuration, or plan or apply a document. Apply asks the user.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Arguments {
    action: Action,
    /// The document. Absent keys stay as they are, and entries match by name.
    yaml: Option<String>,
    /// In place of `yaml`: make a new agent from this template.
    template: Option<String>,
    overrides: Option<Overrides>,
    /// For `schema` and `export`: only these sections.
    sections: Option<Vec<String>>,
    /// Also delete what a section in the document does not list.
    prune: Option<bool>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Action {
    Schema,
    Export,
    Plan,
    Apply,
    Templates,
}

impl Typed for Config<'_> {
    const NAME: &'static str = "osaurus_config";
    type Arguments = Arguments;

    async fn run(&self, arguments: Arguments) -> Result<String, ToolError> {
        let Arguments { action, yaml, template, overrides, sections, prune } = arguments;
        let sections: Vec<_> = sections.iter().flatten().map(|scope| top_level_key(scope)).collect::<Result<_, _>>()?;
        let is_wanted = |key: &str| sections.is_empty() || sections.contains(&key);
        match action {
            Action::Schema if sections.is_empty() => {
                Ok(reference::outline() + "\nAsk again with `sections` for the keys inside a section.")
            }
            Action::Schema => Ok(reference::yaml_of(is_wanted)),
            Action::Export => self.export(is_wanted),
            Action::Templates => Ok(templates::list(&self.library()?)),
            Action::Plan | Action::Apply => {
                let yaml = match (yaml, template, overrides) {
                    (Some(yaml), None, None) => yaml,
                    // With `prune`, a document of one agent would delete all the others.
                    (None, Some(template), overrides) if prune != Some(true) => {
                        let state = self.0.run.runtime.applier().observe().map_err(RunError::from)?.state;
                        templates::document(&self.library()?, &state, &template, overrides.unwrap_or_default())?
                    }
                    _ => return Err(ToolError::Arguments(EITHER.into())),
                };
                let (request, planned, warnings) = self.plan(&yaml, prune.unwrap_or_default())?;
                let result = match action {
                    Action::Apply => super::apply::apply(self.0, &request, planned)?,
                    _ => render::text(&planned.plan, false) + "This was only a plan. Nothing has been written.",
                };
                Ok(warnings + &result)
            }
        }
    }
}

impl Config<'_> {
    fn library(&self) -> Result<Library, RunError> {
        Ok(self.0.run.runtime.applier().library()?)
    }

    fn export(&self, is_wanted: impl Fn(&str) -> bool) -> Result<String, ToolError> {
        let state = self.0.run.runtime.applier().observe().map_err(RunError::from)?.state;
        let mut tree = export::state(&state, &Options { minimal: true, ..Options::default() }).tree;
        if let Tree::Map(sections) = &mut tree {
            sections.retain(|(key, _)| is_wanted(key));
        }
        tree.write(Format::Yaml).map_err(|error| ToolError::Failed(error.to_string()))
    }

    /// The plan and its warnings. Mistakes go back to the model, so that it can correct them.
    fn plan(&self, yaml: &str, prune: bool) -> Result<(Request, Planned, String), ToolError> {
        if yaml.len() > LARGEST_DOCUMENT {
            return Err(ToolError::Arguments(format!(
                "`yaml` is over {} KiB; apply it in parts",
                LARGEST_DOCUMENT >> 10
            )));
        }
        let (mut sources, mut diagnostics) = (SourceMap::default(), Diagnostics::default());
        let document = osaurus_sources::load_pasted(yaml, &mut sources, &mut diagnostics);
        let invalid = |found: &Diagnostics| ToolError::Failed(describe(found, &sources) + "Nothing was written.");
        let document = document.ok_or_else(|| invalid(&diagnostics))?;
        templates::check(&self.library()?, &document)?;
        let request = Request { goal: Goal::Document { document, prune }, policy: None };
        let applier = self.0.run.runtime.applier();
        match applier.plan(&request, &applier.observe().map_err(RunError::from)?, &mut diagnostics) {
            Ok(planned) if let Some(refusal) = planned.plan.named_file() => Err(ToolError::Failed(refusal)),
            Ok(planned) => Ok((request, planned, describe(&diagnostics, &sources))),
            Err(ApplyError::Invalid(found)) => Err(invalid(&found)),
            Err(error) => Err(RunError::from(error).into()),
        }
    }
}

fn describe(diagnostics: &Diagnostics, sources: &SourceMap) -> String {
    diagnostics.lines(sources).into_iter().map(|line| line + "\n").collect()
}
