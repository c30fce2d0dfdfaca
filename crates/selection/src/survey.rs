//! Updating the estimate from the log with a survey.
//!
//! An answer about item d has level v with a probability proportional to A_vd exp(−σ_v), where A is
//! the item's profile in the log. The prior on σ is centred on the estimate from the log. It is a
//! mixture of widths, because the assumption behind that estimate may hold well or not at all: a
//! few answers that agree with the log barely move it, and many that disagree replace it.

use crate::curve::{Curve, Pair, dot};
use crate::profiles::Profiles;
use absentia_numeric::special::softmax;
use absentia_numeric::{cholesky, kernels};
use absentia_ratings::{Scale, Survey};
use std::collections::BTreeMap;

/// The prior probability of each degree of doubt, and the error in the slope t that it allows.
const DOUBTS: [(f64, f64); 4] = [(0.6, 0.1), (0.25, 0.4), (0.12, 1.0), (0.03, 3.0)];

/// A normal belief about the log-odds σ of the levels.
pub(crate) struct Belief {
    pub mean: Vec<f64>,
    /// Row-major, levels × levels.
    pub covariance: Vec<f64>,
}

impl Belief {
    /// The curve at each level. `doubt` widens it along the curve and lets single levels leave it.
    pub fn of_curve(curve: &Curve, basis: &[Pair], doubt: f64) -> Self {
        let mut spread = curve.covariance;
        spread[0][0] += doubt.powi(2);
        spread[1][1] += (0.7 * doubt).powi(2);
        let mut covariance = Vec::new();
        for (v, &x) in basis.iter().enumerate() {
            let along = spread.map(|row| dot(row, x));
            let alone = |w: usize| if v == w { (0.35 * doubt).powi(2) } else { 0.0 };
            covariance.extend(basis.iter().enumerate().map(|(w, &y)| dot(along, y) + alone(w)));
        }
        let mean = basis.iter().map(|&x| dot(x, curve.coefficients)).collect();
        Self { mean, covariance }
    }

    /// The variance of the sum of the log-odds times `weights`.
    pub fn variance(&self, weights: &[f64]) -> f64 {
        kernels::dot(weights, &times(&self.covariance, weights)).max(0.0)
    }
}

fn times(matrix: &[f64], x: &[f64]) -> Vec<f64> {
    matrix.chunks_exact(x.len()).map(|row| kernels::dot(row, x)).collect()
}

/// The answers of a survey, counted by item and by level.
pub(crate) struct Answers<'a> {
    profiles: &'a Profiles,
    by_item: BTreeMap<Option<u32>, f64>,
    by_level: Vec<f64>,
}

impl<'a> Answers<'a> {
    pub fn new(survey: &Survey, scale: &Scale, profiles: &'a Profiles) -> Self {
        let (mut by_item, mut by_level) = (BTreeMap::new(), vec![0.0; scale.levels().len()]);
        for answer in survey.answers() {
            *by_item.entry(answer.item).or_insert(0.0) += 1.0;
            by_level[scale.level(answer.value)] += 1.0;
        }
        Self { profiles, by_item, by_level }
    }

    /// The posterior, averaged over the degrees of doubt by their evidence.
    pub fn update(&self, curve: &Curve, basis: &[Pair]) -> Belief {
        let (mut weights, mut beliefs) = (Vec::new(), Vec::new());
        for (probability, doubt) in DOUBTS {
            if let Some((belief, evidence)) = self.posterior(&Belief::of_curve(curve, basis, doubt)) {
                weights.push(probability.ln() + evidence);
                beliefs.push(belief);
            }
        }
        softmax(&mut weights);
        let levels = basis.len();
        let (mut mean, mut covariance) = (vec![0.0; levels], vec![0.0; levels * levels]);
        for (&weight, belief) in weights.iter().zip(&beliefs) {
            kernels::axpy(weight, &belief.mean, &mut mean);
        }
        for (&weight, belief) in weights.iter().zip(&beliefs) {
            let offset: Vec<f64> = belief.mean.iter().zip(&mean).map(|(own, all)| own - all).collect();
            kernels::axpy(weight, &belief.covariance, &mut covariance);
            add_outer(weight, &offset, &mut covariance);
        }
        Belief { mean, covariance }
    }

