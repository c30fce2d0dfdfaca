//! Missing values by low-rank approximation under two-way noise, after Sodebayashi, Oba and Ishii,
//! *Two-Way Factor Analysis for Missing Value Estimation of Matrix Data* (AROB 2008).
//!
//! A table is modelled as Y = U Vᵀ + E, where the variance of a cell's noise is that of its row plus
//! that of its column. [`TwoWay`] fits that model and the paper's four simpler ones, fills gaps, and
//! tells which rows and columns are noisy. [`WeightedLowRank`] takes any weights instead.
//!
//! ```
//! use absentia_twoway::nalgebra::DMatrix;
//! use absentia_twoway::{Control, Imputer, TwoWay, TwoWaySettings};
//!
//! // A table of rank one with a little noise, a much noisier column, and a gap.
//! let signal = |row: usize, column: usize| (row as f64).cos() * (1.0 + column as f64);
//! let mut table = DMatrix::from_fn(200, 12, |row, column| {
//!     let noise = ((row * row + 7 * row * column) as f64).sin();
//!     signal(row, column) + noise * if column == 4 { 3.0 } else { 0.05 }
//! });
//! table[(0, 2)] = f64::NAN;
//!
//! let model = TwoWay::fit_dense(&table, &TwoWaySettings::default(), &Control::default())?;
//! assert!((model.reconstruction()[(0, 2)] - signal(0, 2)).abs() < 0.1);
//! assert!(model.noise().is_some_and(|noise| noise.flagged_columns()[4]));
//! # Ok::<(), absentia_twoway::Error>(())
//! ```

mod descent;
mod error;
mod fit;
mod fold_in;
mod lanes;
mod lines;
mod model;
mod noise;
mod objective;
mod priors;
mod rank;
mod settings;
mod side;
mod start;
mod svd;
mod tiles;
mod vector;
mod weighted;

#[doc(no_inline)]
pub use absentia_matrix::{Error as MatrixError, *};
pub use error::Error;
pub use model::TwoWay;
pub use settings::{Estimator, MAX_RANK, Method, TwoWaySettings};
pub use weighted::{WeightedLowRank, WeightedSettings};
