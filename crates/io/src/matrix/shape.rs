//! What the values of a column are like, from a few hundred of its rows, and whether two columns hold the same kind.

use super::scan::Cells;

const ROWS: usize = 200;
/// Fewer values say nothing about a column's range, and fewer pairs nothing about its correlation.
const FEWEST_VALUES: usize = 8;
const FEWEST_PAIRS: usize = 30;

/// Some of one column's values. Zeros count as gaps, since they may well be.
pub(super) struct Shape {
    values: Vec<f64>,
    /// The first and the last decile.
    low: f64,
    high: f64,
    least: f64,
}

fn quantile(sorted: &[f64], share: f64) -> f64 {
    sorted[((sorted.len() - 1) as f64 * share).round() as usize]
}

fn sorted(values: impl Iterator<Item = f64>) -> Vec<f64> {
    let mut values = Vec::from_iter(values.filter(|value| !value.is_nan()));
    values.sort_unstable_by(f64::total_cmp);
    values
}

impl Shape {
    /// `None` if the column at `position` among the cells has too few values.
    pub fn of(cells: &Cells, position: usize) -> Option<Self> {
        let width = cells.profiles.len();
        let step = (cells.values.len() / width).div_ceil(ROWS) * width;
        let values = cells.values[position..].iter().step_by(step);
        Self::new(values.map(|&value| if value == 0.0 { f64::NAN } else { value }).collect())
    }

    fn new(values: Vec<f64>) -> Option<Self> {
        let sorted = sorted(values.iter().copied());
        let at = |share| quantile(&sorted, share);
        (sorted.len() >= FEWEST_VALUES).then(|| Self { low: at(0.1), high: at(0.9), least: at(0.0), values })
    }

    /// The typical column: in each row the median of those columns whose size is near the median size.
    pub fn typical(shapes: &[&Self]) -> Option<Self> {
        const MOST: usize = 9;
        let middle = *sorted(shapes.iter().map(|shape| shape.size())).get(shapes.len() / 2)?;
        let near = shapes.iter().filter(|shape| (0.1..10.0).contains(&(shape.size() / middle)));
        let near = Vec::from_iter(near.step_by(shapes.len().div_ceil(MOST)));
        let median = |row: usize| {
            let values = sorted(near.iter().map(|shape| shape.values[row]));
            values.get(values.len() / 2).copied().unwrap_or(f64::NAN)
        };
        Self::new((0..shapes[0].values.len()).map(median).collect())
    }

    fn size(&self) -> f64 {
        self.low.abs().max(self.high.abs())
    }

    /// How many times larger or smaller than `other` this is, if their ranges do not even overlap; otherwise 1.
    pub fn distance(&self, other: &Self) -> f64 {
        let is_apart = self.high < other.low || other.high < self.low;
        if is_apart { (self.size() / other.size()).max(other.size() / self.size()) } else { 1.0 }
    }

    /// Whether one is often negative, and the other stays between 0 and 1 as probabilities do.
    pub fn differs_in_sign(&self, other: &Self) -> bool {
        let differ = |signed: &Self, shares: &Self| signed.low < 0.0 && shares.least > 0.0 && shares.high <= 1.0;
        self.values.len() >= FEWEST_PAIRS && (differ(self, other) || differ(other, self))
    }

    /// The correlation over the rows, on a scale that is logarithmic for large values.
    pub fn correlation(&self, other: &Self) -> Option<f64> {
        let pairs = self.values.iter().zip(&other.values).filter(|(a, b)| !a.is_nan() && !b.is_nan());
        let pairs = Vec::from_iter(pairs.map(|(a, b)| [a.asinh(), b.asinh()]));
        let mean = [0, 1].map(|side| pairs.iter().map(|pair| pair[side]).sum::<f64>() / pairs.len() as f64);
        let moment = |a: usize, b: usize| pairs.iter().map(|it| (it[a] - mean[a]) * (it[b] - mean[b])).sum::<f64>();
        let spread = (moment(0, 0) * moment(1, 1)).sqrt();
        (pairs.len() >= FEWEST_PAIRS).then(|| if spread > 0.0 { moment(0, 1) / spread } else { 0.0 })
    }

    /// Whether this is, in nearly every row, the sum, the mean or the greatest of `others`.
    pub fn sums_up(&self, others: &[&Self]) -> bool {
        let rows = Vec::from_iter(self.values.iter().enumerate().filter(|(_, value)| !value.is_nan()));
        let mut hits = [0; 4];
        for &(row, value) in &rows {
            let cells = others.iter().map(|other| other.values[row]).filter(|cell| !cell.is_nan());
            let (sum, count) = (cells.clone().sum::<f64>(), cells.clone().count());
            let summaries = [sum, sum / count as f64, sum / others.len() as f64, cells.fold(f64::NAN, f64::max)];
            for (hits, summary) in hits.iter_mut().zip(summaries) {
                *hits += usize::from((summary - value).abs() < 1e-3 * value.abs());
            }
        }
        rows.len() >= FEWEST_PAIRS && hits.iter().any(|hits| 10 * hits > 9 * rows.len())
    }

    /// Whether each value is above the one before. A column and a rescaled or logged copy of it agree in this.
    pub fn ups_and_downs(&self) -> Option<Vec<bool>> {
        const FEWEST: usize = 100;
        let values = Vec::from_iter(self.values.iter().filter(|value| !value.is_nan()));
        let ups = Vec::from_iter(values.windows(2).map(|pair| pair[0] < pair[1]));
        let turns = ups.windows(2).filter(|pair| pair[0] != pair[1]).count();
        (ups.len() >= FEWEST && 3 * turns > ups.len()).then_some(ups)
    }
}
