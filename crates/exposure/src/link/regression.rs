//! Fitting the weights of the [`Link`].

use crate::link::features::{FEATURES, FIRST_PRODUCT, RATING};
use crate::link::{Examples, HABITS, INTERCEPTS, Link, SHAPES};
use absentia_als::dot;
use absentia_numeric::gemm::{View, gemm_f32};
use absentia_numeric::newton::{self, Expansion};
use absentia_numeric::{Cancelled, parallel, special::softmax};
use absentia_ratings::{Control, Scale};
use nalgebra::{DMatrix, DVector};

/// The examples that the search for the weights starts on.
const SAMPLE: usize = 5000;
/// The prior precision of a weight in each wⱼ. Products of features get four times as much.
const PRECISIONS: [f64; SHAPES] = [10.0, 100.0, 400.0];

/// Examples ready for the regression.
pub(crate) struct Design<'a> {
    link: &'a Link,
    features: Vec<[f32; FEATURES]>,
    habits: &'a [f32],
    pub levels: Vec<usize>,
}

impl<'a> Design<'a> {
    pub fn new(link: &'a Link, examples: &'a Examples, scale: &Scale) -> Self {
        let levels = examples.values.iter().map(|&value| scale.level(value)).collect();
        Self { link, features: link.features(&examples.pairs), habits: &examples.habits, levels }
    }

    /// The weights for the ratings of a log in which each level has `counts`.
    pub fn fit(&self, counts: &[usize], control: &Control) -> Result<DVector<f64>, Cancelled> {
        let size = INTERCEPTS + counts.len();
        let centre =
            DVector::from_fn(size, |k, _| k.checked_sub(INTERCEPTS).map_or(0.0, |v| (counts[v] as f64 + 0.5).ln()));
        // Where ratings are almost certain, the intercepts and the weight of the predicted rating are
        // huge, so those are held back only while the examples are few.
        let loose = (30.0 / self.levels.len() as f64).powi(2).clamp(1e-4, 1.0);
        let precisions = DVector::from_fn(size, |k, _| match k {
            _ if k == RATING => loose,
            ..HABITS => PRECISIONS[k / FEATURES] * if k % FEATURES < FIRST_PRODUCT { 1.0 } else { 4.0 },
            HABITS..INTERCEPTS => 10.0,
            _ => loose,
        });
        let precisions = DMatrix::from_diagonal(&precisions);
        // The early steps of the search need only a sample.
        let sampled = |weights: &DVector<f64>| self.expand_every(self.levels.len().div_ceil(SAMPLE).max(1), weights);
        let start = newton::mode(&centre, &centre, &precisions, sampled, control)?;
        newton::mode(&start, &centre, &precisions, |weights| self.expand(weights), control)
    }

    /// Writes the probability of each level for one example, under single-precision `weights`.
    pub fn probabilities(&self, weights: &[f32], example: usize, out: &mut [f64]) {
        let (user, item) = self.habits[example * 2 * out.len()..].split_at(out.len());
        let shapes: [f32; SHAPES] =
            std::array::from_fn(|j| dot(&weights[j * FEATURES..][..FEATURES], &self.features[example]));
        for (v, (logit, basis)) in out.iter_mut().zip(self.link.basis()).enumerate() {
            let shaped: f32 = shapes.iter().zip(basis).map(|(shape, height)| shape * height).sum();
            *logit =
                f64::from(weights[INTERCEPTS + v] + shaped + weights[HABITS] * user[v] + weights[HABITS + 1] * item[v]);
        }
        softmax(out);
    }

    /// The log-likelihood and its derivatives.
    pub fn expand(&self, weights: &DVector<f64>) -> Expansion {
        self.expand_every(1, weights)
    }

