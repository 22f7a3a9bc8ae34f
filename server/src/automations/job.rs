//! An automation or an agent's wake-ups, as the store has it at one moment.

use std::time::Duration;

use osaurus_runtime::Runtime;
use osaurus_schema::grants::{Access, Grantee, Grantor};
use osaurus_schema::keys::{Agent, Automation, Schedule, Trigger};
use osaurus_schema::section::Rules;
use osaurus_schema::{Address, Entry, Section, View, name, text};
use osaurus_store::{Store, StoreError};
use osaurus_tools::watch::WatchedFolder;

#[derive(Debug)]
pub struct Job {
    /// The automation's, or for wake-ups the agent's.
    pub id: String,
    pub name: String,
    pub(super) agent: Option<Entry>,
    /// `None` for wake-ups.
    pub(super) automation: Option<Automation>,
    pub(super) kind: Kind,
}

#[derive(Debug)]
pub(super) enum Kind {
    Schedule(Schedule),
    Watcher {
        folder: WatchedFolder,
        settling_time: Duration,
    },
    WakeUp {
        /// Its agent could still book one.
        is_granted: bool,
    },
    /// Disabled, or carried.
    Off,
}

#[derive(Debug, thiserror::Error)]
pub enum JobError {
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error("no {what} is named {}", text::shorten(&text::one_line(name), 60))]
    Unknown { what: &'static str, name: String, near: Option<String> },
    #[error("{name} does not run: {reason}")]
    Off { name: String, reason: String },
    #[error("{0} is running already")]
    Running(String),
    #[error("{0} has no wake-up booked")]
    NotBooked(String),
    #[error("{0} is an automation, and only an agent's wake-up can be cancelled")]
    NotAWakeUp(String),
    #[error("{0}")]
    Folder(String),
}

pub(super) const FOLDER_HINT: &str = "mend the folder, or set `source.path` to another";

impl JobError {
    pub fn hint(&self) -> String {
        match self {
            Self::Store(error) => error.hint(),
            Self::Unknown { near: Some(near), .. } => return format!("did you mean {near}?"),
            Self::Unknown { .. } | Self::NotBooked(_) => "`osaurus automations` lists what there is",
            Self::Off { .. } => "change that in a document and apply it; `osaurus config export` shows its keys",
            Self::Running(_) => "wait for it to end; `osaurus automations` shows its conversation",
            Self::NotAWakeUp(_) => "apply `enabled: false` to it",
            Self::Folder(_) => FOLDER_HINT,
        }
        .into()
    }
}

impl Job {
    /// Every automation by name, and then the wake-ups of those of `agent_ids` that exist.
    pub(super) fn all(runtime: &Runtime, agent_ids: &[String]) -> Result<Vec<Self>, StoreError> {
        let Some(store) = runtime.store()? else { return Ok(Vec::new()) };
        let state = store.part(&[Section::Automations], &[])?;
        let automations = state.section(Section::Automations).map(|entry| Self::of_automation(runtime, store, entry));
        let mut jobs = automations.collect::<Result<Vec<_>, _>>()?;
        if !agent_ids.is_empty() {
            let state = store.part(&[Section::Settings, Section::Agents], &[])?;
            let grantor = Grantor::new(&state);
            let is_wanted =
                |agent: &&Entry| agent.id.as_deref().is_some_and(|id| agent_ids.binary_search(&id.into()).is_ok());
            let waking = state.section(Section::Agents).filter(is_wanted);
            jobs.extend(waking.map(|agent| Self::of_waking_agent(&grantor, agent)));
        }
        Ok(jobs)
    }

    /// All that is worth listing: also the agents whose wake-ups are past.
    pub fn listed(runtime: &Runtime) -> Result<Vec<Self>, StoreError> {
        Self::all(runtime, &runtime.store()?.map(Store::waking_agents).transpose()?.unwrap_or_default())
    }

    /// The automation of this name, or else the wake-ups of the agent of this name.
    pub fn named(runtime: &Runtime, wanted: &str) -> Result<Self, JobError> {
        Self::pick(Self::listed(runtime)?, "automation or waking agent", wanted)
    }

