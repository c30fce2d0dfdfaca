//! The crate against simulated people, whose opinions and selection are known.

mod averages;
mod estimate;
mod inputs;
mod scores;
mod world;

use absentia_selection::{Control, Correction, Eligible, Ratings, Selection};

fn fit(log: &Ratings, survey: Option<&Ratings>) -> Selection {
    Selection::fit(log, survey, &Control::default()).unwrap()
}

fn correct(log: &Ratings, survey: Option<&Ratings>, eligible: Option<&Eligible>) -> Correction {
    Correction::fit(log, survey, eligible, &Control::default()).unwrap()
}
