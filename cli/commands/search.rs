use std::time::{Duration, Instant};

use clap::Subcommand;
use osaurus_runtime::Runtime;
use osaurus_runtime::web::managed::Container;
use osaurus_runtime::web::{self, ProviderError, Query};
use osaurus_schema::keys::SearchProvider;
use osaurus_schema::{host, text};
use osaurus_store::Store;
use serde_json::json;

use crate::context::Context;
use crate::failure::{Failure, Outcome, Status};
use crate::output;
use crate::progress::Spinner;
use crate::signals::unless_interrupted;
use crate::table::Listing;

/// How long SearXNG may take to answer once its container runs.
const START_TIME: Duration = Duration::from_mins(1);
const USUAL_QUERY: &str = "wikipedia";

#[derive(Debug, Subcommand)]
#[command(defer = true)]
pub(crate) enum Command {
    /// Ask each provider, and say what is wrong with those that fail
    Test {
        /// What to search for
        #[arg(default_value = USUAL_QUERY)]
        query: String,

        #[command(flatten)]
        listing: Listing,
    },
    /// Start the managed search engine in docker or podman, for this machine only
    Start,
    /// Stop the managed search engine, and remove its container
    Stop,
    /// Say whether the managed search engine runs. Exits 1 if not
    Status,
}

impl Command {
    pub(crate) fn run(self, context: &Context) -> Outcome {
        match self {
            Self::Test { query, listing } => {
                context.with_runtime(async |runtime| unless_interrupted(test(runtime, query, listing)).await)
            }
            Self::Start => context.with_runtime(async |runtime| start(context, runtime).await),
            Self::Stop => {
                let was_there = Container::find(&context.environment)?.remove()?;
                output::print(if was_there { "Stopped SearXNG.\n" } else { "SearXNG was not running.\n" })?;
                Ok(Status::Done)
            }
            Self::Status => {
                let container = Container::find(&context.environment)?;
                let (state, status) =
                    if container.is_running()? { ("", Status::Done) } else { ("not ", Status::Failed) };
                output::print(&format!("SearXNG is {state}running in {}.\n", container.engine)).map(|()| status)
            }
        }
    }
}

async fn test(runtime: &Runtime, words: String, listing: Listing) -> Outcome {
    let (providers, query) = (runtime.search_providers()?, Query::new(words));
    if providers.is_empty() {
        let hint = "add searxng, brave, tavily or google under `search_providers.providers`";
        return Err(Failure { status: Status::NeedsSetup, ..Failure::new("no search provider is enabled", hint) });
    }
    let (mut worst, mut reports) = (Status::Done, Vec::new());
    for provider in providers {
        let id = provider.id();
        let _spinner = Spinner::among_results(&format!("Asking {id}"));
        match runtime.test_search(&provider, &query).await {
            Ok(hits) if listing.json => reports.push(json!({"id": id, "results": hits, "error": null})),
            Ok(hits) => {
                let lines =
                    hits.iter().map(|hit| format!("  {}  {}\n", text::one_line(&hit.title), text::one_line(&hit.url)));
                output::print(&format!(
                    "✓ {id}: {}\n{}",
                    text::count(hits.len(), "result"),
                    lines.collect::<String>()
                ))?;
            }
            Err(error) => {
                reports.push(json!({"id": id, "results": [], "error": error.to_string()}));
                let status = failure(&provider, &error).report();
                worst = if worst == Status::Failed { worst } else { status };
            }
        }
    }
    if listing.json {
        output::print_json(&reports)?;
    }
    Ok(worst)
}

async fn start(context: &Context, runtime: &Runtime) -> Outcome {
    let container = Container::find(&context.environment)?;
    let declared = runtime.search_providers()?.into_iter().find(SearchProvider::managed);
    if declared.is_none() {
        output::note("agents use it once `search_providers.providers` has `{id: searxng, managed: true}`");
    }
    let provider = declared.unwrap_or_else(SearchProvider::usual_managed);
    let url = web::search_url(&provider).filter(|url| url.scheme() == "http" && host::is_loopback(url.as_str()));
    let Some(url) = url else {
        let hint = "remove its `base_url`, or make it `http://127.0.0.1:PORT`";
        return Err(Failure::new("the managed SearXNG can listen only on this machine", hint));
    };
    let _spinner = Spinner::among_results("Waiting for SearXNG");
    if !container.is_running()? {
        output::note(&format!("starting SearXNG in {}; the first time includes a download", container.engine));
        // This makes the data folder private before the settings, which hold a secret, go into it.
        Store::open_or_create(&context.data_folder)?;
        container.start(url.port().unwrap_or(80), &context.data_folder)?;
    }
    let started = Instant::now();
    while let Err(error) = runtime.test_search(&provider, &Query::new(USUAL_QUERY)).await {
        if !matches!(error, ProviderError::Stopped) {
            return Err(failure(&provider, &error));
        }
        if started.elapsed() > START_TIME || !container.is_running()? {
            let hint = format!("see `{} logs {}`", container.engine, web::managed::NAME);
            return Err(Failure::new(format!("SearXNG does not answer on {url}"), hint));
        }
        tokio::time::sleep(Duration::from_millis(500)).await;
    }
    output::print(&format!("SearXNG is running on {url}\n")).map(|()| Status::Done)
}

fn failure(provider: &SearchProvider, error: &ProviderError) -> Failure {
    let status = if matches!(error, ProviderError::NeedsSetup(_)) { Status::NeedsSetup } else { Status::Failed };
    Failure { status, ..Failure::new(format!("{}: {error}", provider.id()), error.hint()) }
}
