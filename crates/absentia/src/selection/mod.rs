//! Jobs about who chose to rate: fair averages, propensities and corrected scores.

mod averages;
mod bias;
mod scoring;
mod study;

pub use absentia_selection::{Eligible, Reason, Selection, Shape};
pub use averages::{Averages, ItemAverage};
pub use bias::Bias;
pub(crate) use bias::survey_margin;
pub use scoring::{MetricScore, Scoring};
pub use study::{Propensities, Study};
