//! The support that one user's history gives to each item that it reaches.

use super::clock::later_ratings;
use super::edges::{Weighting, prefetch_row};
use super::graph::{Graph, column};
use super::neighbours::NEIGHBOURS;
use super::tally::Tally;
use absentia_numeric::{Scratch, select::largest_in_order};
use absentia_ratings::{History, Ratings, Row};
use fearless_simd::{f32x4, prelude::*};

/// The sums over a user's history for one item. Each is of sᵢⱼ times the vote of item i, unless it says otherwise.
pub(super) type Support = [f32; 8];
pub(super) mod support {
    pub const VOTES: usize = 0;
    /// Of the squares, which tells one close neighbour from many distant ones.
    pub const SQUARES: usize = 1;
    /// With popular items of the history damped.
    pub const DAMPED: usize = 2;
    /// With the strength of preference in place of the vote.
    pub const STRENGTH: usize = 3;
    /// With the votes fading over the last two or so ratings, and then over the last ten or so.
    pub const LATEST: usize = 4;
    pub const RECENT: usize = 5;
    /// Through the best supported items: a second hop.
    pub const HOPS: usize = 6;
    /// From the most similar users.
    pub const USERS: usize = 7;
}

/// A long history reads only each item's strongest neighbours: about this many in all, and at least so many each.
const READS: usize = 2000;
const LEAST_READS: usize = 8;
/// The best supported items, which make the second hop, and the neighbours of each that it reads.
pub(super) const SEEDS: usize = 32;
const HOP_READS: usize = 24;
/// The most ratings that are read to find similar users.
const AUDIENCE_READS: usize = 3000;
const SIMILAR_USERS: usize = 64;
/// The most ratings of those users that are read, for a history that is all of niche items. Neighbours serve popular
/// items well, so any other history gets its share of this.
const USER_READS: usize = 2000;

/// Each kind of [`Support`], by the slots of `met`. A vector ends where its kind has reached no further.
pub(super) struct Supports {
    /// The `rated` items of the history come first.
    met: Tally,
    rated: usize,
    /// The first four kinds, of which the votes also stand alone, and the next two if there are times.
    direct: Scratch<[f32; 4]>,
    votes: Scratch<f32>,
    fading: Scratch<[f32; 2]>,
    hops: Scratch<f32>,
    users: Scratch<f32>,
    /// The best supported items by their votes.
    pub seeds: Vec<(f32, u32)>,
}

impl Supports {
    /// `graph` was fitted on `log`, and the indices of `history` are those of `log`.
    #[inline(always)]
    pub fn new<S: Simd>(simd: S, graph: &Graph, log: &Ratings, history: History<'_>) -> Self {
        let (mut met, weighting) = (Tally::new(log.items().len()), Weighting::new(log.scale()));
        met.add(&mut Scratch::<f32>::zeros(0), history.ratings.iter(), |_, _| ());
        let (direct, fading) = vote(simd, &mut met, graph, history, weighting);
        let (rated, mut votes) = (history.ratings.len(), Scratch::zeros(met.slots()));
        votes.iter_mut().zip(&*direct).for_each(|(vote, sums)| *vote = sums[support::VOTES]);
        let seeds = met.best(&votes, rated, SEEDS);
        for &(_, item) in &seeds {
            prefetch_row(simd, graph.neighbours.of(item, HOP_READS));
            graph.prefetch(simd, item);
        }
        let similar = similar_users(simd, graph, log, history, weighting);
        let mut hops = Scratch::zeros(1);
        for &(vote, item) in &seeds {
            met.add(&mut hops, graph.neighbours.of(item, HOP_READS).iter(), |sum, weight| *sum += vote * weight);
        }
        let mut users = Scratch::zeros(1);
        for (similarity, theirs) in similar {
            met.add(&mut users, theirs.iter(), |sum, value| *sum += similarity * weighting.vote(value));
        }
        Self { met, rated, direct, votes, fading, hops, users, seeds }
    }

    #[inline(always)]
    pub fn of(&self, item: u32) -> Support {
        #[inline(always)]
        fn at<T: Copy>(sums: &[T], slot: usize) -> T {
            sums[std::hint::select_unpredictable(slot < sums.len(), slot, 0)]
        }
        let slot = self.met.slot(item);
        let ([a, b, c, d], [e, f]) = (at(&self.direct, slot), at(&self.fading, slot));
        [a, b, c, d, e, f, at(&self.hops, slot), at(&self.users, slot)]
    }

    #[inline(always)]
    pub fn has_rated(&self, item: u32) -> bool {
        (1..=self.rated).contains(&self.met.slot(item))
    }

    /// All the items that the history has or reaches.
    pub fn items(&self) -> &[u32] {
        self.met.indices()
    }

