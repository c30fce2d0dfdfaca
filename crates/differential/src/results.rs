//! What a comparison finds.

use crate::{Factor, Matrix};
use serde::Serialize;

/// The tests of every feature of a table, and what was learned about its samples on the way.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Comparison {
    /// The pairs of groups that were tested.
    pub contrasts: Vec<Contrast>,
    /// With more than two groups, each feature's test of any difference among them all.
    pub any_difference: Option<Vec<Option<AnyDifference>>>,
    /// The positions of the samples that have a value. The fields below are about these alone.
    pub samples: Vec<usize>,
    /// The table as it was tested: normalised, without labels, and with the cells of lost batches [`Matrix::UNMEASURED`].
    pub table: Matrix,
    /// What was subtracted from each sample, unless the table was not normalised.
    pub offsets: Option<Vec<f64>>,
    /// Each sample's precision relative to the others'. Their geometric mean is 1.
    pub weights: Vec<f64>,
    /// The number of hidden factors, shared by many features, for which the tests were adjusted.
    pub factors: usize,
    /// The degrees of freedom that the other features add to each feature's variance (d₀).
    pub prior_df: f64,
    /// The batches that the gaps reveal, if features go missing by batch.
    pub found_batches: Option<FoundBatches>,
}

/// Sets of samples from which features go missing together, as they do from a TMT plex.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct FoundBatches {
    /// Each sample's batch.
    pub batches: Factor,
    /// Whether the design has no batches, and these took their place in the model.
    pub adjusted: bool,
}

/// One group, B, against another, A.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Contrast {
    /// The group of interest.
    pub b: String,
    /// The reference.
    pub a: String,
    /// The outcome for each feature, in the table's order.
    pub features: Vec<Outcome>,
}

impl Contrast {
    /// The rows that could be tested.
    pub fn estimates(&self) -> impl Iterator<Item = (usize, &Estimate)> + Clone {
        self.features.iter().enumerate().filter_map(|(row, outcome)| Some((row, outcome.estimate.as_ref().ok()?)))
    }

    /// The rows that changed, at this false discovery rate.
    pub fn discoveries(&self, rate: f64) -> impl Iterator<Item = (usize, &Estimate)> + Clone {
        self.estimates().filter(move |(_, estimate)| estimate.q <= rate)
    }
}

/// One feature in one contrast.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Outcome {
    /// The number of its values in group A.
    pub observed_a: usize,
    /// The number in group B.
    pub observed_b: usize,
    /// Its test, or the reason why there is none.
    pub estimate: Result<Estimate, Untested>,
}

/// The change of one feature from group A to group B.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Estimate {
    /// B minus A, on the table's scale.
    pub effect: f64,
    /// Its standard error.
    pub se: f64,
    /// The lower end of its 95% interval.
    pub low: f64,
    /// The upper end.
    pub high: f64,
    /// The two-sided p-value.
    pub p: f64,
    /// The estimated false discovery rate of the shortest list of this contrast that has the feature.
    pub q: f64,
    /// Whether one group has no value: B if the effect is negative, and A otherwise. The effect is then
    /// about the least that would explain the gaps, and the true one may be any larger.
    pub absent: bool,
}

/// Why a feature has no test.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Untested {
    /// Neither group has a value.
    #[error("not observed in either group")]
    NeverObserved,
    /// The two groups have one value between them.
    #[error("observed only once")]
    ObservedOnce,
    /// One group has no value, but only because the feature was lost from whole batches.
    #[error("lost with a whole batch")]
    LostBatch,
    /// Among the samples with a value, the groups are confounded with a batch or a covariate.
    #[error("confounded where observed")]
    Confounded,
    /// No feature has replicate values, so the noise is unknown.
    #[error("no replicate values")]
    NoReplicates,
}

/// The test of whether a feature is the same in all groups.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[non_exhaustive]
pub struct AnyDifference {
    /// The p-value.
    pub p: f64,
    /// The estimated false discovery rate.
    pub q: f64,
}
