//! Sixteen weighted ridge regressions on one design, solved by preconditioned conjugate gradients.

use crate::lanes::{Coefficients, Lanes, inner};
use fearless_simd::{f32x16, prelude::*};
use fearless_simd_macros::simd;

const MOST_STEPS: usize = 40;

/// A matrix X with a row for each cell, laid out for products with it and with its transpose.
pub(super) struct Design {
    pub to_cells: Coefficients,
    pub from_cells: Coefficients,
}

impl Design {
    /// The matrix with `entry(cell, term)` in each place.
    #[inline(always)]
    pub fn new(cells: usize, terms: usize, entry: impl Fn(usize, usize) -> f32) -> Self {
        Self {
            to_cells: Coefficients::new(cells, terms, &entry),
            from_cells: Coefficients::new(terms, cells, |term, cell| entry(cell, term)),
        }
    }
}

/// The normal equations (Xᵀ W X + diag(`ridge`)) x = b.
pub(super) struct System<'a> {
    /// X and the diagonal of W, a band of cells at a time.
    pub bands: &'a [(&'a Design, &'a [Lanes])],
    pub ridge: &'a [Lanes],
    /// The inverse of the matrix is about diag(`diagonal`) + `link` `link`ᵀ. `link` may be empty.
    pub diagonal: &'a [Lanes],
    pub link: &'a [Lanes],
}

impl System<'_> {
    /// Adds to `x` the solution for the right-hand side `residual`. A lane stops, whatever the others
    /// do, once its squared distance from the solution in posterior standard deviations is below
    /// `enough`, or below `share` of what it was.
    #[simd]
    pub fn solve<S: Simd>(&self, simd: S, residual: &mut [Lanes], enough: f32, share: f32, x: &mut [Lanes]) {
        let zero = f32x16::splat(simd, 0.0);
        let (mut direction, mut image) = (vec![Lanes::ZERO; x.len()], vec![Lanes::ZERO; x.len()]);
        let mut cells = Vec::new();
        let mut distance = self.precondition(simd, residual, &mut direction);
        let (enough, mut active) = ((distance * share).max(enough), distance.simd_gt(0.0));
        for _ in 0..MOST_STEPS {
            self.multiply(simd, &direction, &mut cells, &mut image);
            let length = distance / inner(simd, &direction, &image).max(1e-30);
            for k in 0..x.len() {
                x[k].add(active.select(length * direction[k].get(simd), zero));
                residual[k].add(active.select(-length * image[k].get(simd), zero));
            }
            let left = self.precondition(simd, residual, &mut image);
            active &= left.simd_gt(enough);
            if !active.any_true() {
                break;
            }
            let momentum = active.select(left / distance, zero);
            for (direction, fresh) in direction.iter_mut().zip(&image) {
                direction.set(direction.get(simd).mul_add(momentum, fresh.get(simd)));
            }
            distance = left;
        }
    }

    #[inline(always)]
    fn multiply<S: Simd>(&self, simd: S, x: &[Lanes], cells: &mut Vec<Lanes>, product: &mut [Lanes]) {
        for ((product, x), ridge) in product.iter_mut().zip(x).zip(self.ridge) {
            product.set(x.get(simd) * ridge.get(simd));
        }
        for (design, weights) in self.bands {
            cells.resize(weights.len(), Lanes::ZERO);
            design.to_cells.apply(simd, x, cells);
            for (cell, weight) in cells.iter_mut().zip(*weights) {
                cell.set(cell.get(simd) * weight.get(simd));
            }
            design.from_cells.accumulate(simd, cells, product);
        }
    }

    /// Sets `step` to the approximate inverse times `residual`, and returns their inner product.
    #[inline(always)]
    fn precondition<S: Simd>(&self, simd: S, residual: &[Lanes], step: &mut [Lanes]) -> f32x16<S> {
        for ((step, residual), diagonal) in step.iter_mut().zip(residual).zip(self.diagonal) {
            step.set(residual.get(simd) * diagonal.get(simd));
        }
        let along = inner(simd, self.link, residual);
        for (step, link) in step.iter_mut().zip(self.link) {
            step.add_product(along, link.get(simd));
        }
        inner(simd, step, residual)
    }
}
