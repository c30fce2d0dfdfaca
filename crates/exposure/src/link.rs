//! The second stage: a regression from the features of a pair to a distribution over the scale.
//!
//! The log-probability of level v is, up to a constant,
//!
//! αᵥ + Σⱼ Bⱼ(v) wⱼ·φ + a hᵤ(v) + b hᵢ(v),
//!
//! where φ are the features, Bⱼ are polynomials that shift, spread and skew the distribution, and h
//! are the user's and the item's habits. It is log-linear, so selection on the value only changes α.

use crate::features::{FEATURES, FIRST_PRODUCT, LANES, Pair, Units, expand, gather};
use crate::newton::{self, Expansion};
use absentia_numeric::gemm::{View, gemm_f32};
use absentia_numeric::kernels::exp;
use absentia_numeric::{Cancelled, packed, parallel, special::softmax, stats};
use absentia_ratings::{Control, Scale};
use fearless_simd::{Level, dispatch, f32x16, prelude::*};
use fearless_simd_macros::simd;
use nalgebra::{DMatrix, DVector};
use serde::{Deserialize, Serialize};

/// The number of polynomials Bⱼ.
pub(crate) const SHAPES: usize = 3;
/// The weights are all the wⱼ, then a and b from here, then α.
pub(crate) const HABITS: usize = SHAPES * FEATURES;
pub(crate) const INTERCEPTS: usize = HABITS + 2;

/// The prior precision of a weight in each wⱼ. Products of features get four times as much.
const PRECISIONS: [f64; SHAPES] = [10.0, 100.0, 400.0];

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
        profiles
            .iter()
            .for_each(|profile| self.habits.extend(&profile[1..]));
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
        let mut next = DVector::from_fn(levels, |v, _| {
            (v as f64 - (levels - 1) as f64 / 2.0) * all[degree - 1][v]
        });
        all.iter()
            .for_each(|earlier| next -= earlier * earlier.dot(&next));
        all.push(if degree < levels {
            next.normalize()
        } else {
            next * 0.0
        });
    }
    all[1..]
        .iter()
        .map(|unit| {
            unit.iter()
                .map(|x| x * (levels as f64).sqrt() / 2.0)
                .collect()
        })
        .collect()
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

/// Examples ready for the regression.
pub(crate) struct Design<'a> {
    link: &'a Link,
    features: Vec<[f32; FEATURES]>,
    habits: &'a [f32],
    pub levels: Vec<usize>,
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
            let (low, high) = column.fold((mean, mean), |(low, high), x| (low.min(x), high.max(x)));
            [
                mean,
                scale,
                (low - mean) * scale - 1.0,
                (high - mean) * scale + 1.0,
            ]
            .map(|x| x as f32)
        };
        let levels = scale.levels().len();
        let shapes = polynomials(levels, SHAPES);
        Self {
            units,
            standards: (0..FEATURES).flat_map(standard).collect(),
            basis: (0..levels)
                .flat_map(|v| shapes.iter().map(move |shape| shape[v] as f32))
                .collect(),
        }
    }

    pub fn design<'a>(&'a self, examples: &'a Examples, scale: &Scale) -> Design<'a> {
        let mut features =
            dispatch!(Level::new(), simd => raw_features(simd, &examples.pairs, &self.units));
        for row in &mut features {
            for (x, &[mean, scale, low, high]) in row.iter_mut().zip(self.standards.as_chunks().0) {
                *x = ((*x - mean) * scale).max(low).min(high);
            }
        }
        let levels = examples
            .values
            .iter()
            .map(|&value| scale.level(value))
            .collect();
        Design {
            link: self,
            features,
            habits: &examples.habits,
            levels,
        }
    }

    /// Bⱼ(v) for each level v.
    #[inline]
    pub fn basis(&self) -> &[[f32; SHAPES]] {
        self.basis.as_chunks().0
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
        for (k, (&x, &[mean, scale, low, high])) in expand(pair, &self.units)
            .iter()
            .zip(self.standards.as_chunks().0)
            .enumerate()
        {
            let x = ((x - mean) * scale).max(low).min(high);
            for (j, shape) in shapes.iter_mut().enumerate() {
                *shape = x.mul_add(slopes[j * FEATURES + k], *shape);
            }
        }
        let (mut most, mut total) = (zero + f32::MIN, zero);
        for (v, (logit, basis)) in out.iter_mut().zip(self.basis()).enumerate() {
            *logit = habits[0][v].mul_add(
                weights[HABITS],
                habits[1][v].mul_add(weights[HABITS + 1], weights[INTERCEPTS + v]),
            );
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
        let finite = self
            .units
            .scales
            .iter()
            .chain(&self.units.counts)
            .all(|x| x.is_finite());
        finite && self.standards.len() == 4 * FEATURES && self.basis.len() == levels * SHAPES
    }
}

