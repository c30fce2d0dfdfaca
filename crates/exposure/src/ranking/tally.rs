//! Sums for the few items that one user's history reaches, at no cost for the rest of the catalogue.

use absentia_numeric::select::largest;
use std::cell::RefCell;

thread_local! {
    /// Spare tables of slots, all zeros.
    static SPARE: RefCell<Vec<Vec<u32>>> = const { RefCell::new(Vec::new()) };
}

/// A sum for each index that has been met. Slot 0 stands for all the others, and stays zero.
pub(super) struct Tally<T> {
    /// The slot of every index.
    slots: Vec<u32>,
    indices: Vec<u32>,
    sums: Vec<T>,
    used: usize,
}

impl<T: Copy + Default> Tally<T> {
    /// An empty tally of indices below `count`.
    pub fn new(count: usize) -> Self {
        let mut slots = SPARE.with_borrow_mut(Vec::pop).unwrap_or_default();
        slots.resize(slots.len().max(count), 0);
        let (mut indices, mut sums) =
            (Vec::with_capacity(count.min(4096) + 1), Vec::with_capacity(count.min(4096) + 1));
        indices.push(0);
        sums.push(T::default());
        Self { slots, indices, sums, used: 1 }
    }

    /// Lets `add` change the sum of each index of `entries`, given the entry's value.
    #[inline(always)]
    pub fn add(&mut self, entries: impl ExactSizeIterator<Item = (u32, f32)>, add: impl Fn(&mut T, f32)) {
        let (mut used, room) = (self.used, self.used + entries.len());
        if room > self.sums.len() {
            self.indices.resize(room, 0);
            self.sums.resize(room, T::default());
        }
        let (slots, indices, sums) = (&mut self.slots[..], &mut self.indices[..], &mut self.sums[..]);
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

    /// The indices that have been met, in that order.
    #[inline(always)]
    pub fn indices(&self) -> &[u32] {
        &self.indices[1..self.used]
    }

    /// Whether `index` is among the `first` that were met.
    #[inline(always)]
    pub fn is_among(&self, index: u32, first: usize) -> bool {
        (1..=first).contains(&(self.slots[index as usize] as usize))
    }

    #[inline(always)]
    pub fn get(&self, index: u32) -> &T {
        &self.sums[self.slots[index as usize] as usize]
    }

    /// Up to `count` indices with the highest positive `score`, passing over the `first` that were met.
    #[inline(always)]
    pub fn best(&self, first: usize, count: usize, score: impl Fn(u32, &T) -> f32) -> Vec<(f32, u32)> {
        let (indices, sums) = (&self.indices()[first..], &self.sums[1 + first..self.used]);
        let scores: Vec<f32> = indices.iter().zip(sums).map(|(&index, sum)| score(index, sum)).collect();
        let mut best = largest(&scores, count, 0.0);
        best.iter_mut().for_each(|(_, at)| *at = indices[*at as usize]);
        best
    }
}

impl<T> Drop for Tally<T> {
    fn drop(&mut self) {
        self.indices[1..self.used].iter().for_each(|&index| self.slots[index as usize] = 0);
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
