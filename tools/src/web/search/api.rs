//! Each service's request and answer, from its published API. Keys go in headers, since URLs end up in logs.

use osaurus_schema::keys::SearchService::{self, Brave, Google, SearXng, Tavily};
use reqwest::header::{ACCEPT, CONTENT_TYPE};
use reqwest::{Client, RequestBuilder};
use secrecy::ExposeSecret;
use serde_json::{Value, json};
use url::Url;

use super::{Freshness, Hit, Provider, Query, SearchError};

pub(super) fn request(provider: &Provider, query: &Query, client: &Client) -> RequestBuilder {
    let key = provider.key.as_ref().map(ExposeSecret::expose_secret);
    let (words, count) = (with_operators(query), query.count().to_string());
    let (words, count) = (Some(words.as_str()), Some(count.as_str()));
    let freshness = |[day, week, month]: [&'static str; 3]| {
        query.freshness.map(|freshness| match freshness {
            Freshness::Day => day,
            Freshness::Week => week,
            Freshness::Month => month,
        })
    };
    let time_range = freshness(["day", "week", "month"]);
    let url = |path, parameters: &[_]| endpoint(&provider.base_url, path, parameters);
    let request = match provider.service {
        SearXng => {
            let request =
                client.get(url("search", &[("q", words), ("format", Some("json")), ("time_range", time_range)]));
            // SearXNG has no keys, but a gateway in front of it may.
            key.into_iter().fold(request, RequestBuilder::bearer_auth)
        }
        Brave => {
            let parameters = [
                ("q", words),
                ("count", count),
                ("freshness", freshness(["pd", "pw", "pm"])),
                ("text_decorations", Some("false")),
            ];
            client.get(url("res/v1/web/search", &parameters)).header("x-subscription-token", key.unwrap_or_default())
        }
        Google => {
            let parameters = [
                ("q", words),
                ("cx", provider.engine_id.as_deref()),
                ("num", count),
                ("dateRestrict", freshness(["d1", "w1", "m1"])),
            ];
            client.get(url("customsearch/v1", &parameters)).header("x-goog-api-key", key.unwrap_or_default())
        }
        Tavily => {
            let mut body = json!({
                "query": query.words,
                "max_results": query.count(),
                "include_domains": query.site().as_slice(),
                "exclude_domains": query.excluded().collect::<Vec<_>>(),
            });
            if let Some(range) = time_range {
                body["time_range"] = range.into();
            }
            let request = client.post(url("search", &[])).bearer_auth(key.unwrap_or_default());
            request.header(CONTENT_TYPE, "application/json").body(body.to_string())
        }
    };
    request.header(ACCEPT, "application/json")
}

pub(super) fn with_operators(query: &Query) -> String {
    let only = query.site().map(|site| format!(" site:{site}"));
    let operators: String = only.into_iter().chain(query.excluded().map(|site| format!(" -site:{site}"))).collect();
    format!("{}{operators}", query.words)
}

/// `base` may already end with `path`, as when it was copied from a browser.
fn endpoint(base: &Url, path: &str, parameters: &[(&str, Option<&str>)]) -> Url {
    let (mut url, path) = (base.clone(), format!("/{path}"));
    url.set_path(&format!("{}{path}", base.path().trim_end_matches('/').trim_end_matches(&path)));
    // Of two parameters with one name SearXNG takes the first, which would be the search that was copied along.
    let kept: Vec<_> = base.query_pairs().filter(|(name, _)| parameters.iter().all(|(own, _)| own != name)).collect();
    url.set_query(None);
    for (name, value) in kept {
        url.query_pairs_mut().append_pair(&name, &value);
    }
    for (name, value) in parameters.iter().filter_map(|&(name, value)| Some((name, value?))) {
        url.query_pairs_mut().append_pair(name, value);
    }
    url
}

pub(super) fn hits(service: SearchService, answer: &Value) -> Result<impl Iterator<Item = Hit>, SearchError> {
    // Brave and Google leave the list out when it is empty, so another field says that the answer is theirs.
    let (always_there, list, [url, snippet, date]) = match service {
        SearXng => ("results", "/results", ["url", "content", "publishedDate"]),
        Brave => ("type", "/web/results", ["url", "description", "page_age"]),
        Tavily => ("results", "/results", ["url", "content", "published_date"]),
        Google => ("kind", "/items", ["link", "snippet", ""]),
    };
    answer.get(always_there).ok_or(SearchError::Malformed)?;
    let items = |pointer| answer.pointer(pointer).and_then(Value::as_array).map_or(&[][..], Vec::as_slice);
    let silent: Vec<_> = items("/unresponsive_engines").iter().filter_map(|engine| line(&engine[0])).collect();
    if items(list).is_empty() && !silent.is_empty() {
        return Err(SearchError::NoEngines(silent.join(", ")));
    }
    Ok(items(list).iter().filter_map(move |item| {
        Some(Hit {
            title: line(&item["title"]).unwrap_or_default(),
            url: line(&item[url])?,
            snippet: line(&item[snippet]).unwrap_or_default(),
            published: line(&item[date]),
        })
    }))
}

fn line(value: &Value) -> Option<String> {
    Some(value.as_str()?.split_whitespace().collect::<Vec<_>>().join(" ")).filter(|line| !line.is_empty())
}

/// Why a service refused: Google's field, Brave's, Tavily's two, and SearXNG's.
pub(super) fn reason(answer: &Value) -> Option<&str> {
    let places = ["/error/message", "/error/detail", "/detail/error", "/detail", "/error"];
    places.into_iter().find_map(|place| answer.pointer(place)?.as_str())
}
