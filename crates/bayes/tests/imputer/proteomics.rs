//! A two-group study with a detection limit.

use crate::*;
use absentia_bayes::{Detection, LowFill, LowValue, Missing};
use absentia_numeric::stats::mean_variance;

const PROTEINS: usize = 2000;
const GROUP: usize = 5;
const CURVE: Detection = Detection { midpoint: 22.0, width: 0.6, random_loss: 0.04 };

/// The true fold change of a protein, in logs: a tenth go up and a tenth go down.
fn change(protein: usize) -> f64 {
    [2.0, -2.0].get(protein % 10).copied().unwrap_or(0.0)
}

/// Proteins seen at least twice, with their true fold changes.
fn study(seed: u64) -> (Masked, Vec<f64>) {
    let (mut rng, mut values, mut hidden, mut changes) = (random::rng(seed, 0), Vec::new(), Vec::new(), Vec::new());
    for protein in 0..PROTEINS {
        let (level, noise) = (24.0 + 2.0 * normal(&mut rng), 0.35 * (0.25 * normal(&mut rng)).exp());
        let cell = |sample: usize| {
            let value = level + change(protein) * (sample / GROUP) as f64 + noise * normal(&mut rng);
            (value, rng.random_bool(CURVE.probability(value)))
        };
        let cells: Vec<_> = (0..2 * GROUP).map(cell).collect();
        if cells.iter().filter(|cell| cell.1).count() >= 2 {
            changes.push(change(protein));
            for (value, seen) in cells {
                hidden.extend((!seen).then_some((values.len(), value)));
                values.push(if seen { value } else { f64::NAN });
            }
        }
    }
    let table = Matrix::new(changes.len(), 2 * GROUP, values).unwrap();
    (Masked { table, hidden }, changes)
}

/// The difference of the groups' means and its squared standard error, if both groups have values.
fn contrast(row: &[f64]) -> Option<(f64, f64)> {
    let [first, second] = [&row[..GROUP], &row[GROUP..]].map(|group| mean_variance(group.iter().copied()));
    Some((second?.0 - first?.0, (first?.1 + second?.1) / (GROUP - 1) as f64))
}

/// Whether a t-test over the tables, pooled by Rubin's rules, rejects at 5%.
/// Its degrees of freedom are Barnard and Rubin's.
fn discovered(tables: &[Matrix], row: usize) -> bool {
    let contrasts: Vec<_> = tables.iter().map(|table| contrast(table.row(row)).unwrap()).collect();
    let (estimate, between) = mean_variance(contrasts.iter().map(|own| own.0)).unwrap();
    let count = tables.len() as f64;
    let added = between * (count + 1.0) / (count - 1.0).max(1.0);
    let variance = mean(contrasts.iter().map(|own| own.1)) + added;
    let (lost, complete) = (added / variance, (2 * GROUP - 2) as f64);
    let dof = match tables.len() {
        1 => complete,
        _ => 1.0 / (lost * lost / (count - 1.0) + (complete + 3.0) / (complete + 1.0) / complete / (1.0 - lost)),
    };
    // The Cornish-Fisher series for the 97.5% point of t.
    let critical = [1.589, 2.556, 2.823, 2.372, 1.96].iter().fold(0.0, |sum, term| sum / dof + term);
    estimate.abs() > critical * variance.sqrt()
}

/// Checks that `model` has a small part of the bias of one that takes the gaps to be random.
fn assert_unbiased(model: &Bayes, masked: &Masked) {
    let blind = fit_with(&masked.table, &BayesSettings::default().with_missing(Missing::Random));
    assert!(blind.detection().is_none());
    let [ours, blind] = [model, &blind].map(|model| {
        let filled = fill(model, &masked.table);
        mean(masked.hidden.iter().map(|&(at, truth)| filled.values()[at] - truth))
    });
    assert!(ours.abs() < 0.3 * blind, "{ours} against {blind}");
}

