//! The account of the gaps, on masks whose causes are known.

use absentia_matrix::gaps::{GapModel, absent_share, are_even, find_batches};
use absentia_matrix::{Factor, Matrix};
use absentia_numeric::random::uniform_at;
use absentia_numeric::special::normal_cdf;

const ROWS: usize = 2000;
const COLUMNS: usize = 12;

/// Close to a standard normal variate.
fn normal(seed: u64, at: usize) -> f64 {
    (0..12).map(|term| uniform_at(seed, (12 * at + term) as u64)).sum::<f64>() - 6.0
}

fn level(row: usize) -> f64 {
    24.0 + 2.0 * normal(1, row)
}

fn happens(seed: u64, at: usize, chance: f64) -> bool {
    uniform_at(seed, at as u64) < chance
}

/// A table in which `seen` decides about each row, column and value.
fn table(seen: impl Fn(usize, usize, f64) -> bool) -> Matrix {
    let cell = |at: usize| {
        let (row, column) = (at / COLUMNS, at % COLUMNS);
        let value = level(row) + 0.3 * normal(2, at) + 0.3 * normal(3, 3 * row + column / 4);
        if seen(row, column, value) { value } else { f64::NAN }
    };
    Matrix::new(ROWS, COLUMNS, (0..ROWS * COLUMNS).map(cell).collect()).unwrap()
}

fn under_a_limit(row: usize, column: usize, value: f64) -> bool {
    happens(4, row * COLUMNS + column, 0.98 * normal_cdf((value - 22.0) / 0.6))
}

#[test]
fn the_slopes_and_the_random_effect_are_recovered() {
    let departures: Vec<f64> = (0..ROWS * COLUMNS).map(|at| normal(5, at)).collect();
    let table = table(|row, column, _| {
        let (at, offset) = (row * COLUMNS + column, if column == 0 { 0.5 } else { 1.5 });
        let score = offset + 0.5 * (level(row) - 24.0) + 0.2 * departures[at] + 0.6 * normal(6, row);
        happens(7, at, 0.97 * normal_cdf(score))
    });
    let model = GapModel::fit(&table, None, Some(&departures));
    let found = [model.level_slope(), model.departure_slope(), model.feature_sd(), model.random_loss()];
    for (found, truth) in found.into_iter().zip([0.5, 0.2, 0.6, 0.03]) {
        assert!((found / truth - 1.0).abs() < 0.25, "{found} for {truth}");
    }
    assert!((model.intercepts()[1] - model.intercepts()[0] - 1.0).abs() < 0.15);
}

#[test]
fn lost_batches_are_found_in_any_order_and_among_other_gaps() {
    let kept = |row: usize, column: usize| happens(8, 3 * row + column % 3, normal_cdf(level(row) - 22.5));
    for chance_loss in [0.0, 0.1] {
        let table = table(|row, column, _| kept(row, column) && !happens(9, row * COLUMNS + column, chance_loss));
        let batches = find_batches(&table).unwrap();
        assert_eq!(batches, Factor::new("batch", (0..COLUMNS).map(|column| column % 3 + 1)));
        let model = GapModel::fit(&table, Some(&batches), None);
        for row in (0..ROWS).filter(|&row| level(row) < 24.0 && table.row(row).iter().any(|value| !value.is_nan())) {
            assert_eq!(model.lost_batches(table.row(row)), Vec::from_iter((0..3).filter(|&batch| !kept(row, batch))));
        }
    }
}

#[test]
fn limits_and_knock_outs_make_no_batch() {
    assert_eq!(find_batches(&table(under_a_limit)), None);
    assert_eq!(find_batches(&table(|_, _, value| value > 23.0)), None);
    let present = |row: usize, column: usize| !row.is_multiple_of(10) || column < 6;
    assert_eq!(find_batches(&table(|row, column, _| present(row, column))), None);
    assert_eq!(find_batches(&table(|row, column, x| present(row, column) && under_a_limit(row, column, x))), None);
}

#[test]
fn a_sharp_limit_on_close_replicates_makes_no_batch_and_hides_none() {
    let cut_off = |spread: f64, kept: &dyn Fn(usize, usize) -> bool| {
        let cell = |at: usize| {
            let (row, set) = (at / COLUMNS, at % COLUMNS / 4);
            let value = level(row) + spread * normal(3, 3 * row + set) + 0.02 * normal(2, at);
            if value > 23.0 && kept(row, set) { value } else { f64::NAN }
        };
        find_batches(&Matrix::new(ROWS, COLUMNS, (0..ROWS * COLUMNS).map(cell).collect()).unwrap())
    };
    assert_eq!([0.5, 1.0, 3.0].map(|spread| cut_off(spread, &|_, _| true)), [None, None, None]);
    let lossy = cut_off(0.5, &|row, set| happens(8, 3 * row + set, 0.85));
    assert_eq!(lossy, Some(Factor::new("batch", (0..COLUMNS).map(|column| column / 4 + 1))));
}

#[test]
fn gaps_are_even_until_a_limit_or_one_knock_out_joins_them() {
    let kept = |row: usize, column: usize| !happens(10, row * COLUMNS + column, 0.03);
    assert!(are_even(&table(|row, column, _| kept(row, column))) && !are_even(&table(under_a_limit)));
    assert!(!are_even(&table(|row, column, _| kept(row, column) && (row > 0 || column < 6))));
}

#[test]
fn half_a_bright_row_is_unexplained_and_half_a_faint_row_is_not() {
    let table = table(under_a_limit);
    let model = GapModel::fit(&table, None, None);
    let half = |level: f64| [[level; 6], [f64::NAN; 6]].concat();
    assert!(model.absence_anywhere(&half(26.0)) > Some(10.0) && model.absence_anywhere(&half(22.2)) < Some(1.5));

    let groups = Factor::new("group", (0..COLUMNS).map(|column| column / 6)).members();
    let (samples, evidence) = model.absence_from_groups(&half(26.0), &groups).unwrap();
    assert!(samples == groups[1] && evidence > 10.0);
    assert!(absent_share(&table, |row| Some(model.absence_from_groups(row, &groups)?.1)) < 0.02);
}
