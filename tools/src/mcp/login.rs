//! Signing in: OAuth's authorization code flow, with the browser sent back to a port on loopback.

use std::fmt;
use std::net::Ipv4Addr;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use osaurus_schema::host;
use rmcp::transport::auth::{
    AuthorizationCallback, AuthorizationManager, CredentialStore, InMemoryCredentialStore, OAuthClientConfig,
};
use secrecy::{ExposeSecret, SecretString};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use url::Url;

use super::oauth::{self, Grant};
use super::{Authorization, Connection, Failure, McpError, Remote, Route, Tokens};

pub(super) const LONGEST_WAIT: Duration = Duration::from_mins(5);
const LONGEST_REQUEST: u64 = 64 * 1024;

#[derive(Debug, Default)]
pub struct LoginOptions {
    /// Asked for besides those that the server names, and those granted before.
    pub scopes: Vec<String>,
    /// For a service that does not register clients by itself. It may be the URL of a client's metadata document.
    pub client_id: Option<String>,
    pub client_secret: Option<SecretString>,
    /// Where the browser is sent back to. 0 is any free port.
    pub port: u16,
}

/// A sign-in that waits for the user's browser.
pub struct Login {
    /// The page to open.
    pub url: Url,
    manager: AuthorizationManager,
    issued: InMemoryCredentialStore,
    client: OAuthClientConfig,
    listener: TcpListener,
}

impl Login {
    pub async fn begin(remote: &Remote, tokens: &Tokens, options: LoginOptions) -> Result<Self, McpError> {
        let cannot_listen = |error| McpError::SignIn(format!("cannot listen for the browser: {error}"));
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, options.port)).await.map_err(cannot_listen)?;
        let redirect = format!("http://{}/callback", listener.local_addr().map_err(cannot_listen)?);

        let (mut manager, issued) = (oauth::manager(remote).await?, InMemoryCredentialStore::new());
        manager.set_credential_store(issued.clone());
        let found = manager.resolve_metadata_from_challenge(challenge(remote).await?.as_deref()).await?;
        manager.set_metadata(found.metadata);

        let mut scopes = manager.select_scopes(None, &[]);
        if !options.scopes.is_empty() {
            scopes.extend(options.scopes.iter().flat_map(|scopes| scopes.split_whitespace().map(String::from)));
            scopes.extend(tokens.grant()?.into_iter().flat_map(|grant| grant.credentials.granted_scopes));
            scopes.sort();
            scopes.dedup();
        }
        let scopes: Vec<_> = scopes.iter().map(String::as_str).collect();
        let client = if let Some(id) = options.client_id {
            let mut client = OAuthClientConfig::new(id, redirect);
            client.client_secret = options.client_secret.map(|secret| secret.expose_secret().into());
            manager.configure_client(client.clone())?;
            client
        } else {
            manager.register_client("Osaurus", &redirect, &scopes).await?
        };

        // The server chose this address, and the system would open any other scheme with some other program.
        let url = manager.get_authorization_url(&scopes).await?;
        let url = Url::parse(&url).ok().filter(|page| match page.scheme() {
            "http" => host::is_loopback(&url),
            scheme => scheme == "https",
        });
        let url = url.ok_or_else(|| McpError::SignIn("its sign-in page is not an HTTPS address".into()))?;
        Ok(Self { url, manager, issued, client, listener })
    }

    /// Waits for the browser to come back, and puts the tokens that it earns in the vault.
    pub async fn finish(self, tokens: &Tokens) -> Result<(), McpError> {
        let returned = tokio::time::timeout(LONGEST_WAIT, self.browser()).await;
        let (mut browser, url) = returned.map_err(|_| McpError::Abandoned)?;
        let result = self.redeem(&url, tokens).await;
        let page = match result {
            Ok(()) => "You are signed in, and can close this tab.",
            Err(_) => "The sign-in failed. The terminal says why.",
        };
        respond(&mut browser, "200 OK", page).await;
        result
    }

    /// The request that carries this sign-in's `state`. Browsers also open idle connections, and ask for icons.
    async fn browser(&self) -> (TcpStream, Url) {
        let mut requests = FuturesUnordered::new();
        loop {
            tokio::select! {
                Ok((stream, _)) = self.listener.accept() => requests.push(read_request(stream, &self.client.redirect_uri)),
                Some(request) = requests.next() => match request {
                    Some((stream, url)) if parameter(&url, "state") == parameter(&self.url, "state") => return (stream, url),
                    Some((mut stream, _)) => respond(&mut stream, "404 Not Found", "").await,
                    None => {}
                },
                else => std::future::pending().await,
            }
        }
    }

    async fn redeem(&self, url: &Url, tokens: &Tokens) -> Result<(), McpError> {
        if let Some(error) = parameter(url, "error") {
            return Err(McpError::SignIn(parameter(url, "error_description").unwrap_or(error)));
        }
        let AuthorizationCallback { code, csrf_token, issuer, .. } =
            AuthorizationCallback::from_redirect_url(url.as_str())?;
        self.manager.exchange_code_for_token_with_issuer(&code, &csrf_token, issuer.as_deref()).await?;
        let credentials = self.issued.load().await?.ok_or_else(|| McpError::SignIn("no token was issued".into()))?;
        let _lock = tokens.lock().await?;
        Ok(tokens.keep(Grant { credentials, client_secret: self.client.client_secret.clone() })?)
    }
}

impl fmt::Debug for Login {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Login").finish_non_exhaustive()
    }
}

/// How the server refuses a stranger, which says where to sign in and for which scopes.
async fn challenge(remote: &Remote) -> Result<Option<String>, McpError> {
    let stranger = Route::Http(Remote { authorization: Authorization::None, ..remote.clone() });
    match async { Connection::open(&stranger).await?.tools().await }.await {
        Err(Failure { error: McpError::Unauthorized { challenge }, .. }) => Ok(challenge),
        Err(Failure { error: error @ (McpError::Unreachable(_) | McpError::Settings(_)), .. }) => Err(error),
        _ => Ok(None),
    }
}

async fn read_request(mut stream: TcpStream, base: &str) -> Option<(TcpStream, Url)> {
    let (mut bytes, mut bounded) = (Vec::new(), (&mut stream).take(LONGEST_REQUEST));
    loop {
        bounded.read_buf(&mut bytes).await.ok().filter(|&length| length > 0)?;
        let mut headers = [httparse::EMPTY_HEADER; 100];
        let mut request = httparse::Request::new(&mut headers);
        if request.parse(&bytes).ok()?.is_complete() {
            return Some((stream, Url::parse(base).ok()?.join(request.path?).ok()?));
        }
    }
}

async fn respond(stream: &mut TcpStream, status: &str, text: &str) {
    let head = format!("content-type: text/plain\r\ncontent-length: {}\r\nconnection: close", text.len());
    // A browser that has left changes nothing.
    let _ = stream.write_all(format!("HTTP/1.1 {status}\r\n{head}\r\n\r\n{text}").as_bytes()).await;
}

fn parameter(url: &Url, name: &str) -> Option<String> {
    url.query_pairs().find(|(other, _)| other == name).map(|(_, value)| value.into())
}
