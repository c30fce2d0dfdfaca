//! A comparison of groups of samples, with known changes.

use super::matrix::{MAX_CELLS, numbered};
use super::{normal, require};
use crate::Error;
use absentia_matrix::{Design, Factor, Matrix};
use absentia_numeric::random::{Rng, rng};
use absentia_numeric::stats::quantile;
use rand::RngExt;

/// The mean and the standard deviation of the features' levels, in log2.
const LEVELS: [f64; 2] = [22.0, 2.0];
/// The typical noise, and the degrees of freedom of the features' variances around it.
const NOISE: f64 = 0.3;
const NOISE_DF: usize = 6;
/// The median size of a change, and the standard deviation of its logarithm.
const CHANGES: [f64; 2] = [1.0, 0.7];
/// The standard deviations of a sample's offset, of the log of its noise, and of a batch's effect on a feature.
const OFFSET: f64 = 0.4;
const SAMPLE_NOISE: f64 = 0.2;
const BATCH_EFFECT: f64 = 0.5;
/// The standard deviation of the detection limit from cell to cell.
const SOFTNESS: f64 = 0.8;
/// The share of the gaps that are lost by chance.
const BY_CHANCE: f64 = 0.05;

/// A table of log2 intensities that is not normalised, in which some features differ between groups by
/// many sizes. Faint features are noisier, samples differ in their noise, and low values go undetected.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct StudySimulation {
    /// The number of features.
    pub rows: usize,
    /// The number of groups, which are named A, B, C and so on.
    pub groups: usize,
    /// The number of samples in each group.
    pub replicates: usize,
    /// The number of batches, over which each group is spread evenly. As many as replicates make pairs.
    pub batches: usize,
    /// The share of the features that differ from A, in each other group.
    pub changed: f64,
    /// The share of the changes that are rises.
    pub rising: f64,
    /// About the share of cells to hide.
    pub missing: f64,
    /// The seed.
    pub seed: u64,
}

impl Default for StudySimulation {
    fn default() -> Self {
        Self { rows: 1000, groups: 2, replicates: 5, batches: 1, changed: 0.1, rising: 0.5, missing: 0.1, seed: 0 }
    }
}

absentia_numeric::setters!(StudySimulation {
    rows: usize,
    groups: usize,
    replicates: usize,
    batches: usize,
    changed: f64,
    rising: f64,
    missing: f64,
    seed: u64
});

/// A study to test, and the truth about it.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct SimulatedStudy {
    /// The values, with gaps.
    pub input: Matrix,
    /// The group and the batch of each sample.
    pub design: Design,
    /// Each feature's true difference from A, with a column for each other group.
    pub effects: Matrix,
}

impl StudySimulation {
    /// Draws a study.
    pub fn run(&self) -> Result<SimulatedStudy, Error> {
        let Self { rows, groups, replicates, batches, .. } = *self;
        require((2..=26).contains(&groups), "a study has 2 to 26 groups")?;
        let columns = groups.saturating_mul(replicates);
        require(
            (1..=MAX_CELLS).contains(&rows.saturating_mul(columns)),
            "a simulated table has 1 to 500 million cells",
        )?;
        require(
            (1..=replicates).contains(&batches),
            "there is at least one batch, and at most one for each replicate",
        )?;
        let shares = [self.changed, self.rising];
        require(
            shares.iter().all(|share| (0.0..=1.0).contains(share)),
            "the changed and rising shares are from 0 to 1",
        )?;
        require((0.0..1.0).contains(&self.missing), "the missing share must be at least 0 and below 1")?;

        let mut rng = rng(self.seed, 0);
        let samples: Vec<_> =
            (0..columns).map(|_| (OFFSET * normal(&mut rng), (SAMPLE_NOISE * normal(&mut rng)).exp())).collect();
        let (mut values, mut effects) = (Vec::new(), Vec::new());
        for _ in 0..rows {
            let brightness = normal(&mut rng);
            let chi_square: f64 = (0..NOISE_DF).map(|_| normal(&mut rng).powi(2)).sum();
            let noise = NOISE * (-0.25 * brightness).exp() * (NOISE_DF as f64 / chi_square).sqrt();
            let changes: Vec<f64> = [0.0].into_iter().chain((1..groups).map(|_| self.change(&mut rng))).collect();
            let by_batch: Vec<f64> = (0..batches).map(|_| BATCH_EFFECT * normal(&mut rng)).collect();
            values.extend(samples.iter().enumerate().map(|(at, (offset, scale))| {
                let mean = LEVELS[0] + LEVELS[1] * brightness + changes[at / replicates] + by_batch[self.batch_of(at)];
                mean + offset + scale * noise * normal(&mut rng)
            }));
            effects.extend(&changes[1..]);
        }
        self.hide(&mut values, &mut rng);

        let names: Vec<String> = ('A'..='Z').take(groups).map(String::from).collect();
        let labels = (0..columns).map(|at| format!("{}{}", names[at / replicates], at % replicates + 1)).collect();
        let group = Factor::new("group", (0..columns).map(|at| &names[at / replicates]));
        let mut design = Design::new(columns).with_group(group)?;
        if batches > 1 {
            design = design.with_batch(Factor::new("batch", (0..columns).map(|at| self.batch_of(at) + 1)))?;
        }
        Ok(SimulatedStudy {
            input: Matrix::new(rows, columns, values)?.with_labels(numbered('g', rows), Some(labels))?,
            design,
            effects: Matrix::new(rows, groups - 1, effects)?
                .with_labels(numbered('g', rows), Some(names[1..].into()))?,
        })
    }

    fn batch_of(&self, sample: usize) -> usize {
        sample % self.replicates % self.batches
    }

    fn change(&self, rng: &mut Rng) -> f64 {
        let size = CHANGES[0] * (CHANGES[1] * normal(rng)).exp();
        match (rng.random_bool(self.changed), rng.random_bool(self.rising)) {
            (false, _) => 0.0,
            (true, true) => size,
            (true, false) => -size,
        }
    }

    fn hide(&self, values: &mut [f64], rng: &mut Rng) {
        let signals: Vec<f64> = values.iter().map(|value| value + SOFTNESS * normal(rng)).collect();
        let limit = quantile(signals.iter().copied(), self.missing * (1.0 - BY_CHANCE)).unwrap_or(0.0);
        for (value, signal) in values.iter_mut().zip(signals) {
            if signal < limit || rng.random_bool(self.missing * BY_CHANCE) {
                *value = f64::NAN;
            }
        }
    }
}
