//! The plan: the one value from which text, JSON, Markdown, the exit code and the write all come.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use osaurus_schema::keys::{Automation, Trigger};
use osaurus_schema::setup::{Inspector, Machine, Need};
use osaurus_schema::{Change, Entry, SecretRef, Section, State, View, secret, text};

use crate::action::Describer;
use crate::{Action, ActionKind, Intent, Reach, Target, diff, reach};

#[derive(Debug)]
pub struct Plan {
    /// What an apply writes.
    pub changes: Vec<Change>,
    /// The same changes, as a reviewer reads them.
    pub actions: Vec<Action>,
    pub reach: Vec<Reach>,
    /// What the listed entries lack. Empty until [`Plan::inspect`] is called.
    pub setup: Vec<Setup>,
    pub intent: Intent,
    pub after: State,
    /// Notes about keys that will have no effect.
    effect_notes: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Setup {
    pub target: Target,
    pub needs: Vec<Need>,
}

impl Plan {
    pub fn new(before: &State, after: State, intent: Intent) -> Self {
        let changes = diff::entries(before, &after);
        let (mut actions, effect_notes) = Describer::describe(&changes, before, &after);
        let mut reach = reach::between(before, &after, &changes);
        // An agent's own action is where a reviewer looks for its risks.
        let mut risky: HashMap<_, _> = reach
            .iter_mut()
            .filter(|reach| reach.risk.is_some())
            .map(|reach| (reach.agent.clone(), &mut reach.risk))
            .collect();
        for action in actions.iter_mut().filter(|action| action.target.section == Section::Agents.key()) {
            action.risks.extend(risky.get_mut(&action.target.name).and_then(|risk| risk.take()));
        }
        Self { changes, actions, reach, setup: Vec::new(), intent, after, effect_notes }
    }

    /// Finds what each listed entry lacks on this machine.
    pub fn inspect(&mut self, machine: &dyn Machine) {
        self.note_past_times(machine);
        let inspector = Inspector::new(&self.after, machine);
        let listed = self.intent.listed.iter().filter_map(|address| self.after.get(address));
        let entries = listed.map(|entry| (entry, inspector.entry(entry))).filter(|(_, needs)| !needs.is_empty());
        let settings = self.intent.listed_settings.iter().map(|key| (key, inspector.setting(key)));
        self.setup = (settings.filter(|(_, needs)| !needs.is_empty()))
            .map(|(key, needs)| Setup { target: Target::setting(key), needs })
            .chain(entries.map(|(entry, needs)| Setup { target: Target::of(entry), needs }))
            .collect();
    }

    /// Only a new time gets a note, since one that has had its run may stay in a document.
    fn note_past_times(&mut self, machine: &dyn Machine) {
        let trigger = |entry: Option<&Entry>| Automation::of(&entry?.value).trigger();
        for change in self.changes.iter().filter(|change| change.entry().section == Section::Automations) {
            let new = trigger(change.after()).filter(|new| Some(new) != trigger(change.before()).as_ref());
            if matches!(new, Some(Trigger::Schedule(schedule)) if machine.is_over(&schedule)) {
                let note = format!("{} never runs, since its time is past.", Target::of(change.entry()));
                self.effect_notes.extend((!self.effect_notes.contains(&note)).then_some(note));
            }
        }
    }

    /// The references that an entry would state, or send to an endpoint, for the first time.
    pub fn new_secrets(&self) -> BTreeSet<SecretRef> {
        let of_change = |change: &Change| {
            let known = change.before().map(|entry| secret::uses(entry.section, &entry.value)).unwrap_or_default();
            let after = change.after()?;
            let stated = secret::stated(after.section, &after.value);
            let uses = secret::uses(after.section, &after.value).into_iter();
            Some(uses.filter(move |used| stated.contains(&used.reference) && !known.contains(used)))
        };
        self.changes.iter().filter_map(of_change).flatten().map(|used| used.reference).collect()
    }

    /// Why somebody who may read no file here cannot have this plan, if one of its new secrets is a file.
    pub fn named_file(&self) -> Option<String> {
        let file = self.new_secrets().into_iter().find(|reference| matches!(reference, SecretRef::File(_)))?;
        Some(format!("this document may name no file, as {file} does. Use `credential:NAME`."))
    }

    pub fn is_empty(&self) -> bool {
        self.changes.is_empty()
    }

