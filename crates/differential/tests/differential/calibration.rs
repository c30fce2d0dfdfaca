//! Error rates, power and bias, where the truth is known.

use super::*;
use absentia_differential::{Normalise, sample_offsets};
use absentia_numeric::stats::{mean, median};
use statrs::distribution::{ContinuousCDF, StudentsT};

/// The difference of the means and the p-value of a moderated t on the observed cells, under a given prior.
fn moderated_t(row: &[f64], prior_df: f64, prior_variance: f64) -> Option<(f64, f64)> {
    let (a, b) = row.split_at(row.len() / 2);
    let summary = |group: &[f64]| {
        let (centre, variance) = absentia_numeric::stats::mean_variance(group.iter().copied())?;
        let count = group.iter().filter(|value| !value.is_nan()).count() as f64;
        Some((centre, variance * count, count))
    };
    let (a, b) = (summary(a)?, summary(b)?);
    let df = prior_df + a.2 + b.2 - 2.0;
    let se = ((prior_df * prior_variance + a.1 + b.1) / df * (a.2.recip() + b.2.recip())).sqrt();
    Some((b.0 - a.0, 2.0 * StudentsT::new(0.0, 1.0, df).unwrap().sf((b.0 - a.0).abs() / se)))
}

#[test]
fn without_gaps_and_with_equal_samples_it_is_least_squares_and_a_moderated_t() {
    let noise = |row: usize| 0.3 * (6.0 / (0..6).map(|part| normal(3, 6 * row + part).powi(2)).sum::<f64>()).sqrt();
    let cell = |at: usize| normal(1, at / 8) + noise(at / 8) * normal(2, at) + f64::from(at < 800 && at % 8 > 3);
    let table = Matrix::new(4000, 8, (0..32_000).map(cell).collect()).unwrap();
    let comparison = compare(&table, &two_groups(4));
    for (row, cells) in table.iter_rows().enumerate() {
        let ((effect, p), found) = (moderated_t(cells, 6.0, 0.09).unwrap(), estimate(&comparison, row));
        assert!((found.effect - effect).abs() < 1e-6);
        assert!((found.p.ln() - p.ln()).abs() < 0.02 - 0.1 * p.ln(), "{} for {p}", found.p);
    }
}

#[test]
fn discoveries_are_true_and_intervals_cover_at_every_size() {
    let (mut all_found, mut all_false) = (0, 0);
    for (replicates, batches) in [(3, 1), (4, 2), (6, 6), (12, 1), (50, 5)] {
        let (mut tested, mut covered) = (0, 0);
        for seed in 0..3 {
            let data = study().with_replicates(replicates).with_batches(batches).with_changed(0.2).with_seed(seed);
            let data = data.run().unwrap();
            for (row, own) in compare(&data.input, &data.design).contrasts[0].estimates() {
                let truth = data.effects.row(row)[0];
                (tested, covered) = (tested + 1, covered + usize::from((own.low..=own.high).contains(&truth)));
                all_found += usize::from(own.q <= 0.05);
                all_false += usize::from(own.q <= 0.05 && own.effect * truth <= 0.0);
                assert!(own.p <= own.q && (own.p < 0.05) == (own.low * own.high > 0.0), "{own:?}");
            }
        }
        assert!((0.93..0.97).contains(&(covered as f64 / tested as f64)), "{covered} of {tested} with {replicates}");
    }
    assert!(all_found > 2000 && all_false * 20 <= all_found, "{all_false} of {all_found}");
}

#[test]
fn the_gaps_add_power_to_a_moderated_t_on_the_observed_cells() {
    let data = study().with_changed(0.2).with_missing(0.3).run().unwrap();
    let comparison = compare(&data.input, &data.design);
    let changed = || (0..1500).filter(|&row| data.effects.row(row)[0] != 0.0);
    let plain =
        changed().filter_map(|row| moderated_t(comparison.table.row(row), 6.0, 0.09)).filter(|test| test.1 < 0.005);
    let ours = changed().filter(|&row| comparison.contrasts[0].features[row].estimate.is_ok_and(|own| own.p < 0.005));
    assert!(ours.count() > plain.count());
}

#[test]
fn a_factor_that_many_features_share_makes_no_discoveries_and_hides_none() {
    // The factor is 1.5 of its standard errors higher in B.
    let factor = [-1.2, 0.9, 0.1, -1.5, 0.4, -0.9, 1.4, -0.4, 0.8, 1.6, -0.7, 0.3];
    let table =
        table(2000, 12, |row, column| 0.6 * normal(3, row) * factor[column] + f64::from(row < 100 && column > 5));
    let comparison = compare(&table, &two_groups(6));
    let (true_ones, false_ones): (Vec<_>, Vec<_>) =
        comparison.contrasts[0].discoveries(0.05).partition(|own| own.0 < 100);
    assert!(comparison.factors == 1 && true_ones.len() > 90 && false_ones.len() < 12);
}

#[test]
fn a_response_whose_strength_varies_is_not_taken_for_a_hidden_factor() {
    let strength = [0.0, 0.0, 0.0, 0.0, 1.4, 2.0, 2.6, 2.0];
    let table = table(2000, 8, |row, column| f64::from(row < 600) * normal(3, row) * strength[column]);
    let comparison = compare(&table, &two_groups(4));
    let kept = median((0..600).map(|row| estimate(&comparison, row).effect / (2.0 * normal(3, row)))).unwrap();
    assert!((kept - 1.0).abs() < 0.05, "{kept}");
}

#[test]
fn a_noisy_sample_counts_for_less() {
    let table = table(2000, 8, |row, column| f64::from(column == 2) * 0.9 * normal(3, row));
    let comparison = compare(&table, &two_groups(4));
    let ratio = comparison.weights[0] / comparison.weights[2];
    assert!((6.0..14.0).contains(&ratio), "{ratio}");
    let small = comparison.contrasts[0].estimates().filter(|(_, own)| own.p < 0.05).count();
    assert!((70..130).contains(&small), "{small}");
}

#[test]
fn normalisation_is_unbiased_when_a_third_of_the_features_rise() {
    let offset = |column: usize| [0.5, -0.3, 0.0, 1.0, 0.2, -0.6, 0.1, 0.9][column];
    let table = table(3000, 8, |row, column| offset(column) + f64::from(row % 3 == 0 && column > 3));
    let unchanged = |comparison: &Comparison| {
        mean((0..3000).filter(|row| row % 3 > 0).map(|row| estimate(comparison, row).effect)).unwrap()
    };
    let bias = unchanged(&compare(&table, &two_groups(4)));
    // Medians would leave −0.14, and means −0.33.
    assert!(bias.abs() < 0.03, "{bias}");

    let settings = Settings::default().with_normalise(Normalise::None);
    let as_given = Comparison::fit(&table, &two_groups(4), &settings, &Control::default()).unwrap();
    assert!((unchanged(&as_given) + 0.15).abs() < 0.02 && as_given.offsets.is_none());

    let without_design = sample_offsets(&table, None).unwrap().unwrap();
    assert!((0..8).all(|column| (without_design[column] - offset(column) + 0.225).abs() < 0.03), "{without_design:?}");
}
