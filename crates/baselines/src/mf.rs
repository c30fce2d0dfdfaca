//! Matrix factorisation.

use crate::als::{Als, AlsSettings, Axis, Catalogue, Problem, Schedule, Standard, Table, Unrated, dot};
use crate::{Biases, BiasesSettings, Error};
use absentia_numeric::Stopping;
use absentia_numeric::settings::{non_negative, require};
use absentia_ratings::{Control, Estimate, Output, Prediction, RatingModel, Ratings, Row, Setting, Trace, UserState};
use std::sync::OnceLock;

/// How to fit [`Mf`].
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct MfSettings {
    /// The number of factors, up to [`MAX_RANK`](crate::als::MAX_RANK); 23 when `None`. Learned
    /// penalties drop those that explain nothing.
    pub rank: Option<usize>,
    /// Whether to fit a mean and biases. Without them a rating is just pᵤ·qᵢ, which shrinks towards zero.
    pub biases: bool,
    /// The weight λ of the squared factors against the squared errors. `None` learns one for each
    /// factor of each side.
    pub penalty: Option<f64>,
    /// The same for the biases.
    pub bias_penalty: Option<f64>,
    /// A weight, and a value on the ratings' scale, for every unrated cell; they do not count when `None`.
    pub unrated: Option<Unrated>,
    /// The most sweeps over the log; 30 when `None`.
    pub max_iter: Option<usize>,
    /// Stop when a sweep changes the objective per standardised rating by less than this; 0.002 when `None`.
    pub tol: Option<f64>,
    /// Seeds the starting point.
    pub seed: u64,
}

absentia_numeric::setters!(MfSettings {
    rank: Option<usize>,
    biases: bool,
    penalty: Option<f64>,
    bias_penalty: Option<f64>,
    unrated: Option<Unrated>,
    max_iter: Option<usize>,
    tol: Option<f64>,
    seed: u64,
});

impl Default for MfSettings {
    fn default() -> Self {
        Self {
            rank: None,
            biases: true,
            penalty: None,
            bias_penalty: None,
            unrated: None,
            max_iter: None,
            tol: None,
            seed: 0,
        }
    }
}

absentia_numeric::validated! {
    /// Predicts mean + user bias + item bias + pᵤ·qᵢ.
    #[derive(Debug, Clone)]
    pub struct Mf {
        log: Ratings,
        standard: Standard,
        als: Als,
        trace: Trace,
        averages: Averages,
        #[serde(skip)]
        catalogue: OnceLock<Catalogue>,
    }
}

/// The average user and the average item, one row each.
#[derive(Debug, Clone, serde::Serialize, serde::Deserialize)]
struct Averages {
    users: Table,
    items: Table,
}

impl Mf {
    /// Fits with every rating counting alike.
    pub fn fit(log: &Ratings, settings: &MfSettings, control: &Control) -> Result<Self, Error> {
        Self::fit_weighted(log, None, settings, control)
    }

    /// Fits with a weight for each rating, such as its inverse propensity, in the order of
    /// [`Ratings::iter`]. The weights are scaled to a mean of one, which is what a rating has when a
    /// user is folded in.
    pub fn fit_weighted(
        log: &Ratings,
        weights: Option<&[f32]>,
        settings: &MfSettings,
        control: &Control,
    ) -> Result<Self, Error> {
        non_negative("penalty", settings.penalty)?;
        non_negative("bias_penalty", settings.bias_penalty)?;
        let Stopping { max_iter, tol } =
            Stopping { max_iter: 30, tol: 0.002 }.or_given(settings.max_iter, settings.tol)?;
        if log.is_empty() {
            return Err(Error::Empty);
        }
        let weights = weights.map(|weights| normalised(weights, log)).transpose()?;
        let mean = weights.as_ref().map_or_else(
            || log.mean(),
            |weights| {
                log.iter().zip(weights).map(|(rating, &w)| f64::from(rating.value) * f64::from(w)).sum::<f64>()
                    / log.len() as f64
            },
        );
        let standard = Standard::about(if settings.biases { mean } else { 0.0 }, log);
        let bias_penalties = match (settings.bias_penalty, settings.penalty) {
            (None, Some(_)) if settings.biases => {
                Some(Biases::fit(log, &BiasesSettings::default(), &control.silent())?.penalties())
            }
            (given, _) => given.map(|penalty| [penalty; 2]),
        };
        let form = AlsSettings::default()
            .with_rank(settings.rank.unwrap_or(23))
            .with_biased(settings.biases)
            // Each side's factors carry the square root of the spread, and the errors its square.
            .with_penalty(settings.penalty.map(|penalty| penalty / standard.spread))
            .with_bias_penalties(bias_penalties)
            .with_unrated(
                settings
                    .unrated
                    .map(|cells| Unrated { value: (cells.value - standard.centre) / standard.spread, ..cells }),
            )
            .with_seed(settings.seed);
        let mut als = Als::new(log, &form)?;
        let problem = Problem {
            log,
            targets: &|_, _, ratings, targets| standard.targets(ratings.values, targets),
            weights: weights.as_deref(),
            features: None,
        };
        let schedule = Schedule { stage: "factorising", sweeps: max_iter, tol, keep_axes: false };
        let trace = als.fit(&problem, schedule, control)?;
        let [users, items] = [Axis::Users, Axis::Items].map(|axis| {
            let mean = als.factors(axis).mean();
            Table::from_rows(1, mean.len(), |_, row| row.copy_from_slice(&mean))
        });
        Ok(Self {
            log: log.clone(),
            standard,
            als,
            trace,
            averages: Averages { users, items },
            catalogue: OnceLock::new(),
        })
    }

