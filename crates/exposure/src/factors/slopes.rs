//! Regressions of each user's ratings on the directions of the items in an affinity, and the reverse.
//!
//! The explicit model drops a factor that the log as a whole cannot support. A kind of item that is
//! plain from who rates it can still matter to one user, and this is what picks that up.

use absentia_als::{Als, Axis, Standard, Table, dot, regress, regress_row};
use absentia_numeric::packed;
use absentia_ratings::{Ratings, Row};
use serde::{Deserialize, Serialize};

/// The ridge penalty, against directions of unit length.
const PENALTY: f32 = 8.0;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Slopes {
    /// The rows of the affinity, scaled to unit length and centred.
    pub user_directions: Table,
    pub item_directions: Table,
    /// The coefficients of each row's ratings on the directions of the other side.
    pub user_slopes: Table,
    pub item_slopes: Table,
    #[serde(with = "packed")]
    user_centre: Vec<f32>,
}

/// Writes `row` at unit length, less `centre`.
fn direction(row: &[f32], centre: &[f32], out: &mut [f32]) {
    let length = dot(row, row).sqrt() + 1e-3;
    out.iter_mut().zip(row).for_each(|(out, x)| *out = x / length);
    out.iter_mut().zip(centre).for_each(|(out, centre)| *out -= centre);
}

/// Writes what is left of standardised ratings after the row's `own` bias and those of the `others`.
fn residuals(standard: Standard, ratings: Row<'_>, own: f32, others: &Table, out: &mut [f32]) {
    standard.targets(ratings.values, out);
    out.iter_mut().zip(ratings.indices).for_each(|(out, &index)| *out -= own + others.row(index as usize)[0]);
}

impl Slopes {
    /// One that has not been fitted.
    pub fn empty() -> Self {
        let [user_directions, item_directions, user_slopes, item_slopes] = std::array::from_fn(|_| Table::zeros(0, 1));
        Self { user_directions, item_directions, user_slopes, item_slopes, user_centre: Vec::new() }
    }

    /// Takes the directions from `affinity`, and explains what the biases of `explicit` leave.
    pub fn fit(log: &Ratings, affinity: &Als, explicit: &Als, standard: Standard) -> Self {
        let [(user_directions, user_centre), (item_directions, _)] = [Axis::Users, Axis::Items].map(|axis| {
            let (rows, (count, width)) = (affinity.factors(axis), affinity.factors(axis).shape());
            let mut directions = Table::from_rows(count, width, |row, out| direction(rows.row(row), &[], out));
            let centre = directions.mean();
            directions.update(|row, out| direction(rows.row(row), &centre, out));
            (directions, centre)
        });
        let biases = [explicit.factors(Axis::Users), explicit.factors(Axis::Items)];
        let sides = [(0, log.by_user(), &item_directions), (1, log.by_item(), &user_directions)];
        let [user_slopes, item_slopes] = sides.map(|(side, rows, directions)| {
            regress(
                rows,
                &|row, ratings, out| residuals(standard, ratings, biases[side].row(row)[0], biases[1 - side], out),
                directions,
                PENALTY,
            )
        });
        Self { user_directions, item_directions, user_slopes, item_slopes, user_centre }
    }

    /// The slopes and the direction of someone with these ratings, row of the affinity and bias.
    pub fn fold_in(
        &self,
        ratings: Row<'_>,
        affinity: &[f32],
        bias: f32,
        explicit: &Als,
        standard: Standard,
    ) -> [Vec<f32>; 2] {
        let (mut targets, mut own) = (vec![0.0; ratings.len()], affinity.to_vec());
        residuals(standard, ratings, bias, explicit.factors(Axis::Items), &mut targets);
        direction(affinity, &self.user_centre, &mut own);
        [regress_row(Row { values: &targets, ..ratings }, &self.item_directions, PENALTY), own]
    }

    pub fn is_sound(&self, affinity: &Als) -> bool {
        let [users, items] = [Axis::Users, Axis::Items].map(|axis| affinity.factors(axis).shape());
        [&self.user_directions, &self.user_slopes, &self.item_directions, &self.item_slopes].map(Table::shape)
            == [users, users, items, items]
    }
}
