//! Parallel work whose result does not depend on the number of threads.
//!
//! The blocks and the order in which they are merged follow from the arguments alone, so never
//! derive a block size from the thread count. Work runs on the current rayon pool.

use rayon::prelude::*;
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

/// Gives each of `tasks` to `work`, and returns the results in order. A task should take a microsecond or more.
pub fn map<I: Send, T: Send>(tasks: impl IntoIterator<Item = I>, work: impl Fn(I) -> T + Sync) -> Vec<T> {
    let slots: Vec<Mutex<(Option<I>, Option<T>)>> =
        tasks.into_iter().map(|task| Mutex::new((Some(task), None))).collect();
    for_each(slots.len(), &|at| {
        let mut slot = slots[at].lock().unwrap_or_else(PoisonError::into_inner);
        slot.1 = slot.0.take().map(&work);
    });
    slots.into_iter().filter_map(|slot| slot.into_inner().unwrap_or_else(PoisonError::into_inner).1).collect()
}

/// Applies `work` to each block of `0..len`, and returns the results in order.
pub fn map_blocks<T: Send>(len: usize, block: usize, work: impl Fn(Range<usize>) -> T + Sync) -> Vec<T> {
    let block = block.max(1);
    map(0..len.div_ceil(block), |b| work(b * block..len.min((b + 1) * block)))
}

/// Applies `work` to each of `0..len`, a `block` of them to a task, and returns the results in order.
pub fn map_each<T: Send>(len: usize, block: usize, work: impl Fn(usize) -> T + Sync) -> Vec<T> {
    let mut all = Vec::with_capacity(len);
    map_blocks(len, block, |block| block.map(&work).collect::<Vec<T>>()).into_iter().for_each(|part| all.extend(part));
    all
}

/// Runs two tasks, side by side if a thread is free.
pub fn join<A: Send, B: Send>(first: impl FnOnce() -> A + Send, second: impl FnOnce() -> B + Send) -> (A, B) {
    let (mut first, mut second, mut a, mut b) = (Some(first), Some(second), None, None);
    both(&mut || a = first.take().map(|task| task()), &mut || b = second.take().map(|task| task()));
    a.zip(b).expect("both tasks have run")
}

// These two take trait objects, so that rayon's machinery is compiled once and not for every caller.

fn for_each(count: usize, work: &(dyn Fn(usize) + Sync)) {
    (0..count).into_par_iter().with_max_len(1).for_each(work);
}

fn both(left: &mut (dyn FnMut() + Send), right: &mut (dyn FnMut() + Send)) {
    rayon::join(left, right);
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
    map: &(dyn Fn(Range<usize>) -> T + Sync),
    merge: &(dyn Fn(T, T) -> T + Sync),
) -> T {
    let blocks = range.len().div_ceil(block);
    if blocks <= 1 {
        return map(range);
    }
    let middle = range.start + blocks / 2 * block;
    let (left, right) =
        join(|| reduce(range.start..middle, block, map, merge), || reduce(middle..range.end, block, map, merge));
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
            assert_eq!(map_each(len, block, |at| at), all);
            assert_eq!(reduce_blocks(len, block, Vec::from_iter, |a, b| [a, b].concat()), all);
        }
    }
}