    /// The Laplace approximation under one normal prior, and the log of its evidence up to a constant.
    fn posterior(&self, prior: &Belief) -> Option<(Belief, f64)> {
        const MAX_STEPS: usize = 60;
        let levels = prior.mean.len();
        let mut prior_factor = prior.covariance.clone();
        cholesky::factor(&mut prior_factor, levels).then_some(())?;
        let precision = cholesky::inverse(&prior_factor, levels);
        let mut log_odds = prior.mean.clone();
        for steps in 0.. {
            let (log_likelihood, mut step, mut curvature) = self.likelihood(&log_odds);
            let offset: Vec<f64> = log_odds.iter().zip(&prior.mean).map(|(x, centre)| x - centre).collect();
            let restoring = times(&precision, &offset);
            kernels::axpy(-1.0, &restoring, &mut step);
            kernels::axpy(1.0, &precision, &mut curvature);
            cholesky::factor(&mut curvature, levels).then_some(())?;
            cholesky::solve(&curvature, &mut step);
            let longest = step.iter().fold(0.0, |longest: f64, x| longest.max(x.abs()));
            if longest < 1e-6 || steps == MAX_STEPS {
                let complexity = cholesky::ln_det(&curvature, levels) + cholesky::ln_det(&prior_factor, levels);
                let evidence = log_likelihood - 0.5 * (kernels::dot(&offset, &restoring) + complexity);
                let covariance = cholesky::inverse(&curvature, levels);
                return Some((Belief { mean: log_odds, covariance }, evidence));
            }
            // Damping a Newton step so keeps it uphill on a softmax likelihood.
            kernels::axpy((2.0 * longest).ln_1p() / (2.0 * longest), &step, &mut log_odds);
        }
        None
    }

    /// The log-likelihood of the answers up to a constant, its gradient and its negated Hessian.
    fn likelihood(&self, log_odds: &[f64]) -> (f64, Vec<f64>, Vec<f64>) {
        let levels = log_odds.len();
        let inverse_odds: Vec<f64> = log_odds.iter().map(|x| (-x).exp()).collect();
        let mut value = -kernels::dot(&self.by_level, log_odds);
        let mut gradient: Vec<f64> = self.by_level.iter().map(|count| -count).collect();
        let (mut curvature, mut shares) = (vec![0.0; levels * levels], vec![0.0; levels]);
        for (item, &count) in &self.by_item {
            self.profiles.unselected(item.map(|item| item as usize), &inverse_odds, &mut shares);
            // The first share is A₀ exp(−σ₀) over the normaliser, which gives the normaliser away.
            value += count * (shares[0].ln() + log_odds[0]);
            kernels::axpy(count, &shares, &mut gradient);
            add_outer(-count, &shares, &mut curvature);
            (0..levels).for_each(|v| curvature[v * levels + v] += count * shares[v]);
        }
        (value, gradient, curvature)
    }
}

/// Adds `scale` x xᵀ to `matrix`.
fn add_outer(scale: f64, x: &[f64], matrix: &mut [f64]) {
    for (row, a) in matrix.chunks_exact_mut(x.len()).zip(x) {
        row.iter_mut().zip(x).for_each(|(cell, b)| *cell += scale * a * b);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use absentia_ratings::Ratings;

    #[test]
    fn derivatives_equal_finite_differences() {
        let log = [("a", "x", 1.0), ("a", "y", 3.0), ("b", "x", 2.0), ("c", "y", 3.0)];
        let asked = [("b", "y", 1.0), ("c", "x", 2.0), ("c", "new", 1.0)];
        let [log, asked] = [&log[..], &asked[..]].map(|rows| Ratings::from_triples(rows.iter().copied()).unwrap());
        let (log, survey) = log.with_survey(&asked).unwrap();
        let profiles = Profiles::of(log.by_user(), log.scale());
        let answers = Answers::new(&survey, log.scale(), &profiles);
        let at = [0.3, -0.2, 0.9];
        let (value, gradient, curvature) = answers.likelihood(&at);
        for v in 0..3 {
            let mut nudged = at;
            nudged[v] += 1e-6;
            let (moved, moved_gradient, _) = answers.likelihood(&nudged);
            assert!(((moved - value) / 1e-6 - gradient[v]).abs() < 1e-5);
            for w in 0..3 {
                assert!(((gradient[w] - moved_gradient[w]) / 1e-6 - curvature[v * 3 + w]).abs() < 1e-5);
            }
        }
    }
}
