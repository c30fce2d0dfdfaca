//! Parallel work whose result does not depend on the number of threads.
//!
//! The blocks and the order in which they are merged follow from the arguments alone, so never
//! derive a block size from the thread count. Work runs on the current rayon pool.

use rayon::prelude::*;
use std::ops::Range;

/// Applies `map` to each block of `0..len`, and returns the results in order.
pub fn map_blocks<T: Send>(len: usize, block: usize, map: impl Fn(Range<usize>) -> T + Sync) -> Vec<T> {
    let block = block.max(1);
    (0..len.div_ceil(block)).into_par_iter().map(|b| map(b * block..len.min((b + 1) * block))).collect()
}

/// Applies `map` to each block of `0..len` and merges the results along a fixed binary tree, left
/// before right. Only about log(blocks) results per thread are alive at once. An empty range is one
/// empty block.
pub fn reduce_blocks<T: Send>(
    len: usize,
    block: usize,
    map: impl Fn(Range<usize>) -> T + Sync,
    merge: impl Fn(T, T) -> T + Sync,
) -> T {
    reduce(0..len, block.max(1), &map, &merge)
}

fn reduce<T: Send>(
    range: Range<usize>,
    block: usize,
    map: &(impl Fn(Range<usize>) -> T + Sync),
    merge: &(impl Fn(T, T) -> T + Sync),
) -> T {
    let blocks = range.len().div_ceil(block);
    if blocks <= 1 {
        return map(range);
    }
    let middle = range.start + blocks / 2 * block;
    let (left, right) =
        rayon::join(|| reduce(range.start..middle, block, map, merge), || reduce(middle..range.end, block, map, merge));
    merge(left, right)
}

/// Adds two vectors of partial sums: the usual `merge` of [`reduce_blocks`].
pub fn add<T: Copy + std::ops::AddAssign>(mut total: Vec<T>, part: Vec<T>) -> Vec<T> {
    total.iter_mut().zip(part).for_each(|(sum, x)| *sum += x);
    total
}

#[cfg(test)]
mod tests {
    use super::*;

    proptest::proptest! {
        #[test]
        fn blocks_cover_the_range_once_and_in_order(len in 0..200usize, block in 0..50usize) {
            let all: Vec<usize> = (0..len).collect();
            assert_eq!(map_blocks(len, block, Vec::from_iter).concat(), all);
            assert_eq!(reduce_blocks(len, block, Vec::from_iter, |a, b| [a, b].concat()), all);
        }
    }
}
