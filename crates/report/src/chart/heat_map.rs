//! Heat maps.

use std::fmt::Write;
use std::ops::Range;

use super::MOST_NAMES;
use crate::axis::{Axis, widened};
use crate::frame::Frame;
use crate::series::extent;
use crate::svg::{Font, MUTED};

pub(super) const KEY_WIDTH: f64 = 96.0;
const MOST_BLOCKS: (usize, usize) = (150, 200);
const SHADES: usize = 24;
/// The colour scale, from low to high.
const STOPS: [[f64; 3]; 3] = [[241.0, 246.0, 251.0], [84.0, 158.0, 205.0], [8.0, 40.0, 92.0]];

/// A table averaged down to blocks that are large enough to see.
#[derive(Debug, Clone)]
pub(crate) struct Grid {
    shape: (usize, usize),
    column_names: Vec<String>,
    key: String,
    /// The mean of each block, row by row; NaN where it has no finite value.
    means: Vec<Vec<f64>>,
    range: (f64, f64),
}

/// `0..length` cut into at most `most` nearly equal runs.
fn runs(length: usize, most: usize) -> impl Iterator<Item = Range<usize>> {
    let count = length.min(most);
    (0..count).map(move |run| run * length / count..(run + 1) * length / count)
}

impl Grid {
    pub fn new(
        shape: (usize, usize),
        column_names: Vec<String>,
        key: String,
        value: impl Fn(usize, usize) -> f64,
    ) -> Self {
        let mean = |rows: Range<usize>, columns: Range<usize>| {
            let cells = rows.flat_map(|row| columns.clone().map(move |column| (row, column)));
            let values = cells.map(|(row, column)| value(row, column));
            let finite = values.filter(|v| v.is_finite());
            let (sum, count) = finite.fold((0.0, 0.0), |(sum, count), v| (sum + v, count + 1.0));
            sum / count
        };
        let means: Vec<Vec<f64>> = runs(shape.0, MOST_BLOCKS.0)
            .map(|rows| {
                let blocks = runs(shape.1, MOST_BLOCKS.1);
                blocks.map(|columns| mean(rows.clone(), columns)).collect()
            })
            .collect();
        let range = widened(extent(means.iter().flatten().copied()).unwrap_or((0.0, 1.0)));
        Self { shape, column_names, key, means, range }
    }

    pub fn x_axis(&self) -> Axis {
        Axis::slots(self.shape.1, &self.column_names, MOST_NAMES)
    }

    pub fn y_axis(&self) -> Axis {
        Axis::slots(self.shape.0, &[], MOST_NAMES).reversed()
    }

    pub fn draw(&self, frame: &mut Frame) {
        let scale = Axis::between(self.range.0, self.range.1);
        let shade = |mean: &f64| {
            let shade = (scale.fraction(*mean) * (SHADES - 1) as f64).round();
            mean.is_finite().then_some(shade as usize)
        };
        // One path per shade, in units of blocks, with equal neighbours in a row merged.
        let mut paths = vec![String::new(); SHADES];
        for (row, means) in self.means.iter().enumerate() {
            let mut column = 0;
            for run in means.chunk_by(|a, b| shade(a) == shade(b)) {
                let length = run.len();
                if let Some(shade) = shade(&run[0]) {
                    let _ = write!(paths[shade], "M{column} {row}h{length}v1h-{length}z");
                }
                column += length;
            }
        }
        let columns = self.means.first().map_or(0, Vec::len);
        let (left, top) = (frame.left, frame.top);
        let across = (frame.right - left) / columns.max(1) as f64;
        let down = (frame.bottom - top) / self.means.len().max(1) as f64;
        frame.svg.push(format_args!(
            r#"<g shape-rendering="crispEdges" transform="translate({left:.1} {top:.1}) scale({across:.4} {down:.4})">"#
        ));
        for (shade, path) in paths.iter().enumerate().filter(|(_, p)| !p.is_empty()) {
            let colour = colour(shade);
            frame.svg.push(format_args!(r#"<path fill="{colour}" d="{path}"/>"#));
        }
        frame.svg.push(format_args!("</g>"));
        self.draw_key(frame, &scale);
    }

    fn draw_key(&self, frame: &mut Frame, scale: &Axis) {
        let (x, bottom, height) = (frame.right + 16.0, frame.bottom, frame.bottom - frame.top);
        for shade in 0..SHADES {
            let from = bottom - height * shade as f64 / SHADES as f64;
            frame.svg.rect((x, from), (x + 14.0, frame.top), &colour(shade), "");
        }
        let font = Font::LABEL.coloured(MUTED).anchored("start");
        for (value, label) in &scale.ticks {
            let y = bottom - height * scale.fraction(*value);
            frame.svg.text((x + 19.0, y + 4.0), label, font);
        }
        let middle = (frame.right + KEY_WIDTH - 4.0, bottom - height / 2.0);
        frame.svg.text(middle, &self.key, Font::LABEL.turned(-90.0));
    }
}

fn colour(shade: usize) -> String {
    let place = 2.0 * shade as f64 / (SHADES - 1) as f64;
    let stop = (place as usize).min(1);
    let [red, green, blue] = [0, 1, 2].map(|channel| {
        let (from, to) = (STOPS[stop][channel], STOPS[stop + 1][channel]);
        (from + (to - from) * (place - stop as f64)).round() as u8
    });
    format!("#{red:02x}{green:02x}{blue:02x}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_large_table_is_averaged_over_blocks() {
        let value = |row: usize, column| if column == 0 { row as f64 } else { f64::NAN };
        let grid = Grid::new((300, 2), Vec::new(), String::new(), value);
        assert_eq!(grid.means.len(), 150);
        assert_eq!((grid.means[0][0], grid.means[149][0]), (0.5, 298.5));
        assert!(grid.means[0][1].is_nan());
    }
}
