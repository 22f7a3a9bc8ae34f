mod schedule;

use std::time::Duration;

use ecow::eco_format;

pub use self::schedule::{Moment, Schedule};
use super::prelude::*;
use crate::format::Mistake;

record! {
    /// A run that starts by itself.
    pub struct Automation {
        /// Identifies the automation.
        name: Text => mark(Required) format(format::name),
        /// The name that it had before.
        renamed_from: Option<Text> => role(WriteOnly) mark(Ours) format(format::name),
        /// A disabled automation never runs.
        enabled: bool => default(Bool(true)),
        /// The custom agent that runs. Without one, the entry is carried.
        agent: Option<Text> => refers(Section::Agents) format(format::agent_name),
        /// The prompt of each run.
        instructions: Option<Text> => mark(Prose),
        /// The folder that the agent works in. Unset, the watched one, or else the agent's own.
        working_folder: Option<Text> => format(format::folder) mark(Folder) risk(Risk::Set("attaches the folder")),
        /// What starts it. Replaced whole.
        source: Option<Source> => mark(Whole),
        /// Where results go.
        delivery: Carried,
        /// Which events count. With it, the entry is carried.
        filter: Carried,
        /// Whether each run starts anew.
        fresh_session: Carried,
        /// A workflow's input. With it, the entry is carried.
        input: Carried,
        /// A model for the run. With it, the entry is carried.
        model: Carried,
        /// How to answer an event. With it, the entry is carried.
        reply: Carried,
        /// A workflow to run. With it, the entry is carried.
        workflow: Carried,
    }
}

choice! {
    /// The sources that this tool knows. Any other is carried.
    pub enum SourceKind {
        Schedule = "schedule",
        Folder = "folder",
    }
}

impl SourceKind {
    /// The section in which the apps list automations of this kind, with the source's keys in each entry.
    pub(crate) fn app_section(self) -> &'static str {
        match self {
            Self::Schedule => "schedules",
            Self::Folder => "watchers",
        }
    }
}

const SCHEDULE: Only =
    Only { what: "schedules", holds: |source| Source::of(source).known_kind() == Some(SourceKind::Schedule) };
const WITH_VALUE: Only = Only {
    what: "schedules other than `hourly` and `daily`",
    holds: |source| is_schedule_other_than(source, [Frequency::Hourly, Frequency::Daily]),
};
const WITH_TIME: Only = Only {
    what: "schedules other than `every_n_minutes` and `cron`",
    holds: |source| is_schedule_other_than(source, [Frequency::EveryNMinutes, Frequency::Cron]),
};
const WATCHER: Only =
    Only { what: "folder watchers", holds: |source| Source::of(source).known_kind() == Some(SourceKind::Folder) };

record! {
    pub struct Source (open: |text| text("kind").is_some_and(|kind| known_kind(&kind).is_none())) {
        /// `schedule` or `folder`. An entry of another kind is carried.
        kind: Text => mark(Required) format(source_kind),
        /// How often it runs.
        frequency: Option<Frequency> => only(SCHEDULE),
        /// By frequency: an ISO 8601 time, minutes (5 or more), MON to SUN, 1 to 28, MM-DD, or five cron fields.
        frequency_value: Option<Text> => format(format::line) only(WITH_VALUE),
        /// When in the day it runs, as HH:mm. `hourly` takes only the minutes.
        frequency_time_of_day: Option<Text> => format(time_of_day) only(WITH_TIME),
        /// An IANA time zone. Unset, the machine's.
        time_zone: Option<Text> => format(time_zone) mark(Ours) only(SCHEDULE),
        /// The folder to watch.
        path: Option<Text> => format(format::line) mark(Folder) only(WATCHER),
        /// Whether folders inside it are watched too.
        recursive: bool => only(WATCHER),
        /// How long the folder must be still before a run: 0.2, 1 or 3 seconds, or 1, 5 or 10 minutes.
        responsiveness: Responsiveness => default(crate::key::Default::Text("balanced")) only(WATCHER),
    }
}

choice! {
    pub enum Frequency {
        Once = "once",
        EveryNMinutes = "every_n_minutes",
        Hourly = "hourly",
        Daily = "daily",
        Weekly = "weekly",
        Monthly = "monthly",
        Yearly = "yearly",
        Cron = "cron",
    }
}

choice! {
    pub enum Responsiveness {
        Fast = "fast",
        Balanced = "balanced",
        Patient = "patient",
        Relaxed = "relaxed",
        Deferred = "deferred",
        Extended = "extended",
    }
}

impl Responsiveness {
    /// How long a folder must be still before its changes start a run.
    pub fn settling_time(self) -> Duration {
        match self {
            Self::Fast => Duration::from_millis(200),
            Self::Balanced => Duration::from_secs(1),
            Self::Patient => Duration::from_secs(3),
            Self::Relaxed => Duration::from_mins(1),
            Self::Deferred => Duration::from_mins(5),
            Self::Extended => Duration::from_mins(10),
        }
    }
}

