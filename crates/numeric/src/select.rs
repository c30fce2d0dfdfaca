//! The largest of many scores, and the order of a few. Both count with vectors where a sort would branch.

use crate::Scratch;
use crate::lanes::LANES;
use fearless_simd::{Level, dispatch, f32x16, prelude::*, u32x16};
use fearless_simd_macros::simd;

/// Up to `count` of the highest `scores` above `floor`, with their positions, which rise. Among equal scores the
/// earlier wins.
pub fn largest(scores: &[f32], count: usize, floor: f32) -> Vec<(f32, u32)> {
    match count.min(scores.len()) {
        0 => Vec::new(),
        count => dispatch!(Level::new(), simd => find(simd, scores, count, floor)),
    }
}

/// [`largest`] of the positive scores, highest first. Its time grows with the square of `count`.
pub fn largest_in_order(scores: &[f32], count: usize) -> Vec<(f32, u32)> {
    let best = largest(scores, count, 0.0);
    let mut ordered = best.clone();
    ordered.fill((0.0, 0));
    for (&entry, &place) in best.iter().zip(&*ranks(best.iter().map(|(score, _)| !score.to_bits()))) {
        let ties = ordered[place as usize..].iter().take_while(|other| other.0 == entry.0).count();
        ordered[place as usize + ties] = entry;
    }
    ordered
}

/// A few hundred `indices` in rising order, each once. None may be `u32::MAX`.
pub fn distinct(indices: &[u32]) -> Vec<u32> {
    let (mut ordered, mut kept) = (vec![u32::MAX; indices.len()], 0);
    indices.iter().zip(&*ranks(indices.iter().copied())).for_each(|(&index, &place)| ordered[place as usize] = index);
    for at in 0..ordered.len() {
        let index = ordered[at];
        ordered[kept] = index;
        kept += usize::from(index != u32::MAX);
    }
    ordered.truncate(kept);
    ordered
}

/// For each key, how many are smaller.
fn ranks(given: impl ExactSizeIterator<Item = u32>) -> Scratch<u32> {
    const VECTORS: usize = 4;
    #[simd]
    fn run<S: Simd>(simd: S, keys: &[u32], count: usize, ranks: &mut [u32]) {
        for (block, out) in keys.chunks_exact(VECTORS * LANES).zip(ranks.chunks_exact_mut(VECTORS * LANES)) {
            let mut smaller = [u32x16::splat(simd, 0); VECTORS];
            for &key in &keys[..count] {
                for (smaller, own) in smaller.iter_mut().zip(block.chunks_exact(LANES)) {
                    *smaller = u32x16::from_slice(simd, own).simd_gt(key).select(*smaller + 1, *smaller);
                }
            }
            for (smaller, out) in smaller.iter().zip(out.chunks_exact_mut(LANES)) {
                smaller.store_slice(out);
            }
        }
    }
    let count = given.len();
    let [mut keys, mut ranks] = [(); 2].map(|()| Scratch::zeros(count.next_multiple_of(VECTORS * LANES)));
    keys.iter_mut().zip(given).for_each(|(key, given)| *key = given);
    dispatch!(Level::new(), simd => run(simd, &keys, count, &mut ranks));
    ranks
}

/// Turns the bits of a float into an integer of the same order, and back.
#[inline(always)]
fn ordered(bits: i32) -> i32 {
    bits ^ (bits >> 31 & i32::MAX)
}

#[inline(always)]
fn count_above<S: Simd>(simd: S, lines: &[[f32; LANES]], bar: f32) -> usize {
    let mut count = 0;
    for line in lines {
        count += f32x16::load_array_ref(simd, line).simd_gt(bar).to_bitmask().count_ones() as usize;
    }
    count
}

/// Two bars, of which the first is `floor` or has at least `count` scores above it, and the second has at most that
/// many. All the scores between them are equal.
#[simd]
fn bisect<S: Simd>(simd: S, scores: &[f32], count: usize, floor: f32) -> [f32; 2] {
    let (lines, bar) = (scores.as_chunks::<LANES>().0, |key: i32| f32::from_bits(ordered(key) as u32));
    if count_above(simd, lines, floor) <= count {
        return [floor; 2];
    }
    let (mut low, mut high) = (ordered(floor.to_bits() as i32), f32::INFINITY.to_bits() as i32);
    while high.abs_diff(low) > 1 {
        let middle = low.midpoint(high);
        let above = count_above(simd, lines, bar(middle));
        low = std::hint::select_unpredictable(above >= count, middle, low);
        high = std::hint::select_unpredictable(above <= count, middle, high);
    }
    [bar(low), bar(high)]
}

/// The scores that are still in the running, with room for more.
struct Kept {
    scores: Scratch<f32>,
    positions: Scratch<u32>,
    len: usize,
}

