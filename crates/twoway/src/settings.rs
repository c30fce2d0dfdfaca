//! What to fit, and for how long.

use absentia_numeric::settings::{SettingError, Stopping, within};
use serde::{Deserialize, Serialize};

/// The largest rank that can be asked for.
pub const MAX_RANK: usize = 256;

/// The paper's five methods. The last four differ only in the variance σ²ᵢⱼ of a cell's noise.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Method {
    /// One truncated singular value decomposition of the table with zeros in its gaps.
    Svd,
    /// Probabilistic PCA: one variance.
    Ppca,
    /// Factor analysis: a variance for each row.
    Fa,
    /// Factor analysis by columns (FAc): a variance for each column.
    FaColumns,
    /// Two-way factor analysis (2FA): the row's variance plus the column's (equation 4).
    #[default]
    TwoWay,
}

/// How the factors U and V are estimated.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Estimator {
    /// Equation 5 averaged over a normal uncertainty in each factor, with the priors on the factors
    /// learned. A column cannot then pass for noiseless by being fitted exactly.
    #[default]
    Variational,
    /// Equation 5 at single values of the factors, as in the paper, with a fixed prior on U.
    Point,
}

/// Settings for [`TwoWay::fit`](crate::TwoWay::fit).
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct TwoWaySettings {
    /// The structure of the noise.
    pub method: Method,
    /// How the factors are estimated. [`Method::Svd`] has no use for it.
    pub estimator: Estimator,
    /// The number of factors, K. By default, the one that best predicts a hidden tenth of the cells.
    pub rank: Option<usize>,
    /// Whether each row and column has an offset, beside the factors. By default they do when the
    /// means of the rows, or of the columns, hold over half of the table's sum of squares.
    pub mean: Option<bool>,
    /// The most iterations; 1,000 by default.
    pub max_iter: Option<usize>,
    /// The fit ends when an iteration gains less than this per observed cell: 10⁻⁵ by default, or 10⁻¹⁰
    /// for the SVD. Zero runs exactly `max_iter` iterations.
    pub tol: Option<f64>,
    /// Seeds the start, and the cells hidden to choose the rank.
    pub seed: u64,
}

absentia_numeric::setters!(TwoWaySettings {
    method: Method,
    estimator: Estimator,
    rank: Option<usize>,
    mean: Option<bool>,
    max_iter: Option<usize>,
    tol: Option<f64>,
    seed: u64,
});

/// The rule for stopping, from the user's settings and the method's usual tolerance.
pub(crate) fn stopping(max_iter: Option<usize>, tol: Option<f64>, usual_tol: f64) -> Result<Stopping, SettingError> {
    Stopping { max_iter: 1000, tol: usual_tol }.or_given(max_iter, tol)
}

pub(crate) fn check_rank(rank: Option<usize>, rows: usize, columns: usize) -> Result<(), SettingError> {
    within("rank", rank, 1..=rows.min(columns).min(MAX_RANK))
}
