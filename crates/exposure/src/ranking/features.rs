//! What the second stage sees of sixteen items at once.

use super::edges::REGULARISATION;
use super::graph::column;
use super::query::Query;
use super::supports::{Support, support};
use absentia_numeric::kernels::ln;
use absentia_numeric::lanes::{LANES, Lanes, transposed};
use fearless_simd::{f32x16, prelude::*};

pub(super) const FEATURES: usize = 24;
/// The weights of the features before any evidence: on the neighbours, the factors, popularity and mean rating.
pub(super) const USUAL_WEIGHTS: [f32; FEATURES] = {
    let mut weights = [0.0; FEATURES];
    (weights[0], weights[1], weights[2], weights[3]) = (0.4, 0.4, 0.4, 2.0);
    weights
};
/// The most that is taken off a score for being as like someone's dislikes as their nearest neighbours are.
const AVERSION: f32 = 3.0;
/// Added to a signal, in units of the user's best items, before its logarithm is taken.
const FLOOR: f32 = 0.1;

/// The first stage's account of up to sixteen items.
pub(super) struct Signals {
    supports: [Lanes; size_of::<Support>() / size_of::<f32>()],
    spectral: [Lanes; 2],
    factors: Lanes,
    pub own: [Lanes; LANES],
}

#[inline(always)]
fn relative<S: Simd>(signal: f32x16<S>, unit: f32) -> f32x16<S> {
    ln((signal * unit).max(0.0).min(1e4) + FLOOR)
}

impl Query<'_> {
    /// Spare lanes stand for an item that nobody has rated.
    #[inline(always)]
    pub fn signals<S: Simd>(&self, simd: S, items: &[u32]) -> Signals {
        let mut unrated = Lanes::ZERO;
        (unrated[column::SCALE], unrated[column::INVERSE_LENGTHS]) = (REGULARISATION.sqrt().recip(), 1e6);
        let (mut supports, mut rows) = ([Lanes::ZERO; _], [unrated.get(simd); LANES]);
        for (lane, &item) in items.iter().enumerate().take(LANES) {
            rows[lane] = f32x16::from_slice(simd, self.graph.item(item));
            supports.iter_mut().zip(self.supports.of(item)).for_each(|(out, x)| out[lane] = x);
        }
        let mut own = [Lanes::ZERO; LANES];
        for (own, column) in own.iter_mut().zip(transposed(rows)) {
            own.set(column);
        }
        let ([whole, broad], step) = (self.spectral_products(simd, items), own[column::STEP].get(simd));
        let spectral = [(whole * step).into(), (broad * step).into()];
        Signals { supports, spectral, factors: self.factor_products(simd, items).into(), own }
    }

    /// One kind of support over that of the votes, shrunk where those are few.
    #[inline(always)]
    pub fn per_vote<S: Simd>(&self, simd: S, signals: &Signals, kind: usize) -> f32x16<S> {
        let (supports, unit) = (&signals.supports, self.units.supports[support::VOTES]);
        (supports[kind].get(simd) * unit / ((supports[support::VOTES].get(simd) * unit).abs() + 0.3)).max(-5.0).min(5.0)
    }

    /// What is taken off the scores of someone who mostly dislikes what they rated. A log has too few such people
    /// to learn from, and they still pick what they dislike, so the network alone would offer them more of it.
    #[inline(always)]
    pub fn penalty<S: Simd>(&self, simd: S, signals: &Signals) -> f32x16<S> {
        let against = signals.supports[support::VOTES].get(simd) * -self.units.against;
        let likeness = against.max(signals.factors.get(simd) * self.units.factors).max(0.0).min(2.0);
        likeness * (AVERSION * self.profile.aversion.powi(2))
    }

    /// The logarithm of one kind of support.
    #[inline(always)]
    pub fn support<S: Simd>(&self, simd: S, signals: &Signals, kind: usize) -> f32x16<S> {
        relative(signals.supports[kind].get(simd), self.units.supports[kind])
    }

    #[inline(always)]
    pub fn features<S: Simd>(&self, simd: S, signals: &Signals) -> [Lanes; FEATURES] {
        let (Signals { spectral, factors, own, .. }, units, profile) = (signals, &self.units, &self.profile);
        let (size, popularity) = (own[column::SCALE].get(simd).max(1e-9).recip(), own[column::POPULARITY].get(simd));
        let (whole, broad) = (spectral[0].get(simd), spectral[1].get(simd));
        let (inverse_length, squares) = (own[column::INVERSE_LENGTHS].get(simd), own[column::SQUARES].get(simd));
        // Strengths that come from counts are left to their correction.
        let (count, graded) = (profile.ratings as f32, f32::from(!profile.has_counts));
        [
            self.support(simd, signals, support::VOTES).into(),
            relative(factors.get(simd), units.factors).into(),
            own[column::POPULARITY],
            (own[column::STRENGTH].get(simd) * graded).into(),
            own[column::AUDIENCE],
            (popularity - profile.popularity).into(),
            self.support(simd, signals, support::SQUARES).into(),
            self.support(simd, signals, support::DAMPED).into(),
            self.support(simd, signals, support::HOPS).into(),
            self.support(simd, signals, support::USERS).into(),
            (self.per_vote(simd, signals, support::STRENGTH) * graded).into(),
            relative(whole * size, units.spectral[0]).into(),
            relative(broad * size, units.spectral[1]).into(),
            (whole * inverse_length * self.inverse_lengths[0]).into(),
            (broad * own[column::INVERSE_LENGTHS + 1].get(simd) * self.inverse_lengths[1]).into(),
            ln(inverse_length.max(1e-9) * size).min(7.0).into(),
            (factors.get(simd) * units.factors).max(-5.0).min(5.0).into(),
            (factors.get(simd) / (squares * profile.squares + 1e-9).sqrt()).into(),
            ln(squares + 1e-3).into(),
            Lanes::all(profile.activity),
            Lanes::all((1.0 + count).recip()),
            Lanes::all(profile.strength * graded),
            Lanes::all(profile.coherence),
            Lanes::all(profile.fitted.into()),
        ]
    }
}
