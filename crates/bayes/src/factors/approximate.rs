//! Rows solved at a cost for each cell that grows only with the rank.
//!
//! Means are found by conjugate gradients. A row's covariance is taken from a reference row, whose
//! precision in column j is ω w̄ⱼ, with w̄ the columns' mean precisions. The factors lie along their principal
//! axes under w̄, so that covariance is diagonal but for a term of rank one that links them to the level.
//! The variance of each cell's signal is then corrected for the cell's own precision, and ω is set so
//! that these corrections cancel over the row: the coherent potential approximation (Soven 1967).

use super::Factors;
use super::conjugate::{Design, System};
use super::posterior::Posterior;
use crate::lanes::{Coefficients, Lanes};
use absentia_numeric::kernels::{axpy, dot, ln};
use fearless_simd::{f32x16, prelude::*};
use fearless_simd_macros::simd;

/// A row's means are found to within this share of their posterior variances, and more closely with each pass.
const ROW_TOLERANCE: f32 = 0.03;

/// What a block carries from one pass to the next.
#[derive(Clone)]
pub(super) struct WarmStart {
    /// The factors and then the level. If they are of another rank than the model, they are ignored.
    pub mean: Vec<Lanes>,
    /// ω, as a share of the sum of the row's precisions.
    share: Lanes,
}

impl Default for WarmStart {
    fn default() -> Self {
        Self { mean: Vec::new(), share: Lanes::all(1.0) }
    }
}

impl Factors {
    /// w̄, scaled to sum to one. The precision of a column's mean is the sum of those of its cells.
    fn mean_precisions(&self) -> Vec<f32> {
        let precisions = (0..self.columns()).map(|column| self.loading_variance(column, self.rank).max(1e-20).recip());
        let total: f32 = precisions.clone().sum();
        precisions.map(|precision| precision / total).collect()
    }

    /// Makes each factor from the `first` on orthogonal under w̄ to those before it, which already are to one another.
    pub(super) fn orthogonalise(&mut self, first: usize) {
        let (order, mut axes) = (self.rank + 1, Vec::<Vec<f64>>::new());
        let roots = Vec::from_iter(self.mean_precisions().into_iter().map(|weight| f64::from(weight).sqrt()));
        for k in 0..self.rank {
            let mut axis =
                Vec::from_iter(roots.iter().enumerate().map(|(j, root)| root * f64::from(self.loading(j, k))));
            if k >= first {
                axes.iter().for_each(|other| axpy(-dot(other, &axis), other, &mut axis));
                for ((column, own), root) in self.loadings.chunks_exact_mut(order).zip(&axis).zip(&roots) {
                    column[k] = (own / root) as f32;
                }
            }
            let length = dot(&axis, &axis).sqrt().max(1e-100);
            axes.push(axis.into_iter().map(|own| own / length).collect());
        }
    }
}

/// The reference row.
pub(super) struct ApproximateRows {
    /// w̄, which sums to one.
    weights: Vec<f32>,
    /// For each factor, the mean under w̄ of its loadings and of their squares.
    moments: Vec<[f32; 2]>,
    to_ridge: Coefficients,
    to_spread: Coefficients,
}

impl ApproximateRows {
    pub fn new(model: &Factors) -> Self {
        let (columns, rank) = (model.columns(), model.rank);
        let weights = model.mean_precisions();
        let moment = |k, power| (0..columns).map(|j| weights[j] * model.loading(j, k).powi(power)).sum();
        Self {
            moments: (0..rank).map(|k| [moment(k, 1), moment(k, 2)]).collect(),
            weights,
            to_ridge: Coefficients::new(rank, columns, |k, column| model.loading_variance(column, k)),
            to_spread: Coefficients::new(columns, rank + 1, |column, k| model.loading(column, k).powi(2)),
        }
    }

