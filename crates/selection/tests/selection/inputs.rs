//! Awkward inputs, saving and errors.

use crate::world::{FLAT, RISING, World};
use crate::{correct, fit};
use absentia_numeric::contract::check_reproducible;
use absentia_numeric::random::uniform_at;
use absentia_selection::{Control, Correction, Eligible, Error, Ratings, Selection, Shape, Source, Summary};

#[test]
fn awkward_logs_get_finite_answers_on_the_scale() {
    let dense = |rate: fn(u32) -> f64| (0..900).map(|n| (n / 30, n % 30, rate(n))).collect();
    let logs: [Vec<_>; 7] = [
        vec![(0, 0, 3.0)],
        (0..50).map(|user| (user, 0, f64::from(user % 5))).collect(),
        (0..50).map(|item| (0, item, f64::from(item % 2))).collect(),
        dense(|_| 5.0),
        dense(|n| f64::from(n * n % 7)),
        dense(|n| f64::from(n == 77)),
        dense(|n| (20.0 * uniform_at(1, n.into())).exp()),
    ];
    for triples in logs {
        let whole = Ratings::from_triples(triples).unwrap();
        for log in [whole.filter(|_, _| false), whole.filter(|at, _| uniform_at(0, at as u64) < 0.5), whole] {
            let correction = correct(&log, None, None);
            let (selection, scale) = (correction.selection(), log.scale().min() - 1e-9..=log.scale().max() + 1e-6);
            assert!(selection.odds_ratio() < 1.25 && selection.unrated_mean_error().is_finite(), "{selection:?}");
            assert!((selection.unrated_shares().iter().sum::<f64>() - 1.0).abs() < 1e-9);
            assert!(selection.observe_probabilities().iter().all(|p| (0.0..=1.0).contains(p)));
            assert!(correction.propensities().iter().all(|&p| p > 0.0 && p <= 1.0));
            for average in correction.averages() {
                assert!(scale.contains(&average.mean), "{average:?}");
                assert!(average.interval.is_none_or(|interval| interval.low <= interval.high), "{average:?}");
            }
        }
    }
}

#[test]
fn a_survey_may_widen_the_scale() {
    let log = Ratings::from_triples((0..300).map(|user| (user, user % 20, 1.0))).unwrap();
    let asked = Ratings::from_triples((300..400).map(|user| (user, user % 20, f64::from(user % 4 == 0)))).unwrap();
    let selection = fit(&log, Some(&asked));
    assert_eq!((selection.levels(), selection.shape()), (&[0.0, 1.0][..], Shape::Rising));
}

#[test]
fn the_estimate_is_reproducible_and_survives_saving() {
    let data = World { users: 500, ..World::catalogue(0, RISING) }.run();
    let answers = data.survey(100, 0);
    check_reproducible(|| fit(&data.log, Some(&answers)), |selection| (selection.shape(), selection.clone()));
}

#[test]
fn a_summary_keeps_its_numbers_and_what_its_survey_taught() {
    let data = World::one_answer_each(1, RISING).run();
    let original = fit(&data.log, Some(&data.survey(300, 0)));
    let summary = Summary {
        log_odds: original.log_odds().to_vec(),
        log_odds_errors: original.log_odds_errors().to_vec(),
        observe_probabilities: original.observe_probabilities().to_vec(),
        unrated_shares: original.unrated_shares().to_vec(),
        unrated_mean: original.unrated_mean(),
        unrated_mean_error: original.unrated_mean_error(),
        significant: true,
        source: Source::Survey,
        answers: original.answers(),
    };
    let restored = Selection::from_summary(summary.clone(), &data.log).unwrap();
    assert_eq!((restored.log_odds(), restored.shape()), (original.log_odds(), Shape::Rising));
    let correction = Correction::refit(&data.log, &restored, Some(&data.eligible()), &Control::default()).unwrap();
    let found = data.accuracy(&correction.averages());
    assert!(found.ratio < 0.5 && found.misses < 0.12, "{found:?}");
    assert_eq!(Selection::from_summary(Summary { log_odds: vec![0.0], ..summary }, &data.log), Err(Error::OtherLog));
}

#[test]
fn what_belongs_to_another_log_and_cancellation_are_errors() {
    let data = World { users: 200, ..World::catalogue(2, FLAT) }.run();
    let (other, control) = (Ratings::from_triples([("u", "i", 1.0)]).unwrap(), Control::default());
    assert!(matches!(Selection::fit(&other, Some(&data.survey(50, 0)), &control), Err(Error::Ratings(_))));
    assert!(matches!(Correction::fit(&other, None, Some(&data.eligible()), &control), Err(Error::Ratings(_))));
    assert!(matches!(Correction::refit(&other, &fit(&data.log, None), None, &control), Err(Error::OtherLog)));
    assert!(matches!(Eligible::from_pairs([("u", "i"); 0]), Err(Error::NoneEligible)));
    control.cancel();
    assert_eq!(Selection::fit(&data.log, None, &control), Err(Error::Cancelled));
}
