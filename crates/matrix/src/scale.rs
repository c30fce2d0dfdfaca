//! One scale for a table in one unit, and one for each feature otherwise.

use crate::{Error, LogMode, Matrix, Transform, strays};
use absentia_numeric::parallel;
use absentia_numeric::special::normal_cdf;
use absentia_numeric::stats::{extremes, mean, mean_variance, quantile};
use serde::{Deserialize, Serialize};
use std::borrow::Cow;

/// Features are in different units when the logs of their spreads have a larger standard deviation than this.
const UNITS_DIFFER: f64 = 1.1;
const MANY_FEATURES: usize = 200;
/// The log-likelihood per cell that a single feature must gain from being logged.
const LOG_GAIN: f64 = 0.1;

/// The way from each feature's own values to the modelled ones, and back.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Scale {
    /// The features are in one unit, as intensities are.
    Shared(Transform),
    /// Each has its own unit, sign and range, as clinical variables do.
    ByFeature(Vec<Transform>),
}

impl Scale {
    /// Chooses the scale for `table`: that of [`Transform::choose`], unless the features' spreads on it
    /// are too far apart for one unit, or some features are plainly of another kind than the rest.
    pub fn choose(table: &Matrix, mode: LogMode) -> Self {
        let shared = Transform::choose(table, mode);
        let features = some_features(table);
        match spreads_are_apart(&features, |value| shared.forward(value)) || kinds_differ(&features, shared) {
            true => Self::by_feature(table, mode),
            false => Self::Shared(shared),
        }
    }

    /// A scale for each feature of `table`, from its own values.
    pub fn by_feature(table: &Matrix, mode: LogMode) -> Self {
        Self::ByFeature(parallel::map_each(table.rows(), 4, |row| own_transform(table.row(row), mode)))
    }

    /// The transform of all the features, if they share one.
    pub fn shared(&self) -> Option<Transform> {
        match self {
            Self::Shared(transform) => Some(*transform),
            Self::ByFeature(_) => None,
        }
    }

    /// The transform of one feature. One beyond those of the table is left as it is.
    pub fn of(&self, feature: usize) -> Transform {
        match self {
            Self::Shared(transform) => *transform,
            Self::ByFeature(transforms) => transforms.get(feature).copied().unwrap_or(Transform::Identity),
        }
    }

    /// Whether any feature is logged.
    pub fn has_log(&self) -> bool {
        match self {
            Self::Shared(transform) => transform.is_log(),
            Self::ByFeature(transforms) => transforms.iter().any(|transform| transform.is_log()),
        }
    }

    /// `table` on the modelled scale; borrowed if nothing changes.
    pub fn apply<'a>(&self, table: &'a Matrix) -> Result<Cow<'a, Matrix>, Error> {
        if !self.has_log() {
            return Ok(Cow::Borrowed(table));
        }
        table.reject(|row, value| !self.of(row).admits(value), "has no logarithm")?;
        Ok(Cow::Owned(self.map(table, Transform::forward)))
    }

    /// `table` with `change` applied to every cell, given its feature's transform.
    pub fn map(&self, table: &Matrix, change: impl Fn(Transform, f64) -> f64 + Sync) -> Matrix {
        let mut changed = table.clone();
        changed.change_rows(|row, cells| {
            let transform = self.of(row);
            cells.iter_mut().for_each(|cell| *cell = change(transform, *cell));
        });
        changed
    }
}

impl Transform {
    /// `table` on the modelled scale; borrowed if nothing changes.
    pub fn apply(self, table: &Matrix) -> Result<Cow<'_, Matrix>, Error> {
        Scale::Shared(self).apply(table)
    }
}

impl std::fmt::Display for Scale {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Shared(transform) => transform.fmt(f),
            Self::ByFeature(_) => f.write_str("each feature's own"),
        }
    }
}

/// Whether the spreads of the features of `table` are too far apart for them to be in one unit.
pub fn units_differ(table: &Matrix) -> bool {
    spreads_are_apart(&some_features(table), |value| value)
}

fn observed(row: &[f64]) -> Vec<f64> {
    row.iter().copied().filter(|value| !value.is_nan()).collect()
}

/// The observed values of up to 500 features.
fn some_features(table: &Matrix) -> Vec<Vec<f64>> {
    table.iter_rows().step_by(table.rows().div_ceil(500)).map(observed).collect()
}

