//! Child processes, which get a minimal environment and never outlive this one.

mod lifeline;
mod program;

use std::io::{self, ErrorKind::BrokenPipe};
use std::process::{ExitStatus, Stdio};
use std::sync::Arc;
use std::time::Duration;

use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::time::timeout;

use self::lifeline::Lifeline;
pub use self::program::Program;
pub(crate) use self::program::{CERTIFICATE_VARIABLES, is_proxy_variable, search_path};
use crate::sandbox::{Guard, Walls};

/// How long a program may take to end by itself once its input is closed.
const GRACE: Duration = Duration::from_secs(1);

/// A running program. Dropping this ends it, and everything that it started.
#[derive(Debug)]
pub(crate) struct Process {
    child: Child,
    lifeline: Lifeline,
    guard: Option<Arc<Guard>>,
}

#[derive(Debug)]
pub(crate) struct Pipes {
    pub(crate) input: ChildStdin,
    pub(crate) output: ChildStdout,
    pub(crate) errors: ChildStderr,
}

impl Process {
    pub(crate) fn start(program: &Program) -> io::Result<(Self, Pipes)> {
        let (mut process, errors) = Self::start_with_input(program, Stdio::piped())?;
        let (input, output) = process.child.stdin.take().zip(process.child.stdout.take()).ok_or(BrokenPipe)?;
        Ok((process, Pipes { input, output, errors }))
    }

    /// Gives its error output alone.
    pub(crate) fn start_with_input(program: &Program, input: Stdio) -> io::Result<(Self, ChildStderr)> {
        let mut command = Command::new(&program.path);
        let (walls, guard) = program.walls.as_ref().map(Walls::raise).unwrap_or_default();
        command.args(walls).args(&program.arguments).env_clear().envs(&program.variables);
        command.stdin(input).stdout(Stdio::piped()).stderr(Stdio::piped());
        if let Some(folder) = &program.folder {
            command.current_dir(folder);
        }
        let (mut child, lifeline) = Lifeline::spawn(&mut command, guard.as_deref())?;
        let errors = child.stderr.take().ok_or(BrokenPipe)?;
        Ok((Self { child, lifeline, guard }, errors))
    }

    pub(crate) fn id(&self) -> Option<u32> {
        self.child.id()
    }

    /// Sets aside what a sandboxed program has made for the user's git to run, and says so. Its end sets aside too.
    pub(crate) fn check_folder(&self) -> Vec<String> {
        self.guard.iter().flat_map(|guard| guard.set_aside()).collect()
    }

    /// Waits for the program itself, and not for what it started.
    pub(crate) async fn wait(&mut self) -> io::Result<ExitStatus> {
        self.child.wait().await
    }

    /// Returns once it is gone; what it started follows at once. Close its input first, so that it can end in good order.
    pub(crate) async fn end(mut self) {
        let has_ended = timeout(GRACE, self.child.wait()).await.is_ok();
        let _ = timeout(3 * GRACE, self.lifeline.cut(has_ended)).await;
    }
}
