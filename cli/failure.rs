//! How a command ends.

use osaurus_applier::ApplyError;
use osaurus_runtime::RunError;
use osaurus_runtime::mcp::ServerError;
use osaurus_runtime::pairing::LinkError;
use osaurus_runtime::testing::RecordingError;
use osaurus_runtime::web::managed::ContainerError;
use osaurus_schema::export::WriteError;
use osaurus_server::http::ServeError;
use osaurus_sources::FileError;
use osaurus_sources::git::GitError;
use osaurus_sources::skill::SkillError;
use osaurus_sources::template::TemplateError;
use osaurus_store::automations::Status as RunStatus;
use osaurus_store::backup::BackupError;
use osaurus_store::{SecretError, StoreError};
use serde::Serialize;

use crate::output;

/// The exit codes, which scripts rely on. In JSON, it is how a run ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Status {
    #[default]
    #[serde(rename = "completed")]
    Done = 0,
    Failed = 1,
    Drift = 2,
    NeedsSetup = 3,
    EndedShort = 4,
    Interrupted = 130,
}

impl From<RunStatus> for Status {
    fn from(status: RunStatus) -> Self {
        match status {
            RunStatus::Running | RunStatus::Completed | RunStatus::Skipped => Self::Done,
            RunStatus::Failed => Self::Failed,
            RunStatus::NeedsSetup => Self::NeedsSetup,
            RunStatus::EndedShort => Self::EndedShort,
            RunStatus::Interrupted => Self::Interrupted,
        }
    }
}

pub(crate) type Outcome<T = Status> = Result<T, Failure>;

/// What went wrong, and what to try.
#[derive(Debug)]
pub(crate) struct Failure {
    pub(crate) message: String,
    pub(crate) hint: String,
    pub(crate) status: Status,
}

impl Failure {
    pub(crate) fn new(message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { message: message.into(), hint: hint.into(), status: Status::Failed }
    }

    pub(crate) fn cancelled() -> Self {
        Self::new("cancelled; nothing was written", "")
    }

    pub(crate) fn cannot_write(path: &std::path::Path, error: &std::io::Error) -> Self {
        Self::new(format!("cannot write {}: {error}", path.display()), "check that its folder exists and has room")
    }

    pub(crate) fn report(self) -> Status {
        output::error(&self.message, &self.hint);
        self.status
    }
}

macro_rules! from_errors_with_hints {
    ($($error:ty),+) => {$(
        impl From<$error> for Failure {
            fn from(error: $error) -> Self {
                Self::new(error.to_string(), error.hint())
            }
        }
    )+};
}

from_errors_with_hints!(
    ApplyError,
    BackupError,
    ContainerError,
    RecordingError,
    FileError,
    GitError,
    LinkError,
    SecretError,
    ServeError,
    SkillError,
    StoreError,
    TemplateError
);

impl From<RunError> for Failure {
    fn from(error: RunError) -> Self {
        Self { status: error.status().into(), ..Self::new(error.to_string(), error.hint()) }
    }
}

impl From<ServerError> for Failure {
    fn from(error: ServerError) -> Self {
        RunError::Server(Box::new(error)).into()
    }
}

impl From<WriteError> for Failure {
    fn from(error: WriteError) -> Self {
        Self::new(error.to_string(), "try `--format json`, and report this as a bug")
    }
}

impl From<serde_json::Error> for Failure {
    fn from(error: serde_json::Error) -> Self {
        Self::new(format!("could not write JSON: {error}"), "report this as a bug")
    }
}
