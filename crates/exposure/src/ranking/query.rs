//! What the first stage makes of one user: their place in each view of the log, and their candidates. The work does
//! not grow with the catalogue.

use super::edges::Weighting;
use super::graph::{Graph, column};
use super::spectrum::{broad, inverse_lengths};
use super::supports::{SEEDS, Support, Supports, support};
use absentia_als::{Axis, dot};
use absentia_numeric::lanes::{LANES, Lanes, totals};
use absentia_numeric::select::{distinct, largest};
use absentia_numeric::{Scratch, prefetch};
use absentia_ratings::{History, Ratings};
use fearless_simd::{Level, dispatch, f32x16, prelude::*};
use fearless_simd_macros::simd;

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
    /// The logarithm of one more than that.
    pub activity: f32,
    /// The means over their history.
    pub popularity: f32,
    pub strength: f32,
    /// The logarithm of their best items' support, for a history of this length.
    pub coherence: f32,
    /// How far their dislikes outweigh their likes, from 0 to 1.
    pub aversion: f32,
    /// The squared length of their factors.
    pub squares: f32,
    /// Whether they are part of the graph, which then echoes their own choices.
    pub fitted: bool,
    /// Whether strengths come from counts of clicks.
    pub has_counts: bool,
    /// The age of their latest rating.
    pub idle: f32,
}

pub(super) struct Query<'a> {
    pub graph: &'a Graph,
    pub supports: Supports,
    /// Their votes in the spectral basis, and [`inverse_lengths`] of that.
    spectral: Scratch<[f32; LANES]>,
    pub inverse_lengths: [f32; 2],
    /// Filled up with zeros to whole vectors.
    factors: Vec<f32>,
    pub units: Units,
    pub profile: Profile,
    /// Unrated items, rising.
    pub candidates: Vec<u32>,
}

impl<'a> Query<'a> {
    /// `graph` was fitted on `log`, and the indices of `history` are those of `log`.
    pub fn new(graph: &'a Graph, log: &Ratings, history: History<'_>) -> Self {
        #[simd]
        fn build<'a, S: Simd>(simd: S, graph: &'a Graph, log: &Ratings, history: History<'_>) -> Query<'a> {
            let user = history.user.map(|user| user as usize).filter(|&user| !log.by_user().row(user).is_empty());
            let unchanged = user.filter(|_| !history.is_updated);
            let mut factors = match unchanged {
                Some(user) => graph.factors.als.factors(Axis::Users).lines(user).as_flattened().to_vec(),
                None => graph.factors.fold_in(history.ratings),
            };
            factors.resize(factors.len().next_multiple_of(LANES), 0.0);
            let mut query = Query {
                graph,
                supports: Supports::new(simd, graph, log, history),
                spectral: Scratch::zeros(graph.spectrum.width() / LANES),
                inverse_lengths: [0.0; 2],
                units: Units::default(),
                profile: Profile {
                    ratings: history.ratings.len(),
                    activity: (history.ratings.len() as f32).ln_1p(),
                    squares: dot(&factors, &factors),
                    fitted: user.is_some(),
                    has_counts: log.counts().is_some(),
                    idle: unchanged.and_then(|user| graph.idle.get(user)).copied().unwrap_or(0.0),
                    ..Profile::default()
                },
                factors,
                candidates: Vec::new(),
            };
            query.sum_history(simd, history, Weighting::new(log.scale()));
            query.measure(simd);
            query.choose_candidates(simd, log, history);
            query
        }
        dispatch!(Level::new(), simd => build(simd, graph, log, history))
    }

    /// For up to sixteen items, the inner product with the spectral row and with its broad part, in the row's own steps.
    #[inline(always)]
    pub fn spectral_products<S: Simd>(&self, simd: S, items: &[u32]) -> [f32x16<S>; 2] {
        let (first, zero) = (broad(self.spectral.len()), f32x16::splat(simd, 0.0));
        let (mut wholes, mut broads) = ([zero; LANES], [zero; LANES]);
        for ((whole, broad), &item) in wholes.iter_mut().zip(&mut broads).zip(items) {
            let (row, mut sum) = (self.graph.spectrum.row(item), zero);
            for (out, part) in [(broad, 0..first), (whole, first..row.len())] {
                for (steps, own) in row[part.clone()].iter().zip(&self.spectral[part]) {
                    sum = widened(simd, steps).mul_add(f32x16::from_slice(simd, own), sum);
                }
                *out = sum;
            }
        }
        [totals(wholes), totals(broads)]
    }

    /// The inner product with the factors of up to sixteen items.
    #[inline(always)]
    pub fn factor_products<S: Simd>(&self, simd: S, items: &[u32]) -> f32x16<S> {
        let (factors, mut sums) = (self.graph.factors.als.factors(Axis::Items), [f32x16::splat(simd, 0.0); LANES]);
        for (out, &item) in sums.iter_mut().zip(items) {
            let mut sum = *out;
            for (x, y) in factors.lines(item as usize).iter().zip(self.factors.as_chunks::<LANES>().0) {
                sum = f32x16::from_slice(simd, x).mul_add(f32x16::from_slice(simd, y), sum);
            }
            *out = sum;
        }
        totals(sums)
    }

