//! Each cause of a gap, and the features that are unlike the rest.

use crate::*;
use absentia_bayes::{Design, Factor, Missing};

/// Logged intensities about 24, in three sets of four samples that differ a little.
fn intensities(rows: usize, seed: u64) -> Matrix {
    table(rows, seed, |_, rng| {
        let (level, sets) = (24.0 + 2.0 * normal(rng), normals(3, rng));
        (0..12).map(|sample| level + 0.4 * sets[sample % 3] + 0.3 * normal(rng)).collect()
    })
}

/// Hides the cells that `lost` picks by row, column and value, and drops the rows that this empties.
fn hide(whole: &Matrix, lost: impl Fn(usize, usize, f64) -> bool) -> Masked {
    let (mut values, mut hidden) = (Vec::new(), Vec::new());
    for (row, cells) in whole.iter_rows().enumerate() {
        let gaps = Vec::from_iter(cells.iter().enumerate().map(|(column, &value)| lost(row, column, value)));
        for (&value, &gap) in cells.iter().zip(&gaps).filter(|_| gaps.contains(&false)) {
            hidden.extend(gap.then_some((values.len(), value)));
            values.push(if gap { f64::NAN } else { value });
        }
    }
    Masked { table: Matrix::new(values.len() / whole.columns(), whole.columns(), values).unwrap(), hidden }
}

fn answers(model: &Bayes, table: &Matrix) -> (Matrix, Matrix) {
    model.fill_with_errors(table, Role::Fitted, &Control::default()).unwrap()
}

/// The bias and the coverage.
fn calibration((filled, errors): &(Matrix, Matrix), hidden: &[(usize, f64)]) -> (f64, f64) {
    let error = |&(at, truth): &(usize, f64)| filled.values()[at] - truth;
    let covered = |cell: &(usize, f64)| f64::from(error(cell).abs() < 1.96 * errors.values()[cell.0]);
    (mean(hidden.iter().map(error)), mean(hidden.iter().map(covered)))
}

fn halves() -> BayesSettings {
    let groups = Factor::new("group", (0..12).map(|sample| sample / 6));
    BayesSettings::default().with_design(Design::new(12).with_group(groups).unwrap())
}

#[test]
fn faint_features_that_lose_cells_or_batches_by_chance_are_not_filled_low() {
    let whole = intensities(1000, 1);
    let levels = whole.row_means();
    for (width, batches) in [(1, 1), (4, 3)] {
        let lot = |row: usize, column: usize| random::uniform_at(2, (12 * row + column / width) as u64);
        let masked = hide(&whole, |row, column, _| lot(row, column) < 0.6 / (1.0 + (levels[row] - 22.5).exp()));
        let model = fit(&masked.table);
        let blind = fit_with(&masked.table, &BayesSettings::default().with_missing(Missing::Random));
        let found = answers(&model, &masked.table);
        assert_eq!(model.batches(), batches);
        assert!(rmse(&found.0, &masked.hidden) < 1.03 * rmse(&fill(&blind, &masked.table), &masked.hidden));
        assert!(calibration(&found, &masked.hidden).1 > 0.92);
    }
}

#[test]
fn a_sharp_limit_leaves_little_bias_in_a_tall_or_a_wide_table() {
    let samples = normals(120, &mut random::rng(3, 1));
    let wide = table(60, 3, |_, rng| {
        let (level, loading) = (24.0 + 2.0 * normal(rng), 0.4 * normal(rng));
        samples.iter().map(|score| level + loading * score + 0.5 * normal(rng)).collect()
    });
    for whole in [intensities(1000, 3), wide] {
        let masked = hide(&whole, |_, _, value| value < 23.0);
        let (found, columns) = (answers(&fit(&masked.table), &masked.table), whole.columns());
        let gaps = |row: usize| masked.table.row(row).iter().filter(|value| value.is_nan()).count();
        let mostly_unseen =
            Vec::from_iter(masked.hidden.iter().copied().filter(|cell| 2 * gaps(cell.0 / columns) > columns));
        for (bias, coverage) in [&masked.hidden, &mostly_unseen].map(|hidden| calibration(&found, hidden)) {
            assert!(bias.abs() < 0.2 && coverage > 0.88, "{bias} {coverage} with {columns} samples");
        }
    }
}

