//! Rows and columns solved exactly, at a cost for each cell that grows with the square of the rank.

use super::Factors;
use super::conjugate::Design;
use super::posterior::Posterior;
use crate::lanes::{Coefficients, LANES, Lanes, transpose};
use crate::symmetric::{at, entries, invert, multiply, triangle};
use absentia_numeric::cholesky;
use absentia_numeric::parallel::{self, add};
use fearless_simd::{f32x16, prelude::*};
use fearless_simd_macros::simd;

/// The second moments of each column's loadings, in the layouts of the products that need them.
pub(super) struct ExactRows {
    to_precision: Coefficients,
    to_spread: Coefficients,
    /// What a row with the typical noise in every cell knows of the strongest factor.
    usual_information: f32,
}

impl ExactRows {
    pub fn new(model: &Factors) -> Self {
        let (columns, rank) = (model.columns(), model.rank);
        let pairs: Vec<_> = entries(rank + 1).collect();
        let moment = |column, pair: usize| match pairs[pair] {
            (i, j) if i == j && i < rank => model.loading(column, i).powi(2) + model.loading_variance(column, i),
            (i, j) => model.loading(column, i) * model.loading(column, j),
        };
        let copies = |pair: usize| if pairs[pair].0 == pairs[pair].1 { 1.0 } else { 2.0 };
        let strength = |k| (0..columns).map(|column| model.loading(column, k).powi(2)).sum::<f32>();
        Self {
            usual_information: (0..rank).map(strength).fold(0.0, f32::max) / model.typical_noise() as f32,
            to_precision: Coefficients::new(pairs.len(), columns, |pair, column| moment(column, pair)),
            to_spread: Coefficients::new(columns, pairs.len(), |column, pair| copies(pair) * moment(column, pair)),
        }
    }

    /// Sets the moments in `posterior` from its weights, targets and prior. Returns ln det of the precision.
    #[simd]
    pub fn infer<S: Simd>(&self, simd: S, design: &Design, posterior: &mut Posterior) -> f32x16<S> {
        let Posterior { mean, covariance, work, .. } = posterior;
        let rank = mean.len() - 1;
        covariance.resize(triangle(rank + 1), Lanes::ZERO);
        self.to_precision.apply(simd, &posterior.weights, covariance);
        // A small ridge outweighs rounding, so that the matrix stays positive definite. In a table without
        // noise it also outweighs the prior, and must then be as even over the factors as that is. Otherwise a
        // row that its values leave open would lean on the weakest factor, and keep a needless one alive.
        let mut largest = f32x16::splat(simd, 0.0);
        for k in 0..rank {
            largest = largest.max(covariance[at(k, k)].get(simd).min(self.usual_information));
        }
        for (k, prior) in posterior.prior.iter().enumerate() {
            let own = covariance[at(k, k)].get(simd);
            let size = if k < rank { own.max(largest) } else { own };
            covariance[at(k, k)].add(size.mul_add(4e-6, prior.get(simd)));
        }
        let ln_det = invert(simd, covariance, work);
        design.from_cells.apply(simd, &posterior.targets, work);
        multiply(simd, covariance, work, mean);
        for k in 0..=rank {
            posterior.variances[k] = covariance[at(k, k)];
            work[k].set(mean[k].get(simd) * mean[k].get(simd));
        }
        self.to_spread.apply(simd, covariance, &mut posterior.spread);
        ln_det
    }
}

/// Each column's normal equations, as sums over rows of the moments of a = (factors, 1, level).
pub(super) struct ExactColumns {
    columns: usize,
    /// E[a aᵀ], weighted by each column's precisions: sixteen entries for every column in turn.
    moments: Vec<Lanes>,
    /// E[a], weighted by each column's precisions times its values, in the same layout.
    targets: Vec<Lanes>,
}

impl ExactColumns {
    pub fn new(model: &Factors) -> Self {
        let (columns, order) = (model.columns(), model.rank + 2);
        let zeros = |len: usize| vec![Lanes::ZERO; len.div_ceil(LANES) * columns];
        Self { columns, moments: zeros(triangle(order)), targets: zeros(order) }
    }

    /// Adds a block whose a has these `first` and `second` moments.
    #[inline(always)]
    pub fn add<S: Simd>(&mut self, simd: S, posterior: &Posterior, first: &[Lanes], second: &[Lanes]) {
        sum_over_rows(simd, &posterior.weights, second, &mut self.moments);
        sum_over_rows(simd, &posterior.shifts, first, &mut self.targets);
    }

    pub fn merge(self, other: Self) -> Self {
        Self { moments: add(self.moments, other.moments), targets: add(self.targets, other.targets), ..self }
    }

    /// Regresses each column on the rows' factors, under the prior variances `relevance`.
    pub fn learn_loadings(&self, relevance: &[f64], model: &mut Factors) {
        let order = model.rank + 1;
        let columns = model.loadings.chunks_mut(order).zip(model.loading_variances.chunks_mut(order));
        parallel::map(columns.enumerate(), |(column, (means, variances))| {
            let entry = |sums: &[Lanes], at: usize| f64::from(sums[at / LANES * self.columns + column][at % LANES]);
            let mut precision = vec![0.0; order * order];
            for (i, row) in precision.chunks_exact_mut(order).enumerate() {
                (0..=i).for_each(|j| row[j] = entry(&self.moments, at(i, j)));
                row[i] += relevance[i].recip();
                variances[i] = row[i].recip() as f32;
            }
            let target = |i| entry(&self.targets, i) - entry(&self.moments, at(order, i));
            let mut solution: Vec<f64> = (0..order).map(target).collect();
            if cholesky::factor(&mut precision, order) {
                cholesky::solve(&precision, &mut solution);
                means.iter_mut().zip(solution).for_each(|(mean, x)| *mean = x as f32);
            }
        });
    }
}

/// Adds to `sums`, for each column, the sum over the lanes of its weight times each of `terms`.
#[inline(always)]
fn sum_over_rows<S: Simd>(simd: S, weights: &[Lanes], terms: &[Lanes], sums: &mut [Lanes]) {
    let by_row = Coefficients::new(weights.len(), LANES, |column, lane| weights[column].0[lane]);
    let mut rows = [Lanes::ZERO; LANES];
    for (terms, sums) in terms.chunks(LANES).zip(sums.chunks_exact_mut(weights.len())) {
        transpose(terms, &mut rows);
        by_row.accumulate(simd, &rows, sums);
    }
}
