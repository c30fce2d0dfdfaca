//! The baselines against the contract, plain references and known truths.

mod knn;
mod logistic;
mod models;

use absentia_baselines::{Control, Mf, MfSettings, RatingModel, Ratings, Setting};
use absentia_numeric::random::uniform_at;

/// A number of mean 0 and variance 1 that depends only on its arguments.
fn draw(stream: u64, at: u64) -> f64 {
    (0..3).map(|part| 2.0 * uniform_at(stream, 3 * at + part) - 1.0).sum()
}

/// Ratings of about 3 + biases + rank-`rank` taste + noise of standard deviation 0.3.
fn simulated(users: u64, items: u64, density: f64, rank: u64) -> Ratings {
    let cells = (0..users * items).filter(|&cell| cell == 0 || uniform_at(0, cell) < density);
    Ratings::from_triples(cells.map(|cell| {
        let (user, item) = (cell / items, cell % items);
        let taste: f64 = (0..rank).map(|k| 0.5 * draw(1, user * rank + k) * draw(2, item * rank + k)).sum();
        let value = 3.0 + 0.6 * draw(3, user) + 0.15 * draw(4, item) + taste + 0.3 * draw(5, cell);
        (user.to_string(), item.to_string(), value)
    }))
    .unwrap()
}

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
