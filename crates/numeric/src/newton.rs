//! Newton's method for a concave log-likelihood under a normal prior, or under a mixture of them.

use crate::special::softmax;
use crate::{Cancelled, Control};
use nalgebra::{DMatrix, DVector};

/// The search ends when a step promises less than this much log-likelihood, and takes that step.
const ENOUGH: f64 = 0.5;
const MOST_STEPS: usize = 40;

/// A log-likelihood near one point.
#[derive(Debug, Clone)]
pub struct Expansion {
    /// Its value, up to a constant.
    pub value: f64,
    /// Its gradient.
    pub gradient: DVector<f64>,
    /// Minus its Hessian.
    pub curvature: DMatrix<f64>,
}

impl Expansion {
    /// The log-likelihood of no data about `size` parameters.
    pub fn zeros(size: usize) -> Self {
        Self { value: 0.0, gradient: DVector::zeros(size), curvature: DMatrix::zeros(size, size) }
    }

    /// The log-likelihood of both parts of the data.
    #[must_use]
    pub fn merge(self, other: Self) -> Self {
        Self {
            value: self.value + other.value,
            gradient: self.gradient + other.gradient,
            curvature: self.curvature + other.curvature,
        }
    }
}

/// The posterior mode under a normal prior with this `centre` and `precision`, searching from `start`.
pub fn mode(
    start: &DVector<f64>,
    centre: &DVector<f64>,
    precision: &DMatrix<f64>,
    expand: impl Fn(&DVector<f64>) -> Expansion,
    control: &Control,
) -> Result<DVector<f64>, Cancelled> {
    search(start, centre, precision, &expand, control)
}

/// [`mode`], compiled once for all its callers.
fn search(
    start: &DVector<f64>,
    centre: &DVector<f64>,
    precision: &DMatrix<f64>,
    expand: &dyn Fn(&DVector<f64>) -> Expansion,
    control: &Control,
) -> Result<DVector<f64>, Cancelled> {
    let posterior = |point: &DVector<f64>| {
        let (mut here, shift) = (expand(point), point - centre);
        let restoring = precision * &shift;
        here.value -= 0.5 * restoring.dot(&shift);
        here.gradient -= restoring;
        here.curvature += precision;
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

/// One normal in a mixture of priors with a common centre.
#[derive(Debug, Clone)]
pub struct Component {
    /// Its prior weight, in any unit.
    pub weight: f64,
    /// The inverse of its covariance.
    pub precision: DMatrix<f64>,
}

/// The first two moments of a posterior.
#[derive(Debug, Clone)]
pub struct Posterior {
    /// The mean.
    pub mean: DVector<f64>,
    /// The covariance.
    pub covariance: DMatrix<f64>,
}

/// The posterior under a mixture of normal priors about `centre`, each weighted by its evidence: a few
/// data that agree with the centre barely move it, and many that disagree replace it.
///
/// The likelihood is taken as normal near the answer (Laplace's method). The search for that place
/// starts at the mode under the precision `broad`, which should leave the data free to speak.
pub fn posterior(
    centre: &DVector<f64>,
    components: &[Component],
    broad: &DMatrix<f64>,
    expand: &dyn Fn(&DVector<f64>) -> Expansion,
    control: &Control,
) -> Result<Posterior, Cancelled> {
    let size = centre.len();
    let mut shift = search(centre, centre, broad, expand, control)? - centre;
    let mut covariance = DMatrix::zeros(size, size);
    for _ in 0..2 {
        control.check()?;
        let Expansion { gradient, curvature, .. } = expand(&(centre + &shift));
        let at_centre = gradient + &curvature * &shift;
        let solve = |Component { weight, precision }: &Component| {
            let (prior, factor) = (precision.clone().cholesky()?, (&curvature + precision).cholesky()?);
            let mean = factor.solve(&at_centre);
            let evidence = 0.5 * (at_centre.dot(&mean) + prior.ln_determinant() - factor.ln_determinant());
            Some((weight.ln() + evidence, (mean, factor)))
        };
        let (mut weights, parts): (Vec<f64>, Vec<_>) = components.iter().filter_map(solve).unzip();
        softmax(&mut weights);
        let parts = || parts.iter().zip(weights.iter().copied());
        shift = parts().map(|((mean, _), weight)| mean * weight).reduce(|a, b| a + b).unwrap_or(shift);
        covariance = parts().fold(DMatrix::zeros(size, size), |sum, ((mean, factor), weight)| {
            sum + (factor.inverse() + (mean - &shift) * (mean - &shift).transpose()) * weight
        });
    }
    Ok(Posterior { mean: centre + shift, covariance })
}

/// Checks an expansion against central differences with this `step`, to within `allowed`.
///
/// # Panics
/// If they differ, as tests do.
#[cfg(any(test, feature = "contract"))]
pub fn check_derivatives(point: &DVector<f64>, step: f64, allowed: f64, expand: impl Fn(&DVector<f64>) -> Expansion) {
    let here = expand(point);
    for k in 0..point.len() {
        let [below, above] = [-step, step]
            .map(|shift| expand(&DVector::from_fn(point.len(), |j, _| point[j] + if j == k { shift } else { 0.0 })));
        let slope = (above.value - below.value) / (2.0 * step);
        assert!((slope - here.gradient[k]).abs() < allowed, "{k}: {slope} against {}", here.gradient[k]);
        let bend = (below.gradient - above.gradient) / (2.0 * step);
        assert!((bend - here.curvature.column(k)).amax() < allowed, "the curvature in {k}");
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::special::{logistic, softplus};

    #[test]
    fn a_mixture_posterior_matches_numerical_integration() {
        let one = |x: f64| DMatrix::from_element(1, 1, x);
        let priors = [(0.8, 0.1f64), (0.2, 2.0)];
        let components = priors.map(|(weight, sd)| Component { weight, precision: one(sd.powi(-2)) });
        for (heads, tosses) in [(22.0, 40.0), (130.0, 200.0), (900.0, 1000.0)] {
            let expand = |at: &DVector<f64>| Expansion {
                value: heads * at[0] - tosses * softplus(at[0]),
                gradient: DVector::from_element(1, heads - tosses * logistic(at[0])),
                curvature: one(tosses * logistic(at[0]) * logistic(-at[0])),
            };
            check_derivatives(&DVector::from_element(1, 0.3), 1e-4, 1e-5, expand);
            let found = posterior(&DVector::zeros(1), &components, &one(0.25), &expand, &Control::default()).unwrap();

            let grid: Vec<f64> = (-4000..4000).map(|at| f64::from(at) / 1000.0).collect();
            let prior = |x: f64| priors.iter().map(|(w, sd)| w / sd * (-0.5 * (x / sd).powi(2)).exp()).sum::<f64>();
            let mut mass: Vec<f64> = grid.iter().map(|&x| prior(x).ln() + heads * x - tosses * softplus(x)).collect();
            softmax(&mut mass);
            let moment = |power| grid.iter().zip(&mass).map(|(x, p)| p * x.powi(power)).sum::<f64>();
            assert!((found.mean[0] - moment(1)).abs() < 0.01, "{} against {}", found.mean[0], moment(1));
            assert!((found.covariance[0] / (moment(2) - moment(1).powi(2)) - 1.0).abs() < 0.1);
        }
    }
}
