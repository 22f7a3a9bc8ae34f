//! Finds the text that an edit means, although models misremember spaces and quotes.

use std::cmp::Reverse;
use std::ops::Range;

use serde::Serialize;

use super::folder::LARGEST_FILE;
use super::text::has_too_many_lines;

const MOST_MATCHES: usize = 1_000_000;

/// Tried in this order. Each forgives what the one before it does, and one thing more.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Strategy {
    Exact,
    Whitespace,
    BlankLines,
    Punctuation,
}

/// Ranges of a text, in order, each with what takes its place.
pub(super) type Replacements = Vec<(Range<usize>, String)>;

#[derive(Debug, thiserror::Error)]
pub(super) enum Mismatch {
    #[error("`old_string` is empty. `file_write` creates a file, or appends to one")]
    Empty,
    #[error("`old_string` is not in the file. Read it again, and copy the text without its line numbers")]
    Absent,
    #[error("`old_string` is in the file more than once. Add the lines around it, or set `replace_all`")]
    Ambiguous,
    #[error("the file would grow past {} MiB. Replace less", LARGEST_FILE >> 20)]
    TooLarge,
    #[error("`old_string` is in the file more than {MOST_MATCHES} times. Use a command")]
    TooMany,
}

pub(super) fn find(text: &str, old: &str, new: &str, all: bool) -> Result<(Strategy, Replacements), Mismatch> {
    if old.is_empty() {
        return Err(Mismatch::Empty);
    }
    // `match_indices` would miss a second match that overlaps the first.
    if !all && text.find(old) != text.rfind(old) {
        return Err(Mismatch::Ambiguous);
    }
    for strategy in [Strategy::Exact, Strategy::Whitespace, Strategy::BlankLines, Strategy::Punctuation] {
        let found = match strategy {
            Strategy::Exact => gather(text.match_indices(old).map(|(at, _)| (at..at + old.len(), new.into())), all),
            _ if has_too_many_lines(text) => break,
            _ => by_lines(text, old, new, strategy, all),
        }?;
        if !found.is_empty() {
            return Ok((strategy, found));
        }
    }
    Err(Mismatch::Absent)
}

/// Passes over a match that overlaps the one before, and gives up before too many can fill the memory.
fn gather(matches: impl Iterator<Item = (Range<usize>, String)>, all: bool) -> Result<Replacements, Mismatch> {
    let (mut found, mut added) = (Replacements::new(), 0);
    for (range, new) in matches {
        added += new.len() as u64;
        match found.last() {
            Some(_) if !all => return Err(Mismatch::Ambiguous),
            _ if added > LARGEST_FILE => return Err(Mismatch::TooLarge),
            _ if found.len() == MOST_MATCHES => return Err(Mismatch::TooMany),
            Some((last, _)) if range.start < last.end => {}
            _ => found.push((range, new)),
        }
    }
    Ok(found)
}

struct Line<'a> {
    /// Without its ending.
    range: Range<usize>,
    indent: &'a str,
    /// What is compared.
    words: String,
}

/// Matches runs of whole lines.
fn by_lines(text: &str, old: &str, new: &str, strategy: Strategy, all: bool) -> Result<Replacements, Mismatch> {
    // Line breaks around `old` are left in the file, so those around `new` must not be added to them.
    let (body, wanted) = (old.trim_matches('\n'), lines(old.trim_matches('\n'), strategy));
    if body.trim().is_empty() {
        return Err(Mismatch::Absent);
    }
    let deletes_lines = new.is_empty() && old.ends_with('\n');
    let new = old.chars().take_while(|c| *c == '\n').fold(new, |new, c| new.strip_prefix(c).unwrap_or(new));
    let new = old.chars().rev().take_while(|c| *c == '\n').fold(new, |new, c| new.strip_suffix(c).unwrap_or(new));
    let replacement = |run: &[Line<'_>]| {
        let end = run.last()?.range.end + usize::from(deletes_lines);
        Some((run.first()?.range.start..end.min(text.len()), reindent(new, &wanted, run)))
    };
    let is_match = |run: &&[Line<'_>]| run.iter().zip(&wanted).all(|(line, other)| line.words == other.words);
    gather(lines(text, strategy).windows(wanted.len()).filter(is_match).filter_map(replacement), all)
}

fn lines(text: &str, strategy: Strategy) -> Vec<Line<'_>> {
    let mut start = 0;
    let lines = text.split('\n').map(|line| {
        let range = start..start + line.len();
        start = range.end + 1;
        let words = line.split_whitespace().collect::<Vec<_>>().join(" ");
        let words = if strategy == Strategy::Punctuation { plain_punctuation(&words) } else { words };
        Line { range, indent: &line[..line.len() - line.trim_start().len()], words }
    });
    lines.filter(|line| strategy < Strategy::BlankLines || !line.words.is_empty()).collect()
}

fn plain_punctuation(words: &str) -> String {
    let plain = |c| match c {
        '\u{2018}'..='\u{201b}' => '\'',
        '\u{201c}'..='\u{201f}' => '"',
        '\u{2010}'..='\u{2015}' | '\u{2212}' => '-',
        other => other,
    };
    words.replace('…', "...").chars().map(plain).collect()
}

/// Gives `new` the file's indents wherever it has those that the model believed in, since to Python they are syntax.
fn reindent(new: &str, believed: &[Line<'_>], found: &[Line<'_>]) -> String {
    // A quote that starts at the first word of its line says nothing of the indents of the lines after it.
    if let ([first, rest @ ..], [found_first, found_rest @ ..]) = (believed, found)
        && first.indent.is_empty()
        && !first.words.is_empty()
        && !new.is_empty()
        && rest.iter().any(|line| !line.words.is_empty())
        && rest.iter().zip(found_rest).all(|(it, found)| it.words.is_empty() || it.indent == found.indent)
    {
        return [found_first.indent, new].concat();
    }
    let reindented = new.split('\n').map(|line| {
        let pairs = believed.iter().zip(found).filter(|(it, _)| !it.words.is_empty() && line.starts_with(it.indent));
        match pairs.min_by_key(|(it, _)| Reverse(it.indent.len())) {
            Some((believed, found)) if !line.is_empty() => [found.indent, &line[believed.indent.len()..]].concat(),
            _ => line.into(),
        }
    });
    reindented.collect::<Vec<_>>().join("\n")
}
