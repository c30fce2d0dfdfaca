//! `cargo xtask reproduce`: the experiments of both papers, and a verdict on each of their claims.

mod docs;
mod findings;
mod matrix;
mod ratings;
mod sources;

use absentia_io::Output;
use anyhow::{Context, Result};
use clap::Parser;
use findings::Findings;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

/// Rerun the experiments of both papers, and say which of their claims hold
#[derive(Parser)]
#[command(name = "cargo xtask reproduce", bin_name = "cargo xtask reproduce")]
struct Options {
    /// Also run the real data sets in this folder: ratings/coat, ratings/jester-selected, matrix/brca,
    /// and Yahoo! R3 under its own file names
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
    /// Where to write report.html and results.json [default: target/reproduce]
    #[arg(short, long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Fail if a claim that docs/reproduction.md upholds does not hold
    #[arg(long)]
    check: bool,
    /// Rewrite the verdicts of docs/reproduction.md and the figures that it shows
    #[arg(long, requires = "data", conflicts_with_all = ["check", "seed"])]
    update_docs: bool,
    /// Simulate far less data than the papers had, for a quick look
    #[arg(long, conflicts_with_all = ["check", "update_docs"])]
    small: bool,
    /// Seeds the simulations, the splits and the fits
    #[arg(long, default_value_t = 0)]
    seed: u64,
}

fn main() -> ExitCode {
    run(&Options::parse())
        .inspect_err(|error| eprintln!("error: {error:#}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn run(options: &Options) -> Result<()> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("");
    let real = options.data.as_deref().map(sources::read).transpose()?;
    let real = real.unwrap_or_default();
    let default_out = || root.join("target/reproduce");
    let out = options.out.clone().unwrap_or_else(default_out);
    std::fs::create_dir_all(&out).with_context(|| format!("cannot create {}", out.display()))?;

    let mut findings = Findings::new(options.seed, options.small);
    ratings::run(&mut findings, real.logs)?;
    matrix::run(&mut findings, real.tables)?;

    let (report, results) = (out.join("report.html"), out.join("results.json"));
    write(&report, &findings.to_html())?;
    write(&results, &findings.to_json()?)?;
    // A reader that closes the pipe early has all that it wants.
    let _ = std::io::stdout().write_all(findings.to_text().as_bytes());
    eprintln!("Wrote {} and {}", report.display(), results.display());

    let folder = root.join("docs");
    if options.update_docs {
        docs::update(&folder, &findings)?;
    }
    if options.check {
        eprintln!("{}", docs::check(&folder, &findings)?);
    }
    Ok(())
}

/// Writes a file whole or not at all.
fn write(path: &Path, text: &str) -> Result<()> {
    let mut output = Output::create(path)?;
    let written = output.write_all(text.as_bytes());
    written.with_context(|| format!("cannot write {}", path.display()))?;
    Ok(output.commit()?)
}
