//! One side of a fitted model.

use crate::lanes::to_lines;
use crate::side::{Side, variance};
use absentia_numeric::packed;
use nalgebra::DMatrix;
use serde::{Deserialize, Serialize};

/// The fitted rows, or the fitted columns.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Lines {
    /// The factors, line after line. With a mean, two more follow the rank: the line's offset and a
    /// constant 1, in opposite orders on the two sides.
    #[serde(with = "packed")]
    pub factors: Vec<f64>,
    /// The precision of each factor's prior, and 0 for the constant.
    #[serde(with = "packed")]
    pub precision: Vec<f64>,
    #[serde(with = "packed")]
    pub variances: Vec<f64>,
    /// The centre of the prior on a line's variance, if each line has its own.
    pub centre: Option<f64>,
    /// Whether each line has its own multiple of the factors' precision.
    pub heavy_tailed: bool,
}

impl Lines {
    pub fn new(side: &Side) -> Self {
        let (width, centre) = (side.prior.width(), side.prior.centre);
        let slots = to_lines(&side.values, width + 1, side.lines);
        let lines = slots.chunks_exact(width + 1);
        let noise = |line: &[f64]| match centre {
            0.0 => 0.0,
            _ => variance(centre, line[width]).0,
        };
        Self {
            factors: lines.clone().flat_map(|l| &l[..width]).copied().collect(),
            precision: side.prior.precision[..width].to_vec(),
            variances: lines.map(noise).collect(),
            centre: side.prior.has_own_noise().then_some(centre),
            heavy_tailed: side.prior.heavy_tailed,
        }
    }

    pub fn count(&self) -> usize {
        self.variances.len()
    }

    pub fn width(&self) -> usize {
        self.precision.len()
    }

    pub fn line(&self, line: usize) -> &[f64] {
        &self.factors[line * self.width()..][..self.width()]
    }

    /// Which of a line's factors is its offset.
    pub fn offset_slot(&self, rank: usize) -> Option<usize> {
        (rank..self.width()).find(|&slot| self.precision[slot] > 0.0)
    }

    /// The first `rank` factors, one line in each row, times `scale`.
    pub fn matrix(&self, rank: usize, scale: f64) -> DMatrix<f64> {
        DMatrix::from_fn(self.count(), rank, |line, k| scale * self.line(line)[k])
    }

    pub fn is_valid(&self, width: usize) -> bool {
        let mut numbers = self.variances.iter().chain(&self.precision);
        self.count() > 0
            && self.width() == width
            && self.factors.len() == self.count() * width
            && numbers.all(|&number| number >= 0.0)
            && self.centre.is_none_or(|c| c.is_finite() && c > 0.0)
    }
}
