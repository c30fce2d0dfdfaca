//! Tables with many columns and many factors.

use crate::*;
use absentia_bayes::nalgebra::{DMatrix, DVector};

/// The table, and the covariance of its rows. The k-th of as many factors as columns has a variance of 0.2 / k.
fn slow_spectrum(rows: usize, columns: usize) -> (Matrix, DMatrix<f64>) {
    let rng = &mut random::rng(1, 1);
    let loadings = DMatrix::from_fn(columns, columns, |_, k| normal(rng) * (0.2 / (k + 1) as f64).sqrt());
    let whole = table(rows, 1, |_, rng| {
        let (level, signal) = (2.0 * normal(rng), &loadings * DVector::from_vec(normals(columns, rng)));
        signal.iter().map(|signal| level + signal + 0.3 * normal(rng)).collect()
    });
    (whole, (&loadings * loadings.transpose()).add_scalar(4.0) + DMatrix::identity(columns, columns) * 0.09)
}

#[test]
fn a_table_of_full_rank_is_filled_nearly_as_its_true_covariance_would() {
    let (whole, covariance) = slow_spectrum(800, 96);
    let masked = mask::at_random(&whole, 0.15, 1);
    let (precision, mut ideal) = (covariance.try_inverse().unwrap(), masked.table.clone());
    for row in ideal.values_mut().chunks_exact_mut(96) {
        let gaps = Vec::from_iter((0..96).filter(|&column| row[column].is_nan()));
        let (links, known) = (precision.select_rows(&gaps), row.iter().map(|x| if x.is_nan() { 0.0 } else { *x }));
        let means = -links.select_columns(&gaps).try_inverse().unwrap() * (links * DVector::from_iterator(96, known));
        gaps.iter().zip(&means).for_each(|(&column, &mean)| row[column] = mean);
    }
    let model = fit(&masked.table);
    assert!(model.rank() > 20 && model.full_covariance_weight() > 0.3);
    let (filled, errors) = model.fill_with_errors(&masked.table, Role::Fitted, &Control::default()).unwrap();
    let ratio = rmse(&filled, &masked.hidden) / rmse(&ideal, &masked.hidden);
    let covered =
        |&(at, truth): &(usize, f64)| f64::from((filled.values()[at] - truth).abs() < 1.96 * errors.values()[at]);
    let coverage = mean(masked.hidden.iter().map(covered));
    assert!(ratio < 1.09 && (0.935..0.965).contains(&coverage), "{ratio} {coverage}");

    let draw = &draws(&model, &masked.table, Role::Fitted, 1)[0];
    let spread = mean(
        masked.hidden.iter().map(|&(at, _)| ((draw.values()[at] - filled.values()[at]) / errors.values()[at]).powi(2)),
    );
    assert!((0.9..1.1).contains(&spread), "{spread}");
}

#[test]
fn a_wide_fit_is_reproducible_and_fills_rows_that_are_mostly_gaps() {
    let masked = mask::low_first(&slow_spectrum(640, 80).0, 0.25, 1);
    let model = fit(&masked.table);
    assert!(model.rank() > 20 && model.full_covariance_weight() > 0.0);
    let is_sparse = |at: usize| masked.table.row(at / 80).iter().filter(|value| value.is_nan()).count() > 60;
    let sparse = Vec::from_iter(masked.hidden.iter().copied().filter(|cell| is_sparse(cell.0)));
    let error = rmse(&fill(&model, &masked.table), &sparse);
    assert!(sparse.len() > 500 && error < 1.3, "{error}");
    let answers = |model: &Bayes| draws(model, &masked.table, Role::Fitted, 1).remove(0).into_values();
    absentia_numeric::contract::check_reproducible(|| fit(&masked.table), answers);
}

#[test]
fn many_sets_of_replicates_that_go_undetected_together_leave_little_bias() {
    let whole = table(500, 2, |_, rng| {
        let (level, sets) = (2.0 * normal(rng), normals(24, rng));
        (0..72).map(|sample| level + sets[sample / 3] + 0.15 * normal(rng)).collect()
    });
    let masked = mask::low_first(&whole, 0.2, 2);
    let filled = fill(&fit_with(&masked.table, &BayesSettings::default().with_factors_only(true)), &masked.table);
    let bias = mean(masked.hidden.iter().map(|&(at, truth)| filled.values()[at] - truth));
    assert!(bias.abs() < 0.06, "{bias}");
}

#[test]
fn the_covariance_tempers_sparse_rows_whose_features_have_limits_of_their_own() {
    let whole = table(900, 5, |_, rng| {
        let (level, sets) = (2.0 * normal(rng), normals(40, rng));
        (0..120).map(|sample| level + 0.7 * sets[sample / 3] + 0.25 * normal(rng)).collect()
    });
    let limits = table(900, 6, |_, rng| {
        let own = normal(rng) - 1.8;
        (0..120).map(|_| own + 0.7 * normal(rng)).collect()
    });
    let (mut masked, mut sparse) = (whole.clone(), Vec::new());
    for row in 0..900 {
        let gaps = Vec::from_iter((120 * row..120 * (row + 1)).filter(|&at| whole.values()[at] < limits.values()[at]));
        gaps.iter().for_each(|&at| masked.values_mut()[at] = f64::NAN);
        if (90..118).contains(&gaps.len()) {
            sparse.extend(gaps.into_iter().map(|at| (at, whole.values()[at])));
        }
    }
    let [usual, factors] = [false, true].map(|only| {
        rmse(&fill(&fit_with(&masked, &BayesSettings::default().with_factors_only(only)), &masked), &sparse)
    });
    assert!(usual < 0.95 * factors, "{usual} against {factors}");
}

#[test]
fn many_factors_are_found_in_a_table_that_is_mostly_gaps() {
    let loadings = table(120, 3, |_, rng| normals(25, rng));
    let whole = table(600, 4, |_, rng| {
        let factors = normals(25, rng);
        loadings.iter_rows().map(|own| absentia_numeric::kernels::dot(own, &factors) + normal(rng)).collect()
    });
    assert_eq!(fit(&mask::at_random(&whole, 0.65, 3).table).rank(), 25);
}
