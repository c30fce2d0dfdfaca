//! The exposure model: a recommender that learns from which items people chose to rate, as well as
//! from the ratings that they gave.
//!
//! Several factorisations describe each user and item. A regression, fitted on ratings that they have
//! not seen, turns their scores into a distribution over the scale: that is [`Setting::Chosen`]. The
//! [`Selection`] estimate, and a survey if there is one, correct it for [`Setting::Asked`].
//!
//! ```
//! use absentia_exposure::{Control, Exposure, ExposureSettings, Ratings, Recommender, Setting};
//!
//! // Two camps, each of which mostly rates the items that it likes.
//! let cells = (0..200).flat_map(|user| (0..30).map(move |item| (user, item)));
//! let log = Ratings::from_triples(cells.filter_map(|(user, item)| {
//!     let (value, one_in) = if (user + item) % 2 == 0 { (5.0, 3) } else { (2.0, 11) };
//!     ((user / 2 + item) % one_in == 1).then(|| (format!("u{user}"), format!("i{item}"), value))
//! }))?;
//!
//! let model = Exposure::fit(&log, None, &ExposureSettings::default(), &Control::default())?;
//! let user = Recommender::new(&model).user("u0");
//! let mean = |item| user.predict(item, Setting::Asked).estimate.map(|estimate| estimate.mean);
//! assert!(mean("i2") > mean("i3"));
//! assert_eq!(user.recommend(3).len(), 3);
//! println!("{}", model.selection().strength());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod affinity;
mod contenders;
mod factors;
mod features;
mod fit;
mod fold;
mod kin;
mod link;
mod model;
mod newcomers;
mod ranker;
mod regression;
mod survey;
mod sweep;

pub use absentia_ratings::{Control, RatingModel, Ratings, Recommender, Setting};
pub use absentia_selection::Selection;
pub use fit::ExposureSettings;
pub use model::Exposure;

/// Why the model could not be fitted or loaded.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The log is empty, a setting is out of its range, or a saved model is damaged.
    #[error(transparent)]
    Factors(absentia_als::Error),
    /// The survey does not belong to the log.
    #[error(transparent)]
    Selection(absentia_selection::Error),
    /// The fit was stopped through its [`Control`].
    #[error("cancelled")]
    Cancelled,
}

impl From<absentia_als::Error> for Error {
    fn from(error: absentia_als::Error) -> Self {
        match error {
            absentia_als::Error::Cancelled => Self::Cancelled,
            other => Self::Factors(other),
        }
    }
}

impl From<absentia_selection::Error> for Error {
    fn from(error: absentia_selection::Error) -> Self {
        match error {
            absentia_selection::Error::Cancelled => Self::Cancelled,
            other => Self::Selection(other),
        }
    }
}

impl From<absentia_numeric::Cancelled> for Error {
    fn from(_: absentia_numeric::Cancelled) -> Self {
        Self::Cancelled
    }
}
