//! The selection estimate in format 1.

use super::Packed;
use crate::Error;
use crate::ratings::Ratings;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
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
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Source {
    Log,
    LogByItem,
    Survey,
}

impl Selection {
    /// Today's estimate with the same numbers, for the `log` that was saved with it. From then on this is recast
    /// as that estimate.
    pub fn migrate(&mut self, _log: &Ratings) -> Result<absentia_selection::Selection, Error> {
        super::recast(&*self)
    }
}
