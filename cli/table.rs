//! Lists for people, and the same lists as JSON for scripts.

use std::fmt::Write;

use clap::Args;
use osaurus_schema::text;
use serde::Serialize;
use textwrap::core::display_width;

use crate::failure::{Outcome, Status};
use crate::output;

/// A longer cell is cut, unless it ends its row. JSON has it whole.
const WIDEST_CELL: usize = 60;

#[derive(Args, Clone, Copy, Debug)]
pub(crate) struct Listing {
    /// Print JSON
    #[arg(long)]
    pub(crate) json: bool,
}

impl Listing {
    /// Prints `items` as a table, or says `when_empty` on standard error.
    pub(crate) fn print<T: Serialize, const COLUMNS: usize>(
        self,
        items: &[T],
        headings: [&str; COLUMNS],
        row: impl Fn(&T) -> [String; COLUMNS],
        when_empty: &str,
    ) -> Outcome {
        if self.json {
            output::print_json(&items)?;
        } else if items.is_empty() {
            output::tell(&format!("{when_empty}\n"));
        } else {
            output::print(&table(headings, items.iter().map(row)))?;
        }
        Ok(Status::Done)
    }
}

fn table<const COLUMNS: usize>(headings: [&str; COLUMNS], rows: impl Iterator<Item = [String; COLUMNS]>) -> String {
    let tidy = |row: [String; COLUMNS]| -> [String; COLUMNS] {
        std::array::from_fn(|column| {
            let cell = text::one_line(&row[column]);
            if column + 1 < COLUMNS { text::shorten(&cell, WIDEST_CELL).into_owned() } else { cell.into_owned() }
        })
    };
    let rows: Vec<_> = [headings.map(String::from)].into_iter().chain(rows.map(tidy)).collect();
    let widths: [usize; COLUMNS] =
        std::array::from_fn(|column| rows.iter().map(|row| display_width(&row[column])).max().unwrap_or(0));
    let (mut out, mut style) = (String::new(), output::paint(output::BOLD));
    for row in &rows {
        let cells =
            row.iter().zip(widths).map(|(cell, width)| format!("{cell}{}", " ".repeat(width - display_width(cell))));
        let _ = writeln!(out, "{style}{}{style:#}", cells.collect::<Vec<_>>().join("  ").trim_end());
        style = anstyle::Style::new();
    }
    out
}

/// A time as the user's clock shows it.
pub(crate) fn local_time(time: jiff::Timestamp) -> String {
    time.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%Y-%m-%d %H:%M").to_string()
}
