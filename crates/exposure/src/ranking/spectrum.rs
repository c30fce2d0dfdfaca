//! The leading singular vectors of the normalised log, which are the smooth functions on its graph.
//!
//! With R̃ = Dᵤ^−½ R Dᵢ^−½ and A = R̃ᵀR̃, this is orthogonal iteration on A with Chebyshev acceleration. A is
//! never formed, and nothing is held for a user. The columns come out in about the order of their strength.
//! A few rounds leave a soft filter, which ranks as well as the exact vectors do.

use super::edges::{Edges, Weighting, damped};
use absentia_numeric::gemm::{View, gemm_f32};
use absentia_numeric::lanes::{LANES, Lanes};
use absentia_numeric::{Cancelled, packed, parallel, random::uniform_at};
use absentia_ratings::{Control, Sparse};
use fearless_simd::{Level, dispatch, f32x16, prelude::*};
use fearless_simd_macros::simd;
use nalgebra::DMatrix;
use serde::{Deserialize, Serialize};

const MOST_RANK: usize = 128;
/// The most numbers in the table.
const MOST_NUMBERS: usize = 32_000_000;
/// The rows in one matrix product.
const BLOCK: usize = 2048;

/// The highest degree of a Chebyshev polynomial, and the most that it may magnify the strongest direction.
const MOST_DEGREE: usize = 4;
const MOST_GROWTH: f32 = 1e4;

/// An orthonormal basis with a row for each item.
#[derive(Clone)]
pub(super) struct Basis {
    rank: usize,
    values: Vec<f32>,
}

/// The product with A.
struct Operator<'a> {
    by_user: &'a Sparse,
    weighting: Weighting,
    /// Dᵤ^−1 and Dᵢ^−½.
    user_scales: Vec<f32>,
    item_scales: Vec<f32>,
}

impl Basis {
    /// A random start. A larger catalogue has more communities, and gets more columns.
    pub fn random(items: usize, seed: u64) -> Self {
        let rank = items.isqrt() * 5 / 4;
        let rank = rank.min(MOST_RANK).min(MOST_NUMBERS / items).max(1).next_multiple_of(LANES);
        Self { rank, values: (0..(items * rank) as u64).map(|at| uniform_at(seed, at) as f32 - 0.5).collect() }
    }

    /// One round, which turns the basis towards the leading singular vectors.
    pub fn refine(&mut self, edges: &Edges<'_>, control: &Control) -> Result<(), Cancelled> {
        let (user_scales, item_scales) = (damped(&edges.user_degrees, 1.0), damped(&edges.item_degrees, 0.5));
        let operator = Operator { by_user: edges.log.by_user(), weighting: edges.weighting, user_scales, item_scales };
        let filter = |first: usize| {
            control.check()?;
            let lines = self.values.chunks(self.rank).map(|row| Lanes::from_fn(|k| row[first + k]));
            Ok(dispatch!(Level::new(), simd => filter(simd, &operator, lines.collect())))
        };
        let columns: Vec<Vec<Lanes>> =
            parallel::map((0..self.rank).step_by(LANES), filter).into_iter().collect::<Result<_, _>>()?;
        for (item, row) in self.values.chunks_mut(self.rank).enumerate() {
            row.as_chunks_mut().0.iter_mut().zip(&columns).for_each(|(out, lines)| *out = lines[item].0);
        }
        drop(columns);
        self.orthonormalise();
        Ok(())
    }

    /// Gram–Schmidt by a Cholesky factor. A column that depends on those before it fades away.
    fn orthonormalise(&mut self) {
        let rank = self.rank;
        let cross = |rows: std::ops::Range<usize>| {
            let (rows, mut product) =
                (View::new(&self.values[rows.start * rank..], rows.len(), rank), vec![0.0; rank * rank]);
            gemm_f32(1.0, rows.t(), rows, 0.0, &mut product);
            product.into_iter().map(f64::from).collect()
        };
        let gram = DMatrix::from_vec(
            rank,
            rank,
            parallel::reduce_blocks(self.values.len() / rank, BLOCK, cross, parallel::add),
        );
        // Sums in single precision can leave the matrix a little short of definite.
        let factor = [1e-6, 1e-4, 1e-2].into_iter().find_map(|margin| {
            (&gram + DMatrix::from_diagonal(&gram.diagonal().map(|square| square * margin + 1e-12))).cholesky()
        });
        let Some(inverse) = factor.and_then(|factor| factor.l().solve_lower_triangular(&DMatrix::identity(rank, rank)))
        else {
            return;
        };
        // Read by rows, the columns of L⁻¹ are L⁻ᵀ.
        let turn: Vec<f32> = inverse.iter().map(|&x| x as f32).collect();
        parallel::map(self.values.chunks_mut(BLOCK * rank), |rows| {
            let before = rows.to_vec();
            gemm_f32(1.0, View::new(&before, rows.len() / rank, rank), View::new(&turn, rank, rank), 0.0, rows);
        });
    }

