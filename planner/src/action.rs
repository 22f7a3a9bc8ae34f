//! A change as a reviewer sees it: its target, its keys and its risks.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use ecow::EcoString;
use osaurus_schema::key::{Role, Trait, Type};
use osaurus_schema::keys::{Automation, Content, Delegation};
use osaurus_schema::risk::KeyChange;
use osaurus_schema::{Address, Change, Entry, Map, Section, State, Value, View, name, secret, text};
use serde::{Deserialize, Serialize};

use crate::diff::{self, Difference, Effect};

/// An entry, or the settings under one top-level key, which are named after that key.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Target {
    pub section: EcoString,
    #[serde(rename = "target")]
    pub name: EcoString,
}

impl Target {
    pub fn of(entry: &Entry) -> Self {
        Self { section: entry.section.key().into(), name: entry.name().into() }
    }

    pub fn setting(key: &str) -> Self {
        Self { section: key.into(), name: key.into() }
    }

    /// The place of its section in a document.
    pub(crate) fn section_order(&self) -> usize {
        Section::Settings.record().keys.iter().position(|key| key.name == self.section).unwrap_or_default()
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.section == self.name { f.write_str(&self.section) } else { write!(f, "{}/{}", self.section, self.name) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ActionKind {
    Create,
    Update,
    Delete,
}

impl ActionKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Create => "create",
            Self::Update => "update",
            Self::Delete => "delete",
        }
    }

    pub fn sign(self) -> char {
        match self {
            Self::Create => '+',
            Self::Update => '~',
            Self::Delete => '-',
        }
    }
}

#[derive(Clone, Debug)]
pub struct Action {
    pub target: Target,
    pub kind: ActionKind,
    pub fields: Vec<Field>,
    pub risks: Vec<String>,
}

/// One key's change. `None` is unset.
#[derive(Clone, Debug, Serialize)]
pub struct Field {
    pub path: String,
    pub before: Option<Value>,
    pub after: Option<Value>,
    /// A list whose gains and losses say everything.
    #[serde(skip)]
    pub is_set: bool,
    #[serde(skip)]
    pub is_prose: bool,
}

impl Field {
    fn new(path: impl Into<String>, before: Option<Value>, after: Option<Value>) -> Self {
        Self { path: path.into(), before, after, is_set: true, is_prose: false }
    }
}

/// Turns changes into actions, and gathers the keys that will have no effect.
#[derive(Default)]
pub(crate) struct Describer {
    actions: Vec<Action>,
    /// The fields and risks under each top-level key of the settings.
    settings: BTreeMap<EcoString, Action>,
    carried: BTreeSet<String>,
    /// Notes on the entries that are carried by accident.
    idle: Vec<String>,
    misplaced: BTreeMap<(String, &'static str), Vec<EcoString>>,
}

impl Describer {
    /// The actions in the order of a document, deletions first, and the notes about them.
    pub(crate) fn describe(changes: &[Change], before: &State, after: &State) -> (Vec<Action>, Vec<String>) {
        let mut describer = Self::default();
        for change in changes {
            match change {
                Change::Update { before, after } if after.section == Section::Settings => {
                    describer.settings(before, after);
                }
                _ => describer.entry(change, [before, after]),
            }
        }
        describer.pool(changes, before, after);
        let notes = describer.notes();
        let mut actions: Vec<_> = describer.settings.into_values().chain(describer.actions).collect();
        actions.sort_by_cached_key(|action| (action.target.section_order(), action.kind != ActionKind::Delete));
        (actions, notes)
    }

