//! What the gaps look like.

use super::{Matrix, Model};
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
    pub commoner_in_faint_features: bool,
    /// Whether low values go missing more often, as the model found. Without its verdict, this is
    /// whether faint features have more gaps.
    pub detection_limit: bool,
    /// The number of batches from which features are lost whole, or 1.
    pub batches: usize,
    /// The share of gaps in the faintest and the brightest third, if the features are in one unit.
    #[serde(skip)]
    gaps_by_third: Option<[f64; 2]>,
}

impl GapPattern {
    /// The pattern of a table on its modelled scale. Empty rows and columns do not count.
    pub(super) fn of(table: &Matrix, one_unit: bool, model: Option<&Model>) -> Self {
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
        let faint =
            one_unit && trend > 3.0 * (count * variance / 12.0).sqrt() && gaps_by_third[0] > 1.5 * gaps_by_third[1];
        let judge = model.filter(|model| model.has_judged_gaps() || model.detection().is_some());
        Self {
            bands: features.chunks(features.len().div_ceil(BANDS).max(1)).map(average).collect(),
            commoner_in_faint_features: faint,
            detection_limit: judge.map_or(faint, |model| model.detection().is_some()),
            batches: model.and_then(|model| model.fitted.bayes()).map_or(1, |bayes| bayes.batches()),
            gaps_by_third: one_unit.then_some(gaps_by_third),
        }
    }

    pub(super) fn summary(&self) -> Vec<String> {
        let verdict = match (self.detection_limit, self.commoner_in_faint_features, self.gaps_by_third) {
            (true, true, _) => "like a detection limit",
            (true, false, _) => "commoner at each feature's own low values, whatever its level",
            (false, true, _) => "commoner in faint features, with no sign of a detection limit",
            (_, _, Some([faint, bright])) if bright > 2.0 * faint + 0.05 => "commoner in bright features",
            (_, _, Some([faint, bright])) if faint > 1.5 * bright + 0.01 => {
                "commoner in faint features, though chance could explain it"
            }
            _ => "random, or at least unrelated to a feature's level",
        };
        let figures = self.gaps_by_third.map_or(String::new(), |thirds| {
            let [faint, bright] = thirds.map(percent);
            format!(
                ": {faint} of cells are missing in the faintest third of the features, and {bright} in the brightest"
            )
        });
        let batches = (self.batches > 1).then(|| {
            format!(
                "The samples are in {} batches. A feature that a whole batch lost is not taken to be low there.",
                self.batches
            )
        });
        [format!("Gaps look {verdict}{figures}.")].into_iter().chain(batches).collect()
    }
}
