//! Joins a wire format to the network.

use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::error::Failure;
use crate::http::{Body, Call, Outgoing, Payload, Pool, backoff};
use crate::reply::Listener;
use crate::wire::{self, Draft, Flow, Prompt, catalog};
use crate::{Delta, Dialect, Endpoint, Error, Message, ModelInfo, Network, Reply, Report, Request};

/// More pages than any real catalogue has; a cursor that goes in circles ends here.
const MAX_PAGES: usize = 50;

/// Calls models, keeping connections open between calls. Needs a tokio runtime with I/O and time.
#[derive(Debug)]
pub struct Client {
    pool: Arc<Pool>,
}

impl Client {
    /// Costs nothing: connections and certificates wait for the first request that needs them.
    pub fn new(network: Network) -> Self {
        Self { pool: Arc::new(Pool::new(network)) }
    }

    pub fn network(&self) -> &Network {
        &self.pool.network
    }

    /// Its HTTP clients, for other traffic that must use the same proxies and certificates.
    pub fn pool(&self) -> Arc<Pool> {
        Arc::clone(&self.pool)
    }

    /// Asks for one reply, reporting it to `on` as it streams. Dropping the future closes the connection.
    pub async fn complete(
        &self,
        endpoint: &Endpoint,
        request: &Request<'_>,
        on: &mut (dyn FnMut(Delta<'_>) + Send),
    ) -> Result<Reply, Error> {
        let prompt = Prompt::new(endpoint, request);
        let has_images = |message: &Message| matches!(message, Message::Tool(result) if !result.images.is_empty());
        match self.ask(&prompt, endpoint, on).await {
            // Nobody chose to send a tool's images, so a model that cannot see must not be stopped by them.
            Err(Error::Status(Report { status: Some(400..), .. }) | Error::UnknownModel(_))
                if request.messages.iter().any(has_images) =>
            {
                self.ask(&prompt.without_tool_images(), endpoint, on).await
            }
            reply => reply,
        }
    }

    async fn ask(&self, prompt: &Prompt<'_>, endpoint: &Endpoint, on: &mut Listener<'_>) -> Result<Reply, Error> {
        let call = Call::new(&self.pool, endpoint, wire::encode(prompt))?;
        let mut attempt = 1;
        loop {
            let mut draft = Draft::new(on);
            let outcome = async { receive(call.send().await?, prompt, &mut draft).await }.await;
            let shown = draft.is_shown();
            match outcome.and_then(|()| draft.finish(prompt)) {
                Ok(reply) => return Ok(reply),
                Err(failure) if shown => return Err(call.report(failure)),
                // Unless it was turned away, the agent may have called tools, which must not run twice.
                Err(failure) if endpoint.dialect == Dialect::PairedAgent && failure.status != Some(429) => {
                    return Err(call.report(failure));
                }
                Err(failure) => wait_to_retry(&call, prompt.name_the_tool(failure), attempt, on).await?,
            }
            attempt += 1;
        }
    }

    /// One try at [`Self::complete`] that sends nothing, and takes `chunks` for the server's answer.
    #[cfg(feature = "fuzzing")]
    pub async fn complete_from(
        &self,
        chunks: &[&[u8]],
        endpoint: &Endpoint,
        request: &Request<'_>,
        on: &mut (dyn FnMut(Delta<'_>) + Send),
    ) -> Result<Reply, Error> {
        let (prompt, mut draft) = (Prompt::new(endpoint, request), Draft::new(on));
        let call = Call::new(&self.pool, endpoint, wire::encode(&prompt))?;
        let outcome = receive(Body::of(chunks), &prompt, &mut draft).await;
        outcome.and_then(|()| draft.finish(&prompt)).map_err(|failure| call.report(failure))
    }

    /// One request for JSON, which is never repeated: a POST if it has a `body`, and otherwise a GET.
    pub async fn exchange<T: DeserializeOwned>(
        &self,
        endpoint: &Endpoint,
        path: &str,
        body: Option<Value>,
    ) -> Result<T, Error> {
        let body = body.as_ref().and_then(Outgoing::json);
        let call = Call::new(&self.pool, endpoint, Outgoing { path: path.into(), body, ..Outgoing::default() })?;
        json(&call).await.map_err(|failure| call.report(failure))
    }

    /// The provider's models, in its own order.
    pub async fn list_models(&self, endpoint: &Endpoint) -> Result<Vec<ModelInfo>, Error> {
        let mut models = Vec::new();
        let mut cursor = None;
        let mut pages = 1;
        loop {
            let call = Call::new(&self.pool, endpoint, catalog::encode(endpoint, cursor))?;
            let page = catalog::decode(&fetch(&call).await?).map_err(|failure| call.report(failure))?;
            models.extend(page.models);
            cursor = page.next;
            if cursor.is_none() {
                return Ok(models);
            }
            if pages == MAX_PAGES {
                let detail = format!("the list of models does not end within {MAX_PAGES} pages");
                return Err(call.report(Failure::lasting(Error::Malformed, detail)));
            }
            pages += 1;
        }
    }
}

/// Reads one try at a reply, into `draft`.
async fn receive(mut body: Body, prompt: &Prompt<'_>, draft: &mut Draft<'_, '_>) -> Result<(), Failure> {
    let mut decoder = wire::decoder(prompt);
    match body.payload().await? {
        Payload::Json(json) => decoder.whole(&json, draft)?,
        Payload::Events(mut events) => loop {
            match events.next(|| draft.idle()).await {
                Ok(Some(data)) if decoder.event(&data, draft)? == Flow::More => {}
                // Once the model has finished, a broken stream loses at most the token count.
                Err(failure) if draft.stop.is_none() => return Err(failure),
                _ => break,
            }
        },
    }
    decoder.end(draft);
    body.release().await;
    Ok(())
}

async fn json<T: DeserializeOwned>(call: &Call) -> Result<T, Failure> {
    Ok(serde_json::from_slice(&call.send().await?.bytes().await?)?)
}

async fn fetch(call: &Call) -> Result<Value, Error> {
    let mut attempt = 1;
    loop {
        match json(call).await {
            Ok(json) => return Ok(json),
            Err(failure) => wait_to_retry(call, failure, attempt, &mut |_| {}).await?,
        }
        attempt += 1;
    }
}

/// Waits until the next try is due, or returns the failure as an error if there is to be none.
async fn wait_to_retry(call: &Call, mut failure: Failure, attempt: u32, on: &mut Listener<'_>) -> Result<(), Error> {
    let delay = backoff(&failure, attempt);
    if let (None, Some(wait)) = (delay, failure.retry_after.filter(|wait| failure.transient && wait.as_secs() > 0)) {
        failure.detail = format!("it asks for a wait of {} s. {}", wait.as_secs(), failure.detail);
    }
    let error = call.report(failure);
    let Some(delay) = delay else { return Err(error) };
    on(Delta::Retry { attempt, delay, reason: &error });
    tokio::time::sleep(delay).await;
    Ok(())
}
