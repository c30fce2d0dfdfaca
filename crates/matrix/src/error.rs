//! What can be wrong with a table.

/// Why a table could not be built or filled.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// There is no row, no column or no observed value.
    #[error("the table has no observed values")]
    Empty,
    /// A count does not match the table's or the model's shape.
    #[error("expected {expected} {what}, found {found}")]
    Shape {
        /// What was counted.
        what: &'static str,
        /// How many there should be.
        expected: usize,
        /// How many there are.
        found: usize,
    },
    /// A cell's value cannot be used.
    #[error("row {row}, column {column}: {value:?} {problem}")]
    Cell {
        /// The row's label, or its number from 1.
        row: String,
        /// The column's label, or its number from 1.
        column: String,
        /// The value.
        value: f64,
        /// What is wrong with it.
        problem: &'static str,
    },
    /// The method cannot give what was asked for.
    #[error("this method gives no {0}")]
    Unsupported(&'static str),
    /// The work was cancelled.
    #[error(transparent)]
    Cancelled(#[from] absentia_numeric::Cancelled),
}
