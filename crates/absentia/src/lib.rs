//! Absentia estimates the missing values of a matrix when the gaps are not innocent. This crate holds
//! the whole jobs: every method by name, comparisons between them, and the model file.
//!
//! ```
//! use absentia::Control;
//! use absentia::ratings::{FitOptions, Model, RatingsSimulation};
//!
//! let data = RatingsSimulation::default().with_users(500).with_items(80).with_ratings(6000).run()?;
//! let model = Model::fit(&data.log, None, &FitOptions::default(), &Control::default())?;
//! assert_eq!(model.recommender(None)?.user("1").recommend(3).len(), 3);
//! # Ok::<(), absentia::Error>(())
//! ```
//!
//! ```
//! use absentia::Control;
//! use absentia::matrix::{ApplyOptions, FitOptions, MatrixSimulation, Model};
//!
//! let table = MatrixSimulation::default().with_rows(200).with_columns(12).run()?.input;
//! let control = Control::default();
//! let model = Model::fit(&table, &FitOptions::default(), &control)?;
//! let filled = model.apply(&table, &ApplyOptions::default())?.fill(&control)?;
//! assert_eq!(filled.missing(), 0);
//! # Ok::<(), absentia::Error>(())
//! ```

mod comparison;
pub mod differential;
mod error;
pub mod matrix;
mod model_file;
mod names;
pub mod ratings;
mod results;
pub mod selection;
mod threads;
mod words;

pub use absentia_eval::bootstrap::Interval;
pub use absentia_io as io;
pub use absentia_numeric::{Control, Progress, StopReason, Trace};
pub use comparison::Figure;
pub use error::Error;
pub use model_file::{AnyModel, FORMAT_VERSION, ModelFile, is_model_file};
pub use results::{Cell, Results};
pub use threads::{MAX_THREADS, thread_pool, with_threads};
