//! Probabilistic matrix factorisation as Salakhutdinov and Mnih (2008) give it, the MF of Marlin et al.
//!
//! With the ratings mapped to t in 0..1 and the logistic function g, it minimises
//!
//! Σ (t − g(pᵤ·qᵢ))² + λ (Σ ‖pᵤ‖² + Σ ‖qᵢ‖²).
//!
//! Each squared error lies below a parabola in s = pᵤ·qᵢ that touches it at the present s, so a sweep of
//! least squares on the parabolas' vertices never raises the objective.

use crate::Error;
use absentia_als::{Als, AlsSettings, Axis, Catalogue, Problem, Schedule, Table, dot};
use absentia_numeric::settings::non_negative;
use absentia_numeric::special::logistic;
use absentia_numeric::{Stopping, parallel};
use absentia_ratings::{
    Control, Estimate, Output, Prediction, RatingModel, Ratings, Row, Scale, Setting, StopReason, Trace, UserState,
    split,
};
use std::sync::OnceLock;

/// Half the greatest second derivative of (t − g(s))² in s, for any t in 0..1.
const BEND: f64 = 0.0771;
/// The penalties that Marlin et al. choose among, strongest first, and two weaker ones for a denser log.
const PENALTIES: [f64; 6] = [10.0, 5.0, 1.0, 0.3, 0.1, 0.03];
const FOLD_IN_STEPS: usize = 200;

/// How to fit [`LogisticMf`].
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct LogisticMfSettings {
    /// The number of factors, up to [`MAX_RANK`](crate::als::MAX_RANK); 10 when `None`.
    pub rank: Option<usize>,
    /// λ; chosen on a held-out tenth of the ratings when `None`.
    pub penalty: Option<f64>,
    /// The most sweeps over the log; 100 when `None`.
    pub max_iter: Option<usize>,
    /// Stop when a sweep changes the objective by less than this share; 5e-4 when `None`.
    pub tol: Option<f64>,
    /// Seeds the starting point and the held-out ratings.
    pub seed: u64,
}

absentia_numeric::setters!(LogisticMfSettings {
    rank: Option<usize>,
    penalty: Option<f64>,
    max_iter: Option<usize>,
    tol: Option<f64>,
    seed: u64,
});

absentia_numeric::validated! {
    /// Predicts the point g(pᵤ·qᵢ) of the way up the scale, so what it knows little of is put in the middle.
    #[derive(Debug, Clone)]
    pub struct LogisticMf {
        log: Ratings,
        als: Als,
        trace: Trace,
        #[serde(skip)]
        catalogue: OnceLock<Catalogue>,
    }
}

/// t − g(s): by how much of the scale a `rating` lies above the prediction from the inner product `s`.
/// Also g(s).
#[inline]
fn miss(scale: &Scale, rating: f32, s: f32) -> (f64, f64) {
    let (span, predicted) = (scale.max() - scale.min(), logistic(s.into()));
    let share = if span > 0.0 { ((f64::from(rating) - scale.min()) / span).clamp(0.0, 1.0) } else { 0.5 };
    (share - predicted, predicted)
}

/// Writes the vertex of each rating's parabola, for the factors `own` against those of `others`.
fn vertices(scale: &Scale, own: &[f32], others: &Table, ratings: Row<'_>, out: &mut [f32]) {
    for (out, (index, rating)) in out.iter_mut().zip(ratings.iter()) {
        let s = dot(own, others.row(index as usize));
        let (miss, predicted) = miss(scale, rating, s);
        *out = s + (miss * predicted * (1.0 - predicted) / BEND) as f32;
    }
}

/// Σ (t − g(pᵤ·qᵢ))² over `ratings`.
fn squared_error(als: &Als, ratings: &Ratings) -> f64 {
    let of_user = |user: usize| -> f64 {
        let s = |item: u32| dot(als.factors(Axis::Users).row(user), als.factors(Axis::Items).row(item as usize));
        ratings.by_user().row(user).iter().map(|(item, rating)| miss(ratings.scale(), rating, s(item)).0.powi(2)).sum()
    };
    parallel::reduce_blocks(ratings.users().len(), 256, |users| users.map(of_user).sum(), |a, b| a + b)
}

