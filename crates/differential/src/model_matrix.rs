//! The design as numbers, and the checks that it can be fitted.

use crate::linear::LinearFit;
use crate::settings::Pair;
use crate::{Covariate, Design, Error, Factor, Matrix, MatrixError};
use absentia_numeric::stats::mean_variance;

/// The most groups and covariates of a design together. Each feature's time grows with their cube.
pub const MOST_TERMS: usize = 200;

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
    pub rows: Vec<Vec<f64>>,
}

impl ModelMatrix {
    pub fn new(design: &Design) -> Self {
        Self::of(design.samples(), design.group(), design.batch(), &Vec::from_iter(design.covariates()))
    }

    fn of(samples: usize, group: Option<&Factor>, batch: Option<&Factor>, covariates: &[&Covariate]) -> Self {
        let coded =
            |factor: Option<&Factor>| factor.map_or((1, vec![0; samples]), |f| (f.levels().len(), f.codes().into()));
        let ((groups, group), (batches, batch)) = (coded(group), coded(batch));
        let rows = group.iter().map(|&own| (1..groups).map(|code| f64::from(code == own)).collect()).collect();
        let fixed = groups - 1 + covariates.len();
        let mut matrix = Self { groups, batches, fixed, group, batch, weights: vec![1.0; samples], rows };
        for Covariate { values, .. } in covariates {
            let (mean, variance) = mean_variance(values.iter().copied()).unwrap_or_default();
            let scale = if variance.sqrt() > 1e-12 * mean.abs() { variance.sqrt().recip() } else { 0.0 };
            matrix.push_column(values.iter().map(|value| (value - mean) * scale));
        }
        matrix
    }

    pub fn push_column(&mut self, values: impl IntoIterator<Item = f64>) {
        self.rows.iter_mut().zip(values).for_each(|(row, value)| row.push(value));
    }

    pub fn samples(&self) -> usize {
        self.rows.len()
    }

    pub fn width(&self) -> usize {
        self.rows[0].len()
    }

    /// The column that holds a group's difference from the first.
    pub fn column_of(group: usize) -> Option<usize> {
        group.checked_sub(1)
    }

    /// The columns whose coefficients add up to the effect of `pair`, with their signs.
    pub fn contrast(pair: Pair) -> impl Iterator<Item = (usize, f64)> + Clone {
        [(pair.b, 1.0), (pair.a, -1.0)].into_iter().filter_map(|(group, sign)| Some((Self::column_of(group)?, sign)))
    }

    /// How many columns the others determine, and the residual degrees of freedom, if no cell is missing.
    fn redundancy_and_df(&self) -> (usize, usize) {
        let mut fit = LinearFit::new(self);
        let df = fit.least_squares(&vec![0.0; self.samples()]).df;
        (self.fixed - fit.rank(), df)
    }
}

/// Refuses a design that is of another size than `table`, or too large.
pub(crate) fn check_size(table: &Matrix, design: &Design) -> Result<(), Error> {
    let (expected, found) = (table.columns(), design.samples());
    match design.group().map_or(0, |group| group.levels().len()) + design.covariates().len() {
        _ if expected != found => Err(MatrixError::Shape { what: "samples in the design", expected, found }.into()),
        terms if terms > MOST_TERMS => Err(Error::TooManyTerms(terms)),
        _ => Ok(()),
    }
}

/// Refuses a design whose groups cannot be compared, and names the columns at fault.
pub(crate) fn check(design: &Design) -> Result<(), Error> {
    let group = design.group().ok_or(Error::NoGroups)?;
    if group.levels().len() < 2 {
        return Err(Error::Constant(group.name().into()));
    }
    let mut names = vec![Some(group.name()), design.batch().map(Factor::name)];
    names.extend(design.covariates().iter().map(|covariate| Some(covariate.name.as_str())));
    let named = |keep: &dyn Fn(usize) -> bool| -> Vec<String> {
        (0..names.len()).filter(|&term| keep(term)).filter_map(|term| names[term].map(String::from)).collect()
    };
    let redundancy_without = |term: usize| {
        let covariates = design.covariates().iter().enumerate().filter(|(at, _)| at + 2 != term);
        let covariates: Vec<_> = covariates.map(|(_, covariate)| covariate).collect();
        let (group, batch) = (design.group().filter(|_| term != 0), design.batch().filter(|_| term != 1));
        ModelMatrix::of(design.samples(), group, batch, &covariates).redundancy_and_df().0
    };
    match ModelMatrix::new(design).redundancy_and_df() {
        (0, 0) => Err(Error::NoReplicates(named(&|_| true))),
        (0, _) => Ok(()),
        (redundancy, _) => match &named(&|term| redundancy_without(term) < redundancy)[..] {
            [only] => Err(Error::Constant(only.clone())),
            several => Err(Error::Confounded(several.to_vec())),
        },
    }
}
