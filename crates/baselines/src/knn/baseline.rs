//! What item KNN centres the ratings on.

use crate::Biases;
use absentia_numeric::stats::mean;
use absentia_ratings::{RatingModel, Ratings, Row, Trace};
use serde::{Deserialize, Serialize};

/// The prediction for a user who rated no neighbour.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Baseline {
    Biases(Biases),
    UserMeans { log: Ratings, mean: f64, trace: Trace },
}

impl Baseline {
    pub fn log(&self) -> &Ratings {
        match self {
            Self::Biases(biases) => biases.log(),
            Self::UserMeans { log, .. } => log,
        }
    }

    pub fn trace(&self) -> &Trace {
        match self {
            Self::Biases(biases) => biases.trace(),
            Self::UserMeans { trace, .. } => trace,
        }
    }

    /// The baseline of someone with these ratings, for an average item.
    pub fn level(&self, ratings: Row<'_>) -> f64 {
        match self {
            Self::Biases(biases) => biases.mean() + f64::from(biases.user_bias(ratings)),
            Self::UserMeans { mean: overall, .. } => mean(ratings.values.iter().map(|&x| x.into())).unwrap_or(*overall),
        }
    }

    /// What each item adds to that; empty if nothing.
    pub fn item_offsets(&self) -> &[f32] {
        match self {
            Self::Biases(biases) => biases.item_biases(),
            Self::UserMeans { .. } => &[],
        }
    }

    /// The ratings less their baselines, given the user's `level`.
    pub fn residuals<'a>(&'a self, ratings: Row<'a>, level: f64) -> impl Iterator<Item = f32> {
        let offsets = self.item_offsets();
        ratings
            .iter()
            .map(move |(item, value)| (f64::from(value) - level) as f32 - offsets.get(item as usize).unwrap_or(&0.0))
    }
}
