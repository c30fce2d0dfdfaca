//! The customary fills for undetected values, as baselines. Each ignores the rest of the cell's row.

use crate::{Control, Error, Imputer, Matrix, Role, Trace};
use absentia_numeric::random::uniform_at;
use absentia_numeric::stats::{extremes, mean_variance, median, quantile};
use serde::{Deserialize, Serialize};

/// Which low value a gap gets.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum LowValue {
    /// A normal draw 1.8 standard deviations below its sample's mean and 0.3 as wide, as in Perseus.
    DownShifted,
    /// The 1% quantile of its sample, also known as MinDet.
    Quantile,
    /// Half of its feature's least value. On a log scale that is 1 less, and a table counts as logged if
    /// it has negative values or its typical feature varies by under 15%.
    HalfMinimum,
}

absentia_numeric::validated! {
    /// Fills every gap with a low value.
    #[derive(Debug, Clone, PartialEq)]
    pub struct LowFill {
        value: LowValue,
        logged: bool,
        seed: u64,
        /// Each feature's least value.
        #[serde(with = "absentia_numeric::packed")]
        least: Vec<f64>,
        /// Each sample's mean, standard deviation and 1% quantile.
        samples: Vec<[f64; 3]>,
        #[serde(skip)]
        trace: Trace,
    }
}

impl LowFill {
    /// Takes what `value` needs from `table`, which is known to be on a log scale if `logged`.
    pub fn fit(table: &Matrix, value: LowValue, logged: bool, seed: u64) -> Result<Self, Error> {
        let lowest = least(table.values()).ok_or(Error::Empty)?;
        let variation = |row: &[f64]| mean_variance(row.iter().copied()).map(|(mean, variance)| variance.sqrt() / mean);
        let logged = logged || lowest < 0.0 || median(table.iter_rows().filter_map(variation)) < Some(0.15);
        let least = table.iter_rows().map(|row| least(row).unwrap_or(lowest)).collect();
        Ok(Self { value, logged, seed, least, samples: describe_samples(table, lowest), trace: Trace::default() })
    }

    /// Which low value it fills with.
    pub fn value(&self) -> LowValue {
        self.value
    }

    fn validate(&self) -> Result<(), Error> {
        if self.least.is_empty() || self.samples.is_empty() { Err(Error::Empty) } else { Ok(()) }
    }
}

fn least(values: &[f64]) -> Option<f64> {
    Some(extremes(values.iter().copied())?.0)
}

/// An empty sample is taken to lie at `lowest`.
fn describe_samples(table: &Matrix, lowest: f64) -> Vec<[f64; 3]> {
    let describe = |sample| {
        let (mean, variance) = mean_variance(table.column(sample))?;
        Some([mean, variance.sqrt(), quantile(table.column(sample), 0.01)?])
    };
    (0..table.columns()).map(|sample| describe(sample).unwrap_or([lowest, 0.0, lowest])).collect()
}

impl Imputer for LowFill {
    fn shape(&self) -> (usize, usize) {
        (self.least.len(), self.samples.len())
    }

    fn trace(&self) -> &Trace {
        &self.trace
    }

    fn fill(&self, table: &Matrix, role: Role, control: &Control) -> Result<Matrix, Error> {
        role.check(self.shape(), table)?;
        control.check()?;
        let lowest = least(&self.least).ok_or(Error::Empty)?;
        let samples = if role == Role::NewSamples { &describe_samples(table, lowest) } else { &self.samples };
        let mut filled = table.clone();
        for (feature, row) in filled.values_mut().chunks_exact_mut(table.columns()).enumerate() {
            let least = if role == Role::NewFeatures { least(row).unwrap_or(lowest) } else { self.least[feature] };
            // A draw follows from its own feature and sample, wherever they stand in the table.
            let key = if role == Role::NewFeatures { least.to_bits() } else { feature as u64 };
            for (cell, &[mean, spread, low]) in row.iter_mut().zip(samples).filter(|cell| cell.0.is_nan()) {
                let lot = |which: u64| uniform_at(self.seed ^ mean.to_bits(), key.wrapping_mul(2) ^ which);
                let normal = || (-2.0 * (1.0 - lot(0)).ln()).sqrt() * (std::f64::consts::TAU * lot(1)).cos();
                *cell = match self.value {
                    LowValue::DownShifted => (mean + spread * (0.3 * normal() - 1.8)).max(-Matrix::MAX_VALUE),
                    LowValue::Quantile => low,
                    LowValue::HalfMinimum if self.logged => least - 1.0,
                    LowValue::HalfMinimum => least / 2.0,
                };
            }
        }
        Ok(filled)
    }
}
