//! The gaps of a row given its values, under a multivariate t. A lane is a cluster, or another row.

use super::DOF;
use crate::detection::{Belief, Limits};
use crate::lanes::{Lanes, inner};
use crate::sampling::{correlated, heavy_tail, normal};
use crate::symmetric::{Updates, at, invert, multiply};
use absentia_numeric::kernels::ln;
use absentia_numeric::random::Rng;
use fearless_simd::{f32x16, prelude::*};

/// The posterior of the gaps.
#[derive(Default)]
pub(super) struct Conditional {
    /// Their mean, less that of their columns.
    pub mean: Vec<Lanes>,
    /// Their covariance is this times `scale`.
    pub covariance: Vec<Lanes>,
    scale: Lanes,
    /// What the chance of being an outlier adds to the mean and the variance of each gap. Empty when
    /// gaps are random.
    outlying: Vec<[Lanes; 2]>,
    /// The expected precision of the row's scale, which weighs the row in the fit.
    pub precision_scale: Lanes,
}

/// The column of a gap that may have gone undetected.
pub(super) struct Column<S: Simd> {
    pub limits: Limits<S>,
    pub mean: f32x16<S>,
    /// Its diagonal entry of the precision.
    pub precision: f32x16<S>,
}

impl Conditional {
    /// With P the precision and z the centred row, zero in its gaps: `covariance` must hold the gaps' block
    /// of P, `gradient` is their part of −P z, and `distance` is zᵀ P z. Returns the log density of the
    /// `observed` cells, up to a constant and ½ ln det P.
    #[inline(always)]
    pub fn condition<S: Simd>(
        &mut self,
        gradient: &[Lanes],
        distance: f32x16<S>,
        observed: f32x16<S>,
        work: &mut [Lanes],
    ) -> f32x16<S> {
        let (simd, dof) = (distance.simd, observed + DOF);
        let ln_det = invert(simd, &mut self.covariance, &mut work[..gradient.len()]);
        self.mean.resize(gradient.len(), Lanes::ZERO);
        multiply(simd, &self.covariance, gradient, &mut self.mean);
        let distance = (distance - inner(simd, &self.mean, gradient)).max(0.0) + DOF;
        self.precision_scale.set(distance.recip() * dof);
        self.scale.set(distance / (dof - 2.0));
        (ln_det + ln(distance * DOF.recip()) * dof) * -0.5
    }

    /// Tells the posterior, for one gap after another that has a `column`, that it went undetected, and
    /// matches moments each time. Returns the log of the chance that they all did.
    #[inline(always)]
    pub fn censor<S: Simd>(
        &mut self,
        level: f32x16<S>,
        work: &mut [Lanes],
        column: impl Fn(usize) -> Option<Column<S>>,
    ) -> f32x16<S> {
        let (simd, gaps) = (level.simd, self.mean.len());
        let (scale, links, mut ln_chance) = (self.scale.get(simd), &mut work[..gaps], f32x16::splat(simd, 0.0));
        let mut covariance = Updates::new(&mut self.covariance, gaps);
        self.outlying.clear();
        self.outlying.resize(gaps, [Lanes::ZERO; 2]);
        for k in 0..gaps {
            let Some(column) = column(k) else { continue };
            covariance.copy_row(simd, k, links);
            let (mean, variance) = (self.mean[k].get(simd) + column.mean, (links[k].get(simd) * scale).max(1e-20));
            let tilt = column.limits.tilt(Belief { mean, variance, noise: scale / column.precision, level });
            let curvature = tilt.curvature.min(variance.recip() * 0.999);
            let added = (tilt.variance - variance * (-variance * curvature + 1.0)).max(0.0);
            self.outlying[k] = [(tilt.shift - variance * tilt.gradient).into(), added.into()];
            for (mean, link) in self.mean.iter_mut().zip(&*links) {
                mean.add_product(link.get(simd), tilt.gradient * scale);
            }
            covariance.add_outer(-curvature * scale, links);
            ln_chance += tilt.ln_chance;
        }
        covariance.apply(simd);
        ln_chance
    }

    /// The mean of a gap, less that of its column, and its variance.
    #[inline(always)]
    pub fn moments<S: Simd>(&self, simd: S, gap: usize) -> (f32x16<S>, f32x16<S>) {
        let [shift, added] = self.outlying.get(gap).copied().unwrap_or_default();
        let variance = self.covariance[at(gap, gap)].get(simd).max(0.0) * self.scale.get(simd) + added.get(simd);
        (self.mean[gap].get(simd) + shift.get(simd), variance)
    }

    /// A joint draw of the first gaps, each from one of `lanes`, less the means of their columns.
    pub fn draw(&self, lanes: &[usize], observed: usize, inflation: f32, rng: &mut Rng) -> Vec<f32> {
        let dof = DOF + observed as f32;
        let stretch = inflation * ((dof - 2.0) / dof).sqrt() * heavy_tail(dof, rng);
        let covariance = |i, j, lane: usize| self.covariance[at(i, j)][lane] * self.scale[lane];
        let noise = correlated(lanes.len(), |i, j| covariance(i, j, lanes[0]), rng);
        let gap = |(k, &lane): (usize, &usize)| {
            let size = stretch * (covariance(k, k, lane) / covariance(k, k, lanes[0])).abs().sqrt();
            let outlying = |[shift, added]: &[Lanes; 2]| shift[lane] + inflation * added[lane].sqrt() * normal(rng);
            self.mean[k][lane] + size * noise[k] + self.outlying.get(k).map_or(0.0, outlying)
        };
        lanes.iter().enumerate().map(gap).collect()
    }
}
