//! The part of the model that gives a distribution over the scale, and how it is fitted.

mod holdout;
mod newcomers;
mod pair;
mod sweep;

pub(crate) use pair::Rater;

use crate::factors::Factors;
use crate::link::features::FEATURES;
use crate::link::regression::{Design, single};
use crate::link::survey::{self, Shifts, SurveyEffect};
use crate::link::{Examples, INTERCEPTS, Link};
use crate::{Error, ExposureSettings, Selection};
use absentia_als::Schedule;
use absentia_numeric::{Stopping, kernels::dot, packed, parallel};
use absentia_ratings::{Control, Ratings, Survey, Trace};
use holdout::{FOLDS, Fold};
use serde::{Deserialize, Serialize};
use std::sync::OnceLock;
use sweep::Catalogues;

/// A small log is cross-validated for as many folds as come to about this many ratings in all.
const FOLD_BUDGET: usize = 250_000;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Predictor {
    pub factors: Factors,
    pub link: Link,
    /// The link's weights in each setting.
    #[serde(with = "packed")]
    pub chosen: Vec<f32>,
    #[serde(with = "packed")]
    pub asked: Vec<f32>,
    /// Of the users and the items in the survey.
    pub user_shifts: Shifts,
    pub item_shifts: Shifts,
    /// See [`fit_newcomers`](Self::fit_newcomers).
    #[serde(with = "packed")]
    pub newcomers: Vec<f32>,
    /// How far a mean on a continuous scale follows the explicit factors instead of the levels.
    pub detail: f32,
    #[serde(skip)]
    catalogues: OnceLock<Catalogues>,
}

/// What is known of randomly assigned items, beyond the selection estimate.
pub(crate) enum Teaching<'a> {
    Nothing,
    Survey(&'a Survey),
    Effect(&'a SurveyEffect),
}

impl Predictor {
    /// The predictor, and the traces of the three factorisations and then of the last one's refit.
    pub fn fit(
        log: &Ratings,
        selection: &Selection,
        teaching: Teaching<'_>,
        settings: &ExposureSettings,
        stopping: Stopping,
        control: &Control,
    ) -> Result<(Self, [Trace; 4]), Error> {
        let schedule = |stage| Schedule { tol: stopping.tol, ..Schedule::new(stage, stopping.max_iter) };
        let (folds, silent) = ((FOLD_BUDGET / log.len()).clamp(1, FOLDS), control.silent());
        let fit_fold = |fold| {
            Fold::fit(
                log,
                (fold, folds),
                selection.log_odds(),
                settings,
                schedule("learning ratings"),
                if fold == 0 { control } else { &silent },
            )
        };
        let fitted: Vec<Fold> = parallel::map(0..folds, fit_fold).into_iter().collect::<Result<_, _>>()?;
        let Fold { mut factors, traces, examples } =
            fitted.into_iter().reduce(Fold::merge).ok_or(absentia_als::Error::Empty)?;

        control.step("calibrating", 0, 1)?;
        let link = Link::new(&examples, log.scale());
        let design = Design::new(&link, &examples, log.scale());
        let chosen = design.fit(&log.level_counts(), control)?;
        let detail =
            if log.scale().is_continuous() { detail(&design, &single(&chosen), &examples, &factors, log) } else { 0.0 };
        // A log that is small enough for more folds can afford more sweeps too.
        let refit = factors.refit(log, folds, schedule("refitting ratings"), control)?;

        let mut asked = chosen.clone();
        asked.iter_mut().skip(INTERCEPTS).zip(selection.log_odds()).for_each(|(intercept, odds)| *intercept -= odds);
        let (asked, [user_shifts, item_shifts]) = match teaching {
            Teaching::Nothing => (asked, Default::default()),
            Teaching::Survey(answers) => survey::learn(answers, log, &factors, &link, &asked, control)?,
            Teaching::Effect(effect) => effect.apply(log, &chosen),
        };
        let mut predictor = Self {
            factors,
            link,
            chosen: single(&chosen),
            asked: single(&asked),
            user_shifts,
            item_shifts,
            newcomers: vec![0.0; FEATURES + 1],
            detail,
            catalogues: OnceLock::new(),
        };
        predictor.newcomers = predictor.fit_newcomers(log, settings.seed, control)?;
        let [implicit, all_rank, explicit] = traces;
        Ok((predictor, [implicit, all_rank, explicit, refit]))
    }

    pub fn is_sound(&self, log: &Ratings) -> bool {
        let levels = log.scale().levels().len();
        self.factors.is_sound(log)
            && self.link.is_sound(levels)
            && self.newcomers.len() == FEATURES + 1
            && [self.chosen.len(), self.asked.len()] == [INTERCEPTS + levels; 2]
            && self.detail.is_finite()
    }
}

/// On a continuous scale the levels are coarser than the ratings. This is how far the mean should
/// move from the distribution's towards that of the explicit factors, by least squares.
fn detail(design: &Design<'_>, weights: &[f32], examples: &Examples, factors: &Factors, log: &Ratings) -> f32 {
    let levels = log.scale().levels();
    let (mut chances, mut along, mut squares) = (levels.to_vec(), 0.0, 0.0);
    for (example, (pair, &value)) in examples.pairs.iter().zip(&examples.values).enumerate() {
        design.probabilities(weights, example, &mut chances);
        let mean = dot(&chances, levels);
        let gap = factors.standard.rating(pair.rating()) - mean;
        along += gap * (f64::from(value) - mean);
        squares += gap * gap;
    }
    if squares > 0.0 { (along / squares).clamp(0.0, 1.0) as f32 } else { 0.0 }
}
