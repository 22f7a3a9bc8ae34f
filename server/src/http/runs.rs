//! One run on the runtime's thread, and its steps on their way to whoever asked.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use axum::http::StatusCode;
use osaurus_models::Message;
use osaurus_runtime::{Event, Frontend, Limit, Options, Outcome, OutputSchema, Remote, RunError, Runtime, Session};
use osaurus_store::sharing::{Share, Status};
use serde_json::Value;
use tokio::sync::mpsc;

use super::error::ApiError;
use super::guard::{self, Caller};
use super::quota::{Place, Quota};
use super::{Api, agents};

const MOST_RUNS: usize = 512;
/// Guests have places of their own, so that they crowd out neither the user nor each other.
const MOST_OF_GUESTS: usize = 128;
const MOST_OF_ONE_GUEST: usize = 32;
const LONGEST_RUN: Duration = Duration::from_mins(30);
/// How often a guest's run looks whether its key still holds.
const REVOCATION_CHECK: Duration = Duration::from_millis(250);

/// By the id of a share, or by none.
pub(super) struct Places {
    own: Quota<String>,
    guests: Quota<String>,
    /// Guests' requests, from before their bodies are read until their answers start.
    requests: Quota<String>,
}

impl Default for Places {
    fn default() -> Self {
        let for_guests = || Quota::new(MOST_OF_GUESTS, MOST_OF_ONE_GUEST);
        Self { own: Quota::new(MOST_RUNS, MOST_RUNS), guests: for_guests(), requests: for_guests() }
    }
}

impl Places {
    pub(super) fn for_request(&self, share: &Share) -> Result<Place<String>, ApiError> {
        self.requests.take(share.id.clone()).ok_or_else(|| full(Some(share)))
    }

    fn for_run(&self, share: Option<&Share>) -> Result<Place<String>, ApiError> {
        share
            .map_or_else(|| self.own.take(String::new()), |share| self.guests.take(share.id.clone()))
            .ok_or_else(|| full(share))
    }

    pub(super) fn taken(&self) -> usize {
        self.own.taken() + self.guests.taken()
    }

    pub(super) async fn all_free(&self) {
        tokio::join!(self.own.all_free(), self.guests.all_free());
    }
}

fn full(share: Option<&Share>) -> ApiError {
    let most = share.map_or(MOST_RUNS.to_string(), |_| {
        format!("{MOST_OF_ONE_GUEST} of a guest's and {MOST_OF_GUESTS} of all guests'")
    });
    let message = format!("too many runs are under way, of at most {most}; try again shortly");
    ApiError::new(StatusCode::TOO_MANY_REQUESTS, "rate_limit_error", message)
}

pub(super) struct Order {
    /// An agent's name or id, or a bare model.
    pub(super) target: String,
    /// `None` starts a conversation that is saved, unless it is a guest's.
    pub(super) history: Option<Vec<Message>>,
    pub(super) prompt: Message,
    pub(super) remote: Remote,
    pub(super) max_rounds: Option<u32>,
    pub(super) output_schema: Option<Value>,
}

pub(super) enum Step {
    /// The agent is ready, and the prompt is about to be sent.
    Started {
        conversation_id: Option<String>,
    },
    Text(String),
    Reasoning(String),
    Tool {
        phase: &'static str,
        name: String,
        call_id: String,
    },
    /// The last. An outcome's error is only ever a reply that was cut off or declined.
    End(Result<Box<Outcome>, ApiError>),
}

/// Dropping the receiver cancels the run.
pub(super) fn start(api: &Arc<Api>, caller: &Caller, order: Order) -> Result<mpsc::UnboundedReceiver<Step>, ApiError> {
    let (own, share) = (Arc::clone(api), caller.share().cloned());
    let (place, (steps, receiver)) = (api.places.for_run(share.as_ref())?, mpsc::unbounded_channel());
    api.relay.start(async move |runtime: &Runtime| {
        let teller = Teller { api: &own, steps, share, has_text: false.into(), is_new_round: false.into() };
        let ended = teller.run(runtime, order).await;
        drop(place);
        // Its caller has left or cancelled it, which is no failure.
        if teller.steps.is_closed() {
            return;
        }
        // It may end up in a stream or a task, where the guard does not look.
        teller
            .tell(Step::End(ended.map_err(|error| if teller.share.is_some() { own.for_guest(error) } else { error })));
    });
    Ok(receiver)
}

