//! Which features of an omics table differ between groups of samples, with the gaps as evidence.
//!
//! [`Comparison::fit`] normalises the samples, weighs them, fits a linear model to each feature with
//! its gaps integrated out, and estimates false discovery rates. The table is on the log scale.
//!
//! ```
//! use absentia_differential::{Comparison, Control, Design, Factor, Matrix, Settings};
//!
//! let table = Matrix::new(2, 6, vec![
//!     20.1, 19.9, 20.0, 22.0, 22.1, 21.9,
//!     25.0, 25.2, 24.9, 25.1, f64::NAN, 24.9,
//! ])?;
//! let design = Design::new(6).with_group(Factor::new("genotype", ["wt", "wt", "wt", "ko", "ko", "ko"]))?;
//! let comparison = Comparison::fit(&table, &design, &Settings::default(), &Control::default())?;
//!
//! let found: Vec<_> = comparison.contrasts[0].discoveries(0.05).collect();
//! assert_eq!(found.len(), 1);
//! assert!((found[0].1.effect - 2.0).abs() < 1e-6);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod absence;
mod batches;
mod best_observed;
mod checks;
mod comparison;
mod components;
mod detection;
mod distributions;
mod error;
mod factors;
mod fdr;
mod feature;
mod linear;
mod model_matrix;
mod moderation;
mod results;
mod samples;
mod selection;
mod settings;
mod study;
mod unchanged;

#[doc(no_inline)]
pub use absentia_matrix::{Error as MatrixError, *};
pub use components::{Component, principal_components};
pub use error::{Error, MOST_TERMS};
pub use results::{AnyDifference, Comparison, Contrast, Estimate, FoundBatches, Outcome, Untested};
pub use samples::{FEWEST_FEATURES, sample_offsets};
pub use settings::{Normalise, Settings, is_control};
