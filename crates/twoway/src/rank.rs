//! Choosing the rank by how well it predicts hidden cells.

use crate::fit::fit;
use crate::settings::Budget;
use crate::start::Scaled;
use crate::{Control, Error, Matrix, TwoWay, TwoWaySettings};
use absentia_matrix::mask;
use absentia_numeric::random::uniform_at;

/// The ranks tried, in order, until [`PATIENCE`] in a row bring no gain.
const LADDER: [usize; 16] = [1, 2, 3, 4, 5, 6, 8, 10, 12, 16, 20, 25, 32, 40, 50, 64];
const PATIENCE: usize = 2;
/// A higher rank must leave less than this share of the error.
const MARGIN: f64 = 0.998;
const HIDDEN: f64 = 0.1;
/// A larger table is judged on a sample of its longer side: this many cells, or this many lines.
const SAMPLE: (usize, usize) = (1 << 20, 2000);
const TRIAL: Budget = Budget {
    max_iter: 120,
    tol: 1e-4,
};

pub(crate) fn choose(
    table: &Matrix,
    settings: &TwoWaySettings,
    mean: bool,
    control: &Control,
) -> Result<usize, Error> {
    let masked = mask::at_random(&sample(table, settings.seed)?, HIDDEN, settings.seed);
    if masked.hidden.is_empty() {
        return Ok(1);
    }
    let scaled = Scaled::new(&masked.table, Some(mean))?;
    let mut best: Option<TwoWay> = None;
    let mut failures = 0;
    for (tried, rank) in LADDER.into_iter().enumerate() {
        if rank >= scaled.cells.short || failures == PATIENCE {
            break;
        }
        control.step("choosing the rank", tried, LADDER.len())?;
        let model = fit(&scaled, settings, rank, TRIAL, &control.silent())?;
        match &best {
            Some(best) if !beats(&model, best, &masked) => failures += 1,
            _ => (best, failures) = (Some(model), 0),
        }
    }
    Ok(best.map_or(1, |model| model.rank))
}

/// Compares squared errors under weights that both models share, so that the noisiest cells, which no
/// rank can predict, do not drown the others.
fn beats(challenger: &TwoWay, holder: &TwoWay, masked: &mask::Masked) -> bool {
    let mut errors = [0.0; 2];
    for &(at, truth) in &masked.hidden {
        let (row, column) = (at / masked.table.columns(), at % masked.table.columns());
        let variance = |model: &TwoWay| model.rows.variances[row] + model.columns.variances[column];
        let weight = match variance(challenger) + variance(holder) {
            0.0 => 1.0,
            variance => 1.0 / variance,
        };
        for (error, model) in errors.iter_mut().zip([challenger, holder]) {
            *error += weight * ((model.estimate(row, column) - truth) / model.scale).powi(2);
        }
    }
    errors[0] < MARGIN * errors[1]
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
    Ok(table.select(
        &lines(rows, rows >= columns),
        &lines(columns, columns > rows),
    )?)
}
