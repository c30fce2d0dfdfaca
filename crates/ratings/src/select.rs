//! The best of many scores.

use fearless_simd::{f32x16, prelude::*};
use fearless_simd_macros::simd;

/// The `top` best of some (score, index) pairs, highest first. Equal scores keep the order of their indices.
pub(crate) fn in_order(mut scored: Vec<(f32, u32)>, top: usize) -> Vec<(f32, u32)> {
    keep_best(&mut scored, top);
    scored.sort_unstable_by(better_first);
    scored
}

fn better_first(a: &(f32, u32), b: &(f32, u32)) -> std::cmp::Ordering {
    (b.0 + 0.0).total_cmp(&(a.0 + 0.0)).then(a.1.cmp(&b.1))
}

/// Cuts `best` down to its `top` best, in no order, and returns the score that a later item must beat.
fn keep_best(best: &mut Vec<(f32, u32)>, top: usize) -> f32 {
    if best.len() < top {
        return f32::NEG_INFINITY;
    }
    let bar = top.checked_sub(1).map_or(f32::INFINITY, |last| best.select_nth_unstable_by(last, better_first).1.0);
    best.truncate(top);
    bar
}

/// A short list that contains the `top` best of `scores`.
#[simd]
pub(crate) fn contenders<S: Simd>(simd: S, scores: &[f32], top: usize) -> Vec<(f32, u32)> {
    let (chunks, tail) = scores.as_chunks::<16>();
    // The maxima of 32 disjoint sets of items: the `top`th largest of them is a floor for the list.
    let mut maxima = [f32x16::splat(simd, f32::NEG_INFINITY); 2];
    for [first, second] in chunks.as_chunks::<2>().0 {
        maxima = [maxima[0].max(f32x16::from_slice(simd, first)), maxima[1].max(f32x16::from_slice(simd, second))];
    }
    let mut maxima = [maxima[0].to_array(), maxima[1].to_array()];
    let mut bar = match top {
        1..=32 => maxima.as_flattened_mut().select_nth_unstable_by(32 - top, f32::total_cmp).1.next_down(),
        _ => f32::NEG_INFINITY,
    };
    let room = top.saturating_mul(2).saturating_add(32);
    let mut best = Vec::with_capacity(room.min(scores.len()) + 16);
    for (number, chunk) in chunks.iter().enumerate() {
        let mut above = f32x16::from_slice(simd, chunk).simd_gt(bar).to_bitmask();
        while above != 0 {
            let lane = above.trailing_zeros();
            best.push((chunk[lane as usize], number as u32 * 16 + lane));
            above &= above - 1;
        }
        if best.len() >= room {
            bar = keep_best(&mut best, top);
        }
    }
    best.extend(tail.iter().copied().zip(chunks.len() as u32 * 16..).filter(|&(score, _)| score > bar));
    best
}
