use clap::Args;
use osaurus_runtime::mcp::LoginOptions;

use super::{SECTIONS, find};
use crate::commands::secret;
use crate::context::{Context, is_interactive};
use crate::failure::{Failure, Outcome};
use crate::output;

#[derive(Args, Debug)]
pub(super) struct LoginArgs {
    /// Its name or id
    server: String,

    /// Ask for this scope too
    #[arg(long = "scope", value_name = "SCOPE")]
    scopes: Vec<String>,

    /// A client that you registered with the service, or the URL of its metadata document
    #[arg(long, value_name = "ID")]
    client_id: Option<String>,

    /// Where that client's secret is, such as env:NAME
    #[arg(long, value_name = "REF", requires = "client_id")]
    client_secret_ref: Option<String>,

    /// The port on 127.0.0.1 that the browser is sent back to [default: any]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
}

impl LoginArgs {
    pub(super) fn run(self, context: &Context) -> Outcome {
        let Self { server, scopes, client_id, client_secret_ref, port } = self;
        let client_secret = client_secret_ref.as_deref().map(secret::parse).transpose()?;
        let options = LoginOptions { scopes, client_id, client_secret: None, port: port.unwrap_or_default() };
        context.with_runtime(async |runtime| {
            let keys = find(&runtime.state(SECTIONS, &[])?, &server)?;
            if !is_interactive() && context.environment.get("BROWSER").is_none() {
                let hint = "run it on a terminal, or set BROWSER to a program that opens the page";
                return Err(Failure::new("nobody is there to sign in", hint));
            }
            runtime.sign_in(&keys, options, client_secret, open).await?;
            output::done(&format!("{}: signed in", keys.name()))
        })
    }
}

/// As `mcp login SERVER` does.
pub(crate) fn sign_in(context: &Context, server: &str) -> Outcome {
    LoginArgs { server: server.into(), scopes: Vec::new(), client_id: None, client_secret_ref: None, port: None }
        .run(context)
}

fn open(page: &str) {
    output::tell(&format!("Sign in at this address, if your browser does not open it:\n{page}\n"));
    let page = page.to_owned();
    // A browser that runs in the terminal returns only when it is closed.
    std::thread::spawn(move || webbrowser::open(&page));
}

pub(super) fn logout(context: &Context, server: &str) -> Outcome {
    let applier = context.applier();
    let keys = find(&applier.observe()?.state, server)?;
    let had_one = keys.sign_in().map_or(Ok(false), |sign_in| applier.delete_secret(&sign_in.reference))?;
    let result = if had_one { "signed out" } else { "was not signed in" };
    output::done(&format!("{}: {result}", keys.name()))
}
