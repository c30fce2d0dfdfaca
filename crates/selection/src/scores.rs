//! Another system's errors, as they would be if everyone had answered.
//!
//! The estimator is doubly robust. The loss of the unrated cells is the mean, over their known distribution of μ, of a
//! regression of the loss on μ. That regression weighs each scored rating by the odds against its being given, so the
//! estimate is right if either those odds or the regression is.

use crate::averages::OWN_SELECTION;
use crate::frame::USERS;
use crate::outcome::{Tilted, node_mean};
use crate::response::Response;
use crate::{Correction, Error, Id, Interval};
use absentia_numeric::kernels::dot;
use nalgebra::{Matrix3, Vector3};
use std::collections::BTreeMap;

/// The step of the finite differences in σ.
const NUDGE: f64 = 1e-4;

/// A measure of the errors of predictions.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Metric {
    /// The mean absolute error.
    Mae,
    /// The mean squared error.
    Mse,
    /// Its root.
    Rmse,
    /// The mean of prediction − rating.
    Bias,
}

impl Metric {
    /// The lower-case name.
    pub fn name(self) -> &'static str {
        match self {
            Self::Mae => "mae",
            Self::Mse => "mse",
            Self::Rmse => "rmse",
            Self::Bias => "bias",
        }
    }

    fn loss(self, error: f64) -> f64 {
        match self {
            Self::Mae => error.abs(),
            Self::Mse | Self::Rmse => error * error,
            Self::Bias => error,
        }
    }

    /// The figure for a mean loss.
    fn finish(self, loss: f64) -> f64 {
        match self {
            Self::Mae | Self::Mse => loss.max(0.0),
            Self::Rmse => loss.max(0.0).sqrt(),
            Self::Bias => loss,
        }
    }
}

/// One metric, before and after the correction.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Score {
    /// What is measured.
    pub metric: Metric,
    /// Its value on the ratings that people chose to give.
    pub naive: f64,
    /// The 95% interval of that, unless all the pairs are one user's.
    pub naive_interval: Option<Interval>,
    /// Its value if everyone had answered.
    pub corrected: f64,
    /// The 95% interval of that, unless the selection is unknown too.
    pub interval: Option<Interval>,
}

/// The scores of some predictions.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Scores {
    /// MAE, MSE, RMSE and bias.
    pub metrics: Vec<Score>,
    /// The number of pairs that were scored.
    pub pairs: usize,
    /// The number of predictions that were passed over, because the log has no rating of their pair.
    pub unmatched: usize,
    /// How many equally weighted pairs would be as precise as the weighted ones.
    pub effective_pairs: f64,
}

/// A scored rating.
struct Pair {
    /// Its position in the log.
    at: usize,
    prediction: f64,
    /// The odds that its cell is rated, whatever the value.
    odds: f64,
}

impl Correction {
    /// Scores (user, item, prediction) triples against the log. Their pairs should be a random part of it that
    /// the predicting system was not trained on.
    pub fn score<U: Id, I: Id>(&self, predictions: impl IntoIterator<Item = (U, I, f64)>) -> Result<Scores, Error> {
        let (matched, unmatched) = self.locate(predictions)?;
        let odds: Vec<f64> = Response::fit(&self.frame).odds(&self.frame).collect();
        let pair = |(at, prediction): (usize, f64)| Pair { at, prediction, odds: odds[at] };
        let pairs: Vec<Pair> = matched.into_iter().map(pair).collect();
        let nudged = |level: usize| {
            let mut log_odds = self.selection.log_odds().to_vec();
            log_odds[level] += NUDGE;
            self.weights(&pairs, &self.outcome.tilted(&log_odds))
        };
        let nudged: Vec<Vec<f64>> = (0..self.frame.heights.len()).map(nudged).collect();
        let weights = self.weights(&pairs, &self.tilted);
        let metrics = [Metric::Mae, Metric::Mse, Metric::Rmse, Metric::Bias];
        Ok(Scores {
            metrics: metrics.map(|metric| self.measure(metric, &pairs, &weights, &nudged)).into(),
            pairs: pairs.len(),
            unmatched,
            effective_pairs: weights.iter().map(|weight| weight * weight).sum::<f64>().recip(),
        })
    }

