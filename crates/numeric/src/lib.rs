//! What every Absentia model is built on: vector kernels, small solves, parallel sums that give the
//! same bytes at any thread count, and progress, cancellation and stop reasons.
//!
//! ```
//! use absentia_numeric::{kernels, parallel};
//!
//! let x: Vec<f64> = (0..1000).map(f64::from).collect();
//! let norm = |block: std::ops::Range<usize>| kernels::dot(&x[block.clone()], &x[block]);
//! assert_eq!(parallel::reduce_blocks(x.len(), 128, norm, |a, b| a + b), 332_833_500.0);
//! ```

pub mod cholesky;
#[cfg(feature = "contract")]
pub mod contract;
mod control;
pub mod gemm;
pub mod kernels;
pub mod lanes;
pub mod leverage;
pub mod newton;
pub mod packed;
pub mod parallel;
mod prefetch;
pub mod random;
mod scratch;
pub mod select;
pub mod settings;
pub mod special;
pub mod stats;
mod trace;
mod validated;

pub use control::{Cancelled, Control, Progress};
pub use prefetch::prefetch;
pub use scratch::Scratch;
pub use settings::{SettingError, Stopping};
pub use trace::{StopReason, Trace};
pub use {bytemuck, fearless_simd, nalgebra};
