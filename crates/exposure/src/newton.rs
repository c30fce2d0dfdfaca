//! Newton's method for a concave log-likelihood under an independent normal prior.

use absentia_numeric::Cancelled;
use absentia_ratings::Control;
use nalgebra::{DMatrix, DVector};

/// The search ends when a step promises less than this much log-likelihood.
const ENOUGH: f64 = 0.5;
const MOST_STEPS: usize = 40;

/// A log-likelihood near one point.
#[derive(Debug, Clone)]
pub(crate) struct Expansion {
    pub value: f64,
    pub gradient: DVector<f64>,
    /// Minus the Hessian.
    pub curvature: DMatrix<f64>,
}

impl Expansion {
    pub fn zeros(size: usize) -> Self {
        Self { value: 0.0, gradient: DVector::zeros(size), curvature: DMatrix::zeros(size, size) }
    }

    pub fn merge(self, other: Self) -> Self {
        Self {
            value: self.value + other.value,
            gradient: self.gradient + other.gradient,
            curvature: self.curvature + other.curvature,
        }
    }
}

/// The posterior mode under a prior with this `centre`, searching from `start`.
pub(crate) fn mode(
    start: &DVector<f64>,
    centre: &DVector<f64>,
    precisions: &DVector<f64>,
    expand: impl Fn(&DVector<f64>) -> Expansion,
    control: &Control,
) -> Result<DVector<f64>, Cancelled> {
    let posterior = |point: &DVector<f64>| {
        let (mut here, shift) = (expand(point), point - centre);
        let pull = precisions.component_mul(&shift);
        here.value -= 0.5 * pull.dot(&shift);
        here.gradient -= pull;
        here.curvature += DMatrix::from_diagonal(precisions);
        here
    };
    let (mut point, mut length) = (start.clone(), 1.0);
    let mut here = posterior(&point);
    for _ in 0..MOST_STEPS {
        control.check()?;
        // Sums in single precision can leave the curvature a little short of definite.
        let margin = DMatrix::from_diagonal(&(here.curvature.diagonal() * 1e-5));
        let Some(factor) = (&here.curvature + margin).cholesky() else {
            break;
        };
        let step = factor.solve(&here.gradient) * length;
        if 0.5 * step.dot(&here.gradient) < ENOUGH * length {
            return Ok(point + step);
        }
        let there = posterior(&(&point + &step));
        if there.value > here.value {
            (point, here, length) = (point + step, there, 1.0);
        } else {
            length *= 0.3;
        }
    }
    Ok(point)
}

/// Checks an expansion against central differences.
#[cfg(test)]
pub(crate) fn check_derivatives(point: &DVector<f64>, expand: impl Fn(&DVector<f64>) -> Expansion) {
    let (here, step) = (expand(point), 1e-2);
    for k in 0..point.len() {
        let [below, above] = [-step, step]
            .map(|shift| expand(&DVector::from_fn(point.len(), |j, _| point[j] + if j == k { shift } else { 0.0 })));
        let slope = (above.value - below.value) / (2.0 * step);
        assert!((slope - here.gradient[k]).abs() < 1e-2, "{k}: {slope} against {}", here.gradient[k]);
        let bend = (below.gradient - above.gradient) / (2.0 * step);
        assert!((bend - here.curvature.column(k)).amax() < 1e-2, "the curvature in {k}");
    }
}
