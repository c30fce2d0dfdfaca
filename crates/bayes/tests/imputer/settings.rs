use crate::*;
use absentia_bayes::{Error, Missing, StopReason};

proptest::proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn the_bound_never_falls(rows in 5..200usize, columns in 2..16usize, rank in proptest::option::of(0..3usize), seed in 0..1000u64) {
        let settings = BayesSettings::default().with_missing(Missing::Random).with_rank(rank).with_restarts(2).with_max_iter(15).with_tol(0.0).with_seed(seed);
        let model = fit_with(&expression(rows, columns, seed).table, &settings);
        let trace = model.trace();
        assert_eq!((trace.objective.len(), trace.stop), (15, StopReason::MaxIterations));
        // The allowance is the rounding of single precision.
        assert!(trace.objective.windows(2).all(|pair| pair[1] > pair[0] - 2e-5), "{trace:?}");
    }
}

#[test]
fn the_bound_rises_and_the_fit_converges() {
    let model = fit(&expression(500, 10, 1).table);
    let trace = model.trace();
    assert_eq!(trace.stop, StopReason::Converged);
    assert!(trace.objective[0] + 1e-3 < *trace.objective.last().unwrap());
}

#[test]
fn a_given_rank_is_used_as_given() {
    let masked = expression(400, 12, 2);
    let errors = [0, 1, 3, 12].map(|rank| {
        let model = fit_with(&masked.table, &BayesSettings::default().with_rank(rank));
        assert_eq!((model.rank(), model.clusters(), model.full_covariance_weight()), (rank, 1, 0.0));
        rmse(&fill(&model, &masked.table), &masked.hidden)
    });
    assert!(errors[0] > errors[1] && errors[1] > 1.2 * errors[2] && errors[3] < 1.1 * errors[2], "{errors:?}");
}

#[test]
fn bad_settings_empty_tables_and_cancelling_are_errors() {
    let (table, control, usual) = (expression(30, 4, 3).table, Control::default(), BayesSettings::default());
    let refusal = |settings| Bayes::fit(&table, &settings, &control).unwrap_err();
    assert_eq!(refusal(usual.clone().with_rank(5)).to_string(), "rank must be from 0 to 4, not 5");
    for settings in
        [usual.clone().with_restarts(usize::MAX), usual.clone().with_max_iter(0), usual.clone().with_tol(f64::NAN)]
    {
        assert!(matches!(refusal(settings), Error::Setting(_)));
    }
    assert_eq!(Bayes::fit(&table.map(|_| f64::NAN), &usual, &control).unwrap_err(), Error::Empty);
    control.cancel();
    assert!(matches!(refusal(usual.clone()), Error::Cancelled(_)));
}
