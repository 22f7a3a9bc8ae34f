use std::iter::repeat;
use std::path::Path;

use osaurus_planner::{Intent, MergeOptions, Merged, Plan, Policy, merge};
use osaurus_schema::{Change, Diagnostics, Document, Entry, SecretRef, Section, State, Templates, secret};
use osaurus_store::{
    Basis, Environment, Library, Origin, RecordedAction, SecretError, Slot, Snapshot, Store, StoreError, Transaction,
};
use secrecy::SecretString;

use crate::{ApplyError, Observed, SavedPlan, secrets};

/// The state to reach.
#[derive(Debug)]
pub enum Goal {
    Document {
        document: Document,
        prune: bool,
    },
    /// A document whose owner gets all that it lists, changed or not.
    TakeOver {
        document: Document,
        prune: bool,
    },
    /// A past state, with its ids and owners.
    Revert(State),
    Saved(Box<SavedPlan>),
}

impl Goal {
    pub fn of(document: Document, prune: bool, take_over: bool) -> Self {
        if take_over { Self::TakeOver { document, prune } } else { Self::Document { document, prune } }
    }

    pub fn prunes(&self) -> bool {
        matches!(self, Self::Document { prune: true, .. } | Self::TakeOver { prune: true, .. })
    }
}

#[derive(Debug)]
pub struct Request {
    pub goal: Goal,
    pub policy: Option<Policy>,
}

/// With no prune and no policy.
impl From<Document> for Request {
    fn from(document: Document) -> Self {
        Self { goal: Goal::Document { document, prune: false }, policy: None }
    }
}

/// A plan, and the store that it holds for.
#[derive(Debug)]
pub struct Planned {
    pub basis: Basis,
    pub plan: Plan,
}

/// What the user has agreed to.
#[derive(Debug, Default)]
pub struct Consent {
    pub high_risk: bool,
    pub take_over: bool,
    /// They saw this very plan, so no other may be written in its place.
    pub reviewed: bool,
    /// Secrets that they typed, which commit together with the configuration.
    pub secrets: Vec<(SecretRef, SecretString)>,
}

#[derive(Debug)]
pub struct Applied {
    /// The plan that was written, with what still needs setup.
    pub plan: Plan,
    /// The store's revision now.
    pub revision: u64,
    pub warnings: Vec<String>,
}

#[derive(Clone, Copy, Debug)]
pub struct Applier<'a> {
    pub data_folder: &'a Path,
    pub environment: &'a Environment,
}

