//! Inference for sixteen rows, given the columns.

use super::approximate::WarmStart;
use super::posterior::Posterior;
use super::prepared::{Prepared, Solver};
use super::{FACTOR_DOF, Factors, LEAST_NOISE, NOISE_DOF};
use crate::detection::{Belief, Evidence};
use crate::lanes::{LANES, Lanes, inner};
use crate::symmetric::multiply;
use crate::table::{GAP, HELD_OUT, UNMEASURED, observed_level};
use absentia_numeric::kernels::ln;
use fearless_simd::{f32x16, prelude::*};
use fearless_simd_macros::simd;

/// Sixteen rows, with what is remembered about them between passes.
#[derive(Clone)]
pub(super) struct Block {
    values: Vec<Lanes>,
    /// 1 in the lanes that hold a row.
    pub live: Lanes,
    observed: Lanes,
    /// The mean of the row's observed cells.
    level: Lanes,
    pub noise: Lanes,
    /// The precision 1 / τ of the row's factors.
    pub precision_scale: Lanes,
    /// Expectation propagation's normal stand-in for each undetected cell: its precision, and its
    /// precision times its mean. Empty when gaps are random.
    sites: Vec<[Lanes; 2]>,
    pub start: WarmStart,
}

impl Block {
    /// Up to sixteen rows, with all their variation taken for noise.
    pub fn new(rows: &[f32], model: &Factors) -> Self {
        let columns = model.columns();
        let mut block = Self {
            values: vec![Lanes::all(HELD_OUT); columns],
            live: Lanes::ZERO,
            observed: Lanes::ZERO,
            level: Lanes::ZERO,
            noise: Lanes::all(model.row_noise),
            precision_scale: Lanes::all(1.0),
            sites: Vec::new(),
            start: WarmStart::default(),
        };
        for (lane, row) in (0..LANES).zip(rows.chunks_exact(columns)) {
            let (mut count, mut sum, mut squares) = (0.0, 0.0, 0.0);
            for (column, &value) in row.iter().enumerate() {
                block.values[column].0[lane] = value;
                if value < GAP {
                    let centred = f64::from(value - model.column(column)[model.rank]);
                    (count, sum, squares) = (count + 1.0, sum + centred, squares + centred * centred);
                }
            }
            let variance = (squares - sum * sum / f64::max(count, 1.0)) / f64::max(count, 1.0);
            block.noise.0[lane] += variance.max(0.0) as f32;
            (block.live.0[lane], block.observed.0[lane]) = (1.0, count as f32);
            block.level[lane] = observed_level(row);
        }
        block
    }

    /// Replaces the values by those of the same `rows` with fewer gaps.
    pub fn reveal(&mut self, rows: &[f32], model: &Factors) {
        let fresh = Self::new(rows, model);
        (self.values, self.observed, self.level) = (fresh.values, fresh.observed, fresh.level);
    }

    /// The degrees of freedom behind a row's noise variance.
    pub fn noise_dof(&self, lane: usize) -> f32 {
        NOISE_DOF + self.observed.0[lane]
    }

    /// The variance of each gap, as its row's other cells would have it.
    pub fn gap_variances(&self, posterior: &Posterior) -> Vec<f32> {
        let lanes = || (0..LANES).filter(|&lane| self.live[lane] > 0.0);
        let cells = self.values.iter().zip(&posterior.cells);
        cells
            .flat_map(|(values, cell)| lanes().filter(|&lane| values[lane] >= GAP).map(|lane| cell.cavity[1][lane]))
            .collect()
    }

    /// Learns the variances and the sites of new rows.
    #[simd]
    pub fn settle<S: Simd>(&mut self, simd: S, prepared: &Prepared<'_>, posterior: &mut Posterior) {
        for _ in 0..if prepared.limits.is_empty() { 6 } else { 12 } {
            self.infer(simd, prepared, posterior);
            self.learn_variances(simd, prepared.model, posterior);
        }
    }

