//! Tables of factors, laid out for vector loads.

use crate::Error;
use crate::narrow::{self, Line};
use absentia_numeric::{lanes::LANES, packed, parallel};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// The rows that one task takes in a pass over a table.
pub(crate) const BLOCK: usize = 2048;

/// Vectors, which [`zeros`](Self::zeros) starts on a cache line.
#[derive(Debug)]
pub(crate) struct Lines {
    values: Vec<f32>,
    start: usize,
}

impl Lines {
    pub fn zeros(lines: usize) -> Self {
        let values = vec![0.0; (lines + 1) * LANES - 1];
        let start = values.as_ptr().align_offset(size_of::<[f32; LANES]>()) % LANES;
        Self { values, start }
    }
}

impl std::ops::Deref for Lines {
    type Target = [[f32; LANES]];

    #[inline]
    fn deref(&self) -> &Self::Target {
        self.values[self.start..].as_chunks().0
    }
}

impl std::ops::DerefMut for Lines {
    #[inline]
    fn deref_mut(&mut self) -> &mut Self::Target {
        self.values[self.start..].as_chunks_mut().0
    }
}

impl Clone for Lines {
    fn clone(&self) -> Self {
        let mut copy = Self::zeros(self.len());
        copy.copy_from_slice(self);
        copy
    }
}

/// One row of numbers for each user, or for each item.
#[derive(Debug, Clone)]
pub struct Table {
    /// Each row is padded with zeros to whole lines.
    pub(crate) lines: Lines,
    rows: usize,
    width: usize,
}

impl Table {
    /// A table of zeros, at least one column wide.
    pub fn zeros(rows: usize, width: usize) -> Self {
        let width = width.max(1);
        Self { lines: Lines::zeros(rows * width.div_ceil(LANES)), rows, width }
    }

    /// A table whose rows start as zeros and are written by `fill`, in parallel.
    pub fn from_rows(rows: usize, width: usize, fill: impl Fn(usize, &mut [f32]) + Sync) -> Self {
        let mut table = Self::zeros(rows, width);
        table.update(fill);
        table
    }

    /// Lets `change` rewrite each row, in parallel.
    pub fn update(&mut self, change: impl Fn(usize, &mut [f32]) + Sync) {
        let (stride, width) = (self.stride(), self.width);
        parallel::map(self.lines.as_flattened_mut().chunks_mut(BLOCK * stride).enumerate(), |(block, rows)| {
            (block * BLOCK..).zip(rows.chunks_mut(stride)).for_each(|(row, values)| change(row, &mut values[..width]));
        });
    }

    /// The numbers of rows and of columns.
    pub fn shape(&self) -> (usize, usize) {
        (self.rows, self.width)
    }

    /// One row.
    #[inline]
    pub fn row(&self, row: usize) -> &[f32] {
        &self.lines.as_flattened()[row * self.stride()..][..self.width]
    }

    /// One row in whole vectors, the last of which is filled up with zeros.
    #[inline]
    pub fn lines(&self, row: usize) -> &[Line] {
        let lines = self.width.div_ceil(LANES);
        &self.lines[row * lines..][..lines]
    }

    /// The rows in order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[f32]> {
        (0..self.rows).map(|row| self.row(row))
    }

    /// The mean row; zeros if there are none.
    pub fn mean(&self) -> Vec<f32> {
        let sums = self.column_sums(|row, sums| sums.iter_mut().zip(self.row(row)).for_each(|(sum, x)| *sum += x));
        sums.iter().map(|sum| (sum / self.rows.max(1) as f64) as f32).collect()
    }

    /// The totals, one per column, of what `add` contributes for each row.
    pub(crate) fn column_sums(&self, add: impl Fn(usize, &mut [f32]) + Sync) -> Vec<f64> {
        let block = |rows: std::ops::Range<usize>| {
            let mut sums = vec![0.0; self.width];
            rows.for_each(|row| add(row, &mut sums));
            sums.into_iter().map(f64::from).collect()
        };
        parallel::reduce_blocks(self.rows, BLOCK, block, parallel::add)
    }

    #[inline]
    pub(crate) fn stride(&self) -> usize {
        self.width.next_multiple_of(LANES)
    }

    /// The lines of some rows.
    fn part(&self, rows: &std::ops::Range<usize>) -> &[Line] {
        let lines = self.stride() / LANES;
        &self.lines[rows.start * lines..rows.end * lines]
    }

    /// `selfᵀ other`, for tables with the same rows.
    pub(crate) fn cross(&self, other: &Self) -> nalgebra::DMatrix<f64> {
        let block = |rows: std::ops::Range<usize>| {
            let (left, right) = (self.part(&rows), other.part(&rows));
            narrow::cross((left, self.width), (right, other.width)).into_iter().map(f64::from).collect()
        };
        let sums: Vec<f64> = parallel::reduce_blocks(self.rows, BLOCK, block, parallel::add);
        nalgebra::DMatrix::from_fn(self.width, other.width, |i, j| sums[i * other.stride() + j])
    }

    /// The product with a matrix that has one row per column of this table.
    pub(crate) fn times(&self, matrix: &Self) -> Self {
        let (mut product, lines) = (Self::zeros(self.rows, matrix.width), matrix.stride() / LANES);
        parallel::map(product.lines.chunks_mut(BLOCK * lines).enumerate(), |(block, out)| {
            let rows = block * BLOCK..block * BLOCK + out.len() / lines;
            narrow::times((self.part(&rows), self.width), (&matrix.lines, matrix.width), out);
        });
        product
    }

    pub(crate) fn of_matrix(matrix: &nalgebra::DMatrix<f64>) -> Self {
        Self::from_rows(matrix.nrows(), matrix.ncols(), |row, values| {
            values.iter_mut().zip(matrix.row(row).iter()).for_each(|(value, &x)| *value = x as f32);
        })
    }
}

/// A table without its padding.
#[derive(Serialize, Deserialize)]
struct Saved {
    width: usize,
    #[serde(with = "packed")]
    values: Vec<f32>,
}

impl Serialize for Table {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut values = Vec::with_capacity(self.rows * self.width);
        (0..self.rows).for_each(|row| values.extend_from_slice(self.row(row)));
        Saved { width: self.width, values }.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Table {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Saved { width, values } = Saved::deserialize(deserializer)?;
        if !(1..=values.len()).contains(&width) || !values.len().is_multiple_of(width) {
            return Err(serde::de::Error::custom(Error::Damaged));
        }
        let rows = values.len() / width;
        if width.is_multiple_of(LANES) {
            // Nothing needs padding, and a copy would cost more than alignment gains.
            return Ok(Self { lines: Lines { values, start: 0 }, rows, width });
        }
        Ok(Self::from_rows(rows, width, |row, out| out.copy_from_slice(&values[row * width..][..width])))
    }
}
