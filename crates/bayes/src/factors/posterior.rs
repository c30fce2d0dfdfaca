//! The posterior of sixteen rows.

use super::Factors;
use crate::lanes::Lanes;
use crate::symmetric::at;
use fearless_simd::{f32x16, prelude::*};

/// What one column's sixteen cells look like under the posterior.
#[derive(Clone, Copy, Default)]
pub(super) struct Cell {
    /// The predictive moments of a gap.
    pub mean: Lanes,
    pub variance: Lanes,
    /// The share of a change in the signal that reaches a gap, which is below 1 under the limit.
    pub response: Lanes,
    /// The gradient of the bound in the noise variance is half of `excess` − `expected`.
    pub excess: Lanes,
    pub expected: Lanes,
    /// The mean and the variance of the cell as the row's other cells would have it.
    pub cavity: [Lanes; 2],
}

/// The posterior of a block, and the space in which it is worked out.
pub(super) struct Posterior {
    /// Of the factors and then the level: their prior precisions, means and variances.
    pub prior: Vec<Lanes>,
    pub mean: Vec<Lanes>,
    pub variances: Vec<Lanes>,
    /// Their covariance, from the exact solver.
    pub covariance: Vec<Lanes>,
    /// From the approximate solver, it is diag(`diagonal`) + `link` `link`ᵀ.
    pub diagonal: Vec<Lanes>,
    pub link: Vec<Lanes>,
    /// Each cell's precision, that times its value, and that times its distance from its column's mean.
    pub weights: Vec<Lanes>,
    pub shifts: Vec<Lanes>,
    pub targets: Vec<Lanes>,
    /// Each cell's signal without its column's mean.
    pub signal: Vec<Lanes>,
    /// The variance of the signal that comes from the row, and that which comes from the column.
    pub spread: Vec<Lanes>,
    pub loading_variance: Vec<Lanes>,
    /// From the approximate solver: each column's loadings times `link`, and each cell's precision
    /// times the ratio of its spread to the reference row's.
    pub linked: Vec<Lanes>,
    pub damped: Vec<Lanes>,
    pub cells: Vec<Cell>,
    /// The rows' share of the evidence lower bound.
    pub bound: Lanes,
    /// A solver leaves here the squares of the factors that the loadings' variances multiply.
    pub work: Vec<Lanes>,
}

impl Posterior {
    pub fn new(model: &Factors) -> Self {
        let (by_column, by_factor) = (|| vec![Lanes::ZERO; model.columns()], || vec![Lanes::ZERO; model.rank + 1]);
        Self {
            prior: by_factor(),
            mean: by_factor(),
            variances: by_factor(),
            covariance: Vec::new(),
            diagonal: by_factor(),
            link: by_factor(),
            weights: by_column(),
            shifts: by_column(),
            targets: by_column(),
            signal: by_column(),
            spread: by_column(),
            loading_variance: by_column(),
            linked: by_column(),
            damped: by_column(),
            cells: vec![Cell::default(); model.columns()],
            bound: Lanes::ZERO,
            work: by_factor(),
        }
    }

    /// An entry of the covariance, in a posterior that only one solver has worked on.
    #[inline(always)]
    pub fn covariance_at<S: Simd>(&self, simd: S, i: usize, j: usize) -> f32x16<S> {
        match self.covariance.get(at(i, j)) {
            Some(exact) => exact.get(simd),
            None if i == j => self.variances[i].get(simd),
            None => self.link[i].get(simd) * self.link[j].get(simd),
        }
    }
}
