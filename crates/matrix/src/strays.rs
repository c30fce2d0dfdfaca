//! Stray cells, such as a 9999 typed for "missing".

use crate::Matrix;
use absentia_numeric::stats::{extremes, median, quantile};

/// A stray lies this many times the range of its feature's other values beyond them.
const RANGES: f64 = 10.0;
/// With fewer values than this, nothing can be called a stray.
const FEWEST_VALUES: usize = 3;

/// The least range that a feature is taken to have, in a table whose features are in one unit. It is that
/// of a typical feature, or more if a stray would otherwise lie where a real change could take it.
pub fn least_range(table: &Matrix) -> f64 {
    let rows = table.iter_rows().step_by(table.rows().div_ceil(500));
    let [low, high] = [0.01, 0.99].map(|p| quantile(rows.clone().filter_map(|row| median(row.iter().copied())), p));
    let levels = high.zip(low).map_or(0.0, |(high, low)| high - low);
    median(rows.map(range).filter(|&range| range > 0.0)).unwrap_or(0.0).max(levels / RANGES)
}

fn range(row: &[f64]) -> f64 {
    extremes(row.iter().copied()).map_or(0.0, |(low, high)| high - low)
}

/// The positions of the strays in `row`, a feature that is taken to range over at least `least_range`.
///
/// They are the few values that a wide gap cuts off from the rest, so a long tail has none.
pub fn find(row: &[f64], least_range: f64) -> Vec<usize> {
    if range(row) <= RANGES * least_range {
        return Vec::new();
    }
    let mut sorted: Vec<f64> = row.iter().copied().filter(|value| !value.is_nan()).collect();
    if sorted.len() < FEWEST_VALUES + if least_range > 0.0 { 0 } else { 5 } {
        return Vec::new();
    }
    sorted.sort_unstable_by(f64::total_cmp);
    let few = 1 + sorted.len() / 20;
    let (mut low, mut high) = (few, sorted.len() - 1 - few);
    loop {
        let reach = RANGES * least_range.max(sorted[high] - sorted[low]);
        if reach == 0.0 {
            return Vec::new();
        } else if sorted.get(high + 1).is_some_and(|next| next - sorted[high] <= reach) {
            high += 1;
        } else if low > 0 && sorted[low] - sorted[low - 1] <= reach {
            low -= 1;
        } else {
            return (0..row.len()).filter(|&at| row[at] < sorted[low] || row[at] > sorted[high]).collect();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cut_off_value_is_a_stray_and_a_group_or_a_long_tail_is_not() {
        assert_eq!(find(&[25.1, f64::NAN, 9999.0, 24.8, 25.3], 0.6), [2]);
        assert_eq!(find(&[1.0, 3.0, 2.0, -999.0, 2.5, 1.5, 2.2, 1.1], 0.0), [3]);
        assert_eq!(find(&[25.1, 24.8, 25.0, 45.0, 45.2, 44.9], 0.6), [0; 0]);
        assert_eq!(find(&Vec::from_iter((0..30).map(|power| 2f64.powi(power))), 0.0), [0; 0]);
        assert_eq!(find(&[0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0], 0.0), [0; 0]);
    }
}
