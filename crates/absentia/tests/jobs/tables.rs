use crate::measurements;
use absentia::matrix::*;
use absentia::{Control, Error};
use absentia_eval::imputation::{hidden_cells, score};

fn fit(table: &Matrix) -> Model {
    Model::fit(table, &FitOptions::default(), &Control::default()).unwrap()
}

fn inspect(table: &Matrix) -> Inspection {
    Inspection::of(table, &FitOptions::default(), &Control::default()).unwrap()
}

fn fill(model: &Model, table: &Matrix, options: ApplyOptions) -> Matrix {
    model.apply(table, &options).unwrap().fill(&Control::default()).unwrap()
}

fn part(table: &Matrix, rows: impl IntoIterator<Item = usize>, columns: impl IntoIterator<Item = usize>) -> Matrix {
    let (rows, columns): (Vec<_>, Vec<_>) =
        (rows.into_iter().map(Some).collect(), columns.into_iter().map(Some).collect());
    let labels = |picks: &[Option<usize>], label: fn(&Matrix, usize) -> String| {
        Some(picks.iter().flatten().map(|&at| label(table, at)).collect())
    };
    table
        .select(&rows, &columns)
        .unwrap()
        .with_labels(labels(&rows, Matrix::row_label), labels(&columns, Matrix::column_label))
        .unwrap()
}

fn changed(table: &Matrix, change: impl Fn(usize, usize, f64) -> f64) -> Matrix {
    let (mut table, width) = (table.clone(), table.columns());
    table.values_mut().iter_mut().enumerate().for_each(|(at, cell)| *cell = change(at / width, at % width, *cell));
    table
}

#[test]
fn raw_intensities_are_filled_as_their_logarithms_would_be() {
    let (logged, _) = measurements();
    let raw = logged.map(f64::exp2);
    let (model, control) = (fit(&raw), Control::default());
    let (filled, errors) = model.apply(&raw, &ApplyOptions::default()).unwrap().fill_with_errors(&control).unwrap();
    let tidy = model
        .apply(&raw, &ApplyOptions::default().with_modelled_scale(true))
        .unwrap()
        .fill_with_errors(&control)
        .unwrap();
    let expected = fill(&fit(&logged), &logged, ApplyOptions::default());
    for (at, given) in raw.values().iter().enumerate() {
        let (value, error) = (filled.values()[at], errors.values()[at]);
        assert!(if given.is_nan() { error > 0.0 } else { (value, error) == (*given, 0.0) });
        assert!(
            (value.log2() - expected.values()[at]).abs() < 0.01 && (value.log2() - tidy.0.values()[at]).abs() < 1e-9
        );
        assert!((error / value / 2f64.ln() - tidy.1.values()[at]).abs() < 1e-9);
    }
    let refusal = model.apply(&part(&logged, 0..300, 0..3), &ApplyOptions::default()).err().unwrap();
    assert!(refusal.to_string().contains("another scale"), "{refusal}");
}

#[test]
fn empty_and_barely_seen_lines_keep_their_gaps_and_are_reported() {
    let table = changed(&measurements().1, |row, column, value| {
        if row == 5 || column == 3 || (row == 7 && column > 1) || row == column { f64::NAN } else { value }
    });
    let model = fit(&table);
    let options = ApplyOptions::default().with_min_observed(3);
    let filled = fill(&model, &table, options.clone());
    assert!(
        (0..3600)
            .all(|at| filled.values()[at].is_nan() == (at / 12 == 5 || at % 12 == 3 || (at / 12 == 7 && at % 12 > 1)))
    );
    let summary = model.apply(&table, &options).unwrap().summary().join("\n");
    assert!(["(g6)", "(s4)", "fewer than 3 observed (g8)"].iter().all(|part| summary.contains(part)), "{summary}");
    assert_eq!(fill(&model, &table, ApplyOptions::default().with_complete(true)).missing(), 0);
}

