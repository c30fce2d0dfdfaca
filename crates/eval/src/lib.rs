//! Honest scores for rating models and imputers, and simulated data to try them on. This crate knows
//! no model: it scores anything that implements the traits of `absentia-ratings` or `absentia-matrix`.
//!
//! ```
//! use absentia_eval::matrix::{Control, Imputer, Role, RowMean};
//! use absentia_eval::{imputation, simulate::MatrixSimulation};
//!
//! let data = MatrixSimulation::default().with_rows(200).with_noise_ratio(0.0).run()?;
//! let filled = RowMean::fit(&data.input)?.fill(&data.input, Role::Fitted, &Control::default())?;
//! let nrmse = imputation::score(&filled, None, &data.hidden_in_region(1)).nrmse();
//! assert!(nrmse.is_some_and(|error| error > 0.9), "row means know nothing of the factors");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub mod bootstrap;
pub mod imputation;
pub mod metrics;
pub mod prediction;
pub mod ranking;
pub mod simulate;

pub use absentia_matrix as matrix;
pub use absentia_ratings as ratings;

/// Why a simulation or an evaluation could not be done.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A setting is out of range.
    #[error("{0}")]
    Setting(&'static str),
    /// The ratings could not be built.
    #[error(transparent)]
    Ratings(#[from] absentia_ratings::Error),
    /// The table could not be built.
    #[error(transparent)]
    Matrix(#[from] absentia_matrix::Error),
    /// The work was cancelled.
    #[error(transparent)]
    Cancelled(#[from] absentia_numeric::Cancelled),
}
