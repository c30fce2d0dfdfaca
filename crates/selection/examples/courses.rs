//! Course evaluations in which happy students answer more often, corrected with the enrolments.

use absentia_selection::{Control, Correction, Eligible, Error, Ratings};

/// A repeatable number between 0 and 1.
fn uniform(seed: u64) -> f64 {
    let mixed = seed.wrapping_mul(0x9e37_79b9_7f4a_7c15);
    ((mixed ^ mixed >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 11) as f64 / (1u64 << 53) as f64
}

fn main() -> Result<(), Error> {
    // 3,000 students take four of 40 courses each, and the later courses are the better ones.
    let enrolments = (0..12_000u64).map(|seat| (seat / 4, seat % 4 * 10 + (10.0 * uniform(seat)) as u64));
    let opinion = |(student, course): (u64, u64)| {
        let mood = uniform(student + 20_000) + 2.5 * uniform(student * 40 + course + 30_000);
        (0.6 + 0.04 * course as f64 + mood).round().clamp(1.0, 5.0)
    };
    let answers = |&(student, course): &(u64, u64)| {
        uniform(student * 40 + course + 200_000) < 1.0 / (1.0 + (3.5 - 0.9 * opinion((student, course))).exp())
    };
    let log = Ratings::from_triples(enrolments.clone().filter(answers).map(|pair| (pair.0, pair.1, opinion(pair))))?;

    let correction =
        Correction::fit(&log, None, Some(&Eligible::from_pairs(enrolments.clone())?), &Control::default())?;
    println!("{}\ncourse   raw  corrected  truth", correction.selection().shape());
    for average in correction.averages().iter().step_by(8) {
        let opinions: Vec<f64> =
            enrolments.clone().filter(|pair| pair.1.to_string() == average.item).map(opinion).collect();
        let (raw, truth) = (average.raw_mean.unwrap_or(f64::NAN), opinions.iter().sum::<f64>() / opinions.len() as f64);
        println!("{:>6}  {raw:.2}  {:>9.2}  {truth:>5.2}", average.item, average.mean);
    }
    Ok(())
}
