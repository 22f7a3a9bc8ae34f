//! Joins rmcp's OAuth client to the vault, and to this machine's proxies and certificates.

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime};

use osaurus_models::Pool;
use osaurus_store::SignIn;
use rmcp::transport::auth::{
    AuthError, AuthorizationManager, CredentialRefreshGuard, CredentialStore, OAuthClientConfig, OAuthHttpClient,
    OAuthHttpClientFuture, OAuthHttpRequest, StoredCredentials,
};
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};

use super::{McpError, Remote};

const LARGEST_RESPONSE: usize = 1 << 20;
const LOCK_POLL: Duration = Duration::from_millis(20);

/// What the vault holds for one server.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Grant {
    pub(super) credentials: StoredCredentials,
    /// rmcp does not keep this, but a refresh needs it.
    pub(super) client_secret: Option<String>,
}

/// One server's OAuth tokens.
#[derive(Clone)]
pub struct Tokens(Arc<Mutex<Held>>);

struct Held {
    sign_in: SignIn,
    /// Saves opening the vault for each request.
    grant: Option<Grant>,
    seen: Vec<SecretString>,
}

impl Tokens {
    pub fn new(sign_in: SignIn) -> Self {
        Self(Arc::new(Mutex::new(Held { sign_in, grant: None, seen: Vec::new() })))
    }

    /// Every secret that has passed through here, to be kept out of output.
    pub fn secrets(&self) -> Vec<SecretString> {
        self.held().seen.clone()
    }

    /// The access token as it stands, for a caller that must not refresh it. `None` once it has expired.
    pub fn unexpired(&self) -> Result<Option<String>, McpError> {
        let Some(Grant { credentials, .. }) = self.grant()? else { return Ok(None) };
        let response = serde_json::json!(credentials.token_response);
        let lifetime = credentials.token_received_at.zip(response["expires_in"].as_u64());
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
        let is_valid = lifetime.is_none_or(|(start, seconds)| now < start.saturating_add(seconds));
        Ok(response["access_token"].as_str().filter(|_| is_valid).map(String::from))
    }

    pub(super) fn grant(&self) -> Result<Option<Grant>, AuthError> {
        let mut held = self.held();
        if held.grant.is_none() {
            let stored = held.sign_in.get().map_err(vault_error)?;
            // What cannot be read is as good as absent: signing in again replaces it.
            if let Some(grant) = stored.and_then(|json| serde_json::from_str(json.expose_secret()).ok()) {
                held.remember(grant);
            }
        }
        Ok(held.grant.clone())
    }

    pub(super) fn keep(&self, grant: Grant) -> Result<(), AuthError> {
        let mut held = self.held();
        held.sign_in.put(&serde_json::to_string(&grant).map_err(vault_error)?.into()).map_err(vault_error)?;
        held.remember(grant);
        Ok(())
    }

    /// Keeps other processes from refreshing meanwhile. A server that sees one refresh token twice revokes them all.
    pub(super) async fn lock(&self) -> Result<CredentialRefreshGuard, AuthError> {
        loop {
            let lock = self.held().sign_in.try_lock().map_err(vault_error)?;
            if let Some(lock) = lock {
                // Whoever held the lock has replaced the tokens.
                self.held().grant = None;
                return Ok(CredentialRefreshGuard::new(lock));
            }
            tokio::time::sleep(LOCK_POLL).await;
        }
    }

    /// A manager that sends these tokens, and refreshes them.
    pub(super) async fn manager(&self, remote: &Remote) -> Result<AuthorizationManager, McpError> {
        self.held().grant = None;
        let mut manager = manager(remote).await?;
        manager.set_credential_store(self.clone());
        let (true, Some(grant)) = (manager.initialize_from_store().await?, self.grant()?) else {
            return Err(AuthError::AuthorizationRequired.into());
        };
        if let Some(secret) = grant.client_secret {
            let client = OAuthClientConfig::new(grant.credentials.client_id, &remote.url);
            manager.configure_client(client.with_client_secret(secret))?;
        }
        Ok(manager)
    }

    fn held(&self) -> MutexGuard<'_, Held> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Held {
    fn remember(&mut self, grant: Grant) {
        let response = serde_json::json!(grant.credentials.token_response);
        let tokens = ["access_token", "refresh_token"].into_iter().filter_map(|name| response[name].as_str());
        for secret in tokens.chain(grant.client_secret.as_deref()) {
            if !self.seen.iter().any(|seen| seen.expose_secret() == secret) {
                self.seen.push(secret.into());
            }
        }
        self.grant = Some(grant);
    }
}

impl fmt::Debug for Tokens {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tokens").finish_non_exhaustive()
    }
}

#[async_trait::async_trait]
impl CredentialStore for Tokens {
    async fn load(&self) -> Result<Option<StoredCredentials>, AuthError> {
        Ok(self.grant()?.map(|grant| grant.credentials))
    }

    async fn save(&self, credentials: StoredCredentials) -> Result<(), AuthError> {
        if credentials.token_response.is_none() {
            return self.clear().await;
        }
        self.keep(Grant { credentials, client_secret: self.grant()?.and_then(|grant| grant.client_secret) })
    }

    /// rmcp asks for this when discovery names another issuer, as a passing outage can make it do. The tokens go unused
    /// either way, so they are kept until a new sign-in replaces them.
    async fn clear(&self) -> Result<(), AuthError> {
        Ok(())
    }

    async fn acquire_refresh_guard(&self) -> Result<Option<CredentialRefreshGuard>, AuthError> {
        self.lock().await.map(Some)
    }
}

/// A manager that has no tokens yet.
pub(super) async fn manager(remote: &Remote) -> Result<AuthorizationManager, McpError> {
    let client = Arc::new(Pooled(Arc::clone(&remote.pool)));
    Ok(AuthorizationManager::new_with_oauth_http_client(remote.parsed_url()?, client).await?)
}

struct Pooled(Arc<Pool>);

impl OAuthHttpClient for Pooled {
    fn execute(&self, OAuthHttpRequest { request, timeout, .. }: OAuthHttpRequest) -> OAuthHttpClientFuture<'_> {
        Box::pin(async move {
            let mut request = reqwest::Request::try_from(request)?;
            *request.timeout_mut() = timeout;
            let sent = self.0.client(request.url())?.execute(request).await;
            let mut response = sent.map_err(reqwest::Error::without_url)?;
            let mut whole = http::Response::new(Vec::new());
            (*whole.status_mut(), *whole.headers_mut()) = (response.status(), response.headers().clone());
            while let Some(chunk) = response.chunk().await? {
                whole.body_mut().extend(chunk);
                if whole.body().len() > LARGEST_RESPONSE {
                    return Err(format!("its sign-in service answered with over {} MiB", LARGEST_RESPONSE >> 20).into());
                }
            }
            Ok(whole)
        })
    }
}

fn vault_error(error: impl fmt::Display) -> AuthError {
    AuthError::CredentialStoreError(error.to_string())
}
