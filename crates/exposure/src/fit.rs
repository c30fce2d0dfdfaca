//! The course of a fit.

use crate::link::survey::SurveyEffect;
use crate::predictor::{Predictor, Teaching};
use crate::ranking::{Ranker, Taught};
use crate::{Error, Exposure, ExposureSettings, Selection, Stage};
use absentia_numeric::{Stopping, settings::within};
use absentia_ratings::{Control, Ratings, StopReason, Survey, Trace};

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
        // The ranker learns from a copy of the log first, so that the log's transpose is not yet held beside it.
        let is_graded = log.scale().levels().len() > 1;
        let rank = settings.rank.filter(|_| !is_graded).unwrap_or(Ranker::usual_rank(&log));
        let (taught, ranking) = Taught::fit(&log, rank, stopping, settings.seed, control)?;
        let predicted = is_graded.then(|| Predictor::fit(&log, &selection, teaching, settings, stopping, control));
        let (predictor, traces) = predicted.transpose()?.unzip();
        let ranker = taught.finish(&log, control)?;
        let stage = |name: &str, traces: &[&Trace]| Stage {
            name: name.into(),
            iterations: traces.iter().map(|trace| trace.objective.len()).sum(),
            converged: traces.iter().all(|trace| trace.stop != StopReason::MaxIterations),
        };
        let factorisations = traces.iter().flat_map(|[implicit, all_rank, explicit, refit]| {
            [
                stage("implicit factors", &[implicit]),
                stage("AllRank", &[all_rank]),
                stage("explicit factors", &[explicit, refit]),
            ]
        });
        let stages: Vec<Stage> = factorisations.chain([stage("ranker", &[&ranking])]).collect();
        let objective = traces.map_or(ranking, |[.., refit]| refit).objective;
        let stop =
            if stages.iter().all(|stage| stage.converged) { StopReason::Converged } else { StopReason::MaxIterations };
        Ok(Self { log, selection, predictor, ranker, stages, trace: Trace { objective, stop } })
    }
}
