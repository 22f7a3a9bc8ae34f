//! A text file's content, apart from the way in which it was saved.

use std::borrow::Cow;
use std::ops::Range;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

#[derive(Debug, Default)]
pub(super) struct Text {
    /// With each line's own ending.
    content: String,
    /// The encoding that its byte-order mark names.
    marked: Option<&'static Encoding>,
}

impl Text {
    /// `None` unless encoding it again gives the same bytes.
    pub(super) fn decode(bytes: &[u8]) -> Option<Self> {
        let (content, _, has_errors) = UTF_8.decode(bytes);
        let marked = Encoding::for_bom(bytes).map(|(encoding, _)| encoding);
        (!has_errors).then(|| Self { content: content.into(), marked })
    }

    pub(super) fn encode(&self) -> Vec<u8> {
        let whole = format!("{}{}", self.marked.map_or("", |_| "\u{feff}"), self.content);
        match self.marked {
            Some(encoding) if encoding == UTF_16LE => whole.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            Some(encoding) if encoding == UTF_16BE => whole.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            _ => whole.into_bytes(),
        }
    }

    /// With `\n` for every line ending, which is how a model reads and writes.
    pub(super) fn plain(&self) -> String {
        plain(&self.content)
    }

    /// Replaces ranges of [`Self::plain`], which are in order. New lines end as most of the file's do.
    pub(super) fn splice(&mut self, replacements: &[(Range<usize>, String)]) {
        // Where in the plain text each `\n` is that has a `\r` here.
        let shortened: Vec<_> = self.content.match_indices("\r\n").enumerate().map(|(n, (at, _))| at - n).collect();
        let own = |at: usize| at + shortened.partition_point(|&ending| ending < at);
        let (ending, mut spliced, mut done) = (self.ending(), String::new(), 0);
        for (range, new) in replacements {
            spliced.extend([&self.content[done..own(range.start)], &new.replace('\n', ending)]);
            done = own(range.end);
        }
        self.content = spliced + &self.content[done..];
    }

    pub(super) fn append(&mut self, more: &str) {
        self.content += &self.adapt(more);
    }

    pub(super) fn replace(&mut self, all: &str) {
        let all = if self.marked.is_some() { all.trim_start_matches('\u{feff}') } else { all };
        self.content = self.adapt(all);
    }

    fn adapt(&self, new: &str) -> String {
        match self.ending() {
            "\n" => new.into(),
            ending => plain(new).replace('\n', ending),
        }
    }

    fn ending(&self) -> &'static str {
        if 2 * self.content.matches("\r\n").count() > self.content.matches('\n').count() { "\r\n" } else { "\n" }
    }
}

pub(super) fn plain(text: &str) -> String {
    text.replace("\r\n", "\n")
}

/// Good enough to read or search, though not to write back. `None` for a binary file.
pub(super) fn readable(bytes: &[u8]) -> Option<Cow<'_, str>> {
    Some(UTF_8.decode(bytes).0).filter(|text| !text.contains('\0'))
}

/// Comparing by lines takes some sixty bytes for each, however short it is.
pub(super) fn has_too_many_lines(text: &str) -> bool {
    text.split('\n').nth(4_000_000).is_some()
}
