//! What can go wrong, and what to try about it.

use std::fmt;
use std::time::Duration;

/// A failed call. It holds no key or header value, so it is safe to print and to store.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("{} has settings that cannot be used{}", .0.place(), .0.cause())]
    Settings(Report),
    #[error("cannot reach {}{}", .0.place(), .0.cause())]
    Unreachable(Report),
    #[error("cannot make a secure connection to {}{}", .0.place(), .0.cause())]
    Tls(Report),
    #[error("{} sent a redirect that was not followed{}", .0.place(), .0.cause())]
    Redirected(Report),
    #[error("{} refused access{}", .0.place(), .0.cause())]
    Unauthorized(Report),
    #[error("{} does not have that model{}", .0.place(), .0.cause())]
    UnknownModel(Report),
    #[error("the conversation is too long for the model of {}{}", .0.place(), .0.cause())]
    ContextOverflow(Report),
    #[error("the model of {} cannot call tools{}", .0.place(), .0.cause())]
    ToolsNotSupported(Report),
    #[error("{} is limiting requests{}", .0.place(), .0.cause())]
    RateLimited(Report),
    #[error("the account with {} is out of credit or quota{}", .0.place(), .0.cause())]
    Quota(Report),
    /// Any other error from the server, as a status or inside the stream.
    #[error("{} answered with an error{}", .0.place(), .0.cause())]
    Status(Report),
    #[error("{} went silent{}", .0.place(), .0.cause())]
    Silence(Report),
    #[error("the reply from {} was cut short{}", .0.place(), .0.cause())]
    CutStream(Report),
    #[error("cannot read the reply from {}{}", .0.place(), .0.cause())]
    Malformed(Report),
}

/// The facts of an [`Error`].
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Report {
    pub provider: String,
    /// The provider is somebody's shared agent.
    pub is_paired: bool,
    /// The base URL without credentials or query; empty when it is not a URL.
    pub url: String,
    pub status: Option<u16>,
    /// The server's or the network's own words, on one line.
    pub detail: String,
}

impl Error {
    /// What the user can try.
    pub fn hint(&self) -> &'static str {
        match self {
            Self::Unauthorized(it) | Self::Tls(it) if it.is_paired => {
                "ask whoever shares the agent for a new link, and run `osaurus agent pair` with it"
            }
            Self::Unreachable(it) | Self::CutStream(it) if it.is_paired => {
                "ask whoever shares the agent whether `osaurus serve --expose` is running at that address"
            }
            Self::Status(it) | Self::UnknownModel(it) if it.is_paired => "tell whoever shares the agent",
            Self::Settings(_) => "check the provider's `base_url`, key and headers, and the proxy variables",
            Self::Unreachable(it) if it.url.starts_with("http://localhost:11434") => {
                "check that Ollama is running there; a declared provider follows its `base_url`, and not OLLAMA_HOST"
            }
            Self::Unreachable(_) => "check that the server is running, the provider's `base_url`, and any proxy",
            Self::Tls(_) => "if the server uses a private certificate authority, set SSL_CERT_FILE to its PEM file",
            Self::Redirected(_) => {
                "up to 5 within one host are followed; if you trust the new address, make it the provider's `base_url`"
            }
            Self::Unauthorized(_) => "check the provider's API key, and that it may use this model",
            Self::UnknownModel(_) => "`osaurus list` shows the models on offer",
            Self::ContextOverflow(_) => "shorten the input, lower `max_tokens`, or use a model with a larger context",
            Self::ToolsNotSupported(_) => "use a model that supports tools, or turn off the agent's tools",
            Self::RateLimited(_) => "wait and try again, or raise the account's rate limit",
            Self::Quota(_) => "check the account's billing and limits",
            Self::Status(Report { status: Some(404 | 405), .. }) => {
                "check the provider's `base_url`, which usually ends in a version such as `/v1`"
            }
            Self::Status(Report { status: Some(400..500), .. }) => "check that the model accepts the agent's settings",
            Self::Status(_) | Self::CutStream(_) => "try again; if it keeps happening, check the provider's status",
            Self::Silence(_) => "raise the provider's `timeout_seconds` if the model is just slow",
            Self::Malformed(_) => "check that the provider's `base_url` serves the wire format it is set to",
        }
    }
}

impl Report {
    fn place(&self) -> impl fmt::Display {
        fmt::from_fn(|f| match self.url.as_str() {
            "" => write!(f, "provider `{}`", self.provider),
            url if self.is_paired => write!(f, "the shared agent at {url}"),
            url => write!(f, "provider `{}` at {url}", self.provider),
        })
    }

    fn cause(&self) -> impl fmt::Display {
        fmt::from_fn(|f| {
            if let Some(status) = self.status {
                write!(f, " (HTTP {status})")?;
            }
            if self.detail.is_empty() { Ok(()) } else { write!(f, ": {}", self.detail) }
        })
    }
}

/// An [`Error`] in the making. Its detail may still hold secrets, and only a `Reporter` turns it into one.
#[derive(Debug, thiserror::Error)]
#[error("{detail}")]
pub(crate) struct Failure {
    pub variant: fn(Report) -> Error,
    pub status: Option<u16>,
    pub detail: String,
    /// Whether the same request may succeed later.
    pub transient: bool,
    /// How long the server asked us to wait.
    pub retry_after: Option<Duration>,
}

impl Failure {
    pub(crate) fn lasting(variant: fn(Report) -> Error, detail: impl Into<String>) -> Self {
        Self { variant, status: None, detail: detail.into(), transient: false, retry_after: None }
    }

    pub(crate) fn transient(variant: fn(Report) -> Error, detail: impl Into<String>) -> Self {
        Self { transient: true, ..Self::lasting(variant, detail) }
    }

    /// The server ended a reply for a `reason` that is neither an answer, a limit nor a refusal.
    pub(crate) fn gave_up(reason: &str) -> Self {
        Self::transient(Error::CutStream, format!("the server ended it with `{reason}`"))
    }
}

impl From<serde_json::Error> for Failure {
    fn from(error: serde_json::Error) -> Self {
        Self::lasting(Error::Malformed, error.to_string())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_absent_ollama_is_told_from_other_servers() {
        let hint = |url: &str| {
            let (provider, detail) = Default::default();
            Error::Unreachable(Report { provider, is_paired: false, url: url.into(), status: None, detail }).hint()
        };
        assert!(hint("http://localhost:11434/v1").contains("OLLAMA_HOST"));
        assert!(!hint("http://localhost:8080/v1").contains("OLLAMA_HOST"));
    }
}
