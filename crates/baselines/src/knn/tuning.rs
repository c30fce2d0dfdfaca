//! Choosing the power and the damping, on ratings held out of a sample of the items.

use super::similarity::Search;
use super::{ItemKnnSettings, weight};
use crate::Biases;
use absentia_numeric::random::uniform_at;
use rayon::prelude::*;

const POWERS: [f64; 3] = [1.0, 1.5, 2.0];
/// The choice when there are too few ratings to make one.
const USUAL: (f64, f64) = (1.5, 0.03);
const FEWEST_CASES: usize = 300;
/// The items sampled hold about this many ratings, and at most a third of the log.
const SAMPLE: usize = 100_000;
const HELD_OUT: f64 = 0.2;

/// A held-out residual, and for each power the weighted sum of the neighbours' and the total weight.
struct Case {
    residual: f32,
    sums: [(f32, f32); POWERS.len()],
}

/// The power and the damping: those of the `settings`, or else those of least squared error.
pub(super) fn choose(search: &Search, biases: &Biases, settings: &ItemKnnSettings) -> (f64, f64) {
    if let (Some(power), Some(damping)) = (settings.power, settings.damping) {
        return (power, damping);
    }
    let powers = settings.power.map_or(POWERS, |power| [power; POWERS.len()]);
    let stride = (search.log.len() / SAMPLE).max(3);
    let items = (0..search.log.items().len()).into_par_iter().step_by(stride).with_max_len(8);
    let cases: Vec<Vec<Case>> = items.map(|item| cases(search, biases, item, powers, settings.seed)).collect();
    if cases.iter().map(Vec::len).sum::<usize>() < FEWEST_CASES {
        return (settings.power.unwrap_or(USUAL.0), settings.damping.unwrap_or(USUAL.1));
    }
    let error = |&(which, damping): &(usize, f64)| {
        let of = |case: &Case| {
            let (sum, total) = case.sums[which];
            f64::from(case.residual - sum / (total + damping as f32).max(f32::MIN_POSITIVE)).powi(2)
        };
        (cases.iter().flatten().map(of).sum::<f64>(), powers[which], damping)
    };
    let dampings = (-12..=4).map(|exponent| settings.damping.unwrap_or(2f64.powi(exponent)));
    let candidates: Vec<_> =
        dampings.flat_map(|damping| (0..powers.len()).map(move |which| (which, damping))).collect();
    let best = candidates.iter().map(error).min_by(|a, b| a.0.total_cmp(&b.0));
    best.map_or(USUAL, |(_, power, damping)| (power, damping))
}

/// Holds out some ratings of `item`, and predicts them from the neighbours that the rest give.
fn cases(search: &Search, biases: &Biases, item: usize, powers: [f64; POWERS.len()], seed: u64) -> Vec<Case> {
    let is_held = |&(user, _): &(u32, f32)| uniform_at(seed, u64::from(user) << 32 | item as u64) < HELD_OUT;
    let (held, kept): (Vec<_>, Vec<_>) = search.raters(item).into_iter().partition(is_held);
    if held.is_empty() {
        return Vec::new();
    }
    let neighbours = search.neighbours(item, &kept);
    let [user_penalty, item_penalty] = biases.penalties().map(|penalty| penalty as f32);
    let case = |&(user, residual): &(u32, f32)| {
        let ratings = search.ratings(user);
        // The biases have seen this rating. These are the amounts by which it moved them.
        let user_shift = residual / ((ratings.len() - 1) as f32 + user_penalty).max(1.0);
        let item_shift = residual / ((held.len() + kept.len() - 1) as f32 + item_penalty).max(1.0);
        let mut sums = [(0.0, 0.0); POWERS.len()];
        for (rated, other) in ratings.iter() {
            if let Ok(at) = neighbours.binary_search_by_key(&rated, |&(item, _)| item) {
                for ((sum, total), power) in sums.iter_mut().zip(powers) {
                    let weight = weight(neighbours[at].1, power);
                    *sum += weight * (other + user_shift);
                    *total += weight;
                }
            }
        }
        Case { residual: residual + user_shift + item_shift, sums }
    };
    held.iter().map(case).collect()
}
