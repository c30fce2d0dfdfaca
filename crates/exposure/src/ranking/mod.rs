//! The ranker: which items a user is likely to pick and rate highly.
//!
//! The first stage, a [`Graph`], proposes some two hundred candidates from the neighbours of a user's items, from
//! similar users, from factors and from popularity. The second, a small [`Network`], orders them. It learns from
//! ratings that a first stage was fitted without. Linear corrections then learn how much counts matter and, from the
//! end of a log with times, how much recency does.

mod adam;
mod clock;
mod corrections;
mod edges;
mod examples;
mod features;
mod graph;
mod holdout;
mod neighbours;
mod network;
mod query;
mod scoring;
mod similar;
mod spectrum;
mod supports;
mod tally;
mod training;

pub(crate) use scoring::Scorer;

use crate::Error;
use absentia_numeric::Stopping;
use absentia_ratings::{Control, Ratings, StopReason, Trace};
use corrections::Correction;
use examples::Examples;
use fearless_simd::{Level, dispatch};
use features::{FEATURES, USUAL_WEIGHTS};
use graph::{Graph, Start};
use holdout::{Fold, PARTS};
use network::{Example, Network};
use serde::{Deserialize, Serialize};
use training::{BATCH, Plan};

/// A small log has as many folds as come to about this many ratings in all.
const FOLD_BUDGET: usize = 250_000;
/// A network depends more on its start there, so one for each fold is averaged, up to this many.
const MOST_MEMBERS: usize = 3;
/// The prior precisions of the weights of the networks, and of the corrections.
const PRECISION: f32 = 5.0;
const CORRECTION_PRECISION: f32 = 50.0;
/// A larger log supports sixteen more hidden units.
const RATINGS_PER_GROUP: usize = 400_000;
/// The most passes of a network over its examples, and the most steps.
const PASSES: usize = 10;
const MOST_STEPS: usize = 4000;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Ranker {
    graph: Graph,
    networks: Networks,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Networks {
    /// Orders a user's candidates.
    candidates: Network,
    /// Orders all other items, which come after them.
    others: Network,
    /// The corrections of both.
    counts: Option<Network>,
    recency: Option<Network>,
}

/// A ranker whose first stage has yet to take in the held-out ratings.
pub(crate) struct Taught {
    start: Start,
    networks: Networks,
}

impl Taught {
    /// With `rank` factors. Also returns the course of the loss on held-out items.
    pub fn fit(
        log: &Ratings,
        rank: usize,
        stopping: Stopping,
        seed: u64,
        control: &Control,
    ) -> Result<(Self, Trace), Error> {
        let folds = FOLD_BUDGET.div_ceil(log.len()).min(PARTS);
        let learn = |number: usize| {
            let fold = Fold::new(log, number, folds, seed);
            let train = fold.train();
            let start = Start::new(&train, rank, seed, control)?;
            let graph = Graph::fit(&train, start.clone(), control)?;
            Ok::<_, Error>((start, Examples::of(&fold, &graph, &train)))
        };
        let (start, mut examples) = learn(0)?;
        for number in 1..folds {
            examples = examples.merge(learn(number)?.1);
        }
        let Examples { candidates, others, counted, future } = examples;
        let steps = |examples: usize| (examples * PASSES.min(stopping.max_iter)).div_ceil(BATCH).min(MOST_STEPS);
        let plan = Plan {
            usual: &USUAL_WEIGHTS,
            precision: PRECISION,
            groups: log.len().div_ceil(RATINGS_PER_GROUP).min(2),
            members: folds.min(MOST_MEMBERS),
            steps: steps(candidates.len()),
            seed,
        };
        let (candidates, losses) = plan.fit(candidates, control)?;
        let (others, _) = Plan { steps: plan.steps / 3, groups: 1, members: 1, ..plan }.fit(others, control)?;
        let correct = |correction: Correction, examples: Vec<Example>| {
            let offset =
                |example| dispatch!(Level::new(), simd => examples::offset_by(simd, &candidates, correction, example));
            let (usual, steps) = (&vec![0.0; correction.features()], steps(examples.len()));
            let plan = Plan { usual, precision: CORRECTION_PRECISION, groups: 0, members: 1, steps, seed };
            let examples: Vec<Example> = examples.into_iter().map(offset).collect();
            (!examples.is_empty()).then(|| plan.fit(examples, control).map(|fit| fit.0)).transpose()
        };
        let (counts, recency) = (correct(Correction::Counts, counted)?, correct(Correction::Time, future)?);
        let stop = match losses[..] {
            [] => StopReason::ClosedForm,
            [.., before, after] if stopping.is_met(after - before, after.max(1.0)) => StopReason::Converged,
            _ => StopReason::MaxIterations,
        };
        let trace = Trace { objective: losses, stop };
        Ok((Self { start, networks: Networks { candidates, others, counts, recency } }, trace))
    }

    pub fn finish(self, log: &Ratings, control: &Control) -> Result<Ranker, Error> {
        Ok(Ranker { graph: Graph::fit(log, self.start, control)?, networks: self.networks })
    }
}

impl Ranker {
    /// Factors pay where histories are long, so their number follows the root of the mean length.
    pub fn usual_rank(log: &Ratings) -> usize {
        let (users, items) = (log.users().len(), log.items().len());
        (6 * (log.len() / users).isqrt() / 16 * 16).clamp(16, 64).min(users).min(items)
    }

    #[inline(always)]
    fn corrections(&self) -> impl Iterator<Item = (Correction, &Network)> {
        let all = [(Correction::Counts, &self.networks.counts), (Correction::Time, &self.networks.recency)];
        all.into_iter().filter_map(|(correction, network)| Some((correction, network.as_ref()?)))
    }

    pub fn rank(&self) -> usize {
        self.graph.factors.als.rank()
    }

    pub fn uses_time(&self) -> bool {
        self.networks.recency.is_some()
    }

    pub fn is_sound(&self, log: &Ratings) -> bool {
        self.graph.is_sound(log)
            && self.networks.candidates.is_sound(FEATURES)
            && self.networks.others.is_sound(FEATURES)
            && self.corrections().all(|(correction, network)| network.is_sound(correction.features()))
    }
}
