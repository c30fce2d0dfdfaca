//! The second stage: a regression from the features of a pair to a distribution over the scale.
//!
//! The log-probability of level v is, up to a constant,
//!
//! αᵥ + Σⱼ Bⱼ(v) wⱼ·φ + a hᵤ(v) + b hᵢ(v),
//!
//! where φ are the features, Bⱼ are polynomials that shift, spread and skew the distribution, and h
//! are the user's and the item's habits. It is log-linear, so selection on the value only changes α.

pub(crate) mod features;
pub(crate) mod regression;
pub(crate) mod survey;

use absentia_numeric::lanes::LANES;
use absentia_numeric::{
    kernels::{dot, exp},
    packed, stats,
};
use absentia_ratings::Scale;
use fearless_simd::{Level, dispatch, f32x16, prelude::*};
use fearless_simd_macros::simd;
use features::{FEATURES, Pair, Units, expand, gather};
use nalgebra::DVector;
use serde::{Deserialize, Serialize};

/// The number of polynomials Bⱼ.
pub(crate) const SHAPES: usize = 3;
/// The weights are all the wⱼ, then a and b from here, then α.
pub(crate) const HABITS: usize = SHAPES * FEATURES;
pub(crate) const INTERCEPTS: usize = HABITS + 2;

/// Ratings with what the first stage, which has not seen them, makes of their pairs.
#[derive(Debug, Clone, Default)]
pub(crate) struct Examples {
    pub pairs: Vec<Pair<f32>>,
    /// For each pair, the user's habit and then the item's.
    pub habits: Vec<f32>,
    pub values: Vec<f32>,
}

impl Examples {
    pub fn push(&mut self, pair: Pair<f32>, profiles: [&[f32]; 2], value: f32) {
        self.pairs.push(pair);
        profiles.iter().for_each(|profile| self.habits.extend(&profile[1..]));
        self.values.push(value);
    }

    pub fn append(&mut self, mut other: Self) {
        self.pairs.append(&mut other.pairs);
        self.habits.append(&mut other.habits);
        self.values.append(&mut other.values);
    }
}

/// Orthogonal polynomials over `levels` evenly spaced points, from degree 1, each with a root mean
/// square of one half. Those of too high a degree are zero.
pub(crate) fn polynomials(levels: usize, degrees: usize) -> Vec<Vec<f64>> {
    let mut all = vec![DVector::from_element(levels, 1.0).normalize()];
    for degree in 1..=degrees {
        let mut next = DVector::from_fn(levels, |v, _| (v as f64 - (levels - 1) as f64 / 2.0) * all[degree - 1][v]);
        all.iter().for_each(|earlier| next -= earlier * earlier.dot(&next));
        all.push(if degree < levels { next.normalize() } else { next * 0.0 });
    }
    all[1..].iter().map(|unit| unit.iter().map(|x| x * (levels as f64).sqrt() / 2.0).collect()).collect()
}

/// The mean and variance of `values` under `chances`.
pub(crate) fn moments(chances: &[f64], values: &[f64]) -> (f64, f64) {
    let mean = dot(chances, values);
    (mean, chances.iter().zip(values).map(|(chance, value)| chance * (value - mean).powi(2)).sum())
}

/// How features are made and standardised, and the polynomials: the part that both settings share.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Link {
    pub units: Units,
    /// For each feature its mean, one over its spread, and the least and most that it may then be.
    #[serde(with = "packed")]
    standards: Vec<f32>,
    /// Bⱼ(v), level after level.
    #[serde(with = "packed")]
    basis: Vec<f32>,
}

#[simd]
fn raw_features<S: Simd>(simd: S, pairs: &[Pair<f32>], units: &Units) -> Vec<[f32; FEATURES]> {
    let mut rows = Vec::with_capacity(pairs.len());
    for pairs in pairs.chunks(LANES) {
        let features = expand(&gather(simd, pairs), units);
        rows.extend((0..pairs.len()).map(|lane| std::array::from_fn(|k| features[k][lane])));
    }
    rows
}

