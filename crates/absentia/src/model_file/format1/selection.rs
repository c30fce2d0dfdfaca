//! The selection estimate in format 1.

use super::{Packed, damaged};
use crate::Error;
use crate::ratings::Ratings;
use absentia_selection::Summary;
use serde::{Deserialize, Serialize, Serializer};

#[derive(Deserialize)]
pub(super) struct Selection {
    log_odds: Packed<f64>,
    log_odds_errors: Packed<f64>,
    observe_probabilities: Packed<f64>,
    unrated_shares: Packed<f64>,
    unrated_mean: f64,
    unrated_mean_error: f64,
    significant: bool,
    source: Source,
    answers: usize,
    #[serde(skip)]
    migrated: Option<absentia_selection::Selection>,
}

#[derive(Deserialize)]
enum Source {
    Log,
    LogByItem,
    Survey,
}

impl Selection {
    /// Today's estimate with the same numbers, for the `log` that was saved with it. From then on this is recast
    /// as that estimate.
    pub fn migrate(&mut self, log: &Ratings) -> Result<absentia_selection::Selection, Error> {
        let summary = Summary {
            log_odds: self.log_odds.0.clone(),
            log_odds_errors: self.log_odds_errors.0.clone(),
            observe_probabilities: self.observe_probabilities.0.clone(),
            unrated_shares: self.unrated_shares.0.clone(),
            unrated_mean: self.unrated_mean,
            unrated_mean_error: self.unrated_mean_error,
            significant: self.significant,
            source: match self.source {
                Source::Log => absentia_selection::Source::Log,
                Source::LogByItem => absentia_selection::Source::LogByItem,
                Source::Survey => absentia_selection::Source::Survey,
            },
            answers: self.answers,
        };
        let migrated = absentia_selection::Selection::from_summary(summary, log).map_err(damaged)?;
        Ok(self.migrated.insert(migrated).clone())
    }
}

impl Serialize for Selection {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.migrated.serialize(serializer)
    }
}
