//! Learning the detection curve from what the rest of the model expects of each cell.

use super::{Curve, Limit, normal};
use crate::lanes::{Lanes, at, entries};
use crate::table::{Frame, Unit};
use absentia_numeric::kernels::ln;
use absentia_numeric::parallel;
use absentia_numeric::stats::mean_variance;
use fearless_simd::{Level, dispatch, f32x16, prelude::*};
use fearless_simd_macros::simd;
use nalgebra::{Matrix2, Matrix3, Vector2, Vector3};

/// Standard errors by which gaps must lean to low values before a curve is fitted.
const SIGNIFICANT: f64 = 3.5;
/// The means and precisions of weak normal priors on the typical a, logit π and b.
const PRIOR: [[f64; 3]; 2] = [[0.0, -3.0, 0.0], [0.001, 0.25, 0.001]];
/// The chance of observing a value far below the limit, so that one such value cannot flatten it.
const STRAY: f32 = 1e-5;

/// Sixteen cells of one column.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Evidence {
    /// 1 for a detected cell, −1 for an undetected one and 0 for an unused lane.
    pub outcome: Lanes,
    /// The value, or else its mean given the other cells.
    pub mean: Lanes,
    /// Its variance, which is 0 for a known value.
    pub variance: Lanes,
    /// Its mean given the other cells, even if its value is known.
    pub expected: Lanes,
}

/// Score tests of whether cells that are expected to be low are missing more often: within columns, and
/// from one column to another. `evidence` has one entry for each column, over and over.
fn leans_low(evidence: &[Evidence], units: &[Unit]) -> [bool; 2] {
    let (mut within, mut rates) = ((0.0, 0.0), Vec::new());
    for (column, unit) in units.iter().enumerate() {
        let cells = (evidence.iter().skip(column).step_by(units.len()))
            .flat_map(|cells| cells.outcome.0.into_iter().zip(cells.expected.0))
            .filter(|cell| cell.0 != 0.0)
            .map(|(outcome, expected)| (f64::from(outcome), f64::from(expected)));
        let (score, variance, rate) = association(cells);
        within = (within.0 + score, within.1 + variance);
        rates.push((rate, unit.centre));
    }
    let (score, variance, _) = association(rates.into_iter());
    [within, (score, variance)].map(|(score, variance)| score > SIGNIFICANT * variance.sqrt() + 1e-6)
}

/// The centred sum of products of pairs, its variance if they are unrelated, and the first mean.
fn association(pairs: impl Iterator<Item = (f64, f64)> + Clone) -> (f64, f64, f64) {
    let first = mean_variance(pairs.clone().map(|pair| pair.0)).unwrap_or_default();
    let second = mean_variance(pairs.clone().map(|pair| pair.1)).unwrap_or_default();
    let (mut score, mut variance) = (0.0, 0.0);
    for (x, y) in pairs {
        score += (x - first.0) * (y - second.0);
        variance += first.1 * second.1;
    }
    (score, variance, first.0)
}

/// One column's log-likelihood, its gradient in (a, logit π, b), and the sum of outer products of the
/// cells' gradients, which stands in for the information.
struct Local {
    objective: f64,
    gradient: Vector3<f64>,
    information: Matrix3<f64>,
}

impl Curve {
    /// A gentle curve to start from, or `None` if the gaps look random.
    pub fn screen(evidence: &[Evidence], frame: &Frame) -> Option<Self> {
        let mut units = Vec::from_iter(frame.columns.iter().map(|unit| unit.within(frame.overall)));
        let [within, across] = leans_low(evidence, &units);
        // Where faint features are missed no more than bright ones, each has a limit of its own.
        let relative = frame.turned && !across;
        if relative {
            units.fill(Unit::STANDARD);
        }
        (within || frame.turned && across).then(|| Self {
            shared: [1.0, PRIOR[0][1], 0.5],
            spread: [0.1, 0.25],
            departures: vec![[0.0; 2]; units.len()],
            units,
            relative,
        })
    }

    /// Takes up to `steps` damped Newton steps. Only the columns' departures move unless `shared`.
    pub fn learn(&mut self, evidence: &[Evidence], steps: usize, shared: bool) {
        let (mut objective, mut locals) = self.evaluate(evidence);
        for _ in 0..steps {
            let Some((step, departures)) = self.direction(&locals, shared) else {
                break;
            };
            let better = [1.0, 0.3, 0.1, 0.02].into_iter().find_map(|length| {
                let moved = self.moved(step * length, departures.iter().map(|d| d * length));
                let found = moved.evaluate(evidence);
                (found.0 > objective).then_some((moved, found))
            });
            let Some((moved, found)) = better else { break };
            let gain = found.0 - objective;
            (*self, (objective, locals)) = (moved, found);
            if gain < 0.05 {
                break;
            }
        }
        if shared {
            self.learn_spread(&locals);
        }
    }