    /// The unrated items with the most support, when the votes, hops and users have these `weights`.
    #[inline(always)]
    pub fn best(&self, weights: [f32; 3], count: usize) -> Vec<(f32, u32)> {
        let mut scores = Scratch::<f32>::zeros(self.met.slots());
        for (sums, weight) in [&self.votes, &self.hops, &self.users].into_iter().zip(weights) {
            for (score, sum) in scores.iter_mut().zip(&**sums) {
                *score += weight * sum;
            }
        }
        self.met.best(&scores, self.rated, count)
    }

    /// The unrated items with the most support from the latest ratings, for a graph with times.
    pub fn best_of_late(&self, count: usize) -> Vec<(f32, u32)> {
        self.met.best(&self.fading.iter().map(|sums| sums[0]).collect::<Vec<_>>(), self.rated, count)
    }
}

/// Lets each item of the history vote for its neighbours.
#[inline(always)]
fn vote<S: Simd>(
    simd: S,
    met: &mut Tally,
    graph: &Graph,
    history: History<'_>,
    weighting: Weighting,
) -> (Scratch<[f32; 4]>, Scratch<[f32; 2]>) {
    let (count, is_timed) = (history.ratings.len(), !graph.idle.is_empty());
    let later = if is_timed { later_ratings(history.times) } else { Vec::new() };
    let faded = |at: usize, memory: f32| later.get(at).map(|later| (1.0 + later / memory).powi(-2));
    let usual = (READS / count.max(1)).max(LEAST_READS);
    let neighbours = |at: usize, item: u32| {
        let most = faded(at, 8.0).map_or(usual, |recent| usual.max((recent * NEIGHBOURS as f32) as usize));
        graph.neighbours.of(item, most)
    };
    for (at, &item) in history.ratings.indices.iter().enumerate() {
        prefetch_row(simd, neighbours(at, item));
        graph.prefetch(simd, item);
    }
    let (mut direct, mut fading) = (Scratch::zeros(1), Scratch::<[f32; 2]>::zeros(1));
    for (at, (item, value)) in history.ratings.iter().enumerate() {
        let neighbours = neighbours(at, item);
        let (vote, scale) = (weighting.vote(value), graph.item(item)[column::SCALE]);
        let strength = weighting.strength(value, history.counts.get(at)) - graph.mean_strength;
        let linear = f32x4::from_slice(simd, &[vote, 0.0, vote * scale, strength]);
        let square = f32x4::from_slice(simd, &[0.0, vote * vote.abs(), 0.0, 0.0]);
        met.add(
            &mut direct,
            neighbours.iter(),
            #[inline(always)]
            |sums: &mut [f32; 4], weight| {
                square.mul_add(weight, linear).mul_add(weight, f32x4::from_slice(simd, sums)).store_slice(sums);
            },
        );
        if is_timed {
            let [latest, recent] = [1.0, 8.0].map(|memory| vote * faded(at, memory).unwrap_or(1.0));
            met.add(&mut fading, neighbours.iter(), |[a, b], weight| {
                (*a, *b) = (*a + latest * weight, *b + recent * weight)
            });
        }
    }
    (direct, fading)
}

/// The ratings of the users who share most of this one's niche items, each with their similarity.
#[inline(always)]
fn similar_users<'a, S: Simd>(
    simd: S,
    graph: &Graph,
    log: &'a Ratings,
    history: History<'_>,
    weighting: Weighting,
) -> Vec<(f32, Row<'a>)> {
    let (audiences, by_user) = (&graph.index(log).audiences, log.by_user());
    let niche: Vec<_> = history.ratings.iter().filter(|&(item, _)| !audiences.span(item as usize).is_empty()).collect();
    let work: usize = niche.iter().map(|&(item, _)| audiences.span(item as usize).len()).sum();
    let (share, mut shared) = (niche.len() as f32 / history.ratings.len().max(1) as f32, Tally::new(by_user.rows()));
    let sample = niche.iter().step_by(work.div_ceil(1 + (AUDIENCE_READS as f32 * share) as usize).max(1));
    for &(item, _) in sample.clone() {
        prefetch_row(simd, audiences.row(item as usize));
    }
    let mut sums = Scratch::<f32>::zeros(1);
    for &(item, value) in sample {
        let vote = weighting.vote(value) * graph.item(item)[column::SCALE];
        shared.add(&mut sums, audiences.row(item as usize).iter(), |sum, weight| *sum += vote * weight);
    }
    if let Some(user) = history.user {
        sums[shared.slot(user)] = 0.0;
    }
    let (mut similar, mut left) = (Vec::with_capacity(SIMILAR_USERS), (USER_READS as f32 * share) as usize);
    for (sum, at) in largest_in_order(&sums[1..shared.slots()], SIMILAR_USERS) {
        let theirs = by_user.row(shared.indices()[at as usize] as usize);
        if let Some(rest) = left.checked_sub(theirs.len()) {
            prefetch_row(simd, theirs);
            similar.push((sum * sum, theirs));
            left = rest;
        }
    }
    similar
}
