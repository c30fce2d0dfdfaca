//! Fitting one of the five methods at a given rank.

use crate::lines::Lines;
use crate::objective::{Data, Objective};
use crate::side::{LOG_VARIANCE_PRECISION, Side};
use crate::start::{ROUGH, Scaled, sides};
use crate::svd::Svd;
use crate::tiles::{Margins, zeros};
use crate::{Control, Error, Estimator, Method, TwoWay, TwoWaySettings, descent};
use absentia_numeric::Stopping;

pub(crate) fn fit(
    table: &Scaled,
    settings: &TwoWaySettings,
    rank: usize,
    budget: Stopping,
    control: &Control,
) -> Result<TwoWay, Error> {
    let (sides, trace) = if settings.method == Method::Svd {
        let weights = Margins::constant(&table.cells, 1.0);
        let filled = table.zero_filled(&weights);
        let svd = Svd::new(&filled, rank, budget, settings.seed, control)?;
        let sides = sides(&table.cells, &svd, &weights, table.offsets.as_ref(), 1.0);
        (sides, svd.trace)
    } else {
        let mut objective = start(table, settings, rank, control)?;
        let trace = descent::minimise(&mut objective, budget, control)?;
        ((objective.long, objective.short), trace)
    };
    let (rows, columns) = table.cells.orient(sides);
    Ok(TwoWay {
        method: settings.method,
        rank,
        level: table.level,
        scale: table.scale,
        rows: Lines::new(&rows),
        columns: Lines::new(&columns),
        trace,
    })
}

/// The objective of a method with noise, at its starting point.
pub(crate) fn start<'a>(
    table: &'a Scaled,
    settings: &TwoWaySettings,
    rank: usize,
    control: &Control,
) -> Result<Objective<'a>, Error> {
    let cells = &table.cells;
    let noisy = cells.orient((
        matches!(settings.method, Method::Fa | Method::TwoWay),
        matches!(settings.method, Method::FaColumns | Method::TwoWay),
    ));
    let weights = table.quietening_weights(noisy);
    let filled = table.zero_filled(&weights);
    let svd = Svd::new(&filled, rank, ROUGH, settings.seed, &control.silent())?;
    drop(filled);

    // The same objective as a standard normal V with a U of precision (√M + √N)².
    let precision = (cells.long as f64).sqrt() + (cells.short as f64).sqrt();
    let (mut long, short) = sides(cells, &svd, &weights, table.offsets.as_ref(), precision);
    let observed = table.counts.total();
    // Zeros in the gaps shrink the decomposition by the share of cells that they take.
    long.rescale(&vec![(cells.long * cells.short) as f64 / observed; rank]);
    let data = Data { cells, weights: None, observed };
    let mut objective = Objective::new(data, long, short);
    objective.balance();

    let sharing = if noisy.0 && noisy.1 { 2.0 } else { 1.0 };
    let centre = residual_variance(&mut objective).max(1e-6) / sharing;
    let Objective { long, short, .. } = &mut objective;
    short.prior.tied = settings.method == Method::Ppca;
    let variational = settings.estimator == Estimator::Variational;
    // A long line has few cells, so a normal prior on its factors could outweigh them.
    long.prior.heavy_tailed = variational && noisy.0;
    for (side, noisy) in [(long, noisy.0), (short, noisy.1)] {
        if noisy || side.prior.tied {
            add_noise(side, centre);
        }
        if variational {
            side.prior.variational = true;
            side.learn_priors();
        }
    }
    Ok(objective)
}

/// The mean squared residual of an objective that has no noise yet.
fn residual_variance(objective: &mut Objective) -> f64 {
    // At a noise variance of 1, twice the cost is the sum of squares plus the priors' share.
    objective.short.prior.centre = 1.0;
    let length = objective.step_length();
    let cost = objective.evaluate(&zeros(length), &mut zeros(length));
    objective.short.prior.centre = 0.0;
    let priors = objective.long.prior_costs().into_iter();
    let priors: f64 = priors.chain(objective.short.prior_costs()).sum();
    (2.0 * cost - priors) / objective.data.observed
}

fn add_noise(side: &mut Side, centre: f64) {
    let copies = if side.prior.tied { side.lines } else { 1 };
    let slot = side.prior.width();
    side.prior.centre = centre;
    side.prior.precision[slot] = LOG_VARIANCE_PRECISION / copies as f64;
}
