//! The outcome model: the distribution of a cell's rating if it is given, and so if it is not.
//!
//! A cell is described by μ, the sum of its user's and its item's effects. A multinomial regression on μ
//! gives P(v | rated), and P(v | unrated) is proportional to P(v | rated) exp(−σ_v). Everything is tabulated
//! on a grid of μ, so that no step visits users × items.

use crate::effects::Effects;
use crate::frame::{Frame, ITEMS, USERS};
use absentia_numeric::kernels::{axpy, dot};
use absentia_numeric::newton::{self, Expansion};
use absentia_numeric::special::{normalise, softmax};
use absentia_numeric::{Cancelled, Control};
use nalgebra::{DMatrix, DVector};

/// The grid of μ has this many nodes, this far apart, about zero.
pub(crate) const NODES: usize = 65;
pub(crate) const STEP: f64 = 0.04;
/// Besides its intercept, a level's log-chance has terms xᵃ zᵇ in the standardised level x and the
/// standardised μ. These are a, b, and the mean and standard deviation of the weight's prior.
const TERMS: [(i32, i32, f64, f64); 5] =
    [(1, 1, 1.0, 0.5), (1, 2, 0.0, 0.1), (1, 3, 0.0, 0.05), (2, 1, 0.0, 0.1), (2, 2, 0.0, 0.05)];

/// A number for each node of the grid.
pub(crate) type Grid = [f64; NODES];

pub(crate) fn node_mean(node: usize) -> f64 {
    (node as f64 - (NODES / 2) as f64) * STEP
}

/// The two nodes on either side of `mean`, each with its share.
#[inline]
fn split(mean: f64) -> [(usize, f64); 2] {
    let at = (mean / STEP + (NODES / 2) as f64).clamp(0.0, (NODES - 1) as f64);
    let below = (at as usize).min(NODES - 2);
    [(below, 1.0 - (at - below as f64)), (below + 1, at - below as f64)]
}

/// Adds `amount` to a histogram of μ.
#[inline]
pub(crate) fn add(grid: &mut Grid, mean: f64, amount: f64) {
    split(mean).into_iter().for_each(|(node, share)| grid[node] += share * amount);
}

/// A tabulated function of μ, at `mean`.
#[inline]
pub(crate) fn read(grid: &Grid, mean: f64) -> f64 {
    split(mean).into_iter().map(|(node, share)| share * grid[node]).sum()
}

pub(crate) struct Outcome {
    pub effects: [Effects; 2],
    /// P(v | rated) at each node.
    pub rated: Vec<Vec<f64>>,
    /// The histogram of the effects of the users in the frame.
    users: Grid,
}

impl Outcome {
    pub fn fit(frame: &Frame, control: &Control) -> Result<Self, Cancelled> {
        let mut outcome =
            Self { effects: Effects::fit(frame, &frame.heights, 2), rated: Vec::new(), users: [0.0; NODES] };
        let mut counts = vec![[0.0; NODES]; frame.heights.len()];
        for (rating, &level) in frame.levels.iter().enumerate() {
            add(&mut counts[usize::from(level)], outcome.left_out(rating), 1.0);
        }
        outcome.rated = regress(frame, &counts, control)?;
        for (count, &effect) in frame.counts[USERS].iter().zip(&outcome.effects[USERS].of_row) {
            add(&mut outcome.users, effect, f64::from(count.cells > 0.0));
        }
        Ok(outcome)
    }

    /// μ of a rated cell, from the other ratings.
    #[inline]
    pub fn left_out(&self, rating: usize) -> f64 {
        self.effects.iter().map(|side| f64::from(side.left_out[rating])).sum()
    }

    /// μ of an unrated cell. `None` is a user or an item that the log lacks.
    pub fn mean(&self, cell: [Option<u32>; 2]) -> f64 {
        let effect = |(side, row): (&Effects, Option<u32>)| row.map_or(side.stranger, |row| side.of_row[row as usize]);
        self.effects.iter().zip(cell).map(effect).sum()
    }

    /// The histogram of μ over an item's unrated cells.
    pub fn unrated_cells(&self, frame: &Frame, item: usize) -> Grid {
        let (effects, own) = (&self.effects[USERS].of_row, self.effects[ITEMS].of_row[item]);
        let mut cells = [0.0; NODES];
        if let Some(listed) = &frame.listed {
            listed.users_by_item[item].iter().for_each(|&user| add(&mut cells, own + effects[user as usize], 1.0));
            return cells;
        }
        let mut users = self.users;
        frame.log.by_item().row(item).indices.iter().for_each(|&user| add(&mut users, effects[user as usize], -1.0));
        for (node, &count) in users.iter().enumerate().filter(|(_, count)| **count > 1e-6) {
            add(&mut cells, own + node_mean(node), count);
        }
        cells
    }

    /// The histogram of μ over all the unrated cells.
    pub fn all_unrated_cells(&self, frame: &Frame) -> Grid {
        let mut all = [0.0; NODES];
        let [users, items] = self.effects.each_ref().map(|side| &side.of_row);
        if frame.listed.is_some() {
            (0..items.len()).for_each(|item| axpy(1.0, &self.unrated_cells(frame, item), &mut all));
            return all;
        }
        // All cells less the rated ones, which spares transposing the log.
        let mut shift = |own: f64, (node, count): (usize, f64)| add(&mut all, own + node_mean(node), count);
        for &own in items {
            self.users.into_iter().enumerate().filter(|&(_, count)| count > 0.0).for_each(|users| shift(own, users));
        }
        for (rated, &effect) in frame.log.by_user().iter().zip(users) {
            for (node, share) in split(effect) {
                rated.indices.iter().for_each(|&item| shift(items[item as usize], (node, -share)));
            }
        }
        all.map(|count| if count > 1e-6 { count } else { 0.0 })
    }

