//! Seeded data whose truth is known.

mod matrix;
mod ratings;
mod study;

pub use matrix::{MatrixSimulation, SimulatedMatrix};
pub use ratings::{Choice, RatingsSimulation, SimulatedRatings};
pub use study::{SimulatedStudy, StudySimulation};

use absentia_numeric::random::Rng;
use rand::RngExt;

fn normal(rng: &mut Rng) -> f64 {
    rng.sample(rand_distr::StandardNormal)
}

fn require(condition: bool, otherwise: &'static str) -> Result<(), crate::Error> {
    condition.then_some(()).ok_or(crate::Error::Setting(otherwise))
}
