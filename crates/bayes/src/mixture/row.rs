//! What each cluster of a mixture makes of a row.

use super::TMixture;
use super::conditional::{Column, Conditional};
use crate::detection::Limit;
use crate::lanes::Lanes;
use crate::symmetric::{at, triangle};
use crate::table::{GAP, is_gap, observed_level};
use absentia_numeric::kernels::{exp, ln};
use fearless_simd::{f32x16, prelude::*};
use fearless_simd_macros::simd;

/// Rows that share one walk over the precision matrices.
pub(super) const BATCH: usize = 4;

/// The posterior of one row.
#[derive(Default)]
pub(super) struct Row {
    /// The columns of its gaps.
    pub gaps: Vec<usize>,
    pub posterior: Conditional,
    pub membership: Lanes,
    /// The log-likelihood under the mixture, or else under the lane's own cluster, up to a constant.
    pub likelihood: Lanes,
}

/// The posteriors of up to [`BATCH`] rows.
pub(super) struct Batch {
    rows: [Row; BATCH],
    len: usize,
    /// For each column, each row's value less the cluster's mean, with gaps at their posterior mean.
    pub centred: Vec<[Lanes; BATCH]>,
    work: Vec<Lanes>,
    gradient: Vec<Lanes>,
}

impl Batch {
    pub fn new(columns: usize) -> Self {
        Self {
            rows: Default::default(),
            len: 0,
            centred: vec![[Lanes::ZERO; BATCH]; columns],
            work: vec![Lanes::ZERO; columns],
            gradient: vec![Lanes::ZERO; columns],
        }
    }

    pub fn rows(&self) -> &[Row] {
        &self.rows[..self.len]
    }

    /// Infers the rows in `values`, with the odds between clusters raised to the power `sharpness`.
    #[simd]
    pub fn infer<S: Simd>(&mut self, simd: S, mixture: &TMixture, values: &[f32], limits: &[Limit], sharpness: f32) {
        let (columns, zero) = (mixture.means.len(), f32x16::splat(simd, 0.0));
        self.len = values.len() / columns;
        for (r, (row, values)) in self.rows.iter_mut().zip(values.chunks_exact(columns)).enumerate() {
            row.gaps.resize(columns, 0);
            let mut gaps = 0;
            for (column, ((&value, mean), centred)) in
                values.iter().zip(&mixture.means).zip(&mut self.centred).enumerate()
            {
                let value_lanes = zero + value;
                centred[r].set(value_lanes.simd_lt(GAP).select(value_lanes - mean.get(simd), zero));
                row.gaps[gaps] = column;
                gaps += usize::from(is_gap(value));
            }
            row.gaps.truncate(gaps);
        }
        let distances = self.quadratic_forms(simd, &mixture.precisions);
        for (r, values) in values.chunks_exact(columns).enumerate() {
            self.pick_gaps(simd, &mixture.precisions, r);
            let (row, work) = (&mut self.rows[r], &mut self.work);
            let (gradient, observed) = (&self.gradient[..row.gaps.len()], zero + (columns - row.gaps.len()) as f32);
            let mut score = row.posterior.condition(gradient, distances[r], observed, work);
            score += mixture.ln_normalisers.get(simd);
            if !limits.is_empty() {
                score += row.censor(simd, mixture, values, limits, work);
            }
            for (&column, mean) in row.gaps.iter().zip(&row.posterior.mean) {
                self.centred[column][r] = *mean;
            }
            row.membership = Lanes::all(1.0);
            if mixture.clustered {
                let top = score.reduce_max();
                let odds = exp(((score - top) * sharpness).max(-30.0));
                let total = zero + odds.reduce_sum();
                row.membership.set(odds / total);
                score = ln(total) + top;
            }
            row.likelihood.set(score);
        }
    }

    /// zᵀ P z for each row, with z zero in its gaps.
    #[inline(always)]
    fn quadratic_forms<S: Simd>(&self, simd: S, precisions: &[Lanes]) -> [f32x16<S>; BATCH] {
        let mut halves = [f32x16::splat(simd, 0.0); BATCH];
        for (i, own) in self.centred.iter().enumerate() {
            let row = &precisions[triangle(i)..][..=i];
            let mut sums = [row[i].get(simd) * 0.5; BATCH];
            for r in 0..BATCH {
                sums[r] *= own[r].get(simd);
            }
            for (entry, other) in row[..i].iter().zip(&self.centred) {
                for r in 0..BATCH {
                    sums[r] = entry.get(simd).mul_add(other[r].get(simd), sums[r]);
                }
            }
            for r in 0..BATCH {
                halves[r] = sums[r].mul_add(own[r].get(simd), halves[r]);
            }
        }
        for half in &mut halves {
            *half *= 2.0;
        }
        halves
    }

    /// Sets the block of the precision and the gradient that the gaps of row `r` have.
    #[inline(always)]
    fn pick_gaps<S: Simd>(&mut self, simd: S, precisions: &[Lanes], r: usize) {
        let (row, zero) = (&mut self.rows[r], f32x16::splat(simd, 0.0));
        let gradient = &mut self.gradient[..row.gaps.len()];
        row.posterior.covariance.clear();
        for (k, &column) in row.gaps.iter().enumerate() {
            let own = &precisions[triangle(column)..][..=column];
            row.posterior.covariance.extend(row.gaps[..=k].iter().map(|&other| own[other]));
            // Four sums, so that no product waits for the one before it.
            let (mut sums, mut entry) = ([zero; 4], at(column, column));
            for (precision, centred) in own.iter().zip(&self.centred) {
                sums = [sums[1], sums[2], sums[3], precision.get(simd).mul_add(centred[r].get(simd), sums[0])];
            }
            for (other, centred) in self.centred.iter().enumerate().skip(column + 1) {
                entry += other;
                sums = [sums[1], sums[2], sums[3], precisions[entry].get(simd).mul_add(centred[r].get(simd), sums[0])];
            }
            gradient[k].set(-(sums[0] + sums[1] + (sums[2] + sums[3])));
        }
    }
}

impl Row {
    /// Returns the log of the chance that the gaps went undetected, and tells the posterior that they did.
    #[inline(always)]
    fn censor<S: Simd>(
        &mut self,
        simd: S,
        mixture: &TMixture,
        values: &[f32],
        limits: &[Limit],
        work: &mut [Lanes],
    ) -> f32x16<S> {
        self.posterior.censor(
            f32x16::splat(simd, observed_level(values)),
            work,
            #[inline(always)]
            |k| {
                let column = Some(self.gaps[k]).filter(|&column| values[column] == GAP)?;
                Some(Column {
                    limits: limits[column].get(simd),
                    mean: mixture.means[column].get(simd),
                    precision: mixture.precisions[at(column, column)].get(simd),
                })
            },
        )
    }
}