    fn entry(&mut self, change: &Change, states: [&State; 2]) {
        let (entry, nothing) = (change.entry(), Map::new());
        let (before, after) = (change.before(), change.after());
        let kind = match change {
            Change::Create(_) => ActionKind::Create,
            Change::Update { .. } => ActionKind::Update,
            Change::Delete(_) => ActionKind::Delete,
        };
        let mut action = Action { target: Target::of(entry), kind, fields: Vec::new(), risks: Vec::new() };
        let rules = entry.section.rules(&entry.value);
        let sides = [before, after].map(|side| side.map_or(&nothing, |entry| &entry.value));
        let differences = diff::keys(entry.section, sides[0], sides[1]);
        if kind == ActionKind::Delete {
            action.risks.push(format!("deletes the {}", entry.section.noun()));
        } else {
            action.risks.extend(rules.risk(before.map(|entry| &entry.value)));
            action.risks.extend(differences.iter().filter_map(|found| assess(found, before, entry)));
            action.risks.extend(secrets_newly_sent(before, entry));
            action.risks.extend(before.and_then(|before| folder_handed_over([before, entry], states)));
            match rules.why_carried(before.map(|entry| &entry.value)) {
                _ if differences.is_empty() => {}
                Some(reason) => self.idle.push(format!("{} {reason}.", action.target)),
                None => self.note_entry(entry, rules.is_carried(), &differences),
            }
        }
        if differences.is_empty() {
            // A revert restores even whether a default was stated, since an export shows that.
            let restated = sides[0].join(sides[1]).filter(|(_, old, new)| old != new);
            action.fields.extend(restated.map(|(key, old, new)| Field::new(key.as_str(), old.cloned(), new.cloned())));
        }
        for found in differences {
            let mut field = field(&found, 0);
            match kind {
                ActionKind::Update => {}
                _ if found.is_implied || found.path == [entry.section.name_key()] => continue,
                ActionKind::Create => field.before = None,
                ActionKind::Delete => field.after = None,
            }
            action.fields.push(field);
        }
        if let Some((before, after)) = before.zip(after).filter(|(before, after)| before.owner != after.owner) {
            action.fields.push(Field::new(
                "owner",
                before.owner.clone().map(Value::from),
                after.owner.clone().map(Value::from),
            ));
        }
        if kind == ActionKind::Create && entry.section == Section::Agents && !entry.pooled {
            action.fields.push(Field::new("orchestrator_spawnable", None, Some(false.into())));
        }
        // An agent that only joins or leaves the pool is shown under `delegation`.
        if kind != ActionKind::Update || !action.fields.is_empty() {
            dedup(&mut action.risks);
            self.actions.push(action);
        }
    }

    fn settings(&mut self, before: &Entry, after: &Entry) {
        let differences = diff::keys(Section::Settings, &before.value, &after.value);
        for found in &differences {
            self.note_key("", after, found);
            let action = self.setting(&found.path[0]);
            action.risks.extend(assess(found, Some(before), after));
            action.fields.push(field(found, usize::from(found.path.len() > 1)));
        }
        let changed: BTreeSet<_> = differences.iter().map(|found| &found.path).collect();
        let mut owners = BTreeMap::<_, [Option<&EcoString>; 2]>::new();
        for (side, entry) in [before, after].into_iter().enumerate() {
            entry.key_owners.iter().for_each(|(path, owner)| owners.entry(path).or_default()[side] = Some(owner));
        }
        for (path, [old, new]) in owners {
            // Claiming a setting by changing it goes without saying.
            if old != new && (old.is_some() && new.is_some() || !changed.contains(path)) {
                let label = format!("owner of {}", path[usize::from(path.len() > 1)..].join("."));
                self.setting(&path[0]).fields.push(Field::new(
                    label,
                    old.cloned().map(Value::from),
                    new.cloned().map(Value::from),
                ));
            }
        }
    }

    /// Shows the agents that join or leave the pool by anything but their creation or deletion.
    fn pool(&mut self, changes: &[Change], before: &State, after: &State) {
        let moves =
            |change: &Change| matches!(change, Change::Update { before, after } if before.pooled != after.pooled);
        if changes.iter().any(moves) {
            let [section, key] = Delegation::POOL;
            let field = Field::new(key, Some(before.pool().collect()), Some(after.pool().collect()));
            self.setting(section).fields.insert(0, field);
        }
    }

    fn setting(&mut self, key: &str) -> &mut Action {
        let empty =
            || Action { target: Target::setting(key), kind: ActionKind::Update, fields: Vec::new(), risks: Vec::new() };
        self.settings.entry(key.into()).or_insert_with(empty)
    }

