//! The factor model: y = level of the row + mean of the column + u · v + two-way noise.
//!
//! The posterior is variational: a full normal over each row's factors u and level, and independent
//! normals over the loadings v and the column means.

mod block;
mod fit;
#[cfg(test)]
mod reference;
mod sums;

pub(crate) use fit::FactorFit;

use crate::detection::Limit;
use crate::lanes::{LANES, Lanes, at};
use crate::sampling::{correlated, heavy_tail, normal};
use crate::table::{Estimate, is_gap};
use absentia_numeric::leverage::private_variances;
use absentia_numeric::packed;
use absentia_numeric::random::Rng;
use absentia_numeric::stats::median;
use block::{Block, Posterior, Prepared};
use fearless_simd::{Level, dispatch};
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
        FactorPredictor(Prepared::new(self, limits))
    }

    pub fn is_valid(&self, columns: usize) -> bool {
        let positive = |x: &f32| x.is_normal() && *x > 0.0;
        self.rank <= crate::MAX_RANK
            && self.columns() == columns
            && [&self.loadings, &self.loading_variances].map(Vec::len) == [columns * (self.rank + 1); 2]
            && (self.column_noise.iter().chain([&self.row_noise, &self.level_variance])).all(positive)
    }
}

/// The factor model, ready to be asked about any rows.
pub(crate) struct FactorPredictor<'a>(Prepared<'a>);

impl FactorPredictor<'_> {
    /// Infers `rows` sixteen at a time, each on its own.
    fn each_block(&self, rows: &[f32], mut visit: impl FnMut(&[f32], &Block, &Posterior)) {
        let mut posterior = Posterior::new(&self.0);
        for rows in rows.chunks(LANES * self.0.model.columns()) {
            let mut block = Block::new(rows, self.0.model);
            dispatch!(Level::new(), simd => block.settle(simd, &self.0, &mut posterior));
            visit(rows, &block, &posterior);
        }
    }

    /// The estimate of each gap of `rows`, in order.
    pub fn estimate(&self, rows: &[f32]) -> Vec<Estimate> {
        let (columns, mut estimates) = (self.0.model.columns(), Vec::new());
        self.each_block(rows, |rows, block, posterior| {
            for (lane, row) in rows.chunks_exact(columns).enumerate() {
                let dof = block.noise_dof(lane);
                let gaps = (0..columns).filter(|&column| is_gap(row[column]));
                estimates.extend(gaps.map(|column| Estimate {
                    mean: posterior.cells[column].mean.0[lane],
                    variance: posterior.cells[column].variance.0[lane] * dof / (dof - 2.0),
                }));
            }
        });
        estimates
    }

    /// Loadings and column means drawn from their posterior.
    pub fn draw_loadings(&self, rng: &mut Rng) -> Vec<f32> {
        let known = self.0.model.loadings.iter().zip(&self.0.model.loading_variances);
        known.map(|(mean, variance)| mean + variance.abs().sqrt() * normal(rng)).collect()
    }

    /// A joint draw of the gaps of `rows` under the drawn `loadings`, spread out by `inflation`.
    pub fn draw(&self, rows: &[f32], loadings: &[f32], inflation: f32, rng: &mut Rng) -> Vec<f32> {
        let (model, mut drawn) = (self.0.model, Vec::new());
        let (columns, rank) = (model.columns(), model.rank);
        self.each_block(rows, |rows, block, posterior| {
            for (lane, row) in rows.chunks_exact(columns).enumerate() {
                let stretch = inflation * heavy_tail(block.noise_dof(lane), rng);
                let shift = correlated(rank + 1, |i, j| posterior.covariance[at(i, j)].0[lane], rng);
                for column in (0..columns).filter(|&column| is_gap(row[column])) {
                    let (cell, known) = (&posterior.cells[column], model.column(column));
                    let own = &loadings[column * (rank + 1)..][..=rank];
                    let term = |k: usize| own[k] * shift[k] + (own[k] - known[k]) * posterior.mean[k].0[lane];
                    let signal = (0..rank).map(term).sum::<f32>() + shift[rank] + own[rank] - known[rank];
                    let response = cell.response[lane];
                    let shared = posterior.spread[column][lane] + posterior.loading_variance[column][lane];
                    let noise = (cell.variance[lane] - response * response * shared).max(0.0);
                    let departure = response * signal + noise.sqrt() * normal(rng);
                    drawn.push(cell.mean.0[lane] + stretch * departure);
                }
            }
        });
        drawn
    }

    /// The factors and noise of each of `rows`.
    pub fn score(&self, rows: &[f32]) -> Scores {
        let (model, mut scores) = (self.0.model, Scores::default());
        self.each_block(rows, |rows, block, posterior| {
            for lane in 0..rows.len() / model.columns() {
                let own = |lanes: &Lanes| Some(lanes.0[lane]).filter(|x| x.is_finite()).unwrap_or(0.0);
                let variances = (0..=model.rank).map(|k| &posterior.covariance[at(k, k)]);
                scores.means.extend(posterior.mean.iter().map(own));
                scores.variances.extend(variances.map(own));
                scores.noise.push(own(&block.noise).max(LEAST_NOISE));
            }
        });
        scores
    }
}

impl Scores {
    pub fn append(mut self, other: Self) -> Self {
        self.means.extend(other.means);
        self.variances.extend(other.variances);
        self.noise.extend(other.noise);
        self
    }
}
