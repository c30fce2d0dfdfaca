//! A feature that one group of a contrast lacks altogether.
//!
//! Its values say nothing of the effect, and the likelihood of its gaps has no maximum. The p-value is twice the
//! chance that the group would have no value if it were like the other, given the feature's other cells.

use crate::detection::Detection;
use crate::distributions::{NORMAL_CRITICAL, SMALLEST_P, z_score};
use crate::linear::LinearFit;
use crate::model_matrix::ModelMatrix;
use crate::settings::Pair;
use crate::{Estimate, Matrix};
use absentia_numeric::stats::{mean_variance, quantile};

/// Gaps cluster by group even where nothing changed, as when groups are run one after another. This is the
/// standard deviation that is allowed for that, on the probit scale (τ).
const CLUSTERING: f64 = 0.3;
const BISECTIONS: usize = 8;

/// The values of a table, as far as they bound the effect of an absence.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Range {
    /// About the lowest value that was detected.
    floor: f64,
    /// Two standard deviations of all the values.
    spread: f64,
}

impl Range {
    pub fn of(table: &Matrix) -> Self {
        let values = table.iter_rows().step_by(table.rows().div_ceil(1000)).flatten().copied();
        let spread = 2.0 * mean_variance(values.clone()).unwrap_or_default().1.sqrt();
        Self { floor: quantile(values, 0.001).unwrap_or(0.0), spread }
    }
}

/// The gaps of one feature in a group without values.
pub(crate) struct Absence<'a> {
    detection: &'a Detection,
    /// The feature, with any other group that lacks it as unmeasured.
    row: Vec<f64>,
    /// The group's gaps, in batches where the feature has a value.
    gaps: Vec<usize>,
    /// Each cell's departure from the feature's level, if the group were like the other.
    departures: Vec<f64>,
    /// The log-likelihood of the rest of the mask.
    rest: f64,
}

impl<'a> Absence<'a> {
    /// The absence of group `b` of `pair` from `row`, against group `a`. `present` is `row` with every group
    /// that lacks the feature as unmeasured, and `fit` is its fit. `None` if only lost batches are to blame.
    pub fn new(
        detection: &'a Detection,
        fit: &LinearFit<'_>,
        row: &[f64],
        present: &[f64],
        pair: Pair,
    ) -> Option<Self> {
        let in_group = |sample: usize| fit.x.group[sample] == pair.b;
        let gaps: Vec<usize> =
            (0..row.len()).filter(|&at| in_group(at) && Matrix::is_gap(row[at]) && fit.has_batch_of(at)).collect();
        if gaps.is_empty() {
            return None;
        }
        let arbitrary = fit.sum(ModelMatrix::contrast(pair));
        let departure =
            |at: usize| if fit.has_batch_of(at) { fit.fitted(at) - arbitrary * f64::from(in_group(at)) } else { 0.0 };
        let departures: Vec<f64> = (0..row.len()).map(departure).collect();
        let elsewhere = |at: usize| if in_group(at) && !fit.has_batch_of(at) { row[at] } else { present[at] };
        let mut row: Vec<f64> = (0..row.len()).map(elsewhere).collect();
        let rest = detection.ln_likelihood(&row, &departures);
        gaps.iter().for_each(|&sample| row[sample] = f64::NAN);
        Some(Self { detection, row, gaps, departures, rest })
    }

    /// The chance of the gaps if the group lay this far below the other.
    fn chance(&self, drop: f64) -> f64 {
        let mut departures = self.departures.clone();
        self.gaps.iter().for_each(|&sample| departures[sample] -= drop);
        (self.detection.ln_likelihood(&self.row, &departures) - self.rest).exp().min(1.0)
    }

    /// The two-sided p-value, with the clustering integrated out by three-point Gauss–Hermite quadrature.
    pub fn p(&self) -> f64 {
        let node = 3f64.sqrt() * CLUSTERING / self.detection.model.departure_slope().abs().max(1e-100);
        ((4.0 * self.chance(0.0) + self.chance(node) + self.chance(-node)) / 3.0).clamp(SMALLEST_P, 1.0)
    }

    /// How far the group rises above the other, times `sign`, for a feature with this level and noise.
    ///
    /// The size is the drop that takes the chance of the gaps halfway to certainty, or else the drop to
    /// the table's floor. The interval excludes zero just when p is below 0.05, and its far end is nominal.
    pub fn estimate(&self, sign: f64, level: f64, variance: f64, range: Range) -> Estimate {
        let p = self.p();
        let expected = level + self.gaps.iter().map(|&at| self.departures[at]).sum::<f64>() / self.gaps.len() as f64;
        let (mut low, mut high) = (0.0, (expected - range.floor).max(0.0) + 2.0 * variance.sqrt());
        for _ in 0..BISECTIONS {
            let middle = (low + high) / 2.0;
            *(if self.chance(middle) < 0.5 + p / 4.0 { &mut low } else { &mut high }) = middle;
        }
        let drop = (low + high) / 2.0;
        let se = (drop / z_score(p)).min(drop + range.spread);
        let ends =
            [drop - NORMAL_CRITICAL * se, drop + (NORMAL_CRITICAL * se).max(range.spread)].map(|end| -sign * end);
        Estimate {
            effect: -sign * drop,
            se,
            low: ends[0].min(ends[1]),
            high: ends[0].max(ends[1]),
            p,
            q: 1.0,
            absent: true,
        }
    }
}
