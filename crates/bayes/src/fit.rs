//! The course of a fit.
//!
//! First, with some cells held out, everything is learned together, and those cells decide how
//! strongly covariances are shrunk, how the models are stacked and how wide the errors are. Then the
//! cells are put back, all of that is held still, and plain EM finishes the fit.

use crate::BayesSettings;
use crate::detection::{Curve, Hints};
use crate::factors::FactorFit;
use crate::stacking::{Budget, Family, Holdout, Stack, fit_mixtures};
use crate::table::{Estimate, Frame, Table, count_gaps};
use absentia_numeric::Stopping;
use absentia_numeric::{Cancelled, Control, StopReason, Trace};
use rayon::prelude::*;

/// What the columns share is learned from at most this many rows, which pin it down well enough.
const MOST_ROWS: usize = 20_000;

pub(crate) fn fit(
    table: &Table,
    frame: &Frame,
    hints: Hints,
    settings: &BayesSettings,
    control: &Control,
) -> Result<(Stack, Trace), crate::Error> {
    let table = table.sample(MOST_ROWS, settings.seed);
    let holdout = Holdout::new(&table, frame, settings.seed);
    let mut factors = FactorFit::tune(&holdout.table, frame, hints, settings, control)?;
    let limits = &factors.curve.as_ref().map_or_else(Vec::new, Curve::limits);
    let form = factors.model.prepare(limits);
    let mut candidates = vec![holdout.ask(|rows| form.estimate(rows))];
    let budget = Budget::new(&holdout.table, holdout.rows, factors.work);
    let budget = budget.filter(|_| settings.rank.is_none() && table.columns > 1);
    let grow = |budget| fit_mixtures(&holdout, budget, &factors.model, &candidates[0], limits, settings, control);
    let mut families = budget.map(grow).transpose()?.unwrap_or_default();
    candidates.extend(families.iter().map(Family::estimate));

    let shares = holdout.stack(&candidates);
    let counted = shares.iter().copied().zip(candidates).filter(|part| part.0 > 0.0);
    let inflation = holdout.inflation(&Estimate::mix_all(&counted.collect::<Vec<_>>()));
    let (mut weights, mut members) = (vec![shares[0]], Vec::new());
    for (Family { prior, fits, .. }, &share) in families.iter_mut().zip(&shares[1..]) {
        if share > 0.0 {
            weights.extend(std::iter::repeat_n(share / fits.len() as f32, fits.len()));
            members.extend(fits.drain(..).map(|fit| (fit, &*prior)));
        }
    }

    drop(holdout);
    factors.reveal(&table);
    let observed = |table: &Table| (table.values.len() - count_gaps(&table.values)) as f64;
    let cells = observed(&table);
    let table = table.head(budget.map_or(0, |budget| budget.rows)).deal(0, 1);
    let mixture_cells = observed(&table);
    let trace = finish(settings.stopping()?, control, || {
        let mixtures =
            members.par_iter_mut().map(|(fit, prior)| fit.step(&table, limits, prior, false) / mixture_cells);
        let objectives = [vec![factors.step() / cells], mixtures.collect()].concat();
        let counted = objectives.into_iter().zip(&weights).filter(|part| *part.1 > 0.0);
        counted.map(|(objective, &weight)| objective * f64::from(weight)).sum::<f64>()
    })?;
    let stack = Stack {
        factors: factors.model,
        mixtures: members.into_iter().map(|(fit, _)| fit.mixture).collect(),
        weights,
        curve: factors.curve,
        inflation,
    };
    Ok((stack, trace))
}

/// Repeats `step`, which returns the objective for each observed cell, until that stops rising.
fn finish(stopping: Stopping, control: &Control, mut step: impl FnMut() -> f64) -> Result<Trace, Cancelled> {
    let most = stopping.max_iter;
    let mut trace = Trace { objective: Vec::new(), stop: StopReason::MaxIterations };
    for iteration in 0..most {
        control.step("finishing the fit", iteration, most)?;
        let objective = step();
        if !objective.is_finite() {
            trace.stop = StopReason::Stalled;
            break;
        }
        // The objective's level depends on the table's unit, so the tolerance is on its gain alone.
        let gain = trace.objective.last().map(|last| objective - last);
        trace.objective.push(objective);
        if gain.is_some_and(|gain| stopping.is_met(gain, 1.0)) {
            trace.stop = StopReason::Converged;
            break;
        }
    }
    Ok(trace)
}
