//! The normal equations of sixteen rows at a time.
//!
//! Each row's Gram matrix is summed with vectors along its columns. The sixteen systems are then
//! transposed so that each lane holds one of them, and are factored together. Lanes never mix, so a
//! row's answer does not depend on its neighbours.

use crate::narrow::Line;
use crate::table::{Lines, Table};
use absentia_numeric::lanes::{LANES, transposed};
use fearless_simd::{f32x16, prelude::*};
use fearless_simd_macros::simd;

/// The ratings gathered at once: few enough to stay in the first-level cache.
pub(crate) const RUN: usize = 64;
/// The Gram rows that are summed together in registers.
const GRAM_ROWS: usize = 8;
/// The rows that the factorisation eliminates together.
const CHOLESKY_ROWS: usize = 4;
/// The share by which a diagonal is raised, so that rounding cannot make a system indefinite.
const JITTER: f32 = 4e-6;

/// What every row of one side is regressed on.
pub(crate) struct Design<'a> {
    pub factors: &'a Table,
    pub variances: Option<&'a Table>,
    /// Whether column 0 of `factors` is a bias: it is taken off the target, and 1 stands in for it.
    pub biased: bool,
    pub unrated: &'a Background,
    pub penalties: &'a [f32],
    /// The variance of a rating about its prediction.
    pub noise: f32,
}

impl Design<'_> {
    /// What to add to a block of a row, and what to multiply it by first, to make it regressors.
    #[inline(always)]
    pub fn stand_in<S: Simd>(&self, simd: S, block: usize) -> (f32x16<S>, f32x16<S>) {
        let one = f32x16::from_fn(simd, |column| f32::from(column == 0)) * f32::from(block == 0 && self.biased);
        (one, f32x16::splat(simd, 1.0) - one)
    }
}

/// The normal equations of a row that has rated nothing. A rating replaces its cell's share of them.
#[derive(Debug, Clone, Default)]
pub(crate) struct Background {
    pub weight: f32,
    pub value: f32,
    /// The full matrix; empty, like the other vectors, when the weight is zero.
    pub gram: Vec<f32>,
    pub right: Vec<f32>,
    pub variances: Vec<f32>,
    pub squares: f32,
}

/// Sixteen systems under construction.
pub(crate) struct Batch {
    width: usize,
    blocks: usize,
    /// Lines from one matrix row to the next: odd, to spread the rows over the cache's sets.
    pitch: usize,
    /// The lower triangles, then the right-hand sides as one more row, then rows of zeros.
    matrix: Lines,
    /// The right-hand sides without the pull of the centres.
    right: Lines,
    /// The weighted sums of the regressors' variances.
    uncertainty: Lines,
    centre: Lines,
    solution: Lines,
    variance: Lines,
    /// The regressors of a run by block of columns, plain and weighted.
    gathered: [Lines; 2],
    squares: [f64; LANES],
}

/// Transposes each square of sixteen lines.
#[inline(always)]
fn transpose<S: Simd>(simd: S, lines: &mut [Line]) {
    for square in lines.as_chunks_mut::<LANES>().0 {
        let mut vectors = [f32x16::splat(simd, 0.0); LANES];
        for (vector, line) in vectors.iter_mut().zip(&*square) {
            *vector = f32x16::from_slice(simd, line);
        }
        for (vector, line) in transposed(vectors).iter().zip(square) {
            vector.store_slice(line);
        }
    }
}

impl Batch {
    pub fn new(width: usize) -> Self {
        let blocks = width.div_ceil(LANES);
        let pitch = blocks * LANES + 1;
        let [right, uncertainty, centre, solution, variance] = std::array::from_fn(|_| Lines::zeros(blocks * LANES));
        Self {
            width,
            blocks,
            pitch,
            matrix: Lines::zeros((width + GRAM_ROWS) * pitch),
            right,
            uncertainty,
            centre,
            solution,
            variance,
            gathered: std::array::from_fn(|_| Lines::zeros(blocks * RUN)),
            squares: [0.0; LANES],
        }
    }

    /// Sets the point that the penalties pull the row in `lane` towards.
    pub fn centre(&mut self, lane: usize, centre: &[Line]) {
        for (block, line) in centre.iter().enumerate() {
            self.centre[block * LANES + lane] = *line;
        }
    }

    /// Copies out the solution in `lane`, and its variances.
    pub fn read(&self, lane: usize, solution: &mut [Line], variances: &mut [Line]) {
        for (lines, out) in [(&self.solution, solution), (&self.variance, variances)] {
            out.iter_mut().enumerate().for_each(|(block, line)| *line = lines[block * LANES + lane]);
        }
    }
}

