//! Seeded ways to hide observed cells, for choosing settings and for scoring imputers.
//!
//! A mask never hides the last observed cell of a row or a column.

use crate::{Factor, Matrix};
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

/// Each observed cell's own uniform number, with its position. The numbers follow the count of
/// observed cells, so that masking a masked table with the same seed hides other cells.
fn lots(table: &Matrix, seed: u64) -> impl Iterator<Item = (f64, usize)> + Clone {
    let observed = (0..table.values().len()).filter(|&at| !table.values()[at].is_nan());
    observed.zip(0..).map(move |(at, count)| (uniform_at(seed, count), at))
}

/// Hides about `fraction` of the observed cells, whatever their values.
pub fn at_random(table: &Matrix, fraction: f64, seed: u64) -> Masked {
    hide(table, lots(table, seed), fraction)
}

/// Hides about `fraction` of the observed cells as a soft detection limit would: the chance of being
/// hidden falls along a logistic curve whose scale is a quarter of the table's standard deviation.
pub fn low_first(table: &Matrix, fraction: f64, seed: u64) -> Masked {
    let values = table.values();
    let spread = stats::mean_variance(values.iter().copied()).map_or(0.0, |(_, variance)| variance.sqrt());
    let signal = |(lot, at): (f64, usize)| (values[at] + 0.25 * spread * special::logit(lot.max(1e-12)), at);
    let signals = lots(table, seed).map(signal);
    let limit = stats::quantile(signals.clone().map(|cell| cell.0), fraction);
    hide(table, signals, limit.unwrap_or(f64::NEG_INFINITY))
}

/// Hides about `fraction` of the observed cells, a whole batch of a feature at a time. A feature keeps
/// at least one of its batches.
pub fn whole_batches(table: &Matrix, batches: &Factor, fraction: f64, seed: u64) -> Masked {
    let (members, mut cells) = (batches.members(), Vec::new());
    for (row, values) in table.iter_rows().enumerate() {
        let seen = |sample: &&usize| values.get(**sample).is_some_and(|value| !value.is_nan());
        let present = members.iter().enumerate().filter(|batch| batch.1.iter().any(|sample| seen(&sample)));
        let mut lots =
            Vec::from_iter(present.map(|(batch, own)| (uniform_at(seed, (row * members.len() + batch) as u64), own)));
        lots.sort_by(|a, b| a.0.total_cmp(&b.0));
        lots.pop();
        for (lot, samples) in lots {
            cells.extend(samples.iter().filter(seen).map(|sample| (lot, row * table.columns() + sample)));
        }
    }
    hide(table, cells.into_iter(), fraction)
}

/// Hides the cells whose key is below `limit`, lowest first.
fn hide(table: &Matrix, cells: impl Iterator<Item = (f64, usize)>, limit: f64) -> Masked {
    let mut order: Vec<(f64, usize)> = cells.filter(|cell| cell.0 < limit).collect();
    order.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
    let (mut in_row, mut in_column) = table.observed_counts();
    let mut masked = Masked { table: table.clone(), hidden: Vec::new() };
    for (_, at) in order {
        let (row, column, value) = (at / table.columns(), at % table.columns(), table.values()[at]);
        if in_row[row] > 1 && in_column[column] > 1 {
            in_row[row] -= 1;
            in_column[column] -= 1;
            masked.table.values_mut()[at] = f64::NAN;
            masked.hidden.push((at, value));
        }
    }
    masked.hidden.sort_unstable_by_key(|&(at, _)| at);
    masked
}
