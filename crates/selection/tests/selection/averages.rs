//! The items' averages against the mean of everyone's opinion.

use crate::world::{FLAT, LOVE_OR_HATE, RISING, World, ratings};
use crate::{correct, fit};
use absentia_numeric::stats::mean;
use absentia_selection::{Control, Correction, Eligible, Ratings};

const STEEP: [f64; 5] = [-1.8, -0.9, 0.0, 0.9, 1.8];

#[test]
fn enrolments_alone_correct_course_evaluations() {
    let data = World::courses(0, STEEP).run();
    let averages = correct(&data.log, None, Some(&data.eligible())).averages();
    let found = data.accuracy(&averages);
    assert!(found.ratio < 0.4 && found.misses < 0.12 && (0.1..0.8).contains(&found.width), "{found:?}");
    assert!(averages.is_sorted_by(|a, b| a.mean >= b.mean));
}

#[test]
fn a_follow_up_corrects_one_answer_each_with_or_without_the_list() {
    let data = World::one_answer_each(1, STEEP).run();
    let survey = data.survey(300, 0);
    for eligible in [None, Some(data.eligible())] {
        let correction = correct(&data.log, Some(&survey), eligible.as_ref());
        let found = data.accuracy(&correction.averages());
        assert!(found.ratio < 0.4 && found.misses < 0.12 && (0.1..0.8).contains(&found.width), "{found:?}");
        assert_eq!(correction.response_rate().is_some(), eligible.is_none());
    }
}

#[test]
fn love_or_hate_is_corrected_without_a_survey() {
    let data = World::reviews(2, LOVE_OR_HATE).run();
    let found = data.accuracy(&correct(&data.log, None, None).averages());
    assert!(found.ratio < 0.7 && found.misses < 0.12, "{found:?}");
}

#[test]
fn an_unknown_selection_gives_no_intervals_and_does_no_harm() {
    let data = World { items: 6, ..World::one_answer_each(3, RISING) }.run();
    let averages = correct(&data.log, None, None).averages();
    assert!(averages.iter().all(|average| average.interval.is_none() && average.selection_shift == 0.0));
    assert!(data.accuracy(&averages).ratio < 1.02);
}

#[test]
fn without_selection_the_means_still_beat_the_raw_ones() {
    let data = World::catalogue(4, FLAT).run();
    let found = data.accuracy(&correct(&data.log, None, None).averages());
    assert!(found.ratio < 0.97 && found.misses < 0.1 && found.width > 0.1, "{found:?}");
}

#[test]
fn answers_that_were_given_count_as_they_are() {
    let log = [("a", "full", 5.0), ("b", "full", 2.0), ("a", "half", 4.0), ("c", "other", 1.0)];
    let log = Ratings::from_triples(log).unwrap();
    let eligible =
        Eligible::from_pairs([("a", "full"), ("b", "full"), ("b", "half"), ("b", "half"), ("z", "silent")]).unwrap();
    let survey = Ratings::from_triples([("b", "half", 1.0)]).unwrap();
    let averages = correct(&log, Some(&survey), Some(&eligible)).averages();
    let of = |item: &str| averages.iter().find(|average| average.item == item).unwrap();
    for (item, raw_mean, mean, rate) in [("full", 3.5, 3.5, 1.0), ("half", 4.0, 2.5, 0.5), ("other", 1.0, 1.0, 1.0)] {
        let (average, interval) = (of(item), of(item).interval.unwrap());
        assert_eq!((average.raw_mean, average.mean, average.response_rate), (Some(raw_mean), mean, rate));
        assert_eq!((interval.low, interval.high), (mean, mean));
    }
    assert_eq!((of("silent").ratings, of("silent").raw_mean), (0, None));
    assert!((1.0..5.0).contains(&of("silent").mean));
}

#[test]
fn listing_every_pair_gives_the_same_correction_as_listing_none() {
    let data = World { users: 400, items: 60, base: -1.5, ..World::catalogue(5, RISING) }.run();
    let (log, survey) = (&data.log, data.survey(2000, 0));
    let all =
        Eligible::from_pairs(log.users().iter().flat_map(|user| log.items().iter().map(move |item| (user, item))));
    let [implied, listed] =
        [None, Some(&all.unwrap())].map(|eligible| correct(log, Some(&survey), eligible).averages());
    for average in &implied {
        let other = listed.iter().find(|other| other.item == average.item).unwrap();
        assert_eq!(average.response_rate, other.response_rate);
        assert!((average.selection_shift - other.selection_shift).abs() < 0.005, "{average:?} against {other:?}");
    }
}

#[test]
fn an_estimate_keeps_its_survey_for_a_later_list() {
    let data = World::courses(6, RISING).run();
    let (survey, eligible) = (ratings(data.unrated().step_by(40)), data.eligible());
    let later = Correction::refit(&data.log, &fit(&data.log, Some(&survey)), Some(&eligible), &Control::default());
    assert_eq!(later.unwrap().averages(), correct(&data.log, Some(&survey), Some(&eligible)).averages());
}

#[test]
fn answers_count_for_a_listed_item_that_nobody_rated() {
    let log = Ratings::from_triples([("a", "x", 5.0), ("b", "x", 4.0), ("a", "y", 1.0)]).unwrap();
    let eligible = Eligible::from_pairs([("b", "y"), ("a", "silent"), ("z", "silent")]).unwrap();
    let survey = [("a", "unlisted", 5.0), ("a", "silent", 1.0), ("b", "y", 4.0), ("z", "silent", 2.0)];
    let earlier = fit(&log, Some(&Ratings::from_triples(survey).unwrap()));
    let averages = Correction::refit(&log, &earlier, Some(&eligible), &Control::default()).unwrap().averages();
    assert_eq!(averages.iter().find(|average| average.item == "silent").unwrap().mean, 1.5);
}

#[test]
fn a_follow_up_speaks_for_the_silent_however_few_the_items() {
    for items in [1, 2] {
        let data = World { users: 4000, items, ..World::one_answer_each(7, STEEP) }.run();
        let correction = correct(&data.log, Some(&data.survey(400, 0)), None);
        let (selection, silent) = (correction.selection(), mean(data.unrated().map(|cell| cell.stars)).unwrap());
        assert!((selection.unrated_mean() - silent).abs() < 0.15, "{selection:?} against {silent}");
        assert!((0.02..0.1).contains(&selection.unrated_mean_error()), "{selection:?}");
        // The chances by value imply the same number of people as the response rate does.
        let counts = data.log.level_counts().into_iter().zip(selection.observe_probabilities());
        let people: f64 = counts.map(|(rated, chance)| rated as f64 / chance).sum();
        assert!((people * correction.response_rate().unwrap().mean / data.log.len() as f64 - 1.0).abs() < 1e-6);
    }
}
