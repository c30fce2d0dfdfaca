//! The fast objective against a plain one, written cell by cell from the equations.

use super::*;
use crate::start::Scaled;
use crate::{Control, Estimator, Matrix, Method, TwoWaySettings, descent, fit};
use absentia_numeric::Stopping;
use absentia_numeric::random::uniform_at;
use proptest::prelude::*;

/// A line's factors with their variances, and its noise variance.
struct Line {
    factors: Vec<(f64, f64)>,
    noise: f64,
}

/// The lines of a side, and the cost of their priors.
fn plain_side(side: &Side) -> (Vec<Line>, f64) {
    let (prior, slots) = (&side.prior, side.slots());
    let [values, units] = [&side.values, &side.units].map(|v| to_lines(v, slots, side.lines));
    let (mut lines, mut cost) = (Vec::new(), 0.0);
    for (line, (values, units)) in values.chunks(slots).zip(units.chunks(slots)).enumerate() {
        let tightness = side.tightness[line / LANES][line % LANES];
        cost += 2.0 * (tightness - tightness.ln() - 1.0);
        let mut factors = Vec::new();
        for (slot, &precision) in prior.precision.iter().enumerate() {
            let precision = precision * if slot < prior.rank { tightness } else { 1.0 };
            cost += 0.5 * precision * values[slot].powi(2);
            let mut variance = 0.0;
            if prior.variational && precision > 0.0 && slot < slots - 1 {
                variance = units[slot].powi(2);
                cost += 0.5 * (precision * variance - (precision * variance).ln() - 1.0);
            }
            factors.push((values[slot], variance));
        }
        let deviation = factors.pop().unwrap().0;
        let noise = match prior.centre {
            0.0 => 0.0,
            centre => 1e-10 + centre * deviation.exp(),
        };
        if prior.variational && prior.has_own_noise() {
            cost += 0.5 * (0.25 / prior.precision[slots - 1]).ln();
        }
        lines.push(Line { factors, noise });
    }
    (lines, cost)
}

fn plain_cost(objective: &Objective) -> f64 {
    let (long, long_cost) = plain_side(&objective.long);
    let (short, short_cost) = plain_side(&objective.short);
    let mut cost = long_cost + short_cost;
    for (i, one) in long.iter().enumerate() {
        for (j, other) in short.iter().enumerate() {
            let cell = |tiles: &Tiles| tiles.tile(i / LANES)[j][i % LANES];
            let (mut residual, mut doubt) = (cell(objective.data.cells), 0.0);
            if residual.is_nan() {
                continue;
            }
            for (&(u, s), &(v, t)) in one.factors.iter().zip(&other.factors) {
                residual -= u * v;
                doubt += u * u * t + s * v * v + s * t;
            }
            let (square, variance) = (residual * residual + doubt, one.noise + other.noise);
            cost += 0.5
                * match objective.data.weights {
                    Some(weights) => cell(weights) * square,
                    None => variance.ln() + square / variance,
                };
        }
    }
    cost
}

/// Rank one plus uneven noise, with a share of gaps; the first cell is always observed.
fn table(rows: usize, columns: usize, gaps: f64, noise: f64, seed: u64) -> Matrix {
    let draw = |stream: u64, at: usize| uniform_at(seed ^ stream, at as u64);
    let cell = |at: usize| {
        let (row, column) = (draw(1, at / columns), draw(2, at % columns));
        let value = 4.0 * (row - 0.3) * (column - 0.6) + noise * (row + column) * draw(3, at);
        if at > 0 && draw(4, at) < gaps { f64::NAN } else { value }
    };
    Matrix::new(rows, columns, (0..rows * columns).map(cell).collect()).unwrap()
}

fn any_settings() -> impl Strategy<Value = TwoWaySettings> {
    let methods = vec![Method::Ppca, Method::Fa, Method::FaColumns, Method::TwoWay];
    let estimators = vec![Estimator::Variational, Estimator::Point];
    let choices = (prop::sample::select(methods), prop::sample::select(estimators));
    (choices, any::<bool>(), any::<u64>()).prop_map(|((method, estimator), mean, seed)| TwoWaySettings {
        method,
        estimator,
        mean: Some(mean),
        seed,
        ..TwoWaySettings::default()
    })
}

