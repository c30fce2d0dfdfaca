//! What each cluster of a mixture makes of a row.

use super::{DOF, TMixture};
use crate::detection::{Belief, Limit};
use crate::lanes::{Lanes, add_outer, at, copy_row, invert, multiply, triangle};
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
    /// Their mean, less the cluster's.
    pub mean: Vec<Lanes>,
    /// Their covariance is this times `scale`.
    pub covariance: Vec<Lanes>,
    pub scale: Lanes,
    /// What the chance of being an outlier adds to the mean and the variance of each gap. Empty when
    /// gaps are random.
    pub outlying: Vec<[Lanes; 2]>,
    /// The expected precision of the row's scale, which weighs the row in the fit.
    pub precision_scale: Lanes,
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
            let (ln_det, explained) = self.condition(simd, &mixture.precisions, r);
            let row = &mut self.rows[r];
            let dof = DOF + (columns - row.gaps.len()) as f32;
            let distance = (distances[r] - explained).max(0.0) + DOF;
            row.precision_scale.set(distance.recip() * dof);
            row.scale.set(distance * (dof - 2.0).recip());
            let mut score = mixture.ln_normalisers.get(simd) - (ln_det + ln(distance * DOF.recip()) * dof) * 0.5;
            if !limits.is_empty() {
                score += row.censor(simd, mixture, values, limits, &mut self.work);
            }
            for (&column, mean) in row.gaps.iter().zip(&row.mean) {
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

    /// Conditions the gaps of row `r` on its values. Returns ln det of the gaps' block of the precision,
    /// and how much filling them lowers the quadratic form.
    #[inline(always)]
    fn condition<S: Simd>(&mut self, simd: S, precisions: &[Lanes], r: usize) -> (f32x16<S>, f32x16<S>) {
        let (row, zero) = (&mut self.rows[r], f32x16::splat(simd, 0.0));
        let gradient = &mut self.gradient[..row.gaps.len()];
        row.covariance.clear();
        for (k, &column) in row.gaps.iter().enumerate() {
            let own = &precisions[triangle(column)..][..=column];
            row.covariance.extend(row.gaps[..=k].iter().map(|&other| own[other]));
            let (mut before, mut after, mut entry) = (zero, zero, at(column, column));
            for (precision, centred) in own.iter().zip(&self.centred) {
                before = precision.get(simd).mul_add(centred[r].get(simd), before);
            }
            for (other, centred) in self.centred.iter().enumerate().skip(column + 1) {
                entry += other;
                after = precisions[entry].get(simd).mul_add(centred[r].get(simd), after);
            }
            gradient[k].set(-(before + after));
        }
        let ln_det = invert(simd, &mut row.covariance, &mut self.work[..gradient.len()]);
        row.mean.resize(gradient.len(), Lanes::ZERO);
        multiply(simd, &row.covariance, gradient, &mut row.mean);
        let mut explained = zero;
        for (mean, gradient) in row.mean.iter().zip(gradient) {
            explained = mean.get(simd).mul_add(gradient.get(simd), explained);
        }
        (ln_det, explained)
    }
}

impl Row {
    /// Tells the posterior, one gap after another, that the gap went undetected, and matches moments
    /// each time. Returns the log of the chance that they all did.
    #[inline(always)]
    fn censor<S: Simd>(
        &mut self,
        simd: S,
        mixture: &TMixture,
        values: &[f32],
        limits: &[Limit],
        work: &mut [Lanes],
    ) -> f32x16<S> {
        let (scale, links) = (self.scale.get(simd), &mut work[..self.gaps.len()]);
        let (mut ln_chance, level) = (f32x16::splat(simd, 0.0), f32x16::splat(simd, observed_level(values)));
        self.outlying.clear();
        self.outlying.resize(self.gaps.len(), [Lanes::ZERO; 2]);
        for (k, &column) in self.gaps.iter().enumerate().filter(|gap| values[*gap.1] == GAP) {
            copy_row(&self.covariance, k, links);
            let mean = self.mean[k].get(simd) + mixture.means[column].get(simd);
            let variance = (links[k].get(simd) * scale).max(1e-20);
            let noise = scale / mixture.precisions[at(column, column)].get(simd);
            let tilt = limits[column].tilt(Belief { mean, variance, noise, level });
            let curvature = tilt.curvature.min(variance.recip() * 0.999);
            let added = (tilt.variance - variance * (-variance * curvature + 1.0)).max(0.0);
            self.outlying[k] = [(tilt.shift - variance * tilt.gradient).into(), added.into()];
            for (mean, link) in self.mean.iter_mut().zip(&*links) {
                mean.add_product(link.get(simd), tilt.gradient * scale);
            }
            add_outer(&mut self.covariance, -curvature * scale, links);
            ln_chance += tilt.ln_chance;
        }
        ln_chance
    }
}
