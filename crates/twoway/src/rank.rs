//! Fitting at the rank that is given, or else at the one that best predicts hidden cells.

use crate::fit::fit;
use crate::settings::{check_rank, stopping};
use crate::start::Scaled;
use crate::{Control, Error, Matrix, Method, TwoWay, TwoWaySettings};
use absentia_matrix::mask;
use absentia_numeric::Stopping;
use absentia_numeric::random::uniform_at;
use nalgebra::DMatrix;

/// The default tolerances. The SVD's is tighter, as it has an exact answer and cheap iterations.
const TOL: f64 = 1e-5;
const SVD_TOL: f64 = 1e-10;
/// The ranks tried, in order, until [`PATIENCE`] in a row bring no gain.
const LADDER: [usize; 16] = [1, 2, 3, 4, 5, 6, 8, 10, 12, 16, 20, 25, 32, 40, 50, 64];
const PATIENCE: usize = 2;
/// A higher rank must leave less than this share of the error.
const MARGIN: f64 = 0.998;
const HIDDEN: f64 = 0.1;
/// A small table is masked several times over, until this many cells have been hidden.
const ENOUGH_HIDDEN: usize = 400;
const MOST_MASKS: usize = 8;
/// A larger table is judged on a sample of its longer side: this many cells, or this many lines.
const SAMPLE: (usize, usize) = (1 << 20, 2000);
const TRIAL: Stopping = Stopping { max_iter: 120, tol: 1e-4 };

impl TwoWay {
    /// Fits the observed cells of `table`.
    pub fn fit(table: &Matrix, settings: &TwoWaySettings, control: &Control) -> Result<Self, Error> {
        let svd = settings.method == Method::Svd;
        let budget = stopping(settings.max_iter, settings.tol, if svd { SVD_TOL } else { TOL })?;
        check_rank(settings.rank, table.rows(), table.columns())?;
        let scaled = Scaled::new(table, settings.mean)?;
        let rank = match settings.rank {
            Some(rank) => rank,
            None => choose(table, settings, scaled.offsets.is_some(), control)?,
        };
        fit(&scaled, settings, rank, budget, control)
    }

    /// [`fit`](Self::fit) for an nalgebra matrix with NaN in its gaps.
    pub fn fit_dense(table: &DMatrix<f64>, settings: &TwoWaySettings, control: &Control) -> Result<Self, Error> {
        Self::fit(&table.try_into()?, settings, control)
    }
}

fn choose(table: &Matrix, settings: &TwoWaySettings, mean: bool, control: &Control) -> Result<usize, Error> {
    let sample = sample(table, settings.seed)?;
    let (mut trials, mut hidden) = (Vec::new(), 0);
    while hidden < ENOUGH_HIDDEN && trials.len() < MOST_MASKS {
        let seed = settings.seed.wrapping_add(trials.len() as u64);
        let masked = mask::at_random(&sample, HIDDEN, seed);
        hidden += masked.hidden.len();
        trials.push((Scaled::new(&masked.table, Some(mean))?, masked));
    }
    let (mut best, mut holders, mut failures) = (1, Vec::new(), 0);
    for (tried, rank) in LADDER.into_iter().enumerate() {
        if rank >= table.rows().min(table.columns()) || failures == PATIENCE {
            break;
        }
        control.step("choosing the rank", tried, LADDER.len())?;
        let models = (trials.iter())
            .map(|(scaled, _)| fit(scaled, settings, rank, TRIAL, &control.silent()))
            .collect::<Result<Vec<_>, _>>()?;
        let mut errors = [0.0; 2];
        for ((model, holder), (_, masked)) in models.iter().zip(&holders).zip(&trials) {
            add_errors([model, holder], masked, &mut errors);
        }
        if holders.is_empty() || errors[0] < MARGIN * errors[1] {
            (best, holders, failures) = (rank, models, 0);
        } else {
            failures += 1;
        }
    }
    Ok(best)
}

/// Adds up two models' squared errors under weights that they share, so that the noisiest cells, which
/// no rank can predict, do not drown the others.
fn add_errors(models: [&TwoWay; 2], masked: &mask::Masked, errors: &mut [f64; 2]) {
    for &(at, truth) in &masked.hidden {
        let (row, column) = (at / masked.table.columns(), at % masked.table.columns());
        let variance = |model: &TwoWay| model.rows.variances[row] + model.columns.variances[column];
        let weight = match variance(models[0]) + variance(models[1]) {
            0.0 => 1.0,
            variance => 1.0 / variance,
        };
        for (error, model) in errors.iter_mut().zip(models) {
            *error += weight * ((model.estimate(row, column) - truth) / model.scale).powi(2);
        }
    }
}

fn sample(table: &Matrix, seed: u64) -> Result<Matrix, Error> {
    let (rows, columns) = (table.rows(), table.columns());
    let most = (SAMPLE.0 / rows.min(columns)).max(SAMPLE.1);
    // One line at random from each of `most` equal stretches.
    let lines = |count: usize, thinned: bool| -> Vec<_> {
        let kept = if thinned { count.min(most) } else { count };
        let line = |index: usize| {
            let (from, to) = (index * count / kept, (index + 1) * count / kept);
            Some(from + (uniform_at(!seed, index as u64) * (to - from) as f64) as usize)
        };
        (0..kept).map(line).collect()
    };
    Ok(table.select(&lines(rows, rows >= columns), &lines(columns, columns > rows))?)
}
