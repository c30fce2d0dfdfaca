//! Features that a group or a batch lacks.

use super::*;
use absentia_differential::Untested;

fn with_rows(table: &Matrix, rows: &[&[f64]]) -> Matrix {
    let values = [&rows.concat()[..], table.values()].concat();
    Matrix::new(rows.len() + table.rows(), table.columns(), values).unwrap()
}

const NA: f64 = f64::NAN;

#[test]
fn a_feature_absent_from_b_is_found_to_fall_among_many_that_rise() {
    for missing in [0.0, 0.2] {
        let data = study().with_replicates(3).with_changed(0.3).with_rising(1.0).with_missing(missing).run().unwrap();
        let comparison = compare(&with_rows(&data.input, &[&[25.0, 25.3, 24.9, NA, NA, NA]]), &data.design);
        let found = estimate(&comparison, 0);
        assert!(found.absent && found.q < 0.05 && found.effect < -3.0, "{found:?}");
        assert!(found.low.is_finite() && found.low < found.effect && found.high < 0.0);
    }
}

#[test]
fn a_faint_absence_is_no_discovery_and_too_little_data_gives_a_reason() {
    let data = study().with_replicates(3).run().unwrap();
    let rows: [&[f64]; 3] = [&[NA, NA, NA, 19.5, NA, 19.8], &[NA, NA, NA, 25.0, NA, NA], &[NA; 6]];
    let comparison = compare(&with_rows(&data.input, &rows), &data.design);
    let (faint, features) = (estimate(&comparison, 0), &comparison.contrasts[0].features);
    assert!(faint.absent && faint.effect > 0.0 && faint.p > 0.2 && faint.low < 0.0, "{faint:?}");
    assert_eq!((features[0].observed_a, features[0].observed_b), (0, 2));
    assert_eq!(
        [features[1].estimate, features[2].estimate],
        [Err(Untested::ObservedOnce), Err(Untested::NeverObserved)]
    );
}

#[test]
fn absences_by_chance_have_valid_p_values() {
    let table = table(20_000, 6, |row, column| if uniform_at(5, (6 * row + column) as u64) < 0.2 { NA } else { 0.0 });
    let comparison = compare(&table, &two_groups(3));
    let absences = || comparison.contrasts[0].estimates().filter(|(_, own)| own.absent);
    // Either of two groups loses three cells, each with the chance 0.2.
    assert!((median_p(absences().map(|(_, own)| own.p)) / 0.016 - 1.0).abs() < 0.3);
    assert!(absences().all(|(_, own)| own.q > 0.05));
}

fn median_p(values: impl Iterator<Item = f64>) -> f64 {
    absentia_numeric::stats::median(values).unwrap()
}

#[test]
fn a_feature_lost_by_plex_is_no_discovery_whether_or_not_the_design_names_the_plexes() {
    let lost = |row: usize, plex: usize| normal(1, row) + normal(4, 4 * row + plex) < -1.0;
    let cell = |row, column: usize| if lost(row, column / 6) { NA } else { 0.8 * normal(5, 4 * row + column / 6) };
    let table = table(2000, 24, cell);
    let plexes = Factor::new("plex", (0..24).map(|column| column / 6));
    // The first plex is all A, and the last all B.
    let groups =
        Factor::new("group", (0..24).map(|column| ["A", "B"][usize::from(column % 6 >= 6 - 2 * (column / 6))]));
    let unnamed = Design::new(24).with_group(groups).unwrap();
    for design in [unnamed.clone().with_batch(plexes).unwrap(), unnamed] {
        let comparison = compare(&table, &design);
        let contrast = &comparison.contrasts[0];
        assert!(contrast.discoveries(0.05).count() <= 1 && contrast.estimates().all(|(_, own)| !own.absent));
        assert!(contrast.features.iter().any(|outcome| outcome.estimate == Err(Untested::LostBatch)));
        assert_eq!(comparison.found_batches.unwrap().adjusted, design.batch().is_none());
    }
}

#[test]
fn features_switched_off_in_either_group_are_not_taken_for_lost_plexes() {
    let table = table(1000, 8, |row, column| if row < 60 && column / 4 == row % 2 { NA } else { 0.0 });
    let comparison = compare(&table, &two_groups(4));
    assert!((0..60).map(|row| estimate(&comparison, row)).all(|own| own.absent && own.q < 0.05));
}
