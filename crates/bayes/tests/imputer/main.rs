//! The imputer as its users meet it, on simulated tables whose truth is known.

mod accuracy;
mod awkward;
mod causes;
mod new_data;
mod proteomics;
mod settings;
mod uncertainty;
mod wide;

use absentia_bayes::{Bayes, BayesSettings, Control, Imputer, Matrix, Role};
use absentia_matrix::mask::{self, Masked};
use absentia_numeric::random::{self, Rng};
use proptest::test_runner::{Config, RngSeed};
use rand::RngExt;
use rand_distr::StandardNormal;

/// Property tests try the same cases in every run.
fn seeded(cases: u32) -> Config {
    Config { rng_seed: RngSeed::Fixed(1), ..Config::with_cases(cases) }
}

fn normal(rng: &mut Rng) -> f64 {
    rng.sample(StandardNormal)
}

fn normals(count: usize, rng: &mut Rng) -> Vec<f64> {
    (0..count).map(|_| normal(rng)).collect()
}

/// A table made row by row.
fn table(rows: usize, seed: u64, mut row: impl FnMut(usize, &mut Rng) -> Vec<f64>) -> Matrix {
    let mut rng = random::rng(seed, 0);
    let values: Vec<f64> = (0..rows).flat_map(|index| row(index, &mut rng)).collect();
    Matrix::new(rows, values.len() / rows, values).unwrap()
}

/// Like logged expression, with a tenth hidden: rows have levels and sizes of their own, and each
/// follows one of three patterns.
fn expression(rows: usize, columns: usize, seed: u64) -> Masked {
    let patterns = table(3, seed + 1000, |_, rng| normals(columns, rng));
    let whole = table(rows, seed, |row, rng| {
        let (level, size, strength) = (8.0 + normal(rng), (0.3 * normal(rng)).exp(), normal(rng));
        let cell = |pattern: &f64| level + size * (strength * pattern + 0.3 * normal(rng));
        patterns.row(row % 3).iter().map(cell).collect()
    });
    mask::at_random(&whole, 0.1, seed)
}

fn fit_with(table: &Matrix, settings: &BayesSettings) -> Bayes {
    Bayes::fit(table, settings, &Control::default()).unwrap()
}

fn fit(table: &Matrix) -> Bayes {
    fit_with(table, &BayesSettings::default())
}

fn fill(model: &Bayes, table: &Matrix) -> Matrix {
    model.fill(table, Role::Fitted, &Control::default()).unwrap()
}

fn draws(model: &Bayes, table: &Matrix, role: Role, count: u64) -> Vec<Matrix> {
    let draw = |seed| model.draw(table, role, seed, &Control::default()).unwrap();
    (0..count).map(draw).collect()
}

fn mean(values: impl IntoIterator<Item = f64>) -> f64 {
    absentia_numeric::stats::mean(values).unwrap()
}

fn rmse(filled: &Matrix, hidden: &[(usize, f64)]) -> f64 {
    mean(hidden.iter().map(|&(at, truth)| (filled.values()[at] - truth).powi(2))).sqrt()
}

fn error(masked: &Masked) -> f64 {
    rmse(&fill(&fit(&masked.table), &masked.table), &masked.hidden)
}

#[test]
fn meets_the_imputer_contract() {
    // Two restarts reach every part of the model, and keep the contract's many fits quick.
    let settings = BayesSettings::default().with_restarts(2);
    absentia_matrix::contract::check(|table| fit_with(table, &settings));
}

#[test]
fn meets_the_contract_with_clusters_and_a_detection_curve() {
    let settings = BayesSettings::default().with_restarts(1);
    let table = mask::low_first(&expression(400, 6, 1).table, 0.15, 1).table;
    let model = fit_with(&table, &settings);
    assert!(model.detection().is_some() && model.clusters() > 1);
    let answers = |model: &Bayes| {
        [Role::Fitted, Role::NewSamples].map(|role| draws(model, &table, role, 1).remove(0).into_values())
    };
    absentia_numeric::contract::check_reproducible(|| fit_with(&table, &settings), answers);
}
