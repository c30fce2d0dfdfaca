//! The workspace's own jobs, run as `cargo xtask JOB`.

mod bench;
mod ci;
mod reproduce;

use clap::Parser;
use std::path::Path;
use std::process::ExitCode;

#[derive(Parser)]
#[command(name = "cargo xtask", bin_name = "cargo xtask", about)]
enum Job {
    /// Time every job beside the tools that people would otherwise use
    Bench(bench::Options),
    /// Rerun the experiments of both papers, and say which of their claims hold
    Reproduce(reproduce::Options),
    /// Check formatting, lints, documentation, tests and the reproduced claims
    Ci,
}

/// The top of the workspace.
fn root() -> &'static Path {
    let package = Path::new(env!("CARGO_MANIFEST_DIR"));
    package.parent().unwrap_or(package)
}

fn main() -> ExitCode {
    let outcome = match Job::parse() {
        Job::Bench(options) => bench::run(&options),
        Job::Reproduce(options) => reproduce::run(&options),
        Job::Ci => ci::run(),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
