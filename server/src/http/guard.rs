//! Who gets in. Every request passes [`authenticate`], and then its route's [`Audience`].

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::header::{AUTHORIZATION, CONTENT_LENGTH, HOST, ORIGIN};
use axum::http::{HeaderMap, StatusCode};
use axum::middleware::Next;
use axum::response::Response;
use osaurus_schema::text::sha256;
use osaurus_schema::{host, name};
use osaurus_store::sharing::{Share, Status, Token};
use secrecy::SecretString;
use url::{Host, Url};

use super::error::ApiError;
use super::listener::Connection;
use super::{Api, Shared, body, routes, tls};

/// A request with one of these has come through a proxy, and so from anywhere.
const PROXY_HEADERS: [&str; 6] =
    ["forwarded", "via", "x-forwarded-for", "x-forwarded-host", "x-forwarded-proto", "x-real-ip"];

/// Who may use a route.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Audience {
    Anybody,
    /// The holder of an open link.
    Invited,
    /// The holder of the access key, or of an agent's key.
    Keyed,
    Owner,
    /// The holder of the access key, on this machine.
    Admin,
}

#[derive(Clone, Debug)]
pub(super) struct Caller {
    token: Token,
    is_local: bool,
}

impl Caller {
    /// `None` for the holder of the access key.
    pub(super) fn share(&self) -> Option<&Share> {
        match &self.token {
            Token::AccessKey => None,
            Token::AgentKey(share) | Token::Link(share) => Some(share),
        }
    }
}

fn header(headers: &HeaderMap, name: impl axum::http::header::AsHeaderName) -> Option<&str> {
    headers.get(name).map(|value| value.to_str().unwrap_or_default().trim())
}

pub(super) async fn authenticate(State(api): Shared, mut request: Request, next: Next) -> Result<Response, ApiError> {
    let outside = Connection { is_from_loopback: false, is_encrypted: false };
    let connection = request.extensions().get().copied().unwrap_or(outside);
    let (headers, route) = (request.headers(), routes::without_prefix(request.uri().path()));
    // Whoever asks is still a stranger.
    let caller = identify(&api, connection, route, headers).await.map_err(|error| api.for_guest(error))?;
    let Some(caller) = caller else { return Ok(next.run(request).await) };
    let is_guest = caller.share().is_some();
    let largest = body::largest(is_guest);
    if header(headers, CONTENT_LENGTH).and_then(|it| it.parse::<usize>().ok()) > Some(largest) {
        return Err(body::too_large(largest));
    }
    // Taken before a body is read, so that guests cannot fill the memory with them.
    let _place = caller.share().map(|share| api.places.for_request(share)).transpose()?;
    request.extensions_mut().insert(caller);
    request.extensions_mut().insert(body::Largest(largest));
    let mut response = next.run(request).await;
    match response.extensions_mut().remove::<ApiError>() {
        Some(error) if is_guest => Err(api.for_guest(error)),
        _ => Ok(response),
    }
}

/// `None` on the one route that needs no key.
async fn identify(
    api: &Arc<Api>,
    connection: Connection,
    route: &str,
    headers: &HeaderMap,
) -> Result<Option<Caller>, ApiError> {
    // Some proxies add no header, so where there is one, no request can be known to be from this machine.
    let is_local = check_place(api, connection, headers).await? && api.presence.settings.url.is_none();
    if route == routes::HEALTH {
        return Ok(None);
    }
    let key = bearer(headers)?;
    if route == routes::STOP && sha256(key.as_bytes()) == sha256(api.presence.stop_token.as_bytes()) {
        return Ok(Some(Caller { token: Token::AccessKey, is_local: true }));
    }
    let key = SecretString::from(key);
    let token = usable(api.with_store(move |store| store.token(&key)).await?)?;
    Ok(Some(Caller { token, is_local }))
}

