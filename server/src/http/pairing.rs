//! Trading a link for an agent's key.

use axum::extract::State;
use axum::{Extension, Json};
use osaurus_runtime::Runtime;
use osaurus_runtime::pairing::{Invitation, Paired};
use secrecy::ExposeSecret;

use super::error::ApiError;
use super::guard::{self, Caller};
use super::{Shared, agents};

pub(super) async fn invitation(
    State(api): Shared,
    Extension(caller): Extension<Caller>,
) -> Result<Json<Invitation>, ApiError> {
    let share = caller.share().cloned().ok_or_else(guard::used)?;
    let look = async move |runtime: &Runtime| {
        let agent = agents::shared(runtime, &share)?;
        Ok(Invitation { name: agent.name().into(), description: agent.description().map(String::from) })
    };
    api.ask(look).await.map(Json)
}

pub(super) async fn pair(State(api): Shared, Extension(caller): Extension<Caller>) -> Result<Json<Paired>, ApiError> {
    let id = caller.share().map(|share| share.id.clone()).unwrap_or_default();
    let key = api.with_store(move |store| store.pair(&id)).await?;
    Ok(Json(Paired { key: key.ok_or_else(guard::used)?.expose_secret().into() }))
}
