//! How well a model predicts given ratings.

use crate::bootstrap::Measure;
use crate::metrics::{gain, ndcg, nmae_normaliser};
use absentia_numeric::parallel;
use absentia_ratings::{Output, Ratings, Recommender, Scale, Setting};

/// The longest list for which NDCG is kept.
pub const MAX_NDCG_LENGTH: usize = 10;
/// Log loss charges no more than this probability would, so that one impossible rating stays finite.
const LEAST_PROBABILITY: f64 = 1e-9;

/// A model's errors on a set of ratings, by user. A figure that the model lacks has no value.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Accuracy {
    /// Mean absolute error of the median.
    pub mae: Measure,
    /// MAE over [`nmae_normaliser`].
    pub nmae: Measure,
    /// Mean squared error of the mean; its [`root`](Measure::root) is the RMSE.
    pub mse: Measure,
    /// Minus the mean natural log of the probability given to the true level.
    pub log_loss: Measure,
    /// NDCG@1 to NDCG@10 of the score, averaged over users with at least two ratings to order.
    pub ndcg: [Measure; MAX_NDCG_LENGTH],
}

impl Accuracy {
    /// Adds the errors on another fold of the same ratings.
    pub fn add(&mut self, other: &Self) {
        let theirs = [&other.mae, &other.nmae, &other.mse, &other.log_loss].into_iter().chain(&other.ndcg);
        let ours = [&mut self.mae, &mut self.nmae, &mut self.mse, &mut self.log_loss].into_iter().chain(&mut self.ndcg);
        ours.zip(theirs).for_each(|(total, part)| total.add(part));
    }
}

#[derive(Default)]
struct UserErrors {
    count: f64,
    absolute: f64,
    squared: f64,
    surprise: f64,
    ndcg: [Option<f64>; MAX_NDCG_LENGTH],
}

/// Scores the predictions for `test`, whose ids are matched to the model's by name.
pub fn score(recommender: &Recommender<'_>, test: &Ratings, setting: Setting) -> Accuracy {
    let (model, scale) = (recommender.model(), recommender.model().log().scale());
    let items = model.log().items().locate(test.items());
    // The training part may show less of the scale than the test does, or the other way round.
    let both: Vec<f32> = scale.levels().iter().chain(test.scale().levels()).map(|&level| level as f32).collect();
    let whole = Scale::of(&both).ok().filter(|_| !scale.is_continuous() && !test.scale().is_continuous());
    let whole = whole.as_ref().unwrap_or(scale);
    let errors_of = |user: usize| {
        let (row, mut errors) = (test.by_user().row(user), UserErrors::default());
        if row.is_empty() {
            return errors;
        }
        let user = recommender.user(test.users().name(user as u32));
        let (mut probabilities, mut ranked) = (vec![0.0; scale.levels().len()], Vec::with_capacity(row.len()));
        for (item, value) in row.iter() {
            let prediction = user.state().predict(items[item as usize], setting, &mut probabilities);
            let truth = f64::from(value);
            if let Some(estimate) = prediction.estimate {
                errors.count += 1.0;
                errors.absolute += (estimate.median - truth).abs();
                errors.squared += (estimate.mean - truth).powi(2);
            }
            let level = scale.level(value);
            let possible = scale.is_continuous() || scale.levels()[level] as f32 == value;
            errors.surprise -= if possible { probabilities[level] } else { 0.0 }.max(LEAST_PROBABILITY).ln();
            ranked.push((prediction.score, gain(whole, truth)));
        }
        if ranked.len() > 1 {
            errors.ndcg = std::array::from_fn(|length| ndcg(&mut ranked, length + 1));
        }
        errors
    };
    let users: Vec<UserErrors> = parallel::map_each(test.users().len(), 32, errors_of);
    let measure = |sum: fn(&UserErrors) -> f64| users.iter().map(|user| (sum(user), user.count)).collect::<Measure>();
    let mae = measure(|user| user.absolute);
    let distribution = model.output() == Output::Distribution;
    Accuracy {
        nmae: mae.divided_by(nmae_normaliser(whole)),
        mae,
        mse: measure(|user| user.squared),
        log_loss: if distribution { measure(|user| user.surprise) } else { Measure::default() },
        ndcg: std::array::from_fn(|at| {
            users.iter().map(|user| user.ndcg[at].map_or((0.0, 0.0), |x| (x, 1.0))).collect()
        }),
    }
}

/// How many of `test`'s pairs are also in `log`.
pub fn overlap(log: &Ratings, test: &Ratings) -> usize {
    test.len() - test.without(log).len()
}
