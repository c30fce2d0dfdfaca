//! The log as a graph of users and items.

use absentia_numeric::prefetch;
use absentia_ratings::{Ratings, Row, Scale, Sparse};
use fearless_simd::Simd;

/// The weight of an edge at the bottom of the scale: even a dislike shows that a user and an item go together.
const WEAKEST_EDGE: f32 = 0.3;
/// The position on the scale at which a rating speaks neither for nor against similar items.
const NEUTRAL: f32 = 0.25;

/// Added to every degree, so that a few chance ratings do not make a community.
pub(super) const REGULARISATION: f32 = 10.0;

/// What a rating counts for.
#[derive(Debug, Clone, Copy)]
pub(super) struct Weighting {
    top: f32,
    /// One over the length of the scale; zero if it has one level, so that every click is at the top.
    per_unit: f32,
}

impl Weighting {
    pub fn new(scale: &Scale) -> Self {
        let (bottom, top) = (scale.levels()[0] as f32, scale.levels()[scale.levels().len() - 1] as f32);
        Self { top, per_unit: if top > bottom { (top - bottom).recip().min(1e30) } else { 0.0 } }
    }

    /// From 0 at the bottom of the scale to 1 at the top.
    #[inline(always)]
    fn position(self, value: f32) -> f32 {
        (1.0 - (self.top - value) * self.per_unit).clamp(0.0, 1.0)
    }

    /// Rᵤᵢ, the weight of the edge between a user and an item.
    #[inline(always)]
    pub fn edge(self, value: f32) -> f32 {
        WEAKEST_EDGE + (1.0 - WEAKEST_EDGE) * self.position(value)
    }

    /// How much a rating in someone's history speaks for similar items. A dislike speaks against them.
    #[inline(always)]
    pub fn vote(self, value: f32) -> f32 {
        (self.position(value) - NEUTRAL) / (1.0 - NEUTRAL)
    }

    /// How strong a preference is: by the rating, or by the logarithm of a count of clicks.
    #[inline(always)]
    pub fn strength(self, value: f32, count: Option<&f32>) -> f32 {
        count.map_or(self.position(value) - 1.0, |count| count.ln())
    }
}

/// A log with the weights of its edges.
pub(super) struct Edges<'a> {
    pub log: &'a Ratings,
    pub weighting: Weighting,
    /// The regularised total weight of each user's edges, dᵤ.
    pub user_degrees: Vec<f32>,
    /// The same for each item, dᵢ.
    pub item_degrees: Vec<f32>,
}

impl<'a> Edges<'a> {
    pub fn new(log: &'a Ratings) -> Self {
        let weighting = Weighting::new(log.scale());
        let degree = |values: &[f32]| REGULARISATION + values.iter().map(|&value| weighting.edge(value)).sum::<f32>();
        let degrees = |rows: &Sparse| rows.iter().map(|row| degree(row.values)).collect();
        Self { log, weighting, user_degrees: degrees(log.by_user()), item_degrees: degrees(log.by_item()) }
    }
}

/// Each of `degrees` to the power of minus `exponent`.
pub(super) fn damped(degrees: &[f32], exponent: f32) -> Vec<f32> {
    degrees.iter().map(|degree| degree.powf(-exponent)).collect()
}

#[inline(always)]
pub(super) fn prefetch_row<S: Simd>(simd: S, row: Row<'_>) {
    prefetch(simd, row.indices);
    prefetch(simd, row.values);
}
