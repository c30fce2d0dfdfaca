//! The baselines against the contract, plain references and known truths.

mod knn;
mod logistic;
mod models;

use absentia_baselines::{Control, Mf, MfSettings, RatingModel, Ratings, Setting};
use absentia_ratings::contract::simulated;

fn mf(log: &Ratings, settings: &MfSettings) -> Mf {
    Mf::fit(log, settings, &Control::default()).unwrap()
}

fn score(model: &dyn RatingModel, user: u32, item: u32) -> f64 {
    let probabilities = &mut vec![0.0; model.log().scale().levels().len()];
    model.known_user(user).predict(Some(item), Setting::Asked, probabilities).score
}

fn rmse(model: &dyn RatingModel, test: &Ratings) -> f64 {
    let squares = test.iter().map(|r| (score(model, r.user, r.item) - f64::from(r.value)).powi(2));
    (squares.sum::<f64>() / test.len() as f64).sqrt()
}
