//! What an agent may do. The plan reports changes in it and the runtime enforces it, both from [`Grantor::grants`].

mod builtin;
mod grantor;
pub mod pattern;

use std::collections::BTreeMap;
use std::sync::Arc;

use ecow::EcoString;

use self::builtin::Abilities;
pub use self::builtin::{Ability, BUILTIN_TOOLS, TOOL_LOAD};
pub use self::grantor::Grantor;
use crate::SecretRef;
use crate::keys::{Agent, Approvals, ChildTools, Policy, Sandbox, Skill, ToolApprovals};

/// The name under which policies and approvals know a browser step that submits something.
pub const BROWSER_SUBMIT: &str = "browser_submit";

/// What happens when a tool is called.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    Denied,
    Asks,
    Runs,
}

/// Whose grants are meant.
#[derive(Clone, Debug, PartialEq)]
pub enum Grantee {
    Orchestrator,
    Agent(Agent),
}

#[derive(Clone, Debug)]
pub struct Folder {
    pub path: EcoString,
    pub writable: bool,
}

/// An enabled MCP server.
#[derive(Debug)]
pub struct Server {
    pub name: EcoString,
    /// Its id and `_`, with which its tools' names start.
    pub prefix: EcoString,
    pub disabled_tools: Vec<EcoString>,
    pub secrets: Vec<SecretRef>,
}

#[derive(Clone, Debug)]
pub struct ServerGrant {
    pub server: Arc<Server>,
    /// Otherwise the agent has only the tools that manual mode lists.
    all_tools: bool,
}

/// The settings that bind every agent.
#[derive(Debug)]
struct Global {
    enabled: BTreeMap<EcoString, bool>,
    policies: BTreeMap<EcoString, Policy>,
    approvals: Approvals,
}

#[derive(Clone, Debug)]
pub struct Grants {
    abilities: Abilities,
    /// Manual mode's list.
    listed: Option<Vec<EcoString>>,
    policies: BTreeMap<EcoString, Policy>,
    approvals: ToolApprovals,
    global: Arc<Global>,
    pub folder: Option<Folder>,
    pub sandbox: Sandbox,
    pub servers: Vec<ServerGrant>,
    /// The skills that it may load, sorted by name.
    pub skills: Arc<[Skill]>,
    /// The enabled agents that it may delegate to.
    pub delegates: Vec<EcoString>,
    /// The bare models that it may ask.
    pub models: Vec<EcoString>,
    /// How much of their own tools its delegates keep.
    pub child_tools: ChildTools,
    /// It learns and recalls, with or without the memory tools.
    pub remembers: bool,
    pub knows_about_me: bool,
}

impl Grants {
    /// What a call of a built-in tool gets. Any other name is denied.
    pub fn access(&self, tool: &str) -> Access {
        let Some(ability) = Ability::of(tool) else { return Access::Denied };
        if ability == Ability::SpawnBatches && self.is_listed(tool) {
            return self.batch_access();
        }
        if !self.abilities.has(ability) || !self.is_listed(tool) {
            return Access::Denied;
        }
        let leaves_own_sandbox = match ability {
            Ability::WriteFiles => self.folder.is_some(),
            Ability::Commands | Ability::OwnTools => self.folder.is_some() || !self.sandbox.contain_commands(),
            _ => false,
        };
        self.decide(tool, if leaves_own_sandbox { Access::Asks } else { Access::Runs })
    }

    /// Whether a setting lets `tool` run where by default it would ask.
    pub fn never_asks(&self, tool: &str) -> bool {
        self.decide(tool, Access::Asks) == Access::Runs
    }

    /// Whether it has an attached folder or a sandbox home.
    pub fn has_files(&self) -> bool {
        self.abilities.has(Ability::ReadFiles)
    }

    /// A tool that the agent saved runs a command, so it is no way round what is set for `shell_run`.
    pub fn saved_tool_access(&self, tool: &str) -> Access {
        let is_held =
            self.abilities.has(Ability::OwnTools) && (self.is_listed(tool) || self.is_listed("plugin_create"));
        if is_held { self.access("shell_run").min(self.decide(tool, Access::Runs)) } else { Access::Denied }
    }

    /// A batch is many spawns at once, so it is no way round what is set for one.
    fn batch_access(&self) -> Access {
        let singles = [(Ability::SpawnAgents, "spawn_agent"), (Ability::SpawnModels, "spawn_model")];
        let held = singles.into_iter().filter(|(ability, _)| self.abilities.has(*ability));
        let strictest = held.map(|(_, tool)| self.decide(tool, Access::Runs)).filter(|it| *it != Access::Denied).min();
        strictest.map_or(Access::Denied, |strictest| strictest.min(self.decide("spawn_batch", Access::Runs)))
    }

