//! The one agent loop. It tells a [`Frontend`] what happens, and asks it when a person must decide.

mod approval;
mod artifacts;
mod browser;
mod budget;
mod catalog;
pub mod checks;
mod compaction;
mod database;
mod delegation;
mod endpoint;
mod error;
mod exposure;
mod files;
mod frontend;
pub mod mcp;
mod memory;
mod orchestrator;
mod output_schema;
pub mod pairing;
mod profile;
mod redaction;
mod remote;
mod runtime;
mod session;
mod shell;
mod skills;
pub mod testing;
mod toolbox;
mod transcript;
mod turn;
pub mod wake_ups;
pub mod web;
mod witness;
mod worker;

pub use osaurus_tools::Question;
#[cfg(unix)]
pub use osaurus_tools::shell::supervisor;

pub use self::catalog::ProviderModels;
pub use self::endpoint::moved_base_url;
pub use self::error::{Limit, RunError};
pub use self::frontend::{Decision, Event, Frontend, Interrupted, Subject};
pub use self::output_schema::OutputSchema;
pub use self::profile::{Profile, Target};
pub use self::remote::Remote;
pub use self::runtime::Runtime;
pub use self::session::{Options, Outcome, Prompt, Session};
