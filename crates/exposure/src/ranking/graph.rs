//! The first stage: three views of which items go together, and what each item brings to every pair.

use super::clock::Clock;
use super::edges::{Edges, Weighting};
use super::neighbours::Neighbours;
use super::spectrum::{Basis, Spectrum, inverse_lengths};
use crate::factors::affinity::{Affinity, LIKES};
use crate::{Error, filled};
use absentia_als::{Axis, Catalogue, Schedule, Table, dot};
use absentia_numeric::select::largest_in_order;
use absentia_numeric::{lanes::LANES, packed, prefetch};
use absentia_ratings::{Control, Ratings, Sparse};
use fearless_simd::Simd;
use serde::{Deserialize, Serialize};
use std::sync::OnceLock;

/// The columns of [`Graph::items`].
pub(super) mod column {
    /// dᵢ^−½.
    pub const SCALE: usize = 0;
    /// The logarithm of one more than the number of ratings.
    pub const POPULARITY: usize = 1;
    /// The shrunken mean strength of preference, less that of the log.
    pub const STRENGTH: usize = 2;
    /// The shrunken mean log activity of its users, less that of the log.
    pub const AUDIENCE: usize = 3;
    /// One over the length of its spectral row, and then of the row's broad part.
    pub const INVERSE_LENGTHS: usize = 4;
    /// For each of the [`MEMORIES`](super::MEMORIES), the logarithm of one more than its decayed degree.
    pub const TRENDS: usize = 6;
    /// What one step of its spectral row is worth.
    pub const STEP: usize = 9;
    /// The squared length of its factors.
    pub const SQUARES: usize = 10;
    pub const COUNT: usize = 11;
}

/// The ages over which a rating fades from each measure of recent popularity.
pub(super) const MEMORIES: [f32; 3] = [0.005, 0.025, 0.125];
/// An item's mean strength is shrunk by this many average ratings.
const SHRINKAGE: f64 = 4.0;
/// The rounds of the spectral basis before its last, and the sweeps of the factors after their first. More rank no better.
const START_ROUNDS: usize = 2;
const LAST_SWEEPS: usize = 2;
/// The most popular items, whose factors are scored for everyone.
const HEAD: usize = 1024;
/// Similar users are sought through the items with at most this many ratings.
const NICHE: f32 = 200.0;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Graph {
    pub neighbours: Neighbours,
    pub spectrum: Spectrum,
    pub factors: Affinity,
    /// What each item brings to every pair, by [`column`].
    pub items: Table,
    pub mean_strength: f32,
    /// The age of each user's latest rating; empty without a [`Clock`].
    #[serde(with = "packed")]
    pub idle: Vec<f32>,
    #[serde(skip)]
    index: OnceLock<Index>,
}

/// What finds candidates without visiting the catalogue.
#[derive(Debug, Clone)]
pub(super) struct Index {
    /// The most popular items, in order.
    pub head: Vec<u32>,
    pub head_factors: Catalogue,
    /// Each item's place in the head, or a number beyond it.
    pub places: Vec<u16>,
    /// The most popular of late, in order; empty without a [`Clock`].
    pub trending: Vec<u32>,
    /// The users of each niche item, with the edge's weight over the root of the user's number of ratings.
    pub audiences: Sparse,
}

/// The iterative parts, short of their last steps. The graph that the ranker learns on and the one that serves
/// take those steps from the same start, so that their features mean the same.
#[derive(Clone)]
pub(super) struct Start {
    basis: Basis,
    factors: Affinity,
}

impl Start {
    pub fn new(log: &Ratings, rank: usize, seed: u64, control: &Control) -> Result<Self, Error> {
        let mut start =
            Self { basis: Basis::random(log.items().len(), seed), factors: Affinity::new(&LIKES, log, rank, seed)? };
        let edges = Edges::new(log);
        for _ in 0..START_ROUNDS {
            start.basis.refine(&edges, control)?;
        }
        start.sweep(log, 1, control)?;
        Ok(start)
    }

    fn sweep(&mut self, log: &Ratings, sweeps: usize, control: &Control) -> Result<(), Error> {
        self.factors.fit(log, Schedule::new("learning choices", sweeps), control)?;
        Ok(())
    }
}

/// Sums over the ratings of one item.
#[derive(Clone, Copy, Default)]
struct Totals {
    count: f64,
    strength: f64,
    activity: f64,
    recent: [f32; MEMORIES.len()],
}

