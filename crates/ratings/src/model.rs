//! What a rating model can be asked.

use crate::{History, Ratings, Row, Scale, Trace};
use serde::{Deserialize, Serialize};

/// The question that a prediction answers. Models that ignore selection answer both alike.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Setting {
    /// What would this user say if asked about this item?
    Asked,
    /// Given that they chose to rate it, what did they give? The score in this setting ranks by the
    /// chance that they pick the item and rate it highly.
    Chosen,
}

/// How much a model predicts. Each kind includes the ones before it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Output {
    /// Only a score to rank by.
    Ranking,
    /// A mean and a median.
    Point,
    /// A probability for every level of the scale.
    Distribution,
}

/// A predicted rating.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Estimate {
    /// The guess that minimises squared error.
    pub mean: f64,
    /// The guess that minimises absolute error; for a point predictor, the nearest value on the scale.
    pub median: f64,
}

impl Estimate {
    /// The estimate of a point predictor, kept within the scale.
    #[inline]
    pub fn of_point(scale: &Scale, value: f64) -> Self {
        Self { mean: value.clamp(scale.min(), scale.max()), median: scale.nearest(value) }
    }

    /// The estimate from one probability per level.
    #[inline]
    pub fn of_distribution(scale: &Scale, probabilities: &[f64]) -> Self {
        let (mut mean, mut median, mut below) = (0.0, scale.levels()[0], 0.0);
        for (&level, &probability) in scale.levels().iter().zip(probabilities) {
            mean += probability * level;
            if below < 0.5 {
                median = level;
            }
            below += probability;
        }
        Self { mean: mean.clamp(scale.min(), scale.max()), median }
    }
}

/// A model's answer for one pair.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Prediction {
    /// The rating, unless the model only ranks.
    pub estimate: Option<Estimate>,
    /// What rankings sort by, highest first.
    pub score: f64,
}

/// A fitted rating model. It works on the indices of its log; [`Recommender`](crate::Recommender)
/// serves it by id.
pub trait RatingModel: Send + Sync {
    /// The ratings that it was fitted on, with their ids and scale.
    fn log(&self) -> &Ratings;

    /// How much it predicts.
    fn output(&self) -> Output;

    /// The course of its fit.
    fn trace(&self) -> &Trace;

    /// What a model implements for [`fold_in`](Self::fold_in), which is the one to call. It may rely on
    /// `ratings` being [usable](Row::usable).
    fn infer_user(&self, ratings: Row<'_>) -> Box<dyn UserState + '_>;

    /// What the model makes of someone with these ratings, without changing the model. Items that it
    /// lacks are passed over, and an empty row stands for a user about whom nothing is known.
    /// [`Recommender::newcomer`](crate::Recommender::newcomer) does the same by id.
    fn fold_in(&self, ratings: Row<'_>) -> Box<dyn UserState + '_> {
        ratings.usable(self.log().items().len(), |ratings| self.infer_user(ratings))
    }

    /// What the model makes of a user of its log.
    fn known_user(&self, user: u32) -> Box<dyn UserState + '_> {
        self.infer_user(self.log().by_user().row(user as usize))
    }

    /// What the model makes of a user with ratings that its log lacks, which are [usable](Row::usable). A model
    /// overrides this if it uses more than the ratings themselves.
    fn updated_user(&self, history: History<'_>) -> Box<dyn UserState + '_> {
        self.infer_user(history.ratings)
    }

    /// [`UserState::score_all`] for a few users of the log at once, one row of `scores` each. A model
    /// overrides this where it can read its items once for all of them; a user's scores must not
    /// depend on who else is in the batch.
    fn score_users(&self, users: &[u32], setting: Setting, scores: &mut [f32]) {
        for (&user, row) in users.iter().zip(scores.chunks_exact_mut(self.log().items().len())) {
            self.known_user(user).score_all(setting, row);
        }
    }

    /// Whether lists come from scoring every item. If not, they come from [`UserState::contenders`].
    fn sweeps(&self, _setting: Setting) -> bool {
        true
    }

    /// The items that are most like `item`, with their similarity; none for an item that the model has not seen.
    /// `None` if the model has no notion of that.
    fn similar_items(&self, _item: Option<u32>) -> Option<Vec<(f32, u32)>> {
        None
    }
}

/// A model's view of one user.
pub trait UserState: Send + Sync {
    /// Predicts one item; `None` is an item that the model has not seen. `probabilities` has one slot
    /// per level, which a model of [`Output::Distribution`] fills and others leave alone.
    fn predict(&self, item: Option<u32>, setting: Setting, probabilities: &mut [f64]) -> Prediction;

    /// [`predict`](Self::predict) without the score. A model overrides this where the score takes the longer.
    fn estimate(&self, item: Option<u32>, setting: Setting, probabilities: &mut [f64]) -> Option<Estimate> {
        self.predict(item, setting, probabilities).estimate
    }

    /// Writes the score of every item into `scores`, which has one slot per item. They are the scores
    /// of [`predict`](Self::predict), to single precision.
    fn score_all(&self, setting: Setting, scores: &mut [f32]);

    /// Writes the score of each of `items`, if the model has a quicker way than one [`predict`](Self::predict)
    /// after another. Returns whether it has.
    fn score_items(&self, _setting: Setting, _items: &[u32], _scores: &mut [f32]) -> bool {
        false
    }

    /// For a model that does not [sweep](RatingModel::sweeps): unrated items with their scores, among which the best
    /// `wanted` are to be found. With a `wanted` of zero, they are certain to outscore all other unrated items.
    fn contenders(&self, _setting: Setting, _wanted: usize) -> Option<Vec<(f32, u32)>> {
        None
    }

    /// For a model with [similar items](RatingModel::similar_items): for each of `items`, the rated item that most
    /// supports it.
    fn reasons(&self, _items: &[u32]) -> Option<Vec<Option<u32>>> {
        None
    }
}
