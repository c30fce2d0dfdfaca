//! The experiment of Sodebayashi et al., section 3.

use super::{normal, require};
use crate::{Error, imputation::hidden_cells};
use absentia_matrix::{Matrix, Noise, mask};
use absentia_numeric::{kernels::dot, random::rng, stats::mean_variance};
use rand::seq::SliceRandom;
use rayon::prelude::*;

/// The variance of the paper's synthetic matrix, as its Table 1 implies.
const SIGNAL_VARIANCE: f64 = 9.167;
pub(super) const MAX_CELLS: usize = 500_000_000;
const MAX_RANK: usize = 1000;

pub(super) fn numbered(prefix: char, count: usize) -> Option<Vec<String>> {
    Some((1..=count).map(|n| format!("{prefix}{n}")).collect())
}

/// A low-rank table in which a third of the rows and a third of the columns are noisy.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct MatrixSimulation {
    /// The number of features.
    pub rows: usize,
    /// The number of samples.
    pub columns: usize,
    /// The rank of the signal.
    pub rank: usize,
    /// The paper's A: the variance of a noisy row or column over that of the signal.
    pub noise_ratio: f64,
    /// The share of cells to hide.
    pub missing: f64,
    /// Whether low values are hidden first, as by a detection limit.
    pub detection_limit: bool,
    /// The seed.
    pub seed: u64,
}

absentia_numeric::setters!(MatrixSimulation {
    rows: usize,
    columns: usize,
    rank: usize,
    noise_ratio: f64,
    missing: f64,
    detection_limit: bool,
    seed: u64,
});

impl Default for MatrixSimulation {
    fn default() -> Self {
        Self { rows: 1000, columns: 50, rank: 3, noise_ratio: 10.0, missing: 0.1, detection_limit: false, seed: 0 }
    }
}

/// A table to impute, and the truth about it.
#[derive(Debug, Clone)]
pub struct SimulatedMatrix {
    /// The signal with noise and gaps.
    pub input: Matrix,
    /// The signal alone.
    pub truth: Matrix,
    /// The variances of the added noise.
    pub noise: Noise,
    /// Which rows are noisy.
    pub noisy_rows: Vec<bool>,
    /// Which columns are noisy.
    pub noisy_columns: Vec<bool>,
}

impl SimulatedMatrix {
    /// The region of a cell: 1 is quiet, 2 has a noisy column, 3 a noisy row, and 4 both.
    pub fn region(&self, row: usize, column: usize) -> u8 {
        1 + u8::from(self.noisy_columns[column]) + 2 * u8::from(self.noisy_rows[row])
    }

    /// The hidden cells of one region. The paper scores region 1.
    pub fn hidden_in_region(&self, region: u8) -> Vec<(usize, f64)> {
        let (mut cells, columns) = (hidden_cells(&self.input, &self.truth), self.input.columns());
        cells.retain(|&(at, _)| self.region(at / columns, at % columns) == region);
        cells
    }
}

impl MatrixSimulation {
    /// Draws a signal, and adds noise and gaps to it.
    pub fn run(&self) -> Result<SimulatedMatrix, Error> {
        let Self { rows, columns, rank, .. } = *self;
        require(
            (1..=MAX_CELLS).contains(&rows.saturating_mul(columns)),
            "a simulated table has 1 to 500 million cells",
        )?;
        require(
            (1..=MAX_RANK.min(rows).min(columns)).contains(&rank),
            "the rank must be at least 1, and at most 1000, the rows and the columns",
        )?;
        let mut rng = rng(self.seed, 0);
        let [left, right] =
            [rows, columns].map(|count| (0..count * rank).map(|_| normal(&mut rng)).collect::<Vec<_>>());
        let mut values: Vec<f64> =
            left.par_chunks(rank).flat_map_iter(|u| right.chunks(rank).map(|v| dot(u, v))).collect();
        let variance =
            mean_variance(values.iter().copied()).map(|(_, variance)| variance).filter(|&variance| variance > 0.0);
        let scale = variance.map_or(1.0, |variance| (SIGNAL_VARIANCE / variance).sqrt());
        values.iter_mut().for_each(|value| *value *= scale);
        self.corrupt(Matrix::new(rows, columns, values)?.with_labels(numbered('g', rows), numbered('s', columns))?)
    }

    /// Adds noise and gaps to a given table, such as a real one; the shape and rank here play no part.
    /// A noisy row or column adds a variance of Aσ², and a quiet one ln(1 + Aσ²) / 1000.
    pub fn corrupt(&self, truth: Matrix) -> Result<SimulatedMatrix, Error> {
        require((0.0..=1e6).contains(&self.noise_ratio), "the noise ratio must be between 0 and a million")?;
        require((0.0..1.0).contains(&self.missing), "the missing share must be at least 0 and below 1")?;
        let (_, variance) = mean_variance(truth.values().iter().copied()).ok_or(absentia_matrix::Error::Empty)?;
        let loud = self.noise_ratio * variance;
        let mut picker = rng(self.seed, 1);
        let [noisy_rows, noisy_columns] = [truth.rows(), truth.columns()].map(|count| {
            let mut noisy: Vec<bool> = (0..count).map(|at| at < (count + 1) / 3).collect();
            noisy.shuffle(&mut picker);
            noisy
        });
        let variances =
            |noisy: &[bool]| noisy.iter().map(|&noisy| if noisy { loud } else { loud.ln_1p() * 1e-3 }).collect();
        let noise = Noise { rows: variances(&noisy_rows), columns: variances(&noisy_columns) };
        let mut table = truth.clone();
        table.values_mut().par_chunks_mut(truth.columns()).enumerate().for_each(|(row, cells)| {
            let mut rng = rng(self.seed, 2 + row as u64);
            for (cell, column) in cells.iter_mut().zip(&noise.columns) {
                *cell += (noise.rows[row] + column).sqrt() * normal(&mut rng);
            }
        });
        let hide = if self.detection_limit { mask::low_first } else { mask::at_random };
        let input = hide(&table, self.missing, self.seed).table;
        Ok(SimulatedMatrix { input, truth, noise, noisy_rows, noisy_columns })
    }
}
