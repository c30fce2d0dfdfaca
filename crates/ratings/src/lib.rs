//! Sparse ratings, and what every rating model has in common.
//!
//! [`Ratings`] holds a log by user and by item. A [`RatingModel`] works on its indices, and a
//! [`Recommender`] puts your own ids, new histories and top N in front of any model.
//!
//! ```
//! use absentia_ratings::Ratings;
//!
//! let log = Ratings::from_triples([("007", "tea", 2.0), ("7", "tea", 4.0), ("007", "tea", 5.0)])?;
//! assert_eq!((log.users().len(), log.len(), log.repeats()), (2, 2, 1));
//! assert_eq!(log.scale().levels(), [4.0, 5.0]);
//! # Ok::<(), absentia_ratings::Error>(())
//! ```

mod builder;
mod columns;
#[cfg(feature = "contract")]
pub mod contract;
mod error;
mod history;
mod ids;
mod model;
mod ratings;
mod recommender;
mod saved;
mod scale;
mod sparse;
pub mod split;
mod survey;
mod top;

pub use absentia_numeric::{Cancelled, Control, Progress, SettingError, StopReason, Trace};
pub use builder::RatingsBuilder;
pub use columns::Columns;
pub use error::Error;
pub use history::{History, UpdatedHistory};
pub use ids::{Id, Ids};
pub use model::{Estimate, Output, Prediction, RatingModel, Setting, UserState};
pub use ratings::{Rating, Ratings};
pub use recommender::{Known, Recommender, User};
pub use scale::Scale;
pub use sparse::{Row, Sparse};
pub use survey::{Answer, Survey};
pub use top::{ItemSet, List, Ranked, Shortlist};
