//! Other accounts of a single feature, for the few features that the stack cannot describe.
//!
//! The stack says what features have in common. A knock-out, a spiked protein or a feature that is
//! hardly ever detected is unlike the rest. Each alternative predicts such a feature's gaps from its own
//! values, and is mixed in by its posterior weight. Here rows are always features, on the user's scale.

mod absence;
mod blocks;
mod moments;
mod regression;

pub(crate) use absence::Absence;
pub(crate) use blocks::Blocks;
pub(crate) use moments::Moments;
pub(crate) use regression::Regressions;

use crate::sampling::normal;
use absentia_numeric::random::Rng;
use rand::RngExt;

/// What an alternative says of one gap.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Guess {
    pub sample: usize,
    /// Its share, from 0 to 1, against all that was said before.
    pub weight: f64,
    pub mean: f64,
    /// The variance that it shares with the alternative's other guesses of the same `set`, and its own.
    pub shared_variance: f64,
    pub own_variance: f64,
    pub set: usize,
}

impl Guess {
    fn is_usable(&self) -> bool {
        self.weight > 0.0 && self.mean.abs() <= 1e100 && (self.shared_variance + self.own_variance).is_finite()
    }
}

/// Mixes `guesses` into a feature's estimates and their standard errors.
pub(crate) fn mix(guesses: &[Guess], means: &mut [f64], errors: &mut [f64]) {
    for guess in guesses.iter().filter(|guess| guess.is_usable()) {
        let (mean, error, weight) = (&mut means[guess.sample], &mut errors[guess.sample], guess.weight);
        let distance = guess.mean - *mean;
        let within = (1.0 - weight) * error.powi(2) + weight * (guess.shared_variance + guess.own_variance);
        (*mean, *error) = (*mean + weight * distance, (within + weight * (1.0 - weight) * distance.powi(2)).sqrt());
    }
}

/// Draws from `guesses` in place of a feature's `drawn` values, as often as their weights say. One
/// number decides for all of them, so that a feature is absent from a whole group or not at all.
pub(crate) fn redraw(guesses: &[Guess], drawn: &mut [f64], rng: &mut Rng) {
    let Some(sets) = guesses.iter().map(|guess| guess.set + 1).max() else { return };
    let (lot, shared) = (rng.random::<f64>(), Vec::from_iter((0..sets).map(|_| f64::from(normal(rng)))));
    for guess in guesses.iter().filter(|guess| guess.is_usable() && lot < guess.weight) {
        let own = guess.own_variance.sqrt() * f64::from(normal(rng));
        drawn[guess.sample] = guess.mean + guess.shared_variance.sqrt() * shared[guess.set] + own;
    }
}

/// The samples in which `row` has no value.
fn gaps(row: &[f64]) -> impl Iterator<Item = usize> + Clone {
    (0..row.len()).filter(|&sample| row[sample].is_nan())
}
