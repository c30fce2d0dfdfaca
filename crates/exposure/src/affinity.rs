//! Factorisations in which an unrated cell counts as a zero.

use absentia_baselines::Error;
use absentia_baselines::als::{Als, AlsSettings, Axis, Problem, Schedule, Unrated, dot};
use absentia_numeric::{packed, parallel};
use absentia_ratings::{Control, Ratings, Row, Scale};
use serde::{Deserialize, Serialize};

/// What an affinity is made to reproduce.
pub(crate) struct Recipe {
    /// The worth of a rating, given its position on the scale from 0 to 1.
    pub worth: fn(f32) -> f32,
    /// The weight of an unrated cell, where a rated one has 1.
    pub unrated_weight: f64,
    /// The penalty, as a share of the largest singular value that chance alone would give.
    pub penalty: f64,
    /// Worth is divided by these powers of the user's and the item's number of ratings, so that the
    /// busiest do not take all the factors.
    pub damping: [f32; 2],
}

/// The recipes of [`PICKS`](crate::factors::PICKS), [`LIKES`](crate::factors::LIKES) and
/// [`ALL_RANK`](crate::factors::ALL_RANK).
pub(crate) fn recipes() -> [Recipe; 3] {
    [
        Recipe {
            worth: |_| 1.0,
            unrated_weight: 0.3,
            penalty: 0.45,
            damping: [0.25, 0.25],
        },
        Recipe {
            worth: |x| (x + 0.1) * (x + 0.1),
            unrated_weight: 0.2,
            penalty: 0.4,
            damping: [0.25, 0.0],
        },
        Recipe {
            worth: |x| x,
            unrated_weight: 0.02,
            penalty: 0.3,
            damping: [0.0, 0.0],
        },
    ]
}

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
    /// The worth of a rating is the sum of the steps whose edge it exceeds.
    #[serde(with = "packed")]
    edges: Vec<f32>,
    #[serde(with = "packed")]
    steps: Vec<f32>,
    user_damping: f32,
    #[serde(with = "packed")]
    item_scales: Vec<f32>,
}

fn damped(count: usize, power: f32) -> f32 {
    (count as f32 + 1.0).powf(-power)
}

impl Targets {
    /// Targets with a root mean square of one over `log`.
    fn new(recipe: &Recipe, log: &Ratings) -> Self {
        let levels = log.scale().levels();
        let worth = |level| (recipe.worth)(position(log.scale(), level));
        let halfway = levels
            .windows(2)
            .map(|pair| pair[0].midpoint(pair[1]) as f32);
        let mut targets = Self {
            edges: std::iter::once(f32::MIN).chain(halfway).collect(),
            steps: (0..levels.len())
                .map(|level| worth(level) - level.checked_sub(1).map_or(0.0, worth))
                .collect(),
            user_damping: recipe.damping[0],
            item_scales: log
                .by_item()
                .iter()
                .map(|row| damped(row.len(), recipe.damping[1]))
                .collect(),
        };
        let squares = |user| {
            targets
                .of_user(log.by_user().row(user))
                .iter()
                .map(|&x| f64::from(x * x))
                .sum::<f64>()
        };
        let squares = parallel::reduce_blocks(
            log.users().len(),
            1024,
            |users| users.map(squares).sum::<f64>(),
            |a, b| a + b,
        );
        if squares > 0.0 {
            let scale = (log.len() as f64 / squares).sqrt() as f32;
            targets.steps.iter_mut().for_each(|step| *step *= scale);
        }
        targets
    }

    /// Writes the worth of each rating, times `own` and the scale of its column.
    fn write(&self, ratings: Row<'_>, own: f32, scales: &[f32], out: &mut [f32]) {
        out.fill(0.0);
        for (&edge, &step) in self
            .edges
            .iter()
            .zip(&self.steps)
            .filter(|(_, step)| **step != 0.0)
        {
            for (out, &value) in out.iter_mut().zip(ratings.values) {
                *out += if value > edge { own * step } else { 0.0 };
            }
        }
        out.iter_mut()
            .zip(ratings.indices)
            .for_each(|(out, &index)| *out *= scales[index as usize]);
    }

    fn of_user(&self, ratings: Row<'_>) -> Vec<f32> {
        let mut out = vec![0.0; ratings.len()];
        self.write(
            ratings,
            damped(ratings.len(), self.user_damping),
            &self.item_scales,
            &mut out,
        );
        out
    }
}

/// Where a level stands on the scale, from 0 to 1. A lone level is the top.
pub(crate) fn position(scale: &Scale, level: usize) -> f32 {
    match scale.levels().len() - 1 {
        0 => 1.0,
        last => level as f32 / last as f32,
    }
}

impl Affinity {
    /// An unfitted affinity for `log`, and for others with its ids.
    pub fn new(recipe: &Recipe, log: &Ratings, rank: usize, seed: u64) -> Result<Self, Error> {
        let count = log.len().max(1) as f64;
        let by_chance =
            (count / log.users().len() as f64).sqrt() + (count / log.items().len() as f64).sqrt();
        let settings = AlsSettings {
            rank,
            penalty: Some(recipe.penalty * by_chance),
            unrated: Some(Unrated {
                weight: recipe.unrated_weight,
                value: 0.0,
            }),
            seed,
            ..AlsSettings::default()
        };
        Ok(Self {
            als: Als::new(log, &settings)?,
            targets: Targets::new(recipe, log),
            average: 1.0,
        })
    }

    /// Sweeps on from the present factors.
    pub fn fit(
        &mut self,
        log: &Ratings,
        schedule: Schedule<'_>,
        control: &Control,
    ) -> Result<(), Error> {
        let user_scales: Vec<f32> = log
            .by_user()
            .iter()
            .map(|row| damped(row.len(), self.targets.user_damping))
            .collect();
        let scales = [&user_scales, &self.targets.item_scales];
        let targets = |axis: Axis, row: usize, ratings: Row<'_>, out: &mut [f32]| {
            self.targets.write(
                ratings,
                scales[axis as usize][row],
                scales[1 - axis as usize],
                out,
            );
        };
        self.als.fit(
            &Problem {
                log,
                targets: &targets,
                weights: None,
                features: None,
            },
            schedule,
            control,
        )?;
        let [user, item] = [Axis::Users, Axis::Items].map(|axis| self.als.factors(axis).mean());
        self.average = dot(&user, &item).max(1e-9);
        Ok(())
    }

    pub fn fold_in(&self, ratings: Row<'_>) -> Vec<f32> {
        self.als.fold_in(
            Row {
                values: &self.targets.of_user(ratings),
                ..ratings
            },
            &[],
        )
    }

    pub fn is_sound(&self, log: &Ratings) -> bool {
        self.als.fits(log)
            && self.targets.item_scales.len() == log.items().len()
            && (self.average + self.targets.user_damping).is_finite()
    }
}
