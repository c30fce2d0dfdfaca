//! The estimate from the log alone: log-odds t x + c x², by the generalised method of moments.

use crate::moments::Moments;
use absentia_numeric::special::logistic;
use absentia_numeric::{Cancelled, Control};
use absentia_ratings::Scale;

/// One number for the slope t and one for the curvature c.
pub(crate) type Pair = [f64; 2];
/// A symmetric 2 × 2 matrix.
pub(crate) type Square = [Pair; 2];

const MAX_STEPS: usize = 8;
const MAX_COEFFICIENT: f64 = 4.0;
/// A fall of the χ² criterion that chance gives to about one unbiased log in a hundred.
const SIGNIFICANT: f64 = 7.0;

pub(crate) fn dot(a: Pair, b: Pair) -> f64 {
    a[0] * b[0] + a[1] * b[1]
}

fn inverse([[a, b], [_, d]]: Square) -> Square {
    let determinant = a * d - b * b;
    [[d, -b], [-b, a]].map(|row| row.map(|x| x / determinant))
}

fn times(matrix: Square, x: Pair) -> Pair {
    matrix.map(|row| dot(row, x))
}

/// (x, x²) for each level, with the scale mapped to [−1, 1].
pub(crate) fn basis(scale: &Scale) -> Vec<Pair> {
    let levels = scale.levels();
    let (low, span) = (levels[0], levels[levels.len() - 1] - levels[0]);
    let position = |level: &f64| {
        if span > 0.0 { 2.0 * (level - low) / span - 1.0 } else { 0.0 }
    };
    levels.iter().map(position).map(|x| [x, x * x]).collect()
}

/// What the log says of (t, c).
pub(crate) struct Curve {
    pub coefficients: Pair,
    pub covariance: Square,
    /// Whether chance is an unlikely explanation.
    pub significant: bool,
}

impl Curve {
    /// The standard normal prior, for a log that says nothing.
    pub const UNKNOWN: Self = Self { coefficients: [0.0; 2], covariance: [[1.0, 0.0], [0.0, 1.0]], significant: false };

    /// Gauss-Newton with t, c ≥ 0, re-estimating the covariance of the moments at each step. The
    /// result is shrunk towards zero unless it stands clear of chance.
    pub fn fit(moments: &Moments<'_>, control: &Control) -> Result<Self, Cancelled> {
        let mut curve = Self::UNKNOWN;
        let mut support = 0.0;
        for step in 0..MAX_STEPS {
            control.step("estimating the selection", step, MAX_STEPS)?;
            let from = curve.coefficients;
            let (precision, pull) = linearise(moments, from);
            let (best, gain) = best_nonnegative(precision, pull);
            if !gain.is_finite() {
                return Ok(Self::UNKNOWN);
            }
            if step == 0 {
                // A score test. Correcting a bias that is not there does harm, so weak evidence counts for little.
                support = logistic(1.5 * (gain - SIGNIFICANT));
                curve.significant = gain > SIGNIFICANT;
            }
            curve.covariance = inverse(precision);
            curve.coefficients = [0, 1].map(|k| best[k].clamp(from[k] - 1.0, from[k] + 1.0).min(MAX_COEFFICIENT));
            if (0..2).all(|k| (curve.coefficients[k] - from[k]).abs() < 0.02) {
                break;
            }
        }
        curve.coefficients = curve.coefficients.map(|x| x * support);
        Ok(curve)
    }
}

/// The criterion near `at`, prior included, as the P and b of θᵀPθ − 2bᵀθ.
fn linearise(moments: &Moments<'_>, at: Pair) -> (Square, Pair) {
    const NUDGE: f64 = 1e-4;
    let gap = moments.gap(at);
    let slopes = [[at[0] + NUDGE, at[1]], [at[0], at[1] + NUDGE]].map(|nudged| {
        let moved = moments.gap(nudged).mean;
        [0, 1].map(|k| (moved[k] - gap.mean[k]) / NUDGE)
    });
    // With two values in use the conditions coincide, or one is void; a ridge keeps them solvable.
    let mut covariance = gap.covariance;
    let ridge = 1e-6 * (covariance[0][0] + covariance[1][1]) + 1e-12;
    (0..2).for_each(|k| covariance[k][k] += ridge);
    let weighted = slopes.map(|slope| times(inverse(covariance), slope));
    let information = weighted.map(|row| slopes.map(|slope| dot(row, slope)));
    let pull = [0, 1].map(|k| dot(information[k], at) - dot(weighted[k], gap.mean));
    let precision = [0, 1].map(|j| [0, 1].map(|k| information[j][k] + f64::from(j == k)));
    (precision, pull)
}

/// The θ ≥ 0 that minimises θᵀPθ − 2bᵀθ, and how far below zero that lies.
fn best_nonnegative(precision: Square, pull: Pair) -> (Pair, f64) {
    let candidates =
        [times(inverse(precision), pull), [pull[0] / precision[0][0], 0.0], [0.0, pull[1] / precision[1][1]]];
    let feasible = candidates.into_iter().filter(|x| x[0] >= 0.0 && x[1] >= 0.0);
    let scored = feasible.map(|x| (x, dot(x, pull)));
    scored.max_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or(([0.0; 2], 0.0))
}
