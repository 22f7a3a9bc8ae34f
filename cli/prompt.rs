//! Questions for the person at the terminal.

use std::io;

use osaurus_schema::text;
use secrecy::SecretString;

use crate::failure::{Failure, Outcome};
use crate::output::{self, BOLD};

pub(crate) fn unanswered(error: &io::Error) -> Failure {
    Failure::new(format!("cannot read the answer: {error}"), "nothing was changed; try again")
}

/// One line, or `None` at the end of input.
pub(crate) fn line(question: &str) -> Outcome<Option<String>> {
    output::tell(&format!("{BOLD}{}{BOLD:#} ", text::one_line(question)));
    let mut answer = String::new();
    let length = io::stdin().read_line(&mut answer).map_err(|error| unanswered(&error))?;
    Ok((length > 0).then(|| answer.trim().to_owned()))
}

/// Anything but yes is no.
pub(crate) fn confirm(question: &str) -> Outcome<bool> {
    Ok(line(&format!("{question} [y/N]"))?.is_some_and(|answer| ["y", "yes"].contains(&answer.to_lowercase().as_str())))
}

/// Like [`confirm`], but Enter alone is yes.
pub(crate) fn offer(question: &str) -> Outcome<bool> {
    let answer = line(&format!("{question} [Y/n]"))?;
    Ok(answer.is_some_and(|answer| ["", "y", "yes"].contains(&answer.to_lowercase().as_str())))
}

/// A value that is not shown as it is typed, or `None` if it is left empty.
pub(crate) fn hidden(question: &str) -> Outcome<Option<SecretString>> {
    let typed =
        rpassword::prompt_password(format!("{} ", text::one_line(question))).map_err(|error| unanswered(&error))?;
    Ok(Some(typed.trim()).filter(|typed| !typed.is_empty()).map(SecretString::from))
}
