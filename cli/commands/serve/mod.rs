mod detach;

use clap::Args;
use osaurus_runtime::Runtime;
use osaurus_runtime::mcp::Placement;
use osaurus_schema::text;
use osaurus_server::http::{self, Presence, Settings};
use url::Url;

use crate::arguments::{SandboxArgs, tool_pattern};
use crate::context::Context;
use crate::failure::{Failure, Outcome, Status};
use crate::output;
use crate::signals::termination;

#[derive(Args, Debug)]
#[expect(clippy::struct_excessive_bools, reason = "flags")]
pub(crate) struct ServeArgs {
    /// The port to listen on; 0 takes any that is free
    #[arg(long, value_name = "N", env = "OSU_PORT", default_value_t = USUAL_PORT)]
    port: u16,

    /// Listen on every interface. Other machines must use HTTPS
    #[arg(long)]
    expose: bool,

    /// The HTTPS address of a proxy in front of the server
    #[arg(long, value_parser = https_url)]
    url: Option<String>,

    /// Stay attached, and log to standard error
    #[arg(long)]
    foreground: bool,

    /// Approve calls of this tool in advance, for callers with the access key; the name may end in `*`
    #[arg(long, value_name = "TOOL", value_parser = tool_pattern)]
    allow: Vec<String>,

    #[command(flatten)]
    sandbox: SandboxArgs,

    /// The desktop apps ask before they expose a server, so scripts pass this
    #[arg(short, long, hide = true)]
    yes: bool,

    /// This is the process that `serve` leaves behind
    #[arg(long, hide = true)]
    detached: bool,
}

pub(super) const USUAL_PORT: u16 = 1337;

pub(super) fn https_url(text: &str) -> Result<String, &'static str> {
    let is_plain = |url: &Url| url.username().is_empty() && url.query().is_none() && url.fragment().is_none();
    let url = Url::parse(text.trim()).ok().filter(|url| url.scheme() == "https" && is_plain(url));
    let url = url.ok_or("write an address such as https://agents.example.com; anything else would be clear text")?;
    Ok(url.as_str().trim_end_matches('/').trim_end_matches("/v1").into())
}

impl ServeArgs {
    pub(crate) fn run(self, context: &Context) -> Outcome {
        if self.foreground || self.detached {
            return context.with_runtime(async |runtime| self.serve(runtime).await);
        }
        match Presence::find(&context.data_folder)? {
            None => self.detach(context),
            Some(running) => self.accept(&running),
        }
    }

    fn settings(&self) -> Settings {
        let (url, allow, has_sandbox) =
            (self.url.clone(), self.allow.clone(), self.sandbox.placement() == Placement::Sandbox);
        Settings { port: self.port, is_exposed: self.expose, url, allow, has_sandbox }
    }

    async fn serve(&self, runtime: &Runtime) -> Outcome {
        prepare_process(self.detached);
        let on_ready = |presence: &Presence| drop(output::print(&listening(presence)));
        http::serve(runtime, self.settings(), log, on_ready, termination()).await?;
        Ok(Status::Done)
    }

    /// A second `serve` is no failure, unless it asks for other settings.
    fn accept(&self, running: &Presence) -> Outcome {
        let port = if self.port == 0 { running.settings.port } else { self.port };
        if running.settings != (Settings { port, ..self.settings() }) {
            let message = format!("a server with other settings is running, on port {}", running.settings.port);
            return Err(Failure::new(message, "run `osaurus stop` first"));
        }
        output::note("it was already running");
        output::print(&listening(running)).map(|()| Status::Done)
    }
}

fn listening(presence: &Presence) -> String {
    let exposed = if presence.settings.is_exposed { ", and with HTTPS on every interface" } else { "" };
    format!("listening on {}{exposed}\n", presence.local_url())
}

fn log(message: &str) {
    output::tell(&format!("{:.0} {}\n", jiff::Timestamp::now(), text::one_line(message)));
}

/// Leaves the terminal's session, and makes room for two sockets for each run.
#[cfg(unix)]
fn prepare_process(is_detached: bool) {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit, setsid};
    const FILES: u64 = 8192;
    let limit = getrlimit(Resource::Nofile);
    let current = limit.current.map(|current| current.max(limit.maximum.map_or(FILES, |most| most.min(FILES))));
    // Without either, the server still works.
    let _ = setrlimit(Resource::Nofile, Rlimit { current, ..limit });
    let _ = is_detached.then(setsid);
}

#[cfg(not(unix))]
fn prepare_process(_: bool) {}
