use std::error::Error;
use std::io;

use osaurus_models::{root_cause, transport_cause};
use osaurus_schema::text;
use rmcp::ServiceError;
use rmcp::service::ClientInitializeError;
use rmcp::transport::auth::AuthError;
use rmcp::transport::streamable_http_client::{AuthRequiredError, InsufficientScopeError, StreamableHttpError};

use super::connection::{LONGEST_CALL, LONGEST_SILENCE};
use super::login::LONGEST_WAIT;
use crate::sandbox::SandboxError;

/// What went wrong with a server, which each message calls "it". Any text here may hold a secret.
#[derive(Debug, thiserror::Error)]
pub enum McpError {
    #[error("its command `{0}` was not found")]
    NoCommand(String),
    #[error(transparent)]
    Sandbox(#[from] SandboxError),
    #[error("it cannot be started: {0}")]
    Start(io::Error),
    #[error("it has stopped")]
    Ended,
    #[error("{0}")]
    Settings(String),
    #[error("it cannot be reached: {0}")]
    Unreachable(String),
    #[error("its sign-in failed: it refused access")]
    Unauthorized { challenge: Option<String> },
    #[error("its sign-in lacks a permission that it asks for")]
    Scope(Option<String>),
    #[error("its sign-in failed: {0}")]
    SignIn(String),
    #[error("the browser did not come back from its sign-in within {} minutes", LONGEST_WAIT.as_secs() / 60)]
    Abandoned,
    #[error("its sign-in page does not name its issuer (`iss`), so another service could pass for it")]
    NoIssuer,
    #[error("it was silent for {} s", LONGEST_SILENCE.as_secs())]
    Silent,
    #[error("it did not finish within {} minutes", LONGEST_CALL.as_secs() / 60)]
    Endless,
    #[error("{0} is larger than 16 MiB")]
    TooLarge(&'static str),
    #[error("it answered with an error: {0}")]
    Rejected(String),
    #[error("its answer cannot be used: {0}")]
    Malformed(String),
}

/// An error, with the end of what the server's process wrote to standard error.
#[derive(Debug)]
pub struct Failure {
    pub error: McpError,
    pub error_output: String,
}

impl From<McpError> for Failure {
    fn from(error: McpError) -> Self {
        Self { error, error_output: String::new() }
    }
}

impl McpError {
    /// What the user can try. `login` is the command that signs in to the server, if it takes OAuth.
    pub fn hint(&self, login: Option<&str>) -> String {
        match (self, login) {
            (Self::Scope(Some(scope)), Some(login)) => {
                return format!("run `{login} --scope {}`", text::shell_word(scope));
            }
            (Self::Unauthorized { .. } | Self::Scope(_), Some(login)) => return format!("run `{login}`"),
            (Self::Unauthorized { .. } | Self::Scope(_), None) => {
                "check its `token_ref` and headers, or set `auth: oauth` if it signs you in with a browser"
            }
            (Self::SignIn(_), _) => "try again; a service that registers no clients needs `mcp login --client-id`",
            (Self::Abandoned, _) => "try again, with a browser on this machine",
            (Self::NoIssuer, _) => "give it a token of your own as `token_ref`, in place of `auth: oauth`",
            (Self::TooLarge(_), _) => "ask for less at a time, or have it offer fewer tools",
            (Self::NoCommand(_), _) => "install it, or give its whole path as `command`",
            (Self::Sandbox(error), _) => error.hint(),
            (Self::Start(_), _) => "check its `command`, `args`, `env` and `working_directory`",
            (Self::Ended, _) => {
                "check its `command`, `args`, `env` and `working_directory`; over HTTP, that no message passes 16 MiB"
            }
            (Self::Settings(_), _) => "check its `url`, headers and secrets, and the proxy and certificate variables",
            (Self::Unreachable(_), _) => "check that it is running, its `url`, any proxy, and SSL_CERT_FILE",
            (Self::Silent | Self::Endless, _) => "try again, and check that it does not wait for input",
            (Self::Rejected(_) | Self::Malformed(_), _) => {
                "check the request, and that it speaks MCP over stdio or streamable HTTP"
            }
        }
        .into()
    }

    /// Whether something is missing on this machine, rather than wrong with the server.
    pub fn needs_setup(&self) -> bool {
        matches!(self, Self::NoCommand(_) | Self::Sandbox(_) | Self::Unauthorized { .. } | Self::Scope(_))
    }

    fn of_transport(error: &(dyn Error + 'static)) -> Self {
        let known = |cause: &(dyn Error + 'static)| {
            if let Some(required) = cause.downcast_ref::<AuthRequiredError>() {
                return Some(Self::Unauthorized { challenge: Some(required.www_authenticate_header.clone()) });
            }
            if let Some(lacking) = cause.downcast_ref::<InsufficientScopeError>() {
                return Some(Self::Scope(lacking.required_scope.clone()));
            }
            if let Some(error) = cause.downcast_ref::<AuthError>() {
                return Some(error.into());
            }
            match cause.downcast_ref::<StreamableHttpError<reqwest::Error>>()? {
                StreamableHttpError::Client(error) => Some(Self::Unreachable(transport_cause(error))),
                // rmcp keeps a refusal that has no challenge only as text.
                StreamableHttpError::UnexpectedServerResponse(text) if text.starts_with("HTTP 401") => {
                    Some(Self::Unauthorized { challenge: None })
                }
                StreamableHttpError::UnexpectedServerResponse(text) => Some(Self::Rejected(text.to_string())),
                StreamableHttpError::ResponseBodyTooLarge { .. } => Some(Self::TooLarge("its answer")),
                StreamableHttpError::HttpStatus(status) => Some(Self::Rejected(format!("HTTP {}", status.status))),
                _ => None,
            }
        };
        causes(error)
            .find_map(known)
            .unwrap_or_else(|| if error.is::<io::Error>() { Self::Ended } else { Self::Malformed(root_cause(error)) })
    }
}

impl From<ServiceError> for McpError {
    fn from(error: ServiceError) -> Self {
        match error {
            ServiceError::McpError(error) => Self::Rejected(error.message.into()),
            ServiceError::TransportSend(error) => Self::of_transport(&*error.error),
            ServiceError::TransportClosed => Self::Ended,
            ServiceError::ResponseTooLarge { .. } => Self::TooLarge("its answer"),
            other => Self::Malformed(other.to_string()),
        }
    }
}

impl From<ClientInitializeError> for McpError {
    fn from(error: ClientInitializeError) -> Self {
        match error {
            ClientInitializeError::JsonRpcError(error) => Self::Rejected(error.message.into()),
            ClientInitializeError::TransportError { error, .. } => Self::of_transport(&*error.error),
            ClientInitializeError::ConnectionClosed(_) => Self::Ended,
            ClientInitializeError::ResponseTooLarge { .. } => Self::TooLarge("its answer"),
            ClientInitializeError::LegacyFallbackFailed { fallback, .. } => (*fallback).into(),
            other => Self::Malformed(other.to_string()),
        }
    }
}

impl From<&AuthError> for McpError {
    fn from(error: &AuthError) -> Self {
        match error {
            AuthError::AuthorizationRequired => Self::Unauthorized { challenge: None },
            AuthError::DiscoveryRequestFailed { .. } => Self::Unreachable(root_cause(error)),
            AuthError::AuthorizationServerMissingIssuer { .. } => Self::NoIssuer,
            other => Self::SignIn(other.to_string()),
        }
    }
}

impl From<AuthError> for McpError {
    fn from(error: AuthError) -> Self {
        (&error).into()
    }
}

fn causes<'a>(error: &'a (dyn Error + 'static)) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    std::iter::successors(Some(error), |error| (*error).source())
}
