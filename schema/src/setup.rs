//! What an entry lacks before it can work. None of it fails an apply.

use std::cell::Cell;
use std::fmt;

use serde::Serialize;

use crate::diagnostic::MOST_SHOWN;
use crate::key::{Key, Trait};
use crate::keys::{Agent, McpServer, Schedule};
use crate::model::{Model, Providers};
use crate::secret::{self, SecretUse};
use crate::section::Missing;
use crate::{Address, Entry, Map, SecretRef, Section, State, Value, View, name, risk, text};

/// One thing that is missing, and how to supply it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, thiserror::Error)]
pub struct Need {
    pub problem: String,
    pub fix: String,
    /// The secret that is missing, if that is the problem.
    #[serde(skip)]
    pub secret: Option<SecretRef>,
}

impl Need {
    pub fn new(problem: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { problem: problem.into(), fix: fix.into(), secret: None }
    }

    pub fn secret(reference: &SecretRef) -> Self {
        let command = format!("run `osaurus secret set {}`", text::shell_word(&reference.to_string()));
        let fix = match reference {
            SecretRef::Env(name) => format!("set {name}, or {command}"),
            SecretRef::File(path) => format!("put it in {path}, or {command}"),
            _ => command,
        };
        let or = if matches!(reference, SecretRef::File(_)) { " or unreadable" } else { "" };
        Self { problem: format!("the secret {reference} is missing{or}"), fix, secret: Some(reference.clone()) }
    }

    pub fn sign_in(server: &McpServer) -> Self {
        Self::new("it needs a sign-in", format!("run `{}`", server.login_command()))
    }

    pub fn model() -> Self {
        Self::new("it has no model", "set its `model`, or that of `default_agent`")
    }

    pub fn folder(path: &str) -> Self {
        Self::new(format!("the folder {path} does not exist"), "create it, or name another")
    }

    pub fn price(model: &Model) -> Self {
        let (provider, id) = (model.provider.name(), &model.id);
        let fix =
            format!("give the provider {provider} `input_usd_per_mtok` and `output_usd_per_mtok` under `models.{id}`");
        Self::new(format!("it has a dollar cap, but {} has no price", model.full_name()), fix)
    }

    pub fn builtin_runtime(runtime: Option<Value>) -> Option<Self> {
        let need = || Self::new("its runtime exists only in the desktop apps", "set `runtime: builtin`");
        runtime.filter(risk::is_external_runtime).map(|_| need())
    }
}

impl fmt::Display for Need {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}; {}", self.problem, self.fix)
    }
}

/// What only the machine can tell.
pub trait Machine {
    fn has_secret(&self, secret: &SecretUse) -> bool;

    fn has_sign_in(&self, sign_in: &SecretUse) -> bool;

    fn has_folder(&self, path: &str) -> bool;

    /// Whether all of a schedule's times are past.
    fn is_over(&self, _schedule: &Schedule) -> bool {
        false
    }
}

/// Stands in where there is no machine to look at, as between two documents.
#[derive(Debug)]
pub struct AnyMachine;

impl Machine for AnyMachine {
    fn has_secret(&self, _: &SecretUse) -> bool {
        true
    }

    fn has_sign_in(&self, _: &SecretUse) -> bool {
        true
    }

    fn has_folder(&self, _: &str) -> bool {
        true
    }
}

/// Finds the needs of a state's entries.
pub struct Inspector<'a> {
    state: &'a State,
    providers: Providers,
    machine: &'a dyn Machine,
    /// Searching every name for every missing one would be quadratic.
    suggestions_left: Cell<usize>,
}

impl fmt::Debug for Inspector<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Inspector").finish_non_exhaustive()
    }
}

impl<'a> Inspector<'a> {
    pub fn new(state: &'a State, machine: &'a dyn Machine) -> Self {
        Self { state, providers: Providers::of(state), machine, suggestions_left: Cell::new(MOST_SHOWN) }
    }

    /// An entry's own needs. A disabled entry has none.
    pub fn entry(&self, entry: &Entry) -> Vec<Need> {
        if entry.value.get("enabled").and_then(Value::as_bool) == Some(false) {
            return Vec::new();
        }
        let rules = entry.section.rules(&entry.value);
        let mut needs = rules.needs();
        if rules.is_carried() {
            return needs;
        }
        let secrets = secret::uses(entry.section, &entry.value);
        needs.extend(
            secrets.iter().filter(|used| !self.machine.has_secret(used)).map(|used| Need::secret(&used.reference)),
        );
        if secret::sign_in(entry).is_some_and(|sign_in| !self.machine.has_sign_in(&sign_in)) {
            needs.push(Need::sign_in(&McpServer::of(&entry.value)));
        }
        needs.extend(self.named_by(entry.section, &entry.value));
        if entry.section == Section::Agents && Agent::of(&entry.value).spending().needs_a_price() {
            let model = self.model_of(&Agent::of(&entry.value)).and_then(Result::ok);
            needs.extend(model.filter(|model| model.price().is_none()).as_ref().map(Need::price));
        }
        needs
    }

    /// The needs of the settings under one top-level key.
    pub fn setting(&self, key: &str) -> Vec<Need> {
        let Some(value) = self.state.settings_entry().value.get(key) else { return Vec::new() };
        let mut needs = self.named_by(Section::Settings, &Map::from_iter([(key, value.clone())]));
        if key == "default_agent" {
            needs.extend(Need::builtin_runtime(self.state.settings().default_agent().runtime()));
        }
        needs
    }

    /// Everything between an agent and its first answer: its own needs, and those of its model and provider.
    pub fn agent(&self, entry: &Entry) -> Vec<Need> {
        let mut needs = self.entry(entry);
        match self.model_of(&Agent::of(&entry.value)) {
            None => needs.push(Need::model()),
            Some(Err(need)) => needs.extend((!needs.contains(&need)).then_some(need)),
            Some(Ok(model)) => {
                needs.extend(self.entry(&Entry::new(Section::Providers, model.provider.map().clone())));
            }
        }
        needs
    }

    /// `None` if neither the agent nor the Orchestrator names a model.
    pub fn model_of(&self, agent: &Agent) -> Option<Result<Model, Need>> {
        let model = agent.model().or_else(|| self.state.settings().default_agent().model())?;
        Some(self.providers.resolve(&model))
    }

    /// The models, skills and folders that `map` names and that are not there.
    fn named_by(&self, section: Section, map: &Map) -> Vec<Need> {
        let mut needs = Vec::new();
        section.record().walk(map, &mut |key, _, value| {
            let items = value.as_list().unwrap_or(std::slice::from_ref(value));
            needs.extend(items.iter().filter_map(|item| self.missing(key, item.as_text()?)));
        });
        needs
    }

    fn missing(&self, key: &Key, text: &str) -> Option<Need> {
        if key.is(Trait::Model) {
            return self.providers.resolve(text).err();
        }
        if key.is(Trait::Folder) && !self.machine.has_folder(text) {
            return Some(Need::folder(text));
        }
        let section = key.refers.filter(|section| section.missing() == Missing::NeedsSetup)?;
        if self.state.get(&Address::new(section, text)).is_some() {
            return None;
        }
        let left = self.suggestions_left.replace(self.suggestions_left.get().saturating_sub(1));
        let near = (left > 0).then(|| name::nearest(text, self.state.section(section).map(Entry::name))).flatten();
        let fix = near.map_or_else(|| format!("add it under `{section}`"), |near| format!("did you mean {near}?"));
        Some(Need::new(format!("no {} is named {text}", section.noun()), fix))
    }
}
