//! The kinds of chart: the axes that each needs, and its marks.

mod bars;
mod boxes;
mod heat_map;
mod histogram;
mod points;

pub(crate) use boxes::Summary;
pub(crate) use heat_map::Grid;
pub(crate) use histogram::Histogram;

use crate::axis::{Axis, MOST_NAMES};
use crate::frame::{Frame, Keys};
use crate::series::{Series, heights};
use crate::svg::Svg;

#[derive(Debug, Clone)]
pub(crate) enum Chart {
    Bars(Vec<String>, Vec<Series>),
    Lines(Vec<Series>),
    Scatter(Vec<Series>),
    Histogram(Histogram),
    Boxes(Vec<Summary>),
    HeatMap(Grid),
}

impl Chart {
    pub fn x_axis(&self) -> Axis {
        match self {
            Self::Bars(names, _) => Axis::slots(names.len(), names, MOST_NAMES),
            Self::Lines(series) | Self::Scatter(series) => points::x_axis(series),
            Self::Histogram(histogram) => histogram.x_axis(),
            Self::Boxes(boxes) => {
                let names: Vec<_> = boxes.iter().map(Summary::name).collect();
                Axis::slots(names.len(), &names, MOST_NAMES)
            }
            Self::HeatMap(grid) => grid.x_axis(),
        }
    }

    /// The vertical axis, for a chart whose heights are not values.
    pub fn own_y_axis(&self) -> Option<Axis> {
        match self {
            Self::HeatMap(grid) => Some(grid.y_axis()),
            _ => None,
        }
    }

    /// The values that the vertical axis must cover.
    pub fn heights(&self) -> Vec<f64> {
        match self {
            Self::Bars(_, series) => bars::heights(series),
            Self::Lines(series) | Self::Scatter(series) => heights(series).collect(),
            Self::Histogram(histogram) => heights(&histogram.shares).chain([0.0]).collect(),
            Self::Boxes(boxes) => boxes.iter().flat_map(Summary::heights).collect(),
            Self::HeatMap(_) => Vec::new(),
        }
    }

    pub fn draw(&self, frame: &mut Frame) {
        match self {
            Self::Bars(names, series) => bars::draw(frame, names.len(), series),
            Self::Lines(series) => points::draw_lines(frame, series),
            Self::Scatter(series) => points::draw_scatter(frame, series),
            Self::Histogram(histogram) => histogram.draw(frame),
            Self::Boxes(boxes) => boxes::draw(frame, boxes),
            Self::HeatMap(grid) => grid.draw(frame),
        }
    }
}

impl Keys for Chart {
    fn key_width(&self) -> f64 {
        match self {
            Self::HeatMap(_) => heat_map::KEY_WIDTH,
            _ => 6.0,
        }
    }

    fn legend(&self) -> &[Series] {
        match self {
            Self::Bars(_, series) if series.len() > 1 => series,
            Self::Lines(series) | Self::Scatter(series) if series.len() > 1 => series,
            Self::Histogram(histogram) => &histogram.shares,
            _ => &[],
        }
    }

    fn draw_swatch(&self, svg: &mut Svg, (x, y): (f64, f64), series: &Series, place: usize) {
        let colour = series.paint(place);
        match self {
            Self::Lines(_) => points::draw_line_swatch(svg, (x, y), series, place),
            Self::Scatter(_) => svg.marker((x + 4.0, y), 4.0, series.style(place), colour),
            _ => svg.rect((x - 3.0, y - 6.0), (x + 9.0, y + 6.0), colour, r#" rx="2""#),
        }
    }
}
