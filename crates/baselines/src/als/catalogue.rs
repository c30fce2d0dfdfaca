//! Item factors laid out for scoring every item.

use super::table::{LANES, Lines};
use fearless_simd::{Level, dispatch, f32x16, prelude::*};
use fearless_simd_macros::simd;

/// The items that are scored together.
pub const TILE: usize = 128;
const VECTORS: usize = TILE / LANES;

/// The items' rows in tiles of [`TILE`] items, each stored column after column, so that
/// scoring reads memory in order and never sums across a vector.
#[derive(Debug, Clone)]
pub struct Catalogue {
    lines: Lines,
    width: usize,
}

impl Catalogue {
    /// Rearranges the `row` of each item. All rows are equally long.
    pub fn new<R: Iterator<Item = f32>>(items: usize, row: impl Fn(u32) -> R) -> Self {
        let width = if items == 0 { 0 } else { row(0).count() };
        let mut lines = Lines::zeros(items.div_ceil(TILE) * width * VECTORS);
        let values = lines.as_flattened_mut();
        for item in 0..items {
            for (column, value) in row(item as u32).enumerate() {
                values[(item / TILE * width + column) * TILE + item % TILE] = value;
            }
        }
        Self { lines, width }
    }

    /// `offset` plus the inner product of `user` with each item of one tile.
    #[inline(always)]
    pub fn tile<S: Simd>(&self, simd: S, tile: usize, user: &[f32], offset: f32) -> [f32x16<S>; VECTORS] {
        let columns = &self.lines.as_chunks::<VECTORS>().0[tile * self.width..][..self.width];
        let mut sums = [f32x16::splat(simd, offset); VECTORS];
        for (column, &weight) in columns.iter().zip(user) {
            for (sum, line) in sums.iter_mut().zip(column) {
                *sum = f32x16::from_slice(simd, line).mul_add(weight, *sum);
            }
        }
        sums
    }

    /// One column of the sixteen items that make up one `vector` of a tile.
    #[inline(always)]
    pub fn column<S: Simd>(&self, simd: S, tile: usize, column: usize, vector: usize) -> f32x16<S> {
        f32x16::from_slice(simd, &self.lines[(tile * self.width + column) * VECTORS + vector])
    }

    /// Writes the scores of a tile into `out`, which is shorter than a tile at the catalogue's end.
    #[inline(always)]
    pub fn store<S: Simd>(scores: [f32x16<S>; VECTORS], out: &mut [f32]) {
        if let Some(out) = out.first_chunk_mut::<TILE>() {
            for (vector, out) in scores.iter().zip(out.as_chunks_mut::<LANES>().0) {
                vector.store_slice(out);
            }
        } else {
            out.copy_from_slice(&scores.map(SimdBase::to_array).as_flattened()[..out.len()]);
        }
    }

    /// Writes `offset` plus the inner product of `user` with each item.
    pub fn score(&self, user: &[f32], offset: f32, scores: &mut [f32]) {
        #[simd]
        fn run<S: Simd>(simd: S, items: &Catalogue, user: &[f32], offset: f32, scores: &mut [f32]) {
            for (tile, out) in scores.chunks_mut(TILE).enumerate() {
                Catalogue::store(items.tile(simd, tile, user, offset), out);
            }
        }
        dispatch!(Level::new(), simd => run(simd, self, user, offset, scores));
    }
}
