//! A [`Matrix`] under the standard traits: indexing, equality, and conversion to and from nalgebra.

use crate::{Error, Matrix};
use nalgebra::DMatrix;
use std::ops::{Index, IndexMut};

/// The cell at (row, column). It panics beyond the table, as a slice does.
impl Index<(usize, usize)> for Matrix {
    type Output = f64;

    #[inline]
    fn index(&self, (row, column): (usize, usize)) -> &f64 {
        &self.row(row)[column]
    }
}

/// Keep the cell NaN or within [`Matrix::MAX_VALUE`].
impl IndexMut<(usize, usize)> for Matrix {
    #[inline]
    fn index_mut(&mut self, (row, column): (usize, usize)) -> &mut f64 {
        let columns = self.columns();
        &mut self.values_mut()[row * columns..][..columns][column]
    }
}

/// Tables are equal when their shapes, labels, gaps and observed cells are.
impl PartialEq for Matrix {
    fn eq(&self, other: &Self) -> bool {
        self.columns() == other.columns()
            && self.rows() == other.rows()
            && (self.row_labels(), self.column_labels()) == (other.row_labels(), other.column_labels())
            && self.values().iter().zip(other.values()).all(|(a, b)| a == b || (a.is_nan() && b.is_nan()))
    }
}

/// NaN is a gap.
impl TryFrom<&DMatrix<f64>> for Matrix {
    type Error = Error;

    fn try_from(table: &DMatrix<f64>) -> Result<Self, Error> {
        Self::new(table.nrows(), table.ncols(), table.transpose().data.into())
    }
}

impl TryFrom<DMatrix<f64>> for Matrix {
    type Error = Error;

    fn try_from(table: DMatrix<f64>) -> Result<Self, Error> {
        Self::try_from(&table)
    }
}

/// The labels are dropped.
impl From<&Matrix> for DMatrix<f64> {
    fn from(table: &Matrix) -> Self {
        Self::from_row_slice(table.rows(), table.columns(), table.values())
    }
}

impl From<Matrix> for DMatrix<f64> {
    fn from(table: Matrix) -> Self {
        Self::from(&table)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_table_with_a_gap_survives_nalgebra() {
        let mut table = Matrix::new(2, 3, vec![1.0, 2.0, 3.0, 4.0, 5.0, 6.0]).unwrap();
        table[(1, 0)] = f64::NAN;
        let dense = DMatrix::from(&table);
        assert_eq!((dense[(0, 2)], table[(0, 2)], dense[(1, 1)]), (3.0, 3.0, 5.0));
        assert_eq!(Matrix::try_from(dense).unwrap(), table);
        assert_ne!(table, table.transposed());
        assert_ne!(table, table.map(|value| value.max(0.0)));
    }
}
