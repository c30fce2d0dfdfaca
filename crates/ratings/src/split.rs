//! Seeded splits of a log. Which side a rating falls on never depends on its value.

use crate::{Error, Ratings};
use absentia_numeric::parallel;
use absentia_numeric::random::{rng, uniform_at};
use rand::seq::SliceRandom;

/// Two parts of a log, which keep its ids, indices and scale.
#[derive(Debug, Clone)]
pub struct Split {
    /// What to fit on.
    pub train: Ratings,
    /// What to score.
    pub test: Ratings,
}

fn by_position(log: &Ratings, held_out: impl Fn(usize) -> bool + Sync) -> Split {
    let (train, test) = parallel::join(|| log.filter(|at, _| !held_out(at)), || log.filter(|at, _| held_out(at)));
    Split { train, test }
}

/// Holds out each rating with probability `fraction`. Either part of a tiny log may be empty.
pub fn random(log: &Ratings, fraction: f64, seed: u64) -> Split {
    by_position(log, |at| uniform_at(seed, at as u64) < fraction)
}

/// K-fold cross-validation in which every user's ratings are dealt evenly over the folds.
pub fn folds(log: &Ratings, folds: usize, seed: u64) -> impl Iterator<Item = Split> {
    let mut fold_of: Vec<usize> = (0..log.len()).map(|at| at % folds.max(1)).collect();
    let mut rng = rng(seed, 0);
    for user in 0..log.users().len() {
        fold_of[log.by_user().span(user)].shuffle(&mut rng);
    }
    (0..folds).map(move |fold| by_position(log, |at| fold_of[at] == fold))
}

/// Holds out the latest `fraction` of the ratings. Those that share a time stay together.
pub fn by_time(log: &Ratings, fraction: f64) -> Result<Split, Error> {
    let times = log.times().filter(|times| !times.contains(&i64::MIN)).ok_or(Error::NoTimes)?;
    let kept = (((1.0 - fraction) * times.len() as f64).round() as usize).clamp(1, times.len());
    let mut sorted = times.to_vec();
    let (_, &mut last_kept, later) = sorted.select_nth_unstable(kept - 1);
    // If the cut falls within the very latest time, that whole time is held out.
    let tied = !later.is_empty() && later.iter().all(|&time| time == last_kept);
    Ok(by_position(log, |at| times[at] > last_kept || (tied && times[at] == last_kept)))
}

/// Holds out the ratings from `start` on. It is in the unit of the log's times, or is in seconds where they are in
/// milliseconds, microseconds or nanoseconds.
pub fn from_time(log: &Ratings, start: f64) -> Result<Split, Error> {
    let times = log.times().filter(|times| !times.contains(&i64::MIN)).ok_or(Error::NoTimes)?;
    let (first, last) =
        times.iter().fold((i64::MAX, i64::MIN), |(first, last), &time| (first.min(time), last.max(time)));
    let mut in_each_unit = [1.0, 1e3, 1e6, 1e9].into_iter().map(|unit| (start * unit).ceil() as i64);
    let start = in_each_unit.find(|&start| first < start && start <= last).ok_or(Error::OutsideTimes)?;
    Ok(by_position(log, |at| times[at] >= start))
}

/// Holds out `fraction` of the users whole. Returns the split, whose `test` is half of those users'
/// ratings, and the other half as the history from which to fold them in.
pub fn new_users(log: &Ratings, fraction: f64, seed: u64) -> (Split, Ratings) {
    let mut is_new = vec![false; log.users().len()];
    let count = (fraction * is_new.len() as f64).ceil() as usize;
    is_new.iter_mut().take(count).for_each(|new| *new = true);
    is_new.shuffle(&mut rng(seed, 1));
    let train = log.filter(|_, rating| !is_new[rating.user as usize]);
    let theirs = log.filter(|_, rating| is_new[rating.user as usize]);
    let halves = folds(&theirs, 2, seed).next().expect("two folds were asked for");
    (Split { train, test: halves.test }, halves.train)
}
