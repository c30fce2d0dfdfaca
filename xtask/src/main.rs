//! The workspace's own jobs, run as `cargo xtask JOB`. This program only starts others, so it builds in seconds.

mod bench;
mod ci;

use clap::Parser;
use std::ffi::OsString;
use std::path::Path;
use std::process::{Command, ExitCode};

#[derive(Parser)]
#[command(name = "cargo xtask", bin_name = "cargo xtask", about)]
enum Job {
    /// Time every job beside the tools that people would otherwise use
    Bench(bench::Options),
    /// Rerun the experiments of both papers, and say which of their claims hold
    #[command(disable_help_flag = true)]
    Reproduce {
        #[arg(allow_hyphen_values = true)]
        options: Vec<OsString>,
    },
    /// Check formatting, lints, documentation, tests and the reproduced claims
    Ci,
}

/// The top of the workspace.
fn root() -> &'static Path {
    let package = Path::new(env!("CARGO_MANIFEST_DIR"));
    package.parent().unwrap_or(package)
}

fn cargo() -> Command {
    Command::new(std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into()))
}

/// It runs where it was asked for, so that paths mean what the user expects.
fn reproduce(options: Vec<OsString>) -> anyhow::Result<ExitCode> {
    let mut run = cargo();
    run.args(["run", "--release", "--package", "absentia-reproduce", "--manifest-path"]).arg(root().join("Cargo.toml"));
    let status = run.arg("--").args(options).status()?;
    Ok(status.code().map_or(ExitCode::FAILURE, |code| ExitCode::from(code as u8)))
}

fn main() -> ExitCode {
    let outcome = match Job::parse() {
        Job::Bench(options) => bench::run(&options).map(|()| ExitCode::SUCCESS),
        Job::Reproduce { options } => reproduce(options),
        Job::Ci => ci::run().map(|()| ExitCode::SUCCESS),
    };
    outcome.unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::FAILURE
    })
}
