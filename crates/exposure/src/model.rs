//! The fitted model, and what it answers about one user.

use crate::predictor::{Predictor, Rater};
use crate::ranking::{Ranker, Scorer};
use crate::{Selection, filled};
use absentia_als::Error;
use absentia_ratings::{
    Estimate, History, Output, Prediction, RatingModel, Ratings, Row, Setting, Trace, UpdatedHistory, UserState,
};
use serde::{Deserialize, Serialize};
use std::sync::OnceLock;

absentia_numeric::validated! {
    /// The exposure model. It ranks the items for any user and, given ratings, has a distribution over the scale for
    /// any pair, in both settings.
    ///
    /// The score of [`Setting::Chosen`] is the log of the chance that the user picks the item and rates it highly,
    /// up to a constant per user. Items that are not among the user's candidates are ordered below those. The score
    /// of [`Setting::Asked`] is a rating: the certainty equivalent of the distribution, when each quarter of the scale
    /// doubles the worth. For clicks, or ratings that are all equal, both are the first.
    #[derive(Debug, Clone)]
    pub struct Exposure {
        pub(crate) log: Ratings,
        pub(crate) selection: Selection,
        /// Absent if the scale has one level.
        pub(crate) predictor: Option<Predictor>,
        pub(crate) ranker: Ranker,
        pub(crate) stages: Vec<Stage>,
        pub(crate) trace: Trace,
    }
}

/// How one iterative part of the fit ended.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Stage {
    /// The part.
    pub name: String,
    /// Its sweeps or passes.
    pub iterations: usize,
    /// Whether its objective had settled.
    pub converged: bool,
}

impl Exposure {
    /// How the value of a rating bears on whether it is given, from the log and any survey. [`Setting::Asked`]
    /// takes its log-odds off the intercepts of [`Setting::Chosen`].
    pub fn selection(&self) -> &Selection {
        &self.selection
    }

    /// The number of dimensions of taste that the ratings were found to have; for clicks, the ranker's factors.
    pub fn rank(&self) -> usize {
        self.predictor.as_ref().map_or(self.ranker.rank(), |predictor| predictor.factors.explicit.rank())
    }

    /// Whether the lists take recency into account, as they do when the log has times to learn that from.
    pub fn uses_time(&self) -> bool {
        self.ranker.uses_time()
    }

    /// The iterative parts of the fit. The [trace](RatingModel::trace) has converged only if all of them have.
    pub fn stages(&self) -> &[Stage] {
        &self.stages
    }

    fn validate(&self) -> Result<(), Error> {
        let levels = self.log.scale().levels().len();
        let sound = self.predictor.as_ref().map_or(levels == 1, |predictor| predictor.is_sound(&self.log))
            && self.ranker.is_sound(&self.log)
            && self.selection.log_odds().len() == levels;
        sound.then_some(()).ok_or(Error::Damaged)
    }

    /// The predictor, if the scores of `setting` come from it.
    fn scored_by_predictor(&self, setting: Setting) -> Option<&Predictor> {
        self.predictor.as_ref().filter(|_| setting == Setting::Asked)
    }

    fn user(&self, history: Kept) -> Box<dyn UserState + '_> {
        Box::new(User { model: self, history, rater: OnceLock::new(), scorer: OnceLock::new() })
    }
}

impl RatingModel for Exposure {
    fn log(&self) -> &Ratings {
        &self.log
    }

    fn output(&self) -> Output {
        if self.log.is_clicks() { Output::Ranking } else { Output::Distribution }
    }

    fn trace(&self) -> &Trace {
        &self.trace
    }

    fn known_user(&self, user: u32) -> Box<dyn UserState + '_> {
        self.user(Kept::Logged(user))
    }

    fn infer_user(&self, ratings: Row<'_>) -> Box<dyn UserState + '_> {
        self.updated_user(History::of(ratings))
    }

    fn updated_user(&self, history: History<'_>) -> Box<dyn UserState + '_> {
        self.user(Kept::Updated(history.into()))
    }

    fn score_users(&self, users: &[u32], setting: Setting, scores: &mut [f32]) {
        if let Some(predictor) = self.scored_by_predictor(setting) {
            let raters: Vec<_> = users.iter().map(|&user| predictor.rater(&self.log, self.log.history(user))).collect();
            return predictor.sweep(&raters, scores);
        }
        for (&user, row) in users.iter().zip(scores.chunks_exact_mut(self.log.items().len())) {
            self.known_user(user).score_all(setting, row);
        }
    }

    fn sweeps(&self, setting: Setting) -> bool {
        self.scored_by_predictor(setting).is_some()
    }

    fn similar_items(&self, item: Option<u32>) -> Option<Vec<(f32, u32)>> {
        Some(item.map(|item| self.ranker.similar(item)).unwrap_or_default())
    }
}

enum Kept {
    Logged(u32),
    Updated(UpdatedHistory),
}

/// Each part of the model sees a user only once it is asked.
struct User<'a> {
    model: &'a Exposure,
    history: Kept,
    rater: OnceLock<Rater<'a>>,
    scorer: OnceLock<Scorer<'a>>,
}

impl<'a> User<'a> {
    fn history(&self) -> History<'_> {
        match &self.history {
            Kept::Logged(user) => self.model.log.history(*user),
            Kept::Updated(history) => history.history(),
        }
    }

    fn rater(&self, predictor: &'a Predictor) -> &Rater<'a> {
        filled(&self.rater, || predictor.rater(&self.model.log, self.history()))
    }

    fn scorer(&self) -> &Scorer<'a> {
        filled(&self.scorer, || self.model.ranker.user(&self.model.log, self.history()))
    }
}

impl UserState for User<'_> {
    fn predict(&self, item: Option<u32>, setting: Setting, probabilities: &mut [f64]) -> Prediction {
        match self.model.scored_by_predictor(setting) {
            Some(predictor) => self.rater(predictor).predict(item, setting, probabilities),
            None => Prediction {
                estimate: self.estimate(item, setting, probabilities),
                score: self.scorer().score_one(item).into(),
            },
        }
    }

    fn estimate(&self, item: Option<u32>, setting: Setting, probabilities: &mut [f64]) -> Option<Estimate> {
        let scale = self.model.log.scale();
        match &self.model.predictor {
            Some(predictor) => self.rater(predictor).predict(item, setting, probabilities).estimate,
            None if self.model.log.is_clicks() => None,
            None => {
                probabilities.fill(1.0);
                Some(Estimate::of_point(scale, scale.min()))
            }
        }
    }

    fn score_all(&self, setting: Setting, scores: &mut [f32]) {
        match self.model.scored_by_predictor(setting) {
            Some(predictor) => predictor.sweep(std::slice::from_ref(self.rater(predictor)), scores),
            None => self.scorer().score(&Vec::from_iter(0..scores.len() as u32), scores),
        }
    }

    fn score_items(&self, setting: Setting, items: &[u32], scores: &mut [f32]) -> bool {
        (!self.model.sweeps(setting)).then(|| self.scorer().score(items, scores)).is_some()
    }

    fn contenders(&self, setting: Setting, wanted: usize) -> Option<Vec<(f32, u32)>> {
        (!self.model.sweeps(setting)).then(|| self.scorer().contenders(wanted))
    }

    fn reasons(&self, items: &[u32]) -> Option<Vec<Option<u32>>> {
        Some(self.model.ranker.reasons(&self.model.log, self.history().ratings, items))
    }
}
