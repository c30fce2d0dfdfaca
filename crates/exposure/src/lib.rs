//! The exposure model: a recommender that learns from which items people chose, as well as from any ratings that
//! they gave.
//!
//! Lists come from a ranker: neighbours, factors and popularity propose candidates, and a small network that is fitted
//! on held-out items orders them. That is all that a [log of clicks](Ratings::from_clicks) needs.
//!
//! Given ratings, a regression also turns the scores of three factorisations into a distribution over the scale: that
//! is [`Setting::Chosen`]. The [`Selection`] estimate, and a survey if there is one, correct it for [`Setting::Asked`].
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

mod factors;
mod fit;
mod link;
mod model;
mod predictor;
mod ranking;
mod settings;

pub use absentia_als::Error as FactorsError;
#[doc(no_inline)]
pub use absentia_ratings::{Error as RatingsError, *};
pub use absentia_selection::{self as selection, Error as SelectionError, Selection};
pub use link::survey::SurveyEffect;
pub use model::{Exposure, Stage};
pub use settings::ExposureSettings;

/// Fills `cell` outside its lock, because the work may run other rayon jobs on this thread.
fn filled<T>(cell: &std::sync::OnceLock<T>, fill: impl FnOnce() -> T) -> &T {
    cell.get().unwrap_or_else(|| {
        let value = fill();
        cell.get_or_init(|| value)
    })
}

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