    /// The predictions by the position of their ratings, and the number that have none.
    fn locate<U: Id, I: Id>(
        &self,
        predictions: impl IntoIterator<Item = (U, I, f64)>,
    ) -> Result<(BTreeMap<usize, f64>, usize), Error> {
        let (mut matched, mut unmatched) = (BTreeMap::new(), 0);
        for (user, item, prediction) in predictions {
            let (user, item) = (user.text(), item.text());
            let fault = match self.position(&user, &item) {
                _ if prediction.is_nan() || prediction.abs() > crate::Ratings::MAX_VALUE => "is not a usable number",
                Some(at) if matched.insert(at, prediction).is_some_and(|earlier| earlier != prediction) => {
                    "is given twice, with different values"
                }
                position => {
                    unmatched += usize::from(position.is_none());
                    continue;
                }
            };
            return Err(Error::Prediction { user: user.into_owned(), item: item.into_owned(), fault });
        }
        if matched.is_empty() { Err(Error::NothingToScore) } else { Ok((matched, unmatched)) }
    }

    /// The estimator is linear in the losses. These are its weights, which sum to one.
    fn weights(&self, pairs: &[Pair], tilted: &Tilted) -> Vec<f64> {
        let powers = |mean: f64| Vector3::new(1.0, mean, mean * mean);
        let against =
            |pair: &Pair| tilted.ratio(self.frame.levels[pair.at], self.outcome.left_out(pair.at)) / pair.odds;
        let mut weights: Vec<f64> = pairs.iter().map(against).collect();
        absentia_numeric::special::normalise(&mut weights);
        let rows = || pairs.iter().map(|pair| powers(self.outcome.left_out(pair.at))).zip(&weights);
        // A few pairs must not be extrapolated, so the slopes are drawn to zero by one pair's worth.
        let ridge = Matrix3::from_diagonal(&Vector3::new(0.0, 1.0, 1.0)) * weights.iter().map(|w| w * w).sum::<f64>();
        let squares: Matrix3<f64> = rows().map(|(x, &weight)| x * x.transpose() * weight).sum();
        let cells: Vector3<f64> =
            self.unrated.iter().enumerate().map(|(node, &cells)| powers(node_mean(node)) * cells).sum();
        let calibration = (squares + ridge).cholesky().map(|factor| factor.solve(&(cells / cells.x)));
        let (calibration, rated) = (calibration.unwrap_or(Vector3::x()), self.rated_share());
        rows().map(|(x, weight)| rated / pairs.len() as f64 + (1.0 - rated) * weight * x.dot(&calibration)).collect()
    }

    /// `nudged` has the `weights` after a nudge to each σ_v.
    fn measure(&self, metric: Metric, pairs: &[Pair], weights: &[f64], nudged: &[Vec<f64>]) -> Score {
        let values = self.frame.log.by_user().values();
        let losses: Vec<f64> =
            pairs.iter().map(|pair| metric.loss(pair.prediction - f64::from(values[pair.at]))).collect();
        let (naive, naive_variance) = self.weighted_mean(pairs, &losses, &vec![1.0 / pairs.len() as f64; pairs.len()]);
        let (corrected, variance) = self.weighted_mean(pairs, &losses, weights);
        let gradient: Vec<f64> = nudged.iter().map(|weights| (dot(weights, &losses) - corrected) / NUDGE).collect();
        let of_selection = self.selection.variance(&gradient) + (OWN_SELECTION * (corrected - naive)).powi(2);
        let interval = |mean, variance| {
            let Interval { low, high } = Interval::around(mean, variance);
            Interval { low: metric.finish(low), high: metric.finish(high) }
        };
        let is_bounded = self.selection.is_bounded() || self.rated_share() == 1.0;
        Score {
            metric,
            naive: metric.finish(naive),
            naive_interval: naive_variance.map(|variance| interval(naive, variance)),
            corrected: metric.finish(corrected),
            interval: variance.filter(|_| is_bounded).map(|own| interval(corrected, own + of_selection)),
        }
    }

    /// The mean of the `losses`, and its variance with users as the clusters.
    fn weighted_mean(&self, pairs: &[Pair], losses: &[f64], weights: &[f64]) -> (f64, Option<f64>) {
        let (mean, mut by_user) = (dot(weights, losses), BTreeMap::<u32, f64>::new());
        for ((pair, loss), weight) in pairs.iter().zip(losses).zip(weights) {
            *by_user.entry(self.frame.rows(USERS)[pair.at]).or_default() += weight * (loss - mean);
        }
        let (squares, count) = (by_user.values().map(|sum| sum * sum).sum::<f64>(), by_user.len() as f64);
        (mean, (count > 1.0).then(|| squares * count / (count - 1.0)))
    }
}
