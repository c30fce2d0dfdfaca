//! The jobs, from data in memory to results.

mod comparing;
mod model_file;
mod ratings;
mod tables;

use absentia::matrix::{Matrix, MatrixSimulation};
use absentia::ratings::{RatingsSimulation, SimulatedRatings};

fn people() -> SimulatedRatings {
    let simulation =
        RatingsSimulation::default().with_users(300).with_items(60).with_ratings(3000).with_survey_share(0.1);
    simulation.run().unwrap()
}

/// Log2 intensities of 300 features by 12 samples, with a tenth hidden, and the same without gaps.
fn measurements() -> (Matrix, Matrix) {
    let data = MatrixSimulation::default().with_rows(300).with_columns(12).with_noise_ratio(0.01).run().unwrap();
    let [mut input, mut truth] = [data.input, data.truth].map(|table| table.map(|value| 20.0 + value / 6.0));
    for table in [&mut input, &mut truth] {
        table.values_mut().iter_mut().enumerate().for_each(|(at, cell)| *cell += (at / 12) as f64 / 40.0);
    }
    (input, truth)
}
