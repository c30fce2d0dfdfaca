//! The course of a fit.
//!
//! First, with some cells held out, everything is learned together, and those cells decide how
//! strongly covariances are shrunk, how the models are stacked and how wide the errors are. Then the
//! cells are put back, all of that is held still, and plain EM finishes the fit.

use crate::BayesSettings;
use crate::detection::Hints;
use crate::factors::{FactorFit, Scores};
use crate::stacking::{Budget, Family, Holdout, Stack, fit_mixtures};
use crate::table::{BAND, Estimate, Frame, Table, count_gaps};
use absentia_numeric::{Cancelled, Control, StopReason, Stopping, Trace, parallel};
use std::ops::Range;

/// What the columns share is learned from at most this many rows, which pin it down well enough.
const MOST_ROWS: usize = 20_000;

pub(crate) fn fit(
    whole: &Table,
    frame: &Frame,
    hints: Hints,
    settings: &BayesSettings,
    control: &Control,
) -> Result<(Stack, Scores, Trace), crate::Error> {
    let (rows, empty) = whole.shuffle(settings.seed);
    let table = whole.select(&rows[..rows.len().min(MOST_ROWS)]);
    let holdout = Holdout::new(&table, frame, settings.seed);
    let mut factors = FactorFit::tune(&holdout.table, frame, hints, settings, control)?;
    let limits = &factors.limits();
    let form = factors.rows(&holdout.table, limits);
    let mut candidates = vec![holdout.ask(|rows| form.estimate(rows))];
    drop(form);
    let budget = Budget::new(&holdout.table, holdout.rows, factors.work);
    let budget = budget.filter(|_| !settings.factors_only && settings.rank.is_none() && table.columns > 1);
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
    let head = table.head(budget.filter(|_| !members.is_empty()).map_or(0, |budget| budget.rows)).deal(0, 1);
    let mixture_cells = observed(&head);
    let (stopping, mut bounds) = (settings.stopping()?, Vec::new());
    let trace = finish(stopping, control, || {
        // The factors go by their own gain, so that they are the same with or without the mixtures.
        if !has_converged(stopping, &bounds) {
            bounds.push(factors.step() / cells);
        }
        let mixtures =
            parallel::map(&mut members, |(fit, prior)| fit.step(&head, limits, prior, false) / mixture_cells);
        let objectives = [vec![bounds[bounds.len() - 1]], mixtures].concat();
        let counted = objectives.into_iter().zip(&weights).filter(|part| *part.1 > 0.0);
        (counted.map(|(objective, &weight)| objective * f64::from(weight)).sum(), has_converged(stopping, &bounds))
    })?;
    let scores = score(&factors, &table, whole, &[rows, empty].concat(), control)?;
    let stack = Stack {
        factors: factors.model,
        mixtures: members.into_iter().map(|(fit, _)| fit.mixture).collect(),
        weights,
        curve: factors.curve,
        inflation,
    };
    Ok((stack, scores, trace))
}

/// The scores of the `whole` table. The `fitted` one holds the first of its `rows`.
fn score(
    factors: &FactorFit,
    fitted: &Table,
    whole: &Table,
    rows: &[usize],
    control: &Control,
) -> Result<Scores, Cancelled> {
    control.step("scoring rows", 0, 1)?;
    let (limits, others) = (factors.limits(), &rows[fitted.rows()..]);
    let form = factors.rows(fitted, &limits);
    let mut bands = parallel::map_blocks(fitted.rows(), BAND, |band| Ok(form.score(band)));
    if !others.is_empty() {
        let form = factors.model.prepare(&limits);
        let score = |band: Range<usize>| control.check().map(|()| form.score(&whole.select(&others[band]).values));
        bands.extend(parallel::map_blocks(others.len(), BAND, score));
    }
    Ok(bands.into_iter().try_fold(Scores::default(), |all, band| Ok::<_, Cancelled>(all.append(band?)))?.placed(rows))
}

/// Repeats `step`, which returns the objective for each observed cell and whether the run may end, until
/// that objective stops rising.
fn finish(stopping: Stopping, control: &Control, mut step: impl FnMut() -> (f64, bool)) -> Result<Trace, Cancelled> {
    let most = stopping.max_iter;
    let mut trace = Trace { objective: Vec::new(), stop: StopReason::MaxIterations };
    for iteration in 0..most {
        control.step("finishing the fit", iteration, most)?;
        let (objective, may_end) = step();
        if !objective.is_finite() {
            trace.stop = StopReason::Stalled;
            break;
        }
        trace.objective.push(objective);
        if may_end && has_converged(stopping, &trace.objective) {
            trace.stop = StopReason::Converged;
            break;
        }
    }
    Ok(trace)
}

/// The objective's level depends on the table's unit, so the tolerance is on its gain alone.
fn has_converged(stopping: Stopping, objectives: &[f64]) -> bool {
    objectives.last_chunk().is_some_and(|[before, after]| stopping.is_met(after - before, 1.0))
}
