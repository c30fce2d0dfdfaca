//! The features by which the samples are judged.

use crate::Matrix;
use absentia_numeric::random::uniform_at;

/// The samples are judged on about this many features at most.
const MOST_FEATURES: usize = 2000;
/// Features with many gaps are left out only if this many others remain.
const ENOUGH_FEATURES: usize = 200;

/// A fixed sample of the half of the rows that has fewest gaps, where a detection limit distorts least.
pub(crate) fn best_observed(table: &Matrix) -> Vec<&[f64]> {
    let counts = table.observed_counts().0;
    let mut sorted: Vec<usize> = counts.iter().copied().filter(|&count| count > 1).collect();
    sorted.sort_unstable_by(|a, b| b.cmp(a));
    let least = sorted.get((sorted.len() / 2).max(ENOUGH_FEATURES)).map_or(2, |&count| count);
    let rows: Vec<&[f64]> =
        table.iter_rows().zip(counts).filter(|&(_, count)| count >= least).map(|row| row.0).collect();
    // Not every so many rows: a table may repeat a pattern, such as the three forms of a site.
    let share = MOST_FEATURES as f64 / rows.len() as f64;
    rows.into_iter().zip(0..).filter(|&(_, at)| uniform_at(0, at) < share).map(|(row, _)| row).collect()
}
