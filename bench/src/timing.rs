//! Timing whole processes with hyperfine.

use std::fs;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use crate::job::Job;
use crate::lab::Lab;
use crate::programs::HYPERFINE;
use crate::report::Figure;

/// The jobs take turns this often, so that a busy moment slows all of them alike.
const ROUNDS: usize = 15;
/// About how long a turn lasts, unless one run takes longer.
const TURN: Duration = Duration::from_millis(100);
/// A job that has used this much time sits out the remaining rounds, once it has made `FEWEST_RUNS`.
const ENOUGH_SECONDS: f64 = 12.0;
const FEWEST_RUNS: usize = 3;

/// One command's part of hyperfine's JSON.
#[derive(Deserialize)]
struct Batch {
    times: Vec<f64>,
    #[serde(default)]
    memory_usage_byte: Vec<f64>,
}

#[derive(Deserialize)]
struct Export {
    results: [Batch; 1],
}

/// Each job's median time in seconds.
pub(crate) fn times(lab: &Lab, jobs: &[Job]) -> Result<Vec<Figure>> {
    let runs = jobs.iter().map(|job| warm_up(lab, job)).collect::<Result<Vec<_>>>()?;
    let mut times = vec![Vec::new(); jobs.len()];
    for _ in 0..ROUNDS {
        for ((job, &runs), times) in jobs.iter().zip(&runs).zip(&mut times) {
            if times.len() < FEWEST_RUNS || times.iter().sum::<f64>() < ENOUGH_SECONDS {
                times.extend(batch(lab, job, runs)?.times);
            }
        }
    }
    Ok(jobs.iter().zip(times).map(|(job, times)| Figure { label: job.label, value: median(times) }).collect())
}

/// Each job's largest resident size in bytes.
pub(crate) fn peak_memory(lab: &Lab, jobs: &[Job]) -> Result<Vec<Figure>> {
    let peak = |job: &Job| {
        let sizes = batch(lab, job, FEWEST_RUNS as u128)?.memory_usage_byte;
        let value = sizes.into_iter().reduce(f64::max).context("this hyperfine is too old to measure memory")?;
        Ok(Figure { label: job.label, value })
    };
    jobs.iter().map(peak).collect()
}

/// A program that was just written lies in memory in larger pieces than one that was read from disk, and starts sooner.
#[cfg(target_os = "linux")]
fn forget_cached(program: &str) -> Result<()> {
    let file = fs::File::open(program)?;
    file.sync_all()?;
    Ok(rustix::fs::fadvise(file, 0, None, rustix::fs::Advice::DontNeed)?)
}

/// Has the job's program read from disk, and gives the number of runs in its turn.
fn warm_up(lab: &Lab, job: &Job) -> Result<u128> {
    #[cfg(target_os = "linux")]
    forget_cached(&job.words[0])?;
    job.run(lab)?;
    let started = Instant::now();
    job.run(lab)?;
    Ok(if job.preparation.is_some() { 1 } else { TURN.as_nanos().div_ceil(started.elapsed().as_nanos()) })
}

/// hyperfine checks the exit code of every run, and keeps the output of the last.
fn batch(lab: &Lab, job: &Job, runs: u128) -> Result<Batch> {
    job.prepare(lab)?;
    let (export, printed) = (lab.path("times.json"), lab.path("output.txt"));
    let command = shlex::try_join(job.words.iter().map(String::as_str))?;
    let hyperfine = lab
        .command(lab.programs.find(HYPERFINE)?)
        .args(["--shell=none", "--style=none", "--runs", &runs.to_string(), &command])
        .arg("--export-json")
        .arg(&export)
        .arg("--output")
        .arg(&printed)
        .output()?;
    ensure!(hyperfine.status.success(), "cannot time `{command}`: {}", String::from_utf8_lossy(&hyperfine.stderr));
    job.check(lab, &fs::read_to_string(printed)?)?;
    let Export { results: [batch] } = serde_json::from_slice(&fs::read(export)?)?;
    Ok(batch)
}

pub(crate) fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    f64::midpoint(values[(values.len() - 1) / 2], values[values.len() / 2])
}
