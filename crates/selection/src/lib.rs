//! How likely each rating value is to be rated.
//!
//! People choose what they rate, so the ratings in a log are not a fair sample of what they would
//! say. [`Selection::fit`] estimates how much the value of a rating changes the odds that it is given,
//! from the log alone or with a survey of randomly assigned items.
//!
//! ```
//! use absentia_selection::{Control, Ratings, Selection, Shape, Source};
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
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod curve;
mod moments;
mod profiles;
mod selection;
mod survey;
mod verdict;

pub use absentia_ratings::{Control, Ratings};
pub use profiles::Profiles;
pub use selection::{Selection, Source};
pub use verdict::{Shape, Strength};

/// Why the selection could not be estimated.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The survey does not go with the log.
    #[error(transparent)]
    Survey(#[from] absentia_ratings::Error),
    /// The fit was stopped through its [`Control`].
    #[error("cancelled")]
    Cancelled,
}

impl From<absentia_numeric::Cancelled> for Error {
    fn from(_: absentia_numeric::Cancelled) -> Self {
        Self::Cancelled
    }
}
