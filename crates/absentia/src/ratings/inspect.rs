//! What a log shows before any model is fitted.

use super::Ratings;
use crate::words::{count, digits, percent};
use crate::{Cell, Control, Error, Results};
use absentia_selection::{Selection, Strength};
use serde::Serialize;

/// One level of the scale.
#[derive(Debug, Clone, PartialEq, Serialize)]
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

/// The selection bias of a log.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Bias {
    /// The odds of being rated at the most favoured value over those at the least.
    pub odds_ratio: f64,
    /// The estimated mean of the unrated cells.
    pub unrated_mean: f64,
    /// Its standard error, if the assumption holds.
    pub unrated_mean_error: f64,
    /// How strong the bias is and which way it goes, in plain words.
    pub verdict: String,
    /// What the estimate rests on.
    pub assumption: String,
}

impl Bias {
    pub(super) fn of(selection: &Selection, log: &Ratings) -> Self {
        let (odds_ratio, unrated_mean) = (selection.odds_ratio(), selection.unrated_mean());
        let verdict = match selection.strength() {
            _ if log.scale().levels().len() == 1 => {
                "Every rating has the same value, so selection bias cannot be estimated.".into()
            }
            Strength::None => "No selection bias was found: every value seems about as likely to be rated.".into(),
            strength => format!(
                "Selection bias is {strength}: {}, at up to {} times the odds. Logged ratings average {}; unrated items would average about {}.",
                selection.shape(),
                digits(odds_ratio, 2),
                digits(log.mean(), 3),
                digits(unrated_mean, 3),
            ),
        };
        let basis = match selection.answers() {
            0 => "Without a survey, this rests on the assumption".into(),
            answers => format!("This rests on {} to the survey, and on the assumption", count(answers, "answer")),
        };
        let assumption = format!("{basis} that {}.", selection.source().assumption());
        Self { odds_ratio, unrated_mean, unrated_mean_error: selection.unrated_mean_error(), verdict, assumption }
    }
}

/// The size, scale and selection bias of a log.
#[derive(Debug, Clone, PartialEq, Serialize)]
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
    let [ratings, users, items] = [(log.len(), "rating"), (log.users().len(), "user"), (log.items().len(), "item")]
        .map(|(n, noun)| count(n, noun));
    let mut lines = vec![format!(
        "{ratings} by {users} of {items} ({} of all pairs). Scale: {}.",
        percent(density(log)),
        log.scale()
    )];
    lines.extend((log.repeats() > 0).then(|| {
        format!("Dropped {}: a repeated pair keeps its latest rating.", count(log.repeats(), "earlier rating"))
    }));
    lines
}

fn density(log: &Ratings) -> f64 {
    log.len() as f64 / (log.users().len() as f64 * log.items().len() as f64)
}

/// Inspects `log`, with the answers to a `survey` if there are any.
pub fn inspect(log: &Ratings, survey: Option<&Ratings>, control: &Control) -> Result<Inspection, Error> {
    let log = super::checks::checked(log, survey)?;
    let selection = Selection::fit(&log, survey, control)?;
    let answered = survey.map(|survey| (log.scale().counts(survey.by_user().values().iter().copied()), survey.len()));
    let level = |(at, ratings): (usize, usize)| Level {
        value: log.scale().levels()[at],
        ratings,
        log_share: ratings as f64 / log.len() as f64,
        survey_share: answered.as_ref().map(|(counts, total)| counts[at] as f64 / *total as f64),
        unrated_share: selection.unrated_shares()[at],
        chance_rated: selection.observe_probabilities()[at],
    };
    Ok(Inspection {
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

impl Inspection {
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
        [&self.size[..], &[self.selection.verdict.clone(), self.selection.assumption.clone()]].concat()
    }
}
