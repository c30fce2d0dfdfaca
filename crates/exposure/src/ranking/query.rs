//! What the first stage makes of one user: the support for each item that their history reaches, and their
//! candidates. The work does not grow with the catalogue.

use super::clock::later_ratings;
use super::edges::Weighting;
use super::graph::{Graph, broad, column, inverse_lengths};
use super::neighbours::NEIGHBOURS;
use super::tally::Tally;
use absentia_als::Axis;
use absentia_numeric::lanes::LANES;
use absentia_numeric::select::{largest, largest_in_order};
use absentia_ratings::{History, Ratings};
use fearless_simd::{Level, dispatch, f32x8, f32x16, prelude::*};
use fearless_simd_macros::simd;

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

/// A long history reads only each item's strongest neighbours, about this many in all.
const READS: usize = 2000;
/// Likewise the ratings that are read to find similar users, and then those of these users.
const USER_READS: usize = 3000;
/// The best supported items, which make the second hop and set the unit of each kind of support.
const SEEDS: usize = 32;
const SIMILAR_USERS: usize = 64;
/// The candidates from each source.
const BY_SUPPORT: usize = 100;
const BY_FACTORS: usize = 50;
const BY_POPULARITY: usize = 10;
const BY_RECENCY: usize = 30;

/// One over the size of each signal among a user's best items.
#[derive(Default)]
pub(super) struct Units {
    pub supports: Support,
    pub spectral: [f32; 2],
    pub factors: f32,
    /// Of the votes against, among the items that have most.
    pub against: f32,
}

/// What is known of a user whatever the item.
#[derive(Default)]
pub(super) struct Profile {
    pub ratings: usize,
    /// The means over their history.
    pub popularity: f32,
    pub strength: f32,
    /// The logarithm of their best items' support, for a history of this length.
    pub coherence: f32,
    /// How far their dislikes outweigh their likes, from 0 to 1.
    pub aversion: f32,
    /// Whether they are part of the graph, which then echoes their own choices.
    pub fitted: bool,
    /// Whether strengths come from counts of clicks.
    pub has_counts: bool,
    /// The age of their latest rating.
    pub idle: f32,
}

pub(super) struct Query<'a> {
    pub graph: &'a Graph,
    /// The items of the history come first.
    pub supports: Tally<Support>,
    /// Their votes in the spectral basis, and [`inverse_lengths`] of that.
    spectral: Vec<f32>,
    pub inverse_lengths: [f32; 2],
    pub factors: Vec<f32>,
    pub units: Units,
    pub profile: Profile,
    /// Unrated items, rising.
    pub candidates: Vec<u32>,
}

impl<'a> Query<'a> {
    /// `graph` was fitted on `log`, and the indices of `history` are those of `log`.
    pub fn new(graph: &'a Graph, log: &Ratings, history: History<'_>) -> Self {
        let user = history.user.map(|user| user as usize).filter(|&user| !log.by_user().row(user).is_empty());
        let unchanged = user.filter(|_| !history.is_updated);
        let mut query = Self {
            graph,
            supports: Tally::new(log.items().len()),
            spectral: vec![0.0; graph.spectrum.shape().1],
            inverse_lengths: [0.0; 2],
            factors: match unchanged {
                Some(user) => graph.factors.als.factors(Axis::Users).row(user).to_vec(),
                None => graph.factors.fold_in(history.ratings),
            },
            units: Units::default(),
            profile: Profile {
                ratings: history.ratings.len(),
                fitted: user.is_some(),
                has_counts: log.counts().is_some(),
                idle: unchanged.and_then(|user| graph.idle.get(user)).copied().unwrap_or(0.0),
                ..Profile::default()
            },
            candidates: Vec::new(),
        };
        dispatch!(Level::new(), simd => build(simd, &mut query, log, history));
        query
    }

    #[inline(always)]
    pub fn has_rated(&self, item: u32) -> bool {
        self.supports.is_among(item, self.profile.ratings)
    }

