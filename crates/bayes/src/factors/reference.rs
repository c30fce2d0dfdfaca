//! The inference of one row in plain double precision, which the vector code must match.

use super::{FACTOR_DOF, Factors, NOISE_DOF};
use crate::detection::{Belief, Limit};
use crate::table::{is_gap, observed_level};
use crate::testing;
use absentia_numeric::stats::{mean, mean_variance};
use nalgebra::{DMatrix, DVector};

/// What is learned of a row besides its factors.
struct Row<'a> {
    values: &'a [f32],
    noise: f64,
    /// 1 / τ.
    precision_scale: f64,
    /// For each gap, the precision of its normal stand-in, and that times the stand-in's mean.
    sites: Vec<(f64, f64)>,
}

/// One round of inference.
struct Round {
    /// The mean and the variance of each gap.
    gaps: Vec<(f64, f64)>,
    /// The row's share of the evidence lower bound, if gaps are random.
    bound: f64,
}

impl Row<'_> {
    /// Infers the factors, and then moves the sites, the noise and τ on a step.
    fn round(&mut self, model: &Factors, limits: &[Limit]) -> Round {
        let (rank, order) = (model.rank, model.rank + 1);
        let extended =
            |own: &[f32], last: f64| DVector::from_fn(order, |k, _| if k < rank { own[k].into() } else { last });
        let loadings = |j: usize| extended(model.column(j), 1.0);
        let loading_variances = |j: usize| extended(&model.loading_variances[j * order..], 0.0);
        let moments = |j: usize| loadings(j) * loadings(j).transpose() + DMatrix::from_diagonal(&loading_variances(j));
        let noises = Vec::from_iter(model.column_noise.iter().map(|&own| self.noise + f64::from(own)));
        let site = |(j, &y): (usize, &f32)| {
            if is_gap(y) { self.sites[j] } else { (1.0 / noises[j], f64::from(y) / noises[j]) }
        };
        let sites = Vec::from_iter(self.values.iter().enumerate().map(site));

        let level_precision = 1.0 / f64::from(model.level_variance);
        let prior = DMatrix::from_diagonal(&DVector::from_fn(order, |k, _| {
            if k < rank { self.precision_scale } else { level_precision }
        }));
        let (mut precision, mut target) = (prior.clone(), DVector::zeros(order));
        for (j, (weight, shift)) in sites.iter().enumerate() {
            precision += moments(j) * *weight;
            target += loadings(j) * (shift - weight * f64::from(model.column(j)[rank]));
        }
        let covariance = precision.try_inverse().unwrap();
        let mean = &covariance * target;
        let second = &covariance + &mean * mean.transpose();
        let divergence = (&prior * &second).trace() - order as f64 - (&prior * &covariance).determinant().ln();

        let (mut found, mut excess, mut expected) = (Round { gaps: Vec::new(), bound: -0.5 * divergence }, 0.0, 0.0);
        for (j, (&value, (weight, shift))) in self.values.iter().zip(sites).enumerate() {
            let signal = loadings(j).dot(&mean) + f64::from(model.column(j)[rank]);
            let from_row = (moments(j) * &covariance).trace();
            let from_column =
                loading_variances(j).dot(&mean.map(|x| x * x)) + f64::from(model.loading_variances[j * order + rank]);
            if !is_gap(value) {
                let residual = f64::from(value) - signal;
                found.bound -= 0.5
                    * ((std::f64::consts::TAU * noises[j]).ln() + weight * (residual.powi(2) + from_row + from_column));
                excess += (weight * residual).powi(2);
                expected += weight * (1.0 - weight * (from_row + from_column)).max(0.02);
                continue;
            }
            let (cavity, spread) =
                ((signal - shift * from_row) / (1.0 - weight * from_row), from_row / (1.0 - weight * from_row));
            let variance = spread + from_column + noises[j];
            let Some(limit) = limits.get(j) else {
                found.gaps.push((cavity, variance));
                continue;
            };
            let cell = Belief { mean: cavity, variance, noise: noises[j], level: observed_level(self.values).into() };
            let [_, gradient, curvature, moved, variance] = limit.plain_tilt(cell);
            let firm = curvature.max(gradient.abs() * f64::from(limit.least_firmness()) / cell.variance.sqrt());
            let step = 0.6 / (1.0 - firm * spread);
            self.sites[j] = (0.4 * weight + step * firm, 0.4 * shift + step * (firm * cavity + gradient));
            (excess, expected) = (excess + gradient * gradient + firm - curvature, expected + firm);
            found.gaps.push((cavity + moved, variance));
        }
        let (noise_dof, factor_dof) = (f64::from(NOISE_DOF), f64::from(FACTOR_DOF));
        self.noise = (self.noise.powi(2) * excess + noise_dof * f64::from(model.row_noise))
            / (self.noise * expected + noise_dof);
        self.precision_scale = (factor_dof + rank as f64) / (factor_dof + second.trace() - second[(rank, rank)]);
        found
    }
}

