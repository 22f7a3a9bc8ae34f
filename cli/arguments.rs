//! The arguments that every command which runs agents or servers takes alike.

use std::time::Duration;

use clap::Args;
use osaurus_runtime::mcp::Placement;

#[derive(Args, Clone, Copy, Debug)]
pub(crate) struct SandboxArgs {
    /// Run on the host, with all of your access, what would run in the sandbox
    #[arg(long, global = true, display_order = 99)]
    no_sandbox: bool,
}

impl SandboxArgs {
    pub(crate) fn placement(self) -> Placement {
        if self.no_sandbox { Placement::Host } else { Placement::Sandbox }
    }
}

pub(crate) fn tool_pattern(text: &str) -> Result<String, &'static str> {
    osaurus_schema::format::tool_pattern(text).map(String::from).map_err(|mistake| mistake.help)
}

pub(crate) fn seconds(text: &str) -> Result<Duration, &'static str> {
    let duration = text.trim().parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.filter(|duration| !duration.is_zero()).ok_or("write a number of seconds above 0")
}
