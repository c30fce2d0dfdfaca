//! The truncated singular value decomposition, by subspace iteration on the short side.

use crate::lanes::{Lanes, project, scatter, widen};
use crate::tiles::{Tiles, zeros};
use absentia_numeric::Stopping;
use absentia_numeric::random::uniform_at;
use absentia_numeric::{Cancelled, Control, StopReason, Trace};
use fearless_simd::{Level, dispatch, prelude::*};
use fearless_simd_macros::simd;
use nalgebra::{DMatrix, SymmetricEigen};

/// Directions carried beyond the rank, which speed convergence.
const SPARE: usize = 6;

/// The best approximation of a given rank to a table Z without gaps, as `long` times `short`ᵀ.
pub(crate) struct Svd {
    /// Z times the singular vectors, tile by tile.
    pub long: Vec<Lanes>,
    /// The short side's singular vectors, one in each row, so that a line's factors are contiguous.
    pub short: DMatrix<f64>,
    /// The mean square left unexplained after each iteration.
    pub trace: Trace,
}

impl Svd {
    pub fn new(table: &Tiles, rank: usize, budget: Stopping, seed: u64, control: &Control) -> Result<Self, Cancelled> {
        let size = (rank + SPARE).min(table.short);
        let random = |row, column| uniform_at(seed, (row * size + column) as u64) - 0.5;
        let mut image = DMatrix::from_fn(table.short, size, random);
        let mut long = zeros(table.count() * size);
        let squares = table.margins(|_, _, _, value| value * value).total();
        let cells = (table.long * table.short) as f64;
        let mut trace = Trace::default();
        let short = loop {
            control.step("decomposing", trace.objective.len(), budget.max_iter)?;
            let basis = image.qr().q().transpose();
            image = multiply(table, &basis, &mut long).transpose();
            let (energy, directions) = leading(&basis * &image, rank);
            trace.objective.push((squares - energy).max(0.0) / cells);
            trace.stop = if trace.settled(budget.tol) {
                StopReason::Converged
            } else if trace.objective.len() == budget.max_iter {
                StopReason::MaxIterations
            } else {
                continue;
            };
            break directions.transpose() * basis;
        };
        long.truncate(table.count() * rank);
        multiply(table, &short, &mut long);
        Ok(Self { long, short, trace })
    }
}

/// The sum of the `rank` largest eigenvalues of a symmetric matrix, and their vectors as columns.
fn leading(symmetric: DMatrix<f64>, rank: usize) -> (f64, DMatrix<f64>) {
    let size = symmetric.nrows();
    // The limit on the sweeps is far beyond what finite numbers need.
    let Some(eigen) = SymmetricEigen::try_new(symmetric, f64::EPSILON, 1000 * size) else {
        return (0.0, DMatrix::identity(size, rank));
    };
    let mut order: Vec<usize> = (0..size).collect();
    order.sort_by(|&a, &b| eigen.eigenvalues[b].total_cmp(&eigen.eigenvalues[a]));
    let order = &order[..rank];
    let energy = order.iter().map(|&at| eigen.eigenvalues[at]).sum();
    (energy, eigen.eigenvectors.select_columns(order))
}

/// With the directions B as rows, sets `long` to Z Bᵀ and returns B Zᵀ Z.
fn multiply(table: &Tiles, basis: &DMatrix<f64>, long: &mut [Lanes]) -> DMatrix<f64> {
    #[simd]
    fn run<S: Simd>(simd: S, tile: &[Lanes], basis: &[f64], long: &mut [Lanes], sums: &mut [f64]) {
        long.fill(Lanes::ZERO);
        for (cells, line) in tile.iter().zip(basis.chunks_exact(long.len())) {
            scatter(simd, &widen(simd, cells), line, long);
        }
        for (cells, sums) in tile.iter().zip(sums.chunks_exact_mut(long.len())) {
            project(simd, &widen(simd, cells), long, sums);
        }
    }
    let level = Level::new();
    let sums = table.sweep(long, basis.len(), |tile, long, sums| {
        dispatch!(level, simd => run(simd, table.tile(tile), basis.as_slice(), long, sums));
    });
    DMatrix::from_vec(basis.nrows(), basis.ncols(), sums)
}
