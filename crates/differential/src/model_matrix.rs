//! The design as numbers.

use crate::settings::Pair;
use crate::{Covariate, Design, Factor};
use absentia_numeric::stats::mean_variance;

/// Each sample's regressors and weight. Every batch has an intercept of its own, which is not a column.
///
/// The columns are the groups after the first, the standardised covariates, and then the hidden factors,
/// whose coefficients have a normal prior with the variance of the feature's noise.
#[derive(Debug, Clone)]
pub(crate) struct ModelMatrix {
    pub groups: usize,
    pub batches: usize,
    /// The number of columns before the hidden factors.
    pub fixed: usize,
    pub group: Vec<usize>,
    pub batch: Vec<usize>,
    pub weights: Vec<f64>,
    pub columns: Vec<Vec<f64>>,
}

impl ModelMatrix {
    pub fn new(design: &Design) -> Self {
        Self::of(design.samples(), design.group(), design.batch(), &Vec::from_iter(design.covariates()))
    }

    pub fn of(samples: usize, group: Option<&Factor>, batch: Option<&Factor>, covariates: &[&Covariate]) -> Self {
        let coded =
            |factor: Option<&Factor>| factor.map_or((1, vec![0; samples]), |f| (f.levels().len(), f.codes().into()));
        let ((groups, group), (batches, batch)) = (coded(group), coded(batch));
        let columns = (1..groups).map(|code| group.iter().map(|&own| f64::from(code == own)).collect()).collect();
        let fixed = groups - 1 + covariates.len();
        let mut matrix = Self { groups, batches, fixed, group, batch, weights: vec![1.0; samples], columns };
        for Covariate { values, .. } in covariates {
            let (mean, variance) = mean_variance(values.iter().copied()).unwrap_or_default();
            let scale = if variance.sqrt() > 1e-12 * mean.abs() { variance.sqrt().recip() } else { 0.0 };
            matrix.columns.push(values.iter().map(|value| (value - mean) * scale).collect());
        }
        matrix
    }

    pub fn samples(&self) -> usize {
        self.group.len()
    }

    pub fn width(&self) -> usize {
        self.columns.len()
    }

    /// The columns whose coefficients add up to the effect of `pair`, with their signs.
    pub fn contrast(pair: Pair) -> impl Iterator<Item = (usize, f64)> + Clone {
        [(pair.b, 1.0), (pair.a, -1.0)].into_iter().filter_map(|(group, sign)| Some((group.checked_sub(1)?, sign)))
    }
}
