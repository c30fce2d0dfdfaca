//! The detection curve: P(observed | y) = (1 − π) Φ(a + b y + d m), with its own a and π in each column.
//!
//! m is the level of the cell's feature, so the slope in that level is c = b + d. A detection limit has
//! d = 0. Where faint features lose cells whatever their values, b = 0. Only b moves an estimate.

use crate::lanes::{LANES, Lanes};
use crate::table::{Frame, Unit};
use absentia_numeric::kernels::{ln, normal};
use absentia_numeric::special::{logistic, normal_cdf};
use fearless_simd::{f32x16, prelude::*};
use serde::{Deserialize, Serialize};

/// An outlier has this many times the noise variance of an ordinary cell (Tukey's contaminated normal).
const OUTLIER_NOISE: f32 = 9.0;
/// The share of the outliers' variance that the fitted noise has counted already.
const COUNTED: f32 = 0.4;
/// How far a cell lies below the limit rests on a tail that nobody has seen, so this share of the square
/// of its shift is added to its variance. A curve without outliers takes the tail to be normal.
const EXTRAPOLATION: f32 = 0.5;

/// The chance that a value is observed, on the scale of the fitted table.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Detection {
    /// The detection limit: the value that is detected half of the time.
    pub midpoint: f64,
    /// How soft the limit is: the standard deviation of the probit curve.
    pub width: f64,
    /// The share of detectable values that is lost at random (π).
    pub random_loss: f64,
}

impl Detection {
    /// The chance that a cell with this true value is observed.
    pub fn probability(&self, value: f64) -> f64 {
        (1.0 - self.random_loss) * normal_cdf((value - self.midpoint) / self.width)
    }
}

/// The curve of every column, in the table's overall unit.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Curve {
    /// The typical a.
    pub intercept: f64,
    /// The typical logit π.
    pub loss_logit: f64,
    /// b.
    pub value_slope: f64,
    /// d.
    pub level_slope: f64,
    /// The standard deviation of b at a fixed c, as a share of b.
    pub slope_error: f64,
    /// The share of the cells that are outliers.
    pub outlier_share: f64,
    /// The prior variances of a column's departures from the typical a and logit π.
    pub departure_variances: [f64; 2],
    /// Each column's departures.
    pub departures: Vec<[f64; 2]>,
    pub units: Vec<Unit>,
    /// Whether the features are the columns, so that m is a column's centre.
    pub turned: bool,
    /// Whether the curve is in each column's own unit.
    pub relative: bool,
}

impl Curve {
    /// The curve of each column, in that column's unit.
    pub fn limits(&self) -> Vec<Limit> {
        self.limits_at(0.0)
    }

    /// The same with b so many standard deviations from its estimate.
    pub fn limits_at(&self, deviations: f64) -> Vec<Limit> {
        let moved = self.value_slope * self.slope_error * deviations;
        let (value_slope, level_slope) = (self.value_slope + moved, self.level_slope - moved);
        let (by_column, by_row) = if self.turned { (level_slope, 0.0) } else { (0.0, level_slope) };
        let limit = |(own, unit): (&[f64; 2], &Unit)| Limit {
            intercept: (self.intercept + own[0] + (value_slope + by_column) * unit.centre) as f32,
            slope: (value_slope * unit.scale) as f32,
            level_slope: by_row as f32,
            loss: logistic(self.loss_logit + own[1]).clamp(1e-5, 1.0 - 1e-5) as f32,
            outliers: self.outlier_share as f32,
        };
        self.departures.iter().zip(&self.units).map(limit).collect()
    }

    /// Whether the limit follows each feature's level more than it stays in one place.
    pub fn is_by_feature(&self) -> bool {
        self.relative || self.level_slope < -0.5 * self.value_slope
    }

    /// The typical curve on the user's scale: by a feature's level or, if each has its own, within a typical one.
    pub fn describe(&self, frame: &Frame) -> Detection {
        let scale = if self.relative { frame.typical_scale() } else { frame.overall.scale };
        let slope = self.value_slope + if self.is_by_feature() { 0.0 } else { self.level_slope };
        Detection {
            midpoint: frame.overall.centre - scale * self.intercept / slope,
            width: scale / slope,
            random_loss: logistic(self.loss_logit),
        }
    }

    /// The typical curve, as the start for one new column.
    pub fn for_new_column(&self, unit: Unit) -> Self {
        Self { departures: vec![[0.0; 2]], units: vec![if self.relative { Unit::STANDARD } else { unit }], ..*self }
    }