    /// Takes away the delegates and the models whose tool is denied.
    fn without_denied_spawns(mut self) -> Self {
        if self.decide("spawn_agent", Access::Runs) == Access::Denied {
            self.delegates.clear();
        }
        if self.decide("spawn_model", Access::Runs) == Access::Denied {
            self.models.clear();
        }
        self
    }

    /// What one of the steps inside `browser_use` gets.
    pub fn browser_access(&self, step: &str) -> Access {
        if self.access("browser_use") == Access::Denied {
            return Access::Denied;
        }
        self.decide(step, if step == BROWSER_SUBMIT { Access::Asks } else { Access::Runs })
    }

    /// What a call of one of a server's tools gets, by the server's own name for it.
    pub fn server_access(&self, grant: &ServerGrant, tool: &str) -> Access {
        let full_name = format!("{}{tool}", grant.server.prefix);
        let disabled = grant.server.disabled_tools.iter().any(|disabled| disabled == tool);
        if disabled || !(grant.all_tools || self.is_listed(&full_name) && self.listed.is_some()) {
            return Access::Denied;
        }
        self.decide(&full_name, Access::Runs)
    }

    /// The tools of `server` that some setting singles out, by the server's own names for them.
    pub fn singled_out<'a>(&'a self, server: &'a Server) -> impl Iterator<Item = &'a str> {
        let settings = self.policies.keys().chain(self.global.policies.keys()).chain(self.global.enabled.keys());
        (settings.chain(self.listed.iter().flatten()))
            .filter(|pattern| pattern::starts_with(pattern, &server.prefix))
            .map(|pattern| &pattern[server.prefix.len()..])
            .chain(server.disabled_tools.iter().map(EcoString::as_str))
    }

    /// What is left when it works for another agent: children cannot spawn or ask questions.
    pub fn as_child(mut self, tools: ChildTools) -> Self {
        self.abilities.retain(|ability| match tools {
            ChildTools::Full => !matches!(ability, Ability::SpawnAgents | Ability::SpawnModels | Ability::Clarify),
            ChildTools::ReadOnly => ability == Ability::ReadFiles,
            ChildTools::None => false,
        });
        if tools != ChildTools::Full {
            self.servers.clear();
            self.remembers = false;
        }
        Self { delegates: Vec::new(), models: Vec::new(), ..self }
    }

    /// What is left for a caller over HTTP: nothing that writes a file or runs a command, now or at a wake-up.
    pub fn for_remote(mut self) -> Self {
        self.abilities.retain(|ability| !ability.is_local());
        self
    }

    /// Somebody that the agent is shared with also learns nothing of its user.
    pub fn for_guest(mut self) -> Self {
        self.abilities.retain(|ability| ability != Ability::Memory);
        Self { remembers: false, knows_about_me: false, ..self.for_remote() }
    }

    /// Whether web content can get into its conversations, through it or through a child.
    pub fn reaches_web(&self) -> bool {
        self.abilities.has(Ability::Web) || self.abilities.has(Ability::Browser) || !self.delegates.is_empty()
    }

    /// Whether a folder, a database or an MCP server can bring data into its conversations, itself or through a child.
    pub fn reaches_private_data(&self) -> bool {
        let has_own = self.has_files() || self.abilities.has(Ability::Database) || !self.servers.is_empty();
        has_own || !self.delegates.is_empty()
    }

    fn is_listed(&self, tool: &str) -> bool {
        self.listed.as_ref().is_none_or(|listed| listed.iter().any(|pattern| pattern::matches(pattern, tool)))
    }

    /// A `deny` at any level wins. Otherwise the first level that is set decides.
    fn decide(&self, tool: &str, default: Access) -> Access {
        let policies =
            [&self.policies, &self.global.policies].map(|level| pattern::closest(level, tool).max().copied());
        if policies.contains(&Some(Policy::Deny)) || pattern::closest(&self.global.enabled, tool).any(|is_on| !is_on) {
            return Access::Denied;
        }
        match (policies[0].or(policies[1]), self.approvals, self.global.approvals) {
            (Some(Policy::Auto), ..) | (None, ToolApprovals::NeverAsk, _) => Access::Runs,
            (Some(_), ..) | (None, ToolApprovals::Ask, _) | (None, _, Approvals::Ask) => Access::Asks,
            (None, ToolApprovals::UseGlobal, Approvals::Auto) => default,
        }
    }
}
