//! Inference for sixteen rows, given the columns.

use super::{FACTOR_DOF, Factors, LEAST_NOISE, NOISE_DOF};
use crate::detection::{Belief, Evidence, Limit};
use crate::lanes::{Coefficients, LANES, Lanes, at, entries, invert, multiply, triangle};
use crate::table::{GAP, HELD_OUT, UNMEASURED, observed_level};
use absentia_numeric::kernels::ln;
use fearless_simd::{f32x16, prelude::*};
use fearless_simd_macros::simd;

/// The moments of the loadings, in the layouts of the products that need them. A column's loadings
/// are extended by a 1, which carries the row's level.
pub(super) struct Prepared<'a> {
    pub model: &'a Factors,
    /// Empty when gaps are random.
    pub limits: &'a [Limit],
    /// The mean of the columns' loadings.
    typical: Vec<Lanes>,
    to_precision: Coefficients,
    to_shift: Coefficients,
    to_signal: Coefficients,
    to_spread: Coefficients,
    to_loading_variance: Coefficients,
}

impl<'a> Prepared<'a> {
    pub fn new(model: &'a Factors, limits: &'a [Limit]) -> Self {
        let (columns, rank) = (model.columns(), model.rank);
        let pairs: Vec<_> = entries(rank + 1).collect();
        let mean = |column, k| {
            if k == rank { 1.0 } else { model.column(column)[k] }
        };
        let loading_variance = |column: usize, k: usize| model.loading_variances[column * (rank + 1) + k];
        let moment = |column, pair: usize| match pairs[pair] {
            (i, j) if i == j && i < rank => mean(column, i).powi(2) + loading_variance(column, i),
            (i, j) => mean(column, i) * mean(column, j),
        };
        let copies = |pair: usize| {
            if pairs[pair].0 == pairs[pair].1 { 1.0 } else { 2.0 }
        };
        Self {
            model,
            limits,
            typical: (0..=rank)
                .map(|k| Lanes::all((0..columns).map(|c| mean(c, k)).sum::<f32>() / columns as f32))
                .collect(),
            to_precision: Coefficients::new(pairs.len(), columns, |pair, c| moment(c, pair)),
            to_shift: Coefficients::new(rank + 1, columns, |k, column| mean(column, k)),
            to_signal: Coefficients::new(columns, rank + 1, mean),
            to_spread: Coefficients::new(columns, pairs.len(), |c, p| copies(p) * moment(c, p)),
            to_loading_variance: Coefficients::new(columns, rank + 1, loading_variance),
        }
    }
}

/// Sixteen rows, with what is remembered about them between passes.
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
}

/// What one column's sixteen cells look like under the posterior.
#[derive(Clone, Copy, Default)]
pub(super) struct Cell {
    /// The predictive moments of a gap.
    pub mean: Lanes,
    pub variance: Lanes,
    /// The share of a change in the signal that reaches a gap, which is below 1 under the limit.
    pub response: Lanes,
    /// The gradient of the bound in the noise variance is half of `excess` − `expected`.
    pub excess: Lanes,
    pub expected: Lanes,
    /// The mean and the variance of the cell as the row's other cells would have it.
    cavity: [Lanes; 2],
}

/// The posterior of a block, and the space in which it is worked out.
pub(super) struct Posterior {
    /// Of the factors and then the level.
    pub mean: Vec<Lanes>,
    pub covariance: Vec<Lanes>,
    /// Each cell's precision, and its precision times its value.
    pub weights: Vec<Lanes>,
    pub shifts: Vec<Lanes>,
    pub cells: Vec<Cell>,
    /// The rows' share of the evidence lower bound.
    pub bound: Lanes,
    signal: Vec<Lanes>,
    /// The variance of the signal that comes from the row, and that which comes from the column.
    pub spread: Vec<Lanes>,
    pub loading_variance: Vec<Lanes>,
    work: Vec<Lanes>,
}

impl Posterior {
    pub fn new(prepared: &Prepared<'_>) -> Self {
        let (columns, order) = (prepared.model.columns(), prepared.model.rank + 1);
        let zeros = |len| vec![Lanes::ZERO; len];
        Self {
            mean: zeros(order),
            covariance: zeros(triangle(order)),
            weights: zeros(columns),
            shifts: zeros(columns),
            cells: vec![Cell::default(); columns],
            bound: Lanes::ZERO,
            signal: zeros(columns),
            spread: zeros(columns),
            loading_variance: zeros(columns),
            work: zeros(order),
        }
    }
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

