//! The estimate from the log alone: the posterior of the log-odds t x + c x², on a grid of (t, c).
//!
//! Busy users may simply be harsher, and popular items simply better. The posterior averages over such
//! confounding, so that the users and the items each count as far as they are precise and plausible.

use crate::evidence::Evidence;
use crate::frame::{Frame, ITEMS, USERS};
use crate::population::square;
use crate::side::{Confounding, RowEvidence};
use absentia_numeric::kernels::dot;
use absentia_numeric::parallel;
use absentia_numeric::special::{logit, normal_pdf, normalise};
use nalgebra::{Matrix2, Matrix3, Vector2, Vector3};

/// The prior probability that values have no bearing on being rated.
const NO_SELECTION: f64 = 0.4;
/// The prior on t otherwise, as the weights, means and standard deviations of a mixture.
const SLOPES: [(f64, f64, f64); 2] = [(0.85, 0.8, 0.65), (0.15, -0.6, 0.8)];
/// The same for c, which is either a U or a bend that grows with the slope, as in the curve of Marlin et al.
const BENDS: fn(f64) -> [(f64, f64, f64); 2] = |t| [(0.75, 0.22 * t * t, 0.25), (0.25, 1.5, 1.0)];
/// How steeply the logit of the cumulative share of all opinions usually rises with x: as if they spread by 45% to 20%
/// of the scale. Beyond that range its logarithm has a Student t tail of the width that follows.
const STEEPNESS: (f64, f64) = (2.05, 4.0);
const STEEPNESS_TAIL: f64 = 0.13;
/// A dip in the histogram raises the odds of selection by no more than this, since opinions can be divided.
const MOST_FROM_HISTOGRAM: f64 = 6.0;
/// The correlations of activity with generosity, and of popularity with quality: next to none, as is usual in
/// logs of films, or anything.
const CONFOUNDING: [[Confounding; 3]; 2] = [
    [Confounding { mean: 0.0, sd: 0.015 }, Confounding { mean: -0.15, sd: 0.15 }, Confounding { mean: 0.0, sd: 0.6 }],
    [Confounding { mean: 0.0, sd: 0.02 }, Confounding { mean: 0.2, sd: 0.18 }, Confounding { mean: 0.0, sd: 0.6 }],
];
/// The prior probability of each case of the users (rows) with each of the items (columns).
const CASES: [[f64; 3]; 3] = [[0.6, 0.2, 0.004], [0.04, 0.13, 0.01], [0.001, 0.005, 0.01]];
/// Fame plays no part where a list says who could rate what, so the odds that the items are confounded shrink by this.
/// In deciding whether to correct at all, so they do under a quota, where everyone chose from one catalogue.
const KNOWN_AUDIENCE: f64 = 0.1;
/// People with a quota hardly chose blindly. In that decision the odds of no selection shrink by this.
const CHOSE_BLINDLY: f64 = 0.25;
/// A correction starts to apply, and applies in full, at these Bayes factors against chance,
const CLEAR_OF_CHANCE: (f64, f64) = (6.0, 30.0);
/// and at these probabilities that it does more good than harm.
const HELPS: (f64, f64) = (0.6, 0.85);
/// People also pick items by taste, which their numbers of ratings hardly show. Unless a list says what they could rate,
/// the error allows for that by this share of the estimate.
const BY_TASTE: f64 = 0.2;
const STEP: f64 = 0.15;

/// What the log says of (t, c).
pub(crate) struct Curve {
    pub coefficients: Vector2<f64>,
    /// The posterior mean of the square of their error.
    pub error: Matrix2<f64>,
    /// The share of the posterior mean that the coefficients are.
    pub support: f64,
}

