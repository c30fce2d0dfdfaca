//! Fitting a [`Network`]. Its weights maximise the softmax likelihood of held-out items among their user's others,
//! under a normal prior.

use super::adam::Adam;
use super::network::{ABSENT, Example, GROUP, Network, gradient, group_size};
use absentia_numeric::lanes::{LANES, Lanes};
use absentia_numeric::{Cancelled, parallel, random::uniform_at, stats::mean_variance};
use absentia_ratings::Control;
use fearless_simd::{Level, dispatch};

/// The examples in one step.
pub(super) const BATCH: usize = 32;
const LEARNING_RATE: f32 = 0.02;
/// The examples on which features are standardised, and the loss is followed.
const SAMPLE: usize = 256;

/// The form of a network, and how to fit it.
pub(super) struct Plan<'a> {
    /// The prior mean of w.
    pub usual: &'a [f32],
    /// The prior precision of every weight, for standardised features.
    pub precision: f32,
    /// The hidden units, in groups of sixteen.
    pub groups: usize,
    /// The networks that are fitted from different starts, and averaged.
    pub members: usize,
    /// The steps of each.
    pub steps: usize,
    pub seed: u64,
}

impl Plan<'_> {
    /// The network, and the loss per held-out item after each pass of its last member.
    pub fn fit(&self, mut examples: Vec<Example>, control: &Control) -> Result<(Network, Vec<f64>), Cancelled> {
        let (mut network, features, mut losses) = (self.prior(&examples), self.usual.len(), Vec::new());
        if examples.is_empty() {
            return Ok((network, losses));
        }
        for x in examples.iter_mut().flat_map(|example| example.features.chunks_mut(features)) {
            dispatch!(Level::new(), simd => network.standardise(simd, x));
        }
        let (centre, share) = (std::mem::replace(&mut network.weights, vec![0.0; features]), 1.0 / self.members as f32);
        for member in 0..self.members as u64 {
            let mut weights;
            (weights, losses) = self.descend(&centre, &examples, self.seed.wrapping_add(member), control)?;
            // The mean of several networks is one network with all their hidden units.
            let (linear, groups) = weights.split_at_mut(features);
            network.weights.iter_mut().zip(linear).for_each(|(sum, weight)| *sum += share * *weight);
            groups
                .chunks_mut(group_size(features))
                .flat_map(|group| &mut group[GROUP..2 * GROUP])
                .for_each(|v| *v *= share);
            network.weights.extend(&*groups);
        }
        Ok((network, losses))
    }

    /// The prior mean, for features that are standardised to `examples`.
    fn prior(&self, examples: &[Example]) -> Network {
        let features = self.usual.len();
        // A feature that hardly varies is not blown up. Without hidden units, the prior is on a feature's own scale.
        let least_variance = if self.groups == 0 { 1.0 } else { 0.003 };
        let standard = |feature: usize| {
            let column = examples.iter().step_by(examples.len().div_ceil(SAMPLE).max(1)).flat_map(|example| {
                let lanes = example.features.iter().skip(feature).step_by(features).zip(&example.offsets);
                lanes.flat_map(|(x, offsets)| {
                    (0..LANES).filter(|&lane| offsets[lane] > ABSENT).map(|lane| f64::from(x[lane]))
                })
            });
            let (mean, variance) = mean_variance(column).unwrap_or((0.0, 1.0));
            (mean as f32, (variance as f32 + least_variance).sqrt().recip())
        };
        let (means, scales): (Vec<f32>, Vec<f32>) = (0..features).map(standard).unzip();
        let mut weights: Vec<f32> = self.usual.iter().zip(&scales).map(|(usual, scale)| usual / scale).collect();
        weights.resize(features + self.groups * group_size(features), 0.0);
        Network { means, scales, weights }
    }

    /// The weights of one member under a prior with this `centre`, and its losses.
    fn descend(
        &self,
        centre: &[f32],
        examples: &[Example],
        seed: u64,
        control: &Control,
    ) -> Result<(Vec<f32>, Vec<f64>), Cancelled> {
        let (features, mut weights) = (self.usual.len(), centre.to_vec());
        // U and b start at random, and v at zero.
        for (at, weight) in weights[features..].iter_mut().enumerate() {
            if at % group_size(features) / GROUP != 1 {
                *weight = 0.6 * (uniform_at(seed, at as u64) as f32 - 0.5);
            }
        }
        let mut order: Vec<usize> = (0..examples.len()).collect();
        order.sort_by_cached_key(|&at| uniform_at(!seed, at as u64).to_bits());
        let order: Vec<&Example> = order.into_iter().map(|at| &examples[at]).collect();
        let weight =
            |examples: &[&Example]| examples.iter().flat_map(|example| &example.targets).map(Lanes::sum).sum::<f64>();
        let gradient = |weights: &[f32], examples: &[&Example]| {
            let part = |part: std::ops::Range<usize>| dispatch!(Level::new(), simd => gradient(simd, weights, features, &examples[part]));
            parallel::reduce_blocks(examples.len(), BATCH / 2, part, parallel::add)
        };
        let (total, watched) = (weight(&order) as f32, &order[..order.len().min(SAMPLE)]);
        let (mut adam, mut losses) = (Adam::new(centre.len()), Vec::new());
        for step in 0..self.steps {
            control.step("learning to rank", step, self.steps)?;
            let batch: Vec<&Example> = (0..BATCH).map(|k| order[(step * BATCH + k) % order.len()]).collect();
            let mut slopes = gradient(&weights, &batch);
            for ((slope, weight), centre) in slopes.iter_mut().zip(&weights).zip(centre) {
                *slope = (*slope * order.len() as f32 / BATCH as f32 + self.precision * (weight - centre)) / total;
            }
            adam.step(&mut weights, &slopes, LEARNING_RATE * (1.0 - step as f32 / self.steps as f32));
            if (step + 1) * BATCH / order.len() > losses.len() || step + 1 == self.steps {
                losses.push(f64::from(gradient(&weights, watched)[centre.len()]) / weight(watched));
            }
        }
        if self.groups == 0 {
            // James–Stein: chance alone gains half a nat for each weight, so a gain of under one each counts for nothing.
            let gain = gradient(centre, &order)[features] - gradient(&weights, &order)[features];
            let kept = 1.0 - features as f32 / gain.max(features as f32);
            weights.iter_mut().zip(centre).for_each(|(weight, centre)| *weight = centre + kept * (*weight - centre));
        }
        Ok((weights, losses))
    }
}
