//! Stacking (Wolpert 1992): the factor model and the t mixtures are averaged, with the weights that
//! predict held-out cells best.

mod budget;
mod holdout;
mod tuning;

pub(crate) use budget::Budget;
pub(crate) use holdout::{Holdout, calibrate};
pub(crate) use tuning::{Family, fit_mixtures};

use crate::detection::{Curve, Limit};
use crate::factors::{FactorPredictor, Factors};
use crate::mixture::{MixturePredictor, TMixture};
use crate::sampling::pick;
use crate::table::{Estimate, count_gaps};
use absentia_numeric::random::Rng;
use rand::RngExt;
use serde::{Deserialize, Serialize};
use std::cell::LazyCell;

/// The predictive distribution of a row: a weighted mixture of the factor model and the mixtures.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Stack {
    pub factors: Factors,
    pub mixtures: Vec<TMixture>,
    /// Of the factor model and then of each mixture. They sum to one.
    pub weights: Vec<f32>,
    pub curve: Option<Curve>,
    /// What standard errors are multiplied by.
    pub inflation: f32,
}

impl Stack {
    /// Each column's detection curve, or none at all if gaps are random.
    pub fn limits(&self) -> Vec<Limit> {
        self.curve.as_ref().map_or_else(Vec::new, Curve::limits)
    }

    pub fn prepare<'a>(&'a self, limits: &'a [Limit]) -> Predictor<'a> {
        let mixtures = self.mixtures.iter().map(|mixture| mixture.prepare(limits)).collect();
        Predictor { stack: self, factors: self.factors.prepare(limits), mixtures }
    }

    pub fn is_valid(&self, columns: usize) -> bool {
        self.factors.is_valid(columns)
            && self.mixtures.iter().all(|mixture| mixture.is_valid(columns))
            && self.curve.iter().all(|curve| curve.is_valid(columns))
            && self.weights.len() == self.mixtures.len() + 1
            && self.weights.iter().all(|&weight| weight >= 0.0)
            && (self.weights.iter().sum::<f32>() - 1.0).abs() < 1e-3
            && (0.01..100.0).contains(&self.inflation)
    }
}

/// A stack, ready to be asked.
pub(crate) struct Predictor<'a> {
    stack: &'a Stack,
    pub factors: FactorPredictor<'a>,
    mixtures: Vec<MixturePredictor<'a>>,
}

impl Predictor<'_> {
    /// The estimate of each gap of `rows`, in order.
    pub fn estimate(&self, rows: &[f32]) -> Vec<Estimate> {
        let (by_factors, weights) = (LazyCell::new(|| self.factors.estimate(rows)), &self.stack.weights);
        let member = |member: usize| match member.checked_sub(1) {
            None => by_factors.clone(),
            Some(mixture) => {
                let own = self.mixtures[mixture].estimate(rows).into_iter().enumerate();
                own.map(|(gap, own)| own.unwrap_or_else(|| by_factors[gap])).collect()
            }
        };
        let parts = Vec::from_iter((0..weights.len()).filter(|&k| weights[k] > 0.0).map(|k| (weights[k], member(k))));
        let mut estimates = Estimate::mix_all(&parts);
        estimates.iter_mut().for_each(|own| own.variance *= self.stack.inflation.powi(2));
        estimates
    }

    /// A joint draw of the gaps of `rows`, each row from a member picked by weight.
    pub fn draw(&self, rows: &[f32], loadings: &[f32], rng: &mut Rng) -> Vec<f32> {
        let Stack { weights, mixtures, inflation, .. } = self.stack;
        let rows = rows.chunks_exact(self.stack.factors.columns());
        let member = |row| match pick(weights, rng.random()) {
            member @ 1.. if mixtures[member - 1].takes(row) => member,
            _ => 0,
        };
        let members: Vec<usize> = rows.clone().map(member).collect();
        let draw = |member: usize| {
            let own = rows.clone().zip(&members).filter(|row| *row.1 == member);
            let own: Vec<f32> = own.flat_map(|row| row.0).copied().collect();
            match member.checked_sub(1) {
                None => self.factors.draw(&own, loadings, *inflation, rng),
                Some(mixture) => self.mixtures[mixture].draw(&own, *inflation, rng),
            }
        };
        let mut drawn: Vec<_> = (0..weights.len()).map(draw).map(Vec::into_iter).collect();
        let mut merged = Vec::new();
        for (row, member) in rows.zip(members) {
            merged.extend(drawn[member].by_ref().take(count_gaps(row)));
        }
        merged
    }
}
