//! Rows from JSON: a list of objects, an object that wraps such a list, or one object after another.

use std::collections::{BTreeMap, HashMap};

use osaurus_schema::text;
use rusqlite::types::Value as SqlValue;
use serde_json::value::RawValue;
use serde_json::{Deserializer, Value};

use super::{Column, ImportError, LONGEST_ROW, MOST_CELLS, MOST_ROWS, Sheet};
use crate::database::rows::to_sql;

pub(super) fn read(text: &str) -> Result<Sheet, ImportError> {
    let (mut sheet, mut records) = (Sheet::default(), values(text)?);
    if let [only] = records[..]
        && let Some(list) = inner_list(only, &mut sheet.notes)?
    {
        records = list;
    }
    fill(sheet, records)
}

/// A lone object is a row here, whatever lists it holds.
pub(super) fn read_lines(text: &str) -> Result<Sheet, ImportError> {
    if text.trim_start().starts_with('[') { read(text) } else { fill(Sheet::default(), values(text)?) }
}

/// Still as text, since a whole file of values takes sixty times its size.
fn values(text: &str) -> serde_json::Result<Vec<&RawValue>> {
    Deserializer::from_str(text).into_iter().collect()
}

fn fill(mut sheet: Sheet, records: Vec<&RawValue>) -> Result<Sheet, ImportError> {
    let mut places = HashMap::new();
    for (record, number) in records.into_iter().zip(1..) {
        if record.get().len() > LONGEST_ROW {
            return Err(ImportError::LongRow(number));
        }
        let Value::Object(record) = serde_json::from_str(record.get())? else {
            return Err(ImportError::NotAnObject(number));
        };
        let mut row = Vec::with_capacity(sheet.columns.len());
        for (name, value) in record {
            // SQLite's names ignore case.
            let place = *places.entry(name.to_ascii_lowercase()).or_insert_with(|| {
                sheet.columns.push(Column { name, kind: "", notation: None });
                sheet.columns.len() - 1
            });
            row.resize(sheet.columns.len(), SqlValue::Null);
            row[place] = to_sql(&value);
        }
        if number > MOST_ROWS || number * sheet.columns.len() > MOST_CELLS {
            return Err(ImportError::TooLarge);
        }
        sheet.rows.push(row);
    }
    sheet.rows.iter_mut().for_each(|row| row.resize(sheet.columns.len(), SqlValue::Null));
    for (place, column) in sheet.columns.iter_mut().enumerate() {
        column.kind = kind(sheet.rows.iter().map(|row| &row[place]));
    }
    if sheet.columns.is_empty() { Err(ImportError::Empty) } else { Ok(sheet) }
}

/// The rows inside a file's one value, unless that value is itself a row.
fn inner_list<'a>(value: &'a RawValue, notes: &mut Vec<String>) -> Result<Option<Vec<&'a RawValue>>, ImportError> {
    let Ok(fields) = serde_json::from_str::<BTreeMap<String, &RawValue>>(value.get()) else {
        return Ok(serde_json::from_str(value.get()).ok());
    };
    let has_rows = |list: &RawValue| list.get().strip_prefix('[').is_some_and(|it| it.trim_start().starts_with('{'));
    let lists: Vec<_> = fields.into_iter().filter(|(_, value)| has_rows(value)).collect();
    match &lists[..] {
        [] => Ok(None),
        [(name, list)] => {
            notes.push(format!("the rows are those under `{name}`"));
            Ok(Some(serde_json::from_str(list.get())?))
        }
        several => Err(ImportError::SeveralLists(text::join(several.iter().map(|(name, _)| name), "and"))),
    }
}

/// A column of mixed values gets no type, so that SQLite converts none of them.
fn kind<'a>(values: impl Iterator<Item = &'a SqlValue>) -> &'static str {
    let kinds = values.filter_map(|value| match value {
        SqlValue::Null => None,
        SqlValue::Integer(_) => Some("INTEGER"),
        SqlValue::Real(_) => Some("REAL"),
        SqlValue::Text(_) | SqlValue::Blob(_) => Some("TEXT"),
    });
    let widest = kinds.reduce(|a, b| match (a, b) {
        ("INTEGER", "REAL") | ("REAL", "INTEGER") => "REAL",
        _ if a == b => a,
        _ => "",
    });
    widest.unwrap_or_default()
}
