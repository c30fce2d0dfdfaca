//! Heat maps.

use std::fmt::Write;
use std::ops::Range;

use crate::axis::{Axis, MOST_NAMES, widened};
use crate::frame::Frame;
use crate::series::extent;
use crate::svg::{Font, MUTED};

pub(super) const KEY_WIDTH: f64 = 96.0;
const MOST_BLOCKS: (usize, usize) = (150, 200);
const SHADES: usize = 24;
/// The most row names that fit, and the narrowest cell that has room for a cross.
const MOST_ROW_NAMES: usize = 24;
const CROSSED_CELL: f64 = 8.0;

/// A colour scale, from low to high.
type Stops = [[f64; 3]; 3];
const SEQUENTIAL: Stops = [[241.0, 246.0, 251.0], [84.0, 158.0, 205.0], [8.0, 40.0, 92.0]];
const DIVERGING: Stops = [[5.0, 100.0, 172.0], [250.0, 250.0, 250.0], [200.0, 60.0, 10.0]];

/// A table averaged down to blocks that are large enough to see.
#[derive(Debug, Clone)]
pub(crate) struct Grid {
    shape: (usize, usize),
    row_names: Vec<String>,
    column_names: Vec<String>,
    key: String,
    signed: bool,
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
        Self { shape, row_names: Vec::new(), column_names, key, signed: false, means, range }
    }

    /// The same grid with named rows and a scale around zero, which the largest twentieth of the cells saturate.
    pub fn signed(self, row_names: Vec<String>) -> Self {
        let mut sizes: Vec<f64> =
            self.means.iter().flatten().map(|mean| mean.abs()).filter(|x| x.is_finite()).collect();
        sizes.sort_by(f64::total_cmp);
        let reach = sizes.get(sizes.len() * 19 / 20).copied().filter(|&reach| reach > 0.0).unwrap_or(1.0);
        Self { row_names, signed: true, range: widened((-reach, reach)), ..self }
    }

    pub fn x_axis(&self) -> Axis {
        Axis::slots(self.shape.1, &self.column_names, MOST_NAMES)
    }

    pub fn y_axis(&self) -> Axis {
        Axis::slots(self.shape.0, &self.row_names, MOST_ROW_NAMES).reversed()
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
        if self.signed {
            frame.svg.rect((left, top), (frame.right, frame.bottom), "#9aa5b1", "");
        }
        frame.svg.push(format_args!(
            r#"<g shape-rendering="crispEdges" transform="translate({left:.1} {top:.1}) scale({across:.4} {down:.4})">"#
        ));
        for (shade, path) in paths.iter().enumerate().filter(|(_, p)| !p.is_empty()) {
            let colour = self.colour(shade);
            frame.svg.push(format_args!(r#"<path fill="{colour}" d="{path}"/>"#));
        }
        frame.svg.push(format_args!("</g>"));
        if self.signed && across.min(down) >= CROSSED_CELL {
            self.cross_gaps(frame, (across, down));
        }
        self.draw_key(frame, &scale);
    }

    fn cross_gaps(&self, frame: &mut Frame, (across, down): (f64, f64)) {
        let mut path = String::new();
        for (row, means) in self.means.iter().enumerate() {
            for column in (0..means.len()).filter(|&column| !means[column].is_finite()) {
                let (x, y) = (frame.left + (column as f64 + 0.5) * across, frame.top + (row as f64 + 0.5) * down);
                let _ = write!(path, "M{:.1} {:.1}l5 5m0 -5l-5 5", x - 2.5, y - 2.5);
            }
        }
        frame.svg.push(format_args!(r#"<path stroke="white" stroke-width="1.2" d="{path}"/>"#));
    }

    fn draw_key(&self, frame: &mut Frame, scale: &Axis) {
        let (x, bottom, height) = (frame.right + 16.0, frame.bottom, frame.bottom - frame.top);
        for shade in 0..SHADES {
            let from = bottom - height * shade as f64 / SHADES as f64;
            frame.svg.rect((x, from), (x + 14.0, frame.top), &self.colour(shade), "");
        }
        let font = Font::LABEL.coloured(MUTED).anchored("start");
        for (value, label) in &scale.ticks {
            let y = bottom - height * scale.fraction(*value);
            frame.svg.text((x + 19.0, y + 4.0), label, font);
        }
        let middle = (frame.right + KEY_WIDTH - 4.0, bottom - height / 2.0);
        frame.svg.text(middle, &self.key, Font::LABEL.turned(-90.0));
    }

    fn colour(&self, shade: usize) -> String {
        let stops = if self.signed { DIVERGING } else { SEQUENTIAL };
        let place = 2.0 * shade as f64 / (SHADES - 1) as f64;
        let stop = (place as usize).min(1);
        let [red, green, blue] = [0, 1, 2].map(|channel| {
            let (from, to) = (stops[stop][channel], stops[stop + 1][channel]);
            (from + (to - from) * (place - stop as f64)).round() as u8
        });
        format!("#{red:02x}{green:02x}{blue:02x}")
    }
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
