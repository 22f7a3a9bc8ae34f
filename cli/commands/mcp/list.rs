//! `mcp list` and `mcp tools`, which ask the servers themselves and so renew the cached lists.

use clap::Args;
use futures_util::future::join_all;
use osaurus_runtime::Runtime;
use osaurus_runtime::mcp::{Definition, Placement, ServerError, is_read_only};
use osaurus_schema::grants::Access;
use osaurus_schema::keys::{ExecutionHost, McpServer, Transport};
use osaurus_schema::{EcoString, text};
use serde::Serialize;
use serde_json::Value;

use super::{SECTIONS, find};
use crate::context::Context;
use crate::failure::{Failure, Outcome};
use crate::output;
use crate::table::Listing;

const LONGEST_DESCRIPTION: usize = 80;

#[derive(Args, Debug)]
pub(super) struct ListArgs {
    #[command(flatten)]
    listing: Listing,
}

#[derive(Serialize)]
struct ServerSummary {
    name: EcoString,
    id: EcoString,
    transport: &'static str,
    execution_host: Option<&'static str>,
    enabled: bool,
    connected: bool,
    tools: Option<usize>,
    error: Option<ServerError>,
}

impl ListArgs {
    pub(super) fn run(self, context: &Context, placement: Placement) -> Outcome {
        let servers = context.waiting("Asking the servers", async |runtime| {
            let state = runtime.state(SECTIONS, &[])?;
            Ok(join_all(state.all().map(|keys| summarize(runtime, keys, placement))).await)
        })?;
        let row = |server: &ServerSummary| {
            let status = match (&server.error, server.tools) {
                (Some(error), _) if error.needs_setup => format!("Needs setup: {}", error.problem),
                (Some(error), _) => format!("Failed: {}", error.problem),
                (None, Some(tools)) => format!("Connected · {}", text::count(tools, "tool")),
                (None, None) => "Disabled".into(),
            };
            let place = server.execution_host.unwrap_or(server.transport);
            [server.name.to_string(), server.id.to_string(), place.into(), status]
        };
        let none = "No MCP servers yet. `osaurus mcp add NAME -- PROGRAM` adds one.";
        let status = self.listing.print(&servers, ["NAME", "ID", "WHERE", "STATUS"], row, none)?;
        for error in servers.iter().filter_map(|server| server.error.as_ref()).filter(|_| !self.listing.json) {
            output::print(&text::printable(&format!("\n{error}\n  help: {}\n", error.fix)))?;
        }
        Ok(status)
    }
}

async fn summarize(runtime: &Runtime, keys: McpServer, placement: Placement) -> ServerSummary {
    let count = async { Ok(runtime.server(&keys, placement)?.tools().await?.len()) };
    let count: Option<Result<_, ServerError>> = if keys.enabled() { Some(count.await) } else { None };
    let (tools, error) = count.map_or((None, None), |count| (count.as_ref().ok().copied(), count.err()));
    let host = if placement == Placement::Host { ExecutionHost::Host } else { keys.execution_host() };
    ServerSummary {
        name: keys.name(),
        id: keys.id(),
        transport: keys.transport().name(),
        execution_host: (keys.transport() == Transport::Stdio).then(|| host.name()),
        enabled: keys.enabled(),
        connected: tools.is_some(),
        tools,
        error,
    }
}

#[derive(Args, Debug)]
pub(super) struct ToolsArgs {
    /// Its name or id
    server: String,

    #[command(flatten)]
    listing: Listing,
}

#[derive(Serialize)]
struct ToolSummary {
    name: String,
    /// Under the global policies.
    access: &'static str,
    read_only: bool,
    description: String,
    input_schema: Value,
}

impl ToolsArgs {
    pub(super) fn run(self, context: &Context, placement: Placement) -> Outcome {
        let tools: Vec<_> = context.waiting("Asking the server", async |runtime| {
            let state = runtime.state(SECTIONS, &[])?;
            let (keys, grants) = (find(&state, &self.server)?, Runtime::shared_grants(&state));
            let Some(grant) = grants.servers.iter().find(|grant| grant.server.name == keys.name()) else {
                let problem = format!("the MCP server {} is disabled", keys.name());
                return Err(Failure::new(problem, "apply `enabled: true` to it"));
            };
            let summary = |tool: &Definition| ToolSummary {
                name: format!("{}{}", grant.server.prefix, tool.name),
                access: match grants.server_access(grant, &tool.name) {
                    Access::Runs => "runs",
                    Access::Asks => "asks",
                    Access::Denied => "denied",
                },
                read_only: is_read_only(tool),
                description: tool.description.as_deref().unwrap_or_default().into(),
                input_schema: tool.schema_as_json_value(),
            };
            Ok(runtime.server(&keys, placement)?.tools().await?.iter().map(summary).collect())
        })?;
        let row = |tool: &ToolSummary| {
            let description = tool.description.trim().lines().next().unwrap_or_default();
            let read_only = if tool.read_only { "yes" } else { "no" };
            [&tool.name, tool.access, read_only, &text::shorten(description, LONGEST_DESCRIPTION)].map(String::from)
        };
        self.listing.print(&tools, ["NAME", "ACCESS", "READ-ONLY", "DESCRIPTION"], row, "It has no tools.")
    }
}
