//! Opening, creating and migrating the store, and its transactions.

use std::cell::Cell;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{fs, io};

use rusqlite::config::DbConfig;
use rusqlite::{Connection, OpenFlags, TransactionBehavior, ffi};

use crate::StoreError;
use crate::copies::copy_database;
use crate::files::{create_private_folder, io_error, lock, private_file};
use crate::integrity::failure;
use crate::waiting::{LOCK_WAIT, wait_for_lock};

pub(crate) const FILE_NAME: &str = "store.sqlite";
/// Held to create, migrate or restore the store.
pub(crate) const LOCK_NAME: &str = "store.lock";
/// "Osau", which marks the file as ours.
const APPLICATION_ID: i32 = 0x4f73_6175;
/// The script at index N takes format N to format N + 1. The format is SQLite's `user_version`.
const MIGRATIONS: &[&str] = &[include_str!("schema.sql")];
/// For emptying the log at the end.
const LAST_WAIT: Duration = Duration::from_millis(100);
/// A longer log is moved into the store's file. That takes disk syncs, but each start must read what is left.
const LONGEST_LOG: u64 = 2 << 20;

#[derive(Debug)]
pub struct Store {
    pub(crate) connection: Connection,
    pub(crate) path: PathBuf,
    /// What it was opened by, if its path was not enough.
    pub(crate) uri: Option<String>,
    /// The `synchronous` level that the connection is at, once it has written.
    sync_level: Cell<&'static str>,
    /// Configuration was written, which belongs in the store's own file, or something was removed that the log may hold.
    must_empty_log: Cell<bool>,
}

/// The write lock. Everything written through the store while it lives commits together, or not at all.
#[derive(Debug)]
pub struct Transaction<'a> {
    pub(crate) store: &'a Store,
    inner: rusqlite::Transaction<'a>,
}

impl Store {
    /// The store in `folder`, if there is one. Creates nothing.
    pub fn open(folder: &Path) -> Result<Option<Self>, StoreError> {
        let path = folder.join(FILE_NAME);
        let is_empty = || fs::metadata(&path).map(|file| file.len() == 0);
        match is_empty() {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            // A store has a page before it has a log. SQLite would take this one for new, and delete the log.
            Ok(true) if log_of(&path).exists() && is_empty().unwrap_or_default() => {
                return Err(StoreError::Sqlite { path, source: failure(ffi::SQLITE_CORRUPT, "the file is empty") });
            }
            found => found.map_err(io_error(&path))?,
        };
        let mut store = Self::connect(path)?;
        let format = store.format().or_else(|error| store.reopen_read_only(error).and_then(|()| store.format()))?;
        match format {
            // Its creation was cut short, or is under way.
            0 => Ok(None),
            format if format < MIGRATIONS.len() => store.migrate(folder).map(|()| Some(store)),
            _ => Ok(Some(store)),
        }
    }

    pub fn open_or_create(folder: &Path) -> Result<Self, StoreError> {
        if let Some(store) = Self::open(folder)? {
            return Ok(store);
        }
        create_private_folder(folder).map_err(io_error(folder))?;
        let path = folder.join(FILE_NAME);
        // SQLite gives its log files the permissions of this one.
        private_file().open(&path).map_err(io_error(&path))?;
        let store = Self::connect(path)?;
        store.migrate(folder)?;
        Ok(store)
    }

