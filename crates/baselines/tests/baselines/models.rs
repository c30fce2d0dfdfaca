//! Each model as a user meets it.

use crate::{mf, rmse, score, simulated};
use absentia_baselines::Unrated;
use absentia_baselines::{
    Biases, BiasesSettings, Constant, Control, Error, Mf, MfSettings, Popularity, RatingModel, Ratings, Recommender,
    Setting,
};
use absentia_ratings::{contract, split};

fn biases(log: &Ratings, settings: &BiasesSettings) -> Biases {
    Biases::fit(log, settings, &Control::default()).unwrap()
}

#[test]
fn every_model_keeps_the_contract() {
    contract::check(|log| Constant::fit(log).unwrap());
    contract::check(|log| Popularity::fit(log).unwrap());
    contract::check(|log| biases(log, &BiasesSettings::default()));
    let unrated = Some(Unrated { weight: 0.05, value: 0.0 });
    for (biases, penalty, unrated) in [
        (true, None, None),
        (false, None, None),
        (false, Some(0.1), None),
        (true, Some(0.0), None),
        (true, None, unrated),
    ] {
        contract::check(|log| {
            mf(log, &MfSettings::default().with_biases(biases).with_penalty(penalty).with_unrated(unrated).with_rank(5))
        });
    }
}

#[test]
fn the_simple_models_match_hand_work() {
    let log = Ratings::from_triples([("a", "x", 1.0), ("a", "y", 5.0), ("b", "y", 5.0), ("c", "y", 5.0)]).unwrap();
    let constant = Constant::fit(&log).unwrap();
    let user = Recommender::new(&constant).user("b");
    let estimate = user.predict("x", Setting::Asked).estimate.unwrap();
    assert_eq!((estimate.mean, estimate.median), (4.0, 5.0));
    assert_eq!(user.probabilities("x", Setting::Asked).unwrap(), [0.3, 0.7]);
    let popularity = Popularity::fit(&log).unwrap();
    assert_eq!([score(&popularity, 1, 0), score(&popularity, 1, 1)], [1.0, 3.0]);

    // Two ratings that share nothing: each side takes 1 / (2 + λ) of the distance from the mean.
    let apart = Ratings::from_triples([("a", "x", 1.0), ("b", "y", 5.0)]).unwrap();
    let model = biases(&apart, &BiasesSettings::default().with_penalty(2.0).with_tol(0.0).with_max_iter(None));
    assert!((model.user_biases()[0] + 0.5).abs() < 1e-6 && (model.item_biases()[1] - 0.5).abs() < 1e-6);
}

#[test]
fn learned_bias_penalties_are_the_ratios_of_the_variances() {
    let log = simulated(800, 600, 0.04, 0);
    let [users, items] = biases(&log, &BiasesSettings::default()).penalties();
    assert!((users / 0.25 - 1.0).abs() < 0.2 && (items / 4.0 - 1.0).abs() < 0.2, "{users}, {items}");
}

#[test]
fn learned_penalties_find_the_rank_and_match_the_best_given_one() {
    let split = split::random(&simulated(600, 200, 0.2, 3), 0.1, 1);
    let learned = mf(&split.train, &MfSettings::default());
    assert_eq!(learned.rank(), 3);
    let error = rmse(&learned, &split.test);
    assert!(error < 0.34, "{error}");
    for penalty in [0.3, 1.0, 3.0, 10.0] {
        let given = mf(&split.train, &MfSettings::default().with_penalty(penalty));
        assert!(error < rmse(&given, &split.test), "{penalty}");
    }
    let plain = mf(&split.train, &MfSettings::default().with_biases(false));
    assert!(rmse(&plain, &split.test) < 0.38);
}

#[test]
fn a_given_penalty_is_in_the_units_of_the_ratings() {
    // (r − pq)² + λ(p² + q²) is least at pq = r − λ.
    let log = Ratings::from_triples([("a", "x", 5.0)]).unwrap();
    let settings =
        MfSettings::default().with_biases(false).with_rank(1).with_penalty(1.5).with_tol(0.0).with_max_iter(40);
    let model = mf(&log, &settings);
    assert!((score(&model, 0, 0) - 3.5).abs() < 1e-3);
    assert_eq!(model.trace().objective.len(), 40);
}

#[test]
fn a_rating_of_no_weight_has_no_say() {
    let log = simulated(200, 80, 0.4, 2);
    let spoilt =
        log.triples().enumerate().map(|(at, (user, item, value))| (user, item, if at % 4 == 0 { 9.0 } else { value }));
    let spoilt = Ratings::from_triples(spoilt).unwrap();
    let weights: Vec<f32> = spoilt.iter().map(|rating| if rating.value == 9.0 { 0.0 } else { 50.0 }).collect();
    let model = Mf::fit_weighted(&spoilt, Some(&weights), &MfSettings::default(), &Control::default()).unwrap();
    assert!(rmse(&model, &log.filter(|at, _| at % 4 == 0)) < 0.4);
}

#[test]
fn bad_settings_and_cancellation_are_errors() {
    let (log, usual, control) = (simulated(9, 9, 0.5, 1), MfSettings::default, Control::default());
    for settings in [
        usual().with_rank(usize::MAX),
        usual().with_rank(0).with_biases(false),
        usual().with_penalty(f64::NAN),
        usual().with_max_iter(0),
        usual().with_unrated(Unrated { weight: -1.0, value: 0.0 }),
    ] {
        assert!(matches!(Mf::fit(&log, &settings, &control), Err(Error::Setting(_))), "{settings:?}");
    }
    assert!(matches!(Mf::fit_weighted(&log, Some(&[1.0]), &usual(), &control), Err(Error::Setting(_))));
    assert_eq!(Mf::fit(&log.filter(|_, _| false), &usual(), &control).err(), Some(Error::Empty));
    control.cancel();
    assert_eq!(Mf::fit(&log, &usual(), &control).err(), Some(Error::Cancelled));
}