impl Design<'_> {
    /// The weights for the ratings of a log in which each level has `counts`.
    pub fn fit(&self, counts: &[usize], control: &Control) -> Result<DVector<f64>, Cancelled> {
        let size = INTERCEPTS + counts.len();
        let centre = DVector::from_fn(size, |k, _| {
            k.checked_sub(INTERCEPTS)
                .map_or(0.0, |v| (counts[v] as f64 + 0.5).ln())
        });
        let precisions = DVector::from_fn(size, |k, _| match k {
            ..HABITS => {
                PRECISIONS[k / FEATURES]
                    * if k % FEATURES < FIRST_PRODUCT {
                        1.0
                    } else {
                        4.0
                    }
            }
            HABITS..INTERCEPTS => 10.0,
            _ => 0.1,
        });
        newton::mode(
            &centre,
            &precisions,
            |weights| self.expand(weights),
            control,
        )
    }

    /// Writes the probability of each level for one example, under single-precision `weights`.
    pub fn probabilities(&self, weights: &[f32], example: usize, out: &mut [f64]) {
        let (user, item) = self.habits[example * 2 * out.len()..].split_at(out.len());
        let shapes: [f32; SHAPES] = std::array::from_fn(|j| {
            absentia_baselines::als::dot(
                &weights[j * FEATURES..][..FEATURES],
                &self.features[example],
            )
        });
        for (v, (logit, basis)) in out.iter_mut().zip(self.link.basis()).enumerate() {
            let shaped: f32 = shapes
                .iter()
                .zip(basis)
                .map(|(shape, height)| shape * height)
                .sum();
            *logit = f64::from(
                weights[INTERCEPTS + v]
                    + shaped
                    + weights[HABITS] * user[v]
                    + weights[HABITS + 1] * item[v],
            );
        }
        softmax(out);
    }

    /// The log-likelihood and its derivatives.
    pub fn expand(&self, weights: &DVector<f64>) -> Expansion {
        let weights = single(weights);
        parallel::reduce_blocks(
            self.levels.len(),
            1024,
            |block| self.expand_block(&weights, block),
            Expansion::merge,
        )
    }

    /// Each weight multiplies a statistic of the level: Bⱼ, a habit or an indicator, and for wⱼ a
    /// feature as well. The gradient is the statistics' surprise and the curvature their covariance, so
    /// all that involves a feature is one matrix product.
    fn expand_block(&self, weights: &[f32], block: std::ops::Range<usize>) -> Expansion {
        const DENSE: usize = SHAPES + 2;
        const SHAPE_PAIRS: [(usize, usize); 6] = [(0, 0), (1, 0), (1, 1), (2, 0), (2, 1), (2, 2)];
        let levels = self.link.basis().len();
        let (plain, paired) = (2 + levels, SHAPE_PAIRS.len() * FEATURES);
        let columns = paired + SHAPES * (plain + 1);
        let mut sums = Expansion::zeros(HABITS + plain);
        let (mut partners, mut small) = (
            vec![0.0; block.len() * columns],
            DMatrix::<f64>::zeros(plain, plain),
        );
        let (p, centred) = (&mut vec![0.0; levels], &mut vec![[0.0; DENSE]; levels]);
        for (example, partner) in block.clone().zip(partners.chunks_exact_mut(columns)) {
            self.probabilities(weights, example, p);
            let (level, habits) = (self.levels[example], &self.habits[example * 2 * levels..]);
            let (mut mean, mut covariance) = ([0.0; DENSE], [[0.0; DENSE]; DENSE]);
            for (v, (statistics, &[shift, spread, skew])) in
                centred.iter_mut().zip(self.link.basis()).enumerate()
            {
                *statistics = [shift, spread, skew, habits[v], habits[levels + v]].map(f64::from);
                mean.iter_mut()
                    .zip(*statistics)
                    .for_each(|(mean, x)| *mean += p[v] * x);
            }
            for (v, statistics) in centred.iter_mut().enumerate() {
                statistics
                    .iter_mut()
                    .zip(mean)
                    .for_each(|(x, mean)| *x -= mean);
                for (row, x) in covariance.iter_mut().zip(*statistics) {
                    row.iter_mut()
                        .zip(*statistics)
                        .for_each(|(sum, y)| *sum += p[v] * x * y);
                }
                sums.gradient[INTERCEPTS + v] += f64::from(v == level) - p[v];
                small[(2 + v, 2 + v)] += p[v];
                (0..=v).for_each(|u| small[(2 + u, 2 + v)] -= p[v] * p[u]);
                (0..2).for_each(|h| small[(h, 2 + v)] += p[v] * statistics[SHAPES + h]);
            }
            sums.value += p[level].max(1e-300).ln();
            for h in 0..2 {
                sums.gradient[HABITS + h] += centred[level][SHAPES + h];
                (0..=h).for_each(|g| small[(g, h)] += covariance[SHAPES + g][SHAPES + h]);
            }
            let (products, rest) = partner.split_at_mut(paired);
            for (out, (j, k)) in products
                .as_chunks_mut::<FEATURES>()
                .0
                .iter_mut()
                .zip(SHAPE_PAIRS)
            {
                *out = self.features[example].map(|x| x * covariance[j][k] as f32);
            }
            for (j, out) in rest.chunks_exact_mut(plain + 1).enumerate() {
                let with_levels = p
                    .iter()
                    .zip(&*centred)
                    .map(|(p, statistics)| p * statistics[j]);
                let all = covariance[j][SHAPES..]
                    .iter()
                    .copied()
                    .chain(with_levels)
                    .chain([centred[level][j]]);
                out.iter_mut().zip(all).for_each(|(out, x)| *out = x as f32);
            }
        }
        let mut product = vec![0.0; FEATURES * columns];
        let features = View::new(
            self.features[block.clone()].as_flattened(),
            block.len(),
            FEATURES,
        );
        gemm_f32(
            1.0,
            features.t(),
            View::new(&partners, block.len(), columns),
            0.0,
            &mut product,
        );
        for (feature, row) in product.chunks_exact(columns).enumerate() {
            let mut set = |j: usize, first: usize, values: &[f32]| {
                values.iter().enumerate().for_each(|(k, &x)| {
                    sums.curvature[(j * FEATURES + feature, first + k)] = x.into()
                });
            };
            SHAPE_PAIRS
                .iter()
                .zip(row.chunks(FEATURES))
                .for_each(|(&(j, k), values)| set(k, j * FEATURES, values));
            for (j, values) in row[paired..].chunks_exact(plain + 1).enumerate() {
                set(j, HABITS, &values[..plain]);
                sums.gradient[j * FEATURES + feature] = values[plain].into();
            }
        }
        sums.curvature
            .view_range_mut(HABITS.., HABITS..)
            .copy_from(&small);
        sums.curvature.fill_lower_triangle_with_upper_triangle();
        sums
    }
}

