//! Waiting for another process's lock on the store.

use std::cell::Cell;
use std::fs::TryLockError;
use std::io;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

/// Writers take turns, and a large apply on a slow disk can hold the lock for seconds.
pub(crate) const LOCK_WAIT: Duration = Duration::from_mins(1);
/// A longer wait would look like a hang.
const SILENT_WAIT: Duration = Duration::from_secs(5);

static ON_LONG_WAIT: OnceLock<fn()> = OnceLock::new();

/// Has `tell` called whenever a store in this process has waited some seconds for a lock, and goes on waiting.
pub fn on_long_wait(tell: fn()) {
    ON_LONG_WAIT.get_or_init(|| tell);
}

/// Whether SQLite should try again, after `attempts` that met a lock.
pub(crate) fn wait_for_lock(attempts: i32) -> bool {
    thread_local!(static WAIT: Cell<Option<(Instant, bool)>> = const { Cell::new(None) });
    let (started, has_told) = WAIT.get().filter(|_| attempts > 0).unwrap_or_else(|| (Instant::now(), false));
    let is_long = started.elapsed() > SILENT_WAIT;
    if let Some(tell) = ON_LONG_WAIT.get().filter(|_| is_long && !has_told) {
        tell();
    }
    WAIT.set(Some((started, is_long)));
    std::thread::sleep(Duration::from_millis(1 << attempts.clamp(0, 6)));
    started.elapsed() < LOCK_WAIT
}

/// Waits for a file's lock just as long.
pub(crate) fn wait_for_file(try_lock: impl Fn() -> Result<(), TryLockError>) -> io::Result<()> {
    let mut attempts = 0;
    loop {
        match try_lock() {
            Err(TryLockError::WouldBlock) if wait_for_lock(attempts) => attempts += 1,
            Err(TryLockError::WouldBlock) => {
                return Err(io::Error::new(io::ErrorKind::TimedOut, "another command has held its lock for a minute"));
            }
            ended => return Ok(ended?),
        }
    }
}
