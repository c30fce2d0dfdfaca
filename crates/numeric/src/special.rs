//! Scalar functions of probability that stay accurate in the tails.

use std::f64::consts::{FRAC_1_SQRT_2, TAU};

/// Half the width of a normal 95% interval, in standard deviations.
pub const Z_95: f64 = 1.96;

/// 1 / (1 + e⁻ˣ).
#[inline]
pub fn logistic(x: f64) -> f64 {
    1.0 / (1.0 + (-x).exp())
}

/// The inverse of [`logistic`].
#[inline]
pub fn logit(p: f64) -> f64 {
    (p / (1.0 - p)).ln()
}

/// ln(1 + eˣ).
#[inline]
pub fn softplus(x: f64) -> f64 {
    x.max(0.0) + (-x.abs()).exp().ln_1p()
}

/// Turns log weights into probabilities in place, and returns the log of their total.
pub fn softmax(weights: &mut [f64]) -> f64 {
    let top = weights.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    weights.iter_mut().for_each(|w| *w = (*w - top).exp());
    top + normalise(weights).ln()
}

/// Scales weights to sum to one, and returns their total.
pub fn normalise(weights: &mut [f64]) -> f64 {
    let total: f64 = weights.iter().sum();
    weights.iter_mut().for_each(|w| *w /= total);
    total
}

/// The standard normal density.
#[inline]
pub fn normal_pdf(x: f64) -> f64 {
    (-0.5 * x * x).exp() / TAU.sqrt()
}

/// The standard normal distribution function.
#[inline]
pub fn normal_cdf(x: f64) -> f64 {
    0.5 * libm::erfc(-x * FRAC_1_SQRT_2)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn known_values_and_tails() {
        assert!((normal_cdf(1.959_963_984_540_054) - 0.975).abs() < 1e-15);
        assert!((logistic(logit(0.2)) - 0.2).abs() < 1e-15);
        assert_eq!((softplus(1000.0), logistic(-1000.0)), (1000.0, 0.0));
        let mut weights = [1000.0, 1000.0 + 3f64.ln()];
        assert!((softmax(&mut weights) - 1000.0 - 4f64.ln()).abs() < 1e-12);
        assert!((weights[0] - 0.25).abs() < 1e-12);
    }
}
