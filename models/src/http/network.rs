//! Proxies, certificates, and the HTTP clients built from them.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fmt;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use reqwest::{ClientBuilder, NoProxy, Proxy, redirect};
use rustls::{ClientConfig, RootCertStore};
use rustls_native_certs::load_certs_from_paths;
use rustls_platform_verifier::BuilderVerifierExt;
use secrecy::{ExposeSecret, SecretString};
use url::{Host, Url};

use super::pin::Pin;
use crate::Error;
use crate::error::Failure;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_REDIRECTS: usize = 5;

/// How this machine reaches the network. The default connects directly and trusts the system's certificates.
#[derive(Debug, Clone, Default)]
pub struct Network {
    // A proxy's URL may hold a password.
    http_proxy: Option<SecretString>,
    https_proxy: Option<SecretString>,
    no_proxy: String,
    cert_file: Option<PathBuf>,
    cert_dirs: Vec<PathBuf>,
}

impl Network {
    /// Reads the proxy and certificate variables through `variable`, such as `|name| std::env::var_os(name)`.
    pub fn from_variables(variable: impl Fn(&str) -> Option<OsString>) -> Self {
        let get = |name: &str| variable(name).filter(|value| !value.is_empty());
        let either_case = |name: &str| get(name).or_else(|| get(&name.to_lowercase()))?.into_string().ok();
        let proxy = |name| either_case(name).or_else(|| either_case("ALL_PROXY")).map(SecretString::from);
        Self {
            http_proxy: proxy("HTTP_PROXY"),
            https_proxy: proxy("HTTPS_PROXY"),
            no_proxy: either_case("NO_PROXY").unwrap_or_default(),
            cert_file: get("SSL_CERT_FILE").map(PathBuf::from),
            cert_dirs: get("SSL_CERT_DIR").iter().flat_map(std::env::split_paths).collect(),
        }
    }

    /// The proxy that leads to `url`, with its credentials, unless the way is direct.
    pub fn proxy(&self, url: &Url) -> Option<Intercept> {
        let proxy = self.proxy_setting(url)?;
        let origin = url.origin().ascii_serialization().parse().ok()?;
        Matcher::builder().all(proxy).no(self.no_proxy.as_str()).build_lossy().intercept(&origin)
    }

    /// A client for `url` alone, which takes `addresses` for its host's and follows no redirect.
    pub fn pinned(&self, url: &Url, addresses: &[SocketAddr]) -> Result<reqwest::Client, NetworkError> {
        let builder = reqwest::Client::builder().redirect(redirect::Policy::none());
        let builder = url.domain().into_iter().fold(builder, |builder, name| builder.resolve_to_addrs(name, addresses));
        self.build(builder, self.proxy_setting(url), url.scheme() == "https", None).map_err(NetworkError)
    }

    fn proxy_setting(&self, url: &Url) -> Option<&str> {
        let proxy = if url.scheme() == "https" { &self.https_proxy } else { &self.http_proxy };
        proxy.as_ref().filter(|_| !is_this_machine(url)).map(ExposeSecret::expose_secret)
    }

    fn build(
        &self,
        builder: ClientBuilder,
        proxy: Option<&str>,
        secure: bool,
        pin: Option<&str>,
    ) -> Result<reqwest::Client, Failure> {
        let mut builder = builder
            .user_agent(concat!("osaurus/", env!("CARGO_PKG_VERSION")))
            .tls_backend_preconfigured(self.tls(secure || proxy.is_some_and(|url| url.starts_with("https:")), pin)?)
            .connect_timeout(CONNECT_TIMEOUT)
            .referer(false)
            .no_proxy();
        if let Some(url) = proxy {
            let proxy = Proxy::all(url).map_err(|_| Failure::lasting(Error::Settings, "the proxy is not a URL"))?;
            builder = builder.proxy(proxy.no_proxy(NoProxy::from_string(&self.no_proxy)));
        }
        builder.build().map_err(|error| Failure::lasting(Error::Settings, error.to_string()))
    }

