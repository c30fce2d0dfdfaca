//! What a model remembers of its rows, so that it can fill a new column.

mod regression;

use crate::factors::Scores;
use crate::stacking::Stack;
use crate::table::{BAND, Table, is_gap};
use absentia_numeric::parallel;
use absentia_numeric::stats::mean_variance;
use regression::Predictors;
use serde::{Deserialize, Serialize};
use std::sync::OnceLock;

/// The prior variance of a new column's intercept.
const INTERCEPT: (f64, f64) = (0.0, 10.0);
/// The mixtures whose clusters get regressions of their own.
const MOST_MIXTURES: usize = 4;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Memory {
    pub scores: Scores,
    /// The fitted table, if the model has a t mixture: every cell of a row is then a predictor.
    table: Option<Table>,
    /// Worked out when first needed.
    #[serde(skip)]
    predictors: OnceLock<Vec<(f32, Predictors)>>,
}

impl Memory {
    pub fn new(stack: &Stack, scores: Scores, table: Table) -> Self {
        Self { scores, table: (!stack.mixtures.is_empty()).then_some(table), predictors: OnceLock::new() }
    }

    pub fn rows(&self) -> usize {
        self.scores.noise.len()
    }

    /// The predictors of each model of the stack, with its weight.
    pub fn predictors(&self, stack: &Stack) -> &[(f32, Predictors)] {
        if let Some(known) = self.predictors.get() {
            return known;
        }
        // Built outside the lock: a pool thread that waited on it might be needed for the building.
        let weight = stack.weights[0];
        let factors = (weight > 0.0).then(|| (weight, self.factor_predictors(stack)));
        let cells = (self.table.iter()).map(|table| (1.0 - weight, self.cell_predictors(stack, table)));
        let built = factors.into_iter().chain(cells).collect();
        self.predictors.get_or_init(|| built)
    }

    fn row_noise(&self, stack: &Stack) -> Vec<f32> {
        let quietest = stack.factors.column_noise.iter().copied().fold(f32::MAX, f32::min);
        self.scores.noise.iter().map(|noise| noise + quietest).collect()
    }

    fn levels(&self, stack: &Stack) -> Vec<f32> {
        let rank = stack.factors.rank;
        self.scores.means.iter().skip(rank).step_by(rank + 1).copied().collect()
    }

    /// A new column's loadings are like the fitted columns', and it follows the rows' levels.
    fn factor_predictors(&self, stack: &Stack) -> Predictors {
        let model = &stack.factors;
        let loading = |k: usize| {
            let loadings = (0..model.columns()).map(|column| f64::from(model.column(column)[k]));
            let (mean, variance) = mean_variance(loadings).unwrap_or_default();
            (0.0, mean * mean + variance + 1e-9)
        };
        Predictors {
            means: self.scores.means.clone(),
            variances: self.scores.variances.clone(),
            noise: self.row_noise(stack),
            levels: self.levels(stack),
            prior: (0..model.rank).map(loading).chain([(1.0, 0.01), INTERCEPT]).collect(),
            memberships: Vec::new(),
        }
    }

    /// A new column is expected to be like the average of the fitted ones.
    fn cell_predictors(&self, stack: &Stack, table: &Table) -> Predictors {
        let limits = stack.limits();
        let predictor = stack.prepare(&limits);
        let (mut means, mut variances) = (table.values.clone(), vec![0.0; table.values.len()]);
        let estimates = parallel::map_blocks(table.rows(), BAND, |rows| predictor.estimate(table.slice(rows)));
        let gaps = means.iter_mut().zip(&mut variances).filter(|cell| is_gap(*cell.0));
        for ((mean, variance), estimate) in gaps.zip(estimates.into_iter().flatten()) {
            let estimate = estimate.or_vague();
            (*mean, *variance) = (estimate.mean, estimate.variance);
        }
        let mixtures = stack.mixtures.iter().filter(|mixture| mixture.clustered).take(MOST_MIXTURES);
        let memberships = mixtures.map(|mixture| {
            parallel::map_blocks(table.rows(), BAND, |rows| mixture.memberships(table.slice(rows), &limits)).concat()
        });
        let share = (table.columns as f64).recip();
        Predictors {
            means,
            variances,
            noise: self.row_noise(stack),
            levels: self.levels(stack),
            prior: std::iter::repeat_n((share, 0.3 * share), table.columns).chain([INTERCEPT]).collect(),
            memberships: memberships.collect(),
        }
    }

    pub fn is_valid(&self, stack: &Stack) -> bool {
        let (model, scores) = (&stack.factors, &self.scores);
        let shape = self.table.as_ref().map(|table| (table.columns, table.values.len()));
        self.rows() > 0
            && [&scores.means, &scores.variances].map(Vec::len) == [self.rows() * (model.rank + 1); 2]
            && scores.noise.iter().all(|&noise| noise > 0.0)
            && shape == (!stack.mixtures.is_empty()).then_some((model.columns(), self.rows() * model.columns()))
    }
}
