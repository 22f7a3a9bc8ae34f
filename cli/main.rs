//! The `osaurus` command. Only this crate prints, reads the environment, or decides an exit code.

mod arguments;
mod attachment;
mod change;
mod checklist;
mod commands;
mod confirmation;
mod context;
mod conversation;
mod documents;
mod failure;
mod files;
mod frontend;
mod output;
mod pins;
mod problems;
mod progress;
mod prompt;
mod schemas;
mod signals;
mod table;

use std::process::ExitCode;

use clap::Parser;

use crate::commands::Arguments;
use crate::failure::Status;

/// A large plan makes many small allocations, where this is markedly quicker than the system's allocator.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    let status = match Arguments::try_parse() {
        Ok(arguments) => arguments.run().unwrap_or_else(failure::Failure::report),
        // clap's own code for bad usage is 2, which a script would read as drift.
        Err(usage) => {
            let _ = usage.print();
            if usage.use_stderr() { Status::Failed } else { Status::Done }
        }
    };
    ExitCode::from(status as u8)
}
