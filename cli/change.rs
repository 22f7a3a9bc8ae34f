//! The way from a plan to a written store that every changing command shares: confirm, commit, report.

use std::fmt::Write;

use clap::{Args, ValueEnum};
use osaurus_applier::{ActionResult, ActionStatus, Applied, ApplyError, Consent, Planned, Refusal, Report, Request};
use osaurus_planner::{ActionKind, render};
use osaurus_schema::{SecretRef, Section, text};
use osaurus_store::{Origin, Snapshot};
use serde::Serialize;
use serde_json::Value;

use crate::confirmation::Confirmation;
use crate::context::{Context, is_interactive};
use crate::failure::{Failure, Outcome, Status};
use crate::output::{self, GREEN, YELLOW};
use crate::problems::Problems;
use crate::prompt;

/// A refusal lists this many risks. The plan has them all.
const MOST_RISKS_SHOWN: usize = 50;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub(crate) enum ResultFormat {
    #[default]
    Text,
    Json,
}

#[derive(Args, Clone, Copy, Debug)]
pub(crate) struct ChangeArgs {
    /// Do not ask, and accept high-risk changes
    #[arg(short, long)]
    yes: bool,

    /// Print the plan, and write nothing
    #[arg(long)]
    dry_run: bool,

    /// How to print the result
    #[arg(long, value_enum, default_value_t)]
    format: ResultFormat,
}

/// One change on its way to the store.
pub(crate) struct Change<'a> {
    pub(crate) context: &'a Context,
    pub(crate) arguments: ChangeArgs,
    pub(crate) take_over: bool,
    pub(crate) problems: Problems,
    /// Where the document was fetched from, which JSON output then names.
    pub(crate) source: Option<Value>,
}

/// A plan that may be written.
pub(crate) struct Agreed {
    planned: Planned,
    pub(crate) consent: Consent,
    was_shown: bool,
}

impl From<Confirmation> for ChangeArgs {
    fn from(Confirmation { yes, dry_run }: Confirmation) -> Self {
        Self { yes, dry_run, format: ResultFormat::Text }
    }
}

impl ChangeArgs {
    pub(crate) fn is_dry_run(self) -> bool {
        self.dry_run
    }

    pub(crate) fn is_json(self) -> bool {
        self.format == ResultFormat::Json
    }

    /// For a command with flags of its own that imply `--dry-run` or `--format json`.
    pub(crate) fn with(self, dry_run: bool, json: bool) -> Self {
        Self { dry_run: self.dry_run || dry_run, format: if json { ResultFormat::Json } else { self.format }, ..self }
    }

    /// Whether the command goes ahead, or only looks, without asking.
    pub(crate) fn is_unasked(self) -> bool {
        self.yes || self.dry_run
    }

    pub(crate) fn start(self, context: &Context) -> Change<'_> {
        Change { context, arguments: self, take_over: false, problems: Problems::default(), source: None }
    }
}

