//! A fitted model.

use crate::lines::Lines;
use crate::settings::MAX_RANK;
use crate::{Control, Error, Imputer, Matrix, Method, Noise, Role, Trace};
use crate::{fold_in, noise};
use nalgebra::{DMatrix, DVector};

absentia_numeric::validated! {
    /// A low-rank model of a table, fitted by one of the paper's five [`Method`]s.
    ///
    /// A cell's estimate is its row's offset, plus its column's offset, plus the inner product of their
    /// factors. Gaps are filled through [`Imputer`], in new rows and columns too.
    #[derive(Debug, Clone, PartialEq)]
    pub struct TwoWay {
        pub(crate) method: Method,
        pub(crate) rank: usize,
        /// The rows and columns describe (value − level) / scale.
        pub(crate) level: f64,
        pub(crate) scale: f64,
        pub(crate) rows: Lines,
        pub(crate) columns: Lines,
        pub(crate) trace: Trace,
    }
}

impl TwoWay {
    /// The method that was fitted.
    pub fn method(&self) -> Method {
        self.method
    }

    /// The number of factors, given or chosen.
    pub fn rank(&self) -> usize {
        self.rank
    }

    /// Whether rows and columns have offsets.
    pub fn has_mean(&self) -> bool {
        self.rows.width() > self.rank
    }

    /// U, with a row for each row of the table. Only U Vᵀ is identified.
    pub fn row_factors(&self) -> DMatrix<f64> {
        self.rows.matrix(self.rank, self.scale)
    }

    /// V, with a row for each column of the table.
    pub fn column_factors(&self) -> DMatrix<f64> {
        self.columns.matrix(self.rank, 1.0)
    }

    /// The mean of each row (μ in equation 2); zeros without a mean.
    pub fn row_offsets(&self) -> DVector<f64> {
        self.offsets(&self.rows).add_scalar(self.level)
    }

    /// How far each column lies above the rows' means; zeros without a mean.
    pub fn column_offsets(&self) -> DVector<f64> {
        self.offsets(&self.columns)
    }

    fn offsets(&self, lines: &Lines) -> DVector<f64> {
        let slot = lines.offset_slot(self.rank);
        let offset = |line, _| slot.map_or(0.0, |slot| self.scale * lines.line(line)[slot]);
        DVector::from_fn(lines.count(), offset)
    }

    /// The estimate of every cell, observed or not.
    pub fn reconstruction(&self) -> DMatrix<f64> {
        let (rows, columns) = self.shape();
        DMatrix::from_fn(rows, columns, |row, column| self.estimate(row, column))
    }

    pub(crate) fn estimate(&self, row: usize, column: usize) -> f64 {
        self.predict(self.rows.line(row), self.columns.line(column))
    }

    /// The value where two lines with these factors cross.
    fn predict(&self, one: &[f64], other: &[f64]) -> f64 {
        let product: f64 = one.iter().zip(other).map(|(a, b)| a * b).sum();
        let value = self.level + self.scale * product;
        let value = if value.is_nan() { self.level } else { value };
        value.clamp(-Matrix::MAX_VALUE, Matrix::MAX_VALUE)
    }

    /// Fills each row of `table` from the factors that `factors` gives it and those of `across`.
    fn fill_rows(
        &self,
        mut table: Matrix,
        across: &Lines,
        control: &Control,
        factors: impl Fn(usize, &[f64]) -> Vec<f64> + Sync,
    ) -> Result<Matrix, absentia_matrix::Error> {
        table.change_rows(|row, cells| {
            if control.check().is_ok() && cells.iter().any(|cell| cell.is_nan()) {
                let factors = factors(row, cells);
                for (line, cell) in cells.iter_mut().enumerate().filter(|(_, c)| c.is_nan()) {
                    *cell = self.predict(&factors, across.line(line));
                }
            }
        });
        control.check()?;
        Ok(table)
    }

    fn validate(&self) -> Result<(), Error> {
        let width = self.rows.width();
        let valid = (1..=MAX_RANK).contains(&self.rank)
            && [self.rank, self.rank + 2].contains(&width)
            && self.rows.is_valid(width)
            && self.columns.is_valid(width)
            && self.level.is_finite()
            && (self.scale > 0.0 && self.scale.is_finite());
        valid.then_some(()).ok_or(Error::Damaged)
    }
}

impl Imputer for TwoWay {
    fn shape(&self) -> (usize, usize) {
        (self.rows.count(), self.columns.count())
    }

    /// The objective per observed cell of the scaled table; for the SVD, its mean squared residual.
    fn trace(&self) -> &Trace {
        &self.trace
    }

    fn fill(&self, table: &Matrix, role: Role, control: &Control) -> Result<Matrix, absentia_matrix::Error> {
        role.check(self.shape(), table)?;
        let (rows, columns) = (&self.rows, &self.columns);
        let fill_new = |table, like, across| {
            let factors = |_, cells: &[f64]| fold_in::factors(self, like, across, cells);
            self.fill_rows(table, across, control, factors)
        };
        match role {
            Role::Fitted => self.fill_rows(table.clone(), columns, control, |row, _| rows.line(row).to_vec()),
            Role::NewFeatures => fill_new(table.clone(), rows, columns),
            Role::NewSamples => Ok(fill_new(table.transposed(), columns, rows)?.transposed()),
        }
    }

    /// Only the sums of a row's and a column's variance are identified. They are reported with the
    /// quietest column at zero, except under FAc, whose rows have none. The SVD has no noise model.
    fn noise(&self) -> Option<Noise> {
        noise::report(self)
    }
}
