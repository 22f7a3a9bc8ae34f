//! A list in which the person at the terminal ticks what they want.

use std::io;

use console::{Key, Term};
use osaurus_schema::text;

use crate::failure::{Failure, Outcome, Status};
use crate::prompt::unanswered;

const KEYS: &str = "↑↓ move, Space ticks, a ticks all, Enter goes on, Esc cancels";

/// Whether each of `items` was ticked.
pub(crate) fn tick(question: &str, items: &[String]) -> Outcome<Vec<bool>> {
    let terminal = Some(Term::stderr()).filter(Term::is_term).unwrap_or_else(Term::stdout);
    let mut list = Checklist { question, items, ticked: vec![false; items.len()], cursor: 0 };
    match list.ask(&terminal).map_err(|error| unanswered(&error))? {
        Key::Enter => Ok(list.ticked),
        Key::CtrlC => Err(Failure { status: Status::Interrupted, ..Failure::cancelled() }),
        _ => Err(Failure::cancelled()),
    }
}

struct Checklist<'a> {
    question: &'a str,
    items: &'a [String],
    ticked: Vec<bool>,
    cursor: usize,
}

impl Checklist<'_> {
    /// Gives the key that ended it.
    fn ask(&mut self, terminal: &Term) -> io::Result<Key> {
        loop {
            let lines = self.draw(terminal.size());
            terminal.write_line(&lines.join("\n"))?;
            let key = terminal.read_key_raw()?;
            terminal.clear_last_lines(lines.len())?;
            match key {
                Key::ArrowUp | Key::Char('k') => self.cursor = (self.cursor + self.items.len() - 1) % self.items.len(),
                Key::ArrowDown | Key::Char('j') => self.cursor = (self.cursor + 1) % self.items.len(),
                Key::Char(' ') => self.ticked[self.cursor] ^= true,
                Key::Char('a') => self.ticked = vec![self.ticked.contains(&false); self.items.len()],
                Key::Enter if !self.ticked.contains(&true) => {}
                Key::Enter | Key::Escape | Key::CtrlC | Key::Char('q' | '\u{4}') => return Ok(key),
                _ => {}
            }
        }
    }

    /// The page that holds the cursor. No line may wrap, or it could not be erased.
    fn draw(&self, (rows, columns): (u16, u16)) -> Vec<String> {
        let page = usize::from(rows).saturating_sub(3).max(1);
        let shown = self.items.iter().zip(&self.ticked).enumerate().skip(self.cursor / page * page).take(page);
        let items = shown.map(|(index, (item, &is_ticked))| {
            let (pointer, mark) = (if index == self.cursor { '>' } else { ' ' }, if is_ticked { 'x' } else { ' ' });
            format!("{pointer} [{mark}] {}", text::one_line(item))
        });
        let count = self.ticked.iter().filter(|&&is_ticked| is_ticked).count();
        let heading = format!("{} ({count} of {} ticked)", self.question, self.items.len());
        let fit = |line: String| console::truncate_str(&line, usize::from(columns).max(2) - 1, "…").into_owned();
        [heading].into_iter().chain(items).chain([KEYS.into()]).map(fit).collect()
    }
}
