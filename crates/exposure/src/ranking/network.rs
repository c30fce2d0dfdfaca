//! The second stage: from the features x of an item to its score,
//!
//! w·x + Σₖ vₖ max(0, Uₖ·x + bₖ).
//!
//! The hidden units let the trust in each signal depend on the others, and on the user.

use absentia_numeric::kernels::exp;
use absentia_numeric::lanes::{LANES, Lanes, totals};
use absentia_numeric::{packed, prefetch};
use fearless_simd::{f32x16, prelude::*};
use fearless_simd_macros::simd;
use serde::{Deserialize, Serialize};

/// The hidden units that are worked out together.
pub(super) const GROUP: usize = 16;
/// The offset of a lane that holds no item.
pub(super) const ABSENT: f32 = -1e4;

/// Some of one user's items, sixteen at a time, of which some were held out.
#[derive(Clone, Default)]
pub(super) struct Example {
    /// All the features of the first sixteen, then of the next.
    pub features: Vec<Lanes>,
    /// Added to the scores.
    pub offsets: Vec<Lanes>,
    /// The weight of each item as a right answer.
    pub targets: Vec<Lanes>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Network {
    /// The mean of each feature, and one over its spread.
    #[serde(with = "packed")]
    pub means: Vec<f32>,
    #[serde(with = "packed")]
    pub scales: Vec<f32>,
    /// w; then for every sixteen hidden units their b, their v, and their U feature by feature.
    #[serde(with = "packed")]
    pub weights: Vec<f32>,
}

/// The weights of one group of hidden units, given the number of features.
pub(super) fn group_size(features: usize) -> usize {
    (2 + features) * GROUP
}

/// The scores for standardised features `x`. `keep` is shown the activations of each group.
#[inline(always)]
fn forward<S: Simd>(simd: S, weights: &[f32], x: &[Lanes], mut keep: impl FnMut([f32x16<S>; GROUP])) -> f32x16<S> {
    let ((linear, groups), zero) = (weights.split_at(x.len()), f32x16::splat(simd, 0.0));
    let mut score = zero;
    for (x, &weight) in x.iter().zip(linear) {
        score = x.get(simd).mul_add(weight, score);
    }
    for group in groups.chunks_exact(group_size(x.len())) {
        let (rows, mut hidden) = (group.as_chunks::<GROUP>().0, [zero; GROUP]);
        for (unit, &bias) in hidden.iter_mut().zip(&rows[0]) {
            *unit += bias;
        }
        for (x, inputs) in x.iter().zip(&rows[2..]) {
            for (unit, &input) in hidden.iter_mut().zip(inputs) {
                *unit = x.get(simd).mul_add(input, *unit);
            }
        }
        for (unit, &output) in hidden.iter_mut().zip(&rows[1]) {
            *unit = unit.max(0.0);
            score = unit.mul_add(output, score);
        }
        keep(hidden);
    }
    score
}

/// Adds the gradient of one example that follows from that of its scores, `surprises`. `hidden` holds the activations
/// that [`forward`] showed, and is spent.
#[inline(always)]
fn backward<S: Simd>(
    simd: S,
    weights: &[f32],
    x: &[Lanes],
    hidden: &mut [[f32x16<S>; GROUP]],
    surprises: &[f32x16<S>],
    sums: &mut [Lanes],
) {
    let (features, groups, zero) =
        (x.len() / surprises.len(), hidden.len() / surprises.len(), f32x16::splat(simd, 0.0));
    let (size, (linear, rest)) = (group_size(features), sums.split_at_mut(features));
    for (feature, out) in linear.iter_mut().enumerate() {
        let mut sum = out.get(simd);
        for (at, &surprise) in surprises.iter().enumerate() {
            sum = x[at * features + feature].get(simd).mul_add(surprise, sum);
        }
        out.set(sum);
    }
    for (group, (sums, weights)) in rest.chunks_exact_mut(size).zip(weights[features..].chunks_exact(size)).enumerate()
    {
        let (rows, outputs) = (sums.as_chunks_mut::<GROUP>().0, &weights.as_chunks::<GROUP>().0[1]);
        for (at, &surprise) in surprises.iter().enumerate() {
            for (k, unit) in hidden[at * groups + group].iter_mut().enumerate() {
                rows[1][k].add_product(surprise, *unit);
                *unit = unit.simd_gt(0.0).select(surprise * outputs[k], zero);
                rows[0][k].add(*unit);
            }
        }
        // The sums of one feature stay in registers while all the items pass.
        for (feature, out) in rows[2..].iter_mut().enumerate() {
            let mut sums = [zero; GROUP];
            for (sum, out) in sums.iter_mut().zip(&*out) {
                *sum = out.get(simd);
            }
            for at in 0..surprises.len() {
                let x = x[at * features + feature].get(simd);
                for (sum, slope) in sums.iter_mut().zip(&hidden[at * groups + group]) {
                    *sum = slope.mul_add(x, *sum);
                }
            }
            for (&sum, out) in sums.iter().zip(out) {
                out.set(sum);
            }
        }
    }
}

/// The gradient of minus the log-likelihood of some examples, followed by its value.
#[simd]
pub(super) fn gradient<S: Simd>(simd: S, weights: &[f32], features: usize, examples: &[&Example]) -> Vec<f32> {
    let zero = f32x16::splat(simd, 0.0);
    let (mut sums, mut loss, mut scores, mut hidden) = (vec![Lanes::ZERO; weights.len()], 0.0, Vec::new(), Vec::new());
    for (number, example) in examples.iter().enumerate() {
        scores.clear();
        hidden.clear();
        let (mut most, mut total, mut right, mut weight) = (zero + f32::MIN, zero, zero, zero);
        for ((x, offsets), targets) in example.features.chunks(features).zip(&example.offsets).zip(&example.targets) {
            let score = forward(
                simd,
                weights,
                x,
                #[inline(always)]
                |units| hidden.push(units),
            ) + offsets.get(simd);
            (most, right, weight) =
                (most.max(score), score.mul_add(targets.get(simd), right), weight + targets.get(simd));
            scores.push(score);
        }
        let (most, weight) = (most.reduce_max(), weight.reduce_sum());
        for score in &mut scores {
            *score = exp((*score - most).max(-40.0));
            total += *score;
        }
        let total = total.reduce_sum();
        loss += weight * (most + total.ln()) - right.reduce_sum();
        for (score, targets) in scores.iter_mut().zip(&example.targets) {
            *score = *score * (weight / total) - targets.get(simd);
        }
        // A pass does not fit in the cache.
        for x in examples.get(number + 1).map_or(&[][..], |next| &next.features) {
            prefetch(simd, &x[..1]);
        }
        backward(simd, weights, &example.features, &mut hidden, &scores, &mut sums);
    }
    let mut gradient = Vec::with_capacity(weights.len() + LANES);
    for sums in sums.chunks(LANES) {
        let mut vectors = [zero; LANES];
        for (vector, sum) in vectors.iter_mut().zip(sums) {
            *vector = sum.get(simd);
        }
        gradient.extend_from_slice(&totals(vectors).to_array());
    }
    gradient.truncate(weights.len());
    gradient.push(loss);
    gradient
}

impl Network {
    #[inline(always)]
    pub fn standardise<S: Simd>(&self, simd: S, features: &mut [Lanes]) {
        for ((values, &mean), &scale) in features.iter_mut().zip(&self.means).zip(&self.scales) {
            values.set((values.get(simd) - mean) * scale);
        }
    }

