//! Holding ratings out of the first stage, for the second to learn from.

use super::newcomers::{HISTORIES, sample};
use crate::factors::{Factors, Person};
use crate::link::Examples;
use crate::link::features::COUNT;
use crate::{Error, ExposureSettings};
use absentia_als::Schedule;
use absentia_numeric::{parallel, random::uniform_at};
use absentia_ratings::{Control, Ratings, Row, Trace};

/// A fold holds out one rating in this many, or fewer if that would be more than [`MOST_HELD_OUT`].
pub(super) const FOLDS: usize = 10;
const MOST_HELD_OUT: f64 = 20_000.0;
/// The users who are also shown as newcomers, over all folds. A log may have no short histories, or
/// only those of people who found little to like, and a newcomer is neither.
const NEWCOMERS: usize = 800;
/// The most examples from one of them, so that busy users do not stand for all.
const MOST_PER_NEWCOMER: usize = 2;

/// Factors fitted without some ratings, and what they make of those.
pub(super) struct Fold {
    pub factors: Factors,
    pub traces: [Trace; 3],
    pub examples: Examples,
}

impl Fold {
    /// Number `fold` of the `folds` that are fitted.
    pub fn fit(
        log: &Ratings,
        (fold, folds): (usize, usize),
        log_odds: &[f64],
        settings: &ExposureSettings,
        schedule: Schedule<'_>,
        control: &Control,
    ) -> Result<Self, Error> {
        let share = (MOST_HELD_OUT / log.len() as f64).min(1.0 / FOLDS as f64);
        // Not the seed itself, which a caller may well have used to split off a test set.
        let seed = !settings.seed;
        let held = |at: usize| (uniform_at(seed, at as u64) / share) as usize == fold;
        let (held_out, train) = (log.filter(|at, _| held(at)), log.filter(|at, _| !held(at)));
        let mut factors = Factors::new(&train, log_odds, settings.rank, settings.seed)?;
        let traces = factors.fit(&train, schedule, control)?;

        let users: Vec<usize> =
            (0..log.users().len()).filter(|&user| !held_out.by_user().row(user).is_empty()).collect();
        let one_in = (users.len() * folds).div_ceil(NEWCOMERS).max(2);
        let describe = |block: std::ops::Range<usize>| {
            let mut examples = Examples::default();
            let mut add = |person: Person, ratings: Row<'_>| {
                for (item, value) in ratings.iter() {
                    let mut pair = person.pair(&factors, Some(item));
                    // The counts that the whole log would give.
                    pair.own
                        .iter_mut()
                        .for_each(|own| own[COUNT] = (own[COUNT].exp_m1() / (1.0 - share as f32)).ln_1p());
                    examples.push(pair, [&person.profile, factors.item_profile(Some(item))], value);
                }
            };
            for at in block {
                let (ratings, history) = (held_out.by_user().row(users[at]), train.by_user().row(users[at]));
                add(factors.known_user(&train, users[at] as u32), ratings);
                let length = HISTORIES[(at / one_in + fold) % HISTORIES.len()];
                if (at + fold) % one_in == 0 && length < history.len() {
                    let seed = seed.wrapping_sub((1 + at * FOLDS + fold) as u64);
                    let [history, ratings] = [sample(history, length, seed), sample(ratings, MOST_PER_NEWCOMER, seed)];
                    let [history, ratings] = [&history, &ratings].map(|(indices, values)| Row { indices, values });
                    add(factors.fold_in(log.scale(), history), ratings);
                }
            }
            examples
        };
        let mut examples = Examples::default();
        parallel::map_blocks(users.len(), 512, describe).into_iter().for_each(|part| examples.append(part));
        Ok(Self { factors, traces, examples })
    }

    /// Adds the examples of `other`, and keeps these factors.
    pub fn merge(mut self, other: Self) -> Self {
        self.examples.append(other.examples);
        self
    }
}
