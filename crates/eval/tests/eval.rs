//! The protocols on hand-worked cases, and the simulators against their own settings.

use absentia_eval::matrix::Matrix;
use absentia_eval::ratings::*;
use absentia_eval::simulate::{Choice, MatrixSimulation, RatingsSimulation};
use absentia_eval::{imputation, prediction, ranking};
use absentia_numeric::stats::mean_variance;

/// Gives everyone the same distribution, and scores an item by its index.
struct Flat(Ratings, Trace);

impl RatingModel for Flat {
    fn log(&self) -> &Ratings {
        &self.0
    }
    fn output(&self) -> Output {
        Output::Distribution
    }
    fn trace(&self) -> &Trace {
        &self.1
    }
    fn infer_user(&self, _: Row<'_>) -> Box<dyn UserState + '_> {
        Box::new(self)
    }
}

impl UserState for &Flat {
    fn predict(&self, item: Option<u32>, _: Setting, probabilities: &mut [f64]) -> Prediction {
        probabilities.copy_from_slice(&[0.6, 0.1, 0.1, 0.1, 0.1]);
        let estimate = Some(Estimate::of_distribution(self.0.scale(), probabilities));
        Prediction { estimate, score: item.map_or(-1.0, f64::from) }
    }
    fn score_all(&self, _: Setting, scores: &mut [f32]) {
        scores.iter_mut().enumerate().for_each(|(item, score)| *score = item as f32);
    }
}

#[test]
fn rating_figures_match_a_hand_worked_case() {
    let log = Ratings::from_triples([("a", "x", 1.0), ("b", "y", 2.0), ("b", "z", 5.0)]).unwrap();
    let test = [("a", "y", 4.0), ("a", "z", 1.0), ("b", "x", 5.0), ("b", "new", 5.0), ("b", "y", 1.0)];
    let (model, test) = (Flat(log, Trace::default()), Ratings::from_triples(test).unwrap());
    let recommender = Recommender::new(&model);
    let accuracy = prediction::score(&recommender, &test, Setting::Asked);
    let lists = ranking::score(&recommender, &test, 1, Setting::Chosen, &Control::default()).unwrap();
    for (measure, exact) in [
        (accuracy.mae, 11.0 / 5.0),
        (accuracy.nmae, 11.0 / 5.0 / 1.6),
        (accuracy.mse, 24.0 / 5.0),
        (accuracy.log_loss, -(3.0 * 0.1f64.ln() + 2.0 * 0.6f64.ln()) / 5.0),
        (accuracy.ndcg[0].clone(), (1.0 / 15.0 + 1.0 / 31.0) / 2.0),
        (lists.recall, (0.0 + 0.5) / 2.0),
        (lists.ndcg, (0.0 + 1.0) / 2.0),
    ] {
        assert!((measure.value().unwrap() - exact).abs() < 1e-12, "{measure:?} against {exact}");
    }
    assert!((lists.coverage.unwrap() - 2.0 / 3.0).abs() < 1e-12);
    assert_eq!(prediction::overlap(&model.0, &test), 1);
}

#[test]
fn imputation_figures_match_a_hand_worked_case() {
    let table = |values: [f64; 4]| Matrix::new(2, 2, values.into()).unwrap();
    let hidden =
        imputation::hidden_cells(&table([f64::NAN, 0.0, f64::NAN, f64::NAN]), &table([1.0, 0.0, 5.0, f64::NAN]));
    let recovery = imputation::score(&table([2.0, 0.0, 12.0, 9.0]), Some(&table([1.0; 4])), &hidden);
    assert_eq!((recovery.nrmse(), recovery.bias.value(), recovery.coverage.value()), (Some(2.5), Some(4.0), Some(0.5)));
}

#[test]
fn simulated_people_choose_as_they_are_told() {
    let base =
        RatingsSimulation::default().with_users(3000).with_items(2000).with_ratings(40_000).with_popularity_power(0.0);
    let lift = |choice| {
        let data = base.clone().with_choice(choice).run().unwrap();
        assert_eq!((data.log.len(), prediction::overlap(&data.log, &data.test)), (40_000, 0));
        assert!((data.survey.len() as f64 / data.test.len() as f64 - 0.053).abs() < 0.01);
        let shares = |ratings: &Ratings| {
            ratings.level_counts().iter().map(|&n| n as f64 / ratings.len() as f64).collect::<Vec<_>>()
        };
        assert!(shares(&data.test).iter().zip(base.shares).all(|(found, set)| (found - set).abs() < 0.02));
        shares(&data.log).iter().zip(base.shares).map(|(logged, all)| logged / all).collect::<Vec<_>>()
    };
    assert!(lift(Choice::Random).iter().all(|lift| (lift - 1.0).abs() < 0.15));
    let (rising, u_shaped, taste) = (lift(Choice::Rising), lift(Choice::UShaped), lift(Choice::Taste));
    assert!((rising[4] / rising[0] / 16.0 - 1.0).abs() < 0.2, "{rising:?}");
    assert!(u_shaped[0] > 2.5 * u_shaped[2] && u_shaped[4] > 5.0 * u_shaped[2], "{u_shaped:?}");
    assert!(taste.is_sorted() && taste[4] > 3.0 * taste[0], "{taste:?}");
}

#[test]
fn simulations_cope_with_extreme_sizes() {
    let sized = |users, items, ratings| {
        RatingsSimulation::default().with_users(users).with_items(items).with_ratings(ratings).run()
    };
    assert_eq!(sized(6, 8, 24).unwrap().log.len(), 24);
    assert_eq!(sized(100_000, 100_000, 500).unwrap().log.len(), 500);
    assert!(sized(10, 10, 51).is_err() && sized(usize::MAX, 10, 10).is_err());
}

#[test]
fn the_four_regions_have_the_variances_of_the_papers_table() {
    let data = MatrixSimulation::default().run().unwrap();
    assert!((4700..5300).contains(&data.input.missing()));
    for (region, expected) in [(1, 0.009), (2, 91.67), (3, 91.67), (4, 183.34)] {
        let cells = (0..50_000).filter(|at| data.region(at / 50, at % 50) == region);
        let (_, variance) = mean_variance(cells.map(|at| data.input.values()[at] - data.truth.values()[at])).unwrap();
        assert!((variance / expected - 1.0).abs() < 0.06, "region {region}: {variance}");
    }
}
