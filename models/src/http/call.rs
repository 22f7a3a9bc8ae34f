//! One HTTP request, ready to be sent as often as it takes.

use std::error::Error as StdError;
use std::io;
use std::time::Duration;

use bytes::Bytes;
use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use secrecy::ExposeSecret;
use serde::Serialize;
use url::Url;

use super::body::{Body, unless_silent};
use super::network::{Pool, is_this_machine, transport_cause};
use super::rejection::status_error;
use super::reporter::Reporter;
use crate::error::Failure;
use crate::{Api, Dialect, Endpoint, Error};

/// A wire format's share of a request.
#[derive(Default)]
pub(crate) struct Outgoing {
    /// Relative to the base URL.
    pub path: String,
    pub query: Vec<(&'static str, String)>,
    pub headers: Vec<(&'static str, &'static str)>,
    /// With a body the request is a POST, without one a GET.
    pub body: Option<Bytes>,
}

impl Outgoing {
    pub(crate) fn json(body: &impl Serialize) -> Option<Bytes> {
        serde_json::to_vec(body).ok().map(Bytes::from)
    }
}

pub(crate) struct Call {
    client: reqwest::Client,
    url: Url,
    headers: HeaderMap,
    body: Option<Bytes>,
    silence: Option<Duration>,
    reporter: Reporter,
}

impl Call {
    pub(crate) fn new(pool: &Pool, endpoint: &Endpoint, outgoing: Outgoing) -> Result<Self, Error> {
        let base = Url::parse(&endpoint.base_url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let reporter = Reporter::new(endpoint, base.as_ref());
        let Some(mut url) = base else {
            return Err(reporter.report(Failure::lasting(Error::Settings, "the base URL is not an HTTP or HTTPS URL")));
        };
        url.set_path(&format!("{}/{}", url.path().trim_end_matches('/'), outgoing.path));
        for (name, value) in &outgoing.query {
            url.query_pairs_mut().append_pair(name, value);
        }
        Ok(Self {
            client: pool
                .client_trusting(&url, endpoint.certificate_sha256.as_deref())
                .map_err(|error| reporter.report(error.0))?,
            headers: headers(endpoint, &outgoing).map_err(|failure| reporter.report(failure))?,
            body: outgoing.body,
            silence: endpoint.silence_timeout,
            url,
            reporter,
        })
    }

    /// Returns the body of a successful answer.
    pub(crate) async fn send(&self) -> Result<Body, Failure> {
        let request = match &self.body {
            Some(body) => self.client.post(self.url.clone()).body(body.clone()),
            None => self.client.get(self.url.clone()),
        };
        let sent = unless_silent(self.silence, request.headers(self.headers.clone()).send()).await?;
        let response = sent.map_err(|error| self.transport_failure(&error.without_url()))?;
        let status = response.status();
        if status.is_success() {
            return Ok(Body::new(response, self.silence));
        }
        let headers = response.headers().clone();
        let text = Body::new(response, self.silence).excerpt().await;
        Err(status_error(status, &headers, &text))
    }

    pub(crate) fn report(&self, failure: Failure) -> Error {
        self.reporter.report(failure)
    }

    fn transport_failure(&self, error: &reqwest::Error) -> Failure {
        let detail = transport_cause(error);
        if is_tls(error) {
            Failure::lasting(Error::Tls, detail)
        } else if error.is_connect() {
            // A server on this machine is either running or not; waiting would only delay the message.
            Failure { transient: !is_this_machine(&self.url), ..Failure::lasting(Error::Unreachable, detail) }
        } else {
            Failure::transient(Error::CutStream, detail)
        }
    }
}

fn headers(endpoint: &Endpoint, outgoing: &Outgoing) -> Result<HeaderMap, Failure> {
    let mut headers = HeaderMap::new();
    if outgoing.body.is_some() {
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    }
    for &(name, value) in &outgoing.headers {
        headers.insert(name, HeaderValue::from_static(value));
    }
    // A key that was read from a file often ends in a line break.
    if let Some(key) = endpoint.api_key.as_ref().map(|key| key.expose_secret().trim()).filter(|key| !key.is_empty()) {
        let (name, scheme) = match (endpoint.api, endpoint.dialect) {
            (Api::Anthropic, _) => (HeaderName::from_static("x-api-key"), ""),
            (Api::Gemini, _) => (HeaderName::from_static("x-goog-api-key"), ""),
            (_, Dialect::AzureOpenAi) => (HeaderName::from_static("api-key"), ""),
            _ => (AUTHORIZATION, "Bearer "),
        };
        headers.insert(name, secret_value(&format!("{scheme}{key}"), "the API key")?);
    }
    for (name, value) in &endpoint.headers {
        let value = secret_value(value.expose_secret().trim(), &format!("the header `{name}`"))?;
        let invalid = |_| Failure::lasting(Error::Settings, format!("`{name}` is not a valid header name"));
        headers.insert(HeaderName::try_from(name).map_err(invalid)?, value);
    }
    Ok(headers)
}

fn secret_value(text: &str, what: &str) -> Result<HeaderValue, Failure> {
    let invalid = |_| Failure::lasting(Error::Settings, format!("{what} holds a line break or control character"));
    let mut value = HeaderValue::from_str(text).map_err(invalid)?;
    value.set_sensitive(true);
    Ok(value)
}

fn is_tls(error: &(dyn StdError + 'static)) -> bool {
    // An I/O error's `source` skips the error that it wraps.
    let wrapped = error.downcast_ref::<io::Error>().and_then(io::Error::get_ref).map(|inner| inner as &dyn StdError);
    error.is::<rustls::Error>() || wrapped.or_else(|| error.source()).is_some_and(is_tls)
}
