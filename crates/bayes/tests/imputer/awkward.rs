use crate::*;

fn hide(whole: &Matrix) -> Masked {
    mask::at_random(whole, 0.1, 9)
}

/// The hidden cells that `keep` accepts, by row and column.
fn among(masked: &Masked, keep: impl Fn(usize, usize) -> bool) -> Vec<(usize, f64)> {
    let columns = masked.table.columns();
    masked.hidden.iter().copied().filter(|cell| keep(cell.0 / columns, cell.0 % columns)).collect()
}

fn error_among(masked: &Masked, keep: impl Fn(usize, usize) -> bool) -> f64 {
    rmse(&fill(&fit(&masked.table), &masked.table), &among(masked, keep))
}

#[test]
fn constant_rows_are_filled_with_their_constant() {
    let masked = hide(&table(400, 1, |row, rng| {
        let (level, size) = (3.0 * normal(rng), f64::from(row % 4 != 0));
        (0..8).map(|_| level + size * normal(rng)).collect()
    }));
    let error = error_among(&masked, |row, _| row % 4 == 0);
    assert!(error < 0.05, "{error}");
}

#[test]
fn a_duplicated_sample_is_filled_from_its_twin() {
    let masked = hide(&table(400, 2, |_, rng| {
        let own = normals(7, rng);
        [&own[..], &own[..1]].concat()
    }));
    let error = error_among(&masked, |row, column| column == 7 && !masked.table.row(row)[0].is_nan());
    assert!(error < 0.1, "{error}");
}

#[test]
fn a_centred_row_gives_away_its_only_gap() {
    let masked = hide(&table(600, 3, |_, rng| {
        let own = normals(8, rng);
        own.iter().map(|value| value - mean(own.clone())).collect()
    }));
    let gaps = |row| masked.table.row(row).iter().filter(|value| value.is_nan()).count();
    let error = error_among(&masked, |row, _| gaps(row) == 1);
    assert!(error < 0.2, "{error}");
}

#[test]
fn two_columns_follow_their_regression_line() {
    let masked = hide(&table(1000, 4, |_, rng| {
        let first = normal(rng);
        vec![first, 5.0 - 2.0 * first + 0.2 * normal(rng)]
    }));
    let error = error_among(&masked, |_, column| column == 1);
    assert!(error < 0.24, "{error}");
}

#[test]
fn one_column_gets_its_mean_and_spread() {
    let cell = |row: usize, rng: &mut Rng| vec![if row == 0 { f64::NAN } else { 10.0 + 2.0 * normal(rng) }];
    let column = table(500, 5, cell);
    let (filled, errors) = fit(&column).fill_with_errors(&column, Role::Fitted, &Control::default()).unwrap();
    assert!((filled.values()[0] - 10.0).abs() < 0.3);
    assert!((1.6..2.8).contains(&errors.values()[0]), "{}", errors.values()[0]);
}

#[test]
fn a_few_features_in_different_units_are_each_filled_well() {
    let (units, shared) = ([1e-3, 1.0, 40.0, 1e5, 2.0], normals(800, &mut random::rng(6, 1)));
    let masked =
        hide(&table(5, 6, |row, rng| shared.iter().map(|x| units[row] * (3.0 + x + 0.2 * normal(rng))).collect()));
    let filled = fill(&fit(&masked.table), &masked.table);
    for (feature, unit) in units.iter().enumerate() {
        let error = rmse(&filled, &among(&masked, |row, _| row == feature)) / unit;
        assert!(error < 0.28, "{error} in units of {unit}");
    }
}

#[test]
fn one_wild_value_does_not_spoil_the_other_rows() {
    let mut masked = expression(600, 10, 7);
    masked.hidden = among(&masked, |row, _| row != 0);
    let usual = error(&masked);
    for wild in [1e3, 1e9, -1e90] {
        masked.table.values_mut()[3] = wild;
        let error = error(&masked);
        assert!(error < 1.05 * usual, "{error} against {usual} with {wild}");
    }
}

#[test]
fn a_small_table_is_filled_no_worse_than_by_row_means() {
    let (mut ours, mut means) = (0.0, 0.0);
    for seed in 0..40 {
        let masked = expression(15, 5, seed);
        let centres = masked.table.row_means();
        ours += error(&masked);
        means += rmse(&table(15, 0, |row, _| vec![centres[row]; 5]), &masked.hidden);
    }
    assert!(ours < means, "{ours} against {means}");
}

proptest::proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn any_tiny_table_gives_a_sound_model(
        columns in 1..7usize,
        cells in proptest::collection::vec(proptest::sample::select(&[f64::NAN, f64::NAN, 0.0, 1.0, -2.5, 1e-90, 1e7, 1e99][..]), 6..40),
    ) {
        let rows = cells.len() / columns;
        let table = Matrix::new(rows, columns, cells[..rows * columns].to_vec()).unwrap();
        proptest::prop_assume!(table.missing() < rows * columns);
        let saved = postcard::to_stdvec(&fit(&table)).unwrap();
        let model: Bayes = postcard::from_bytes(&saved).unwrap();
        for role in [Role::Fitted, Role::NewSamples, Role::NewFeatures] {
            let (filled, errors) = model.fill_with_errors(&table, role, &Control::default()).unwrap();
            let all = [filled, errors, draws(&model, &table, role, 1).remove(0)];
            assert!(all.iter().flat_map(Matrix::values).all(|value| value.is_finite()));
        }
    }
}