impl Change<'_> {
    pub(crate) fn apply(mut self, request: &Request, snapshot: &Snapshot, origin: impl FnOnce() -> Origin) -> Outcome {
        let planned = self.plan(request, snapshot)?;
        if self.arguments.dry_run {
            return self.show(&planned).map(|()| Status::Done);
        }
        let mut agreed = self.confirm(planned, snapshot)?;
        if is_interactive() {
            ask_for_keys(&agreed.planned, &mut agreed.consent)?;
        }
        let applied = self.commit(request, agreed, snapshot, origin)?;
        Ok(if applied.plan.setup.is_empty() { Status::Done } else { Status::NeedsSetup })
    }

    pub(crate) fn plan(&mut self, request: &Request, snapshot: &Snapshot) -> Outcome<Planned> {
        let planned = self.context.applier().plan(request, snapshot, &mut self.problems.diagnostics);
        let planned = planned.map_err(|error| self.refuse(error, snapshot))?;
        self.problems.report().map(|()| planned)
    }

    /// Prints the plan as the result of a dry run.
    pub(crate) fn show(&self, planned: &Planned) -> Outcome<()> {
        match self.arguments.format {
            ResultFormat::Text => output::print(&render::text(&planned.plan, output::stdout_has_colour())),
            ResultFormat::Json => self.print_json(&render::json(&planned.plan)),
        }
    }

    pub(crate) fn confirm(&mut self, planned: Planned, snapshot: &Snapshot) -> Outcome<Agreed> {
        let (yes, was_shown) = (self.arguments.yes, is_interactive() && !planned.plan.is_empty());
        if was_shown {
            output::tell(&render::text(&planned.plan, output::stderr_has_colour()));
        }
        let reviewed = was_shown && !yes;
        let consent = Consent { high_risk: yes || was_shown, take_over: self.take_over, reviewed, secrets: Vec::new() };
        // There is no point in asking about a plan that would be refused anyway.
        let planned = consent.admit(planned).map_err(|error| self.refuse(error, snapshot))?;
        if reviewed && !prompt::confirm("Apply these changes?")? {
            return Err(Failure::cancelled());
        }
        Ok(Agreed { planned, consent, was_shown })
    }

    pub(crate) fn commit(
        &mut self,
        request: &Request,
        Agreed { planned, consent, was_shown }: Agreed,
        snapshot: &Snapshot,
        origin: impl FnOnce() -> Origin,
    ) -> Outcome<Applied> {
        let applied = self.context.applier().commit(request, planned, &consent, origin);
        let applied = applied.map_err(|error| self.refuse(error, snapshot))?;
        applied.warnings.iter().for_each(|warning| output::warn(warning));
        // A result reads the same for a deletion, and a log may be all that anybody sees of it.
        let deleted = applied.plan.actions.iter().filter(|action| action.kind == ActionKind::Delete);
        let deleted: Vec<_> = deleted.map(|action| &action.target).collect();
        if request.goal.prunes() && !was_shown && !deleted.is_empty() {
            output::note(&format!("--prune deleted {}", text::some_of(&deleted, MOST_RISKS_SHOWN)));
        }
        // The store is written, so a failure to say so must not look like a failure to apply.
        if let Err(failure) = self.print_results(&applied.report(), was_shown) {
            output::warn(&failure.message);
        }
        Ok(applied)
    }

    fn print_results(&self, report: &Report, was_plan_shown: bool) -> Outcome<()> {
        if self.arguments.is_json() {
            return self.print_json(report);
        }
        if !was_plan_shown {
            report.notes.iter().for_each(|note| output::note(note));
        }
        output::print(&describe_results(report, output::stdout_has_colour()))
    }

    fn print_json(&self, result: &impl Serialize) -> Outcome<()> {
        let Some(source) = &self.source else { return output::print_json(result) };
        let mut result = serde_json::to_value(result)?;
        result["source"] = source.clone();
        output::print_json(&result)
    }

    fn refuse(&mut self, error: ApplyError, snapshot: &Snapshot) -> Failure {
        let Some(refusal) = Refusal::of(&error, snapshot.basis.revision) else { return self.problems.explain(error) };
        if self.arguments.is_json()
            && let Err(failure) = self.print_json(&refusal)
        {
            return failure;
        }
        Failure::new(error.to_string() + &list_risks(&refusal.risks), error.hint())
    }
}

/// The lines that follow a refusal's first.
pub(crate) fn list_risks(risks: &[String]) -> String {
    let more = risks.len().checked_sub(MOST_RISKS_SHOWN + 1).map(|more| format!("and {} more", more + 1));
    let shown = risks.iter().take(MOST_RISKS_SHOWN).chain(&more);
    shown.fold(String::new(), |list, risk| list + "\n  ! " + &text::one_line(risk))
}

/// Asks for each missing key of a provider with `set_api_key`.
fn ask_for_keys(planned: &Planned, consent: &mut Consent) -> Outcome<()> {
    for setup in planned.plan.setup.iter().filter(|setup| setup.target.section == Section::Providers.key()) {
        let own = SecretRef::Credential(setup.target.name.clone());
        if setup.needs.iter().any(|need| need.secret.as_ref() == Some(&own))
            && let Some(key) = prompt::hidden(&format!("API key for {} (hidden; Enter to skip):", setup.target.name))?
        {
            consent.secrets.push((own, key));
        }
    }
    Ok(())
}

/// A line for each result, and one that sums them up.
pub(crate) fn describe_results(report: &Report, has_colour: bool) -> String {
    let mut out = String::new();
    for ActionResult { target, status, message } in &report.results {
        let (style, sign, label) = match status {
            ActionStatus::Done => (GREEN, '✓', ""),
            ActionStatus::NeedsUserAction => (YELLOW, '!', "needs setup: "),
        };
        let style = if has_colour { style } else { anstyle::Style::new() };
        let _ = writeln!(out, "{style}{sign}{style:#} {}", text::one_line(&format!("{target}: {label}{message}")));
    }
    let done = match report.change_count {
        0 => "No changes.".into(),
        count => format!("Applied {} as revision {}.", text::count(count, "change"), report.revision),
    };
    let _ = match report.results.iter().filter(|result| result.status != ActionStatus::Done).count() {
        0 => writeln!(out, "{done}"),
        1 => writeln!(out, "{done} 1 needs setup."),
        count => writeln!(out, "{done} {count} need setup."),
    };
    out
}
