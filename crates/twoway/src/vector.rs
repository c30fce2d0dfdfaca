//! The vector type that argmin works on.

use crate::lanes::Lanes;
use crate::tiles::{change_each, zeros};
use absentia_numeric::parallel;
use argmin_math::{ArgminAdd, ArgminDot, ArgminL2Norm, ArgminMul, ArgminSub};
use std::cell::RefCell;
use std::rc::Rc;

/// The [`Lanes`] that one thread takes at a time.
const BLOCK: usize = 512;

/// Buffers of one length that vectors have finished with. On a large table, fresh memory for every
/// sum would cost more than the sum.
pub(crate) struct Pool {
    length: usize,
    spare: RefCell<Vec<Vec<Lanes>>>,
}

impl Pool {
    pub fn new(length: usize) -> Rc<Self> {
        let spare = RefCell::default();
        Rc::new(Self { length, spare })
    }
}

struct Buffer {
    lanes: Vec<Lanes>,
    pool: Rc<Pool>,
}

impl Drop for Buffer {
    fn drop(&mut self) {
        let lanes = std::mem::take(&mut self.lanes);
        self.pool.spare.borrow_mut().push(lanes);
    }
}

/// `factor` times shared numbers. argmin clones and scales its vectors freely; here both cost nothing,
/// and sums and inner products use every thread.
#[derive(Clone)]
pub(crate) struct Vector {
    buffer: Rc<Buffer>,
    factor: f64,
}

impl Vector {
    /// A vector whose numbers are all set by `write`.
    pub fn new(pool: &Rc<Pool>, write: impl FnOnce(&mut [Lanes])) -> Self {
        let spare = pool.spare.borrow_mut().pop();
        let mut lanes = spare.unwrap_or_else(|| zeros(pool.length));
        write(&mut lanes);
        let pool = Rc::clone(pool);
        Self { buffer: Rc::new(Buffer { lanes, pool }), factor: 1.0 }
    }

    pub fn zero(pool: &Rc<Pool>) -> Self {
        Self::new(pool, |lanes| change_each(lanes, 1, BLOCK, |_, one| one[0] = Lanes::ZERO))
    }

    /// The numbers of a vector that was made by [`new`](Self::new) or by a sum, as every point is.
    pub fn lanes(&self) -> &[Lanes] {
        assert_eq!(self.factor, 1.0);
        &self.buffer.lanes
    }

    pub fn is_clone_of(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.buffer, &other.buffer) && self.factor == other.factor
    }
}

impl ArgminMul<f64, Self> for Vector {
    fn mul(&self, factor: &f64) -> Self {
        Self { buffer: Rc::clone(&self.buffer), factor: self.factor * factor }
    }
}

impl ArgminMul<Vector, Vector> for f64 {
    fn mul(&self, vector: &Vector) -> Vector {
        vector.mul(self)
    }
}

impl ArgminAdd<Self, Self> for Vector {
    fn add(&self, other: &Self) -> Self {
        let (own, others) = (self.factor, other.factor);
        Self::new(&self.buffer.pool, |sums| {
            let (a, b) = (&self.buffer.lanes, &other.buffer.lanes);
            change_each(sums, 1, BLOCK, |at, sum| {
                sum[0] = Lanes::from_fn(|lane| own * a[at][lane] + others * b[at][lane])
            });
        })
    }
}

impl ArgminSub<Self, Self> for Vector {
    fn sub(&self, other: &Self) -> Self {
        self.add(&other.mul(&-1.0))
    }
}

impl ArgminDot<Self, f64> for Vector {
    fn dot(&self, other: &Self) -> f64 {
        let (own, others) = (&self.buffer.lanes, &other.buffer.lanes);
        let block = |range: std::ops::Range<usize>| {
            let pairs = own[range.clone()].iter().zip(&others[range]);
            pairs.map(|(a, b)| Lanes::from_fn(|lane| a[lane] * b[lane]).total()).sum::<f64>()
        };
        let sum = parallel::reduce_blocks(own.len(), BLOCK, block, |a, b| a + b);
        self.factor * other.factor * sum
    }
}

impl ArgminL2Norm<f64> for Vector {
    fn l2_norm(&self) -> f64 {
        self.dot(self).sqrt()
    }
}
