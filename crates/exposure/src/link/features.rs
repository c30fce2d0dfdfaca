//! What the second stage sees of a pair. Everything works on sixteen pairs at once.

use crate::factors::{
    AFFINITIES, ALL_RANK, EXPLICIT, Factors, IMPLICIT, ITEM_SLOPES, MODELS, Person, USER_SLOPES, without_bias,
};
use absentia_als::dot;
use absentia_numeric::kernels::{exp, ln};
use absentia_numeric::stats::mean;
use fearless_simd::{f32x16, prelude::*};
use serde::{Deserialize, Serialize};

pub(crate) const FEATURES: usize = NAMES.len();
/// The features, in the order of [`expand`].
pub(crate) const NAMES: [&str; 27] = [
    "rating",
    "user bias",
    "activity",
    "novelty",
    "user low",
    "user high",
    "item bias",
    "popularity",
    "item low",
    "item high",
    "taste",
    "user slopes",
    "item slopes",
    "ln implicit",
    "all rank",
    "ln all rank",
    "rating squared",
    "rating cubed",
    "rating by activity",
    "rating by popularity",
    "rating by ln all rank",
    "activity by ln all rank",
    "user bias by item bias",
    "user bias by taste",
    "novelty by user bias",
    "novelty by item bias",
    "novelty by ln all rank",
];
/// The features from here on are products of others.
pub(crate) const FIRST_PRODUCT: usize = 16;
/// The feature that is [`Pair::rating`].
pub(crate) const RATING: usize = 0;
/// Added to an affinity, in units of a typical rated cell's, before its logarithm is taken.
const AFFINITY_FLOOR: f32 = 0.2;

/// The first stage's account of a pair, as numbers or as vectors of them.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Pair<T> {
    /// The inner product in each model, without biases.
    pub scores: [T; MODELS],
    /// The user's and the item's [`own`] numbers.
    pub own: [[T; 4]; 2],
}

/// Where the log count stands in [`own`].
pub(crate) const COUNT: usize = 1;

/// What a user or item brings to every pair: its bias, its log count, and its habits for the
/// lowest and the highest level.
#[inline(always)]
pub(crate) fn own<T: Copy>(bias: T, profile: &[T]) -> [T; 4] {
    [bias, profile[0], profile[1], profile[profile.len() - 1]]
}

impl Person {
    pub fn own(&self) -> [f32; 4] {
        own(self.rows[EXPLICIT][0], &self.profile)
    }

    /// The inner product with an item in one model, without biases.
    pub fn score(&self, factors: &Factors, model: usize, item: Option<u32>) -> f32 {
        dot(without_bias(model, &self.rows[model]), without_bias(model, factors.item_row(model, item)))
    }

    pub fn pair(&self, factors: &Factors, item: Option<u32>) -> Pair<f32> {
        Pair {
            scores: std::array::from_fn(|model| self.score(factors, model, item)),
            own: [self.own(), own(factors.item_row(EXPLICIT, item)[0], factors.item_profile(item))],
        }
    }
}

impl<T: Copy + std::ops::Add<Output = T>> Pair<T> {
    /// The standardised rating that the explicit factors predict.
    #[inline(always)]
    pub fn rating(&self) -> T {
        let [user, item] = &self.own;
        user[0] + item[0] + self.scores[EXPLICIT]
    }
}

/// Up to sixteen pairs as one, with the last repeated in the spare lanes.
#[inline(always)]
pub(crate) fn gather<S: Simd>(simd: S, pairs: &[Pair<f32>]) -> Pair<f32x16<S>> {
    let at = |lane: usize| &pairs[lane.min(pairs.len() - 1)];
    Pair {
        scores: std::array::from_fn(|model| f32x16::from_fn(simd, |lane| at(lane).scores[model])),
        own: [0, 1].map(|side| std::array::from_fn(|k| f32x16::from_fn(simd, |lane| at(lane).own[side][k]))),
    }
}

/// The logarithm of an affinity that is in units of a typical rated cell's.
#[inline(always)]
fn ln_affinity<S: Simd>(affinity: f32x16<S>) -> f32x16<S> {
    ln(affinity.max(0.0) + AFFINITY_FLOOR)
}

/// The size of things in a typical rated cell.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Units {
    /// One over each affinity.
    pub scales: [f32; AFFINITIES],
    /// The user's and the item's log count.
    pub counts: [f32; 2],
}

impl Units {
    pub fn of(pairs: &[Pair<f32>]) -> Self {
        let mean =
            |of: &dyn Fn(&Pair<f32>) -> f32| mean(pairs.iter().map(|pair| of(pair).into())).unwrap_or(0.0) as f32;
        Self {
            scales: std::array::from_fn(|model| 1.0 / mean(&|pair| pair.scores[model].max(0.0)).max(1.0)),
            counts: [0, 1].map(|side| mean(&|pair| pair.own[side][COUNT])),
        }
    }
}

/// The features of the regression.
#[inline(always)]
pub(crate) fn expand<S: Simd>(pair: &Pair<f32x16<S>>, units: &Units) -> [f32x16<S>; FEATURES] {
    let all_rank = pair.scores[ALL_RANK] * units.scales[ALL_RANK];
    let (ln_all_rank, rating) = (ln_affinity(all_rank), pair.rating());
    let [[user, activity, user_low, user_high], [item, popularity, item_low, item_high]] = pair.own;
    // One over one more than the number of ratings.
    let novelty = exp(-activity);
    let (taste, activity, popularity) =
        (pair.scores[EXPLICIT], activity - units.counts[0], popularity - units.counts[1]);
    [
        rating,
        user,
        activity,
        novelty,
        user_low,
        user_high,
        item,
        popularity,
        item_low,
        item_high,
        taste,
        pair.scores[USER_SLOPES],
        pair.scores[ITEM_SLOPES],
        ln_affinity(pair.scores[IMPLICIT] * units.scales[IMPLICIT]),
        all_rank,
        ln_all_rank,
        rating * rating,
        rating * rating * rating,
        rating * activity,
        rating * popularity,
        rating * ln_all_rank,
        activity * ln_all_rank,
        user * item,
        user * taste,
        novelty * user,
        novelty * item,
        novelty * ln_all_rank,
    ]
}