    /// The rows in whole steps, and what a step of each row is worth.
    pub fn rounded(&self) -> (Spectrum, Vec<f32>) {
        let (mut values, mut steps) = (Vec::with_capacity(self.values.len()), Vec::new());
        for row in self.values.chunks(self.rank) {
            let step = row.iter().fold(1e-20, |most: f32, x| most.max(x.abs())) / f32::from(i8::MAX);
            values.extend(row.iter().map(|x| (x / step + 0.5f32.copysign(*x)) as i8));
            steps.push(step);
        }
        (Spectrum { width: self.rank, values }, steps)
    }
}

/// A [`Basis`] at one byte a number, which ranks as well and keeps four times as many items in the cache.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Spectrum {
    width: usize,
    #[serde(with = "packed")]
    values: Vec<i8>,
}

impl Spectrum {
    pub fn width(&self) -> usize {
        self.width
    }

    #[inline(always)]
    pub fn row(&self, item: u32) -> &[[i8; LANES]] {
        self.values[item as usize * self.width..][..self.width].as_chunks().0
    }

    pub fn is_sound(&self, items: usize) -> bool {
        (LANES..=MOST_RANK).contains(&self.width)
            && self.width.is_multiple_of(LANES)
            && self.values.len() == items * self.width
    }
}

/// How many of a row's `lines` of sixteen describe the broad communities.
#[inline(always)]
pub(super) fn broad(lines: usize) -> usize {
    lines.div_ceil(4)
}

/// One over the length of a row, and of its broad part, from the sum of `squares` in each of its lines.
pub(super) fn inverse_lengths(mut squares: impl ExactSizeIterator<Item = f32>) -> [f32; 2] {
    let lines = broad(squares.len());
    let broad: f32 = squares.by_ref().take(lines).sum();
    [broad + squares.sum::<f32>(), broad].map(|sum| (sum + 1e-12).sqrt().recip())
}

/// Writes A `x`.
#[inline(always)]
fn multiply<S: Simd>(simd: S, operator: &Operator<'_>, x: &[Lanes], out: &mut [Lanes]) {
    let Operator { by_user, weighting, user_scales, item_scales } = operator;
    out.fill(Lanes::ZERO);
    for (row, &scale) in by_user.iter().zip(user_scales) {
        let mut sum = f32x16::splat(simd, 0.0);
        for (item, value) in row.iter() {
            sum = x[item as usize].get(simd).mul_add(weighting.edge(value) * item_scales[item as usize], sum);
        }
        sum *= scale;
        for (item, value) in row.iter() {
            out[item as usize].add_product(sum, weighting.edge(value) * item_scales[item as usize]);
        }
    }
}

/// Applies to sixteen columns the Chebyshev polynomial of A that is small below their own eigenvalues, and as
/// large above them as single precision can take.
#[simd]
fn filter<S: Simd>(simd: S, operator: &Operator<'_>, mut last: Vec<Lanes>) -> Vec<Lanes> {
    let (mut product, mut before) = (last.clone(), vec![Lanes::ZERO; last.len()]);
    multiply(simd, operator, &last, &mut product);
    let (mut along, mut squares) = (0.0, 1e-20);
    for (x, y) in last.iter().zip(&product) {
        along += f64::from((x.get(simd) * y.get(simd)).reduce_sum());
        squares += f64::from((x.get(simd) * x.get(simd)).reduce_sum());
    }
    let edge = ((along / squares) as f32 * 0.9).clamp(1e-4, 0.9);
    let degree = ((MOST_GROWTH.ln() / (2.0 / edge - 1.0).acosh()) as usize).clamp(1, MOST_DEGREE);
    for step in 0..degree {
        if step > 0 {
            multiply(simd, operator, &last, &mut product);
        }
        // Tₖ₊₁ = 2 (2A / edge − 1) Tₖ − Tₖ₋₁, without the first 2 for T₁.
        let twice = if step == 0 { 1.0 } else { 2.0 };
        for ((before, last), product) in before.iter_mut().zip(&last).zip(&product) {
            before.set((product.get(simd) * (2.0 / edge) - last.get(simd)) * twice - before.get(simd));
        }
        std::mem::swap(&mut before, &mut last);
    }
    last
}

#[cfg(test)]
mod tests {
    use super::*;
    use absentia_ratings::Ratings;

    #[test]
    fn finds_the_leading_eigenvectors_of_the_dense_operator() {
        let chance = |cell: u64| if cell / 60 % 4 == cell % 4 { 0.5 } else { 0.03 };
        let cells = (0..200 * 60).filter(|&cell| uniform_at(0, cell) < chance(cell));
        let log = Ratings::from_clicks(cells.map(|cell| (cell / 60, cell % 60))).unwrap();
        let (edges, mut basis) = (Edges::new(&log), Basis::random(60, 1));
        (0..4).for_each(|_| basis.refine(&edges, &Control::default()).unwrap());
        let normalised = DMatrix::from_fn(log.users().len(), 60, |user, item| {
            let edge = log.by_user().row(user).get(item as u32).unwrap_or(0.0);
            edge / (edges.user_degrees[user] * edges.item_degrees[item]).sqrt()
        });
        let exact = normalised.svd(false, true).v_t.unwrap();
        let found = DMatrix::from_row_slice(60, basis.rank, &basis.values);
        assert!((found.tr_mul(&found) - DMatrix::identity(basis.rank, basis.rank)).amax() < 1e-2);
        assert!((0..4).all(|k| (exact.row(k) * &found).norm() > 0.999));
    }
}
