use crate::{measurements, people};
use absentia::ratings::{
    self, EvaluateOptions, Evaluation, Figures, Group, Method, Ratings, RatingsBuilder, SplitKind,
};
use absentia::{Control, matrix};
use absentia_ratings::split;

fn compare(log: &Ratings, survey: Option<&Ratings>, test: Option<&Ratings>, split: SplitKind) -> Evaluation {
    ratings::evaluate(log, survey, test, &EvaluateOptions::default().with_split(split), &Control::default()).unwrap()
}

/// `ratings` with `value` in each pair that `pairs` has, and a time on each.
fn overwritten(ratings: &Ratings, pairs: &Ratings, value: f64) -> Ratings {
    let changed: std::collections::HashSet<_> = pairs.triples().map(|(user, item, _)| (user, item)).collect();
    let mut builder = RatingsBuilder::default();
    for (user, item, old) in ratings.triples() {
        let time = user.parse::<i64>().unwrap() * item.parse::<i64>().unwrap() % 101;
        builder.push(user, item, if changed.contains(&(user, item)) { value } else { old }, Some(time)).unwrap();
    }
    builder.build().unwrap()
}

/// If no prediction moves when `changed` scored ratings are set to 1, 3 and 5, the total squared error
/// is a parabola in that value, whose second difference is exactly 8 for each of them.
fn assert_blind(runs: [Evaluation; 3], changed: usize, set: fn(&ratings::Scores) -> Option<&Figures>) {
    for &method in Method::ALL.iter().filter(|method| !matches!(method, Method::Popularity | Method::RecentPopularity))
    {
        let [low, middle, high] = runs.each_ref().map(|run| {
            let figures = run.results.iter().filter(|scores| scores.method == method).filter_map(set);
            figures.map(|figures| figures.mse.unwrap().interval.value * figures.ratings as f64).sum::<f64>()
        });
        let curvature = low - 2.0 * middle + high;
        assert!((curvature - 8.0 * changed as f64).abs() < 1e-7, "{method} saw the ratings: {curvature} for {changed}");
    }
}

#[test]
fn no_test_rating_reaches_a_fit_even_through_the_survey() {
    let data = people();
    let some = data.test.filter(|at, _| at % 3 == 0);
    let survey = Ratings::from_triples(data.survey.triples().chain(some.triples())).unwrap();
    let runs = [1.0, 3.0, 5.0].map(|value| {
        let [survey, test] = [&survey, &data.test].map(|ratings| overwritten(ratings, &some, value));
        compare(&data.log, Some(&survey), Some(&test), SplitKind::Random)
    });
    assert_eq!((runs[0].test_pairs_in_log, runs[0].test_pairs_in_survey), (Some(0), Some(some.len())));
    assert_blind(runs, some.len(), |scores| scores.test.as_ref());
}

#[test]
fn no_held_out_rating_reaches_a_fit() {
    let log = people().log;
    let log = overwritten(&log, &log.filter(|_, _| false), 0.0);
    let held_out = [
        split::random(&log, 0.1, 0).test,
        split::by_time(&log, 0.1).unwrap().test,
        split::new_users(&log, 0.1, 0).0.test,
    ];
    for (&kind, held) in SplitKind::ALL.iter().zip(held_out) {
        let runs = [1.0, 3.0, 5.0].map(|value| compare(&overwritten(&log, &held, value), None, None, kind));
        assert_blind(runs, held.len(), |scores| scores.holdout.as_ref());
    }
}

#[test]
fn a_survey_alone_is_cross_validated_and_new_users_stand_apart() {
    let data = people();
    let options = EvaluateOptions::default().with_methods(vec![Method::LogitVd]).with_split(SplitKind::NewUsers);
    let found = ratings::evaluate(&data.log, Some(&data.survey), None, &options, &Control::default()).unwrap();
    let rows: Vec<_> = found.results.iter().map(|scores| (scores.users, scores.method)).collect();
    let methods = [Method::LogitVd, Method::Constant, Method::Popularity];
    assert_eq!(rows, [Group::Known, Group::New].map(|users| methods.map(|method| (users, method))).concat());
    let constant = found.results[1].test.as_ref().unwrap();
    assert!(found.cross_validated && constant.ratings == data.survey.len());
    assert!(constant.rmse.unwrap().difference.unwrap().low > 0.0, "a constant is clearly worse");
    assert_eq!(found.results[2].test.as_ref().unwrap().rmse, None);
}

#[test]
fn one_users_ratings_make_no_lead_clear_of_chance() {
    let data = people();
    let test = data.test.filter(|_, rating| rating.user == 0).standalone().unwrap();
    let options = EvaluateOptions::default().with_methods(vec![Method::Biases]);
    let page = ratings::evaluate(&data.log, None, Some(&test), &options, &Control::default()).unwrap().report("");
    let verdicts: Vec<_> = page.split("</p>").filter(|text| text.contains("the random ratings: ")).collect();
    assert!(verdicts.len() == 2 && verdicts.iter().all(|text| text.contains("Chance could")), "{verdicts:?}");
    assert!(!page.contains("(NaN"));
}

#[test]
fn only_the_low_mask_shows_the_bias_of_row_means() {
    let options = matrix::EvaluateOptions::default().with_methods(vec![matrix::Method::Bayes]);
    let found = matrix::evaluate(&measurements().0, &options, &Control::default()).unwrap();
    let [bayes, random, _, low] = &found.results[..] else { panic!("two methods under two masks") };
    assert!(random.bias.unwrap().interval.value.abs() < 0.1 && low.bias.unwrap().interval.low > 0.1);
    assert!(
        random.nrmse.unwrap().difference.unwrap().low > 0.0 && random.coverage.is_none() && bayes.coverage.is_some()
    );
}
