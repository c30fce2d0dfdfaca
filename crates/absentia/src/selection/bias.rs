//! The selection of a log, in figures and in words.

use crate::words::{count, digits};
use absentia_numeric::special::Z_95;
use absentia_numeric::stats::mean_variance;
use absentia_selection::{Ratings, Reason, Selection, Shape, Strength};
use serde::Serialize;

/// The size of the survey that a verdict of unknown asks for.
const SUGGESTED_ANSWERS: usize = 300;

/// The selection bias of a log.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Bias {
    /// Which values get rated: `rising`, `falling`, `u-shaped`, `peaked`, `none` or `unknown`.
    pub pattern: Shape,
    /// Why that is unknown, if it is.
    pub reason: Option<Reason>,
    /// The odds of being rated at the most favoured value over those at the least.
    pub odds_ratio: f64,
    /// The estimated mean of the unrated cells. Under an unknown pattern it has next to no correction.
    pub unrated_mean: f64,
    /// Its standard error, unless nothing bounds it.
    pub unrated_mean_error: Option<f64>,
    /// How strong the bias is and which way it goes, in plain words.
    pub verdict: String,
    /// What the estimate rests on, or what would settle it.
    pub assumption: String,
}

impl Bias {
    pub(crate) fn of(selection: &Selection, log: &Ratings) -> Self {
        Self {
            pattern: selection.shape(),
            reason: selection.reason(),
            odds_ratio: selection.odds_ratio(),
            unrated_mean: selection.unrated_mean(),
            unrated_mean_error: selection.is_bounded().then(|| selection.unrated_mean_error()),
            verdict: verdict(selection, log),
            assumption: assumption(selection, log),
        }
    }

    pub(crate) fn sentences(&self) -> [String; 2] {
        [self.verdict.clone(), self.assumption.clone()]
    }
}

fn verdict(selection: &Selection, log: &Ratings) -> String {
    let [logged, unrated] = [log.mean(), selection.unrated_mean()].map(|mean| digits(mean, 3));
    let margin = digits(Z_95 * selection.unrated_mean_error(), 2);
    let means = format!("The ratings given average {logged}; unrated items would average {unrated} ± {margin}.");
    match (selection.reason(), selection.strength()) {
        (Some(Reason::OneValue), _) if log.is_clicks() => {
            "Selection bias is unknown: a log of clicks has no ratings.".into()
        }
        (Some(reason), _) if selection.is_bounded() => format!("Selection bias is unknown: {reason}. {means}"),
        (Some(reason), _) => format!(
            "Selection bias is unknown: {reason}. The ratings given average {logged}; unrated items could average far more or less."
        ),
        (None, Strength::None) => format!("There is no selection bias to speak of: {}. {means}", selection.shape()),
        (None, strength) => format!(
            "Selection bias is {strength}: {}, at up to {} times the odds. {means}",
            selection.shape(),
            digits(selection.odds_ratio(), 2),
        ),
    }
}

fn assumption(selection: &Selection, log: &Ratings) -> String {
    let assumed = selection.source().assumption();
    match (selection.reason(), selection.answers()) {
        (Some(_), 0) => match survey_margin(log, SUGGESTED_ANSWERS) {
            None => {
                "A survey of random unrated pairs would show what people think of the rest; `survey` draws one.".into()
            }
            Some(margin) => format!(
                "A survey would settle it: {SUGGESTED_ANSWERS} answers about random unrated pairs, or from people who never answered, pin their mean to about ±{}. `survey` draws them.",
                digits(margin, 2),
            ),
        },
        (None, 0) => format!("Without a survey, this rests on the assumption that {assumed}."),
        (_, answers) => {
            format!("This rests on {} to the survey, and on the assumption that {assumed}.", count(answers, "answer"))
        }
    }
}

/// The 95% margin of the mean of so many `answers`, if they spread as the `log` does. `None` if it has no spread.
pub(crate) fn survey_margin(log: &Ratings, answers: usize) -> Option<f64> {
    let ratings = log.by_user().values().iter().map(|&value| f64::from(value));
    let (_, variance) = mean_variance(ratings).filter(|&(_, variance)| variance > 0.0)?;
    Some(Z_95 * (variance / answers as f64).sqrt())
}