    fn note_entry(&mut self, entry: &Entry, is_carried: bool, differences: &[Difference]) {
        let section_key = Section::Settings.record().key(entry.section.key());
        if section_key.is_some_and(|key| key.role == Role::Carried) {
            self.carried.insert(entry.section.to_string());
        } else if is_carried {
            self.carried.insert(Target::of(entry).to_string());
        } else {
            for found in differences.iter().filter(|found| found.effect != Effect::Full) {
                self.note_key(&format!("{}[].", entry.section), entry, found);
            }
        }
    }

    fn note_key(&mut self, prefix: &str, entry: &Entry, found: &Difference) {
        // A key that goes back to its default needs no warning.
        if entry.value.at(&found.path).is_none() {
            return;
        }
        let label = |depth: usize| format!("{prefix}{}", found.path[..depth].join("."));
        match found.effect {
            Effect::Full => {}
            Effect::Carried(depth) => drop(self.carried.insert(label(depth))),
            Effect::Misplaced(depth, only) => {
                self.misplaced.entry((found.path[..depth].join("."), only)).or_default().push(entry.name().into());
            }
        }
    }

    fn notes(&mut self) -> Vec<String> {
        let carried = (!self.carried.is_empty()).then(|| {
            let keys = text::some_of(&self.carried.iter().collect::<Vec<_>>(), 40);
            format!("Carried for the desktop apps, with no effect here: {keys}.")
        });
        let misplaced = self.misplaced.iter_mut().map(|((key, only), names)| {
            names.dedup_by(|a, b| name::same(a, b));
            format!("{key} applies only to {only}, so it has no effect on {}.", text::some_of(names, 5))
        });
        self.idle.drain(..).chain(carried).chain(misplaced).collect()
    }
}

fn field(found: &Difference, skipped: usize) -> Field {
    let shown = |value: &Value| match found.key.ty {
        Type::Map(Type::Content) => Content::of(value).outline().map_or_else(|| value.clone(), Value::from),
        _ => value.clone(),
    };
    Field {
        is_set: found.key.format.is_some() && !found.key.is(Trait::Ordered),
        is_prose: found.key.is(Trait::Prose),
        ..Field::new(found.path[skipped..].join("."), found.before.as_ref().map(shown), found.after.as_ref().map(shown))
    }
}

fn assess(found: &Difference, before: Option<&Entry>, entry: &Entry) -> Option<String> {
    let (risk, path) = (found.key.risk?, found.path.join("."));
    let (name, parents) = found.path.split_last()?;
    risk.assess(&KeyChange {
        path: &path,
        before: found.before.as_ref(),
        after: found.after.as_ref(),
        name,
        siblings: before.and_then(|old| parents.iter().try_fold(&old.value, |map, key| map.get(key)?.as_map())),
        entry: &entry.value,
        entry_is_new: before.is_none(),
    })
}

/// An automation's folder passes to its new agent. Agents are compared by id, since a rename hands over nothing.
fn folder_handed_over(entries: [&Entry; 2], states: [&State; 2]) -> Option<String> {
    let automation = |side: usize| Automation::of(&entries[side].value);
    let agent = |side: usize| states[side].get(&Address::new(Section::Agents, &automation(side).agent()?));
    let folder =
        (entries[1].section == Section::Automations).then(|| automation(1)).filter(Automation::runs)?.folder()?;
    let (old, new) = (agent(0)?, agent(1)?);
    (old.id != new.id).then(|| format!("hands the folder {folder} to {}", new.name()))
}

/// A risk for each secret that would go somewhere new, unless that is a preset's own host or this machine.
fn secrets_newly_sent(before: Option<&Entry>, after: &Entry) -> impl Iterator<Item = String> {
    let known = before.map(|entry| secret::uses(entry.section, &entry.value)).unwrap_or_default();
    secret::uses(after.section, &after.value)
        .into_iter()
        .filter(move |used| !used.destination.trusted && known.binary_search(used).is_err())
        .map(|used| format!("sends the secret {} to {}", used.reference, used.destination.endpoint))
}

fn dedup(risks: &mut Vec<String>) {
    let mut seen = BTreeSet::new();
    risks.retain(|risk| seen.insert(risk.clone()));
}