/// Up to [`RUN`] ratings of one row.
pub(crate) struct Run<'a> {
    pub indices: &'a [u32],
    pub weights: &'a [f32],
    pub targets: &'a [f32],
    /// Whether the row starts here. Every row has a first run, even an empty one.
    pub first: bool,
}

/// Adds a run of ratings to the system in `lane`.
#[simd]
pub(crate) fn add<S: Simd>(simd: S, batch: &mut Batch, lane: usize, design: &Design<'_>, run: &Run<'_>) {
    let (blocks, count) = (batch.blocks, run.indices.len().min(RUN));
    let (factors, zero) = (&*design.factors.lines, f32x16::splat(simd, 0.0));
    let (mut weights, mut pulls, mut biases) = ([0.0; RUN], [0.0; RUN], [0.0; RUN]);
    if design.biased {
        for (bias, &index) in biases.iter_mut().zip(run.indices) {
            *bias = factors[index as usize * blocks][0];
        }
    }
    let (unrated, mut squares) = (design.unrated, [0.0; RUN]);
    for (n, (&weight, &target)) in run.weights[..count].iter().zip(&run.targets[..count]).enumerate() {
        let (rest, unrated_rest) = (target - biases[n], unrated.value - biases[n]);
        weights[n] = weight - unrated.weight;
        pulls[n] = weight * rest - unrated.weight * unrated_rest;
        squares[n] = weight * rest * rest - unrated.weight * unrated_rest * unrated_rest;
    }
    let mut total = zero;
    for line in squares.as_chunks::<LANES>().0 {
        total += f32x16::from_slice(simd, line);
    }
    batch.squares[lane] = f64::from(total.reduce_sum()) + if run.first { 0.0 } else { batch.squares[lane] };

    let [plain, weighted] = &mut batch.gathered;
    let (right, uncertainty) = (&mut *batch.right, &mut *batch.uncertainty);
    for block in 0..blocks {
        let (one, keep) = design.stand_in(simd, block);
        let slot = block * LANES + lane;
        let (mut pull_sum, mut variance_sum) = (zero, zero);
        let lines = plain[block * RUN..][..count].iter_mut().zip(&mut weighted[block * RUN..][..count]);
        for (n, ((plain, weighted), &index)) in lines.zip(run.indices).enumerate() {
            let x = f32x16::from_slice(simd, &factors[index as usize * blocks + block]).mul_add(keep, one);
            x.store_slice(plain);
            (x * weights[n]).store_slice(weighted);
            pull_sum = x.mul_add(pulls[n], pull_sum);
        }
        if let Some(variances) = design.variances {
            let variances = &*variances.lines;
            for (&index, &weight) in run.indices.iter().zip(&weights) {
                variance_sum =
                    f32x16::from_slice(simd, &variances[index as usize * blocks + block]).mul_add(weight, variance_sum);
            }
        }
        for (sum, line) in [(pull_sum, &mut right[slot]), (variance_sum, &mut uncertainty[slot])] {
            (if run.first { sum } else { sum + f32x16::from_slice(simd, line) }).store_slice(line);
        }
    }

    // The native width here, so that the sums fit in registers on every instruction set.
    let (matrix, native) = (&mut *batch.matrix, S::f32s::LEN);
    for column in (0..batch.width).step_by(native) {
        let (block, within) = (column / LANES, column % LANES / native * native);
        for top in (column / GRAM_ROWS * GRAM_ROWS..batch.width).step_by(GRAM_ROWS) {
            let mut sums = [S::f32s::splat(simd, 0.0); GRAM_ROWS];
            let lines = plain[top / LANES * RUN..][..count].iter().zip(&weighted[block * RUN..][..count]);
            for (plain, weighted) in lines {
                let weighted = S::f32s::from_slice(simd, &weighted[within..within + native]);
                let plain = &plain.as_chunks::<GRAM_ROWS>().0[top / GRAM_ROWS % 2];
                for (sum, &x) in sums.iter_mut().zip(plain) {
                    *sum = weighted.mul_add(x, *sum);
                }
            }
            for (row, &sum) in sums.iter().enumerate() {
                let out = &mut matrix[(top + row) * batch.pitch + block * LANES + lane][within..within + native];
                (if run.first { sum } else { sum + S::f32s::from_slice(simd, out) }).store_slice(out);
            }
        }
    }
}

