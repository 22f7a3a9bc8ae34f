//! A spinner on standard error while work goes on, where that is a terminal.

use std::io::{self, IsTerminal};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use console::{Term, is_dumb};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle, TermLike, WeakProgressBar};
use osaurus_schema::text;

static SHOWN: Mutex<Option<WeakProgressBar>> = Mutex::new(None);

/// It leaves the screen when it is dropped. Nothing may be asked while it lives.
pub(crate) struct Spinner(Option<ProgressBar>);

impl Spinner {
    pub(crate) fn start(doing: &str) -> Self {
        let spinner = Self((io::stderr().is_terminal() && !is_dumb()).then(|| {
            let style = ProgressStyle::with_template("{spinner:.cyan} {wide_msg:.dim}");
            let target = ProgressDrawTarget::term_like_with_hz(Box::new(Narrower(Term::stderr())), 20);
            let bar = ProgressBar::with_draw_target(None, target)
                .with_style(style.unwrap_or_else(|_| ProgressStyle::default_spinner()));
            bar.enable_steady_tick(Duration::from_millis(90));
            *shown() = Some(bar.downgrade());
            bar
        }));
        spinner.say(doing);
        spinner
    }

    /// For work that prints results meanwhile. A pipe's reader would print them after the spinner is drawn again.
    pub(crate) fn among_results(doing: &str) -> Self {
        if io::stdout().is_terminal() { Self::start(doing) } else { Self(None) }
    }

    pub(crate) fn say(&self, doing: &str) {
        self.0.iter().for_each(|bar| bar.set_message(text::one_line(doing).into_owned()));
    }
}

impl Drop for Spinner {
    fn drop(&mut self) {
        self.0.iter().for_each(ProgressBar::finish_and_clear);
    }
}

pub(crate) fn while_showing<T>(doing: &str, work: impl FnOnce() -> T) -> T {
    let _spinner = Spinner::start(doing);
    work()
}

/// Lets `write` put whole lines above the spinner, if there is one.
pub(crate) fn above<T>(write: impl FnOnce() -> T) -> T {
    let bar = shown().as_ref().and_then(WeakProgressBar::upgrade).filter(|bar| !bar.is_finished());
    match bar {
        Some(bar) => bar.suspend(write),
        None => write(),
    }
}

fn shown() -> MutexGuard<'static, Option<WeakProgressBar>> {
    SHOWN.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The spinner's line is padded to the terminal's width. An echoed `^C` would wrap, and the wrong line be cleared.
#[derive(Debug)]
struct Narrower(Term);

macro_rules! passed_on {
    ($($name:ident($($argument:ident: $type:ty)?)),+) => {$(
        fn $name(&self $(, $argument: $type)?) -> io::Result<()> {
            self.0.$name($($argument)?)
        }
    )+};
}

impl TermLike for Narrower {
    fn width(&self) -> u16 {
        self.0.size().1.saturating_sub(4).max(1)
    }

    passed_on!(
        move_cursor_up(rows: usize), move_cursor_down(rows: usize), move_cursor_right(columns: usize),
        move_cursor_left(columns: usize), write_line(line: &str), write_str(text: &str), clear_line(), flush()
    );
}
