//! What a row of the table of formats says.

use absentia_matrix::{LogMode, Matrix};

use super::pattern::Keys;

/// One format. Its strings are [patterns](super::pattern).
#[derive(Clone, Copy)]
pub(super) struct Spec {
    pub name: &'static str,
    /// The columns that must all be there, the rarest first.
    pub signature: &'static [&'static str],
    pub measurements: Measurements,
    /// Columns that are never measurements.
    pub annotations: &'static str,
    pub labels: &'static str,
    pub genes: &'static str,
    /// The columns in which `+` or `TRUE` keeps a row out of the fit.
    pub flags: &'static str,
    /// How the labels of rows that are kept out of the fit begin.
    pub skipped_labels: &'static [&'static str],
    /// What stands for a gap, besides the usual words.
    pub missing: &'static [&'static str],
    pub scale: Scale,
}

#[derive(Clone, Copy)]
pub(super) enum Measurements {
    /// All the columns that fit the first pattern that any does.
    Named(&'static str),
    /// Those after this column. They have the user's own names, so they are vetted like a plain table's.
    After(&'static str),
    /// All but the annotations, likewise.
    Rest,
    /// The file has a row for each feature in each sample.
    Long {
        samples: &'static str,
        /// The columns that tell samples of the same name apart, such as the channels of a run.
        further: &'static str,
        /// The first whose columns are there is the default.
        levels: &'static [Level],
    },
}

/// One way to pivot a long table.
#[derive(Clone, Copy)]
pub(super) struct Level {
    pub features: &'static str,
    pub values: &'static str,
    /// The columns that name the parts of a feature, such as its peptides, if the values are theirs.
    pub parts: &'static str,
}

impl Level {
    pub const fn given(features: &'static str, values: &'static str) -> Self {
        Self { features, values, parts: "" }
    }

    pub const fn summarised(features: &'static str, values: &'static str, parts: &'static str) -> Self {
        Self { features, values, parts }
    }
}

/// What a format's values are, as its tool writes them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Scale {
    Unknown,
    Intensities,
    Logged,
}

impl Scale {
    /// No logarithm of an intensity is above this, in any base.
    const HIGHEST_LOG: f64 = 64.0;

    /// Whether to take the log. People transform a tool's table and keep its header, so the values must agree.
    pub fn log_mode(self, values: &[f64]) -> LogMode {
        let any = |test: fn(f64) -> bool| values.iter().any(|&value| test(value));
        match self {
            Self::Intensities if !any(|value| value < 0.0) && !Self::look_logged(values) => LogMode::Always,
            Self::Logged if !any(|value| value.abs() > Self::HIGHEST_LOG) => LogMode::Never,
            _ => LogMode::Auto,
        }
    }

    /// Logs of intensities are small, but not around 1 as ratios and normalised intensities are.
    pub fn look_logged(values: &[f64]) -> bool {
        let count = |test: fn(f64) -> bool| values.iter().filter(|&&value| test(value)).count();
        let is_small = !values.iter().any(|value| (Self::HIGHEST_LOG..=Matrix::MAX_VALUE).contains(value));
        is_small && count(|value| value > 3.0) > count(|value| value > 0.0 && value <= 3.0)
    }
}

impl Spec {
    pub fn has_measurements(&self, keys: Keys) -> bool {
        match self.measurements {
            Measurements::Long { samples, levels, .. } => {
                keys.first(samples).is_some() && levels.iter().any(|level| level.is_in(keys))
            }
            _ => !self.columns(keys).is_empty(),
        }
    }

    /// The columns that may hold the measurements of a wide table, rising.
    pub fn columns(&self, keys: Keys) -> Vec<usize> {
        let annotations = keys.all(self.annotations);
        let without_annotations = |mut columns: Vec<usize>| {
            columns.retain(|column| annotations.binary_search(column).is_err());
            columns
        };
        match self.measurements {
            Measurements::Named(choices) => {
                let mut families = choices.split('|').map(|patterns| without_annotations(keys.all(patterns)));
                families.find(|family| !family.is_empty()).unwrap_or_default()
            }
            Measurements::After(last) => {
                without_annotations(keys.first(last).map_or(Vec::new(), |last| (last + 1..keys.0.len()).collect()))
            }
            Measurements::Rest | Measurements::Long { .. } => without_annotations((0..keys.0.len()).collect()),
        }
    }

    pub fn zero_is_missing(&self) -> bool {
        self.missing.contains(&"0")
    }

    /// Whether a row with this label is kept out of the fit.
    pub fn skips(&self, label: &[u8]) -> bool {
        self.skipped_labels.iter().any(|start| {
            let rest = label.strip_prefix(start.as_bytes());
            rest.is_some_and(|rest| start.ends_with('_') || !rest.first().is_some_and(u8::is_ascii_alphanumeric))
        })
    }
}

impl Level {
    pub fn is_in(&self, keys: Keys) -> bool {
        let has_parts = self.parts.is_empty() || keys.first(self.parts).is_some();
        !keys.id(self.features).is_empty() && keys.first(self.values).is_some() && has_parts
    }
}

/// Whether a cell in one of a format's `flags` columns is set.
pub(super) fn is_flag(cell: &[u8]) -> bool {
    matches!(cell, b"+" | b"1") || cell.eq_ignore_ascii_case(b"true")
}
