//! The test that every imputer passes. It panics, as tests do.

use crate::{Control, Error, Imputer, Matrix, Role, mask};
use absentia_numeric::contract::check_reproducible;
use absentia_numeric::random::uniform_at;
use serde::{Serialize, de::DeserializeOwned};

/// Holds the models that `fit` makes to the contract: the same bytes at any thread count and after
/// saving, finite output with observed cells untouched on awkward tables, and new data filled one
/// row or column at a time.
pub fn check<M: Imputer + Serialize + DeserializeOwned>(fit: impl Fn(&Matrix) -> M + Sync) {
    let usual = table(600, 9, |_, _, value| value);
    check_reproducible(|| fit(&usual), |model| answers(model, &usual));
    check_new_data(&fit(&usual), &usual);
    let awkward = [
        table(1, 1, |_, _, value| value),
        table(1, 6, |_, _, value| value),
        table(12, 1, |_, _, value| value),
        table(30, 2, |_, _, value| value),
        table(4, 90, |_, _, value| value),
        table(20, 5, |_, _, _| 7.0),
        table(20, 5, |_, _, _| 0.0),
        table(20, 5, |row, _, value| if row % 2 == 0 { 3.0 } else { value }),
        table(20, 5, |row, _, _| row as f64),
        table(20, 5, |row, column, value| if row == 4 || column == 1 { f64::NAN } else { value }),
        table(20, 5, |_, _, value| value * 1e40),
        table(20, 5, |_, _, value| value * 1e-40),
        usual.map(|value| if value.is_nan() { 20.0 } else { value }),
    ];
    for table in awkward {
        let model = fit(&table);
        assert!(answers(&model, &table).is_some(), "refused its own {} × {} table", table.rows(), table.columns());
    }
}

/// A noisy table of rank two around 20, passed through `change`, with 15% of it hidden.
fn table(rows: usize, columns: usize, change: impl Fn(usize, usize, f64) -> f64) -> Matrix {
    let draw = |seed, at: usize| uniform_at(seed, at as u64) - 0.5;
    let cell = |at| {
        let (row, column) = (at / columns, at % columns);
        change(row, column, 20.0 + 6.0 * draw(1, row) + 9.0 * draw(2, row) * draw(3, column) + 0.5 * draw(4, at))
    };
    let names = |prefix: &str, count| Some((0..count).map(|n| format!("{prefix}{n}")).collect());
    let whole = Matrix::new(rows, columns, (0..rows * columns).map(cell).collect());
    let whole = whole.and_then(|whole| whole.with_labels(names("g", rows), names("s", columns)));
    mask::at_random(&whole.expect("a valid table"), 0.15, 5).table
}

/// Fills `table` in every way, checks each result, and returns them all; `None` if its shape is refused.
fn answers(model: &dyn Imputer, table: &Matrix) -> Option<Vec<f64>> {
    let (control, mut all) = (Control::default(), Vec::new());
    let mut keep = |result: Matrix| {
        assert_eq!((result.row_labels(), result.column_labels()), (table.row_labels(), table.column_labels()));
        for (&given, &found) in table.values().iter().zip(result.values()) {
            assert!(found.is_finite() && (given.is_nan() || given == found), "{given} became {found}");
        }
        all.extend(result.into_values());
    };
    for role in [Role::Fitted, Role::NewSamples, Role::NewFeatures] {
        let filled = model.fill(table, role, &control).ok()?;
        match model.fill_with_errors(table, role, &control) {
            Ok((again, errors)) => {
                assert_eq!(again.values(), filled.values(), "asking for errors changed the estimates");
                for (given, &error) in table.values().iter().zip(errors.values()) {
                    assert!(error.is_finite() && error >= 0.0 && (given.is_nan() || error == 0.0), "{given} ± {error}");
                }
                keep(model.draw(table, role, 3, &control).expect("a method with errors can draw"));
            }
            Err(error) => assert!(matches!(error, Error::Unsupported(_)), "{error}"),
        }
        keep(filled);
    }
    if let Some(noise) = model.noise() {
        assert_eq!((noise.rows.len(), noise.columns.len()), model.shape());
        assert!(noise.rows.iter().chain(&noise.columns).all(|variance| variance.is_finite() && *variance >= 0.0));
    }
    Some(all)
}

fn check_new_data(model: &dyn Imputer, table: &Matrix) {
    let control = Control::default();
    let every = |count| (0..count).map(Some).collect::<Vec<_>>();
    let cases = [
        (Role::NewSamples, every(table.rows()), vec![Some(4), None]),
        (Role::NewFeatures, vec![Some(9), Some(2), Some(30), None], every(table.columns())),
    ];
    for (role, rows, columns) in cases {
        let part = table.select(&rows, &columns).expect("a part");
        let alone = model.fill(&part, role, &control).expect("fills a part");
        let together = model.fill(table, role, &control).expect("fills the whole");
        for (a, b) in alone.values().iter().zip(together.select(&rows, &columns).expect("a part").values()) {
            assert!(a.is_finite() && (b.is_nan() || (a - b).abs() < 1e-4), "{role:?}: {a} alone, {b} among others");
        }
        assert!(matches!(model.fill(&part, Role::Fitted, &control), Err(Error::Shape { .. })));
    }
    control.cancel();
    assert!(matches!(model.fill(table, Role::NewSamples, &control), Err(Error::Cancelled(_))));
}
