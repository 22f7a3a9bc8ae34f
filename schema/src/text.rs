//! Small helpers for text that people read.

use std::borrow::Cow;
use std::fmt::{Display, Write};

use serde::Serialize;
use sha2::{Digest, Sha256};

/// Whether `c` could drive a terminal, reorder a line or hide words from a reviewer, or is no character at all.
pub fn is_hidden(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{200b}' | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{2069}' | '\u{feff}')
        || matches!(c, '\u{fffe}' | '\u{ffff}' | '\u{e0000}'..='\u{e007f}')
}

/// `text` as one line, with hidden characters spelled as escapes.
pub fn one_line(text: &str) -> Cow<'_, str> {
    escape(text, is_hidden)
}

/// `text` with hidden characters spelled as escapes, apart from line feeds and tabs.
pub fn printable(text: &str) -> Cow<'_, str> {
    escape(text, |c| is_hidden(c) && c != '\n' && c != '\t')
}

fn escape(text: &str, hidden: impl Fn(char) -> bool) -> Cow<'_, str> {
    if !text.chars().any(&hidden) {
        return Cow::Borrowed(text);
    }
    let mut escaped = String::with_capacity(text.len() + 8);
    for c in text.chars() {
        if hidden(c) { escaped.extend(c.escape_default()) } else { escaped.push(c) }
    }
    Cow::Owned(escaped)
}

/// `value` as indented JSON that ends its line.
pub fn json(value: &impl Serialize) -> serde_json::Result<String> {
    serde_json::to_string_pretty(value).map(escape_json)
}

/// `value` as one line of JSON.
pub fn json_line(value: &impl Serialize) -> serde_json::Result<String> {
    serde_json::to_string(value).map(escape_json)
}

/// JSON needs only ASCII's control characters escaped, but a terminal needs the others escaped too.
fn escape_json(json: String) -> String {
    let is_left = |c: char| c >= '\u{7f}' && is_hidden(c);
    if !json.chars().any(is_left) {
        return json + "\n";
    }
    let mut escaped = String::with_capacity(json.len() + 8);
    for c in json.chars() {
        if is_left(c) {
            escaped.extend(c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")));
        } else {
            escaped.push(c);
        }
    }
    escaped + "\n"
}

/// "a", "a and b", "a, b and c"; with `or` as the last word, "a, b or c".
pub fn join<T: Display>(items: impl IntoIterator<Item = T>, last_word: &str) -> String {
    let mut items = items.into_iter().peekable();
    let mut joined = items.next().map(|item| item.to_string()).unwrap_or_default();
    while let Some(item) = items.next() {
        let _ = if items.peek().is_some() { write!(joined, ", {item}") } else { write!(joined, " {last_word} {item}") };
    }
    joined
}

/// The first `most` names, and how many more there are.
pub fn some_of<T: Display>(names: &[T], most: usize) -> String {
    if names.len() <= most + 1 {
        return join(names, "and");
    }
    let shown = names[..most].iter().map(ToString::to_string);
    join(shown.chain([format!("{} more", names.len() - most)]), "and")
}

/// At most `most` characters of `text`, the last of them `…` if it was cut.
pub fn shorten(text: &str, most: usize) -> Cow<'_, str> {
    let mut starts = text.char_indices().map(|(at, _)| at).skip(most.saturating_sub(1));
    starts
        .next()
        .filter(|_| starts.next().is_some())
        .map_or(Cow::Borrowed(text), |end| format!("{}…", &text[..end]).into())
}

/// `text` as a Markdown code block, whose fence is longer than any run of backticks inside it.
pub fn fenced(language: &str, text: &str) -> String {
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run.max(2) + 1);
    format!("{fence}{language}\n{text}\n{fence}")
}

/// The SHA-256 of `bytes`, in hexadecimal.
pub fn sha256(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// "1 error", "2 errors".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// `word` as one argument of a command that the user may paste into a shell.
pub fn shell_word(word: &str) -> Cow<'_, str> {
    if !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "_-./:@=+,".contains(c)) {
        return Cow::Borrowed(word);
    }
    Cow::Owned(format!("'{}'", word.replace('\'', r"'\''")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn terminal_codes_and_invisible_text_become_visible() {
        assert_eq!(printable("a\x1b[2J\u{9b}\u{202e}\u{e0041}\n\té"), "a\\u{1b}[2J\\u{9b}\\u{202e}\\u{e0041}\n\té");
        assert_eq!(one_line("a\r\nb"), "a\\r\\nb");
    }

    #[test]
    fn long_lists_are_cut() {
        assert_eq!(some_of(&["a", "b", "c"], 2), "a, b and c");
        assert_eq!(some_of(&["a", "b", "c", "d"], 2), "a, b and 2 more");
    }

    #[test]
    fn shell_words_stay_one_word() {
        assert_eq!(shell_word("env:KEY"), "env:KEY");
        assert_eq!(shell_word("it's $(x)"), r"'it'\''s $(x)'");
    }
}
