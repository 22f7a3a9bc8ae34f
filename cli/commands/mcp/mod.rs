mod add;
mod call;
mod list;
mod login;

use clap::{Args, Subcommand};
use osaurus_schema::keys::McpServer;
use osaurus_schema::{Section, State, name};
use osaurus_server::{Offer, gateway};

pub(super) use self::login::sign_in;
use super::entries;
use crate::arguments::{SandboxArgs, tool_pattern};
use crate::change::ChangeArgs;
use crate::context::Context;
use crate::failure::{Failure, Outcome, Status};
use crate::output;

#[derive(Args, Debug)]
pub(crate) struct McpArgs {
    /// Serve only these tools, separated by commas; a name may end in `*`
    #[arg(long, value_name = "PATTERNS", value_delimiter = ',', value_parser = tool_pattern)]
    tools: Option<Vec<String>>,

    /// Approve calls of this tool in advance; the name may end in `*`
    #[arg(long, value_name = "TOOL", value_parser = tool_pattern)]
    allow: Vec<String>,

    #[command(flatten)]
    sandbox: SandboxArgs,

    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Debug, Subcommand)]
#[command(defer = true)]
enum Command {
    /// Connect to each server, and show how that went
    List(list::ListArgs),
    /// Add a server
    Add(Box<add::AddArgs>),
    /// Remove a server, with its sign-in
    Remove {
        name: String,
        #[command(flatten)]
        change: ChangeArgs,
    },
    /// List one server's tools
    Tools(list::ToolsArgs),
    /// Call a tool, and print its result
    Call(call::CallArgs),
    /// Sign in to a server with your browser
    Login(login::LoginArgs),
    /// Forget a server's sign-in
    Logout { server: String },
}

impl McpArgs {
    pub(crate) fn run(self, context: &Context) -> Outcome {
        let Self { tools, allow, sandbox, command } = self;
        let placement = sandbox.placement();
        let Some(command) = command else {
            if crate::context::is_interactive() {
                output::note("serving MCP on standard input, as another app would start it; Ctrl-D ends it");
            }
            return context.with_runtime(async |runtime| {
                let served = gateway::serve(
                    runtime,
                    Offer::new(placement, tools, allow, output::warn),
                    (tokio::io::stdin(), tokio::io::stdout()),
                )
                .await;
                let hint = "have an MCP client start this command; `osaurus mcp --help` shows the others";
                served.map(|()| Status::Done).map_err(|error| Failure::new(error.to_string(), hint))
            });
        };
        if tools.is_some() || !allow.is_empty() {
            return Err(Failure::new("`--tools` and `--allow` are for `osaurus mcp` alone", "leave them out here"));
        }
        match command {
            Command::List(arguments) => arguments.run(context, placement),
            Command::Add(arguments) => arguments.run(context),
            Command::Remove { name, change } => {
                entries::remove(context, change, Section::McpServers, &name, "mcp remove")
            }
            Command::Tools(arguments) => arguments.run(context, placement),
            Command::Call(arguments) => arguments.run(context, placement),
            Command::Login(arguments) => arguments.run(context),
            Command::Logout { server } => login::logout(context, &server),
        }
    }
}

/// The sections that say which servers there are, and who may call what.
const SECTIONS: &[Section] = &[Section::Settings, Section::McpServers];

/// By its name or its id.
fn find(state: &State, server: &str) -> Outcome<McpServer> {
    let by_id = || state.all::<McpServer>().find(|keys| name::same(&keys.id(), server));
    state.find(server).or_else(by_id).ok_or_else(|| entries::unknown(Section::McpServers, server, state))
}
