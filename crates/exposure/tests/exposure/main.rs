//! The exposure model on simulated people whose every opinion is known.

mod accuracy;
mod inputs;
mod lists;

use absentia_baselines::{Mf, MfSettings};
use absentia_eval::prediction;
use absentia_eval::simulate::{Choice, RatingsSimulation, SimulatedRatings};
use absentia_exposure::{Control, Exposure, ExposureSettings, RatingModel, Ratings, Recommender, Setting};

/// Large enough for a single fold, which keeps the tests quick.
fn simulate(choice: Choice) -> SimulatedRatings {
    let (users, items, ratings) = (4000, 400, 130_000);
    RatingsSimulation::default()
        .with_users(users)
        .with_items(items)
        .with_ratings(ratings)
        .with_choice(choice)
        .with_survey_share(0.1)
        .run()
        .unwrap()
}

fn fit(log: &Ratings, answers: Option<&Ratings>) -> Exposure {
    Exposure::fit(log, answers, &ExposureSettings::default(), &Control::default()).unwrap()
}

fn mf(log: &Ratings) -> Mf {
    Mf::fit(log, &MfSettings::default(), &Control::default()).unwrap()
}

fn mse(model: &dyn RatingModel, test: &Ratings, setting: Setting) -> f64 {
    prediction::score(&Recommender::new(model), test, setting).mse.value().unwrap()
}
