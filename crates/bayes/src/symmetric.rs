//! A symmetric matrix in each lane, packed: the lower triangle, row after row.

use crate::lanes::Lanes;
use absentia_numeric::kernels::ln;
use fearless_simd::{f32x16, prelude::*};
use fearless_simd_macros::simd;

/// Outer products that share one walk over a matrix.
const BATCH: usize = 8;
/// Below this order, outer products are not worth saving up.
const LEAST_BATCHED: usize = 28;

/// The length of a packed matrix of order `n`, which is also where its row `n` would start.
#[inline(always)]
pub(crate) const fn triangle(n: usize) -> usize {
    n * (n + 1) / 2
}

/// Where a packed matrix keeps the entry (`i`, `j`).
#[inline(always)]
pub(crate) fn at(i: usize, j: usize) -> usize {
    triangle(i.max(j)) + i.min(j)
}

/// The row and column of each entry of a packed matrix of order `n`.
pub(crate) fn entries(n: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..n).flat_map(|i| (0..=i).map(move |j| (i, j)))
}

/// Adds `scale` × `x` `x`ᵀ to `matrix`.
#[inline(always)]
pub(crate) fn add_outer<S: Simd>(matrix: &mut [Lanes], scale: f32x16<S>, x: &[Lanes]) {
    let simd = scale.simd;
    for (i, left) in x.iter().enumerate() {
        let left = left.get(simd) * scale;
        for (entry, right) in matrix[triangle(i)..][..=i].iter_mut().zip(x) {
            entry.add_product(left, right.get(simd));
        }
    }
}

/// Adds to `matrix` the outer product of each of the `vectors`, which lie side by side, times its scale.
#[inline(always)]
pub(crate) fn add_outers<S: Simd, const N: usize>(
    matrix: &mut [Lanes],
    scales: [f32x16<S>; N],
    vectors: &[[Lanes; N]],
) {
    let simd = scales[0].simd;
    for (i, own) in vectors.iter().enumerate() {
        let mut left = scales;
        for t in 0..N {
            left[t] *= own[t].get(simd);
        }
        for (entry, right) in matrix[triangle(i)..][..=i].iter_mut().zip(vectors) {
            let mut sum = entry.get(simd);
            for t in 0..N {
                sum = left[t].mul_add(right[t].get(simd), sum);
            }
            entry.set(sum);
        }
    }
}

/// A matrix to which outer products are added in turn. A large one saves them up, since a walk over it
/// costs more than the arithmetic.
pub(crate) struct Updates<'a> {
    matrix: &'a mut [Lanes],
    /// Empty for a small matrix.
    vectors: Vec<[Lanes; BATCH]>,
    scales: [Lanes; BATCH],
    saved: usize,
}

impl<'a> Updates<'a> {
    #[inline(always)]
    pub fn new(matrix: &'a mut [Lanes], order: usize) -> Self {
        let vectors = if order < LEAST_BATCHED { Vec::new() } else { vec![[Lanes::ZERO; BATCH]; order] };
        Self { matrix, vectors, scales: [Lanes::ZERO; BATCH], saved: 0 }
    }

    /// Copies row `k` into `row`, whose length is the order.
    #[inline(always)]
    pub fn copy_row<S: Simd>(&self, simd: S, k: usize, row: &mut [Lanes]) {
        for (j, entry) in row.iter_mut().enumerate() {
            *entry = self.matrix[at(j, k)];
        }
        for t in 0..self.saved {
            let left = self.vectors[k][t].get(simd) * self.scales[t].get(simd);
            for (entry, right) in row.iter_mut().zip(&self.vectors) {
                entry.add_product(left, right[t].get(simd));
            }
        }
    }

    /// Sets row `k` to `scale` × `row`.
    #[inline(always)]
    fn set_row<S: Simd>(&mut self, k: usize, scale: f32x16<S>, row: &[Lanes]) {
        for (j, entry) in row.iter().enumerate() {
            self.matrix[at(j, k)].set(entry.get(scale.simd) * scale);
        }
        if let Some(saved) = self.vectors.get_mut(k) {
            *saved = [Lanes::ZERO; BATCH];
        }
    }

    /// Adds `scale` × `x` `x`ᵀ.
    #[inline(always)]
    pub fn add_outer<S: Simd>(&mut self, scale: f32x16<S>, x: &[Lanes]) {
        if self.vectors.is_empty() {
            return add_outer(self.matrix, scale, x);
        }
        for (saved, x) in self.vectors.iter_mut().zip(x) {
            saved[self.saved] = *x;
        }
        self.scales[self.saved].set(scale);
        self.saved += 1;
        if self.saved == BATCH {
            self.apply(scale.simd);
        }
    }

