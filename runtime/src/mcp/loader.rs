//! `tool_load`, by which a model that sees only tools' names asks for their details.

use futures_util::future::LocalBoxFuture;
use osaurus_models::ToolSpec;
use osaurus_schema::name;
use osaurus_tools::{Output, Tool, ToolError};
use serde_json::{Value, json};

use super::{ServerTool, find};

pub(super) const NAME: &str = osaurus_schema::grants::TOOL_LOAD;
const DESCRIPTION: &str = "Load tools by name, to see what they do and to call them. You can load:";
/// Past this many bytes of names, each server's prefix is said only once.
const ROOM_FOR_FULL_NAMES: usize = 6000;

/// The call itself is the record of what is loaded, so this only answers it.
pub(super) struct Loader<'a>(pub(super) Vec<ServerTool<'a>>);

/// The names in a call's arguments.
pub(super) fn names(arguments: &Value) -> impl Iterator<Item = &str> {
    arguments["names"].as_array().into_iter().flatten().filter_map(Value::as_str)
}

impl Loader<'_> {
    fn catalogue(&self) -> String {
        let tools = &self.0;
        let full = tools.iter().map(|tool| tool.name.as_str()).collect::<Vec<_>>().join(" ");
        if full.len() <= ROOM_FOR_FULL_NAMES {
            return full;
        }
        let parts: Vec<_> = tools.iter().map(|it| it.name.split_at(it.name.len() - it.definition.name.len())).collect();
        let group = |tools: &[(&str, &str)]| {
            format!("{}{{{}}}", tools[0].0, tools.iter().map(|(_, own)| *own).collect::<Vec<_>>().join(","))
        };
        parts.chunk_by(|a, b| a.0 == b.0).map(group).collect::<Vec<_>>().join(" ")
    }

    fn answer(&self, wanted: &str) -> Result<String, String> {
        let unknown = || match name::nearest(wanted, self.0.iter().map(|tool| &tool.name)) {
            Some(near) => format!("You have no tool named {wanted}. You do have {near}."),
            None => format!("You have no tool named {wanted}."),
        };
        find(&self.0, wanted).map(|tool| format!("Loaded {}.", tool.name)).ok_or_else(unknown)
    }
}

impl Tool for Loader<'_> {
    fn name(&self) -> &str {
        NAME
    }

    fn spec(&self) -> ToolSpec {
        let names = json!({"type": "array", "items": {"type": "string"}, "minItems": 1});
        ToolSpec {
            name: NAME.into(),
            description: format!("{DESCRIPTION} {}", self.catalogue()),
            parameters: json!({"type": "object", "properties": {"names": names}, "required": ["names"]}),
        }
    }

    fn call(&self, arguments: Value) -> LocalBoxFuture<'_, Result<Output, ToolError>> {
        let answers: Vec<_> = names(&arguments).map(|wanted| self.answer(wanted)).collect();
        let has_loaded = answers.iter().any(Result::is_ok);
        let text = answers.into_iter().map(|(Ok(line) | Err(line))| line).collect::<Vec<_>>().join("\n");
        Box::pin(std::future::ready(if has_loaded { Ok(text.into()) } else { Err(ToolError::Failed(text)) }))
    }
}
