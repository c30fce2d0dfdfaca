//! Everything around a chart: title, note, legend, axes and grid.

use crate::axis::Axis;
use crate::series::Series;
use crate::svg::{DASHES, Font, GRID, INK, MUTED, Svg, shorten, text_width};

const WIDTH: f64 = 760.0;
const PLOT_HEIGHT: f64 = 300.0;
const MARGIN: f64 = 16.0;
const LINE: f64 = 17.0;

/// The words around a chart and on top of it.
#[derive(Debug, Clone, Default)]
pub(crate) struct Labels {
    pub title: String,
    pub note: String,
    pub x: String,
    pub y: String,
    pub references: Vec<(String, f64)>,
    pub annotations: Vec<(String, f64, f64)>,
    pub points: Vec<(String, f64, f64)>,
    /// What replaces the chart's own legend.
    pub legend: Option<Vec<Series>>,
}

/// How a chart explains its marks.
pub(crate) trait Keys {
    /// The room that it needs to the right of its plot, in pixels.
    fn key_width(&self) -> f64;

    /// The series that the legend names.
    fn legend(&self) -> &[Series];

    /// Draws the sample of a series that stands before its name.
    fn draw_swatch(&self, svg: &mut Svg, at: (f64, f64), series: &Series, place: usize);
}

/// A picture with its axes drawn, ready for a chart's marks.
pub(crate) struct Frame {
    pub svg: Svg,
    x: Axis,
    y: Axis,
    pub left: f64,
    pub right: f64,
    pub top: f64,
    pub bottom: f64,
}

impl Frame {
    pub fn new(labels: &Labels, chart: &dyn Keys, x: Axis, y: Axis) -> Self {
        let mut svg = Svg::default();
        let start = Font::LABEL.anchored("start");
        let heading = Font { bold: true, ..start.sized(15.0) };
        let below = write_wrapped(&mut svg, &labels.title, heading, 10.0);
        let below = write_wrapped(&mut svg, &labels.note, start.coloured(MUTED), below + 2.0);
        let top = write_legend(&mut svg, chart, labels.legend.as_deref().unwrap_or(chart.legend()), below + 6.0) + 12.0;

        let label_room = if labels.y.is_empty() { 0.0 } else { 22.0 };
        let mut left = MARGIN + label_room + widest(&y) + 8.0;
        let right = WIDTH - MARGIN - chart.key_width();
        if crowded(&x, right - left) {
            // The first slanted label hangs out to the left of its tick.
            let (at, label) = &x.ticks[0];
            let hang = 0.72 * text_width(label, 12.0) - x.fraction(*at) * (right - left);
            left = left.max(hang + MARGIN);
        }
        let mut frame = Self { svg, x, y, left, right, top, bottom: top + PLOT_HEIGHT };
        frame.write_y_axis(&labels.y);
        frame
    }

    /// The pixel column of the value `x`.
    pub fn x(&self, x: f64) -> f64 {
        self.left + self.x.fraction(x) * (self.right - self.left)
    }

    /// The pixel row of the value `y`.
    pub fn y(&self, y: f64) -> f64 {
        self.bottom - self.y.fraction(y) * PLOT_HEIGHT
    }

    pub fn at(&self, x: f64, y: f64) -> (f64, f64) {
        (self.x(x), self.y(y))
    }

    /// The width of one category, in pixels.
    pub fn slot(&self) -> f64 {
        self.x(1.5) - self.x(0.5)
    }

    fn rule(&mut self, y: f64, colour: &str, extra: &str) {
        let ends = [(self.left, y), (self.right, y)];
        self.svg.line(&ends, colour, 1.0, extra);
    }

    fn write_y_axis(&mut self, label: &str) {
        let font = Font::LABEL.coloured(MUTED).anchored("end");
        for (value, text) in std::mem::take(&mut self.y.ticks) {
            let y = self.y(value);
            self.rule(y, GRID, "");
            self.svg.text((self.left - 8.0, y + 4.0), &text, font);
        }
        let middle = (MARGIN + 10.0, self.top + PLOT_HEIGHT / 2.0);
        self.svg.text(middle, label, Font::LABEL.turned(-90.0));
    }

    /// Draws the horizontal axis, and returns the pixel row below it.
    fn write_x_axis(&mut self, label: &str) -> f64 {
        self.rule(self.bottom, MUTED, "");
        let (font, drop, depth) = if crowded(&self.x, self.right - self.left) {
            let slanted = Font::LABEL.anchored("end").turned(-45.0);
            (slanted, 14.0, 20.0 + 0.72 * widest(&self.x))
        } else {
            (Font::LABEL, 19.0, 22.0)
        };
        for (value, text) in std::mem::take(&mut self.x.ticks) {
            let x = self.x(value);
            let tick = [(x, self.bottom), (x, self.bottom + 4.0)];
            self.svg.line(&tick, MUTED, 1.0, "");
            self.svg.text((x, self.bottom + drop), &text, font);
        }
        let below = self.bottom + depth + if label.is_empty() { 0.0 } else { LINE };
        let middle = (self.left + self.right) / 2.0;
        self.svg.text((middle, below), label, Font::LABEL);
        below
    }

