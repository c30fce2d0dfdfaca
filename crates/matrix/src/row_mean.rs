//! The simplest imputer.

use crate::{Control, Error, Imputer, Matrix, Role, Trace};
use absentia_numeric::stats::mean;

absentia_numeric::validated! {
    /// Fills a gap with the mean of its row, and an empty row with the mean of the row means.
    #[derive(Debug, Clone, PartialEq)]
    pub struct RowMean {
        #[serde(with = "absentia_numeric::packed")]
        means: Vec<f64>,
        columns: usize,
        #[serde(skip)]
        trace: Trace,
    }
}

impl RowMean {
    /// Takes the row means of `table`.
    pub fn fit(table: &Matrix) -> Result<Self, Error> {
        let means = table.row_means();
        let overall = mean(means.iter().copied()).ok_or(Error::Empty)?;
        Ok(Self { means: or_else(means, overall), columns: table.columns(), trace: Trace::default() })
    }

    fn validate(&self) -> Result<(), Error> {
        if self.means.is_empty() || self.columns == 0 { Err(Error::Empty) } else { Ok(()) }
    }
}

fn or_else(means: Vec<f64>, fallback: f64) -> Vec<f64> {
    means.into_iter().map(|mean| if mean.is_nan() { fallback } else { mean }).collect()
}

impl Imputer for RowMean {
    fn shape(&self) -> (usize, usize) {
        (self.means.len(), self.columns)
    }

    fn trace(&self) -> &Trace {
        &self.trace
    }

    fn fill(&self, table: &Matrix, role: Role, control: &Control) -> Result<Matrix, Error> {
        role.check(self.shape(), table)?;
        control.check()?;
        let means = match role {
            Role::NewFeatures => &or_else(table.row_means(), mean(self.means.iter().copied()).ok_or(Error::Empty)?),
            Role::Fitted | Role::NewSamples => &self.means,
        };
        let mut filled = table.clone();
        for (row, &mean) in filled.values_mut().chunks_exact_mut(table.columns()).zip(means) {
            row.iter_mut().filter(|cell| cell.is_nan()).for_each(|cell| *cell = mean);
        }
        Ok(filled)
    }
}
