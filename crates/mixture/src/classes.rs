//! Choosing the number of classes on held-out ratings.

use crate::cells::Cells;
use crate::fit::{best_run, bytes, estimate_selection};
use crate::{Error, Mixture, MixtureSettings};
use absentia_numeric::parallel::reduce_blocks;
use absentia_numeric::random::uniform_at;
use absentia_ratings::{Control, RatingModel, Ratings, Setting, split};
use absentia_selection::Selection;

/// The search starts here, and doubles or halves while that pays.
const FIRST: usize = 8;
const MOST: usize = 64;
/// The memory that the tables may take beyond the first sixteen classes.
const BUDGET: u64 = 1_000_000_000;
/// A larger log is searched on a sample of its users with about this many ratings.
const SAMPLE: usize = 1_000_000;
const HELD_OUT: f64 = 0.15;
const SHORT_RUN: usize = 15;
/// The gain in log-likelihood per held-out rating that is worth twice the classes.
const WORTHWHILE: f64 = 0.001;

pub(crate) fn choose(
    log: &Ratings,
    selection: Option<&Selection>,
    settings: &MixtureSettings,
    control: &Control,
) -> Result<usize, Error> {
    let affordable =
        |classes: usize| classes <= 16 || (classes <= MOST && bytes(log, classes) <= BUDGET);
    if log.len() > 2 * SAMPLE {
        let share = SAMPLE as f64 / log.len() as f64;
        let drawn =
            log.filter(|_, rating| uniform_at(settings.seed ^ 1, rating.user.into()) < share);
        if let Ok(sample) = drawn.standalone() {
            let selection = estimate_selection(&sample, None, settings, &control.silent())?;
            let classes = search(&sample, selection.as_ref(), settings, control, affordable)?;
            // The whole log supports more classes than its sample.
            return Ok(if affordable(2 * classes) {
                2 * classes
            } else {
                classes
            });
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
    let short = MixtureSettings {
        max_iter: Some(SHORT_RUN),
        tol: Some(1e-4),
        restarts: Some(1),
        ..settings.clone()
    };
    let mut tried = 0;
    let mut merit = |classes: usize| -> Result<f64, Error> {
        control.step("choosing the number of classes", tried, 5)?;
        tried += 1;
        let model = best_run(&cells, selection, classes, &short, &control.silent())?;
        Ok(log_likelihood(&model, &split.test) - WORTHWHILE * (classes as f64).log2())
    };
    let (mut best, mut best_merit) = (FIRST, merit(FIRST)?);
    for next in [|classes| classes * 2, |classes| classes / 2] {
        while next(best) > 0 && affordable(next(best)) {
            let merit = merit(next(best))?;
            if merit <= best_merit {
                break;
            }
            (best, best_merit) = (next(best), merit);
        }
        if best != FIRST {
            break;
        }
    }
    Ok(best)
}

/// The mean log-probability of the levels of `held_out`, given that they were chosen.
fn log_likelihood(model: &Mixture, held_out: &Ratings) -> f64 {
    let (rows, scale) = (held_out.by_user(), held_out.scale());
    let block = |users: std::ops::Range<usize>| {
        let (mut sum, mut probabilities) = (0.0, vec![0.0; scale.levels().len()]);
        for user in users.filter(|&user| !rows.row(user).is_empty()) {
            let state = model.known_user(user as u32);
            for (item, value) in rows.row(user).iter() {
                state.predict(Some(item), Setting::Chosen, &mut probabilities);
                sum += probabilities[scale.level(value)].max(1e-12).ln();
            }
        }
        sum
    };
    reduce_blocks(rows.rows(), 256, block, |a, b| a + b) / held_out.len().max(1) as f64
}
