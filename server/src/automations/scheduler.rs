//! From a job that may be due to its run: the lock, a place, and the claim.

use std::time::Duration;

use jiff::Timestamp;
use osaurus_runtime::Runtime;
use osaurus_runtime::mcp::Placement;
use osaurus_store::automations::{Lock, Run, Status};
use osaurus_store::{Store, StoreError};
use tokio::sync::Semaphore;

use super::job::Kind;
use super::run::{Task, UnderWay};
use super::{Job, JobError, Report, schedule, wake_up, watcher};

/// The runs at a time, over all processes.
const PLACES: usize = 2;
/// The folders that one process looks at together.
const LOOKOUTS: usize = 16;
const LOCK_RETRY: Duration = Duration::from_millis(100);

pub(super) struct Scheduler<'a> {
    pub(super) runtime: &'a Runtime,
    pub(super) placement: Placement,
    pub(super) report: &'a dyn Fn(Report),
    pub(super) under_way: &'a UnderWay,
    /// These two keep jobs in order, and keep a thousand that wait from holding a thousand files open.
    runs: Semaphore,
    pub(super) lookouts: Semaphore,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Cause {
    Due,
    ByHand,
}

/// What became of a job's attempt to start.
pub(super) enum Claim {
    Nothing,
    Skipped(String),
    Run(Task),
}

/// Is reported if a run is dropped before its end.
struct LastWords<'a>(Option<Report>, &'a dyn Fn(Report));

impl Drop for LastWords<'_> {
    fn drop(&mut self) {
        self.0.take().into_iter().for_each(self.1);
    }
}

impl<'a> Scheduler<'a> {
    pub(super) fn new(
        runtime: &'a Runtime,
        placement: Placement,
        under_way: &'a UnderWay,
        report: &'a dyn Fn(Report),
    ) -> Self {
        Self { runtime, placement, report, under_way, runs: Semaphore::new(PLACES), lookouts: Semaphore::new(LOOKOUTS) }
    }

    pub(super) fn now(&self) -> Result<Timestamp, StoreError> {
        self.runtime.environment().now()
    }

    /// Quick enough to ask of every job each second.
    pub(super) fn needs_attention(&self, job: &Job) -> Result<bool, StoreError> {
        let Some(store) = self.runtime.store()? else { return Ok(false) };
        match &job.kind {
            Kind::Schedule(times) => schedule::is_due(store, job, times, self.now()?),
            Kind::Watcher { .. } => Ok(job.off_reason().is_none()),
            Kind::WakeUp { .. } => wake_up::is_due(store, job, self.now()?, self.report),
            Kind::Off => Ok(false),
        }
    }

    /// Runs `job` if it is due. Gives how long to leave it alone, or `None` after an error, which it reports.
    pub(super) async fn attend(&self, job: &Job) -> Option<Duration> {
        let attended = async {
            let Some(store) = self.runtime.store()? else { return Ok(Duration::ZERO) };
            if let Some(rest) = watcher::rest_unless_due(self, store, job).await? {
                return Ok(rest);
            }
            let _turn = self.runs.acquire().await;
            if let Some(_lock) = store.lock_job(&job.id)?
                && self.needs_attention(job)?
            {
                self.start(store, job, Cause::Due).await?;
            }
            Ok(Duration::ZERO)
        };
        attended.await.map_err(|error| (self.report)(Report::problem(Some(job.title()), &error))).ok()
    }

    pub(super) async fn run_now(&self, job: &Job) -> Result<String, JobError> {
        let off = |reason: &str| JobError::Off { name: job.name.clone(), reason: reason.into() };
        job.off_reason().map_or(Ok(()), |reason| Err(off(&reason)))?;
        let store = self.runtime.store()?.ok_or_else(|| off("it is gone"))?;
        let _lock = loop {
            match store.lock_job(&job.id)? {
                Some(lock) => break lock,
                None if store.recorded_runs(&job.id, Some(1))?.iter().any(|run| run.status == Status::Running) => {
                    return Err(JobError::Running(job.name.clone()));
                }
                // Somebody is only looking at its folder.
                None => tokio::time::sleep(LOCK_RETRY).await,
            }
        };
        watcher::catch_up(self, job).await?;
        self.start(store, job, Cause::ByHand).await?.ok_or_else(|| match job.kind {
            Kind::WakeUp { .. } => JobError::NotBooked(job.name.clone()),
            _ => off("it was turned off just now"),
        })
    }

    /// Gives the answer, unless nothing ran. The caller has the job's lock.
    async fn start(&self, store: &Store, job: &Job, cause: Cause) -> Result<Option<String>, StoreError> {
        store.close_dead_runs(&job.id)?;
        // Nothing is claimed before there is a place, so a process that is killed while it waits loses no run.
        let _place = self.place(store, job).await?;
        let transaction = store.write()?;
        let Some(job) = job.reread(self.runtime, store)? else { return Ok(None) };
        let now = self.now()?;
        let claim = match &job.kind {
            Kind::Schedule(times) => schedule::claim(store, &transaction, &job, times, cause, now)?,
            Kind::Watcher { folder, .. } => watcher::claim(store, &transaction, &job, folder, cause, now)?,
            Kind::WakeUp { .. } => wake_up::claim(store, &transaction, &job, cause, now)?,
            Kind::Off => Claim::Nothing,
        };
        let (run, task) = match claim {
            Claim::Nothing => return transaction.commit().map(|()| None),
            Claim::Skipped(reason) => (Run::skipped(now, reason), None),
            Claim::Run(task) => (Run::starting(now), Some(task)),
        };
        let number = transaction.add_run(&job.id, job.agent_id(), &run)?;
        transaction.commit()?;
        let Some(task) = task else {
            (self.report)(Report::Ended { job: job.title(), run });
            return Ok(None);
        };
        let interrupted = Report::Ended { job: job.title(), run: Run { status: Status::Interrupted, ..run.clone() } };
        let mut last_words = LastWords(Some(interrupted), self.report);
        let answer = Box::pin(self.perform(store, &job, task, number, run)).await;
        last_words.0 = None;
        answer.map(Some)
    }

    async fn place(&self, store: &Store, job: &Job) -> Result<Lock, StoreError> {
        let mut news = Some(Report::Waiting { job: job.title() });
        loop {
            if let Some(place) = store.take_place(PLACES)? {
                return Ok(place);
            }
            news.take().into_iter().for_each(self.report);
            tokio::time::sleep(LOCK_RETRY).await;
        }
    }
}
