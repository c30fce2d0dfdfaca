//! The factor model: y = level of the row + mean of the column + u · v + two-way noise.
//!
//! The posterior is variational: a full normal over each row's factors u and level, and independent
//! normals over the loadings v and the column means.

mod approximate;
mod approximate_columns;
mod block;
mod conjugate;
mod exact;
mod fit;
mod posterior;
mod predictor;
mod prepared;
mod realign;
#[cfg(test)]
mod reference;
mod sums;

pub(crate) use fit::FactorFit;
pub(crate) use predictor::FactorPredictor;

use crate::detection::Limit;
use absentia_numeric::leverage::private_variances;
use absentia_numeric::packed;
use absentia_numeric::stats::median;
use serde::{Deserialize, Serialize};

/// The weight, in cells, of the prior on a row's noise variance.
const NOISE_DOF: f32 = 4.0;
/// The degrees of freedom of a row's factors, which share a scale τ.
const FACTOR_DOF: f32 = 4.0;
/// The least noise variance, which is what single precision can resolve.
const LEAST_NOISE: f32 = 1e-7;

/// What the columns contribute.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Factors {
    pub rank: usize,
    /// For each column, its loadings and then its mean.
    #[serde(with = "packed")]
    pub loadings: Vec<f32>,
    /// Their posterior variances.
    #[serde(with = "packed")]
    pub loading_variances: Vec<f32>,
    #[serde(with = "packed")]
    pub column_noise: Vec<f32>,
    /// The centre of the prior on a row's noise variance.
    pub row_noise: f32,
    /// The prior variance of a row's level.
    pub level_variance: f32,
    /// Whether rows are inferred with approximate covariances, which a high rank makes much the faster.
    #[serde(default)]
    pub approximate: bool,
}

/// What the rows contribute.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Scores {
    /// For each row, its factors and then its level.
    #[serde(with = "packed")]
    pub means: Vec<f32>,
    /// Their posterior variances.
    #[serde(with = "packed")]
    pub variances: Vec<f32>,
    #[serde(with = "packed")]
    pub noise: Vec<f32>,
}

impl Factors {
    pub fn columns(&self) -> usize {
        self.column_noise.len()
    }

    /// The loadings and then the mean of a column.
    pub fn column(&self, column: usize) -> &[f32] {
        &self.loadings[column * (self.rank + 1)..][..=self.rank]
    }

    /// One of a column's loadings, which are extended by a 1 that carries the row's level.
    #[inline(always)]
    fn loading(&self, column: usize, k: usize) -> f32 {
        if k == self.rank { 1.0 } else { self.loadings[column * (self.rank + 1) + k] }
    }

    /// The variance of one of a column's loadings, or of its mean.
    #[inline(always)]
    fn loading_variance(&self, column: usize, k: usize) -> f32 {
        self.loading_variances[column * (self.rank + 1) + k]
    }

    /// The noise variance of each column, with any factor that serves it alone, for rows whose own
    /// is about `row_noise`.
    pub fn unshared_variances(&self, row_noise: f64) -> Vec<f64> {
        let own = self.column_noise.iter().map(|&own| f64::from(own));
        let loading =
            |column, k| if k < self.rank { self.column(column)[k] } else { self.level_variance.sqrt() }.into();
        let whole: Vec<f64> = own.clone().map(|own| own + row_noise).collect();
        own.zip(private_variances(self.rank + 1, loading, &whole)).map(|(own, private)| own + private).collect()
    }

    /// The noise variance of a typical cell.
    pub fn typical_noise(&self) -> f64 {
        median(self.column_noise.iter().map(|&own| f64::from(own + self.row_noise))).unwrap_or(0.0)
    }

    /// Readies the model for rows that are cut off at `limits`, if there are any.
    pub fn prepare<'a>(&'a self, limits: &'a [Limit]) -> FactorPredictor<'a> {
        FactorPredictor::new(self, limits)
    }

    pub fn is_valid(&self, columns: usize) -> bool {
        let positive = |x: &f32| x.is_normal() && *x > 0.0;
        self.rank <= crate::MAX_RANK
            && self.columns() == columns
            && [&self.loadings, &self.loading_variances].map(Vec::len) == [columns * (self.rank + 1); 2]
            && (self.column_noise.iter().chain([&self.row_noise, &self.level_variance])).all(positive)
    }
}

impl Scores {
    pub fn append(mut self, other: Self) -> Self {
        self.means.extend(other.means);
        self.variances.extend(other.variances);
        self.noise.extend(other.noise);
        self
    }

    /// The scores with each row moved to its entry of `places`.
    pub fn placed(&self, places: &[usize]) -> Self {
        let place = |values: &[f32]| {
            let (width, mut placed) = (values.len() / places.len(), vec![0.0; values.len()]);
            for (own, place) in values.chunks_exact(width).zip(places) {
                placed[place * width..][..width].copy_from_slice(own);
            }
            placed
        };
        Self { means: place(&self.means), variances: place(&self.variances), noise: place(&self.noise) }
    }
}
