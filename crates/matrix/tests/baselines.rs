//! The baselines, against hand-worked fills.

use absentia_matrix::{Control, Imputer, LowFill, LowValue, Matrix, Neighbours, Role, contract};
use absentia_numeric::stats::mean_variance;

const GAP: f64 = f64::NAN;

fn fill(model: impl Imputer, table: &Matrix) -> Matrix {
    model.fill(table, Role::Fitted, &Control::default()).unwrap()
}

#[test]
fn each_meets_the_imputer_contract() {
    contract::check(|table| Neighbours::fit(table).unwrap());
    for value in [LowValue::DownShifted, LowValue::Quantile, LowValue::HalfMinimum] {
        contract::check(|table| LowFill::fit(table, value, false, 1).unwrap());
    }
}

#[test]
fn a_gap_gets_the_mean_of_the_ten_nearest_features_either_way_up() {
    let mut table =
        Matrix::new(30, 2, (0..30).flat_map(|row| [f64::from(row), f64::from(row * row)]).collect()).unwrap();
    table[(0, 1)] = GAP;
    let wide = table.transposed();
    // The mean of the squares of 1 to 10.
    assert!((fill(Neighbours::fit(&table).unwrap(), &table)[(0, 1)] - 38.5).abs() < 1e-9);
    assert!((fill(Neighbours::fit(&wide).unwrap(), &wide)[(1, 0)] - 38.5).abs() < 1e-9);
}

#[test]
fn half_of_the_minimum_is_the_same_on_either_scale() {
    let raw = Matrix::new(2, 3, vec![1024.0, GAP, 4096.0, 2048.0, 8192.0, 512.0]).unwrap();
    let half = |table: &Matrix| fill(LowFill::fit(table, LowValue::HalfMinimum, false, 0).unwrap(), table)[(0, 1)];
    assert_eq!((half(&raw), half(&raw.map(f64::log2))), (512.0, 9.0));
}

#[test]
fn the_quantile_and_the_down_shift_go_by_the_sample() {
    // 0 to 100 in steps of 1, and then 2,000 gaps.
    let table =
        Matrix::new(2101, 1, (0..2101).map(|row| if row <= 100 { f64::from(row) } else { GAP }).collect()).unwrap();
    let gaps = |value| fill(LowFill::fit(&table, value, true, 0).unwrap(), &table).values()[101..].to_vec();
    assert!(gaps(LowValue::Quantile).iter().all(|&value| value == 1.0));
    let ((mean, variance), spread) = (mean_variance(gaps(LowValue::DownShifted)).unwrap(), 850f64.sqrt());
    assert!(((mean - 50.0) / spread + 1.8).abs() < 0.02 && (variance.sqrt() / spread - 0.3).abs() < 0.02);
}
