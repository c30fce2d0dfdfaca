//! How much work the t mixtures may take.
//!
//! Their cost grows with the cube of the columns, so a wide enough table must do without them. To keep
//! the time of a fit smooth in the table's shape, the budget is a multiple of what the factors took, which
//! tapers as the table widens. Restarts are given up first, and with the last of them all priors of the pooled
//! covariance but one. Then go rows, and last the pooled covariance.

use crate::mixture::is_well_observed;
use crate::table::{Table, count_gaps};

/// The budget's greatest multiple of the factors' work, and its multiple where it ends.
const MOST: f64 = 8.0;
const LEAST: f64 = 1.7;
/// Work that is too little to be noticed, in vector operations.
const FREE: f64 = 4e7;
/// About how many passes over the rows the pooled covariance takes, or one restart.
const PASSES: f64 = 10.0;
/// The same for a pooled covariance in one lane.
const SINGLE_PASSES: f64 = 4.0;
/// Up to this many columns, the sixteen priors are kept for as long as any restart is.
const NARROW: usize = 48;
const MOST_RESTARTS: usize = 6;
/// Clusters need many more rows than columns, so each restart is earned by this many rows for each column.
const ROWS_PER_RESTART: f64 = 3.0;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Budget {
    /// The rows from which covariances are learned.
    pub rows: usize,
    pub restarts: usize,
    /// Whether the pooled covariance is fitted under sixteen priors. Otherwise it has one.
    pub every_lane: bool,
}

impl Budget {
    /// The budget for `table`, whose factors took `factor_work` vector operations, and whose held-out
    /// cells lie in `judged` rows. `None` if not even the pooled covariance is affordable.
    pub fn new(table: &Table, judged: usize, factor_work: f64) -> Option<Self> {
        let (rows, columns) = (table.rows() as f64, table.columns as f64);
        let gaps = |row: &[f32]| count_gaps(row) as f64;
        let unit = factor_work.max(FREE);
        let allowance = |least: f64| unit * MOST.min(LEAST * LEAST * unit / least);

        let per_row =
            table.iter_rows().map(gaps).map(|gaps| columns * (columns + gaps) + gaps.powi(3)).sum::<f64>() / rows;
        let cost =
            |learned: f64| (rows + 2.0 * judged as f64 + PASSES * learned) * per_row + PASSES * 4.0 * columns.powi(3);
        let affordable = (allowance(cost(rows.min(columns))) / cost(rows) - 1.0).round();
        if affordable >= 1.0 {
            let restarts = affordable.min(rows / (ROWS_PER_RESTART * columns) - 1.0) as usize;
            // A wide table keeps its last restarts at the cost of the other fifteen priors.
            let every_lane = affordable >= 3.0 || restarts == 0 || table.columns <= NARROW;
            return Some(Self { rows: table.rows(), restarts: restarts.min(MOST_RESTARTS), every_lane });
        }

        // Sixteen rows share each vector operation, but not the gathering of their gaps.
        let taken = Vec::from_iter(table.iter_rows().filter(|row| is_well_observed(row)).map(gaps));
        let one_row = |gaps: &f64| (3.0 * columns * columns + gaps.powi(3)) / 16.0 + 2.0 * gaps * gaps;
        let per_row = taken.iter().map(one_row).sum::<f64>() / rows;
        let fixed = (rows + 2.0 * judged as f64) * per_row + 4.0 * columns.powi(3);
        let least = fixed + SINGLE_PASSES * rows.min(2.0 * columns) * per_row;
        let learned = ((allowance(least) - fixed) / (SINGLE_PASSES * per_row)).ceil();
        (!taken.is_empty() && least <= allowance(least)).then_some(Self {
            rows: rows.min(learned) as usize,
            restarts: 0,
            every_lane: false,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn restarts_go_first_then_rows_and_then_the_whole() {
        let budget = |columns: usize| {
            let table = Table { columns, values: vec![0.0; 2000 * columns] };
            let found = Budget::new(&table, 1000, 1000.0 * table.values.len() as f64);
            found.map_or((0, false, 0), |own| (own.rows, own.every_lane, own.restarts))
        };
        let budgets = Vec::from_iter((1..40).map(|step| budget(20 * step)));
        assert_eq!((budgets[0], budgets[38]), ((2000, true, MOST_RESTARTS), (0, false, 0)));
        assert!(budgets.is_sorted_by(|a, b| a >= b) && budgets.contains(&(2000, false, 0)), "{budgets:?}");
        assert!(budgets.iter().any(|own| (1..2000).contains(&own.0)), "{budgets:?}");
    }
}
