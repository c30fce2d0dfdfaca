//! Why cells are missing. The imputer and the tests between groups share this account.
//!
//! A gap has one of four causes, and only the first two say that its value is low:
//!
//! 1. The value fell below a detection limit.
//! 2. The feature is absent from some samples, as a knock-out is.
//! 3. The feature is hard to see everywhere, or the cell was lost by chance.
//! 4. The feature was lost from a whole batch, such as a TMT plex.
//!
//! As in the Logit-vd model of Marlin and Zemel, the effect of a value is kept apart from that of its
//! feature. With m the mean of a feature's observed cells, d a cell's expected departure from it and
//! r ~ N(0, 1) the feature's random effect,
//!
//! ```text
//! P(batch k keeps the feature) = Φ(αₖ + γ m + κ r)
//! P(cell j is seen | kept)     = (1 − π) Φ(aⱼ + c m + b d + σ r)
//! ```

mod absence;
mod batches;
mod fit;
mod likelihood;
mod narrowing;

pub use absence::absent_share;
pub use batches::{are_faint, batches_of, find_batches};
pub use narrowing::Narrowing;

use crate::Matrix;
use absentia_numeric::special::logistic;
use absentia_numeric::stats::mean_variance;
use serde::{Deserialize, Serialize};

/// The places of the parameters, which act on standardised values. aⱼ and αₖ are linear in the probit
/// of the sample's or the batch's detection rate.
mod parameter {
    pub const INTERCEPT: usize = 0;
    pub const BY_SAMPLE: usize = 1;
    /// c.
    pub const LEVEL: usize = 2;
    /// b − c.
    pub const DEPARTURE: usize = 3;
    /// σ.
    pub const FEATURE: usize = 4;
    /// logit π.
    pub const LOSS: usize = 5;
    pub const KEPT: usize = 6;
    pub const KEPT_BY_BATCH: usize = 7;
    /// γ.
    pub const KEPT_LEVEL: usize = 8;
    /// κ.
    pub const KEPT_FEATURE: usize = 9;
    pub const COUNT: usize = 10;
}
use parameter::*;

/// The fitted account of a table's gaps. Its methods take any row with that table's samples.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct GapModel {
    parameters: [f64; COUNT],
    /// The mean and the standard deviation of the table's values.
    centre: f64,
    scale: f64,
    /// The probit of each sample's detection rate, centred.
    sample_rates: Vec<f64>,
    /// The samples of each batch. Without batches, one holds them all and is never lost.
    batches: Vec<Vec<usize>>,
    /// The probit of the share of the features that each batch keeps, centred.
    batch_rates: Vec<f64>,
}

/// Derivatives of the log of the chance of a cell's outcome, in its probit score.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
#[non_exhaustive]
pub struct Derivatives {
    /// The first.
    pub slope: f64,
    /// Minus the second. Random loss can make this negative for a gap.
    pub curvature: f64,
}

impl GapModel {
    /// Each sample's aⱼ, for levels on the table's own scale.
    pub fn intercepts(&self) -> Vec<f64> {
        let shared = self.parameters[INTERCEPT] - self.level_slope() * self.centre;
        self.sample_rates.iter().map(|rate| shared + self.parameters[BY_SAMPLE] * rate).collect()
    }

    /// c: how much the probit rises with the mean of a feature's observed cells.
    pub fn level_slope(&self) -> f64 {
        self.parameters[LEVEL] / self.scale
    }

    /// b: how much it rises with a cell's departure from that mean. Its prior is centred on c, which is
    /// what a detection limit gives.
    pub fn departure_slope(&self) -> f64 {
        (self.parameters[LEVEL] + self.parameters[DEPARTURE]) / self.scale
    }

    /// σ: the standard deviation of the features' random effects, on the probit scale.
    pub fn feature_sd(&self) -> f64 {
        self.parameters[FEATURE].abs()
    }

    /// π: the share of detectable cells that is lost by chance.
    pub fn random_loss(&self) -> f64 {
        logistic(self.parameters[LOSS]).clamp(1e-6, 1.0 - 1e-6)
    }

    /// The number of batches, which is 1 if there are none to lose.
    pub fn batches(&self) -> usize {
        self.batches.len()
    }

    /// The log of the chance that `row` has just the gaps that it has. `departures` has each cell's d,
    /// or is empty if they are all zero.
    pub fn ln_likelihood(&self, row: &[f64], departures: &[f64]) -> f64 {
        self.integrate(row, departures).ln_likelihood
    }

    /// The batches that are missing from `row`, and were more likely lost whole than undetected cell by cell.
    pub fn lost_batches(&self, row: &[f64]) -> Vec<usize> {
        if self.batches() == 1 || !self.batches.iter().any(|samples| is_empty(row, samples)) {
            return Vec::new();
        }
        let lost = self.integrate(row, &[]).lost;
        (0..self.batches()).filter(|&batch| lost[batch] > 0.5).collect()
    }

    /// The samples of the [`lost_batches`](Self::lost_batches) of `row`, whose gaps say nothing about their values.
    pub fn lost_samples(&self, row: &[f64]) -> Vec<usize> {
        self.lost_batches(row).into_iter().flat_map(|batch| &self.batches[batch]).copied().collect()
    }

    /// Marks those cells of `row` as [`Matrix::UNMEASURED`].
    pub fn mark_lost(&self, row: &mut [f64]) {
        self.lost_samples(row).into_iter().for_each(|sample| row[sample] = Matrix::UNMEASURED);
    }

    /// Whether this is a sound model of so many samples, as one that was read from a file may not be.
    pub fn is_valid(&self, samples: usize) -> bool {
        let mut members = self.batches.concat();
        members.sort_unstable();
        let mut numbers = self.parameters.iter().chain(&self.sample_rates).chain(&self.batch_rates);
        members.into_iter().eq(0..samples)
            && (self.sample_rates.len(), self.batch_rates.len()) == (samples, self.batches.len())
            && numbers.all(|number| number.abs() < 1e6)
            && self.centre.is_finite()
            && self.scale > 0.0
    }
}

/// Whether the gaps of `table` fall on its features as evenly as chance alone would put them. No feature is
/// then faint or absent, and a [`GapModel`] has nothing to say.
pub fn are_even(table: &Matrix) -> bool {
    let (rows, columns) = (table.rows() as f64, table.columns() as f64);
    let share = |row: &[f64]| row.iter().filter(|&&value| Matrix::is_gap(value)).count() as f64 / columns;
    let shares = Vec::from_iter(table.iter_rows().map(share));
    let Some((mean, variance)) = mean_variance(shares.iter().copied()).filter(|moments| moments.0 > 0.0) else {
        return true;
    };
    // Chernoff's bound on how many features would have as many gaps as the one with most.
    let most = shares.iter().copied().fold(0.0, f64::max).min(1.0 - 1e-9);
    let divergence = most * (most / mean).ln() + (1.0 - most) * ((1.0 - most) / (1.0 - mean)).ln();
    let dispersion = variance * columns / (mean * (1.0 - mean));
    dispersion < 1.0 + 3.0 * (2.0 / rows).sqrt() && rows * (-columns * divergence).exp() > 0.5
}

/// Whether `row` has a gap among these samples, and no value.
fn is_empty(row: &[f64], samples: &[usize]) -> bool {
    samples.iter().all(|&sample| row[sample].is_nan()) && samples.iter().any(|&sample| Matrix::is_gap(row[sample]))
}
