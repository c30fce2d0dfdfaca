//! Newton steps for the detection curve, from what the rest of the model expects of each cell.

use super::curve::{Belief, Component, Curve, Limit};
use crate::lanes::{LANES, Lanes};
use crate::symmetric::{at, entries};
use crate::table::Unit;
use absentia_numeric::kernels::{ln, normal};
use absentia_numeric::parallel;
use fearless_simd::{Level, dispatch, f32x16, prelude::*};
use fearless_simd_macros::simd;
use nalgebra::{Matrix2, Matrix4, Vector2, Vector4};

/// The means and precisions of weak normal priors on the typical a, logit π, b and d.
pub(super) const PRIOR: [[f64; 4]; 2] = [[0.0, -3.0, 0.0, 0.0], [0.001, 0.25, 0.001, 0.001]];
/// The variances of the columns' departures before any are seen.
pub(super) const FIRST_VARIANCES: [f64; 2] = [0.1, 0.25];
/// The most that the columns' logit π may vary. Left free, chance would explain every gap that is far
/// below its column's other values.
const MOST_LOSS_VARIANCE: f64 = 1.0;
/// The chance of observing a value far below the limit, so that one such value cannot flatten it.
const STRAY: f32 = 1e-5;
/// A step that promises less than this for each cell is taken on trust, and is the last.
const ENOUGH: f64 = 1e-4;

/// Sixteen cells of one column. A list of them has one entry for each column, over and over.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Evidence {
    /// 1 for a detected cell, −1 for an undetected one and 0 for one that says nothing.
    pub outcome: Lanes,
    /// A known value has no variance.
    pub cell: Belief<Lanes>,
}

/// Which parameters move, besides the columns' departures.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Free {
    Nothing,
    /// All, but b and d stay in proportion.
    Steepness,
    All,
}

/// One column's log-likelihood, its gradient in (a, logit π, b, d), and the sum of outer products of the
/// cells' gradients, which stands in for the information.
struct Local {
    objective: f64,
    gradient: Vector4<f64>,
    information: Matrix4<f64>,
}

/// A Newton step.
struct Step {
    shared: Vector4<f64>,
    departures: Vec<Vector2<f64>>,
    /// The posterior covariance of the shared parameters.
    covariance: Matrix4<f64>,
    /// The gain that it promises.
    gain: f64,
}

impl Curve {
    /// Fits the columns' own departures to `evidence`.
    pub fn learn_columns(&mut self, evidence: &[Evidence]) {
        self.learn(evidence, 8, Free::Nothing);
    }

    /// Moves a first guess most of the way, on a part of a long list of `evidence`.
    pub(super) fn approach(&mut self, evidence: &[Evidence], free: Free) {
        const BLOCKS: usize = 16;
        const ENTRIES: usize = 2048;
        let (part, variances) = (self.units.len() * BLOCKS.max(ENTRIES / self.units.len()), self.departure_variances);
        if 2 * part < evidence.len() {
            self.learn(&evidence[..part], 20, free);
            self.departure_variances = variances;
        }
    }

    /// Takes up to `steps` damped Newton steps, and returns the posterior covariance of b and d.
    pub(super) fn learn(&mut self, evidence: &[Evidence], steps: usize, free: Free) -> Matrix2<f64> {
        let (mut objective, mut locals) = self.evaluate(evidence);
        let mut covariance = Matrix2::identity();
        let is_allowed = |curve: &Self| free == Free::All || curve.value_slope > 1e-3;
        for _ in 0..steps {
            let Some(step) = self.direction(&locals, free) else { break };
            covariance = step.covariance.fixed_view::<2, 2>(2, 2).into();
            let whole = self.moved(&step, 1.0);
            if step.gain < ENOUGH * (evidence.len() * LANES) as f64 && is_allowed(&whole) {
                *self = whole;
                break;
            }
            let better = [1.0, 0.3, 0.1, 0.02].into_iter().find_map(|length| {
                let moved = self.moved(&step, length);
                let found = is_allowed(&moved).then(|| moved.evaluate(evidence))?;
                (found.0 > objective).then_some((moved, found))
            });
            let Some((moved, found)) = better else { break };
            let gain = found.0 - objective;
            (*self, (objective, locals)) = (moved, found);
            if gain < 0.05 {
                break;
            }
        }
        if free != Free::Nothing {
            self.learn_departure_variances(&locals);
        }
        covariance
    }

    fn shared(&self) -> Vector4<f64> {
        Vector4::new(self.intercept, self.loss_logit, self.value_slope, self.level_slope)
    }

    fn moved(&self, step: &Step, length: f64) -> Self {
        let mut moved = self.clone();
        let shared: [f64; 4] = (self.shared() + step.shared * length).into();
        [moved.intercept, moved.loss_logit, moved.value_slope, moved.level_slope] = shared;
        for (own, step) in moved.departures.iter_mut().zip(&step.departures) {
            *own = (Vector2::from(*own) + step.map(|x| (x * length).clamp(-3.0, 3.0))).into();
        }
        moved
    }

