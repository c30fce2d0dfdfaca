//! The three missing-data models.

use crate::cells::Cells;
use crate::{Missing, Priors};
use absentia_numeric::packed;
use absentia_numeric::parallel::{add, reduce_blocks};
use absentia_numeric::special::{logistic, softplus};
use absentia_ratings::Scale;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

/// Bounds on σ and ω that keep the odds within single precision.
const MAX_LEVEL: f64 = 25.0;
const MAX_ITEM: f64 = 15.0;

/// The parameters of every missing-data model: logit μ_vd = σ_v + ω_d.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Observation {
    /// σ_v; empty when the gaps are ignored.
    #[serde(with = "packed")]
    pub levels: Vec<f64>,
    /// ω_d; empty when all items are alike.
    #[serde(with = "packed")]
    pub items: Vec<f64>,
}

impl Observation {
    pub fn is_ignored(&self) -> bool {
        self.levels.is_empty()
    }

    /// Whether this is what `missing` gives on so many levels and items.
    pub fn fits(&self, missing: Missing, levels: usize, items: usize) -> bool {
        let shape = match missing {
            Missing::Mar => (0, 0),
            Missing::CptV => (levels, 0),
            Missing::LogitVd => (levels, items),
        };
        (self.levels.len(), self.items.len()) == shape
            && self.levels.iter().all(|x| x.abs() <= MAX_LEVEL)
            && self.items.iter().all(|x| x.abs() <= MAX_ITEM)
    }

    /// The odds μ / (1 − μ) of each level as a function of the item. They are zero when the gaps are
    /// ignored, and an index past the last item stands for a typical one.
    pub fn odds(&self) -> impl Fn(usize) -> [f64; Scale::MAX_LEVELS] + Send + Sync + '_ {
        let mut by_level = [0.0; Scale::MAX_LEVELS];
        by_level.iter_mut().zip(&self.levels).for_each(|(odds, x)| *odds = x.exp());
        move |item| {
            let popularity = self.items.get(item).map_or(1.0, |x| x.exp());
            by_level.map(|odds| odds * popularity)
        }
    }
}

/// The complete-data counts that the missing-data models learn from.
pub(crate) struct Counts<'a> {
    pub cells: &'a Cells,
    /// The expected number of unrated pairs in each cell.
    pub unrated: &'a [f32],
}

impl Counts<'_> {
    /// The rated and the unrated count of each level of an item.
    fn of_item(&self, item: usize) -> impl Iterator<Item = (f64, f64)> {
        let unrated = &self.unrated[item * self.cells.levels..];
        self.cells.profiles.counts(item).iter().zip(unrated).map(|(&rated, &unrated)| (rated.into(), unrated.into()))
    }

    /// Sums `term(item, level, rated, unrated)` over the items, for each level.
    fn by_level(&self, term: impl Fn(usize, usize, f64, f64) -> Slope + Sync) -> Vec<Slope> {
        let block = |items: std::ops::Range<usize>| {
            let mut sums = vec![Slope::default(); self.cells.levels];
            for item in items {
                for (level, (rated, unrated)) in self.of_item(item).enumerate() {
                    sums[level] += term(item, level, rated, unrated);
                }
            }
            sums
        };
        reduce_blocks(self.cells.items, 512, block, add)
    }

    /// The rated and the unrated count of each level.
    pub fn totals(&self) -> impl Iterator<Item = (f64, f64)> {
        let mut unrated = vec![0.0; self.cells.levels];
        for item in self.unrated.chunks_exact(self.cells.levels) {
            unrated.iter_mut().zip(item).for_each(|(sum, &count)| *sum += f64::from(count));
        }
        self.cells.profiles.totals().iter().copied().zip(unrated)
    }
}

/// A model of which ratings are given.
pub(crate) trait MissingData: Sync {
    /// Parameters whose levels have the log-odds `shape`, and that explain the number of ratings.
    fn start(&self, cells: &Cells, shape: &[f64]) -> Observation;

    /// Moves the parameters so that the expected complete-data log posterior does not fall.
    fn update(&self, counts: &Counts<'_>, observation: &mut Observation);

    /// The log of the prior density, up to a constant.
    fn log_prior(&self, observation: &Observation) -> f64;
}

impl Missing {
    pub(crate) fn with(self, priors: Priors) -> Box<dyn MissingData> {
        match self {
            Self::Mar => Box::new(Mar),
            Self::CptV => Box::new(CptV(priors)),
            Self::LogitVd => Box::new(LogitVd(priors)),
        }
    }
}

/// The first derivative of a logistic log-likelihood in its log-odds, and the negated second.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Slope {
    pub gradient: f64,
    pub curvature: f64,
}

impl std::ops::AddAssign for Slope {
    fn add_assign(&mut self, other: Self) {
        self.gradient += other.gradient;
        self.curvature += other.curvature;
    }
}

impl Slope {
    /// Of `rated` ln μ + `unrated` ln(1 − μ), where μ has these `odds`.
    pub fn of_counts(rated: f64, unrated: f64, odds: f64) -> Self {
        let missed = 1.0 / (1.0 + odds);
        let seen = odds * missed;
        Self { gradient: rated * missed - unrated * seen, curvature: (rated + unrated) * seen * missed }
    }