    /// Infers new rows from scratch.
    #[simd]
    pub fn settle<S: Simd>(&mut self, simd: S, prepared: &Prepared<'_>, posterior: &mut Posterior) {
        for _ in 0..if prepared.limits.is_empty() { 6 } else { 12 } {
            self.infer(simd, prepared, posterior);
            self.learn_variances(simd, prepared.model, posterior);
        }
        self.infer(simd, prepared, posterior);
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
            posterior.signal[column].set(shift - weight * model.column(column)[model.rank]);
        }
        let Posterior { mean, covariance, work, .. } = posterior;
        let prior = |k| match k < model.rank {
            true => self.precision_scale.get(simd),
            false => zero + model.level_variance.recip(),
        };
        prepared.to_precision.apply(simd, &posterior.weights, covariance);
        for k in 0..=model.rank {
            // The small ridge outweighs rounding, so that the matrix stays positive definite.
            let diagonal = &mut covariance[at(k, k)];
            diagonal.set(diagonal.get(simd).mul_add(1.0 + 4e-6, prior(k)));
        }
        let mut divergence = invert(simd, covariance, work);
        prepared.to_shift.apply(simd, &posterior.signal, work);
        multiply(simd, covariance, work, mean);
        for k in 0..=model.rank {
            let square = mean[k].get(simd) * mean[k].get(simd);
            divergence += prior(k) * (square + covariance[at(k, k)].get(simd)) - 1.0;
            work[k].set(if k < model.rank { square } else { zero + 1.0 });
        }
        divergence -= ln(self.precision_scale.get(simd)) * model.rank as f32 - model.level_variance.ln();
        prepared.to_signal.apply(simd, mean, &mut posterior.signal);
        prepared.to_spread.apply(simd, covariance, &mut posterior.spread);
        prepared.to_loading_variance.apply(simd, work, &mut posterior.loading_variance);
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
                let tilt = limit.tilt(Belief { mean, variance, noise, level: self.level.get(simd) });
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

    /// Adds what each column's cells say about the detection curve: with their own values where those
    /// are known, and as the rows' other cells predict them.
    #[inline(always)]
    pub fn add_evidence<S: Simd>(
        &self,
        simd: S,
        prepared: &Prepared<'_>,
        posterior: &Posterior,
        all: &mut Vec<[Evidence; 2]>,
    ) {
        let (model, zero) = (prepared.model, f32x16::splat(simd, 0.0));
        // The row's level is the mean of its signal over the columns. Leaving a cell out moves it too.
        let mut links = vec![Lanes::ZERO; model.rank + 1];
        multiply(simd, &posterior.covariance, &prepared.typical, &mut links);
        let mut covariances = vec![Lanes::ZERO; model.columns()];
        prepared.to_signal.accumulate(simd, &links, &mut covariances);
        let mut level = zero;
        for (mean, loading) in posterior.mean.iter().zip(&prepared.typical) {
            level += mean.get(simd) * loading.get(simd);
        }
        for (column, cell) in posterior.cells.iter().enumerate() {
            let (value, [mean, variance]) = (self.values[column].get(simd), cell.cavity);
            let detected = value.simd_eq(GAP).select(zero - 1.0, zero + 1.0) * self.live.get(simd);
            let outcome = value.simd_eq(UNMEASURED).select(zero, detected).into();
            let noise = self.noise.get(simd) + model.column_noise[column];
            let gradient = posterior.shifts[column].get(simd) - posterior.weights[column].get(simd) * mean.get(simd);
            let without = level - covariances[column].get(simd) * gradient;
            let predicted = Belief { mean, variance, noise: noise.into(), level: without.into() };
            let observed = value.simd_lt(GAP);
            let known = Belief {
                mean: observed.select(value, mean.get(simd)).into(),
                variance: observed.select(zero, variance.get(simd)).into(),
                noise: observed.select(zero, noise).into(),
                level: self.level,
            };
            all.push([known, predicted].map(|cell| Evidence { outcome, cell }));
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
            size += mean.mul_add(mean, posterior.covariance[at(k, k)].get(simd));
        }
        let precision_scale = (size.max(0.0) + FACTOR_DOF).recip() * (FACTOR_DOF + model.rank as f32);
        self.precision_scale.set(precision_scale.max(1e-12));
    }
}
