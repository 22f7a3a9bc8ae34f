//! The agents that a caller may use.

use axum::extract::State;
use axum::{Extension, Json};
use osaurus_runtime::pairing::SHARED_MODEL;
use osaurus_runtime::{RunError, Runtime, Target};
use osaurus_schema::keys::Agent;
use osaurus_schema::{Entry, Section, View, name};
use osaurus_store::sharing::Share;
use schemars::JsonSchema;
use serde::Serialize;

use super::Shared;
use super::error::ApiError;
use super::guard::Caller;

#[derive(Serialize, JsonSchema)]
pub(super) struct Agents {
    agents: Vec<Summary>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Agent")]
struct Summary {
    /// Stays the same when the agent is renamed.
    id: String,
    name: String,
    description: String,
    /// Null for an agent's key.
    default_model: Option<String>,
    is_built_in: bool,
    /// 0 for an agent's key.
    memory_entry_count: u32,
    created_at: String,
    updated_at: String,
}

/// The enabled custom agents: for a guest, only its own.
pub(super) fn on_offer(runtime: &Runtime, share: Option<&Share>) -> Result<Vec<Entry>, ApiError> {
    let mut agents: Vec<_> = match share {
        Some(share) => runtime.store_to_write()?.entry_by_id(Section::Agents, &share.agent_id)?.into_iter().collect(),
        None => runtime.state(&[Section::Agents], &[])?.section(Section::Agents).cloned().collect(),
    };
    agents.retain(|entry| Agent::of(&entry.value).enabled());
    Ok(agents)
}

pub(super) async fn list(State(api): Shared, Extension(caller): Extension<Caller>) -> Result<Json<Agents>, ApiError> {
    let is_guest = caller.share().is_some();
    let list = async move |runtime: &Runtime| {
        let mut lives = runtime.store_to_write()?.lives(caller.share().map(|share| &*share.agent_id))?;
        let summary = |entry: Entry| {
            let (agent, id) = (Agent::of(&entry.value), String::from(entry.id.unwrap_or_default()));
            let life = lives.remove(&id).unwrap_or_default();
            Summary {
                id,
                name: agent.name().into(),
                description: agent.description().unwrap_or_default().into(),
                default_model: agent.model().filter(|_| !is_guest).map(String::from),
                is_built_in: false,
                memory_entry_count: if is_guest { 0 } else { life.memories },
                created_at: life.created,
                updated_at: life.updated,
            }
        };
        Ok(Json(Agents { agents: on_offer(runtime, caller.share())?.into_iter().map(summary).collect() }))
    };
    api.ask(list).await
}

/// The agent that a link or a key leads to, while it is on offer.
pub(super) fn shared(runtime: &Runtime, share: &Share) -> Result<Agent, ApiError> {
    let agent = runtime.agent(&share.agent_id, &share.agent)?;
    if agent.enabled() { Ok(agent) } else { Err(RunError::DisabledAgent(agent.name().into()).into()) }
}

/// Who `wanted` is: an agent's name or id, or a bare model. A guest cannot even learn which others there are.
pub(super) fn find(runtime: &Runtime, share: Option<&Share>, wanted: &str) -> Result<Target, ApiError> {
    if let Some(share @ Share { agent_id, .. }) = share {
        let name = String::from(shared(runtime, share)?.name());
        if ![SHARED_MODEL, agent_id, &name].iter().any(|own| name::same(own, wanted)) {
            return Err(ApiError::forbidden(format!("this key opens only the agent {name}")));
        }
        return Ok(Target::Agent { id: agent_id.clone(), name });
    }
    let id = name::fold(wanted);
    if uuid::Uuid::try_parse(&id).is_ok()
        && let Some(entry) = runtime.store_to_write()?.entry_by_id(Section::Agents, &id)?
    {
        return Ok(Target::of_entry(&entry));
    }
    match runtime.target(Some(wanted))? {
        Target::Orchestrator => Err(RunError::NotExposable.into()),
        target => Ok(target),
    }
}
