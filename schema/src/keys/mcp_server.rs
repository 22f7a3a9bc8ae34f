use super::prelude::*;
use crate::secret::{self, Destination, SecretUse};
use crate::section::Unique;
use crate::{name, text};

const STDIO: Only =
    Only { what: "stdio servers", holds: |server| McpServer::of(server).transport() == Transport::Stdio };
const HTTP: Only = Only { what: "HTTP servers", holds: |server| McpServer::of(server).transport() == Transport::Http };
const CHANGES_PROGRAM: Risk = Risk::Changed("changes what runs on this machine");

record! {
    /// A program or service whose tools agents can call.
    pub struct McpServer {
        /// Identifies the server.
        name: Text => mark(Required) format(format::name),
        /// The name that it had before. State its `id` too.
        renamed_from: Option<Text> => role(WriteOnly) mark(Ours) format(format::name),
        /// Starts its tools' names, and never changes.
        id: Text => default(Resolved("the name in snake case", id_from_name)) format(format::id) mark(Fixed) mark(Ours),
        /// A disabled server serves no agent.
        enabled: bool => default(Bool(true)),
        /// Whether a run stops when it cannot start, instead of going on with a warning.
        required: bool => mark(Ours),
        /// Tools that no agent gets, by the server's own names.
        disabled_tools: Vec<Text> => format(format::line) mark(Ours),
        /// How it is reached.
        transport: Transport => default(Derived("from whether `command` or `url` is given", implied_transport))
            risk(Risk::Changed("changes how the server is reached")),
        /// The program to start.
        command: Option<Text> => format(format::line) only(STDIO) risk(CHANGES_PROGRAM),
        /// Its arguments. `${secret.NAME}` takes a secret from `secret_env_refs`.
        args: Vec<Text> => mark(Ordered) only(STDIO) risk(CHANGES_PROGRAM),
        /// Its environment variables.
        env: BTreeMap<Text, Text> => key_format(format::variable_name) mark(NoSecrets) only(STDIO) risk(CHANGES_PROGRAM),
        /// Environment variables whose values are secrets, and the names that `${secret.NAME}` can use.
        secret_env_refs: BTreeMap<Text, SecretRef> => key_format(format::variable_name)
            risk(Risk::Changed("changes the server's secrets")),
        /// The folder that it starts in. In the sandbox, the only one of yours that it can read and write.
        working_directory: Option<Text> => format(format::folder) mark(Folder) only(STDIO) risk(CHANGES_PROGRAM),
        /// Where it runs. On the `host` it has all of your access.
        execution_host: ExecutionHost => only(STDIO) risk(Risk::Changed("changes where the program runs")),
        /// Its address. `${secret.NAME}` takes a secret from `secret_env_refs`.
        url: Option<Text> => format(format::url) only(HTTP) risk(Risk::Changed("changes the server's address")),
        /// How requests are authorized.
        auth: Auth => default(Derived("`bearer` if `token_ref` is given, else `none`", implied_auth)) only(HTTP),
        /// Its bearer token.
        token_ref: Option<SecretRef> => only(HTTP),
        /// Headers for every request.
        headers: BTreeMap<Text, Text> => key_format(format::header_name) format(format::line) mark(NoSecrets)
            mark(Ours) only(HTTP),
        /// Headers whose values are secrets.
        secret_header_refs: BTreeMap<Text, SecretRef> => key_format(format::header_name) only(HTTP),
    }
}

choice! {
    pub enum Transport {
        Stdio = "stdio",
        Http = "http",
    }
}

choice! {
    pub enum ExecutionHost {
        Sandbox = "sandbox",
        Host = "host",
    }
}

choice! {
    pub enum Auth {
        None = "none",
        Bearer = "bearer" | "bearer_token",
        OAuth = "oauth",
    }
}

impl McpServer {
    /// What the names of its tools start with.
    pub fn prefix(&self) -> Text {
        self.id() + "_"
    }
}

fn id_from_name(server: &Map) -> Option<Text> {
    Some(name::ascii_words(&McpServer::of(server).name(), "_")).filter(|id| !id.is_empty())
}

fn implied_transport(server: &Map) -> Option<Text> {
    let server = McpServer::of(server);
    let transport = server.command().map(|_| Transport::Stdio).or(server.url().map(|_| Transport::Http))?;
    Some(transport.name().into())
}

