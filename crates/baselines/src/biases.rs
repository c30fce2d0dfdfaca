//! A mean, and an offset for each user and each item.

use crate::Error;
use absentia_numeric::settings::non_negative;
use absentia_numeric::{Stopping, packed, parallel};
use absentia_ratings::{
    Control, Estimate, Output, Prediction, RatingModel, Ratings, Row, Setting, Sparse, StopReason, Trace, UserState,
};
use serde::{Deserialize, Serialize};

/// How to fit [`Biases`].
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct BiasesSettings {
    /// The weight of the squared biases in the objective, which acts as so many ratings at the mean.
    /// `None` learns one for users and one for items.
    pub penalty: Option<f64>,
    /// The most sweeps over the log; 20 when `None`.
    pub max_iter: Option<usize>,
    /// Stop when a sweep changes the objective by less than this share; 1e-4 when `None`.
    pub tol: Option<f64>,
}

absentia_numeric::setters!(BiasesSettings { penalty: Option<f64>, max_iter: Option<usize>, tol: Option<f64> });

absentia_numeric::validated! {
    /// Predicts mean + user bias + item bias.
    #[derive(Debug, Clone)]
    pub struct Biases {
        log: Ratings,
        mean: f64,
        users: Offsets,
        items: Offsets,
        trace: Trace,
    }
}

/// The biases of one side.
#[derive(Debug, Clone, Serialize, Deserialize)]
struct Offsets {
    #[serde(with = "packed")]
    biases: Vec<f32>,
    penalty: f64,
}

/// The penalty that learning starts from, and how many rows' worth of evidence it counts as.
const USUAL_PENALTY: f64 = 5.0;
const USUAL_WEIGHT: f64 = 2.0;

impl Offsets {
    /// The best bias for one row, and the squared error that it leaves.
    fn solve(&self, row: Row<'_>, mean: f64, other: &Self) -> (f32, f64) {
        let (sum, squares) = row.iter().fold((0.0, 0.0), |(sum, squares), (index, value)| {
            let rest = f64::from(value) - mean - f64::from(other.biases[index as usize]);
            (sum + rest, squares + rest * rest)
        });
        let count = row.len() as f64;
        let bias = sum / (count + self.penalty).max(1.0);
        (bias as f32, squares - bias * (2.0 * sum - count * bias))
    }

    /// Solves every row, and returns the squared error over the log.
    fn update(&mut self, rows: &Sparse, mean: f64, other: &Self) -> f64 {
        let solve = |row| self.solve(rows.row(row), mean, other);
        let solved = parallel::map_blocks(rows.rows(), 128, |block| block.map(solve).collect::<Vec<_>>()).concat();
        self.biases = solved.iter().map(|row| row.0).collect();
        solved.iter().map(|row| row.1).sum()
    }

    fn squares(&self) -> f64 {
        self.biases.iter().map(|&bias| f64::from(bias).powi(2)).sum()
    }

    /// How many of the biases the ratings determine: MacKay's γ.
    fn determined(&self, rows: &Sparse) -> f64 {
        rows.iter().map(|row| row.len() as f64 / (row.len() as f64 + self.penalty)).sum()
    }

    /// One fixed-point step towards the penalty of highest marginal likelihood.
    fn learn(&mut self, determined: f64, noise: f64) {
        self.penalty = (determined + USUAL_WEIGHT) / (self.squares() / noise + USUAL_WEIGHT / USUAL_PENALTY);
    }
}

impl Biases {
    /// Fits by alternating between the two sides.
    pub fn fit(log: &Ratings, settings: &BiasesSettings, control: &Control) -> Result<Self, Error> {
        non_negative("penalty", settings.penalty)?;
        let stopping = Stopping { max_iter: 20, tol: 1e-4 }.or_given(settings.max_iter, settings.tol)?;
        if log.is_empty() {
            return Err(Error::Empty);
        }
        let (by_user, by_item, mean) = (log.by_user(), log.by_item(), log.mean());
        let [mut users, mut items] = [by_user, by_item]
            .map(|rows| Offsets { biases: vec![0.0; rows.rows()], penalty: settings.penalty.unwrap_or(USUAL_PENALTY) });
        let mut trace = Trace { stop: StopReason::MaxIterations, ..Trace::default() };
        let (sweeps, count) = (stopping.max_iter, log.len() as f64);
        let (mut error, mut unit) = (0.0, None);
        for sweep in 0..sweeps {
            control.step("biases", sweep, sweeps)?;
            if settings.penalty.is_none() && error > 0.0 {
                let determined = [users.determined(by_user), items.determined(by_item)];
                let noise = error / (count - determined[0] - determined[1]).max(0.1 * count);
                users.learn(determined[0], noise);
                items.learn(determined[1], noise);
            }
            items.update(by_item, mean, &users);
            error = users.update(by_user, mean, &items);
            let objective = error + users.penalty * users.squares() + items.penalty * items.squares();
            // As a share of the first sweep's, so that the tolerance means the same on any scale.
            trace.objective.push(objective / *unit.get_or_insert(objective.max(1e-200)));
            if trace.settled(stopping.tol) {
                trace.stop = StopReason::Converged;
                break;
            }
        }
        Ok(Self { log: log.clone(), mean, users, items, trace })
    }

    /// The mean rating.
    pub fn mean(&self) -> f64 {
        self.mean
    }

    /// Each user's offset from the mean, in the order of [`Ratings::users`].
    pub fn user_biases(&self) -> &[f32] {
        &self.users.biases
    }

    /// Each item's offset from the mean, in the order of [`Ratings::items`].
    pub fn item_biases(&self) -> &[f32] {
        &self.items.biases
    }

    /// The offset of someone with these ratings.
    pub(crate) fn user_bias(&self, ratings: Row<'_>) -> f32 {
        self.users.solve(ratings, self.mean, &self.items).0
    }

    /// The penalties on the users' and on the items' biases.
    pub fn penalties(&self) -> [f64; 2] {
        [self.users.penalty, self.items.penalty]
    }

    fn validate(&self) -> Result<(), Error> {
        let sound = self.users.biases.len() == self.log.users().len()
            && self.items.biases.len() == self.log.items().len()
            && (self.mean + self.users.penalty + self.items.penalty).is_finite();
        sound.then_some(()).ok_or(Error::Damaged)
    }
}

impl RatingModel for Biases {
    fn log(&self) -> &Ratings {
        &self.log
    }

    fn trace(&self) -> &Trace {
        &self.trace
    }

    fn output(&self) -> Output {
        Output::Point
    }

    fn infer_user(&self, ratings: Row<'_>) -> Box<dyn UserState + '_> {
        Box::new(User { model: self, level: self.mean + f64::from(self.user_bias(ratings)) })
    }
}

struct User<'a> {
    model: &'a Biases,
    level: f64,
}

impl UserState for User<'_> {
    fn predict(&self, item: Option<u32>, _: Setting, _: &mut [f64]) -> Prediction {
        let score = self.level + item.map_or(0.0, |item| self.model.items.biases[item as usize].into());
        Prediction { estimate: Some(Estimate::of_point(self.model.log.scale(), score)), score }
    }

    fn score_all(&self, _: Setting, scores: &mut [f32]) {
        for (score, bias) in scores.iter_mut().zip(&self.model.items.biases) {
            *score = self.level as f32 + bias;
        }
    }
}
