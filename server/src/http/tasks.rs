//! Runs that go on after their request has been answered.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::{Extension, Json};
use osaurus_models::Message;
use osaurus_runtime::Remote;
use osaurus_schema::text;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::task::AbortHandle;

use super::Shared;
use super::body::Body;
use super::error::ApiError;
use super::guard::Caller;
use super::runs::{self, Order, Step};

/// Of each key's tasks that have ended. The oldest go first.
const MOST_KEPT: usize = 1000;
const LONGEST_TITLE: usize = 200;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Dispatch {
    prompt: String,
    title: Option<String>,
}

#[derive(Clone, Serialize, JsonSchema)]
pub(super) struct Task {
    id: String,
    status: Status,
    poll_url: String,
    title: Option<String>,
    /// For `osaurus conversations show`. A guest's run is not saved, and has none.
    conversation_id: Option<String>,
    /// The answer, once it is completed.
    text: Option<String>,
    error: Option<ApiError>,
}

#[derive(Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "TaskStatus")]
enum Status {
    Running,
    Completed,
    Failed,
    Cancelled,
}

struct Kept {
    task: Task,
    /// The id of the share whose key started it.
    guest: Option<String>,
    follower: AbortHandle,
}

#[derive(Default)]
pub(super) struct Tasks(Mutex<VecDeque<Kept>>);

impl Tasks {
    fn all(&self) -> MutexGuard<'_, VecDeque<Kept>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Changes a running task into one that has ended, and so into the last of its key's to go.
    fn end(&self, id: &str, change: impl FnOnce(&mut Kept)) {
        let mut all = self.all();
        let place = all.iter().rposition(|kept| kept.task.id == id && kept.task.status == Status::Running);
        let Some(mut ended) = place.and_then(|place| all.remove(place)) else { return };
        change(&mut ended);
        let is_peer = |kept: &Kept| kept.guest == ended.guest && kept.task.status != Status::Running;
        if all.iter().filter(|kept| is_peer(kept)).count() >= MOST_KEPT {
            all.iter().position(is_peer).map(|oldest| all.remove(oldest));
        }
        all.push_back(ended);
    }

    /// A guest finds only its own.
    fn find(&self, caller: &Caller, id: &str) -> Result<Json<Task>, ApiError> {
        let may_see = |kept: &Kept| caller.share().is_none_or(|share| kept.guest.as_ref() == Some(&share.id));
        let found = self.all().iter().rfind(|kept| kept.task.id == id && may_see(kept)).map(|kept| kept.task.clone());
        found.map(Json).ok_or_else(|| {
            ApiError::not_found(format!("there is no such task; a server keeps the last {MOST_KEPT}, until it stops"))
        })
    }
}

pub(super) async fn dispatch(
    State(api): Shared,
    Extension(caller): Extension<Caller>,
    Path(target): Path<String>,
    Body(Dispatch { prompt, title }): Body<Dispatch>,
) -> Result<(StatusCode, Json<Task>), ApiError> {
    if prompt.trim().is_empty() {
        return Err(ApiError::invalid("`prompt` is empty"));
    }
    let (prompt, remote) = (Message::user(prompt), Remote::default());
    let order = Order { target, history: None, prompt, remote, max_rounds: None, output_schema: None };
    let mut steps = runs::start(&api, &caller, order)?;
    let conversation_id = match steps.recv().await {
        Some(Step::Started { conversation_id }) => conversation_id,
        Some(Step::End(Err(error))) => return Err(error),
        _ => return Err(ApiError::stopping()),
    };
    if let Some(id) = conversation_id.clone() {
        api.with_store(move |store| store.set_unattended(&id)).await?;
    }
    let id = uuid::Uuid::new_v4().to_string();
    let task = Task {
        poll_url: format!("/tasks/{id}"),
        id: id.clone(),
        status: Status::Running,
        title: title.map(|title| text::shorten(&title, LONGEST_TITLE).into()),
        conversation_id,
        text: None,
        error: None,
    };
    let (own, guest) = (Arc::clone(&api), caller.share().map(|share| share.id.clone()));
    // On this one thread it cannot run before the task is added.
    let follower = tokio::spawn(async move {
        while let Some(step) = steps.recv().await {
            let Step::End(ended) = step else { continue };
            let ended = ended.and_then(|outcome| outcome.error.map_or(Ok(outcome.text), |error| Err(error.into())));
            own.tasks.end(&id, |Kept { task, .. }| match ended {
                Ok(text) => (task.status, task.text) = (Status::Completed, Some(text)),
                Err(error) => (task.status, task.error) = (Status::Failed, Some(error)),
            });
        }
    });
    api.tasks.all().push_back(Kept { task: task.clone(), guest, follower: follower.abort_handle() });
    Ok((StatusCode::ACCEPTED, Json(task)))
}

pub(super) async fn show(
    State(api): Shared,
    Extension(caller): Extension<Caller>,
    Path(id): Path<String>,
) -> Result<Json<Task>, ApiError> {
    api.tasks.find(&caller, &id)
}

pub(super) async fn cancel(
    State(api): Shared,
    Extension(caller): Extension<Caller>,
    Path(id): Path<String>,
) -> Result<Json<Task>, ApiError> {
    api.tasks.end(&api.tasks.find(&caller, &id)?.id, |kept| {
        kept.follower.abort();
        kept.task.status = Status::Cancelled;
    });
    api.tasks.find(&caller, &id)
}
