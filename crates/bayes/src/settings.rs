//! What the user may decide, and what can go wrong.

use absentia_matrix::Matrix;
use serde::{Deserialize, Serialize};

/// The largest rank that may be asked for.
pub const MAX_RANK: usize = 128;
/// The most restarts that may be asked for.
pub const MAX_RESTARTS: usize = 64;

/// What is assumed about the gaps.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Missing {
    /// A detection curve is learned if low values are missing more often.
    #[default]
    Auto,
    /// Whether a cell is missing says nothing about its value.
    Random,
}

/// The settings of [`Bayes::fit`](crate::Bayes::fit). What is `None` is chosen from the data.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct BayesSettings {
    /// What is assumed about the gaps.
    pub missing: Missing,
    /// The number of factors besides the levels of rows and columns: at most [`MAX_RANK`] and the
    /// table's shorter side. The model then has exactly this rank, and no clusters.
    pub rank: Option<usize>,
    /// How many differently started mixtures of clusters are averaged, from 0 to [`MAX_RESTARTS`].
    /// Tables that are too large for full covariances have none.
    pub restarts: Option<usize>,
    /// The most iterations of the final EM run.
    pub max_iter: Option<usize>,
    /// That run stops when an iteration gains less than this for each observed cell. With 0 it runs
    /// exactly `max_iter` iterations.
    pub tol: Option<f64>,
    /// The seed of the starts and of the cells that are held out.
    pub seed: u64,
}

impl BayesSettings {
    pub(crate) fn check(&self, table: &Matrix) -> Result<(), Error> {
        let most_rank = MAX_RANK.min(table.rows()).min(table.columns());
        let limits = [
            ("rank", self.rank, 0, most_rank),
            ("restarts", self.restarts, 0, MAX_RESTARTS),
            ("max_iter", self.max_iter, 1, 1_000_000),
        ];
        for (name, given, least, most) in limits {
            if let Some(given) = given.filter(|given| !(least..=most).contains(given)) {
                let problem = format!("must be from {least} to {most}, not {given}");
                return Err(Error::Setting { name, problem });
            }
        }
        match self.tol {
            Some(tol) if !(tol >= 0.0 && tol.is_finite()) => Err(Error::Setting {
                name: "tol",
                problem: format!("must be a finite number of at least 0, not {tol}"),
            }),
            _ => Ok(()),
        }
    }
}

/// Why a model could not be fitted.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The table has nothing to learn from.
    #[error("the table has no observed values")]
    Empty,
    /// A setting is out of range.
    #[error("{name} {problem}")]
    Setting {
        /// The field of [`BayesSettings`].
        name: &'static str,
        /// What is wrong with it.
        problem: String,
    },
    /// The fit was cancelled.
    #[error(transparent)]
    Cancelled(#[from] absentia_numeric::Cancelled),
}
