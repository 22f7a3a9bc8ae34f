//! Rows from CSV and TSV as spreadsheets save them: with any separator, a title above the header, and empty rows.

use std::collections::HashSet;

use csv::{ReaderBuilder, StringRecord, Trim};
use osaurus_schema::text;
use rusqlite::types::Value as SqlValue;

use super::numbers::Notation;
use super::{Column, ImportError, LONGEST_ROW, MOST_CELLS, MOST_COLUMNS, MOST_ROWS, Sheet};

/// The records that show a file's shape.
const SAMPLE: usize = 100;
/// Of those that fit a file equally well, the last is the least likely to be part of a value.
const SEPARATORS: [u8; 4] = [b',', b'|', b';', b'\t'];

/// What R, pandas, databases and spreadsheets write where a number is missing.
const NO_NUMBER: [&str; 10] = ["NA", "N/A", "NaN", "NULL", "None", "\\N", "-", "#N/A", "#DIV/0!", "#VALUE!"];

pub(super) fn read(text: &str) -> Result<Sheet, ImportError> {
    if let Some(index) = text.split(['\n', '\r']).filter(|line| !line.is_empty()).position(|it| it.len() > LONGEST_ROW)
    {
        return Err(ImportError::LongRow(index + 1));
    }
    // Excel reads, and some programs write, a first line such as `sep=;`.
    let stated = text.strip_prefix("sep=").and_then(|rest| rest.bytes().next()).filter(u8::is_ascii);
    let separator = stated.unwrap_or_else(|| separator(text));
    let (mut sheet, mut filled, mut cells) = (Sheet::default(), Vec::new(), 0);
    for record in records(text, separator).skip(stated.map_or(0, |_| 1)) {
        let record = record?;
        cells += record.len();
        if cells > MOST_CELLS + MOST_COLUMNS || filled.len() > MOST_ROWS {
            return Err(ImportError::TooLarge);
        }
        if width(&record) == 0 { sheet.skipped += 1 } else { filled.push(record) }
    }
    // The reader takes the rest of the file for one field, and says nothing.
    if let Some(last) = filled.last()
        && last.iter().next_back().is_some_and(|field| field.contains('\n'))
        && !text.trim_end().trim_end_matches(char::from(separator)).ends_with('"')
    {
        return Err(ImportError::OpenQuote(line(last)));
    }

    let (usual, _) = commonest(filled.iter().take(SAMPLE).map(width));
    let start = filled.iter().position(|record| width(record) >= usual).ok_or(ImportError::Empty)?;
    let (header, mut body) = (&filled[start], filled[start + 1..].iter().collect::<Vec<_>>());
    if start > 0 {
        sheet.notes.push(format!("the header is line {}; what stands above it was left out", line(header)));
    }
    // Files that were joined repeat it.
    body.retain(|record| *record != header);
    sheet.skipped += filled.len() - 1 - body.len();
    if let Some(wide) = body.iter().find(|record| width(record) > header.len()) {
        return Err(ImportError::ExtraFields { line: line(wide), found: width(wide), expected: header.len() });
    }
    if body.len() * header.len() > MOST_CELLS {
        return Err(ImportError::TooLarge);
    }
    let short: Vec<_> = body.iter().filter(|record| record.len() < width(header)).map(|record| line(record)).collect();
    if !short.is_empty() {
        sheet.notes.push(format!("these lines lack fields, which became NULL: {}", text::some_of(&short, 5)));
    }
    let is_total =
        |cell: &str| ["total", "sum", "grand total"].contains(&cell.trim_end_matches(':').to_lowercase().as_str());
    if let Some(last) = body.last().filter(|last| last.iter().any(is_total)) {
        sheet.notes.push(format!("line {} looks like a total, and was imported as a row", line(last)));
    }
    sheet.fill(header, &body, separator);
    Ok(sheet)
}

