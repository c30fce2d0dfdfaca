//! What the likeliest cells say of the selection.
//!
//! A busy user rates a popular item whatever they think of it, so that rating is less selected than the others.
//! The statistic is the slope of (x, x²) in the chance π of the cell, with the effects of its user and of its item
//! taken out of both. It is blind to whether busy users are harsh or popular items good, and it is at its best where
//! activity is very uneven, which is where the users and the items say least.

use crate::frame::{Frame, ITEMS, USERS};
use crate::outcome::{Grid, NODES, Outcome, add, read};
use crate::population::{density, square, traits, unrated_traits};
use nalgebra::{Matrix2, Vector2};

/// The slope is a share of the difference between unrated and rated cells. This is the prior on that share, as the
/// weights, means and standard deviations of a mixture: chances may level off not at all, slowly or quickly.
const LEVELLING: [(f64, f64, f64); 3] = [(0.2, 0.0, 0.1), (0.4, 0.55, 0.2), (0.4, 1.15, 0.4)];
/// Other causes add to the slope, by these weights and standard deviations, in those of (x, x²) within a cell.
const OTHER_CAUSES: [(f64, f64); 2] = [(0.95, 0.01), (0.05, 0.5)];

pub(crate) struct Interaction {
    slope: Vector2<f64>,
    /// The covariance of (x, x²) given the user and the item, and that of the slope as a multiple of it.
    within: Matrix2<f64>,
    noise: f64,
    /// One over the effective number of users behind the slope, which a single bot must not decide.
    concentration: f64,
    basis: Vec<Vector2<f64>>,
    /// The cells behind the slope, in groups: each one's weight, and the shares of its ratings.
    groups: Vec<(f64, Vec<f64>)>,
    /// Their mean of (x, x²).
    rated: Vector2<f64>,
}

impl Interaction {
    /// `chances` has π for each rating. `None` if those are no more than a user's part plus an item's.
    pub fn new(frame: &Frame, outcome: &Outcome, basis: &[Vector2<f64>], mut chances: Vec<f32>) -> Option<Self> {
        for side in [USERS, ITEMS].into_iter().cycle().take(6) {
            frame.centre(side, &mut chances);
        }
        let expected: [Grid; 2] = [0, 1].map(|k| std::array::from_fn(|node| traits(basis, &outcome.rated[node])[k]));
        let (mut along, mut within) = (Vector2::zeros(), Matrix2::zeros());
        let (mut by_user, mut by_node) = (vec![0.0; frame.counts[USERS].len()], [0.0; NODES]);
        for (at, (&level, &chance)) in frame.levels.iter().zip(&chances).enumerate() {
            let (mean, chance) = (outcome.left_out(at), f64::from(chance));
            let residual = basis[usize::from(level)] - Vector2::new(read(&expected[0], mean), read(&expected[1], mean));
            along += residual * chance;
            within += square(residual) * (chance * chance);
            by_user[frame.rows(USERS)[at] as usize] += chance * chance;
            add(&mut by_node, mean, chance * chance);
        }
        let squares: f64 = by_user.iter().sum();
        let groups = by_node.iter().zip(&outcome.rated).map(|(weight, shares)| (weight / squares, shares.clone()));
        let groups: Vec<_> = groups.filter(|(weight, _)| *weight > 1e-3).collect();
        (squares > 1.0).then(|| Self {
            slope: along / squares,
            // With two values in use, x² is constant or follows x.
            within: within / squares + Matrix2::identity() * 1e-5,
            noise: 1.0 / squares,
            concentration: by_user.iter().map(|own| (own / squares).powi(2)).sum(),
            basis: basis.to_vec(),
            rated: groups.iter().map(|(weight, shares)| traits(basis, shares) * *weight).sum(),
            groups,
        })
    }

    /// The likelihood of the slope if the levels have these `inverse_odds`.
    pub fn likelihood(&self, inverse_odds: &[f64]) -> f64 {
        let unrated =
            |(weight, shares): &(f64, Vec<f64>)| unrated_traits(&self.basis, shares, inverse_odds).0 * *weight;
        let difference = self.groups.iter().map(unrated).sum::<Vector2<f64>>() - self.rated;
        let size = difference.norm_squared() / self.within.trace();
        let mut likelihood = 0.0;
        for (weight, mean, sd) in LEVELLING {
            for (other_weight, other) in OTHER_CAUSES {
                let noise = self.within * (self.noise + other * other + size * (0.3 * mean).powi(2));
                let error = square(difference * sd) + square(self.slope) * self.concentration;
                likelihood += weight * other_weight * density(self.slope - difference * mean, noise + error);
            }
        }
        likelihood
    }
}
