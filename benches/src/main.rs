//! Times one job through the crates, and prints the result as a line of JSON. `cargo xtask bench` runs
//! it once per measurement, so that each has its own peak memory.

mod matrix;
mod ratings;

use anyhow::Result;
use clap::Parser;
use std::path::PathBuf;
use std::time::{Duration, Instant};

#[derive(Parser)]
enum Side {
    Ratings {
        job: ratings::Job,
        #[command(flatten)]
        options: Options,
    },
    Matrix {
        job: matrix::Job,
        #[command(flatten)]
        options: Options,
    },
}

/// The options that the `absentia` command also has mean the same here.
#[derive(clap::Args)]
struct Options {
    /// Where the data is, or is to be written
    folder: PathBuf,
    #[arg(long, default_value_t = 0)]
    threads: usize,
    #[arg(long, default_value_t = 0)]
    seed: u64,
    #[arg(long)]
    method: Option<String>,
    #[arg(long)]
    rank: Option<usize>,
    #[arg(long)]
    classes: Option<usize>,
    #[arg(long)]
    restarts: Option<usize>,
    #[arg(long)]
    max_iter: Option<usize>,
    #[arg(long)]
    tol: Option<f64>,
    /// To simulate: users, items and ratings, or rows, columns and the percentage missing
    #[arg(long, num_args = 3, default_values_t = [0, 0, 0])]
    shape: Vec<usize>,
}

impl Options {
    fn method<M: std::str::FromStr<Err = absentia::Error> + Default>(&self) -> Result<M> {
        Ok(self.method.as_deref().map(str::parse).transpose()?.unwrap_or_default())
    }
}

/// How long a job took, and how far its answer is from the truth.
#[derive(Default)]
struct Measured {
    seconds: f64,
    error: Option<f64>,
}

/// The best time of up to five runs, as many as start within a second, and the last result.
/// `prepare` makes each run's input, off the clock.
fn best_time<I, T>(prepare: impl Fn() -> I, job: impl Fn(I) -> Result<T, absentia::Error>) -> Result<(f64, T)> {
    let (began, mut best, mut runs) = (Instant::now(), Duration::MAX, 0);
    loop {
        let (input, start) = (prepare(), Instant::now());
        let result = job(input)?;
        (best, runs) = (best.min(start.elapsed()), runs + 1);
        if runs == 5 || began.elapsed() > Duration::from_secs(1) {
            return Ok((best.as_secs_f64(), result));
        }
    }
}

/// The time of a job whose answer has no error to report.
fn time_only<T>(job: impl Fn() -> Result<T, absentia::Error>) -> Result<Measured> {
    let (seconds, _) = best_time(|| (), |()| job())?;
    Ok(Measured { seconds, error: None })
}

fn main() -> Result<()> {
    let side = Side::parse();
    let (Side::Ratings { options, .. } | Side::Matrix { options, .. }) = &side;
    let pool = rayon::ThreadPoolBuilder::new().num_threads(options.threads).build()?;
    let Measured { seconds, error } = pool.install(|| match side {
        Side::Ratings { job, .. } => ratings::run(job, options),
        Side::Matrix { job, .. } => matrix::run(job, options),
    })?;
    println!("{}", serde_json::json!({ "seconds": seconds, "error": error }));
    Ok(())
}