fn factorise(
    log: &Ratings,
    settings: &LogisticMfSettings,
    penalty: f64,
    control: &Control,
) -> Result<(Als, Trace), Error> {
    let stopping = Stopping { max_iter: 100, tol: 5e-4 }.or_given(settings.max_iter, settings.tol)?;
    let form = AlsSettings::default().with_rank(settings.rank.unwrap_or(10)).with_seed(settings.seed);
    let mut als = Als::new(log, &form.with_penalty(penalty / BEND))?;
    let mut trace = Trace { stop: StopReason::MaxIterations, ..Trace::default() };
    for sweep in 0..stopping.max_iter {
        control.step("factorising", sweep, stopping.max_iter)?;
        let before = [Axis::Users, Axis::Items].map(|axis| als.factors(axis).clone());
        let targets = |axis: Axis, row: usize, ratings: Row<'_>, out: &mut [f32]| {
            vertices(log.scale(), before[axis as usize].row(row), &before[1 - axis as usize], ratings, out);
        };
        als.fit(&Problem::new(log, &targets), Schedule::new("", 1), &control.silent())?;
        let size = |axis| als.factors(axis).iter().map(|row| f64::from(dot(row, row))).sum::<f64>();
        let objective = squared_error(&als, log) + penalty * (size(Axis::Users) + size(Axis::Items));
        let change = trace.objective.last().map(|last| objective - last);
        trace.objective.push(objective);
        if change.is_some_and(|change| stopping.is_met(change, objective)) {
            trace.stop = StopReason::Converged;
            break;
        }
    }
    Ok((als, trace))
}

/// The penalty that best predicts a held-out tenth of the log.
fn choose_penalty(log: &Ratings, settings: &LogisticMfSettings, control: &Control) -> Result<f64, Error> {
    let (split, mut best) = (split::random(log, 0.1, settings.seed), (f64::INFINITY, 1.0));
    for (tried, penalty) in PENALTIES.into_iter().enumerate() {
        control.step("choosing the penalty", tried, PENALTIES.len())?;
        let error = squared_error(&factorise(&split.train, settings, penalty, &control.silent())?.0, &split.test);
        if error <= best.0 {
            best = (error, penalty);
        }
    }
    Ok(best.1)
}

impl LogisticMf {
    /// Fits the factors to `log`.
    pub fn fit(log: &Ratings, settings: &LogisticMfSettings, control: &Control) -> Result<Self, Error> {
        non_negative("penalty", settings.penalty)?;
        if log.is_empty() {
            return Err(Error::Empty);
        }
        let penalty = settings.penalty.map_or_else(|| choose_penalty(log, settings, control), Ok)?;
        let (als, trace) = factorise(log, settings, penalty, control)?;
        Ok(Self { log: log.clone(), als, trace, catalogue: OnceLock::new() })
    }

    /// The number of factors.
    pub fn rank(&self) -> usize {
        self.als.rank()
    }

    /// The factors.
    pub fn als(&self) -> &Als {
        &self.als
    }

    fn rating(&self, s: f32) -> f64 {
        let scale = self.log.scale();
        scale.min() + (scale.max() - scale.min()) * logistic(s.into())
    }

    fn validate(&self) -> Result<(), Error> {
        self.als.fits(&self.log).then_some(()).ok_or(Error::Damaged)
    }
}

impl RatingModel for LogisticMf {
    fn log(&self) -> &Ratings {
        &self.log
    }

    fn output(&self) -> Output {
        Output::Point
    }

    /// The objective after each sweep.
    fn trace(&self) -> &Trace {
        &self.trace
    }

    fn infer_user(&self, ratings: Row<'_>) -> Box<dyn UserState + '_> {
        let (mut factors, mut targets) = (vec![0.0; self.rank()], vec![0.0; ratings.len()]);
        for _ in 0..FOLD_IN_STEPS {
            vertices(self.log.scale(), &factors, self.als.factors(Axis::Items), ratings, &mut targets);
            let before = std::mem::replace(&mut factors, self.als.fold_in(Row { values: &targets, ..ratings }, &[]));
            if factors.iter().zip(before).all(|(after, before)| (after - before).abs() < 1e-4) {
                break;
            }
        }
        Box::new(User { model: self, factors })
    }

    fn known_user(&self, user: u32) -> Box<dyn UserState + '_> {
        Box::new(User { model: self, factors: self.als.factors(Axis::Users).row(user as usize).to_vec() })
    }
}

struct User<'a> {
    model: &'a LogisticMf,
    factors: Vec<f32>,
}

impl UserState for User<'_> {
    fn predict(&self, item: Option<u32>, _: Setting, _: &mut [f64]) -> Prediction {
        let items = self.model.als.factors(Axis::Items);
        let score = self.model.rating(item.map_or(0.0, |item| dot(&self.factors, items.row(item as usize))));
        Prediction { estimate: Some(Estimate::of_point(self.model.log.scale(), score)), score }
    }

    fn score_all(&self, _: Setting, scores: &mut [f32]) {
        let items = self.model.als.factors(Axis::Items);
        let build = || Catalogue::new(items.shape().0, |item| items.row(item as usize).iter().copied());
        self.model.catalogue.get_or_init(build).score(&self.factors, 0.0, scores);
        scores.iter_mut().for_each(|score| *score = self.model.rating(*score) as f32);
    }
}
