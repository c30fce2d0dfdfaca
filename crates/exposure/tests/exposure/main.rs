//! The exposure model against the contract.

use absentia_exposure::{Control, Exposure, ExposureSettings};

#[test]
fn keeps_the_contract() {
    absentia_ratings::contract::check(|log| {
        Exposure::fit(log, None, &ExposureSettings::default(), &Control::default()).unwrap()
    });
}
