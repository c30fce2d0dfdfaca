//! `absentia ratings`.

mod fit;
mod reading;
mod serve;
mod simulate;
mod study;

use crate::Console;
use absentia::Error;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Fit a model to a log of ratings or clicks
    #[command(after_help = "Example:\n  absentia ratings fit log.tsv --survey survey.tsv -o ratings.model")]
    Fit(fit::Fit),
    /// Predict the rating of each pair of a user and an item
    #[command(after_help = "Example:\n  absentia ratings predict ratings.model test.tsv -o predictions.tsv")]
    Predict(serve::Predict),
    /// List the best items for each user
    #[command(after_help = "Example:\n  absentia ratings recommend ratings.model --top 5 -o lists.tsv")]
    Recommend(serve::Recommend),
    /// List the items that are most like each item
    #[command(after_help = "Example:\n  absentia ratings similar ratings.model --item 3 --top 5")]
    Similar(serve::Similar),
    /// Compare methods on your own data
    #[command(
        after_help = "Example:\n  absentia ratings evaluate log.tsv --test test.tsv --method exposure --method mf"
    )]
    Evaluate(fit::Evaluate),
    #[command(flatten)]
    Study(study::Command),
    /// Write a simulated log.tsv, survey.tsv and test.tsv
    #[command(after_help = "Example:\n  absentia ratings simulate -o . --users 2000 --items 300")]
    Simulate(simulate::Simulate),
}

impl Command {
    pub fn run(self, seed: u64, console: &Console) -> Result<(), Error> {
        match self {
            Self::Fit(command) => command.run(seed, console),
            Self::Predict(command) => command.run(console),
            Self::Recommend(command) => command.run(console),
            Self::Similar(command) => command.run(console),
            Self::Evaluate(command) => command.run(seed, console),
            Self::Study(command) => command.run(seed, console),
            Self::Simulate(command) => command.run(seed, console),
        }
    }
}
