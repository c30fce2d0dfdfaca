//! The first stage of predicting a rating: three factorisations of one log and two regressions, and what they
//! make of a user and an item.

pub(crate) mod affinity;
mod slopes;

use absentia_als::{Als, AlsSettings, Axis, Error, Problem, Schedule, Standard, Table};
use absentia_numeric::packed;
use absentia_ratings::{Control, Ratings, Row, Scale, Trace};
use affinity::Affinity;
use serde::{Deserialize, Serialize};
use slopes::Slopes;

/// Implicit feedback: who rated what, with rare items counting as much as popular ones.
pub(crate) const IMPLICIT: usize = 0;
/// Steck's AllRank: the ratings, with each unrated cell a faint vote for the bottom of the scale.
pub(crate) const ALL_RANK: usize = 1;
/// Explicit feedback: the biased factorisation of the ratings, with each user and item drawn towards what
/// their row of [`IMPLICIT`] suggests.
pub(crate) const EXPLICIT: usize = 2;
/// The user's slopes on the item's direction in [`ALL_RANK`].
pub(crate) const USER_SLOPES: usize = 3;
/// The item's slopes on the user's direction.
pub(crate) const ITEM_SLOPES: usize = 4;
pub(crate) const AFFINITIES: usize = 2;
pub(crate) const MODELS: usize = 5;

/// A row of `model` without its bias.
#[inline]
pub(crate) fn without_bias(model: usize, row: &[f32]) -> &[f32] {
    &row[usize::from(model == EXPLICIT)..]
}

/// The rank of each affinity, and the most that [`EXPLICIT`] has by default.
const IMPLICIT_RANK: usize = 16;
const ALL_RANK_RANK: usize = 32;
const EXPLICIT_RANK: usize = 23;
/// The covariates of [`EXPLICIT`]: a constant, the log count and the strongest directions of [`IMPLICIT`].
const COVARIATES: usize = 16;
/// An affinity stops at this share of the tolerance, as its objective per cell is smaller than that of [`EXPLICIT`].
const AFFINITY_UNIT: f64 = 0.5;
/// A habit is smoothed with this many ratings in the shares of the whole log.
const HABIT_SMOOTHING: f32 = 4.0;

