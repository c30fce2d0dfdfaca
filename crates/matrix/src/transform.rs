//! The scale on which a table is modelled.

use crate::Matrix;
use absentia_numeric::stats;
use serde::{Deserialize, Serialize};

/// Whether to model a table on the log scale.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum LogMode {
    /// When the table looks like raw intensities, counts or ratios.
    #[default]
    Auto,
    /// Always; a negative value is then an error.
    Always,
    /// Never.
    Never,
}

/// The way from a table's own values to the modelled ones, and back.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Transform {
    /// The values as they are.
    Identity,
    /// The values as they are, where they pile up against zero: no estimate goes below it.
    NonNegative,
    /// The values as they are, all from 0 to 1: no estimate leaves that range.
    Proportion,
    /// log2(value + offset). The offset is zero unless the table has zeros, or a few negative values,
    /// which are then modelled as zeros.
    Log2 {
        /// What is added before the logarithm.
        offset: f64,
    },
    /// The same for values from 0 to 1: no estimate leaves that range.
    Log2Proportion {
        /// What is added before the logarithm.
        offset: f64,
    },
    /// The values as they are, with estimates kept within these bounds.
    Bounded {
        /// The least estimate.
        low: f64,
        /// The greatest.
        high: f64,
    },
}

/// The choice looks at about this many cells.
const SAMPLE: usize = 100_000;

impl Transform {
    /// Chooses the scale for `table`.
    ///
    /// Automatically, a table without negative values is logged when a normal model of its rows fits
    /// clearly better on the log scale (the Box-Cox likelihood), or at all better where the values
    /// look like intensities or ratios. Clear intensities may have a few negative values, as
    /// subtracting a background leaves.
    pub fn choose(table: &Matrix, mode: LogMode) -> Self {
        let (mut low, mut least_positive, mut high) = (f64::INFINITY, f64::INFINITY, 0f64);
        for &value in table.values() {
            (low, high) = (low.min(value), high.max(value));
            least_positive = least_positive.min(if value > 0.0 { value } else { f64::INFINITY });
        }
        let offset = if low > 0.0 { 0.0 } else { least_positive.min(high.max(1.0)) };
        let log = if high <= 1.0 { Self::Log2Proportion { offset } } else { Self::Log2 { offset } };
        match mode {
            LogMode::Always if low < 0.0 => Self::Log2 { offset: 0.0 },
            LogMode::Always => log,
            LogMode::Auto if prefers_log(table, low < 0.0) => log,
            _ if low < 0.0 => Self::Identity,
            _ if high <= 1.0 => Self::Proportion,
            _ => Self::NonNegative,
        }
    }

    /// Whether values are logged.
    pub fn is_log(self) -> bool {
        self.log_offset().is_some()
    }

    /// What is added before the logarithm, if one is taken.
    #[inline]
    pub fn log_offset(self) -> Option<f64> {
        match self {
            Self::Log2 { offset } | Self::Log2Proportion { offset } => Some(offset),
            _ => None,
        }
    }

    /// Whether `value` is a gap or has a place on the modelled scale.
    #[inline]
    pub fn admits(self, value: f64) -> bool {
        value.is_nan() || self.log_offset().is_none_or(|offset| value.max(0.0) + offset > 0.0)
    }

    /// Whether its numbers are usable, as those of one that was read from a file may not be.
    pub fn is_valid(self) -> bool {
        match self {
            Self::Bounded { low, high } => -Matrix::MAX_VALUE <= low && low <= high && high <= Matrix::MAX_VALUE,
            _ => (0.0..=Matrix::MAX_VALUE).contains(&self.log_offset().unwrap_or(0.0)),
        }
    }

    /// One of the table's own values on the modelled scale.
    #[inline]
    pub fn forward(self, value: f64) -> f64 {
        self.log_offset().map_or(value, |offset| (if value < 0.0 { 0.0 } else { value } + offset).log2())
    }

    /// A modelled value on the table's own scale. A logged estimate comes back as the median of its
    /// predictive distribution.
    #[inline]
    pub fn invert(self, modelled: f64) -> f64 {
        match self {
            Self::Identity => modelled,
            Self::Proportion => modelled.clamp(0.0, 1.0),
            Self::NonNegative => modelled.clamp(0.0, Matrix::MAX_VALUE),
            Self::Log2 { offset } => (modelled.exp2() - offset).clamp(0.0, Matrix::MAX_VALUE),
            Self::Log2Proportion { offset } => (modelled.exp2() - offset).clamp(0.0, 1.0),
            Self::Bounded { low, high } => modelled.max(low).min(high),
        }
    }

    /// The standard error of a modelled value on the table's own scale, by the delta method.
    #[inline]
    pub fn invert_error(self, modelled: f64, error: f64) -> f64 {
        if self.is_log() { (modelled.exp2() * std::f64::consts::LN_2 * error).min(Matrix::MAX_VALUE) } else { error }
    }
}

impl std::fmt::Display for Transform {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.log_offset() {
            None => f.write_str("as given"),
            Some(0.0) => f.write_str("log2"),
            Some(offset) => write!(f, "log2(value + {offset})"),
        }
    }
}

fn prefers_log(table: &Matrix, has_negatives: bool) -> bool {
    let rows = table.iter_rows().step_by(table.values().len().div_ceil(SAMPLE));
    let quantile = |p| stats::quantile(rows.clone().flatten().copied(), p).unwrap_or(0.0);
    // The top hundredth is left out, so that a slip of the decimal point decides nothing.
    let (mostly_positive, high) =
        (quantile(0.05) >= 0.0, if table.values().len() < 100 { quantile(1.0) } else { quantile(0.99) });
    let usable = |&value: &f64| value > 0.0 && value <= high;
    let mut rows: Vec<Vec<f64>> = rows.map(|row| row.iter().copied().filter(usable).collect()).collect();
    let all = rows.concat();
    rows.retain(|row| row.len() > 1);
    if rows.is_empty() {
        rows.push(all.clone());
    }
    let within_rows = |scale: fn(f64) -> f64| -> f64 {
        let squares = |row: &Vec<f64>| Some(stats::mean_variance(row.iter().map(|&x| scale(x)))?.1 * row.len() as f64);
        rows.iter().filter_map(squares).sum()
    };
    let jacobian = stats::mean(rows.iter().flatten().map(|x| x.ln())).unwrap_or(0.0);
    // Log-likelihood per cell that the log scale gains; NaN, and so no, for constant rows.
    let gain = 0.5 * (within_rows(|x| x) / within_rows(f64::ln)).ln() - jacobian;
    let ratios = stats::median(all).is_some_and(|median| (0.7..1.4).contains(&median));
    if has_negatives {
        mostly_positive && gain > 0.25 && high > 100.0
    } else {
        gain > 0.25 || (gain > 0.0 && (ratios || high > 100.0))
    }
}
