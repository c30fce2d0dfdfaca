//! The columns, in the form in which rows are inferred from them.

use super::Factors;
use super::approximate::ApproximateRows;
use super::conjugate::Design;
use super::exact::ExactRows;
use crate::detection::Limit;
use crate::lanes::{Coefficients, Lanes};

/// The loadings, in the layouts of the products that need them.
pub(super) struct Prepared<'a> {
    pub model: &'a Factors,
    /// Empty when gaps are random.
    pub limits: &'a [Limit],
    /// The mean of the columns' loadings.
    pub typical: Vec<Lanes>,
    pub design: Design,
    pub to_loading_variance: Coefficients,
    pub solver: Solver,
}

/// How the moments of a row's factors are found.
pub(super) enum Solver {
    Exact(ExactRows),
    Approximate(ApproximateRows),
}

impl<'a> Prepared<'a> {
    pub fn new(model: &'a Factors, limits: &'a [Limit]) -> Self {
        match model.approximate {
            true => Self::with(Solver::Approximate(ApproximateRows::new(model)), model, limits),
            false => Self::exact(model, limits),
        }
    }

    pub fn exact(model: &'a Factors, limits: &'a [Limit]) -> Self {
        Self::with(Solver::Exact(ExactRows::new(model)), model, limits)
    }

    fn with(solver: Solver, model: &'a Factors, limits: &'a [Limit]) -> Self {
        let (columns, order) = (model.columns(), model.rank + 1);
        let typical = |k| Lanes::all((0..columns).map(|column| model.loading(column, k)).sum::<f32>() / columns as f32);
        Self {
            model,
            limits,
            typical: (0..order).map(typical).collect(),
            design: Design::new(columns, order, |column, k| model.loading(column, k)),
            to_loading_variance: Coefficients::new(columns, order, |column, k| model.loading_variance(column, k)),
            solver,
        }
    }

    pub fn is_exact(&self) -> bool {
        matches!(self.solver, Solver::Exact(_))
    }
}
