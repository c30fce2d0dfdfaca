//! Absentia's default imputer for tables of measurements.
//!
//! Rows are heavy-tailed, fall into clusters, and vary along shared factors that are integrated out.
//! Each row and each column has its own noise, and a model of the gaps tells a detection limit from
//! absence, faint features and lost batches. How much of all that a table needs is learned from the table.
//!
//! ```
//! use absentia_bayes::{Bayes, BayesSettings, Control, Imputer, Matrix, Role};
//!
//! let cell = |at: usize| (at / 8) as f64 * 0.1 + (at % 8) as f64 + 0.05 * (at as f64).sin();
//! let mut values: Vec<f64> = (0..400).map(cell).collect();
//! values[83] = f64::NAN;
//! let table = Matrix::new(50, 8, values)?;
//!
//! let control = Control::default();
//! let model = Bayes::fit(&table, &BayesSettings::default(), &control)?;
//! let (filled, errors) = model.fill_with_errors(&table, Role::Fitted, &control)?;
//! assert!((filled.values()[83] - cell(83)).abs() < 0.1 && errors.values()[83] < 0.1);
//! assert!(model.detection().is_none());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod alternatives;
mod answer;
mod detection;
mod factors;
mod fit;
mod lanes;
mod mixture;
mod model;
mod new_data;
mod sampling;
mod settings;
mod stacking;
mod symmetric;
mod table;
#[cfg(test)]
mod testing;

#[doc(no_inline)]
pub use absentia_matrix::{Error as MatrixError, *};
pub use absentia_numeric::Cancelled;
pub use absentia_numeric::settings::SettingError;
pub use detection::Detection;
pub use model::Bayes;
pub use settings::{BayesSettings, Error, MAX_RANK, MAX_RESTARTS, Missing};
