//! Simulated tables, whose signal and noise are known.

use crate::{METHODS, fit, low_rank, normal, settings, truncated};
use absentia_numeric::random::uniform_at;
use absentia_numeric::stats::median;
use absentia_twoway::nalgebra::DMatrix;
use absentia_twoway::{Control, Estimator, Imputer, Matrix, Method, Role, TwoWaySettings};

const QUIET: f64 = 0.005;
const LOUD: f64 = 30.0;

fn noisy(line: usize) -> bool {
    line % 3 == 2
}

fn variance(line: usize) -> f64 {
    if noisy(line) { LOUD } else { QUIET }
}

/// `signal` with noise of these variances, and gaps in a tenth of its cells.
fn observe(signal: &DMatrix<f64>, variance: impl Fn(usize, usize) -> f64) -> DMatrix<f64> {
    let noise = normal(signal.nrows(), signal.ncols(), 9);
    signal.map_with_location(|row, column, value| {
        if uniform_at(row as u64, column as u64) < 0.1 {
            return f64::NAN;
        }
        value + variance(row, column).sqrt() * noise[(row, column)]
    })
}

/// The paper's design: a third of the rows and a third of the columns are noisy.
fn two_way(signal: &DMatrix<f64>) -> DMatrix<f64> {
    observe(signal, |row, column| variance(row) + variance(column))
}

/// The root mean squared error in the gaps where a quiet row crosses a quiet column.
fn error(estimate: &DMatrix<f64>, signal: &DMatrix<f64>, table: &DMatrix<f64>) -> f64 {
    let squares = (estimate - signal).map_with_location(|row, column, error| {
        let scored = table[(row, column)].is_nan() && !noisy(row) && !noisy(column);
        if scored { error * error } else { f64::NAN }
    });
    let mean = absentia_numeric::stats::mean(squares.iter().copied());
    mean.unwrap().sqrt()
}

#[test]
fn two_way_noise_is_recovered_and_beats_the_simpler_models() {
    for (rows, columns) in [(600, 48), (48, 600)] {
        let signal = low_rank(rows, columns, 3, 1);
        let table = two_way(&signal);
        for estimator in [Estimator::Variational, Estimator::Point] {
            let [others @ .., model] = METHODS.map(|method| {
                let settings = settings(method, 3);
                fit(&table, &settings.with_estimator(estimator))
            });
            let own = error(&model.reconstruction(), &signal, &table);
            assert!(own < 0.045, "{own}");
            for other in others {
                assert!(error(&other.reconstruction(), &signal, &table) > 5.0 * own);
            }

            let noise = model.noise().unwrap();
            for (i, j) in [(0, 0), (0, 2), (2, 0), (2, 2)] {
                let rows = noise.rows.iter().skip(i).step_by(3);
                let columns = noise.columns.iter().skip(j).step_by(3);
                let found = median(rows.flat_map(|a| columns.clone().map(move |b| a + b)));
                let ratio = found.unwrap() / (variance(i) + variance(j));
                assert!((0.85..1.15).contains(&ratio), "({i}, {j}): {ratio}");
            }
            for flags in [noise.flagged_rows(), noise.flagged_columns()] {
                assert!((0..flags.len()).all(|line| flags[line] == noisy(line)));
            }
        }
    }
}

#[test]
fn each_simpler_model_recovers_its_own_noise() {
    let signal = low_rank(150, 120, 2, 2);
    let level = |line: usize| 0.1 * (1 + line % 3) as f64;
    for method in [Method::Ppca, Method::Fa, Method::FaColumns] {
        let truth = |row, column| match method {
            Method::Fa => (level(row), 0.0),
            Method::FaColumns => (0.0, level(column)),
            _ => (0.2, 0.0),
        };
        let table = observe(&signal, |row, column| {
            let (own, other) = truth(row, column);
            own + other
        });
        let noise = fit(&table, &settings(method, 2)).noise().unwrap();
        for line in 0..3 {
            let found =
                [&noise.rows, &noise.columns].map(|all| median(all.iter().copied().skip(line).step_by(3)).unwrap());
            for (found, truth) in found.into_iter().zip(<[f64; 2]>::from(truth(line, line))) {
                assert!((found - truth).abs() <= 0.1 * truth, "{method:?}: {found}");
            }
        }
    }
}

#[test]
fn no_column_passes_for_noiseless_however_long_the_fit() {
    let table = observe(&low_rank(400, 10, 3, 3), |_, _| 0.5);
    let settings = settings(Method::FaColumns, 3).with_tol(0.0).with_max_iter(500);
    let columns = fit(&table, &settings).noise().unwrap().columns;
    assert!(columns.iter().all(|v| (0.25..1.0).contains(v)), "{columns:?}");
}

