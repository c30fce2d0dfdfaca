//! The random variates behind starts and draws.

use absentia_numeric::cholesky;
use absentia_numeric::random::Rng;
use rand::RngExt;
use rand_distr::{ChiSquared, StandardNormal};

pub(crate) fn normal(rng: &mut Rng) -> f32 {
    rng.sample(StandardNormal)
}

/// The factor that turns normal variates into Student's t with `dof` degrees of freedom.
pub(crate) fn heavy_tail(dof: f32, rng: &mut Rng) -> f32 {
    ChiSquared::new(dof).map_or(1.0, |squares| (dof / rng.sample(squares).max(1e-6)).sqrt())
}

/// The index at `position`, from 0 to 1, when each takes up room in proportion to its weight.
pub(crate) fn pick(weights: &[f32], position: f32) -> usize {
    let mut left = position * weights.iter().sum::<f32>();
    let reached = weights.iter().position(|weight| {
        left -= weight;
        left < 0.0
    });
    reached.or_else(|| weights.iter().rposition(|&weight| weight > 0.0)).unwrap_or(0)
}

/// A normal vector with mean zero and the given covariance. Should rounding have left that short of
/// positive definite, its diagonal is raised until it is.
pub(crate) fn correlated(order: usize, covariance: impl Fn(usize, usize) -> f32, rng: &mut Rng) -> Vec<f32> {
    let noise: Vec<f64> = (0..order).map(|_| f64::from(normal(rng))).collect();
    let mut root = vec![0.0; order * order];
    for ridge in [0.0, 1e-5, 1e-3, 0.1] {
        for (i, row) in root.chunks_exact_mut(order.max(1)).enumerate() {
            (0..=i).for_each(|j| row[j] = f64::from(covariance(i, j)));
            row[i] *= 1.0 + ridge;
        }
        if cholesky::factor(&mut root, order) {
            let entry = |i: usize| (0..=i).map(|j| root[i * order + j] * noise[j]).sum::<f64>() as f32;
            return (0..order).map(entry).collect();
        }
    }
    (0..order).map(|i| covariance(i, i).abs().sqrt() * noise[i] as f32).collect()
}