impl Link {
    /// Standardises the features to `examples`.
    pub fn new(examples: &Examples, scale: &Scale) -> Self {
        let units = Units::of(&examples.pairs);
        let rows = dispatch!(Level::new(), simd => raw_features(simd, &examples.pairs, &units));
        let standard = |k: usize| {
            let column = rows.iter().map(move |row| f64::from(row[k]));
            let (mean, variance) = stats::mean_variance(column.clone()).unwrap_or_default();
            // A feature that hardly varies is not blown up, and none is trusted far beyond its range.
            let scale = 1.0 / (variance + 0.01).sqrt();
            let (low, high) = stats::extremes(column).unwrap_or((mean, mean));
            [mean, scale, (low - mean) * scale - 1.0, (high - mean) * scale + 1.0].map(|x| x as f32)
        };
        let levels = scale.levels().len();
        let shapes = polynomials(levels, SHAPES);
        Self {
            units,
            standards: (0..FEATURES).flat_map(standard).collect(),
            basis: (0..levels).flat_map(|v| shapes.iter().map(move |shape| shape[v] as f32)).collect(),
        }
    }

    /// The standardised features of each pair.
    pub fn features(&self, pairs: &[Pair<f32>]) -> Vec<[f32; FEATURES]> {
        let mut features = dispatch!(Level::new(), simd => raw_features(simd, pairs, &self.units));
        for row in &mut features {
            for (x, &[mean, scale, low, high]) in row.iter_mut().zip(self.standards.as_chunks().0) {
                *x = ((*x - mean) * scale).max(low).min(high);
            }
        }
        features
    }

    /// Bⱼ(v) for each level v.
    #[inline]
    pub fn basis(&self) -> &[[f32; SHAPES]] {
        self.basis.as_chunks().0
    }

    /// B₁(v) for each level v: the direction of every shift.
    pub fn heights(&self) -> Vec<f64> {
        self.basis().iter().map(|shapes| shapes[0].into()).collect()
    }

    /// Writes the probability of each level. `shift` is added to w₁·φ.
    #[inline(always)]
    pub fn probabilities<S: Simd>(
        &self,
        weights: &[f32],
        pair: &Pair<f32x16<S>>,
        habits: [&[f32x16<S>]; 2],
        shift: f32x16<S>,
        out: &mut [f32x16<S>],
    ) {
        let zero = f32x16::splat(shift.simd, 0.0);
        let (mut shapes, slopes) = ([shift, zero, zero], &weights[..HABITS]);
        for (k, (&x, &[mean, scale, low, high])) in
            expand(pair, &self.units).iter().zip(self.standards.as_chunks().0).enumerate()
        {
            let x = ((x - mean) * scale).max(low).min(high);
            for (j, shape) in shapes.iter_mut().enumerate() {
                *shape = x.mul_add(slopes[j * FEATURES + k], *shape);
            }
        }
        let (mut most, mut total) = (zero + f32::MIN, zero);
        for (v, (logit, basis)) in out.iter_mut().zip(self.basis()).enumerate() {
            *logit = habits[0][v]
                .mul_add(weights[HABITS], habits[1][v].mul_add(weights[HABITS + 1], weights[INTERCEPTS + v]));
            for (shape, &height) in shapes.iter().zip(basis) {
                *logit = shape.mul_add(height, *logit);
            }
            most = most.max(*logit);
        }
        for logit in &mut *out {
            *logit = exp((*logit - most).max(-40.0));
            total += *logit;
        }
        let scale = total.recip();
        for probability in out {
            *probability *= scale;
        }
    }

    pub fn is_sound(&self, levels: usize) -> bool {
        let finite = self.units.scales.iter().chain(&self.units.counts).all(|x| x.is_finite());
        finite && self.standards.len() == 4 * FEATURES && self.basis.len() == levels * SHAPES
    }
}
