//! Regressions of each user's ratings on what kind of item they are of, and the reverse.
//!
//! The rating models drop a factor that the log as a whole cannot support. A kind of item that is
//! plain from who rates it can still matter to one user, and this is what picks that up.

use absentia_als::Standard;
use absentia_als::{Als, Axis, Table, dot, regress, regress_row};
use absentia_numeric::packed;
use absentia_ratings::{Ratings, Row};
use serde::{Deserialize, Serialize};

/// The ridge penalty, against kinds of unit length.
const PENALTY: f32 = 8.0;

/// Everything is by [`Axis`].
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Kin {
    /// The rows of an affinity, scaled to unit length and centred.
    pub kinds: [Table; 2],
    /// The coefficients of each row's ratings on the kinds of the other side.
    pub slopes: [Table; 2],
    #[serde(with = "packed")]
    user_centre: Vec<f32>,
}

/// Writes `row` at unit length, less `centre`.
fn kind(row: &[f32], centre: &[f32], out: &mut [f32]) {
    let length = dot(row, row).sqrt() + 1e-3;
    out.iter_mut().zip(row).for_each(|(out, x)| *out = x / length);
    out.iter_mut().zip(centre).for_each(|(out, centre)| *out -= centre);
}

/// Writes what is left of standardised ratings after the row's `own` bias and those of the `others`.
fn residuals(standard: Standard, ratings: Row<'_>, own: f32, others: &Table, out: &mut [f32]) {
    standard.targets(ratings.values, out);
    out.iter_mut().zip(ratings.indices).for_each(|(out, &index)| *out -= own + others.row(index as usize)[0]);
}

impl Kin {
    /// One that has not been fitted.
    pub fn empty() -> Self {
        let none = || [Table::zeros(0, 1), Table::zeros(0, 1)];
        Self { kinds: none(), slopes: none(), user_centre: Vec::new() }
    }

    /// Takes the kinds from `affinity`, and explains what the biases of `taste` leave.
    pub fn fit(log: &Ratings, affinity: &Als, taste: &Als, standard: Standard) -> Self {
        let [(users, user_centre), (items, _)] = [Axis::Users, Axis::Items].map(|axis| {
            let rows = affinity.factors(axis);
            let mut kinds = Table::from_rows(rows.shape().0, rows.shape().1, |row, out| kind(rows.row(row), &[], out));
            let centre = kinds.mean();
            kinds.update(|row, out| kind(rows.row(row), &centre, out));
            (kinds, centre)
        });
        let biases = [taste.factors(Axis::Users), taste.factors(Axis::Items)];
        let slopes = [(0, log.by_user(), &items), (1, log.by_item(), &users)].map(|(side, rows, kinds)| {
            regress(
                rows,
                &|row, ratings, out| residuals(standard, ratings, biases[side].row(row)[0], biases[1 - side], out),
                kinds,
                PENALTY,
            )
        });
        Self { kinds: [users, items], slopes, user_centre }
    }

    /// The slopes and the kind of someone with these ratings, row of the affinity and bias.
    pub fn fold_in(
        &self,
        ratings: Row<'_>,
        affinity: &[f32],
        bias: f32,
        taste: &Als,
        standard: Standard,
    ) -> [Vec<f32>; 2] {
        let (mut targets, mut own_kind) = (vec![0.0; ratings.len()], affinity.to_vec());
        residuals(standard, ratings, bias, taste.factors(Axis::Items), &mut targets);
        kind(affinity, &self.user_centre, &mut own_kind);
        [regress_row(Row { values: &targets, ..ratings }, &self.kinds[Axis::Items as usize], PENALTY), own_kind]
    }

    pub fn is_sound(&self, affinity: &Als) -> bool {
        let shapes = [Axis::Users, Axis::Items].map(|axis| affinity.factors(axis).shape());
        [&self.kinds, &self.slopes].iter().all(|tables| tables.each_ref().map(Table::shape) == shapes)
    }
}