impl Kept {
    /// Keeps the best `count`, and returns what a later score must beat.
    #[inline(always)]
    fn trim<S: Simd>(&mut self, simd: S, count: usize, floor: f32) -> f32 {
        let scores = &mut self.scores[..self.len.next_multiple_of(LANES)];
        scores[self.len..].fill(f32::NEG_INFINITY);
        let [low, high] = bisect(simd, scores, count, floor);
        let (mut ties, mut kept) = (count - count_above(simd, scores.as_chunks().0, high), 0);
        for at in (0..scores.len()).step_by(LANES) {
            let line = f32x16::from_slice(simd, &scores[at..][..LANES]);
            let mut wanted = line.simd_gt(high).to_bitmask();
            let mut tied = line.simd_gt(low).to_bitmask() & !wanted;
            while tied != 0 && ties > 0 {
                (wanted, tied, ties) = (wanted | 1 << tied.trailing_zeros(), tied & (tied - 1), ties - 1);
            }
            let (mask, places) = (SimdMask::from_bitmask(simd, wanted), &mut self.positions);
            line.compress(mask).store_slice(&mut scores[kept..][..LANES]);
            u32x16::from_slice(simd, &places[at..][..LANES]).compress(mask).store_slice(&mut places[kept..][..LANES]);
            kept += wanted.count_ones() as usize;
        }
        self.len = kept;
        high
    }
}

#[simd]
fn find<S: Simd>(simd: S, scores: &[f32], count: usize, floor: f32) -> Vec<(f32, u32)> {
    let ((lines, rest), groups, mut bar) = (scores.as_chunks::<LANES>(), count / 8 + 1, floor);
    if lines.len() >= 2 * groups {
        // Of the maxima of disjoint sets, the `count`th largest is a bar that few more than `count` scores pass.
        let mut maxima = Scratch::<[f32; LANES]>::zeros(groups);
        for (group, out) in maxima.iter_mut().enumerate() {
            let mut most = f32x16::splat(simd, floor);
            for line in lines[group..].iter().step_by(groups) {
                most = most.max(f32x16::load_array_ref(simd, line));
            }
            most.store_array(out);
        }
        bar = bisect(simd, maxima.as_flattened(), count, floor)[0];
    }
    let (room, are_rare) = (scores.len().min(2 * count + 4 * LANES), 64 * count < scores.len());
    let mut kept =
        Kept { scores: Scratch::zeros(room + 2 * LANES), positions: Scratch::zeros(room + 2 * LANES), len: 0 };
    let (mut last, lanes) = ([f32::NEG_INFINITY; LANES], u32x16::from_fn(simd, |lane| lane as u32));
    last[..rest.len()].copy_from_slice(rest);
    for at in 0..=lines.len() {
        let line = f32x16::load_array_ref(simd, lines.get(at).unwrap_or(&last));
        let above = line.simd_gt(bar);
        if are_rare && above.all_false() {
            continue;
        }
        line.compress(above).store_slice(&mut kept.scores[kept.len..][..LANES]);
        (lanes + (at * LANES) as u32).compress(above).store_slice(&mut kept.positions[kept.len..][..LANES]);
        kept.len += above.to_bitmask().count_ones() as usize;
        if kept.len > room {
            bar = kept.trim(simd, count, floor);
        }
    }
    kept.trim(simd, count, floor);
    kept.scores[..kept.len].iter().copied().zip(kept.positions.iter().copied()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn scores() -> impl Strategy<Value = Vec<f32>> {
        let odd = prop::sample::select(vec![f32::NAN, f32::INFINITY, f32::NEG_INFINITY, -0.0]);
        let tied = prop_oneof![30 => (-3..4).prop_map(|x| x as f32), 1 => odd];
        let rising = (0..3000).prop_map(|len| (0..len).map(|at| at as f32).collect());
        prop_oneof![prop::collection::vec(tied, 0..900), prop::collection::vec(-1e3..1e3f32, 0..900), rising]
    }

    proptest! {
        #[test]
        fn equals_the_top_of_a_stable_sort(scores in scores(), count in 0..70usize, negative: bool) {
            let floor = if negative { f32::NEG_INFINITY } else { 0.0 };
            let mut best: Vec<_> = scores.iter().copied().zip(0..).filter(|&(score, _)| score > floor).collect();
            best.sort_by(|a, b| b.0.partial_cmp(&a.0).unwrap());
            best.truncate(count);
            if !negative {
                prop_assert_eq!(&largest_in_order(&scores, count), &best);
            }
            best.sort_by_key(|entry| entry.1);
            prop_assert_eq!(largest(&scores, count, floor), best);
        }

        #[test]
        fn distinct_indices_are_those_of_a_set(indices in prop::collection::vec(0..200u32, 0..150)) {
            prop_assert_eq!(distinct(&indices), Vec::from_iter(std::collections::BTreeSet::from_iter(indices)));
        }
    }
}
