//! What the fitted factor model says of any rows.

use super::block::Block;
use super::posterior::{Cell, Posterior};
use super::prepared::Prepared;
use super::{Factors, LEAST_NOISE, Scores};
use crate::detection::Limit;
use crate::lanes::{LANES, Lanes};
use crate::sampling::{correlated, heavy_tail, normal};
use crate::symmetric::at;
use crate::table::{Estimate, Table, is_gap};
use absentia_numeric::random::Rng;
use fearless_simd::{Level, dispatch};
use std::ops::Range;
use std::sync::OnceLock;

/// The factor model, ready to be asked about any rows.
pub(crate) struct FactorPredictor<'a> {
    prepared: Prepared<'a>,
    /// Draws need exact covariances, even of a model that otherwise does without.
    exact: OnceLock<Prepared<'a>>,
}

impl<'a> FactorPredictor<'a> {
    pub(super) fn new(model: &'a Factors, limits: &'a [Limit]) -> Self {
        Self { prepared: Prepared::new(model, limits), exact: OnceLock::new() }
    }

    /// Infers `rows` sixteen at a time, each on its own, and in the `last` way at the end.
    fn each_block(&self, rows: &[f32], last: &Prepared<'_>, mut visit: impl FnMut(&[f32], &Block, &Posterior)) {
        let mut posterior = Posterior::new(last.model);
        for rows in rows.chunks(LANES * last.model.columns()) {
            let mut block = Block::new(rows, last.model);
            dispatch!(Level::new(), simd => {
                block.settle(simd, &self.prepared, &mut posterior);
                block.infer(simd, last, &mut posterior);
            });
            visit(rows, &block, &posterior);
        }
    }

    /// The estimate of each gap of `rows`, in order.
    pub fn estimate(&self, rows: &[f32]) -> Vec<Estimate> {
        let mut estimates = Vec::new();
        self.each_block(rows, &self.prepared, |rows, block, posterior| {
            add_estimates(rows, block, posterior, &mut estimates)
        });
        estimates
    }

    /// Loadings and column means drawn from their posterior.
    pub fn draw_loadings(&self, rng: &mut Rng) -> Vec<f32> {
        let known = self.prepared.model.loadings.iter().zip(&self.prepared.model.loading_variances);
        known.map(|(mean, variance)| mean + variance.abs().sqrt() * normal(rng)).collect()
    }

    /// A joint draw of the gaps of `rows` under the drawn `loadings`, spread out by `inflation`.
    pub fn draw(&self, rows: &[f32], loadings: &[f32], inflation: f32, rng: &mut Rng) -> Vec<f32> {
        let (model, mut drawn) = (self.prepared.model, Vec::new());
        let (columns, rank) = (model.columns(), model.rank);
        let exact = self.exact.get_or_init(|| Prepared::exact(model, self.prepared.limits));
        self.each_block(rows, exact, |rows, block, posterior| {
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
        let mut scores = Scores::default();
        self.each_block(rows, &self.prepared, |rows, block, posterior| add_scores(rows, block, posterior, &mut scores));
        scores
    }
}

/// The factor model with the table that it is being fitted to, whose rows need no settling.
pub(crate) struct FittedRows<'a> {
    pub(super) prepared: Prepared<'a>,
    pub(super) table: &'a Table,
    pub(super) blocks: &'a [Block],
}

impl FittedRows<'_> {
    /// Infers a `band` of rows that starts with a block.
    fn each_block(&self, band: Range<usize>, mut visit: impl FnMut(&[f32], &Block, &Posterior)) {
        let (mut posterior, blocks) = (Posterior::new(self.prepared.model), &self.blocks[band.start / LANES..]);
        for (rows, mut block) in self.table.slice(band).chunks(LANES * self.table.columns).zip(blocks.iter().cloned()) {
            dispatch!(Level::new(), simd => block.infer(simd, &self.prepared, &mut posterior));
            visit(rows, &block, &posterior);
        }
    }

    /// The estimate of each gap of the rows, in order.
    pub fn estimate(&self, band: Range<usize>) -> Vec<Estimate> {
        let mut estimates = Vec::new();
        self.each_block(band, |rows, block, posterior| add_estimates(rows, block, posterior, &mut estimates));
        estimates
    }

    /// The factors and noise of each of the rows.
    pub fn score(&self, band: Range<usize>) -> Scores {
        let mut scores = Scores::default();
        self.each_block(band, |rows, block, posterior| add_scores(rows, block, posterior, &mut scores));
        scores
    }
}

fn add_estimates(rows: &[f32], block: &Block, posterior: &Posterior, estimates: &mut Vec<Estimate>) {
    for (lane, row) in rows.chunks_exact(posterior.cells.len()).enumerate() {
        let dof = block.noise_dof(lane);
        let gaps = posterior.cells.iter().zip(row).filter(|cell| is_gap(*cell.1));
        let estimate =
            |cell: &Cell| Estimate { mean: cell.mean[lane], variance: cell.variance[lane] * dof / (dof - 2.0) };
        estimates.extend(gaps.map(|gap| estimate(gap.0)));
    }
}

fn add_scores(rows: &[f32], block: &Block, posterior: &Posterior, scores: &mut Scores) {
    for lane in 0..rows.len() / posterior.cells.len() {
        let own = |lanes: &Lanes| Some(lanes[lane]).filter(|x| x.is_finite()).unwrap_or(0.0);
        scores.means.extend(posterior.mean.iter().map(own));
        scores.variances.extend(posterior.variances.iter().map(own));
        scores.noise.push(own(&block.noise).max(LEAST_NOISE));
    }
}