#[test]
fn a_table_without_noise_is_recovered_below_a_sharp_limit() {
    let rng = &mut random::rng(11, 1);
    // Some samples are much alike, and go undetected together.
    let loading = |sample| {
        if sample < 6 { vec![2.0 + 0.3 * normal(rng), 0.3 * normal(rng), 0.3 * normal(rng)] } else { normals(3, rng) }
    };
    let loadings = Vec::from_iter((0..30).map(loading));
    let whole = table(400, 11, |_, rng| {
        let factors = normals(3, rng);
        loadings.iter().map(|own| absentia_numeric::kernels::dot(own, &factors)).collect()
    });
    let masked = hide(&whole, |_, _, value| value < -0.7);
    let model = fit(&masked.table);
    let error = rmse(&fill(&model, &masked.table), &masked.hidden);
    assert!(model.rank() == 3 && error < 0.01, "{error} at rank {}", model.rank());
}

#[test]
fn a_sharp_limit_on_close_replicates_is_not_taken_for_batches_or_mixed_units() {
    let whole = table(600, 12, |_, rng| {
        let (level, sets) = (20.0 + 2.0 * normal(rng), normals(3, rng));
        (0..24).map(|sample| level + 2.0 * sets[sample / 8] + 0.1 * normal(rng)).collect()
    });
    let masked = hide(&whole, |_, _, value| value < 18.5);
    let model = fit(&masked.table);
    let (bias, _) = calibration(&answers(&model, &masked.table), &masked.hidden);
    assert!(model.batches() == 1 && bias.abs() < 0.3, "{bias}");
}

#[test]
fn a_bright_feature_seen_twice_under_a_sharp_limit_is_not_thrown_far_below_it() {
    let mut table = hide(&expression(600, 40, 10).table.map(|x| x.max(7.0)), |_, _, value| value < 7.5).table;
    for row in 0..20 {
        (0..40).for_each(|sample| {
            table[(row, sample)] = if sample % 20 == row { 8.5 + 0.2 * row as f64 } else { f64::NAN }
        });
    }
    let filled = fill(&fit_with(&table, &BayesSettings::default().with_rank(6)), &table);
    let lowest = filled.values().iter().copied().fold(f64::MAX, f64::min);
    assert!(lowest > -30.0, "{lowest}");
}

#[test]
fn a_knock_out_reaches_the_limit_and_a_design_puts_it_below() {
    let mut table =
        hide(&intensities(400, 4), |row, column, value| value < 21.0 || (12 * row + column) % 41 == 0).table;
    table.values_mut()[..12].copy_from_slice(&[[26.1, 25.8, 26.0, f64::NAN, 25.9, 26.2], [f64::NAN; 6]].concat());
    let (filled, errors) = answers(&fit(&table), &table);
    assert!((6..12).all(|sample| filled[(0, sample)] - 1.96 * errors[(0, sample)] < 21.0));

    let model = fit_with(&table, &halves());
    for filled in [vec![fill(&model, &table)], draws(&model, &table, Role::Fitted, 10)].concat() {
        assert!(mean(filled.row(0)[6..].to_vec()) < 23.0 && filled[(0, 3)] > 23.5, "{:?}", filled.row(0));
    }
    assert!(fill(&model, &table).row(0)[6..].iter().all(|&value| value < 21.0));
}

