//! The loop of a fit.

use crate::Error;
use crate::kernel::Background;
use crate::{Als, Axis, Problem, Schedule, Side, Table, USUAL_BIAS_VARIANCE, USUAL_NOISE, start, step};
use absentia_numeric::settings::require;
use absentia_ratings::{Control, Ratings, Row, Sparse, StopReason, Trace};
use std::sync::OnceLock;

/// The sweeps that run on the starting penalties.
const WARM_UP: usize = 1;
/// The sweeps before a factor may be dropped.
const GRACE: usize = 2;
const LEAST_NOISE: f64 = 1e-4;

/// A count of sweeps at which the start is over.
pub(crate) fn settled() -> usize {
    GRACE + 1
}

impl Als {
    /// Sweeps on from the present factors. Each sweep solves the items and then the users, so a user's
    /// row is always what [`fold_in`](Self::fold_in) gives for their ratings.
    ///
    /// The trace is per rating: the [crate]'s objective, or with learned penalties twice the variational
    /// free energy.
    pub fn fit(&mut self, problem: &Problem<'_>, schedule: Schedule<'_>, control: &Control) -> Result<Trace, Error> {
        self.prepare(problem)?;
        let log = problem.log;
        let by_item = problem.weights.map(|weights| log.by_user().transpose_entries(weights));
        let observations = self.observations(problem);
        let mut trace = Trace { stop: StopReason::MaxIterations, ..Trace::default() };
        if self.sweeps == 0 {
            // An odd number ends on the users. A factor that is slow to emerge would be dropped, so
            // learned penalties get a longer start.
            for half in 0..if self.learns() { 7 } else { 5 } {
                control.check()?;
                let (axis, weights) = [(Axis::Users, problem.weights), (Axis::Items, by_item.as_deref())][half % 2];
                self.solve_roughly(axis, problem, weights);
                self.rotate(false, [Axis::Items, Axis::Users][half % 2]);
            }
        }
        for sweep in 0..schedule.sweeps {
            control.step(schedule.stage, sweep, schedule.sweeps)?;
            if self.sweeps > 0 && !schedule.keep_axes {
                self.rotate(self.learns() && self.sweeps >= GRACE, Axis::Items);
            }
            let (_, item_cost) = self.solve(Axis::Items, problem, by_item.as_deref());
            self.follow_features(Axis::Items, problem);
            control.check()?;
            let (error, user_cost) = self.solve(Axis::Users, problem, problem.weights);
            self.sweeps += 1;
            let noise = f64::from(self.noise);
            let fit = if self.learns() { error / noise + observations * noise.ln() } else { error };
            trace.objective.push((fit + item_cost + user_cost) / observations);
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
        require(self.fits(problem.log), "the log", "one with the ids that the factors started from")?;
        let usable =
            |weights: &[f32]| weights.len() == problem.log.len() && weights.iter().all(|w| (0.0..=1e9).contains(w));
        require(problem.weights.is_none_or(usable), "the weights", "one for each rating, from 0 to 1e9")?;
        let learns = self.learns();
        for (axis, side) in self.sides.iter_mut().enumerate() {
            let (rows, width) = side.factors.shape();
            if learns && side.variances.is_none() {
                side.variances = Some(Table::zeros(rows, width));
            }
            let shape = problem.features.map(|features| features[axis].shape());
            if self.sweeps == 0 {
                side.loadings = shape.map(|shape| Table::zeros(shape.1, width));
            }
            let expected = side.loadings.as_ref().map(|loadings| (rows, loadings.shape().0));
            require(shape == expected, "the features", "one row per user or item, as wide as at the start")?;
        }
        self.background = OnceLock::new();
        Ok(())
    }

    /// How many ratings the weights amount to, with the unrated cells counted in proportion.
    fn observations(&self, problem: &Problem<'_>) -> f64 {
        let (log, count) = (problem.log, problem.log.len() as f64);
        let (rated, weight) = problem.weights.map_or((count, count), |weights| {
            (weights.iter().filter(|&&w| w > 0.0).count() as f64, weights.iter().map(|&w| f64::from(w)).sum())
        });
        let unrated = log.users().len() as f64 * log.items().len() as f64 - count;
        (rated * (1.0 + self.unrated.map_or(0.0, |cells| cells.weight * unrated / weight.max(1e-30)))).max(1.0)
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
        let targets = |row: usize, ratings: Row<'_>, out: &mut [f32]| (problem.targets)(axis, row, ratings, out);
        let rows = step::Rows { weights, ..step::Rows::of(sparse, &targets) };
        start::solve(&other.design(self.biased, &unrated, &side.penalties, self.noise), &rows, &mut side.factors);
    }

    /// Solves one side. Returns the squared error, and that side's part of the objective.
    fn solve(&mut self, axis: Axis, problem: &Problem<'_>, weights: Option<&[f32]>) -> (f64, f64) {
        let (learns, noise, first) = (self.learns(), f64::from(self.noise), usize::from(self.biased));
        let (side, other, sparse) = facing(&mut self.sides, axis, problem.log);
        let features = problem.features.map(|features| features[axis as usize]);
        let centres = side.centres(features);
        if learns && self.sweeps >= WARM_UP {
            let bias_penalty = side.penalties[0];
            side.learn_penalties(
                centres.as_ref(),
                noise,
                |column| {
                    if column < first { USUAL_BIAS_VARIANCE } else { 1e-3 }
                },
            );
            if self.biased && !self.learns_bias_penalties {
                side.penalties[0] = bias_penalty;
            }
        }
        let unrated = Background::of(other, self.biased, self.unrated);
        let design = other.design(self.biased, &unrated, &side.penalties, self.noise);
        let targets = |row: usize, ratings: Row<'_>, out: &mut [f32]| (problem.targets)(axis, row, ratings, out);
        let rows = step::Rows { weights, centres: centres.as_ref(), ..step::Rows::of(sparse, &targets) };
        let error = step::solve(&design, &rows, &mut side.factors, side.variances.as_mut());
        (error, if learns { side.divergence(centres.as_ref(), noise) } else { side.charge(centres.as_ref()) })
    }
}

/// The side of `axis`, the other side, and the ratings by `axis`.
fn facing<'a>([users, items]: &'a mut [Side; 2], axis: Axis, log: &'a Ratings) -> (&'a mut Side, &'a Side, &'a Sparse) {
    match axis {
        Axis::Users => (users, items, log.by_user()),
        Axis::Items => (items, users, log.by_item()),
    }
}
