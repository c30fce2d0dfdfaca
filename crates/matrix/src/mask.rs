//! Seeded ways to hide observed cells, for choosing settings and for scoring imputers.
//!
//! A mask never hides the last observed cell of a row or a column.

use crate::Matrix;
use absentia_numeric::random::uniform_at;
use absentia_numeric::{special, stats};

/// A table with some more gaps, and what was in them.
#[derive(Debug, Clone)]
pub struct Masked {
    /// The table to fit on.
    pub table: Matrix,
    /// The position in [`Matrix::values`] and the true value of each hidden cell, in table order.
    pub hidden: Vec<(usize, f64)>,
}

/// Hides about `fraction` of the observed cells, whatever their values.
pub fn at_random(table: &Matrix, fraction: f64, seed: u64) -> Masked {
    let chosen = (0..table.values().len()).filter(|&at| uniform_at(seed, at as u64) < fraction);
    let mut order: Vec<(f64, usize)> = chosen.map(|at| (uniform_at(seed, at as u64), at)).collect();
    hide(table, &mut order)
}

/// Hides about `fraction` of the observed cells as a soft detection limit would: the chance of being
/// hidden falls along a logistic curve whose scale is a quarter of the table's standard deviation.
pub fn low_first(table: &Matrix, fraction: f64, seed: u64) -> Masked {
    let values = table.values();
    let spread =
        stats::mean_variance(values.iter().copied()).map_or(0.0, |(_, variance)| variance.sqrt());
    let signal = |at: usize| {
        values[at] + 0.25 * spread * special::logit(uniform_at(seed, at as u64).max(1e-12))
    };
    let limit =
        stats::quantile((0..values.len()).map(signal), fraction).unwrap_or(f64::NEG_INFINITY);
    let mut order: Vec<(f64, usize)> = (0..values.len())
        .map(|at| (signal(at), at))
        .filter(|cell| cell.0 < limit)
        .collect();
    hide(table, &mut order)
}

/// Hides the cells in order of their keys.
fn hide(table: &Matrix, order: &mut [(f64, usize)]) -> Masked {
    order.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
    let (mut in_row, mut in_column) = table.observed_counts();
    let mut masked = Masked {
        table: table.clone(),
        hidden: Vec::new(),
    };
    for &mut (_, at) in order {
        let (row, column, value) = (
            at / table.columns(),
            at % table.columns(),
            table.values()[at],
        );
        if !value.is_nan() && in_row[row] > 1 && in_column[column] > 1 {
            in_row[row] -= 1;
            in_column[column] -= 1;
            masked.table.values_mut()[at] = f64::NAN;
            masked.hidden.push((at, value));
        }
    }
    masked.hidden.sort_unstable_by_key(|&(at, _)| at);
    masked
}