    pub fn is_valid(&self, columns: usize) -> bool {
        let units = self.units.iter().flat_map(|unit| [&unit.centre, &unit.scale]);
        let shared = [&self.intercept, &self.loss_logit, &self.level_slope];
        let mut numbers = (self.departures.as_flattened().iter()).chain(shared).chain(units);
        (self.departures.len(), self.units.len()) == (columns, columns)
            && numbers.all(|x| x.is_finite())
            && [self.slope_error, self.outlier_share].iter().all(|share| (0.0..=1.0).contains(share))
            && (self.departure_variances.iter().chain([&self.value_slope])).all(|x| x.is_normal() && *x > 0.0)
    }
}

/// One column's curve.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Limit {
    pub(super) intercept: f32,
    pub(super) slope: f32,
    pub(super) level_slope: f32,
    pub(super) loss: f32,
    pub(super) outliers: f32,
}

/// A curve in each lane.
#[derive(Clone, Copy)]
pub(crate) struct Limits<S: Simd> {
    intercept: f32x16<S>,
    slope: f32x16<S>,
    loss: f32x16<S>,
    level_slope: f32,
    outliers: f32,
}

/// What is thought of a cell before its outcome is known: it is normal, unless it is an outlier.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Belief<T> {
    pub mean: T,
    pub variance: T,
    /// The part of the variance that is the cell's own, of which an outlier has more.
    pub noise: T,
    /// The level of its row.
    pub level: T,
}

impl Belief<Lanes> {
    #[inline(always)]
    pub fn get<S: Simd>(&self, simd: S) -> Belief<f32x16<S>> {
        Belief {
            mean: self.mean.get(simd),
            variance: self.variance.get(simd),
            noise: self.noise.get(simd),
            level: self.level.get(simd),
        }
    }
}

/// What going undetected says about a cell.
pub(crate) struct Tilt<S: Simd> {
    /// The log of the chance of going undetected.
    pub ln_chance: f32x16<S>,
    /// The derivative of `ln_chance` in the cell's mean, through which the rest of its row learns.
    pub gradient: f32x16<S>,
    /// Minus the second derivative.
    pub curvature: f32x16<S>,
    /// How far the cell's own mean moves, and its new variance.
    pub shift: f32x16<S>,
    pub variance: f32x16<S>,
}

/// The curve as an ordinary cell or an outlier meets it.
pub(super) struct Component<S: Simd> {
    /// The prior share of such cells, times 1 − π.
    pub weight: f32x16<S>,
    pub variance: f32x16<S>,
    /// The argument of Φ in the chance of detection.
    pub score: f32x16<S>,
    /// The factor by which the variance has flattened the curve.
    pub flattening: f32x16<S>,
}

impl Limit {
    /// The normal stand-in for a gap lies at most the reciprocal of this many standard deviations below
    /// its prediction. It takes outliers to pull hard enough for that to matter.
    #[inline(always)]
    pub fn least_firmness(self) -> f32 {
        if self.outliers > 0.0 { 0.25 } else { 0.0 }
    }

    /// This curve in every lane.
    #[inline(always)]
    pub fn get<S: Simd>(self, simd: S) -> Limits<S> {
        let Self { level_slope, outliers, .. } = self;
        Limits {
            intercept: f32x16::splat(simd, self.intercept),
            slope: f32x16::splat(simd, self.slope),
            loss: f32x16::splat(simd, self.loss),
            level_slope,
            outliers,
        }
    }
}

impl<S: Simd> Limits<S> {
    /// The curve of each lane's column. A lane without one loses every cell by chance, so its gap says nothing.
    #[inline(always)]
    pub fn pick(simd: S, limits: &[Limit], columns: [Option<usize>; LANES]) -> Self {
        let idle = Limit { loss: 1.0, ..limits[0] };
        let [mut intercept, mut slope, mut loss] = [Lanes::ZERO; 3];
        for (lane, column) in columns.into_iter().enumerate() {
            let own = column.map_or(idle, |column| limits[column]);
            (intercept[lane], slope[lane], loss[lane]) = (own.intercept, own.slope, own.loss);
        }
        Self { intercept: intercept.get(simd), slope: slope.get(simd), loss: loss.get(simd), ..idle.get(simd) }
    }

    #[inline(always)]
    pub(super) fn component(self, cell: Belief<f32x16<S>>, outlier: bool) -> Component<S> {
        let (share, noise) = if outlier { (self.outliers, OUTLIER_NOISE) } else { (1.0 - self.outliers, 1.0) };
        let variance = cell
            .noise
            .min(cell.variance)
            .mul_add(noise / (1.0 + COUNTED * self.outliers * (OUTLIER_NOISE - 1.0)) - 1.0, cell.variance);
        let flattening = variance.mul_add(self.slope * self.slope, 1.0).sqrt().recip();
        let score = cell.mean.mul_add(self.slope, cell.level.mul_add(self.level_slope, self.intercept)) * flattening;
        Component { weight: (-self.loss + 1.0) * share, variance, score: score.max(-8.0).min(8.0), flattening }
    }

