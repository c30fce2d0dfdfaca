//! Noise that a factor model has mistaken for a factor.

use crate::stats::median;
use nalgebra::DMatrix;

/// The variance to give back to each variable's noise, because a factor serves that variable alone.
///
/// Such a factor is the variable's noise by another name, and costs nothing in likelihood. It shows as
/// an unusual amount of ‖A⁻¹ v‖², where v is the variable's loadings and A the precision of the factors
/// given the other variables: the variance along the factors of which those say nothing.
///
/// `loading(variable, factor)` is for factors of unit prior variance, and `noise` has each variable's
/// whole noise variance.
pub fn private_variances(factors: usize, loading: impl Fn(usize, usize) -> f64, noise: &[f64]) -> Vec<f64> {
    let whitened = DMatrix::from_fn(factors, noise.len(), |k, variable| loading(variable, k) / noise[variable].sqrt());
    let precision = &whitened * whitened.transpose() + DMatrix::identity(factors, factors);
    let Some(solved) = precision.cholesky().map(|factor| factor.solve(&whitened)) else {
        return vec![0.0; noise.len()];
    };
    let private = |(variable, noise): (usize, &f64)| {
        let leverage = whitened.column(variable).dot(&solved.column(variable)).max(0.0);
        noise * (solved.column(variable).norm() / (1.0 - leverage).max(1e-12)).powi(2)
    };
    let private: Vec<f64> = noise.iter().enumerate().map(private).collect();
    let usual = median(private.iter().copied()).unwrap_or(0.0);
    private.iter().map(|variance| (variance - usual).max(0.0)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_factor_of_one_variable_is_given_back_and_a_shared_one_is_not() {
        let loading = |variable, factor| if factor == 0 { 2.0 } else { 3.0 * f64::from(variable == 4) };
        let private = private_variances(2, loading, &[0.1; 9]);
        assert!((private[4] - 9.0).abs() < 1e-3, "{private:?}");
        assert!(private.iter().enumerate().all(|(variable, &variance)| variable == 4 || variance < 1e-9));
    }
}
