//! The loadings, learned from approximate posteriors at a cost for each cell that grows only with the rank.

use super::Factors;
use super::conjugate::{Design, System};
use super::posterior::Posterior;
use crate::lanes::{Coefficients, LANES, Lanes, transpose};
use absentia_numeric::parallel::{self, add};
use fearless_simd::{Level, dispatch, f32x16, prelude::*};
use fearless_simd_macros::simd;

/// A step may leave this share of what it could gain to the next pass.
const COLUMN_TOLERANCE: f32 = 0.1;

/// What the rows of a band leave for the columns.
pub(super) struct Band {
    blocks: usize,
    /// For each sixteen columns and each block, a row after another: the cells' precisions, their weighted
    /// residuals, and the multiples of the diagonal and of the link that their covariances add to the gradient.
    cells: [Vec<[Lanes; LANES]>; 4],
    /// For each block, the means, variances, diagonal and link of its posterior.
    rows: [Vec<Lanes>; 4],
}

impl Band {
    pub fn new(model: &Factors, blocks: usize) -> Self {
        let cells = [(); 4].map(|()| vec![[Lanes::ZERO; LANES]; model.columns().div_ceil(LANES) * blocks]);
        Self { blocks, cells, rows: [(); 4].map(|()| Vec::with_capacity(blocks * (model.rank + 1))) }
    }

    #[inline(always)]
    pub fn add<S: Simd>(&mut self, simd: S, posterior: &Posterior) {
        let Posterior { weights, targets, signal, damped, linked, .. } = posterior;
        let (block, mut terms) = (self.rows[0].len() / posterior.mean.len(), [[Lanes::ZERO; LANES]; 4]);
        for (group, first) in (0..weights.len()).step_by(LANES).enumerate() {
            let width = LANES.min(weights.len() - first);
            for (lane, j) in (first..first + width).enumerate() {
                (terms[0][lane], terms[2][lane]) = (weights[j], damped[j]);
                terms[1][lane].set(targets[j].get(simd) - weights[j].get(simd) * signal[j].get(simd));
                terms[3][lane].set(-damped[j].get(simd) * linked[j].get(simd));
            }
            for (all, terms) in self.cells.iter_mut().zip(&terms) {
                transpose(&terms[..width], &mut all[group * self.blocks + block]);
            }
        }
        let own = [&posterior.mean, &posterior.variances, &posterior.diagonal, &posterior.link];
        self.rows.iter_mut().zip(own).for_each(|(all, own)| all.extend_from_slice(own));
    }
}

/// A Newton step for the loadings, with sixteen columns in the lanes.
pub(super) struct ApproximateColumns {
    /// For each band of rows, their factors and a 1, and the precisions of each sixteen columns in turn.
    bands: Vec<(Design, Vec<Lanes>)>,
    /// For each sixteen columns and each loading: the gradient, but for the loading times the second sum,
    /// and the curvature that comes from the variances of the factors and from their means.
    sums: [Vec<Lanes>; 4],
}

impl ApproximateColumns {
    #[simd]
    pub fn new<S: Simd>(simd: S, band: Band, model: &Factors) -> Self {
        let (columns, rank) = (model.columns(), model.rank);
        let [weights, residuals, damped, linked] = band.cells.map(Vec::into_flattened);
        let rows = band.blocks * LANES;
        let entry = |all: &[Lanes], row: usize, k: usize, last: f32| match k < rank {
            true => all[row / LANES * (rank + 1) + k][row % LANES],
            false => last,
        };
        let [means, variances, diagonal, link] = &band.rows;
        let design = Design::new(rows, rank + 1, |row, k| entry(means, row, k, 1.0));
        let of = |all: &[Lanes]| Coefficients::new(rank + 1, rows, |k, row| entry(all, row, k, 0.0));
        let squares = Coefficients::new(rank + 1, rows, |k, row| entry(means, row, k, 1.0).powi(2));
        let mut sums = [(); 4].map(|()| vec![Lanes::ZERO; columns.div_ceil(LANES) * (rank + 1)]);
        let products = [
            (0, &design.from_cells, &residuals),
            (0, &of(link), &linked),
            (1, &of(diagonal), &damped),
            (2, &of(variances), &weights),
            (3, &squares, &weights),
        ];
        for (sum, by_row, cells) in products {
            for (cells, sums) in cells.chunks_exact(rows).zip(sums[sum].chunks_exact_mut(rank + 1)) {
                by_row.accumulate(simd, cells, sums);
            }
        }
        Self { bands: vec![(design, weights)], sums }
    }

    pub fn merge(mut self, other: Self) -> Self {
        self.bands.extend(other.bands);
        for (sums, more) in self.sums.iter_mut().zip(other.sums) {
            *sums = add(std::mem::take(sums), more);
        }
        self
    }

    /// Moves each column towards its regression on the rows' factors, under the prior variances `relevance`.
    pub fn learn_loadings(&self, relevance: &[f64], model: &mut Factors) {
        let (order, groups) = (model.rank + 1, model.columns().div_ceil(LANES));
        let means = model.loadings.chunks_mut(LANES * order);
        let columns = means.zip(model.loading_variances.chunks_mut(LANES * order));
        parallel::map(columns.enumerate(), |(group, (means, variances))| {
            let known = |k| Lanes::from_fn(|lane| means.get(lane * order + k).copied().unwrap_or(0.0));
            let mut loadings = Vec::from_iter((0..order).map(known));
            let bands = self.bands.iter().map(|(design, all)| {
                let rows = all.len() / groups;
                (design, &all[group * rows..][..rows])
            });
            let (bands, sums) = (Vec::from_iter(bands), self.sums.each_ref().map(|all| &all[group * order..][..order]));
            let found = dispatch!(Level::new(), simd => step(simd, &bands, sums, relevance, &mut loadings));
            for (at, (mean, variance)) in means.iter_mut().zip(variances).enumerate() {
                (*mean, *variance) = (loadings[at % order][at / order], found[at % order][at / order]);
            }
        });
    }
}

/// Moves the `loadings` of sixteen columns, and returns their variances.
#[simd]
fn step<S: Simd>(
    simd: S,
    bands: &[(&Design, &[Lanes])],
    [pull, shrinkage, by_variances, by_means]: [&[Lanes]; 4],
    relevance: &[f64],
    loadings: &mut [Lanes],
) -> Vec<Lanes> {
    let [mut gradient, mut ridge, mut variances] = [pull, by_variances, by_means].map(<[_]>::to_vec);
    for (k, loading) in loadings.iter().enumerate() {
        let prior = f32x16::splat(simd, relevance[k].recip() as f32);
        gradient[k].add_product(-(shrinkage[k].get(simd) + prior), loading.get(simd));
        ridge[k].add(prior);
        variances[k].set((ridge[k].get(simd) + by_means[k].get(simd)).recip());
    }
    System { bands, ridge: &ridge, diagonal: &variances, link: &[] }.solve(
        simd,
        &mut gradient,
        0.0,
        COLUMN_TOLERANCE,
        loadings,
    );
    variances
}
