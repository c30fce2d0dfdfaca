//! Features that are absent from some samples: more gaps than any other cause explains.

use super::{GapModel, is_empty};
use crate::Matrix;
use absentia_numeric::special::{logistic, logit};

/// The prior share of features that are present in some samples and absent from others.
pub(super) const SWITCHED: f64 = 0.01;
/// The share of the samples from which such a feature is absent has a beta prior, with this for both shapes.
const SHAPE: usize = 3;

/// The log of the chance that such a feature is absent from just the samples where `row` has gaps.
pub(super) fn ln_switched(row: &[f64]) -> f64 {
    let gaps = row.iter().filter(|&&value| Matrix::is_gap(value)).count();
    let seen = row.iter().filter(|value| !value.is_nan()).count();
    let ln_beta = |a: usize, b: usize| {
        let ln_gamma = |x: usize| libm::lgamma(x as f64);
        ln_gamma(a) + ln_gamma(b) - ln_gamma(a + b)
    };
    match gaps {
        0 | 1 => f64::NEG_INFINITY,
        _ => ln_beta(gaps + SHAPE, seen + SHAPE) - ln_beta(SHAPE, SHAPE),
    }
}

impl GapModel {
    /// The log of the Bayes factor for the feature's being absent from the samples where `row` has gaps,
    /// whichever those are. `None` if random loss alone would often leave as many.
    pub fn absence_anywhere(&self, row: &[f64]) -> Option<f64> {
        let by_chance = self.random_loss() * row.len() as f64;
        let gaps = row.iter().filter(|&&value| Matrix::is_gap(value)).count() as f64;
        (gaps > 1.0 + by_chance + by_chance.sqrt()).then(|| ln_switched(row) - self.ln_likelihood(row, &[]))
    }

    /// The samples of the `groups` in which `row` has no value, and the log of the Bayes factor for
    /// the feature's being absent from them. `None` if it has a value in every group, or in none.
    pub fn absence_from_groups(&self, row: &[f64], groups: &[Vec<usize>]) -> Option<(Vec<usize>, f64)> {
        let empty: Vec<usize> = groups.iter().filter(|samples| is_empty(row, samples)).flatten().copied().collect();
        if empty.is_empty() || row.iter().all(|value| value.is_nan()) {
            return None;
        }
        let mut rest = row.to_vec();
        empty.iter().for_each(|&sample| rest[sample] = Matrix::UNMEASURED);
        let evidence = self.ln_likelihood(&rest, &[]) - self.ln_likelihood(row, &[]);
        Some((empty, evidence - (groups.len() as f64).ln()))
    }
}

/// The share of the features of `table` that are absent somewhere, by EM from the log Bayes factor that
/// `evidence` gives for each. The prior is worth one such feature.
pub fn absent_share(table: &Matrix, evidence: impl Fn(&[f64]) -> Option<f64>) -> f64 {
    let rows = table.iter_rows().step_by(table.values().len().div_ceil(50_000).min(table.rows().div_ceil(500)));
    let (features, evidence) = (rows.len() as f64 + SWITCHED.recip(), Vec::from_iter(rows.filter_map(evidence)));
    let step = |share: f64| (1.0 + evidence.iter().map(|own| logistic(own + logit(share))).sum::<f64>()) / features;
    (0..20).fold(features.recip(), |share, _| step(share))
}