impl Applier<'_> {
    /// Reads the store. One that does not exist is empty, and stays absent.
    pub fn observe(&self) -> Result<Snapshot, StoreError> {
        Store::open(self.data_folder)?.map_or_else(|| Ok(Snapshot::default()), |store| store.snapshot())
    }

    /// The starters and the saved templates.
    pub fn library(&self) -> Result<Library, StoreError> {
        Store::open(self.data_folder)?.map_or_else(|| Ok(Library::of_starters()), |store| store.library())
    }

    /// Writes nothing. Fails if `diagnostics` holds an error afterwards, even one that it held before.
    pub fn plan(
        &self,
        request: &Request,
        snapshot: &Snapshot,
        diagnostics: &mut Diagnostics,
    ) -> Result<Planned, ApplyError> {
        let before = &snapshot.state;
        let Merged { state, intent } = match &request.goal {
            Goal::Document { document, prune } | Goal::TakeOver { document, prune } => {
                let names_any = Templates::named_by(document).next().is_some();
                let templates = &if names_any { self.library()?.templates() } else { Templates::default() };
                let take_over = matches!(request.goal, Goal::TakeOver { .. });
                merge(
                    before,
                    document,
                    MergeOptions { prune: *prune, take_over, has_store: true, templates },
                    diagnostics,
                )
            }
            Goal::Revert(state) => Merged { state: state.clone(), intent: Intent::default() },
            Goal::Saved(saved) => {
                require_same(&saved.basis, &snapshot.basis)?;
                Merged { state: before.with(&saved.changes), intent: saved.intent.clone() }
            }
        };
        if let Some(policy) = request.policy.as_ref().filter(|_| !diagnostics.has_errors()) {
            policy.check(&state, diagnostics);
        }
        if diagnostics.has_errors() {
            return Err(ApplyError::Invalid(Box::new(std::mem::take(diagnostics))));
        }
        let mut plan = Plan::new(before, state, intent);
        if matches!(request.goal, Goal::Revert(_)) {
            list_what_changes(&mut plan);
        }
        let mut slots = snapshot.slots.clone();
        slots.0.extend(secrets::renamed(&plan, &snapshot.slots).into_iter().map(|(_, new)| new));
        plan.inspect(&Observed::at_a_glance(self.environment, &slots));
        Ok(Planned { basis: snapshot.basis.clone(), plan })
    }

    /// Writes the plan, its secrets and its history row in one transaction.
    ///
    /// If the store has moved since `planned`, a reviewed or saved plan is refused. Any other is planned again under
    /// the write lock, and must pass the same checks. `origin` is asked for only if there is a revision to record.
    pub fn commit(
        &self,
        request: &Request,
        mut planned: Planned,
        consent: &Consent,
        origin: impl FnOnce() -> Origin,
    ) -> Result<Applied, ApplyError> {
        planned = consent.admit(planned)?;
        let mut copies = secrets::copies(&planned.plan, self.environment);
        if planned.plan.is_empty() && copies.is_empty() && consent.secrets.is_empty() {
            let store = Store::open(self.data_folder)?;
            let slots = store.as_ref().map(Store::slots).transpose()?.unwrap_or_default();
            let warnings = store.iter().filter_map(mirror_skills).collect();
            return Ok(self.report(planned.plan, planned.basis.revision, &slots, warnings));
        }

        let store = Store::open_or_create(self.data_folder)?;
        let transaction = store.write()?;
        let basis = store.basis()?;
        if consent.reviewed {
            require_same(&planned.basis, &basis)?;
        } else if basis != planned.basis {
            planned = consent.admit(self.plan(request, &store.snapshot()?, &mut Diagnostics::default())?)?;
            copies = secrets::copies(&planned.plan, self.environment);
        }
        let plan = planned.plan;
        let revision = if plan.is_empty() {
            basis.revision
        } else {
            transaction.record(&plan.changes, &origin(), &recorded(&plan))?
        };
        transaction.restart_automations(&plan.changes, self.environment)?;
        secrets::tidy(&transaction, &store.slots()?, &plan.after)?;
        let renamed = secrets::renamed(&plan, &store.slots()?);
        let mut warnings = self.keep_secrets(&transaction, &copies, &renamed, consent)?;
        let slots = store.slots()?;
        transaction.commit()?;
        warnings.extend(mirror_skills(&store));
        Ok(self.report(plan, revision, &slots, warnings))
    }

    /// A typed secret must be kept. A copy is a convenience, so a key that is out of reach only warns.
    fn keep_secrets(
        &self,
        transaction: &Transaction<'_>,
        copies: &[(Slot, SecretString)],
        renamed: &[(Slot, Slot)],
        consent: &Consent,
    ) -> Result<Vec<String>, SecretError> {
        if copies.is_empty() && renamed.is_empty() && consent.secrets.is_empty() {
            return Ok(Vec::new());
        }
        let vault = match transaction.vault(self.environment) {
            Err(SecretError::Key(error)) if consent.secrets.is_empty() => {
                return Ok(vec![format!(
                    "the vault's copies of secrets were not refreshed: {error}; {}",
                    error.hint()
                )]);
            }
            vault => vault?,
        };
        for (old, new) in renamed {
            vault.get(old)?.map(|value| vault.put(new, &value)).transpose()?;
        }
        copies.iter().try_for_each(|(slot, value)| vault.put(slot, value))?;
        consent.secrets.iter().try_for_each(|(reference, value)| vault.put(&Slot::unbound(reference), value))?;
        Ok(Vec::new())
    }

    fn report(
        &self,
        mut plan: Plan,
        revision: u64,
        slots: &osaurus_store::Slots,
        mut warnings: Vec<String>,
    ) -> Applied {
        let machine = Observed::closely(self.environment, slots);
        plan.inspect(&machine);
        warnings.extend(machine.into_warning());
        Applied { plan, revision, warnings }
    }
}

impl Consent {
    /// The plan, if it asks for nothing more than was agreed to.
    pub fn admit(&self, planned: Planned) -> Result<Planned, ApplyError> {
        if !self.take_over && !planned.plan.intent.take_overs.is_empty() {
            return Err(ApplyError::TakeOver(Box::new(planned.plan)));
        }
        if !self.high_risk && planned.plan.is_high_risk() {
            return Err(ApplyError::HighRisk(Box::new(planned.plan)));
        }
        Ok(planned)
    }
}

/// The store is written by now, and the next apply tries again, so a failure only warns.
fn mirror_skills(store: &Store) -> Option<String> {
    store.mirror_skills().err().map(|error| format!("the skills' folders are out of date: {error}; {}", error.hint()))
}

fn require_same(planned: &Basis, current: &Basis) -> Result<(), ApplyError> {
    if planned == current {
        return Ok(());
    }
    let is_same_store = planned.revision == 0 || planned.store == current.store && planned.revision != current.revision;
    Err(if is_same_store {
        ApplyError::Stale { planned: planned.revision, current: current.revision }
    } else {
        ApplyError::OtherStore
    })
}

/// Without a document, what the plan writes counts as listed.
fn list_what_changes(plan: &mut Plan) {
    let written = plan.changes.iter().filter_map(Change::after).filter(|entry| entry.section != Section::Settings);
    plan.intent.listed = written.clone().map(Entry::address).collect();
    let stated = |entry: &Entry| secret::stated(entry.section, &entry.value).into_iter().zip(repeat(entry.address()));
    plan.intent.stated_secrets = written.flat_map(stated).map(|(reference, address)| (address, reference)).collect();
    let settings = plan.actions.iter().filter(|action| action.target.section == action.target.name);
    plan.intent.listed_settings = settings.map(|action| action.target.section.clone()).collect();
}

fn recorded(plan: &Plan) -> Vec<RecordedAction> {
    let record = |action: &osaurus_planner::Action| RecordedAction {
        section: action.target.section.clone(),
        target: action.target.name.clone(),
        kind: action.kind.name().into(),
    };
    plan.actions.iter().map(record).collect()
}
