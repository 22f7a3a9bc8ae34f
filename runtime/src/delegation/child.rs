//! One child's run: the same loop as its parent's, in a conversation of its own that is not kept.

use std::path::PathBuf;
use std::time::Instant;

use osaurus_models::Message;
use osaurus_schema::text;
use osaurus_store::Holds;
use serde::Serialize;

use super::Team;
use crate::compaction::Window;
use crate::transcript::Transcript;
use crate::turn::Turn;
use crate::worker::{Reporter, seconds_since};
use crate::{Event, Profile, RunError, Target};

pub(crate) const LONGEST_SUMMARY: usize = 8000;
const INSTRUCTIONS: &str = "Another agent has handed you this task. You cannot ask it questions. It sees only your last \
                            reply, so make that a short, complete account of the result.";

/// What returns to the parent.
#[derive(Debug, Serialize)]
#[serde(tag = "kind", rename = "spawn_result")]
pub(super) struct Report {
    #[serde(skip_serializing_if = "Option::is_none")]
    agent: Option<String>,
    model: String,
    pub(super) summary: String,
    iterations: u64,
    elapsed_seconds: f64,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    artifact_paths: Vec<PathBuf>,
}

impl Team<'_> {
    /// Waits for a free place, then runs the child to its end. Dropping the future stops it.
    pub(super) async fn spawn(&self, target: Target, input: String) -> Result<Report, RunError> {
        let _place = self.places.acquire().await;
        let (run, started) = (self.parent.run, Instant::now());
        let reporter = run.next_child(target.name());
        reporter.event(Event::Spawned { input: &input });
        let report = async {
            let mut profile = run.runtime.child_profile(&target, self.parent.profile, run.redactor)?;
            run.options.remote.iter().for_each(|remote| remote.restrict(&mut profile));
            if profile.custom_agent().is_some() {
                profile.instructions = format!("{}\n\n{INSTRUCTIONS}", profile.instructions).trim().into();
            }
            self.work(&profile, reporter, input, started).await
        };
        let report = report.await;
        reporter.returned(report.as_ref().map(|report| report.summary.as_str()), started);
        report
    }

    async fn work(
        &self,
        profile: &Profile,
        reporter: Reporter<'_>,
        input: String,
        started: Instant,
    ) -> Result<Report, RunError> {
        let (parent, budgets) = (self.parent, self.budgets);
        let worker = parent.child(profile, reporter, budgets.rounds, budgets.calls, budgets.output_tokens);
        if profile.model().provider.is_paired() {
            // Somebody else's agent can say whatever a web page can.
            parent.hold(Holds { web_content: true, private_data: false })?;
        }
        let (mut transcript, mut window) = (Transcript::unsaved(Vec::new()), Window::default());
        let mut turn = Turn::new(&worker, &mut transcript, &mut window);
        let result = parent.run.within(budgets.time, turn.answer(Message::user(input))).await;
        let outcome = turn.finish(result);
        // What it shared before it failed is still the user's.
        parent.artifacts.borrow_mut().extend_from_slice(&outcome.artifacts);
        outcome.error.map_or(Ok(()), Err)?;
        Ok(Report {
            agent: profile.custom_agent().map(|agent| agent.name().into()),
            model: profile.model().full_name(),
            summary: text::shorten(outcome.text.trim(), LONGEST_SUMMARY).into(),
            iterations: outcome.spent.requests,
            elapsed_seconds: seconds_since(started),
            artifact_paths: outcome.artifacts,
        })
    }
}