    fn evaluate(&self, evidence: &[Evidence]) -> (f64, Vec<Local>) {
        let (limits, columns) = (self.limits(), self.units.len());
        let column = |column: usize| {
            let cells = evidence.get(column..).unwrap_or_default();
            let (limit, unit) = (limits[column], self.units[column]);
            dispatch!(Level::new(), simd => local(simd, limit, unit, self.turned, cells, columns))
        };
        let bands = parallel::map_blocks(columns, 8, |band| Vec::from_iter(band.map(column)));
        let locals: Vec<Local> = bands.into_iter().flatten().collect();
        let shared = (0..4).map(|k| PRIOR[1][k] * (self.shared()[k] - PRIOR[0][k]).powi(2));
        let own = |d: &[f64; 2]| d[0] * d[0] / self.departure_variances[0] + d[1] * d[1] / self.departure_variances[1];
        let penalty: f64 = shared.chain(self.departures.iter().map(own)).sum();
        let likelihood: f64 = locals.iter().map(|local| local.objective).sum();
        (likelihood - 0.5 * penalty, locals)
    }

    /// The posterior covariance of one column's departures.
    fn covariance(&self, local: &Local) -> Option<Matrix2<f64>> {
        let prior = Matrix2::from_diagonal(&Vector2::from(self.departure_variances).map(f64::recip));
        (local.information.fixed_view::<2, 2>(0, 0) + prior).try_inverse()
    }

    /// The Newton step, with the columns' own parameters eliminated first.
    fn direction(&self, locals: &[Local], free: Free) -> Option<Step> {
        let [centre, precision] = PRIOR.map(Vector4::from);
        let mut information = Matrix4::from_diagonal(&precision);
        let mut gradient = information * (centre - self.shared());
        let (mut eliminated, mut gain) = (Vec::with_capacity(locals.len()), 0.0);
        for (local, own) in locals.iter().zip(&self.departures) {
            let shrink = Vector2::from(*own).component_div(&Vector2::from(self.departure_variances));
            let (covariance, link) = (self.covariance(local)?, local.information.fixed_rows::<2>(0));
            let (alone, response) = (covariance * (local.gradient.xy() - shrink), covariance * link);
            information += local.information - link.transpose() * response;
            gradient += local.gradient - link.transpose() * alone;
            gain += 0.5 * alone.dot(&(local.gradient.xy() - shrink));
            eliminated.push((alone, response));
        }
        let covariance = match free {
            Free::Nothing => Matrix4::zeros(),
            Free::All => information.try_inverse()?,
            Free::Steepness => {
                let mut axes = nalgebra::Matrix4x3::identity();
                axes[(3, 2)] = self.level_slope / self.value_slope;
                axes * (axes.transpose() * information * axes).try_inverse()? * axes.transpose()
            }
        };
        let shared = covariance * gradient;
        gain += 0.5 * shared.dot(&gradient);
        let shared = shared / (shared.amax() / (2.0 + self.value_slope.abs())).max(1.0);
        let departures = eliminated.iter().map(|(alone, response)| alone - response * shared).collect();
        Some(Step { shared, departures, covariance, gain })
    }

    /// An EM step for how much the columns differ.
    fn learn_departure_variances(&mut self, locals: &[Local]) {
        let (mut total, count) = (Vector2::from(FIRST_VARIANCES), locals.len() as f64 + 1.0);
        for (local, own) in locals.iter().zip(&self.departures) {
            let variances = self.covariance(local).unwrap_or_default().diagonal();
            total += Vector2::from(*own).map(|d| d * d) + variances;
        }
        self.departure_variances =
            [total[0] / count, (total[1] / count).min(MOST_LOSS_VARIANCE)].map(|own| own.max(1e-4));
    }
}

#[simd]
fn local<S: Simd>(simd: S, limit: Limit, unit: Unit, turned: bool, cells: &[Evidence], stride: usize) -> Local {
    let zero = f32x16::splat(simd, 0.0);
    let (mut objective, mut gradient, mut information) = (zero, [zero; 4], [zero; 10]);
    let (centre, scale) = (unit.centre as f32, unit.scale as f32);
    for cells in cells.iter().step_by(stride) {
        let (outcome, cell) = (cells.outcome.get(simd), cells.cell.get(simd));
        let detected = outcome.simd_gt(0.0);
        let [mut side, mut by_intercept, mut by_flattening] = [zero; 3];
        for outlier in [false, true] {
            let Component { weight, variance, score, flattening } = limit.get(simd).component(cell, outlier);
            let (density, own_side) = normal(score * outcome);
            let slope = density * flattening * weight;
            side = own_side.mul_add(weight, side);
            by_intercept += slope;
            by_flattening += slope * score * flattening * variance;
        }
        let chance = side + detected.select(zero + STRAY, zero + limit.loss);
        let (ratio, above) = (outcome / chance, detected.select(side, -side + (1.0 - limit.loss)));
        let by_slope = by_intercept * cell.mean.mul_add(scale, centre) - by_flattening * (limit.slope * scale);
        let level = if turned { zero + centre } else { cell.level };
        let own = [ratio * by_intercept, ratio * above * -limit.loss, ratio * by_slope, ratio * by_intercept * level];
        objective += ln(chance) * outcome.abs();
        for i in 0..4 {
            gradient[i] += own[i];
            for j in 0..=i {
                information[at(i, j)] += own[i] * own[j];
            }
        }
    }
    let total = |lanes: f32x16<S>| Lanes::from(lanes).sum();
    let information: Vec<f64> = entries(4).map(|(i, j)| total(information[at(i, j)])).collect();
    Local {
        objective: total(objective),
        gradient: gradient.map(total).into(),
        information: Matrix4::from_fn(|i, j| information[at(i, j)]),
    }
}
