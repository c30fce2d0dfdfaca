//! A figure: what to draw, and the words around it.

use crate::axis::Axis;
use crate::chart::{Chart, Grid, Histogram, Summary};
use crate::frame::{Frame, Labels};
use crate::series::Series;

/// One plot. Start from a kind of chart, add labels, then call [`Figure::to_svg`] or hand it to a
/// [`Report`](crate::Report).
#[derive(Debug, Clone)]
pub struct Figure {
    chart: Chart,
    pub(crate) labels: Labels,
    pub(crate) caption: String,
    log_y: bool,
    y_range: Option<(f64, f64)>,
}

pub(crate) fn strings(texts: impl IntoIterator<Item = impl Into<String>>) -> Vec<String> {
    texts.into_iter().map(Into::into).collect()
}

impl Figure {
    fn new(title: impl Into<String>, chart: Chart) -> Self {
        let labels = Labels { title: title.into(), ..Labels::default() };
        Self { chart, labels, caption: String::new(), log_y: false, y_range: None }
    }

    /// Grouped bars, with error bars. Each series has one value per category.
    ///
    /// A category's width is shared among the series that have a value there. So two series with
    /// NaN in each other's places make one row of bars in two colours. There may be thousands of
    /// categories: only some are then named.
    pub fn bars(
        title: impl Into<String>,
        categories: impl IntoIterator<Item = impl Into<String>>,
        series: impl IntoIterator<Item = Series>,
    ) -> Self {
        let series = series.into_iter().collect();
        Self::new(title, Chart::Bars(strings(categories), series))
    }

    /// Lines, with markers and error bars when they have few points.
    pub fn lines(title: impl Into<String>, series: impl IntoIterator<Item = Series>) -> Self {
        Self::new(title, Chart::Lines(series.into_iter().collect()))
    }

    /// Clouds of points. Points that would cover one another are drawn once.
    pub fn scatter(title: impl Into<String>, series: impl IntoIterator<Item = Series>) -> Self {
        Self::new(title, Chart::Scatter(series.into_iter().collect()))
    }

    /// Overlaid histograms of raw values on shared bins, each as shares of its own series.
    pub fn histogram(title: impl Into<String>, series: impl IntoIterator<Item = Series>) -> Self {
        let histogram = Histogram::new(series.into_iter().collect());
        Self::new(title, Chart::Histogram(histogram)).y_label("Share of values")
    }

    /// A [`histogram`](Self::histogram) with this many bins over a given range, such as that of p-values.
    /// Values outside it fall in its end bins.
    pub fn histogram_over(
        title: impl Into<String>,
        range: (f64, f64),
        bins: usize,
        series: impl IntoIterator<Item = Series>,
    ) -> Self {
        let histogram = Histogram::over(range, bins, series.into_iter().collect());
        Self::new(title, Chart::Histogram(histogram)).y_label("Share of values")
    }

    /// One box per series of raw values: the quartiles, whiskers to the last value within 1.5
    /// interquartile ranges, and a mark for each value beyond.
    pub fn boxes(title: impl Into<String>, series: impl IntoIterator<Item = Series>) -> Self {
        let boxes = series.into_iter().map(Summary::new).collect();
        Self::new(title, Chart::Boxes(boxes))
    }

    /// A heat map of `value(row, column)`, first row on top, from light to dark. A large table is
    /// averaged over blocks of cells. `column_names` may be empty; `key` names the colour scale.
    pub fn heat_map(
        title: impl Into<String>,
        (rows, columns): (usize, usize),
        column_names: impl IntoIterator<Item = impl Into<String>>,
        key: impl Into<String>,
        value: impl Fn(usize, usize) -> f64,
    ) -> Self {
        let grid = Grid::new((rows, columns), strings(column_names), key.into(), value);
        Self::new(title, Chart::HeatMap(grid))
    }

