//! What the E-step of a mixture gathers.

use crate::lanes::Lanes;
use crate::symmetric::triangle;
use absentia_numeric::parallel::add;
use std::ops::AddAssign;

/// Sums over rows, weighted by membership.
pub(super) struct Sums<T = Lanes> {
    /// Of 1, of the precision of the row's scale and (unweighted) of the log-likelihood.
    pub totals: Vec<T>,
    /// Of the centred row and of its outer product, times that precision.
    pub first: Vec<T>,
    pub second: Vec<T>,
}

impl<T: Copy + Default + AddAssign> Sums<T> {
    pub fn new(columns: usize) -> Self {
        let [totals, first, second] = [3, columns, triangle(columns)].map(|len| vec![T::default(); len]);
        Self { totals, first, second }
    }

    pub fn merge(self, other: Self) -> Self {
        Self {
            totals: add(self.totals, other.totals),
            first: add(self.first, other.first),
            second: add(self.second, other.second),
        }
    }
}

impl Sums<f32> {
    pub fn in_every_lane(self) -> Sums {
        let [totals, first, second] =
            [self.totals, self.first, self.second].map(|sums| sums.into_iter().map(Lanes::all).collect());
        Sums { totals, first, second }
    }
}
