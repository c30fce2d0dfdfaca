//! The best items of [`Setting::Chosen`](absentia_ratings::Setting), without scoring them all.
//!
//! Items are tiled in order of the part of their score that is the same for everyone. The rest is
//! bounded by the lengths of the rows, so a tile that cannot beat what a user already has is skipped.
//! The result is exact.

use crate::factors::{INFORMED, LIKES, PICKS, without_bias};
use crate::features::LANES;
use crate::sweep::{vector, vectors};
use crate::{Exposure, ranker};
use absentia_als::{Catalogue, TILE, dot};
use fearless_simd::{Level, dispatch, f32x16, prelude::*};
use fearless_simd_macros::simd;

/// Longer lists are found faster by scoring everything.
pub(crate) const MOST_WANTED: usize = 256;
/// The models behind the first three [`ranker::inputs`].
const RANKED: [usize; 3] = [PICKS, LIKES, INFORMED];
/// Added to a bound, to cover rounding.
const MARGIN: f32 = 1e-3;

/// The items, most promising first.
#[derive(Debug, Clone)]
pub(crate) struct Contenders {
    order: Vec<u32>,
    models: [Catalogue; 3],
    /// The last two [`ranker::inputs`].
    own: Catalogue,
    /// For every sixteen tiles and each model, the largest [`extent`] of an item in each tile.
    extents: Vec<[[[f32; LANES]; 2]; 3]>,
}

/// The size of a row's first factor, which is much the strongest, and the length of the rest.
fn extent(row: &[f32]) -> [f32; 2] {
    row.split_first().map_or([0.0; 2], |(first, rest)| [first.abs(), dot(rest, rest).sqrt()])
}

impl Contenders {
    fn new(model: &Exposure) -> Self {
        let (factors, items) = (&model.factors, model.log.items().len());
        let own = |item: u32| ranker::own_inputs(factors, Some(item));
        let row = |model: usize, item: u32| without_bias(model, factors.item_row(model, Some(item)));
        let shared: Vec<f32> = (0..items as u32).map(|item| dot(&own(item), &model.ranking[RANKED.len()..])).collect();
        let mut order: Vec<u32> = (0..items as u32).collect();
        order.sort_by(|&a, &b| shared[b as usize].total_cmp(&shared[a as usize]));
        let mut extents = vec![[[[0.0f32; LANES]; 2]; 3]; items.div_ceil(TILE * LANES)];
        for (at, &item) in order.iter().enumerate() {
            for (largest, model) in extents[at / TILE / LANES].iter_mut().zip(RANKED) {
                for (largest, size) in largest.iter_mut().zip(extent(row(model, item))) {
                    largest[at / TILE % LANES] = size.max(largest[at / TILE % LANES]);
                }
            }
        }
        Self {
            models: RANKED.map(|model| Catalogue::new(items, |at| row(model, order[at as usize]).iter().copied())),
            own: Catalogue::new(items, |at| own(order[at as usize]).into_iter()),
            order,
            extents,
        }
    }
}

impl Exposure {
    /// Writes the scores of at least the `wanted` best items that `user` has not rated, and minus
    /// infinity for the others.
    pub(crate) fn score_best(&self, user: u32, wanted: usize, scores: &mut [f32]) {
        let items = self.contenders.get_or_init(|| Contenders::new(self));
        let rows = RANKED.map(|model| self.factors.user_row(&self.log, model, user));
        let rows = std::array::from_fn(|k| without_bias(RANKED[k], &rows[k]));
        let rated = self.log.by_user().row(user as usize).indices;
        scores.fill(f32::NEG_INFINITY);
        // Rated items are marked for the search, which leaves them alone.
        rated.iter().for_each(|&item| scores[item as usize] = f32::INFINITY);
        dispatch!(Level::new(), simd => search(simd, self, items, rows, wanted.max(1), scores));
        rated.iter().for_each(|&item| scores[item as usize] = f32::NEG_INFINITY);
    }
}

#[simd]
fn search<S: Simd>(
    simd: S,
    model: &Exposure,
    items: &Contenders,
    rows: [&[f32]; 3],
    wanted: usize,
    scores: &mut [f32],
) {
    let (units, weights, zero) = (&model.link.units, &model.ranking, f32x16::splat(simd, 0.0));
    let (tiles, user_extents) = (items.order.len().div_ceil(TILE), rows.map(extent));
    // The best scores so far, falling.
    let mut best = vec![f32::NEG_INFINITY; wanted];
    for (group, extents) in items.extents.iter().enumerate() {
        // Each input at the end of its range that scores higher. A tile's first item has its best own part.
        let mut inputs = [zero; ranker::TERMS];
        for (k, ([first, rest], user)) in extents.iter().zip(user_extents).enumerate() {
            let reach = f32x16::from_slice(simd, first).mul_add(user[0], f32x16::from_slice(simd, rest) * user[1]);
            inputs[k] = reach * weights[k].signum();
        }
        for (column, input) in inputs[RANKED.len()..].iter_mut().enumerate() {
            for (lane, tile) in (group * LANES..tiles).take(LANES).enumerate() {
                input[lane] = vector(simd, items.own.column(tile, column), 0)[0];
            }
        }
        let bounds = ranker::score(inputs, units, weights) + MARGIN;
        // What is left of a bound when the taste and the item's own part are known exactly.
        inputs[2..].fill(zero);
        let affinity_bounds = ranker::score(inputs, units, weights) + MARGIN;
        for (lane, tile) in (group * LANES..tiles).take(LANES).enumerate() {
            if bounds[lane] < best[wanted - 1] {
                continue;
            }
            // Taste has few factors, so it is worth a second look before the affinities.
            let tastes = vectors(simd, &items.models[2].tile(tile, rows[2]));
            let mut most = zero + f32::MIN;
            for (k, &taste) in tastes.iter().enumerate() {
                let (bias, popularity) =
                    (vector(simd, items.own.column(tile, 0), k), vector(simd, items.own.column(tile, 1), k));
                most = most.max(taste.mul_add(weights[2], bias.mul_add(weights[3], popularity * weights[4])));
            }
            if most.reduce_max() + affinity_bounds[lane] < best[wanted - 1] {
                continue;
            }
            let picks = vectors(simd, &items.models[0].tile(tile, rows[0]));
            let likes = vectors(simd, &items.models[1].tile(tile, rows[1]));
            for (k, order) in items.order[tile * TILE..].chunks(LANES).take(TILE / LANES).enumerate() {
                let (bias, popularity) =
                    (vector(simd, items.own.column(tile, 0), k), vector(simd, items.own.column(tile, 1), k));
                let ranked = ranker::score([picks[k], likes[k], tastes[k], bias, popularity], units, weights);
                let mut above = ranked.simd_ge(best[wanted - 1]).to_bitmask() & ((1 << order.len()) - 1);
                while above != 0 {
                    let lane = above.trailing_zeros() as usize;
                    above &= above - 1;
                    let (score, slot) = (ranked[lane], &mut scores[order[lane] as usize]);
                    if *slot != f32::INFINITY {
                        *slot = score;
                        // Inserts in order, and drops the lowest.
                        best.iter_mut()
                            .fold(score, |carried, held| std::mem::replace(held, held.max(carried)).min(carried));
                    }
                }
            }
        }
    }
}
