//! Works out what a server's error means. Providers share no codes, so this goes by status and by wording.

use reqwest::StatusCode;
use reqwest::header::{HeaderMap, LOCATION};
use serde_json::Value;

use super::retry::{retry_after, seconds};
use crate::error::Failure;
use crate::{Error, Report};

const BAD_KEY: &[&str] = &["api key not valid", "api key expired", "incorrect api key", "authentication_error"];
const NO_CREDIT: &[&str] = &[
    "insufficient_quota",
    "billing_error",
    "credit balance",
    "insufficient balance",
    "used all available credits",
    "api usage limits",
];
const TOO_LONG: &[&str] = &[
    "context_length_exceeded",
    "exceed_context_size",
    "request_too_large",
    "context length",
    "maximum model length",
    "model token limit",
    "maximum prompt length",
    "context window",
    "context size",
    "exceed context limit",
    "exceeds the maximum number of tokens",
    "prompt is too long",
    "input is too long",
    "reduce the length of the messages",
];
const NO_TOOLS: &[&str] = &[
    "does not support tools",
    "tools is not supported",
    "that support tool use",
    "function calling is not enabled",
    "function calling is not supported",
    "requires --jinja",
    "--enable-auto-tool-choice",
];
const NO_MODEL: &[&str] = &[
    "model_not_found",
    "deploymentnotfound",
    "invalid model",
    "not a valid model",
    "model not exist",
    "model not found",
];
/// In the code of an error that has no status, and would only come again.
const LASTING: &[&str] = &["invalid", "policy", "content_filter", "image", "mismatch"];

/// The failure that a response with an error status stands for.
pub(super) fn status_error(status: StatusCode, headers: &HeaderMap, body: &str) -> Failure {
    let header = |name| headers.get(name).and_then(|value| value.to_str().ok());
    let mut failure = if status.is_redirection() {
        // The query may repeat a key in a form that we would not recognise.
        let target = header(LOCATION.as_str()).and_then(|url| url.split('?').next()).unwrap_or("nowhere");
        Failure::lasting(Error::Redirected, format!("it leads to {target}"))
    } else {
        let is_page = body.trim_start().starts_with('<');
        let text = if is_page || body.trim().is_empty() { status.canonical_reason().unwrap_or_default() } else { body };
        classify(status.as_u16(), &serde_json::from_str(text).unwrap_or_else(|_| text.into()))
    };
    failure.status = Some(status.as_u16());
    failure.transient &= header("x-should-retry") != Some("false");
    failure.retry_after = retry_after(headers).or(failure.retry_after);
    failure
}

/// The failure for an error object inside a successful response.
pub(crate) fn stream_error(json: &Value) -> Failure {
    let error = unwrap(json);
    let code =
        error["code"].as_u64().and_then(|code| u16::try_from(code).ok()).filter(|code| (400..600).contains(code));
    let labels = labels(error);
    let status = code.unwrap_or(match labels {
        _ if labels.contains("rate_limit") => 429,
        _ if LASTING.iter().any(|word| labels.contains(word)) => 400,
        _ => 500,
    });
    classify(status, json)
}

fn classify(status: u16, json: &Value) -> Failure {
    let error = unwrap(json);
    let detail = message(error);
    let text = format!("{} {}", labels(error), detail.to_lowercase());
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| text.contains(phrase));
    let details = || error["details"].as_array().into_iter().flatten();
    let daily_quota = details().any(|detail| detail["violations"].to_string().contains("PerDay"));
    // OpenRouter answers 402 while other requests hold the credit, and 403 for a budget or for moderation.
    let (limit, is_flagged) = (error["metadata"]["limit_source"].as_str(), error["metadata"]["reasons"].is_array());

    let (variant, transient): (fn(Report) -> Error, _) = match status {
        402 if limit.is_some_and(|limit| limit.contains("in_flight")) => (Error::RateLimited, true),
        403 if limit.is_some() => (Error::Quota, false),
        403 if is_flagged => (Error::Status, false),
        _ if status == 402 || daily_quota || says(NO_CREDIT) => (Error::Quota, false),
        429 => (Error::RateLimited, true),
        _ if says(NO_MODEL) => (Error::UnknownModel, false),
        _ if matches!(status, 401 | 403) || says(BAD_KEY) => (Error::Unauthorized, false),
        _ if status == 413 || says(TOO_LONG) => (Error::ContextOverflow, false),
        _ if says(NO_TOOLS) => (Error::ToolsNotSupported, false),
        // A wrong path is a 404 too, but its answer is not JSON about a model.
        404 if json.is_object() && text.contains("model") && !text.contains("/models") => (Error::UnknownModel, false),
        _ => (Error::Status, matches!(status, 408 | 409 | 500 | 502..)),
    };
    // Google puts the wait in the body.
    let retry_after = details().find_map(|detail| seconds(detail["retryDelay"].as_str()?.strip_suffix('s')?));
    Failure { transient, retry_after, ..Failure::lasting(variant, detail) }
}

/// The error object, which may sit under `error` and inside a list.
fn unwrap(json: &Value) -> &Value {
    let json = json.get(0).unwrap_or(json);
    json.get("error").filter(|error| error.is_object()).unwrap_or(json)
}

fn labels(error: &Value) -> String {
    ["code", "type", "status"].map(|key| error[key].as_str().unwrap_or_default()).join(" ").to_lowercase()
}

fn message(error: &Value) -> String {
    let text = error.as_str().or_else(|| ["message", "error", "detail"].iter().find_map(|key| error[key].as_str()));
    match (text, error["metadata"]["raw"].as_str()) {
        // OpenRouter's own message says only that the provider behind it failed.
        (Some(text), Some(upstream)) => format!("{text}: {upstream}"),
        // Venice gives its reasons beside a general message.
        (Some(text), None) if let Some(issue) = error["issues"][0]["message"].as_str() => format!("{text}: {issue}"),
        (Some(text), None) => text.to_owned(),
        (None, _) => error.to_string(),
    }
}
