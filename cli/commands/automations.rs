use std::cell::{Cell, RefCell};

use clap::{Args, Subcommand};
use jiff::tz::TimeZone;
use osaurus_runtime::Runtime;
use osaurus_schema::text;
use osaurus_server::automations::{self, Job, JobError, Overview, Report};
use osaurus_store::automations::{Run, Status as RunStatus};

use crate::arguments::SandboxArgs;
use crate::context::Context;
use crate::failure::{Failure, Outcome, Status};
use crate::output;
use crate::progress::Spinner;
use crate::signals::unless_interrupted;
use crate::table::{Listing, local_time};

#[derive(Args, Debug)]
#[command(args_conflicts_with_subcommands = true)]
pub(crate) struct AutomationsArgs {
    #[command(subcommand)]
    command: Option<Command>,

    #[command(flatten)]
    listing: Listing,
}

#[derive(Debug, Subcommand)]
#[command(defer = true)]
enum Command {
    /// List them, each with its next run and its last
    List(Listing),
    /// Run one now, as it would run by itself, and print the answer
    Run {
        /// An automation, or an agent that has a wake-up booked
        name: String,
        #[command(flatten)]
        sandbox: SandboxArgs,
    },
    /// Run those that are due, and wait for them. For cron: it prints nothing unless something ran
    Tick {
        /// Print what happens as JSON Lines
        #[arg(long)]
        json: bool,
        #[command(flatten)]
        sandbox: SandboxArgs,
    },
    /// List the latest runs of one
    History {
        /// An automation, or an agent that has had wake-ups
        name: String,
        #[command(flatten)]
        listing: Listing,
    },
    /// Cancel the wake-up that an agent has booked
    Cancel { agent: String },
}

impl AutomationsArgs {
    pub(crate) fn run(self, context: &Context) -> Outcome {
        context.with_runtime(async |runtime| match self.command.unwrap_or(Command::List(self.listing)) {
            Command::List(listing) => list(runtime, listing),
            Command::Run { name, sandbox } => unless_interrupted(Box::pin(run(runtime, &name, sandbox))).await,
            Command::Tick { json, sandbox } => unless_interrupted(Box::pin(tick(runtime, json, sandbox))).await,
            Command::History { name, listing } => history(runtime, &name, listing),
            Command::Cancel { agent } => {
                output::done(&format!("Cancelled the wake-up of {}.", Job::cancel_wake_up(runtime, &agent)?))
            }
        })
    }
}

impl From<JobError> for Failure {
    fn from(error: JobError) -> Self {
        let status = if matches!(error, JobError::Folder(_)) { Status::NeedsSetup } else { Status::Failed };
        Self { status, ..Self::new(error.to_string(), error.hint()) }
    }
}

fn list(runtime: &Runtime, listing: Listing) -> Outcome {
    let (all, now) = (Overview::all(runtime)?, runtime.environment().now()?);
    let row = |it: &Overview| {
        let next = match (&it.off, it.next_run) {
            (Some(reason), _) => format!("off: {reason}"),
            (_, Some(time)) if time <= now => "due".into(),
            // The schedule beside it may name another zone.
            (_, Some(time)) => {
                format!("{} {}", local_time(time), TimeZone::system().to_offset_info(time).abbreviation())
            }
            (_, None) if it.waiting_changes > 0 => format!("{} unhandled", text::count(it.waiting_changes, "change")),
            (_, None) if it.kind == "folder" => "on a change".into(),
            (_, None) => "none".into(),
        };
        let [last, conversation, outcome] = it.last_run.as_ref().map_or(["never", "-", "-"].map(String::from), run_row);
        [it.name.clone(), it.agent.clone().unwrap_or("-".into()), it.when.clone(), next, last, conversation, outcome]
    };
    let headings = ["NAME", "AGENT", "WHEN", "NEXT RUN", "LAST RUN", "CONVERSATION", "OUTCOME"];
    listing.print(&all, headings, row, "There are no automations. Add one under `automations` in a document.")
}

fn history(runtime: &Runtime, name: &str, listing: Listing) -> Outcome {
    let job = Job::named(runtime, name)?;
    let runs = runtime.store()?.map(|store| store.runs(&job.id, None)).transpose()?.unwrap_or_default();
    let none = format!("{} has not run yet.", text::one_line(&job.name));
    listing.print(&runs, ["STARTED", "CONVERSATION", "OUTCOME"], run_row, &none)
}

fn run_row(run: &Run) -> [String; 3] {
    let words = run.status.words();
    let outcome = run.message.as_ref().map_or(words.into(), |message| format!("{words}: {message}"));
    [local_time(run.started), run.conversation_id.clone().unwrap_or("-".into()), outcome]
}

async fn run(runtime: &Runtime, name: &str, sandbox: SandboxArgs) -> Outcome {
    let (ended, _spinner) = (RefCell::new(None), Spinner::among_results(&format!("Running {name}")));
    let report = |report| match report {
        Report::Ended { run, .. } => drop(ended.replace(Some(run))),
        Report::Warning { message, .. } => output::warn(&message),
        report => output::note(&report.to_string()),
    };
    let answer = automations::run_now(runtime, sandbox.placement(), &Job::named(runtime, name)?, &report).await?;
    if !answer.trim().is_empty() {
        output::print(&format!("{}\n", text::printable(answer.trim_end())))?;
    }
    match ended.into_inner() {
        Some(Run { status, message: Some(message), hint, .. }) => {
            Err(Failure { status: status.into(), message, hint: hint.unwrap_or_default() })
        }
        _ => Ok(Status::Done),
    }
}

/// Ends with the status of the first run that did not complete.
async fn tick(runtime: &Runtime, json: bool, sandbox: SandboxArgs) -> Outcome {
    let (first_failure, output_failure) = (Cell::new(Status::Done), RefCell::new(Ok(())));
    let report = |report: Report| {
        let status = match &report {
            Report::Ended { run, .. } => run.status,
            Report::Problem { needs_setup: true, .. } => RunStatus::NeedsSetup,
            Report::Problem { .. } => RunStatus::Failed,
            _ => RunStatus::Running,
        };
        first_failure.update(|first| if first == Status::Done { status.into() } else { first });
        if let Err(failure) = show(&report, status.into(), json) {
            *output_failure.borrow_mut() = Err(failure);
        }
    };
    automations::tick(runtime, sandbox.placement(), &report).await?;
    output_failure.into_inner().map(|()| first_failure.get())
}

/// What went wrong goes to standard error, so that cron can be left to mail only that.
fn show(report: &Report, status: Status, json: bool) -> Outcome<()> {
    let line = text::one_line(&report.to_string()).into_owned();
    match report {
        _ if json => return output::print(&text::json_line(report)?),
        Report::Waiting { .. } | Report::Started { .. } => {}
        Report::Warning { .. } => output::warn(&line),
        _ if status != Status::Done => output::error(&line, ""),
        _ => return output::print(&format!("{line}\n")),
    }
    Ok(())
}
