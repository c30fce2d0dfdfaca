//! Weighted low-rank approximation against the cases that have a closed form.

use crate::{low_rank, normal, truncated};
use absentia_twoway::nalgebra::DMatrix;
use absentia_twoway::{Control, Error, WeightedLowRank, WeightedSettings};

fn fit(values: &DMatrix<f64>, weights: &DMatrix<f64>, penalty: f64) -> Result<WeightedLowRank, Error> {
    let settings = WeightedSettings::default().with_penalty(penalty).with_tol(1e-13);
    WeightedLowRank::fit(values, weights, 2, &settings, &Control::default())
}

#[test]
fn weights_of_rank_one_give_a_rescaled_svd() {
    for (rows, columns) in [(90, 14), (14, 90)] {
        let values = (low_rank(rows, columns, 2, 1) + normal(rows, columns, 2)) * 50.0;
        let roots = DMatrix::from_fn(rows, columns, |i, j| ((1 + i % 4) * (1 + j % 3)) as f64);
        let weights = roots.component_mul(&roots);
        let model = fit(&values, &weights, 0.0).unwrap();
        let exact = truncated(&values.component_mul(&roots), 2).component_div(&roots);
        assert!((model.reconstruction() - &exact).amax() < 0.01);
        let least = (values - exact).component_mul(&roots).norm_squared();
        assert!((model.trace().objective.last().unwrap() / least - 1.0).abs() < 1e-8);
    }
}

#[test]
fn a_penalty_lowers_each_singular_value_by_itself_over_the_weight() {
    let values = low_rank(40, 12, 2, 3) * 7.0;
    let model = fit(&values, &DMatrix::repeat(40, 12, 4.0), 20.0).unwrap();
    let (given, found) = (values.singular_values(), model.reconstruction().singular_values());
    assert!((0..2).all(|k| (given[k] - 5.0 - found[k]).abs() < 1e-4));
}

#[test]
fn cells_without_weight_are_completed_whatever_they_hold() {
    let signal = low_rank(60, 20, 2, 4);
    let weights = normal(60, 20, 5).map(|z| if z < -0.5 { 0.0 } else { z.exp() });
    let values = signal.zip_map(&weights, |y, w| if w > 0.0 { y } else { f64::INFINITY });
    let model = fit(&values, &weights, 0.0).unwrap();
    assert!((model.reconstruction() - signal).amax() < 1e-6);
    let json = serde_json::to_string(&model).unwrap();
    assert_eq!(serde_json::from_str::<WeightedLowRank>(&json).unwrap(), model);
}

#[test]
fn extreme_tables_give_finite_factors() {
    let weights = normal(8, 5, 6).map_with_location(|row, _, z| row as f64 * (9.0 * z).exp());
    for size in [0.0, 1e-200, 1.0, 1e90] {
        for penalty in [0.0, 1e300] {
            let model = fit(&(normal(8, 5, 7) * size), &weights, penalty).unwrap();
            assert!(model.reconstruction().iter().all(|value| value.is_finite()));
        }
    }
}

#[test]
fn unsuitable_weights_are_refused() {
    let values = normal(6, 4, 8);
    for (columns, weight) in [(3, 1.0), (4, -1.0), (4, f64::NAN)] {
        let result = fit(&values, &DMatrix::repeat(6, columns, weight), 0.0);
        assert!(matches!(result, Err(Error::Weights(_))));
    }
    let result = fit(&values, &DMatrix::zeros(6, 4), 0.0);
    assert!(matches!(result, Err(Error::Table(_))));
}
