//! Updating the estimate from the log with a survey.
//!
//! An answer about item d has level v with a probability proportional to A_vd exp(−σ_v), where A is
//! the item's profile in the log. The prior on σ is centred on the estimate from the log. It is a
//! mixture of widths, because the assumption behind that estimate may hold well or not at all: a
//! few answers that agree with the log barely move it, and many that disagree replace it.

use crate::curve::{Curve, Pair, dot};
use crate::profiles::Profiles;
use absentia_numeric::Cancelled;
use absentia_numeric::newton::{self, Component, Expansion, Posterior};
use absentia_ratings::{Control, Scale, Survey};
use nalgebra::{DMatrix, DVector};
use std::collections::BTreeMap;

/// The prior probability of each degree of doubt, and the error in the slope t that it allows.
const DOUBTS: [(f64, f64); 4] = [(0.6, 0.1), (0.25, 0.4), (0.12, 1.0), (0.03, 3.0)];

/// The curve's normal belief about the log-odds σ of the levels. `doubt` widens it along the curve and
/// lets single levels leave it.
pub(crate) fn belief(curve: &Curve, basis: &[Pair], doubt: f64) -> Posterior {
    let mut spread = curve.covariance;
    spread[0][0] += doubt.powi(2);
    spread[1][1] += (0.7 * doubt).powi(2);
    let covariance = DMatrix::from_fn(basis.len(), basis.len(), |v, w| {
        dot(spread.map(|row| dot(row, basis[v])), basis[w]) + if v == w { (0.35 * doubt).powi(2) } else { 0.0 }
    });
    Posterior { mean: DVector::from_fn(basis.len(), |v, _| dot(basis[v], curve.coefficients)), covariance }
}

/// The answers of a survey, counted by item and by level.
pub(crate) struct Answers<'a> {
    profiles: &'a Profiles,
    by_item: BTreeMap<Option<u32>, f64>,
    by_level: DVector<f64>,
}

impl<'a> Answers<'a> {
    pub fn new(survey: &Survey, scale: &Scale, profiles: &'a Profiles) -> Self {
        let (mut by_item, mut by_level) = (BTreeMap::new(), DVector::zeros(scale.levels().len()));
        for answer in survey.answers() {
            *by_item.entry(answer.item).or_insert(0.0) += 1.0;
            by_level[scale.level(answer.value)] += 1.0;
        }
        Self { profiles, by_item, by_level }
    }

    /// The posterior, averaged over the degrees of doubt by their evidence.
    pub fn update(&self, curve: &Curve, basis: &[Pair], control: &Control) -> Result<Posterior, Cancelled> {
        let component = |(weight, doubt)| {
            Some(Component { weight, precision: belief(curve, basis, doubt).covariance.cholesky()?.inverse() })
        };
        let components: Vec<Component> = DOUBTS.into_iter().filter_map(component).collect();
        let prior = belief(curve, basis, 0.0);
        let Some(broadest) = components.last() else {
            return Ok(prior);
        };
        newton::posterior(&prior.mean, &components, &broadest.precision, |at| self.likelihood(at), control)
    }

    /// The log-likelihood of the answers, up to a constant.
    fn likelihood(&self, log_odds: &DVector<f64>) -> Expansion {
        let (levels, inverse_odds) = (log_odds.len(), log_odds.map(|x| (-x).exp()));
        let mut sums =
            Expansion { value: -self.by_level.dot(log_odds), gradient: -&self.by_level, ..Expansion::zeros(levels) };
        let mut shares = DVector::zeros(levels);
        for (item, &count) in &self.by_item {
            self.profiles.unselected(item.map(|item| item as usize), inverse_odds.as_slice(), shares.as_mut_slice());
            // The first share is A₀ exp(−σ₀) over the normaliser, which gives the normaliser away.
            sums.value += count * (shares[0].ln() + log_odds[0]);
            sums.gradient.axpy(count, &shares, 1.0);
            sums.curvature.ger(-count, &shares, &shares, 1.0);
            (0..levels).for_each(|v| sums.curvature[(v, v)] += count * shares[v]);
        }
        sums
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
        let at = DVector::from_row_slice(&[0.3, -0.2, 0.9]);
        newton::check_derivatives(&at, 1e-4, 1e-6, |at| answers.likelihood(at));
    }
}
