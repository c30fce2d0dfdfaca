//! Item KNN against hand work and a dense reference.

use crate::{rmse, score, simulated};
use absentia_baselines::{Biases, Control, Error, ItemKnn, ItemKnnSettings, RatingModel, Ratings, Setting};
use absentia_ratings::{contract, split};

fn knn(log: &Ratings, settings: &ItemKnnSettings) -> ItemKnn {
    ItemKnn::fit(log, settings, &Control::default()).unwrap()
}

fn biases(log: &Ratings) -> Biases {
    Biases::fit(log, &Default::default(), &Control::default()).unwrap()
}

#[test]
fn both_rules_keep_the_contract() {
    let short = ItemKnnSettings::default().with_neighbours(3);
    for settings in [ItemKnnSettings::default(), ItemKnnSettings::paper(), short] {
        contract::check(|log| knn(log, &settings));
    }
}

#[test]
fn the_papers_rule_matches_hand_work() {
    let rows = [("a", [5.0, 4.0, 5.0, 2.0]), ("b", [1.0, 1.0, 2.0, 4.0])];
    let full = rows.into_iter().flat_map(|(user, row)| {
        ["w", "x", "y", "z"].into_iter().zip(row).map(move |(item, value)| (user, item, value))
    });
    let log = Ratings::from_triples(full.chain([("c", "x", 2.0), ("c", "y", 5.0), ("c", "z", 1.0), ("d", "z", 3.0)]))
        .unwrap();
    let model = knn(&log, &ItemKnnSettings::paper());
    // Centred, w is (1, −1), x is (0, −1), y is (1, 0) and z is (−2, 2): cosines of √½, √½ and −1.
    let neighbours = model.neighbours().row(0);
    assert_eq!(neighbours.indices, [1, 2]);
    assert!(neighbours.values.iter().all(|weight| (weight - 0.5f32.sqrt()).abs() < 1e-6));
    assert!((score(&model, 2, 0) - 3.5).abs() < 1e-6);
    assert_eq!(score(&model, 3, 0), 3.0);
}

#[test]
fn lists_and_predictions_equal_a_dense_reference() {
    // The sparse log takes the search that visits only the items it touched.
    for (log, most) in [(simulated(80, 30, 0.4, 2), 5), (simulated(150, 300, 0.015, 2), 4)] {
        let settings =
            ItemKnnSettings::default().with_neighbours(most).with_shrinkage(7.0).with_power(1.7).with_damping(0.1);
        let (model, biases) = (knn(&log, &settings), biases(&log));
        let (users, items) = (log.users().len() as u32, log.items().len() as u32);
        let residual = |user: u32, item: u32| {
            log.by_user().row(user as usize).get(item).map(|value| f64::from(value) - score(&biases, user, item))
        };
        let similarity = |a: u32, b: u32| {
            let raters = log.by_item().row(a as usize).indices.iter();
            let both: Vec<(f64, f64)> = raters.filter_map(|&user| residual(user, a).zip(residual(user, b))).collect();
            let sum = |term: fn(&(f64, f64)) -> f64| both.iter().map(term).sum::<f64>();
            let common = both.len() as f64;
            sum(|x| x.0 * x.1) / (sum(|x| x.0 * x.0) * sum(|x| x.1 * x.1)).sqrt() * common / (common + 7.0)
        };
        let mut swept = vec![0.0; items as usize];
        for item in 0..items {
            let others = (0..items).filter(|&other| other != item).map(|other| similarity(item, other));
            let mut best: Vec<f64> = others.filter(|&similarity| similarity > 0.0).collect();
            best.sort_by(|a, b| b.total_cmp(a));
            best.truncate(most);
            let list = model.neighbours().row(item as usize);
            assert_eq!(list.len(), best.len());
            for (other, weight) in list.iter() {
                assert!(similarity(item, other) > best[best.len() - 1] - 1e-5);
                assert!((f64::from(weight) - similarity(item, other).powf(1.7)).abs() < 1e-4);
            }
            for user in (0..users).step_by(9) {
                let rated = list.iter().filter_map(|(other, weight)| Some((residual(user, other)?, f64::from(weight))));
                let (sum, total) =
                    rated.fold((0.0, 0.1), |(sum, total), (x, weight)| (sum + weight * x, total + weight));
                let expected = score(&biases, user, item) + sum / total;
                model.known_user(user).score_all(Setting::Asked, &mut swept);
                assert!((score(&model, user, item) - expected).abs() < 1e-4);
                assert!((f64::from(swept[item as usize]) - expected).abs() < 1e-4);
            }
        }
    }
}

#[test]
fn the_default_beats_the_papers_rule_and_the_biases() {
    let split = split::random(&simulated(800, 150, 0.2, 2), 0.1, 0);
    let error = |settings| rmse(&knn(&split.train, &settings), &split.test);
    let default = error(ItemKnnSettings::default());
    assert!(default < 0.8 * rmse(&biases(&split.train), &split.test));
    assert!(default < error(ItemKnnSettings::paper()));
    assert!(default < error(ItemKnnSettings::default().with_damping(2.0)));
}

#[test]
fn bad_settings_and_cancellation_are_errors() {
    let (log, control) = (simulated(10, 5, 0.5, 1), Control::default());
    let spoilers: [fn(&mut ItemKnnSettings); 4] = [
        |settings| settings.neighbours = Some(0),
        |settings| settings.shrinkage = Some(-1.0),
        |settings| settings.power = Some(f64::NAN),
        |settings| settings.damping = Some(f64::INFINITY),
    ];
    for spoil in spoilers {
        let mut settings = ItemKnnSettings::default();
        spoil(&mut settings);
        assert!(matches!(ItemKnn::fit(&log, &settings, &control), Err(Error::Setting(_))));
    }
    control.cancel();
    assert_eq!(ItemKnn::fit(&log, &ItemKnnSettings::paper(), &control).err(), Some(Error::Cancelled));
}