    /// Reading the roots takes longer than a whole local run, so a client that will not use TLS gets none.
    fn tls(&self, needed: bool, pin: Option<&str>) -> Result<ClientConfig, Failure> {
        let failure = |error: rustls::Error| Failure::lasting(Error::Tls, error.to_string());
        #[expect(deprecated, reason = "ring lacks post-quantum key exchange, but builds quickly and everywhere")]
        let provider = rustls::crypto::ring::default_provider();
        let algorithms = provider.signature_verification_algorithms;
        let builder = ClientConfig::builder_with_provider(Arc::new(provider))
            .with_safe_default_protocol_versions()
            .map_err(failure)?;
        let builder = if let Some(sha256) = pin {
            builder.dangerous().with_custom_certificate_verifier(Arc::new(Pin { sha256: sha256.into(), algorithms }))
        } else if !needed {
            builder.with_root_certificates(RootCertStore::empty())
        } else if self.cert_file.is_none() && self.cert_dirs.is_empty() {
            builder.with_platform_verifier().map_err(failure)?
        } else {
            builder.with_root_certificates(self.named_roots()?)
        };
        Ok(builder.with_no_client_auth())
    }

    /// The platform's verifier honours the two variables on Linux only; this does everywhere.
    fn named_roots(&self) -> Result<RootCertStore, Failure> {
        let mut found = load_certs_from_paths(self.cert_file.as_deref(), None);
        for dir in &self.cert_dirs {
            found.certs.extend(load_certs_from_paths(None, Some(dir)).certs);
        }
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(found.certs);
        if roots.is_empty() {
            let cause = found.errors.first().map(|error| format!(": {error}")).unwrap_or_default();
            return Err(Failure::lasting(
                Error::Tls,
                format!("no certificate in SSL_CERT_FILE or SSL_CERT_DIR{cause}"),
            ));
        }
        Ok(roots)
    }
}

/// The proxy or certificate settings cannot be used.
#[derive(Debug, thiserror::Error)]
#[error("{}", .0.detail)]
pub struct NetworkError(pub(crate) Failure);

/// One HTTP client for each way of connecting, built at its first use.
pub struct Pool {
    pub(crate) network: Network,
    clients: Mutex<HashMap<Way, reqwest::Client>>,
}

#[derive(PartialEq, Eq, Hash)]
struct Way {
    is_secure: bool,
    has_proxy: bool,
    pin: Option<String>,
}

impl Pool {
    pub(crate) fn new(network: Network) -> Self {
        Self { network, clients: Mutex::default() }
    }

    /// The client for `url`. It follows redirects only within an origin.
    pub fn client(&self, url: &Url) -> Result<reqwest::Client, NetworkError> {
        self.client_trusting(url, None)
    }

    /// With a `pin`, it trusts the certificate that has this SHA-256, and no other.
    pub(super) fn client_trusting(&self, url: &Url, pin: Option<&str>) -> Result<reqwest::Client, NetworkError> {
        let (is_secure, proxy) = (url.scheme() == "https", self.network.proxy_setting(url));
        let way = Way { is_secure, has_proxy: proxy.is_some(), pin: pin.map(String::from) };
        let mut clients = self.clients.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(client) = clients.get(&way) {
            return Ok(client.clone());
        }
        let builder = reqwest::Client::builder().redirect(redirect::Policy::custom(same_origin_only));
        let client = self.network.build(builder, proxy, is_secure, pin).map_err(NetworkError)?;
        Ok(clients.entry(way).or_insert(client).clone())
    }
}

// The clients are left out because they print their proxy.
impl fmt::Debug for Pool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pool").field("network", &self.network).finish_non_exhaustive()
    }
}

/// Wider than the hosts that may get a key in the clear, since a wrong yes here only skips a proxy or a retry.
pub(super) fn is_this_machine(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost" || name.ends_with(".localhost"),
        Some(Host::Ipv4(address)) => address.is_loopback() || address.is_unspecified(),
        Some(Host::Ipv6(address)) => address.to_canonical().is_loopback() || address.is_unspecified(),
        None => false,
    }
}

/// Why a request got no answer.
pub fn transport_cause(error: &reqwest::Error) -> String {
    if error.is_connect() && error.is_timeout() {
        return format!("no connection within {} seconds", CONNECT_TIMEOUT.as_secs());
    }
    super::body::root_cause(error)
}

/// Another origin would get the conversation and keys in headers that reqwest does not know to strip.
fn same_origin_only(attempt: redirect::Attempt<'_>) -> redirect::Action {
    let same = attempt.previous().first().is_some_and(|first| first.origin() == attempt.url().origin());
    if same && attempt.previous().len() <= MAX_REDIRECTS { attempt.follow() } else { attempt.stop() }
}
