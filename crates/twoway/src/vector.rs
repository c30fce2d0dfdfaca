//! The vector type that argmin works on.

use crate::lanes::Lanes;
use absentia_numeric::parallel;
use argmin_math::{ArgminAdd, ArgminDot, ArgminL2Norm, ArgminMul, ArgminSub};
use rayon::prelude::*;
use std::sync::Arc;

/// The [`Lanes`] that one thread takes at a time.
const BLOCK: usize = 512;

/// `factor` times shared numbers. argmin clones and scales its vectors freely; here both cost nothing,
/// and sums and inner products use every thread.
#[derive(Clone)]
pub(crate) struct Vector {
    lanes: Arc<Vec<Lanes>>,
    factor: f64,
}

impl Vector {
    pub fn new(lanes: Vec<Lanes>) -> Self {
        Self {
            lanes: Arc::new(lanes),
            factor: 1.0,
        }
    }

    /// The numbers of a vector that was made by [`new`](Self::new) or by a sum, as every point is.
    pub fn lanes(&self) -> &[Lanes] {
        debug_assert_eq!(self.factor, 1.0);
        &self.lanes
    }

    pub fn is_clone_of(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.lanes, &other.lanes) && self.factor == other.factor
    }
}

impl ArgminMul<f64, Self> for Vector {
    fn mul(&self, factor: &f64) -> Self {
        Self {
            lanes: Arc::clone(&self.lanes),
            factor: self.factor * factor,
        }
    }
}

impl ArgminMul<Vector, Vector> for f64 {
    fn mul(&self, vector: &Vector) -> Vector {
        vector.mul(self)
    }
}

impl ArgminAdd<Self, Self> for Vector {
    fn add(&self, other: &Self) -> Self {
        let pairs = self.lanes.par_iter().zip(other.lanes.par_iter());
        let (own, others) = (self.factor, other.factor);
        let sums = pairs
            .with_min_len(BLOCK)
            .map(|(a, b)| Lanes::from_fn(|lane| own * a[lane] + others * b[lane]));
        Self::new(sums.collect())
    }
}

impl ArgminSub<Self, Self> for Vector {
    fn sub(&self, other: &Self) -> Self {
        self.add(&other.mul(&-1.0))
    }
}

impl ArgminDot<Self, f64> for Vector {
    fn dot(&self, other: &Self) -> f64 {
        let block = |range: std::ops::Range<usize>| {
            let pairs = self.lanes[range.clone()].iter().zip(&other.lanes[range]);
            pairs
                .map(|(a, b)| Lanes::from_fn(|lane| a[lane] * b[lane]).total())
                .sum::<f64>()
        };
        let sum = parallel::reduce_blocks(self.lanes.len(), BLOCK, block, |a, b| a + b);
        self.factor * other.factor * sum
    }
}

impl ArgminL2Norm<f64> for Vector {
    fn l2_norm(&self) -> f64 {
        self.dot(self).sqrt()
    }
}