#[test]
fn the_vector_code_matches_with_and_without_a_limit() {
    let (table, fit) = testing::fitted(200, 9, 1);
    let (model, rows) = (&fit.model, table.slice(0..37));
    assert!(model.rank >= 2);
    for limits in testing::limits(9) {
        let mut found = model.prepare(&limits).estimate(rows).into_iter();
        for values in rows.chunks_exact(9) {
            let seen =
                (0..9).filter(|&j| !is_gap(values[j])).map(|j| f64::from(values[j] - model.column(j)[model.rank]));
            let noise = f64::from(model.row_noise) + mean_variance(seen.clone()).unwrap().1;
            let mut row = Row { values, noise, precision_scale: 1.0, sites: vec![(0.0, 0.0); 9] };
            (0..if limits.is_empty() { 6 } else { 12 }).for_each(|_| _ = row.round(model, &limits));
            let dof = f64::from(NOISE_DOF) + seen.count() as f64;
            for ((mean, variance), found) in row.round(model, &limits).gaps.into_iter().zip(&mut found) {
                assert!((f64::from(found.mean) - mean).abs() < 1e-3, "{found:?} for {mean}");
                assert!(
                    (f64::from(found.variance) * (dof - 2.0) / dof / variance - 1.0).abs() < 2e-3,
                    "{found:?} for {variance}"
                );
            }
        }
        assert!(found.next().is_none());
    }
}

#[test]
fn each_step_reports_the_bound_and_raises_it() {
    for seed in 0..4 {
        let (table, mut fit) = testing::fitted(90, 7, seed);
        // A push away from the optimum leaves the steps something to gain.
        fit.model.loadings.iter_mut().step_by(2).for_each(|loading| *loading += 0.3);
        let mut bounds = Vec::new();
        for _ in 0..8 {
            let of_row = |(at, values): (usize, _)| {
                let (block, lane) = (&fit.blocks[at / 16], at % 16);
                let (noise, precision_scale) = (block.noise[lane].into(), block.precision_scale[lane].into());
                Row { values, noise, precision_scale, sites: vec![(0.0, 0.0); 7] }.round(&fit.model, &[]).bound
            };
            let columns = fit.model.loadings.iter().zip(&fit.model.loading_variances).zip(fit.relevance.iter().cycle());
            let divergence = |((&mean, &variance), prior): ((&f32, &f32), &f64)| {
                0.5 * (f64::from(mean * mean + variance) / prior - 1.0 + (prior / f64::from(variance)).ln())
            };
            let bound = table.iter_rows().enumerate().map(of_row).sum::<f64>() - columns.map(divergence).sum::<f64>();
            assert!((fit.step() - bound).abs() < 0.02);
            bounds.push(bound);
        }
        assert!(bounds.windows(2).all(|pair| pair[1] > pair[0] - 1e-3) && bounds[7] > bounds[0] + 5.0, "{bounds:?}");
    }
}

#[test]
fn the_approximate_solver_is_close_to_the_exact_one() {
    let (table, mut fit) = testing::fitted_at_rank(320, 60, 24, 1);
    assert!(fit.model.approximate && fit.model.rank >= 24);
    let exact = Factors { approximate: false, ..fit.model.clone() };
    for limits in testing::limits(60) {
        let [found, expected] = [&fit.model, &exact].map(|model| model.prepare(&limits).estimate(table.slice(0..32)));
        let pairs = || found.iter().zip(&expected);
        let shift = mean(pairs().map(|(own, exact)| f64::from((own.mean - exact.mean).powi(2) / exact.variance)));
        let widening = mean(pairs().map(|(own, exact)| f64::from((own.variance / exact.variance).ln().abs())));
        assert!(shift.unwrap() < 0.005 && widening.unwrap() < 0.08, "{shift:?} {widening:?}");
    }
    // Where the approximate steps end, the exact ones report the same bound, and have little left to gain.
    let cells = table.values.len() as f64;
    let approximate = (0..10).map(|_| fit.step()).last().unwrap();
    fit.model.approximate = false;
    let exact = [fit.step(), fit.step(), fit.step()];
    assert!(
        (exact[0] - approximate).abs() < 3e-3 * cells && exact[2] - exact[0] < 2e-4 * cells,
        "{approximate} {exact:?}"
    );
}
