//! Numbers that are stored as vector instructions load them.

use fearless_simd::{f32x16, f64x8, prelude::*};
use std::ops::{AddAssign, Deref, DerefMut};

/// The single-precision numbers in one vector, and in one cache line.
pub const LANES: usize = 16;

/// `N` numbers that start on a cache line.
#[derive(Debug, Clone, Copy, PartialEq)]
#[repr(align(64))]
pub struct Aligned<T, const N: usize>(pub [T; N]);

/// One single-precision vector, as it is stored between kernels.
pub type Lanes = Aligned<f32, LANES>;

impl<T: Copy, const N: usize> Aligned<T, N> {
    /// `value` in every lane.
    pub const fn all(value: T) -> Self {
        Self([value; N])
    }
}

impl<T: Copy + Default, const N: usize> Aligned<T, N> {
    /// `value(lane)` in each lane.
    #[inline(always)]
    pub fn from_fn(mut value: impl FnMut(usize) -> T) -> Self {
        // A plain loop, which unlike `array::from_fn` is always inlined into a vector kernel.
        let mut lanes = Self::default();
        for lane in 0..N {
            lanes[lane] = value(lane);
        }
        lanes
    }
}

impl<T: Copy + Default, const N: usize> Default for Aligned<T, N> {
    #[inline(always)]
    fn default() -> Self {
        Self::all(T::default())
    }
}

impl<T, const N: usize> Deref for Aligned<T, N> {
    type Target = [T; N];

    #[inline(always)]
    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl<T, const N: usize> DerefMut for Aligned<T, N> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

impl<T: AddAssign, const N: usize> AddAssign for Aligned<T, N> {
    #[inline(always)]
    fn add_assign(&mut self, other: Self) {
        self.0.iter_mut().zip(other.0).for_each(|(a, b)| *a += b);
    }
}

impl Lanes {
    /// Zero in every lane.
    pub const ZERO: Self = Self::all(0.0);

    /// The lanes in a register.
    #[inline(always)]
    pub fn get<S: Simd>(&self, simd: S) -> f32x16<S> {
        f32x16::load_array_ref(simd, &self.0)
    }

    /// Stores a register.
    #[inline(always)]
    pub fn set<S: Simd>(&mut self, value: f32x16<S>) {
        value.store_array(&mut self.0);
    }

    /// Adds a register.
    #[inline(always)]
    pub fn add<S: Simd>(&mut self, value: f32x16<S>) {
        self.set(self.get(value.simd) + value);
    }

    /// Adds `a` × `b`.
    #[inline(always)]
    pub fn add_product<S: Simd>(&mut self, a: f32x16<S>, b: impl SimdInto<f32x16<S>, S>) {
        self.set(a.mul_add(b, self.get(a.simd)));
    }

    /// The sum of the lanes, in double precision.
    pub fn sum(&self) -> f64 {
        self.0.iter().map(|&x| f64::from(x)).sum()
    }

    /// Whether every lane is finite.
    pub fn is_finite(&self) -> bool {
        self.0.iter().all(|x| x.is_finite())
    }
}

/// The transpose of a square of sixteen vectors.
#[inline(always)]
pub fn transposed<S: Simd>(vectors: [f32x16<S>; LANES]) -> [f32x16<S>; LANES] {
    shuffled(shuffled(shuffled(shuffled(vectors))))
}

#[inline(always)]
fn shuffled<S: Simd>(vectors: [f32x16<S>; LANES]) -> [f32x16<S>; LANES] {
    let mut out = vectors;
    for i in 0..LANES / 2 {
        (out[2 * i], out[2 * i + 1]) = vectors[i].interleave(vectors[i + LANES / 2]);
    }
    out
}

/// The sum of each of sixteen vectors, one in each lane.
#[inline(always)]
pub fn totals<S: Simd>(mut vectors: [f32x16<S>; LANES]) -> f32x16<S> {
    for pairs in [8, 4, 2, 1] {
        for i in 0..pairs {
            let (even, odd) = vectors[2 * i].deinterleave(vectors[2 * i + 1]);
            vectors[i] = even + odd;
        }
    }
    vectors[0]
}

impl<S: Simd> From<f32x16<S>> for Lanes {
    #[inline(always)]
    fn from(value: f32x16<S>) -> Self {
        Self(value.to_array())
    }
}

impl<const N: usize> Aligned<f64, N> {
    /// Zero in every lane.
    pub const ZERO: Self = Self::all(0.0);

    /// One `vector` of eight lanes in a register.
    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S, vector: usize) -> f64x8<S> {
        f64x8::from_slice(simd, &self.0[8 * vector..][..8])
    }

    /// Stores a register as one `vector` of eight lanes.
    #[inline(always)]
    pub fn store<S: Simd>(&mut self, vector: usize, value: f64x8<S>) {
        value.store_slice(&mut self.0[8 * vector..][..8]);
    }

    /// The sum of the whole vectors, in an order that vectorises.
    #[inline(always)]
    pub fn total(&self) -> f64 {
        let mut sums = [0.0; 8];
        for chunk in self.0.as_chunks::<8>().0 {
            for (sum, value) in sums.iter_mut().zip(chunk) {
                *sum += value;
            }
        }
        sums.iter().sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use fearless_simd::{Level, dispatch};

    #[test]
    fn transposes_and_totals_a_square() {
        let square: [Lanes; LANES] = std::array::from_fn(|row| Lanes::from_fn(|column| (100 * row + column) as f32));
        let (turned, sums) = dispatch!(Level::new(), simd => {
            let vectors = square.map(|row| row.get(simd));
            (transposed(vectors).map(Lanes::from), Lanes::from(totals(vectors)))
        });
        assert_eq!(turned, std::array::from_fn(|row| Lanes::from_fn(|column| square[column][row])));
        assert_eq!(sums, Lanes::from_fn(|row| square[row].sum() as f32));
    }
}
