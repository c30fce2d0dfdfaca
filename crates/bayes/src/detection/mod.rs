//! What a gap says about its value.

mod curve;
mod fit;
mod newton;
mod screen;

pub use curve::Detection;
pub(crate) use curve::{Belief, Curve, Limit};
pub(crate) use fit::{CurveFit, Hints};
pub(crate) use newton::Evidence;
pub(crate) use screen::Screen;
