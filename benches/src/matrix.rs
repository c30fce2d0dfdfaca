//! The jobs on tables. A folder holds `input.tsv`, `truth.tsv`, and the cells to score in `region1.tsv`;
//! that of a study holds `design.tsv`.

use crate::{Measured, Options, best_time, time_only};
use absentia::Control;
use absentia::differential::{StudySimulation, TestOptions, test, write_study};
use absentia::io::{DesignOptions, MatrixOptions, read_design, read_matrix};
use absentia::matrix::{
    ApplyOptions, EvaluateOptions, FitOptions, LogMode, MatrixSimulation, Model, evaluate, inspect, write_simulation,
};
use absentia_eval::imputation::{hidden_cells, score};
use anyhow::{Context, Result};

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Job {
    /// Write the data
    Simulate,
    /// Write the data of two groups
    SimulateStudy,
    Impute,
    Test,
    Inspect,
    Evaluate,
}

pub fn run(job: Job, options: &Options) -> Result<Measured> {
    let control = &Control::default();
    let read = |name: &str| read_matrix(options.folder.join(name), &MatrixOptions::default()).map(|file| file.matrix);
    match job {
        Job::Simulate => {
            let simulation = MatrixSimulation::default()
                .with_rows(options.shape[0])
                .with_columns(options.shape[1])
                .with_missing(options.shape[2] as f64 / 100.0)
                .with_seed(options.seed);
            write_simulation(&simulation.run()?, &options.folder)?;
            Ok(Measured::default())
        }
        Job::SimulateStudy => {
            let simulation = StudySimulation::default()
                .with_rows(options.shape[0])
                .with_replicates(options.shape[1] / 2)
                .with_missing(options.shape[2] as f64 / 100.0)
                .with_seed(options.seed);
            write_study(&simulation.run()?, &options.folder)?;
            Ok(Measured::default())
        }
        Job::Test => {
            let design = read_design(options.folder.join("design.tsv"), &DesignOptions::default())?;
            let file = read_matrix(options.folder.join("input.tsv"), &MatrixOptions::default().with_design(design))?;
            let design = file.design.as_ref().context("no design")?;
            time_only(|| test(&file.matrix, design, &TestOptions::default(), control))
        }
        Job::Impute => {
            let table = read("input.tsv")?;
            let fit = FitOptions::default().with_method(options.method()?).with_rank(options.rank);
            let impute = |()| Model::fit(&table, &fit, control)?.apply(&table, &ApplyOptions::default())?.fill(control);
            let (seconds, filled) = best_time(|| (), impute)?;
            let (mut hidden, region) = (hidden_cells(&table, &read("truth.tsv")?), read("region1.tsv")?);
            hidden.retain(|&(at, _)| region.values()[at] != 0.0);
            Ok(Measured { seconds, error: score(&filled, None, &hidden).nrmse() })
        }
        Job::Inspect => {
            let table = read("input.tsv")?;
            time_only(|| inspect(&table, LogMode::default()))
        }
        Job::Evaluate => {
            let table = read("input.tsv")?;
            time_only(|| evaluate(&table, &EvaluateOptions::default(), control))
        }
    }
}
