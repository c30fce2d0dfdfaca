//! Factorisations in which an unrated cell counts as a zero.

use absentia_als::Error;
use absentia_als::{Als, AlsSettings, Axis, Problem, Schedule, Unrated, dot};
use absentia_numeric::{packed, parallel};
use absentia_ratings::{Control, Ratings, Row, Scale, Sparse, Trace};
use serde::{Deserialize, Serialize};

/// What an affinity is made to reproduce.
pub(crate) struct Recipe {
    /// The worth of a rating at the bottom of the scale and at the top, with a straight line between.
    pub worth: [f32; 2],
    /// The weight of an unrated cell, where a rated one has 1.
    pub unrated_weight: f64,
    /// The penalty, as a share of the largest singular value that chance alone would give.
    pub penalty: f64,
    /// Worth is divided by this power of the user's and the item's number of ratings, so that the
    /// busiest do not take all the factors.
    pub damping: f32,
}

/// See [`IMPLICIT`](super::IMPLICIT).
pub(crate) const IMPLICIT: Recipe = Recipe { worth: [1.0, 1.0], unrated_weight: 0.3, penalty: 0.55, damping: 0.25 };
/// See [`ALL_RANK`](super::ALL_RANK). Where low ratings are the more likely to be given, as with complaints, an
/// unrated cell is a vote for the top instead, and the worths turn round with the `log_odds` of being rated.
pub(crate) fn all_rank(log_odds: &[f64]) -> Recipe {
    let turn = ((log_odds[0] - log_odds[log_odds.len() - 1]) / 2.0).clamp(0.0, 1.0) as f32;
    Recipe { worth: [turn, 1.0 - turn], unrated_weight: 0.006, penalty: 0.33, damping: 0.0 }
}
/// The ranker's factors: whether an item is picked and rated highly.
pub(crate) const LIKES: Recipe = Recipe { worth: [0.0, 1.0], unrated_weight: 0.2, penalty: 0.5, damping: 0.0 };

/// How strongly each user is drawn to each item.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Affinity {
    pub als: Als,
    targets: Targets,
    /// The score of the average cell, which is the unit that scores are read in.
    pub average: f32,
}

/// From ratings to targets.
#[derive(Debug, Clone, Serialize, Deserialize)]
struct Targets {
    scale: Scale,
    /// Of each level.
    #[serde(with = "packed")]
    worths: Vec<f32>,
    /// One over the distance between levels if they are evenly spaced, and otherwise zero.
    per_step: f32,
    damping: f32,
    /// Empty without damping.
    #[serde(with = "packed")]
    item_scales: Vec<f32>,
}

fn damped(count: usize, power: f32) -> f32 {
    (count as f32 + 1.0).powf(-power)
}

/// The scale of each row, unless all are 1.
fn scales(rows: &Sparse, power: f32) -> Vec<f32> {
    if power > 0.0 { rows.iter().map(|row| damped(row.len(), power)).collect() } else { Vec::new() }
}

impl Targets {
    /// Targets with a root mean square of one over `log`.
    fn new(recipe: &Recipe, log: &Ratings) -> Self {
        let (levels, [bottom, top]) = (log.scale().levels(), recipe.worth);
        let step = (levels[levels.len() - 1] - levels[0]) / (levels.len() - 1).max(1) as f64;
        let even = !log.scale().is_continuous()
            && levels.windows(2).all(|pair| (pair[1] - pair[0] - step).abs() < 1e-3 * step);
        let mut targets = Self {
            scale: log.scale().clone(),
            worths: (0..levels.len()).map(|level| bottom + (top - bottom) * position(log.scale(), level)).collect(),
            per_step: if even && step > 1e-20 { (1.0 / step) as f32 } else { 0.0 },
            damping: recipe.damping,
            item_scales: scales(log.by_item(), recipe.damping),
        };
        let squares = |user| targets.of_user(log.by_user().row(user)).iter().map(|&x| f64::from(x * x)).sum::<f64>();
        let squares =
            parallel::reduce_blocks(log.users().len(), 1024, |users| users.map(squares).sum::<f64>(), |a, b| a + b);
        if squares > 0.0 {
            let scale = (log.len() as f64 / squares).sqrt() as f32;
            targets.worths.iter_mut().for_each(|worth| *worth *= scale);
        }
        targets
    }

