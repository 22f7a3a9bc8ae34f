//! One command, from its start to its report.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::time::Duration;

use osaurus_store::Environment;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::io::AsyncReadExt;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use super::output::{self, Excerpt};
use crate::process::{Pipes, Process, Program};

const MOST_IN_BACKGROUND: usize = 8;
/// How long the pipes are read after the command has ended, should something that got away still hold them.
const DRAIN: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(super) enum Language {
    #[default]
    Shell,
    Python,
    Node,
}

impl Language {
    /// The programs that run it, best first, and the option that comes before the script.
    fn interpreters(self) -> (&'static [&'static str], &'static str) {
        match self {
            Self::Shell if cfg!(windows) => (&["pwsh", "powershell"], "-Command"),
            Self::Shell => (&["bash", "sh", "/bin/sh"], "-c"),
            Self::Python => (&["python3", "python"], "-c"),
            Self::Node => (&["node"], "-e"),
        }
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Job {
    pub(super) language: Language,
    pub(super) script: String,
    /// Besides those that every command gets.
    pub(super) variables: BTreeMap<String, String>,
    pub(super) mode: Mode,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Mode {
    /// It is stopped after this long without output.
    Foreground {
        silence: Duration,
    },
    Background {
        log: PathBuf,
    },
}

/// The call's result, or why the command did not start.
pub(super) type Report = Result<Value, String>;

/// The key in a result that tells what was renamed to protect the user's git.
pub(super) const SET_ASIDE: &str = "set_aside";

/// Starts jobs in one folder, with one environment.
#[derive(Debug)]
pub(super) struct Runner {
    environment: Environment,
    folder: PathBuf,
    background: RefCell<JoinSet<()>>,
}

impl Runner {
    pub(super) fn new(variables: impl IntoIterator<Item = (String, String)>, folder: PathBuf) -> Self {
        let environment = Environment { variables: variables.into_iter().collect(), ..Environment::default() };
        Self { environment, folder, background: RefCell::default() }
    }

    /// Dropping the future ends a command in the foreground. One in the background ends with the runner.
    pub(super) async fn run(&self, job: Job) -> Report {
        let (program, cwd) = (self.program(&job)?, self.folder.to_string_lossy());
        let start = || {
            Process::start(&program).map_err(|error| match error.kind() {
                io::ErrorKind::ArgumentListTooLong => {
                    "the command is too long. Write it to a file, and run that.".into()
                }
                _ => format!("the command cannot start: {error}"),
            })
        };
        match job.mode {
            Mode::Foreground { silence } => {
                let (process, pipes) = start()?;
                let (mut stdout, mut stderr) = (Excerpt::default(), Excerpt::default());
                let keep = |bytes: &[u8], is_error| if is_error { stderr.push(bytes) } else { stdout.push(bytes) };
                let status = follow(process, pipes, silence, keep).await;
                let code = status.and_then(exit_code);
                let mut report =
                    json!({"stdout": stdout.text(), "stderr": stderr.text(), "exit_code": code, "cwd": cwd});
                if status.is_none() {
                    report["stopped"] = format!("it wrote nothing for {} s", silence.as_secs()).into();
                }
                Ok(report)
            }
            Mode::Background { .. } if self.in_background() >= MOST_IN_BACKGROUND => {
                Err(format!("{MOST_IN_BACKGROUND} background processes are running, which is the most. `kill` one."))
            }
            Mode::Background { log } => {
                let mut file = create(&log).map_err(|error| format!("cannot create {}: {error}", log.display()))?;
                let (process, pipes) = start()?;
                let report =
                    json!({"pid": process.id(), "log_file": log.to_string_lossy(), "cwd": cwd, "background": true});
                self.background.borrow_mut().spawn(async move {
                    // A full disk loses the log, but should not stop the process.
                    let status =
                        follow(process, pipes, Duration::MAX, |bytes, _| drop(output::log(&mut file, bytes))).await;
                    let code = status.and_then(exit_code).unwrap_or_default();
                    let _ = output::log(&mut file, format!("[ended with exit code {code}]\n").as_bytes());
                });
                Ok(report)
            }
        }
    }

    fn in_background(&self) -> usize {
        let mut tasks = self.background.borrow_mut();
        while tasks.try_join_next().is_some() {}
        tasks.len()
    }

    fn program(&self, job: &Job) -> Result<Program, String> {
        let variables: BTreeMap<_, _> =
            self.environment.variables.clone().into_iter().chain(job.variables.clone()).collect();
        let (names, option) = job.language.interpreters();
        let find = |name: &&str| Program::find(name, variables.clone(), Some(self.folder.clone()), &self.environment);
        let program = names.iter().find_map(find).ok_or_else(|| format!("{} is not installed.", names[0]))?;
        Ok(Program { arguments: vec![option.into(), job.script.as_str().into()], ..program })
    }
}

fn create(log: &Path) -> io::Result<File> {
    log.parent().map_or(Ok(()), fs::create_dir_all)?;
    File::create_new(log)
}

/// Passes on what it writes, and whether to standard error, until it ends or falls silent, which gives `None`.
/// All that it started is ended then too.
async fn follow(
    mut process: Process,
    Pipes { input, mut output, mut errors }: Pipes,
    silence: Duration,
    mut keep: impl FnMut(&[u8], bool),
) -> Option<ExitStatus> {
    drop(input);
    let (mut written, mut is_open) = ([vec![0; 8192], vec![0; 8192]], [true; 2]);
    // Takes one piece from either pipe, or gives `false` when both have closed.
    let mut take = async || {
        let [for_output, for_errors] = &mut written;
        let (pipe, length) = tokio::select! {
            length = output.read(for_output), if is_open[0] => (0, length.unwrap_or(0)),
            length = errors.read(for_errors), if is_open[1] => (1, length.unwrap_or(0)),
            else => return false,
        };
        is_open[pipe] = length > 0;
        keep(&written[pipe][..length], pipe == 1);
        true
    };
    let status = loop {
        tokio::select! {
            biased;
            status = process.wait() => break status.ok(),
            true = take() => {}
            () = sleep(silence) => break None,
        }
    };
    process.end().await;
    let _ = timeout(DRAIN, async { while take().await {} }).await;
    status
}

/// As a shell reports it, which is 128 and the signal's number for a command that was killed.
fn exit_code(status: ExitStatus) -> Option<i32> {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return Some(128 + signal);
    }
    status.code()
}
