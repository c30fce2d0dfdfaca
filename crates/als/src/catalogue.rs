//! Item factors laid out for scoring every item.

use crate::table::Lines;
use absentia_numeric::lanes::LANES;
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

    #[inline(always)]
    fn products<S: Simd>(&self, simd: S, tile: usize, user: &[f32], offset: f32, out: &mut [f32; TILE]) {
        let columns = &self.lines.as_chunks::<VECTORS>().0[tile * self.width..][..self.width];
        let mut sums = [f32x16::splat(simd, offset); VECTORS];
        for (column, &weight) in columns.iter().zip(user) {
            for (sum, line) in sums.iter_mut().zip(column) {
                *sum = f32x16::from_slice(simd, line).mul_add(weight, *sum);
            }
        }
        for (sum, out) in sums.iter().zip(out.as_chunks_mut::<LANES>().0) {
            sum.store_slice(out);
        }
    }

    /// The inner product of `user` with each item of one tile; zero past the last item.
    #[inline]
    pub fn tile(&self, tile: usize, user: &[f32]) -> [f32; TILE] {
        let mut out = [0.0; TILE];
        dispatch!(Level::new(), simd => self.products(simd, tile, user, 0.0, &mut out));
        out
    }

    /// One column of the items of one tile.
    #[inline(always)]
    pub fn column(&self, tile: usize, column: usize) -> &[f32; TILE] {
        &self.lines.as_flattened().as_chunks().0[tile * self.width + column]
    }

    /// Writes `offset` plus the inner product of `user` with each item.
    pub fn score(&self, user: &[f32], offset: f32, scores: &mut [f32]) {
        #[simd]
        fn run<S: Simd>(simd: S, items: &Catalogue, user: &[f32], offset: f32, scores: &mut [f32]) {
            let (tiles, rest) = scores.as_chunks_mut::<TILE>();
            for (tile, out) in tiles.iter_mut().enumerate() {
                items.products(simd, tile, user, offset, out);
            }
            if !rest.is_empty() {
                let mut last = [0.0; TILE];
                items.products(simd, tiles.len(), user, offset, &mut last);
                rest.copy_from_slice(&last[..rest.len()]);
            }
        }
        dispatch!(Level::new(), simd => run(simd, self, user, offset, scores));
    }
}
