//! Nonlinear conjugate gradient, by argmin, in rounds.
//!
//! argmin's solver has no preconditioner, no test of convergence and no limit on a line search. So
//! each round rescales the variables by their curvature and starts the solver afresh, and a failed
//! line search only ends its round.

use crate::objective::Objective;
use crate::vector::{Pool, Vector};
use absentia_numeric::Stopping;
use absentia_numeric::{Cancelled, Control, StopReason, Trace};
use argmin::core::{CostFunction, Error, Gradient, IterState, Problem, Solver, State};
use argmin::solver::conjugategradient::NonlinearConjugateGradient;
use argmin::solver::conjugategradient::beta::PolakRibierePlus;
use argmin::solver::linesearch::MoreThuenteLineSearch;
use std::cell::{Cell, RefCell};
use std::rc::Rc;

/// The iterations between two measurements of the curvature.
const ROUND: usize = 6;
/// The evaluations that one line search may take.
const MOST_EVALUATIONS: usize = 20;
/// The strong Wolfe conditions' constants, c₁ and c₂.
const WOLFE: (f64, f64) = (1e-4, 0.4);

/// Minimises `objective` in place. The trace holds its value per observed cell.
pub(crate) fn minimise(objective: &mut Objective, budget: Stopping, control: &Control) -> Result<Trace, Cancelled> {
    let mut trace = Trace { objective: Vec::new(), stop: StopReason::MaxIterations };
    let pool = Pool::new(objective.step_length());
    while trace.objective.len() < budget.max_iter {
        let done = trace.objective.len();
        control.step("fitting the factors", done, budget.max_iter)?;
        objective.refresh();
        let evaluator = Evaluator::new(objective, &pool, control);
        let mut round = Round { step: Vector::zero(&pool), costs: Vec::new() };
        let outcome = round.run(&evaluator, ROUND.min(budget.max_iter - done));
        control.check()?;
        objective.take_step(round.step.lanes());

        // The first cost is that of the round's start. It counts as an iteration if none succeeded.
        let moved = round.costs.len() > 1;
        let costs = round.costs.iter().skip(usize::from(moved));
        let observed = objective.data.observed;
        trace.objective.extend(costs.map(|cost| cost / observed));
        let Some(&after) = trace.objective.get(done..).and_then(<[f64]>::last) else {
            trace.stop = StopReason::Stalled;
            break;
        };
        let before = trace.objective[..done].last().unwrap_or(&f64::INFINITY);
        let gain = (before - after) / (trace.objective.len() - done) as f64;
        // A log-likelihood has a scale of its own; a sum of squares is judged against itself.
        let scale = objective.data.weights.map_or(1.0, |_| after);
        if budget.is_met(gain.max(0.0), scale) {
            trace.stop = match outcome {
                Err(_) if !moved => StopReason::Stalled,
                _ => StopReason::Converged,
            };
            break;
        }
    }
    Ok(trace)
}

/// The best step so far, and the cost at the start and after each iteration.
struct Round {
    step: Vector,
    costs: Vec<f64>,
}

impl Round {
    fn run(&mut self, evaluator: &Evaluator, iterations: usize) -> Result<(), Error> {
        let search = MoreThuenteLineSearch::new().with_c(WOLFE.0, WOLFE.1)?;
        let mut solver = NonlinearConjugateGradient::new(search, PolakRibierePlus::new());
        let mut problem = Problem::new(evaluator);
        let start = IterState::new().param(self.step.clone());
        let (mut state, _) = solver.init(&mut problem, start)?;
        self.costs.push(state.cost);
        for _ in 0..iterations {
            evaluator.allowed.set(MOST_EVALUATIONS);
            let before = state.cost;
            (state, _) = solver.next_iter(&mut problem, state)?;
            match &state.param {
                Some(step) if state.cost < before => self.step = step.clone(),
                _ => return Err(Error::msg("the line search found no lower cost")),
            }
            self.costs.push(state.cost);
        }
        Ok(())
    }
}

/// The objective as argmin sees it. argmin asks for the cost and the gradient separately, and again
/// for a point that it has accepted, so the last evaluation is kept.
struct Evaluator<'a> {
    objective: &'a Objective<'a>,
    pool: &'a Rc<Pool>,
    control: &'a Control,
    allowed: Cell<usize>,
    last: RefCell<Option<(Vector, f64, Vector)>>,
}

impl<'a> Evaluator<'a> {
    fn new(objective: &'a Objective, pool: &'a Rc<Pool>, control: &'a Control) -> Self {
        Self { objective, pool, control, allowed: Cell::new(1), last: RefCell::new(None) }
    }

    fn at(&self, step: &Vector) -> Result<(f64, Vector), Error> {
        let mut last = self.last.borrow_mut();
        if let Some((known, cost, gradient)) = &*last
            && known.is_clone_of(step)
        {
            return Ok((*cost, gradient.clone()));
        }
        *last = None;
        self.control.check()?;
        let left = self.allowed.get().checked_sub(1);
        self.allowed.set(left.ok_or_else(|| Error::msg("the line search ran too long"))?);
        let mut cost = 0.0;
        let gradient = Vector::new(self.pool, |gradient| {
            cost = self.objective.evaluate(step.lanes(), gradient);
        });
        if !cost.is_finite() {
            return Err(Error::msg("the cost is not finite"));
        }
        *last = Some((step.clone(), cost, gradient.clone()));
        Ok((cost, gradient))
    }
}

impl CostFunction for &Evaluator<'_> {
    type Param = Vector;
    type Output = f64;

    fn cost(&self, step: &Vector) -> Result<f64, Error> {
        Ok(self.at(step)?.0)
    }
}

impl Gradient for &Evaluator<'_> {
    type Param = Vector;
    type Gradient = Vector;

    fn gradient(&self, step: &Vector) -> Result<Vector, Error> {
        Ok(self.at(step)?.1)
    }
}
