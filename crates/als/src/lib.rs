//! Weighted alternating least squares: the one solver under every factor model.
//!
//! With prediction ŷ = bᵤ + bᵢ + pᵤ·qᵢ, it minimises
//!
//! Σ over ratings of w (y − ŷ)² + w₀ Σ over unrated cells of (y₀ − ŷ)² + Σₖ λₖ (Σᵤ pᵤₖ² + Σᵢ qᵢₖ²).
//!
//! The unrated cells are summed through one Gram matrix, so a sweep is linear in the ratings.
//!
//! Without a given penalty the fit is variational Bayes. Every number then has a variance as well as
//! a mean, each column of each side learns its own λ, and factors that explain nothing are dropped.
//! Targets should be of about unit size. `Mf` in `absentia-baselines` is the ready-made model on top.
//!
//! ```
//! use absentia_als::{Als, AlsSettings, Axis, Control, Problem, Ratings, Row, Schedule, dot};
//!
//! let log = Ratings::from_triples([(1, 1, 1.0), (1, 2, -1.0), (2, 1, -1.0), (2, 2, 1.0), (3, 1, 1.0)])?;
//! let as_given = |_: Axis, _: usize, ratings: Row<'_>, out: &mut [f32]| out.copy_from_slice(ratings.values);
//! let mut als = Als::new(&log, &AlsSettings::default().with_rank(1).with_penalty(0.01))?;
//! als.fit(&Problem::new(&log, &as_given), Schedule::new("fitting", 20), &Control::default())?;
//! // The third user agrees with the first, so dislikes the second item.
//! assert!(dot(als.factors(Axis::Users).row(2), als.factors(Axis::Items).row(1)) < -0.9);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod catalogue;
mod error;
mod kernel;
mod narrow;
mod prior;
mod rotation;
mod saved;
mod standard;
mod start;
mod step;
mod sweeps;
mod table;
#[cfg(test)]
mod tests;

#[doc(no_inline)]
pub use absentia_ratings::{Error as RatingsError, *};
pub use catalogue::{Catalogue, TILE};
pub use error::Error;
pub use standard::Standard;
pub use step::{RowTargets, regress, regress_row};
pub use table::Table;

use absentia_numeric::settings::{non_negative, require};
use absentia_numeric::{packed, random::uniform_at};
use kernel::{Background, Design};
use serde::{Deserialize, Serialize};
use std::sync::OnceLock;

/// The highest rank. A row costs its cube to solve.
pub const MAX_RANK: usize = 256;

/// What the penalties start from, for targets of unit variance.
const USUAL_NOISE: f64 = 0.6;
const USUAL_BIAS_VARIANCE: f64 = 0.15;
const USUAL_INTERACTION_VARIANCE: f64 = 0.25;

/// The users or the items.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Axis {
    /// The users.
    Users,
    /// The items.
    Items,
}

/// How the cells without a rating count.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Unrated {
    /// w₀, where a rating has 1 by default.
    pub weight: f64,
    /// y₀, the value that they are taken to have.
    pub value: f64,
}

/// The form of the model.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct AlsSettings {
    /// The number of factors, up to [`MAX_RANK`]; with learned penalties, the most.
    pub rank: usize,
    /// Whether each user and item has a bias, which is then column 0 of its row.
    pub biased: bool,
    /// λ for every factor; `None` learns them.
    pub penalty: Option<f64>,
    /// λ for the users' and the items' biases; when `None`, they go the way of the factors'.
    pub bias_penalties: Option<[f64; 2]>,
    /// How unrated cells count; not at all when `None`.
    pub unrated: Option<Unrated>,
    /// Seeds the starting point.
    pub seed: u64,
}

absentia_numeric::setters!(AlsSettings {
    rank: usize,
    biased: bool,
    penalty: Option<f64>,
    bias_penalties: Option<[f64; 2]>,
    unrated: Option<Unrated>,
    seed: u64,
});

