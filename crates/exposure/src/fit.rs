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
        let (mut predictor, mut traces, is_graded) = (None, Vec::new(), log.scale().levels().len() > 1);
        // Both parts learn from a copy of the log. Doing that before the log itself is transposed saves a copy.
        let rank = settings.rank.filter(|_| !is_graded).unwrap_or(Ranker::usual_rank(&log));
        let (taught, ranking) = Taught::fit(&log, rank, stopping, settings.seed, control)?;
        if is_graded {
            let fitted = Predictor::fit(&log, &selection, teaching, settings, stopping, control)?;
            predictor = Some(fitted.0);
            traces.extend(["implicit factors", "AllRank", "explicit factors"].into_iter().zip(fitted.1));
        }
        let ranker = taught.finish(&log, control)?;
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
