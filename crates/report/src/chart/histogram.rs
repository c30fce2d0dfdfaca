//! Overlaid histograms.

use crate::axis::{Axis, widened};
use crate::frame::Frame;
use crate::series::{Series, extent};

/// Series reduced to the share of their values in each of a set of equal bins.
#[derive(Debug, Clone)]
pub(crate) struct Histogram {
    low: f64,
    high: f64,
    pub shares: Vec<Series>,
}

impl Histogram {
    pub fn new(series: Vec<Series>) -> Self {
        let range = extent(series.iter().flat_map(Series::finite));
        let longest = series.iter().map(|s| s.values.len()).max().unwrap_or(0);
        // The Rice rule.
        let bins = ((2.0 * (longest as f64).cbrt()) as usize).clamp(5, 60);
        Self::over(range.unwrap_or((0.0, 1.0)), bins, series)
    }

    pub fn over((low, high): (f64, f64), bins: usize, mut series: Vec<Series>) -> Self {
        let ((low, high), bins) = (widened(extent([low, high]).unwrap_or((0.0, 1.0))), bins.clamp(1, 500));
        for series in &mut series {
            let each = 1.0 / series.finite().count() as f64;
            let mut shares = vec![0.0; bins];
            for value in series.finite() {
                let bin = ((value - low) / (high - low) * bins as f64) as usize;
                shares[bin.min(bins - 1)] += each;
            }
            *series = series.with_values(shares);
        }
        Self { low, high, shares: series }
    }

    pub fn x_axis(&self) -> Axis {
        Axis::linear([self.low, self.high])
    }

    pub fn draw(&self, frame: &mut Frame) {
        for (place, series) in self.shares.iter().enumerate() {
            let colour = series.paint(place);
            let width = (self.high - self.low) / series.values.len() as f64;
            let mut outline = vec![frame.at(self.low, 0.0)];
            for (bin, &share) in series.values.iter().enumerate() {
                let left = self.low + bin as f64 * width;
                outline.extend([frame.at(left, share), frame.at(left + width, share)]);
            }
            outline.push(frame.at(self.high, 0.0));
            let shade = format!(r#" style="fill:{colour}" fill-opacity="0.3""#);
            frame.svg.line(&outline, colour, 1.5, &shade);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_series_is_shared_out_over_common_bins() {
        let wide = Series::new("wide", [0.0, 0.5, 5.0, 10.0, f64::NAN]);
        let narrow = Series::new("narrow", [3.0]);
        let shares = Histogram::new(vec![wide, narrow]).shares;
        assert_eq!(shares[0].values, [0.5, 0.0, 0.25, 0.0, 0.25]);
        assert_eq!(shares[1].values, [0.0, 1.0, 0.0, 0.0, 0.0]);
    }
}
