//! A spinner on standard error while work goes on, where that is a terminal.

use std::io::{self, IsTerminal};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle, WeakProgressBar};
use osaurus_schema::text;

static SHOWN: Mutex<Option<WeakProgressBar>> = Mutex::new(None);

/// It leaves the screen when it is dropped. Nothing may be asked while it lives.
pub(crate) struct Spinner(Option<ProgressBar>);

impl Spinner {
    pub(crate) fn start(doing: &str) -> Self {
        let spinner = Self(io::stderr().is_terminal().then(|| {
            let style = ProgressStyle::with_template("{spinner:.cyan} {wide_msg:.dim}");
            let bar = ProgressBar::new_spinner().with_style(style.unwrap_or_else(|_| ProgressStyle::default_spinner()));
            bar.enable_steady_tick(Duration::from_millis(90));
            *shown() = Some(bar.downgrade());
            bar
        }));
        spinner.say(doing);
        spinner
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
