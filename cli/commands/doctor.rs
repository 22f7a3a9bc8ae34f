use std::collections::HashMap;
use std::fmt::Write;
use std::time::Duration;

use anstyle::Style;
use clap::Args;
use osaurus_runtime::checks::{Area, Check, Progress, Verdict};
use osaurus_schema::text;
use osaurus_server::http::Presence;
use serde_json::json;

use crate::context::Context;
use crate::failure::{Outcome, Status};
use crate::output::{self, BOLD, CYAN, DIM, GREEN, RED, YELLOW};
use crate::progress::Spinner;
use crate::signals::unless_interrupted;

/// Of one area's good lines, and of its bad ones.
const MOST_LINES: usize = 20;
const MOST_NAMES: usize = 5;
const MOST_OUTPUT_LINES: usize = 8;

#[derive(Args, Debug)]
pub(crate) struct DoctorArgs {
    /// Print every finding as JSON
    #[arg(long)]
    json: bool,

    /// How long each provider or server may take
    #[arg(long, value_name = "SECONDS", default_value_t = 30, value_parser = clap::value_parser!(u64).range(1..=600))]
    timeout: u64,
}

impl DoctorArgs {
    pub(crate) fn run(self, context: &Context) -> Outcome {
        let is_serving = Presence::find(&context.data_folder).is_ok_and(|server| server.is_some());
        let (spinner, limit) = (Spinner::start("Checking"), Duration::from_secs(self.timeout));
        let show = |progress: &Progress| {
            let waiting_for = text::some_of(&progress.waiting_for, 3);
            spinner.say(&format!("{} of {} checked: {waiting_for}", progress.done, progress.total));
        };
        let checks = context.with_runtime(async |runtime| {
            unless_interrupted(async { Ok(runtime.check(limit, is_serving, &show).await) }).await
        });
        drop(spinner);
        let checks = checks?;
        let worst = checks.iter().map(|check| check.status).filter(|it| *it != Verdict::Skipped).max();
        if self.json {
            output::print_json(&json!({"status": worst, "checks": checks}))?;
        } else {
            let areas = checks.chunk_by(|a, b| a.area == b.area).map(area);
            output::print(&format!("{}\n{}\n", areas.collect::<String>(), summary(&checks)))?;
        }
        Ok(match worst {
            Some(Verdict::Failed) => Status::Failed,
            Some(Verdict::NeedsSetup) => Status::NeedsSetup,
            _ => Status::Done,
        })
    }
}

/// Entries with the same finding share a line, and the worst come first.
fn area(checks: &[Check]) -> String {
    let (mut groups, mut positions) = (Vec::<Vec<&Check>>::new(), HashMap::new());
    for check in checks {
        let position =
            *positions.entry((check.status, &check.detail, &check.fix, &check.error_output)).or_insert(groups.len());
        groups.resize_with(groups.len().max(position + 1), Vec::new);
        groups[position].push(check);
    }
    groups.sort_by_key(|group| std::cmp::Reverse(group[0].status));
    let title = match checks[0].area {
        Area::Store => "Store",
        Area::Vault => "Vault",
        Area::Sandbox => "Sandbox",
        Area::Providers => "Providers",
        Area::McpServers => "MCP servers",
        Area::SearchProviders => "Search providers",
        Area::Agents => "Agents",
        Area::Automations => "Automations",
    };
    let bold = output::paint(BOLD);
    let mut page = format!("{bold}{title}{bold:#}\n");
    for alike in groups.chunk_by(|a, b| a[0].status == b[0].status) {
        let (shown, rest) = alike.split_at(alike.len().min(MOST_LINES));
        page.extend(shown.iter().map(|group| finding(group)));
        if !rest.is_empty() {
            let count: usize = rest.iter().map(Vec::len).sum();
            let _ = writeln!(page, "  {} and {count} more, which `--json` lists", mark(rest[0][0].status));
        }
    }
    page
}

fn finding(group: &[&Check]) -> String {
    let (Check { status, detail, fix, error_output, .. }, dim, cyan) =
        (group[0], output::paint(DIM), output::paint(CYAN));
    let names: Vec<_> = group.iter().filter_map(|check| check.name.as_deref()).collect();
    let names = if names.is_empty() { String::new() } else { text::some_of(&names, MOST_NAMES) + ": " };
    let mut lines = format!("  {} {}{}\n", mark(*status), text::one_line(&names), text::one_line(detail));
    for line in &error_output[error_output.len().saturating_sub(MOST_OUTPUT_LINES)..] {
        let _ = writeln!(lines, "      {dim}| {}{dim:#}", text::one_line(line));
    }
    if let Some(fix) = fix {
        let _ = writeln!(lines, "      {cyan}fix:{cyan:#} {}", text::one_line(fix));
    }
    lines
}

fn mark(status: Verdict) -> String {
    let (mark, style): (char, Style) = match status {
        Verdict::Ok => ('✓', GREEN),
        Verdict::Skipped => ('-', DIM),
        Verdict::Warning => ('?', YELLOW),
        Verdict::NeedsSetup => ('!', YELLOW),
        Verdict::Failed => ('✗', RED),
    };
    let style = output::paint(style);
    format!("{style}{mark}{style:#}")
}

fn summary(checks: &[Check]) -> String {
    let words = [
        (Verdict::Failed, "failed", "failed"),
        (Verdict::NeedsSetup, "needs setup", "need setup"),
        (Verdict::Warning, "warning", "warnings"),
        (Verdict::Ok, "passed", "passed"),
    ];
    let counts = words.into_iter().filter_map(|(status, one, many)| {
        let count = checks.iter().filter(|check| check.status == status).count();
        (count > 0).then(|| format!("{count} {}", if count == 1 { one } else { many }))
    });
    counts.collect::<Vec<_>>().join(", ") + "."
}
