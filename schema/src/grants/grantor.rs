//! From a state to each agent's grants.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use ecow::EcoString;

use super::builtin::Abilities;
use super::{Ability, Folder, Global, Grantee, Grants, Server, ServerGrant, pattern};
use crate::keys::{
    Agent, ChildTools, McpServer, Policy, Sandbox, Settings, Skill, SpawnPermission, ToolApprovals, ToolMode,
};
use crate::{Address, Section, State, View, name, secret};

/// Computes grants from a state. It holds what all agents share, so that it is read once.
#[derive(Debug)]
pub struct Grantor<'a> {
    state: &'a State,
    settings: Settings,
    global: Arc<Global>,
    /// By folded name.
    servers: BTreeMap<EcoString, Arc<Server>>,
    /// Those that are on.
    skills: Arc<[Skill]>,
}

impl<'a> Grantor<'a> {
    pub fn new(state: &'a State) -> Self {
        let settings = state.settings();
        let tools = settings.tools();
        let global = Global { enabled: tools.enabled(), policies: tools.policies(), approvals: tools.approvals() };
        let servers = state.all::<McpServer>().filter(McpServer::enabled).map(|server| {
            let shared = Server {
                name: server.name(),
                prefix: server.prefix(),
                disabled_tools: server.disabled_tools(),
                secrets: secret::stated(Section::McpServers, server.map()),
            };
            (name::fold(&shared.name), Arc::new(shared))
        });
        let skills = state.all::<Skill>().filter(Skill::enabled).collect();
        Self { state, settings, global: Arc::new(global), servers: servers.collect(), skills }
    }

    pub fn grants(&self, grantee: &Grantee) -> Grants {
        let nothing = Grants {
            abilities: Abilities::default(),
            listed: None,
            policies: BTreeMap::new(),
            approvals: ToolApprovals::UseGlobal,
            global: self.global.clone(),
            folder: None,
            sandbox: Sandbox::of(&crate::Map::new()),
            servers: Vec::new(),
            skills: Arc::default(),
            delegates: Vec::new(),
            models: Vec::new(),
            child_tools: ChildTools::Full,
            remembers: false,
            knows_about_me: false,
        };
        let grants = match grantee {
            Grantee::Orchestrator if !self.settings.default_agent().disable_tools() => self.orchestrator(nothing),
            Grantee::Agent(agent) if agent.enabled() && agent.capabilities().tools_enabled() => {
                self.agent(agent, nothing)
            }
            _ => nothing,
        };
        grants.without_denied_spawns()
    }

    /// The skills that are on, less those that `agent` leaves out. A user may apply these even where tools are off.
    pub fn skills(&self, agent: Option<&Agent>) -> Arc<[Skill]> {
        let Some(chosen) = agent.and_then(Agent::skills) else { return self.skills.clone() };
        let chosen: BTreeSet<_> = chosen.iter().map(|skill| name::fold(skill)).collect();
        chosen.iter().filter_map(|skill| self.state.find(skill)).filter(Skill::enabled).collect()
    }

    fn orchestrator(&self, nothing: Grants) -> Grants {
        let delegation = self.settings.delegation();
        let (delegates, models) = (self.enabled_agents(self.state.pool()), delegation.spawnable_models());
        let spawn = delegation.permission_defaults().spawn().map(|permission| match permission {
            SpawnPermission::Ask => Policy::Ask,
            SpawnPermission::Deny => Policy::Deny,
            SpawnPermission::AlwaysAllow => Policy::Auto,
        });
        Grants {
            abilities: Abilities::of(&[
                (Ability::Basic, true),
                (Ability::Clarify, true),
                (Ability::Orchestrate, true),
                (Ability::SpawnAgents, true),
                (Ability::SpawnModels, !models.is_empty()),
            ]),
            policies: spawn.map(|policy| ("spawn_*".into(), policy)).into_iter().collect(),
            delegates,
            models,
            child_tools: delegation.spawn_tool_access(),
            remembers: self.settings.memory().enabled(),
            ..nothing
        }
    }

    fn agent(&self, agent: &Agent, nothing: Grants) -> Grants {
        let (can, tools, sandbox, team) = (agent.capabilities(), agent.tools(), agent.sandbox(), agent.subagents());
        let folder = agent.working_folder().map(|path| Folder { path, writable: !agent.working_folder_read_only() });
        let has_files = folder.is_some() || sandbox.enabled();
        let (delegates, models) =
            if team.enabled() { (self.enabled_agents(team.agents()), team.models()) } else { Default::default() };
        let remembers = can.memory_enabled().unwrap_or_else(|| self.settings.memory().enabled());
        let skills = self.skills(Some(agent));
        let listed = (tools.mode() == ToolMode::Manual).then(|| tools.enabled());
        Grants {
            abilities: Abilities::of(&[
                (Ability::Basic, true),
                (Ability::Clarify, can.clarify_enabled()),
                (Ability::Web, can.web_search_enabled()),
                (Ability::Browser, can.browser_use_enabled()),
                (Ability::ReadFiles, has_files),
                (Ability::WriteFiles, folder.as_ref().map_or(has_files, |folder| folder.writable)),
                (Ability::Commands, has_files),
                (Ability::OwnTools, has_files && sandbox.plugin_create()),
                (Ability::Memory, remembers && can.search_memory_enabled()),
                (Ability::Database, can.db_enabled()),
                (Ability::WakeUps, can.self_scheduling_enabled()),
                (Ability::Artifacts, can.artifacts_enabled()),
                (Ability::Skills, !skills.is_empty()),
                (Ability::SpawnAgents, !delegates.is_empty()),
                (Ability::SpawnModels, !models.is_empty()),
            ]),
            servers: self.servers_of(agent, listed.as_deref()),
            listed,
            policies: tools.policies(),
            approvals: agent.tool_approvals(),
            folder,
            sandbox,
            skills,
            delegates,
            models,
            remembers,
            knows_about_me: can.about_me_enabled(),
            ..nothing
        }
    }

    fn servers_of(&self, agent: &Agent, listed: Option<&[EcoString]>) -> Vec<ServerGrant> {
        if self.servers.is_empty() {
            return Vec::new();
        }
        let folded = |names: Vec<EcoString>| names.iter().map(|name| name::fold(name)).collect::<BTreeSet<_>>();
        let (chosen, taken_away) = (agent.mcp_servers().enabled().map(folded), folded(agent.mcp_servers().disabled()));
        let grant = |(key, server): (&EcoString, &Arc<Server>)| {
            let all_tools = chosen.as_ref().map_or(listed.is_none(), |chosen| chosen.contains(key));
            let some_tools = listed.unwrap_or_default().iter().any(|tool| pattern::reaches(tool, &server.prefix));
            ((all_tools || some_tools) && !taken_away.contains(key))
                .then(|| ServerGrant { server: server.clone(), all_tools })
        };
        self.servers.iter().filter_map(grant).collect()
    }

    fn enabled_agents(&self, names: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<EcoString> {
        let found = names.into_iter().filter_map(|name| self.state.get(&Address::new(Section::Agents, name.as_ref())));
        found.map(|entry| Agent::of(&entry.value)).filter(Agent::enabled).map(|agent| agent.name()).collect()
    }
}
