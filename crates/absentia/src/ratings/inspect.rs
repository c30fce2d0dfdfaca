//! What a log shows before any model is fitted.

use super::Ratings;
pub use crate::selection::Bias;
use crate::words::{count, percent};
use crate::{Cell, Control, Error, Results};
use absentia_selection::{Correction, Eligible, Selection};
use serde::Serialize;

/// One level of the scale.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Level {
    /// Its value.
    pub value: f64,
    /// How many of the log's ratings it has.
    pub ratings: usize,
    /// Its share of the log.
    pub log_share: f64,
    /// Its share of the survey.
    pub survey_share: Option<f64>,
    /// Its estimated share of the unrated cells.
    pub unrated_share: f64,
    /// The estimated chance that a cell with this value is rated.
    pub chance_rated: f64,
}

/// The size, scale and selection bias of a log.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Inspection {
    /// The number of users.
    pub users: usize,
    /// The number of items.
    pub items: usize,
    /// The number of ratings.
    pub ratings: usize,
    /// How many earlier ratings of a repeated pair were dropped.
    pub repeats: usize,
    /// The share of users × items that is rated.
    pub density: f64,
    /// The mean rating.
    pub mean: f64,
    /// The scale in words.
    pub scale: String,
    /// The number of survey answers.
    pub survey_ratings: Option<usize>,
    /// Their mean.
    pub survey_mean: Option<f64>,
    /// Each level of the scale.
    pub levels: Vec<Level>,
    /// The selection bias.
    pub selection: Bias,
    #[serde(skip)]
    size: Vec<String>,
}

/// The size and scale of a log, in plain words.
pub(super) fn describe(log: &Ratings) -> Vec<String> {
    let noun = if log.is_clicks() { "click" } else { "rating" };
    let [ratings, users, items] =
        [(log.len(), noun), (log.users().len(), "user"), (log.items().len(), "item")].map(|(n, noun)| count(n, noun));
    let size = format!("{ratings} by {users} of {items} ({} of all pairs).", percent(density(log)));
    let (size, repeats) = if log.is_clicks() {
        (size, format!("Merged {}.", count(log.repeats(), "repeated click")))
    } else {
        let dropped = count(log.repeats(), "earlier rating");
        (
            format!("{size} Scale: {}.", log.scale()),
            format!("Dropped {dropped}: a repeated pair keeps its latest rating."),
        )
    };
    [size].into_iter().chain((log.repeats() > 0).then_some(repeats)).chain(super::checks::doubtful_value(log)).collect()
}

fn density(log: &Ratings) -> f64 {
    log.len() as f64 / (log.users().len() as f64 * log.items().len() as f64)
}

/// Inspects `log`, with the answers to a `survey` if there are any.
pub fn inspect(log: &Ratings, survey: Option<&Ratings>, control: &Control) -> Result<Inspection, Error> {
    Inspection::of(log, survey, None, control)
}

impl Inspection {
    /// Like [`inspect`], with the unrated cells limited to the `eligible` pairs if there are any.
    pub fn of(
        log: &Ratings,
        survey: Option<&Ratings>,
        eligible: Option<&Eligible>,
        control: &Control,
    ) -> Result<Self, Error> {
        let log = super::checks::checked(log, survey)?;
        let selection = match eligible {
            None => Selection::fit(&log, survey, control)?,
            Some(_) => Correction::fit(&log, survey, eligible, control)?.selection().clone(),
        };
        let answered = survey.map(|survey| (log.scale().counts_of(survey.by_user().values()), survey.len()));
        let level = |(at, ratings): (usize, usize)| Level {
            value: log.scale().levels()[at],
            ratings,
            log_share: ratings as f64 / log.len() as f64,
            survey_share: answered.as_ref().map(|(counts, total)| counts[at] as f64 / *total as f64),
            unrated_share: selection.unrated_shares()[at],
            chance_rated: selection.observe_probabilities()[at],
        };
        Ok(Self {
            users: log.users().len(),
            items: log.items().len(),
            ratings: log.len(),
            repeats: log.repeats(),
            density: density(&log),
            mean: log.mean(),
            scale: log.scale().to_string(),
            survey_ratings: survey.map(Ratings::len),
            survey_mean: survey.map(Ratings::mean),
            levels: log.level_counts().into_iter().enumerate().map(level).collect(),
            selection: Bias::of(&selection, &log),
            size: describe(&log),
        })
    }

    /// Every figure, as JSON.
    pub fn to_json(&self) -> Result<String, Error> {
        serde_json::to_string(self).map_err(|cause| Error::Data(cause.to_string()))
    }

    /// One row per level of the scale.
    pub fn results(&self) -> Results {
        Results::of(self.levels.iter().map(|level| {
            vec![
                ("value", Cell::Number(Some(level.value))),
                ("ratings", Cell::Count(level.ratings)),
                ("log_share", Cell::Number(Some(level.log_share))),
                ("survey_share", Cell::Number(level.survey_share)),
                ("unrated_share", Cell::Number(Some(level.unrated_share))),
                ("chance_rated", Cell::Number(Some(level.chance_rated))),
            ]
        }))
    }

    /// The findings in plain words.
    pub fn summary(&self) -> Vec<String> {
        [&self.size[..], &self.selection.sentences()].concat()
    }
}
