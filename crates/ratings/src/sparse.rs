//! Compressed sparse rows.

use crate::Error;
use crate::scale::MAX_VALUE;
use absentia_numeric::parallel;
use std::collections::BTreeMap;
use std::ops::Range;

/// One user's ratings by item, or one item's by user. The indices rise strictly.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Row<'a> {
    /// Who or what was rated.
    pub indices: &'a [u32],
    /// The ratings, in the same order.
    pub values: &'a [f32],
}

impl<'a> Row<'a> {
    /// The number of ratings.
    #[inline]
    pub fn len(&self) -> usize {
        self.indices.len()
    }

    /// Whether there are none.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.indices.is_empty()
    }

    /// Each index with its rating.
    #[inline]
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (u32, f32)> + Clone + use<'a> {
        self.indices.iter().copied().zip(self.values.iter().copied())
    }

    /// Calls `read` with the entries that a model of `count` items can use: those of a known index and
    /// a usable value, in rising order, and of a repeated index the last.
    pub fn usable<T>(&self, count: usize, read: impl FnOnce(Row<'_>) -> T) -> T {
        let is_usable = |&(index, value): &(u32, f32)| (index as usize) < count && f64::from(value.abs()) <= MAX_VALUE;
        let is_tidy = self.indices.len() == self.values.len() && self.indices.is_sorted_by(|a, b| a < b);
        if is_tidy && self.iter().all(|entry| is_usable(&entry)) {
            return read(*self);
        }
        let entries: BTreeMap<u32, f32> = self.iter().filter(is_usable).collect();
        let (indices, values): (Vec<u32>, Vec<f32>) = entries.into_iter().unzip();
        read(Row { indices: &indices, values: &values })
    }

    /// The rating at `index`, if there is one.
    pub fn get(&self, index: u32) -> Option<f32> {
        self.indices.binary_search(&index).ok().map(|at| self.values[at])
    }
}

/// A sparse matrix in compressed rows, at eight bytes an entry.
#[derive(Debug, Clone, PartialEq)]
pub struct Sparse {
    pub(crate) columns: usize,
    pub(crate) offsets: Vec<u32>,
    pub(crate) indices: Vec<u32>,
    pub(crate) values: Vec<f32>,
}

impl Sparse {
    /// Checks and wraps compressed rows: `offsets` has one more entry than there are rows.
    pub fn new(columns: usize, offsets: Vec<u32>, indices: Vec<u32>, values: Vec<f32>) -> Result<Self, Error> {
        let spans = offsets.first() == Some(&0) && offsets.last().map(|&end| end as usize) == Some(indices.len());
        if !spans || !offsets.is_sorted() || values.len() != indices.len() {
            return Err(Error::Inconsistent("the row offsets do not span the entries"));
        }
        let sparse = Self { columns, offsets, indices, values };
        let sound = |row: Row<'_>| {
            let rising = row.indices.windows(2).fold(true, |rising, pair| rising & (pair[0] < pair[1]));
            rising && row.indices.last().is_none_or(|&last| (last as usize) < columns)
        };
        if !sparse.iter().all(sound) {
            return Err(Error::Inconsistent("a row's indices are out of order or out of range"));
        }
        Ok(sparse)
    }

    /// The number of rows.
    #[inline]
    pub fn rows(&self) -> usize {
        self.offsets.len() - 1
    }

    /// The number of columns.
    #[inline]
    pub fn columns(&self) -> usize {
        self.columns
    }

    /// Where a row lies in [`indices`](Self::indices) and [`values`](Self::values).
    #[inline]
    pub fn span(&self, row: usize) -> Range<usize> {
        self.offsets[row] as usize..self.offsets[row + 1] as usize
    }

    /// One row.
    #[inline]
    pub fn row(&self, row: usize) -> Row<'_> {
        Row { indices: &self.indices[self.span(row)], values: &self.values[self.span(row)] }
    }

    /// The rows in order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Row<'_>> + Clone {
        (0..self.rows()).map(|row| self.row(row))
    }

    /// Where each row starts, and last where the entries end.
    pub fn offsets(&self) -> &[u32] {
        &self.offsets
    }

    /// The column of every entry, row after row.
    pub fn indices(&self) -> &[u32] {
        &self.indices
    }

    /// The value of every entry, row after row.
    pub fn values(&self) -> &[f32] {
        &self.values
    }

    /// The transpose.
    #[must_use]
    pub fn transposed(&self) -> Self {
        let offsets = offsets_of(&self.indices, self.columns);
        let (indices, values) = parallel::join(
            || self.scatter(&offsets, |row, _| row as u32),
            || self.scatter(&offsets, |_, at| self.values[at]),
        );
        Self { columns: self.rows(), offsets, indices, values }
    }

    /// The transpose of the entries to which `change` gives a value. It is told the row, the column and the old value.
    #[must_use]
    pub fn transposed_with(&self, change: impl Fn(usize, u32, f32) -> Option<f32>) -> Self {
        let mut kept = Self { columns: self.columns, offsets: vec![0], indices: Vec::new(), values: Vec::new() };
        for (number, row) in self.iter().enumerate() {
            for (column, value) in row.iter() {
                if let Some(value) = change(number, column, value) {
                    kept.indices.push(column);
                    kept.values.push(value);
                }
            }
            kept.offsets.push(kept.indices.len() as u32);
        }
        kept.transposed()
    }

    /// Reorders one value per entry, such as a weight, into the order of the transpose.
    pub fn transpose_entries<T: Copy + Default>(&self, entries: &[T]) -> Vec<T> {
        self.scatter(&offsets_of(&self.indices, self.columns), |_, at| entries[at])
    }

    fn scatter<T: Copy + Default>(&self, offsets: &[u32], entry: impl Fn(usize, usize) -> T) -> Vec<T> {
        let mut next = offsets.to_vec();
        let mut out = vec![T::default(); self.indices.len()];
        for row in 0..self.rows() {
            for at in self.span(row) {
                let slot = &mut next[self.indices[at] as usize];
                out[*slot as usize] = entry(row, at);
                *slot += 1;
            }
        }
        out
    }
}

/// The offsets of a counting sort of `keys`, all of which are below `count`.
pub(crate) fn offsets_of(keys: &[u32], count: usize) -> Vec<u32> {
    let mut offsets = vec![0u32; count + 1];
    for &key in keys {
        offsets[key as usize + 1] += 1;
    }
    for key in 0..count {
        offsets[key + 1] += offsets[key];
    }
    offsets
}
