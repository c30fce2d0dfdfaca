//! How much work the t mixtures may take.
//!
//! Their cost grows with the cube of the columns, so a wide enough table must do without them. To keep
//! the time of a fit smooth in the table's shape, the budget is a multiple of what the factors took, which
//! tapers as that point nears: first restarts are given up, then rows, and last the pooled covariance.

use crate::table::{Table, count_gaps};

/// The budget's greatest multiple of the factors' work, and its multiple where it ends.
const MOST: f64 = 8.0;
const LEAST: f64 = 1.7;
/// Work that is too little to be noticed, in vector operations.
const FREE: f64 = 4e7;
/// About how many passes over the rows the pooled covariance takes, or one restart.
const PASSES: f64 = 10.0;
const MOST_RESTARTS: usize = 6;
/// Clusters need many more rows than columns, so each restart is earned by this many rows for each column.
const ROWS_PER_RESTART: f64 = 3.0;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Budget {
    /// The rows from which covariances are learned.
    pub rows: usize,
    pub restarts: usize,
}

impl Budget {
    /// The budget for `table`, whose factors took `factor_work` vector operations, and whose held-out
    /// cells lie in `judged` rows. `None` if not even the pooled covariance is affordable.
    pub fn new(table: &Table, judged: usize, factor_work: f64) -> Option<Self> {
        let (rows, columns) = (table.rows() as f64, table.columns as f64);
        let one_row = |gaps: f64| columns * (columns + gaps) + gaps.powi(3);
        let per_row = table.iter_rows().map(|row| one_row(count_gaps(row) as f64)).sum::<f64>() / rows;
        let fixed = (rows + 2.0 * judged as f64) * per_row + PASSES * 4.0 * columns.powi(3);
        let cost = |rows: f64| fixed + PASSES * rows * per_row;
        let (unit, least) = (factor_work.max(FREE), cost(rows.min(columns)));
        let allowed = unit * MOST.min(LEAST * LEAST * unit / least);
        (least <= allowed).then(|| Self {
            rows: rows.min(((allowed - fixed) / (PASSES * per_row)).ceil()) as usize,
            restarts: ((allowed / cost(rows) - 1.0).round().min(rows / (ROWS_PER_RESTART * columns) - 1.0) as usize)
                .min(MOST_RESTARTS),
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
            Budget::new(&table, 1000, 1000.0 * table.values.len() as f64).map_or((0, 0), |own| (own.rows, own.restarts))
        };
        let budgets = Vec::from_iter((2..40).map(|tens| budget(10 * tens)));
        assert_eq!((budgets[0], budgets[37]), ((2000, MOST_RESTARTS), (0, 0)));
        assert!(
            budgets.is_sorted_by(|a, b| a >= b) && budgets.iter().any(|own| (1..2000).contains(&own.0)),
            "{budgets:?}"
        );
    }
}