/// Weights in the precision that they are used in.
pub(crate) fn single(weights: &DVector<f64>) -> Vec<f32> {
    weights.iter().map(|&x| x as f32).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use absentia_numeric::random::uniform_at;

    fn examples() -> (Examples, Scale) {
        let mut examples = Examples::default();
        for example in 0..12 {
            let draw = |k: usize| uniform_at(example, k as u64) as f32;
            let pair = Pair {
                scores: std::array::from_fn(draw),
                own: [10, 15].map(|first| std::array::from_fn(|k| draw(first + k))),
            };
            let profiles = [20, 30].map(|first| (first..first + 6).map(draw).collect::<Vec<_>>());
            examples.push(pair, [&profiles[0], &profiles[1]], (example % 5) as f32);
        }
        let scale = Scale::of(&examples.values).unwrap();
        (examples, scale)
    }

    fn weights() -> DVector<f64> {
        DVector::from_fn(INTERCEPTS + 5, |k, _| 0.4 * uniform_at(99, k as u64) - 0.2)
    }

    #[test]
    fn derivatives_equal_finite_differences() {
        let (examples, scale) = examples();
        let link = Link::new(&examples, &scale);
        let design = link.design(&examples, &scale);
        newton::check_derivatives(&weights(), |weights| design.expand(weights));
    }

    #[test]
    fn serving_gives_the_probabilities_that_were_fitted() {
        let ((examples, scale), weights) = (examples(), single(&weights()));
        let link = Link::new(&examples, &scale);
        let mut fitted = [0.0; 5];
        link.design(&examples, &scale)
            .probabilities(&weights, 3, &mut fitted);
        let served = dispatch!(Level::new(), simd => {
            let habits: Vec<_> = examples.habits[30..40].iter().map(|&x| f32x16::splat(simd, x)).collect();
            let mut out = [f32x16::splat(simd, 0.0); 5];
            link.probabilities(&weights, &gather(simd, &examples.pairs), [&habits[..5], &habits[5..]], out[0], &mut out);
            out.map(|vector| vector[3])
        });
        assert!(
            fitted
                .iter()
                .zip(served)
                .all(|(a, b)| (a - f64::from(b)).abs() < 1e-5)
        );
    }
}