/// The totals of each item, and the age of each user's latest rating if there are times.
fn totals(edges: &Edges<'_>) -> (Vec<Totals>, Vec<f32>) {
    let (log, clock) = (edges.log, Clock::of(edges.log));
    let (mut totals, mut idle) = (vec![Totals::default(); log.items().len()], Vec::new());
    for (user, degree) in (0..).zip(&edges.user_degrees) {
        let (history, activity) = (log.history(user), f64::from(degree.ln()));
        for (at, (item, value)) in history.ratings.iter().enumerate() {
            let total = &mut totals[item as usize];
            total.count += 1.0;
            total.strength += f64::from(edges.weighting.strength(value, history.counts.get(at)));
            total.activity += activity;
            if let Some(clock) = &clock {
                let (age, edge) = (clock.age(history.times[at]), edges.weighting.edge(value));
                total.recent.iter_mut().zip(MEMORIES).for_each(|(sum, memory)| *sum += edge * (-age / memory).exp());
            }
        }
        idle.extend(clock.as_ref().map(|clock| history.times.iter().max().map_or(0.0, |&latest| clock.age(latest))));
    }
    (totals, idle)
}

impl Graph {
    pub fn fit(log: &Ratings, mut start: Start, control: &Control) -> Result<Self, Error> {
        let edges = Edges::new(log);
        start.basis.refine(&edges, control)?;
        start.sweep(log, LAST_SWEEPS, control)?;
        control.step("finding neighbours", 0, 1)?;
        let (neighbours, (spectrum, steps)) = (Neighbours::fit(&edges, control)?, start.basis.rounded());
        let (totals, idle) = totals(&edges);
        let mean = |of: fn(&Totals) -> f64| totals.iter().map(of).sum::<f64>() / log.len().max(1) as f64;
        let (mean_strength, mean_activity) = (mean(|total| total.strength), mean(|total| total.activity));
        let items = Table::from_rows(totals.len(), column::COUNT, |item, out| {
            let (Totals { count, strength, activity, recent }, step) = (totals[item], steps[item]);
            let squares = |line: &[i8; LANES]| line.iter().map(|&x| (f32::from(x) * step).powi(2)).sum();
            let factors = start.factors.als.factors(Axis::Items).row(item);
            out[column::SCALE] = edges.item_degrees[item].sqrt().recip();
            out[column::POPULARITY] = count.ln_1p() as f32;
            out[column::STRENGTH] = ((strength - count * mean_strength) / (count + SHRINKAGE)) as f32;
            out[column::AUDIENCE] = ((activity - count * mean_activity) / (count + 1.0)) as f32;
            out[column::INVERSE_LENGTHS..][..2]
                .copy_from_slice(&inverse_lengths(spectrum.row(item as u32).iter().map(squares)));
            out[column::TRENDS..][..MEMORIES.len()].copy_from_slice(&recent.map(f32::ln_1p));
            (out[column::STEP], out[column::SQUARES]) = (step, dot(factors, factors));
        });
        let (factors, mean_strength) = (start.factors, mean_strength as f32);
        Ok(Self { neighbours, spectrum, factors, items, mean_strength, idle, index: OnceLock::new() })
    }

    #[inline(always)]
    pub fn item(&self, item: u32) -> &[f32; LANES] {
        &self.items.lines(item as usize)[0]
    }

    /// Starts fetching an item's own numbers and its spectral row.
    #[inline(always)]
    pub fn prefetch<S: Simd>(&self, simd: S, item: u32) {
        prefetch(simd, self.item(item));
        prefetch(simd, self.spectrum.row(item).as_flattened());
    }

    /// The index of the graph of `log`, built on first use.
    pub fn index(&self, log: &Ratings) -> &Index {
        filled(&self.index, || self.new_index(log))
    }

    fn new_index(&self, log: &Ratings) -> Index {
        let column =
            |column: usize| (0..log.items().len() as u32).map(|item| self.item(item)[column]).collect::<Vec<_>>();
        let best = |scores: &[f32]| -> Vec<u32> { largest_in_order(scores, HEAD).iter().map(|best| best.1).collect() };
        let (popularity, niche) = (column(column::POPULARITY), NICHE.ln_1p());
        let (head, rows) = (best(&popularity), self.factors.als.factors(Axis::Items));
        let (by_user, weighting) = (log.by_user(), Weighting::new(log.scale()));
        let mut places = vec![u16::MAX; popularity.len()];
        head.iter().zip(0..).for_each(|(&item, place)| places[item as usize] = place);
        Index {
            places,
            head_factors: Catalogue::new(head.len(), |at| rows.row(head[at as usize] as usize).iter().copied()),
            head,
            trending: best(&column(column::TRENDS + 1)),
            audiences: by_user.transposed_with(|user, item, value| {
                (popularity[item as usize] <= niche)
                    .then(|| weighting.edge(value) / ((by_user.span(user).len() + 5) as f32).sqrt())
            }),
        }
    }

    pub fn is_sound(&self, log: &Ratings) -> bool {
        let items = log.items().len();
        self.neighbours.is_sound(items)
            && self.spectrum.is_sound(items)
            && self.factors.is_sound(log)
            && self.items.shape() == (items, column::COUNT)
            && self.mean_strength.is_finite()
            && [0, log.users().len()].contains(&self.idle.len())
    }
}
