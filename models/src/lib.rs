//! Provider wire formats behind one streaming interface.
//!
//! A [`Client`] sends a provider-neutral [`Request`] to an [`Endpoint`], reports [`Delta`]s while the answer streams,
//! and returns a [`Reply`] whose [`Message`] can be stored and later sent to any provider.
//!
//! `wire` translates and does no I/O; `http` moves bytes and explains failures; `client` joins the two.

mod client;
mod endpoint;
mod error;
mod http;
mod message;
mod reply;
mod request;
mod wire;

pub use client::Client;
pub use endpoint::{Api, Dialect, Endpoint};
pub use error::{Error, Report};
pub use http::{Network, NetworkError, Pool, root_cause, transport_cause};
pub use message::{AssistantPart, Content, Message, Origin, ToolCall, ToolResult, UserPart};
pub use reply::{Delta, ModelInfo, Reply, Stop, Usage};
pub use request::{Request, ToolSpec};
