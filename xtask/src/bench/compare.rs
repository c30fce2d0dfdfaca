//! One line of the comparison: a job through each front, beside its peer.

use super::Options;
use super::process::Run;
use super::rows::{Data, Row, Size, Timing};
use super::table::{bytes, judged, ratio, seconds};
use super::tools::{Front, Tools};
use anyhow::Result;

pub const COLUMNS: &[&str] = &[
    "job",
    "input",
    "peer",
    "peer's time",
    "target",
    "crate",
    "command",
    "Python",
    "twice the threads",
    "error: ours, peer's",
    "memory: ours, peer's",
];

/// What twice the threads should give on a large fit.
const THREAD_TARGET: f64 = 1.6;
/// An error up to this multiple of the peer's counts as equal accuracy.
const SAME_ERROR: f64 = 1.01;
/// The most iterations tried to reach a peer's error.
const MOST_ITERATIONS: usize = 30;

struct Job<'a> {
    tools: &'a mut Tools,
    row: &'a Row,
    size: Size,
    data: Data,
    /// The options of every run.
    options: Vec<&'static str>,
    /// The exact number of iterations, once it is known.
    iterations: Option<usize>,
}

impl Job<'_> {
    fn run(&mut self, front: Front, threads: usize, iterations: Option<usize>) -> Result<Run> {
        let count = iterations.map(|count| count.to_string());
        let exactly = count.iter().flat_map(|count| ["--max-iter", count, "--tol", "0"]);
        let options: Vec<&str> = self.options.iter().copied().chain(exactly).collect();
        self.tools.time(front, self.data, self.row.job, &options, threads)
    }

    fn time(&mut self, front: Front, threads: usize) -> Result<Run> {
        if self.row.timing != Timing::PerIteration {
            return self.run(front, threads, self.iterations);
        }
        let extra = if self.size == Size::Small { 100 } else { 40 };
        let (short, long) = (self.run(front, threads, Some(1))?, self.run(front, threads, Some(1 + extra))?);
        Ok(Run { seconds: (long.seconds - short.seconds) / extra as f64, error: None, ..long })
    }

    /// Finds the fewest iterations whose error is at most `goal`, on every core.
    fn reach(&mut self, goal: f64) -> Result<()> {
        for iterations in 1..=MOST_ITERATIONS {
            self.iterations = Some(iterations);
            if self.run(Front::Crate, 0, self.iterations)?.error.is_some_and(|error| error <= goal) {
                break;
            }
        }
        Ok(())
    }
}

/// Measures `row` on `data`, and returns its cells.
pub fn measure(tools: &mut Tools, row: &Row, size: Size, data: Data, options: &Options) -> Result<Vec<String>> {
    let threads = options.threads.get();
    let method = row.method.iter().flat_map(|&method| ["--method", method]);
    let mut job =
        Job { tools, row, size, data, options: method.chain(row.options.iter().copied()).collect(), iterations: None };
    if let Some(preparation) = row.preparation() {
        job.tools.prepare_input(data, preparation, &job.options)?;
    }
    let wanted = row.peer.filter(|_| !options.no_peers);
    let theirs = wanted.map(|peer| job.tools.time_peer(peer, data, threads)).transpose()?.flatten();
    let peer = wanted.filter(|_| theirs.is_some());
    if let (Timing::ToPeerError, Some(goal)) = (row.timing, theirs.and_then(|run| run.error)) {
        job.reach(goal)?;
    }

    let ours = job.time(Front::Crate, threads)?;
    let mut cells = vec![row.name.to_owned(), data.to_string()];
    let skipped = if peer.is_some() { "" } else { " (not installed)" };
    cells.push(wanted.map_or_else(String::new, |peer| format!("{}{skipped}", peer.name)));
    cells.push(theirs.map_or_else(String::new, |theirs| seconds(theirs.seconds)));
    cells.push(peer.map_or_else(String::new, |peer| format!("{}x", peer.target)));
    for front in [Front::Crate, Front::Command, Front::Python] {
        let offered = front != Front::Python || row.is_in_python();
        if front != Front::Crate && !(offered && options.fronts.contains(&front)) {
            cells.push(String::new());
            continue;
        }
        let run = if front == Front::Crate { ours } else { job.time(front, threads)? };
        cells.push(match peer.zip(theirs) {
            None => seconds(run.seconds),
            Some((peer, theirs)) => {
                // The command cannot help reading its file, so the peer is charged for that too.
                let reading = if front == Front::Command { theirs.reading } else { 0.0 };
                let speed = (theirs.seconds + reading) / run.seconds;
                format!("{}, {}", seconds(run.seconds), judged(ratio(speed), speed >= peer.target))
            }
        });
    }
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    cells.push(if row.is_fit() && 2 * threads <= cores {
        let gain = ours.seconds / job.time(Front::Crate, 2 * threads)?.seconds;
        judged(ratio(gain), gain >= THREAD_TARGET || size == Size::Small)
    } else {
        String::new()
    });
    let both = |show: &dyn Fn(Run) -> Option<String>| {
        [Some(ours), theirs].into_iter().flatten().filter_map(show).collect::<Vec<_>>().join(", ")
    };
    let as_accurate =
        ours.error.zip(theirs.and_then(|run| run.error)).is_none_or(|(ours, theirs)| ours <= SAME_ERROR * theirs);
    cells.push(judged(both(&|run| run.error.map(|error| format!("{error:.4}"))), as_accurate));
    cells.push(both(&|run| Some(bytes(run.bytes))));
    Ok(cells)
}
