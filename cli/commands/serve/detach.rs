//! Leaving a server behind.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::{env, fs};

use osaurus_schema::text;
use osaurus_server::http::Presence;
use osaurus_store::{create_private_folder, private_file};

use super::ServeArgs;
use crate::context::Context;
use crate::failure::{Failure, Outcome, Status};
use crate::output;

const LOG: &str = "server.log";
/// A longer log is set aside at the next start.
const LONGEST_LOG: u64 = 1 << 20;

impl ServeArgs {
    /// Starts this same command again, and waits for the line that it prints once it answers.
    pub(super) fn detach(&self, context: &Context) -> Outcome {
        let log = context.data_folder.join(LOG);
        let logged = || fs::metadata(&log).map_or(0, |log| log.len());
        if logged() > LONGEST_LOG {
            let _ = fs::rename(&log, log.with_extension("old.log"));
        }
        let logged_before = usize::try_from(logged()).unwrap_or_default();
        let start = || {
            create_private_folder(&context.data_folder)?;
            let mut command = Command::new(env::current_exe()?);
            command.args(env::args_os().skip(1)).arg("--detached");
            command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(private_file().append(true).open(&log)?);
            #[cfg(windows)]
            cut_loose(&mut command)?;
            let (mut child, mut line) = (command.spawn()?, String::new());
            child.stdout.take().map(|stdout| BufReader::new(stdout).read_line(&mut line)).transpose()?;
            line.is_empty().then(|| child.wait()).transpose().map(|_| line)
        };
        let failed = |error| Failure::new(format!("cannot start the server: {error}"), "try `--foreground`");
        let line = start().map_err(failed)?;
        if !line.is_empty() {
            output::note(&format!("`osaurus key` prints its access key, and its log is {}", log.display()));
            return output::print(&line).map(|()| Status::Done);
        }
        // Another `serve` may have been quicker.
        if let Some(running) = Presence::find(&context.data_folder)? {
            return self.accept(&running);
        }
        let log = fs::read_to_string(&log).map_err(failed)?;
        output::tell(&text::printable(log.get(logged_before..).unwrap_or(&log)));
        Ok(Status::Failed)
    }
}

/// Lets the server outlive the console, and keeps our own streams from it. A child inherits every handle that it may,
/// so a script that reads our output would wait for the server to end. A copy of a handle is not inherited.
#[cfg(windows)]
fn cut_loose(command: &mut Command) -> std::io::Result<()> {
    use std::io;
    use std::os::windows::process::CommandExt;

    use filedescriptor::FileDescriptor;
    use filedescriptor::StdioDescriptor::{Stderr, Stdin, Stdout};

    const DETACHED_PROCESS: u32 = 0x8;
    command.creation_flags(DETACHED_PROCESS);
    // Two streams may share a handle, so none is closed until all are copied.
    let originals = [
        FileDescriptor::redirect_stdio(&io::stdin(), Stdin),
        FileDescriptor::redirect_stdio(&io::stdout(), Stdout),
        FileDescriptor::redirect_stdio(&io::stderr(), Stderr),
    ];
    originals.into_iter().try_for_each(|original| original.map(drop)).map_err(io::Error::other)
}