    /// Lets each item of the history add to the profile, and vote for its spectral row.
    #[inline(always)]
    fn sum_history<S: Simd>(&mut self, simd: S, history: History<'_>, weighting: Weighting) {
        let (graph, count) = (self.graph, history.ratings.len() as f32);
        let [mut popularity, mut strength, mut votes, mut sizes] = [0.0; 4];
        for (at, (item, value)) in history.ratings.iter().enumerate() {
            let (own, vote) = (graph.item(item), weighting.vote(value));
            popularity += own[column::POPULARITY];
            strength += weighting.strength(value, history.counts.get(at)) - graph.mean_strength;
            (votes, sizes) = (votes + vote, sizes + vote.abs());
            let weight = vote * own[column::SCALE] * own[column::STEP];
            for (sum, steps) in self.spectral.iter_mut().zip(graph.spectrum.row(item)) {
                widened(simd, steps).mul_add(weight, f32x16::from_slice(simd, sum)).store_slice(sum);
            }
        }
        (self.profile.popularity, self.profile.strength) = (popularity / count.max(1.0), strength / (count + 1.0));
        self.profile.aversion = (-votes / (sizes + 0.5)).max(0.0);
        self.inverse_lengths = inverse_lengths(self.spectral.iter().map(|line| dot(line, line)));
    }

    /// Finds the unit of each signal among the best supported items.
    #[inline(always)]
    fn measure<S: Simd>(&mut self, simd: S) {
        let seeds: Vec<u32> = self.supports.seeds.iter().map(|&(_, item)| item).collect();
        let (mut supports, mut spectral) = (Support::default(), [0.0; 2]);
        for items in seeds.chunks(LANES) {
            let mut scales = Lanes::ZERO;
            for (scale, &item) in scales.iter_mut().zip(items) {
                supports.iter_mut().zip(self.supports.of(item)).for_each(|(sum, x)| *sum += x.abs());
                *scale = self.graph.item(item)[column::STEP] / self.graph.item(item)[column::SCALE];
            }
            for (sum, products) in spectral.iter_mut().zip(self.spectral_products(simd, items)) {
                *sum += (products.abs() * scales.get(simd)).reduce_sum();
            }
        }
        let unit = |sum: f32| if sum > 1e-20 { seeds.len() as f32 / sum } else { 0.0 };
        (self.units.supports, self.units.spectral) = (supports.map(unit), spectral.map(unit));
        if self.profile.aversion > 0.0 {
            self.units.against = inverse_mean(&self.supports.best([-1.0, 0.0, 0.0], SEEDS));
        }
        let typical = supports[support::VOTES] / seeds.len().max(1) as f32;
        self.profile.coherence = (typical / (self.profile.ratings as f32 + 1.0).sqrt() + 1e-3).ln();
    }

    #[inline(always)]
    fn choose_candidates<S: Simd>(&mut self, simd: S, log: &Ratings, history: History<'_>) {
        let (index, units) = (self.graph.index(log), self.units.supports);
        let weights = [2.0 * units[support::VOTES], units[support::HOPS], units[support::USERS]];
        let mut found = Vec::with_capacity(BY_SUPPORT + 2 * BY_FACTORS + BY_POPULARITY);
        found.extend(self.supports.best(weights, BY_SUPPORT).into_iter().map(|(_, item)| item));
        for &item in &found {
            self.graph.prefetch(simd, item);
            prefetch(simd, self.graph.factors.als.factors(Axis::Items).row(item as usize));
        }
        // One more score takes the zeros of the rated items that are not in the head.
        let (head, mut scores) = (index.head.len(), Scratch::zeros(index.head.len() + 1));
        index.head_factors.score(&self.factors, 0.0, &mut scores[..head]);
        history.ratings.indices.iter().for_each(|&item| scores[head.min(index.places[item as usize].into())] = 0.0);
        let by_factors = largest(&scores[..head], BY_FACTORS, 0.0);
        self.units.factors = inverse_mean(&by_factors);
        found.extend(by_factors.into_iter().map(|(_, at)| index.head[at as usize]));
        // Popular items make up for what the other sources lack, and for a short history.
        let spare = BY_SUPPORT + BY_FACTORS - found.len() + BY_FACTORS / (1 + self.profile.ratings);
        if !index.trending.is_empty() {
            found.extend(self.supports.best_of_late(BY_RECENCY).into_iter().map(|(_, item)| item));
        }
        for (items, wanted) in [(&index.head, BY_POPULARITY + spare), (&index.trending, BY_RECENCY + spare)] {
            found.extend(items.iter().filter(|&&item| !self.supports.has_rated(item)).take(wanted));
        }
        self.candidates = distinct(&found);
    }
}

fn inverse_mean(best: &[(f32, u32)]) -> f32 {
    best.len() as f32 / (best.iter().map(|&(score, _)| score).sum::<f32>() + 1e-20)
}

#[inline(always)]
fn widened<S: Simd>(simd: S, steps: &[i8; LANES]) -> f32x16<S> {
    Lanes::from_fn(|lane| steps[lane].into()).get(simd)
}
