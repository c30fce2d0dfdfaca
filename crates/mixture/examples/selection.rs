//! Fits Logit-vd to a log in which liked songs are rated far more often, and reads off what the log hides.

use absentia_mixture::{Control, Missing, Mixture, MixtureSettings, Ratings, Recommender, Setting};

/// A number from 0 to 99 that looks random.
fn lot(user: u64, song: u64, purpose: u64) -> u64 {
    let mixed = (user << 20 | song << 4 | purpose).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    ((mixed ^ mixed >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 40) % 100
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    // Three kinds of listener each like a third of the songs.
    let opinion =
        |user, song| if user % 3 == song % 3 { 3 + lot(user, song, 0) % 3 } else { 1 + lot(user, song, 0) % 3 };
    let all = || (0..900).flat_map(|user| (0..60).map(move |song| (user, song, opinion(user, song))));
    let is_rated = |&(user, song, stars): &(u64, u64, u64)| lot(user, song, 1) < 2 * stars * stars;
    let rating = |(user, song, stars): (u64, u64, u64)| (user, song, stars as f64);
    let log = Ratings::from_triples(all().filter(is_rated).map(rating))?;
    let asked = all().filter(|cell| !is_rated(cell) && lot(cell.0, cell.1, 2) == 0);
    let survey = Ratings::from_triples(asked.map(rating))?;

    let settings = MixtureSettings::new(Missing::LogitVd).with_classes(3);
    let model = Mixture::fit(&log, Some(&survey), &settings, &Control::default())?;
    println!(
        "the chance of rating each number of stars: {:.2?}",
        model.observe_probabilities(None).unwrap_or_default()
    );
    println!("listener 0 belongs to the classes {:.2?}", model.memberships(0));
    let listener = Recommender::new(&model).user(0);
    for setting in [Setting::Chosen, Setting::Asked] {
        let stars = listener.predict(1, setting).estimate.map_or(f64::NAN, |estimate| estimate.mean);
        println!("song 1, {setting:?}: {stars:.2} stars");
    }
    Ok(())
}