    /// Whether the store differs from what the document says it should be.
    pub fn has_drift(&self) -> bool {
        !self.is_empty() || !self.intent.leftovers.is_empty()
    }

    pub fn is_high_risk(&self) -> bool {
        self.high_risk_count() > 0
    }

    /// The actions with a risk, and each distinct risk that reaches agents that have no action of their own.
    fn high_risk_count(&self) -> usize {
        let indirect: BTreeSet<_> = self.reach.iter().filter_map(|reach| reach.risk.as_ref()).collect();
        self.actions.iter().filter(|action| !action.risks.is_empty()).count() + indirect.len()
    }

    /// Every risk, each with what it is about.
    pub fn risks(&self) -> Vec<(String, &str)> {
        let mut indirect = BTreeMap::<_, Vec<_>>::new();
        for reach in &self.reach {
            reach.risk.iter().for_each(|risk| indirect.entry(risk.as_str()).or_default().push(&reach.agent));
        }
        let direct = self
            .actions
            .iter()
            .flat_map(|action| action.risks.iter().map(|risk| (action.target.to_string(), risk.as_str())));
        direct.chain(indirect.into_iter().map(|(risk, agents)| (text::some_of(&agents, 3), risk))).collect()
    }

    /// "2 to create, 1 to update, 0 to delete."
    pub fn counts(&self) -> String {
        if !self.has_drift() {
            return "No changes.".into();
        }
        let [create, update, delete] = [ActionKind::Create, ActionKind::Update, ActionKind::Delete]
            .map(|kind| self.actions.iter().filter(|action| action.kind == kind).count());
        format!("{create} to create, {update} to update, {delete} to delete.")
    }

    /// The counts, and what an apply needs.
    pub fn summary(&self) -> String {
        if self.intent.is_retrospect {
            return self.counts();
        }
        let risks = Some(self.high_risk_count()).filter(|&count| count > 0);
        let take_overs = Some(self.intent.take_overs.len()).filter(|&count| count > 0);
        let leftovers = Some(self.intent.leftovers.len()).filter(|&count| count > 0);
        let sentences = [
            Some(self.counts()),
            risks.map(|count| format!("{}: apply needs --yes.", text::count(count, "high-risk change"))),
            take_overs.map(|count| format!("{}: apply needs --take-over.", text::count(count, "take-over"))),
            leftovers.map(|count| format!("{} for --prune to delete.", text::count(count, "leftover"))),
        ];
        sentences.into_iter().flatten().collect::<Vec<_>>().join(" ")
    }

    /// One line for each owner from whom something would be taken.
    pub fn take_overs(&self) -> Vec<String> {
        let mut by_owner = BTreeMap::<_, Vec<_>>::new();
        for take_over in &self.intent.take_overs {
            by_owner.entry(take_over.from.as_deref()).or_default().push(&take_over.target);
        }
        let line = |(owner, targets): (Option<&str>, Vec<_>)| {
            let whose = owner.map_or("personal".into(), |owner| format!("owned by {owner}"));
            format!("Takes over what is {whose}: {}.", text::some_of(&targets, 20))
        };
        by_owner.into_iter().map(line).collect()
    }

    /// Everything worth knowing that is neither a change nor a need.
    pub fn remarks(&self) -> Vec<String> {
        let leftovers = &self.intent.leftovers;
        let leftovers = (!leftovers.is_empty())
            .then(|| format!("No longer listed, and deleted only by --prune: {}.", text::some_of(leftovers, 20)));
        (self.take_overs().into_iter().chain(leftovers))
            .chain(self.intent.notes.iter().chain(&self.effect_notes).cloned())
            .collect()
    }

    /// The remarks, and a line for each thing that needs setup.
    pub fn notes(&self) -> Vec<String> {
        let mut by_need = BTreeMap::<_, Vec<_>>::new();
        for setup in &self.setup {
            setup.needs.iter().for_each(|need| by_need.entry(need).or_default().push(&setup.target));
        }
        let mut needs: Vec<_> = by_need.into_iter().collect();
        needs.sort_by_key(|(_, targets)| (targets[0].section_order(), targets[0]));
        let lines =
            needs.into_iter().map(|(need, targets)| format!("Needs setup: {}: {need}", text::some_of(&targets, 3)));
        self.remarks().into_iter().chain(lines).collect()
    }
}
