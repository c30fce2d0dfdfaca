//! The Bayesian imputer in format 1. Its parameters carry over, so it answers as it did.

use super::{Packed, Trace};
use serde::{Deserialize, Serialize, Serializer};

#[derive(Serialize, Deserialize)]
pub(super) struct Bayes {
    frame: Frame,
    #[serde(rename = "stack")]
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

#[derive(Clone, Serialize, Deserialize)]
struct Unit {
    centre: f64,
    scale: f64,
}

#[derive(Serialize, Deserialize)]
struct Ensemble {
    factors: Factors,
    #[serde(rename = "mixtures")]
    panels: Vec<Panel>,
    weights: Vec<f32>,
    curve: Option<Curve>,
    inflation: f32,
}

#[derive(Serialize, Deserialize)]
struct Factors {
    rank: usize,
    loadings: Packed<f32>,
    #[serde(rename = "loading_variances")]
    uncertainty: Packed<f32>,
    column_noise: Packed<f32>,
    row_noise: f32,
    level_variance: f32,
}

/// Sixteen clusters. In each vector the cluster is the index that runs fastest.
#[derive(Serialize, Deserialize)]
struct Panel {
    #[serde(rename = "clustered")]
    mixture: bool,
    #[serde(serialize_with = "by_cluster")]
    means: Packed<f32>,
    #[serde(serialize_with = "by_cluster")]
    precisions: Packed<f32>,
    #[serde(rename = "ln_normalisers")]
    offsets: [f32; 16],
    #[serde(rename = "column_weights", serialize_with = "by_cluster")]
    votes: Packed<f32>,
}

fn by_cluster<S: Serializer>(values: &Packed<f32>, serializer: S) -> Result<S::Ok, S::Error> {
    Packed((0..16).flat_map(|cluster| values.0.iter().skip(cluster).step_by(16)).copied().collect())
        .serialize(serializer)
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(into = "PlainLimit")]
struct Curve {
    shared: [f64; 3],
    spread: [f64; 2],
    departures: Vec<[f64; 2]>,
    units: Vec<Unit>,
    relative: bool,
}

/// Today's curve, as a plain limit that knows no outliers.
#[derive(Serialize)]
struct PlainLimit {
    intercept: f64,
    loss_logit: f64,
    value_slope: f64,
    level_slope: f64,
    slope_error: f64,
    outlier_share: f64,
    departure_variances: [f64; 2],
    departures: Vec<[f64; 2]>,
    units: Vec<Unit>,
    /// Plays no part without a slope in the level.
    turned: bool,
    relative: bool,
}

impl From<Curve> for PlainLimit {
    fn from(
        Curve { shared: [intercept, loss_logit, value_slope], spread, departures, units, relative }: Curve,
    ) -> Self {
        Self {
            intercept,
            loss_logit,
            value_slope,
            level_slope: 0.0,
            slope_error: 0.0,
            outlier_share: 0.0,
            departure_variances: spread,
            departures,
            units,
            turned: false,
            relative,
        }
    }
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