#[test]
fn new_samples_and_features_are_matched_by_label() {
    let (table, truth) = measurements();
    let model = fit(&part(&table, 0..250, 0..9));
    let cases = [
        (Role::NewSamples, (0..250).rev().collect::<Vec<_>>(), vec![9, 10, 11]),
        (Role::NewFeatures, (250..300).collect(), (0..9).rev().collect()),
    ];
    for (role, rows, columns) in cases {
        let [new, truth] = [&table, &truth].map(|table| part(table, rows.clone(), columns.clone()));
        assert_eq!(model.apply(&new, &ApplyOptions::default()).unwrap().role(), role);
        let nrmse = score(&fill(&model, &new, ApplyOptions::default()), None, &hidden_cells(&new, &truth)).nrmse();
        assert!(nrmse.unwrap() < 0.1, "{role:?}: {nrmse:?}");
    }
    let [alone, together] =
        [9..10, 9..12].map(|columns| fill(&model, &part(&table, 0..260, columns), ApplyOptions::default()));
    assert!(alone.column(0).zip(together.column(0)).take(250).all(|(a, b)| (a - b).abs() < 1e-4));
    assert_eq!(together.missing(), part(&table, 250..260, 9..12).missing(), "unknown features are left");
}

#[test]
fn features_that_a_file_lacks_do_not_count_as_undetected() {
    let simulation = MatrixSimulation::default()
        .with_rows(2000)
        .with_columns(12)
        .with_noise_ratio(0.05)
        .with_missing(0.25)
        .with_detection_limit(true);
    let table = simulation.run().unwrap().input;
    let model = fit(&part(&table, 0..2000, 0..9));
    assert!(model.detection().is_some());
    let [all, few] = [2000, 400].map(|rows| fill(&model, &part(&table, 0..rows, 9..12), ApplyOptions::default()));
    let gaps = part(&table, 0..400, 9..12).missing() as f64;
    let shift = few.values().iter().zip(all.values()).map(|(a, b)| a - b).filter(|d| !d.is_nan()).sum::<f64>() / gaps;
    assert!(shift.abs() < 0.1, "{shift}");
}

#[test]
fn a_model_recognises_its_own_samples_in_any_order() {
    let (table, _) = measurements();
    let model = fit(&table);
    let shuffled = part(&table, (0..300).rev(), (0..12).rev());
    let expected = part(&fill(&model, &table, ApplyOptions::default()), (0..300).rev(), (0..12).rev());
    assert_eq!(fill(&model, &shuffled, ApplyOptions::default()).values(), expected.values());
    let variances = model.apply(&shuffled, &ApplyOptions::default()).unwrap().inspect().quality.samples;
    assert!(variances.iter().rev().filter_map(|sample| sample.variance).eq(model.noise().unwrap().columns));
    let role = |table: &Matrix| model.apply(table, &ApplyOptions::default()).unwrap().role();
    assert_eq!(role(&part(&table, 0..100, 0..12)), Role::NewFeatures);
    assert_eq!(role(&table.map(|value| value + 0.01)), Role::NewSamples, "another batch under the same names");
}

