//! Lists, on simulated people who keep to a few genres.

use crate::fit;
use absentia_baselines::Popularity;
use absentia_eval::ranking;
use absentia_exposure::*;
use absentia_numeric::random::uniform_at;

const GENRES: u64 = 30;
const ITEMS: u64 = 1500;

/// The `k`th pick of a user: one in three is anything popular, and the others are of `genre`.
fn pick(user: u64, k: u64, genre: u64) -> u64 {
    let draw = |stream| uniform_at(stream, user << 10 | k);
    if draw(1) < 0.33 {
        return (draw(2).powi(6) * ITEMS as f64) as u64;
    }
    (draw(2).powi(2) * (ITEMS / GENRES) as f64) as u64 * GENRES + genre % GENRES
}

/// Twenty picks by each of 2,000 users, with the value and time that `entry` gives for a user, a `k` and an item.
fn picks(entry: impl Fn(u64, u64, &mut u64) -> (f64, Option<i64>)) -> RatingsBuilder {
    let mut builder = RatingsBuilder::default();
    for (user, k) in (0..2000).flat_map(|user| (0..20).map(move |k| (user, k))) {
        let mut item = pick(user, k, if k % 2 == 0 { user } else { user / GENRES });
        let (value, time) = entry(user, k, &mut item);
        builder.push(user, item, value, time).unwrap();
    }
    builder
}

fn clicks() -> Ratings {
    picks(|_, _, _| (1.0, None)).build_clicks().unwrap()
}

fn recall(model: &dyn RatingModel, test: &Ratings) -> f64 {
    let lists = ranking::score(&Recommender::new(model), test, 10, Setting::Chosen, &Control::default());
    lists.unwrap().recall.value().unwrap()
}

fn genre(item: &Ranked<'_>) -> u64 {
    item.item.parse::<u64>().unwrap() % GENRES
}

#[test]
fn clicks_and_equal_ratings_are_ranked_in_both_settings() {
    for log in [clicks(), picks(|_, _, _| (5.0, None)).build().unwrap()] {
        let split = split::random(&log, 0.2, 0);
        let model = fit(&split.train, None);
        assert!(recall(&model, &split.test) > 1.5 * recall(&Popularity::fit(&split.train).unwrap(), &split.test));
        let user = Recommender::new(&model).user(7);
        assert_eq!(user.rank(&Shortlist::default().with_setting(Setting::Asked)), user.recommend(10));
        assert_eq!(user.predict(7, Setting::Asked).estimate.is_none(), log.is_clicks());
    }
}

#[test]
fn lists_are_the_top_of_all_scores() {
    let model = fit(&clicks(), None);
    let recommender = Recommender::new(&model);
    let (few, many, barred) = (recommender.items(100..130), recommender.items(0..900), recommender.items(0..400));
    let usual = Shortlist::default();
    let shortlists = [
        (usual.with_top(60), 0..ITEMS),
        (usual.with_top(5000), 0..ITEMS),
        (usual.with_candidates(&few), 100..130),
        (usual.with_candidates(&many).with_exclude(&barred).with_top(90), 400..900),
        (usual.with_include_rated(true), 0..ITEMS),
    ];
    for id in ["3", "1234", "a stranger"] {
        let (user, log) = (recommender.user(id), model.log());
        for (shortlist, allowed) in &shortlists {
            let rated: Vec<&str> = log.triples().filter(|rating| rating.0 == id).map(|rating| rating.1).collect();
            let mut items: Vec<&str> =
                log.items().iter().filter(|item| allowed.contains(&item.parse().unwrap())).collect();
            items.retain(|item| shortlist.include_rated || !rated.contains(item));
            let mut scores: Vec<f32> =
                items.iter().map(|item| user.predict(item, Setting::Chosen).score as f32).collect();
            scores.sort_by(|a, b| b.total_cmp(a));
            scores.truncate(shortlist.top);
            assert_eq!(user.rank(shortlist).iter().map(|ranked| ranked.score).collect::<Vec<_>>(), scores);
        }
    }
}

#[test]
fn one_click_steers_a_list_and_explains_it() {
    let model = fit(&clicks(), None);
    let recommender = Recommender::new(&model);
    for item in [5 * GENRES + 4, 20 * GENRES + 9] {
        let user = recommender.newcomer([(item, 1.0)]).unwrap();
        let (list, name) = (user.recommend(10), item.to_string());
        let of_genre: Vec<_> = list.into_iter().filter(|ranked| genre(ranked) == item % GENRES).collect();
        assert!(of_genre.len() >= 3, "{of_genre:?}");
        assert!(user.explain(&of_genre).unwrap().iter().all(|reason| *reason == Some(&name)));
        let similar = recommender.similar(item, 5).unwrap();
        assert!(similar.len() == 5 && similar.iter().all(|other| genre(other) == item % GENRES && other.item != name));
    }
    let stranger = recommender.user("a stranger");
    assert_eq!(stranger.explain(&stranger.recommend(2)), Some(vec![None, None]));
    assert_eq!(recommender.similar("a novelty", 5), Some(Vec::new()));
}

