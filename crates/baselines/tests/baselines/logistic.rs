//! The logistic form of matrix factorisation, against its definition.

use crate::{rmse, simulated};
use absentia_baselines::als::Axis;
use absentia_baselines::{Control, LogisticMf, LogisticMfSettings, RatingModel, Ratings, Recommender, Setting};
use absentia_ratings::{contract, split};

fn fit(log: &Ratings, settings: &LogisticMfSettings) -> LogisticMf {
    LogisticMf::fit(log, settings, &Control::default()).unwrap()
}

#[test]
fn it_keeps_the_contract() {
    contract::check(|log| fit(log, &LogisticMfSettings::default().with_rank(3)));
}

#[test]
fn the_fit_falls_steadily_to_a_stationary_point_of_the_objective() {
    let (log, penalty) = (simulated(40, 25, 0.5, 2), 0.05);
    let settings = LogisticMfSettings::default().with_rank(3).with_penalty(penalty).with_max_iter(600).with_tol(0.0);
    let model = fit(&log, &settings);
    let tables = [Axis::Users, Axis::Items].map(|axis| model.als().factors(axis));
    let factors = tables.map(|table| Vec::from_iter(table.iter().flatten().map(|&x| f64::from(x))));
    let objective = |[users, items]: &[Vec<f64>; 2]| {
        let square = |rating: absentia_ratings::Rating| {
            let s: f64 =
                (0..3).map(|k| users[3 * rating.user as usize + k] * items[3 * rating.item as usize + k]).sum();
            let t = (f64::from(rating.value) - log.scale().min()) / (log.scale().max() - log.scale().min());
            (t - 1.0 / (1.0 + (-s).exp())).powi(2)
        };
        log.iter().map(square).sum::<f64>() + penalty * users.iter().chain(items).map(|x| x * x).sum::<f64>()
    };
    let trace = &model.trace().objective;
    assert!((objective(&factors) / trace[599] - 1.0).abs() < 1e-5);
    assert!(trace.is_sorted_by(|before, after| *after <= before + 1e-5) && trace[599] < 0.99 * trace[0]);
    for (side, at) in (0..2).flat_map(|side| (0..75).map(move |at| (side, at))) {
        let mut nudged = factors.clone();
        nudged[side][at] += 1e-6;
        assert!((objective(&nudged) - objective(&factors)).abs() < 1e-9, "a slope is left at {side}, {at}");
    }
}

#[test]
fn it_learns_taste_and_puts_the_unknown_in_the_middle_of_the_scale() {
    let split = split::random(&simulated(400, 120, 0.3, 2), 0.1, 1);
    let model = fit(&split.train, &LogisticMfSettings::default());
    assert!(rmse(&model, &split.test) < 0.4, "{}", rmse(&model, &split.test));
    let middle = split.train.scale().min().midpoint(split.train.scale().max());
    assert!((Recommender::new(&model).user("stranger").predict(3, Setting::Asked).score - middle).abs() < 1e-9);
}
