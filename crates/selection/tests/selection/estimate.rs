//! The estimate of the selection, and its verdict.

use crate::fit;
use crate::world::{Data, FLAT, RISING, World};
use absentia_numeric::stats::mean;
use absentia_selection::{Ratings, Reason, Selection, Shape, Source};

fn slope(selection: &Selection) -> f64 {
    (selection.log_odds()[4] - selection.log_odds()[0]) / 2.0
}

fn error(selection: &Selection, data: &Data) -> f64 {
    selection.unrated_mean() - mean(data.unrated().map(|cell| cell.stars)).unwrap()
}

#[test]
fn a_large_log_shows_that_there_is_no_bias_and_a_tiny_one_cannot() {
    let selection = fit(&World::catalogue(0, FLAT).run().log, None);
    assert_eq!((selection.shape(), selection.odds_ratio()), (Shape::Flat, 1.0));
    let selection = fit(&World { users: 40, items: 30, base: -1.5, ..World::catalogue(0, FLAT) }.run().log, None);
    assert_eq!((selection.shape(), selection.reason()), (Shape::Unknown, Some(Reason::Weak)));
    assert!(!selection.is_bounded());
}

#[test]
fn no_bias_is_invented_whatever_the_activity() {
    for (seed, activity) in [(1, 0.3), (2, 1.0), (3, 1.5), (4, 2.0)] {
        let selection = fit(&World { spreads: [activity, 1.0], ..World::catalogue(seed, FLAT) }.run().log, None);
        assert!(selection.odds_ratio() < 1.1, "{selection:?}");
    }
}

#[test]
fn harsh_busy_users_with_good_popular_items_are_unknown() {
    let films = World { spreads: [1.0, 1.2], confounding: [-0.3, 0.35], ..World::catalogue(5, FLAT) };
    let selection = fit(&films.run().log, None);
    assert_eq!((selection.reason(), selection.odds_ratio()), (Some(Reason::Conflict), 1.0));
}

#[test]
fn divided_opinions_are_no_selection() {
    let log = World::catalogue(6, FLAT).run().log;
    let divided = |(user, item, stars): (_, _, f64)| (user, item, [1.0, 1.0, 3.0, 5.0, 5.0][stars as usize - 1]);
    let selection = fit(&Ratings::from_triples(log.triples().map(divided)).unwrap(), None);
    assert!(selection.odds_ratio() < 1.1, "{selection:?}");
}

#[test]
fn rising_and_falling_curves_are_recovered_from_the_log() {
    for (sign, shape) in [(1.0, Shape::Rising), (-1.0, Shape::Falling)] {
        let slopes = (7..11).map(|seed| {
            let data = World::catalogue(seed, RISING.map(|x| sign * x)).run();
            let selection = fit(&data.log, None);
            assert_eq!((selection.source(), selection.shape()), (Source::Log, shape));
            assert!(error(&selection, &data).abs() < 2.0 * selection.unrated_mean_error());
            slope(&selection)
        });
        let found = mean(slopes).unwrap();
        assert!((found - sign * 1.2).abs() < 0.25, "{found}");
    }
}

#[test]
fn a_u_shape_is_found_at_any_spread_of_activity() {
    for activity in [0.7, 1.5, 2.0] {
        let world = World::catalogue(8, [0.5, -0.4, -0.7, 0.15, 1.2]);
        let selection = fit(&World { users: 3000, centre: 1.6, spreads: [activity, 0.7], ..world }.run().log, None);
        assert_eq!(selection.shape(), Shape::UShaped, "{activity}: {selection:?}");
    }
}

#[test]
fn a_log_cut_to_its_busier_users_keeps_its_slope() {
    let log = World { users: 4000, ..World::catalogue(9, RISING) }.run().log;
    let cut = log.filter(|_, rating| log.by_user().row(rating.user as usize).len() >= 10);
    let selection = fit(&cut.standalone().unwrap(), None);
    assert!((slope(&selection) - 1.2).abs() < 0.35, "{selection:?}");
}

#[test]
fn items_speak_under_a_quota_and_odd_users_change_little() {
    let quota = |log_odds| World {
        users: 300,
        items: 300,
        quota: Some(24),
        spreads: [0.0, 0.4],
        ..World::catalogue(10, log_odds)
    };
    let log = quota(RISING.map(|x| 0.6 * x)).run().log;
    let selection = fit(&log, None);
    assert_eq!((selection.source(), selection.shape()), (Source::LogByItem, Shape::Rising));
    let strays = ["a", "b", "c", "d", "e"].into_iter().zip(log.items().iter()).map(|(user, item)| (user, item, 5.0));
    let bot = log.items().iter().map(|item| ("bot", item, 1.0));
    for odd in [strays.collect::<Vec<_>>(), bot.collect()] {
        let with_odd = fit(&Ratings::from_triples(log.triples().chain(odd)).unwrap(), None);
        assert_eq!(with_odd.shape(), Shape::Rising);
        assert!(
            (slope(&with_odd) - slope(&selection)).abs() < 0.1,
            "{} against {}",
            slope(&with_odd),
            slope(&selection)
        );
    }
    assert!(fit(&quota(FLAT).run().log, None).odds_ratio() < 1.1);
}

#[test]
fn one_answer_each_never_shows_that_there_is_no_bias() {
    for seed in 0..4 {
        let selection = fit(&World::one_answer_each(seed, FLAT).run().log, None);
        assert_eq!(selection.reason(), Some(Reason::EvenUsers));
    }
}

#[test]
fn a_large_survey_pins_any_shape() {
    let world = World::catalogue(11, [1.0, 0.8, -0.6, -0.2, -1.0]);
    let data = world.run();
    let answers = data.survey(20_000, 0);
    let selection = fit(&data.log, Some(&answers));
    assert_eq!((selection.source(), selection.shape()), (Source::Survey, Shape::Falling));
    for (level, rated) in data.log.level_counts().into_iter().enumerate() {
        let cells = data.cells.iter().filter(|cell| cell.stars == level as f64 + 1.0).count();
        let share = (cells - rated) as f64 / data.unrated().count() as f64;
        assert!((selection.unrated_shares()[level] - share).abs() < 0.01);
        assert!((selection.observe_probabilities()[level] * cells as f64 / rated as f64 - 1.0).abs() < 0.06);
        assert!((selection.log_odds()[level] - world.log_odds[level]).abs() < 0.15, "{selection:?}");
    }
}

#[test]
fn a_survey_counts_in_proportion_to_its_size() {
    let squared_error = |data: &Data, size| {
        mean((0..8).map(|round| error(&fit(&data.log, Some(&data.survey(size, round))), data).powi(2))).unwrap()
    };
    // Thirty answers alone would miss the mean by a squared error of about 0.035.
    let data = World { users: 800, ..World::catalogue(12, RISING) }.run();
    assert!(squared_error(&data, 30) < 0.02);
    // Here activity hides the selection from the log.
    let data = World { users: 800, confounding: [-0.5, -0.5], ..World::catalogue(13, RISING) }.run();
    let (none, thirty, many) =
        (error(&fit(&data.log, None), &data).powi(2), squared_error(&data, 30), squared_error(&data, 300));
    assert!(thirty < 0.6 * none && many < 0.3 * thirty, "{none}, {thirty}, {many}");
}
