//! Small symmetric positive-definite systems, in place on row-major slices.

use crate::kernels::dot_with;
use fearless_simd::{Level, dispatch, prelude::*};
use fearless_simd_macros::simd;

/// Overwrites the lower triangle of the `n` × `n` matrix `a` with its Cholesky factor L. The upper
/// triangle is neither read nor written. Returns false if `a` is not positive definite.
#[must_use]
pub fn factor(a: &mut [f64], n: usize) -> bool {
    #[simd]
    fn run<S: Simd>(simd: S, a: &mut [f64], n: usize) -> bool {
        for i in 0..n {
            let (above, row) = a.split_at_mut(i * n);
            forward(simd, above, n, &mut row[..i]);
            let pivot = row[i] - dot_with(simd, &row[..i], &row[..i]);
            if !(pivot > 0.0 && pivot.is_finite()) {
                return false;
            }
            row[i] = pivot.sqrt();
        }
        true
    }
    dispatch!(Level::new(), simd => run(simd, a, n))
}

#[simd]
fn forward<S: Simd>(simd: S, l: &[f64], stride: usize, b: &mut [f64]) {
    for i in 0..b.len() {
        let row = &l[i * stride..][..=i];
        b[i] = (b[i] - dot_with(simd, &row[..i], &b[..i])) / row[i];
    }
}

/// Replaces `b` by L⁻¹ b.
pub fn solve_lower(l: &[f64], b: &mut [f64]) {
    dispatch!(Level::new(), simd => forward(simd, l, b.len(), b));
}

/// Replaces `b` by L⁻ᵀ b.
pub fn solve_upper(l: &[f64], b: &mut [f64]) {
    let n = b.len();
    for i in (0..n).rev() {
        let row = &l[i * n..][..=i];
        b[i] /= row[i];
        let solved = b[i];
        b[..i].iter_mut().zip(row).for_each(|(b, l)| *b -= l * solved);
    }
}

/// Replaces `b` by A⁻¹ b, given the [`factor`] of A.
pub fn solve(l: &[f64], b: &mut [f64]) {
    solve_lower(l, b);
    solve_upper(l, b);
}

/// ln det A, given the [`factor`] of A.
pub fn ln_det(l: &[f64], n: usize) -> f64 {
    2.0 * (0..n).map(|i| l[i * n + i].ln()).sum::<f64>()
}

/// A⁻¹ in full, given the [`factor`] of A.
pub fn inverse(l: &[f64], n: usize) -> Vec<f64> {
    let mut inverse = vec![0.0; n * n];
    for (i, row) in inverse.chunks_exact_mut(n.max(1)).enumerate() {
        row[i] = 1.0;
        solve(l, row);
    }
    inverse
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn matches_a_hand_worked_case() {
        let mut a = [4.0, 2.0, 2.0, 10.0];
        assert!(factor(&mut a, 2));
        assert_eq!([a[0], a[2], a[3]], [2.0, 1.0, 3.0]);
        assert!((ln_det(&a, 2) - 36f64.ln()).abs() < 1e-14);
        for (found, exact) in inverse(&a, 2).iter().zip([10.0, -2.0, -2.0, 4.0]) {
            assert!((found - exact / 36.0).abs() < 1e-15);
        }
        assert!(!factor(&mut [1.0, 2.0, 2.0, 1.0], 2));
    }

    #[test]
    fn solves_a_system_longer_than_a_vector() {
        let n = 21;
        let a: Vec<f64> = (0..n * n).map(|at: usize| 0.6f64.powi((at / n).abs_diff(at % n) as i32)).collect();
        let mut b: Vec<f64> = a.chunks(n).map(|row| (0..n).map(|j| row[j] * j as f64).sum()).collect();
        let mut l = a;
        assert!(factor(&mut l, n));
        solve(&l, &mut b);
        assert!(b.iter().enumerate().all(|(j, x)| (x - j as f64).abs() < 1e-11));
    }
}
