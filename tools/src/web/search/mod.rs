//! `web_search`, and the providers that answer it.

mod api;
pub mod managed;

use std::fmt::Write;
use std::time::Duration;

use osaurus_models::Pool;
use osaurus_schema::keys::SearchService;
use osaurus_schema::{host, text};
use reqwest::StatusCode;
use schemars::JsonSchema;
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::time::timeout;
use url::{Host, Url};

pub use super::download::DownloadError;
use super::download::body;
use super::untrusted;
use crate::{ToolError, Typed};

const LONGEST_AT_BRAVE: usize = 400;
const MOST_WORDS_AT_BRAVE: usize = 50;
/// For each provider.
const TIME_LIMIT: Duration = Duration::from_secs(15);
const LONGEST_SNIPPET: usize = 500;

/// Search the web. Returns titles, URLs and snippets.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Query {
    #[serde(rename = "query")]
    words: String,
    #[schemars(range(min = 1, max = 10))]
    count: Option<usize>,
    freshness: Option<Freshness>,
    /// Only this domain.
    site: Option<String>,
    #[schemars(length(max = 5))]
    exclude_sites: Option<Vec<String>>,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Freshness {
    Day,
    Week,
    Month,
}

impl Query {
    pub fn new(words: impl Into<String>) -> Self {
        Self { words: words.into(), ..Self::default() }
    }

    fn count(&self) -> usize {
        self.count.unwrap_or(5)
    }

    fn site(&self) -> Option<String> {
        self.site.as_deref().and_then(domain)
    }

    fn excluded(&self) -> impl Iterator<Item = String> {
        self.exclude_sites.iter().flatten().filter_map(|site| domain(site))
    }

    /// Not every engine behind a provider heeds the sites, so results are held to them here too.
    fn admits(&self, hit: &Hit) -> bool {
        let url = Url::parse(&hit.url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        url.as_ref().and_then(Url::host_str).is_some_and(|found| {
            let is_within = |site: String| site == found || host::covers(&format!("*.{site}"), found);
            self.site().is_none_or(is_within) && !self.excluded().any(is_within)
        })
    }
}

/// Models write a site as a domain, a pattern or a URL.
fn domain(site: &str) -> Option<String> {
    let site = site.split_once("://").map_or(site, |(_, rest)| rest).trim().trim_start_matches(['*', '.']);
    Host::parse(site.split(['/', ':']).next()?).ok().map(|host| host.to_string())
}

#[derive(Debug, Serialize)]
pub struct Hit {
    pub title: String,
    pub url: String,
    pub snippet: String,
    pub published: Option<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum SearchError {
    #[error(transparent)]
    Unreachable(#[from] DownloadError),
    #[error("it did not answer within {} seconds", TIME_LIMIT.as_secs())]
    TooSlow,
    #[error("it does not answer in JSON")]
    JsonOff,
    #[error("it answered {status}{reason}")]
    Rejected { status: StatusCode, reason: String },
    #[error("its answer is not a list of results")]
    Malformed,
    #[error("it takes at most {LONGEST_AT_BRAVE} characters and {MOST_WORDS_AT_BRAVE} words, with the sites")]
    TooLong,
    #[error("none of its engines answered: {0}")]
    NoEngines(String),
}

impl SearchError {
    pub fn hint(&self) -> &'static str {
        match self {
            Self::JsonOff => "add `json` to `search.formats` in SearXNG's settings.yml, and restart it",
            Self::Rejected { status, .. } => match status.as_u16() {
                // The last two are Tavily's, for a plan that is used up.
                402 | 429 | 432 | 433 => "wait, or raise its quota or rate limit",
                400 | 401 | 403 | 422 => "check its API key, and for Google the `engine_id`",
                410 => "that service has ended; use another",
                500.. => "try again later",
                _ => "check its `base_url`",
            },
            Self::TooLong => "search with fewer words",
            Self::NoEngines(_) => "check that SearXNG itself can reach the internet",
            Self::Unreachable(_) | Self::TooSlow | Self::Malformed => "check its `base_url`, and that it is running",
        }
    }
}

/// A search service that is ready to be asked. The user chose its address, so the address rules do not apply.
#[derive(Debug)]
pub struct Provider {
    pub service: SearchService,
    pub base_url: Url,
    pub key: Option<SecretString>,
    pub engine_id: Option<String>,
}

impl Provider {
    pub async fn search(&self, query: &Query, pool: &Pool) -> Result<Vec<Hit>, SearchError> {
        let words = api::with_operators(query);
        let is_long =
            words.chars().count() > LONGEST_AT_BRAVE || words.split_whitespace().count() > MOST_WORDS_AT_BRAVE;
        if is_long && self.service == SearchService::Brave {
            return Err(SearchError::TooLong);
        }
        let request = api::request(self, query, &pool.client(&self.base_url).map_err(DownloadError::from)?);
        let exchange = async {
            let response = request.send().await?;
            Ok::<_, DownloadError>((response.status(), body(response).await?))
        };
        let (status, bytes) = timeout(TIME_LIMIT, exchange).await.map_err(|_| SearchError::TooSlow)??;
        let answer = serde_json::from_slice::<Value>(&bytes).ok();
        match (status.as_u16(), answer) {
            (200, Some(answer)) => {
                Ok(api::hits(self.service, &answer)?.filter(|hit| query.admits(hit)).take(query.count()).collect())
            }
            (200 | 403, None) if self.service == SearchService::SearXng => Err(SearchError::JsonOff),
            (200, None) => Err(SearchError::Malformed),
            (_, answer) => {
                let reason = answer.as_ref().and_then(api::reason).map(|reason| self.quote(reason));
                Err(SearchError::Rejected { status, reason: reason.unwrap_or_default() })
            }
        }
    }

    /// Services repeat the key that they refuse.
    fn quote(&self, reason: &str) -> String {
        let reason =
            self.key.iter().fold(reason.to_owned(), |reason, key| reason.replace(key.expose_secret(), "[key]"));
        format!(": {}", text::shorten(&text::one_line(&reason), 300))
    }
}

/// Its function puts a query to the providers, and says what is wrong with each if none answers.
#[derive(Debug)]
pub struct WebSearch<F>(pub F);

impl<F: AsyncFn(&Query) -> Result<Vec<Hit>, ToolError>> Typed for WebSearch<F> {
    const NAME: &'static str = "web_search";
    type Arguments = Query;

    async fn run(&self, query: Query) -> Result<String, ToolError> {
        if query.words.trim().is_empty() {
            return Err(ToolError::Arguments("the query is empty".into()));
        }
        let mut list = String::new();
        for (number, Hit { title, url, snippet, published }) in (1..).zip(self.0(&query).await?) {
            let published = published.map(|date| format!(" ({date})")).unwrap_or_default();
            let _ =
                write!(list, "{number}. {title}{published}\n{url}\n{}\n\n", text::shorten(&snippet, LONGEST_SNIPPET));
        }
        Ok(if list.is_empty() { "No results. Try other words, or fewer limits.".into() } else { untrusted(&list) })
    }
}
