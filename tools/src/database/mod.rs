//! An agent's private database: one SQLite file, which runs a model's SQL within fixed limits.

mod connection;
mod error;
mod guard;
mod import;
mod rows;
mod sql;
mod tools;

use std::path::PathBuf;
use std::time::Duration;

use serde_json::Value;
use tokio::sync::{Mutex, oneshot};
use tokio::time::timeout;

use self::connection::Guarded;
use self::error::DatabaseError;
pub use self::tools::{Execute, Import, Query, Schema};
use crate::ToolError;

/// For a commit that began in time.
const GRACE: Duration = Duration::from_secs(5);

#[derive(Debug)]
pub struct Database {
    folder: PathBuf,
    /// 0 is no limit.
    limit_mb: u32,
    /// One reply's calls start together, and must run in their order: a table is created before it is filled.
    turn: Mutex<()>,
}

impl Database {
    /// Nothing is created before the first call.
    pub fn new(folder: PathBuf, limit_mb: u32) -> Self {
        Self { folder, limit_mb, turn: Mutex::default() }
    }

    /// Runs `work` off the runtime's thread, for up to `time`. Dropping the future stops it and undoes its writes.
    async fn call(
        &self,
        time: Duration,
        work: impl FnOnce(&Guarded) -> Result<Value, DatabaseError> + Send + 'static,
    ) -> Result<String, ToolError> {
        let (folder, limit_mb) = (self.folder.clone(), self.limit_mb);
        let (wanted, _while_awaited) = oneshot::channel::<()>();
        let too_slow = |_| ToolError::Failed(DatabaseError::TooSlow { seconds: time.as_secs() }.to_string());
        let _turn = self.turn.lock().await;
        let running = tokio::task::spawn_blocking(move || {
            let database = Guarded::open(&folder, limit_mb, time, move || wanted.is_closed())?;
            work(&database).map_err(|error| database.explain(error))
        });
        // SQLite cannot be stopped inside one function. Such a call is left behind, and commits nothing.
        let result = timeout(time + GRACE, running).await.map_err(too_slow)?;
        let result = result.map_err(|error| ToolError::Failed(error.to_string()))?;
        result.map(|value| value.to_string()).map_err(|error| ToolError::Failed(error.to_string()))
    }
}