#[test]
fn an_ambiguous_or_foreign_table_is_refused() {
    let (table, _) = measurements();
    let model = fit(&part(&table, 0..250, 0..9));
    for (other, cause) in [
        (part(&table, (0..250).chain([3]), 9..12), "`g4` stands 2 times"),
        (part(&table, 250..300, 9..12), "does not match"),
    ] {
        let Err(Error::Data(message)) = model.apply(&other, &ApplyOptions::default()) else { panic!("accepted") };
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn each_kind_of_bad_sample_is_flagged_with_its_reason() {
    let (_, truth) = measurements();
    let noise = |row: usize, column: usize| absentia_numeric::random::uniform_at(9, (row * 12 + column) as u64) - 0.5;
    let table = changed(&truth, |row, column, value| match column {
        0 => value + 3.0,
        1 if row % 2 == 0 => f64::NAN,
        2 => value + 12.0 * noise(row, column),
        _ => value + noise(row, column),
    });
    let model = fit(&table);
    let samples = model.apply(&table, &ApplyOptions::default()).unwrap().inspect().quality.samples;
    let reasons: Vec<String> = samples.iter().map(|sample| sample.reasons.join("; ")).collect();
    assert!(reasons[0].starts_with("offset") && reasons[1].starts_with("detection rate"), "{reasons:?}");
    assert!(
        reasons[2].contains("variance") && reasons[2].contains("agreement") && reasons[3..].concat().is_empty(),
        "{reasons:?}"
    );
}

#[test]
fn inspection_tells_a_detection_limit_from_chance_and_notices_zeros() {
    let (random, truth) = measurements();
    let censored = truth.map(|value| if value < 21.0 { f64::NAN } else { value });
    let [random, limited, zeros] = [&random, &censored, &censored.map(|value| value.max(0.0))].map(inspect);
    assert!(!random.gaps.detection_limit && limited.gaps.detection_limit);
    assert!(
        zeros.summary().concat().contains("zero-is-missing") && !limited.summary().concat().contains("zero-is-missing")
    );
}

#[test]
fn a_whole_group_and_its_changed_features_are_not_flagged() {
    let noise = |row: usize, column: usize| absentia_numeric::random::uniform_at(3, (row * 12 + column) as u64) - 0.5;
    // The last four samples are controls: fainter, with more gaps, and with thirty features far lower.
    let table = changed(&measurements().1, |row, column, _| match (row, column) {
        (200.., 8..) => f64::NAN,
        (..30, 8..) => 12.0 - (row % 4) as f64 + noise(row, column),
        _ => 20.0 + (row % 9) as f64 - f64::from(column >= 8) + noise(row, column),
    });
    let found = inspect(&table);
    let verdicts = found.quality.samples.iter().chain(&found.quality.features[..30]);
    assert_eq!(Vec::from_iter(verdicts.flat_map(|verdict| &verdict.reasons)), [""; 0]);
    assert_eq!(found, fit(&table).apply(&table, &ApplyOptions::default()).unwrap().inspect());
}

#[test]
fn a_stray_cell_is_named() {
    let table = changed(&measurements().0, |row, column, value| if (row, column) == (4, 2) { 9999.0 } else { value });
    assert!(
        inspect(&table)
            .summary()
            .iter()
            .any(|line| line.starts_with("Warning: ") && line.contains("9999 for g5 in s3"))
    );
}

#[test]
fn features_in_mixed_units_keep_their_ranges_in_new_samples_in_any_order() {
    let wide = part(&measurements().1, 0..200, 0..4).transposed();
    let kinds: [fn(f64) -> f64; 4] =
        [f64::exp, |x| x - 24.0, |x| f64::from(x > 24.0), |x| 1.0 / (1.0 + (24.0 - x).exp())];
    let table = changed(&wide, |row, column, value| if column % 7 == row { f64::NAN } else { kinds[row](value) });
    let model = fit(&part(&table, 0..4, 0..150));
    let filled = fill(&model, &part(&table, (0..4).rev(), 150..200), ApplyOptions::default());
    assert!(filled.values()[..100].iter().all(|value| (0.0..=1.0).contains(value)));
    assert!(filled.row(3).iter().all(|&value| value > 0.0) && filled.missing() == 0);
    assert!(model.table_summary()[0].starts_with("Scale: log2 for s1, s4;"), "{:?}", model.table_summary());
}

#[test]
fn a_table_with_batches_is_also_evaluated_on_whole_batches() {
    let table = changed(&measurements().1, |row, column, value| if row % 10 == column / 4 { f64::NAN } else { value });
    let options = EvaluateOptions::default().with_methods(vec![Method::Bayes, Method::DownShift]);
    let found = evaluate(&table, &options, &Control::default()).unwrap();
    let [bayes, shifted, _] = &found.results[6..] else { panic!("three methods under three masks") };
    let bias = |scores: &Scores| scores.bias.unwrap().interval.value;
    assert!(bayes.mask == Mask::Batch && bayes.cells % 4 == 0 && bias(bayes).abs() < 0.1 && bias(shifted) < -1.0);
}
