//! What a pass over the rows gathers for the columns.

use super::block::{Block, Posterior, Prepared};
use crate::detection::Evidence;
use crate::lanes::{Coefficients, LANES, Lanes, at, entries, triangle};
use absentia_numeric::parallel::add;
use fearless_simd::{f32x16, prelude::*};
use fearless_simd_macros::simd;

/// Sums over rows of the moments of a = (factors, 1, level).
pub(super) struct Sums {
    columns: usize,
    /// E[a aᵀ], weighted by each column's precisions: sixteen entries for every column in turn.
    moments: Vec<Lanes>,
    /// E[a], weighted by each column's precisions times its values, in the same layout.
    targets: Vec<Lanes>,
    /// E[a aᵀ] / τ.
    pub population: Vec<Lanes>,
    /// The two parts of the gradient in each column's noise variance.
    pub excess: Vec<Lanes>,
    pub expected: Vec<Lanes>,
    /// The sums of the rows' noise precisions, and of the mean squares and variances of their levels.
    pub rows: Vec<Lanes>,
    pub bound: f64,
    /// What each cell says about the detection curve: with its own value, and as the other cells predict it.
    pub evidence: Vec<[Evidence; 2]>,
}

/// What a pass does besides inferring the factors.
#[derive(Clone, Copy)]
pub(super) struct Pass {
    pub learn_variances: bool,
    pub keep_evidence: bool,
}

impl Sums {
    #[simd]
    pub fn gather<S: Simd>(simd: S, prepared: &Prepared<'_>, blocks: &mut [Block], pass: Pass) -> Self {
        let (columns, rank) = (prepared.model.columns(), prepared.model.rank);
        let zeros = |len| vec![Lanes::ZERO; len];
        let (mut first, mut second) = (zeros(rank + 2), zeros(triangle(rank + 2)));
        let mut sums = Self {
            columns,
            moments: zeros(second.len().div_ceil(LANES) * columns),
            targets: zeros(first.len().div_ceil(LANES) * columns),
            population: zeros(second.len()),
            excess: zeros(columns),
            expected: zeros(columns),
            rows: zeros(3),
            bound: 0.0,
            evidence: Vec::new(),
        };
        let mut posterior = Posterior::new(prepared);
        for block in blocks {
            block.infer(simd, prepared, &mut posterior);
            first[..rank].copy_from_slice(&posterior.mean[..rank]);
            (first[rank], first[rank + 1]) = (Lanes::all(1.0), posterior.mean[rank]);
            let live = block.live.get(simd);
            let precision_scale = block.precision_scale.get(simd) * live;
            for (entry, (i, j)) in entries(rank + 2).enumerate() {
                let covariance = match i == rank || j == rank {
                    true => f32x16::splat(simd, 0.0),
                    false => posterior.covariance[at(i.min(rank), j.min(rank))].get(simd),
                };
                let moment = first[i].get(simd).mul_add(first[j].get(simd), covariance);
                second[entry].set(moment);
                sums.population[entry].add_product(moment, precision_scale);
            }
            sum_over_rows(simd, &posterior.weights, &second, &mut sums.moments);
            sum_over_rows(simd, &posterior.shifts, &first, &mut sums.targets);
            for (column, cell) in posterior.cells.iter().enumerate() {
                sums.excess[column] += cell.excess;
                sums.expected[column] += cell.expected;
            }
            if pass.keep_evidence {
                block.add_evidence(simd, prepared, &posterior, &mut sums.evidence);
            }
            if pass.learn_variances {
                block.learn_variances(simd, prepared.model, &posterior);
            }
            sums.rows[0].add_product(block.noise.get(simd).recip(), live);
            sums.rows[1].add_product(second[at(rank + 1, rank + 1)].get(simd), live);
            sums.rows[2].add_product(posterior.covariance[at(rank, rank)].get(simd), live);
            sums.bound += posterior.bound.sum();
        }
        sums
    }

    pub fn merge(mut self, other: Self) -> Self {
        self.evidence.extend(other.evidence);
        Self {
            moments: add(self.moments, other.moments),
            targets: add(self.targets, other.targets),
            population: add(self.population, other.population),
            excess: add(self.excess, other.excess),
            expected: add(self.expected, other.expected),
            rows: add(self.rows, other.rows),
            bound: self.bound + other.bound,
            ..self
        }
    }

    pub fn moment(&self, column: usize, i: usize, j: usize) -> f64 {
        self.entry(&self.moments, column, at(i, j))
    }

    pub fn target(&self, column: usize, i: usize) -> f64 {
        self.entry(&self.targets, column, i)
    }

    fn entry(&self, sums: &[Lanes], column: usize, entry: usize) -> f64 {
        f64::from(sums[entry / LANES * self.columns + column].0[entry % LANES])
    }
}

/// Adds to `sums`, for each column, the sum over the lanes of its weight times each of `terms`.
#[inline(always)]
fn sum_over_rows<S: Simd>(simd: S, weights: &[Lanes], terms: &[Lanes], sums: &mut [Lanes]) {
    let by_row = Coefficients::new(weights.len(), LANES, |column, lane| weights[column].0[lane]);
    let mut rows = [Lanes::ZERO; LANES];
    for (terms, sums) in terms.chunks(LANES).zip(sums.chunks_exact_mut(weights.len())) {
        for (k, term) in (0..LANES).zip(terms) {
            for (row, value) in rows.iter_mut().zip(term.0) {
                row.0[k] = value;
            }
        }
        by_row.accumulate(simd, &rows, sums);
    }
}
