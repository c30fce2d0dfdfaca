//! Grouped bars.

use std::collections::HashSet;

use crate::axis::{resolution, tick_label};
use crate::frame::Frame;
use crate::series::{self, Point, Series};
use crate::svg::{Font, INK};

const WIDEST_BAR: f64 = 64.0;
/// A bar at least this wide carries its value.
const LABELLED_BAR: f64 = 30.0;

/// The heights of the bars, their base at zero, and room for the value above the tallest.
pub(super) fn heights(series: &[Series]) -> Vec<f64> {
    let tops = series::heights(series).flat_map(|y| [y, 1.03 * y]);
    tops.chain([0.0]).collect()
}

pub(super) fn draw(frame: &mut Frame, categories: usize, series: &[Series]) {
    let slot = frame.slot();
    let mut bars = Vec::new();
    let mut fullest = 1;
    for category in 0..categories {
        let present = series.iter().enumerate();
        let present: Vec<_> = present.filter_map(|(place, series)| Some((place, series.point(category)?))).collect();
        fullest = fullest.max(present.len());
        let middle = (present.len() as f64 - 1.0) / 2.0;
        for (rank, (place, point)) in present.into_iter().enumerate() {
            bars.push((place, category, rank as f64 - middle, point));
        }
    }
    let pitch = (0.82 * slot / fullest as f64).min(WIDEST_BAR);

    let step = resolution(bars.iter().map(|bar| bar.3.y));

    // Where bars are thinner than a pixel, later series stay visible on top, and of the bars that
    // share a pixel column only the tallest is drawn.
    bars.sort_by(|a, b| a.0.cmp(&b.0).then(b.3.y.abs().total_cmp(&a.3.y.abs())));
    let mut drawn = HashSet::new();
    for (place, category, shift, point) in bars {
        let x = frame.x(category as f64 + 1.0) + shift * pitch;
        if pitch >= 1.0 || drawn.insert((place, x as i32, point.y < 0.0)) {
            let x = if pitch < 1.0 { x.floor() + 0.5 } else { x };
            draw_bar(frame, (x, pitch), (point, step), series[place].paint(place));
        }
    }
}

/// One bar centred on `x`, with its value to the digit of `step`.
fn draw_bar(frame: &mut Frame, (x, pitch): (f64, f64), (point, step): (Point, f64), colour: &str) {
    let half = (0.46 * pitch).max(0.5);
    let (base, top) = (frame.y(0.0), frame.y(point.y));
    frame.svg.rect((x - half, base), (x + half, top), colour, "");
    let ends = (frame.y(point.y - point.error), frame.y(point.y + point.error));
    if point.error > 0.0 {
        frame.svg.whisker(x, ends, (half / 2.0).min(4.0), INK);
    }
    if pitch >= LABELLED_BAR {
        let above = (x, ends.1.min(base) - 4.0);
        let font = Font::LABEL.sized(if pitch >= 42.0 { 11.0 } else { 9.5 });
        frame.svg.text(above, &tick_label(point.y, step), font);
    }
}
