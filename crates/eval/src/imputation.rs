//! How well an imputer recovers hidden cells.

use crate::bootstrap::Measure;
use absentia_matrix::Matrix;
use absentia_numeric::special::Z_95;
use absentia_numeric::stats::mean_variance;

/// An imputer's errors, by row.
#[derive(Debug, Clone, PartialEq)]
pub struct Recovery {
    /// The root mean squared error over the standard deviation of the true values (Sodebayashi et al.,
    /// section 3).
    pub error: Measure,
    /// The mean of estimate minus truth.
    pub bias: Measure,
    /// The share of true values within 1.96 standard errors, if there are standard errors.
    pub coverage: Measure,
}

impl Recovery {
    /// The NRMSE; `None` if the true values do not vary.
    pub fn nrmse(&self) -> Option<f64> {
        self.error.value()
    }
}

/// Scores `filled` on the `hidden` cells, each a position in [`Matrix::values`] with its true value,
/// in table order. Positions beyond the table are left out.
pub fn score(filled: &Matrix, standard_errors: Option<&Matrix>, hidden: &[(usize, f64)]) -> Recovery {
    let variance = mean_variance(hidden.iter().map(|cell| cell.1)).map_or(0.0, |(_, variance)| variance);
    let by_row = |term: &dyn Fn(usize, f64) -> Option<f64>| -> Measure {
        let rows = hidden.chunk_by(|a, b| a.0 / filled.columns() == b.0 / filled.columns());
        let total = |row: &[(usize, f64)]| {
            let terms = row.iter().filter_map(|&(at, truth)| term(at, filled.values().get(at)? - truth));
            terms.fold((0.0, 0.0), |(sum, count), term| (sum + term, count + 1.0))
        };
        rows.map(total).collect()
    };
    Recovery {
        error: by_row(&|_, miss| Some(miss * miss)).divided_by(variance).root(),
        bias: by_row(&|_, miss| Some(miss)),
        coverage: by_row(&|at, miss| Some(f64::from(miss.abs() <= Z_95 * standard_errors?.values().get(at)?))),
    }
}

/// The cells that are missing in `input` and known in `truth`, ready for [`score`].
pub fn hidden_cells(input: &Matrix, truth: &Matrix) -> Vec<(usize, f64)> {
    let cells = input.values().iter().zip(truth.values()).enumerate();
    cells.filter(|(_, (given, truth))| given.is_nan() && !truth.is_nan()).map(|(at, (_, &truth))| (at, truth)).collect()
}