    /// The best posterior of the factors for the present variances. Moves the sites on a step.
    #[simd]
    pub fn infer<S: Simd>(&mut self, simd: S, prepared: &Prepared<'_>, posterior: &mut Posterior) {
        let (model, zero) = (prepared.model, f32x16::splat(simd, 0.0));
        self.sites.resize(prepared.limits.len(), [Lanes::ZERO; 2]);
        for (column, value) in self.values.iter().enumerate() {
            let value = value.get(simd);
            let precision = (self.noise.get(simd) + model.column_noise[column]).recip();
            let site = match self.sites.get(column) {
                Some([weight, shift]) => [weight.get(simd), shift.get(simd)],
                None => [zero; 2],
            };
            let observed = value.simd_lt(GAP);
            let weight = observed.select(precision, site[0]);
            let shift = observed.select(precision * value, site[1]);
            posterior.weights[column].set(weight);
            posterior.shifts[column].set(shift);
            posterior.targets[column].set(shift - weight * model.column(column)[model.rank]);
        }
        posterior.prior.fill(self.precision_scale);
        posterior.prior[model.rank] = Lanes::all(model.level_variance.recip());
        let mut divergence = match &prepared.solver {
            Solver::Exact(solver) => solver.infer(simd, &prepared.design, posterior),
            Solver::Approximate(solver) => solver.infer(simd, &prepared.design, &mut self.start, posterior),
        };
        for ((prior, mean), variance) in posterior.prior.iter().zip(&posterior.mean).zip(&posterior.variances) {
            divergence += prior.get(simd) * mean.get(simd).mul_add(mean.get(simd), variance.get(simd)) - 1.0;
        }
        divergence -= ln(self.precision_scale.get(simd)) * model.rank as f32 - model.level_variance.ln();
        posterior.work[model.rank] = Lanes::all(1.0);
        prepared.to_loading_variance.apply(simd, &posterior.work, &mut posterior.loading_variance);
        prepared.design.to_cells.apply(simd, &posterior.mean, &mut posterior.signal);
        let bound = self.examine_cells(simd, prepared, posterior) - divergence * 0.5;
        posterior.bound.set(bound * self.live.get(simd));
    }

    /// Fills in `posterior.cells`, and returns the expected log-likelihood.
    #[inline(always)]
    fn examine_cells<S: Simd>(&mut self, simd: S, prepared: &Prepared<'_>, posterior: &mut Posterior) -> f32x16<S> {
        let (model, zero) = (prepared.model, f32x16::splat(simd, 0.0));
        let mut likelihood = zero;
        for (column, cell) in posterior.cells.iter_mut().enumerate() {
            let value = self.values[column].get(simd);
            let (observed, undetected) = (value.simd_lt(GAP), value.simd_eq(GAP));
            let signal = posterior.signal[column].get(simd) + model.column(column)[model.rank];
            let (spread, loading_variance) =
                (posterior.spread[column].get(simd).max(0.0), posterior.loading_variance[column].get(simd));
            let (weight, shift) = (posterior.weights[column].get(simd), posterior.shifts[column].get(simd));
            let noise = self.noise.get(simd) + model.column_noise[column];

            let residual = observed.select(value - signal, zero);
            let misfit = weight * (residual * residual + spread + loading_variance);
            likelihood += observed.select((ln(noise * std::f32::consts::TAU) + misfit) * -0.5, zero);
            let mut excess = (weight * residual) * (weight * residual);
            let freedom = (-weight * (spread + loading_variance) + 1.0).max(0.02);
            let mut expected = observed.select(weight * freedom, zero);

            // The cavity: the signal as the row's other cells would have it.
            let widening = (-weight * spread + 1.0).max(1e-3).recip();
            let (cavity, cavity_spread) = ((signal - shift * spread) * widening, spread * widening);
            let (mut mean, mut variance) = (cavity, cavity_spread + loading_variance + noise);
            let mut response = zero + 1.0;
            cell.cavity = [mean.into(), variance.into()];
            if let Some(limit) = prepared.limits.get(column) {
                let tilt = limit.get(simd).tilt(Belief { mean, variance, noise, level: self.level.get(simd) });
                let gradient = undetected.select(tilt.gradient, zero);
                let curvature = undetected.select(tilt.curvature, zero);
                // A site of negative precision could leave the row without a posterior, and many sites
                // that pull with no precision would throw it far past the limit.
                let firm = curvature.max(gradient.abs() * limit.least_firmness() / variance.sqrt());
                let gain = (-firm * cavity_spread + 1.0).max(1e-3).recip();
                for (site, target) in self.sites[column].iter_mut().zip([firm, firm * cavity + gradient]) {
                    site.set(site.get(simd) * 0.4 + target * gain * 0.6);
                }
                likelihood += undetected.select(tilt.ln_chance, zero);
                excess += gradient * gradient + firm - curvature;
                expected += firm;
                mean += undetected.select(tilt.shift, zero);
                variance = undetected.select(tilt.variance, variance);
                response = (-noise * curvature + 1.0).max(1e-3).min(1.0);
            }
            (cell.mean, cell.variance) = (mean.into(), variance.into());
            cell.response = response.into();
            (cell.excess, cell.expected) = (excess.into(), expected.into());
        }
        likelihood
    }

