//! Marlin, Zemel, Roweis and Slaney (2011), sections 2, 3, 5 and 6.

mod comparison;
mod five_stars;
mod methods;
mod protocol;
mod selection;

use super::findings::Findings;
use super::sources::{FIVE_STARS, Log, MUSIC, Selection};
use absentia_eval::simulate::{Choice, RatingsSimulation};
use anyhow::Result;

pub fn run(findings: &mut Findings, real: Vec<Log>) -> Result<()> {
    findings.paper("Ratings missing not at random (Marlin, Zemel, Roweis and Slaney, 2011)");
    findings.paragraph(
        "Every model is fitted on the chosen ratings alone, and scored on the random ones. The paper's \
         forms are tried at 1, 5, 10 and 20 classes, or at ranks 1, 5, 10 and 20 by penalties 0.1, 1, 5 \
         and 10. Each fifth of the users is scored with the setting that does best on the other four \
         fifths. Our forms choose their settings from the chosen ratings. Errors are standard errors \
         by user.",
    );
    let full = RatingsSimulation::default().with_seed(findings.seed);
    let size = match findings.small {
        true => full.with_users(400).with_items(200).with_ratings(4000),
        false => full,
    };
    let rising = (MUSIC, "Simulated data with the shares and selection published for Yahoo! R3");
    let u_shaped = ("Simulated U", "Simulated data in which love and hate are rated most");
    let simulated = [
        simulate(rising, &size, Choice::Rising, Selection::SimulatedRising)?,
        simulate(u_shaped, &size, Choice::UShaped, Selection::SimulatedU)?,
    ];
    for log in simulated.into_iter().chain(real) {
        findings.section(&log.source);
        selection::compare_distributions(findings, &log)?;
        let entries = comparison::on_random_ratings(findings, &log)?;
        comparison::on_held_out_log(findings, &log, &entries)?;
        selection::compare_curves(findings, &log)?;
    }

    // Only 3% of the cells have five stars, so this log is smaller.
    let size = size.clone().with_ratings(size.ratings / 4);
    let about = (FIVE_STARS, "Simulated data in which only five-star ratings are given");
    let only_top = Choice::ByValue([0.0, 0.0, 0.0, 0.0, 1.0]);
    let log = simulate(about, &size, only_top, Selection::SimulatedRising)?;
    findings.section(&log.source);
    five_stars::run(findings, &log)
}

fn simulate(
    about: (&'static str, &str),
    size: &RatingsSimulation,
    choice: Choice,
    selection: Selection,
) -> Result<Log> {
    let data = size.clone().with_choice(choice).run()?;
    Log::new(about, &data.log, &[&data.survey, &data.test], selection)
}
