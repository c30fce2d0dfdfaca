//! False discovery rates: Benjamini and Hochberg's estimate, on a ranking that learns which way features change.
//!
//! A feature is unchanged, or its z-score has a half-normal mean of one of a few widths and either sign, or
//! it is switched off in one group. The shares of these are learned, and rank the features by their odds of a
//! change. Every component peaks at zero, so none can favour one effect size. The mixture sets q alone:
//! effects and p-values are each feature's own.

use crate::distributions::z_score;
use absentia_numeric::special::{normal_cdf, normalise};

/// The widths of the half-normal components. Narrower ones would mistake a slightly wrong null for changes.
const WIDTHS: [f64; 4] = [2.0, 4.0, 8.0, 20.0];
/// The components of one direction: the widths, then absence.
const SIDE: usize = WIDTHS.len() + 1;
/// The prior is worth this many unchanged features, and this many for each other component.
const PSEUDO_COUNTS: [f64; 2] = [10.0, 0.5];
/// Each direction lends this share of its weight to the other, so that a feature may go against the trend.
const LENT: f64 = 0.1;
const STEPS: usize = 30;
/// Larger z-scores count as this one, and the odds are tabulated up to it at this many points.
const LARGEST_Z: f64 = 20.0;
const POINTS: usize = 1000;

/// A number for each component of a rise, and then for each of a fall.
type Components = [f64; 2 * SIDE];

/// What one feature's test says.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Evidence {
    pub p: f64,
    /// The effect, of which only the sign counts; zero for a test without a direction.
    pub effect: f64,
    pub absent: bool,
}

/// The likelihood of a z-score of this size, in the direction of `effect`, relative to that without a change.
fn likelihoods(z: f64, effect: f64) -> Components {
    let (mut likelihoods, [with, against]) = ([0.0; 2 * SIDE], if effect < 0.0 { [SIDE, 0] } else { [0, SIDE] });
    for (at, width) in WIDTHS.into_iter().enumerate() {
        let signal = width * width / (1.0 + width * width);
        let both = 2.0 * (1.0 - signal).sqrt() * (0.5 * z * z * signal).exp();
        let wrong_sign = if effect == 0.0 { 0.5 } else { normal_cdf(-z * signal.sqrt()) };
        (likelihoods[with + at], likelihoods[against + at]) = (both * (1.0 - wrong_sign), both * wrong_sign);
    }
    likelihoods
}

impl Evidence {
    fn likelihoods(&self) -> Components {
        let mut likelihoods = likelihoods(z_score(self.p).min(LARGEST_Z), self.effect);
        if self.absent {
            // The gaps are certain if the feature is switched off, and have the chance p / 2 if it is unchanged.
            likelihoods[if self.effect < 0.0 { 2 * SIDE - 1 } else { SIDE - 1 }] = 2.0 / self.p.max(1e-90);
        }
        likelihoods
    }
}

/// The learned shares of the components.
struct Prior {
    unchanged: f64,
    shares: Components,
}

impl Prior {
    fn learn(likelihoods: &[Components]) -> Self {
        let mut prior = Self { unchanged: 0.9, shares: [0.1 / (2 * SIDE) as f64; 2 * SIDE] };
        for _ in 0..STEPS {
            let (mut unchanged, mut ratios) = (0.0, [0.0; 2 * SIDE]);
            for own in likelihoods {
                let each = (prior.unchanged + prior.odds(own)).recip();
                unchanged += each;
                ratios.iter_mut().zip(own).for_each(|(sum, likelihood)| *sum += each * likelihood);
            }
            let mut counts = vec![prior.unchanged * unchanged + PSEUDO_COUNTS[0]];
            counts.extend(prior.shares.iter().zip(ratios).map(|(share, ratio)| share * ratio + PSEUDO_COUNTS[1]));
            normalise(&mut counts);
            prior = Self { unchanged: counts[0], shares: std::array::from_fn(|k| counts[k + 1]) };
        }
        let lent = |k: usize| (1.0 - LENT) * prior.shares[k] + LENT * prior.shares[(k + SIDE) % (2 * SIDE)];
        Self { shares: std::array::from_fn(lent), ..prior }
    }

    /// The odds of a change, up to the share of unchanged features.
    fn odds(&self, likelihoods: &Components) -> f64 {
        self.shares.iter().zip(likelihoods).map(|(share, likelihood)| share * likelihood).sum()
    }
}

/// The log odds of a change in one direction, at even steps of z.
struct Curve(Vec<f64>);

impl Curve {
    const STEP: f64 = LARGEST_Z / POINTS as f64;

    fn new(prior: &Prior, effect: f64) -> Self {
        Self((0..=POINTS).map(|at| prior.odds(&likelihoods(at as f64 * Self::STEP, effect)).ln()).collect())
    }

    /// The chance that an unchanged feature moves in this direction, far enough to reach these log odds.
    fn tail(&self, ln_odds: f64) -> f64 {
        let z = match self.0.partition_point(|&own| own < ln_odds) {
            0 => 0.0,
            above if above > POINTS => LARGEST_Z,
            above => Self::STEP * (above as f64 - (self.0[above] - ln_odds) / (self.0[above] - self.0[above - 1])),
        };
        normal_cdf(-z)
    }
}

/// Each feature's q, which is never below its p.
///
/// The false discoveries that a list is expected to hold are the unchanged features whose z-scores would
/// rank as high by chance, and the local false discovery rates of its absent features, whose p-values are
/// too coarse for that.
pub(crate) fn q_values(evidence: &[Evidence]) -> Vec<f64> {
    let likelihoods: Vec<Components> = evidence.iter().map(Evidence::likelihoods).collect();
    let prior = Prior::learn(&likelihoods);
    let directed = f64::from(evidence.iter().any(|own| own.effect != 0.0));
    let curves = [directed, -directed].map(|effect| Curve::new(&prior, effect));
    let measured = evidence.iter().filter(|own| !own.absent).count() as f64;

    let mut order: Vec<(f64, usize)> = likelihoods.iter().map(|own| prior.odds(own)).zip(0..).collect();
    order.sort_unstable_by(|a, b| b.0.total_cmp(&a.0));
    let (mut rates, mut false_absences) = (Vec::new(), 0.0);
    for &(odds, at) in &order {
        false_absences += f64::from(evidence[at].absent) / (1.0 + odds);
        let by_chance: f64 = curves.iter().map(|curve| curve.tail(odds.ln())).sum();
        rates.push((measured * by_chance + false_absences) / (rates.len() + 1) as f64);
    }
    let (mut q, mut least) = (vec![1.0; evidence.len()], 1.0f64);
    for equal in order.chunk_by(|a, b| a.0 == b.0).rev() {
        least = least.min(rates[rates.len() - 1]);
        rates.truncate(rates.len() - equal.len());
        equal.iter().for_each(|&(_, at)| q[at] = least.max(evidence[at].p));
    }
    q
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn with_no_trend_in_direction_it_is_benjamini_and_hochberg() {
        let p: Vec<f64> = (1..=500).map(|rank| (f64::from(rank) / 500.0).powi(3)).collect();
        let evidence = p.iter().flat_map(|&p| [1.0, -1.0].map(|effect| Evidence { p, effect, absent: false }));
        let q = q_values(&Vec::from_iter(evidence));
        let ratio = |rank: usize| q[2 * rank - 1] / (p[rank - 1] * 500.0 / rank as f64);
        assert!([1, 10, 100, 200].into_iter().all(|rank| (ratio(rank) - 1.0).abs() < 0.01));
    }
}
