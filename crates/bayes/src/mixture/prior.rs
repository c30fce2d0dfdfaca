//! The prior on a cluster's covariance.
//!
//! The covariance Σ is drawn towards a centre T with the weight of κ rows: the penalty is κ times the
//! divergence of N(0, Σ) from N(0, T). The centre is a sum of the table's pooled covariance and the
//! parts of the two-way factor model, in amounts that each cluster learns.

use crate::factors::Factors;
use crate::lanes::Coefficients;
use crate::symmetric::entries;

/// The parts of the centre: the pooled covariance, the factors, column noise, row noise and level.
pub(super) const PARTS: usize = 5;

/// What the clusters are drawn towards.
pub(crate) struct Prior {
    pub(super) mean: Vec<f32>,
    pub(super) parts: [Vec<f32>; PARTS],
    /// From the amounts of the parts to the centre.
    pub(super) to_centre: Coefficients,
    /// From a matrix to its inner product with each part.
    pub(super) to_overlaps: Coefficients,
}

impl Prior {
    /// The prior of a single cluster, for which the factor model's variances stand in as the pooled covariance.
    pub fn from_factors(model: &Factors) -> Self {
        let (columns, rank) = (model.columns(), model.rank);
        let shared = |i, j| (0..rank).map(|k| model.column(i)[k] * model.column(j)[k]).sum::<f32>();
        let full = |entry: &dyn Fn(usize, usize) -> f32| entries(columns).map(|(i, j)| entry(i, j)).collect();
        let diagonal = |entry: &dyn Fn(usize) -> f32| full(&|i, j| if i == j { entry(i) } else { 0.0 });
        let parts = [
            diagonal(&|i| shared(i, i) + model.column_noise[i] + model.row_noise),
            full(&shared),
            diagonal(&|i| model.column_noise[i]),
            diagonal(&|_| model.row_noise),
            full(&|_, _| model.level_variance),
        ];
        Self::new((0..columns).map(|i| model.column(i)[rank]).collect(), parts)
    }

    /// This prior with another mean and pooled covariance.
    pub(super) fn replace(&self, mean: Vec<f32>, covariance: Vec<f32>) -> Self {
        let mut parts = self.parts.clone();
        parts[0] = covariance;
        Self::new(mean, parts)
    }

    fn new(mean: Vec<f32>, parts: [Vec<f32>; PARTS]) -> Self {
        let copies: Vec<f32> = entries(mean.len()).map(|(i, j)| if i == j { 1.0 } else { 2.0 }).collect();
        Self {
            to_centre: Coefficients::new(copies.len(), PARTS, |entry, part| parts[part][entry]),
            to_overlaps: Coefficients::new(PARTS, copies.len(), |part, at| copies[at] * parts[part][at]),
            mean,
            parts,
        }
    }
}
