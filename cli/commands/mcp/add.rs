use clap::Args;
use osaurus_schema::Section;
use serde_json::{Map, Value, json};

use crate::change::ChangeArgs;
use crate::commands::entries;
use crate::context::Context;
use crate::failure::{Failure, Outcome};
use crate::files;

#[derive(Args, Debug)]
pub(super) struct AddArgs {
    name: String,

    /// The program to start and its arguments, after `--`
    #[arg(conflicts_with = "url", value_name = "PROGRAM")]
    command: Vec<String>,

    /// The address of an HTTP server
    #[arg(long)]
    url: Option<String>,

    /// Starts its tools' names [default: the name in snake case]
    #[arg(long)]
    id: Option<String>,

    /// Stop a run when it cannot start
    #[arg(long)]
    required: bool,

    /// A tool that no agent gets, by the server's own name for it
    #[arg(long = "disable-tool", value_name = "TOOL")]
    disabled_tools: Vec<String>,

    /// Where the program runs: sandbox or host [default: sandbox]
    #[arg(long, value_name = "PLACE")]
    execution_host: Option<String>,

    /// The folder that the program starts in
    #[arg(long, value_name = "DIR")]
    working_directory: Option<String>,

    /// An environment variable
    #[arg(long, value_name = "NAME=VALUE")]
    env: Vec<String>,

    /// An environment variable that is a secret, such as TOKEN=env:TOKEN
    #[arg(long, value_name = "NAME=REF")]
    secret_env: Vec<String>,

    /// How requests are authorized: none, bearer or oauth
    #[arg(long)]
    auth: Option<String>,

    /// Where its bearer token is, such as env:NAME
    #[arg(long, value_name = "REF")]
    token_ref: Option<String>,

    /// A header for every request
    #[arg(long, value_name = "NAME=VALUE")]
    header: Vec<String>,

    /// A header that is a secret
    #[arg(long, value_name = "NAME=REF")]
    secret_header: Vec<String>,

    #[command(flatten)]
    change: ChangeArgs,
}

impl AddArgs {
    pub(super) fn run(self, context: &Context) -> Outcome {
        // The server will be started from other folders than this one.
        let anchored = |path: &String| files::anchored(path.as_ref());
        let is_path = |command: &str| command.contains(std::path::is_separator) && self.working_directory.is_none();
        let entry = json!({
            "name": self.name,
            "id": self.id,
            "required": self.required.then_some(true),
            "disabled_tools": self.disabled_tools,
            "command": self.command.first().map(|it| if is_path(it) { anchored(it) } else { it.clone() }),
            "args": self.command.get(1..),
            "env": pairs(&self.env, "--env")?,
            "secret_env_refs": pairs(&self.secret_env, "--secret-env")?,
            "working_directory": self.working_directory.as_ref().map(anchored),
            "execution_host": self.execution_host,
            "url": self.url,
            "auth": self.auth,
            "token_ref": self.token_ref,
            "headers": pairs(&self.header, "--header")?,
            "secret_header_refs": pairs(&self.secret_header, "--secret-header")?,
        });
        // Merged into an existing entry, another program would get that one's secrets and folder.
        if context.applier().observe()?.state.find::<osaurus_schema::keys::McpServer>(&self.name).is_some() {
            let hint = "remove it first, or change it with `osaurus config apply`";
            return Err(Failure::new(format!("the MCP server {} exists already", self.name), hint));
        }
        entries::add(context, self.change, Section::McpServers, entry, "mcp add")
    }
}

/// Not one of clap's parsers, whose error would repeat what may be a secret.
fn pairs(given: &[String], flag: &str) -> Outcome<Option<Map<String, Value>>> {
    let pair = |text: &String| text.split_once('=').map(|(name, value)| (name.into(), value.into()));
    let pairs: Option<Map<_, _>> = given.iter().map(pair).collect();
    let pairs = pairs.ok_or_else(|| Failure::new(format!("a `{flag}` has no `=`"), "write it as NAME=VALUE"))?;
    Ok(Some(pairs).filter(|pairs| !pairs.is_empty()))
}
