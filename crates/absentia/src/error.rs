//! The one error of every job.

use absentia_io::{Hint, Message};

/// Why a job failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An option is wrong whatever the data holds.
    #[error("{0}")]
    Usage(String),
    /// The data cannot be used.
    #[error("{0}")]
    Data(String),
    /// The data cannot be used as it is, and the message suggests an option that would settle it.
    #[error("{0}")]
    Unclear(Message),
    /// A file could not be read or written.
    #[error(transparent)]
    Io(absentia_io::Error),
    /// The job was stopped through its [`Control`](crate::Control).
    #[error("cancelled")]
    Cancelled,
}

impl Error {
    /// Puts the name of the data at fault, such as its file, in front of an error about data.
    #[must_use]
    pub fn about(self, name: impl std::fmt::Display) -> Self {
        match self {
            Self::Data(cause) => Self::Data(format!("{name}: {cause}")),
            Self::Unclear(cause) => Self::Unclear(Message::from(format!("{name}: ")).then(cause)),
            other => other,
        }
    }

    /// The message, with each option that it suggests spelled by `spell`.
    pub fn worded(&self, spell: impl Fn(&Hint) -> String) -> String {
        match self {
            Self::Io(error) => error.worded(spell),
            Self::Unclear(cause) => cause.worded(spell),
            other => other.to_string(),
        }
    }
}

impl From<absentia_numeric::Cancelled> for Error {
    fn from(_: absentia_numeric::Cancelled) -> Self {
        Self::Cancelled
    }
}

/// Sorts another crate's errors into usage, cancellation and, for the rest, bad data.
macro_rules! sort_errors {
    ($($source:ident { $(usage: $usage:pat,)? $(cancelled: $cancelled:pat,)? })*) => {$(
        impl From<$source::Error> for Error {
            fn from(error: $source::Error) -> Self {
                #[allow(unused_imports)]
                use $source::Error::*;
                match error {
                    $($usage => Self::Usage(error.to_string()),)?
                    $($cancelled => Self::Cancelled,)?
                    _ => Self::Data(error.to_string()),
                }
            }
        }
    )*};
}

sort_errors! {
    absentia_ratings {}
    absentia_matrix { usage: Unsupported(_), cancelled: Cancelled(_), }
    absentia_eval { usage: Setting(_), cancelled: Cancelled(_), }
    absentia_selection { cancelled: Cancelled, }
    absentia_mixture { usage: Setting(_) | TooLarge { .. }, cancelled: Cancelled, }
    absentia_baselines { usage: Setting(_), cancelled: Cancelled, }
    absentia_exposure { usage: Factors(absentia_baselines::Error::Setting(_)), cancelled: Cancelled, }
    absentia_twoway { usage: Setting(_), cancelled: Cancelled(_), }
    absentia_bayes { usage: Setting(_), cancelled: Cancelled(_), }
}

impl From<absentia_io::Error> for Error {
    fn from(error: absentia_io::Error) -> Self {
        match error {
            absentia_io::Error::Usage(cause) => Self::Usage(cause),
            other => Self::Io(other),
        }
    }
}
