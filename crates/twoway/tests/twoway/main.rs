//! The public API against simulated truth, nalgebra's SVD and the imputer contract.

mod contract;
mod recovery;
mod weighted;

use absentia_numeric::random::rng;
use absentia_twoway::nalgebra::DMatrix;
use absentia_twoway::{Control, Method, TwoWay, TwoWaySettings};
use rand::RngExt;
use rand_distr::StandardNormal;

const METHODS: [Method; 5] = [Method::Svd, Method::Ppca, Method::Fa, Method::FaColumns, Method::TwoWay];

fn normal(rows: usize, columns: usize, seed: u64) -> DMatrix<f64> {
    let mut rng = rng(seed, 0);
    DMatrix::from_fn(rows, columns, |_, _| rng.sample(StandardNormal))
}

fn low_rank(rows: usize, columns: usize, rank: usize, seed: u64) -> DMatrix<f64> {
    normal(rows, rank, seed) * normal(rank, columns, seed + 100)
}

fn settings(method: Method, rank: usize) -> TwoWaySettings {
    TwoWaySettings::default().with_method(method).with_rank(rank)
}

fn fit(table: &DMatrix<f64>, settings: &TwoWaySettings) -> TwoWay {
    TwoWay::fit_dense(table, settings, &Control::default()).unwrap()
}

/// The best approximation of this rank, by nalgebra.
fn truncated(table: &DMatrix<f64>, rank: usize) -> DMatrix<f64> {
    let mut svd = table.clone().svd(true, true);
    svd.singular_values.as_mut_slice()[rank..].fill(0.0);
    svd.recompose().unwrap()
}
