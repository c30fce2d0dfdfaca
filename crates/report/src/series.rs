//! The numbers that a figure draws.

/// Colours that stay apart under the common kinds of colour blindness (Okabe and Ito's, then Tol's).
const PALETTE: [&str; 10] =
    ["#0072b2", "#d55e00", "#009e73", "#e69f00", "#cc79a7", "#56b4e9", "#332288", "#777777", "#882255", "#999933"];

/// A named list of numbers: bar heights, a curve, a cloud of points, or a sample to summarise.
#[derive(Debug, Clone, PartialEq)]
pub struct Series {
    pub(crate) name: String,
    pub(crate) values: Vec<f64>,
    positions: Option<Vec<f64>>,
    errors: Vec<f64>,
    colour: Option<usize>,
    pub(crate) dashed: bool,
}

/// One drawable value of a series.
#[derive(Clone, Copy)]
pub(crate) struct Point {
    pub x: f64,
    pub y: f64,
    /// Half the length of the error bar; 0 for none.
    pub error: f64,
}

impl Series {
    /// A series of `values`. Those that are not finite are not drawn. An empty name keeps the
    /// series out of the legend.
    pub fn new(name: impl Into<String>, values: impl IntoIterator<Item = f64>) -> Self {
        Self {
            name: name.into(),
            values: values.into_iter().collect(),
            positions: None,
            errors: Vec::new(),
            colour: None,
            dashed: false,
        }
    }

    /// The horizontal position of each value in a line or scatter plot. The default is 1, 2, 3...
    #[must_use]
    pub fn at(mut self, positions: impl IntoIterator<Item = f64>) -> Self {
        self.positions = Some(positions.into_iter().collect());
        self
    }

    /// Error bars that reach this far above and below each value.
    #[must_use]
    pub fn errors(mut self, errors: impl IntoIterator<Item = f64>) -> Self {
        self.errors = errors.into_iter().collect();
        self
    }

    /// Uses the palette's colour and marker number `index`, to keep them alike across figures. The
    /// default is the series' place in its figure.
    #[must_use]
    pub fn colour(mut self, index: usize) -> Self {
        self.colour = Some(index);
        self
    }

    /// Draws the line dashed.
    #[must_use]
    pub fn dashed(mut self) -> Self {
        self.dashed = true;
        self
    }

    /// A series of the same name and look, with a summary in place of the raw values.
    pub(crate) fn with_values(&self, values: Vec<f64>) -> Self {
        Self { colour: self.colour, ..Self::new(self.name.clone(), values) }
    }

    pub(crate) fn style(&self, place: usize) -> usize {
        self.colour.unwrap_or(place)
    }

    pub(crate) fn paint(&self, place: usize) -> &'static str {
        PALETTE[self.style(place) % PALETTE.len()]
    }

    pub(crate) fn point(&self, index: usize) -> Option<Point> {
        let y = *self.values.get(index)?;
        let x = match &self.positions {
            Some(positions) => *positions.get(index)?,
            None => index as f64 + 1.0,
        };
        let error = self.errors.get(index).filter(|error| error.is_finite());
        let error = error.map_or(0.0, |error| error.abs());
        (x.is_finite() && y.is_finite()).then_some(Point { x, y, error })
    }

    pub(crate) fn points(&self) -> impl Iterator<Item = Point> + '_ {
        (0..self.values.len()).filter_map(|index| self.point(index))
    }

    pub(crate) fn finite(&self) -> impl Iterator<Item = f64> + '_ {
        self.values.iter().copied().filter(|v| v.is_finite())
    }
}

/// Every height that the series reach, with their error bars.
pub(crate) fn heights(series: &[Series]) -> impl Iterator<Item = f64> + '_ {
    let points = series.iter().flat_map(Series::points);
    points.flat_map(|p| [p.y - p.error, p.y, p.y + p.error])
}

/// The smallest and largest finite value, if there is one.
pub(crate) fn extent(values: impl IntoIterator<Item = f64>) -> Option<(f64, f64)> {
    absentia_numeric::stats::extremes(values.into_iter().filter(|v| v.is_finite()))
}
