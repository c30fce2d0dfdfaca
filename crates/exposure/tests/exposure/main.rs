//! The exposure model on simulated people whose every opinion is known.

mod accuracy;
mod inputs;

use absentia_baselines::{Mf, MfSettings};
use absentia_eval::prediction;
use absentia_eval::simulate::{Choice, RatingsSimulation, SimulatedRatings};
use absentia_exposure::{Control, Exposure, ExposureSettings, RatingModel, Ratings, Recommender, Setting};

/// Large enough for a single fold, which keeps the tests quick.
fn simulate(choice: Choice) -> SimulatedRatings {
    let (users, items, ratings) = (4000, 400, 130_000);
    RatingsSimulation { users, items, ratings, choice, survey_share: 0.1, ..RatingsSimulation::default() }
        .run()
        .unwrap()
}

fn fit(log: &Ratings, answers: Option<&Ratings>) -> Exposure {
    let matched = answers.map(|answers| log.with_survey(answers).unwrap());
    let (log, survey) = matched.as_ref().map_or((log, None), |(log, survey)| (log, Some(survey)));
    Exposure::fit(log, survey, &ExposureSettings::default(), &Control::default()).unwrap()
}

fn mf(log: &Ratings) -> Mf {
    Mf::fit(log, &MfSettings::default(), &Control::default()).unwrap()
}

fn mse(model: &dyn RatingModel, test: &Ratings, setting: Setting) -> f64 {
    prediction::score(&Recommender::new(model), test, setting).mse.value().unwrap()
}
