//! What the model promises about its errors.

use crate::{fit, mf, mse, simulate};
use absentia_baselines::Popularity;
use absentia_eval::simulate::Choice;
use absentia_eval::{prediction, ranking};
use absentia_exposure::{Control, RatingModel, Ratings, Recommender, Setting};
use absentia_ratings::split;

#[test]
fn corrects_a_rising_selection_and_a_survey_calibrates_it() {
    let data = simulate(Choice::Rising);
    let error = |model: &dyn RatingModel| mse(model, &data.test, Setting::Asked);
    let (alone, surveyed) = (error(&fit(&data.log, None)), fit(&data.log, Some(&data.survey)));
    assert!(alone < 0.7 * error(&mf(&data.log)), "{alone}");
    assert!(error(&surveyed) < alone);
    // One draw of thirty answers may be unlucky, so the promise is about their average.
    let few = |draw| data.survey.filter(|at, _| at % (data.survey.len() / 30) == draw).standalone().unwrap();
    let ratio = (0..4).map(|draw| error(&fit(&data.log, Some(&few(draw))))).sum::<f64>() / 4.0 / alone;
    assert!(ratio < 1.02, "{ratio}");

    let recommender = Recommender::new(&surveyed);
    let predicted = |(user, item, value)| (recommender.user(user).probabilities(item, Setting::Asked).unwrap(), value);
    let mut predicted: Vec<(Vec<f64>, f64)> = data.test.triples().map(predicted).collect();
    for (level, &value) in data.log.scale().levels().iter().enumerate() {
        predicted.sort_by(|a, b| a.0[level].total_cmp(&b.0[level]));
        for decile in predicted.chunks(predicted.len().div_ceil(10)) {
            let gap: f64 = decile.iter().map(|(chances, truth)| chances[level] - f64::from(*truth == value)).sum();
            assert!(gap.abs() < 0.04 * decile.len() as f64, "level {value}: {gap} in {}", decile.len());
        }
    }
}

#[test]
fn does_no_harm() {
    for (choice, allowed) in [(Choice::Random, 1.02), (Choice::UShaped, 1.0)] {
        let data = simulate(choice);
        let ratio =
            mse(&fit(&data.log, None), &data.test, Setting::Asked) / mse(&mf(&data.log), &data.test, Setting::Asked);
        assert!(ratio < allowed, "{choice:?}: {ratio}");
    }
}

#[test]
fn predicts_and_finds_the_held_out_ratings_of_the_log() {
    let split = split::random(&simulate(Choice::Taste).log, 0.02, 0);
    let model = fit(&split.train, None);
    assert!(mse(&model, &split.test, Setting::Chosen) < mse(&mf(&split.train), &split.test, Setting::Chosen));
    let recall = |model: &dyn RatingModel| {
        let lists = ranking::score(&Recommender::new(model), &split.test, 10, Setting::Chosen, &Control::default());
        lists.unwrap().recall.value().unwrap()
    };
    assert!(recall(&model) > 1.2 * recall(&Popularity::fit(&split.train).unwrap()));
}

#[test]
fn a_folded_in_user_is_served_about_as_well_as_after_a_refit() {
    let data = simulate(Choice::Taste);
    let is_new = |log: &Ratings, user: u32| log.users().name(user).ends_with('7');
    let test = data.test.filter(|_, rating| is_new(&data.test, rating.user));
    let model = fit(&data.log.filter(|_, rating| !is_new(&data.log, rating.user)), None);
    for length in [1, 5] {
        let kept = |at: usize, user: u32| {
            let span = data.log.by_user().span(user as usize);
            (at - span.start + user as usize) % span.len() < length
        };
        let history = data.log.filter(|at, rating| is_new(&data.log, rating.user) && kept(at, rating.user));
        let refit = fit(&data.log.filter(|at, rating| !is_new(&data.log, rating.user) || kept(at, rating.user)), None);
        let folded = prediction::score(&Recommender::with_history(&model, &history).unwrap(), &test, Setting::Asked);
        let ratio = folded.mse.value().unwrap() / mse(&refit, &test, Setting::Asked);
        assert!(ratio < 1.03, "{length} ratings: {ratio}");
    }
}
