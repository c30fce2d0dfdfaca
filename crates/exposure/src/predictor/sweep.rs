//! The `asked` score of every item.

use super::Predictor;
use super::pair::{Rater, certainty_equivalent};
use crate::factors::{EXPLICIT, MODELS, without_bias};
use crate::link::features::{Pair, own};
use absentia_als::{Catalogue, TILE};
use absentia_numeric::lanes::LANES;
use absentia_ratings::Scale;
use fearless_simd::{Level, dispatch, f32x16, prelude::*};
use fearless_simd_macros::simd;

/// The items, laid out for sweeps.
#[derive(Debug, Clone)]
pub(super) struct Catalogues {
    /// Each model's factors, without biases.
    models: [Catalogue; MODELS],
    /// The bias, the shift from the survey, and then the profile.
    own: Catalogue,
}

const BIAS: usize = 0;
const SHIFT: usize = 1;
const PROFILE: usize = 2;

impl Predictor {
    fn catalogues(&self, items: usize) -> &Catalogues {
        self.catalogues.get_or_init(|| {
            let factors = &self.factors;
            let model = |model| {
                Catalogue::new(items, |item| without_bias(model, factors.item_row(model, Some(item))).iter().copied())
            };
            let own = Catalogue::new(items, |item| {
                let first = [factors.item_row(EXPLICIT, Some(item))[0], self.item_shifts.get(Some(item))];
                first.into_iter().chain(factors.item_profile(Some(item)).iter().copied())
            });
            Catalogues { models: std::array::from_fn(model), own }
        })
    }

    /// Writes one row of scores for each user. A tile of items serves all of them while it is in cache.
    pub fn sweep(&self, users: &[Rater<'_>], scores: &mut [f32]) {
        let (level, items) = (Level::new(), self.factors.items());
        let catalogues = self.catalogues(items);
        for tile in 0..items.div_ceil(TILE) {
            for (user, row) in users.iter().zip(scores.chunks_exact_mut(items)) {
                let out = &mut row[tile * TILE..items.min((tile + 1) * TILE)];
                dispatch!(level, simd => score_tile(simd, self, catalogues, user, tile, out));
            }
        }
    }
}

/// `out` is shorter than a tile at the catalogue's end.
#[simd]
fn score_tile<S: Simd>(simd: S, model: &Predictor, items: &Catalogues, user: &Rater<'_>, tile: usize, out: &mut [f32]) {
    let (zero, width, rows) = (f32x16::splat(simd, 0.0), user.person.profile.len(), &user.person.rows);
    let products: [_; MODELS] =
        std::array::from_fn(|model| items.models[model].tile(tile, without_bias(model, &rows[model])));
    let [mut user_profile, mut item_profile, mut chances] = [[zero; Scale::MAX_LEVELS + 1]; 3];
    for (vector, &x) in user_profile.iter_mut().zip(&user.person.profile) {
        *vector = zero + x;
    }
    let user_own = own(zero + rows[EXPLICIT][0], &user_profile[..width]);
    for (k, out) in out.chunks_mut(LANES).enumerate() {
        for (column, own) in item_profile[..width].iter_mut().enumerate() {
            *own = vector(simd, items.own.column(tile, PROFILE + column), k);
        }
        let item_own = own(vector(simd, items.own.column(tile, BIAS), k), &item_profile[..width]);
        let pair =
            Pair { scores: std::array::from_fn(|model| vector(simd, &products[model], k)), own: [user_own, item_own] };
        let (shift, chances) = (vector(simd, items.own.column(tile, SHIFT), k) + user.shift, &mut chances[1..width]);
        model.link.probabilities(&user.asked, &pair, [&user_profile[1..], &item_profile[1..]], shift, chances);
        out.copy_from_slice(&certainty_equivalent(user.scale, chances).to_array()[..out.len()]);
    }
}

/// The `k`th sixteen items of a tile.
#[inline(always)]
fn vector<S: Simd>(simd: S, tile: &[f32; TILE], k: usize) -> f32x16<S> {
    f32x16::from_slice(simd, &tile.as_chunks::<LANES>().0[k])
}
