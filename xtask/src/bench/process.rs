//! Running one program and measuring it.

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use std::io::Read;
use std::process::{Command, Stdio};
use std::time::Instant;
use wait4::Wait4;

/// What one run of a job took.
#[derive(Debug, Clone, Copy, Default, Deserialize)]
#[serde(default)]
pub struct Run {
    pub seconds: f64,
    /// A peer's time from the file to its own input, which `seconds` leaves out.
    pub reading: f64,
    /// RMSE, NRMSE, or the share of held-out clicks that the lists miss.
    pub error: Option<f64>,
    /// The peak resident memory of the whole process.
    pub bytes: f64,
    /// Whether the peer is not installed, so that nothing ran.
    pub missing: bool,
}

/// Runs a program to its end. Returns its wall time and peak memory, and what it printed.
fn run(command: &mut Command) -> Result<(Run, String)> {
    let start = Instant::now();
    let mut child = command.stdout(Stdio::piped()).spawn().with_context(|| format!("cannot start {command:?}"))?;
    let mut printed = String::new();
    child.stdout.take().context("no pipe")?.read_to_string(&mut printed)?;
    let ended = child.wait4()?;
    ensure!(ended.status.success(), "{command:?} ended with {}", ended.status);
    let (seconds, bytes) = (start.elapsed().as_secs_f64(), ended.rusage.maxrss as f64);
    Ok((Run { seconds, bytes, ..Run::default() }, printed))
}

/// Times a program from outside, once.
pub fn once(command: &mut Command) -> Result<Run> {
    Ok(run(command)?.0)
}

/// The best of up to five runs, as many as start within a second.
pub fn best(command: &mut Command) -> Result<Run> {
    let (began, mut best) = (Instant::now(), once(command)?);
    for _ in (1..5).take_while(|_| began.elapsed().as_secs() < 1) {
        best.seconds = best.seconds.min(once(command)?.seconds);
    }
    Ok(best)
}

/// Runs a program that times itself, and ends its output with a line of JSON.
pub fn self_timed(command: &mut Command) -> Result<Run> {
    let (outside, printed) = run(command)?;
    let report = serde_json::from_str(printed.lines().last().unwrap_or_default());
    Ok(Run { bytes: outside.bytes, ..report.with_context(|| format!("{command:?} printed no result"))? })
}
