//! From a model's plan to the store: what the user must agree to first, and what they are shown afterwards.

use std::collections::BTreeSet;

use osaurus_applier::{ApplyError, Consent, Planned, Request};
use osaurus_planner::Plan;
use osaurus_schema::{SecretRef, text};
use osaurus_store::Origin;
use osaurus_tools::{ToolError, Typed};
use serde_json::json;

use super::config::Config;
use crate::approval::declined;
use crate::worker::{Run, Worker};
use crate::{Event, RunError};

pub(super) fn apply(worker: &Worker<'_>, request: &Request, mut planned: Planned) -> Result<String, ToolError> {
    if planned.plan.is_empty() {
        // Nobody is asked about such a plan, so it must not refresh the vault's copies either.
        planned.plan.intent.stated_secrets.clear();
    }
    let (run, plan) = (worker.run, &planned.plan);
    if !plan.intent.take_overs.is_empty() {
        let advice = "Leave `owner` out, or have the user run `osaurus config apply --take-over`.";
        return Err(ToolError::Failed(format!("{} {advice}", plan.take_overs().join(" "))));
    }
    if !plan.is_empty() {
        let needs_a_person = plan.is_high_risk() || !plan.new_secrets().is_empty();
        seek_consent(worker, plan, needs_a_person)?;
    }
    let consent = Consent { high_risk: true, take_over: false, reviewed: true, secrets: ask_for_secrets(run, plan)? };
    let origin = || Origin {
        interface: "orchestrator".into(),
        ..Origin::new(run.runtime.environment(), format!("conversation {}", run.conversation_id))
    };
    let applied = run.runtime.applier().commit(request, planned, &consent, origin).map_err(|error| match error {
        ApplyError::Stale { .. } | ApplyError::OtherStore => ToolError::Failed(
            "nothing was written, because the store changed after the plan was made. Apply again.".into(),
        ),
        error => RunError::from(error).into(),
    })?;
    applied.warnings.iter().for_each(|message| worker.reporter.event(Event::Warning { message }));
    let report = applied.report();
    worker.reporter.event(Event::Applied(&report));
    Ok(json!(report).to_string())
}

/// `--allow` answers for an ordinary plan. No setting and no remembered approval does.
fn seek_consent(worker: &Worker<'_>, plan: &Plan, needs_a_person: bool) -> Result<(), ToolError> {
    let run = worker.run;
    let is_allowed = run.is_allowed_in_advance(Config::NAME) && !needs_a_person;
    if !is_allowed && run.frontend.is_watched() {
        return if run.ask(|user| user.confirm_plan(plan))? { Ok(()) } else { Err(declined()) };
    }
    worker.reporter.event(Event::Plan(plan));
    match (is_allowed, needs_a_person) {
        (true, _) => Ok(()),
        (false, true) => {
            run.note_unapproved(crate::error::RISKY_PLAN);
            let risks = plan.risks().into_iter().map(|(about, risk)| format!("{about} {risk}"));
            let reasons = risks.chain(plan.new_secrets().into_iter().map(|reference| format!("it names {reference}")));
            Err(ToolError::Failed(format!(
                "nothing was written. Only a person can confirm this: {}.",
                text::join(reasons, "and")
            )))
        }
        (false, false) => Err(run.nobody_to_ask(Config::NAME)),
    }
}

/// The values go from the keyboard to the vault, and never into the conversation.
fn ask_for_secrets(run: &Run<'_>, plan: &Plan) -> Result<Vec<(SecretRef, secrecy::SecretString)>, ToolError> {
    let needs = plan.setup.iter().flat_map(|setup| &setup.needs).filter(|_| run.frontend.is_watched());
    let missing: BTreeSet<_> = needs.filter_map(|need| need.secret.as_ref()).collect();
    let mut typed = Vec::new();
    for reference in missing.into_iter().filter(|reference| matches!(reference, SecretRef::Credential(_))) {
        typed.extend(run.ask(|user| user.secret(reference))?.map(|value| (reference.clone(), value)));
    }
    Ok(typed)
}
