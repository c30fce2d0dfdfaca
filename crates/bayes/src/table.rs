//! The table as the model sees it: tall, standardised and in single precision.
//!
//! A table with more samples than features, or with features in different units, is turned on its side. Everywhere but in the public
//! interface, "row" and "column" mean those of the turned table.

use absentia_matrix::Matrix;
use absentia_numeric::parallel;
use absentia_numeric::stats::{mean_variance, median, quantile};
use absentia_numeric::{packed, random};
use rand::seq::SliceRandom;
use serde::{Deserialize, Serialize};

/// A gap of the user's table. Like [`HELD_OUT`], it is larger than any value.
pub(crate) const GAP: f32 = 1e30;
/// A cell that was detected, but whose value is kept from the fit.
pub(crate) const HELD_OUT: f32 = 2e30;
/// A gap that says nothing about its value: [`Matrix::UNMEASURED`].
pub(crate) const UNMEASURED: f32 = 3e30;
/// Standardised values are clamped to this size, which keeps their squares in single precision.
const LARGEST: f64 = 1e6;

#[inline(always)]
pub(crate) fn is_gap(value: f32) -> bool {
    value >= GAP
}

pub(crate) fn count_gaps(values: &[f32]) -> usize {
    values.iter().filter(|&&value| is_gap(value)).count()
}

/// The mean of the observed cells of a row, or 0 if it has none.
pub(crate) fn observed_level(row: &[f32]) -> f32 {
    let seen = row.iter().filter(|&&value| !is_gap(value));
    let (sum, count) = seen.fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    sum / f32::max(count, 1.0)
}

/// Standardised rows.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Table {
    pub columns: usize,
    #[serde(with = "packed")]
    pub values: Vec<f32>,
}

impl Table {
    pub fn rows(&self) -> usize {
        self.values.len() / self.columns
    }

    pub fn slice(&self, rows: std::ops::Range<usize>) -> &[f32] {
        &self.values[rows.start * self.columns..rows.end * self.columns]
    }

    pub fn iter_rows(&self) -> std::slice::ChunksExact<'_, f32> {
        self.values.chunks_exact(self.columns)
    }

    /// The first `rows`.
    pub fn head(&self, rows: usize) -> Self {
        Self { columns: self.columns, values: self.slice(0..rows).to_vec() }
    }

    /// Every `count`th row from the `first`, in order of their numbers of gaps, which keeps the loops
    /// over gaps predictable.
    pub fn deal(&self, first: usize, count: usize) -> Self {
        let mut rows: Vec<&[f32]> = self.iter_rows().skip(first).step_by(count).collect();
        rows.sort_by_cached_key(|row| count_gaps(row));
        Self { columns: self.columns, values: rows.concat() }
    }

    /// The rows that have a value, in random order, and those that have none.
    pub fn shuffle(&self, seed: u64) -> (Vec<usize>, Vec<usize>) {
        let seen = |&row: &usize| self.slice(row..row + 1).iter().any(|&value| !is_gap(value));
        let (mut rows, empty): (Vec<usize>, _) = (0..self.rows()).partition(seen);
        rows.shuffle(&mut random::rng(seed, 0));
        (rows, empty)
    }

    pub fn select(&self, rows: &[usize]) -> Self {
        Self {
            columns: self.columns,
            values: Vec::from_iter(rows.iter().map(|&row| self.slice(row..row + 1))).concat(),
        }
    }
}

/// A shift and a scale.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Unit {
    pub centre: f64,
    pub scale: f64,
}

impl Unit {
    pub const STANDARD: Self = Self { centre: 0.0, scale: 1.0 };

    pub fn standardise(self, value: f64) -> f32 {
        if Matrix::is_unmeasured(value) {
            UNMEASURED
        } else if value.is_nan() {
            GAP
        } else {
            ((value - self.centre) / self.scale).clamp(-LARGEST, LARGEST) as f32
        }
    }

    pub fn restore(self, value: f32) -> f64 {
        (self.centre + self.scale * f64::from(value)).clamp(-Matrix::MAX_VALUE, Matrix::MAX_VALUE)
    }

    /// This unit, measured in `other`.
    pub fn within(self, other: Self) -> Self {
        Self { centre: f64::from(other.standardise(self.centre)), scale: (self.scale / other.scale).min(LARGEST) }
    }

    fn is_valid(self) -> bool {
        self.centre.abs() <= Matrix::MAX_VALUE && (f64::MIN_POSITIVE..=10.0 * Matrix::MAX_VALUE).contains(&self.scale)
    }
}

/// How a user's table maps to a [`Table`].
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Frame {
    /// Whether the columns are features.
    pub turned: bool,
    /// The unit of the table as a whole.
    pub overall: Unit,
    pub columns: Vec<Unit>,
    /// In a turned table of one unit, the scale of a typical feature, towards which each is shrunk.
    pub feature_scale: Option<f64>,
}

