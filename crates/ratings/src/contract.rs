//! The test that every rating model passes, and logs for other tests. They panic, as tests do.

use crate::{Output, RatingModel, Ratings, Recommender, Row, Setting, Shortlist};
use absentia_numeric::contract::check_reproducible;
use absentia_numeric::random::uniform_at;
use serde::{Serialize, de::DeserializeOwned};

/// Holds the models that `fit` makes to the contract: the same bytes at any thread count and after
/// saving, finite and coherent answers for known and unknown ids on awkward logs, and fold-in.
pub fn check<M: RatingModel + Serialize + DeserializeOwned>(fit: impl Fn(&Ratings) -> M + Sync) {
    let stars = |taste: f64| (3.0 + 2.0 * taste).round().clamp(1.0, 5.0);
    let log = two_camps(700, 40, stars);
    check_reproducible(|| fit(&log), |model| answers(model));
    let model = fit(&log);
    check_fold_in(&model);
    check_lists(&model);
    let awkward = [
        two_camps(1, 9, stars),
        two_camps(9, 1, stars),
        two_camps(20, 9, |_| 5.0),
        two_camps(20, 9, |taste| f64::from(taste > 0.0)),
        two_camps(20, 9, |taste| (taste * 8.0).round().clamp(-10.0, 10.0) / 2.0),
        two_camps(30, 9, |taste| 1000.0 * taste),
        two_camps(20, 9, stars).filter(|_, rating| rating.user % 3 != 0 && rating.item != 2),
        Ratings::from_triples([("u0", "i0", 0.0)]).expect("one rating"),
    ];
    for log in awkward {
        let model = fit(&log);
        answers(&model);
        check_lists(&model);
    }
}

/// Even users like even items and odd users odd ones; about 40% of the cells are rated.
fn two_camps(users: u64, items: u64, rate: impl Fn(f64) -> f64) -> Ratings {
    let cells = (0..users * items).filter(|&cell| cell % (items + 1) == 0 || uniform_at(1, cell) < 0.35);
    let triples = cells.map(|cell| {
        let (user, item) = (cell / items, cell % items);
        let taste = if (user + item) % 2 == 0 { 0.6 } else { -0.6 } + uniform_at(2, cell) - 0.5;
        (format!("u{user}"), format!("i{item}"), rate(taste))
    });
    Ratings::from_triples(triples).expect("a valid log")
}

/// Asks about known and unknown ids, checks each answer, and returns them all.
fn answers(model: &dyn RatingModel) -> Vec<f64> {
    let (log, scale) = (model.log(), model.log().scale());
    assert!(model.trace().objective.iter().all(|x| x.is_finite()), "the trace is not finite");
    let (mut all, mut scores) = (Vec::new(), vec![f32::NAN; log.items().len()]);
    for id in log.users().iter().take(6).chain(log.users().iter().last()).chain(["a stranger"]) {
        let user = Recommender::new(model).user(id);
        for setting in [Setting::Asked, Setting::Chosen] {
            user.state().score_all(setting, &mut scores);
            for (index, item) in log.items().iter().chain(["a novelty"]).enumerate() {
                let prediction = user.predict(item, setting);
                let swept = scores.get(index).map_or(prediction.score, |&score| score.into());
                let allowed = 1e-3 * (prediction.score.abs() + scale.max() - scale.min()) + 1e-6;
                assert!((swept - prediction.score).abs() <= allowed, "{id}, {item}: {swept} against {prediction:?}");
                assert_eq!(prediction.estimate.is_some(), model.output() >= Output::Point);
                assert_eq!(user.estimate(item, setting), prediction.estimate);
                all.push(prediction.score);
                if let Some(estimate) = prediction.estimate {
                    assert!((scale.min()..=scale.max()).contains(&estimate.mean), "{id}, {item}: {estimate:?}");
                    assert_eq!(scale.nearest(estimate.median), estimate.median, "the median is off the scale");
                    all.extend([estimate.mean, estimate.median]);
                }
                let probabilities = user.probabilities(item, setting);
                assert_eq!(probabilities.is_some(), model.output() == Output::Distribution);
                if let Some(probabilities) = probabilities {
                    let total: f64 = probabilities.iter().sum();
                    assert!(probabilities.iter().all(|&p| p >= 0.0) && (total - 1.0).abs() < 1e-5, "{probabilities:?}");
                }
            }
        }
    }
    let users: Vec<u32> = (0..log.users().len().min(7) as u32).collect();
    let mut together = vec![f32::NAN; users.len() * scores.len()];
    for setting in [Setting::Asked, Setting::Chosen] {
        model.score_users(&users, setting, &mut together);
        for (&user, row) in users.iter().zip(together.chunks(scores.len())) {
            model.score_users(&[user], setting, &mut scores);
            assert_eq!(row, scores, "scores depend on the batch");
            model.known_user(user).score_all(setting, &mut scores);
            let allowed = |score: f32| 1e-3 * (score.abs() + (scale.max() - scale.min()) as f32) + 1e-6;
            assert!(row.iter().zip(&scores).all(|(a, &b)| (a - b).abs() <= allowed(b)), "a batch scores otherwise");
        }
    }
    all
}