    /// The number of factors in use.
    pub fn rank(&self) -> usize {
        self.als.rank()
    }

    /// The factors and their penalties, in the units of [`standard`](Self::standard).
    pub fn als(&self) -> &Als {
        &self.als
    }

    /// How ratings were centred and scaled for the fit.
    pub fn standard(&self) -> Standard {
        self.standard
    }

    /// An item's row. The average item stands in for one without ratings, whose own row is zero.
    fn item(&self, item: Option<u32>) -> &[f32] {
        let row = item.map(|item| self.als.factors(Axis::Items).row(item as usize));
        row.filter(|row| row.iter().any(|&x| x != 0.0)).unwrap_or(self.averages.items.row(0))
    }

    fn user(&self, row: &[f32]) -> Box<dyn UserState + '_> {
        let Standard { mut centre, spread } = self.standard;
        let mut weights: Vec<f32> = row.iter().map(|x| x * spread as f32).collect();
        if self.als.is_biased() {
            centre += f64::from(std::mem::replace(&mut weights[0], spread as f32));
        }
        Box::new(User { model: self, offset: centre, weights })
    }

    fn validate(&self) -> Result<(), Error> {
        let sound = self.als.fits(&self.log)
            && [&self.averages.users, &self.averages.items]
                .iter()
                .all(|row| row.shape() == (1, self.als.penalties(Axis::Users).len()))
            && (self.standard.centre + self.standard.spread).is_finite();
        sound.then_some(()).ok_or(Error::Damaged)
    }
}

/// `weights`, checked and scaled to a mean of one.
fn normalised(weights: &[f32], log: &Ratings) -> Result<Vec<f32>, Error> {
    let mean = weights.iter().map(|&w| f64::from(w)).sum::<f64>() / log.len() as f64;
    let sound = weights.len() == log.len() && weights.iter().all(|&w| w >= 0.0) && mean.is_normal();
    require(sound, "the weights", "one for each rating, finite, not negative and not all zero")?;
    Ok(weights.iter().map(|&w| (f64::from(w) / mean) as f32).collect())
}

impl RatingModel for Mf {
    fn log(&self) -> &Ratings {
        &self.log
    }

    fn output(&self) -> Output {
        Output::Point
    }

    fn infer_user(&self, ratings: Row<'_>) -> Box<dyn UserState + '_> {
        if ratings.is_empty() {
            return self.user(self.averages.users.row(0));
        }
        self.user(&self.standard.fold_in(&self.als, ratings, &[]))
    }

    fn known_user(&self, user: u32) -> Box<dyn UserState + '_> {
        if self.log.by_user().row(user as usize).is_empty() {
            return self.fold_in(Row::default());
        }
        self.user(self.als.factors(Axis::Users).row(user as usize))
    }

    fn trace(&self) -> &Trace {
        &self.trace
    }
}

/// A rating is `offset` plus the inner product of `weights` with the item's row.
struct User<'a> {
    model: &'a Mf,
    offset: f64,
    weights: Vec<f32>,
}

impl UserState for User<'_> {
    fn predict(&self, item: Option<u32>, _: Setting, _: &mut [f64]) -> Prediction {
        let score = self.offset + f64::from(dot(&self.weights, self.model.item(item)));
        Prediction { estimate: Some(Estimate::of_point(self.model.log.scale(), score)), score }
    }

    fn score_all(&self, _: Setting, scores: &mut [f32]) {
        let model = self.model;
        let build = || Catalogue::new(model.log.items().len(), |item| model.item(Some(item)).iter().copied());
        model.catalogue.get_or_init(build).score(&self.weights, self.offset as f32, scores);
    }
}
