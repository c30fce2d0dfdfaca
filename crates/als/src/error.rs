//! Why a model could not be fitted or loaded.

use absentia_numeric::{Cancelled, SettingError};

/// Why a model could not be fitted or loaded.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The log has no ratings.
    #[error("there are no ratings")]
    Empty,
    /// A setting is out of its range.
    #[error(transparent)]
    Setting(#[from] SettingError),
    /// A saved model contradicts itself.
    #[error("the model is damaged: its parts differ in size")]
    Damaged,
    /// The fit was cancelled.
    #[error("cancelled")]
    Cancelled,
}

impl From<Cancelled> for Error {
    fn from(_: Cancelled) -> Self {
        Self::Cancelled
    }
}
