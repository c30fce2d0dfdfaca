//! Vector kernels, with the instruction set chosen at run time.
//!
//! The slice functions dispatch on every call. A hot loop dispatches once itself, with
//! `fearless_simd::dispatch!`, and calls the functions that take vectors.

use fearless_simd::{Level, dispatch, f32x16, f64x8, prelude::*, u32x16};
use fearless_simd_macros::simd;

/// The inner product of two slices, over the length of the shorter.
pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    let len = a.len().min(b.len());
    dispatch!(Level::new(), simd => dot_with(simd, &a[..len], &b[..len]))
}

/// [`dot`] of two slices of one length, inside a loop that has already dispatched.
#[simd]
pub fn dot_with<S: Simd>(simd: S, a: &[f64], b: &[f64]) -> f64 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<8>(), b.as_chunks::<8>());
    let mut sum = f64x8::splat(simd, 0.0);
    for (a, b) in a.iter().zip(b) {
        sum = f64x8::from_slice(simd, a).mul_add(f64x8::from_slice(simd, b), sum);
    }
    a_rest.iter().zip(b_rest).fold(sum.reduce_sum(), |sum, (a, b)| sum + a * b)
}

/// Adds `scale` times `x` to `y`.
pub fn axpy(scale: f64, x: &[f64], y: &mut [f64]) {
    #[simd]
    fn run<S: Simd>(_: S, scale: f64, x: &[f64], y: &mut [f64]) {
        for (y, x) in y.iter_mut().zip(x) {
            *y += scale * x;
        }
    }
    dispatch!(Level::new(), simd => run(simd, scale, x, y));
}

/// eˣ in each lane, to a relative error of 1e-6. Arguments are clamped to ±87, so the result is
/// always a finite, positive, normal number.
#[inline(always)]
pub fn exp<S: Simd>(x: f32x16<S>) -> f32x16<S> {
    // Adding 1.5 × 2²³ leaves the nearest integer in the low bits of the sum.
    const ROUND: f32 = 12_582_912.0;
    const LN_2_HIGH: f32 = 355.0 / 512.0;
    const LN_2_LOW: f32 = (std::f64::consts::LN_2 - 355.0 / 512.0) as f32;
    let x = x.max(-87.0).min(87.0);
    let shifted = x.mul_add(std::f32::consts::LOG2_E, ROUND);
    let power = shifted - ROUND;
    let rest = power.mul_add(-LN_2_LOW, power.mul_add(-LN_2_HIGH, x));
    let mut series = rest.mul_add(1.0 / 720.0, 1.0 / 120.0);
    for coefficient in [1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0] {
        series = series.mul_add(rest, coefficient);
    }
    (series.bitcast::<u32x16<S>>() + (shifted.bitcast::<u32x16<S>>() << 23)).bitcast()
}

/// The natural logarithm in each lane, for positive normal numbers, to a relative error of 1e-6.
#[inline(always)]
pub fn ln<S: Simd>(x: f32x16<S>) -> f32x16<S> {
    // x = m × 2ᵉ with m in [√½, √2), and ln m = 2 atanh((m − 1) / (m + 1)).
    let low = std::f32::consts::FRAC_1_SQRT_2.to_bits();
    let bits = x.bitcast::<u32x16<S>>() + (1f32.to_bits() - low);
    let exponent = (bits >> 23).cast_signed().to_float::<f32x16<S>>() - 127.0;
    let mantissa: f32x16<S> = ((bits & 0x007f_ffff) + low).bitcast();
    let ratio = (mantissa - 1.0) / (mantissa + 1.0);
    let square = ratio * ratio;
    let mut series = square.mul_add(2.0 / 9.0, 2.0 / 7.0);
    for coefficient in [2.0 / 5.0, 2.0 / 3.0, 2.0] {
        series = series.mul_add(square, coefficient);
    }
    exponent.mul_add(std::f32::consts::LN_2, series * ratio)
}

/// φ(z) and Φ(z) in each lane, by formula 26.2.17 of Abramowitz and Stegun (absolute error below 1e-7).
#[inline(always)]
pub fn normal<S: Simd>(z: f32x16<S>) -> (f32x16<S>, f32x16<S>) {
    let density = exp(z * z * -0.5) * 0.398_942_3;
    let t = z.abs().mul_add(0.231_641_9, 1.0).recip();
    let mut series = t.mul_add(1.330_274_5, -1.821_255_9);
    for coefficient in [1.781_477_9, -0.356_563_78, 0.319_381_53] {
        series = series.mul_add(t, coefficient);
    }
    let tail = density * series * t;
    (density, z.simd_lt(0.0).select(tail, -tail + 1.0))
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #[test]
        fn slice_kernels_equal_plain_loops(pairs in prop::collection::vec((-9.0..9.0, -9.0..9.0), 0..70)) {
            let (x, mut y): (Vec<f64>, Vec<f64>) = pairs.iter().copied().unzip();
            let plain: f64 = pairs.iter().map(|(a, b)| a * b).sum();
            prop_assert!((dot(&x, &y) - plain).abs() < 1e-10);
            axpy(0.3, &x, &mut y);
            prop_assert_eq!(y, pairs.iter().map(|(a, b)| b + 0.3 * a).collect::<Vec<_>>());
        }

        #[test]
        fn exp_and_ln_equal_the_standard_library(x in prop_oneof![-86.0..86.0f32, -1.0..1.0f32]) {
            for level in [Level::new(), Level::baseline()] {
                let power = dispatch!(level, simd => exp(f32x16::splat(simd, x))[3]);
                prop_assert!((power / x.exp() - 1.0).abs() < 1e-6);
                let back = dispatch!(level, simd => ln(f32x16::splat(simd, power))[5]);
                prop_assert!((back - power.ln()).abs() <= 1e-6 * power.ln().abs());
            }
        }
    }
}