/// Solves the systems, and returns the weighted squared error that each one leaves, in expectation
/// if the design has variances. Lanes that were not filled hold numbers of no meaning.
#[simd]
pub(crate) fn solve<S: Simd>(simd: S, batch: &mut Batch, design: &Design<'_>) -> [f64; LANES] {
    let (width, pitch, unrated) = (batch.width, batch.pitch, design.unrated);
    let (matrix, zero) = (&mut *batch.matrix, f32x16::splat(simd, 0.0));
    let [right, uncertainty, centre, solution, variance] =
        [&mut batch.right, &mut batch.uncertainty, &mut batch.centre, &mut batch.solution, &mut batch.variance]
            .map(|lines| &mut **lines);
    for lines in [&mut *right, uncertainty, centre] {
        transpose(simd, lines);
    }
    let mut error = f32x16::splat(simd, unrated.squares);
    for k in 0..width {
        let row = &mut matrix[k * pitch..][..(k + 1).next_multiple_of(LANES)];
        transpose(simd, row);
        let mut pull = f32x16::from_slice(simd, &right[k]);
        let mut spread = f32x16::from_slice(simd, &uncertainty[k]);
        if unrated.weight > 0.0 {
            for (line, &shared) in row.iter_mut().zip(&unrated.gram[k * width..][..=k]) {
                (f32x16::from_slice(simd, line) + shared).store_slice(line);
            }
            pull += unrated.right[k];
            spread += unrated.variances[k];
        }
        if k == 0 && design.biased {
            error += std::mem::replace(&mut spread, zero);
        }
        let curvature = (f32x16::from_slice(simd, &row[k]) + spread).max(0.0);
        let diagonal = curvature.mul_add(1.0 + JITTER, design.penalties[k].max(1e-12));
        diagonal.store_slice(&mut row[k]);
        let posterior = f32x16::splat(simd, design.noise) / diagonal;
        posterior.store_slice(&mut variance[k]);
        if design.variances.is_some() {
            error = posterior.mul_add(curvature, error);
        }
        pull.store_slice(&mut right[k]);
        f32x16::from_slice(simd, &centre[k])
            .mul_add(design.penalties[k], pull)
            .store_slice(&mut matrix[width * pitch + k]);
    }

    // Cholesky, column by column. The right-hand side is the last row, so it comes out as L⁻¹b. The
    // diagonal keeps its reciprocals.
    for j in 0..width {
        let (above, below) = matrix.split_at_mut((j + 1) * pitch);
        let (pivots, diagonal) = above[j * pitch..].split_at_mut(j);
        let whole = f32x16::from_slice(simd, &diagonal[0]);
        let mut rest = whole;
        for line in &*pivots {
            let x = f32x16::from_slice(simd, line);
            rest = x.mul_add(-x, rest);
        }
        let scale = f32x16::splat(simd, 1.0) / rest.max(whole * JITTER).sqrt();
        scale.store_slice(&mut diagonal[0]);
        for group in below.chunks_exact_mut(CHOLESKY_ROWS * pitch).take((width - j).div_ceil(CHOLESKY_ROWS)) {
            let mut sums = [zero; CHOLESKY_ROWS];
            let rows: [&[Line]; CHOLESKY_ROWS] = std::array::from_fn(|row| &group[row * pitch..][..j]);
            for (k, pivot) in pivots.iter().enumerate() {
                let pivot = f32x16::from_slice(simd, pivot);
                for (sum, row) in sums.iter_mut().zip(rows) {
                    *sum = f32x16::from_slice(simd, &row[k]).mul_add(pivot, *sum);
                }
            }
            for (row, &sum) in sums.iter().enumerate() {
                let line = &mut group[row * pitch + j];
                ((f32x16::from_slice(simd, line) - sum) * scale).store_slice(line);
            }
        }
    }

    let (lower, forward) = matrix.split_at_mut(width * pitch);
    for k in (0..width).rev() {
        let row = &lower[k * pitch..][..=k];
        let x = f32x16::from_slice(simd, &forward[k]) * f32x16::from_slice(simd, &row[k]);
        // Drops what would turn subnormal, and what a system beyond single precision gives.
        let x = (x.abs().simd_gt(1e-15) & x.abs().simd_lt(1e6)).select(x, zero);
        for (rest, line) in forward.iter_mut().zip(&row[..k]) {
            f32x16::from_slice(simd, line).mul_add(-x, f32x16::from_slice(simd, rest)).store_slice(rest);
        }
        x.store_slice(&mut solution[k]);
        let shift = x - f32x16::from_slice(simd, &centre[k]);
        error -= x * shift.mul_add(design.penalties[k], f32x16::from_slice(simd, &right[k]));
    }
    for lines in [solution, variance] {
        lines[width..].fill([0.0; LANES]);
        transpose(simd, lines);
    }
    std::array::from_fn(|lane| (batch.squares[lane] + f64::from(error[lane])).max(0.0))
}
