use std::io::{self, IsTerminal};

use clap::Subcommand;
use osaurus_schema::{SecretRef, text};
use secrecy::SecretString;

use crate::context::{Context, is_interactive};
use crate::failure::{Failure, Outcome};
use crate::table::Listing;
use crate::{output, prompt};

#[derive(Debug, Subcommand)]
#[command(defer = true)]
pub(crate) enum Command {
    /// Store a value, read from standard input or a hidden prompt
    Set {
        /// `credential:KEY`, `keychain:SERVICE/ACCOUNT`, or `env:NAME` or `file:PATH` for the vault's copy
        #[arg(value_name = "REF")]
        reference: String,
        /// Taken only to refuse it without repeating it
        #[arg(hide = true, allow_hyphen_values = false)]
        value: Vec<String>,
    },
    /// Delete a stored value
    Delete {
        #[arg(value_name = "REF")]
        reference: String,
    },
    /// List references and their users, never their values
    List(Listing),
}

impl Command {
    pub(crate) fn run(self, context: &Context) -> Outcome {
        let applier = context.applier();
        match self {
            Self::Set { value, .. } if !value.is_empty() => {
                let hint = "pipe it in, or leave it out to be asked; a command line is visible to other users";
                Err(Failure::new("a secret's value is not taken as an argument", hint))
            }
            Self::Set { reference, .. } => {
                let reference = parse(&reference)?;
                applier.set_secret(&reference, &read_value(&reference)?)?;
                output::done(&format!("{reference}: stored"))
            }
            Self::Delete { reference } => {
                let reference = parse(&reference)?;
                if !applier.delete_secret(&reference)? {
                    return Err(Failure::new(
                        format!("nothing is stored for {reference}"),
                        "`osaurus secret list` shows what is",
                    ));
                }
                output::done(&format!("{reference}: deleted"))
            }
            Self::List(listing) => listing.print(
                &applier.list_secrets()?,
                ["REFERENCE", "IN VAULT", "USED BY"],
                |secret| {
                    [
                        secret.reference.to_string(),
                        if secret.in_vault { "yes" } else { "no" }.into(),
                        text::some_of(&secret.users, 5),
                    ]
                },
                "No secrets are stored or referred to.",
            ),
        }
    }
}

/// The argument may be the secret itself, so the error does not repeat it.
pub(super) fn parse(reference: &str) -> Outcome<SecretRef> {
    reference.parse().map_err(|expected| Failure::new("that is not a secret reference", format!("{expected}")))
}

/// Stores what the person at the terminal types, unless they skip it.
pub(super) fn ask(context: &Context, reference: &SecretRef) -> Outcome<()> {
    if let Some(value) = prompt::hidden(&format!("Value for {reference} (hidden; Enter to skip):"))? {
        context.applier().set_secret(reference, &value)?;
        output::done(&format!("{reference}: stored"))?;
    }
    Ok(())
}

fn read_value(reference: &SecretRef) -> Outcome<SecretString> {
    let value = if is_interactive() {
        prompt::hidden(&format!("Value for {reference} (hidden):"))?
    } else if io::stdin().is_terminal() {
        None
    } else {
        let piped = osaurus_sources::read_text(io::stdin(), "standard input")?;
        Some(piped.trim()).filter(|value| !value.is_empty()).map(SecretString::from)
    };
    value.ok_or_else(|| {
        Failure::new("no value was given; nothing was stored", "pipe it to standard input, or type it on a terminal")
    })
}
