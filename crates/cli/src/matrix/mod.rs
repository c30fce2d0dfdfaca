//! `absentia matrix`.

mod impute;
mod reading;
mod simulate;
mod study;
mod test;

use crate::Console;
use crate::options::{Effort, FITTING, one_of};
use absentia::Error;
use absentia::differential::Normalise;
use absentia::matrix::{FitOptions, LogMode, Method, Missing};
use clap::builder::TypedValueParser;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Find the features that differ between groups of samples, with the gaps as evidence
    #[command(
        after_help = "Example:\n  absentia matrix test input.tsv --design design.tsv -o changes.tsv --report changes.html"
    )]
    Test(test::Test),
    /// Write a table back with its gaps filled, and everything else as it was; to compare groups, use `test` instead
    #[command(
        after_help = "Example:\n  absentia matrix impute input.tsv -o filled.tsv --se errors.tsv --report filled.html"
    )]
    Impute(impute::Impute),
    /// Compare methods on your own table, with cells hidden at random, low ones first, and by batch
    #[command(after_help = "Example:\n  absentia matrix evaluate input.tsv --method bayes --method 2fa")]
    Evaluate(study::Evaluate),
    /// Show the size, the scale, the gaps and the suspect samples of a table
    #[command(after_help = "Example:\n  absentia matrix inspect input.tsv --report input.html")]
    Inspect(study::Inspect),
    /// Write a simulated input.tsv with its truth.tsv: a table to fill, or a study to test
    #[command(after_help = "Example:\n  absentia matrix simulate -o . --rows 500 --groups 2 --replicates 10")]
    Simulate(simulate::Simulate),
}

impl Command {
    pub fn run(self, seed: u64, console: &Console) -> Result<(), Error> {
        match self {
            Self::Test(command) => command.run(console),
            Self::Impute(command) => command.run(seed, console),
            Self::Evaluate(command) => command.run(seed, console),
            Self::Inspect(command) => command.run(seed, console),
            Self::Simulate(command) => command.run(seed, console),
        }
    }
}

fn methods() -> impl TypedValueParser<Value = Method> {
    one_of(Method::ALL.iter().map(|&method| (method.name(), method)))
}

fn normalise_modes() -> impl TypedValueParser<Value = Normalise> {
    one_of([("auto", Normalise::Auto), ("none", Normalise::None)])
}

#[derive(clap::Args)]
#[command(next_help_heading = FITTING)]
struct Scale {
    /// Whether to model the values on the log scale; auto does so for raw intensities and ratios
    #[arg(long, default_value = "auto", value_parser = one_of([("auto", LogMode::Auto), ("always", LogMode::Always), ("never", LogMode::Never)]))]
    log: LogMode,
}

#[derive(clap::Args)]
#[command(next_help_heading = FITTING)]
struct Settings {
    /// auto learns whether low values go undetected; random says that gaps are lost by chance
    #[arg(long, default_value = "auto", value_parser = one_of([("auto", Missing::Auto), ("random", Missing::Random)]))]
    missing: Missing,
    #[command(flatten)]
    scale: Scale,
    #[command(flatten)]
    effort: Effort,
}

impl Settings {
    fn options(&self, method: Method, seed: u64) -> FitOptions {
        let &Self { missing, scale: Scale { log }, effort: Effort { rank, max_iter, tol } } = self;
        FitOptions::default()
            .with_method(method)
            .with_rank(rank)
            .with_missing(missing)
            .with_log(log)
            .with_max_iter(max_iter)
            .with_tol(tol)
            .with_seed(seed)
    }
}