/// Lists that are made together are the top of a full sort of each user's scores.
fn check_lists(model: &dyn RatingModel) {
    let recommender = Recommender::new(model);
    let (log, excluded) = (model.log(), recommender.items(model.log().items().iter().skip(1).take(1)));
    for (top, setting) in [(3, Setting::Chosen), (100, Setting::Chosen), (3, Setting::Asked)] {
        let shortlist = Shortlist { top, setting, exclude: Some(&excluded), ..Shortlist::default() };
        let requests: Vec<_> = model.log().users().iter().take(20).map(|id| (id, shortlist)).collect();
        for (list, (id, _)) in recommender.rank_many(&requests).iter().zip(&requests) {
            let (user, mut scores) = (recommender.user(id), vec![f32::NAN; log.items().len()]);
            user.state().score_all(setting, &mut scores);
            let mut sorted: Vec<(u32, f32)> = (0..).zip(scores).collect();
            sorted.retain(|(item, _)| *item != 1 && !user.rated.contains(item));
            sorted.sort_by(|a, b| (b.1 + 0.0).total_cmp(&(a.1 + 0.0)));
            sorted.truncate(top);
            let listed: Vec<_> = list.items.iter().map(|item| (item.index, item.score)).collect();
            assert_eq!(listed, sorted, "the list of {id}");
        }
    }
}

/// A newcomer with a known user's ratings is treated much like that user.
fn check_fold_in(model: &dyn RatingModel) {
    let log = model.log();
    let copied = log.triples().filter(|(user, ..)| *user == "u3").map(|(_, item, value)| ("twin", item, value));
    let history = Ratings::from_triples(copied.chain([("twin", "a novelty", 3.0)])).expect("a history");
    let recommender = Recommender::with_history(model, &history).expect("the same scale");
    assert_eq!(recommender.unknown_history_items(), 1);
    let wild = Row { indices: &[7, u32::MAX, 3, 5], values: &[4.0, 1.0, 2.0, f32::NAN] };
    let by_id = [(7, 4.0), (3, 2.0)].map(|(item, value)| (log.items().name(item), value));
    let by_id = recommender.newcomer(by_id).expect("on the scale").predict(log.items().name(0), Setting::Asked);
    let probabilities = &mut vec![0.0; log.scale().levels().len()];
    assert_eq!(model.fold_in(wild).predict(Some(0), Setting::Asked, probabilities), by_id, "unusable entries count");
    let (known, twin) = (recommender.user("u3"), recommender.user("twin"));
    for item in log.items().iter() {
        let [a, b] = [&known, &twin].map(|user| user.predict(item, Setting::Asked));
        let [a, b] = [a, b].map(|prediction| prediction.estimate.map_or(prediction.score, |estimate| estimate.mean));
        assert!((a - b).abs() < 0.25, "{item}: {a} for the user, {b} for their twin");
    }
}

/// A number of mean 0 and variance 1 that depends only on its arguments.
pub fn draw(stream: u64, at: u64) -> f64 {
    (0..3).map(|part| 2.0 * uniform_at(stream, 3 * at + part) - 1.0).sum()
}

/// Ratings of about 3 + biases + rank-`rank` taste + noise of standard deviation 0.3.
pub fn simulated(users: u64, items: u64, density: f64, rank: u64) -> Ratings {
    let cells = (0..users * items).filter(|&cell| cell == 0 || uniform_at(0, cell) < density);
    Ratings::from_triples(cells.map(|cell| {
        let (user, item) = (cell / items, cell % items);
        let taste: f64 = (0..rank).map(|k| 0.5 * draw(1, user * rank + k) * draw(2, item * rank + k)).sum();
        let value = 3.0 + 0.6 * draw(3, user) + 0.15 * draw(4, item) + taste + 0.3 * draw(5, cell);
        (user.to_string(), item.to_string(), value)
    }))
    .expect("one rating at least")
}
