//! Reads a response, bounded in size and in silence, as events or as one document.

use std::error::Error as StdError;
use std::pin::{Pin, pin};
use std::task::{Context, Poll};
use std::time::Duration;

use bytes::Bytes;
use futures_util::{FutureExt, Stream, StreamExt};
use sse_stream::SseByteStream;
use tokio::sync::mpsc;
use tokio::task::{JoinSet, yield_now};
use tokio::time::timeout;

use crate::Error;
use crate::error::Failure;

/// Room for the longest replies on offer at a few hundred bytes of framing per token.
const MAX_BYTES: usize = 128 << 20;
const MAX_EXCERPT_BYTES: usize = 64 << 10;
const CHUNKS_AHEAD: usize = 64;
const SILENCE_SLICES: u32 = 10;
const RELEASE_TIMEOUT: Duration = Duration::from_secs(1);

/// A response body. Dropping it closes the connection.
///
/// A task of its own reads ahead. hyper hands over one chunk per wake-up, and waking the future that the runtime
/// blocks on costs two system calls, where waking a task costs none.
pub(crate) struct Body {
    /// Bytes that were looked at and put back.
    peeked: Option<Bytes>,
    chunks: mpsc::Receiver<Result<Bytes, Failure>>,
    _reader: JoinSet<()>,
}

pub(crate) enum Payload<'a> {
    Json(String),
    Events(Box<Events<'a>>),
}

pub(crate) struct Events<'a>(SseByteStream<&'a mut Body>);

impl Body {
    pub(super) fn new(response: reqwest::Response, silence: Option<Duration>) -> Self {
        let (sender, chunks) = mpsc::channel(CHUNKS_AHEAD);
        let mut reader = JoinSet::new();
        reader.spawn(async move {
            if let Err(failure) = read_ahead(response, silence, &sender).await {
                sender.send(Err(failure)).await.ok();
            }
        });
        Self { peeked: None, chunks, _reader: reader }
    }

    #[cfg(feature = "fuzzing")]
    pub(crate) fn of(parts: &[&[u8]]) -> Self {
        let (sender, chunks) = mpsc::channel(parts.len() + 1);
        parts.iter().for_each(|part| drop(sender.try_send(Ok(Bytes::copy_from_slice(part)))));
        Self { peeked: None, chunks, _reader: JoinSet::new() }
    }

    /// Tells events from a document by the first byte, since servers label both carelessly.
    pub(crate) async fn payload(&mut self) -> Result<Payload<'_>, Failure> {
        let mut first = None;
        while first.is_none() {
            let Some(chunk) = self.next().await.transpose()? else { break };
            let chunk = chunk.slice_ref(chunk.trim_ascii_start());
            first = chunk.first().copied();
            self.peeked = first.and(Some(chunk));
        }
        match first {
            Some(b'{' | b'[') => Ok(Payload::Json(String::from_utf8_lossy(&self.bytes().await?).into_owned())),
            Some(b'<') => Err(Failure::lasting(Error::Malformed, "it is a web page")),
            _ => Ok(Payload::Events(Box::new(Events(SseByteStream::new(self))))),
        }
    }

    pub(crate) async fn bytes(&mut self) -> Result<Vec<u8>, Failure> {
        let mut bytes = Vec::new();
        while let Some(chunk) = self.next().await {
            bytes.extend_from_slice(&chunk?);
        }
        Ok(bytes)
    }

    /// As much of an error's body as is worth reading and can be read.
    pub(super) async fn excerpt(mut self) -> String {
        let mut bytes = Vec::new();
        while bytes.len() < MAX_EXCERPT_BYTES
            && let Some(Ok(chunk)) = self.next().await
        {
            bytes.extend_from_slice(&chunk);
        }
        String::from_utf8_lossy(&bytes).into_owned()
    }

    /// Reads what follows the last event in the background, so that the connection can serve the next request.
    pub(crate) async fn release(self) {
        tokio::spawn(timeout(RELEASE_TIMEOUT, self.count()));
        // The connection needs a turn to get back into the pool before the caller asks for one.
        yield_now().await;
    }
}

impl Stream for Body {
    type Item = Result<Bytes, Failure>;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        match self.peeked.take() {
            Some(chunk) => Poll::Ready(Some(Ok(chunk))),
            None => self.chunks.poll_recv(context),
        }
    }
}

impl Events<'_> {
    /// The data of the next event. Calls `idle` first if it has to wait for the server.
    pub(crate) async fn next(&mut self, mut idle: impl FnMut()) -> Result<Option<String>, Failure> {
        loop {
            let mut ready = self.0.next().now_or_never();
            if ready.is_none() {
                // The socket may hold more that the reading task has had no turn to fetch.
                yield_now().await;
                ready = self.0.next().now_or_never();
            }
            let event = if let Some(event) = ready {
                event
            } else {
                idle();
                self.0.next().await
            };
            match event.transpose().map_err(sse_failure)?.map(|event| event.data.unwrap_or_default()) {
                Some(data) if data.trim_ascii().is_empty() => {}
                data => return Ok(data),
            }
        }
    }
}

async fn read_ahead(
    mut response: reqwest::Response,
    silence: Option<Duration>,
    sender: &mpsc::Sender<Result<Bytes, Failure>>,
) -> Result<(), Failure> {
    let cut = |error: reqwest::Error| Failure::transient(Error::CutStream, root_cause(&error.without_url()));
    let mut size = 0;
    while let Some(chunk) = unless_silent(silence, response.chunk()).await?.map_err(cut)? {
        size += chunk.len();
        if size > MAX_BYTES {
            return Err(Failure::lasting(Error::Malformed, format!("it is larger than {} MiB", MAX_BYTES >> 20)));
        }
        if sender.send(Ok(chunk)).await.is_err() {
            break;
        }
    }
    Ok(())
}

fn sse_failure(error: sse_stream::Error) -> Failure {
    let detail = error.to_string();
    if let sse_stream::Error::Body(source) = error
        && let Ok(failure) = source.downcast()
    {
        return *failure;
    }
    Failure::lasting(Error::Malformed, detail)
}

pub(super) async fn unless_silent<T>(limit: Option<Duration>, work: impl Future<Output = T>) -> Result<T, Failure> {
    let Some(limit) = limit else { return Ok(work.await) };
    // A question to the user blocks the thread, and nothing is read meanwhile. However long, that uses up one slice.
    let mut work = pin!(work);
    for _ in 0..SILENCE_SLICES {
        if let Ok(done) = timeout(limit / SILENCE_SLICES, &mut work).await {
            return Ok(done);
        }
    }
    Err(Failure::lasting(Error::Silence, format!("nothing came for {limit:?}")))
}

/// The innermost error says what happened; those around it only say what was being done.
pub fn root_cause(error: &dyn StdError) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}