/// Refuses clear text from outside, and a web page's request, which has the page's Origin or, after DNS rebinding, its
/// Host. Tells whether the request is from this machine.
async fn check_place(api: &Arc<Api>, connection: Connection, headers: &HeaderMap) -> Result<bool, ApiError> {
    if !connection.is_from_loopback && !connection.is_encrypted {
        return Err(ApiError::new(StatusCode::FORBIDDEN, "https_required", "from another machine, use https://"));
    }
    let own_url = header(headers, HOST).and_then(|host| Url::parse(&format!("https://{host}")).ok());
    let own_url = own_url.filter(|url| url.username().is_empty() && url.path() == "/");
    let Some(own_url) = own_url else { return Err(ApiError::invalid("the Host header is missing, or names no host")) };
    if header(headers, ORIGIN).is_some_and(|origin| origin.split_once("://").map(|it| it.1) != header(headers, HOST)) {
        return Err(ApiError::forbidden("web pages of other origins may not use this server"));
    }
    if host::is_loopback(own_url.as_str()) {
        return Ok(connection.is_from_loopback && !PROXY_HEADERS.iter().any(|name| headers.contains_key(*name)));
    }
    let host = own_url.host_str().unwrap_or_default().to_owned();
    // No page can be rebound to a server whose certificate it does not know.
    let is_own = || !matches!(own_url.host(), Some(Host::Domain(_))) || is_host_name(&host);
    let is_proxy =
        || api.presence.settings.url.iter().flat_map(|url| Url::parse(url)).any(|it| it.host() == own_url.host());
    if connection.is_encrypted && is_own() || is_proxy() {
        return Ok(false);
    }
    if api.with_store(move |store| store.is_shared_at(&host)).await? {
        return Ok(false);
    }
    Err(ApiError::forbidden("this server does not answer to that Host; `osaurus serve --url` names a proxy's"))
}

fn is_host_name(host: &str) -> bool {
    tls::host_name().is_some_and(|own| name::same(own.trim_end_matches(".local"), host.trim_end_matches(".local")))
}

fn bearer(headers: &HeaderMap) -> Result<&str, ApiError> {
    let scheme = header(headers, AUTHORIZATION).and_then(|value| value.split_once(' '));
    let bearer = scheme.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).map(|(_, key)| key.trim());
    let missing = "there is no key; send `Authorization: Bearer KEY`, with the key that `osaurus key` prints";
    bearer.or_else(|| header(headers, "x-api-key")).ok_or_else(|| ApiError::unauthorized(missing))
}

fn usable(token: Option<Token>) -> Result<Token, ApiError> {
    let refusal = match token {
        None => "this server does not know that key or link",
        Some(Token::AgentKey(Share { status: Status::Revoked, .. })) => return Err(revoked()),
        Some(Token::Link(Share { status: Status::Revoked, .. })) => "this link has been revoked",
        Some(Token::Link(Share { status: Status::Expired, .. })) => "this link has expired",
        Some(Token::Link(Share { status: Status::Paired, .. })) => return Err(used()),
        Some(token) => return Ok(token),
    };
    Err(ApiError::unauthorized(refusal))
}

pub(super) fn revoked() -> ApiError {
    ApiError::unauthorized("access to this agent has been revoked")
}

pub(super) fn used() -> ApiError {
    ApiError::unauthorized("this link has been used, and works only once")
}

pub(super) async fn admit(
    State(audience): State<Audience>,
    request: Request,
    next: Next,
) -> Result<Response, ApiError> {
    let caller = request.extensions().get::<Caller>();
    let refusal = match (audience, caller.map(|it| &it.token)) {
        (Audience::Admin, Some(Token::AccessKey)) if !caller.is_some_and(|it| it.is_local) => {
            "this route answers only on the server's own machine, and never beside a proxy"
        }
        (Audience::Anybody, _)
        | (Audience::Invited, Some(Token::Link(_)))
        | (Audience::Keyed, Some(Token::AgentKey(_)))
        | (Audience::Keyed | Audience::Owner | Audience::Admin, Some(Token::AccessKey)) => {
            return Ok(next.run(request).await);
        }
        (Audience::Invited, _) => "this route takes a link's secret, and no key",
        (_, Some(Token::Link(_))) => "a link must first be traded for a key, with `osaurus agent pair`",
        _ => "this route needs the server's access key",
    };
    Err(ApiError::forbidden(refusal))
}

impl Api {
    /// Logs a failure, and gives what somebody other than the user may read of it.
    pub(super) fn for_guest(&self, error: ApiError) -> ApiError {
        let is_ours = error.status.is_server_error() || error.status == StatusCode::UNPROCESSABLE_ENTITY;
        if is_ours && !error.is_for_guest {
            (self.offer.log)(&format!("a guest's request failed: {error}"));
        }
        error.for_guest()
    }
}
