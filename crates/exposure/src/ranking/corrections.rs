//! Linear corrections of a score, for what only some logs have. Each is fitted after the network and starts from
//! zero, so one that finds nothing leaves the lists as they would be without it.

use super::features::Signals;
use super::graph::{MEMORIES, column};
use super::query::Query;
use super::supports::support;
use absentia_numeric::lanes::Lanes;
use fearless_simd::{f32x16, prelude::*};

/// The terms of the correction for time: the score itself, popularity, the trends, and two fading supports. Each
/// applies to active users, to dormant ones, and to those with a short history.
const TIME_TERMS: usize = 4 + MEMORIES.len();
/// The age of a user's latest rating at which they count as half dormant.
const DORMANT: f32 = 0.05;
/// Few dormant users come back, so the prior on their correction is this much narrower.
const DORMANT_PRIOR: f32 = 0.4;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Correction {
    /// For the counts of clicks.
    Counts,
    /// For recency.
    Time,
}

impl Correction {
    pub fn features(self) -> usize {
        match self {
            Self::Counts => 3,
            Self::Time => 3 * TIME_TERMS,
        }
    }

    /// Appends the features, which [`complete`](Self::complete) has yet to see.
    #[inline(always)]
    pub fn describe<S: Simd>(self, simd: S, query: &Query<'_>, signals: &Signals, out: &mut Vec<Lanes>) {
        let (own, profile) = (&signals.own, &query.profile);
        if self == Self::Counts {
            let usual = query.per_vote(simd, signals, support::VOTES) * profile.strength;
            return out.extend([
                query.per_vote(simd, signals, support::STRENGTH).into(),
                usual.into(),
                own[column::STRENGTH],
            ]);
        }
        let votes = query.support(simd, signals, support::VOTES);
        let terms: [f32x16<S>; TIME_TERMS] = [
            f32x16::splat(simd, 1.0),
            own[column::POPULARITY].get(simd),
            own[column::TRENDS].get(simd),
            own[column::TRENDS + 1].get(simd),
            own[column::TRENDS + 2].get(simd),
            query.support(simd, signals, support::LATEST) - votes,
            query.support(simd, signals, support::RECENT) - votes,
        ];
        let active = (1.0 + (profile.idle / DORMANT).powi(2)).recip();
        for gate in [active, DORMANT_PRIOR * (1.0 - active), (1.0 + profile.ratings as f32).recip()] {
            for term in terms {
                out.push((term * gate).into());
            }
        }
    }

    /// Puts the uncorrected `score` into the features.
    #[inline(always)]
    pub fn complete<S: Simd>(self, features: &mut [Lanes], score: f32x16<S>) {
        if self == Self::Time {
            for feature in features.iter_mut().step_by(TIME_TERMS) {
                feature.set(feature.get(score.simd) * score);
            }
        }
    }
}
