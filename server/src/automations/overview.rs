//! What a list says of a job.

use jiff::Timestamp;
use osaurus_runtime::Runtime;
use osaurus_schema::keys::{Frequency, Source, SourceKind};
use osaurus_store::automations::Run;
use osaurus_store::{Store, StoreError};
use serde::Serialize;

use super::job::Kind;
use super::{Job, schedule, watcher};

#[derive(Debug, Default, Serialize)]
pub struct Overview {
    pub name: String,
    /// `schedule`, `folder`, `wake_up`, or a kind that is carried.
    pub kind: String,
    pub agent: Option<String>,
    /// What starts it, in words.
    pub when: String,
    pub instructions: Option<String>,
    /// The folder that it works in, unless that is the agent's own.
    pub folder: Option<String>,
    /// Why it does not run.
    pub off: Option<String>,
    /// In the past if the run is due.
    pub next_run: Option<Timestamp>,
    /// The changes that a watcher has seen and no run has handled.
    pub waiting_changes: usize,
    pub last_run: Option<Run>,
}

impl Overview {
    pub fn all(runtime: &Runtime) -> Result<Vec<Self>, StoreError> {
        let Some(store) = runtime.store()? else { return Ok(Vec::new()) };
        let now = runtime.environment().now()?;
        Job::listed(runtime)?.iter().map(|job| Self::of(job, store, now)).collect()
    }

    fn of(job: &Job, store: &Store, now: Timestamp) -> Result<Self, StoreError> {
        let mut it = Self {
            name: job.name.clone(),
            agent: job.agent.as_ref().map(|agent| agent.name().into()),
            off: job.off_reason(),
            last_run: store.runs(&job.id, Some(1))?.pop(),
            ..Self::default()
        };
        if let Some(automation) = &job.automation {
            it.instructions = automation.instructions().map(String::from);
            it.folder = automation.folder().map(String::from);
            (it.kind, it.when) =
                automation.source().map(|source| (source.kind().into(), when(&source))).unwrap_or_default();
        }
        match &job.kind {
            Kind::Schedule(times) => it.next_run = schedule::next(store, job, times)?,
            Kind::Watcher { settling_time, .. } => {
                let watch = store.watch(&job.id)?.unwrap_or_default();
                let allowed = watcher::allowed_from(store, job, &watch, now)?;
                it.next_run = allowed.map(|allowed| allowed.max(watcher::settled_at(&watch, *settling_time, now)));
                it.waiting_changes = store.changed_files(&job.id, 0)?.1;
                it.off = it.off.or(watch.problem);
            }
            Kind::WakeUp { .. } => {
                let mode = job.agent_keys().map(|agent| agent.wake_ups().name()).unwrap_or_default();
                (it.kind, it.when) = ("wake_up".into(), format!("wake-ups, {mode}"));
                if let Some(wake_up) = store.wake_up(&job.id)? {
                    (it.next_run, it.instructions, it.folder) =
                        (Some(wake_up.time), Some(wake_up.instructions), wake_up.folder);
                }
            }
            Kind::Off => {}
        }
        Ok(Self { next_run: it.next_run.filter(|_| it.off.is_none()), ..it })
    }
}

fn when(source: &Source) -> String {
    let (value, time) =
        (source.frequency_value().unwrap_or_default(), source.frequency_time_of_day().unwrap_or_default());
    let words = match (source.known_kind(), source.frequency()) {
        (Some(SourceKind::Folder), _) => return format!("changes in {}", source.path().unwrap_or_default()),
        (None, _) | (_, None) => return source.kind().into(),
        (_, Some(Frequency::Once)) => format!("once, {value}"),
        (_, Some(Frequency::EveryNMinutes)) => format!("every {value} minutes"),
        (_, Some(Frequency::Hourly)) => format!("hourly at {}", time.get(2..).unwrap_or(":00")),
        (_, Some(Frequency::Daily)) => format!("daily at {time}"),
        (_, Some(Frequency::Cron)) => format!("cron {value}"),
        (_, Some(frequency)) => format!("{}, {value} at {time}", frequency.name()),
    };
    source.time_zone().map_or_else(|| words.clone(), |zone| format!("{words} {zone}"))
}
