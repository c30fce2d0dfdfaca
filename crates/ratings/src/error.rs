//! What can be wrong with ratings.

/// Why ratings could not be built, split or combined.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// There is not one rating.
    #[error("there are no ratings")]
    Empty,
    /// A rating is NaN, infinite or beyond [`Ratings::MAX_VALUE`](crate::Ratings::MAX_VALUE).
    #[error("{0} is not a usable rating: ratings are finite and at most 1e9 in size")]
    BadValue(f64),
    /// More ratings, ids or bytes of ids than the 32-bit indices can address.
    #[error("there are more than 4 billion {0}")]
    TooMany(&'static str),
    /// A split by time was asked of a log without times.
    #[error("a split by time needs a timestamp on every rating")]
    NoTimes,
    /// The time at which to split a log leaves one side empty.
    #[error("the log has no ratings before that date, or none from it on")]
    OutsideTimes,
    /// A survey was given with a log of clicks, or holds only clicks itself.
    #[error("a survey needs ratings, both in it and in the log, and clicks have none")]
    Clicks,
    /// A survey or history does not use the scale of the log.
    #[error("these ratings are on another scale ({found}) than the log ({expected})")]
    OtherScale {
        /// The scale of the log.
        expected: String,
        /// The scale of the other ratings.
        found: String,
    },
    /// A survey or list has no user, or no item, in common with the log.
    #[error("no {kind} id here is in the log: this has `{found}` where the log has ids like `{expected}`")]
    NoSharedId {
        /// `user` or `item`.
        kind: &'static str,
        /// An id from the log.
        expected: String,
        /// An id from the other ratings.
        found: String,
    },
    /// Saved or hand-made storage contradicts itself.
    #[error("inconsistent ratings: {0}")]
    Inconsistent(&'static str),
}
