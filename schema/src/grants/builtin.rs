//! The tools that belong to this program, under the desktop apps' names.

/// What an agent must have in order to be offered a tool.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ability {
    Basic,
    Clarify,
    Web,
    Browser,
    ReadFiles,
    WriteFiles,
    Commands,
    OwnTools,
    Memory,
    Database,
    WakeUps,
    Artifacts,
    Skills,
    SpawnAgents,
    SpawnModels,
    /// Follows from the other two.
    SpawnBatches,
    Orchestrate,
}

impl Ability {
    /// `None` for a tool that is not built in.
    pub fn of(tool: &str) -> Option<Self> {
        BUILTIN_TOOLS.iter().find(|(name, _)| *name == tool).map(|(_, ability)| *ability)
    }

    /// Whether it is only for runs that the user starts on this machine.
    pub fn is_local(self) -> bool {
        matches!(
            self,
            Self::WriteFiles | Self::Commands | Self::OwnTools | Self::WakeUps | Self::Artifacts | Self::Orchestrate
        )
    }
}

/// Comes with MCP servers that have many tools, and so needs no ability.
pub const TOOL_LOAD: &str = "tool_load";

pub const BUILTIN_TOOLS: &[(&str, Ability)] = &[
    ("get_current_time", Ability::Basic),
    ("clarify", Ability::Clarify),
    ("web_search", Ability::Web),
    ("web_fetch", Ability::Web),
    ("browser_use", Ability::Browser),
    ("file_read", Ability::ReadFiles),
    ("file_search", Ability::ReadFiles),
    ("file_write", Ability::WriteFiles),
    ("file_edit", Ability::WriteFiles),
    ("file_copy", Ability::WriteFiles),
    ("file_undo", Ability::WriteFiles),
    ("shell_run", Ability::Commands),
    ("plugin_create", Ability::OwnTools),
    ("memory_search", Ability::Memory),
    ("memory_remember", Ability::Memory),
    ("memory_forget", Ability::Memory),
    ("db_schema", Ability::Database),
    ("db_query", Ability::Database),
    ("db_execute", Ability::Database),
    ("db_import", Ability::Database),
    ("schedule_next_run", Ability::WakeUps),
    ("cancel_next_run", Ability::WakeUps),
    ("share_artifact", Ability::Artifacts),
    ("skill_load", Ability::Skills),
    ("spawn_agent", Ability::SpawnAgents),
    ("spawn_batch", Ability::SpawnBatches),
    ("spawn_model", Ability::SpawnModels),
    ("osaurus_inspect", Ability::Orchestrate),
    ("osaurus_config", Ability::Orchestrate),
    ("osaurus_help", Ability::Orchestrate),
];

/// A set of abilities.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Abilities(u32);

impl Abilities {
    pub(super) fn of(switches: &[(Ability, bool)]) -> Self {
        Self(switches.iter().fold(0, |bits, &(ability, on)| bits | u32::from(on) << ability as u32))
    }

    pub(super) fn has(self, ability: Ability) -> bool {
        self.0 & (1 << ability as u32) != 0
    }

    pub(super) fn retain(&mut self, keep: impl Fn(Ability) -> bool) {
        for &(_, ability) in BUILTIN_TOOLS.iter().filter(|(_, ability)| !keep(*ability)) {
            self.0 &= !(1 << ability as u32);
        }
    }
}
