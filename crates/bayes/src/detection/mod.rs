//! What a gap says about its value.

mod curve;
mod fit;
mod newton;
mod screen;

pub use curve::Detection;
pub(crate) use curve::{Belief, Curve, Limit, Limits};
pub(crate) use fit::{CurveFit, Evidences, Hints};
pub(crate) use newton::Evidence;
pub(crate) use screen::Screen;