    /// Of a normal prior around zero.
    fn of_prior(precision: f64, at: f64) -> Self {
        Self { gradient: -precision * at, curvature: precision }
    }

    /// The safeguarded Newton step. The curvature of a logistic likelihood grows by at most eˢ over a
    /// distance s, so a step of ln(1 + the Newton step), or any part of it, cannot go downhill.
    pub fn step(self) -> f64 {
        (self.gradient.abs() / self.curvature.max(1e-200)).ln_1p().copysign(self.gradient)
    }
}

/// The intercept at which log-odds of `shape` make `rated` counts stand for `cells` cells in all.
fn intercept(rated: impl Iterator<Item = f64>, shape: &[f64], cells: f64) -> f64 {
    let (mut weighted, mut unrated) = (0.5, cells + 0.5);
    for (count, log_odds) in rated.zip(shape) {
        weighted += count * (-log_odds).exp();
        unrated -= count;
    }
    (weighted / unrated).ln()
}

fn shifted(shape: &[f64], by: f64) -> Vec<f64> {
    shape.iter().map(|x| (x + by).clamp(-MAX_LEVEL, MAX_LEVEL)).collect()
}

struct Mar;

impl MissingData for Mar {
    fn start(&self, _: &Cells, _: &[f64]) -> Observation {
        Observation::default()
    }

    fn update(&self, _: &Counts<'_>, _: &mut Observation) {}

    fn log_prior(&self, _: &Observation) -> f64 {
        0.0
    }
}

struct CptV(Priors);

impl MissingData for CptV {
    fn start(&self, cells: &Cells, shape: &[f64]) -> Observation {
        let rated = cells.profiles.totals().iter().copied();
        let levels = shifted(shape, intercept(rated, shape, cells.users as f64 * cells.items as f64));
        Observation { levels, items: Vec::new() }
    }

    fn update(&self, counts: &Counts<'_>, observation: &mut Observation) {
        let levels = &mut observation.levels;
        if self.0.anchored {
            let mut slope = Slope::default();
            for ((rated, unrated), log_odds) in counts.totals().zip(&*levels) {
                slope += Slope::of_counts(rated, unrated, log_odds.exp());
            }
            let within = |step: f64, x: &f64| step.clamp(-MAX_LEVEL - x, MAX_LEVEL - x);
            *levels = shifted(levels, levels.iter().fold(slope.step(), within));
        } else {
            let prior = self.0.observe_count.max(1e-200);
            for ((rated, unrated), log_odds) in counts.totals().zip(levels) {
                *log_odds = ((rated + prior) / (unrated + prior)).ln().clamp(-MAX_LEVEL, MAX_LEVEL);
            }
        }
    }

    fn log_prior(&self, observation: &Observation) -> f64 {
        let count = if self.0.anchored { 0.0 } else { self.0.observe_count };
        observation.levels.iter().map(|&x| count * (logistic(x).ln() - softplus(x))).sum()
    }
}

struct LogitVd(Priors);

impl LogitVd {
    fn level_precision(&self) -> f64 {
        if self.0.anchored { 0.0 } else { self.0.level_precision }
    }
}

impl MissingData for LogitVd {
    fn start(&self, cells: &Cells, shape: &[f64]) -> Observation {
        let own = |counts: &[u32]| intercept(counts.iter().map(|&count| count.into()), shape, cells.users as f64);
        let items: Vec<f64> = cells.profiles.iter().map(own).collect();
        let typical = absentia_numeric::stats::mean(items.iter().copied()).unwrap_or(0.0);
        Observation {
            levels: shifted(shape, typical),
            items: items.iter().map(|x| (x - typical).clamp(-MAX_ITEM, MAX_ITEM)).collect(),
        }
    }

    fn update(&self, counts: &Counts<'_>, observation: &mut Observation) {
        let Observation { levels, items } = observation;
        let level_odds: Vec<f64> = levels.iter().map(|x| x.exp()).collect();
        items.par_iter_mut().enumerate().with_min_len(256).for_each(|(item, log_odds)| {
            let (mut slope, popularity) = (Slope::of_prior(self.0.item_precision, *log_odds), log_odds.exp());
            for ((rated, unrated), odds) in counts.of_item(item).zip(&level_odds) {
                slope += Slope::of_counts(rated, unrated, odds * popularity);
            }
            *log_odds = (*log_odds + slope.step()).clamp(-MAX_ITEM, MAX_ITEM);
        });
        if !self.0.anchored {
            let popularity: Vec<f64> = items.iter().map(|x| x.exp()).collect();
            let slopes = counts.by_level(|item, level, rated, unrated| {
                Slope::of_counts(rated, unrated, level_odds[level] * popularity[item])
            });
            for (log_odds, mut slope) in levels.iter_mut().zip(slopes) {
                slope += Slope::of_prior(self.level_precision(), *log_odds);
                *log_odds = (*log_odds + slope.step()).clamp(-MAX_LEVEL, MAX_LEVEL);
            }
        }
    }

    fn log_prior(&self, observation: &Observation) -> f64 {
        let squares = |x: &[f64]| absentia_numeric::kernels::dot(x, x);
        -0.5 * (self.level_precision() * squares(&observation.levels)
            + self.0.item_precision * squares(&observation.items))
    }
}
