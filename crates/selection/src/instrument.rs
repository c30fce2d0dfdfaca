//! From the rows' counts to z, the log-odds that their cells are rated.
//!
//! A row's count n is a noisy and truncated measure of z. For any function h of it, Stein's lemma gives
//! Cov(T, h) = Cov(T, z) E[∂h/∂z], and E[∂h/∂z] is the mean over rows of Σ (1 − π)(h(n) − h(n − 1)), summed over the
//! row's ratings, whose cells have chances π. So no distribution of activity is assumed, and a log that was cut
//! to users with 20 ratings needs no special treatment.

use crate::frame::Count;
use crate::rows::Row;
use absentia_numeric::stats::{median, quantile};
use std::collections::BTreeMap;

/// A function h of the rows' counts that sums to zero, and is zero for a row that is not in the log.
pub(crate) struct Instrument {
    pub values: Vec<f64>,
    /// Σ ∂h/∂z.
    pub slope: f64,
    /// Σ ∂²h/∂z², over the slope.
    pub curvature: f64,
}

impl Instrument {
    /// The centred `score` times the `weight` of so many ratings. `None` if it does not vary.
    pub fn new(rows: &[Row], score: impl Fn(Count) -> f64, weight: impl Fn(Count) -> f64) -> Option<Self> {
        let fewest = fewest(rows);
        let weight = |count: Count| if count.rated >= fewest { weight(count) } else { 0.0 };
        let sum =
            |term: &dyn Fn(Count) -> f64| -> f64 { rows.iter().map(|row| weight(row.count) * term(row.count)).sum() };
        let centre = sum(&score) / sum(&|_| 1.0);
        let h = |count: Count| if count.rated >= fewest { weight(count) * (score(count) - centre) } else { 0.0 };
        let values: Vec<f64> = rows.iter().map(|row| h(row.count)).collect();
        let steps = rows.iter().zip(&values).map(|(row, own)| row.information * (own - h(row.count.less_one())));
        let slope: f64 = steps.sum();
        let bend = |(row, own): (&Row, &f64)| {
            let (fewer, free) = (row.count.less_one(), row.information / row.count.rated);
            let step = own - h(fewer);
            row.information * (step * (2.0 * free - 1.0) + fewer.rated * free * (step - h(fewer) + h(fewer.less_one())))
        };
        let curvature = rows.iter().zip(&values).map(bend).sum::<f64>() / slope;
        (slope > 0.0 && values.iter().any(|value| value.abs() > 1e-6)).then_some(Self { values, slope, curvature })
    }
}

/// The fewest ratings that a row may have had to have: the lowest count that ten rows share, if hardly any have
/// fewer. Those few are left out, which is harmless if there was no such rule.
fn fewest(rows: &[Row]) -> f64 {
    let limit = quantile(rows.iter().map(|row| row.count.rated), 0.05).unwrap_or(1.0);
    let mut frequencies = BTreeMap::<u32, usize>::new();
    for row in rows.iter().filter(|row| row.count.rated <= limit) {
        *frequencies.entry(row.count.rated as u32).or_default() += 1;
    }
    frequencies.into_iter().find(|&(_, rows)| rows >= 10).map_or(1.0, |(count, _)| count.into())
}

/// The probability that the counts vary at least as much as chance makes them, so that there was no quota.
/// By the Cramér-Rao bound the dispersion below is then one or more. Its instrument is bounded, so that a few
/// stray rows change nothing.
pub(crate) fn freedom(rows: &[Row]) -> f64 {
    let rate = median(rows.iter().map(|row| row.count.rate())).unwrap_or(0.0);
    let departure = |count: Count| {
        let expected = rate * count.cells;
        ((count.rated - expected) / (expected * (1.0 - rate)).sqrt().max(1.0)).clamp(-1.0, 1.0)
    };
    Instrument::new(rows, departure, |_| 1.0).map_or(0.0, |h| {
        let information: f64 = rows.iter().map(|row| row.information).sum();
        let dispersion = h.values.iter().map(|value| value * value).sum::<f64>() * information / h.slope.powi(2);
        1.0 / (1.0 + (0.55 / dispersion).powi(10))
    })
}
