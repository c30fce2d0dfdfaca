//! Cells that are kept from the first part of the fit, and the stacking weights that they choose.

use crate::symmetric::entries;
use crate::table::{BAND, Estimate, Frame, HELD_OUT, Table, count_gaps, is_gap};
use absentia_numeric::kernels::{axpy, dot};
use absentia_numeric::special::Z_95;
use absentia_numeric::stats::quantile;
use absentia_numeric::{parallel, random};
use std::ops::Range;

/// The share of a row's values that is held out, until there are `MOST_CELLS`.
const SHARE: f64 = 0.07;
const MOST_CELLS: usize = 6000;
/// The share of the squared error that a t mixture must remove to be worth its time.
const PRICE: f64 = 6e-3;

pub(crate) struct Holdout {
    /// The table without the held-out values.
    pub table: Table,
    /// They all lie in this many leading rows.
    pub rows: usize,
    pub cells: Vec<Cell>,
}

pub(crate) struct Cell {
    pub column: usize,
    pub value: f32,
    /// Errors count on the user's scale, within bounds, where standardising gave columns their own.
    pub importance: f64,
}

impl Holdout {
    /// Holds out cells of a table whose rows are in random order, never the last value of a row.
    pub fn new(whole: &Table, frame: &Frame, seed: u64) -> Self {
        let (mut table, mut rows, mut cells) = (whole.clone(), 0, Vec::new());
        let typical = frame.typical_scale();
        // Cells of one row are alike, so a wide table gives a few from each of many rows.
        let share = SHARE.min(MOST_CELLS as f64 / (whole.columns * whole.rows().min(1000)) as f64);
        for row in table.values.chunks_exact_mut(whole.columns) {
            if cells.len() >= MOST_CELLS {
                break;
            }
            let mut left = row.len() - count_gaps(row);
            for (column, value) in row.iter_mut().enumerate() {
                let position = (rows * whole.columns + column) as u64;
                if left > 1 && !is_gap(*value) && random::uniform_at(!seed, position) < share {
                    left -= 1;
                    cells.push(Cell {
                        column,
                        value: std::mem::replace(value, HELD_OUT),
                        importance: (frame.columns[column].scale / typical).clamp(0.25, 4.0).powi(2),
                    });
                }
            }
            rows += 1;
        }
        Self { table, rows, cells }
    }

    /// What `answer`, which answers for every gap of a band of rows, says of the held-out cells.
    pub fn ask<T: Send>(&self, answer: impl Fn(Range<usize>) -> Vec<T> + Sync) -> Vec<T> {
        let bands = parallel::map_blocks(self.rows, BAND, |rows| {
            let gaps = self.table.slice(rows.clone()).iter().filter(|&&value| is_gap(value));
            let answers = answer(rows).into_iter().zip(gaps);
            Vec::from_iter(answers.filter(|gap| *gap.1 == HELD_OUT).map(|gap| gap.0))
        });
        bands.into_iter().flatten().collect()
    }

    /// The sum of the squared errors of a mean for each cell, each over a variance that comes with it.
    pub fn loss(&self, guesses: impl Iterator<Item = (f32, f32)>) -> f64 {
        let term = |(cell, (mean, variance)): (&Cell, (f32, f32))| {
            cell.importance * f64::from((mean - cell.value).powi(2) / variance).min(25.0)
        };
        self.cells.iter().zip(guesses).map(term).sum()
    }

    /// The weights, summing to one, of the average of `candidates` that has the least squared error.
    /// The first is the factor model. Each cell counts by its precision, so that noisy cells do not drown out the rest.
    pub fn stack(&self, candidates: &[Vec<Estimate>]) -> Vec<f32> {
        self.stack_at(PRICE, candidates)
    }

    /// Whether the last of `candidates` helps at all. More restarts would make it help more.
    pub fn has_use_for_last(&self, candidates: &[Vec<Estimate>]) -> bool {
        self.stack_at(0.1 * PRICE, candidates).last() > Some(&0.0)
    }

    fn stack_at(&self, price: f64, candidates: &[Vec<Estimate>]) -> Vec<f32> {
        let count = candidates.len();
        // The diagonal is worth a cell or two, and favours equal weights when cells are few.
        let start = |k: usize| (0..count).map(|other| 0.5 * f64::from(k == other)).collect();
        let mut products: Vec<Vec<f64>> = (0..count).map(start).collect();
        for (index, cell) in self.cells.iter().enumerate() {
            let variance: f32 = candidates.iter().map(|own| own[index].variance).sum();
            let error = |own: &Vec<Estimate>| f64::from((own[index].mean - cell.value) / variance.sqrt());
            // A candidate that gives no number is as wrong as can be.
            let errors: Vec<f64> = candidates.iter().map(|own| finite_or(error(own), 1e6)).collect();
            // No one cell may decide, however wild.
            let size = errors.iter().fold(1.0, |size, error| f64::max(size, error * error / 9.0));
            for (row, left) in products.iter_mut().zip(&errors) {
                axpy(cell.importance * left / size, &errors, row);
            }
        }
        let subset = |members: usize| {
            let members: Vec<usize> = (0..count).filter(|k| members >> k & 1 == 1).collect();
            let (weights, loss) = least_squares(&products, &members);
            (loss * (1.0 + price * members.iter().filter(|&&k| k > 0).count() as f64), weights)
        };
        let best = (1..1 << count).map(subset).min_by(|a, b| a.0.total_cmp(&b.0));
        best.into_iter().flat_map(|best| best.1).map(|weight| weight as f32).collect()
    }

    /// The factor that makes 1.96 standard errors of `estimates` cover 95% of the held-out cells.
    pub fn inflation(&self, estimates: &[Estimate]) -> f32 {
        let score = |(own, cell): (&Estimate, &Cell)| f64::from((own.mean - cell.value) / own.variance.sqrt());
        calibrate(estimates.iter().zip(&self.cells).map(score).collect())
    }
}

fn finite_or(value: f64, otherwise: f64) -> f64 {
    if value.is_finite() { value } else { otherwise }
}

/// The factor that brings 95% of standardised errors within 1.96. It stays near 1 if they are few.
pub(crate) fn calibrate(errors: Vec<f64>) -> f32 {
    let trust = errors.len() as f64 / (errors.len() as f64 + 50.0);
    let edge = quantile(errors.into_iter().map(|error| error.abs().clamp(0.0, 1e6)), 0.95);
    edge.map_or(1.0, |edge| (edge / Z_95).clamp(0.1, 10.0).powf(trust) as f32)
}

/// The weights on `members` that sum to one and minimise the quadratic form `products`, and that minimum.
fn least_squares(products: &[Vec<f64>], members: &[usize]) -> (Vec<f64>, f64) {
    let mut weights = vec![0.0; products.len()];
    members.iter().for_each(|&k| weights[k] = 1.0 / members.len() as f64);
    // Exact line searches between each pair in turn.
    for (a, b) in (0..50).flat_map(|_| entries(members.len())) {
        let (a, b) = (members[a], members[b]);
        let slope = dot(&products[a], &weights) - dot(&products[b], &weights);
        let curvature = products[a][a] + products[b][b] - 2.0 * products[a][b];
        if curvature > 1e-9 {
            let moved = (slope / curvature).max(-weights[b]).min(weights[a]);
            (weights[a], weights[b]) = (weights[a] - moved, weights[b] + moved);
        }
    }
    let loss = products.iter().zip(&weights).map(|(row, weight)| weight * dot(row, &weights)).sum();
    (weights, loss)
}
