//! Whether features narrow as they near the limit.
//!
//! A detection limit cuts the low values off a feature, so that what is left varies less. Gaps that fall
//! on faint features by chance leave their variance alone. Where a feature's other cells predict nothing
//! about a gap, as among replicates, this is all that tells the two apart.

use super::GapModel;
use crate::Matrix;
use absentia_numeric::special::{normal_cdf, normal_pdf};
use absentia_numeric::stats::{mean, mean_variance, median};

/// The regression of the features' log variances on how much a sharp limit would take off them.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Narrowing {
    slope: f64,
    error: f64,
    /// The slope that a detection limit would give at the least. A sharp one gives a steeper one.
    expected: f64,
}

impl Narrowing {
    /// The log-likelihood, up to a constant, that this `share` of the trend in the gaps is a limit's.
    ///
    /// Faint features are often noisier by nature, and seldom quieter. So the slope is allowed a natural
    /// part, which is 0 in half of all tables and otherwise half-normal.
    pub fn ln_likelihood(&self, share: f64) -> f64 {
        /// The chance that the variances follow no such rule.
        const ODD: f64 = 1e-3;
        let (excess, wider) = (self.slope.max(self.expected) - share * self.expected, self.error.hypot(1.0));
        let natural = 2.0 * normal_pdf(excess / wider) / wider * normal_cdf(excess / (self.error * wider));
        (0.5 * normal_pdf(excess / self.error) / self.error + 0.5 * natural + ODD * normal_pdf(excess / 4.0)).ln()
    }
}

impl GapModel {
    /// How the features of `table` narrow towards its limit, if it has enough of them to say.
    pub fn narrowing(&self, table: &Matrix) -> Option<Narrowing> {
        let (offsets, flattening) = (table.sample_offsets(), self.feature_sd().hypot(1.0));
        let intercept = mean(self.intercepts())?;
        let describe = |row: &[f64]| {
            let (level, variance) = mean_variance(row.iter().zip(&offsets).map(|(value, offset)| value - offset))?;
            let dof = row.iter().filter(|value| !value.is_nan()).count() as f64 - 1.0;
            let score = ((intercept + self.level_slope() * level) / flattening).clamp(-4.0, 8.0);
            let hazard = normal_pdf(score) / normal_cdf(score);
            // The log of a variance is too low by about this.
            let unbiased = (variance * (dof + 1.0) / dof).ln() + (1.0 + 1.0 / (3.0 * dof)) / dof;
            (dof >= 2.0 && unbiased.is_finite()).then_some((hazard * (hazard + score), unbiased))
        };
        let features = Vec::from_iter(table.iter_rows().step_by(table.rows().div_ceil(4096)).filter_map(describe));
        let (x, y) = (mean_variance(features.iter().map(|own| own.0))?, mean(features.iter().map(|own| own.1))?);
        let slope = mean(features.iter().map(|own| (own.0 - x.0) * (own.1 - y)))? / x.1;
        let misfit = mean(features.iter().map(|own| ((own.0 - x.0) * (own.1 - y - slope * (own.0 - x.0))).powi(2)))?;
        let error = (misfit / features.len() as f64).sqrt() / x.1;
        // The share of the probit's variance that would be the value's own.
        let value = median(features.iter().map(|own| own.1.exp()))? * (self.level_slope() / flattening).powi(2);
        (features.len() >= 20 && error.is_normal()).then_some(Narrowing { slope, error, expected: -value.min(1.0) })
    }
}
