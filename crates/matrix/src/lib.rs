//! Dense tables of measurements with gaps, and what every imputer has in common.
//!
//! A [`Matrix`] has features (genes, proteins) in rows and samples in columns, and NaN in its gaps.
//!
//! ```
//! use absentia_matrix::{Control, Imputer, Matrix, Role, RowMean};
//!
//! let table = Matrix::new(2, 3, vec![1.0, f64::NAN, 3.0, 7.0, 8.0, 9.0])?;
//! let filled = RowMean::fit(&table)?.fill(&table, Role::Fitted, &Control::default())?;
//! assert_eq!(filled.row(0), [1.0, 2.0, 3.0]);
//! # Ok::<(), absentia_matrix::Error>(())
//! ```

#[cfg(feature = "contract")]
pub mod contract;
mod convert;
mod design;
mod error;
pub mod gaps;
mod groups;
mod imputer;
mod low_fill;
pub mod mask;
mod matrix;
mod neighbours;
mod noise;
mod row_mean;
mod scale;
pub mod strays;
mod transform;

pub use absentia_numeric::{Cancelled, Control, Progress, SettingError, StopReason, Trace};
pub use design::{Covariate, Design, Factor};
pub use error::Error;
pub use groups::find_groups;
pub use imputer::{Imputer, Role};
pub use low_fill::{LowFill, LowValue};
pub use matrix::Matrix;
pub use nalgebra;
pub use neighbours::Neighbours;
pub use noise::Noise;
pub use row_mean::RowMean;
pub use scale::{Scale, units_differ};
pub use transform::{LogMode, Transform};
