//! A request's JSON.

use std::time::Duration;

use axum::extract::{FromRequest, Request};
use axum::http::StatusCode;
use serde::de::DeserializeOwned;

use super::error::ApiError;

const LARGEST: usize = 32 << 20;
const LARGEST_OF_GUEST: usize = 8 << 20;
/// A value of two bytes takes hundreds in memory, so each counts as this many.
const BYTES_FOR_A_VALUE: usize = 128;
const SLOWEST: Duration = Duration::from_mins(2);

/// Read whatever `Content-Type` says, since `curl -d` names a form. No body at all is `{}`.
pub(super) struct Body<T>(pub(super) T);

/// The bytes that a request's caller may send.
#[derive(Clone, Copy)]
pub(super) struct Largest(pub(super) usize);

pub(super) fn largest(is_guest: bool) -> usize {
    if is_guest { LARGEST_OF_GUEST } else { LARGEST }
}

pub(super) fn too_large(largest: usize) -> ApiError {
    ApiError::new(StatusCode::PAYLOAD_TOO_LARGE, "request_too_large", format!("the body is over {} MiB", largest >> 20))
}

impl<T: DeserializeOwned, S: Send + Sync> FromRequest<S> for Body<T> {
    type Rejection = ApiError;

    async fn from_request(request: Request, _: &S) -> Result<Self, ApiError> {
        let too_slow = |_| ApiError::new(StatusCode::REQUEST_TIMEOUT, "timeout", "the body took over two minutes");
        let largest = request.extensions().get().map_or(0, |Largest(bytes)| *bytes);
        let bytes = tokio::time::timeout(SLOWEST, axum::body::to_bytes(request.into_body(), largest)).await;
        // Its other failure is a connection that has gone, and so hears no answer.
        let bytes = bytes.map_err(too_slow)?.map_err(|_| too_large(largest))?;
        let text =
            osaurus_sources::read_text(&bytes[..], "the body").map_err(|it| ApiError::invalid(it.to_string()))?;
        check_values(count_values(&text), largest)?;
        let json = if text.trim().is_empty() { "{}" } else { &text };
        serde_json::from_str(json).map(Self).map_err(|error| {
            ApiError::invalid(format!(
                "cannot use the body: {error}; /openapi.json shows the JSON that this route takes"
            ))
        })
    }
}

/// Refuses more values than a body of `largest` bytes may have.
pub(super) fn check_values(count: usize, largest: usize) -> Result<(), ApiError> {
    let most = largest / BYTES_FOR_A_VALUE;
    let message = || format!("the body has more than {most} JSON values");
    if count > most {
        Err(ApiError::new(StatusCode::PAYLOAD_TOO_LARGE, "request_too_large", message()))
    } else {
        Ok(())
    }
}

/// The members of all lists and objects, found without building any.
pub(super) fn count_values(json: &str) -> usize {
    let (mut count, mut is_quoted, mut bytes) = (0, false, json.bytes());
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' => is_quoted = !is_quoted,
            b'\\' => drop(bytes.next()),
            b',' | b'[' | b'{' if !is_quoted => count += 1,
            _ => {}
        }
    }
    count
}
