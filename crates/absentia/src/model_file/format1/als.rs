//! The ALS engine in format 1.

use super::Packed;
use serde::{Deserialize, Serialize, Serializer};

/// Rows of numbers, one after another.
#[derive(Serialize, Deserialize)]
pub(super) struct Table {
    pub width: usize,
    pub values: Packed<f32>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Standard {
    centre: f64,
    spread: f64,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Als {
    #[serde(serialize_with = "by_name")]
    sides: [Side; 2],
    biased: bool,
    learns_bias_penalties: bool,
    unrated: Option<Unrated>,
    noise: f32,
    sweeps: usize,
}

#[derive(Serialize, Deserialize)]
struct Side {
    factors: Table,
    variances: Option<Table>,
    penalties: Packed<f32>,
    loadings: Option<Table>,
}

#[derive(Serialize, Deserialize)]
struct Unrated {
    weight: f64,
    value: f64,
}

/// Names the users' and the items' halves of a pair.
pub(super) fn by_name<T: Serialize, S: Serializer>([users, items]: &[T; 2], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map([("users", users), ("items", items)])
}