fn for_affinity(schedule: Schedule<'_>) -> Schedule<'_> {
    Schedule { tol: AFFINITY_UNIT * schedule.tol, ..schedule }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Factors {
    implicit: Affinity,
    all_rank: Affinity,
    pub explicit: Als,
    slopes: Slopes,
    pub standard: Standard,
    /// The share of each level in the log.
    #[serde(with = "packed")]
    shares: Vec<f32>,
    /// The [`profile`](Self::profile) of each item.
    item_profiles: Table,
    average_user: Average,
    average_item: Average,
}

/// The average user or item, which also stands in for an unknown one.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
struct Average {
    /// By model.
    rows: [Vec<f32>; MODELS],
    profile: Vec<f32>,
    /// The mean of the covariates before they are centred.
    covariates: Vec<f32>,
}

/// All that the first stage knows of one user.
#[derive(Debug, Clone)]
pub(crate) struct Person {
    /// Their row in each model, with those of the affinities divided by the average score.
    pub rows: [Vec<f32>; MODELS],
    pub profile: Vec<f32>,
}

impl Factors {
    /// The starting point for fitting `log`, and afterwards a larger one with the same ids. `log_odds` are
    /// those of the selection estimate.
    pub fn new(log: &Ratings, log_odds: &[f64], rank: Option<usize>, seed: u64) -> Result<Self, Error> {
        let (most, seed) = (log.users().len().min(log.items().len()), |model: usize| seed.wrapping_add(model as u64));
        let explicit = AlsSettings::default().with_rank(rank.unwrap_or(EXPLICIT_RANK.min(most)));
        Ok(Self {
            explicit: Als::new(log, &explicit.with_biased(true).with_seed(seed(EXPLICIT)))?,
            implicit: Affinity::new(&affinity::IMPLICIT, log, IMPLICIT_RANK.min(most), seed(IMPLICIT))?,
            all_rank: Affinity::new(&affinity::all_rank(log_odds), log, ALL_RANK_RANK.min(most), seed(ALL_RANK))?,
            slopes: Slopes::empty(),
            standard: Standard::about(log.mean(), log),
            shares: log.level_counts().iter().map(|&count| (count as f32 + 0.5) / (log.len() as f32 + 1.0)).collect(),
            item_profiles: Table::zeros(0, 1),
            average_user: Average::default(),
            average_item: Average::default(),
        })
    }

    /// Fits each factorisation, and returns their traces by model.
    pub fn fit(&mut self, log: &Ratings, schedule: Schedule<'_>, control: &Control) -> Result<[Trace; 3], Error> {
        let finer = for_affinity(schedule);
        let (implicit, all_rank) = (self.implicit.fit(log, finer, control)?, self.all_rank.fit(log, finer, control)?);
        Ok([implicit, all_rank, self.follow_affinities(log, schedule, control)?])
    }

    /// Takes in the few more ratings of `log`, with at most so many `sweeps` of each affinity. Returns the trace of
    /// the explicit factors.
    pub fn refit(
        &mut self,
        log: &Ratings,
        sweeps: usize,
        schedule: Schedule<'_>,
        control: &Control,
    ) -> Result<Trace, Error> {
        let schedule = Schedule { keep_axes: true, ..schedule };
        for affinity in [&mut self.implicit, &mut self.all_rank] {
            affinity.fit(log, Schedule { sweeps: sweeps.min(schedule.sweeps), ..for_affinity(schedule) }, control)?;
        }
        self.follow_affinities(log, schedule, control)
    }

    /// Fits all that builds on the affinities.
    fn follow_affinities(&mut self, log: &Ratings, schedule: Schedule<'_>, control: &Control) -> Result<Trace, Error> {
        let (by_item, width) = (log.by_item(), 1 + self.shares.len());
        self.item_profiles = Table::from_rows(by_item.rows(), width, |item, out| {
            out.copy_from_slice(&self.profile(log.scale(), by_item.row(item)))
        });
        let [(users, mut user), (items, mut item)] =
            [(Axis::Users, log.by_user()), (Axis::Items, by_item)].map(|(axis, rows)| {
                let (implicit, mut average) = (self.implicit.als.factors(axis), Average::default());
                average.rows[IMPLICIT] = implicit.mean();
                let mut covariates = Table::from_rows(rows.rows(), COVARIATES, |row, out| {
                    average.covariates(implicit.row(row), rows.row(row).len(), out)
                });
                average.covariates = covariates.mean();
                covariates.update(|row, out| average.covariates(implicit.row(row), rows.row(row).len(), out));
                (covariates, average)
            });
        let standard = self.standard;
        let targets = |_, _, ratings: Row<'_>, out: &mut [f32]| standard.targets(ratings.values, out);
        let problem = Problem { features: Some([&users, &items]), ..Problem::new(log, &targets) };
        let explicit = self.explicit.fit(&problem, schedule, control)?;
        drop((users, items));
        self.slopes = Slopes::fit(log, &self.all_rank.als, &self.explicit, standard);
        for (axis, average) in [(Axis::Users, &mut user), (Axis::Items, &mut item)] {
            average.rows = std::array::from_fn(|model| self.table(model, axis).mean());
            average.profile = vec![0.0; width];
            average.profile[0] = average.covariates[1];
        }
        (self.average_user, self.average_item) = (user, item);
        Ok(explicit)
    }

    /// The row of every user or item in one model.
    fn table(&self, model: usize, axis: Axis) -> &Table {
        match (model, axis) {
            (IMPLICIT, _) => self.implicit.als.factors(axis),
            (ALL_RANK, _) => self.all_rank.als.factors(axis),
            (EXPLICIT, _) => self.explicit.factors(axis),
            (USER_SLOPES, Axis::Users) => &self.slopes.user_slopes,
            (USER_SLOPES, Axis::Items) => &self.slopes.item_directions,
            (_, Axis::Users) => &self.slopes.user_directions,
            (_, Axis::Items) => &self.slopes.item_slopes,
        }
    }

    /// The log of one more than the number of `ratings`, then their habit: for each level, the log of
    /// its share of them over its share of the whole log.
    fn profile(&self, scale: &Scale, ratings: Row<'_>) -> Vec<f32> {
        let (counts, total) = (scale.counts_of(ratings.values), ratings.len() as f32);
        let habit = counts
            .iter()
            .zip(&self.shares)
            .map(|(&count, share)| ((count as f32 / share + HABIT_SMOOTHING) / (total + HABIT_SMOOTHING)).ln());
        std::iter::once(total.ln_1p()).chain(habit).collect()
    }

    /// A user of the log that the factors were last fitted on.
    pub fn known_user(&self, log: &Ratings, user: u32) -> Person {
        let ratings = log.by_user().row(user as usize);
        if ratings.is_empty() {
            return self.fold_in(log.scale(), ratings);
        }
        let rows = std::array::from_fn(|model| self.table(model, Axis::Users).row(user as usize).to_vec());
        self.person(rows, self.profile(log.scale(), ratings))
    }

    /// Someone with these ratings; the average user if there are none.
    pub fn fold_in(&self, scale: &Scale, ratings: Row<'_>) -> Person {
        let average = &self.average_user;
        if ratings.is_empty() {
            return self.person(average.rows.clone(), average.profile.clone());
        }
        let (implicit, all_rank, mut covariates) =
            (self.implicit.fold_in(ratings), self.all_rank.fold_in(ratings), [0.0; COVARIATES]);
        average.covariates(&implicit, ratings.len(), &mut covariates);
        let explicit = self.standard.fold_in(&self.explicit, ratings, &covariates);
        let [slopes, direction] = self.slopes.fold_in(ratings, &all_rank, explicit[0], &self.explicit, self.standard);
        self.person([implicit, all_rank, explicit, slopes, direction], self.profile(scale, ratings))
    }

    fn person(&self, mut rows: [Vec<f32>; MODELS], profile: Vec<f32>) -> Person {
        for (row, affinity) in rows.iter_mut().zip([&self.implicit, &self.all_rank]) {
            row.iter_mut().for_each(|x| *x /= affinity.average);
        }
        Person { rows, profile }
    }

    pub fn items(&self) -> usize {
        self.item_profiles.shape().0
    }

    /// `item`, unless it has no ratings.
    fn rated(&self, item: Option<u32>) -> Option<usize> {
        item.map(|item| item as usize).filter(|&item| self.item_profiles.row(item)[0] > 0.0)
    }

    /// An item's row in one model.
    pub fn item_row(&self, model: usize, item: Option<u32>) -> &[f32] {
        self.rated(item).map_or(&self.average_item.rows[model], |item| self.table(model, Axis::Items).row(item))
    }

    /// An item's [`profile`](Self::profile).
    pub fn item_profile(&self, item: Option<u32>) -> &[f32] {
        self.rated(item).map_or(&self.average_item.profile, |item| self.item_profiles.row(item))
    }

    /// Whether all the parts agree in size, with each other and with `log`.
    pub fn is_sound(&self, log: &Ratings) -> bool {
        let levels = log.scale().levels().len();
        let sound = |average: &Average| {
            let widths = (0..MODELS).map(|model| self.table(model, Axis::Users).shape().1);
            average.profile.len() == 1 + levels && average.rows.iter().map(Vec::len).eq(widths)
        };
        self.implicit.is_sound(log)
            && self.all_rank.is_sound(log)
            && self.explicit.fits(log)
            && (self.standard.centre + self.standard.spread).is_finite()
            && self.slopes.is_sound(&self.all_rank.als)
            && self.shares.len() == levels
            && self.item_profiles.shape() == (log.items().len(), 1 + levels)
            && sound(&self.average_user)
            && sound(&self.average_item)
    }
}

impl Average {
    /// Writes the covariates on which [`EXPLICIT`] centres a user or item. The first factor of
    /// [`IMPLICIT`] measures how many ratings there are, so the others divided by it say of what kind.
    fn covariates(&self, implicit: &[f32], count: usize, out: &mut [f32]) {
        let size = implicit[0].abs() + 0.1 * self.rows[IMPLICIT][0].abs() + 1e-6;
        out.fill(0.0);
        out[1] = (count as f32).ln_1p();
        out[2..].iter_mut().zip(&implicit[1..]).for_each(|(out, x)| *out = x / size);
        out.iter_mut().zip(&self.covariates).for_each(|(out, mean)| *out -= mean);
        out[0] = 1.0;
    }
}
