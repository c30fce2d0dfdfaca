//! A feature of a turned table, described by a mean and a standard deviation alone.
//!
//! There a feature is a column, and the stack takes its mean, scale and loadings as known. For a feature
//! that is seldom seen they are anything but known. This is their posterior on a grid, under the
//! feature's detection curve: a Bayesian Tobit model.

use super::{Guess, gaps};
use crate::detection::{Belief, Limit};
use crate::lanes::{LANES, Lanes};
use crate::table::Unit;
use absentia_matrix::Matrix;
use absentia_numeric::special::softmax;
use absentia_numeric::stats::mean_variance;
use fearless_simd::{Level, dispatch, f32x16, prelude::*};

/// The steps of the grid to either side of the usual spread.
const SPREADS: i32 = 16;
/// So many values from the top of a feature say as much about the rest as one that is drawn at random.
const TAIL_VALUES: f64 = 20.0;

/// A feature's unit and its detection curve.
pub(crate) struct Moments {
    pub unit: Unit,
    pub limit: Option<Limit>,
    /// The prior mean and standard deviation of the log of its spread, in that unit.
    pub usual: f64,
    pub variety: f64,
    /// The number of loadings that the feature's values must pin down, times the share of a typical
    /// feature's variance that is noise.
    pub unknowns: f64,
}

impl Moments {
    pub fn guess(&self, row: &[f64]) -> Vec<Guess> {
        let missing = gaps(row).count() as f64;
        let (seen, undetected) = (row.len() as f64 - missing, gaps(row).filter(|&at| !Matrix::is_unmeasured(row[at])));
        let share = missing / row.len() as f64;
        let weight = share * (if self.limit.is_some() { TAIL_VALUES } else { 1.0 } * self.unknowns / seen).min(1.0);
        let standardised = row.iter().map(|value| (value - self.unit.centre) / self.unit.scale);
        let Some((centre, variance)) = mean_variance(standardised).filter(|_| weight > 0.05) else {
            return Vec::new();
        };
        let (mut weights, mut nodes, undetected_count) = (Vec::new(), Vec::new(), undetected.count() as f64);
        for step in -SPREADS..=SPREADS {
            let ln_spread = self.usual + 4.0 * self.variety * f64::from(step) / f64::from(SPREADS);
            let spread = ln_spread.exp();
            for first in [0, LANES] {
                // From two standard deviations above the observed mean to four below.
                let means = Lanes::from_fn(|lane| (centre + spread * (2.0 - 0.2 * (first + lane) as f64)) as f32);
                let [ln_chance, shift, own] = self.tilt(means, (spread * spread) as f32);
                for lane in 0..LANES {
                    let mean = f64::from(means[lane]);
                    let misfit = seen * (ln_spread + 0.5 * (variance + (centre - mean).powi(2)) / (spread * spread));
                    // Each node stands for a stretch of means in proportion to the spread.
                    let ln_prior = ln_spread - 0.5 * ((ln_spread - self.usual) / self.variety).powi(2);
                    weights.push(ln_prior - misfit + undetected_count * f64::from(ln_chance[lane]));
                    nodes.push([(mean, spread * spread), (mean + f64::from(shift[lane]), f64::from(own[lane]))]);
                }
            }
        }
        softmax(&mut weights);
        let [unmeasured, undetected] = [0, 1].map(|kind| {
            let expect = |of: &dyn Fn((f64, f64)) -> f64| -> f64 {
                nodes.iter().zip(&weights).map(|(node, weight)| weight * of(node[kind])).sum()
            };
            let (mean, square) = (expect(&|node| node.0), self.unit.scale.powi(2));
            Guess {
                sample: 0,
                weight,
                mean: self.unit.centre + self.unit.scale * mean,
                shared_variance: square * expect(&|node| (node.0 - mean).powi(2)),
                own_variance: square * expect(&|node| node.1),
                set: 0,
            }
        });
        gaps(row)
            .map(|sample| Guess { sample, ..if Matrix::is_unmeasured(row[sample]) { unmeasured } else { undetected } })
            .collect()
    }

    /// The log of the chance of a gap, and the shift and the variance of its value.
    fn tilt(&self, means: Lanes, variance: f32) -> [Lanes; 3] {
        let Some(limit) = self.limit else { return [Lanes::ZERO, Lanes::ZERO, Lanes::all(variance)] };
        dispatch!(Level::new(), simd => {
            let variance = f32x16::splat(simd, variance);
            let tilt = limit.get(simd).tilt(Belief { mean: means.get(simd), variance, noise: variance, level: variance * 0.0 });
            [tilt.ln_chance, tilt.shift, tilt.variance].map(Lanes::from)
        })
    }
}
