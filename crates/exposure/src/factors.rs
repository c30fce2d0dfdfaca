//! The first stage: the factorisations of one log, and what they make of a user and an item.

use crate::ExposureSettings;
use crate::affinity::{Affinity, RECIPES};
use crate::kin::Kin;
use absentia_als::{Als, AlsSettings, Axis, Problem, Schedule, Table};
use absentia_als::{Error, Standard};
use absentia_numeric::packed;
use absentia_ratings::{Control, Ratings, Row, Scale, Trace};
use serde::{Deserialize, Serialize};

/// The affinity for whether an item is rated at all.
pub(crate) const PICKS: usize = 0;
/// The affinity for whether it is rated highly.
pub(crate) const LIKES: usize = 1;
/// Like [`PICKS`], but with rare items counting as much as popular ones, to tell what sort each is.
pub(crate) const SORTS: usize = 2;
/// Steck's AllRank: the ratings, with each unrated cell a faint vote for the bottom of the scale.
pub(crate) const ALL_RANK: usize = 3;
/// Its mirror image, which finds who dislikes what.
pub(crate) const DISLIKES: usize = 4;
/// The biased factorisation of the ratings alone.
pub(crate) const PLAIN: usize = 5;
/// The same, with each user and item drawn towards what their row of [`SORTS`] suggests.
pub(crate) const INFORMED: usize = 6;
/// The user's slopes on the item's kind.
pub(crate) const ITEM_KIND: usize = 7;
/// The item's slopes on the user's kind.
pub(crate) const USER_KIND: usize = 8;
pub(crate) const AFFINITIES: usize = 5;
pub(crate) const MODELS: usize = 9;

/// A row of `model` without its bias.
#[inline]
pub(crate) fn without_bias(model: usize, row: &[f32]) -> &[f32] {
    &row[usize::from(matches!(model, PLAIN | INFORMED))..]
}

/// A constant, the log count and the strongest directions of [`SORTS`].
const TRAITS: usize = 16;
/// A habit is smoothed with this many ratings in the shares of the whole log.
const HABIT_SMOOTHING: f32 = 4.0;
/// Beyond this many users and items together, ranks are cut to keep memory down.
const MANY_ROWS: usize = 1_000_000;
/// Beyond this many items, ranking them takes more factors.
const MANY_ITEMS: usize = 2000;
/// Below this many ratings, more factors cost little, and make the fit depend less on its seed.
const FEW_RATINGS: usize = 50_000;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Factors {
    pub affinities: [Affinity; AFFINITIES],
    /// [`PLAIN`] and [`INFORMED`].
    tastes: [Als; 2],
    kin: Kin,
    pub standard: Standard,
    /// The share of each level in the log.
    #[serde(with = "packed")]
    shares: Vec<f32>,
    /// The [`profile`](Self::profile) of each item.
    item_profiles: Table,
    /// By [`Axis`].
    averages: [Average; 2],
}