impl Curve {
    pub fn fit(frame: &Frame, evidence: &Evidence) -> Self {
        let (heights, shares) = (&frame.heights, &frame.shares);
        let (curves, prior): (Vec<Vector2<f64>>, Vec<f64>) = prior(heights, shares).into_iter().unzip();
        let likelihoods: Vec<_> = parallel::map(&curves, |&curve| likelihoods(heights, evidence, curve));
        // The joint probability of the evidence and each curve, with the prior odds of no selection and of each side's
        // cases multiplied by these.
        let joint = |none: f64, [users, items]: [[f64; 3]; 2]| -> Vec<f64> {
            let weigh = |cases: &Matrix3<f64>| Vector3::from(users).dot(&(cases * Vector3::from(items))).max(1e-290);
            let mut mass: Vec<f64> =
                prior.iter().zip(&likelihoods).map(|(prior, cases)| prior * weigh(cases)).collect();
            mass[0] *= none;
            mass
        };
        let listed = f64::from(frame.listed.is_some());
        let cases = |known: f64, unusual: f64| {
            let fame = 1.0 - known * (1.0 - KNOWN_AUDIENCE);
            [[1.0, 1.0, unusual], [1.0, fame, fame * unusual]]
        };
        let mut posterior = joint(1.0, cases(listed, 1.0));
        normalise(&mut posterior);
        let mean: Vector2<f64> = curves.iter().zip(&posterior).map(|(curve, &mass)| curve * mass).sum();

        // A correction does good if the truth is nearer to it than to zero, in the variance of σ over the ratings.
        // None is trusted to on a log whose confounding is beyond the usual.
        let (towards, known) = (metric(heights, shares) * mean, listed.max(evidence.quota));
        let none = 1.0 - evidence.quota * (1.0 - CHOSE_BLINDLY);
        let usual = curves.iter().zip(joint(none, cases(known, 0.0)));
        let helps = usual.filter(|(curve, _)| 2.0 * curve.dot(&towards) > mean.dot(&towards)).map(|(_, mass)| mass);
        let helps = helps.sum::<f64>() / joint(none, cases(known, 1.0)).iter().sum::<f64>();
        let by_chance = joint(none, [[1.0, 0.0, 0.0]; 2]);
        let ln_bayes_factor = (by_chance[1..].iter().sum::<f64>() / by_chance[0]).ln() + logit(NO_SELECTION);
        let support = ramp(helps, HELPS) * ramp(ln_bayes_factor, (CLEAR_OF_CHANCE.0.ln(), CLEAR_OF_CHANCE.1.ln()));
        let coefficients = mean * support;
        let error: Matrix2<f64> =
            curves.iter().zip(posterior).map(|(curve, mass)| square(curve - coefficients) * mass).sum();
        let error = error + square(coefficients * BY_TASTE * (1.0 - listed));
        Self { coefficients, error, support }
    }
}

/// Rises smoothly from zero at the start of the `range` to one at its end.
fn ramp(x: f64, range: (f64, f64)) -> f64 {
    let part = ((x - range.0) / (range.1 - range.0)).clamp(0.0, 1.0);
    part * part * (3.0 - 2.0 * part)
}

fn inverse_odds(heights: &[f64], curve: Vector2<f64>) -> Vec<f64> {
    heights.iter().map(|x| (-x * (curve.x + curve.y * x)).exp()).collect()
}

fn mixture(components: &[(f64, f64, f64)], x: f64) -> f64 {
    components.iter().map(|(weight, mean, sd)| weight / sd * normal_pdf((x - mean) / sd)).sum()
}

