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
//! Targets should be of about unit size. [`Mf`](crate::Mf) is the ready-made model on top.

mod catalogue;
mod kernel;
mod prior;
mod rotation;
mod start;
mod step;
mod table;

pub use catalogue::{Catalogue, TILE};
pub use step::{RowTargets, regress, regress_row};
pub use table::Table;

use crate::Error;
use absentia_numeric::{packed, random::uniform_at};
use absentia_ratings::{Control, Ratings, Row, Sparse, StopReason, Trace};
use kernel::{Background, Design};
use serde::{Deserialize, Serialize};
use std::sync::OnceLock;

/// The highest rank. A row costs its cube to solve.
pub const MAX_RANK: usize = 256;

/// The sweeps that run on the starting penalties.
const WARM_UP: usize = 1;
/// The sweeps before a factor may be dropped.
const GRACE: usize = 2;
/// What the penalties start from, for targets of unit variance.
const USUAL_NOISE: f64 = 0.6;
const USUAL_BIAS_VARIANCE: f64 = 0.15;
const USUAL_INTERACTION_VARIANCE: f64 = 0.25;
const LEAST_NOISE: f64 = 1e-4;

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

/// The factors of every user and item, and all that is needed to go on fitting them or to fold in.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub struct Als {
    /// By [`Axis`].
    sides: [Side; 2],
    biased: bool,
    learns_bias_penalties: bool,
    unrated: Option<Unrated>,
    noise: f32,
    sweeps: usize,
    /// The unrated cells of a user, kept for folding in.
    #[serde(skip)]
    background: OnceLock<Background>,
}
absentia_numeric::validated_serde!(Als);