fn spreads_are_apart(features: &[Vec<f64>], forward: impl Fn(f64) -> f64) -> bool {
    let spread = |values: &Vec<f64>| {
        // Zeros may stand for gaps, and would make a feature seem wide.
        let values = Vec::from_iter(values.iter().copied().filter(|&value| value != 0.0));
        let [low, high] = [0.15, 0.85].map(|p| quantile(values.iter().copied(), p).map(&forward));
        let ln_spread = (high? - low?).ln();
        // The second part is about the sampling variance of the first.
        (values.len() > 3 && ln_spread.is_finite()).then(|| (ln_spread, 1.0 / (values.len() - 1) as f64))
    };
    // A limit makes a feature seem narrow. Among many features the better observed can speak for all.
    let enough = 0.75 * quantile(features.iter().map(|values| values.len() as f64), 0.75).unwrap_or(0.0);
    let speaks = |values: &&Vec<f64>| features.len() < MANY_FEATURES || values.len() as f64 >= enough;
    let (spreads, errors): (Vec<f64>, Vec<f64>) = features.iter().filter(speaks).filter_map(spread).unzip();
    let excess = mean_variance(spreads).zip(mean(errors)).map(|((_, variance), error)| variance - error);
    excess.is_some_and(|excess| excess > UNITS_DIFFER * UNITS_DIFFER)
}

/// Whether some features are signed, positive, shares or 0/1 where the rest are not. Faint features
/// of one unit shade into the others, so a kind counts only if nothing lies between it and them.
fn kinds_differ(features: &[Vec<f64>], shared: Transform) -> bool {
    let features: Vec<&[f64]> = features.iter().map(Vec::as_slice).filter(|values| values.len() >= 10).collect();
    let count = |test: &dyn Fn(&[f64]) -> bool| features.iter().filter(|values| test(values)).count();
    let negatives = |values: &[f64]| values.iter().filter(|&&value| value < 0.0).count();
    let highest = |values: &[f64]| values.iter().copied().fold(f64::MIN, f64::max);
    let has_fractions = |values: &[f64]| values.iter().any(|value| value.fract() != 0.0);
    let many = |count: usize| count > 0 && 20 * count >= features.len();

    let signed = count(&|values| 5 * negatives(values) >= values.len());
    let signed_among_positive = shared.is_log() && 4 * (count(&|values| negatives(values) > 0) - signed) < signed;
    let piles_on_zero = |values: &[f64]| {
        let (centre, variance) = mean_variance(values.iter().copied()).unwrap_or_default();
        negatives(values) == 0 && values.len() as f64 * normal_cdf(-centre / variance.sqrt()) >= 5.0
    };
    let positive_among_signed = shared == Transform::Identity && many(count(&piles_on_zero));
    let is_binary =
        |values: &[f64]| values.iter().all(|&x| x == 0.0 || x == 1.0) && values.contains(&0.0) && values.contains(&1.0);
    let binary = count(&is_binary) > 0 && count(&has_fractions) > 0;
    let shares =
        count(&|values| has_fractions(values) && negatives(values) == 0 && (0.8..=1.0).contains(&highest(values)));
    let shares_among_larger = many(shares)
        && count(&|values| highest(values) > 1.0) > 0
        && count(&|values| highest(values) > 1.0 && highest(values) < 1.5) == 0;
    signed_among_positive || positive_among_signed || binary || shares_among_larger
}

/// The transform of a feature that is in a unit of its own.
fn own_transform(row: &[f64], mode: LogMode) -> Transform {
    let all = observed(row);
    let strays = strays::find(&all, 0.0);
    let values = || (0..all.len()).filter(|at| !strays.contains(at)).map(|at| all[at]);
    let (low, high) = extremes(values()).unwrap_or_default();
    let gain = || {
        let (centre, logged) = mean_variance(values().map(f64::ln))?;
        Some(0.5 * (mean_variance(values())?.1 / logged).ln() - centre)
    };
    let log = |offset| if high <= 1.0 { Transform::Log2Proportion { offset } } else { Transform::Log2 { offset } };
    match mode {
        LogMode::Always if low == 0.0 => log(values().filter(|&value| value > 0.0).fold(high.max(1.0), f64::min)),
        LogMode::Always => log(0.0),
        LogMode::Auto if all.iter().all(|&value| value > 0.0) && gain().is_some_and(|gain| gain > LOG_GAIN) => log(0.0),
        _ if low < 0.0 || all.is_empty() => Transform::Identity,
        // An estimate goes no more than half of the way from the most extreme value to a bound.
        _ => Transform::Bounded {
            low: low / 2.0,
            high: if high <= 1.0 { (high + 1.0) / 2.0 } else { Matrix::MAX_VALUE },
        },
    }
}