    /// Takes away an agent's wake-up, and gives the agent's name.
    pub fn cancel_wake_up(runtime: &Runtime, agent: &str) -> Result<String, JobError> {
        let namesake = Address::new(Section::Automations, agent);
        let state = runtime.state(&[Section::Agents], std::slice::from_ref(&namesake))?;
        let job = Self::pick(state.section(Section::Agents).map(Self::of_agent).collect(), "agent", agent)
            .map_err(|unknown| state.get(&namesake).map_or(unknown, |it| JobError::NotAWakeUp(it.name().into())))?;
        let was_booked = runtime.store()?.map_or(Ok(false), |store| store.cancel_wake_up(&job.id))?;
        if was_booked { Ok(job.name) } else { Err(JobError::NotBooked(job.name)) }
    }

    fn pick(mut jobs: Vec<Self>, what: &'static str, wanted: &str) -> Result<Self, JobError> {
        if let Some(index) = jobs.iter().position(|job| name::same(&job.name, wanted)) {
            return Ok(jobs.swap_remove(index));
        }
        let near = name::nearest(wanted, jobs.iter().map(|job| &job.name)).map(String::from);
        Err(JobError::Unknown { what, name: wanted.into(), near })
    }

    /// The same job as it is now, unless it has been deleted.
    pub(super) fn reread(&self, runtime: &Runtime, store: &Store) -> Result<Option<Self>, StoreError> {
        if self.automation.is_none() {
            let (settings, agent) =
                (store.part(&[Section::Settings], &[])?, store.entry_by_id(Section::Agents, &self.id)?);
            return Ok(agent.map(|agent| Self::of_waking_agent(&Grantor::new(&settings), &agent)));
        }
        let entry = store.entry_by_id(Section::Automations, &self.id)?;
        entry.map(|entry| Self::of_automation(runtime, store, &entry)).transpose()
    }

    fn of_automation(runtime: &Runtime, store: &Store, entry: &Entry) -> Result<Self, StoreError> {
        let automation = Automation::of(&entry.value);
        let address = automation.agent().map(|name| Address::new(Section::Agents, &name));
        let mut state = store.part(&[], address.as_slice())?;
        let kind = match automation.trigger().zip(automation.source()) {
            None => Kind::Off,
            Some((Trigger::Schedule(schedule), _)) => Kind::Schedule(schedule),
            Some((Trigger::Folder { path, recursive }, source)) => Kind::Watcher {
                folder: WatchedFolder::new(runtime.environment(), runtime.data_folder(), &path, recursive),
                settling_time: source.responsiveness().settling_time(),
            },
        };
        let agent = address.and_then(|address| state.remove(&address));
        Ok(Self { agent, automation: Some(automation), kind, ..Self::of_agent(entry) })
    }

    fn of_waking_agent(grantor: &Grantor<'_>, entry: &Entry) -> Self {
        let grants = grantor.grants(&Grantee::Agent(Agent::of(&entry.value)));
        let is_granted = grants.access("schedule_next_run") != Access::Denied;
        Self { kind: Kind::WakeUp { is_granted }, ..Self::of_agent(entry) }
    }

    fn of_agent(entry: &Entry) -> Self {
        let (id, name) = (entry.id.as_deref().unwrap_or_default().into(), entry.name().into());
        Self { id, name, agent: Some(entry.clone()), automation: None, kind: Kind::Off }
    }

    pub(super) fn agent_id(&self) -> &str {
        self.agent.as_ref().and_then(|agent| agent.id.as_deref()).unwrap_or_default()
    }

    pub(super) fn agent_keys(&self) -> Option<Agent> {
        self.agent.as_ref().map(|agent| Agent::of(&agent.value))
    }

    /// Why it does not run, if it does not.
    pub(super) fn off_reason(&self) -> Option<String> {
        let Some(agent) = self.agent_keys() else { return Some("it has no agent".into()) };
        match (&self.kind, &self.automation) {
            (_, Some(automation)) if automation.is_carried() => {
                automation.misspelled_kind().or_else(|| Some("it is carried for the desktop apps".into()))
            }
            (Kind::Off, _) => Some("it is disabled".into()),
            _ if !agent.enabled() => Some(format!("the agent {} is disabled", agent.name())),
            (Kind::WakeUp { is_granted: false }, _) => Some("its wake-ups are off".into()),
            _ => None,
        }
    }

    /// What reports and conversations call it.
    pub(super) fn title(&self) -> String {
        match self.kind {
            Kind::Watcher { .. } => format!("Watcher {}", self.name),
            Kind::WakeUp { .. } => format!("Wake-up of {}", self.name),
            Kind::Schedule(_) | Kind::Off => format!("Schedule {}", self.name),
        }
    }
}