    /// Adds what lies on top of the marks, and returns the SVG document.
    pub fn finish(mut self, labels: &Labels) -> String {
        let below = self.write_x_axis(&labels.x);
        for (label, value) in &labels.references {
            let y = self.y(*value);
            self.rule(y, INK, DASHES);
            let centre = self.right - text_width(label, 12.0) / 2.0 - 6.0;
            self.write_tag((centre, y - 11.0), label);
        }
        for (text, x, y) in &labels.annotations {
            self.write_tag(self.at(*x, *y), text);
        }
        self.write_point_labels(&labels.points);
        self.svg.finish(&labels.title, WIDTH, below + MARGIN)
    }

    /// Writes each label on the first side of its point where it covers no other label or labelled point.
    fn write_point_labels(&mut self, labels: &[(String, f64, f64)]) {
        let font = Font::LABEL.sized(10.5);
        // Boxes, as a centre and half the size.
        let mut taken: Vec<_> = labels.iter().map(|(_, x, y)| (self.at(*x, *y), (2.5, 2.5))).collect();
        for (text, x, y) in labels {
            let (text, (x, y)) = (shorten(text, 24), self.at(*x, *y));
            let half = (text_width(&text, font.size) / 2.0, 5.5);
            let is_free = |&(x, y): &(f64, f64)| {
                let apart = |&(at, size): &((f64, f64), (f64, f64))| {
                    (x - at.0).abs() > half.0 + size.0 || (y - at.1).abs() > half.1 + size.1
                };
                x - half.0 > self.left && x + half.0 < self.right && y + half.1 < self.bottom && taken.iter().all(apart)
            };
            let sides = [(x + half.0 + 6.0, y), (x - half.0 - 6.0, y), (x, y - 11.0), (x, y + 11.0)];
            if let Some((x, y)) = sides.into_iter().find(is_free) {
                self.svg.text((x, y + 3.5), &text, font);
                taken.push(((x, y), half));
            }
        }
    }

    /// Text centred on a white patch, readable over any mark.
    fn write_tag(&mut self, (x, y): (f64, f64), text: &str) {
        if !text.is_empty() {
            let half = text_width(text, 12.0) / 2.0 + 4.0;
            let (a, b) = ((x - half, y - 8.5), (x + half, y + 8.5));
            self.svg.rect(a, b, "white", r#" rx="3" opacity="0.88""#);
            self.svg.text((x, y + 4.0), text, Font::LABEL);
        }
    }
}

fn widest(axis: &Axis) -> f64 {
    let widths = axis.ticks.iter().map(|(_, label)| text_width(label, 12.0));
    widths.fold(0.0, f64::max)
}

/// Whether level labels would touch one another on an axis of this length.
fn crowded(axis: &Axis, length: f64) -> bool {
    axis.ticks.windows(2).any(|pair| {
        let apart = (axis.fraction(pair[1].0) - axis.fraction(pair[0].0)) * length;
        (text_width(&pair[0].1, 12.0) + text_width(&pair[1].1, 12.0)) / 2.0 + 4.0 > apart
    })
}

/// Writes `text` across the picture from the pixel row `y`, and returns the row below it.
fn write_wrapped(svg: &mut Svg, text: &str, font: Font, mut y: f64) -> f64 {
    let size = font.size * if font.bold { 1.06 } else { 1.0 };
    let mut lines: Vec<String> = Vec::new();
    for word in text.split_whitespace() {
        let word = shorten(word, 70);
        let room = WIDTH - 2.0 * MARGIN - text_width(&word, size) - size;
        match lines.last_mut() {
            Some(line) if text_width(line, size) <= room => line.extend([" ", &word]),
            _ => lines.push(word),
        }
    }
    for line in lines {
        y += font.size + 4.0;
        svg.text((MARGIN, y), &line, font);
    }
    y
}

/// Writes the legend from the pixel row `y`, and returns the row below it.
fn write_legend(svg: &mut Svg, chart: &dyn Keys, series: &[Series], mut y: f64) -> f64 {
    let mut x = f64::INFINITY;
    for (place, series) in series.iter().enumerate().filter(|(_, series)| !series.name.is_empty()) {
        let name = shorten(&series.name, 60);
        let width = 28.0 + text_width(&name, 12.0);
        if x + width > WIDTH - MARGIN {
            (x, y) = (MARGIN, y + LINE);
        }
        chart.draw_swatch(svg, (x + 11.0, y - 4.0), series, place);
        svg.text((x + 26.0, y), &name, Font::LABEL.anchored("start"));
        x += width + 12.0;
    }
    y
}
