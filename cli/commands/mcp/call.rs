use std::io;

use clap::Args;
use osaurus_runtime::Runtime;
use osaurus_runtime::mcp::{self, Answer, Placement};
use osaurus_schema::keys::McpServer;
use osaurus_schema::{name, text};
use serde_json::{Map, Value};

use super::SECTIONS;
use crate::context::Context;
use crate::failure::{Failure, Outcome, Status};
use crate::output;

#[derive(Args, Debug)]
pub(super) struct CallArgs {
    /// Its full name, which starts with its server's id
    tool: String,

    /// Its arguments as a JSON object, or `-` to read them from standard input
    #[arg(value_name = "JSON", default_value = "{}")]
    arguments: String,

    /// Print the whole result as JSON, with any images
    #[arg(long)]
    json: bool,
}

impl CallArgs {
    pub(super) fn run(self, context: &Context, placement: Placement) -> Outcome {
        let written = match self.arguments.as_str() {
            "-" => osaurus_sources::read_text(io::stdin(), "standard input")?,
            given => given.into(),
        };
        let arguments = serde_json::from_str(&written).map_err(|error| {
            Failure::new(
                format!("the arguments are not a JSON object: {error}"),
                r#"write them as '{"name": "value"}'"#,
            )
        })?;
        let answer = context
            .waiting("Calling the tool", async |runtime| call(runtime, placement, &self.tool, arguments).await)?;
        let status = if answer.is_error == Some(true) { Status::Failed } else { Status::Done };
        if self.json {
            output::print_json(&answer)?;
        } else if status == Status::Failed {
            return Err(Failure::new(
                mcp::output(answer).text,
                "`osaurus mcp tools SERVER --json` shows what it takes",
            ));
        } else {
            output::print(&format!("{}\n", text::printable(mcp::output(answer).text.trim_end())))?;
        }
        Ok(status)
    }
}

/// Naming the call is its approval, so only a denied tool is refused.
async fn call(runtime: &Runtime, placement: Placement, tool: &str, arguments: Map<String, Value>) -> Outcome<Answer> {
    let has_prefix = runtime.state(SECTIONS, &[])?.all().any(|it: McpServer| tool.starts_with(&*it.prefix()));
    let mut roster = runtime.shared_roster(placement, |prefix| !has_prefix || tool.starts_with(prefix)).await?;
    if let Some(found) = mcp::find(roster.tools(), tool) {
        return Ok(found.call(arguments).await?);
    }
    if let Some(failure) = roster.failures.pop() {
        return Err(failure.into());
    }
    let hint = match name::nearest(tool, roster.tools().iter().map(|tool| &tool.name)) {
        Some(near) => format!("did you mean {near}?"),
        None => "`osaurus mcp tools SERVER` shows a server's tools, and which are denied".into(),
    };
    Err(Failure::new(format!("no allowed tool is named {}", text::shorten(&text::one_line(tool), 80)), hint))
}