    #[inline(always)]
    pub fn tilt(self, cell: Belief<f32x16<S>>) -> Tilt<S> {
        let zero = f32x16::splat(cell.mean.simd, 0.0);
        // The chance, its two derivatives in the mean, and the chance times the first two moments about that mean.
        let [mut chance, mut first, mut second] = [self.loss, zero, zero];
        let [mut shift, mut square] = [zero, cell.variance * self.loss];
        for outlier in [false, true] {
            let Component { weight, variance, score, flattening } = self.component(cell, outlier);
            let ((density, below), slope) = (normal(-score), flattening * self.slope);
            let own_first = density * slope * -weight;
            let own_second = -own_first * score * slope;
            chance = below.mul_add(weight, chance);
            (first, second) = (first + own_first, second + own_second);
            shift = variance.mul_add(own_first, shift);
            square += variance * variance.mul_add(own_second, below * weight);
        }
        let (per_chance, extrapolation) = (chance.recip(), if self.outliers > 0.0 { EXTRAPOLATION } else { 0.0 });
        let (gradient, shift) = (first * per_chance, shift * per_chance);
        Tilt {
            ln_chance: ln(chance),
            gradient,
            curvature: gradient * gradient - second * per_chance,
            shift,
            variance: (square * per_chance - shift * shift * (1.0 - extrapolation)).max(cell.variance * 1e-3),
        }
    }
}

#[cfg(test)]
impl Limit {
    /// The parts of [`Limits::tilt`] in their order, by quadrature in double precision.
    pub fn plain_tilt(self, cell: Belief<f64>) -> [f64; 5] {
        let [intercept, slope, level_slope, loss, outliers] =
            [self.intercept, self.slope, self.level_slope, self.loss, self.outliers].map(f64::from);
        let ordinary = cell.noise.min(cell.variance) / (1.0 + f64::from(COUNTED * (OUTLIER_NOISE - 1.0)) * outliers);
        let shared = (cell.variance - cell.noise).max(0.0);
        let [mut chance, mut first, mut second, mut shift, mut square] = [loss, 0.0, 0.0, 0.0, loss * cell.variance];
        for (share, noise) in [(1.0 - outliers, ordinary), (outliers, f64::from(OUTLIER_NOISE) * ordinary)] {
            let spread = (shared + noise).sqrt();
            for z in (-160..160).map(|step| f64::from(step) / 20.0) {
                let undetected = normal_cdf(-(intercept + slope * (cell.mean + spread * z) + level_slope * cell.level));
                let mass = (1.0 - loss) * share * 0.05 * absentia_numeric::special::normal_pdf(z) * undetected;
                (chance, first, second) =
                    (chance + mass, first + mass * z / spread, second + mass * (z * z - 1.0) / spread.powi(2));
                (shift, square) = (shift + mass * spread * z, square + mass * (spread * z).powi(2));
            }
        }
        let [gradient, second, shift, square] = [first, second, shift, square].map(|sum| sum / chance);
        [
            chance.ln(),
            gradient,
            gradient * gradient - second,
            shift,
            square - f64::from(1.0 - EXTRAPOLATION) * shift * shift,
        ]
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use fearless_simd::{Level, dispatch};

    #[test]
    fn the_moments_of_an_undetected_cell_match_quadrature() {
        let limit = crate::testing::limits(1)[1][0];
        let [variance, noise, level] = [0.64, 0.3, -0.5].map(Lanes::all);
        let cell = Belief { mean: Lanes::from_fn(|lane| 0.5 * lane as f32 - 4.0), variance, noise, level };
        let found = dispatch!(Level::new(), simd => {
            let tilt = limit.get(simd).tilt(cell.get(simd));
            [tilt.ln_chance, tilt.gradient, tilt.curvature, tilt.shift, tilt.variance].map(Lanes::from)
        });
        for (lane, mean) in cell.mean.map(f64::from).into_iter().enumerate() {
            let expected = limit.plain_tilt(Belief { mean, variance: 0.64, noise: 0.3, level: -0.5 });
            assert!(
                found.iter().zip(expected).all(|(found, expected)| (f64::from(found[lane]) - expected).abs() < 1e-4)
            );
        }
    }
}
