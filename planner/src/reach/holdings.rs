//! What an agent's grants amount to, as things that can be gained or lost one by one.

use std::collections::BTreeMap;

use ecow::EcoString;
use osaurus_schema::grants::{Ability, Access, BUILTIN_TOOLS, Grants};
use osaurus_schema::{SecretRef, name};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Item {
    /// Every tool of a server that no setting singles out.
    Server(EcoString),
    ServerTool(EcoString, EcoString),
    Folder {
        path: EcoString,
        to_change: bool,
    },
    Commands {
        contained: bool,
    },
    /// A host that commands may reach. `None` is any public one.
    Network(Option<EcoString>),
    /// A secret, with the server that uses it. `None` is the agent's commands.
    Secret(SecretRef, Option<EcoString>),
    Delegate(EcoString),
    BareModel(EcoString),
    Tool(&'static str),
}

/// What is absent is denied.
pub(super) type Holdings = BTreeMap<Item, Access>;

/// New names by old, so that a rename is no gain or loss.
#[derive(Debug, Default)]
pub(super) struct Names {
    pub(super) agents: BTreeMap<EcoString, EcoString>,
    pub(super) servers: BTreeMap<EcoString, EcoString>,
}

impl Names {
    pub(super) fn agent(&self, name: &EcoString) -> EcoString {
        self.agents.get(&name::fold(name)).unwrap_or(name).clone()
    }

    pub(super) fn server(&self, name: &EcoString) -> EcoString {
        self.servers.get(&name::fold(name)).unwrap_or(name).clone()
    }
}

/// `other` is the same agent's grants on the other side, whose singled-out tools are asked about here too.
pub(super) fn holdings(grants: &Grants, other: Option<&Grants>, names: &Names) -> Holdings {
    let mut held = Vec::new();
    let mut hold = |item, access| held.extend((access != Access::Denied).then_some((item, access)));
    let mut usable = Vec::new();
    for &(tool, ability) in BUILTIN_TOOLS {
        let access = grants.access(tool);
        usable.extend((access != Access::Denied).then_some(ability));
        match ability {
            Ability::Commands => hold(Item::Commands { contained: grants.sandbox.contain_commands() }, access),
            _ => hold(Item::Tool(tool), access),
        }
    }
    let can = |abilities: &[Ability]| {
        if abilities.iter().any(|ability| usable.contains(ability)) { Access::Runs } else { Access::Denied }
    };

    if let Some(folder) = &grants.folder {
        let item = |to_change| Item::Folder { path: folder.path.clone(), to_change };
        hold(item(false), can(&[Ability::ReadFiles, Ability::WriteFiles, Ability::Commands]));
        if folder.writable {
            hold(item(true), can(&[Ability::WriteFiles, Ability::Commands]));
        }
    }
    if usable.contains(&Ability::Commands) {
        let sandbox = &grants.sandbox;
        let hosts = match sandbox.allowed_domains() {
            _ if !sandbox.contain_commands() => vec![None],
            _ if !sandbox.network_enabled() => Vec::new(),
            hosts if hosts.is_empty() => vec![None],
            hosts => hosts.into_iter().map(Some).collect(),
        };
        hosts.into_iter().for_each(|host| hold(Item::Network(host), Access::Runs));
        sandbox.secret_env_refs().into_values().for_each(|secret| hold(Item::Secret(secret, None), Access::Runs));
    }
    let other_servers = other.iter().flat_map(|other| &other.servers);
    let counterparts: BTreeMap<_, _> = other_servers.map(|grant| (&grant.server.prefix, &grant.server)).collect();
    for grant in &grants.servers {
        let (server, name) = (&grant.server, names.server(&grant.server.name));
        let counterpart = other.zip(counterparts.get(&server.prefix));
        let elsewhere = counterpart.into_iter().flat_map(|(other, server)| other.singled_out(server));
        let mut best = grants.server_access(grant, "*");
        hold(Item::Server(name.clone()), best);
        for tool in grants.singled_out(server).chain(elsewhere).filter(|tool| *tool != "*") {
            let access = grants.server_access(grant, tool);
            best = best.max(access);
            hold(Item::ServerTool(name.clone(), tool.into()), access);
        }
        if best != Access::Denied {
            server
                .secrets
                .iter()
                .for_each(|secret| hold(Item::Secret(secret.clone(), Some(name.clone())), Access::Runs));
        }
    }
    for agent in &grants.delegates {
        hold(Item::Delegate(names.agent(agent)), can(&[Ability::SpawnAgents, Ability::SpawnBatches]));
    }
    for model in &grants.models {
        hold(Item::BareModel(model.clone()), can(&[Ability::SpawnModels, Ability::SpawnBatches]));
    }
    held.into_iter().collect()
}

impl Item {
    fn ability(&self) -> Option<Ability> {
        let Self::Tool(tool) = self else { return None };
        Ability::of(tool)
    }

    /// For one of a server's tools, that server.
    pub(super) fn server(&self) -> Option<Self> {
        let Self::ServerTool(server, _) = self else { return None };
        Some(Self::Server(server.clone()))
    }

    /// Whether it matters that a delegate has it: it reaches beyond the delegate's own data.
    pub(super) fn passes_through(&self) -> bool {
        self.ability().is_none_or(|ability| matches!(ability, Ability::Web | Ability::Browser))
    }

    pub(super) fn comes_with_a_folder(&self) -> bool {
        matches!(self, Self::Folder { .. } | Self::Commands { .. } | Self::Network(_) | Self::Secret(_, None))
    }

    /// Whether gaining it only repeats what the delegates and models say.
    pub(super) fn is_spawn_tool(&self) -> bool {
        matches!(self.ability(), Some(Ability::SpawnAgents | Ability::SpawnModels | Ability::SpawnBatches))
    }

    /// What to call it, if an existing agent's gaining it is high-risk.
    pub(super) fn risk(&self) -> Option<&'static str> {
        match self {
            Self::Server(_) | Self::ServerTool(..) => Some("an MCP server"),
            Self::Folder { .. } => Some("a folder"),
            Self::Commands { .. } => Some("commands"),
            Self::Secret(..) => Some("a secret"),
            _ => None,
        }
    }

    pub(super) fn describe(&self) -> String {
        match self {
            Self::Server(server) => format!("tools of {server}"),
            Self::ServerTool(server, tool) => format!("the tool {tool} of {server}"),
            Self::Folder { path, to_change: false } => format!("reading the folder {path}"),
            Self::Folder { path, to_change: true } => format!("changing the folder {path}"),
            Self::Commands { contained: true } => "commands in a sandbox".into(),
            Self::Commands { contained: false } => "commands on the host".into(),
            Self::Network(host) => format!("network access to {}", host.as_deref().unwrap_or("any public host")),
            Self::Secret(secret, Some(server)) => format!("the secret {secret}, used by {server}"),
            Self::Secret(secret, None) => format!("the secret {secret}, in commands"),
            Self::Delegate(agent) => format!("delegation to {agent}"),
            Self::BareModel(model) => format!("delegation to the model {model}"),
            Self::Tool(tool) => format!("the tool {tool}"),
        }
    }
}