/// Each curve of the grid with its probability given the log's histogram. The first is no selection at all.
///
/// Opinions mostly have one peak, so a histogram with a dip in the middle speaks for a large c. It is taken to say
/// nothing of t.
fn prior(heights: &[f64], shares: &[f64]) -> Vec<(Vector2<f64>, f64)> {
    let plausibility = |curve: Vector2<f64>| {
        let steepness = steepness(heights, shares, &inverse_odds(heights, curve));
        let surprise =
            steepness.map_or(0.0, |found| (found / found.clamp(STEEPNESS.0, STEEPNESS.1)).ln() / STEEPNESS_TAIL);
        (1.0 + surprise * surprise / 7.0).powi(-4)
    };
    let (mut all, mut selected) = (vec![(Vector2::zeros(), NO_SELECTION)], 0.0);
    for t in (-20..=20).map(|step| f64::from(step) * STEP) {
        let curves = (-6..=28).map(|step| Vector2::new(t, f64::from(step) * STEP));
        let mut mass: Vec<f64> =
            curves.clone().map(|curve| mixture(&BENDS(t), curve.y) * STEP * plausibility(curve)).collect();
        let of_slope = mixture(&SLOPES, t) * STEP;
        selected += of_slope * normalise(&mut mass);
        all.extend(curves.zip(mass).map(|(curve, mass)| (curve, (1.0 - NO_SELECTION) * of_slope * mass)));
    }
    all[0].1 /= (selected / plausibility(Vector2::zeros())).clamp(1.0, MOST_FROM_HISTOGRAM);
    all
}

/// The slope in x of the logit of the cumulative shares, once they are corrected by the `inverse_odds`.
fn steepness(heights: &[f64], shares: &[f64], inverse_odds: &[f64]) -> Option<f64> {
    let (total, mut below, mut sums) = (dot(shares, inverse_odds), 0.0, [0.0; 5]);
    for ((pair, share), inverse_odds) in heights.windows(2).zip(shares).zip(inverse_odds) {
        below += share * inverse_odds / total;
        let (weight, x, y) = (below * (1.0 - below), pair[0].midpoint(pair[1]), logit(below));
        sums.iter_mut().zip([1.0, x, y, x * x, x * y]).for_each(|(sum, term)| *sum += weight * term);
    }
    let [weight, x, y, xx, xy] = sums;
    let slope = (xy - x * y / weight) / (xx - x * x / weight);
    (heights.len() > 2 && slope > 0.0 && slope.is_finite()).then_some(slope)
}

/// The joint probability of the evidence and of each of the [`CASES`].
fn likelihoods(heights: &[f64], evidence: &Evidence, curve: Vector2<f64>) -> Matrix3<f64> {
    let inverse_odds = inverse_odds(heights, curve);
    let [users, items] = [USERS, ITEMS].map(|side| by_case(evidence.sides[side].as_ref(), side, &inverse_odds, curve));
    let cells = evidence.interaction.as_ref().map_or(1.0, |interaction| interaction.likelihood(&inverse_odds));
    Matrix3::from_fn(|row, column| CASES[row][column] * users[row] * items[column] * cells)
}

fn by_case(evidence: Option<&RowEvidence>, side: usize, inverse_odds: &[f64], curve: Vector2<f64>) -> [f64; 3] {
    evidence.map_or([1.0; 3], |evidence| evidence.likelihoods(inverse_odds, curve, CONFOUNDING[side]))
}

/// The likelihood of the `items`' evidence alone, for any `inverse_odds`.
pub(crate) fn item_likelihood(items: Option<&RowEvidence>, inverse_odds: &[f64]) -> f64 {
    let slope = 0.5 * (inverse_odds[0] / inverse_odds[inverse_odds.len() - 1]).ln();
    let each = by_case(items, ITEMS, inverse_odds, Vector2::new(slope, 0.0));
    CASES.iter().map(|cases| dot(cases, &each)).sum::<f64>().max(1e-290)
}

/// The covariance of (x, x²) over the ratings.
fn metric(heights: &[f64], shares: &[f64]) -> Matrix2<f64> {
    let levels = || heights.iter().zip(shares).map(|(&x, &share)| (Vector2::new(x, x * x), share));
    let mean: Vector2<f64> = levels().map(|(x, share)| x * share).sum();
    levels().map(|(x, share)| square(x - mean) * share).sum()
}