impl Als {
    /// A random starting point for logs with the ids of `log`.
    pub fn new(log: &Ratings, settings: &AlsSettings) -> Result<Self, Error> {
        let (rank, first) = (settings.rank, usize::from(settings.biased));
        Error::unless(
            (1..=MAX_RANK).contains(&rank) || (rank, first) == (0, 1),
            "rank",
            "from 1 to 256, or 0 with biases",
        )?;
        let penalties = settings
            .bias_penalties
            .into_iter()
            .flatten()
            .chain(settings.penalty);
        Error::unless(
            penalties.into_iter().all(|x| (0.0..1e30).contains(&x)),
            "a penalty",
            "0 or more, and finite",
        )?;
        if let Some(Unrated { weight, value }) = settings.unrated {
            Error::unless_in_range("the weight of unrated cells", Some(weight))?;
            Error::unless(
                value.abs() <= 1e6,
                "the value of unrated cells",
                "near the scale",
            )?;
        }
        let width = first + rank;
        let usual = USUAL_NOISE / (USUAL_INTERACTION_VARIANCE / rank.max(1) as f64).sqrt();
        let side = |axis: Axis, rows| {
            let mut penalties = vec![settings.penalty.unwrap_or(usual) as f32; width];
            let usual_bias = settings
                .penalty
                .unwrap_or(USUAL_NOISE / USUAL_BIAS_VARIANCE);
            penalties[..first].fill(
                settings
                    .bias_penalties
                    .map_or(usual_bias, |given| given[axis as usize]) as f32,
            );
            Side {
                factors: Table::zeros(rows, width),
                variances: settings
                    .penalty
                    .is_none()
                    .then(|| Table::zeros(rows, width)),
                penalties,
                loadings: None,
            }
        };
        let mut sides = [
            side(Axis::Users, log.users().len()),
            side(Axis::Items, log.items().len()),
        ];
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

    /// Sweeps on from the present factors. Each sweep solves the items and then the users, so a user's
    /// row is always what [`fold_in`](Self::fold_in) gives for their ratings.
    ///
    /// The trace is per rating: the objective above, or with learned penalties twice the variational
    /// free energy.
    pub fn fit(
        &mut self,
        problem: &Problem<'_>,
        schedule: Schedule<'_>,
        control: &Control,
    ) -> Result<Trace, Error> {
        self.prepare(problem)?;
        let log = problem.log;
        let by_item = problem
            .weights
            .map(|weights| log.by_user().transpose_entries(weights));
        let observations = self.observations(problem);
        let mut trace = Trace {
            stop: StopReason::MaxIterations,
            ..Trace::default()
        };
        if self.sweeps == 0 {
            // An odd number ends on the users. A factor that is slow to emerge would be dropped, so
            // learned penalties get a longer start.
            for half in 0..if self.learns() { 7 } else { 5 } {
                control.check()?;
                let (axis, weights) = [
                    (Axis::Users, problem.weights),
                    (Axis::Items, by_item.as_deref()),
                ][half % 2];
                self.solve_roughly(axis, problem, weights);
                self.rotate(false);
            }
        }
        for sweep in 0..schedule.sweeps {
            control.step(schedule.stage, sweep, schedule.sweeps)?;
            if self.sweeps > 0 && !schedule.keep_axes {
                self.rotate(self.learns() && self.sweeps >= GRACE);
            }
            let (_, item_cost) = self.solve(Axis::Items, problem, by_item.as_deref());
            self.follow_features(Axis::Items, problem);
            control.check()?;
            let (error, user_cost) = self.solve(Axis::Users, problem, problem.weights);
            self.sweeps += 1;
            let noise = f64::from(self.noise);
            let fit = if self.learns() {
                error / noise + observations * noise.ln()
            } else {
                error
            };
            trace
                .objective
                .push((fit + item_cost + user_cost) / observations);
            if self.sweeps > GRACE && trace.settled(schedule.tol) {
                trace.stop = StopReason::Converged;
                break;
            }
            if self.learns() && self.sweeps >= WARM_UP && sweep + 1 < schedule.sweeps {
                self.follow_features(Axis::Users, problem);
                self.noise = ((error + USUAL_NOISE) / (observations + 1.0)).max(LEAST_NOISE) as f32;
            }
        }
        Ok(trace)
    }

    /// Checks that `problem` has this model's shape, and makes room for its features.
    fn prepare(&mut self, problem: &Problem<'_>) -> Result<(), Error> {
        Error::unless(
            self.fits(problem.log),
            "the log",
            "one with the ids that the factors started from",
        )?;
        let usable = |weights: &[f32]| {
            weights.len() == problem.log.len() && weights.iter().all(|w| (0.0..=1e9).contains(w))
        };
        Error::unless(
            problem.weights.is_none_or(usable),
            "the weights",
            "one for each rating, from 0 to 1e9",
        )?;
        for (axis, side) in self.sides.iter_mut().enumerate() {
            let (rows, width) = side.factors.shape();
            let shape = problem.features.map(|features| features[axis].shape());
            if self.sweeps == 0 {
                side.loadings = shape.map(|shape| Table::zeros(shape.1, width));
            }
            let expected = side
                .loadings
                .as_ref()
                .map(|loadings| (rows, loadings.shape().0));
            Error::unless(
                shape == expected,
                "the features",
                "one row per user or item, as wide as at the start",
            )?;
        }
        self.background = OnceLock::new();
        Ok(())
    }

    /// How many ratings the weights amount to, with the unrated cells counted in proportion.
    fn observations(&self, problem: &Problem<'_>) -> f64 {
        let (log, count) = (problem.log, problem.log.len() as f64);
        let (rated, weight) = problem.weights.map_or((count, count), |weights| {
            (
                weights.iter().filter(|&&w| w > 0.0).count() as f64,
                weights.iter().map(|&w| f64::from(w)).sum(),
            )
        });
        let unrated = log.users().len() as f64 * log.items().len() as f64 - count;
        (rated
            * (1.0
                + self
                    .unrated
                    .map_or(0.0, |cells| cells.weight * unrated / weight.max(1e-30))))
        .max(1.0)
    }

    /// Updates the prior means of a side that has just been solved.
    fn follow_features(&mut self, axis: Axis, problem: &Problem<'_>) {
        if let Some(features) = problem.features.filter(|_| self.sweeps >= WARM_UP) {
            self.sides[axis as usize].learn_loadings(features[axis as usize], self.noise);
        }
    }

    fn solve_roughly(&mut self, axis: Axis, problem: &Problem<'_>, weights: Option<&[f32]>) {
        let (side, other, sparse) = facing(&mut self.sides, axis, problem.log);
        let unrated = Background::of(other, self.biased, self.unrated);
        let targets = |row: usize, ratings: Row<'_>, out: &mut [f32]| {
            (problem.targets)(axis, row, ratings, out)
        };
        let rows = step::Rows {
            weights,
            ..step::Rows::of(sparse, &targets)
        };
        start::solve(
            &other.design(self.biased, &unrated, &side.penalties, self.noise),
            &rows,
            &mut side.factors,
        );
    }

