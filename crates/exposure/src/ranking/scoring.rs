//! The scores of one user.

use super::Ranker;
use super::network::Network;
use super::query::Query;
use absentia_numeric::lanes::LANES;
use absentia_ratings::{History, Ratings};
use fearless_simd::{Level, dispatch, prelude::*};
use fearless_simd_macros::simd;

/// A user, ready to score any item.
pub(crate) struct Scorer<'a> {
    ranker: &'a Ranker,
    log: &'a Ratings,
    query: Query<'a>,
    /// Of the candidates.
    scores: Vec<f32>,
    /// The least of those, which every other unrated item stays below.
    floor: f32,
}

/// The scores of `items` by `network`, and then of an item that the log lacks if `with_unknown`.
#[simd]
fn run<S: Simd>(
    simd: S,
    ranker: &Ranker,
    network: &Network,
    query: &Query<'_>,
    items: &[u32],
    with_unknown: bool,
) -> Vec<f32> {
    let (mut scores, mut features) = (Vec::with_capacity(items.len() + LANES), Vec::new());
    for items in items.chunks(LANES).chain(with_unknown.then_some(&[][..])) {
        let signals = query.signals(simd, items);
        let mut score = network.score(simd, &mut query.features(simd, &signals));
        for (correction, network) in ranker.corrections() {
            features.clear();
            correction.describe(simd, query, &signals, &mut features);
            correction.complete(&mut features, score);
            score += network.score(simd, &mut features);
        }
        scores.extend(&(score - query.penalty(simd, &signals)).to_array()[..items.len().max(1)]);
    }
    scores
}

impl Ranker {
    /// Someone with this history, for a ranker that was fitted on `log`.
    pub fn user<'a>(&'a self, log: &'a Ratings, history: History<'_>) -> Scorer<'a> {
        let query = Query::new(&self.graph, log, history);
        let scores = dispatch!(Level::new(), simd => run(simd, self, &self.networks.candidates, &query, &query.candidates, false));
        let floor = scores.iter().copied().reduce(f32::min).unwrap_or(0.0);
        Scorer { ranker: self, log, query, scores, floor }
    }
}

impl Scorer<'_> {
    fn run(&self, network: &Network, items: &[u32], with_unknown: bool) -> Vec<f32> {
        dispatch!(Level::new(), simd => run(simd, self.ranker, network, &self.query, items, with_unknown))
    }

    /// A rising function of the score of an item that is no candidate, which stays below the floor.
    fn beneath(&self, score: f32) -> f32 {
        self.floor - 2.0 / ((score * score + 4.0).sqrt() + score).max(1e-6)
    }

    /// The score of one item; `None` is one that the log lacks.
    pub fn score_one(&self, item: Option<u32>) -> f32 {
        let mut score = [0.0];
        match item {
            Some(item) => self.score(&[item], &mut score),
            None => score = [self.beneath(self.run(&self.ranker.networks.others, &[], true)[0])],
        }
        score[0]
    }

    /// Writes the score of each item. One that the user has rated is scored as a candidate would be.
    pub fn score(&self, items: &[u32], scores: &mut [f32]) {
        let (mut rated, mut others) = ((Vec::new(), Vec::new()), (Vec::new(), Vec::new()));
        for (at, &item) in items.iter().enumerate() {
            match self.query.candidates.binary_search(&item) {
                Ok(candidate) => scores[at] = self.scores[candidate],
                Err(_) => {
                    if self.query.supports.has_rated(item) { &mut rated } else { &mut others }.extend([(at, item)])
                }
            }
        }
        for (at, score) in rated.0.into_iter().zip(self.run(&self.ranker.networks.candidates, &rated.1, false)) {
            scores[at] = score;
        }
        for (at, score) in others.0.into_iter().zip(self.run(&self.ranker.networks.others, &others.1, false)) {
            scores[at] = self.beneath(score);
        }
    }

    /// The candidates with their scores. If there are fewer than `wanted`, they are joined by the popular items
    /// and all that the history reaches.
    pub fn contenders(&self, wanted: usize) -> Vec<(f32, u32)> {
        let query = &self.query;
        if wanted <= query.candidates.len() {
            return self.scores.iter().copied().zip(query.candidates.iter().copied()).collect();
        }
        let mut items = [query.supports.items(), &query.graph.index(self.log).head, &query.candidates].concat();
        items.retain(|&item| !query.supports.has_rated(item));
        items.sort_unstable();
        items.dedup();
        let mut scores = vec![0.0; items.len()];
        self.score(&items, &mut scores);
        scores.into_iter().zip(items).collect()
    }
}