#[test]
fn dislikes_count() {
    let stars = |user, k, _: &mut u64| (1.0 + (uniform_at(3, user << 10 | k).sqrt() * 5.0).floor(), None);
    let model = fit(&picks(stars).build().unwrap(), None);
    let of_genre = |stars: f64| {
        let user = Recommender::new(&model).newcomer((2..10).map(|k| (k * GENRES + 7, stars))).unwrap();
        user.recommend(10).iter().filter(|ranked| genre(ranked) == 7).count()
    };
    assert!(of_genre(5.0) >= 3 && of_genre(1.0) == 0, "{} and {}", of_genre(5.0), of_genre(1.0));
}

#[test]
fn counts_steer_lists_if_they_say_something_and_do_no_harm_otherwise() {
    // Two in three of a user's picks are of their main genre.
    let counted = |count: fn(u64, u64) -> f64| {
        let log = picks(|user, k, item| {
            *item = pick(user, k, if k % 3 == 0 { user / GENRES + k } else { user });
            (count(user, k), None)
        });
        split::random(&log.build_clicks().unwrap(), 0.2, 0)
    };
    let noisy = counted(|user, k| (1.0 / (uniform_at(4, user << 10 | k) + 1e-4)).floor());
    let (users, items) = (noisy.train.users().clone(), noisy.train.items().clone());
    let plain = Ratings::from_sparse(users, items, noisy.train.by_user().clone()).unwrap();
    let ratio = recall(&fit(&noisy.train, None), &noisy.test) / recall(&fit(&plain, None), &noisy.test);
    assert!(ratio > 0.995, "{ratio}");

    let model = fit(&counted(|_, k| if k % 3 == 0 { 1.0 } else { 20.0 }).train, None);
    let lead = |often: u64, once: u64| {
        let clicks = std::iter::repeat_n(often, 20).chain([once]).map(|item| ("new", item + 3 * GENRES));
        let history = Ratings::from_clicks(clicks).unwrap();
        let user = Recommender::with_history(&model, &history).unwrap().user("new");
        user.predict(2 + GENRES, Setting::Chosen).score - user.predict(3 + GENRES, Setting::Chosen).score
    };
    assert!(lead(2, 3) > lead(3, 2) + 0.2, "{} and {}", lead(2, 3), lead(3, 2));
}

#[test]
fn recency_is_learned_for_items_and_within_a_history() {
    let time = |user: u64, k: u64| (k * 2000 + user * 7 % 2000) as i64;
    // Each fifth of the log has its own five hits, and people move on to another genre every seven picks.
    let log = picks(|user, k, item| {
        let now = uniform_at(5, user << 10 | k);
        *item = if now < 0.2 {
            1000 + k / 4 * 5 + (now * 25.0) as u64
        } else {
            pick(user, k, user + (k + user % 7) / 7 * (1 + user / GENRES))
        };
        (1.0, Some(time(user, k)))
    });
    let split = split::by_time(&log.build_clicks().unwrap(), 0.05).unwrap();
    let (timed, timeless) = (fit(&split.train, None), fit(&split.train.without_times(), None));
    assert!(timed.uses_time() && !timeless.uses_time());
    for (first, last) in [(2, 3), (3, 2)] {
        let mut history = RatingsBuilder::default();
        (0..8).for_each(|k| {
            history.push("new", (k + 1) * GENRES + if k < 4 { first } else { last }, 1.0, Some(k as i64)).unwrap()
        });
        let history = history.build_clicks().unwrap();
        let list = Recommender::with_history(&timed, &history).unwrap().user("new").recommend(30);
        let [earlier, later] = [first, last].map(|wanted| list.iter().filter(|ranked| genre(ranked) == wanted).count());
        assert!(later > earlier + 2, "{earlier} and {later}");
    }
    let models: [&dyn RatingModel; 3] = [&timed, &timeless, &Popularity::fit_recent(&split.train).unwrap()];
    let [timed, timeless, recent] = models.map(|model| recall(model, &split.test));
    assert!(timed > 1.3 * timeless && timed > 1.05 * recent, "{timed}, {timeless}, {recent}");
}

#[test]
fn keeps_the_contract_with_times() {
    contract::check(|log| {
        let mut builder = RatingsBuilder::default();
        for (at, (user, item, value)) in (0..).zip(log.triples()) {
            builder.push(user, item, value, Some(at * 37 % 1000)).unwrap();
        }
        fit(&builder.build().unwrap(), None)
    });
}
