//! Short-lived vectors for work that takes microseconds, where the allocator would cost a fifth of the time.

use bytemuck::Pod;
use std::cell::RefCell;
use std::marker::PhantomData;

/// A thread keeps this many spare vectors, of up to this many words each.
const MOST_SPARE: usize = 16;
const MOST_WORDS: usize = 1 << 17;

thread_local! {
    static SPARE: RefCell<Vec<Vec<u32>>> = const { RefCell::new(Vec::new()) };
}

/// A vector of 32-bit numbers, or of arrays of them, whose memory goes to the thread's next one.
#[derive(Debug)]
pub struct Scratch<T> {
    words: Vec<u32>,
    of: PhantomData<T>,
}

impl<T: Pod> Scratch<T> {
    /// `len` zeros.
    #[inline]
    pub fn zeros(len: usize) -> Self {
        let mut words = SPARE.try_with(|spare| spare.borrow_mut().pop()).ok().flatten().unwrap_or_default();
        words.clear();
        let mut scratch = Self { words, of: PhantomData };
        scratch.resize(len);
        scratch
    }

    /// Cuts it to `len`, or fills it up with zeros.
    #[inline]
    pub fn resize(&mut self, len: usize) {
        const { assert!(align_of::<T>() == size_of::<u32>()) };
        self.words.resize(len * (size_of::<T>() / size_of::<u32>()), 0);
    }
}

impl<T: Pod> std::ops::Deref for Scratch<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        bytemuck::cast_slice(&self.words)
    }
}

impl<T: Pod> std::ops::DerefMut for Scratch<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        bytemuck::cast_slice_mut(&mut self.words)
    }
}

impl<T> Drop for Scratch<T> {
    #[inline]
    fn drop(&mut self) {
        keep(std::mem::take(&mut self.words));
    }
}

fn keep(words: Vec<u32>) {
    // The thread may be ending.
    let _ = SPARE.try_with(|spare| {
        let mut spare = spare.borrow_mut();
        if spare.len() < MOST_SPARE && words.capacity() <= MOST_WORDS {
            spare.push(words);
        }
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn used_memory_comes_back_as_zeros() {
        let mut first = Scratch::<f32>::zeros(8);
        first.fill(3.0);
        let address = first.as_ptr().addr();
        drop(first);
        let mut second = Scratch::<[u32; 2]>::zeros(1);
        second.resize(3);
        assert_eq!((&second[..], second.as_ptr().addr()), (&[[0; 2]; 3][..], address));
    }
}
