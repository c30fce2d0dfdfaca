//! The examples that the second stage learns from.

use super::corrections::Correction;
use super::features::FEATURES;
use super::graph::Graph;
use super::holdout::{Fold, PARTS, Role};
use super::network::{ABSENT, Example, Network};
use super::query::Query;
use absentia_numeric::lanes::{LANES, Lanes};
use absentia_numeric::{parallel, random::uniform_at};
use absentia_ratings::{History, Ratings, Row};
use fearless_simd::{Level, dispatch, prelude::*};
use fearless_simd_macros::simd;

/// The lengths of the histories that newcomers are given.
const LENGTHS: [usize; 10] = [1, 3, 0, 1, 8, 2, 20, 1, 5, 60];

/// The most items of an example. A sample of the wrong answers stands for them all.
const MOST_ITEMS: usize = 80;

/// Examples for the ranking of candidates, of the other items, and for each [`Correction`].
#[derive(Default)]
pub(super) struct Examples {
    pub candidates: Vec<Example>,
    pub others: Vec<Example>,
    pub counted: Vec<Example>,
    pub future: Vec<Example>,
}

impl Examples {
    /// The examples for `graph`, which was fitted on the `train` part of `fold`.
    pub fn of(fold: &Fold<'_>, graph: &Graph, train: &Ratings) -> Self {
        let (repeats, returning) = (fold.repeats().min(LENGTHS.len()), fold.returning());
        graph.index(train);
        let block = |block: std::ops::Range<usize>| {
            let mut teacher = Teacher { fold, graph, train, examples: Self::default() };
            for user in block.start as u32..block.end as u32 {
                if fold.is_newcomer(user) {
                    (0..repeats).for_each(|repeat| teacher.add_newcomer(user, user as usize * repeats + repeat));
                } else if fold.is_sampled(user) {
                    teacher.add_known(user);
                }
                if returning[user as usize] {
                    teacher.add_future(user);
                }
            }
            teacher.examples
        };
        parallel::reduce_blocks(returning.len(), 128, block, Self::merge)
    }

    pub fn merge(mut self, mut other: Self) -> Self {
        self.candidates.append(&mut other.candidates);
        self.others.append(&mut other.others);
        self.counted.append(&mut other.counted);
        self.future.append(&mut other.future);
        self
    }
}

/// Makes the examples of one user after another.
struct Teacher<'a> {
    fold: &'a Fold<'a>,
    graph: &'a Graph,
    train: &'a Ratings,
    examples: Examples,
}

impl Teacher<'_> {
    /// The positions among a user's ratings of those in this `role`.
    fn positions(&self, user: u32, role: Role) -> Vec<usize> {
        self.fold.roles(user).enumerate().filter(|&(_, own)| own == role).map(|(at, _)| at).collect()
    }

    /// The highly rated items at these positions, rising.
    fn liked(&self, user: u32, positions: &[usize]) -> Vec<u32> {
        let (ratings, scale) = (self.fold.log.by_user().row(user as usize), self.train.scale());
        let high = scale.high_level();
        let mut liked: Vec<u32> = positions
            .iter()
            .filter(|&&at| scale.level(ratings.values[at]) >= high)
            .map(|&at| ratings.indices[at])
            .collect();
        liked.sort_unstable();
        liked
    }

    fn add_known(&mut self, user: u32) {
        let liked = self.liked(user, &self.positions(user, Role::HeldOut));
        self.add(self.train.history(user), &liked, 1.0, user.into());
    }

    fn add_newcomer(&mut self, user: u32, number: usize) {
        let (whole, seed) = (self.fold.log.history(user), self.fold.seed.wrapping_add(number as u64));
        let mut positions = self.positions(user, Role::HeldOut);
        positions.sort_by_cached_key(|&at| uniform_at(seed, at as u64).to_bits());
        if number.is_multiple_of(3) {
            // A first rating may well be of something obscure, which a random one seldom is.
            let popularity = |at: usize| self.train.by_item().span(whole.ratings.indices[at] as usize).len();
            positions
                .sort_by_key(|&at| popularity(at).checked_sub(1).map_or(u32::MAX, |count| (count + 1).ilog2() / 2));
        }
        let length = LENGTHS[number % LENGTHS.len()].min(positions.len() * (PARTS - 1) / PARTS);
        let (shown, hidden) = positions.split_at_mut(length);
        shown.sort_unstable();
        let (indices, values): (Vec<u32>, Vec<f32>) =
            shown.iter().map(|&at| (whole.ratings.indices[at], whole.ratings.values[at])).unzip();
        let counts: Vec<f32> = shown.iter().filter_map(|&at| whole.counts.get(at).copied()).collect();
        let history = History::of(Row { indices: &indices, values: &values }).with_counts(&counts);
        // They have more to find than a user of whom a part is held out, but do not count for more.
        self.add(history, &self.liked(user, hidden), 1.0 / PARTS as f32, number as u64);
    }

    /// Adds the examples of someone who went on to like `liked`, each of which stands for a `share` of an item.
    fn add(&mut self, history: History<'_>, liked: &[u32], share: f32, number: u64) {
        if liked.is_empty() {
            return;
        }
        let query = Query::new(self.graph, self.train, history);
        // Between every item counting alike, which is efficient, and every user, which is what recall measures.
        let weight = (share / liked.len() as f32).sqrt();
        self.examples.candidates.extend(example(&query, &query.candidates, liked, weight, None));
        if history.counts.len() > 1 {
            self.examples.counted.extend(example(&query, &query.candidates, liked, weight, Some(Correction::Counts)));
        }
        let is_other = |item: &u32| !query.supports.has_rated(*item) && query.candidates.binary_search(item).is_err();
        let drawn = (0..2 * LANES as u64).map(|k| uniform_at(self.fold.seed ^ 2, number << 8 | k));
        let drawn = drawn.map(|uniform| (uniform * self.train.items().len() as f64) as u32);
        let found = liked.iter().copied().step_by(liked.len().div_ceil(LANES));
        let others: Vec<u32> = found.chain(drawn).filter(is_other).take(2 * LANES).collect();
        self.examples.others.extend(example(&query, &others, liked, weight, None));
    }

    fn add_future(&mut self, user: u32) {
        let liked = self.liked(user, &self.positions(user, Role::Future));
        if liked.is_empty() || (self.fold.is_newcomer(user) && self.fold.roles(user).any(|role| role == Role::HeldOut))
        {
            return;
        }
        let query = Query::new(self.graph, self.train, self.train.history(user));
        let ratings = self.fold.log.by_user().row(user as usize);
        let earlier: Vec<u32> = self.positions(user, Role::HeldOut).iter().map(|&at| ratings.indices[at]).collect();
        let items: Vec<u32> =
            query.candidates.iter().copied().filter(|item| earlier.binary_search(item).is_err()).collect();
        self.examples.future.extend(example(
            &query,
            &items,
            &liked,
            (liked.len() as f32).sqrt().recip(),
            Some(Correction::Time),
        ));
    }
}

