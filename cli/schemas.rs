//! The JSON Schemas that a command is given: a policy, or the shape of an answer.

use std::path::{Path, PathBuf};

use clap::Args;
use osaurus_planner::Policy;
use osaurus_schema::{Diagnostic, Value, read, syntax};
use osaurus_sources::Input;

use crate::documents::open;
use crate::failure::{Failure, Outcome};
use crate::problems::Problems;

#[derive(Args, Debug)]
pub(crate) struct PolicyArgs {
    /// A JSON Schema that the resulting state must meet, in its export form
    #[arg(long, value_name = "SCHEMA")]
    pub(crate) policy: Option<PathBuf>,
}

impl PolicyArgs {
    /// A policy that cannot be used is an error in `problems`, so nothing passes unchecked.
    pub(crate) fn read(&self, problems: &mut Problems) -> Outcome<Option<Policy>> {
        let Some(path) = &self.policy else { return Ok(None) };
        let Some(schema) = read_schema(path, problems)? else { return Ok(None) };
        let help = "a policy is one JSON Schema, in JSON or YAML, whose `$ref`s stay inside the file";
        let refuse = |error: osaurus_planner::PolicyError| {
            problems.diagnostics.error(Diagnostic::new(error.span, error.to_string(), help));
        };
        Ok(Policy::new(schema).map_err(refuse).ok())
    }
}

/// A JSON Schema in JSON or YAML. `None` after a mistake, which is then in `problems`.
pub(crate) fn read_schema(path: &Path, problems: &mut Problems) -> Outcome<Option<Value>> {
    let Input { name, text, .. } = open(path)?;
    let file = problems.sources.add(&name, text.clone());
    match syntax::parse(file, &text, &mut problems.diagnostics).as_deref() {
        None => Ok(None),
        Some([]) => Err(Failure::new(format!("{name} is empty"), "write a JSON Schema in it")),
        Some([schema]) => Ok(Some(read::untyped(schema))),
        Some(_) => Err(Failure::new(format!("{name} must hold one JSON Schema"), "combine several with `allOf`")),
    }
}
