//! Other scales, odd logs and surveys, and settings.

use crate::{fit, mf, mse};
use absentia_eval::simulate::RatingsSimulation;
use absentia_exposure::{Control, Error, Exposure, ExposureSettings, RatingModel, Ratings, Recommender, Setting};
use absentia_numeric::random::uniform_at;
use absentia_ratings::{contract, split};

/// A tenth of the cells at random, with opinions from about −2 to 2 that `rate` puts on a scale.
fn random_cells(users: u64, items: u64, rate: impl Fn(f64) -> f64) -> Ratings {
    let draw = |stream, at| 2.0 * uniform_at(stream, at) - 1.0;
    let cells = (0..users * items).filter(|&cell| uniform_at(0, cell) < 0.1);
    Ratings::from_triples(cells.map(|cell| {
        let (user, item) = (cell / items, cell % items);
        let opinion = 0.5 * (draw(1, user) + draw(2, item)) + draw(3, user) * draw(4, item) + 0.2 * draw(5, cell);
        (format!("u{user}"), format!("i{item}"), rate(opinion))
    }))
    .unwrap()
}

fn stars(opinion: f64) -> f64 {
    (3.0 + 1.5 * opinion).round().clamp(1.0, 5.0)
}

#[test]
fn keeps_the_contract() {
    contract::check(|log| fit(log, None));
}

#[test]
fn keeps_the_contract_with_a_survey() {
    contract::check(|log| {
        let (_, item, value) = log.triples().next().unwrap();
        let strangers = [("a stranger", item, value), ("u0", "a novelty", value)];
        let answers = log
            .triples()
            .step_by(7)
            .zip(log.items().iter().cycle())
            .map(|((user, _, value), item)| (user, item, value));
        fit(log, Some(&Ratings::from_triples(answers.chain(strangers)).unwrap()))
    });
}

#[test]
fn matches_matrix_factorisation_on_any_scale() {
    let scales: [fn(f64) -> f64; 4] =
        [|x| f64::from(x > 0.0), |x| (5.0 * x).round().clamp(-10.0, 10.0), |x| 1e4 * x, |x| (2.0 * x).exp()];
    for rate in scales {
        let split = split::random(&random_cells(3500, 400, rate), 0.1, 0);
        let (model, plain) = (fit(&split.train, None), mse(&mf(&split.train), &split.test, Setting::Asked));
        for setting in [Setting::Asked, Setting::Chosen] {
            let ratio = mse(&model, &split.test, setting) / plain;
            assert!(ratio < 1.02, "{}, {setting:?}: {ratio}", split.train.scale());
        }
    }
}

#[test]
fn a_survey_supplies_a_value_that_the_log_lacks() {
    let log = random_cells(200, 60, |_| 1.0);
    let answers = (0..200).map(|user| (format!("u{user}"), format!("i{}", user % 59), f64::from(user % 4 == 0)));
    let model = fit(&log, Some(&Ratings::from_triples(answers).unwrap()));
    let user = Recommender::new(&model).user("a stranger");
    let [asked, chosen] =
        [Setting::Asked, Setting::Chosen].map(|setting| user.probabilities("i7", setting).unwrap()[1]);
    assert!((asked - 0.25).abs() < 0.12 && chosen > 0.98, "{asked}, {chosen}");
}

#[test]
fn a_users_own_answers_count() {
    let log = random_cells(100, 100, stars);
    let cells = (0..100).flat_map(|user| (0..12).map(move |k| (user, (user + 7 * k) % 100)));
    let answers =
        cells.map(|(user, item)| (format!("u{user}"), format!("i{item}"), f64::from(2 + user % 2 + item % 3 / 2)));
    let model = fit(&log, Some(&Ratings::from_triples(answers).unwrap()));
    let mean = |user: usize| {
        Recommender::new(&model).user(format!("u{user}")).predict("i0", Setting::Asked).estimate.unwrap().mean
    };
    let gap = (0..50).map(|pair| mean(2 * pair + 1) - mean(2 * pair)).sum::<f64>() / 50.0;
    assert!(gap > 0.4, "{gap}");
}

#[test]
fn one_five_star_rating_does_not_top_a_list() {
    let log = random_cells(200, 150, stars);
    let model = fit(&Ratings::from_triples(log.triples().chain([("u0", "a hit", 5.0)])).unwrap(), None);
    for user in log.users().iter().chain(["a stranger"]) {
        assert_ne!(Recommender::new(&model).user(user).recommend(1)[0].item, "a hit", "{user}");
    }
}

#[test]
fn a_batch_gives_each_user_their_own_scores() {
    let model = fit(&random_cells(40, 300, stars), None);
    let items = model.log().items().len();
    let (mut batch, mut alone) = (vec![0.0; 3 * items], vec![0.0; items]);
    for setting in [Setting::Asked, Setting::Chosen] {
        model.score_users(&[9, 0, 4], setting, &mut batch);
        model.known_user(4).score_all(setting, &mut alone);
        assert_eq!(batch[2 * items..], alone);
    }
}

#[test]
fn asked_takes_the_shown_selection_off_chosen() {
    let data = RatingsSimulation::default().with_users(600).with_items(100).with_ratings(9000).run().unwrap();
    for survey in [None, Some(&data.survey)] {
        let model = fit(&data.log, survey);
        let saved = serde_json::to_value(&model).unwrap();
        let [asked, chosen] = ["asked", "chosen"].map(|setting| saved["predictor"][setting].as_array().unwrap());
        for ((asked, chosen), log_odds) in asked.iter().zip(chosen).rev().zip(model.selection().log_odds().iter().rev())
        {
            assert!((chosen.as_f64().unwrap() - asked.as_f64().unwrap() - log_odds).abs() < 1e-4);
        }
    }
}

#[test]
fn settings_are_followed_or_refused() {
    let (log, control, usual) = (random_cells(40, 40, stars), Control::default(), ExposureSettings::default);
    let fit = |log: &Ratings, settings| Exposure::fit(log, None, &settings, &control);
    let model =
        fit(&log, ExposureSettings::default().with_rank(2).with_max_iter(7).with_tol(0.0).with_seed(1)).unwrap();
    assert!(model.rank() <= 2 && model.trace().objective.len() == 7);
    assert!(model.trace().stop == absentia_exposure::StopReason::MaxIterations && !model.stages()[0].converged);
    for settings in [usual().with_rank(usize::MAX), usual().with_max_iter(0), usual().with_tol(f64::NAN)] {
        assert!(matches!(fit(&log, settings), Err(Error::Factors(_))));
    }
    assert!(fit(&log.filter(|_, _| false), usual()).is_err());
    control.cancel();
    assert_eq!(fit(&log, usual()).err(), Some(Error::Cancelled));
}
