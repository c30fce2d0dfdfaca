//! Multinomial mixtures for ratings that are missing not at random, after Marlin, Zemel, Roweis and
//! Slaney, *Recommender Systems: Missing Data and Statistical Model Estimation* (IJCAI 2011).
//!
//! Each user belongs to a hidden class, and each class has a distribution over the scale for each
//! item. A missing-data model ([`Missing`]) says how likely a rating is to be given, so that the gaps
//! count as evidence too.
//!
//! ```
//! use absentia_mixture::{Control, Mixture, MixtureSettings, Ratings, Recommender, Setting};
//!
//! // Even users love even items and odd users odd ones. Each leaves two items unrated.
//! let cells = (0..200).flat_map(|user| (0..10).map(move |item| (user, item)));
//! let log = Ratings::from_triples(cells.filter(|(user, item)| (user + item) % 5 != 0).map(
//!     |(user, item)| {
//!         let rating = if (user + item) % 2 == 0 { 5.0 } else { 1.0 };
//!         (format!("u{user}"), format!("i{item}"), rating)
//!     },
//! ))?;
//!
//! let model = Mixture::fit(&log, None, &MixtureSettings::default(), &Control::default())?;
//! let user = Recommender::new(&model).user("u0");
//! let median = |item| user.predict(item, Setting::Asked).estimate.map(|rating| rating.median);
//! assert_eq!((median("i0"), median("i5")), (Some(5.0), Some(1.0)));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod anchor;
mod cells;
mod classes;
mod em;
mod expectation;
mod fit;
mod lanes;
mod maximisation;
mod missing;
mod model;
mod predict;
mod prior;
mod settings;
#[cfg(test)]
mod tests;

#[doc(no_inline)]
pub use absentia_ratings::{Error as RatingsError, *};
pub use absentia_selection::{self as selection, Selection};
pub use model::Mixture;
pub use settings::{Missing, MixtureSettings, Priors};

/// Why a mixture could not be fitted.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A setting is out of range.
    #[error(transparent)]
    Setting(#[from] SettingError),
    /// The tables of the fit would pass [`MixtureSettings::MAX_BYTES`].
    #[error("{classes} classes would take {gigabytes} GB on this log, and the limit is 16 GB")]
    TooLarge {
        /// The number of classes.
        classes: usize,
        /// The memory that they need.
        gigabytes: u64,
    },
    /// The selection could not be estimated.
    #[error(transparent)]
    Selection(absentia_selection::Error),
    /// The fit was stopped through its [`Control`].
    #[error("cancelled")]
    Cancelled,
}

impl From<absentia_numeric::Cancelled> for Error {
    fn from(_: absentia_numeric::Cancelled) -> Self {
        Self::Cancelled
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
