//! Noise by row and by column.

use absentia_numeric::stats::median;

/// Two-way noise: the variance of a cell is that of its row plus that of its column.
#[derive(Debug, Clone, PartialEq)]
pub struct Noise {
    /// The variance of each row.
    pub rows: Vec<f64>,
    /// The variance of each column.
    pub columns: Vec<f64>,
}

impl Noise {
    /// A row or column is flagged when its typical cell is this many times as noisy as the table's.
    pub const FLAG_RATIO: f64 = 3.0;

    /// For each row, the variance of its typical cell over that of the table's typical cell. Only sums
    /// of the two variances are identified, and this ratio depends on nothing else.
    pub fn row_ratios(&self) -> Vec<f64> {
        ratios(&self.rows, &self.columns)
    }

    /// [`row_ratios`](Self::row_ratios) for the columns.
    pub fn column_ratios(&self) -> Vec<f64> {
        ratios(&self.columns, &self.rows)
    }

    /// Which rows are noisy.
    pub fn flagged_rows(&self) -> Vec<bool> {
        self.row_ratios().iter().map(|&ratio| ratio > Self::FLAG_RATIO).collect()
    }

    /// Which columns are noisy.
    pub fn flagged_columns(&self) -> Vec<bool> {
        self.column_ratios().iter().map(|&ratio| ratio > Self::FLAG_RATIO).collect()
    }
}

fn ratios(own: &[f64], across: &[f64]) -> Vec<f64> {
    let [typical, across] = [own, across].map(|variances| median(variances.iter().copied()).unwrap_or(0.0));
    own.iter().map(|variance| (variance + across) / (typical + across).max(f64::MIN_POSITIVE)).collect()
}
