//! Sodebayashi, Oba and Ishii (2008), section 3.

mod errors;
mod variances;

use super::findings::Findings;
use super::sources::{RANK_3, Source};
use absentia_eval::simulate::{MatrixSimulation, SimulatedMatrix};
use absentia_matrix::Matrix;
use absentia_numeric::kernels::axpy;
use absentia_twoway::{Estimator, Method, TwoWaySettings};
use anyhow::Result;

const RANK: usize = 3;

/// The paper's form of a method.
fn paper_settings(method: Method, seed: u64) -> TwoWaySettings {
    TwoWaySettings::default()
        .with_method(method)
        .with_estimator(Estimator::Point)
        .with_rank(RANK)
        .with_mean(false)
        .with_seed(seed)
}

/// A signal, to which each run adds its own noise and gaps.
struct Base {
    source: Source,
    /// The number of the paper's figure that shows the errors on it.
    figure: u8,
    signal: Matrix,
    runs: u64,
    seed: u64,
}

impl Base {
    fn corrupted(&self, noise_ratio: f64, run: u64) -> Result<SimulatedMatrix> {
        let simulation = MatrixSimulation::default()
            .with_noise_ratio(noise_ratio)
            .with_seed(self.seed.wrapping_mul(self.runs).wrapping_add(run));
        Ok(simulation.corrupt(self.signal.clone())?)
    }
}

pub fn run(findings: &mut Findings, real: Vec<(Source, Matrix)>) -> Result<()> {
    findings.paper("Two-way factor analysis (Sodebayashi, Oba and Ishii, 2008)");
    findings.paragraph(
        "A third of the rows and a third of the columns get noise of A times the signal's variance, and \
         a tenth of the cells are hidden. Each of the paper's methods is fitted at rank 3, and scored \
         by NRMSE on the hidden cells of region 1, where a quiet row crosses a quiet column. \
         \"2FA, ours\" is the default estimator at rank 3; \"bayes\" is the default imputer, which \
         chooses its own complexity.",
    );
    let (seed, runs, shrink) = match findings.small {
        true => (findings.seed, 2, 10),
        false => (findings.seed, 10, 1),
    };
    let base = |figure, (source, signal)| Base { source, figure, signal, runs, seed };

    let synthetic = base(2, synthetic(1000 / shrink, seed)?);
    findings.section(&synthetic.source);
    variances::show_design(findings, &synthetic)?;
    errors::compare(findings, &synthetic)?;
    variances::recover(findings, &synthetic)?;

    for table in [expression(3170 / shrink, seed)?].into_iter().chain(real) {
        let base = base(3, table);
        findings.section(&base.source);
        errors::compare(findings, &base)?;
    }
    Ok(())
}

fn low_rank(rows: usize, columns: usize, rank: usize, seed: u64) -> Result<Matrix> {
    let simulation = MatrixSimulation::default().with_rows(rows).with_columns(columns).with_rank(rank).with_seed(seed);
    Ok(simulation.run()?.truth)
}

fn synthetic(rows: usize, seed: u64) -> Result<(Source, Matrix)> {
    let source =
        Source { name: RANK_3, description: format!("Simulated data: {rows} × 50 of rank {RANK}, as in the paper.") };
    Ok((source, low_rank(rows, 50, RANK, seed)?))
}

/// A stand-in for BRCA. Like real expression data it is of full rank, with a few leading factors: the
/// k-th has a variance of k^−1.5.
fn expression(rows: usize, seed: u64) -> Result<(Source, Matrix)> {
    const COLUMNS: usize = 22;
    let mut values = vec![0.0; rows * COLUMNS];
    for k in 1..=COLUMNS as u64 {
        let factor = low_rank(rows, COLUMNS, 1, seed ^ (k << 32))?;
        axpy((k as f64).powf(-0.75), factor.values(), &mut values);
    }
    let source = Source {
        name: "Simulated expression",
        description: format!("Simulated data in place of BRCA: {rows} × {COLUMNS} of full rank."),
    };
    Ok((source, Matrix::new(rows, COLUMNS, values)?))
}
