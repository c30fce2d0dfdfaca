//! How likely each rating value is to be rated.
//!
//! People choose what they rate, so the ratings in a log are not a fair sample of what they would
//! say. [`Selection::fit`] estimates how much the value of a rating changes the odds that it is given,
//! from the log alone or with a survey of randomly assigned items. A [`Correction`] undoes that in the
//! items' averages, in weights for the ratings, and in the scores of a system's predictions.
//!
//! ```
//! use absentia_selection::{Control, Correction, Ratings, Selection, Shape, Source};
//!
//! // Only likes are logged, yet most of the people who were asked said no.
//! let likes = (0..300).map(|user| (format!("u{user}"), format!("i{}", user % 20), 1.0));
//! let asked = (0..100).map(|user| {
//!     let answer = if user % 4 == 0 { 1.0 } else { 0.0 };
//!     (format!("u{user}"), format!("i{}", (user + 1) % 20), answer)
//! });
//! let (log, survey) = (Ratings::from_triples(likes)?, Ratings::from_triples(asked)?);
//!
//! let selection = Selection::fit(&log, Some(&survey), &Control::default())?;
//! assert_eq!((selection.source(), selection.shape()), (Source::Survey, Shape::Rising));
//! assert!((selection.unrated_shares()[0] - 0.75).abs() < 0.1);
//!
//! let averages = Correction::fit(&log, Some(&survey), None, &Control::default())?.averages();
//! assert!(averages.iter().all(|average| Some(average.mean) < average.raw_mean));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod averages;
mod correction;
mod curve;
mod effects;
mod eligible;
mod evidence;
mod frame;
mod instrument;
mod interaction;
mod interval;
mod outcome;
mod population;
mod profiles;
mod propensities;
mod response;
mod rows;
mod scores;
mod selection;
mod side;
mod survey;
mod verdict;

#[doc(no_inline)]
pub use absentia_ratings::{Error as RatingsError, *};
pub use averages::Average;
pub use correction::{Correction, ResponseRate};
pub use eligible::Eligible;
pub use interval::Interval;
pub use profiles::Profiles;
pub use scores::{Metric, Score, Scores};
pub use selection::{Selection, Summary};
pub use verdict::{Reason, Shape, Source, Strength};

/// Why the selection could not be estimated.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The survey, or the list of eligible pairs, does not go with the log.
    #[error(transparent)]
    Ratings(#[from] RatingsError),
    /// A list of eligible pairs is empty.
    #[error("there are no eligible pairs")]
    NoneEligible,
    /// An earlier estimate is of another log.
    #[error("the selection was estimated on another log")]
    OtherLog,
    /// A prediction cannot be scored.
    #[error("the prediction for user `{user}` and item `{item}` {fault}")]
    Prediction {
        /// The user's id.
        user: String,
        /// The item's id.
        item: String,
        /// What is wrong, as a clause.
        fault: &'static str,
    },
    /// No prediction is for a pair of the log.
    #[error(
        "none of the predicted pairs has a rating in the log; predict pairs of the log that were held out of training"
    )]
    NothingToScore,
    /// The fit was stopped through its [`Control`].
    #[error("cancelled")]
    Cancelled,
}

impl From<absentia_numeric::Cancelled> for Error {
    fn from(_: absentia_numeric::Cancelled) -> Self {
        Self::Cancelled
    }
}
