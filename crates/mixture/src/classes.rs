//! Choosing the number of classes on held-out ratings.

use crate::cells::Cells;
use crate::fit::{best_run, bytes, estimate_selection};
use crate::{Error, Mixture, MixtureSettings};
use absentia_numeric::random::uniform_at;
use absentia_numeric::stats::mean_variance;
use absentia_ratings::{Control, RatingModel, Ratings, Setting, split};
use absentia_selection::Selection;
use rayon::prelude::*;

/// The search starts here, and doubles or halves while that clearly pays.
const FIRST: usize = 16;
const MOST: usize = 64;
/// The memory that the tables may take beyond the first sixteen classes.
const BUDGET: u64 = 1_000_000_000;
/// A larger log is searched on a sample of its users with about this many ratings.
const SAMPLE: usize = 1_000_000;
const HELD_OUT: f64 = 0.15;
const SHORT_RUN: usize = 15;
/// The loss of log-likelihood per held-out rating that is worth a smaller model.
const NEGLIGIBLE: f64 = 0.001;

pub(crate) fn choose(
    log: &Ratings,
    selection: Option<&Selection>,
    settings: &MixtureSettings,
    control: &Control,
) -> Result<usize, Error> {
    let affordable = |classes: usize| classes <= 16 || (classes <= MOST && bytes(log, classes) <= BUDGET);
    if log.len() > 2 * SAMPLE {
        let share = SAMPLE as f64 / log.len() as f64;
        let drawn = log.filter(|_, rating| uniform_at(settings.seed ^ 1, rating.user.into()) < share);
        if let Ok(sample) = drawn.standalone() {
            let selection = estimate_selection(&sample, None, settings, &control.silent())?;
            let classes = search(&sample, selection.as_ref(), settings, control, affordable)?;
            // The whole log supports more classes than its sample.
            return Ok(if affordable(2 * classes) { 2 * classes } else { classes });
        }
    }
    search(log, selection, settings, control, affordable)
}

fn search(
    log: &Ratings,
    selection: Option<&Selection>,
    settings: &MixtureSettings,
    control: &Control,
    affordable: impl Fn(usize) -> bool,
) -> Result<usize, Error> {
    let split = split::random(log, HELD_OUT, settings.seed);
    let cells = Cells::new(&split.train);
    let short = MixtureSettings { max_iter: Some(SHORT_RUN), tol: Some(1e-4), restarts: Some(1), ..settings.clone() };
    let mut tried = 0;
    let mut try_classes = |classes: usize| -> Result<Vec<f64>, Error> {
        control.step("choosing the number of classes", tried, 6)?;
        tried += 1;
        let model = best_run(&cells, selection, classes, &short, &control.silent())?;
        Ok(log_likelihoods(&model, &split.test))
    };
    // A log cannot fill more classes than it has users.
    let first = FIRST.min(1 << log.users().len().max(1).ilog2());
    let (mut best, mut best_fit) = (first, try_classes(first)?);
    while affordable(2 * best) && 2 * best <= log.users().len() {
        let fit = try_classes(2 * best)?;
        if sure_gain(&fit, &best_fit) <= 0.0 {
            break;
        }
        (best, best_fit) = (2 * best, fit);
    }
    // Spare classes cost little, so the gain from fewer may only show after several halvings.
    let negligible = NEGLIGIBLE * split.test.len() as f64;
    let mut fewer = if best == first { first / 2 } else { 0 };
    while fewer > 0 {
        let fit = try_classes(fewer)?;
        if sure_gain(&best_fit, &fit) > negligible {
            break;
        } else if sure_gain(&fit, &best_fit) > -negligible {
            (best, best_fit) = (fewer, fit);
        }
        fewer /= 2;
    }
    Ok(best)
}

/// The sum of the users' paired differences, less its standard error.
fn sure_gain(fit: &[f64], other: &[f64]) -> f64 {
    let (gains, users) = (fit.iter().zip(other).map(|(a, b)| a - b), fit.len() as f64);
    mean_variance(gains).map_or(0.0, |(mean, variance)| users * mean - (users * variance).sqrt())
}

/// For each user with ratings in `held_out`, the log-probability of their levels given that they
/// were chosen.
fn log_likelihoods(model: &Mixture, held_out: &Ratings) -> Vec<f64> {
    let (rows, scale) = (held_out.by_user(), held_out.scale());
    let of_user = |user: usize| {
        let (state, mut probabilities) = (model.known_user(user as u32), vec![0.0; scale.levels().len()]);
        let term = |(item, value)| {
            state.predict(Some(item), Setting::Chosen, &mut probabilities);
            probabilities[scale.level(value)].max(1e-12).ln()
        };
        rows.row(user).iter().map(term).sum()
    };
    let tested = (0..rows.rows()).into_par_iter().filter(|&user| !rows.row(user).is_empty());
    tested.map(of_user).collect()
}