impl Sheet {
    fn fill(&mut self, header: &StringRecord, body: &[&StringRecord], separator: u8) {
        self.rows = body.iter().map(|_| Vec::with_capacity(header.len())).collect();
        let mut taken = HashSet::new();
        for (place, heading) in header.iter().enumerate() {
            let cells = || body.iter().map(|record| record.get(place).filter(|cell| !cell.is_empty()));
            let values: Vec<_> = cells().flatten().collect();
            if heading.is_empty() && values.is_empty() {
                continue;
            }
            let mut name = if heading.is_empty() { format!("column_{}", place + 1) } else { heading.into() };
            while !taken.insert(name.to_ascii_lowercase()) {
                name = format!("{name}_{}", place + 1);
            }
            let (gaps, others): (Vec<_>, Vec<_>) = values.into_iter().partition(|value| is_no_number(value));
            let column = self.column(name, &others, separator);
            let is_numeric = column.notation.is_some();
            if let Some(gap) = gaps.first().filter(|_| is_numeric) {
                self.notes.push(format!("in {}, {gap} became NULL", column.name));
            }
            let cells = cells().map(|cell| cell.filter(|cell| !(is_numeric && is_no_number(cell))));
            self.columns.push(column);
            self.rows.iter_mut().zip(cells).for_each(|(row, cell)| row.push(cell.map(String::from).into()));
        }
    }

    /// A column holds numbers only if one notation reads all of it, and no other reads it differently.
    fn column(&mut self, name: String, values: &[&str], separator: u8) -> Column {
        let reads_all = |notation: Notation| !values.is_empty() && values.iter().all(|it| notation.read(it).is_some());
        let notation = match (reads_all(Notation::Point), reads_all(Notation::Comma)) {
            (true, true) => {
                // Where commas or tabs separate, 1.234 is what a program wrote.
                let is_doubtful = |value: &&&str| value.contains(',') || separator == b';' && value.contains('.');
                let doubtful = values.iter().find(is_doubtful);
                self.notes.extend(doubtful.map(|it| format!("{name} stayed text: {it} may be a decimal or thousands")));
                doubtful.is_none().then_some(Notation::Point)
            }
            (true, false) => Some(Notation::Point),
            (false, true) => Some(Notation::Comma),
            (false, false) => {
                let is_number =
                    |value: &str| Notation::Point.read(value).or_else(|| Notation::Comma.read(value)).is_some();
                let others: Vec<_> = values.iter().filter(|value| !is_number(value)).collect();
                let odd = others.first().filter(|_| 2 * others.len() <= values.len());
                self.notes.extend(odd.map(|it| format!("{name} stayed text: {} is no number", text::shorten(it, 40))));
                let date = values.first().filter(|value| is_local_date(value));
                self.notes.extend(date.map(|it| format!("{name} has dates like {it}; SQLite reads only YYYY-MM-DD")));
                None
            }
        };
        let kind = match notation {
            Some(notation) if values.iter().any(|it| matches!(notation.read(it), Some(SqlValue::Real(_)))) => "REAL",
            Some(_) => "INTEGER",
            None => "TEXT",
        };
        Column { name, kind, notation }
    }
}

fn is_no_number(value: &str) -> bool {
    NO_NUMBER.iter().any(|gap| gap.eq_ignore_ascii_case(value))
}

/// Such a date is never converted, since 01/02/2024 has two readings.
fn is_local_date(value: &str) -> bool {
    let digits = |part: &str| part.parse::<u16>().ok().map(|_| part.len());
    let parts: Option<Vec<_>> = value.split(['/', '.', '-']).map(digits).collect();
    matches!(parts.as_deref(), Some([1 | 2, 1 | 2, 4]))
}

fn records(text: &str, separator: u8) -> impl Iterator<Item = csv::Result<StringRecord>> {
    let mut reader = ReaderBuilder::new();
    reader.delimiter(separator).has_headers(false).flexible(true).trim(Trim::All);
    reader.from_reader(text.as_bytes()).into_records()
}

/// The one that splits the most records into the same number of fields.
fn separator(text: &str) -> u8 {
    let fit = |separator: &u8| {
        let (fields, records) = commonest(records(text, *separator).take(SAMPLE).flatten().map(|record| record.len()));
        (fields > 1).then_some((records, fields))
    };
    SEPARATORS.into_iter().filter(|it| fit(it).is_some()).max_by_key(fit).unwrap_or(b',')
}

/// The commonest number, or the largest of those, and how often it occurs.
fn commonest(numbers: impl Iterator<Item = usize>) -> (usize, usize) {
    let mut numbers: Vec<_> = numbers.collect();
    numbers.sort_unstable();
    numbers.chunk_by(|a, b| a == b).max_by_key(|run| run.len()).map_or((0, 0), |run| (run[0], run.len()))
}

/// Without the empty fields at its end.
fn width(record: &StringRecord) -> usize {
    record.len() - record.iter().rev().take_while(|field| field.is_empty()).count()
}

fn line(record: &StringRecord) -> u64 {
    record.position().map_or(0, csv::Position::line)
}
