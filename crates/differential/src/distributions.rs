//! Tail probabilities and quantiles.

use statrs::function::beta::{beta_reg, inv_beta_reg};
use statrs::function::erf::erfc_inv;

/// The smallest p-value that is reported, so that its logarithm is finite.
pub(crate) const SMALLEST_P: f64 = 1e-300;
/// The 97.5% point of the standard normal distribution, exact enough for an interval to agree with its p-value.
pub(crate) const NORMAL_CRITICAL: f64 = 1.959_963_984_540_054;

/// The chance that F on these degrees of freedom exceeds `statistic`. With one in the numerator, it is
/// the two-sided p-value of a t whose square is `statistic`.
pub(crate) fn f_tail(statistic: f64, numerator: f64, denominator: f64) -> f64 {
    let share = denominator / (denominator + numerator * statistic);
    if share < 1.0 { beta_reg(denominator / 2.0, numerator / 2.0, share).max(SMALLEST_P) } else { 1.0 }
}

/// The 97.5% point of Student's t.
pub(crate) fn t_critical(df: f64) -> f64 {
    let share = inv_beta_reg(df / 2.0, 0.5, 0.05);
    (df * (1.0 - share) / share).sqrt()
}

/// The size of a standard normal variable whose two-sided p-value is `p`.
pub(crate) fn z_score(p: f64) -> f64 {
    std::f64::consts::SQRT_2 * erfc_inv(p)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn matches_published_tables() {
        assert!((t_critical(4.0) - 2.776_445).abs() < 1e-5 && (t_critical(1000.0) - 1.962_339).abs() < 1e-5);
        assert!((f_tail(2.776_445f64.powi(2), 1.0, 4.0) - 0.05).abs() < 1e-6);
        assert!((f_tail(4.102_821, 2.0, 10.0) - 0.05).abs() < 1e-6);
        assert!((z_score(0.05) - NORMAL_CRITICAL).abs() < 1e-8 && z_score(SMALLEST_P) < 38.0);
    }
}