    /// Brings the matrix up to date.
    #[inline(always)]
    pub fn apply<S: Simd>(&mut self, simd: S) {
        if self.saved > 0 {
            let mut scales = [f32x16::splat(simd, 0.0); BATCH];
            for (scale, saved) in scales.iter_mut().zip(&self.scales[..self.saved]) {
                *scale = saved.get(simd);
            }
            add_outers(self.matrix, scales, &self.vectors);
            self.saved = 0;
        }
    }
}

/// Sets `product` to `matrix` × `x`.
#[inline(always)]
pub(crate) fn multiply<S: Simd>(simd: S, matrix: &[Lanes], x: &[Lanes], product: &mut [Lanes]) {
    for (i, own) in x.iter().enumerate() {
        let (row, own) = (&matrix[triangle(i)..][..=i], own.get(simd));
        let mut sum = row[i].get(simd) * own;
        for ((entry, x), above) in row.iter().zip(x).zip(&mut product[..i]) {
            sum = entry.get(simd).mul_add(x.get(simd), sum);
            above.add_product(entry.get(simd), own);
        }
        product[i].set(sum);
    }
}

/// Inverts a positive-definite matrix in place, and returns ln det of the original. `row` is working
/// space, as long as the order.
#[simd]
pub(crate) fn invert<S: Simd>(simd: S, matrix: &mut [Lanes], row: &mut [Lanes]) -> f32x16<S> {
    // Most rows have few gaps, and loops of a known length are unrolled.
    match row.len() {
        1 => sweep(simd, matrix, &mut [Lanes::ZERO; 1]),
        2 => sweep(simd, matrix, &mut [Lanes::ZERO; 2]),
        3 => sweep(simd, matrix, &mut [Lanes::ZERO; 3]),
        4 => sweep(simd, matrix, &mut [Lanes::ZERO; 4]),
        5 => sweep(simd, matrix, &mut [Lanes::ZERO; 5]),
        6 => sweep(simd, matrix, &mut [Lanes::ZERO; 6]),
        _ => sweep(simd, matrix, row),
    }
}

/// Sweeps every pivot, which leaves minus the inverse, and changes the sign.
#[inline(always)]
fn sweep<S: Simd>(simd: S, matrix: &mut [Lanes], row: &mut [Lanes]) -> f32x16<S> {
    let (order, mut ln_det) = (row.len(), f32x16::splat(simd, 0.0));
    let matrix = &mut matrix[..triangle(order)];
    let mut updates = Updates::new(matrix, order);
    for k in 0..order {
        updates.copy_row(simd, k, row);
        let pivot = row[k].get(simd).max(1e-20);
        let reciprocal = pivot.recip();
        ln_det += ln(pivot);
        updates.add_outer(-reciprocal, row);
        row[k] = Lanes::all(-1.0);
        updates.set_row(k, reciprocal, row);
    }
    updates.apply(simd);
    for entry in matrix {
        entry.set(-entry.get(simd));
    }
    ln_det
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lanes::LANES;
    use absentia_numeric::cholesky;
    use absentia_numeric::random::uniform_at;
    use fearless_simd::{Level, dispatch};

    #[test]
    fn each_lane_is_inverted_as_cholesky_would() {
        for order in (0..10).chain([LEAST_BATCHED, 35]) {
            let entry = |lane: usize, i: usize, j: usize| {
                uniform_at(lane as u64, at(i, j) as u64) - 0.5 + if i == j { 6.0 } else { 0.0 }
            };
            let mut matrix =
                Vec::from_iter(entries(order).map(|(i, j)| Lanes::from_fn(|lane| entry(lane, i, j) as f32)));
            let mut row = vec![Lanes::ZERO; order];
            let ln_det: Lanes = dispatch!(Level::new(), simd => invert(simd, &mut matrix, &mut row).into());
            for lane in 0..LANES {
                let mut root = Vec::from_iter((0..order * order).map(|k| entry(lane, k / order, k % order)));
                assert!(cholesky::factor(&mut root, order));
                assert!((cholesky::ln_det(&root, order) - f64::from(ln_det.0[lane])).abs() < 1e-4);
                for (k, expected) in cholesky::inverse(&root, order).into_iter().enumerate() {
                    assert!((f64::from(matrix[at(k / order, k % order)].0[lane]) - expected).abs() < 1e-6);
                }
            }
        }
    }
}
