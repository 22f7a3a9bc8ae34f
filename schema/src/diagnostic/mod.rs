//! Problems in documents, with the places that they point at.

mod excerpt;
mod guess;
mod source_map;

use std::ops::Range;

pub use self::excerpt::Excerpt;
pub use self::source_map::{FileId, SourceMap};

/// How many errors, and how many warnings, are kept in full. The rest are only counted.
pub(crate) const MOST_SHOWN: usize = 100;

/// A range of bytes in one file of a [`SourceMap`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span {
    file: FileId,
    start: u32,
    end: u32,
}

impl Span {
    /// The place of a value that no document wrote.
    pub const NONE: Self = Self { file: FileId::NONE, start: 0, end: 0 };

    pub fn new(file: FileId, bytes: Range<usize>) -> Self {
        // Files are far smaller than 4 GiB.
        let offset = |offset: usize| u32::try_from(offset).unwrap_or(u32::MAX);
        Self { file, start: offset(bytes.start), end: offset(bytes.end) }
    }

    pub fn file(self) -> FileId {
        self.file
    }

    pub fn bytes(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    /// Whether a document wrote the value that has this span.
    pub fn is_stated(self) -> bool {
        self.file != FileId::NONE
    }

    pub fn or(self, fallback: Self) -> Self {
        if self.is_stated() { self } else { fallback }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    Error,
    Warning,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    pub span: Span,
    pub message: String,
    /// A few words to stand under the source line.
    pub label: Option<String>,
    pub help: String,
    /// A second place that explains the first.
    pub related: Option<(Span, String)>,
}

impl Diagnostic {
    pub fn new(span: Span, message: impl Into<String>, help: impl Into<String>) -> Self {
        Self { span, message: message.into(), label: None, help: help.into(), related: None }
    }

    pub fn label(self, label: impl Into<String>) -> Self {
        Self { label: Some(label.into()), ..self }
    }

    pub fn related(self, span: Span, note: impl Into<String>) -> Self {
        Self { related: span.is_stated().then(|| (span, note.into())), ..self }
    }
}

/// Every problem of one run.
#[derive(Debug, Default)]
pub struct Diagnostics {
    errors: Tally,
    warnings: Tally,
    /// Places that hold a secret, which no excerpt may show.
    secrets: Vec<Span>,
}

#[derive(Debug, Default)]
struct Tally {
    kept: Vec<Diagnostic>,
    more: usize,
}

impl Diagnostics {
    pub fn error(&mut self, diagnostic: Diagnostic) {
        self.report(Severity::Error, || diagnostic);
    }

    /// Builds the diagnostic only if it will be shown, since finding a suggestion can be slow.
    pub fn report(&mut self, severity: Severity, build: impl FnOnce() -> Diagnostic) {
        let tally = if severity == Severity::Error { &mut self.errors } else { &mut self.warnings };
        if tally.kept.len() == MOST_SHOWN {
            tally.more += 1;
            return;
        }
        let diagnostic = build();
        // One mistake under an anchor or in a variable is met once per use.
        let repeats = |kept: &Diagnostic| kept.span == diagnostic.span && kept.message == diagnostic.message;
        if !tally.kept.iter().any(repeats) {
            tally.kept.push(diagnostic);
        }
    }

    /// Keeps what stands at `span` out of every excerpt.
    pub fn hide(&mut self, span: Span) {
        self.secrets.push(span);
    }

    pub fn append(&mut self, other: Self) {
        self.secrets.extend(other.secrets);
        self.errors.more += other.errors.more;
        self.warnings.more += other.warnings.more;
        for (severity, kept) in [(Severity::Error, other.errors.kept), (Severity::Warning, other.warnings.kept)] {
            for diagnostic in kept {
                self.report(severity, || diagnostic);
            }
        }
    }

    pub fn count(&self, severity: Severity) -> usize {
        let tally = if severity == Severity::Error { &self.errors } else { &self.warnings };
        tally.kept.len() + tally.more
    }

    pub fn has_errors(&self) -> bool {
        !self.errors.kept.is_empty()
    }

    /// The problems to show in full, in the order of their places. Errors take the room first.
    pub fn shown(&self) -> Vec<(Severity, &Diagnostic)> {
        let errors = self.errors.kept.iter().map(|diagnostic| (Severity::Error, diagnostic));
        let warnings = self.warnings.kept.iter().map(|diagnostic| (Severity::Warning, diagnostic));
        let mut shown: Vec<_> = errors.chain(warnings).take(MOST_SHOWN).collect();
        shown.sort_by_key(|(_, diagnostic)| diagnostic.span);
        shown
    }

    /// Those that are shown, a line each, for a reader that is no terminal.
    pub fn lines(&self, sources: &SourceMap) -> Vec<String> {
        let line = |(severity, problem): (_, &Diagnostic)| {
            let kind = if severity == Severity::Error { "" } else { "warning: " };
            let place = self.excerpt(sources, problem.span).map(|at| format!("line {}: ", at.line));
            format!("{}{kind}{}; {}", place.unwrap_or_default(), problem.message, problem.help)
        };
        self.shown().into_iter().map(line).collect()
    }

    /// The source line at `span`, safe to print.
    pub fn excerpt(&self, sources: &SourceMap, span: Span) -> Option<Excerpt> {
        Excerpt::new(sources, span, &self.secrets)
    }
}
