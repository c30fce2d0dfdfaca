use absentia_ratings::*;
use proptest::prelude::*;

/// Scores an item by a fixed number plus the sum of the user's ratings.
struct Fixed(Ratings, Vec<f32>, Trace);
struct Shifted<'a>(&'a [f32], f32);

impl RatingModel for Fixed {
    fn log(&self) -> &Ratings {
        &self.0
    }
    fn output(&self) -> Output {
        Output::Ranking
    }
    fn trace(&self) -> &Trace {
        &self.2
    }
    fn infer_user(&self, ratings: Row<'_>) -> Box<dyn UserState + '_> {
        Box::new(Shifted(&self.1, ratings.values.iter().sum()))
    }
}

impl UserState for Shifted<'_> {
    fn predict(&self, item: Option<u32>, _: Setting, _: &mut [f64]) -> Prediction {
        Prediction { estimate: None, score: f64::from(item.map_or(0.0, |item| self.0[item as usize]) + self.1) }
    }
    fn score_all(&self, _: Setting, scores: &mut [f32]) {
        scores.iter_mut().zip(self.0).for_each(|(score, base)| *score = base + self.1);
    }
}

/// Item `n` is rated 1 by user `n % 3`.
fn model(scores: Vec<f32>) -> Fixed {
    let log = Ratings::from_triples((0..scores.len()).map(|n| ((n % 3).to_string(), n.to_string(), 1.0)));
    Fixed(log.unwrap(), scores, Trace::default())
}

proptest! {
    #[test]
    fn top_n_equals_a_full_sort(
        scores in prop::collection::vec((-20..20i8).prop_map(f32::from), 1..400),
        top in prop_oneof![0..45usize, Just(usize::MAX)],
        candidates in prop::option::of(prop::collection::vec(0..420u32, 0..30)),
        exclude in prop::collection::vec(0..420u32, 0..30),
        include_rated: bool,
    ) {
        let mut expected: Vec<u32> = (0..scores.len() as u32).collect();
        expected.retain(|item| (include_rated || item % 3 != 0) && !exclude.contains(item));
        expected.retain(|item| candidates.as_ref().is_none_or(|candidates| candidates.contains(item)));
        expected.sort_by(|&a, &b| scores[b as usize].total_cmp(&scores[a as usize]));
        expected.truncate(top);
        let model = model(scores);
        let recommender = Recommender::new(&model);
        let (candidates, exclude) = (candidates.map(|ids| recommender.items(ids)), recommender.items(exclude));
        let shortlist = Shortlist::default().with_top(top).with_include_rated(include_rated);
        let shortlist = shortlist.with_candidates(candidates.as_ref()).with_exclude(&exclude);
        let alone = recommender.user("0").rank(&shortlist);
        prop_assert_eq!(alone.iter().map(|ranked| ranked.index).collect::<Vec<_>>(), expected);
        let many = recommender.rank_many(&[("stranger", shortlist), ("1", shortlist), ("0", shortlist)]);
        prop_assert!(!many[0].personal && many[2].personal);
        prop_assert_eq!(&many[2].items, &alone);
    }
}

#[test]
fn a_history_adds_to_the_log_and_replaces_repeats() {
    let model = model(vec![0.0; 6]);
    let history = [("0", "3", 5.0), ("0", "1", 2.0), ("0", "novel", 4.0), ("new", "2", 3.0)];
    let history = Ratings::from_triples(history).unwrap();
    let recommender = Recommender::with_history(&model, &history).unwrap();
    assert_eq!(recommender.unknown_history_items(), 1);
    assert!(recommender.users().eq(["0", "1", "2", "new"]));
    let total = |id| recommender.user(id).predict("4", Setting::Asked).score;
    assert_eq!(["0", "1", "new", "stranger"].map(total), [8.0, 2.0, 3.0, 0.0]);
    let lists = recommender.rank_many(&[("0", Shortlist::default())]);
    assert!(lists[0].items.iter().map(|ranked| ranked.item).eq(["2", "4", "5"]));
    let percent = Ratings::from_triples([("0", "1", 80.0)]).unwrap();
    assert!(matches!(Recommender::with_history(&model, &percent), Err(Error::OtherScale { .. })));
}

#[test]
fn a_click_is_a_high_rating_that_replaces_none() {
    let log = Ratings::from_triples([("a", "x", 1.0), ("b", "y", 5.0), ("b", "z", 2.0)]).unwrap();
    let (model, clicks) = (Fixed(log, vec![0.0; 3], Trace::default()), [("a", "x"), ("a", "y"), ("a", "y")]);
    let history = Ratings::from_clicks(clicks).unwrap();
    let user = Recommender::with_history(&model, &history).unwrap().user("a");
    assert_eq!(user.predict("z", Setting::Asked).score, 1.0 + 4.0);
}
