//! `absentia matrix simulate`.

use crate::Console;
use absentia::Error;
use absentia::matrix::{MatrixSimulation, write_simulation};
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Simulate {
    /// The folder to write into
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// The number of features
    #[arg(long, value_name = "N", default_value_t = MatrixSimulation::default().rows)]
    rows: usize,
    /// The number of samples
    #[arg(long, value_name = "N", default_value_t = MatrixSimulation::default().columns)]
    columns: usize,
    /// The rank of the signal [default: 3, or the shorter side if that is less]
    #[arg(long, value_name = "K")]
    rank: Option<usize>,
    /// The variance of a noisy row or column over that of the signal; a third of each is noisy
    #[arg(long, value_name = "A", default_value_t = MatrixSimulation::default().noise_ratio)]
    noise_ratio: f64,
    /// The share of the cells to hide
    #[arg(long, value_name = "SHARE", default_value_t = MatrixSimulation::default().missing)]
    gaps: f64,
    /// Hide low values first
    #[arg(long)]
    detection_limit: bool,
}

impl Simulate {
    pub fn run(self, seed: u64, console: &Console) -> Result<(), Error> {
        let Self { output, rows, columns, rank, noise_ratio, gaps: missing, detection_limit } = self;
        let rank = rank.unwrap_or(MatrixSimulation::default().rank.min(rows).min(columns));
        write_simulation(
            &MatrixSimulation::default()
                .with_rows(rows)
                .with_columns(columns)
                .with_rank(rank)
                .with_noise_ratio(noise_ratio)
                .with_missing(missing)
                .with_detection_limit(detection_limit)
                .with_seed(seed)
                .run()?,
            &output,
        )?;
        console.say([format!("Wrote input.tsv, truth.tsv, region1.tsv and noise.tsv in {}.", output.display())]);
        Ok(())
    }
}
