//! The checks that a design can be fitted.

use crate::linear::LinearFit;
use crate::model_matrix::ModelMatrix;
use crate::{Design, Error, Factor, MOST_TERMS, Matrix, MatrixError};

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
        redundancy_and_df(&ModelMatrix::of(design.samples(), group, batch, &covariates)).0
    };
    match redundancy_and_df(&ModelMatrix::new(design)) {
        (0, 0) => Err(Error::NoReplicates(named(&|_| true))),
        (0, _) => Ok(()),
        (redundancy, _) => match &named(&|term| redundancy_without(term) < redundancy)[..] {
            [only] => Err(Error::Constant(only.clone())),
            several => Err(Error::Confounded(several.to_vec())),
        },
    }
}

/// How many columns the others determine, and the residual degrees of freedom, if no cell is missing.
fn redundancy_and_df(x: &ModelMatrix) -> (usize, usize) {
    let mut fit = LinearFit::new(x);
    let df = fit.least_squares(&vec![0.0; x.samples()]).df;
    (x.fixed - fit.rank(), df)
}
