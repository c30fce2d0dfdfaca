//! Scoring every item.

use crate::factors::{INFORMED, LIKES, MODELS, PICKS, PLAIN, without_bias};
use crate::features::{LANES, Pair, own};
use crate::model::User;
use crate::{Exposure, ranker};
use absentia_als::{Catalogue, TILE};
use absentia_numeric::kernels::{exp, ln};
use absentia_ratings::{Scale, Setting};
use fearless_simd::{Level, dispatch, f32x16, prelude::*};
use fearless_simd_macros::simd;

const VECTORS: usize = TILE / LANES;
/// The top of the scale is worth this many doublings of the bottom, as five stars are in NDCG.
const DOUBLINGS: f32 = 4.0;

/// The items, laid out for sweeps.
#[derive(Debug, Clone)]
pub(crate) struct Catalogues {
    /// Each model's factors, without biases.
    models: [Catalogue; MODELS],
    /// The two biases, the shift from the survey, and then the profile.
    own: Catalogue,
}

const PLAIN_BIAS: usize = 0;
const INFORMED_BIAS: usize = 1;
const SHIFT: usize = 2;
const PROFILE: usize = 3;

impl Exposure {
    fn catalogues(&self) -> &Catalogues {
        self.catalogues.get_or_init(|| {
            let (factors, items) = (&self.factors, self.log.items().len());
            let model = |model| {
                Catalogue::new(items, |item| without_bias(model, factors.item_row(model, Some(item))).iter().copied())
            };
            let own = Catalogue::new(items, |item| {
                let [plain, informed] = [PLAIN, INFORMED].map(|model| factors.item_row(model, Some(item))[0]);
                [plain, informed, self.shifts[1].get(Some(item))]
                    .into_iter()
                    .chain(factors.item_profile(Some(item)).iter().copied())
            });
            Catalogues { models: std::array::from_fn(model), own }
        })
    }

    /// Writes one row of scores for each user. A tile of items serves all of them while it is in cache.
    pub(crate) fn sweep(&self, users: &[User<'_>], setting: Setting, scores: &mut [f32]) {
        let (level, items) = (Level::new(), self.log.items().len());
        let catalogues = self.catalogues();
        for tile in 0..items.div_ceil(TILE) {
            for (user, row) in users.iter().zip(scores.chunks_exact_mut(items)) {
                let out = &mut row[tile * TILE..items.min((tile + 1) * TILE)];
                match setting {
                    Setting::Chosen => {
                        dispatch!(level, simd => chosen(simd, self, catalogues, user, tile, out))
                    }
                    Setting::Asked => {
                        dispatch!(level, simd => asked(simd, self, catalogues, user, tile, out))
                    }
                }
            }
        }
    }

    /// The score of [`Setting::Asked`], from the probability of each level.
    #[inline(always)]
    pub(crate) fn sure_rating<S: Simd>(&self, probabilities: &[f32x16<S>]) -> f32x16<S> {
        let levels = self.log.scale().levels();
        let (low, span) = (levels[0] as f32, (levels[levels.len() - 1] - levels[0]) as f32);
        let mut worth = probabilities[0];
        for (probability, &level) in probabilities.iter().zip(levels).skip(1) {
            let doublings = DOUBLINGS * (level as f32 - low) / span.max(f32::MIN_POSITIVE);
            worth = probability.mul_add(exp(f32x16::splat(worth.simd, doublings * std::f32::consts::LN_2)), worth);
        }
        ln(worth).mul_add(span * std::f32::consts::LOG2_E / DOUBLINGS, low)
    }
}

/// The `k`th sixteen items of a tile.
#[inline(always)]
pub(crate) fn vector<S: Simd>(simd: S, tile: &[f32; TILE], k: usize) -> f32x16<S> {
    f32x16::from_slice(simd, &tile.as_chunks::<LANES>().0[k])
}

#[inline(always)]
pub(crate) fn vectors<S: Simd>(simd: S, tile: &[f32; TILE]) -> [f32x16<S>; VECTORS] {
    let mut vectors = [f32x16::splat(simd, 0.0); VECTORS];
    for (k, out) in vectors.iter_mut().enumerate() {
        *out = vector(simd, tile, k);
    }
    vectors
}

/// Writes the scores of a tile into `out`, which is shorter than a tile at the catalogue's end.
#[inline(always)]
fn store<S: Simd>(scores: [f32x16<S>; VECTORS], out: &mut [f32]) {
    out.copy_from_slice(&scores.map(SimdBase::to_array).as_flattened()[..out.len()]);
}

/// One model's inner products for a tile, without biases.
#[inline(always)]
fn products<S: Simd>(simd: S, items: &Catalogues, user: &User<'_>, model: usize, tile: usize) -> [f32x16<S>; VECTORS] {
    vectors(simd, &items.models[model].tile(tile, without_bias(model, &user.person.rows[model])))
}

#[simd]
fn chosen<S: Simd>(simd: S, model: &Exposure, items: &Catalogues, user: &User<'_>, tile: usize, out: &mut [f32]) {
    let picks = products(simd, items, user, PICKS, tile);
    let likes = products(simd, items, user, LIKES, tile);
    let mut scores = products(simd, items, user, INFORMED, tile);
    for (k, score) in scores.iter_mut().enumerate() {
        let (bias, popularity) =
            (vector(simd, items.own.column(tile, INFORMED_BIAS), k), vector(simd, items.own.column(tile, PROFILE), k));
        *score = ranker::score([picks[k], likes[k], *score, bias, popularity], &model.link.units, &model.ranking);
    }
    store(scores, out);
}

#[simd]
fn asked<S: Simd>(simd: S, model: &Exposure, items: &Catalogues, user: &User<'_>, tile: usize, out: &mut [f32]) {
    let (zero, width) = (f32x16::splat(simd, 0.0), user.person.profile.len());
    let mut all = [[zero; VECTORS]; MODELS];
    for (index, scores) in all.iter_mut().enumerate() {
        *scores = products(simd, items, user, index, tile);
    }
    let [mut user_profile, mut item_profile, mut chances] = [[zero; Scale::MAX_LEVELS + 1]; 3];
    for (vector, &x) in user_profile.iter_mut().zip(&user.person.profile) {
        *vector = zero + x;
    }
    let user_own = own(zero + user.person.rows[PLAIN][0], zero + user.person.rows[INFORMED][0], &user_profile[..width]);
    let mut scores = [zero; VECTORS];
    for (k, score) in scores.iter_mut().enumerate() {
        for (column, own) in item_profile[..width].iter_mut().enumerate() {
            *own = vector(simd, items.own.column(tile, PROFILE + column), k);
        }
        let item_own = own(
            vector(simd, items.own.column(tile, PLAIN_BIAS), k),
            vector(simd, items.own.column(tile, INFORMED_BIAS), k),
            &item_profile[..width],
        );
        let pair = Pair { scores: std::array::from_fn(|index| all[index][k]), own: [user_own, item_own] };
        let (shift, chances) = (vector(simd, items.own.column(tile, SHIFT), k) + user.shift, &mut chances[1..width]);
        model.link.probabilities(&user.asked, &pair, [&user_profile[1..], &item_profile[1..]], shift, chances);
        *score = model.sure_rating(chances);
    }
    store(scores, out);
}
