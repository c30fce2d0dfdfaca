//! Why a baseline could not be fitted or loaded.

use absentia_numeric::Cancelled;

/// Why a baseline could not be fitted or loaded.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The log has no ratings.
    #[error("there are no ratings")]
    Empty,
    /// A setting is out of its range.
    #[error("{name} must be {allowed}")]
    Setting {
        /// The setting.
        name: &'static str,
        /// What it may be.
        allowed: &'static str,
    },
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

impl Error {
    /// Refuses the setting `name` unless it is `sound`.
    pub(crate) fn unless(sound: bool, name: &'static str, allowed: &'static str) -> Result<(), Self> {
        sound.then_some(()).ok_or(Self::Setting { name, allowed })
    }

    /// Refuses a penalty or weight that is negative, not a number or huge.
    pub(crate) fn unless_in_range(name: &'static str, value: Option<f64>) -> Result<(), Self> {
        Self::unless(value.is_none_or(|value| (0.0..=1e9).contains(&value)), name, "from 0 to 1e9")
    }

    /// Refuses a stopping rule that cannot be followed.
    pub fn unless_stops(max_iter: Option<usize>, tol: Option<f64>) -> Result<(), Self> {
        Self::unless(max_iter != Some(0), "max_iter", "at least 1")?;
        Self::unless_in_range("tol", tol)
    }
}
