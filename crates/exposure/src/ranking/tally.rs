//! Sums for the few items that one user's history reaches, at no cost for the rest of the catalogue.

use absentia_numeric::{Scratch, bytemuck::Pod, select::largest};
use std::cell::RefCell;

thread_local! {
    /// Spare tables of slots, all zeros.
    static SPARE: RefCell<Vec<Vec<u32>>> = const { RefCell::new(Vec::new()) };
}

/// Vectors by slot grow in steps of this many.
const GROWTH: usize = 256;

/// Gives each index that it meets the next slot, so that sums can be kept in short vectors. Slot 0 stands for all
/// the others, and its sums stay zero.
pub(super) struct Tally {
    /// The slot of every index.
    slots: Vec<u32>,
    indices: Scratch<u32>,
    used: usize,
}

impl Tally {
    /// An empty tally of indices below `count`.
    pub fn new(count: usize) -> Self {
        let mut slots = SPARE.with_borrow_mut(Vec::pop).unwrap_or_default();
        slots.resize(slots.len().max(count), 0);
        Self { slots, indices: Scratch::zeros(1), used: 1 }
    }

    /// Lets `add` change the sum of each index of `entries`, given the entry's value.
    #[inline(always)]
    pub fn add<T: Pod>(
        &mut self,
        sums: &mut Scratch<T>,
        entries: impl ExactSizeIterator<Item = (u32, f32)>,
        add: impl Fn(&mut T, f32),
    ) {
        let (mut used, room) = (self.used, self.used + entries.len());
        if room > sums.len() {
            sums.resize(room + GROWTH);
        }
        if room > self.indices.len() {
            self.indices.resize(room + GROWTH);
        }
        let (slots, indices, sums) = (&mut self.slots[..], &mut self.indices[..], &mut sums[..]);
        for (index, value) in entries {
            // Whether an index is new cannot be predicted, so nothing branches on it.
            let known = slots[index as usize];
            let slot = std::hint::select_unpredictable(known == 0, used as u32, known);
            (slots[index as usize], indices[used]) = (slot, index);
            used += usize::from(known == 0);
            add(&mut sums[slot as usize], value);
        }
        self.used = used;
    }

    /// The number of slots, with slot 0.
    #[inline(always)]
    pub fn slots(&self) -> usize {
        self.used
    }

    #[inline(always)]
    pub fn slot(&self, index: u32) -> usize {
        self.slots[index as usize] as usize
    }

    /// The indices that have been met, in that order.
    #[inline(always)]
    pub fn indices(&self) -> &[u32] {
        &self.indices[1..self.used]
    }

    /// Up to `count` indices with the highest positive `scores` by slot, passing over the `first` that were met.
    pub fn best(&self, scores: &[f32], first: usize, count: usize) -> Vec<(f32, u32)> {
        let mut best = largest(&scores[1 + first..self.used.min(scores.len())], count, 0.0);
        best.iter_mut().for_each(|(_, at)| *at = self.indices[1 + first + *at as usize]);
        best
    }
}

impl Drop for Tally {
    fn drop(&mut self) {
        if self.slots.len() < 8 * self.used {
            self.slots.fill(0);
        } else {
            self.indices[1..self.used].iter().for_each(|&index| self.slots[index as usize] = 0);
        }
        let slots = std::mem::take(&mut self.slots);
        // A caller may hold many users at once, and a thread may be ending.
        let _ = SPARE.try_with(|spare| {
            let mut spare = spare.borrow_mut();
            if spare.len() < 2 && !std::thread::panicking() {
                spare.push(slots);
            }
        });
    }
}