    /// The data folder.
    pub(crate) fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }

    fn connect(path: PathBuf) -> Result<Self, StoreError> {
        let connect = || {
            let mut connection = Connection::open_with_flags(
                &path,
                OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX,
            )?;
            connection.busy_handler(Some(wait_for_lock))?;
            // A reader leaves the folder as it found it.
            keep_log(&connection, log_of(&path).exists())?;
            Ok(connection)
        };
        match connect() {
            Ok(connection) => {
                Ok(Self { connection, path, uri: None, sync_level: Cell::default(), must_empty_log: Cell::default() })
            }
            Err(source) => Err(StoreError::Sqlite { path, source }),
        }
    }

    fn format(&self) -> Result<usize, StoreError> {
        // One statement, since another process may be creating the store.
        let query = "SELECT application_id, user_version, schema_version
                     FROM pragma_application_id, pragma_user_version, pragma_schema_version";
        let marks: (i32, i32, i32) = self.sql(|db| db.query_row(query, [], |row| row.try_into()))?;
        let found = match marks {
            (APPLICATION_ID, format, _) => usize::try_from(format).unwrap_or(usize::MAX),
            // Most programs set neither of the first two, so only a file that never had a table is blank.
            (0, 0, 0) => 0,
            _ => return Err(StoreError::Foreign { path: self.path.clone() }),
        };
        if found > MIGRATIONS.len() {
            return Err(StoreError::Newer { path: self.path.clone(), found, known: MIGRATIONS.len() });
        }
        Ok(found)
    }

    fn migrate(&self, folder: &Path) -> Result<(), StoreError> {
        // Switching to WAL does not wait for other connections as a write does, so first users take turns here.
        let lock_path = folder.join(LOCK_NAME);
        let _lock = lock(&lock_path).map_err(io_error(&lock_path))?;
        let format = self.format()?;
        if format == MIGRATIONS.len() {
            return Ok(());
        }
        if format > 0 {
            let copy = folder.join(format!("store.format-{format}.sqlite"));
            copy_database(&self.connection, &copy).map_err(io_error(&copy))?;
        }
        self.sql(switch_to_wal)?;
        let transaction = self.write()?;
        self.sql(|db| {
            MIGRATIONS[format..].iter().try_for_each(|script| db.execute_batch(script))?;
            db.execute("INSERT OR IGNORE INTO meta VALUES ('id', ?)", [random_id()])?;
            db.pragma_update(None, "application_id", APPLICATION_ID)?;
            db.execute_batch(&format!("PRAGMA user_version = {}", MIGRATIONS.len()))
        })?;
        transaction.commit()
    }

    /// Waits for the write lock. The commit is synced to disk before it returns.
    pub fn write(&self) -> Result<Transaction<'_>, StoreError> {
        self.must_empty_log.set(true);
        self.begin("FULL")
    }

    /// One write that is synced to disk.
    pub(crate) fn commit<T>(&self, write: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T, StoreError> {
        let transaction = self.write()?;
        let written = self.sql(write)?;
        transaction.commit().map(|()| written)
    }

    /// Writes one of an agent's records. It survives a crash of the program, but may be lost with the power.
    pub(crate) fn jot<T>(&self, write: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T, StoreError> {
        self.must_empty_log.set(true);
        self.add_record(write)
    }

    /// Like [`Self::jot`], for a write that removes nothing, and so may wait in the log after the store has closed.
    pub(crate) fn add_record<T>(
        &self,
        write: impl FnOnce(&Connection) -> rusqlite::Result<T>,
    ) -> Result<T, StoreError> {
        let transaction = self.begin("NORMAL")?;
        let written = self.sql(write)?;
        transaction.commit().map(|()| written)
    }

    /// Like [`Self::add_record`], for one statement, which is a transaction by itself.
    pub(crate) fn add_row(&self, statement: &str, values: impl rusqlite::Params) -> Result<(), StoreError> {
        self.prepare_to_write("NORMAL")?;
        self.sql(|db| db.prepare_cached(statement)?.execute(values)).map(drop)
    }

    fn prepare_to_write(&self, sync_level: &'static str) -> Result<(), StoreError> {
        if self.sync_level.get() != sync_level {
            // Without `secure_delete`, what is deleted or moved would stay in the file's free space.
            let settings = "PRAGMA fullfsync = ON; PRAGMA secure_delete = ON";
            self.sql(|db| db.execute_batch(&format!("{settings}; PRAGMA synchronous = {sync_level}")))?;
            self.sql(|db| keep_log(db, true))?;
            self.sync_level.set(sync_level);
        }
        Ok(())
    }

    fn begin(&self, sync_level: &'static str) -> Result<Transaction<'_>, StoreError> {
        self.prepare_to_write(sync_level)?;
        let inner = self.sql(|db| rusqlite::Transaction::new_unchecked(db, TransactionBehavior::Immediate))?;
        Ok(Transaction { store: self, inner })
    }

    /// Runs `read` on one unchanging view of the store.
    pub(crate) fn consistently<T>(&self, read: impl FnOnce() -> Result<T, StoreError>) -> Result<T, StoreError> {
        let _view = self.sql(|db| db.is_autocommit().then(|| db.unchecked_transaction()).transpose())?;
        read()
    }

    /// Runs `query`, and says in any error which store failed.
    pub(crate) fn sql<'a, T>(
        &'a self,
        query: impl FnOnce(&'a Connection) -> rusqlite::Result<T>,
    ) -> Result<T, StoreError> {
        query(&self.connection).map_err(|source| StoreError::Sqlite { path: self.path.clone(), source })
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        let is_long = || fs::metadata(log_of(&self.path)).is_ok_and(|log| log.len() > LONGEST_LOG);
        if !self.sync_level.get().is_empty() && (self.must_empty_log.get() || is_long()) {
            // Nothing is lost if another process is in the way: it, or the next writer, tries again.
            let _ = self.connection.busy_timeout(LAST_WAIT).map(|()| self.empty_log());
        }
    }
}

pub(crate) fn log_of(store: &Path) -> PathBuf {
    store.with_extension("sqlite-wal")
}

/// Left to itself, SQLite syncs and deletes its log at each close and creates it at each start. That is a third of a short
/// run, and keeps a store in a read-only folder from opening.
pub(crate) fn keep_log(db: &Connection, is_kept: bool) -> rusqlite::Result<()> {
    db.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, is_kept).map(drop)
}

impl Transaction<'_> {
    pub fn commit(self) -> Result<(), StoreError> {
        self.store.sql(|_| self.inner.commit())
    }
}

/// The switch fails at once, instead of waiting, while another process only looks whether the store exists.
fn switch_to_wal(db: &Connection) -> rusqlite::Result<()> {
    let started = Instant::now();
    loop {
        match db.pragma_update(None, "journal_mode", "WAL") {
            Err(error)
                if error.sqlite_error_code() == Some(rusqlite::ErrorCode::DatabaseBusy)
                    && started.elapsed() < LOCK_WAIT =>
            {
                std::thread::sleep(Duration::from_millis(2));
            }
            done => return done,
        }
    }
}

pub(crate) fn random_id() -> String {
    uuid::Uuid::new_v4().to_string()
}
