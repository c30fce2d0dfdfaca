//! The table, its masks and its scale.

use absentia_matrix::{LogMode, Matrix, Noise, RowMean, Transform, contract, mask};
use absentia_numeric::{random::uniform_at, special::logit, stats::mean};

/// Log2 values around `centre`, with rows `spread` apart and cells `noise` apart.
fn logged(centre: f64, spread: f64, noise: f64) -> Matrix {
    let draw = |seed, at| logit(uniform_at(seed, at)) / 1.8;
    Matrix::new(400, 10, (0..4000).map(|at| centre + spread * draw(1, at / 10) + noise * draw(2, at)).collect())
        .unwrap()
}

#[test]
fn row_means_pass_the_contract() {
    contract::check(|table| RowMean::fit(table).unwrap());
}

#[test]
fn transposing_moves_cells_and_labels() {
    let table = Matrix::new(2, 37, (0..74).map(f64::from).collect()).unwrap();
    let turned = table.with_labels(Some(vec!["a".into(), "b".into()]), None).unwrap().transposed();
    assert!((0..37).all(|n| turned.row(n) == [n as f64, n as f64 + 37.0]));
    assert_eq!((turned.column_label(1), turned.row_label(1)), ("b".into(), "2".into()));
}

#[test]
fn an_infinite_cell_is_named() {
    let error = Matrix::new(2, 2, vec![0.0, 0.0, f64::INFINITY, 0.0]).unwrap_err();
    assert!(error.to_string().starts_with("row 2, column 1: inf"));
}

#[test]
fn masks_hide_their_share_and_empty_nothing() {
    let table = logged(20.0, 2.0, 0.5);
    let (random, low) = (mask::at_random(&table, 0.2, 1), mask::low_first(&table, 0.2, 1));
    for masked in [&random, &low, &mask::at_random(&table, 1.0, 1)] {
        assert_eq!(masked.table.missing(), masked.hidden.len());
        assert!(masked.hidden.iter().all(|&(at, value)| table.values()[at] == value));
        let (rows, columns) = masked.table.observed_counts();
        assert!(!rows.contains(&0) && !columns.contains(&0));
    }
    assert!((700..900).contains(&random.hidden.len()) && (700..=800).contains(&low.hidden.len()));
    let [random, low] = [random, low].map(|masked| mean(masked.hidden.iter().map(|cell| cell.1)).unwrap());
    assert!((random - 20.0).abs() < 0.4 && low < 18.0, "{random} {low}");
}

#[test]
fn raw_values_are_logged_and_logged_ones_are_left() {
    let is_log = |table: &Matrix| Transform::choose(table, LogMode::Auto).is_log();
    for table in [logged(25.0, 2.0, 0.4), logged(0.0, 0.3, 0.4), logged(-12.0, 2.0, 0.5)] {
        assert!(is_log(&table.map(f64::exp2)));
        assert!(!is_log(&table) && !is_log(&table.map(|value| 3.0 * value + 30.0)));
    }
}

#[test]
fn a_zero_is_a_value_on_the_log_scale() {
    let counts = logged(4.0, 3.0, 0.5).map(|value| value.exp2().floor());
    let transform = Transform::choose(&counts, LogMode::Auto);
    assert_eq!(transform, Transform::Log2 { offset: 1.0 });
    let back = transform.apply(&counts).unwrap().map(|value| transform.invert(value));
    assert!(back.values().iter().zip(counts.values()).all(|(a, b)| (a - b).abs() <= 1e-12 * b));
    assert_eq!(transform.invert(-5.0), 0.0);
    let negative = counts.map(|value| -value);
    assert!(Transform::choose(&negative, LogMode::Always).apply(&negative).is_err());
}

#[test]
fn one_stray_cell_does_not_change_the_scale() {
    let is_log_with = |mut table: Matrix, stray| {
        table.values_mut()[17] = stray;
        Transform::choose(&table, LogMode::Auto).is_log()
    };
    assert!(!is_log_with(logged(20.0, 2.0, 0.4), 2000.0) && is_log_with(logged(20.0, 2.0, 0.4).map(f64::exp2), -5.0));
    let shares = logged(0.0, 2.0, 0.4).map(absentia_numeric::special::logistic);
    assert_eq!(Transform::choose(&shares, LogMode::Auto).invert(1.2), 1.0);
}

#[test]
fn flags_depend_only_on_sums_of_variances() {
    for shift in [0.0, 0.9] {
        let noise = Noise {
            rows: [1.0, 1.1, 9.0].map(|v| v - shift).into(),
            columns: [0.1, 2.0, 0.0].map(|v| v + shift).into(),
        };
        assert_eq!((noise.flagged_rows(), noise.flagged_columns()), (vec![false, false, true], vec![false; 3]));
    }
}