    fn moved(&self, step: Vector3<f64>, departures: impl Iterator<Item = Vector2<f64>>) -> Self {
        let mut moved = self.clone();
        moved.shared = (Vector3::from(self.shared) + step).into();
        moved.shared[2] = moved.shared[2].max(1e-3);
        for (own, step) in moved.departures.iter_mut().zip(departures) {
            *own = (Vector2::from(*own) + step.map(|x| x.clamp(-3.0, 3.0))).into();
        }
        moved
    }

    fn evaluate(&self, evidence: &[Evidence]) -> (f64, Vec<Local>) {
        let (limits, columns) = (self.limits(), self.units.len());
        let column = |column: usize| {
            let cells = evidence.get(column..).unwrap_or_default();
            let (limit, unit) = (limits[column], self.units[column]);
            dispatch!(Level::new(), simd => local(simd, limit, unit, cells, columns))
        };
        let bands = parallel::map_blocks(columns, 8, |band| Vec::from_iter(band.map(column)));
        let locals: Vec<Local> = bands.into_iter().flatten().collect();
        let shared = (0..3).map(|k| PRIOR[1][k] * (self.shared[k] - PRIOR[0][k]).powi(2));
        let own = |d: &[f64; 2]| d[0] * d[0] / self.spread[0] + d[1] * d[1] / self.spread[1];
        let penalty: f64 = shared.chain(self.departures.iter().map(own)).sum();
        let likelihood: f64 = locals.iter().map(|local| local.objective).sum();
        (likelihood - 0.5 * penalty, locals)
    }

    /// The posterior covariance of one column's departures.
    fn covariance(&self, local: &Local) -> Option<Matrix2<f64>> {
        let prior = Matrix2::from_diagonal(&Vector2::from(self.spread).map(f64::recip));
        (local.information.fixed_view::<2, 2>(0, 0) + prior).try_inverse()
    }

    /// The Newton step, with the columns' own parameters eliminated first.
    fn direction(&self, locals: &[Local], shared: bool) -> Option<(Vector3<f64>, Vec<Vector2<f64>>)> {
        let [centre, precision] = PRIOR.map(Vector3::from);
        let mut information = Matrix3::from_diagonal(&precision);
        let mut gradient = information * (centre - Vector3::from(self.shared));
        let mut eliminated = Vec::with_capacity(locals.len());
        for (local, own) in locals.iter().zip(&self.departures) {
            let shrink = Vector2::from(*own).component_div(&Vector2::from(self.spread));
            let (covariance, link) = (self.covariance(local)?, local.information.fixed_rows::<2>(0));
            let (alone, response) = (covariance * (local.gradient.xy() - shrink), covariance * link);
            information += local.information - link.transpose() * response;
            gradient += local.gradient - link.transpose() * alone;
            eliminated.push((alone, response));
        }
        let step = match shared {
            true => information.try_inverse()? * gradient,
            false => Vector3::zeros(),
        };
        let step = step / (step.amax() / (2.0 + self.shared[2])).max(1.0);
        let own = eliminated.iter().map(|(alone, response)| alone - response * step);
        Some((step, own.collect()))
    }

    /// An EM step for how much the columns differ.
    fn learn_spread(&mut self, locals: &[Local]) {
        let (mut total, count) = (Vector2::new(0.1, 0.25), locals.len() as f64 + 1.0);
        for (local, own) in locals.iter().zip(&self.departures) {
            let variances = self.covariance(local).unwrap_or_default().diagonal();
            total += Vector2::from(*own).map(|d| d * d) + variances;
        }
        self.spread = total.map(|sum| (sum / count).max(1e-4)).into();
    }
}

#[simd]
fn local<S: Simd>(simd: S, limit: Limit, unit: Unit, cells: &[Evidence], stride: usize) -> Local {
    let zero = f32x16::splat(simd, 0.0);
    let (mut objective, mut gradient, mut information) = (zero, [zero; 3], [zero; 6]);
    let (centre, scale, keep) = (unit.centre as f32, unit.scale as f32, 1.0 - limit.loss);
    for cells in cells.iter().step_by(stride) {
        let (outcome, mean) = (cells.outcome.get(simd), cells.mean.get(simd));
        let (detected, variance) = (outcome.simd_gt(0.0), cells.variance.get(simd));
        let (score, flattening) = limit.score(mean, variance);
        let (density, side) = normal(score * outcome);
        let chance = side * keep + detected.select(zero + STRAY, zero + limit.loss);
        let (ratio, above) = (outcome * keep / chance, detected.select(side, -side + 1.0));
        let by_intercept = ratio * density * flattening;
        let lever = (mean - score * flattening * variance * limit.slope).mul_add(scale, centre);
        let own = [by_intercept, ratio * above * -limit.loss, by_intercept * lever];
        objective += ln(chance) * outcome.abs();
        for i in 0..3 {
            gradient[i] += own[i];
            for j in 0..=i {
                information[at(i, j)] += own[i] * own[j];
            }
        }
    }
    let total = |lanes: f32x16<S>| Lanes::from(lanes).sum();
    let information: Vec<f64> = entries(3).map(|(i, j)| total(information[at(i, j)])).collect();
    Local {
        objective: total(objective),
        gradient: gradient.map(total).into(),
        information: Matrix3::from_fn(|i, j| information[at(i, j)]),
    }
}
