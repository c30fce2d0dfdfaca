//! Sixteen small problems solved at once, one in each lane of a vector.
//!
//! A lane is a row in the factor model and a cluster in the t mixture. Symmetric matrices are packed:
//! the lower triangle, row after row.

use absentia_numeric::kernels::ln;
use fearless_simd::{f32x16, prelude::*};
use fearless_simd_macros::simd;

pub(crate) use absentia_numeric::lanes::{LANES, Lanes};

/// Weights that sum to one, and interpolate between the lanes on either side of `position`.
pub(crate) fn around(position: f32) -> Lanes {
    let position = position.max(0.0).min((LANES - 1) as f32);
    Lanes::from_fn(|lane| (1.0 - (lane as f32 - position).abs()).max(0.0))
}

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

/// Copies row `k` of the symmetric `matrix` into `row`, whose length is the order.
#[inline(always)]
pub(crate) fn copy_row(matrix: &[Lanes], k: usize, row: &mut [Lanes]) {
    for (j, entry) in row.iter_mut().enumerate() {
        *entry = matrix[at(j, k)];
    }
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
    for k in 0..order {
        copy_row(matrix, k, row);
        let pivot = row[k].get(simd).max(1e-20);
        let reciprocal = pivot.recip();
        ln_det += ln(pivot);
        add_outer(matrix, -reciprocal, row);
        for (j, entry) in row.iter().enumerate() {
            matrix[at(j, k)].set(entry.get(simd) * reciprocal);
        }
        matrix[at(k, k)].set(-reciprocal);
    }
    for entry in matrix {
        entry.set(-entry.get(simd));
    }
    ln_det
}

/// Outputs that [`Coefficients::apply`] keeps in registers at once.
const TILE: usize = 6;

/// A matrix of plain numbers that is the same for every lane, laid out for fast products.
#[derive(Default)]
pub(crate) struct Coefficients {
    tiles: Vec<[f32; TILE]>,
}

impl Coefficients {
    /// The matrix with `entry(output, input)` in each place.
    #[inline(always)]
    pub fn new(outputs: usize, inputs: usize, entry: impl Fn(usize, usize) -> f32) -> Self {
        let mut tiles = Vec::with_capacity(outputs.div_ceil(TILE) * inputs);
        for first in (0..outputs).step_by(TILE) {
            let tile = |input| std::array::from_fn(|t| entry((first + t).min(outputs - 1), input));
            tiles.extend((0..inputs).map(tile));
        }
        Self { tiles }
    }

    /// Adds this matrix × `inputs` to `outputs`.
    #[simd]
    pub fn accumulate<S: Simd>(&self, simd: S, inputs: &[Lanes], outputs: &mut [Lanes]) {
        let bands = self.tiles.chunks_exact(inputs.len().max(1));
        for (band, outputs) in bands.zip(outputs.chunks_mut(TILE)) {
            let mut sums = [f32x16::splat(simd, 0.0); TILE];
            for (tile, input) in band.iter().zip(inputs) {
                let input = input.get(simd);
                for t in 0..TILE {
                    sums[t] = input.mul_add(tile[t], sums[t]);
                }
            }
            for (output, sum) in outputs.iter_mut().zip(sums) {
                output.set(output.get(simd) + sum);
            }
        }
    }

    /// Sets `outputs` to this matrix × `inputs`.
    #[inline(always)]
    pub fn apply<S: Simd>(&self, simd: S, inputs: &[Lanes], outputs: &mut [Lanes]) {
        outputs.fill(Lanes::ZERO);
        self.accumulate(simd, inputs, outputs);
    }
}

/// Serde for a vector with a cluster in each lane, as one run of finite numbers, cluster after cluster.
pub(crate) mod by_cluster {
    use super::{LANES, Lanes};
    use absentia_numeric::packed;
    use serde::{Deserializer, Serializer};

    pub fn serialize<S: Serializer>(lanes: &[Lanes], serializer: S) -> Result<S::Ok, S::Error> {
        let flat: Vec<f32> = (0..LANES).flat_map(|cluster| lanes.iter().map(move |lanes| lanes[cluster])).collect();
        packed::serialize(&flat, serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(source: D) -> Result<Vec<Lanes>, D::Error> {
        let flat: Vec<f32> = packed::deserialize(source)?;
        let len = flat.len() / LANES;
        Ok((0..len).map(|at| Lanes::from_fn(|cluster| flat[cluster * len + at])).collect())
    }
}

/// Serde for the lanes of one vector.
pub(crate) mod single {
    use super::Lanes;
    use absentia_numeric::lanes::Aligned;
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    pub fn serialize<S: Serializer>(lanes: &Lanes, serializer: S) -> Result<S::Ok, S::Error> {
        lanes.0.serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(source: D) -> Result<Lanes, D::Error> {
        Deserialize::deserialize(source).map(Aligned)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use absentia_numeric::cholesky;
    use absentia_numeric::random::uniform_at;
    use fearless_simd::{Level, dispatch};

    #[test]
    fn each_lane_is_inverted_as_cholesky_would() {
        for order in 0..10 {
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
