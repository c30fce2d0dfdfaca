use absentia_ratings::{Error, Ratings, RatingsBuilder};
use proptest::prelude::*;
use std::collections::BTreeMap;

proptest! {
    #[test]
    fn both_orders_hold_the_latest_rating_of_each_pair(
        pushed in prop::collection::vec((0..9u8, 0..7u8, -2..3i8, prop::option::of(0..4i64)), 1..80),
    ) {
        let (mut builder, mut latest) = (RatingsBuilder::default(), BTreeMap::new());
        for &(user, item, value, time) in &pushed {
            builder.push(user, item, value.into(), time).unwrap();
            let kept = latest.entry((user.to_string(), item.to_string())).or_insert((time, value));
            if time >= kept.0 {
                *kept = (time, value);
            }
        }
        let expected: BTreeMap<_, _> = latest.into_iter().map(|(pair, (_, value))| (pair, f64::from(value))).collect();
        let log = builder.build().unwrap();
        prop_assert_eq!(log.repeats(), pushed.len() - expected.len());
        let loaded: Ratings = serde_json::from_str(&serde_json::to_string(&log).unwrap()).unwrap();
        for log in [&log, &loaded] {
            let found: BTreeMap<_, _> = log.triples().map(|(user, item, value)| ((user.to_owned(), item.to_owned()), value)).collect();
            prop_assert_eq!(&found, &expected);
            prop_assert_eq!(log.by_item().values().len(), log.len());
            prop_assert!(log.iter().all(|r| log.by_item().row(r.item as usize).get(r.user) == Some(r.value)));
        }
    }
}

#[test]
fn ids_are_text() {
    let ids = ["007", "7", "7.0", "18446744073709551615", "18446744073709551614"];
    let log = Ratings::from_triples(ids.map(|id| (id, id, 0.0))).unwrap();
    assert!(log.users().iter().eq(ids) && log.items().iter().eq(ids));
}

#[test]
fn refuses_unusable_ratings() {
    assert_eq!(Ratings::from_triples::<&str, &str>([]).unwrap_err(), Error::Empty);
    for value in [f64::NAN, f64::INFINITY, 1e10] {
        assert!(matches!(Ratings::from_triples([("a", "b", value)]), Err(Error::BadValue(_))));
    }
}

#[test]
fn refuses_saved_ratings_that_contradict_themselves() {
    let log = Ratings::from_triples([("a", "x", 1.0), ("a", "y", 2.0)]).unwrap();
    let json = serde_json::to_string(&log).unwrap();
    for (good, bad) in [
        (r#""indices":[0,1]"#, r#""indices":[0,2]"#),
        (r#""indices":[0,1]"#, r#""indices":[1,0]"#),
        (r#""levels":[0,1]"#, r#""levels":[0,9]"#),
        (r#"["x","y"]"#, r#"["x","x"]"#),
    ] {
        assert!(serde_json::from_str::<Ratings>(&json.replace(good, bad)).is_err(), "{bad}");
    }
}

#[test]
fn a_standalone_part_forgets_the_rest() {
    let log = Ratings::from_triples([("a", "x", 9.0), ("b", "y", 1.0), ("b", "z", 2.0)]).unwrap();
    let part = log.filter(|at, _| at > 0).standalone().unwrap();
    assert!(part.triples().eq([("b", "y", 1.0), ("b", "z", 2.0)]));
    assert_eq!((part.users().len(), part.items().len(), part.scale().max()), (1, 2, 2.0));
}

#[test]
fn clicks_add_up_and_keep_their_latest_time() {
    let mut builder = absentia_ratings::RatingsBuilder::default();
    let rows = [("a", "x", 2.0, 9), ("a", "y", 1.0, 3), ("a", "x", 40.0, 5), ("b", "x", 1.0, 1), ("b", "x", -1.0, 2)];
    rows.into_iter().for_each(|(user, item, count, time)| builder.push(user, item, count, Some(time)).unwrap());
    let log = builder.build_clicks().unwrap();
    assert!(log.is_clicks() && log.triples().eq([("a", "x", 1.0), ("a", "y", 1.0)]));
    assert_eq!((log.counts(), log.times()), (Some(&[42.0, 1.0][..]), Some(&[9, 3][..])));
    let part = log.filter(|at, _| at == 0).standalone().unwrap();
    assert_eq!((part.is_clicks(), part.counts(), part.times()), (true, Some(&[42.0][..]), Some(&[9][..])));
    assert_eq!(Ratings::from_clicks([("a", "x"), ("b", "x")]).unwrap().counts(), None);
}