/// The average user or item, which also stands in for an unknown one.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
struct Average {
    rows: [Numbers; MODELS],
    profile: Numbers,
    /// The mean of the traits before they are centred.
    traits: Numbers,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
struct Numbers(#[serde(with = "packed")] Vec<f32>);

/// All that the first stage knows of one user.
#[derive(Debug, Clone)]
pub(crate) struct Person {
    /// Their row in each model, with those of the affinities divided by the average score.
    pub rows: [Vec<f32>; MODELS],
    pub profile: Vec<f32>,
}

impl Factors {
    /// The starting point for fitting `log`, and afterwards a larger one with the same ids.
    pub fn new(log: &Ratings, settings: &ExposureSettings) -> Result<Self, Error> {
        let (users, items) = (log.users().len(), log.items().len());
        let most = if users + items > MANY_ROWS { 15 } else { usize::MAX }.min(users).min(items);
        let [picks, likes] = if items > MANY_ITEMS { [32, 48] } else { [16, 32] };
        let votes = if log.len() < FEW_RATINGS { 40 } else { 16 };
        let ranks = [picks, likes, 16, votes, votes];
        let affinity = |model: usize| {
            Affinity::new(&RECIPES[model], log, ranks[model].min(most), settings.seed.wrapping_add(model as u64))
        };
        let taste = |model: usize, usual: usize| {
            let rank = settings.rank.unwrap_or(usual.min(most));
            Als::new(
                log,
                &AlsSettings::default()
                    .with_rank(rank)
                    .with_biased(true)
                    .with_seed(settings.seed.wrapping_add(model as u64)),
            )
        };
        Ok(Self {
            tastes: [taste(PLAIN, 23)?, taste(INFORMED, 15)?],
            affinities: [
                affinity(PICKS)?,
                affinity(LIKES)?,
                affinity(SORTS)?,
                affinity(ALL_RANK)?,
                affinity(DISLIKES)?,
            ],
            kin: Kin::empty(),
            standard: Standard::about(log.mean(), log),
            shares: log.level_counts().iter().map(|&count| (count as f32 + 0.5) / (log.len() as f32 + 1.0)).collect(),
            item_profiles: Table::zeros(0, 1),
            averages: Default::default(),
        })
    }

    /// Sweeps every model on from where it stands, and returns the trace of [`INFORMED`]. `schedules`
    /// are for the affinities and for the other two.
    pub fn fit(&mut self, log: &Ratings, schedules: [Schedule<'_>; 2], control: &Control) -> Result<Trace, Error> {
        for affinity in &mut self.affinities {
            affinity.fit(log, schedules[0], control)?;
        }
        let (by_item, width) = (log.by_item(), 1 + self.shares.len());
        self.item_profiles = Table::from_rows(by_item.rows(), width, |item, out| {
            out.copy_from_slice(&self.profile(log.scale(), by_item.row(item)))
        });
        let traits = [(Axis::Users, log.by_user()), (Axis::Items, by_item)].map(|(axis, rows)| {
            let sorts = self.als(SORTS).factors(axis);
            let mut average = Average::default();
            average.rows[SORTS].0 = sorts.mean();
            let mut traits = Table::from_rows(rows.rows(), TRAITS, |row, out| {
                average.traits(sorts.row(row), rows.row(row).len(), out)
            });
            average.traits.0 = traits.mean();
            traits.update(|row, out| average.traits(sorts.row(row), rows.row(row).len(), out));
            self.averages[axis as usize] = average;
            traits
        });
        let standard = self.standard;
        let mut problem = Problem {
            log,
            targets: &|_, _, ratings, out| standard.targets(ratings.values, out),
            weights: None,
            features: None,
        };
        let [plain, informed] = &mut self.tastes;
        plain.fit(&problem, schedules[1], control)?;
        problem.features = Some(traits.each_ref());
        let trace = informed.fit(&problem, schedules[1], control)?;
        drop(traits);
        self.kin = Kin::fit(log, self.als(ALL_RANK), self.als(PLAIN), standard);
        for axis in [Axis::Users, Axis::Items] {
            let rows = std::array::from_fn(|model| Numbers(self.table(model, axis).mean()));
            let average = &mut self.averages[axis as usize];
            average.rows = rows;
            average.profile.0 = vec![0.0; width];
            average.profile.0[0] = average.traits.0[1];
        }
        Ok(trace)
    }

    /// One of the factorisations: a model before [`ITEM_KIND`].
    pub fn als(&self, model: usize) -> &Als {
        self.affinities.get(model).map_or_else(|| &self.tastes[model - AFFINITIES], |affinity| &affinity.als)
    }

    /// The row of every user or item in one model.
    fn table(&self, model: usize, axis: Axis) -> &Table {
        match (model, axis) {
            (ITEM_KIND, Axis::Users) | (USER_KIND, Axis::Items) => &self.kin.slopes[axis as usize],
            (ITEM_KIND | USER_KIND, _) => &self.kin.kinds[axis as usize],
            _ => self.als(model).factors(axis),
        }
    }

    /// The log of one more than the number of `ratings`, then their habit: for each level, the log of
    /// its share of them over its share of the whole log.
    fn profile(&self, scale: &Scale, ratings: Row<'_>) -> Vec<f32> {
        let (counts, total) = (scale.counts(ratings.values.iter().copied()), ratings.len() as f32);
        let habit = counts
            .iter()
            .zip(&self.shares)
            .map(|(&count, share)| ((count as f32 / share + HABIT_SMOOTHING) / (total + HABIT_SMOOTHING)).ln());
        std::iter::once(total.ln_1p()).chain(habit).collect()
    }

    /// A user of the log that the factors were last fitted on.
    pub fn known_user(&self, log: &Ratings, user: u32) -> Person {
        let rows = std::array::from_fn(|model| self.user_row(log, model, user));
        match log.by_user().row(user as usize) {
            ratings if ratings.is_empty() => self.fold_in(log.scale(), ratings),
            ratings => Person { rows, profile: self.profile(log.scale(), ratings) },
        }
    }

    /// One of the rows of a [`known_user`](Self::known_user).
    pub fn user_row(&self, log: &Ratings, model: usize, user: u32) -> Vec<f32> {
        let row = if log.by_user().row(user as usize).is_empty() {
            &self.averages[Axis::Users as usize].rows[model].0
        } else {
            self.table(model, Axis::Users).row(user as usize)
        };
        self.in_units(model, row)
    }

    /// A user's row, which for an affinity is divided by the average score.
    fn in_units(&self, model: usize, row: &[f32]) -> Vec<f32> {
        let unit = self.affinities.get(model).map_or(1.0, |affinity| affinity.average);
        row.iter().map(|x| x / unit).collect()
    }

    /// Someone with these ratings; the average user if there are none.
    pub fn fold_in(&self, scale: &Scale, ratings: Row<'_>) -> Person {
        let average = &self.averages[Axis::Users as usize];
        if ratings.is_empty() {
            return self.person(average.rows.clone().map(|row| row.0), average.profile.0.clone());
        }
        let [picks, likes, sorts, all_rank, dislikes] =
            self.affinities.each_ref().map(|affinity| affinity.fold_in(ratings));
        let mut traits = [0.0; TRAITS];
        average.traits(&sorts, ratings.len(), &mut traits);
        let [plain, informed] = self.tastes.each_ref().map(|als| self.standard.fold_in(als, ratings, &traits));
        let [slopes, kind] = self.kin.fold_in(ratings, &all_rank, plain[0], self.als(PLAIN), self.standard);
        self.person(
            [picks, likes, sorts, all_rank, dislikes, plain, informed, slopes, kind],
            self.profile(scale, ratings),
        )
    }

    fn person(&self, rows: [Vec<f32>; MODELS], profile: Vec<f32>) -> Person {
        Person { rows: std::array::from_fn(|model| self.in_units(model, &rows[model])), profile }
    }

    /// `item`, unless it has no ratings.
    fn rated(&self, item: Option<u32>) -> Option<usize> {
        item.map(|item| item as usize).filter(|&item| self.item_profiles.row(item)[0] > 0.0)
    }

    /// An item's row in one model.
    pub fn item_row(&self, model: usize, item: Option<u32>) -> &[f32] {
        let average = &self.averages[Axis::Items as usize].rows[model].0;
        self.rated(item).map_or(average, |item| self.table(model, Axis::Items).row(item))
    }

    /// An item's [`profile`](Self::profile).
    pub fn item_profile(&self, item: Option<u32>) -> &[f32] {
        self.rated(item).map_or(&self.averages[Axis::Items as usize].profile.0, |item| self.item_profiles.row(item))
    }

    /// Whether all the parts agree in size, with each other and with `log`.
    pub fn is_sound(&self, log: &Ratings) -> bool {
        let levels = log.scale().levels().len();
        let sound = |average: &Average| {
            let widths = (0..MODELS).map(|model| self.table(model, Axis::Users).shape().1);
            average.profile.0.len() == 1 + levels && average.rows.iter().map(|row| row.0.len()).eq(widths)
        };
        self.affinities.iter().all(|affinity| affinity.is_sound(log))
            && self.tastes.iter().all(|als| als.fits(log))
            && (self.standard.centre + self.standard.spread).is_finite()
            && self.kin.is_sound(self.als(ALL_RANK))
            && self.shares.len() == levels
            && self.item_profiles.shape() == (log.items().len(), 1 + levels)
            && self.averages.iter().all(sound)
    }
}

impl Average {
    /// Writes the features on which [`INFORMED`] centres a user or item. The first factor of
    /// [`SORTS`] measures how many ratings there are, so the others divided by it say of what sort.
    fn traits(&self, sorts: &[f32], count: usize, out: &mut [f32]) {
        let size = sorts[0].abs() + 0.1 * self.rows[SORTS].0[0].abs() + 1e-6;
        out.fill(0.0);
        out[1] = (count as f32).ln_1p();
        out[2..].iter_mut().zip(&sorts[1..]).for_each(|(out, x)| *out = x / size);
        out.iter_mut().zip(&self.traits.0).for_each(|(out, mean)| *out -= mean);
        out[0] = 1.0;
    }
}
