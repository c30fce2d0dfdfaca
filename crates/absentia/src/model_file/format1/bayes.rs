//! The Bayesian imputer in format 1.

use super::{Packed, Trace};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub(super) struct Bayes {
    frame: Frame,
    ensemble: Ensemble,
    memory: Memory,
    trace: Trace,
}

#[derive(Serialize, Deserialize)]
struct Frame {
    turned: bool,
    overall: Unit,
    columns: Vec<Unit>,
}

#[derive(Serialize, Deserialize)]
struct Unit {
    centre: f64,
    scale: f64,
}

#[derive(Serialize, Deserialize)]
struct Ensemble {
    factors: Factors,
    panels: Vec<Panel>,
    weights: Vec<f32>,
    curve: Option<Curve>,
    inflation: f32,
}

#[derive(Serialize, Deserialize)]
struct Factors {
    rank: usize,
    loadings: Packed<f32>,
    uncertainty: Packed<f32>,
    column_noise: Packed<f32>,
    row_noise: f32,
    level_variance: f32,
}

/// Sixteen clusters. In each vector the cluster is the index that runs fastest.
#[derive(Serialize, Deserialize)]
struct Panel {
    mixture: bool,
    means: Packed<f32>,
    precisions: Packed<f32>,
    offsets: [f32; 16],
    votes: Packed<f32>,
}

#[derive(Serialize, Deserialize)]
struct Curve {
    shared: [f64; 3],
    spread: [f64; 2],
    departures: Vec<[f64; 2]>,
    units: Vec<Unit>,
    relative: bool,
}

#[derive(Serialize, Deserialize)]
struct Memory {
    scores: Scores,
    table: Option<Table>,
}

#[derive(Serialize, Deserialize)]
struct Scores {
    means: Packed<f32>,
    variances: Packed<f32>,
    noise: Packed<f32>,
}

/// The standardised table, with 1e30 in its gaps and 3e30 where nothing was measured.
#[derive(Serialize, Deserialize)]
struct Table {
    columns: usize,
    values: Packed<f32>,
}
