//! Loading a file of rows into a table.

mod delimited;
mod json;
mod numbers;

use std::path::Path;

use osaurus_schema::{name, text};
use rusqlite::params_from_iter;
use rusqlite::types::Value as SqlValue;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use self::numbers::Notation;
use super::DatabaseError;
use super::connection::Guarded;

/// A file's rows are all in memory at once.
const MOST_CELLS: usize = 10_000_000;
const MOST_ROWS: usize = 5_000_000;
/// In bytes of the file, where spaces and escapes make a row longer than it is.
const LONGEST_ROW: usize = 8 << 20;
/// SQLite's own limit.
const MOST_COLUMNS: usize = 2000;

/// Load a CSV, TSV, JSON or JSON Lines file into a table of your database, which is created if need be.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Load {
    table: String,
    pub(super) path: String,
    /// Default: by the file's ending.
    format: Option<Format>,
    /// Default: insert.
    mode: Option<Mode>,
    /// For upsert: the columns that identify a row.
    key_columns: Option<Vec<String>>,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Format {
    Csv,
    Tsv,
    Json,
    Jsonl,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Mode {
    Insert,
    Upsert,
}

#[derive(Debug, thiserror::Error)]
pub(super) enum ImportError {
    #[error("the file has no rows")]
    Empty,
    #[error("the file has more than {MOST_ROWS} rows, {MOST_COLUMNS} columns or {MOST_CELLS} cells; split it")]
    TooLarge,
    #[error(
        "line {line} has {found} fields, and the header has {expected}; a field that holds the separator needs quotes"
    )]
    ExtraFields { line: u64, found: usize, expected: usize },
    #[error("a quote in the row at line {0} is never closed")]
    OpenQuote(u64),
    #[error(transparent)]
    Csv(#[from] csv::Error),
    #[error("the file is not JSON: {0}")]
    Json(#[from] serde_json::Error),
    #[error("row {0} is not an object; the file must hold a list of objects, or one object on each line")]
    NotAnObject(usize),
    #[error("row {0} is far longer than the 1 MB that a row may be")]
    LongRow(usize),
    #[error("the file has several lists of rows ({0}); put the one that you mean in a file of its own")]
    SeveralLists(String),
    #[error("the table has no column {column}; it has {known}. Add it with ALTER TABLE, or import into a new table")]
    UnknownColumn { column: String, known: String },
    #[error("upsert needs `key_columns`, from among the file's: {0}")]
    Keys(String),
    #[error("row {number} was refused, so none was imported: {source}")]
    Row { number: usize, source: rusqlite::Error },
}

/// A file's content.
#[derive(Debug, Default)]
struct Sheet {
    columns: Vec<Column>,
    /// Each has a value for every column.
    rows: Vec<Vec<SqlValue>>,
    skipped: usize,
    /// What was decided about the file that its reader might not expect.
    notes: Vec<String>,
}

#[derive(Debug)]
struct Column {
    name: String,
    /// Its type in a new table.
    kind: &'static str,
    /// Set if its values are numbers that are still text.
    notation: Option<Notation>,
}

pub(super) fn import(database: &Guarded, load: &Load, text: &str) -> Result<Value, DatabaseError> {
    let ending = Path::new(&load.path).extension().unwrap_or_default().to_string_lossy().to_lowercase();
    let mut sheet = match (load.format, ending.as_str()) {
        (Some(Format::Json), _) | (None, "json") => json::read(text)?,
        (Some(Format::Jsonl), _) | (None, "jsonl" | "ndjson") => json::read_lines(text)?,
        // Programs disagree on what a ".csv" is separated by, so the content decides.
        _ => delimited::read(text)?,
    };
    if sheet.columns.len() > MOST_COLUMNS {
        return Err(ImportError::TooLarge.into());
    }
    database.write(|| {
        let table = quoted(&load.table);
        if !fit_to_table(database, &load.table, &mut sheet.columns)? {
            let columns = list(&sheet.columns, |it| format!("{} {}", quoted(&it.name), it.kind));
            database.execute(&format!("CREATE TABLE {table} ({columns})"))?;
        }
        let (names, places) = (list(&sheet.columns, |it| quoted(&it.name)), list(&sheet.columns, |_| "?".into()));
        let on_conflict =
            if load.mode == Some(Mode::Upsert) { upsert(database, load, &sheet.columns)? } else { String::new() };
        let (count, mut rows) = (sheet.rows.len(), sheet.rows.into_iter().zip(1..));
        database.each_statement(
            &format!("INSERT INTO {table} ({names}) VALUES ({places}) {on_conflict}"),
            |insert| {
                rows.try_for_each(|(row, number)| {
                    let values = row.into_iter().zip(&sheet.columns).map(|(value, column)| column.convert(value));
                    insert.execute(params_from_iter(values)).map(drop).map_err(|source| at_row(number, source))
                })
            },
        )?;
        let columns: Value =
            sheet.columns.iter().map(|it| format!("{} {}", it.name, it.kind).trim_end().to_owned()).collect();
        Ok(json!({"rows_imported": count, "rows_skipped": sheet.skipped, "columns": columns, "notes": sheet.notes}))
    })
}

impl Column {
    fn convert(&self, value: SqlValue) -> SqlValue {
        match (&value, self.notation) {
            (SqlValue::Text(text), Some(notation)) => notation.read(text).unwrap_or(value),
            _ => value,
        }
    }
}

/// Tells whether the table exists. If it does, its columns' names and types take the place of the file's.
fn fit_to_table(database: &Guarded, table: &str, columns: &mut [Column]) -> Result<bool, DatabaseError> {
    let query = "SELECT name, type LIKE '%TEXT%' OR type LIKE '%CHAR%' FROM pragma_table_info(?)";
    let mut query = database.connection.prepare(query)?;
    let known: Vec<(String, bool)> = query.query_map([table], |row| row.try_into())?.collect::<Result<_, _>>()?;
    for column in columns.iter_mut().filter(|_| !known.is_empty()) {
        let exact = known.iter().find(|(name, _)| *name == column.name);
        let found = exact.or_else(|| known.iter().find(|(name, _)| is_same(name, &column.name)));
        let (name, is_text) = found.ok_or_else(|| ImportError::UnknownColumn {
            column: column.name.clone(),
            known: text::join(known.iter().map(|(name, _)| name), "and"),
        })?;
        *column = Column { name: name.clone(), kind: "", notation: column.notation.filter(|_| !is_text) };
    }
    Ok(!known.is_empty())
}

/// Makes the key unique, and gives the clause that updates a row which has it.
fn upsert(database: &Guarded, load: &Load, columns: &[Column]) -> Result<String, DatabaseError> {
    let find = |key: &String| columns.iter().find(|column| is_same(&column.name, key)).map(|column| &column.name);
    let keys: Option<Vec<_>> = load.key_columns.iter().flatten().map(find).collect();
    let keys =
        keys.filter(|keys| !keys.is_empty()).ok_or_else(|| ImportError::Keys(list(columns, |it| it.name.clone())))?;
    let (table, keys) = (quoted(&load.table), list(&keys, |key| quoted(key)));
    let index = quoted(&format!("{} by {}", load.table, keys.replace('"', "")));
    database.execute(&format!("CREATE UNIQUE INDEX IF NOT EXISTS {index} ON {table} ({keys})"))?;
    let updates = list(columns, |column| format!("{0} = excluded.{0}", quoted(&column.name)));
    Ok(format!("ON CONFLICT ({keys}) DO UPDATE SET {updates}"))
}

/// A limit that was reached is no fault of the row's.
fn at_row(number: usize, source: rusqlite::Error) -> DatabaseError {
    use rusqlite::ErrorCode::{ConstraintViolation, TooBig, TypeMismatch};
    match source.sqlite_error_code() {
        Some(ConstraintViolation | TypeMismatch | TooBig) => ImportError::Row { number, source }.into(),
        _ => source.into(),
    }
}

/// "Unit price" is `unit_price`.
fn is_same(a: &str, b: &str) -> bool {
    let plain = |name: &str| name.replace([' ', '-'], "_");
    name::same(&plain(a), &plain(b))
}

fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

fn list<T>(items: &[T], write: impl Fn(&T) -> String) -> String {
    items.iter().map(write).collect::<Vec<_>>().join(", ")
}
