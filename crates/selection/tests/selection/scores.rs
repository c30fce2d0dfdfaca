//! Propensities and corrected scores against the true chances and the true errors.

use crate::correct;
use crate::world::{Cell, RISING, World};
use absentia_numeric::stats::{mean, mean_variance};
use absentia_selection::{Error, Metric, Ratings};

#[test]
fn propensities_follow_the_true_chances_and_undo_the_bias() {
    let data = World::catalogue(0, RISING).run();
    let propensities = correct(&data.log, None, None).propensities();
    let chance = |(user, item, _): (&str, &str, f64)| {
        data.cells[user.parse::<usize>().unwrap() * 250 + item.parse::<usize>().unwrap()].chance.ln()
    };
    let truth: Vec<f64> = data.log.triples().map(chance).collect();
    let error = mean(truth.iter().zip(&propensities).map(|(truth, found)| (found.ln() - truth).powi(2))).unwrap();
    assert!(error < 0.15 * mean_variance(truth.iter().copied()).unwrap().1, "{error}");

    let cells: f64 = propensities.iter().map(|chance| chance.recip()).sum();
    assert!((cells / (data.log.users().len() * 250) as f64 - 1.0).abs() < 1e-6);
    let weighted =
        data.log.iter().zip(&propensities).map(|(rating, chance)| f64::from(rating.value) / chance).sum::<f64>();
    let everyone = mean(data.cells.iter().map(|cell| cell.stars)).unwrap();
    assert!((weighted / cells - everyone).abs() < 0.25 * (data.log.mean() - everyone));
}

#[test]
fn corrected_scores_rank_predictors_as_everyone_would() {
    let data = World::catalogue(1, RISING).run();
    let correction = correct(&data.log, None, None);
    let predictors: [fn(&Cell) -> f64; 3] = [|cell| 0.5 * cell.stars + 1.5, |_| 3.0, |_| 3.7];
    let scored = predictors.map(|predict| {
        let held_out = data.cells.iter().filter(|cell| cell.rated).step_by(5);
        let scores = correction.score(held_out.map(|cell| (cell.user, cell.item, predict(cell)))).unwrap();
        for (score, power) in scores.metrics.iter().zip([1, 2]) {
            let truth = mean(data.cells.iter().map(|cell| (predict(cell) - cell.stars).abs().powi(power))).unwrap();
            let interval = score.interval.unwrap();
            assert!((interval.low..interval.high).contains(&truth), "{score:?} against {truth}");
            assert!((score.corrected / truth - 1.0).abs() < 0.15, "{score:?} against {truth}");
        }
        (scores.metrics[1].naive, scores.metrics[1].corrected)
    });
    assert!(scored[2].0 < scored[1].0 && scored[1].1 < scored[2].1, "{scored:?}");
}

#[test]
fn a_complete_log_scores_as_by_hand_and_bad_predictions_are_named() {
    let log = Ratings::from_triples([("a", "x", 1.0), ("a", "y", 3.0), ("b", "x", 2.0), ("b", "y", 5.0)]).unwrap();
    let correction = correct(&log, None, None);
    assert_eq!(correction.propensities(), [1.0; 4]);
    let scores = correction.score([("a", "x", 2.0), ("b", "y", 2.0), ("b", "y", 2.0), ("c", "x", 2.0)]).unwrap();
    assert_eq!((scores.pairs, scores.unmatched, scores.effective_pairs), (2, 1, 2.0));
    let figures: Vec<_> = scores.metrics.iter().map(|score| (score.metric, score.naive, score.corrected)).collect();
    let by_hand = [(Metric::Mae, 2.0), (Metric::Mse, 5.0), (Metric::Rmse, 5f64.sqrt()), (Metric::Bias, -1.0)];
    assert_eq!(figures, by_hand.map(|(metric, figure)| (metric, figure, figure)));

    assert_eq!(correction.score([("c", "x", 2.0)]), Err(Error::NothingToScore));
    for bad in [2.5, f64::NAN, f64::INFINITY] {
        let error = correction.score([("a", "x", 2.0), ("a", "x", bad)]).unwrap_err();
        assert!(error.to_string().starts_with("the prediction for user `a` and item `x` is"), "{error}");
    }
}
