//! The table itself.

use crate::Error;
use absentia_numeric::parallel;
use absentia_numeric::stats::{mean, median};
use std::sync::Arc;

/// A row-major table with features in rows, samples in columns and NaN in its gaps. It has at least
/// one cell. Labels are optional, and may repeat.
#[derive(Debug, Clone)]
pub struct Matrix {
    rows: usize,
    columns: usize,
    values: Vec<f64>,
    row_labels: Option<Arc<[String]>>,
    column_labels: Option<Arc<[String]>>,
}

pub(crate) fn expect_count(what: &'static str, expected: usize, found: usize) -> Result<(), Error> {
    if expected == found { Ok(()) } else { Err(Error::Shape { what, expected, found }) }
}

fn label(labels: Option<&[String]>, index: usize) -> String {
    labels.map_or_else(|| (index + 1).to_string(), |labels| labels[index].clone())
}

impl Matrix {
    /// The largest size of a value, which keeps every sum of squares finite.
    pub const MAX_VALUE: f64 = 1e100;

    /// A gap where nothing was measured at all, so that it cannot hint at an undetected value. It is a
    /// NaN like any gap; [`is_unmeasured`](Self::is_unmeasured) tells it from the others.
    pub const UNMEASURED: f64 = f64::from_bits(f64::NAN.to_bits() | 0xab5e);

    /// Whether `value` is [`UNMEASURED`](Self::UNMEASURED).
    #[inline]
    pub fn is_unmeasured(value: f64) -> bool {
        value.to_bits() == Self::UNMEASURED.to_bits()
    }

    /// Whether `value` was looked for and not found: a NaN that is not [`UNMEASURED`](Self::UNMEASURED).
    #[inline]
    pub fn is_gap(value: f64) -> bool {
        value.is_nan() && !Self::is_unmeasured(value)
    }

    /// A table from its cells, row after row.
    pub fn new(rows: usize, columns: usize, values: Vec<f64>) -> Result<Self, Error> {
        expect_count("cells", rows.saturating_mul(columns), values.len())?;
        if values.is_empty() {
            return Err(Error::Empty);
        }
        let table = Self { rows, columns, values, row_labels: None, column_labels: None };
        table.reject(|_, value| value.abs() > Self::MAX_VALUE, "is infinite or beyond 1e100")?;
        Ok(table)
    }

    /// Fails with the first cell that is `bad`, given its row.
    pub(crate) fn reject(&self, bad: impl Fn(usize, f64) -> bool, problem: &'static str) -> Result<(), Error> {
        let first =
            |(row, cells): (usize, &[f64])| Some(row * self.columns + cells.iter().position(|&value| bad(row, value))?);
        let Some(at) = self.iter_rows().enumerate().find_map(first) else {
            return Ok(());
        };
        let (row, column) = (self.row_label(at / self.columns), self.column_label(at % self.columns));
        Err(Error::Cell { row, column, value: self.values[at], problem })
    }

    /// The same table with these labels.
    pub fn with_labels(mut self, rows: Option<Vec<String>>, columns: Option<Vec<String>>) -> Result<Self, Error> {
        expect_count("row labels", self.rows, rows.as_ref().map_or(self.rows, Vec::len))?;
        expect_count("column labels", self.columns, columns.as_ref().map_or(self.columns, Vec::len))?;
        (self.row_labels, self.column_labels) = (rows.map(Arc::from), columns.map(Arc::from));
        Ok(self)
    }

    /// The number of features.
    #[inline]
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The number of samples.
    #[inline]
    pub fn columns(&self) -> usize {
        self.columns
    }

    /// The cells, row after row.
    #[inline]
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    /// The cells, to be changed in place. Keep each one NaN or within [`MAX_VALUE`](Self::MAX_VALUE).
    #[inline]
    pub fn values_mut(&mut self) -> &mut [f64] {
        &mut self.values
    }

    /// The cells, without a copy.
    pub fn into_values(self) -> Vec<f64> {
        self.values
    }

    /// One row.
    #[inline]
    pub fn row(&self, row: usize) -> &[f64] {
        &self.values[row * self.columns..][..self.columns]
    }

    /// One column.
    pub fn column(&self, column: usize) -> impl Iterator<Item = f64> + Clone {
        self.values[column..].iter().copied().step_by(self.columns)
    }

