//! Jobs about who chose to rate.

mod bias;

pub use absentia_selection::{Eligible, Reason, Selection, Shape};
pub use bias::Bias;
pub(crate) use bias::survey_margin;