#[test]
fn the_curve_is_recovered_and_removes_the_bias() {
    let (masked, _) = study(1);
    let model = fit(&masked.table);
    let found = model.detection().unwrap();
    assert!((found.midpoint - CURVE.midpoint).abs() < 0.3, "{found:?}");
    assert!((found.width / CURVE.width - 1.0).abs() < 0.3, "{found:?}");
    assert!((found.random_loss - CURVE.random_loss).abs() < 0.015, "{found:?}");
    assert_unbiased(&model, &masked);
}

#[test]
fn random_gaps_get_no_curve() {
    assert!((0..8).all(|seed| fit(&expression(300, 8, seed).table).detection().is_none()));
}

#[test]
fn absence_from_a_group_means_low_and_a_chance_gap_means_nothing() {
    let (mut masked, _) = study(2);
    let gap = f64::NAN;
    let faint = [23.4, 23.0, 23.6, 23.1, 23.3, gap, gap, gap, gap, gap];
    let unlucky = [27.2, 26.8, 27.1, 26.9, 27.0, gap, 27.1, gap, 26.9, gap];
    masked.table.values_mut()[..20].copy_from_slice(&[faint, unlucky].concat());
    let filled = fill(&fit(&masked.table), &masked.table);
    let [faint, unlucky] = [0, 1].map(|row| contrast(filled.row(row)).unwrap().0);
    assert!(faint < -1.3 && unlucky.abs() < 0.1, "{faint} and {unlucky}");
}

#[test]
fn fold_changes_are_less_biased_and_false_discoveries_fewer() {
    let (Masked { table, .. }, changes) = study(3);
    let model = fit(&table);
    let gappy = |row: &usize| table.row(*row).iter().any(|value| value.is_nan());
    let (changed, unchanged): (Vec<usize>, Vec<usize>) =
        (0..table.rows()).filter(gappy).partition(|&row| changes[row] != 0.0);

    // How far fold changes fall short, over the proteins that can be compared without imputing.
    let comparable = || changed.iter().filter(|&&row| contrast(table.row(row)).is_some());
    let shortfall =
        |of: &Matrix| mean(comparable().map(|&row| 2.0 - contrast(of.row(row)).unwrap().0 * changes[row].signum()));
    let (ours, without) = (shortfall(&fill(&model, &table)), shortfall(&table));
    assert!(ours.abs() < 0.7 * without, "{ours} against {without}");

    let found = |tables: &[Matrix], rows: &[usize]| rows.iter().filter(|&&row| discovered(tables, row)).count();
    let down_shifted = LowFill::fit(&table, LowValue::DownShifted, true, 1).unwrap();
    let (drawn, shifted) = (
        draws(&model, &table, Role::Fitted, 20),
        [down_shifted.fill(&table, Role::Fitted, &Control::default()).unwrap()],
    );
    let [false_ones, true_ones] = [&unchanged, &changed].map(|rows| (found(&drawn, rows), found(&shifted, rows)));
    assert!(false_ones.0 < false_ones.1 && false_ones.0 * 20 < unchanged.len());
    assert!(true_ones.0 > true_ones.1);
}

#[test]
fn with_many_samples_the_limit_may_be_shared_or_each_features_own() {
    let mut rng = random::rng(4, 1);
    let (levels, batches) = (normals(40, &mut rng), normals(300, &mut rng));
    let whole =
        table(40, 4, |row, rng| batches.iter().map(|batch| 1.5 * levels[row] + batch + 0.6 * normal(rng)).collect());
    for own in [false, true] {
        let below = |&at: &usize| whole.values()[at] < if own { 1.5 * levels[at / 300] - 1.0 } else { -2.0 };
        let hidden = Vec::from_iter((0..40 * 300).filter(below).map(|at| (at, whole.values()[at])));
        let mut input = whole.clone();
        hidden.iter().for_each(|cell| input.values_mut()[cell.0] = f64::NAN);
        let model = fit(&input);
        assert!(model.detection().is_some() && model.has_limit_by_feature() == own);
        assert_unbiased(&model, &Masked { table: input, hidden });
    }
}