struct Teller<'a> {
    api: &'a Api,
    steps: mpsc::UnboundedSender<Step>,
    share: Option<Share>,
    has_text: AtomicBool,
    is_new_round: AtomicBool,
}

impl Teller<'_> {
    async fn run(&self, runtime: &Runtime, order: Order) -> Result<Box<Outcome>, ApiError> {
        let (is_guest, usual) = (self.share.is_some(), Options::default());
        let options = Options {
            allow: if is_guest { Vec::new() } else { self.api.offer.allow.clone() },
            placement: self.api.offer.placement,
            // The user's `--continue` must never pick up what a guest wrote.
            save: !is_guest,
            max_rounds: order.max_rounds.unwrap_or(usual.max_rounds),
            timeout: Some(LONGEST_RUN),
            output_schema: order.output_schema.map(OutputSchema::new).transpose()?,
            remote: Some(Remote { is_guest, ..order.remote }),
            ..usual
        };
        let session = Session::new(runtime, agents::find(runtime, self.share.as_ref(), &order.target)?, options);
        let (histories, caller) = (&self.api.histories, self.share.as_ref().map(|share| share.id.as_str()));
        let key = order.history.as_ref().map(|history| histories.key(caller, history.iter().chain([&order.prompt])));
        let mut session = order.history.into_iter().fold(session, |session, history| {
            let holds = histories.holds(caller, &history);
            session.with_history(history, holds)
        });
        let mut interruption = ApiError::stopping();
        let interrupt = async {
            tokio::select! {
                () = self.steps.closed() => {}
                () = self.api.stopped() => {}
                reason = self.access_ended(runtime) => interruption = reason,
            }
        };
        let mut outcome = Box::pin(session.answer(order.prompt, self, interrupt)).await;
        key.into_iter().for_each(|key| histories.note(key, session.holds()));
        match outcome
            .error
            .take_if(|error| !matches!(error, RunError::Limit(Limit::ReplyTokens) | RunError::Refused(_)))
        {
            Some(RunError::Interrupted) => Err(interruption),
            Some(error) => Err(error.into()),
            None => Ok(Box::new(outcome)),
        }
    }

    async fn access_ended(&self, runtime: &Runtime) -> ApiError {
        let Some(share) = &self.share else { return std::future::pending().await };
        loop {
            let status = runtime.store_to_write().and_then(|store| store.share_status(&share.id));
            if !matches!(status, Ok(Some(Status::Paired))) {
                return guard::revoked();
            }
            if let Err(error) = agents::shared(runtime, share) {
                return error;
            }
            tokio::time::sleep(REVOCATION_CHECK).await;
        }
    }

    fn tell(&self, step: Step) {
        let _ = self.steps.send(step);
    }
}

impl Frontend for Teller<'_> {
    fn event(&self, event: Event<'_>) {
        let tool = |phase, name: &str, id: &str| Step::Tool { phase, name: name.into(), call_id: id.into() };
        self.tell(match event {
            Event::Start { conversation_id, .. } => {
                Step::Started { conversation_id: conversation_id.map(String::from) }
            }
            Event::Round { .. } => return self.is_new_round.store(true, Ordering::Relaxed),
            Event::Text { text } => {
                let follows_another_reply =
                    self.is_new_round.swap(false, Ordering::Relaxed) & self.has_text.swap(true, Ordering::Relaxed);
                Step::Text(if follows_another_reply { format!("\n\n{text}") } else { text.into() })
            }
            // Reasoning quotes instructions and tool results more freely than an answer does.
            Event::Reasoning { text } if self.share.is_none() => Step::Reasoning(text.into()),
            Event::ToolCall { id, name, .. } => tool("started", name, id),
            Event::ToolResult { id, name, .. } => tool("completed", name, id),
            Event::Warning { message } => return (self.api.offer.log)(message),
            _ => return,
        });
    }
}
