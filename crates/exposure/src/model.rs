//! The fitted model, and its answers about one pair.

use crate::Selection;
use crate::contenders::{Contenders, MOST_WANTED};
use crate::factors::{Factors, INFORMED, PLAIN, Person};
use crate::features::{FEATURES, gather};
use crate::link::{INTERCEPTS, Link};
use crate::newcomers::novelty;
use crate::ranker::{self, TERMS};
use crate::survey::Shifts;
use crate::sweep::Catalogues;
use absentia_als::Error;
use absentia_numeric::{kernels::dot, packed, special::normalise};
use absentia_ratings::{Estimate, Output, Prediction, RatingModel, Ratings, Row, Scale, Setting, Trace, UserState};
use fearless_simd::{Level, dispatch, f32x16, prelude::*};
use fearless_simd_macros::simd;
use std::sync::OnceLock;

absentia_numeric::validated! {
    /// The exposure model. It gives a distribution over the scale for any pair, in both settings.
    ///
    /// The score of [`Setting::Asked`] is a rating: the sure one that is worth as much as the predicted
    /// distribution, when each quarter of the scale doubles the worth. The score of [`Setting::Chosen`] is
    /// the log of the chance that the user picks the item and rates it highly, up to a constant per user.
    #[derive(Debug, Clone)]
    pub struct Exposure {
        pub(crate) log: Ratings,
        pub(crate) selection: Selection,
        pub(crate) factors: Factors,
        pub(crate) link: Link,
        /// The link's weights in each setting.
        #[serde(with = "packed")]
        pub(crate) chosen: Vec<f32>,
        #[serde(with = "packed")]
        pub(crate) asked: Vec<f32>,
        /// Of the users and the items in the survey.
        pub(crate) shifts: [Shifts; 2],
        /// See [`fit_newcomers`](Self::fit_newcomers).
        #[serde(with = "packed")]
        pub(crate) newcomers: Vec<f32>,
        pub(crate) ranking: [f32; TERMS],
        /// How far a mean on a continuous scale follows the rating models instead of the levels.
        pub(crate) detail: f32,
        pub(crate) trace: Trace,
        #[serde(skip)]
        pub(crate) catalogues: OnceLock<Catalogues>,
        #[serde(skip)]
        pub(crate) contenders: OnceLock<Contenders>,
    }
}

impl Exposure {
    /// How the value of a rating bears on whether it is given, from the log and any survey.
    pub fn selection(&self) -> &Selection {
        &self.selection
    }

    /// The number of dimensions of taste that the ratings were found to have.
    pub fn rank(&self) -> usize {
        self.factors.als(PLAIN).rank().max(self.factors.als(INFORMED).rank())
    }

    fn validate(&self) -> Result<(), Error> {
        let levels = self.log.scale().levels().len();
        let sound = self.factors.is_sound(&self.log)
            && self.link.is_sound(levels)
            && self.newcomers.len() == FEATURES + 1
            && [self.chosen.len(), self.asked.len()] == [INTERCEPTS + levels; 2]
            && self.selection.log_odds().len() == levels
            && self.ranking.iter().chain([&self.detail]).all(|x| x.is_finite());
        sound.then_some(()).ok_or(Error::Damaged)
    }

    /// A user of the log.
    pub(crate) fn user(&self, user: u32) -> User<'_> {
        let ratings = self.log.by_user().row(user as usize).len();
        self.state(self.factors.known_user(&self.log, user), ratings, self.shifts[0].get(Some(user)))
    }

    /// Someone who is known only by these ratings.
    pub(crate) fn stranger(&self, ratings: Row<'_>) -> User<'_> {
        self.state(self.factors.fold_in(self.log.scale(), ratings), ratings.len(), 0.0)
    }

    fn state(&self, person: Person, ratings: usize, shift: f32) -> User<'_> {
        let (mut asked, novelty) = (self.asked.clone(), novelty(ratings));
        asked[..FEATURES].iter_mut().zip(&self.newcomers).for_each(|(weight, change)| *weight += novelty * change);
        User { model: self, person, asked, shift: shift + novelty * self.newcomers[FEATURES] }
    }
}

impl RatingModel for Exposure {
    fn log(&self) -> &Ratings {
        &self.log
    }

    fn output(&self) -> Output {
        Output::Distribution
    }

    fn known_user(&self, user: u32) -> Box<dyn UserState + '_> {
        Box::new(self.user(user))
    }

    fn infer_user(&self, ratings: Row<'_>) -> Box<dyn UserState + '_> {
        Box::new(self.stranger(ratings))
    }

    fn score_users(&self, users: &[u32], setting: Setting, scores: &mut [f32]) {
        let users: Vec<User<'_>> = users.iter().map(|&user| self.user(user)).collect();
        self.sweep(&users, setting, scores);
    }

    fn score_contenders(&self, users: &[u32], setting: Setting, wanted: usize, scores: &mut [f32]) {
        if setting == Setting::Asked || wanted > MOST_WANTED {
            return self.score_users(users, setting, scores);
        }
        for (&user, row) in users.iter().zip(scores.chunks_exact_mut(self.log.items().len())) {
            self.score_best(user, wanted, row);
        }
    }

    fn trace(&self) -> &Trace {
        &self.trace
    }
}

pub(crate) struct User<'a> {
    model: &'a Exposure,
    pub person: Person,
    /// The link's weights for this user in [`Setting::Asked`].
    pub asked: Vec<f32>,
    /// For [`Setting::Asked`]: from their own answers in the survey, and for a short history.
    pub shift: f32,
}

/// Writes the distribution of one pair, and returns its score and the rating models' prediction.
#[simd]
fn answer<S: Simd>(simd: S, user: &User<'_>, item: Option<u32>, setting: Setting, out: &mut [f64]) -> (f32, f32) {
    let (model, zero) = (user.model, f32x16::splat(simd, 0.0));
    let pair = user.person.pair(&model.factors, item);
    let mut habits = [[zero; Scale::MAX_LEVELS]; 2];
    for (habit, profile) in habits.iter_mut().zip([&user.person.profile[..], model.factors.item_profile(item)]) {
        for (vector, &x) in habit.iter_mut().zip(&profile[1..]) {
            *vector = zero + x;
        }
    }
    let (weights, shift) = match setting {
        Setting::Asked => (&user.asked, user.shift + model.shifts[1].get(item)),
        Setting::Chosen => (&model.chosen, 0.0),
    };
    let chances = &mut [zero; Scale::MAX_LEVELS][..out.len()];
    model.link.probabilities(weights, &gather(simd, &[pair]), [&habits[0], &habits[1]], zero + shift, chances);
    out.iter_mut().zip(&*chances).for_each(|(out, chance)| *out = chance[0].into());
    normalise(out);
    let score = match setting {
        Setting::Asked => model.sure_rating(chances),
        Setting::Chosen => {
            let inputs = ranker::inputs(&model.factors, &user.person, item).map(|x| f32x16::splat(simd, x));
            ranker::score(inputs, &model.link.units, &model.ranking)
        }
    };
    (score[0], pair.rating())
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

impl UserState for User<'_> {
    fn predict(&self, item: Option<u32>, setting: Setting, probabilities: &mut [f64]) -> Prediction {
        let (model, scale) = (self.model, self.model.log.scale());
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

    fn score_all(&self, setting: Setting, scores: &mut [f32]) {
        self.model.sweep(std::slice::from_ref(self), setting, scores);
    }
}