    /// The distributions of unrated cells under the `log_odds` σ.
    pub fn tilted(&self, log_odds: &[f64]) -> Tilted {
        let inverse_odds: Vec<f64> = log_odds.iter().map(|x| (-x).exp()).collect();
        let weigh = |rated: &Vec<f64>| rated.iter().zip(&inverse_odds).map(|(p, w)| p * w).collect();
        let mut shares: Vec<Vec<f64>> = self.rated.iter().map(weigh).collect();
        let normaliser = std::array::from_fn(|node| normalise(&mut shares[node]));
        Tilted { shares, inverse_odds, normaliser }
    }
}

/// The unrated cells under one selection.
pub(crate) struct Tilted {
    /// P(v | unrated) at each node.
    pub shares: Vec<Vec<f64>>,
    /// exp(−σ_v).
    pub inverse_odds: Vec<f64>,
    /// The mean of exp(−σ_v) over the rated cells of each node.
    pub normaliser: Grid,
}

impl Tilted {
    /// P(v | unrated) over P(v | rated), at the `mean` μ.
    #[inline]
    pub fn ratio(&self, level: u8, mean: f64) -> f64 {
        self.inverse_odds[usize::from(level)] / read(&self.normaliser, mean)
    }

    /// The mean of `values`, one for each level, at each node.
    pub fn expect(&self, values: &[f64]) -> Grid {
        std::array::from_fn(|node| dot(&self.shares[node], values))
    }

    /// For each level v, the derivative in σ_v of [`expect`](Self::expect).
    pub fn derivatives(&self, values: &[f64]) -> Vec<Grid> {
        let means = self.expect(values);
        let of = |level: usize| std::array::from_fn(|node| self.shares[node][level] * (means[node] - values[level]));
        (0..values.len()).map(of).collect()
    }

    /// The expected number of `cells` at each level.
    pub fn totals(&self, cells: &Grid) -> Vec<f64> {
        let of = |level: usize| self.shares.iter().zip(cells).map(|(shares, count)| shares[level] * count).sum();
        (0..self.inverse_odds.len()).map(of).collect()
    }
}

/// P(v | rated) at each node, from the `counts` of each level there.
fn regress(frame: &Frame, counts: &[Grid], control: &Control) -> Result<Vec<Vec<f64>>, Cancelled> {
    let (heights, shares, levels) = (&frame.heights, &frame.shares, counts.len());
    let centre = dot(shares, heights);
    let spread = shares.iter().zip(heights).map(|(p, x)| p * (x - centre).powi(2)).sum::<f64>().sqrt().max(STEP);
    let observed: Vec<_> = (0..NODES).map(|node| DVector::from_fn(levels, |level, _| counts[level][node])).collect();
    let used = || (0..NODES).filter(|&node| observed[node].sum() > 0.0);
    let (first, last) = (used().next().unwrap_or(0), used().next_back().unwrap_or(0));
    let design = |node: usize| {
        // Only the linear term is extrapolated.
        let z = |power| (node_mean(if power == 1 { node } else { node.clamp(first, last) }) - centre) / spread;
        DMatrix::from_fn(levels, levels + TERMS.len(), |level, term| match term.checked_sub(levels) {
            None => f64::from(term == level),
            Some(term) => {
                let (a, b, ..) = TERMS[term];
                ((heights[level] - centre) / spread).powi(a) * z(a * b).powi(b)
            }
        })
    };
    let designs: Vec<DMatrix<f64>> = (0..NODES).map(design).collect();
    let expand = |weights: &DVector<f64>| {
        let of = |node: usize| {
            let (design, own) = (&designs[node], multinomial(&designs[node] * weights, &observed[node]));
            let curvature = design.tr_mul(&(own.curvature * design));
            Expansion { value: own.value, gradient: design.tr_mul(&own.gradient), curvature }
        };
        used().map(of).fold(Expansion::zeros(weights.len()), Expansion::merge)
    };
    let priors = shares.iter().map(|share| (share.ln(), 2.0)).chain(TERMS.map(|(.., mean, sd)| (mean, sd)));
    let (start, precisions): (Vec<f64>, Vec<f64>) = priors.map(|(mean, sd)| (mean, sd.powi(-2))).unzip();
    let (start, precision) = (DVector::from_vec(start), DMatrix::from_diagonal(&DVector::from_vec(precisions)));
    let weights = newton::mode(&start, &start, &precision, expand, control)?;
    let chances = |design: &DMatrix<f64>| {
        let mut chances = design * &weights;
        softmax(chances.as_mut_slice());
        chances.iter().map(|chance| chance.max(1e-12)).collect()
    };
    Ok(designs.iter().map(chances).collect())
}

/// The log-likelihood of `counts` whose chances are the softmax of the `scores`, as a function of those.
pub(crate) fn multinomial(mut scores: DVector<f64>, counts: &DVector<f64>) -> Expansion {
    let (total, fit) = (counts.sum(), counts.dot(&scores));
    let value = fit - total * softmax(scores.as_mut_slice());
    let curvature = (DMatrix::from_diagonal(&scores) - &scores * scores.transpose()) * total;
    Expansion { value, gradient: counts - scores * total, curvature }
}
