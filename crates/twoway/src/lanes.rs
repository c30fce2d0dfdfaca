//! Numbers for 64 lines of a table at once, and the three products that every sweep is made of.
//!
//! A *line* is a row or a column. Whatever belongs to a line (its cells, its factors) is stored tile
//! by tile: `width` [`Lanes`] for the first 64 lines, then `width` for the next 64, and so on.

use fearless_simd::{f64x8, prelude::*};

/// The lines in a tile.
pub(crate) const LANES: usize = 64;
/// The vectors that hold one [`Lanes`].
pub(crate) const VECTORS: usize = LANES / 8;

/// One number for each line of a tile.
pub(crate) type Lanes = absentia_numeric::lanes::Aligned<f64, LANES>;

/// [`Lanes`] in registers.
pub(crate) type Wide<S> = [f64x8<S>; VECTORS];

/// Σₖ `coefficients[k]` × `basis[k]`.
#[inline(always)]
pub(crate) fn combine<S: Simd>(simd: S, basis: &[Lanes], coefficients: &[f64]) -> Wide<S> {
    let mut sum = [f64x8::splat(simd, 0.0); VECTORS];
    for (lanes, &coefficient) in basis.iter().zip(coefficients) {
        for (vector, sum) in sum.iter_mut().enumerate() {
            *sum = lanes.load(simd, vector).mul_add(coefficient, *sum);
        }
    }
    sum
}

/// Adds `coefficients[k]` × `wide` to each `sums[k]`.
#[inline(always)]
pub(crate) fn scatter<S: Simd>(simd: S, wide: &Wide<S>, coefficients: &[f64], sums: &mut [Lanes]) {
    for (sum, &coefficient) in sums.iter_mut().zip(coefficients) {
        for (vector, value) in wide.iter().enumerate() {
            sum.store(vector, value.mul_add(coefficient, sum.load(simd, vector)));
        }
    }
}

/// Adds the inner product of `wide` and `basis[k]` to each `sums[k]`.
#[inline(always)]
pub(crate) fn project<S: Simd>(simd: S, wide: &Wide<S>, basis: &[Lanes], sums: &mut [f64]) {
    for (sum, lanes) in sums.iter_mut().zip(basis) {
        let mut products = [f64x8::splat(simd, 0.0); 2];
        for (vector, value) in wide.iter().enumerate() {
            products[vector % 2] = value.mul_add(lanes.load(simd, vector), products[vector % 2]);
        }
        *sum += (products[0] + products[1]).reduce_sum();
    }
}

/// `lanes` in registers.
#[inline(always)]
pub(crate) fn widen<S: Simd>(simd: S, lanes: &Lanes) -> Wide<S> {
    let mut wide = [f64x8::splat(simd, 0.0); VECTORS];
    for (vector, value) in wide.iter_mut().enumerate() {
        *value = lanes.load(simd, vector);
    }
    wide
}

/// The first `lines` lines of tiled numbers, line after line.
pub(crate) fn to_lines(tiles: &[Lanes], width: usize, lines: usize) -> Vec<f64> {
    let mut values = Vec::with_capacity(lines * width);
    for line in 0..lines {
        let tile = &tiles[line / LANES * width..][..width];
        values.extend(tile.iter().map(|lanes| lanes[line % LANES]));
    }
    values
}

/// The reverse of [`to_lines`], with zeros past the last line.
pub(crate) fn to_tiles(values: &[f64], width: usize) -> Vec<Lanes> {
    let slots = values.chunks(LANES * width).flat_map(|tile| {
        let value = move |at: usize| tile.get(at).copied().unwrap_or(0.0);
        (0..width).map(move |slot| Lanes::from_fn(|lane| value(lane * width + slot)))
    });
    slots.collect()
}
