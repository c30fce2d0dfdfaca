//! The detection curve: P(observed | y) = (1 − π) Φ(a + b y), with its own a and π in each column.

mod fit;

pub(crate) use fit::Evidence;

use crate::table::{Frame, Unit};
use absentia_numeric::kernels::{exp, ln};
use absentia_numeric::special::{logistic, normal_cdf};
use fearless_simd::{f32x16, prelude::*};
use serde::{Deserialize, Serialize};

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
    /// The typical a and logit π, and the slope b.
    shared: [f64; 3],
    /// The prior variances of a column's departures from the typical a and logit π.
    spread: [f64; 2],
    /// Each column's departures.
    departures: Vec<[f64; 2]>,
    units: Vec<Unit>,
    /// Whether the curve is in each column's own unit instead.
    pub relative: bool,
}

impl Curve {
    /// The curve of each column, in that column's unit.
    pub fn limits(&self) -> Vec<Limit> {
        let [intercept, loss, slope] = self.shared;
        let limit = |(own, unit): (&[f64; 2], &Unit)| Limit {
            intercept: (intercept + own[0] + slope * unit.centre) as f32,
            slope: (slope * unit.scale) as f32,
            loss: logistic(loss + own[1]).clamp(1e-5, 1.0 - 1e-5) as f32,
        };
        self.departures.iter().zip(&self.units).map(limit).collect()
    }

    /// The typical curve on the user's scale.
    pub fn describe(&self, frame: &Frame) -> Detection {
        let scale = if self.relative { frame.typical_scale() } else { frame.overall.scale };
        let unit = Unit { scale, ..frame.overall };
        let [intercept, loss, slope] = self.shared;
        Detection {
            midpoint: unit.centre - unit.scale * intercept / slope,
            width: unit.scale / slope,
            random_loss: logistic(loss),
        }
    }

    /// The typical curve, as the start for one new column.
    pub fn for_new_column(&self, unit: Unit) -> Self {
        Self { departures: vec![[0.0; 2]], units: vec![if self.relative { Unit::STANDARD } else { unit }], ..*self }
    }

    pub fn is_valid(&self, columns: usize) -> bool {
        let units = self.units.iter().flat_map(|unit| [&unit.centre, &unit.scale]);
        let mut numbers = (self.departures.as_flattened().iter()).chain(&self.shared).chain(units);
        (self.departures.len(), self.units.len()) == (columns, columns)
            && numbers.all(|x| x.is_finite())
            && (self.spread.iter().chain(&self.shared[2..])).all(|x| x.is_normal() && *x > 0.0)
    }
}

/// One column's curve.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Limit {
    intercept: f32,
    slope: f32,
    loss: f32,
}

/// What going undetected says about a cell that was thought to be normal with mean m and variance v.
/// It now has mean m + v × `pull` and variance v − v² × `curvature`.
pub(crate) struct Tilt<S: Simd> {
    /// The log of the chance of going undetected.
    pub ln_chance: f32x16<S>,
    /// The derivative of `ln_chance` in m.
    pub pull: f32x16<S>,
    /// Minus its second derivative.
    pub curvature: f32x16<S>,
}

impl Limit {
    /// The argument of Φ in the chance of detecting a normal cell, and the factor by which the cell's
    /// variance has flattened the curve.
    #[inline(always)]
    fn score<S: Simd>(self, mean: f32x16<S>, variance: f32x16<S>) -> (f32x16<S>, f32x16<S>) {
        let flattening = variance.mul_add(self.slope * self.slope, 1.0).sqrt().recip();
        let score = mean.mul_add(self.slope, self.intercept) * flattening;
        (score.max(-8.0).min(8.0), flattening)
    }

    #[inline(always)]
    pub fn tilt<S: Simd>(self, mean: f32x16<S>, variance: f32x16<S>) -> Tilt<S> {
        let (score, flattening) = self.score(mean, variance);
        let (density, below) = normal(-score);
        let chance = below.mul_add(1.0 - self.loss, self.loss);
        let (ratio, slope) = (density * (1.0 - self.loss) / chance, flattening * self.slope);
        Tilt { ln_chance: ln(chance), pull: -ratio * slope, curvature: ratio * (ratio - score) * slope * slope }
    }
}

/// φ(z) and Φ(z), by formula 26.2.17 of Abramowitz and Stegun (absolute error below 1e-7).
#[inline(always)]
fn normal<S: Simd>(z: f32x16<S>) -> (f32x16<S>, f32x16<S>) {
    let density = exp(z * z * -0.5) * 0.398_942_3;
    let t = z.abs().mul_add(0.231_641_9, 1.0).recip();
    let mut series = t.mul_add(1.330_274_5, -1.821_255_9);
    for coefficient in [1.781_477_9, -0.356_563_78, 0.319_381_53] {
        series = series.mul_add(t, coefficient);
    }
    let tail = density * series * t;
    (density, z.simd_lt(0.0).select(tail, -tail + 1.0))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lanes::Lanes;
    use absentia_numeric::special::normal_pdf;
    use fearless_simd::{Level, dispatch};

    #[test]
    fn the_moments_of_an_undetected_cell_match_quadrature() {
        let limit = Limit { intercept: -1.0, slope: 2.0, loss: 0.05 };
        let curve = Detection { midpoint: 0.5, width: 0.5, random_loss: 0.05 };
        let (means, variance) = (Lanes::from_fn(|lane| 0.5 * lane as f32 - 3.0), 0.64);
        let found: [Lanes; 3] = dispatch!(Level::new(), simd => {
            let tilt = limit.tilt(means.get(simd), f32x16::splat(simd, variance as f32));
            [tilt.ln_chance, tilt.pull, tilt.curvature].map(Lanes::from)
        });
        for (lane, mean) in means.0.map(f64::from).into_iter().enumerate() {
            let moment = |power: i32| -> f64 {
                let term =
                    |z: f64| 0.01 * normal_pdf(z) * (1.0 - curve.probability(mean + 0.8 * z)) * (0.8 * z).powi(power);
                (-800..800).map(|step| term(f64::from(step) / 100.0)).sum()
            };
            let [ln_chance, pull, curvature] = found.map(|lanes| f64::from(lanes.0[lane]));
            let shift = moment(1) / moment(0);
            assert!((ln_chance - moment(0).ln()).abs() < 1e-4);
            assert!((variance * pull - shift).abs() < 1e-4);
            let spread = moment(2) / moment(0) - shift * shift;
            assert!((variance * (1.0 - variance * curvature) - spread).abs() < 1e-4);
        }
    }
}
