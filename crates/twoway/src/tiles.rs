//! A table laid out for sweeping.

use crate::Matrix;
use crate::lanes::{LANES, Lanes};
use absentia_numeric::parallel;
use rayon::prelude::*;

/// A block of tiles goes to one thread. It has at least this many cells, if the table does.
const BLOCK_CELLS: usize = 1 << 16;
const MOST_BLOCKS: usize = 64;

/// A table with its longer side, whether rows or columns, across the lanes. The last tile is padded
/// with gaps.
pub(crate) struct Tiles {
    /// The number of lines on the longer side.
    pub long: usize,
    /// The number of lines on the shorter side, and so of [`Lanes`] in a tile.
    pub short: usize,
    /// Whether the longer side is the table's columns.
    pub transposed: bool,
    cells: Vec<Lanes>,
}

impl Tiles {
    pub fn new(table: &Matrix) -> Self {
        let (rows, columns) = (table.rows(), table.columns());
        let transposed = columns > rows;
        let (long, short) = (rows.max(columns), rows.min(columns));
        let strides = if transposed { (1, columns) } else { (columns, 1) };
        let cells = build(long.div_ceil(LANES) * short, &|at| {
            Lanes::from_fn(|lane| match at / short * LANES + lane {
                line if line < long => table.values()[line * strides.0 + at % short * strides.1],
                _ => f64::NAN,
            })
        });
        Self { long, short, transposed, cells }
    }

    /// Turns (rows, columns) into (long side, short side), and back.
    pub fn orient<T>(&self, (first, second): (T, T)) -> (T, T) {
        if self.transposed { (second, first) } else { (first, second) }
    }

    pub fn count(&self) -> usize {
        self.long.div_ceil(LANES)
    }

    pub fn tile(&self, tile: usize) -> &[Lanes] {
        &self.onward(tile)[..self.short]
    }

    /// The cells of this tile and of all that follow.
    pub fn onward(&self, tile: usize) -> &[Lanes] {
        &self.cells[tile * self.short..]
    }

    /// A table of the same shape, from `change(tile, short line, cells)`.
    pub fn map(&self, change: impl Fn(usize, usize, &Lanes) -> Lanes + Sync) -> Self {
        Self {
            cells: build(self.cells.len(), &|at| change(at / self.short, at % self.short, &self.cells[at])),
            ..*self
        }
    }

    /// Calls `visit(tile, its share of output, sums)` on every tile, and returns the `length` sums.
    /// The order of the additions does not depend on the number of threads.
    pub fn sweep(
        &self,
        output: &mut [Lanes],
        length: usize,
        visit: impl Fn(usize, &mut [Lanes], &mut [f64]) + Sync,
    ) -> Vec<f64> {
        let width = output.len() / self.count();
        let blocks = (self.cells.len() * LANES / BLOCK_CELLS).clamp(1, MOST_BLOCKS);
        // A power of two, so that the blocks can be shared out evenly.
        let block = self.count().div_ceil(1 << blocks.ilog2());
        let parts = parallel::map(output.chunks_mut(block * width).enumerate(), |(index, output)| {
            let mut sums = vec![0.0; length];
            for (offset, output) in output.chunks_exact_mut(width).enumerate() {
                visit(index * block + offset, output, &mut sums);
            }
            sums
        });
        parts.into_iter().reduce(parallel::add).unwrap_or_default()
    }

    /// Sums `term(tile, short line, lane, value)` over the observed cells of each line.
    pub fn margins(&self, term: impl Fn(usize, usize, usize, f64) -> f64 + Sync) -> Margins {
        let mut long = zeros(self.count());
        let short = self.sweep(&mut long, self.short, |tile, long, short| {
            for (line, cells) in self.tile(tile).iter().enumerate() {
                let terms = Lanes::from_fn(|lane| {
                    let term = term(tile, line, lane, cells[lane]);
                    if cells[lane].is_nan() { 0.0 } else { term }
                });
                long[0] = Lanes::from_fn(|lane| long[0][lane] + terms[lane]);
                short[line] += terms.total();
            }
        });
        Margins { long, short }
    }
}

/// `length` zeros, written by all threads.
pub(crate) fn zeros(length: usize) -> Vec<Lanes> {
    build(length, &|_| Lanes::ZERO)
}

fn build(length: usize, entry: &(dyn Fn(usize) -> Lanes + Sync)) -> Vec<Lanes> {
    (0..length).into_par_iter().with_min_len(BLOCK_CELLS / LANES).map(entry).collect()
}

/// Lets `change` work on each run of `width` of `all`, given its index. A thread takes a `block` of runs at a time.
pub(crate) fn change_each(all: &mut [Lanes], width: usize, block: usize, change: impl Fn(usize, &mut [Lanes]) + Sync) {
    parallel::map(all.chunks_mut(block * width).enumerate(), |(at, runs)| {
        runs.chunks_exact_mut(width).zip(at * block..).for_each(|(run, index)| change(index, run));
    });
}

/// One number for each line of both sides.
pub(crate) struct Margins {
    pub long: Vec<Lanes>,
    pub short: Vec<f64>,
}

impl Margins {
    pub fn constant(cells: &Tiles, value: f64) -> Self {
        Self { long: vec![Lanes::all(value); cells.count()], short: vec![value; cells.short] }
    }

    /// The sum over the short side: for sums of cells, that of the whole table.
    pub fn total(&self) -> f64 {
        self.short.iter().sum()
    }

    /// `combine(own, other)` for each line.
    pub fn zip(&self, other: &Self, combine: impl Fn(f64, f64) -> f64) -> Self {
        let long = self.long.iter().zip(&other.long);
        let short = self.short.iter().zip(&other.short);
        Self {
            long: long.map(|(a, b)| Lanes::from_fn(|lane| combine(a[lane], b[lane]))).collect(),
            short: short.map(|(&a, &b)| combine(a, b)).collect(),
        }
    }
}
