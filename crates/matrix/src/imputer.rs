//! What an imputer can be asked.

use crate::matrix::expect_count;
use crate::{Control, Error, Matrix, Noise, Trace};

/// How a table relates to the one that a model was fitted on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// It is that table.
    Fitted,
    /// It has the same rows, in the same order, and new columns. Each is filled on its own.
    NewSamples,
    /// It has the same columns, in the same order, and new rows. Each is filled on its own.
    NewFeatures,
}

impl Role {
    /// Checks that `table` can play this role for a model fitted on `shape`, as (rows, columns).
    pub fn check(self, shape: (usize, usize), table: &Matrix) -> Result<(), Error> {
        if self != Self::NewFeatures {
            expect_count("rows", shape.0, table.rows())?;
        }
        if self != Self::NewSamples {
            expect_count("columns", shape.1, table.columns())?;
        }
        Ok(())
    }
}

/// A fitted model of a table. It goes by position, and on the scale that it is given.
///
/// Every result keeps the labels and the observed cells of its input, and is finite everywhere, in an
/// empty row or column too.
pub trait Imputer: Send + Sync {
    /// The rows and columns of the table that it was fitted on.
    fn shape(&self) -> (usize, usize);

    /// The course of its fit.
    fn trace(&self) -> &Trace;

    /// `table` with the best estimate in each gap.
    fn fill(&self, table: &Matrix, role: Role, control: &Control) -> Result<Matrix, Error>;

    /// What [`fill`](Self::fill) gives, and the standard error of each cell: 0 where it was observed.
    fn fill_with_errors(&self, _table: &Matrix, _role: Role, _control: &Control) -> Result<(Matrix, Matrix), Error> {
        Err(Error::Unsupported("standard errors"))
    }

    /// `table` with its gaps drawn jointly from their predictive distribution, for multiple imputation.
    fn draw(&self, _table: &Matrix, _role: Role, _seed: u64, _control: &Control) -> Result<Matrix, Error> {
        Err(Error::Unsupported("draws"))
    }

    /// The noise variances of the fitted table, if the method estimates them.
    fn noise(&self) -> Option<Noise> {
        None
    }
}
