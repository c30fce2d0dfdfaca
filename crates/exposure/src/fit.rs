//! The course of a fit.

use crate::factors::Factors;
use crate::features::FEATURES;
use crate::fold::{FOLDS, Fold};
use crate::link::{Examples, INTERCEPTS, Link, moments};
use crate::ranker;
use crate::regression::{Design, single};
use crate::survey::{self, Shifts};
use crate::{Error, Exposure, Selection};
use absentia_als::Schedule;
use absentia_numeric::{Stopping, kernels::dot};
use absentia_ratings::{Control, Ratings, Survey};
use absentia_selection::Source;
use rayon::prelude::*;

/// How to fit [`Exposure`].
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct ExposureSettings {
    /// The most factors in each of the two models of the ratings, up to 256. Those that explain nothing
    /// are dropped. When `None`, they start from 23 and 15.
    pub rank: Option<usize>,
    /// The most sweeps of each of those two, before and again after the held-out ratings join them.
    pub max_iter: Option<usize>,
    /// They stop when a sweep changes the objective per rating by less than this.
    pub tol: Option<f64>,
    /// Seeds the starting points and the choice of held-out ratings.
    pub seed: u64,
}

absentia_numeric::setters!(ExposureSettings {
    rank: Option<usize>,
    max_iter: Option<usize>,
    tol: Option<f64>,
    seed: u64,
});

const STOPPING: Stopping = Stopping { max_iter: 30, tol: 0.002 };
/// A small log is cross-validated for as many folds as come to about this many ratings in all.
const FOLD_BUDGET: usize = 250_000;
/// Likewise, a small log gets more sweeps.
const SWEEP_BUDGET: usize = 700_000;

impl ExposureSettings {
    /// The schedules of the affinities and of the rating models, for a log of `ratings`.
    pub(crate) fn schedules(&self, ratings: usize, refit: bool) -> [Schedule<'static>; 2] {
        let affordable = SWEEP_BUDGET / ratings;
        let [choices, tastes] = if refit {
            [("refitting choices", affordable.clamp(2, 12)), ("refitting ratings", 3)]
        } else {
            [("learning choices", affordable.clamp(3, 6)), ("learning ratings", STOPPING.max_iter)]
        };
        [
            Schedule { stage: choices.0, sweeps: choices.1, tol: 0.0, keep_axes: refit },
            Schedule {
                stage: tastes.0,
                sweeps: self.max_iter.unwrap_or(tastes.1),
                tol: self.tol.unwrap_or(STOPPING.tol),
                keep_axes: refit,
            },
        ]
    }
}

/// The share of the selection estimate that tilts the regression. One that comes from the users is
/// weakened by the noise in their means. One that comes from the items repeats much of what the
/// features already say about popularity.
fn tilt(source: Source) -> f64 {
    if source == Source::LogByItem { 0.5 } else { 1.1 }
}

impl Exposure {
    /// Fits the model to `log`. A `survey` holds ratings of randomly assigned items, and is matched to it by id.
    pub fn fit(
        log: &Ratings,
        survey: Option<&Ratings>,
        settings: &ExposureSettings,
        control: &Control,
    ) -> Result<Self, Error> {
        STOPPING.or_given(settings.max_iter, settings.tol).map_err(absentia_als::Error::from)?;
        if log.is_empty() {
            return Err(absentia_als::Error::Empty.into());
        }
        let (log, matched) = &Survey::matched(log, survey).map_err(absentia_selection::Error::from)?;
        let selection = Selection::fit(log, survey, control)?;
        let from_log = if survey.is_some() { Selection::fit(log, None, control)? } else { selection.clone() };

        let (folds, silent) = ((FOLD_BUDGET / log.len()).clamp(1, FOLDS), control.silent());
        let fit_fold = |fold| Fold::fit(log, (fold, folds), settings, if fold == 0 { control } else { &silent });
        let folds: Vec<Fold> = (0..folds).into_par_iter().map(fit_fold).collect::<Result<_, _>>()?;
        let Fold { mut factors, examples, questions } =
            folds.into_iter().reduce(Fold::merge).ok_or(absentia_als::Error::Empty)?;

        control.step("calibrating", 0, 1)?;
        let link = Link::new(&examples, log.scale());
        let design = Design::new(&link, &examples, log.scale());
        let chosen = design.fit(&log.level_counts(), control)?;

        let ranking = ranker::fit(questions, &link.units, control)?;
        let detail =
            if log.scale().is_continuous() { detail(&design, &single(&chosen), &examples, &factors, log) } else { 0.0 };

        let trace = factors.fit(log, settings.schedules(log.len(), true), control)?;

        let mut asked = chosen.clone();
        asked
            .iter_mut()
            .skip(INTERCEPTS)
            .zip(from_log.log_odds())
            .for_each(|(intercept, log_odds)| *intercept -= tilt(from_log.source()) * log_odds);
        let mut shifts = Default::default();
        if let Some(survey) = matched {
            let (examples, ids) = answers(&factors, log, survey);
            let design = Design::new(&link, &examples, log.scale());
            asked = survey::correct(&design, &asked, control)?;
            shifts = own_shifts(&link, &design, &single(&asked), &ids);
        }

        let (chosen, asked) = (single(&chosen), single(&asked));
        let mut model = Self {
            newcomers: vec![0.0; FEATURES + 1],
            log: log.clone(),
            selection,
            factors,
            link,
            chosen,
            asked,
            shifts,
            ranking,
            detail,
            trace,
            catalogues: Default::default(),
            contenders: Default::default(),
        };
        model.newcomers = model.fit_newcomers(settings.seed, control)?;
        Ok(model)
    }
}

/// The survey's answers as examples, with the user and item of each. A pair that is also in the log
/// is left out, since the factors have seen it.
fn answers(factors: &Factors, log: &Ratings, survey: &Survey) -> (Examples, Vec<[Option<u32>; 2]>) {
    let (mut examples, mut ids) = (Examples::default(), Vec::new());
    for answers in survey.answers().chunk_by(|a, b| a.user == b.user) {
        let user = answers[0].user;
        let rated = user.map(|user| log.by_user().row(user as usize)).unwrap_or_default();
        let person = user.map_or_else(|| factors.fold_in(log.scale(), rated), |user| factors.known_user(log, user));
        for answer in answers.iter().filter(|answer| answer.item.is_none_or(|item| rated.get(item).is_none())) {
            examples.push(
                person.pair(factors, answer.item),
                [&person.profile, factors.item_profile(answer.item)],
                answer.value,
            );
            ids.push([user, answer.item]);
        }
    }
    (examples, ids)
}

/// What the answers say about the very users and items that were asked about.
fn own_shifts(link: &Link, design: &Design<'_>, weights: &[f32], ids: &[[Option<u32>; 2]]) -> [Shifts; 2] {
    let heights = link.heights();
    let mut chances = heights.clone();
    let surprise = |(example, &level): (usize, &usize)| {
        design.probabilities(weights, example, &mut chances);
        let (mean, variance) = moments(&chances, &heights);
        (heights[level] - mean, variance)
    };
    let surprises: Vec<_> = design.levels.iter().enumerate().map(surprise).collect();
    [0, 1].map(|side| {
        Shifts::fit(
            ids.iter()
                .zip(&surprises)
                .filter_map(|(ids, &(surprise, information))| Some((ids[side]?, surprise, information))),
        )
    })
}

/// On a continuous scale the levels are coarser than the ratings. This is how far the mean should
/// move from the distribution's towards that of the rating models, by least squares.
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
