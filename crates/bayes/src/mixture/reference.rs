//! The t mixture in plain double precision and by covariances, which the vector code must match.

use super::fit::{ANCHOR, FLOOR};
use super::{DOF, MixtureFit, Prior, TEMPERING, TMixture};
use crate::detection::{Belief, Limit};
use crate::lanes::LANES;
use crate::symmetric::at;
use crate::table::{is_gap, observed_level};
use crate::testing;
use absentia_numeric::random;
use absentia_numeric::special::softmax;
use nalgebra::{DMatrix, DVector};

struct Cluster {
    ln_share: f64,
    mean: DVector<f64>,
    precision: DMatrix<f64>,
    covariance: DMatrix<f64>,
}

fn clusters(mixture: &TMixture) -> Vec<Cluster> {
    let columns = mixture.means.len();
    let cluster = |lane: usize| {
        let precision = DMatrix::from_fn(columns, columns, |i, j| f64::from(mixture.precisions[at(i, j)][lane]));
        Cluster {
            ln_share: f64::from(mixture.ln_normalisers[lane]) - 0.5 * precision.determinant().ln(),
            mean: DVector::from_fn(columns, |j, _| f64::from(mixture.means[j][lane])),
            covariance: precision.clone().try_inverse().unwrap(),
            precision,
        }
    };
    (0..LANES).map(cluster).collect()
}

impl Cluster {
    /// The log of the cluster's share times the density of `row`, up to a constant, and the moments of its gaps.
    fn infer(&self, row: &[f32], limits: &[Limit]) -> (f64, Vec<(f64, f64)>) {
        let (gaps, seen): (Vec<usize>, Vec<usize>) = (0..row.len()).partition(|&j| is_gap(row[j]));
        let part = |rows: &[usize], columns: &[usize]| self.covariance.select_rows(rows).select_columns(columns);
        let residuals = DVector::from_iterator(seen.len(), seen.iter().map(|&j| f64::from(row[j]) - self.mean[j]));
        let (inverse, nu) = (part(&seen, &seen).try_inverse().unwrap(), f64::from(DOF));
        let (distance, dof) = (residuals.dot(&(&inverse * &residuals)), nu + seen.len() as f64);
        let mut score = self.ln_share + 0.5 * inverse.determinant().ln() - 0.5 * dof * (distance / nu).ln_1p();

        let (slopes, scale) = (part(&gaps, &seen) * inverse, (nu + distance) / (dof - 2.0));
        let mut mean = self.mean.select_rows(&gaps) + &slopes * residuals;
        let mut covariance = (part(&gaps, &gaps) - slopes * part(&seen, &gaps)) * scale;
        let mut outlying = vec![(0.0, 0.0); gaps.len()];
        for (k, &j) in gaps.iter().enumerate().filter(|_| !limits.is_empty()) {
            let (links, variance) = (covariance.column(k).into_owned(), covariance[(k, k)]);
            let cell = Belief {
                mean: mean[k],
                variance,
                noise: scale / self.precision[(j, j)],
                level: observed_level(row).into(),
            };
            let [ln_chance, gradient, curvature, shift, own] = limits[j].plain_tilt(cell);
            score += ln_chance;
            mean += &links * gradient;
            covariance -= &links * links.transpose() * curvature;
            outlying[k] = (shift - variance * gradient, (own - covariance[(k, k)]).max(0.0));
        }
        (score, outlying.iter().enumerate().map(|(k, more)| (mean[k] + more.0, covariance[(k, k)] + more.1)).collect())
    }

    /// The log of its prior density, up to a constant: Dirichlet, normal and inverse Wishart.
    fn ln_prior(&self, fit: &MixtureFit, prior: &Prior, lane: usize) -> f64 {
        let columns = self.mean.len();
        let centre = DMatrix::from_fn(columns, columns, |i, j| {
            let parts = prior.parts.iter().zip(&fit.amounts).map(|(part, amount)| part[at(i, j)] * amount[lane]);
            f64::from(parts.sum::<f32>() + if i == j { fit.diagonal[i][lane] + FLOOR } else { 0.0 })
        });
        let departure = &self.mean - DVector::from_fn(columns, |j, _| f64::from(prior.mean[j]));
        let divergence = (&self.precision * centre).trace() + self.covariance.determinant().ln();
        let distance = departure.dot(&(&self.precision * &departure));
        self.ln_share - 0.5 * (f64::from(fit.strength[lane]) * divergence + f64::from(ANCHOR) * distance)
    }
}