/// Often tiny, and sometimes longer than a tile.
fn any_length() -> impl Strategy<Value = usize> {
    prop_oneof![1..4usize, 4..12usize, 60..70usize]
}

fn close(a: f64, b: f64, tolerance: f64) -> bool {
    (a - b).abs() <= tolerance * (1.0 + a.abs().max(b.abs()))
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn the_likelihood_never_falls(
        settings in any_settings(),
        (rows, columns, rank) in (any_length(), any_length(), 1..5usize),
        gaps in prop_oneof![Just(0.0), 0.0..0.95],
        noise in prop_oneof![Just(0.0), 0.0..3.0],
    ) {
        let table = table(rows, columns, gaps, noise, settings.seed);
        let (scaled, control) = (Scaled::new(&table, settings.mean)?, Control::default());
        let rank = rank.min(rows).min(columns);
        let mut objective = fit::start(&scaled, &settings, rank, &control)?;
        objective.refresh();
        let mut before = plain_cost(&objective);
        for max_iter in [1, 1, 2, 3, 5, 14] {
            objective.refresh();
            let refreshed = plain_cost(&objective);
            let trace = descent::minimise(&mut objective, Stopping { max_iter, tol: 0.0 }, &control)?;
            prop_assert_eq!(trace.objective.len(), max_iter);
            let traced = trace.objective.iter().map(|cost| cost * objective.data.observed);
            let course: Vec<f64> = [before, refreshed].into_iter().chain(traced).collect();
            let falls = |pair: &[f64]| pair[1] <= pair[0] || close(pair[0], pair[1], 1e-7);
            prop_assert!(course.windows(2).all(falls), "{course:?}");
            before = plain_cost(&objective);
            prop_assert!(close(before, course[max_iter + 1], 1e-7), "{before}: {course:?}");
        }
    }

    #[test]
    fn the_gradient_equals_finite_differences(
        settings in any_settings(),
        (rows, columns) in (any_length(), any_length()),
        weighted in any::<bool>(),
    ) {
        let table = table(rows + 2, columns + 2, 0.2, 1.0, settings.seed);
        let scaled = Scaled::new(&table, settings.mean)?;
        let weights = scaled.cells.map(|_, line, _| Lanes::from_fn(|i| ((i + line) % 5) as f64));
        let mut objective = fit::start(&scaled, &settings, 2, &Control::default())?;
        if weighted {
            objective.data.weights = Some(&weights);
            (objective.long.prior.centre, objective.short.prior.centre) = (0.0, 0.0);
        }
        objective.refresh();

        // One direction for each slot of each side. Tied variances move together.
        let (length, split) = (objective.step_length(), objective.long.values.len());
        let slots = objective.long.slots();
        for (short, slot) in [false, true].into_iter().flat_map(|s| (0..slots).map(move |k| (s, k))) {
            let side = if short { &objective.short } else { &objective.long };
            let (lines, tied) = (side.lines, side.prior.tied && slot == slots - 1);
            let along = |distance: f64| -> Vec<Lanes> {
                let entry = |at: usize, lane: usize| {
                    let line = (at - if short { split } else { 0 }) / slots * LANES + lane;
                    let size = if tied { 1.0 } else { uniform_at(7, line as u64) - 0.4 };
                    if line < lines { distance * size } else { 0.0 }
                };
                let lanes = |at: usize| match (at >= split) == short && at % slots == slot {
                    true => Lanes::from_fn(|lane| entry(at, lane)),
                    false => Lanes::ZERO,
                };
                (0..length).map(lanes).collect()
            };
            let (mut gradient, direction) = (along(9.0), along(1.0));
            objective.evaluate(&along(0.3), &mut gradient);
            let pairs = gradient.iter().zip(&direction);
            let slope: f64 = pairs.map(|(g, d)| Lanes::from_fn(|i| g[i] * d[i]).total()).sum();
            let [ahead, behind] = [along(0.3 + 1e-4), along(0.3 - 1e-4)].map(|step| {
                let start = (objective.long.values.clone(), objective.short.values.clone());
                objective.take_step(&step);
                let cost = plain_cost(&objective);
                (objective.long.values, objective.short.values) = start;
                cost
            });
            let difference = (ahead - behind) / 2e-4;
            prop_assert!(close(slope, difference, 1e-4), "slot {slot}: {slope}, {difference}");
        }
    }
}
