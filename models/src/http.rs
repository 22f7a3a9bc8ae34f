//! Moves bytes to and from a provider, and says what went wrong when that fails.

mod body;
mod call;
mod network;
mod pin;
mod rejection;
mod reporter;
mod retry;

pub use body::root_cause;
pub(crate) use body::{Body, Payload};
pub(crate) use call::{Call, Outgoing};
pub use network::{Network, NetworkError, Pool, transport_cause};
pub(crate) use rejection::stream_error;
pub(crate) use retry::backoff;
