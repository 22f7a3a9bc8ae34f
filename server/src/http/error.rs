//! Refusals and failures, in the shape that OpenAI's clients read.

use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use osaurus_applier::ApplyError;
use osaurus_models::Error as ModelError;
use osaurus_runtime::{Limit, RunError};
use osaurus_store::{SecretError, StoreError};
use schemars::JsonSchema;
use serde::Serialize;

#[derive(Clone, Debug, Serialize, JsonSchema, thiserror::Error)]
#[error("{message}")]
pub(super) struct ApiError {
    #[serde(skip)]
    pub(super) status: StatusCode,
    /// What went wrong, and what to try.
    message: String,
    /// A name for programs to go by.
    #[serde(rename = "type")]
    kind: &'static str,
    /// The same as `type`.
    code: &'static str,
    /// Each mistake in a document.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    issues: Vec<String>,
    #[serde(skip)]
    pub(super) is_for_guest: bool,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Failure {
    pub(super) error: ApiError,
}

impl ApiError {
    pub(super) fn new(status: StatusCode, kind: &'static str, message: impl Into<String>) -> Self {
        Self { status, message: message.into(), kind, code: kind, issues: Vec::new(), is_for_guest: false }
    }

    pub(super) fn invalid(message: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, "invalid_request_error", message)
    }

    pub(super) fn invalid_document(issues: Vec<String>) -> Self {
        Self { issues, ..Self::invalid("the document has errors, so nothing was written") }
    }

    pub(super) fn unauthorized(message: &str) -> Self {
        Self::new(StatusCode::UNAUTHORIZED, "authentication_error", message)
    }

    pub(super) fn forbidden(message: impl Into<String>) -> Self {
        Self::new(StatusCode::FORBIDDEN, "permission_error", message)
    }

    pub(super) fn not_found(message: impl Into<String>) -> Self {
        Self::new(StatusCode::NOT_FOUND, "not_found", message)
    }

    pub(super) fn internal(message: impl Into<String>) -> Self {
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, "server_error", message)
    }

    pub(super) fn stopping() -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, "server_stopping", "the server is stopping")
    }

    /// The same failure for somebody who must not learn this machine's paths, providers or other agents.
    pub(super) fn for_guest(self) -> Self {
        let message = match self.kind {
            "model_not_found" => "this agent is no longer on offer",
            "needs_setup" => "this agent needs setup on its own machine",
            "context_length_exceeded" => "the conversation is over the model's context length",
            "ended_short" => "this agent reached a limit that is set for it",
            "approval_required" => "this agent needed an approval that nobody could give",
            "provider_error" | "server_error" => "this agent failed, and its server's log says why",
            _ => &self.message,
        };
        Self { message: message.into(), is_for_guest: true, ..self }
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        // The runtime has made its own retries, and a run that is repeated would repeat its tool calls.
        let advice = match self.status {
            StatusCode::UNAUTHORIZED => (header::WWW_AUTHENTICATE.as_str(), "Bearer"),
            StatusCode::TOO_MANY_REQUESTS => (header::RETRY_AFTER.as_str(), "1"),
            _ => ("x-should-retry", "false"),
        };
        // The guard reads the extension, to reword a failure for a guest.
        (self.status, [advice], Extension(self.clone()), Json(Failure { error: self })).into_response()
    }
}

impl From<RunError> for ApiError {
    fn from(error: RunError) -> Self {
        let (status, kind) = match &error {
            RunError::UnknownAgent { .. } | RunError::DeletedAgent(_) | RunError::DisabledAgent(_) => {
                (StatusCode::NOT_FOUND, "model_not_found")
            }
            RunError::NotExposable => (StatusCode::FORBIDDEN, "built_in_agent_not_exposable"),
            RunError::NeedsSetup { .. } => (StatusCode::SERVICE_UNAVAILABLE, "needs_setup"),
            RunError::Server(error) if error.needs_setup => (StatusCode::SERVICE_UNAVAILABLE, "needs_setup"),
            RunError::BadOutputSchema(_) => (StatusCode::BAD_REQUEST, "invalid_request_error"),
            RunError::Model(ModelError::ContextOverflow(_)) => (StatusCode::BAD_REQUEST, "context_length_exceeded"),
            RunError::Model(ModelError::UnknownModel(_)) => (StatusCode::NOT_FOUND, "model_not_found"),
            RunError::Model(_) | RunError::EmptyReply | RunError::BadOutput(_) | RunError::Refused(_) => {
                (StatusCode::BAD_GATEWAY, "provider_error")
            }
            RunError::Limit(_) => (StatusCode::UNPROCESSABLE_ENTITY, "ended_short"),
            RunError::NeedsApproval(_) => (StatusCode::UNPROCESSABLE_ENTITY, "approval_required"),
            RunError::Apply(ApplyError::Stale { .. } | ApplyError::OtherStore) => (StatusCode::CONFLICT, "stale_plan"),
            _ => (StatusCode::INTERNAL_SERVER_ERROR, "server_error"),
        };
        let hint = match &error {
            RunError::Limit(Limit::Rounds(_)) => "ask for less at a time, or raise `max_rounds` up to 120".into(),
            RunError::Limit(Limit::Seconds(_)) => "ask for less at a time".into(),
            RunError::NeedsSetup { .. } => "`osaurus doctor` on the server's machine says what to do".into(),
            RunError::NeedsApproval(_) => "give the tool the policy `auto`, or start the server with `--allow`".into(),
            error => error.hint(),
        };
        Self::new(status, kind, format!("{error}; {hint}"))
    }
}

macro_rules! from_run_errors {
    ($($error:ty),+) => {$(
        impl From<$error> for ApiError {
            fn from(error: $error) -> Self {
                RunError::from(error).into()
            }
        }
    )+};
}

from_run_errors!(ApplyError, SecretError, StoreError);
