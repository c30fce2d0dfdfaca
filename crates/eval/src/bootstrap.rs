//! Intervals that respect that one user's ratings, or one row's cells, are not independent.

use absentia_numeric::parallel;
use absentia_numeric::random::rng;
use absentia_numeric::stats::{mean_variance, quantile};
use rand::RngExt;
use serde::Serialize;

const RESAMPLES: u64 = 400;
/// More groups than this are pooled before resampling, which leaves the variance as it is.
const MAX_GROUPS: usize = 4096;
/// Fewer groups give no 95% interval: even five that all agree do so by chance one time in sixteen.
const MIN_GROUPS: usize = 6;

/// A figure with its uncertainty, which is NaN if it rests on fewer than six groups.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Interval {
    /// The figure on the data as it is.
    pub value: f64,
    /// The lower end of the 95% percentile interval.
    pub low: f64,
    /// The upper end.
    pub high: f64,
    /// The standard deviation over resamples.
    pub standard_error: f64,
}

/// A ratio of two totals, kept by group (a user or a row) so that groups can be resampled.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Measure {
    groups: Vec<(f64, f64)>,
    root: bool,
}

impl FromIterator<(f64, f64)> for Measure {
    /// From each group's (sum, count).
    fn from_iter<I: IntoIterator<Item = (f64, f64)>>(groups: I) -> Self {
        Self { groups: groups.into_iter().collect(), root: false }
    }
}

impl Measure {
    /// The square root of this measure, as RMSE is of MSE.
    #[must_use]
    pub fn root(&self) -> Self {
        Self { root: true, ..self.clone() }
    }

    /// This measure with every sum divided by `divisor`.
    #[must_use]
    pub fn divided_by(&self, divisor: f64) -> Self {
        Self { groups: self.groups.iter().map(|&(sum, count)| (sum, count * divisor)).collect(), root: self.root }
    }

    /// Adds `other`'s sums and counts to the same groups here, as for the folds of a cross-validation.
    pub fn add(&mut self, other: &Self) {
        self.groups.resize(self.groups.len().max(other.groups.len()), (0.0, 0.0));
        for (total, part) in self.groups.iter_mut().zip(&other.groups) {
            *total = (total.0 + part.0, total.1 + part.1);
        }
    }

    /// The number of groups in which anything was counted.
    pub fn groups(&self) -> usize {
        self.groups.iter().filter(|&&(_, count)| count > 0.0).count()
    }

    /// The figure; `None` if nothing was counted.
    pub fn value(&self) -> Option<f64> {
        self.over(0..self.groups.len())
    }

    fn over(&self, groups: impl Iterator<Item = usize>) -> Option<f64> {
        let (sum, count) = groups.map(|at| self.groups[at]).fold((0.0, 0.0), |a, b| (a.0 + b.0, a.1 + b.1));
        (count > 0.0).then(|| if self.root { (sum / count).sqrt() } else { sum / count })
    }

    fn pooled(&self) -> Self {
        let mut pooled = Self { groups: Vec::new(), root: self.root };
        self.groups.chunks(MAX_GROUPS).for_each(|part| pooled.add(&part.iter().copied().collect()));
        pooled
    }

    /// The figure with its bootstrap interval.
    pub fn interval(&self, seed: u64) -> Option<Interval> {
        let pooled = self.pooled();
        resample(&pooled, seed, &|groups| pooled.over(groups.iter().copied()))
    }

    /// This figure minus `other`'s, with both resampled on the same groups. `None` unless both were
    /// measured on the same groups.
    pub fn difference(&self, other: &Self, seed: u64) -> Option<Interval> {
        if self.groups.len() != other.groups.len() {
            return None;
        }
        let (a, b) = (self.pooled(), other.pooled());
        resample(&a, seed, &|groups| Some(a.over(groups.iter().copied())? - b.over(groups.iter().copied())?))
    }
}

/// The interval of a `figure` that is worked out from some of the groups of `measure`.
fn resample(measure: &Measure, seed: u64, figure: &(dyn Fn(&[usize]) -> Option<f64> + Sync)) -> Option<Interval> {
    let groups = measure.groups.len();
    let value = figure(&Vec::from_iter(0..groups))?;
    if measure.groups() < MIN_GROUPS {
        return Some(Interval { value, low: f64::NAN, high: f64::NAN, standard_error: f64::NAN });
    }
    let once = |stream| {
        let mut rng = rng(seed, stream);
        figure(&(0..groups).map(|_| rng.random_range(0..groups as u32) as usize).collect::<Vec<_>>())
    };
    let figures: Vec<f64> = parallel::map(0..RESAMPLES, once).into_iter().flatten().collect();
    let figures = figures.iter().copied();
    let (low, high) = (quantile(figures.clone(), 0.025)?, quantile(figures.clone(), 0.975)?);
    Some(Interval { value, low, high, standard_error: mean_variance(figures)?.1.sqrt() })
}

#[cfg(test)]
mod tests {
    use super::*;
    use absentia_numeric::random::uniform_at;

    #[test]
    fn the_error_is_that_of_a_mean_over_groups_not_over_their_members() {
        for groups in [300, 20_000] {
            let measure: Measure = (0..groups).map(|at| (50.0 * uniform_at(1, at), 50.0)).collect();
            let interval = measure.interval(0).unwrap();
            let exact = (1.0 / 12.0 / groups as f64).sqrt();
            assert!((interval.standard_error / exact - 1.0).abs() < 0.15, "{interval:?}");
            assert!(((interval.high - interval.low) / (3.92 * exact) - 1.0).abs() < 0.2, "{interval:?}");
        }
    }

    #[test]
    fn a_few_groups_give_a_figure_but_no_interval() {
        let measure: Measure = [(1.0, 1.0); 5].into_iter().chain([(0.0, 0.0); 9]).collect();
        let interval = measure.interval(0).unwrap();
        assert!(interval.value == 1.0 && interval.low.is_nan() && interval.high.is_nan());
    }

    #[test]
    fn pairing_cancels_what_two_methods_share() {
        let shifted = |shift: f64| (0..100).map(|at| (uniform_at(1, at) + shift, 1.0)).collect::<Measure>();
        let difference = shifted(0.01).difference(&shifted(0.0), 0).unwrap();
        assert!((difference.low - 0.01).abs() < 1e-12 && (difference.high - 0.01).abs() < 1e-12);
        assert_eq!(Measure::default().interval(0), None);
    }
}
