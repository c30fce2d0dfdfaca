//! Why a fit can fail.

/// Why a model could not be fitted or loaded.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The table cannot be used.
    #[error(transparent)]
    Table(#[from] absentia_matrix::Error),
    /// A setting is out of range.
    #[error(transparent)]
    Setting(#[from] absentia_numeric::SettingError),
    /// The weights do not suit the values.
    #[error("the weights must {0}")]
    Weights(&'static str),
    /// A saved model does not hold together.
    #[error("the model's shapes or numbers are inconsistent")]
    Damaged,
    /// The fit was cancelled.
    #[error(transparent)]
    Cancelled(#[from] absentia_numeric::Cancelled),
}