#[test]
fn a_spare_factor_does_not_hide_a_noisy_column() {
    let variance = |_, column| if column == 4 { 1.0 } else { 0.01 };
    let table = observe(&low_rank(300, 16, 2, 3), variance);
    for rank in 2..6 {
        let noise = fit(&table, &settings(Method::TwoWay, rank)).noise().unwrap();
        let flags = noise.flagged_columns();
        assert!((0..16).all(|column| flags[column] == (column == 4)), "{rank}");
        assert!((0.7..1.3).contains(&noise.columns[4]), "{}", noise.columns[4]);
    }
}

#[test]
fn a_row_with_a_strong_signal_is_not_taken_for_a_noisy_one() {
    let sizes = normal(500, 1, 12).map(|z| (1.5 * z).exp());
    let signal = DMatrix::from_diagonal(&sizes.column(0)) * low_rank(500, 40, 3, 13);
    let table = observe(&signal, |_, _| 0.01);
    let model = fit(&table, &settings(Method::TwoWay, 3));
    assert!(error(&model.reconstruction(), &signal, &table) < 0.05);
    assert!(!model.noise().unwrap().flagged_rows().contains(&true));
}

#[test]
fn the_rank_is_chosen_through_heavy_noise() {
    for rank in [1, 3, 5] {
        let signal = low_rank(400, 48, rank, 4);
        let table = two_way(&signal);
        let model = fit(&table, &TwoWaySettings::default());
        assert!((rank..=rank + 1).contains(&model.rank()), "{}", model.rank());
        assert!(!model.has_mean() && error(&model.reconstruction(), &signal, &table) < 0.06);
    }
}

#[test]
fn values_far_from_zero_get_a_mean() {
    let (abundance, loading) = (normal(300, 1, 5), normal(1, 15, 6));
    let signal = low_rank(300, 15, 2, 7)
        .map_with_location(|row, column, y| 25.0 + 2.0 * abundance[row] + loading[column] + 0.5 * y);
    let table = observe(&signal, |_, _| 0.01);
    for method in METHODS {
        let model = fit(&table, &settings(method, 2));
        let mut rebuilt = model.row_factors() * model.column_factors().transpose();
        rebuilt += model.row_offsets() * DMatrix::repeat(1, 15, 1.0);
        rebuilt += DMatrix::repeat(300, 1, 1.0) * model.column_offsets().transpose();
        assert!((&rebuilt - model.reconstruction()).amax() < 1e-9);
        let limit = if method == Method::Svd { 0.7 } else { 0.08 };
        let found = error(&rebuilt, &signal, &table);
        assert!(model.has_mean() && found < limit, "{method:?}: {found}");

        let moved = fit(&(&table * 1e6).add_scalar(1e9), &settings(method, 2));
        let back = moved.reconstruction().add_scalar(-1e9) / 1e6;
        assert!((back - rebuilt).amax() < 0.01, "{method:?}");
    }
}

#[test]
fn a_table_exactly_of_low_rank_is_completed() {
    let signal = low_rank(120, 30, 3, 8);
    let table = observe(&signal, |_, _| 0.0);
    for &method in &METHODS[1..] {
        let found = error(&fit(&table, &settings(method, 3)).reconstruction(), &signal, &table);
        assert!(found < 1e-3, "{method:?}: {found}");
    }
}

#[test]
fn the_svd_is_that_of_the_zero_filled_table() {
    for (rows, columns) in [(130, 40), (7, 90)] {
        let table = two_way(&low_rank(rows, columns, 3, 10));
        let filled = table.map(|value| if value.is_nan() { 0.0 } else { value });
        let found = fit(&table, &settings(Method::Svd, 3)).reconstruction();
        assert!((found - truncated(&filled, 3)).amax() < 0.01);
    }
}

#[test]
fn new_rows_and_columns_are_filled_about_as_well_as_by_a_refit() {
    for level in [0.0, 25.0] {
        let signal = low_rank(400, 72, 2, 11).add_scalar(level);
        let table = two_way(&signal);
        for method in METHODS {
            let settings = settings(method, 2);
            let refit = fit(&table, &settings).reconstruction();
            for (role, known, start, shape) in
                [(Role::NewFeatures, (340, 72), (342, 0), (58, 72)), (Role::NewSamples, (400, 63), (0, 63), (400, 9))]
            {
                let model = fit(&table.view((0, 0), known).into(), &settings);
                let [new, signal, refit] = [&table, &signal, &refit].map(|m| m.view(start, shape).into_owned());
                let cells = Matrix::new(shape.0, shape.1, new.transpose().data.into()).unwrap();
                let filled = model.fill(&cells, role, &Control::default()).unwrap();
                let filled = DMatrix::from_row_slice(shape.0, shape.1, filled.values());
                let ratio = error(&filled, &signal, &new) / error(&refit, &signal, &new);
                assert!(ratio < 1.25, "{method:?}, {role:?}, {level}: {ratio}");
            }
        }
    }
}
