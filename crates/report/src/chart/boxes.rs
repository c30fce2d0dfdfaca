//! Box and whisker plots.

use crate::frame::Frame;
use crate::series::Series;
use crate::svg::INK;
use absentia_numeric::stats::quantile;

/// A sample reduced to what its box shows.
#[derive(Debug, Clone)]
pub(crate) struct Summary {
    /// The name and look of the sample, with only the values beyond the whiskers.
    outliers: Series,
    /// The lower whisker, the three quartiles and the upper whisker; NaN for an empty sample.
    levels: [f64; 5],
}

impl Summary {
    pub fn new(series: Series) -> Self {
        let mut sorted: Vec<f64> = series.finite().collect();
        sorted.sort_by(f64::total_cmp);
        let at = |values: &[f64], share| quantile(values.iter().copied(), share).unwrap_or(f64::NAN);
        let [lower, median, upper] = [0.25, 0.5, 0.75].map(|share| at(&sorted, share));
        let reach = 1.5 * (upper - lower);
        let (within, beyond): (Vec<f64>, Vec<f64>) =
            sorted.iter().partition(|value| (lower - reach..=upper + reach).contains(value));
        let [least, most] = [0.0, 1.0].map(|share| at(&within, share));
        Self { outliers: series.with_values(beyond), levels: [least, lower, median, upper, most] }
    }

    pub fn name(&self) -> String {
        self.outliers.name.clone()
    }

    pub fn heights(&self) -> impl Iterator<Item = f64> + '_ {
        self.outliers.finite().chain(self.levels)
    }
}

pub(super) fn draw(frame: &mut Frame, boxes: &[Summary]) {
    let half = (0.32 * frame.slot()).clamp(0.5, 36.0);
    for (place, summary) in boxes.iter().enumerate() {
        if summary.levels[2].is_nan() {
            continue;
        }
        let x = frame.x(place as f64 + 1.0);
        let colour = summary.outliers.paint(0);
        let [least, lower, median, upper, most] = summary.levels.map(|level| frame.y(level));
        frame.svg.whisker(x, (least, most), half / 2.0, colour);
        let (a, b) = ((x - half, lower), (x + half, upper));
        frame.svg.rect(a, b, "white", "");
        let outline = format!(r#" fill-opacity="0.35" stroke="{colour}""#);
        frame.svg.rect(a, b, colour, &outline);
        let across = [(x - half, median), (x + half, median)];
        frame.svg.line(&across, INK, 1.6, "");

        let mut marks: Vec<f64> = summary.outliers.finite().map(|v| frame.y(v)).collect();
        marks.dedup_by(|a, b| (*a - *b).abs() < 2.0);
        for y in marks {
            frame.svg.marker((x, y), half.min(1.8), 0, colour);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn whiskers_stop_at_the_last_value_within_reach() {
        let summary = Summary::new(Series::new("", [100.0, 2.0, 1.0, 4.0, 3.0, 5.0]));
        assert_eq!(summary.levels, [1.0, 2.25, 3.5, 4.75, 5.0]);
        assert_eq!(summary.outliers.values, [100.0]);
    }
}