    /// Writes the worth of each rating, times `own` and the scale of its column.
    fn write(&self, ratings: Row<'_>, own: f32, scales: &[f32], out: &mut [f32]) {
        let (lowest, last) = (self.scale.levels()[0] as f32, self.worths.len() - 1);
        if self.per_step > 0.0 || last == 0 {
            let slope = own * (self.worths[last.min(1)] - self.worths[0]);
            let worth =
                |value: f32| own * self.worths[0] + slope * ((value - lowest) * self.per_step).clamp(0.0, last as f32);
            out.iter_mut().zip(ratings.values).for_each(|(out, &value)| *out = worth(value));
        } else {
            let worth = |value: f32| own * self.worths[self.scale.level(value).min(last)];
            out.iter_mut().zip(ratings.values).for_each(|(out, &value)| *out = worth(value));
        }
        if !scales.is_empty() {
            out.iter_mut().zip(ratings.indices).for_each(|(out, &index)| *out *= scales[index as usize]);
        }
    }

    fn of_user(&self, ratings: Row<'_>) -> Vec<f32> {
        let mut out = vec![0.0; ratings.len()];
        self.write(ratings, damped(ratings.len(), self.damping), &self.item_scales, &mut out);
        out
    }
}

/// Where a level stands on the scale, from 0 to 1. A lone level is the top.
fn position(scale: &Scale, level: usize) -> f32 {
    match scale.levels().len() - 1 {
        0 => 1.0,
        last => level as f32 / last as f32,
    }
}

impl Affinity {
    /// An unfitted affinity for `log`, and for others with its ids.
    pub fn new(recipe: &Recipe, log: &Ratings, rank: usize, seed: u64) -> Result<Self, Error> {
        let count = log.len().max(1) as f64;
        let by_chance = (count / log.users().len() as f64).sqrt() + (count / log.items().len() as f64).sqrt();
        let settings = AlsSettings::default()
            .with_rank(rank)
            .with_penalty(recipe.penalty * by_chance)
            .with_unrated(Unrated { weight: recipe.unrated_weight, value: 0.0 })
            .with_seed(seed);
        Ok(Self { als: Als::new(log, &settings)?, targets: Targets::new(recipe, log), average: 1.0 })
    }

    /// Sweeps on from the present factors.
    pub fn fit(&mut self, log: &Ratings, schedule: Schedule<'_>, control: &Control) -> Result<Trace, Error> {
        let user_scales = scales(log.by_user(), self.targets.damping);
        let scales = [&user_scales, &self.targets.item_scales];
        let targets = |axis: Axis, row: usize, ratings: Row<'_>, out: &mut [f32]| {
            let own = scales[axis as usize].get(row).copied().unwrap_or(1.0);
            self.targets.write(ratings, own, scales[1 - axis as usize], out);
        };
        let trace =
            self.als.fit(&Problem { log, targets: &targets, weights: None, features: None }, schedule, control)?;
        let [user, item] = [Axis::Users, Axis::Items].map(|axis| self.als.factors(axis).mean());
        self.average = dot(&user, &item).max(1e-9);
        Ok(trace)
    }

    pub fn fold_in(&self, ratings: Row<'_>) -> Vec<f32> {
        self.als.fold_in(Row { values: &self.targets.of_user(ratings), ..ratings }, &[])
    }

    pub fn is_sound(&self, log: &Ratings) -> bool {
        self.als.fits(log)
            && !self.targets.worths.is_empty()
            && [0, log.items().len()].contains(&self.targets.item_scales.len())
            && (self.average + self.targets.per_step + self.targets.damping).is_finite()
    }
}
