//! What every imputer promises, and the refusals.

use crate::{METHODS, fit, low_rank, normal, settings};
use absentia_twoway::nalgebra::DMatrix;
use absentia_twoway::{Control, Error, Estimator, Imputer, Method, StopReason, TwoWay, TwoWaySettings};

#[test]
fn every_method_keeps_the_imputer_contract() {
    for method in METHODS {
        for (estimator, mean) in [(Estimator::Variational, None), (Estimator::Point, Some(false))] {
            let settings = TwoWaySettings::default().with_method(method).with_estimator(estimator).with_mean(mean);
            absentia_matrix::contract::check(|table| TwoWay::fit(table, &settings, &Control::default()).unwrap());
        }
    }
}

#[test]
fn a_table_of_several_blocks_gives_the_same_model_on_any_threads() {
    let table = low_rank(12_000, 24, 2, 1) + normal(12_000, 24, 2);
    let settings = settings(Method::TwoWay, 2).with_max_iter(8);
    let [one, two, five] = [1, 2, 5].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
        pool.unwrap().install(|| fit(&table, &settings))
    });
    assert!(one == two && one == five);
}

#[test]
fn a_tolerance_of_zero_runs_every_iteration() {
    for method in METHODS {
        let settings = settings(method, 1).with_tol(0.0).with_max_iter(77);
        let model = fit(&normal(9, 5, 1), &settings);
        assert_eq!(model.trace().objective.len(), 77);
        assert_eq!(model.trace().stop, StopReason::MaxIterations);
    }
}

#[test]
fn bad_input_is_refused_with_its_cause() {
    let refusal = |table: &DMatrix<f64>, settings: TwoWaySettings| {
        let result = TwoWay::fit_dense(table, &settings, &Control::default());
        result.unwrap_err().to_string()
    };
    let (table, usual) = (normal(9, 5, 1), TwoWaySettings::default);
    for rank in [0, 6, usize::MAX] {
        assert!(refusal(&table, settings(Method::Fa, rank)).contains("from 1 to 5"));
    }
    let (tol, max_iter) = (Some(f64::NAN), Some(0));
    assert!(refusal(&table, usual().with_tol(tol)).contains("tol"));
    assert!(refusal(&table, usual().with_max_iter(max_iter)).contains("max_iter"));
    assert!(refusal(&(&table * f64::NAN), usual()).contains("no observed values"));
    assert!(refusal(&DMatrix::zeros(0, 3), usual()).contains("no observed values"));
    assert!(refusal(&(table * f64::INFINITY), usual()).contains("row 1, column 1"));
}

#[test]
fn a_fit_can_be_cancelled() {
    let control = Control::default();
    control.cancel();
    for method in METHODS {
        let result = TwoWay::fit_dense(&normal(9, 5, 1), &settings(method, 2), &control);
        assert!(matches!(result, Err(Error::Cancelled(_))));
    }
}

#[test]
fn a_model_with_impossible_numbers_does_not_load() {
    let saved = serde_json::to_value(fit(&normal(9, 5, 1), &settings(Method::TwoWay, 2))).unwrap();
    assert!(serde_json::from_value::<TwoWay>(saved.clone()).is_ok());
    for (path, number) in [("/rank", 3), ("/scale", 0), ("/rows/variances/0", -1)] {
        let mut damaged = saved.clone();
        *damaged.pointer_mut(path).unwrap() = number.into();
        assert!(serde_json::from_value::<TwoWay>(damaged).is_err(), "{path}");
    }
}