    /// Solves one side. Returns the squared error, and that side's part of the objective.
    fn solve(&mut self, axis: Axis, problem: &Problem<'_>, weights: Option<&[f32]>) -> (f64, f64) {
        let (learns, noise, first) = (
            self.learns(),
            f64::from(self.noise),
            usize::from(self.biased),
        );
        let (side, other, sparse) = facing(&mut self.sides, axis, problem.log);
        let features = problem.features.map(|features| features[axis as usize]);
        let centres = side.centres(features);
        if learns && self.sweeps >= WARM_UP {
            let bias_penalty = side.penalties[0];
            side.learn_penalties(centres.as_ref(), noise, |column| {
                if column < first {
                    USUAL_BIAS_VARIANCE
                } else {
                    1e-3
                }
            });
            if self.biased && !self.learns_bias_penalties {
                side.penalties[0] = bias_penalty;
            }
        }
        let unrated = Background::of(other, self.biased, self.unrated);
        let design = other.design(self.biased, &unrated, &side.penalties, self.noise);
        let targets = |row: usize, ratings: Row<'_>, out: &mut [f32]| {
            (problem.targets)(axis, row, ratings, out)
        };
        let rows = step::Rows {
            weights,
            centres: centres.as_ref(),
            ..step::Rows::of(sparse, &targets)
        };
        let error = step::solve(&design, &rows, &mut side.factors, side.variances.as_mut());
        (
            error,
            if learns {
                side.divergence(centres.as_ref(), noise)
            } else {
                side.charge(centres.as_ref())
            },
        )
    }

    /// The row of a user whose ratings have these items and targets, each of weight 1. `features` is
    /// empty for a model that was fitted without any.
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
                    centre
                        .iter_mut()
                        .zip(loadings.row(row))
                        .for_each(|(sum, x)| *sum += feature * x);
                }
            })
        });
        let design = items.design(self.biased, unrated, &users.penalties, self.noise);
        step::solve_row(&design, targets, centre.as_ref())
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
        self.sides.each_ref().map(|side| side.factors.shape().0)
            == [log.users().len(), log.items().len()]
    }

    fn learns(&self) -> bool {
        self.sides[0].variances.is_some()
    }

    fn validate(&self) -> Result<(), Error> {
        let width = self.sides[0].penalties.len();
        let sound = |side: &Side| {
            (side.factors.shape().1, side.penalties.len()) == (width, width)
                && side.variances.as_ref().map(Table::shape)
                    == self.learns().then(|| side.factors.shape())
                && side
                    .loadings
                    .as_ref()
                    .is_none_or(|loadings| loadings.shape().1 == width)
        };
        let finite = self.noise.is_finite()
            && self
                .unrated
                .is_none_or(|cells| (cells.weight + cells.value).is_finite());
        (width <= MAX_RANK + 1 && finite && self.sides.iter().all(sound))
            .then_some(())
            .ok_or(Error::Damaged)
    }
}

/// The side of `axis`, the other side, and the ratings by `axis`.
fn facing<'a>(
    [users, items]: &'a mut [Side; 2],
    axis: Axis,
    log: &'a Ratings,
) -> (&'a mut Side, &'a Side, &'a Sparse) {
    match axis {
        Axis::Users => (users, items, log.by_user()),
        Axis::Items => (items, users, log.by_item()),
    }
}

impl Side {
    /// This side as the regressors of the other.
    fn design<'a>(
        &'a self,
        biased: bool,
        unrated: &'a Background,
        penalties: &'a [f32],
        noise: f32,
    ) -> Design<'a> {
        Design {
            factors: &self.factors,
            variances: self.variances.as_ref(),
            biased,
            unrated,
            penalties,
            noise,
        }
    }
}

/// The inner product of two rows.
#[inline]
pub fn dot(user: &[f32], item: &[f32]) -> f32 {
    let length = user.len().min(item.len());
    let ((user, user_rest), (item, item_rest)) = (
        user[..length].as_chunks::<8>(),
        item[..length].as_chunks::<8>(),
    );
    let mut sums = [0.0; 8];
    for (p, q) in user.iter().zip(item) {
        sums = std::array::from_fn(|k| sums[k] + p[k] * q[k]);
    }
    sums.iter().sum::<f32>()
        + user_rest
            .iter()
            .zip(item_rest)
            .map(|(p, q)| p * q)
            .sum::<f32>()
}
