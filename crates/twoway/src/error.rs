//! Why a fit can fail.

/// Why a model could not be fitted or loaded.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The table cannot be used.
    #[error(transparent)]
    Table(#[from] absentia_matrix::Error),
    /// The rank is zero, or more than the table or [`MAX_RANK`](crate::MAX_RANK) allows.
    #[error("the rank must be from 1 to {limit} for this table, not {rank}")]
    Rank {
        /// The rank asked for.
        rank: usize,
        /// The largest rank allowed.
        limit: usize,
    },
    /// A setting is out of range.
    #[error("{name} must be {expected}")]
    Setting {
        /// The setting.
        name: &'static str,
        /// What it may be.
        expected: &'static str,
    },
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
