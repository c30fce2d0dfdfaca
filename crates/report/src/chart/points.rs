//! Lines and scatter plots.

use std::collections::HashSet;

use crate::axis::{Axis, widened};
use crate::frame::Frame;
use crate::series::{Series, extent};
use crate::svg::{DASHES, Svg};

/// A line with more points than this has no markers.
const MOST_MARKERS: usize = 30;

pub(super) fn x_axis(series: &[Series]) -> Axis {
    let positions = || series.iter().flat_map(Series::points).map(|p| p.x);
    let (low, high) = widened(extent(positions()).unwrap_or((0.0, 1.0)));
    let room = 0.03 * (high - low);
    let axis = Axis::between(low - room, high + room);
    if high - low < 10.0 && positions().all(|x| x.fract() == 0.0) { axis.whole_ticks() } else { axis }
}

fn stroke(svg: &mut Svg, path: &[(f64, f64)], series: &Series, place: usize) {
    let dashes = if series.dashed { DASHES } else { "" };
    svg.line(path, series.paint(place), 2.0, dashes);
}

fn has_markers(series: &Series) -> bool {
    series.values.len() <= MOST_MARKERS
}

pub(super) fn draw_line_swatch(svg: &mut Svg, (x, y): (f64, f64), series: &Series, place: usize) {
    stroke(svg, &[(x - 11.0, y), (x + 11.0, y)], series, place);
    if has_markers(series) {
        svg.marker((x, y), 3.5, series.style(place), series.paint(place));
    }
}

pub(super) fn draw_lines(frame: &mut Frame, series: &[Series]) {
    for (place, series) in series.iter().enumerate() {
        let mut path: Vec<_> = series.points().map(|p| frame.at(p.x, p.y)).collect();
        path.dedup_by(|a, b| (a.0 - b.0).abs() + (a.1 - b.1).abs() < 0.5);
        stroke(&mut frame.svg, &path, series, place);
        if has_markers(series) {
            draw_markers(frame, series, place, 3.5);
        }
    }
}

pub(super) fn draw_scatter(frame: &mut Frame, series: &[Series]) {
    for (place, series) in series.iter().enumerate() {
        let (radius, opacity) = match series.points().count() {
            ..=200 => (3.5, 0.85),
            _ => (2.2, 0.5),
        };
        frame.svg.push(format_args!(r#"<g fill-opacity="{opacity}">"#));
        draw_markers(frame, series, place, radius);
        frame.svg.push(format_args!("</g>"));
    }
}

/// One marker, with its error bar, for each patch of the plot that holds a point.
fn draw_markers(frame: &mut Frame, series: &Series, place: usize, radius: f64) {
    let colour = series.paint(place);
    let mut covered = HashSet::new();
    for point in series.points() {
        let (x, y) = frame.at(point.x, point.y);
        if covered.insert(((x / 3.0) as i32, (y / 3.0) as i32)) {
            if point.error > 0.0 {
                let ends = [-point.error, point.error].map(|e| frame.y(point.y + e));
                frame.svg.whisker(x, ends.into(), 3.5, colour);
            }
            frame.svg.marker((x, y), radius, series.style(place), colour);
        }
    }
}
