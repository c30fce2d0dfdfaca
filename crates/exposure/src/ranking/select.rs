//! The largest of many scores.

use absentia_numeric::lanes::LANES;
use fearless_simd::{f32x16, prelude::*};
use fearless_simd_macros::simd;

/// Up to `count` of the highest positive `scores`, with their positions, in no order. Among equal scores the
/// earlier wins.
#[simd]
pub(super) fn largest<S: Simd>(simd: S, scores: &[f32], count: usize) -> Vec<(f32, u32)> {
    let (chunks, tail) = scores.as_chunks::<LANES>();
    let (zero, one) = (f32x16::splat(simd, 0.0), f32x16::splat(simd, 1.0));
    // Positive floats are ordered as their bits are, so bisection finds a bar that few more than `count` pass.
    let (mut low, mut high) = (0, f32::INFINITY.to_bits());
    while high - low > 1 << 16 {
        let (middle, mut above) = (low.midpoint(high), zero);
        for chunk in chunks {
            above += f32x16::from_slice(simd, chunk).simd_gt(f32::from_bits(middle)).select(one, zero);
        }
        *if above.reduce_sum() as usize >= count { &mut low } else { &mut high } = middle;
    }
    let (bar, mut best) = (f32::from_bits(low), Vec::with_capacity(count + LANES));
    for (chunk, first) in chunks.iter().zip((0..).step_by(LANES)) {
        let mut above = f32x16::from_slice(simd, chunk).simd_gt(bar).to_bitmask();
        while above != 0 {
            best.push((chunk[above.trailing_zeros() as usize], first + above.trailing_zeros()));
            above &= above - 1;
        }
    }
    best.extend(tail.iter().copied().zip((chunks.len() * LANES) as u32..).filter(|&(score, _)| score > bar));
    if best.len() > count {
        best.select_nth_unstable_by_key(count, rank);
        best.truncate(count);
    }
    best
}

/// [`largest`], highest first.
#[inline(always)]
pub(super) fn largest_in_order<S: Simd>(simd: S, scores: &[f32], count: usize) -> Vec<(f32, u32)> {
    let mut best = largest(simd, scores, count);
    best.sort_unstable_by_key(rank);
    best
}

#[inline(always)]
fn rank(&(score, position): &(f32, u32)) -> u64 {
    u64::from(!score.to_bits()) << 32 | u64::from(position)
}

#[cfg(test)]
mod tests {
    use super::*;
    use absentia_numeric::random::uniform_at;
    use fearless_simd::{Level, dispatch};

    #[test]
    fn equals_the_top_of_a_stable_sort() {
        for (length, count, distinct) in
            [(0, 3, 9.0), (7, 3, 9.0), (500, 0, 9.0), (500, 40, 9.0), (999, 64, 1e6), (90, 80, 1e6)]
        {
            let scores: Vec<f32> =
                (0..length).map(|at| ((uniform_at(1, at) - 0.3) * distinct).round() as f32).collect();
            let mut sorted: Vec<_> = scores.iter().copied().zip(0..).filter(|&(score, _)| score > 0.0).collect();
            sorted.sort_by(|a, b| b.0.total_cmp(&a.0));
            sorted.truncate(count);
            assert_eq!(dispatch!(Level::new(), simd => largest_in_order(simd, &scores, count)), sorted);
        }
    }
}