impl Frame {
    /// The frame of a table, or `None` if nothing in it is observed.
    pub fn of(table: &Matrix, one_unit: bool) -> Option<Self> {
        let turned = table.columns() > table.rows() || !one_unit;
        let values = table.values();
        let seen = || values.iter().copied().filter(|value| !value.is_nan());
        let some: Vec<f64> = seen().step_by(seen().count() / 20_000 + 1).collect();
        let centre = median(some.iter().copied())?;
        // A wild value must not set the scale, nor a long tail leave single precision.
        let distances = || some.iter().map(|x| (x - centre).abs()).filter(|&d| d > 0.0);
        let scale = match median(distances()).zip(quantile(distances(), 0.995)) {
            Some((typical, far)) => typical.max(far / 300.0),
            None => centre.abs().max(1.0) * 1e-6,
        };
        let mut frame = Self {
            turned,
            overall: Unit { centre, scale: scale.max(1e-290) },
            columns: Vec::new(),
            feature_scale: None,
        };
        if turned && one_unit {
            // A limit narrows the features that it cuts, so the better observed half speak for all.
            let seen = table.observed_counts().0;
            let enough = median(seen.iter().map(|&count| count as f64)).unwrap_or(0.0);
            let rows = table.iter_rows().zip(seen).filter(|row| row.1 as f64 >= enough);
            let spreads = rows.filter_map(|(row, _)| Some(mean_variance(row.iter().copied())?.1.sqrt()));
            frame.feature_scale = median(spreads.filter(|spread| spread.is_normal()));
        }
        let columns = if turned { table.rows() } else { table.columns() };
        let stride = table.rows().max(table.columns()) / 4096 + 1;
        let unit = |column| match turned {
            true => frame.unit(table.row(column).iter().copied()),
            false => frame.unit(table.column(column).step_by(stride)),
        };
        frame.columns = parallel::map_each(columns, 4, unit);
        Some(frame)
    }

    /// The unit of a column. Samples share one scale, while each feature may have its own.
    pub fn unit(&self, values: impl Iterator<Item = f64> + Clone) -> Unit {
        let overall = self.overall;
        let centre = median(values.clone()).unwrap_or(overall.centre);
        if !self.turned {
            return Unit { centre, ..overall };
        }
        let relative = values.clone().map(|x| (x - centre) / overall.scale);
        let spread = mean_variance(relative.map(|x| x.clamp(-1e100, 1e100)));
        let (count, typical) =
            (values.filter(|x| !x.is_nan()).count(), self.feature_scale.map(|own| own / overall.scale));
        let scale = match (spread.map_or(0.0, |spread| spread.1.sqrt()), count) {
            (0.0, 3..) => 1e-6,
            // The typical scale counts for three values.
            (own, 3..) => typical.map_or(own, |typical| own * (typical / own).powf(3.0 / (count + 2) as f64)),
            _ => typical.unwrap_or(1.0),
        };
        Unit { centre, scale: (scale * overall.scale).max(1e-300) }
    }

    /// The median scale of the columns.
    pub fn typical_scale(&self) -> f64 {
        median(self.columns.iter().map(|unit| unit.scale)).unwrap_or(1.0)
    }

    /// The standard deviation of the logs of the columns' scales, or a usual value if their units differ.
    pub fn variety(&self) -> f64 {
        let logs = self.columns.iter().filter_map(|unit| Some((unit.scale / self.feature_scale?).ln()));
        mean_variance(logs).map_or(0.5, |(_, variance)| variance.sqrt().clamp(0.2, 1.0))
    }

    /// Standardises a table that has this frame's columns.
    pub fn standardise(&self, table: &Matrix) -> Table {
        let columns = self.columns.len();
        let mut values = vec![0.0; table.values().len()];
        parallel::map(values.chunks_mut(BAND * columns).enumerate(), |(band, out)| {
            for (row, out) in (band * BAND..).zip(out.chunks_exact_mut(columns)) {
                for (column, (out, unit)) in out.iter_mut().zip(&self.columns).enumerate() {
                    *out = unit.standardise(table.values()[self.position(table, row, column)]);
                }
            }
        });
        Table { columns, values }
    }

    /// Where the user's `table` keeps a cell of the turned one.
    #[inline]
    pub fn position(&self, table: &Matrix, row: usize, column: usize) -> usize {
        match self.turned {
            true => column * table.columns() + row,
            false => row * table.columns() + column,
        }
    }

    pub fn is_valid(&self) -> bool {
        let mut units = self.columns.iter().chain([&self.overall]);
        !self.columns.is_empty()
            && units.all(|unit| unit.is_valid())
            && self.feature_scale.is_none_or(|scale| scale > 0.0)
    }
}

/// Rows handed to a thread at a time.
pub(crate) const BAND: usize = 256;

/// The predictive mean and variance of a gap.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Estimate {
    pub mean: f32,
    pub variance: f32,
}

impl Estimate {
    /// This estimate, or the column's centre with a wide error if its arithmetic overflowed, as it can
    /// on values millions of standard deviations from those that the model was fitted on.
    pub fn or_vague(self) -> Self {
        match self.mean.is_finite() && (0.0..f32::INFINITY).contains(&self.variance) {
            true => self,
            false => Self { mean: 0.0, variance: 100.0 },
        }
    }

    /// For each cell, the moments of a mixture of `parts` whose weights sum to one.
    pub fn mix_all(parts: &[(f32, Vec<Self>)]) -> Vec<Self> {
        let mix = |cell: usize| {
            let mean: f32 = parts.iter().map(|(weight, own)| weight * own[cell].mean).sum();
            let spread = |own: Self| own.variance + (own.mean - mean).powi(2);
            let variance = parts.iter().map(|(weight, own)| weight * spread(own[cell])).sum();
            Self { mean, variance }
        };
        (0..parts.first().map_or(0, |part| part.1.len())).map(mix).collect()
    }
}
