//! One call's connection, with its limits on size, time and memory.

use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use rusqlite::config::DbConfig;
use rusqlite::fallible_iterator::FallibleIterator;
use rusqlite::hooks::AuthContext;
use rusqlite::limits::Limit;
use rusqlite::{Batch, Connection, ErrorCode, Statement, Transaction, TransactionBehavior};
use serde_json::{Value, json};

use super::DatabaseError;
use super::guard::Guard;

const PAGE_SIZE: i64 = 4096;
const MB: i64 = 1_000_000;
/// In bytes, for a statement, a value and a row. SQLite cannot be stopped inside one function, so values stay small.
pub(super) const LONGEST_VALUE: i32 = 1_000_000;
const LONGEST_PATTERN: i32 = 1000;
/// In bytes. SQLite has this limit only for a whole process, so it leaves room for the store's largest message.
pub(super) const MOST_MEMORY: i64 = 500 * MB;
/// How many of SQLite's instructions run between two looks at the clock.
const STEPS_BETWEEN_CHECKS: i32 = 100;

pub(super) struct Guarded {
    /// For this program's own statements. A model's go through [`Self::each_statement`].
    pub(super) connection: Connection,
    guard: Arc<Mutex<Guard>>,
    limit_mb: u32,
    time: Duration,
    deadline: Instant,
}

impl Guarded {
    pub(super) fn open(
        folder: &Path,
        limit_mb: u32,
        time: Duration,
        is_cancelled: impl Fn() -> bool + Send + 'static,
    ) -> Result<Self, DatabaseError> {
        osaurus_store::create_private_folder(folder)?;
        // An absolute path is never taken for a `file:` URI.
        let mut connection = Connection::open(std::path::absolute(folder.join(osaurus_store::DATABASE_FILE))?)?;
        connection.busy_timeout(time)?;
        // Sorts and other temporary storage stay in memory, which has a limit. On disk they would have none.
        connection.execute_batch(&format!("PRAGMA temp_store = MEMORY; PRAGMA hard_heap_limit = {MOST_MEMORY}"))?;
        if size(&connection)? == 0 {
            connection.execute_batch(&format!("PRAGMA page_size = {PAGE_SIZE}; PRAGMA auto_vacuum = FULL"))?;
        }
        if limit_mb > 0 {
            connection.pragma_update(None, "max_page_count", i64::from(limit_mb) * MB / PAGE_SIZE)?;
        }
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_DEFENSIVE, true)?;
        connection.set_limit(Limit::SQLITE_LIMIT_LENGTH, LONGEST_VALUE)?;
        connection.set_limit(Limit::SQLITE_LIMIT_SQL_LENGTH, LONGEST_VALUE)?;
        connection.set_limit(Limit::SQLITE_LIMIT_LIKE_PATTERN_LENGTH, LONGEST_PATTERN)?;
        connection.set_limit(Limit::SQLITE_LIMIT_ATTACHED, 0)?;

        let deadline = Instant::now() + time;
        connection.progress_handler(STEPS_BETWEEN_CHECKS, Some(move || is_cancelled() || Instant::now() > deadline))?;
        let guard = Arc::<Mutex<Guard>>::default();
        let shared = Arc::clone(&guard);
        connection.authorizer(Some(move |context: AuthContext<'_>| lock(&shared).authorize(&context)))?;
        Ok(Self { connection, guard, limit_mb, time, deadline })
    }

    /// Compiles each statement of a model's `sql` under the guard, and hands it to `run` before it compiles the next.
    pub(super) fn each_statement(
        &self,
        sql: &str,
        mut run: impl FnMut(&mut Statement<'_>) -> Result<(), DatabaseError>,
    ) -> Result<(), DatabaseError> {
        let mut batch = Batch::new(&self.connection, sql);
        let mut run_all = || loop {
            lock(&self.guard).begin_statement();
            // A foreign key's reads would pass for a DELETE's condition. The statement is compiled again when it runs.
            self.connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_FKEY, false)?;
            let Some(mut statement) = batch.next()? else { return Ok(()) };
            lock(&self.guard).end_statement(statement.column_count() > 0)?;
            self.connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_FKEY, true)?;
            run(&mut statement)?;
        };
        lock(&self.guard).is_on = true;
        let result = run_all();
        lock(&self.guard).is_on = false;
        result
    }

    /// For statements that hold a model's names, and have no parameters.
    pub(super) fn execute(&self, sql: &str) -> Result<(), DatabaseError> {
        self.each_statement(sql, |statement| Ok(statement.raw_execute().map(drop)?))
    }

    /// Runs `change` as one transaction, and adds to its report a warning if the database is nearly full.
    pub(super) fn write(&self, change: impl FnOnce() -> Result<Value, DatabaseError>) -> Result<Value, DatabaseError> {
        let transaction = Transaction::new_unchecked(&self.connection, TransactionBehavior::Immediate)?;
        let mut report = change()?;
        if Instant::now() > self.deadline {
            return Err(DatabaseError::TooSlow { seconds: self.time.as_secs() });
        }
        transaction.commit()?;
        // Once it is committed, nothing may be reported as a failure.
        if let Ok(Some(warning)) = self.warning() {
            report["warning"] = warning.into();
        }
        Ok(report)
    }

    pub(super) fn usage(&self) -> Result<Value, DatabaseError> {
        let limit = Some(i64::from(self.limit_mb) * MB).filter(|&limit| limit > 0);
        Ok(json!({"size_bytes": size(&self.connection)?, "limit_bytes": limit}))
    }

    fn warning(&self) -> Result<Option<String>, DatabaseError> {
        let percent = (100 * size(&self.connection)?).checked_div(i64::from(self.limit_mb) * MB);
        let warn = |percent| format!("the database has used {percent}% of its {} MB; tell the user", self.limit_mb);
        Ok(percent.filter(|&percent| percent >= 80).map(warn))
    }

    /// Puts the limit or the rule that was met in place of SQLite's code for it.
    pub(super) fn explain(&self, error: DatabaseError) -> DatabaseError {
        let DatabaseError::Sqlite(cause) = &error else { return error };
        match (lock(&self.guard).refusal, cause.sqlite_error_code()) {
            (Some(refusal), _) => refusal.into(),
            (_, Some(ErrorCode::OperationInterrupted)) => DatabaseError::TooSlow { seconds: self.time.as_secs() },
            (_, Some(ErrorCode::DiskFull)) if self.limit_mb > 0 => DatabaseError::Full { limit_mb: self.limit_mb },
            (_, Some(ErrorCode::OutOfMemory)) => DatabaseError::OutOfMemory,
            (_, Some(ErrorCode::TooBig)) => DatabaseError::TooLong,
            (_, Some(ErrorCode::DatabaseBusy)) => DatabaseError::Busy,
            _ => error,
        }
    }
}

fn size(connection: &Connection) -> rusqlite::Result<i64> {
    connection.pragma_query_value(None, "page_count", |row| row.get::<_, i64>(0)).map(|pages| pages * PAGE_SIZE)
}

fn lock(guard: &Mutex<Guard>) -> MutexGuard<'_, Guard> {
    guard.lock().unwrap_or_else(PoisonError::into_inner)
}
