//! All that a log says of its own selection.

use crate::effects::Effects;
use crate::frame::{Count, Frame, ITEMS, USERS};
use crate::instrument::freedom;
use crate::interaction::Interaction;
use crate::outcome::Outcome;
use crate::response::Response;
use crate::rows::Row;
use crate::side::RowEvidence;
use crate::verdict::Reason;
use absentia_numeric::parallel;
use absentia_numeric::special::normalise;
use absentia_numeric::stats::mean;
use nalgebra::Vector2;

pub(crate) struct Evidence {
    /// That of the users and of the items, where they can be compared.
    pub sides: [Option<RowEvidence>; 2],
    pub interaction: Option<Interaction>,
    /// The probability that the users had a quota of several ratings.
    pub quota: f64,
}

/// What the evidence needs besides the outcome model.
pub(crate) struct Background {
    /// The effects of the users and of the items on x².
    on_squares: [Effects; 2],
    response: Response,
    /// π for each rating.
    chances: Vec<f32>,
}

impl Background {
    pub fn fit(frame: &Frame) -> Self {
        let (squares, response): (Vec<f64>, _) = (frame.heights.iter().map(|x| x * x).collect(), Response::fit(frame));
        let chances = response.odds(frame).map(|odds| (odds / (1.0 + odds)) as f32).collect();
        Self { on_squares: Effects::fit(frame, &squares, 1), response, chances }
    }
}

impl Evidence {
    pub fn gather(frame: &Frame, outcome: &Outcome, background: Background) -> Self {
        let (effects, Background { on_squares, response, chances }) = (&outcome.effects, background);
        let basis: Vec<Vector2<f64>> = frame.heights.iter().map(|&x| Vector2::new(x, x * x)).collect();
        let of_side = |side: usize| {
            let columns = [&effects[1 - side], &on_squares[1 - side]].map(|effects| &effects.left_out[..]);
            let rows = Row::all(frame, side, &basis, columns, &chances);
            let (free, shares) = (freedom(&rows), mean_shares(frame, side, &effects[side]));
            let several = mean(rows.iter().map(|row| f64::from(row.count.rated > 1.0))).unwrap_or(0.0);
            (
                RowEvidence::new(&rows, &effects[side], (&basis, &shares), response.variances[side], free),
                (1.0 - free) * several,
            )
        };
        let (((users, quota), (items, _)), interaction) = parallel::join(
            || parallel::join(|| of_side(USERS), || of_side(ITEMS)),
            || Interaction::new(frame, outcome, &basis, chances.clone()),
        );
        Self { sides: [users, items], interaction, quota }
    }

    /// Whether the rows of one side could be compared.
    pub fn compares(&self, side: usize) -> bool {
        self.sides[side].as_ref().is_some_and(|rows| rows.free > 0.5)
    }

    /// The reason to give if this should settle nothing.
    pub fn reason(&self, frame: &Frame) -> Reason {
        let [users, items] = self.sides.each_ref().map(|side| side.as_ref().map_or(0.0, RowEvidence::z_score));
        if frame.heights.len() == 1 {
            Reason::OneValue
        } else if !self.compares(USERS) && frame.listed.is_none() {
            Reason::EvenUsers
        } else if users.min(items) > -2.0 {
            Reason::Weak
        } else if users.max(items) > 2.0 {
            Reason::Conflict
        } else {
            Reason::Contrary
        }
    }
}

/// The share of each level, averaged over rows.
fn mean_shares(frame: &Frame, side: usize, effects: &Effects) -> Vec<f64> {
    let weight = |count: &Count| effects.precision(count.rated) / count.rated.max(1.0);
    let weights: Vec<f64> = frame.counts[side].iter().map(weight).collect();
    let mut shares = vec![0.01 * effects.precision(1.0); frame.heights.len()];
    for (&row, &level) in frame.rows(side).iter().zip(&frame.levels) {
        shares[usize::from(level)] += weights[row as usize];
    }
    normalise(&mut shares);
    shares
}
