//! Simulated people, whose every opinion is known.

use absentia_numeric::random::uniform_at;
use absentia_numeric::special::{logistic, logit};
use absentia_selection::{Average, Eligible, Ratings};

pub const FLAT: [f64; 5] = [0.0; 5];
pub const RISING: [f64; 5] = [-1.2, -0.6, 0.0, 0.6, 1.2];
pub const LOVE_OR_HATE: [f64; 5] = [1.2, -0.7, -1.1, 0.1, 2.4];

#[derive(Clone, Copy)]
pub struct World {
    pub seed: u64,
    pub users: u64,
    pub items: u64,
    /// How many items each user could rate, if not all.
    pub enrolments: Option<u64>,
    /// How many each is told to rate, if any.
    pub quota: Option<usize>,
    /// The mean opinion in stars.
    pub centre: f64,
    /// What each level adds to the log-odds of being rated, and what all cells start from.
    pub log_odds: [f64; 5],
    pub base: f64,
    /// The spreads of the users' log activity and of the items' log popularity.
    pub spreads: [f64; 2],
    /// The correlations of those with generosity and with quality.
    pub confounding: [f64; 2],
}

/// An opinion, and the chance that it is given.
#[derive(Clone, Copy)]
pub struct Cell {
    pub user: u64,
    pub item: u64,
    pub stars: f64,
    pub chance: f64,
    pub rated: bool,
}

pub struct Data {
    pub cells: Vec<Cell>,
    pub log: Ratings,
}

impl World {
    pub fn catalogue(seed: u64, log_odds: [f64; 5]) -> Self {
        let (enrolments, quota, spreads, confounding) = (None, None, [0.6, 0.6], [0.0; 2]);
        Self {
            seed,
            users: 2000,
            items: 250,
            enrolments,
            quota,
            centre: 3.0,
            log_odds,
            base: -3.4,
            spreads,
            confounding,
        }
    }

    pub fn courses(seed: u64, log_odds: [f64; 5]) -> Self {
        let own = Self { users: 3000, items: 120, enrolments: Some(5), ..Self::catalogue(seed, log_odds) };
        Self { centre: 3.25, base: -1.0, spreads: [0.6, 0.15], ..own }
    }

    pub fn one_answer_each(seed: u64, log_odds: [f64; 5]) -> Self {
        Self { users: 12_000, items: 60, enrolments: Some(1), ..Self::courses(seed, log_odds) }
    }

    pub fn reviews(seed: u64, log_odds: [f64; 5]) -> Self {
        Self { users: 20_000, items: 400, enrolments: Some(3), base: -2.2, ..Self::courses(seed, log_odds) }
    }

    fn uniform(&self, stream: u64, position: u64) -> f64 {
        uniform_at(self.seed * 32 + stream, position)
    }

    /// A bell-shaped draw of unit variance.
    fn draw(&self, stream: u64, position: u64) -> f64 {
        0.57 * logit(self.uniform(stream, position).clamp(3e-3, 1.0 - 3e-3))
    }

    /// Each row's generosity or quality, its log activity or popularity, and its taste.
    fn rows(&self, side: usize) -> Vec<[f64; 3]> {
        let (stream, correlation) = (3 * side as u64, self.confounding[side]);
        let row = |at: u64| {
            let (height, own) = (self.draw(stream, at), self.draw(stream + 1, at));
            let busy = correlation * height + (1.0 - correlation * correlation).sqrt() * own;
            [0.45 * height, self.spreads[side] * busy, 0.55 * self.draw(stream + 2, at)]
        };
        (0..[self.users, self.items][side]).map(row).collect()
    }

    /// The items that a user could rate. Some take several times as many people as others.
    fn offered(&self, user: u64) -> Vec<u64> {
        let pick = |n: u64| (self.uniform(6, user * 64 + n).powf(1.8) * self.items as f64) as u64;
        let mut items: Vec<u64> =
            self.enrolments.map_or((0..self.items).collect(), |count| (0..count).map(pick).collect());
        items.sort_unstable();
        items.dedup();
        items
    }

    pub fn run(&self) -> Data {
        let ([users, items], mut cells) = ([0, 1].map(|side| self.rows(side)), Vec::new());
        for (u, user) in users.iter().zip(0..) {
            let luck = |cell: &Cell| self.uniform(7, user * self.items + cell.item) / cell.chance;
            let cell = |item: u64| {
                let i = items[item as usize];
                let opinion = self.centre + u[0] + i[0] + u[2] * i[2] + 0.65 * self.draw(8, user * self.items + item);
                let stars = opinion.round().clamp(1.0, 5.0);
                let chance = logistic(self.base + u[1] + i[1] + self.log_odds[stars as usize - 1]);
                Cell { user, item, stars, chance, rated: false }
            };
            let mut own: Vec<Cell> = self.offered(user).into_iter().map(cell).collect();
            let limit = self.quota.map_or(1.0, |quota| {
                *own.iter().map(luck).collect::<Vec<_>>().select_nth_unstable_by(quota, f64::total_cmp).1
            });
            own.iter_mut().for_each(|cell| cell.rated = luck(cell) < limit);
            cells.extend(own);
        }
        Data { log: ratings(cells.iter().filter(|cell| cell.rated)), cells }
    }
}

pub fn ratings<'a>(cells: impl Iterator<Item = &'a Cell>) -> Ratings {
    Ratings::from_triples(cells.map(|cell| (cell.user, cell.item, cell.stars))).unwrap()
}

/// How some averages compare with the truth.
#[derive(Debug)]
pub struct Accuracy {
    /// Their RMSE over that of the raw means.
    pub ratio: f64,
    /// The share of the intervals that miss, and their mean width. Zero if there are none.
    pub misses: f64,
    pub width: f64,
}

impl Data {
    pub fn eligible(&self) -> Eligible {
        Eligible::from_pairs(self.cells.iter().map(|cell| (cell.user, cell.item))).unwrap()
    }

    pub fn unrated(&self) -> impl Iterator<Item = &Cell> {
        self.cells.iter().filter(|cell| !cell.rated)
    }

    /// Answers about roughly `size` random unrated cells.
    pub fn survey(&self, size: usize, round: u64) -> Ratings {
        let share = size as f64 / (self.cells.len() - self.log.len()) as f64;
        ratings(self.unrated().zip(0..).filter(|&(_, at)| uniform_at(1000 + round, at) < share).map(|(cell, _)| cell))
    }

    pub fn accuracy(&self, averages: &[Average]) -> Accuracy {
        let mut totals = std::collections::HashMap::<u64, (f64, f64)>::new();
        for cell in &self.cells {
            let total = totals.entry(cell.item).or_default();
            *total = (total.0 + cell.stars, total.1 + 1.0);
        }
        let (mut squares, mut raw_squares, mut misses, mut width, mut count) = (0.0, 0.0, 0.0, 0.0, 0.0);
        for (average, raw_mean) in averages.iter().filter_map(|average| Some((average, average.raw_mean?))) {
            let (sum, cells) = totals[&average.item.parse().unwrap()];
            squares += (average.mean - sum / cells).powi(2);
            raw_squares += (raw_mean - sum / cells).powi(2);
            if let Some(interval) = average.interval {
                misses += f64::from(!(interval.low - 1e-9..=interval.high + 1e-9).contains(&(sum / cells)));
                width += interval.high - interval.low;
            }
            count += 1.0;
        }
        Accuracy { ratio: (squares / raw_squares).sqrt(), misses: misses / count, width: width / count }
    }
}
