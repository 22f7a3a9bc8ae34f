//! Results go to standard output, and everything else to standard error.

use std::io::{self, ErrorKind, Write};
use std::path::Path;

use anstream::{AutoStream, ColorChoice};
use anstyle::{AnsiColor, Style};
use osaurus_schema::text;
use serde::Serialize;

use crate::failure::{Failure, Outcome, Status};
use crate::progress;

pub(crate) const BOLD: Style = Style::new().bold();
pub(crate) const DIM: Style = Style::new().dimmed();
pub(crate) const GREEN: Style = AnsiColor::Green.on_default();
pub(crate) const YELLOW: Style = AnsiColor::Yellow.on_default();
pub(crate) const RED: Style = AnsiColor::Red.on_default();
pub(crate) const CYAN: Style = AnsiColor::Cyan.on_default();

pub(crate) fn stdout_has_colour() -> bool {
    AutoStream::choice(&io::stdout()) != ColorChoice::Never
}

pub(crate) fn stderr_has_colour() -> bool {
    AutoStream::choice(&io::stderr()) != ColorChoice::Never
}

/// `style`, if standard output shows colour.
pub(crate) fn paint(style: Style) -> Style {
    if stdout_has_colour() { style } else { Style::new() }
}

/// Writes a result, whose untrusted parts are already printable. A reader that has left is no failure.
pub(crate) fn print(result: &str) -> Outcome<()> {
    let mut stdout = AutoStream::always(io::stdout().lock());
    match progress::above(|| stdout.write_all(result.as_bytes()).and_then(|()| stdout.flush())) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(Failure::cannot_write(Path::new("the output"), &error))
        }
        _ => Ok(()),
    }
}

/// Ends a command with the one line that says what it did.
pub(crate) fn done(result: &str) -> Outcome {
    let green = paint(GREEN);
    print(&format!("{green}✓{green:#} {}\n", text::one_line(result))).map(|()| Status::Done)
}

pub(crate) fn print_json(value: &impl Serialize) -> Outcome<()> {
    print(&text::json(value)?)
}

/// Writes to standard error, without its styles where that shows no colour.
pub(crate) fn tell(message: &str) {
    // In one write, which the stream would split at each style.
    let message = if stderr_has_colour() { message.into() } else { anstream::adapter::strip_str(message).to_string() };
    progress::above(|| {
        let mut stderr = AutoStream::always(io::stderr().lock());
        // There is nowhere left to report a failure.
        let _ = stderr.write_all(message.as_bytes()).and_then(|()| stderr.flush());
    });
}

/// Like [`tell`], but on a terminal a long line breaks between words and goes on indented.
pub(crate) fn say(message: &str) {
    let Some((terminal_size::Width(width), _)) = terminal_size::terminal_size_of(io::stderr()) else {
        return tell(message);
    };
    let fit = |line: &str| {
        let indent = " ".repeat(line.len() - line.trim_start().len() + 2);
        wrap(line, width.into(), "", &indent).join("\n")
    };
    tell(&message.split('\n').map(fit).collect::<Vec<_>>().join("\n"));
}

/// The rows of one line, which may hold styles.
pub(crate) fn wrap(line: &str, width: usize, first_indent: &str, later_indent: &str) -> Vec<String> {
    // First fit never moves a word that is already on the screen.
    let options = textwrap::Options::new(width)
        .initial_indent(first_indent)
        .subsequent_indent(later_indent)
        .wrap_algorithm(textwrap::WrapAlgorithm::FirstFit)
        .word_separator(textwrap::WordSeparator::AsciiSpace)
        .word_splitter(textwrap::WordSplitter::NoHyphenation);
    textwrap::wrap(&line.replace('\t', "    "), options).into_iter().map(String::from).collect()
}

pub(crate) fn note(message: &str) {
    say(&format!("{CYAN}note:{CYAN:#} {}\n", text::one_line(message)));
}

pub(crate) fn warn(message: &str) {
    say(&format!("{YELLOW}warning:{YELLOW:#} {}\n", text::one_line(message)));
}

pub(crate) fn error(message: &str, hint: &str) {
    let label = RED.bold();
    say(&format!("{label}error:{label:#} {}\n", text::printable(message)));
    if !hint.is_empty() {
        say(&format!("  {CYAN}help:{CYAN:#} {}\n", text::printable(hint)));
    }
}