/// What starts an automation. When it changes, all that came before the change is forgotten.
#[derive(Clone, Debug, PartialEq)]
pub enum Trigger {
    Schedule(Schedule),
    Folder { path: Text, recursive: bool },
}

fn is_schedule_other_than(source: &Map, frequencies: [Frequency; 2]) -> bool {
    (SCHEDULE.holds)(source) && Source::of(source).frequency().is_none_or(|own| !frequencies.contains(&own))
}

fn known_kind(kind: &str) -> Option<SourceKind> {
    SourceKind::named(&kind.trim().to_ascii_lowercase())
}

fn source_kind(text: &str) -> Result<Text, Mistake> {
    known_kind(text).map_or_else(|| format::line(text), |kind| Ok(kind.name().into()))
}

fn time_of_day(text: &str) -> Result<Text, Mistake> {
    let help = "write hours and minutes on a 24-hour clock, as in `08:30`";
    let time = schedule::parse_time_of_day(text).map(|time| eco_format!("{}", time.strftime("%H:%M")));
    time.ok_or(Mistake::new("is not a time of day", help))
}

fn time_zone(text: &str) -> Result<Text, Mistake> {
    let zone = schedule::zone_named(text).and_then(|zone| zone.iana_name().map(Text::from));
    zone.ok_or(Mistake::new("is not a time zone", "use an IANA name, as in `Europe/Oslo` or `UTC`"))
}

impl Source {
    pub fn known_kind(&self) -> Option<SourceKind> {
        known_kind(&self.kind())
    }

    /// Only for a kind that is known.
    fn trigger(&self) -> Result<Trigger, Finding> {
        if self.known_kind() == Some(SourceKind::Schedule) {
            return Schedule::of(self).map(Trigger::Schedule);
        }
        let path =
            self.path().ok_or_else(|| Finding::invalid(&["source"], "has no `path`", "add the folder to watch"))?;
        // Checked here, since `path` may mean anything in a source of another kind.
        let relative = |it: Mistake| Finding::invalid(&["source", "path"], "watches a relative path", it.help);
        Ok(Trigger::Folder { path: format::folder(&path).map_err(relative)?, recursive: self.recursive() })
    }
}

impl Automation {
    /// `None` for one that is disabled or carried, and so never runs.
    pub fn trigger(&self) -> Option<Trigger> {
        self.source().filter(|_| self.runs())?.trigger().ok()
    }

    /// Whether it is enabled, and not carried.
    pub fn runs(&self) -> bool {
        self.enabled() && !self.is_carried()
    }

    /// The folder that its runs work in, in place of the agent's.
    pub fn folder(&self) -> Option<Text> {
        self.working_folder().or_else(|| self.watched_folder())
    }

    fn watched_folder(&self) -> Option<Text> {
        self.source().filter(|source| source.known_kind() == Some(SourceKind::Folder))?.path()
    }

    /// What is wrong with its `source.kind`, if that is nearly one of ours.
    pub fn misspelled_kind(&self) -> Option<String> {
        let kind = self.source().filter(|source| source.known_kind().is_none())?.kind();
        let near = crate::name::nearest(&kind, SourceKind::ALL.iter().map(|known| known.name()))?;
        Some(format!("`kind: {kind}` is not `{near}`"))
    }

    fn is_on(&self) -> bool {
        self.enabled() && (self.agent().is_some() || self.workflow().is_some())
    }
}

impl Rules for Automation {
    fn check(&self) -> Vec<Finding> {
        if self.is_carried() {
            return Vec::new();
        }
        let no_source =
            || Some(Finding::incomplete("has no `source`", "add one, with `kind: schedule` or `kind: folder`"));
        let no_instructions = || Finding::incomplete("has no `instructions`", "say what the agent should do");
        let source = self.source().map_or_else(no_source, |source| source.trigger().err());
        source.into_iter().chain(self.instructions().is_none().then(no_instructions)).collect()
    }

    fn risk(&self, before: Option<&Map>) -> Option<String> {
        let is_switched_on = |before: &Self| {
            self.is_on() && !before.is_on() || self.enabled() && !before.enabled() || self.runs() && !before.runs()
        };
        let Some(before) = before.map(Self::of).filter(|before| !is_switched_on(before)) else {
            return Some("runs with nobody watching".into());
        };
        // A watcher's agent works in the watched folder. `working_folder` reports its own change.
        let folder = self.folder().filter(|_| self.working_folder().is_none() && self.folder() != before.folder());
        folder.filter(|_| !self.is_carried()).map(|folder| format!("attaches the folder {folder}"))
    }

    fn why_carried(&self, before: Option<&Map>) -> Option<String> {
        if self.agent().is_none() && before.is_some_and(|before| Self::of(before).runs()) {
            return Some("stops running, since it has no agent any more".into());
        }
        self.misspelled_kind().map(|mistake| format!("is carried and never runs, since {mistake}"))
    }

    fn is_carried(&self) -> bool {
        let app_only = [self.workflow(), self.filter(), self.input(), self.model(), self.reply()];
        self.agent().is_none()
            || app_only.iter().any(Option::is_some)
            || self.source().is_some_and(|source| source.known_kind().is_none())
    }
}
