//! Chat Completions, where `model` may name an agent.

mod reply;
mod request;

use std::time::Duration;

use axum::extract::{Path, State};
use axum::response::Response;
use axum::{Extension, Json};
use futures_util::future::join_all;
use osaurus_runtime::Runtime;
use osaurus_schema::keys::Provider;
use osaurus_schema::{Section, name};
use schemars::JsonSchema;
use serde::Serialize;

pub(super) use self::reply::Completion;
use self::reply::Writer;
pub(super) use self::request::Chat;
use super::body::Body;
use super::error::ApiError;
use super::guard::Caller;
use super::{Shared, agents, runs};

/// A provider that takes longer to list its models is left out, so that it cannot hide the agents.
const SLOWEST_LIST: Duration = Duration::from_secs(3);

#[derive(Serialize, JsonSchema)]
pub(super) struct Models {
    object: &'static str,
    data: Vec<Model>,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Model {
    /// An agent's name, or PROVIDER/MODEL.
    id: String,
    object: &'static str,
    created: u64,
    /// `osaurus` for an agent, and otherwise the provider.
    owned_by: String,
}

pub(super) async fn models(State(api): Shared, Extension(caller): Extension<Caller>) -> Result<Json<Models>, ApiError> {
    let is_guest = caller.share().is_some();
    let list = async move |runtime: &Runtime| {
        let model = |id, owned_by: &str| Model { id, object: "model", created: 0, owned_by: owned_by.into() };
        let agents = agents::on_offer(runtime, caller.share())?;
        let mut data: Vec<_> = agents.iter().map(|agent| model(agent.name().into(), "osaurus")).collect();
        let providers = runtime.state(&[Section::Providers], &[])?;
        let providers = providers.all::<Provider>().filter(|provider| provider.enabled() && !is_guest);
        let asked = providers.map(async |it| tokio::time::timeout(SLOWEST_LIST, runtime.models_of(&it)).await);
        for found in join_all(asked).await.into_iter().flatten() {
            data.extend(found.models.iter().map(|it| model(format!("{}/{}", found.provider, it.id), &found.provider)));
        }
        Ok(Json(Models { object: "list", data }))
    };
    api.ask(list).await
}

pub(super) async fn model(
    api: Shared,
    caller: Extension<Caller>,
    Path(id): Path<String>,
) -> Result<Json<Model>, ApiError> {
    let found = models(api, caller).await?.0.data.into_iter().find(|model| name::same(&model.id, &id));
    found.map(Json).ok_or_else(|| ApiError::not_found("there is no such model; /v1/models lists them"))
}

pub(super) async fn complete(
    State(api): Shared,
    Extension(caller): Extension<Caller>,
    Body(chat): Body<Chat>,
) -> Result<Response, ApiError> {
    let target = chat.model.clone().ok_or_else(|| ApiError::invalid("there is no `model`; /v1/models lists them"))?;
    let (writer, is_streamed) = (Writer::new(&chat, &target), chat.stream == Some(true));
    writer.respond(runs::start(&api, &caller, chat.order(target, caller.share().is_some())?)?, is_streamed).await
}

pub(super) async fn run_agent(
    State(api): Shared,
    Extension(caller): Extension<Caller>,
    Path(target): Path<String>,
    Body(chat): Body<Chat>,
) -> Result<Response, ApiError> {
    let (writer, is_streamed) = (Writer::new(&chat, &target).with_progress(), chat.stream != Some(false));
    writer.respond(runs::start(&api, &caller, chat.order(target, caller.share().is_some())?)?, is_streamed).await
}