/// Writes the target y of each of some ratings, which all belong to the given user or item.
pub type Targets<'a> = &'a (dyn Fn(Axis, usize, Row<'_>, &mut [f32]) + Sync);

/// What to fit.
#[derive(Clone, Copy)]
pub struct Problem<'a> {
    /// The rated cells.
    pub log: &'a Ratings,
    /// Their targets.
    pub targets: Targets<'a>,
    /// Their weights w, in the order of [`Ratings::by_user`]; all 1 when `None`.
    pub weights: Option<&'a [f32]>,
    /// Features of the users and of the items. Learned penalties then pull each row towards a learned
    /// linear function of its features, instead of zero.
    pub features: Option<[&'a Table; 2]>,
}

impl<'a> Problem<'a> {
    /// The `targets` of the cells of `log`, without weights or features.
    pub fn new(log: &'a Ratings, targets: Targets<'a>) -> Self {
        Self { log, targets, weights: None, features: None }
    }
}

/// When to stop, and what to call the work meanwhile.
#[derive(Debug, Clone, Copy)]
pub struct Schedule<'a> {
    /// The name under which progress is reported.
    pub stage: &'a str,
    /// The most sweeps.
    pub sweeps: usize,
    /// Stop once a sweep changes the objective per rating by less than this.
    pub tol: f64,
    /// Whether the factors stay on their present axes, and none is dropped. Otherwise each sweep
    /// first turns them to their principal axes, which converges faster.
    pub keep_axes: bool,
}

impl<'a> Schedule<'a> {
    /// Exactly this many `sweeps`, reported as `stage`.
    pub fn new(stage: &'a str, sweeps: usize) -> Self {
        Self { stage, sweeps, tol: 0.0, keep_axes: false }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Side {
    factors: Table,
    /// Present when the penalties are learned.
    variances: Option<Table>,
    #[serde(with = "packed")]
    penalties: Vec<f32>,
    /// From features to prior means.
    loadings: Option<Table>,
}

absentia_numeric::validated! {
    /// The factors of every user and item, and all that is needed to go on fitting them or to fold in.
    #[derive(Debug, Clone)]
    pub struct Als {
        /// By [`Axis`].
        #[serde(with = "saved")]
        sides: [Side; 2],
        biased: bool,
        learns_bias_penalties: bool,
        unrated: Option<Unrated>,
        noise: f32,
        /// The sweeps so far. A loaded model counts as past its start.
        #[serde(skip, default = "sweeps::settled")]
        sweeps: usize,
        /// The unrated cells of a user, kept for folding in.
        #[serde(skip)]
        background: OnceLock<Background>,
    }
}

impl Als {
    /// A random starting point for logs with the ids of `log`.
    pub fn new(log: &Ratings, settings: &AlsSettings) -> Result<Self, Error> {
        let (rank, first) = (settings.rank, usize::from(settings.biased));
        require((1..=MAX_RANK).contains(&rank) || (rank, first) == (0, 1), "rank", "from 1 to 256, or 0 with biases")?;
        let penalties = settings.bias_penalties.into_iter().flatten().chain(settings.penalty);
        require(penalties.into_iter().all(|x| (0.0..1e30).contains(&x)), "a penalty", "0 or more, and finite")?;
        if let Some(Unrated { weight, value }) = settings.unrated {
            non_negative("the weight of unrated cells", Some(weight))?;
            require(value.abs() <= 1e6, "the value of unrated cells", "near the scale")?;
        }
        let width = first + rank;
        let usual = USUAL_NOISE / (USUAL_INTERACTION_VARIANCE / rank.max(1) as f64).sqrt();
        let side = |axis: Axis, rows| {
            let mut penalties = vec![settings.penalty.unwrap_or(usual) as f32; width];
            let usual_bias = settings.penalty.unwrap_or(USUAL_NOISE / USUAL_BIAS_VARIANCE);
            penalties[..first].fill(settings.bias_penalties.map_or(usual_bias, |given| given[axis as usize]) as f32);
            Side {
                factors: Table::zeros(rows, width),
                variances: settings.penalty.is_none().then(|| Table::zeros(rows, width)),
                penalties,
                loadings: None,
            }
        };
        let mut sides = [side(Axis::Users, log.users().len()), side(Axis::Items, log.items().len())];
        sides[Axis::Items as usize].factors.update(|row, factors| {
            for (k, factor) in factors.iter_mut().enumerate().skip(first) {
                *factor = uniform_at(settings.seed, (row * width + k) as u64) as f32 - 0.5;
            }
        });
        Ok(Self {
            sides,
            biased: settings.biased,
            learns_bias_penalties: settings.bias_penalties.is_none(),
            unrated: settings.unrated,
            noise: USUAL_NOISE as f32,
            sweeps: 0,
            background: OnceLock::new(),
        })
    }

    /// The row of a user whose ratings have these items and targets, each of weight 1. `features` is
    /// empty for a model that was fitted without any. Items that the model lacks are passed over.
    pub fn fold_in(&self, targets: Row<'_>, features: &[f32]) -> Vec<f32> {
        let [users, items] = &self.sides;
        let unrated = self.background.get().unwrap_or_else(|| {
            // Built outside the lock, because building it may run other rayon jobs on this thread.
            let background = Background::of(items, self.biased, self.unrated);
            self.background.get_or_init(|| background)
        });
        let width = users.penalties.len();
        let centre = users.loadings.as_ref().map(|loadings| {
            Table::from_rows(1, width, |_, centre| {
                for (row, feature) in (0..loadings.shape().0).zip(features) {
                    centre.iter_mut().zip(loadings.row(row)).for_each(|(sum, x)| *sum += feature * x);
                }
            })
        });
        let design = items.design(self.biased, unrated, &users.penalties, self.noise);
        targets.usable(items.factors.shape().0, |targets| step::solve_row(&design, targets, centre.as_ref()))
    }

    /// The row of each user or item: its bias, if the model has biases, and then its factors.
    pub fn factors(&self, axis: Axis) -> &Table {
        &self.sides[axis as usize].factors
    }

    /// λ for each column of one side.
    pub fn penalties(&self, axis: Axis) -> &[f32] {
        &self.sides[axis as usize].penalties
    }

    /// The number of factors in use.
    pub fn rank(&self) -> usize {
        self.sides[0].penalties.len() - usize::from(self.biased)
    }

    /// Whether column 0 is a bias.
    pub fn is_biased(&self) -> bool {
        self.biased
    }

    /// Whether there is a row for every user and item of `log`.
    pub fn fits(&self, log: &Ratings) -> bool {
        self.sides.each_ref().map(|side| side.factors.shape().0) == [log.users().len(), log.items().len()]
    }

    fn learns(&self) -> bool {
        self.sides[Axis::Items as usize].variances.is_some()
    }

    fn validate(&self) -> Result<(), Error> {
        let width = self.sides[0].penalties.len();
        let sound = |side: &Side| {
            (side.factors.shape().1, side.penalties.len()) == (width, width)
                && side.variances.as_ref().is_none_or(|variances| variances.shape() == side.factors.shape())
                && side.loadings.as_ref().is_none_or(|loadings| loadings.shape().1 == width)
        };
        let finite =
            self.noise.is_finite() && self.unrated.is_none_or(|cells| (cells.weight + cells.value).is_finite());
        (width <= MAX_RANK + 1 && finite && self.sides.iter().all(sound)).then_some(()).ok_or(Error::Damaged)
    }
}

impl Side {
    /// This side as the regressors of the other.
    fn design<'a>(&'a self, biased: bool, unrated: &'a Background, penalties: &'a [f32], noise: f32) -> Design<'a> {
        Design { factors: &self.factors, variances: self.variances.as_ref(), biased, unrated, penalties, noise }
    }
}

/// The inner product of two rows.
#[inline]
pub fn dot(user: &[f32], item: &[f32]) -> f32 {
    let length = user.len().min(item.len());
    let ((user, user_rest), (item, item_rest)) = (user[..length].as_chunks::<8>(), item[..length].as_chunks::<8>());
    let mut sums = [0.0; 8];
    for (p, q) in user.iter().zip(item) {
        sums = std::array::from_fn(|k| sums[k] + p[k] * q[k]);
    }
    sums.iter().sum::<f32>() + user_rest.iter().zip(item_rest).map(|(p, q)| p * q).sum::<f32>()
}
