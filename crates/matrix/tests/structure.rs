//! Scales, groups and masks that are worked out from a table.

use absentia_matrix::{Factor, LogMode, Matrix, Scale, Transform, find_groups, mask};
use absentia_numeric::random::uniform_at;

/// A table whose cells follow from their row, their column and a close to normal variate.
fn table(rows: usize, columns: usize, cell: impl Fn(usize, usize, f64) -> f64) -> Matrix {
    let normal = |at: usize| (0..12).map(|term| uniform_at(1, (12 * at + term) as u64)).sum::<f64>() - 6.0;
    Matrix::new(rows, columns, (0..rows * columns).map(|at| cell(at / columns, at % columns, normal(at))).collect())
        .unwrap()
}

#[test]
fn variables_of_different_kinds_each_keep_their_sign_and_range() {
    let kinds: [fn(f64) -> f64; 5] = [
        |z| (10.0 + z).exp(),
        |z| 3.0 * z,
        |z| 1.0 / (1.0 + (-z - 1.0).exp()),
        |z| f64::from(z > 0.0),
        |z| 50.0 + 9.0 * z,
    ];
    let scale = Scale::choose(&table(5, 200, |row, _, z| kinds[row](z)), LogMode::Auto);
    let range = |feature: usize| [-1e3, 1e3].map(|estimate| scale.of(feature).invert(estimate));
    assert_eq!(Vec::from_iter((0..5).map(|feature| scale.of(feature).is_log())), [true, false, false, false, false]);
    assert_eq!((range(1), range(3)), ([-1e3, 1e3], [0.0, 1.0]));
    assert!(range(2)[0] > 0.0 && range(2)[1] < 1.0 && range(4)[0] > 0.0);
}

#[test]
fn one_signed_variable_among_positive_ones_stays_signed() {
    let scale =
        Scale::choose(&table(40, 60, |row, _, z| if row == 8 { z - 1.0 } else { (5.0 + z).exp() }), LogMode::Auto);
    assert!(scale.of(8) == Transform::Identity && scale.of(0).is_log());
}

#[test]
fn intensities_counts_and_ratios_are_in_one_unit() {
    let intensity = |row: usize, z: f64| (row as f64 / 40.0 + 0.4 * z).exp();
    let tables = [
        table(400, 12, |row, _, z| 100.0 * intensity(row, z)),
        table(400, 12, |row, _, z| (0.5 * intensity(row, z)).floor()),
        table(400, 40, |row, _, z| z + (row % 5) as f64 - 2.0),
        table(400, 200, |row, _, z| 0.01 * intensity(row, z)),
    ];
    assert!(tables.iter().all(|table| Scale::choose(table, LogMode::Auto).shared().is_some()));
    let shares = Transform::choose(&table(50, 30, |row, _, z| 1e-3 * intensity(4 * row, z)), LogMode::Auto);
    assert!(shares.is_log() && shares.invert(3.0) == 1.0);
}

#[test]
fn a_few_dozen_changed_features_show_the_groups_and_noise_shows_none() {
    let noise = |row: usize, column: usize, z: f64| row as f64 / 100.0 + 0.1 * column as f64 + 0.2 * z;
    let spiked =
        table(2000, 9, |row, column, z| noise(row, column, z) + if row < 40 { 2.0 * (column % 3) as f64 } else { 0.0 });
    assert_eq!(find_groups(&spiked), Some(Factor::new("group", (0..9).map(|column| column % 3 + 1))));
    assert_eq!(find_groups(&table(2000, 9, noise)), None);
}

#[test]
fn a_batch_is_hidden_whole_and_never_a_features_last() {
    let batches = Factor::new("plex", (0..12).map(|column| column / 4));
    let masked = mask::whole_batches(&table(500, 12, |_, _, z| z), &batches, 0.4, 1);
    let gaps = |cells: &[f64]| cells.iter().filter(|value| value.is_nan()).count();
    assert!(masked.table.iter_rows().all(|row| gaps(row) < 12 && row.chunks(4).all(|plex| gaps(plex) % 4 == 0)));
    assert!((2000..2600).contains(&masked.hidden.len()));
}
