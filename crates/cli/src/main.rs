//! The `absentia` command: arguments in, calls to the `absentia` crate, results out.

mod console;
mod files;
mod matrix;
mod options;
mod ratings;
mod upgrade;

use absentia::Error;
use absentia::io::Output;
use clap::{CommandFactory, Parser, Subcommand};
use console::Console;
use std::process::ExitCode;

/// Estimates the missing values of a matrix when the gaps are not innocent.
#[derive(Parser)]
#[command(
    name = "absentia",
    version,
    propagate_version = true,
    after_help = "\
Examples:
  absentia ratings fit log.csv -o ratings.model
  absentia matrix impute proteins.tsv -o filled.tsv
  absentia matrix test proteins.tsv --design samples.tsv -o changes.tsv

Results go to standard output or -o, and the summary to standard error.
Exit status: 0 for success, 1 for bad data, 2 for bad usage."
)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// Seed for everything random; the same input and seed give the same bytes
    #[arg(long, global = true, default_value_t = 0, value_name = "N", help_heading = "Everywhere")]
    seed: u64,
    /// Number of threads, which never changes a result [default: one per core]
    #[arg(long, global = true, value_name = "N", help_heading = "Everywhere")]
    threads: Option<usize>,
    /// Print no summary and no progress
    #[arg(long, short, global = true, help_heading = "Everywhere")]
    quiet: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Predict and recommend, when people choose what they rate
    #[command(subcommand, after_help = "Example:\n  absentia ratings fit log.csv -o ratings.model")]
    Ratings(Box<ratings::Command>),
    /// Fill a table of measurements with noisy rows, noisy columns and undetected values
    #[command(subcommand, after_help = "Example:\n  absentia matrix impute proteins.tsv -o filled.tsv")]
    Matrix(Box<matrix::Command>),
    /// Rewrite a saved model of an earlier release in today's format, so that any refit is paid once
    #[command(after_help = "Example:\n  absentia upgrade ratings.model -o upgraded.model")]
    Upgrade(upgrade::Upgrade),
    /// Print a script that completes these commands in your shell
    #[command(after_help = "Example:\n  absentia completions bash")]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

fn run(Arguments { command, seed, threads, quiet }: Arguments) -> Result<(), Error> {
    let console = Console::new(quiet);
    absentia::with_threads(threads, || match command {
        Command::Ratings(command) => command.run(seed, &console),
        Command::Matrix(command) => command.run(seed, &console),
        Command::Upgrade(command) => command.run(&console),
        Command::Completions { shell } => {
            let (mut script, mut output) = (Vec::new(), Output::stdout());
            clap_complete::generate(shell, &mut Arguments::command(), "absentia", &mut script);
            output.write_bytes(&script)?;
            Ok(output.commit()?)
        }
    })
}

fn main() -> ExitCode {
    match run(Arguments::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(Error::Io(error)) if error.is_broken_pipe() => ExitCode::SUCCESS,
        Err(error) => {
            console::complain(&error);
            ExitCode::from(if matches!(error, Error::Usage(_)) { 2 } else { 1 })
        }
    }
}
