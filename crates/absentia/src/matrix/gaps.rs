//! Whether gaps look random, judged without a model.

use super::Matrix;
use crate::words::percent;
use absentia_numeric::stats::{mean, mean_variance};
use serde::Serialize;

const BANDS: usize = 10;

/// Features of about the same level.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Band {
    /// The mean of their observed values, on the modelled scale.
    pub level: f64,
    /// The share of their cells that is observed.
    pub observed: f64,
}

/// How the gaps relate to the level of their features.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct GapPattern {
    /// Up to ten equal groups of features, faintest first.
    pub bands: Vec<Band>,
    /// Whether faint features have clearly more gaps: the rank of a feature's mean and its observed
    /// share correlate by over three standard errors, and the faintest third has at least one and a
    /// half times the gaps of the brightest.
    pub detection_limit: bool,
    #[serde(skip)]
    gaps_by_third: [f64; 2],
}

impl GapPattern {
    /// The pattern of a table on its modelled scale. Empty rows and columns do not count.
    pub(super) fn of(table: &Matrix) -> Self {
        let (in_rows, in_columns) = table.observed_counts();
        let width = in_columns.iter().filter(|&&count| count > 0).count() as f64;
        let features = table.row_means().into_iter().zip(in_rows).filter(|&(_, count)| count > 0);
        let mut features: Vec<Band> =
            features.map(|(level, count)| Band { level, observed: count as f64 / width }).collect();
        features.sort_by(|a, b| a.level.total_cmp(&b.level));
        let average = |group: &[Band]| Band {
            level: mean(group.iter().map(|band| band.level)).unwrap_or(0.0),
            observed: mean(group.iter().map(|band| band.observed)).unwrap_or(1.0),
        };
        let (count, third) = (features.len() as f64, features.len().div_ceil(3));
        let gaps_by_third =
            [&features[..third], &features[features.len() - third..]].map(|group| 1.0 - average(group).observed);
        let (centre, variance) = mean_variance(features.iter().map(|band| band.observed)).unwrap_or_default();
        let trend: f64 = features
            .iter()
            .enumerate()
            .map(|(rank, band)| ((rank as f64 + 0.5) / count - 0.5) * (band.observed - centre))
            .sum();
        Self {
            bands: features.chunks(features.len().div_ceil(BANDS).max(1)).map(average).collect(),
            detection_limit: trend > 3.0 * (count * variance / 12.0).sqrt()
                && gaps_by_third[0] > 1.5 * gaps_by_third[1],
            gaps_by_third,
        }
    }

    pub(super) fn summary(&self) -> String {
        let [faint, bright] = self.gaps_by_third.map(percent);
        let verdict = match self.gaps_by_third {
            _ if self.detection_limit => "like a detection limit",
            [faint, bright] if bright > 2.0 * faint + 0.05 => "commoner among high values, which no method here models",
            _ => "random, or at least unrelated to a feature's level",
        };
        format!(
            "Gaps look {verdict}: {faint} of cells are missing in the faintest third of the features, and {bright} in the brightest."
        )
    }
}
