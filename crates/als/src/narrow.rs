//! Products of matrices that are only a few vectors wide. A general product would spend longer on packing them than
//! on multiplying.

use absentia_numeric::lanes::LANES;
use fearless_simd::{Level, dispatch, f32x16, prelude::*};
use fearless_simd_macros::simd;

pub(crate) type Line = [f32; LANES];
/// Rows that are filled up with zeros to whole lines, and their width.
type Narrow<'a> = (&'a [Line], usize);

/// The sums that are kept in registers together.
const SUMS: usize = 8;
/// The rows that stay in the first-level cache together.
const RUN: usize = 64;

/// `leftᵀ right` by rows, with the zeros of both.
pub(crate) fn cross(left: Narrow<'_>, right: Narrow<'_>) -> Vec<f32> {
    #[simd]
    fn run<S: Simd>(simd: S, (left, width): Narrow<'_>, (right, other): Narrow<'_>, out: &mut [Line]) {
        let (blocks, lines) = (width.div_ceil(LANES), other.div_ceil(LANES));
        for (left, right) in left.chunks(RUN * blocks).zip(right.chunks(RUN * lines)) {
            for (top, line) in (0..width).step_by(SUMS).flat_map(|top| (0..lines).map(move |line| (top, line))) {
                let mut sums = [f32x16::splat(simd, 0.0); SUMS];
                for (x, y) in left.chunks(blocks).zip(right.chunks(lines)) {
                    let (x, y) =
                        (&x[top / LANES].as_chunks::<SUMS>().0[top / SUMS % 2], f32x16::from_slice(simd, &y[line]));
                    for (sum, &x) in sums.iter_mut().zip(x) {
                        *sum = y.mul_add(x, *sum);
                    }
                }
                for (row, sum) in sums.into_iter().enumerate() {
                    let out = &mut out[(top + row) * lines + line];
                    (sum + f32x16::from_slice(simd, out)).store_slice(out);
                }
            }
        }
    }
    let mut out = vec![[0.0; LANES]; left.1.next_multiple_of(SUMS) * right.1.div_ceil(LANES)];
    dispatch!(Level::new(), simd => run(simd, left, right, &mut out));
    out.into_flattened()
}

/// Writes `left right`.
pub(crate) fn times(left: Narrow<'_>, right: Narrow<'_>, out: &mut [Line]) {
    #[simd]
    fn run<S: Simd>(simd: S, (left, width): Narrow<'_>, (right, other): Narrow<'_>, out: &mut [Line]) {
        let (blocks, lines) = (width.div_ceil(LANES), other.div_ceil(LANES));
        for (left, out) in left.chunks(SUMS * blocks).zip(out.chunks_mut(SUMS * lines)) {
            // The last row stands in for any that a last group lacks.
            let mut rows = [&[][..]; SUMS];
            for (at, row) in rows.iter_mut().enumerate() {
                *row = &left[(at * blocks).min(left.len() - blocks)..].as_flattened()[..width];
            }
            for line in 0..lines {
                let mut sums = [f32x16::splat(simd, 0.0); SUMS];
                for k in 0..width {
                    let y = f32x16::from_slice(simd, &right[k * lines + line]);
                    for (sum, row) in sums.iter_mut().zip(rows) {
                        *sum = y.mul_add(row[k], *sum);
                    }
                }
                for (sum, out) in sums.iter().zip(out.chunks_mut(lines)) {
                    sum.store_slice(&mut out[line]);
                }
            }
        }
    }
    dispatch!(Level::new(), simd => run(simd, left, right, out));
}

#[cfg(test)]
mod tests {
    use crate::Table;
    use nalgebra::DMatrix;

    proptest::proptest! {
        #[test]
        fn products_equal_those_of_dense_matrices(rows in 1..150usize, width in 1..40usize, other in 1..40usize) {
            let draw = |rows, columns| DMatrix::from_fn(rows, columns, |i, j| ((7 * i + 3 * j + i * j) % 11) as f64 - 5.0);
            let (left, beside, below) = (draw(rows, width), draw(rows, other), draw(width, other));
            let table = Table::of_matrix(&left);
            assert_eq!(table.cross(&Table::of_matrix(&beside)), left.tr_mul(&beside));
            assert_eq!(*table.times(&Table::of_matrix(&below)).lines, *Table::of_matrix(&(left * below)).lines);
        }
    }
}
