//! The distribution of one pair.

use super::Predictor;
use super::newcomers::novelty;
use crate::factors::Person;
use crate::link::features::{FEATURES, gather};
use absentia_numeric::kernels::{dot, exp, ln};
use absentia_numeric::special::normalise;
use absentia_ratings::{Estimate, History, Prediction, Ratings, Scale, Setting};
use fearless_simd::{Level, dispatch, f32x16, prelude::*};
use fearless_simd_macros::simd;

/// The top of the scale is worth this many doublings of the bottom, as five stars are in NDCG.
const DOUBLINGS: f32 = 4.0;

/// A user, as the [`Predictor`] sees them.
pub(crate) struct Rater<'a> {
    model: &'a Predictor,
    pub scale: &'a Scale,
    pub person: Person,
    /// The link's weights for this user in [`Setting::Asked`].
    pub asked: Vec<f32>,
    /// For [`Setting::Asked`]: from their own answers in the survey, and for a short history.
    pub shift: f32,
}

impl Predictor {
    /// Someone with this history, for a predictor that was fitted on `log`.
    pub fn rater<'a>(&'a self, log: &'a Ratings, history: History<'_>) -> Rater<'a> {
        let person = match history.user.filter(|_| !history.is_updated) {
            Some(user) => self.factors.known_user(log, user),
            None => self.factors.fold_in(log.scale(), history.ratings),
        };
        let (mut asked, novelty) = (self.asked.clone(), novelty(history.ratings.len()));
        asked[..FEATURES].iter_mut().zip(&self.newcomers).for_each(|(weight, change)| *weight += novelty * change);
        let shift = self.user_shifts.get(history.user) + novelty * self.newcomers[FEATURES];
        Rater { model: self, scale: log.scale(), person, asked, shift }
    }
}

/// The score of [`Setting::Asked`], from the probability of each level.
#[inline(always)]
pub(super) fn certainty_equivalent<S: Simd>(scale: &Scale, probabilities: &[f32x16<S>]) -> f32x16<S> {
    let levels = scale.levels();
    let (low, span) = (levels[0] as f32, (levels[levels.len() - 1] - levels[0]) as f32);
    let mut worth = probabilities[0];
    for (probability, &level) in probabilities.iter().zip(levels).skip(1) {
        let doublings = DOUBLINGS * (level as f32 - low) / span.max(f32::MIN_POSITIVE);
        worth = probability.mul_add(exp(f32x16::splat(worth.simd, doublings * std::f32::consts::LN_2)), worth);
    }
    ln(worth).mul_add(span * std::f32::consts::LOG2_E / DOUBLINGS, low)
}

/// Writes the distribution of one pair, and returns its certainty equivalent and what the explicit factors predict.
#[simd]
fn answer<S: Simd>(simd: S, user: &Rater<'_>, item: Option<u32>, setting: Setting, out: &mut [f64]) -> (f32, f32) {
    let (model, zero) = (user.model, f32x16::splat(simd, 0.0));
    let pair = user.person.pair(&model.factors, item);
    let mut habits = [[zero; Scale::MAX_LEVELS]; 2];
    for (habit, profile) in habits.iter_mut().zip([&user.person.profile[..], model.factors.item_profile(item)]) {
        for (vector, &x) in habit.iter_mut().zip(&profile[1..]) {
            *vector = zero + x;
        }
    }
    let (weights, shift) = match setting {
        Setting::Asked => (&user.asked, user.shift + model.item_shifts.get(item)),
        Setting::Chosen => (&model.chosen, 0.0),
    };
    let chances = &mut [zero; Scale::MAX_LEVELS][..out.len()];
    model.link.probabilities(weights, &gather(simd, &[pair]), [&habits[0], &habits[1]], zero + shift, chances);
    out.iter_mut().zip(&*chances).for_each(|(out, chance)| *out = chance[0].into());
    normalise(out);
    (certainty_equivalent(user.scale, chances)[0], pair.rating())
}

/// The median of a continuous rating, taking each level to stand at the middle of its probability.
fn smooth_median(levels: &[f64], probabilities: &[f64]) -> f64 {
    let mut below = probabilities[0] / 2.0;
    for (levels, pair) in levels.windows(2).zip(probabilities.windows(2)) {
        let between = pair[0].midpoint(pair[1]);
        if below + between >= 0.5 {
            return levels[0] + (levels[1] - levels[0]) * (0.5 - below) / between;
        }
        below += between;
    }
    levels[levels.len() - 1]
}

impl Rater<'_> {
    /// Writes the distribution. The score is its certainty equivalent.
    pub fn predict(&self, item: Option<u32>, setting: Setting, probabilities: &mut [f64]) -> Prediction {
        let (model, scale) = (self.model, self.scale);
        let answer = |setting, out: &mut [f64]| dispatch!(Level::new(), simd => answer(simd, self, item, setting, out));
        let (score, rating) = answer(setting, probabilities);
        let mut estimate = Estimate::of_distribution(scale, probabilities);
        if scale.is_continuous() {
            let chosen = &mut [0.0; Scale::MAX_LEVELS][..probabilities.len()];
            answer(Setting::Chosen, chosen);
            let detail =
                f64::from(model.detail) * (model.factors.standard.rating(rating) - dot(chosen, scale.levels()));
            estimate.mean = scale.nearest(estimate.mean + detail);
            estimate.median = scale.nearest(smooth_median(scale.levels(), probabilities) + detail);
        }
        Prediction { estimate: Some(estimate), score: score.into() }
    }
}
