use crate::people;
use absentia::ratings::*;
use absentia::{Control, Error};

fn fit(log: &Ratings, method: Method) -> Model {
    Model::fit(log, None, &FitOptions::default().with_method(method), &Control::default()).unwrap()
}

fn ids(names: &[&str]) -> Ids {
    let mut ids = Ids::default();
    names.iter().for_each(|name| drop(ids.intern(name)));
    ids
}

#[test]
fn predictions_keep_the_order_of_their_pairs() {
    let model = fit(&people().log, Method::Exposure);
    let recommender = model.recommender(None).unwrap();
    let (user_ids, item_ids) = (&ids(&["2", "stranger", "1"]), &ids(&["5", "novelty", "7"]));
    let pairs = Pairs { user_ids, item_ids, users: &[2, 0, 1, 2, 1], items: &[0, 1, 2, 2, 1] };
    let found = predict(&recommender, pairs, Setting::Chosen, true, &Control::default()).unwrap();
    assert_eq!(found.known, [Known::Both, Known::User, Known::Item, Known::Both, Known::None]);
    for at in 0..5 {
        let (user, item) = (recommender.user(user_ids.name(pairs.users[at])), item_ids.name(pairs.items[at]));
        assert_eq!(found.predictions[at], user.predict(item, Setting::Chosen));
        assert_eq!(found.probabilities[5 * at..][..5], user.probabilities(item, Setting::Chosen).unwrap());
    }
    let foreign = Pairs { user_ids: &ids(&["u1"]), item_ids: &ids(&["i1"]), users: &[0], items: &[0] };
    let found = predict(&recommender, foreign, Setting::Asked, false, &Control::default()).unwrap();
    assert!(found.known == [Known::None] && matches!(found.require_known(), Err(Error::Data(_))));
}

#[test]
fn one_five_star_rating_tops_nobodys_list_under_any_method() {
    let data = people();
    let log = Ratings::from_triples(data.log.triples().chain([("1", "obscure", 5.0)])).unwrap();
    for &method in Method::ALL {
        let model = fit(&log, method);
        let recommender = model.recommender(None).unwrap();
        let topped = log.users().iter().filter(|user| recommender.user(user).recommend(1)[0].item == "obscure").count();
        assert!(topped * 10 < log.users().len(), "{method}: {topped} lists");
    }
}

#[test]
fn a_stray_rating_and_a_survey_cut_from_the_log_are_refused() {
    let log = people().log;
    let refusal = |log: &Ratings, survey| {
        Model::fit(log, survey, &FitOptions::default(), &Control::default()).unwrap_err().to_string()
    };
    for stray in [55.0, -99.0] {
        let slipped = Ratings::from_triples(log.triples().chain([("ada", "tea", stray)])).unwrap();
        assert!(refusal(&slipped, None).contains(&format!("user `ada` gave item `tea` {stray}")));
    }
    let coded = [("ada", "tea", 97.0), ("bo", "tea", 98.0), ("cy", "tea", 99.0)];
    assert!(refusal(&Ratings::from_triples(log.triples().chain(coded)).unwrap(), None).contains("gave item `tea` 99"));
    assert!(refusal(&log, Some(&log.filter(|at, _| at % 20 == 0))).contains("not randomly assigned"));
}

#[test]
fn a_code_that_is_too_near_the_scale_to_refuse_is_named() {
    let log = people().log;
    let summary = |log: &Ratings| inspect(log, None, &Control::default()).unwrap().summary().concat();
    assert!(!summary(&log).contains("Warning"));
    for code in [9.0, -9.0] {
        let coded = Ratings::from_triples(log.triples().chain([("ada", "tea", code)])).unwrap();
        assert!(summary(&coded).contains(&format!("If {code} is a code")));
    }
}

#[test]
fn a_survey_is_uniform_over_the_unrated_pairs() {
    let log = Ratings::from_triples([
        ("a", "x", 1.0),
        ("a", "y", 2.0),
        ("a", "z", 2.0),
        ("b", "y", 1.0),
        ("c", "x", 3.0),
        ("c", "z", 3.0),
    ])
    .unwrap();
    let unrated = [("b", "x"), ("b", "z"), ("c", "y")];
    assert_eq!(SurveyPlan::draw(&log, 99, 0).unwrap().pairs, unrated);
    let draws: Vec<_> = (0..900).map(|seed| SurveyPlan::draw(&log, 1, seed).unwrap().pairs[0]).collect();
    assert!(unrated.iter().all(|pair| (250..350).contains(&draws.iter().filter(|drawn| *drawn == pair).count())));
}

#[test]
fn a_survey_promises_no_margin_from_a_log_without_spread() {
    let clicks = Ratings::from_clicks([("a", "x"), ("b", "y")]).unwrap();
    assert!(!SurveyPlan::draw(&clicks, 1, 0).unwrap().summary().concat().contains("±0 "));
}

#[test]
fn every_method_can_be_cancelled_and_refuses_what_it_lacks() {
    let (log, control) = (people().log, Control::default());
    let lacking = FitOptions::default().with_method(Method::Mf).with_classes(3);
    assert!(matches!(Model::fit(&log, None, &lacking, &control), Err(Error::Usage(_))));
    control.cancel();
    for &method in Method::ALL {
        let outcome = Model::fit(&log, None, &FitOptions::default().with_method(method), &control);
        assert!(matches!(outcome, Err(Error::Cancelled)), "{method}");
    }
}
