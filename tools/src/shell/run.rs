//! `shell_run`, and the limits that every command is held to.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;
use std::rc::Rc;
use std::time::Duration;

use osaurus_schema::text::count;
use osaurus_store::Environment;
use schemars::JsonSchema;
use serde::Deserialize;

use super::job::{Job, Language, Mode, SET_ASIDE};
use super::station::{Background, Setting, StartError};
use crate::boundary::real_path;
use crate::sandbox::SandboxError;
use crate::{ToolError, Typed};

pub(super) const LONGEST_SILENCE: Duration = Duration::from_mins(10);

/// One agent's commands, for one prompt.
pub struct Shell<'a> {
    pub environment: &'a Environment,
    pub data_folder: &'a Path,
    pub setting: Setting,
    pub background: &'a Background,
    pub most_commands: u32,
    /// How many it has run.
    pub commands: Cell<u32>,
    /// Held by the running command, since a reply's later commands expect its earlier ones to be done.
    pub turn: tokio::sync::Mutex<()>,
    /// Told when the sandbox cannot start, which only the user can mend.
    pub on_no_sandbox: Box<dyn Fn(&SandboxError) + 'a>,
    pub warn: Box<dyn Fn(&str) + 'a>,
}

impl Shell<'_> {
    pub(super) async fn run(&self, job: Job) -> Result<String, ToolError> {
        if self.commands.get() >= self.most_commands {
            return Err(ToolError::Failed(format!(
                "you have run {}, the most for one prompt (`sandbox.max_commands_per_turn`). Tell the user what is left.",
                count(self.most_commands as usize, "command")
            )));
        }
        self.commands.update(|commands| commands + 1);
        let _turn = self.turn.lock().await;
        let report = async {
            let station = match self.background.station(&self.setting.home) {
                Some(station) => station,
                None => Rc::new(self.setting.start(self.environment, self.data_folder)?),
            };
            if matches!(job.mode, Mode::Background { .. }) {
                self.background.keep(&self.setting, &station);
            }
            Ok(station.run(job).await?)
        };
        let report = report.await.unwrap_or_else(|error: StartError| {
            if let StartError::Sandbox(error) = &error {
                (self.on_no_sandbox)(error);
            }
            Err(error.to_string())
        });
        let report = report.map_err(ToolError::Failed)?;
        report[SET_ASIDE].as_str().into_iter().for_each(&self.warn);
        Ok(report.to_string())
    }
}

impl fmt::Debug for Shell<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Shell").field("setting", &self.setting).finish_non_exhaustive()
    }
}

#[derive(Debug)]
pub struct ShellRun<'a> {
    pub shell: Rc<Shell<'a>>,
    pub allows_background: bool,
}

/// Run a shell command in your folder. It gets no input, and whatever it started ends with it.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Arguments {
    command: String,
    /// Stop it after this many seconds without output. Default and most: 600.
    timeout: Option<u64>,
    /// Leave it running, with its output in a log file. Later commands can `tail` that, use its ports and `kill` it.
    background: Option<bool>,
}

impl Typed for ShellRun<'_> {
    const NAME: &'static str = "shell_run";
    type Arguments = Arguments;

    async fn run(&self, Arguments { command, timeout, background }: Arguments) -> Result<String, ToolError> {
        let mode = if background == Some(true) {
            if !self.allows_background {
                return Err(ToolError::Failed(
                    "`sandbox.background_process_enabled` is off. Run it in the foreground.".into(),
                ));
            }
            let id = uuid::Uuid::new_v4().as_fields().0;
            Mode::Background { log: real_path(&self.shell.setting.home).join("logs").join(format!("{id:08x}.log")) }
        } else {
            let silence = timeout.filter(|&seconds| seconds > 0).map_or(LONGEST_SILENCE, Duration::from_secs);
            Mode::Foreground { silence: silence.min(LONGEST_SILENCE) }
        };
        self.shell.run(Job { language: Language::Shell, script: command, variables: BTreeMap::new(), mode }).await
    }
}
