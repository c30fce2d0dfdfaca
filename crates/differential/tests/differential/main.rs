//! The tests between groups, against simulated truth and textbook formulas.

mod calibration;
mod designs;
mod gaps;

use absentia_differential::{Comparison, Control, Design, Estimate, Factor, Matrix, Settings};
use absentia_eval::simulate::StudySimulation;
use absentia_numeric::random::uniform_at;

fn compare(table: &Matrix, design: &Design) -> Comparison {
    Comparison::fit(table, design, &Settings::default(), &Control::default()).unwrap()
}

fn estimate(comparison: &Comparison, row: usize) -> Estimate {
    comparison.contrasts[0].features[row].estimate.unwrap()
}

/// A standard normal variable that depends on its arguments alone.
fn normal(seed: u64, at: usize) -> f64 {
    let [radius, angle] = [0, 1].map(|part| uniform_at(seed, 2 * at as u64 + part));
    (-2.0 * (1.0 - radius).ln()).sqrt() * (std::f64::consts::TAU * angle).cos()
}

/// A table of `cell(row, column)` around levels of about 22, with noise of 0.3 in every sample.
fn table(rows: usize, columns: usize, cell: impl Fn(usize, usize) -> f64) -> Matrix {
    let value = |at| 22.0 + 2.0 * normal(1, at / columns) + 0.3 * normal(2, at) + cell(at / columns, at % columns);
    Matrix::new(rows, columns, (0..rows * columns).map(value).collect()).unwrap()
}

/// Group A and then group B, with so many samples each.
fn two_groups(each: usize) -> Design {
    Design::new(2 * each).with_group(Factor::new("group", (0..2 * each).map(|at| ["A", "B"][at / each]))).unwrap()
}

fn study() -> StudySimulation {
    StudySimulation::default().with_rows(1500).with_missing(0.2)
}
