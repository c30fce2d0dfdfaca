//! What a pass over the rows gathers for the columns.

use super::Factors;
use super::approximate_columns::{ApproximateColumns, Band};
use super::block::Block;
use super::exact::ExactColumns;
use super::posterior::Posterior;
use super::prepared::Prepared;
use crate::detection::Evidence;
use crate::lanes::Lanes;
use crate::symmetric::{at, triangle};
use absentia_numeric::parallel::add;
use fearless_simd::{f32x16, prelude::*};
use fearless_simd_macros::simd;

/// Sums over rows.
pub(super) struct Sums {
    regressions: Regressions,
    /// E[a aᵀ] / τ, for a = (factors, 1, level).
    pub population: Vec<f64>,
    /// For each column, its precisions and the two parts of the gradient in its noise variance.
    pub weights: Vec<f64>,
    pub excess: Vec<f64>,
    pub expected: Vec<f64>,
    /// The rows' noise precisions, and the mean squares and variances of their levels.
    pub rows: Vec<f64>,
    pub bound: f64,
}

/// What the loadings are learned from.
enum Regressions {
    Exact(ExactColumns),
    Approximate(ApproximateColumns),
}

/// What a pass does besides inferring the factors.
#[derive(Default)]
pub(super) struct Pass<'a> {
    pub learn_variances: bool,
    /// Room for what the first blocks, if any, say about the detection curve.
    pub known: &'a mut [Evidence],
    pub predicted: &'a mut [Evidence],
}

impl Pass<'_> {
    /// The passes over the blocks that have the first `entries` of the evidence, and over the rest.
    pub fn split(self, entries: usize) -> (Self, Self) {
        let known = self.known.split_at_mut(entries.min(self.known.len()));
        let predicted = self.predicted.split_at_mut(entries.min(self.predicted.len()));
        let part = |known, predicted| Self { learn_variances: self.learn_variances, known, predicted };
        (part(known.0, predicted.0), part(known.1, predicted.1))
    }
}

impl Sums {
    #[simd]
    pub fn gather<S: Simd>(simd: S, prepared: &Prepared<'_>, blocks: &mut [Block], pass: Pass<'_>) -> Self {
        let (model, zeros) = (prepared.model, |len| vec![Lanes::ZERO; len]);
        let (columns, rank) = (model.columns(), model.rank);
        let [mut first, mut second, mut population] = [rank + 2, triangle(rank + 2), triangle(rank + 2)].map(zeros);
        let [mut weights, mut excess, mut expected, mut rows] = [columns, columns, columns, 3].map(zeros);
        let (mut exact, mut band) = (
            prepared.is_exact().then(|| ExactColumns::new(model)),
            Band::new(model, if prepared.is_exact() { 0 } else { blocks.len() }),
        );
        let (mut posterior, mut bound) = (Posterior::new(model), 0.0);
        let (mut known, mut predicted) =
            (pass.known.chunks_exact_mut(columns), pass.predicted.chunks_exact_mut(columns));
        for block in blocks {
            block.infer(simd, prepared, &mut posterior);
            set_moments(simd, &posterior, &mut first, &mut second);
            let live = block.live.get(simd);
            let precision_scale = block.precision_scale.get(simd) * live;
            for (sum, moment) in population.iter_mut().zip(&second) {
                sum.add_product(moment.get(simd), precision_scale);
            }
            match &mut exact {
                Some(exact) => exact.add(simd, &posterior, &first, &second),
                None => band.add(simd, &posterior),
            }
            for (column, cell) in posterior.cells.iter().enumerate() {
                weights[column].add(posterior.weights[column].get(simd));
                excess[column].add(cell.excess.get(simd));
                expected[column].add(cell.expected.get(simd));
            }
            if let Some(room) = known.next() {
                block.set_known(simd, model, &posterior, room);
            }
            if let Some(room) = predicted.next() {
                block.set_predicted(simd, prepared, &posterior, room);
            }
            if pass.learn_variances {
                block.learn_variances(simd, model, &posterior);
            }
            rows[0].add_product(block.noise.get(simd).recip(), live);
            rows[1].add_product(second[at(rank + 1, rank + 1)].get(simd), live);
            rows[2].add_product(posterior.variances[rank].get(simd), live);
            bound += posterior.bound.sum();
        }
        let regressions = match exact {
            Some(exact) => Regressions::Exact(exact),
            None => Regressions::Approximate(ApproximateColumns::new(simd, band, model)),
        };
        let [population, weights, excess, expected, rows] =
            [population, weights, excess, expected, rows].map(|sums| totals(simd, &sums));
        Self { regressions, population, weights, excess, expected, rows, bound }
    }

    pub fn merge(self, other: Self) -> Self {
        let regressions = match (self.regressions, other.regressions) {
            (Regressions::Exact(own), Regressions::Exact(other)) => Regressions::Exact(own.merge(other)),
            (Regressions::Approximate(own), Regressions::Approximate(other)) => {
                Regressions::Approximate(own.merge(other))
            }
            _ => unreachable!("a pass has one solver"),
        };
        Self {
            regressions,
            population: add(self.population, other.population),
            weights: add(self.weights, other.weights),
            excess: add(self.excess, other.excess),
            expected: add(self.expected, other.expected),
            rows: add(self.rows, other.rows),
            bound: self.bound + other.bound,
        }
    }

    /// Regresses each column on the rows' factors, under the prior variances `relevance`.
    pub fn learn_loadings(&self, relevance: &[f64], model: &mut Factors) {
        match &self.regressions {
            Regressions::Exact(own) => own.learn_loadings(relevance, model),
            Regressions::Approximate(own) => own.learn_loadings(relevance, model),
        }
    }
}

/// Sets E[a] and E[a aᵀ].
#[inline(always)]
fn set_moments<S: Simd>(simd: S, posterior: &Posterior, first: &mut [Lanes], second: &mut [Lanes]) {
    let rank = first.len() - 2;
    first[..rank].copy_from_slice(&posterior.mean[..rank]);
    (first[rank], first[rank + 1]) = (Lanes::all(1.0), posterior.mean[rank]);
    for (i, left) in first.iter().enumerate() {
        for (j, (moment, right)) in second[triangle(i)..][..=i].iter_mut().zip(&*first).enumerate() {
            let covariance = match i == rank || j == rank {
                true => f32x16::splat(simd, 0.0),
                false => posterior.covariance_at(simd, i.min(rank), j.min(rank)),
            };
            moment.set(left.get(simd).mul_add(right.get(simd), covariance));
        }
    }
}

#[simd]
fn totals<S: Simd>(simd: S, sums: &[Lanes]) -> Vec<f64> {
    let mut totals = vec![0.0; sums.len()];
    for (total, sum) in totals.iter_mut().zip(sums) {
        *total = sum.get(simd).reduce_sum().into();
    }
    totals
}