/// `None` if none of `items` is liked. An example for a `correction` has its features after the usual ones.
fn example(
    query: &Query<'_>,
    items: &[u32],
    liked: &[u32],
    weight: f32,
    correction: Option<Correction>,
) -> Option<Example> {
    #[simd]
    fn describe<S: Simd>(simd: S, query: &Query<'_>, items: &[u32], correction: Option<Correction>) -> Vec<Lanes> {
        let mut features = Vec::with_capacity(items.len().div_ceil(LANES) * FEATURES);
        for items in items.chunks(LANES) {
            let signals = query.signals(simd, items);
            features.extend(query.features(simd, &signals));
            if let Some(correction) = correction {
                correction.describe(simd, query, &signals, &mut features);
            }
        }
        features
    }
    let is_liked = |item: &u32| liked.binary_search(item).is_ok();
    let (mut items, wrong): (Vec<u32>, Vec<u32>) = items.iter().copied().partition(is_liked);
    let right = Some(items.len()).filter(|&right| right > 0)?;
    let sampled = wrong.len().min(MOST_ITEMS.saturating_sub(right).max(MOST_ITEMS / 2));
    let start = (uniform_at(items[0].into(), query.profile.ratings as u64) * wrong.len() as f64) as usize;
    items.extend((0..sampled).map(|k| wrong[(start + k * wrong.len()) / sampled]));
    let lanes = |[of_right, of_wrong, spare]: [f32; 3]| {
        let value = |at: usize| {
            if at < right {
                of_right
            } else if at < items.len() {
                of_wrong
            } else {
                spare
            }
        };
        (0..items.len()).step_by(LANES).map(|first| Lanes::from_fn(|lane| value(first + lane))).collect()
    };
    Some(Example {
        features: dispatch!(Level::new(), simd => describe(simd, query, &items, correction)),
        offsets: lanes([0.0, (wrong.len() as f32 / sampled as f32).ln(), ABSENT]),
        targets: lanes([weight, 0.0, 0.0]),
    })
}

/// Replaces the usual features of an example for a `correction` by their score by `network`, which joins the offsets.
#[simd]
pub(super) fn offset_by<S: Simd>(simd: S, network: &Network, correction: Correction, mut example: Example) -> Example {
    let mut features = Vec::with_capacity(example.offsets.len() * correction.features());
    for (all, offsets) in example.features.chunks_mut(FEATURES + correction.features()).zip(&mut example.offsets) {
        let (usual, own) = all.split_at_mut(FEATURES);
        let score = network.score(simd, usual);
        offsets.set(offsets.get(simd).simd_gt(ABSENT).select(score + offsets.get(simd), offsets.get(simd)));
        correction.complete(own, score);
        features.extend_from_slice(own);
    }
    Example { features, ..example }
}
