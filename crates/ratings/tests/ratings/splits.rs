use absentia_ratings::{Error, Ratings, RatingsBuilder, split};

/// 50 users by 20 items, where the time is the item's number.
fn full() -> Ratings {
    let mut builder = RatingsBuilder::default();
    for cell in 0..1000 {
        builder.push(cell / 20, cell % 20, (cell % 3) as f64, Some(cell % 20)).unwrap();
    }
    builder.build().unwrap()
}

fn assert_partition(parts: &[&Ratings]) {
    let mut cells: Vec<u32> = parts.iter().flat_map(|part| part.iter()).map(|r| r.user * 20 + r.item).collect();
    cells.sort_unstable();
    assert!(cells.into_iter().eq(0..1000));
}

#[test]
fn a_random_split_follows_its_seed() {
    let [first, again, other] = [1, 1, 2].map(|seed| split::random(&full(), 0.2, seed));
    assert_partition(&[&first.train, &first.test]);
    assert!((160..240).contains(&first.test.len()));
    assert!(first.test.iter().eq(again.test.iter()) && !first.test.iter().eq(other.test.iter()));
}

#[test]
fn folds_share_out_every_user_evenly() {
    let folds: Vec<_> = split::folds(&full(), 4, 0).collect();
    assert_partition(&folds.iter().map(|fold| &fold.test).collect::<Vec<_>>());
    assert!(folds.iter().all(|fold| fold.test.by_user().iter().all(|row| row.len() == 5)));
}

#[test]
fn a_split_by_time_holds_out_the_latest() {
    for (fraction, first_held) in [(0.25, 15), (0.01, 19)] {
        let split = split::by_time(&full(), fraction).unwrap();
        assert!(split.train.iter().all(|r| r.item < first_held) && split.test.iter().all(|r| r.item >= first_held));
    }
    assert_eq!(split::by_time(&Ratings::from_triples([("a", "b", 1.0)]).unwrap(), 0.1).unwrap_err(), Error::NoTimes);
}

#[test]
fn a_split_at_a_date_finds_the_unit_of_the_times() {
    let mut builder = RatingsBuilder::default();
    (0..20).for_each(|second| builder.push("a", second, 1.0, Some((1_700_000_000 + second) * 1000)).unwrap());
    let log = builder.build().unwrap();
    for start in [1_700_000_015.0, 1_700_000_015_000.0] {
        assert!(split::from_time(&log, start).unwrap().test.iter().map(|r| r.item).eq(15..20));
    }
    assert_eq!(split::from_time(&full(), 20.0).unwrap_err(), Error::OutsideTimes);
}

#[test]
fn new_users_leave_nothing_in_training() {
    let (split, history) = split::new_users(&full(), 0.2, 0);
    assert_partition(&[&split.train, &split.test, &history]);
    assert_eq!((split.test.len(), history.len()), (100, 100));
    assert!(split.test.iter().all(|r| split.train.by_user().row(r.user as usize).is_empty()));
}