    /// The rows in order.
    pub fn iter_rows(&self) -> std::slice::ChunksExact<'_, f64> {
        self.values.chunks_exact(self.columns)
    }

    /// The features' labels, if there are any.
    pub fn row_labels(&self) -> Option<&[String]> {
        self.row_labels.as_deref()
    }

    /// The samples' labels, if there are any.
    pub fn column_labels(&self) -> Option<&[String]> {
        self.column_labels.as_deref()
    }

    /// A row's label, or else its number from 1.
    pub fn row_label(&self, row: usize) -> String {
        label(self.row_labels(), row)
    }

    /// A column's label, or else its number from 1.
    pub fn column_label(&self, column: usize) -> String {
        label(self.column_labels(), column)
    }

    /// The number of gaps.
    pub fn missing(&self) -> usize {
        self.values.iter().filter(|value| value.is_nan()).count()
    }

    /// How many cells are observed in each row, and in each column.
    pub fn observed_counts(&self) -> (Vec<usize>, Vec<usize>) {
        let mut columns = vec![0; self.columns];
        let rows = self.iter_rows().map(|row| {
            columns.iter_mut().zip(row).for_each(|(count, value)| *count += usize::from(!value.is_nan()));
            row.iter().filter(|value| !value.is_nan()).count()
        });
        (rows.collect(), columns)
    }

    /// The mean of each row's observed cells; NaN where there is none.
    pub fn row_means(&self) -> Vec<f64> {
        parallel::map_each(self.rows, self.band(), |row| mean(self.row(row).iter().copied()).unwrap_or(f64::NAN))
    }

    /// How far each sample lies above the means of the features: the median over up to 400 of them.
    pub fn sample_offsets(&self) -> Vec<f64> {
        let rows = self.iter_rows().step_by(self.rows().div_ceil(400));
        let rows = Vec::from_iter(rows.filter_map(|row| Some((row, mean(row.iter().copied())?))));
        let offset = |sample: usize| median(rows.iter().map(|(row, mean)| row[sample] - mean)).unwrap_or(0.0);
        (0..self.columns()).map(offset).collect()
    }

    /// A table of the same shape and labels, with `change` applied to every cell.
    #[must_use]
    pub fn map(&self, change: impl Fn(f64) -> f64 + Sync) -> Self {
        let mut changed = self.clone();
        changed.change_rows(|_, cells| cells.iter_mut().for_each(|cell| *cell = change(*cell)));
        changed
    }

    /// Lets `change` work on each row, given its index, in parallel. Keep each cell NaN or within
    /// [`MAX_VALUE`](Self::MAX_VALUE).
    pub fn change_rows(&mut self, change: impl Fn(usize, &mut [f64]) + Sync) {
        let (band, columns) = (self.band(), self.columns);
        parallel::map(self.values.chunks_mut(band * columns).enumerate(), |(at, cells)| {
            cells.chunks_exact_mut(columns).zip(at * band..).for_each(|(cells, row)| change(row, cells));
        });
    }

    /// The rows that one thread takes at a time.
    fn band(&self) -> usize {
        4096usize.div_ceil(self.columns)
    }

    /// The transpose, labels included.
    #[must_use]
    pub fn transposed(&self) -> Self {
        const BAND: usize = 16;
        let mut values = vec![0.0; self.values.len()];
        parallel::map(values.chunks_mut(BAND * self.rows).enumerate(), |(band, out)| {
            for (row, cells) in self.iter_rows().enumerate() {
                for (offset, &value) in cells[band * BAND..].iter().take(BAND).enumerate() {
                    out[offset * self.rows + row] = value;
                }
            }
        });
        let (row_labels, column_labels) = (self.column_labels.clone(), self.row_labels.clone());
        Self { rows: self.columns, columns: self.rows, values, row_labels, column_labels }
    }

    /// A table without labels of the given rows and columns, in that order. `None`, like an index
    /// beyond the table, gives a row or column that is [`UNMEASURED`](Self::UNMEASURED).
    pub fn select(&self, rows: &[Option<usize>], columns: &[Option<usize>]) -> Result<Self, Error> {
        let mut values = Vec::with_capacity(rows.len() * columns.len());
        for row in rows {
            let cells = row.filter(|&row| row < self.rows).map_or(&[][..], |row| self.row(row));
            values.extend(
                columns
                    .iter()
                    .map(|column| column.and_then(|column| cells.get(column).copied()).unwrap_or(Self::UNMEASURED)),
            );
        }
        Self::new(rows.len(), columns.len(), values)
    }
}
