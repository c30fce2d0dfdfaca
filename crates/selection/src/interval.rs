//! Intervals.

use absentia_numeric::special::Z_95;

/// A 95% interval.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Interval {
    /// Its lower end.
    pub low: f64,
    /// Its upper end.
    pub high: f64,
}

impl Interval {
    /// That of a normal with this `mean` and `variance`.
    pub(crate) fn around(mean: f64, variance: f64) -> Self {
        let margin = Z_95 * variance.sqrt();
        Self { low: mean - margin, high: mean + margin }
    }

    pub(crate) fn within(self, low: f64, high: f64) -> Self {
        Self { low: self.low.max(low), high: self.high.min(high) }
    }
}