    /// The inner product with an item's spectral row, and with its broad part.
    #[inline(always)]
    pub fn spectral_products<S: Simd>(&self, simd: S, item: u32) -> [f32; 2] {
        let (row, own) =
            (self.graph.spectrum.row(item as usize).as_chunks::<LANES>().0, self.spectral.as_chunks::<LANES>().0);
        let (first, mut sums) = (broad(self.spectral.len()) / LANES, [f32x16::splat(simd, 0.0); 2]);
        for (sum, (row, own)) in sums.iter_mut().zip([(&row[..first], &own[..first]), (&row[first..], &own[first..])]) {
            for (x, y) in row.iter().zip(own) {
                *sum = f32x16::from_slice(simd, x).mul_add(f32x16::from_slice(simd, y), *sum);
            }
        }
        [(sums[0] + sums[1]).reduce_sum(), sums[0].reduce_sum()]
    }

    /// Lets each item of the history vote for its neighbours and its spectral row.
    #[inline(always)]
    fn vote<S: Simd>(&mut self, simd: S, history: History<'_>, weighting: Weighting) {
        let (graph, count) = (self.graph, history.ratings.len());
        let later = if graph.idle.is_empty() { Vec::new() } else { later_ratings(history.times) };
        let votes = || history.ratings.values.iter().map(|&value| weighting.vote(value));
        self.profile.aversion = (-votes().sum::<f32>() / (votes().map(f32::abs).sum::<f32>() + 0.5)).max(0.0);
        self.supports.add(history.ratings.iter(), |_, _| ());
        for (at, (item, value)) in history.ratings.iter().enumerate() {
            let (own, vote) = (graph.item(item), weighting.vote(value));
            let strength = weighting.strength(value, history.counts.get(at)) - graph.mean_strength;
            self.profile.popularity += own[column::POPULARITY] / count as f32;
            self.profile.strength += strength / (count + 1) as f32;
            let [latest, recent] =
                [1.0, 8.0].map(|memory| later.get(at).map_or(1.0, |later| (1.0 + later / memory).powi(-2)));
            let damped = vote * own[column::SCALE];
            let linear =
                f32x8::from_slice(simd, &[vote, 0.0, damped, strength, vote * latest, vote * recent, 0.0, 0.0]);
            let square = f32x8::from_slice(simd, &[0.0, vote * vote.abs(), 0.0, 0.0, 0.0, 0.0, 0.0, 0.0]);
            let most = (READS / count).max(later.get(at).map_or(0, |_| (recent * NEIGHBOURS as f32) as usize)).max(8);
            self.supports.add(
                graph.neighbours.of(item, most),
                #[inline(always)]
                |sums, weight| {
                    square.mul_add(weight, linear).mul_add(weight, f32x8::from_slice(simd, sums)).store_slice(sums);
                },
            );
            self.spectral.iter_mut().zip(graph.spectrum.row(item as usize)).for_each(|(sum, x)| *sum += damped * x);
        }
        self.inverse_lengths = inverse_lengths(&self.spectral);
    }

    /// Lets the users who share most of this one's niche items vote for their own.
    #[inline(always)]
    fn ask_similar_users(&mut self, log: &Ratings, history: History<'_>, weighting: Weighting) {
        let (audiences, by_user) = (&self.graph.index(log).audiences, log.by_user());
        let work: usize = history.ratings.indices.iter().map(|&item| audiences.span(item as usize).len()).sum();
        let mut shared = Tally::<f32>::new(by_user.rows());
        for (item, value) in history.ratings.iter().step_by(work.div_ceil(USER_READS).max(1)) {
            let vote = weighting.vote(value) * self.graph.item(item)[column::SCALE];
            shared.add(audiences.row(item as usize).iter(), |sum, value| *sum += vote * weighting.edge(value));
        }
        let similarity = |user: u32, sum: &f32| {
            let squared = sum * sum.abs() / (by_user.span(user as usize).len() + 5) as f32;
            if Some(user) == history.user { 0.0 } else { squared }
        };
        let similar = shared.best(0, SIMILAR_USERS, similarity);
        let mut reads = 0;
        for (similarity, at) in largest_in_order(&similar.iter().map(|user| user.0).collect::<Vec<_>>(), SIMILAR_USERS)
        {
            let theirs = by_user.row(similar[at as usize].1 as usize);
            if reads + theirs.len() <= USER_READS {
                reads += theirs.len();
                self.supports
                    .add(theirs.iter(), |sums, value| sums[support::USERS] += similarity * weighting.vote(value));
            }
        }
    }