    /// A [`heat_map`](Self::heat_map) of a few named rows of signed values: blue below zero and red above.
    /// A value that is not finite is a grey cell with a cross.
    pub fn signed_map(
        title: impl Into<String>,
        row_names: impl IntoIterator<Item = impl Into<String>>,
        column_names: impl IntoIterator<Item = impl Into<String>>,
        key: impl Into<String>,
        value: impl Fn(usize, usize) -> f64,
    ) -> Self {
        let (rows, columns) = (strings(row_names), strings(column_names));
        let grid = Grid::new((rows.len(), columns.len()), columns, key.into(), value);
        Self::new(title, Chart::HeatMap(grid.signed(rows)))
    }

    /// How to read the figure. It stands below it on a page, and is no part of the SVG.
    #[must_use]
    pub fn caption(mut self, caption: impl Into<String>) -> Self {
        self.caption = caption.into();
        self
    }

    /// Replaces the legend by these names for the palette's first colours, as when boxes are coloured by group.
    #[must_use]
    pub fn legend(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.labels.legend = Some(names.into_iter().map(|name| Series::new(name, [])).collect());
        self
    }

    /// Names points, each at its (x, y). A name stands beside its point, and is left out if earlier ones
    /// leave it no room.
    #[must_use]
    pub fn label_points(mut self, labels: impl IntoIterator<Item = (impl Into<String>, f64, f64)>) -> Self {
        let finite = labels.into_iter().filter(|(_, x, y)| x.is_finite() && y.is_finite());
        self.labels.points.extend(finite.map(|(text, x, y)| (text.into(), x, y)));
        self
    }

    /// A sentence or two under the title, such as where the data comes from.
    #[must_use]
    pub fn note(mut self, note: impl Into<String>) -> Self {
        self.labels.note = note.into();
        self
    }

    /// Names the horizontal axis.
    #[must_use]
    pub fn x_label(mut self, label: impl Into<String>) -> Self {
        self.labels.x = label.into();
        self
    }

    /// Names the vertical axis.
    #[must_use]
    pub fn y_label(mut self, label: impl Into<String>) -> Self {
        self.labels.y = label.into();
        self
    }

    /// Makes the vertical axis logarithmic. Values of zero or less sit on its floor.
    #[must_use]
    pub fn log_y(mut self) -> Self {
        self.log_y = true;
        self
    }

    /// Fixes the range of the vertical axis. Values outside it sit on its edge.
    #[must_use]
    pub fn y_range(mut self, low: f64, high: f64) -> Self {
        self.y_range = Some((low, high));
        self
    }

    /// Adds a labelled horizontal line, such as a threshold or a true value.
    #[must_use]
    pub fn reference(mut self, label: impl Into<String>, y: f64) -> Self {
        if y.is_finite() {
            self.labels.references.push((label.into(), y));
        }
        self
    }

    /// Writes `text` at a point. Categories, boxes, rows and columns lie at 1, 2, 3...
    #[must_use]
    pub fn annotate(mut self, text: impl Into<String>, x: f64, y: f64) -> Self {
        self.labels.annotations.push((text.into(), x, y));
        self
    }

    /// The figure as a standalone SVG document, which can also be placed inside HTML.
    pub fn to_svg(&self) -> String {
        let y = self.chart.own_y_axis().unwrap_or_else(|| self.y_axis());
        let mut frame = Frame::new(&self.labels, &self.chart, self.chart.x_axis(), y);
        self.chart.draw(&mut frame);
        frame.finish(&self.labels)
    }

    fn y_axis(&self) -> Axis {
        let references = self.labels.references.iter().map(|(_, y)| *y);
        let heights = self.chart.heights().into_iter().chain(references);
        match (self.log_y, self.y_range) {
            (true, Some((low, high))) => Axis::log([low, high]),
            (true, None) => Axis::log(heights),
            (false, Some((low, high))) => Axis::between(low, high),
            (false, None) => Axis::linear(heights),
        }
    }
}