#[test]
fn draws_keep_a_difference_between_groups_that_one_feature_alone_has() {
    let mut table = mask::at_random(&intensities(400, 5), 0.1, 5).table;
    let gap = f64::NAN;
    table.values_mut()[..12].copy_from_slice(&[25.1, 24.8, gap, 25.2, gap, 24.9, 28.0, gap, 27.8, 28.3, gap, 27.9]);
    let difference = |settings: &BayesSettings| {
        let draws = draws(&fit_with(&table, settings), &table, Role::Fitted, 40);
        mean(draws.iter().map(|draw| (draw[(0, 7)] + draw[(0, 10)] - draw[(0, 2)] - draw[(0, 4)]) / 2.0))
    };
    let (with, without) = (difference(&halves()), difference(&BayesSettings::default()));
    assert!((with - 3.0).abs() < 0.4 && without < 2.0, "{with} and {without}");
}

#[test]
fn rare_features_that_vary_together_are_not_shrunk_to_the_rest() {
    let mut rng = random::rng(6, 1);
    let pattern = normals(24, &mut rng);
    let whole = table(400, 6, |row, rng| {
        let (level, size) = (24.0 + 2.0 * normal(rng), if row < 4 { 3.0 } else { 0.0 });
        pattern.iter().map(|x| level + size * x + 0.1 * normal(rng)).collect()
    });
    let masked = hide(&whole, |row, column, _| (7 * row + column) % 10 == 0);
    let rare = Vec::from_iter(masked.hidden.iter().copied().filter(|cell| cell.0 < 4 * 24));
    let error = rmse(&fill(&fit(&masked.table), &masked.table), &rare);
    assert!(error < 0.8, "{error}, where these features vary by 3");
}

#[test]
fn a_stray_cell_moves_no_fill_of_its_row_or_of_a_new_sample() {
    let mut table = mask::at_random(&intensities(300, 7), 0.1, 7).table;
    (table[(0, 0)], table[(0, 1)], table[(0, 2)]) = (f64::NAN, table.row_means()[0], f64::NAN);
    let mut spoiled = table.clone();
    spoiled[(0, 2)] = 9999.0;
    let (model, control) = (fit(&spoiled), Control::default());
    let (filled, errors) = answers(&model, &spoiled);
    assert!((filled[(0, 0)] - fill(&fit(&table), &table)[(0, 0)]).abs() < 0.1);
    assert_eq!((filled[(0, 2)], errors[(0, 2)]), (9999.0, 0.0));
    let [clean, spoiled] = [&table, &spoiled].map(|new| model.fill(new, Role::NewSamples, &control).unwrap());
    assert!(clean.column(2).zip(spoiled.column(2)).skip(1).all(|(a, b)| (a - b).abs() < 0.02));
}

#[test]
fn mixed_units_are_filled_alike_on_either_side_of_a_square() {
    let scores = normals(31, &mut random::rng(8, 1));
    let unit = |feature: usize| 10f64.powi(feature as i32 % 7 - 3);
    let whole = table(30, 8, |row, rng| scores.iter().map(|x| unit(row) * (x + 0.5 * normal(rng))).collect());
    for samples in [15, 30, 31] {
        let part = whole.select(&Vec::from_iter((0..30).map(Some)), &Vec::from_iter((0..samples).map(Some))).unwrap();
        let masked = mask::at_random(&part, 0.1, 8);
        let filled = fill(&fit(&masked.table), &masked.table);
        let error =
            mean(masked.hidden.iter().map(|&(at, truth)| ((filled.values()[at] - truth) / unit(at / samples)).powi(2)));
        assert!(error.sqrt() < 0.7, "{error} with {samples} samples");
    }
}

#[test]
fn nothing_carries_over_between_blocks_that_share_nothing() {
    let masked = hide(&expression(200, 24, 9).table.map(|x| if x.is_nan() { 8.0 } else { x }), |row, column, _| {
        (row < 100) == (column < 12)
    });
    let model = fit(&masked.table);
    let (found, means) = (answers(&model, &masked.table), masked.table.row_means());
    assert_eq!(model.blocks(), 2);
    assert!(masked.hidden.iter().all(|cell| (found.0.values()[cell.0] - means[cell.0 / 24]).abs() < 1e-9));
    assert!(calibration(&found, &masked.hidden).1 > 0.9);
}
