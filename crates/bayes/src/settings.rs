//! What the user may decide, and what can go wrong.

use absentia_matrix::{Design, Matrix};
use absentia_numeric::settings::{SettingError, Stopping, within};
use serde::{Deserialize, Serialize};

/// The largest rank that may be asked for.
pub const MAX_RANK: usize = 128;
/// The most restarts that may be asked for.
pub const MAX_RESTARTS: usize = 64;

/// What is assumed about the gaps.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Missing {
    /// Why cells are missing is learned: a detection limit, absence, faint features or lost batches.
    #[default]
    Auto,
    /// Whether a cell is missing says nothing about its value.
    Random,
}

/// The settings of [`Bayes::fit`](crate::Bayes::fit).
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct BayesSettings {
    /// What is assumed about the gaps.
    pub missing: Missing,
    /// The samples' groups, batches and covariates, if they are known.
    pub design: Option<Design>,
    /// Whether all the features are in one unit, as intensities are and clinical variables are not.
    /// By default, whether their spreads are alike.
    pub one_unit: Option<bool>,
    /// The number of factors besides the levels of rows and columns: at most [`MAX_RANK`] and the
    /// table's shorter side. The model then has exactly this rank, and no clusters. By default it is learned.
    pub rank: Option<usize>,
    /// Whether to leave out full covariances and clusters. That is faster and keeps no copy of the table, and the
    /// noise and the detection curve are the same, but fills are less accurate.
    pub factors_only: bool,
    /// How many differently started mixtures of clusters are averaged, from 0 to [`MAX_RESTARTS`].
    /// By default up to 6, as the size of the table allows. A wide table has none, even if asked.
    pub restarts: Option<usize>,
    /// The most iterations of the final EM run, 30 by default.
    pub max_iter: Option<usize>,
    /// That run stops when an iteration gains less than this for each observed cell, 0.002 by default. With 0 it runs
    /// exactly `max_iter` iterations.
    pub tol: Option<f64>,
    /// The seed of the starts and of the cells that are held out.
    pub seed: u64,
}

absentia_numeric::setters!(BayesSettings {
    missing: Missing,
    design: Option<Design>,
    one_unit: Option<bool>,
    rank: Option<usize>,
    factors_only: bool,
    restarts: Option<usize>,
    max_iter: Option<usize>,
    tol: Option<f64>,
    seed: u64,
});

impl BayesSettings {
    pub(crate) fn check(&self, table: &Matrix) -> Result<(), SettingError> {
        within("rank", self.rank, 0..=MAX_RANK.min(table.rows()).min(table.columns()))?;
        within("restarts", self.restarts, 0..=MAX_RESTARTS)?;
        let samples = self.design.as_ref().map(Design::samples);
        within("the design's number of samples", samples, table.columns()..=table.columns())?;
        self.stopping().map(drop)
    }

    /// The rule that ends the final EM run.
    pub(crate) fn stopping(&self) -> Result<Stopping, SettingError> {
        Stopping { max_iter: 30, tol: 2e-3 }.or_given(self.max_iter, self.tol)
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
    #[error(transparent)]
    Setting(#[from] SettingError),
    /// The fit was cancelled.
    #[error(transparent)]
    Cancelled(#[from] absentia_numeric::Cancelled),
}