    #[inline(always)]
    pub fn score<S: Simd>(&self, simd: S, features: &mut [Lanes]) -> f32x16<S> {
        self.standardise(simd, features);
        forward(simd, &self.weights, features, |_| ())
    }

    pub fn is_sound(&self, features: usize) -> bool {
        [self.means.len(), self.scales.len()] == [features; 2]
            && self
                .weights
                .len()
                .checked_sub(features)
                .is_some_and(|hidden| hidden.is_multiple_of(group_size(features)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use absentia_numeric::random::uniform_at;
    use fearless_simd::{Level, dispatch};

    #[test]
    fn the_gradient_equals_finite_differences() {
        let draw = |seed: u64| Lanes::from_fn(|lane| uniform_at(seed, lane as u64) as f32 - 0.5);
        let example = Example {
            features: (0..6).map(draw).collect(),
            offsets: vec![draw(7), Lanes::from_fn(|lane| if lane < 9 { 0.0 } else { ABSENT })],
            targets: vec![Lanes::from_fn(|lane| f32::from(lane % 7 == 0)), Lanes::ZERO],
        };
        let weights: Vec<f32> = (0..3 + 2 * group_size(3)).map(|at| uniform_at(9, at as u64) as f32 - 0.5).collect();
        let at = |weights: &[f32]| dispatch!(Level::new(), simd => gradient(simd, weights, 3, &[&example]));
        for (k, slope) in at(&weights)[..weights.len()].iter().enumerate() {
            let [below, above] = [-1e-3, 1e-3].map(|shift| {
                let mut moved = weights.clone();
                moved[k] += shift;
                at(&moved)[weights.len()]
            });
            assert!(((above - below) / 2e-3 - slope).abs() < 0.02, "weight {k}: {slope}");
        }
    }
}