    /// The same, for one example in `nth`.
    fn expand_every(&self, nth: usize, weights: &DVector<f64>) -> Expansion {
        let weights = single(weights);
        let block = |block: std::ops::Range<usize>| {
            self.expand_block(&weights, block.start..block.start + block.len().div_ceil(nth))
        };
        parallel::reduce_blocks(self.levels.len(), 1024, block, Expansion::merge)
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
        let (mut partners, mut small) = (vec![0.0; block.len() * columns], DMatrix::<f64>::zeros(plain, plain));
        let (p, centred) = (&mut vec![0.0; levels], &mut vec![[0.0; DENSE]; levels]);
        for (example, partner) in block.clone().zip(partners.chunks_exact_mut(columns)) {
            self.probabilities(weights, example, p);
            let (level, habits) = (self.levels[example], &self.habits[example * 2 * levels..]);
            let (mut mean, mut covariance) = ([0.0; DENSE], [[0.0; DENSE]; DENSE]);
            for (v, (statistics, &[shift, spread, skew])) in centred.iter_mut().zip(self.link.basis()).enumerate() {
                *statistics = [shift, spread, skew, habits[v], habits[levels + v]].map(f64::from);
                mean.iter_mut().zip(*statistics).for_each(|(mean, x)| *mean += p[v] * x);
            }
            for (v, statistics) in centred.iter_mut().enumerate() {
                statistics.iter_mut().zip(mean).for_each(|(x, mean)| *x -= mean);
                for (row, x) in covariance.iter_mut().zip(*statistics) {
                    row.iter_mut().zip(*statistics).for_each(|(sum, y)| *sum += p[v] * x * y);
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
            for (out, (j, k)) in products.as_chunks_mut::<FEATURES>().0.iter_mut().zip(SHAPE_PAIRS) {
                *out = self.features[example].map(|x| x * covariance[j][k] as f32);
            }
            for (j, out) in rest.chunks_exact_mut(plain + 1).enumerate() {
                let with_levels = p.iter().zip(&*centred).map(|(p, statistics)| p * statistics[j]);
                let all = covariance[j][SHAPES..].iter().copied().chain(with_levels).chain([centred[level][j]]);
                out.iter_mut().zip(all).for_each(|(out, x)| *out = x as f32);
            }
        }
        let mut product = vec![0.0; FEATURES * columns];
        let features = View::new(self.features[block.clone()].as_flattened(), block.len(), FEATURES);
        gemm_f32(1.0, features.t(), View::new(&partners, block.len(), columns), 0.0, &mut product);
        for (feature, row) in product.chunks_exact(columns).enumerate() {
            let mut set = |j: usize, first: usize, values: &[f32]| {
                values
                    .iter()
                    .enumerate()
                    .for_each(|(k, &x)| sums.curvature[(j * FEATURES + feature, first + k)] = x.into());
            };
            SHAPE_PAIRS.iter().zip(row.chunks(FEATURES)).for_each(|(&(j, k), values)| set(k, j * FEATURES, values));
            for (j, values) in row[paired..].chunks_exact(plain + 1).enumerate() {
                set(j, HABITS, &values[..plain]);
                sums.gradient[j * FEATURES + feature] = values[plain].into();
            }
        }
        sums.curvature.view_range_mut(HABITS.., HABITS..).copy_from(&small);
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
    use crate::link::features::{Pair, gather};
    use absentia_numeric::random::uniform_at;
    use fearless_simd::{Level, dispatch, f32x16, prelude::*};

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
        let design = Design::new(&link, &examples, &scale);
        newton::check_derivatives(&weights(), 1e-2, 1e-2, |weights| design.expand(weights));
    }

    #[test]
    fn serving_gives_the_probabilities_that_were_fitted() {
        let ((examples, scale), weights) = (examples(), single(&weights()));
        let link = Link::new(&examples, &scale);
        let mut fitted = [0.0; 5];
        Design::new(&link, &examples, &scale).probabilities(&weights, 3, &mut fitted);
        let served = dispatch!(Level::new(), simd => {
            let habits: Vec<_> = examples.habits[30..40].iter().map(|&x| f32x16::splat(simd, x)).collect();
            let mut out = [f32x16::splat(simd, 0.0); 5];
            link.probabilities(&weights, &gather(simd, &examples.pairs), [&habits[..5], &habits[5..]], out[0], &mut out);
            out.map(|vector| vector[3])
        });
        assert!(fitted.iter().zip(served).all(|(a, b)| (a - f64::from(b)).abs() < 1e-5));
    }
}