fn implied_auth(server: &Map) -> Option<Text> {
    let server = McpServer::of(server);
    server.url().map(|_| server.token_ref().map_or(Auth::None, |_| Auth::Bearer).name().into())
}

impl McpServer {
    /// Where the vault keeps its OAuth tokens, if it has a sign-in.
    pub fn sign_in(&self) -> Option<SecretUse> {
        (self.transport() == Transport::Http && self.auth() == Auth::OAuth).then(|| SecretUse {
            reference: SecretRef::Credential(format!("sign-in.{}", self.id()).into()),
            destination: self.destination(),
        })
    }

    pub fn login_command(&self) -> String {
        format!("osaurus mcp login {}", text::shell_word(&self.name()))
    }

    fn check_transport(&self) -> Option<Finding> {
        let stated = self.0.get("transport").is_some();
        match (self.transport(), self.command(), self.url()) {
            (_, Some(_), Some(_)) if !stated => Some(Finding::invalid(
                &["url"],
                "has both `command` and `url`",
                "set the one that it does not use to `null`",
            )),
            (_, None, None) if !stated => Some(Finding::incomplete(
                "has no `command` or `url`",
                "add `command` for a program, or `url` for a service",
            )),
            (Transport::Stdio, None, _) => {
                Some(Finding::incomplete("has no `command`", "add it, or set `transport: http`"))
            }
            (Transport::Http, _, None) => {
                Some(Finding::incomplete("has no `url`", "add it, or set `transport: stdio`"))
            }
            _ => None,
        }
    }

    fn check_placeholders(&self) -> Vec<Finding> {
        let secrets = self.secret_env_refs();
        let places: [(&'static [&str], Vec<Text>); 5] = [
            (&["args"], self.args()),
            (&["url"], self.url().into_iter().collect()),
            (&["command"], self.command().into_iter().collect()),
            (&["env"], self.env().into_values().collect()),
            (&["headers"], self.headers().into_values().collect()),
        ];
        let mut findings = Vec::new();
        for (at, texts) in places {
            for name in texts.iter().flat_map(|text| secret::placeholders(text)) {
                if !matches!(at, ["args" | "url"]) {
                    let help = "it works in `args` and `url`; use `secret_env_refs` or `secret_header_refs` here";
                    findings.push(Finding::invalid(at, format!("uses `${{secret.{name}}}` in `{}`", at[0]), help));
                } else if !secrets.contains_key(name) {
                    let help = format!("add `{name}: env:{name}` to its `secret_env_refs`");
                    findings.push(Finding { at, ..Finding::incomplete(format!("has no secret named {name}"), help) });
                }
            }
        }
        findings
    }
}

impl Rules for McpServer {
    fn check(&self) -> Vec<Finding> {
        let no_id = || Finding::incomplete("has a name that gives no `id`", "add an `id` of ASCII letters and digits");
        let mut findings = self.check_placeholders();
        findings.extend(self.check_transport());
        findings.extend(self.id().is_empty().then(no_id));
        findings
    }

    fn unique(&self) -> Option<Unique> {
        let help = "give one of them another `id`, since it starts their tools' names";
        Some(Unique { value: self.id(), what: "id", help }).filter(|unique| !unique.value.is_empty())
    }

    fn risk(&self, before: Option<&Map>) -> Option<String> {
        if before.is_some_and(|before| Self::of(before).enabled() || !self.enabled()) {
            return None;
        }
        Some(match (self.transport(), self.execution_host()) {
            (Transport::Http, _) => format!("connects agents to {}", self.url()?),
            (Transport::Stdio, ExecutionHost::Sandbox) => "starts a program on this machine".into(),
            (Transport::Stdio, ExecutionHost::Host) => "starts a program on this machine, outside the sandbox".into(),
        })
    }

    fn needs(&self) -> Vec<Need> {
        let has_token = self.token_ref().is_some() || !self.secret_header_refs().is_empty();
        let lacks_token = self.transport() == Transport::Http && self.auth() == Auth::Bearer && !has_token;
        lacks_token.then(|| Need::new("it has no token", "add `token_ref`")).into_iter().collect()
    }

    fn destination(&self) -> Destination {
        match self.transport() {
            Transport::Http => Destination::url(self.url().unwrap_or_default(), false),
            Transport::Stdio => Destination { endpoint: self.command().unwrap_or_default(), trusted: false },
        }
    }
}
