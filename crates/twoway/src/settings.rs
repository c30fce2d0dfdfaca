//! What to fit, and for how long.

use crate::Error;
use serde::{Deserialize, Serialize};

/// The largest rank that can be asked for.
pub const MAX_RANK: usize = 256;

/// The paper's five methods. The last four differ only in the variance σ²ᵢⱼ of a cell's noise.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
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
pub enum Estimator {
    /// Equation 5 averaged over a normal uncertainty in each factor, with the priors on the factors
    /// learned. A column cannot then pass for noiseless by being fitted exactly.
    #[default]
    Variational,
    /// Equation 5 at single values of the factors, as in the paper, with a fixed prior on U.
    Point,
}

/// Settings for [`TwoWay::fit`](crate::TwoWay::fit). Whatever is `None` is chosen from the data.
#[derive(Debug, Clone, Default, PartialEq)]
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
    /// The fit ends when an iteration gains less than this per observed cell. Zero runs exactly
    /// `max_iter` iterations.
    pub tol: Option<f64>,
    /// Seeds the start, and the cells hidden to choose the rank.
    pub seed: u64,
}

/// When an iteration ends.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Budget {
    pub max_iter: usize,
    pub tol: f64,
}

impl Budget {
    pub fn new(max_iter: Option<usize>, tol: f64) -> Result<Self, Error> {
        check_non_negative("tol", tol)?;
        match max_iter.unwrap_or(1000) {
            0 => Err(Error::Setting { name: "max_iter", expected: "at least 1" }),
            max_iter => Ok(Self { max_iter, tol }),
        }
    }
}

pub(crate) fn check_non_negative(name: &'static str, value: f64) -> Result<(), Error> {
    let expected = "a finite number, zero or more";
    let valid = value.is_finite() && value >= 0.0;
    valid.then_some(()).ok_or(Error::Setting { name, expected })
}

pub(crate) fn check_rank(rank: usize, rows: usize, columns: usize) -> Result<(), Error> {
    let limit = rows.min(columns).min(MAX_RANK);
    let valid = (1..=limit).contains(&rank);
    valid.then_some(()).ok_or(Error::Rank { rank, limit })
}
