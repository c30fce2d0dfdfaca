//! The response model: the chance that a cell is rated, whatever its value. Its log-odds are the sum of the
//! user's activity and the item's popularity, as in a Rasch model.

use crate::frame::{Count, Frame, ITEMS, USERS};
use absentia_numeric::special::logistic;
use absentia_numeric::stats::{extremes, mean, mean_variance, quantile};
use nalgebra::DMatrix;

/// Rows are pooled into this many groups of like log-odds, so that no step visits users × items.
const GROUPS: usize = 32;
const ROUNDS: usize = 8;

pub(crate) struct Response {
    /// Each row's factor in the odds.
    odds: [Vec<f64>; 2],
    /// The variance of the rows' log-odds on each side, less that of chance.
    pub variances: [f64; 2],
}

impl Response {
    pub fn fit(frame: &Frame) -> Self {
        let overall = frame.total().log_odds();
        let variances = [USERS, ITEMS].map(|side| variance(&frame.counts[side]));
        let mut sides = [USERS, ITEMS].map(|side| Groups::new(&frame.counts[side], overall, variances[side]));
        let cells = cells(frame, &sides);
        // Proportional fitting: each group's chances come to sum to its ratings.
        for side in [USERS, ITEMS].into_iter().cycle().take(2 * ROUNDS) {
            for group in 0..GROUPS {
                let (mut expected, mut slope) = (0.0, 1e-9);
                for other in 0..GROUPS {
                    let count = if side == USERS { cells[(group, other)] } else { cells[(other, group)] };
                    let chance = logistic(sides[side].level(group) + sides[1 - side].level(other));
                    expected += count * chance;
                    slope += count * chance * (1.0 - chance);
                }
                sides[side].offsets[group] += ((sides[side].ratings[group] - expected) / slope).clamp(-0.5, 0.5);
            }
        }
        Self { odds: sides.map(Groups::odds), variances }
    }

    /// The odds that the cell of each rating is rated, in the order of the log.
    pub fn odds<'a>(&'a self, frame: &'a Frame) -> impl Iterator<Item = f64> + 'a {
        let cells = frame.rows(USERS).iter().zip(frame.rows(ITEMS));
        cells.map(|(&user, &item)| self.odds[USERS][user as usize] * self.odds[ITEMS][item as usize])
    }
}

/// The rows of one side, grouped by their shrunken log-odds.
struct Groups {
    /// Each row's log-odds less half the overall ones, and its group.
    rows: Vec<(f64, usize)>,
    /// The number of rows in the frame, their mean log-odds and their expected ratings, for each group.
    sizes: [f64; GROUPS],
    centres: [f64; GROUPS],
    ratings: [f64; GROUPS],
    offsets: [f64; GROUPS],
}

impl Groups {
    fn new(counts: &[Count], overall: f64, variance: f64) -> Self {
        let rate = logistic(overall);
        let imaginary = 1.0 / (variance * rate * (1.0 - rate));
        let shrunk = |count: &Count| {
            ((count.rated + imaginary * rate) / (count.cells - count.rated + imaginary * (1.0 - rate))).ln()
        };
        let log_odds: Vec<f64> = counts.iter().map(shrunk).collect();
        let (low, high) = extremes(log_odds.iter().copied()).unwrap_or_default();
        let [mut sizes, mut centres, mut ratings, offsets] = [[0.0; GROUPS]; 4];
        let place = |(count, x): (&Count, f64)| {
            let (group, own) = (((x - low) / (high - low + 1e-6) * GROUPS as f64) as usize, x - 0.5 * overall);
            if count.cells > 0.0 {
                sizes[group] += 1.0;
                centres[group] += (own - centres[group]) / sizes[group];
                ratings[group] += count.cells * logistic(x);
            }
            (own, group)
        };
        let rows = counts.iter().zip(log_odds).map(place).collect();
        let scale = counts.iter().map(|count| count.rated).sum::<f64>() / ratings.iter().sum::<f64>().max(1e-9);
        Self { rows, sizes, centres, ratings: ratings.map(|expected| expected * scale), offsets }
    }

    fn level(&self, group: usize) -> f64 {
        self.centres[group] + self.offsets[group]
    }

    fn odds(self) -> Vec<f64> {
        self.rows.iter().map(|&(own, group)| (own + self.offsets[group]).exp()).collect()
    }
}

/// The number of cells for each group of users and each group of items.
fn cells(frame: &Frame, [users, items]: &[Groups; 2]) -> DMatrix<f64> {
    let Some(listed) = &frame.listed else {
        return DMatrix::from_fn(GROUPS, GROUPS, |user, item| users.sizes[user] * items.sizes[item]);
    };
    let rated = frame.rows(USERS).iter().copied().zip(frame.rows(ITEMS).iter().copied());
    let unrated =
        listed.users_by_item.iter().zip(0..).flat_map(|(all, item)| all.iter().map(move |&user| (user, item)));
    let mut cells = DMatrix::zeros(GROUPS, GROUPS);
    for (user, item) in rated.chain(unrated) {
        cells[(users.rows[user as usize].1, items.rows[item as usize].1)] += 1.0;
    }
    cells
}

/// The variance of the rows' log-odds. Each of two estimates falls short at one end: that from the empirical
/// log-odds where ratings are few, and that from the rates where most cells are rated.
fn variance(counts: &[Count]) -> f64 {
    let seen = || counts.iter().filter(|count| count.rated > 0.0 && count.cells > 1.0);
    let chance = mean(seen().map(|count| 1.0 / (count.rated + 0.5) + 1.0 / (count.cells - count.rated + 0.5)));
    let spread = mean_variance(seen().map(|count| count.log_odds()));
    let direct = spread.zip(chance).map_or(0.0, |((_, spread), chance)| spread - chance);

    // A row's first rating only puts it in the log. The top hundredth are capped, for the sake of bots.
    let further = |count: &Count| (count.rated - 1.0) / (count.cells - 1.0);
    let cap = quantile(seen().filter(|count| count.rated > 1.0).map(further), 0.99).unwrap_or(0.0);
    let sum = |term: &dyn Fn(f64, f64) -> f64| -> f64 {
        seen().map(|count| term(count.cells - 1.0, further(count).min(cap))).sum()
    };
    let rate = sum(&|cells, own| cells * own) / sum(&|cells, _| cells);
    let excess = sum(&|cells, own| cells * (own - rate).powi(2) - rate * (1.0 - rate)) / sum(&|cells, _| cells - 1.0);
    let lognormal = (excess / (rate * (1.0 - rate)).powi(2)).ln_1p();
    direct.max(if lognormal.is_finite() { lognormal } else { 0.0 }).max(0.01)
}