    /// 1 for the detected cells of a column, −1 for the undetected ones and 0 for those that say nothing.
    #[inline(always)]
    fn outcome<S: Simd>(&self, simd: S, column: usize) -> Lanes {
        let (value, live) = (self.values[column].get(simd), self.live.get(simd));
        value.simd_eq(UNMEASURED).select(live * 0.0, value.simd_eq(GAP).select(-live, live)).into()
    }

    /// Sets what each column's cells say about the detection curve, with their own values where those are known.
    #[inline(always)]
    pub fn set_known<S: Simd>(&self, simd: S, model: &Factors, posterior: &Posterior, all: &mut [Evidence]) {
        for (column, cell) in posterior.cells.iter().enumerate() {
            let (value, [mean, variance]) = (self.values[column].get(simd), cell.cavity);
            let (observed, zero) = (value.simd_lt(GAP), f32x16::splat(simd, 0.0));
            let cell = Belief {
                mean: observed.select(value, mean.get(simd)).into(),
                variance: observed.select(zero, variance.get(simd)).into(),
                noise: observed.select(zero, self.noise.get(simd) + model.column_noise[column]).into(),
                level: self.level,
            };
            all[column] = Evidence { outcome: self.outcome(simd, column), cell };
        }
    }

    /// The same, with every cell as its row's other cells predict it.
    #[inline(always)]
    pub fn set_predicted<S: Simd>(
        &self,
        simd: S,
        prepared: &Prepared<'_>,
        posterior: &Posterior,
        all: &mut [Evidence],
    ) {
        let model = prepared.model;
        // The row's level is the mean of its signal over the columns. Leaving a cell out moves it too,
        // though by little in a table that is wide enough for the approximate solver.
        let level = inner(simd, &posterior.mean, &prepared.typical);
        let mut covariances = vec![Lanes::ZERO; model.columns()];
        if prepared.is_exact() {
            let mut links = vec![Lanes::ZERO; model.rank + 1];
            multiply(simd, &posterior.covariance, &prepared.typical, &mut links);
            prepared.design.to_cells.accumulate(simd, &links, &mut covariances);
        }
        for (column, cell) in posterior.cells.iter().enumerate() {
            let ([mean, variance], noise) = (cell.cavity, self.noise.get(simd) + model.column_noise[column]);
            let gradient = posterior.shifts[column].get(simd) - posterior.weights[column].get(simd) * mean.get(simd);
            let without = level - covariances[column].get(simd) * gradient;
            let cell = Belief { mean, variance, noise: noise.into(), level: without.into() };
            all[column] = Evidence { outcome: self.outcome(simd, column), cell };
        }
    }

    /// A fixed-point step for each row's noise variance and τ.
    #[inline(always)]
    pub fn learn_variances<S: Simd>(&mut self, simd: S, model: &Factors, posterior: &Posterior) {
        let zero = f32x16::splat(simd, 0.0);
        let (mut excess, mut expected, mut size) = (zero, zero, zero);
        for cell in &posterior.cells {
            excess += cell.excess.get(simd);
            expected += cell.expected.get(simd);
        }
        let noise = self.noise.get(simd);
        let learned = (noise * excess * noise + NOISE_DOF * model.row_noise) / (noise * expected + NOISE_DOF);
        self.noise.set(learned.max(LEAST_NOISE).min(1e13));
        for k in 0..model.rank {
            let mean = posterior.mean[k].get(simd);
            size += mean.mul_add(mean, posterior.variances[k].get(simd));
        }
        let precision_scale = (size.max(0.0) + FACTOR_DOF).recip() * (FACTOR_DOF + model.rank as f32);
        self.precision_scale.set(precision_scale.max(1e-12));
    }
}
