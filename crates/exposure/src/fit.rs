//! The course of a fit.

use crate::link::survey::SurveyEffect;
use crate::predictor::{Predictor, Teaching};
use crate::ranking::Ranker;
use crate::{Error, Exposure, Selection, Stage};
use absentia_numeric::{Stopping, settings::within};
use absentia_ratings::{Control, Ratings, StopReason, Survey, Trace};

/// How to fit [`Exposure`].
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct ExposureSettings {
    /// The most factors of the model of the ratings, up to 256; 23 when `None`. Those that explain nothing are
    /// dropped. For clicks, the factors of the ranker; up to 64 when `None`.
    pub rank: Option<usize>,
    /// The most sweeps of each factorisation of the ratings, before and again after the held-out ratings join
    /// it, and the most passes of the ranker over its examples.
    pub max_iter: Option<usize>,
    /// A part has converged when an iteration changes its objective by less than this share.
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

impl Exposure {
    /// Fits the model to a `log` of ratings or of clicks. A `survey` holds ratings of randomly assigned items, and
    /// is matched to it by id.
    pub fn fit(
        log: &Ratings,
        survey: Option<&Ratings>,
        settings: &ExposureSettings,
        control: &Control,
    ) -> Result<Self, Error> {
        if log.is_empty() {
            return Err(absentia_als::Error::Empty.into());
        }
        let (log, matched) = Survey::matched(log, survey).map_err(absentia_selection::Error::from)?;
        let selection = Selection::fit(&log, survey, control)?;
        let teaching = matched.as_ref().map_or(Teaching::Nothing, Teaching::Survey);
        Self::fit_with(log, selection, teaching, settings, control)
    }

    /// Fits `log` again when its survey is lost, and carries over what that survey taught an earlier model.
    pub fn refit(
        log: &Ratings,
        selection: Selection,
        effect: &SurveyEffect,
        settings: &ExposureSettings,
        control: &Control,
    ) -> Result<Self, Error> {
        let levels = log.scale().levels().len();
        if log.is_empty() || [selection.log_odds().len(), effect.intercepts.len()] != [levels; 2] {
            return Err(absentia_als::Error::Damaged.into());
        }
        Self::fit_with(log.clone(), selection, Teaching::Effect(effect), settings, control)
    }

    fn fit_with(
        log: Ratings,
        selection: Selection,
        teaching: Teaching<'_>,
        settings: &ExposureSettings,
        control: &Control,
    ) -> Result<Self, Error> {
        let stopping = STOPPING.or_given(settings.max_iter, settings.tol).map_err(absentia_als::Error::from)?;
        within("rank", settings.rank, 1..=absentia_als::MAX_RANK).map_err(absentia_als::Error::from)?;
        let (mut predictor, mut traces) = (None, Vec::new());
        if log.scale().levels().len() > 1 {
            let fitted = Predictor::fit(&log, &selection, teaching, settings, stopping, control)?;
            predictor = Some(fitted.0);
            traces.extend(["implicit factors", "AllRank", "explicit factors"].into_iter().zip(fitted.1));
        }
        let usual_rank = Ranker::usual_rank(&log);
        let rank = settings.rank.filter(|_| predictor.is_none()).unwrap_or(usual_rank);
        let (ranker, ranking) = Ranker::fit(&log, rank, stopping, settings.seed, control)?;
        let objective = traces.last().map_or(&ranking, |(_, [_, refit])| refit).objective.clone();
        let stage = |name: &str, traces: &[Trace]| Stage {
            name: name.into(),
            iterations: traces.iter().map(|trace| trace.objective.len()).sum(),
            converged: traces.iter().all(|trace| trace.stop != StopReason::MaxIterations),
        };
        let mut stages: Vec<Stage> = traces.iter().map(|(name, traces)| stage(name, traces)).collect();
        stages.push(stage("ranker", &[ranking]));
        let stop =
            if stages.iter().all(|stage| stage.converged) { StopReason::Converged } else { StopReason::MaxIterations };
        Ok(Self { log, selection, predictor, ranker, stages, trace: Trace { objective, stop } })
    }
}
