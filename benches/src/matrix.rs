//! The jobs on tables. A folder holds `input.tsv`, `truth.tsv`, and the cells to score in `region1.tsv`;
//! that of a study holds `design.tsv`.

use crate::{Measured, Options, best_time, time_only};
use absentia::Control;
use absentia::differential::{StudySimulation, TestOptions, test, write_study};
use absentia::io::{DesignOptions, MatrixOptions, Output, TableWriter, read_design, read_matrix};
use absentia::matrix::{
    ApplyOptions, EvaluateOptions, FitOptions, LogMode, Matrix, MatrixSimulation, Model, evaluate, inspect,
    write_simulation,
};
use absentia_eval::imputation::{hidden_cells, score};
use absentia_numeric::gemm::{View, gemm};
use absentia_numeric::random::uniform_at;
use anyhow::{Context, Result};

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Job {
    /// Write the data
    Simulate,
    /// Write the data of two groups
    SimulateStudy,
    /// Write a table of full rank, under a detection limit
    SimulateSpectrum,
    /// Write the table again as `long.tsv`, with a row for each observed cell
    Export,
    ReadLong,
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
        Job::SimulateSpectrum => {
            let simulation = MatrixSimulation::default()
                .with_noise_ratio(0.05)
                .with_missing(options.shape[2] as f64 / 100.0)
                .with_detection_limit(true)
                .with_seed(options.seed);
            let signal = slow_spectrum(options.shape[0], options.shape[1], options.seed)?;
            write_simulation(&simulation.corrupt(signal)?, &options.folder)?;
            Ok(Measured::default())
        }
        Job::Export => {
            let (table, mut output) = (read("input.tsv")?, Output::create(options.folder.join("long.tsv"))?);
            let mut long = TableWriter::new(&mut output, ["run", "protein", "quantity"])?;
            for column in 0..table.columns() {
                let run = table.column_label(column);
                for (at, value) in table.column(column).enumerate().filter(|(_, value)| !value.is_nan()) {
                    long.row(|row| row.text(&run).text(&table.row_label(at)).number(value))?;
                }
            }
            output.commit()?;
            Ok(Measured::default())
        }
        Job::ReadLong => {
            let long = MatrixOptions::default()
                .with_feature_columns(vec!["protein".into()])
                .with_sample_columns(vec!["run".into()])
                .with_value_column("quantity".to_owned());
            time_only(|| Ok(read_matrix(options.folder.join("long.tsv"), &long)?))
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

/// Log intensities: each feature's level, plus as many factors as columns, the k-th with a variance of 0.2 / k.
fn slow_spectrum(rows: usize, columns: usize, seed: u64) -> Result<Matrix> {
    // Twelve uniform numbers add up to nearly a normal one.
    let normal = |stream: u64, at: usize| {
        (0..12).map(|part| uniform_at(3 * seed + stream, 12 * at as u64 + part) - 0.5).sum::<f64>()
    };
    let loadings: Vec<f64> =
        (0..rows * columns).map(|at| normal(0, at) * (0.2 / (at % columns + 1) as f64).sqrt()).collect();
    let factors: Vec<f64> = (0..columns * columns).map(|at| normal(1, at)).collect();
    let mut values: Vec<f64> = (0..rows).flat_map(|row| vec![22.0 + 2.0 * normal(2, row); columns]).collect();
    gemm(1.0, View::new(&loadings, rows, columns), View::new(&factors, columns, columns), 1.0, &mut values);
    let names = |prefix: char, count: usize| Some((1..=count).map(|number| format!("{prefix}{number}")).collect());
    Ok(Matrix::new(rows, columns, values)?.with_labels(names('g', rows), names('s', columns))?)
}