    /// Sets the moments in `posterior` from its weights, targets and prior. Returns ln det of the precision.
    #[simd]
    pub fn infer<S: Simd>(
        &self,
        simd: S,
        design: &Design,
        start: &mut WarmStart,
        posterior: &mut Posterior,
    ) -> f32x16<S> {
        let (rank, mut total) = (self.moments.len(), f32x16::splat(simd, 1e-20));
        let mut ridge = posterior.prior.clone();
        self.to_ridge.accumulate(simd, &posterior.weights, &mut ridge[..rank]);
        for weight in &posterior.weights {
            total += weight.get(simd);
        }
        let omega = total * start.share.get(simd);
        let ln_det = self.invert_reference(omega, &ridge, posterior);
        let (correction, balanced) = self.correct_cells(omega, design, posterior);
        start.share.set((balanced / total).max(1e-3).min(10.0));

        if start.mean.len() != rank + 1 {
            start.mean = vec![Lanes::ZERO; rank + 1];
        }
        let Posterior { weights, signal, work, diagonal, link, .. } = posterior;
        design.to_cells.apply(simd, &start.mean, signal);
        for ((signal, weight), target) in signal.iter_mut().zip(&*weights).zip(&posterior.targets) {
            signal.set(target.get(simd) - weight.get(simd) * signal.get(simd));
        }
        for ((gradient, ridge), mean) in work.iter_mut().zip(&ridge).zip(&start.mean) {
            gradient.set(-ridge.get(simd) * mean.get(simd));
        }
        design.from_cells.accumulate(simd, signal, work);
        let system = System { bands: &[(design, weights)], ridge: &ridge, diagonal, link };
        system.solve(simd, work, ROW_TOLERANCE * (rank + 1) as f32, 0.0, &mut start.mean);
        posterior.mean.copy_from_slice(&start.mean);
        for ((square, mean), variance) in work.iter_mut().zip(&start.mean).zip(&posterior.variances) {
            square.set(mean.get(simd).mul_add(mean.get(simd), variance.get(simd)));
        }
        ln_det + correction
    }

    /// Sets the covariance to that of the reference row, and returns ln det of its precision.
    #[inline(always)]
    fn invert_reference<S: Simd>(&self, omega: f32x16<S>, ridge: &[Lanes], posterior: &mut Posterior) -> f32x16<S> {
        let (simd, rank) = (omega.simd, self.moments.len());
        let Posterior { diagonal, link, variances, .. } = posterior;
        let (mut ln_det, mut unexplained) = (f32x16::splat(simd, 0.0), omega);
        for (k, &[mean, square]) in self.moments.iter().enumerate() {
            let precision = omega.mul_add(square, ridge[k].get(simd));
            let variance = precision.recip();
            let slope = omega * mean * variance;
            diagonal[k].set(variance);
            link[k].set(-slope);
            unexplained -= slope * omega * mean;
            ln_det += ln(precision);
        }
        let level_precision = unexplained.max(omega * 1e-4) + ridge[rank].get(simd);
        let size = level_precision.sqrt().recip();
        (diagonal[rank], link[rank]) = (Lanes::ZERO, Lanes::all(1.0));
        for k in 0..=rank {
            let own = link[k].get(simd) * size;
            link[k].set(own);
            variances[k].set(own.mul_add(own, diagonal[k].get(simd)));
        }
        ln_det + ln(level_precision)
    }

    /// Sets the variance of each cell's signal. Returns what the cells' own precisions add to ln det, and the next ω.
    #[inline(always)]
    fn correct_cells<S: Simd>(
        &self,
        omega: f32x16<S>,
        design: &Design,
        posterior: &mut Posterior,
    ) -> (f32x16<S>, f32x16<S>) {
        let simd = omega.simd;
        let Posterior { weights, spread, linked, damped, .. } = posterior;
        self.to_spread.apply(simd, &posterior.diagonal, spread);
        design.to_cells.apply(simd, &posterior.link, linked);
        let [mut ln_det, mut found, mut expected] = [f32x16::splat(simd, 0.0); 3];
        for (column, &usual) in self.weights.iter().enumerate() {
            let (weight, link) = (weights[column].get(simd), linked[column].get(simd));
            let reference = link.mul_add(link, spread[column].get(simd));
            let ratio = weight.mul_add(reference, (-omega * usual * reference + 1.0).max(1e-3));
            let damping = ratio.recip();
            let own = reference * damping;
            spread[column].set(own);
            damped[column].set(weight * damping);
            ln_det += ln(ratio);
            (found, expected) = (own.mul_add(weight, found), own.mul_add(usual, expected));
        }
        (ln_det, found / expected)
    }
}