    #[inline(always)]
    fn measure<S: Simd>(&mut self, simd: S, seeds: &[(f32, u32)]) {
        let (mut supports, mut spectral) = (Support::default(), [0.0; 2]);
        for &(_, item) in seeds {
            supports.iter_mut().zip(self.supports.get(item)).for_each(|(sum, x)| *sum += x.abs());
            let scale = self.graph.item(item)[column::SCALE];
            spectral.iter_mut().zip(self.spectral_products(simd, item)).for_each(|(sum, x)| *sum += x.abs() / scale);
        }
        let unit = |sum: f32| if sum > 1e-20 { seeds.len() as f32 / sum } else { 0.0 };
        (self.units.supports, self.units.spectral) = (supports.map(unit), spectral.map(unit));
        if self.profile.aversion > 0.0 {
            let opposed = self.supports.best(self.profile.ratings, SEEDS, |_, sums| -sums[support::VOTES]);
            self.units.against = opposed.len() as f32 / (opposed.iter().map(|item| item.0).sum::<f32>() + 1e-20);
        }
        let typical = supports[support::VOTES] / seeds.len().max(1) as f32;
        self.profile.coherence = (typical / (self.profile.ratings as f32 + 1.0).sqrt() + 1e-3).ln();
    }

    #[inline(always)]
    fn choose_candidates(&mut self, log: &Ratings) {
        let (index, count, units) = (self.graph.index(log), self.profile.ratings, self.units.supports);
        let blend = |sums: &Support, kind: usize| sums[kind] * units[kind];
        let mut found = self.supports.best(count, BY_SUPPORT, |_, sums| {
            2.0 * blend(sums, support::VOTES) + blend(sums, support::HOPS) + blend(sums, support::USERS)
        });
        let mut scores = vec![0.0; index.head.len()];
        index.head_factors.score(&self.factors, 0.0, &mut scores);
        for &item in &self.supports.indices()[..count] {
            if let Some(score) = scores.get_mut(index.places[item as usize] as usize) {
                *score = 0.0;
            }
        }
        let by_factors = largest(&scores, BY_FACTORS, 0.0);
        self.units.factors = by_factors.len() as f32 / (by_factors.iter().map(|best| best.0).sum::<f32>() + 1e-20);
        found.extend(by_factors.into_iter().map(|(score, at)| (score, index.head[at as usize])));
        // Popular items make up for what the other sources lack, and for a short history.
        let spare = BY_SUPPORT + BY_FACTORS - found.len() + BY_FACTORS / (1 + count);
        if !index.trending.is_empty() {
            found.extend(self.supports.best(count, BY_RECENCY, |_, sums| blend(sums, support::LATEST)));
        }
        let mut candidates: Vec<u32> = found.into_iter().map(|(_, item)| item).collect();
        for (items, wanted) in [(&index.head, BY_POPULARITY + spare), (&index.trending, BY_RECENCY + spare)] {
            candidates.extend(items.iter().filter(|&&item| !self.has_rated(item)).take(wanted));
        }
        candidates.sort_unstable();
        candidates.dedup();
        self.candidates = candidates;
    }
}

#[simd]
fn build<S: Simd>(simd: S, query: &mut Query<'_>, log: &Ratings, history: History<'_>) {
    let weighting = Weighting::new(log.scale());
    query.vote(simd, history, weighting);
    let seeds = query.supports.best(history.ratings.len(), SEEDS, |_, sums| sums[support::VOTES]);
    for &(vote, item) in &seeds {
        query
            .supports
            .add(query.graph.neighbours.of(item, NEIGHBOURS), |sums, weight| sums[support::HOPS] += vote * weight);
    }
    query.ask_similar_users(log, history, weighting);
    query.measure(simd, &seeds);
    query.choose_candidates(log);
}