#[test]
fn the_vector_code_matches_with_and_without_a_limit() {
    let (table, factors) = testing::fitted(200, 7, 2);
    let prior = Prior::from_factors(&factors.model);
    let mut fit = MixtureFit::scattered(&prior, &mut random::rng(1, 0));
    (0..3).for_each(|_| _ = fit.step(&table, &[], &prior, true));
    for limits in testing::limits(7) {
        let mut found = fit.mixture.prepare(&limits).estimate(table.slice(0..21)).into_iter().flatten();
        for row in table.iter_rows().take(21) {
            let (scores, gaps): (Vec<f64>, Vec<_>) =
                clusters(&fit.mixture).iter().map(|own| own.infer(row, &limits)).unzip();
            let mut weights = Vec::from_iter(scores.iter().map(|score| score * f64::from(TEMPERING)));
            softmax(&mut weights);
            for (k, found) in (0..gaps[0].len()).zip(&mut found) {
                let parts = || weights.iter().zip(&gaps).map(|(weight, own)| (weight, own[k]));
                let mean: f64 = parts().map(|(weight, own)| weight * own.0).sum();
                let variance: f64 = parts().map(|(weight, own)| weight * (own.1 + (own.0 - mean).powi(2))).sum();
                assert!((f64::from(found.mean) - mean).abs() < 1e-3, "{found:?} for {mean}");
                assert!((f64::from(found.variance) / variance - 1.0).abs() < 2e-3, "{found:?} for {variance}");
            }
        }
        assert!(found.next().is_none());
    }
}

#[test]
fn each_step_reports_the_log_posterior_and_raises_it() {
    for seed in 0..4 {
        let (table, factors) = testing::fitted(120, 5, seed);
        let prior = Prior::from_factors(&factors.model);
        let (mut fit, mut objectives) = (MixtureFit::scattered(&prior, &mut random::rng(seed, 0)), Vec::new());
        for _ in 0..8 {
            let clusters = clusters(&fit.mixture);
            let of_row = |row| softmax(&mut Vec::from_iter(clusters.iter().map(|own| own.infer(row, &[]).0)));
            let priors = clusters.iter().enumerate().map(|(lane, own)| own.ln_prior(&fit, &prior, lane));
            let objective = table.iter_rows().map(of_row).chain(priors).sum::<f64>();
            assert!((fit.step(&table, &[], &prior, false) - objective).abs() < 0.02);
            objectives.push(objective);
        }
        let rises = objectives.windows(2).all(|pair| pair[1] > pair[0] - 1e-3);
        assert!(rises && objectives[7] > objectives[0] + 5.0, "{objectives:?}");
    }
}

#[test]
fn rows_in_the_lanes_give_what_clusters_in_the_lanes_do() {
    let (table, factors) = testing::fitted(50, 90, 3);
    let prior = Prior::from_factors(&factors.model);
    for limits in testing::limits(90) {
        let [mut across_clusters, mut across_rows] = [(); 2].map(|()| MixtureFit::pooled(&prior));
        across_rows.choose(5);
        for fit in [&mut across_clusters, &mut across_rows] {
            (0..2).for_each(|_| _ = fit.step(&table, &limits, &prior, false));
        }
        across_clusters.choose(5);
        let expected = across_clusters.mixture.estimate_by_lane(&table.values, &limits);
        let found = across_rows.mixture.prepare(&limits).estimate(&table.values);
        assert_eq!(found.iter().flatten().count(), expected.len());
        for (found, (_, expected)) in found.iter().flatten().zip(expected) {
            let is_close =
                (found.mean - expected.mean).abs() < 1e-3 && (found.variance / expected.variance - 1.0).abs() < 2e-3;
            assert!(is_close, "{found:?} for {expected:?}");
        }
    }
}
