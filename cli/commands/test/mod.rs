mod junit;
mod reading;
mod verdict;

use std::collections::BTreeMap;
use std::fs;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use clap::Args;
use futures_util::{StreamExt, stream};
use osaurus_applier::Request;
use osaurus_planner::Plan;
use osaurus_runtime::testing::{self, Ending, Live, Recording, Recordings, Suite};
use osaurus_schema::keys::TestCase;
use osaurus_schema::{Diagnostics, name, text};
use osaurus_store::Snapshot;

use self::reading::Subject;
use self::verdict::Verdict;
use crate::arguments::{SandboxArgs, seconds, tool_pattern};
use crate::context::{Context, is_interactive};
use crate::documents::{DocumentArgs, Read};
use crate::failure::{Failure, Outcome};
use crate::files;
use crate::pins::PinArgs;
use crate::problems::Problems;
use crate::progress::Spinner;
use crate::signals::unless_interrupted;
use crate::{change, output, prompt};

#[derive(Args, Debug)]
#[expect(clippy::struct_excessive_bools, clippy::doc_markdown, reason = "flags, and their help")]
pub(crate) struct TestArgs {
    #[command(flatten)]
    documents: DocumentArgs,

    /// Run only the tests whose name holds this text
    #[arg(long, value_name = "TEXT")]
    filter: Option<String>,

    /// Also save what models and tools answer, for --replay
    #[arg(long, conflicts_with = "replay")]
    record: bool,

    /// Answer from the recordings: start nothing, and use no key or network
    #[arg(long)]
    replay: bool,

    /// Where the recordings are [default: recordings/NAME beside the first FILE, named after the last]
    #[arg(long, value_name = "DIR")]
    recordings: Option<PathBuf>,

    /// With --record, delete the recordings of tests that are gone
    #[arg(long, requires = "record")]
    prune: bool,

    /// Also write the results as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,

    /// Do not ask, and run what would be high-risk to apply
    #[arg(short, long)]
    yes: bool,

    /// Approve calls of this tool in advance; the name may end in `*`
    #[arg(long, value_name = "TOOL", value_parser = tool_pattern)]
    allow: Vec<String>,

    /// How many tests run at once
    #[arg(short, long, value_name = "N", default_value = "4")]
    jobs: NonZero<usize>,

    /// The longest that one test may take
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,

    #[command(flatten)]
    pins: PinArgs,

    #[command(flatten)]
    sandbox: SandboxArgs,
}

/// What every case of one command shares.
struct Runner<'a> {
    suite: Suite,
    /// `None` in a replay.
    live: Option<Live>,
    recordings: &'a Recordings,
    records: bool,
}

impl TestArgs {
    pub(crate) fn run(self, context: &Context) -> Outcome {
        let (started, mut problems) = (Instant::now(), Problems::default());
        let subject = Subject::open(&self)?;
        let (document, has_git_skills, lockfile) = if self.replay {
            subject.recall(&mut problems).map(|(document, has_git_skills)| (document, has_git_skills, None))?
        } else {
            let Read { document, lockfile, .. } = subject.fetch(&self, context, &mut problems)?;
            (document, lockfile.is_some(), lockfile)
        };
        let all: Vec<_> = document.tests().collect();
        let request = Request::from(document.clone());
        let alone = context.applier().plan(&request, &Snapshot::default(), &mut problems.diagnostics);
        let alone = alone.map_err(|error| problems.explain(error))?.plan;
        problems.report()?;

        let cases = self.choose(&all)?;
        let live = (!self.replay).then(|| self.go_live(context, &request, &alone, &mut problems)).transpose()?;
        if self.record && has_git_skills {
            self.pins.keep(lockfile.as_ref())?;
            subject.keep_git_skills(&document)?;
        }
        if live.is_some() && is_interactive() {
            output::note(&format!("running {} live", text::count(cases.len(), "test")));
        }
        let runner = Runner { suite: Suite::new(&alone)?, live, recordings: &subject.recordings, records: self.record };
        let verdicts = context.with_runtime(async |_| unless_interrupted(runner.run_all(&cases, self.jobs)).await)?;
        if self.record || self.replay {
            // What looks left over may be the only recording of a test that was renamed.
            let has_recording = |case: &TestCase| subject.recordings.path(&case.name()).is_ok_and(|it| it.exists());
            let is_complete = || verdicts.iter().all(Verdict::has_answer) && all.iter().all(has_recording);
            let leftovers = subject.recordings.leftovers(all.iter().map(TestCase::name), has_git_skills);
            tidy(&leftovers, self.prune && is_complete())?;
        }
        output::print(&verdict::summary(&verdicts, all.len() - cases.len(), self.replay))?;
        if let Some(path) = &self.junit {
            write(
                path,
                &junit::report(subject.title(), &verdicts, started.elapsed())
                    .map_err(|it| Failure::cannot_write(path, &it))?,
            )?;
        }
        Ok(verdict::status(&verdicts))
    }

