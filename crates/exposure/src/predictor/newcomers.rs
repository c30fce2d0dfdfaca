//! People with only a few ratings.
//!
//! A short history says less than the same features of a long one would, and it hides the taste that
//! made someone choose what they rated. So users of the log are cut down to a few ratings, and the
//! regression is corrected to predict, from those, what it predicts from their whole history.

use super::Predictor;
use crate::link::features::{FEATURES, Pair};
use crate::link::moments;
use crate::link::regression::single;
use absentia_numeric::newton::{self, Expansion};
use absentia_numeric::parallel;
use absentia_numeric::{Cancelled, kernels::dot, random::uniform_at, special::normalise};
use absentia_ratings::{Control, History, Ratings, Row, Setting};
use nalgebra::{DMatrix, DVector};

/// The lengths of the histories that newcomers are imitated with.
pub(super) const HISTORIES: [usize; 8] = [1, 1, 2, 3, 3, 4, 5, 7];
/// A history of this length needs no correction.
const ESTABLISHED: usize = 10;
/// The users, and the items for each, that the correction is fitted on.
const USERS: usize = 600;
const ITEMS: u64 = 4;
/// The prior precision of each part of the correction.
const PRECISION: f64 = 1.0;

/// `count` of the ratings, drawn at random.
pub(super) fn sample(ratings: Row<'_>, count: usize, seed: u64) -> (Vec<u32>, Vec<f32>) {
    let mut drawn: Vec<(u32, f32)> = ratings.iter().collect();
    drawn.sort_by_cached_key(|&(item, _)| uniform_at(seed, item.into()).to_bits());
    drawn.truncate(count);
    drawn.sort_by_key(|&(item, _)| item);
    drawn.into_iter().unzip()
}

/// How much of the correction someone with this many `ratings` gets. With none they are the average user,
/// who needs none.
pub(super) fn novelty(ratings: usize) -> f32 {
    if ratings == 0 { 0.0 } else { (1.0 / (1 + ratings) as f32 - 1.0 / (1 + ESTABLISHED) as f32).max(0.0) }
}

/// A random unrated cell, as seen from a history that has been cut short.
struct Case {
    pair: Pair<f32>,
    novelty: f64,
    /// The distribution that the short history gives without a correction.
    chances: Vec<f64>,
    /// The mean of B₁ that the whole history gives.
    target: f64,
}

impl Predictor {
    /// The correction, per unit of [`novelty`]: what to add to w₁, and last a shift along B₁.
    pub(super) fn fit_newcomers(&self, log: &Ratings, seed: u64, control: &Control) -> Result<Vec<f32>, Cancelled> {
        let (cases, heights) = (self.cases(log, seed), self.link.heights());
        let features = self.link.features(&cases.iter().map(|case| case.pair).collect::<Vec<_>>());
        let design = DMatrix::from_fn(FEATURES + 1, cases.len(), |k, at| {
            cases[at].novelty * features[at].get(k).map_or(1.0, |&x| x.into())
        });
        let expand = |correction: &DVector<f64>| {
            let (shifts, mut weighted) = (design.tr_mul(correction), design.clone());
            let (mut value, mut surprises) = (0.0, DVector::zeros(cases.len()));
            for (at, (case, &shift)) in cases.iter().zip(&shifts).enumerate() {
                let mut chances: Vec<f64> =
                    case.chances.iter().zip(&heights).map(|(chance, height)| chance * (shift * height).exp()).collect();
                value += shift * case.target - normalise(&mut chances).ln();
                let (mean, variance) = moments(&chances, &heights);
                surprises[at] = case.target - mean;
                weighted.column_mut(at).scale_mut(variance);
            }
            Expansion { value, gradient: &design * surprises, curvature: weighted * design.transpose() }
        };
        let none = DVector::zeros(FEATURES + 1);
        Ok(single(&newton::mode(
            &none,
            &none,
            &(DMatrix::identity(FEATURES + 1, FEATURES + 1) * PRECISION),
            expand,
            control,
        )?))
    }

    fn cases(&self, log: &Ratings, seed: u64) -> Vec<Case> {
        let (by_user, heights) = (log.by_user(), self.link.heights());
        let users: Vec<usize> = (0..by_user.rows()).filter(|&user| by_user.row(user).len() >= ESTABLISHED).collect();
        let imitations = USERS.min(users.len() * HISTORIES.len());
        let imitate = |at: usize| {
            let (user, seed) = (users[at * users.len() / imitations], seed.wrapping_add(at as u64));
            let rated = by_user.row(user);
            let (indices, values) = sample(rated, HISTORIES[at % HISTORIES.len()], seed);
            let (whole, cut) = (
                self.rater(log, log.history(user as u32)),
                self.rater(log, History::of(Row { indices: &indices, values: &values })),
            );
            let drawn = (1..=ITEMS).map(|k| (uniform_at(seed, k << 32) * by_user.columns() as f64) as u32);
            let case = |item| {
                let mut chances = heights.clone();
                whole.predict(Some(item), Setting::Asked, &mut chances);
                let target = dot(&chances, &heights);
                cut.predict(Some(item), Setting::Asked, &mut chances);
                Case {
                    pair: cut.person.pair(&self.factors, Some(item)),
                    novelty: novelty(indices.len()).into(),
                    chances,
                    target,
                }
            };
            drawn.filter(|&item| rated.get(item).is_none()).map(case).collect::<Vec<_>>()
        };
        parallel::map(0..imitations, imitate).into_iter().flatten().collect()
    }
}
