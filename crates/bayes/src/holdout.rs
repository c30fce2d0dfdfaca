//! Cells that are kept from the first part of the fit, to judge it by.

use crate::table::{BAND, Estimate, HELD_OUT, Table, is_gap};
use absentia_numeric::stats::quantile;
use absentia_numeric::{parallel, random};

/// The share of a row's values that is held out, until there are `MOST_CELLS`.
const SHARE: f64 = 0.07;
const MOST_CELLS: usize = 6000;

pub(crate) struct Holdout {
    /// The table without the held-out values.
    pub table: Table,
    /// They all lie in this many leading rows.
    rows: usize,
    truths: Vec<f32>,
}

impl Holdout {
    /// Holds out cells of a table whose rows are in random order, never the last value of a row.
    pub fn new(whole: &Table, seed: u64) -> Self {
        let (mut table, mut rows, mut truths) = (whole.clone(), 0, Vec::new());
        // Cells of one row are alike, so a wide table gives a few from each of many rows.
        let share = SHARE.min(MOST_CELLS as f64 / (whole.columns * whole.rows().min(1000)) as f64);
        for row in table.values.chunks_exact_mut(whole.columns) {
            if truths.len() >= MOST_CELLS {
                break;
            }
            let mut left = row.iter().filter(|&&value| !is_gap(value)).count();
            for (position, value) in (rows * whole.columns..).zip(row) {
                if left > 1 && !is_gap(*value) && random::uniform_at(!seed, position as u64) < share
                {
                    truths.push(std::mem::replace(value, HELD_OUT));
                    left -= 1;
                }
            }
            rows += 1;
        }
        Self {
            table,
            rows,
            truths,
        }
    }

    pub fn truths(&self) -> &[f32] {
        &self.truths
    }

    /// What `answer`, which answers for every gap of some rows, says of the held-out cells.
    pub fn ask<T: Send>(&self, answer: impl Fn(&[f32]) -> Vec<T> + Sync) -> Vec<T> {
        let bands = parallel::map_blocks(self.rows, BAND, |rows| {
            let rows = self.table.slice(rows);
            let answers = answer(rows)
                .into_iter()
                .zip(rows.iter().filter(|&&value| is_gap(value)));
            Vec::from_iter(answers.filter(|gap| *gap.1 == HELD_OUT).map(|gap| gap.0))
        });
        bands.into_iter().flatten().collect()
    }

    /// The weights, summing to one, of the average of `candidates` that has the least squared error.
    /// Each cell counts by its precision, so that noisy cells do not drown out the rest.
    pub fn stack(&self, candidates: &[Vec<Estimate>]) -> Vec<f32> {
        let count = candidates.len();
        let mut products = vec![vec![0.0f64; count]; count];
        for (cell, truth) in self.truths.iter().enumerate() {
            let variance: f32 = candidates.iter().map(|own| own[cell].variance).sum();
            let error = |own: &Vec<Estimate>| f64::from((own[cell].mean - truth) / variance.sqrt());
            let errors: Vec<f64> = candidates.iter().map(error).collect();
            // No one cell may decide, however wild.
            let size = errors
                .iter()
                .fold(1.0, |size, error| f64::max(size, error * error / 9.0));
            for (row, left) in products
                .iter_mut()
                .zip(&errors)
                .filter(|_| errors.iter().all(|e| e.is_finite()))
            {
                row.iter_mut()
                    .zip(&errors)
                    .for_each(|(sum, right)| *sum += left * right / size);
            }
        }
        // Exact line searches between each pair in turn, from equal weights.
        let mut weights = vec![1.0 / count as f64; count];
        for (a, b) in (0..50).flat_map(|_| crate::lanes::entries(count)) {
            let slope: f64 = (0..count)
                .map(|k| (products[a][k] - products[b][k]) * weights[k])
                .sum();
            let curvature = products[a][a] + products[b][b] - 2.0 * products[a][b];
            if curvature > 1e-9 {
                let moved = (slope / curvature).max(-weights[b]).min(weights[a]);
                (weights[a], weights[b]) = (weights[a] - moved, weights[b] + moved);
            }
        }
        weights.into_iter().map(|weight| weight as f32).collect()
    }

    /// The factor that makes 1.96 standard errors of `estimates` cover 95% of the held-out cells.
    pub fn inflation(&self, estimates: &[Estimate]) -> f32 {
        let score =
            |(own, truth): (&Estimate, &f32)| f64::from((own.mean - truth) / own.variance.sqrt());
        calibrate(estimates.iter().zip(&self.truths).map(score).collect())
    }
}

/// The factor that brings 95% of standardised errors within 1.96. It stays near 1 if they are few.
pub(crate) fn calibrate(errors: Vec<f64>) -> f32 {
    let trust = errors.len() as f64 / (errors.len() as f64 + 50.0);
    let edge = quantile(
        errors.into_iter().map(|error| error.abs().clamp(0.0, 1e6)),
        0.95,
    );
    edge.map_or(1.0, |edge| {
        (edge / 1.96).clamp(0.1, 10.0).powf(trust) as f32
    })
}