    fn choose<'a>(&self, all: &'a [TestCase]) -> Outcome<Vec<&'a TestCase>> {
        if all.is_empty() {
            let hint = "add one, as in `tests: [{name: greets, prompt: Hello, expect: {contains: [Hello]}}]`";
            return Err(Failure::new("the document has no tests", hint));
        }
        let filter = self.filter.as_deref().unwrap_or_default();
        let wanted = name::fold(filter);
        let chosen: Vec<_> = all.iter().filter(|case| name::fold(&case.name()).contains(wanted.as_str())).collect();
        if chosen.is_empty() {
            let names: Vec<_> = all.iter().map(TestCase::name).collect();
            let hint = format!("the document has {}", text::some_of(&names, 10));
            return Err(Failure::new(format!("no test's name holds `{}`", text::one_line(filter)), hint));
        }
        Ok(chosen)
    }

    /// A live run starts the document's programs and sends its secrets, so it needs the consent that an apply would.
    fn go_live(&self, context: &Context, request: &Request, alone: &Plan, problems: &mut Problems) -> Outcome<Live> {
        if !self.yes {
            let snapshot = context.applier().observe()?;
            let applied = context.applier().plan(request, &snapshot, &mut Diagnostics::default());
            let applied = applied.map_err(|error| problems.explain(error))?.plan;
            seek_consent(&testing::risks(&snapshot.state, &applied, &alone.after))?;
        }
        let mut live = Live::new(&context.data_folder, &context.environment)?;
        (live.allow, live.placement, live.timeout) = (self.allow.clone(), self.sandbox.placement(), self.timeout);
        Ok(live)
    }
}

/// Names the recordings of tests that are gone, or deletes them.
fn tidy(leftovers: &[PathBuf], deletes: bool) -> Outcome<()> {
    let shown: Vec<_> = leftovers.iter().map(|path| path.display()).collect();
    if deletes {
        for path in leftovers {
            let failed =
                |error| Failure::new(format!("cannot delete {}: {error}", path.display()), "delete it by hand");
            fs::remove_file(path).map_err(failed)?;
            output::note(&format!("deleted {}", path.display()));
        }
    } else if !leftovers.is_empty() {
        output::warn(&format!(
            "no test has {}; `--record --prune` deletes such recordings once every test has its own",
            text::some_of(&shown, 5)
        ));
    }
    Ok(())
}

fn seek_consent(risks: &[String]) -> Outcome<()> {
    if risks.is_empty() {
        return Ok(());
    }
    let list = change::list_risks(risks);
    if !is_interactive() {
        let hint = "read the document, then repeat the command with `--yes`; `--replay` needs none";
        return Err(Failure::new(format!("this document would be high-risk to apply, so no test was run{list}"), hint));
    }
    output::tell(&format!("This document would be high-risk to apply:{list}\n"));
    if prompt::confirm("Run its tests anyway?")? { Ok(()) } else { Err(Failure::new("cancelled; no test was run", "")) }
}

impl Runner<'_> {
    /// Prints each verdict as soon as those before it are in.
    async fn run_all(&self, cases: &[&TestCase], jobs: NonZero<usize>) -> Outcome<Vec<Verdict>> {
        let running = cases.iter().enumerate().map(|(place, case)| async move { (place, self.run(case).await) });
        let mut running = stream::iter(running).buffer_unordered(jobs.get());
        let (mut verdicts, mut early) = (Vec::new(), BTreeMap::new());
        let spinner = Spinner::among_results(&format!("Running {}", text::count(cases.len(), "test")));
        while let Some((place, verdict)) = running.next().await {
            early.insert(place, verdict);
            spinner.say(&format!("{} of {} done", verdicts.len() + early.len(), cases.len()));
            while let Some(verdict) = early.remove(&verdicts.len()) {
                verdict.print()?;
                verdicts.push(verdict);
            }
            // A replay never waits, and Ctrl-C is heard only in a wait.
            tokio::task::yield_now().await;
        }
        Ok(verdicts)
    }

    async fn run(&self, case: &TestCase) -> Verdict {
        let started = Instant::now();
        let mut trial = match &self.live {
            Some(live) => self.suite.run(case, live).await,
            None => match self.recordings.read(&case.name()) {
                Ok(recording) => self.suite.replay(case, recording).await,
                Err(error) => return Verdict::broken(case, &error.into()),
            },
        };
        match &trial.ending {
            _ if !self.records => {}
            Ending::Answer(_, recording) => {
                if let Err(failure) = self.save(case, recording.as_ref()) {
                    return Verdict::broken(case, &failure);
                }
                trial.warnings.extend((!trial.unmet.is_empty()).then(|| "it was recorded as it failed".into()));
            }
            _ => trial.warnings.push("it gave no answer, so any earlier recording stays".into()),
        }
        Verdict::of(case, trial, started.elapsed())
    }

    fn save(&self, case: &TestCase, recording: Option<&Recording>) -> Outcome<()> {
        let garbled =
            || Failure::new("a secret is a word that recordings need", "give it a value that is no plain word");
        let yaml = recording.ok_or_else(garbled)?.to_yaml()?;
        write(&self.recordings.path(&case.name())?, &yaml)
    }
}

fn write(path: &Path, content: &str) -> Outcome<()> {
    files::make_room(path)?;
    files::write_file(path, content)
}
