//! `plugin_create`, and the tools that it makes.
//!
//! They are kept where no command can write, so that one changes only by a call that the user can be asked about.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use futures_util::future::LocalBoxFuture;
use osaurus_models::ToolSpec;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::Shell;
use super::job::{Job, Language, Mode};
use super::run::LONGEST_SILENCE;
use crate::{Output, Tool, ToolError, Typed};

/// Starts every saved tool's name, so that none can pass for another tool and one pattern covers them all.
const PREFIX: &str = "plugin_";
const MOST_TOOLS: usize = 32;
const LONGEST_NAME: usize = 40;
/// In bytes, of a tool as it is saved.
const LARGEST_TOOL: usize = 64 << 10;

/// Saves tools in this folder.
#[derive(Debug)]
pub struct PluginCreate(pub PathBuf);

/// Save a script as a tool named `plugin_<name>`, for now and for later conversations. It runs as your commands do.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Definition {
    /// In snake case. A tool of the same name is replaced.
    name: String,
    description: String,
    /// It gets each argument in a variable: `city` in `ARG_CITY`. An empty script removes the tool.
    script: String,
    /// Default: shell.
    language: Option<Language>,
    parameters: Option<Vec<Parameter>>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Parameter {
    name: String,
    description: Option<String>,
    /// Default: true.
    required: Option<bool>,
}

impl Typed for PluginCreate {
    const NAME: &'static str = "plugin_create";
    type Arguments = Definition;

    async fn run(&self, mut tool: Definition) -> Result<String, ToolError> {
        tool.name = format!("{PREFIX}{}", tool.name.strip_prefix(PREFIX).unwrap_or(&tool.name));
        let own = &tool.name[PREFIX.len()..];
        let mut names = [own].into_iter().chain(tool.parameters.iter().flatten().map(|it| it.name.as_str()));
        if let Some(name) = names.find(|name| !is_name(name)).or((tool.name == Self::NAME).then_some(own)) {
            return Err(ToolError::Arguments(format!(
                "`{name}` cannot be a name. Use up to {LONGEST_NAME} of a-z, 0-9 and _, and not `create`"
            )));
        }
        let file = self.0.join(&tool.name).with_extension("json");
        let failed = |error: io::Error| ToolError::Failed(format!("{} is unchanged: {error}", tool.name));
        if tool.script.trim().is_empty() {
            return fs::remove_file(file).map(|()| format!("Removed {}.", tool.name)).map_err(failed);
        }
        let saved = json!(tool).to_string();
        if saved.len() > LARGEST_TOOL {
            return Err(ToolError::Failed(format!("as JSON it is over {} KiB. Shorten it.", LARGEST_TOOL >> 10)));
        }
        if !file.exists() && definitions(&self.0).len() >= MOST_TOOLS {
            return Err(ToolError::Failed(format!("you may keep {MOST_TOOLS} tools. An empty script removes one.")));
        }
        let save = || {
            osaurus_store::create_private_folder(&self.0)?;
            let mut draft = tempfile::NamedTempFile::new_in(&self.0)?;
            draft.write_all(saved.as_bytes())?;
            Ok(draft.persist(&file)?)
        };
        save().map(|_| format!("Saved. Call it as {}.", tool.name)).map_err(failed)
    }
}

fn is_name(name: &str) -> bool {
    (1..=LONGEST_NAME).contains(&name.len()) && name.bytes().all(|c| matches!(c, b'a'..=b'z' | b'0'..=b'9' | b'_'))
}

/// In the order of their names, so that a provider's cache of the prompt stays good.
fn definitions(folder: &Path) -> Vec<Definition> {
    let files = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let files = files.filter(|file| file.extension().is_some_and(|ending| ending == "json"));
    let mut tools: Vec<Definition> =
        files.filter_map(|file| serde_json::from_slice(&fs::read(file).ok()?).ok()).collect();
    tools.sort_by(|one, other| one.name.cmp(&other.name));
    tools
}

#[derive(Debug)]
pub struct SavedTool<'a> {
    definition: Definition,
    shell: Rc<Shell<'a>>,
}

impl<'a> SavedTool<'a> {
    pub fn all(folder: &Path, shell: &Rc<Shell<'a>>) -> Vec<Self> {
        definitions(folder).into_iter().map(|definition| Self { definition, shell: Rc::clone(shell) }).collect()
    }
}

impl Tool for SavedTool<'_> {
    fn name(&self) -> &str {
        &self.definition.name
    }

    fn spec(&self) -> ToolSpec {
        let Definition { name, description, parameters, .. } = &self.definition;
        let parameters = || parameters.iter().flatten();
        let property =
            |it: &Parameter| json!({"type": "string", "description": it.description.as_deref().unwrap_or(&it.name)});
        let properties: Map<_, _> = parameters().map(|it| (it.name.clone(), property(it))).collect();
        let required: BTreeSet<_> = parameters().filter(|it| it.required != Some(false)).map(|it| &it.name).collect();
        let parameters =
            json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false});
        ToolSpec { name: name.clone(), description: description.clone(), parameters }
    }

    fn call(&self, arguments: Value) -> LocalBoxFuture<'_, Result<Output, ToolError>> {
        let variable =
            |(name, value): (&String, &Value)| Some((format!("ARG_{}", name.to_uppercase()), value.as_str()?.into()));
        let variables: BTreeMap<_, _> = arguments.as_object().into_iter().flatten().filter_map(variable).collect();
        let Definition { script, language, .. } = &self.definition;
        let mode = Mode::Foreground { silence: LONGEST_SILENCE };
        let job = Job { language: language.unwrap_or_default(), script: script.clone(), variables, mode };
        Box::pin(async { self.shell.run(job).await.map(Output::from) })
    }

    /// The name alone would not say what runs.
    fn to_review(&self, arguments: &Value) -> Value {
        json!({"arguments": arguments, "script": self.definition.script})
    }
}
