//! The fitted forms together, and what they say about any rows with the fitted columns.

use crate::clusters::Panel;
use crate::detection::{Curve, Limit};
use crate::factors::{FactorForm, Factors};
use crate::sampling::pick;
use crate::table::{Estimate, count_gaps};
use absentia_numeric::random::Rng;
use rand::RngExt;
use serde::{Deserialize, Serialize};

/// The predictive distribution of a row: a weighted mixture of the factor form and the panels.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Ensemble {
    pub factors: Factors,
    pub panels: Vec<Panel>,
    /// Of the factor form and then of each panel. They sum to one.
    pub weights: Vec<f32>,
    pub curve: Option<Curve>,
    /// What standard errors are multiplied by.
    pub inflation: f32,
}

impl Ensemble {
    /// Each column's detection curve, or none at all if gaps are random.
    pub fn limits(&self) -> Vec<Limit> {
        self.curve.as_ref().map_or_else(Vec::new, Curve::limits)
    }

    pub fn prepare<'a>(&'a self, limits: &'a [Limit]) -> Predictor<'a> {
        Predictor { ensemble: self, limits, factors: self.factors.prepare(limits) }
    }

    pub fn is_valid(&self, columns: usize) -> bool {
        self.factors.is_valid(columns)
            && self.panels.iter().all(|panel| panel.is_valid(columns))
            && self.curve.iter().all(|curve| curve.is_valid(columns))
            && self.weights.len() == self.panels.len() + 1
            && self.weights.iter().all(|&weight| weight >= 0.0)
            && (self.weights.iter().sum::<f32>() - 1.0).abs() < 1e-3
            && (0.01..100.0).contains(&self.inflation)
    }
}

/// An ensemble, ready to be asked.
pub(crate) struct Predictor<'a> {
    ensemble: &'a Ensemble,
    limits: &'a [Limit],
    pub factors: FactorForm<'a>,
}

impl Predictor<'_> {
    /// The estimate of each gap of `rows`, in order.
    pub fn estimate(&self, rows: &[f32]) -> Vec<Estimate> {
        let member = |member: usize| match member.checked_sub(1) {
            None => self.factors.estimate(rows),
            Some(panel) => self.ensemble.panels[panel].estimate(rows, self.limits),
        };
        let weights = self.ensemble.weights.iter().copied().enumerate();
        let counted = weights.filter(|&(_, weight)| weight > 0.0);
        let parts: Vec<_> = counted.map(|(k, weight)| (weight, member(k))).collect();
        let mut estimates = Estimate::mix_all(&parts);
        estimates.iter_mut().for_each(|own| own.variance *= self.ensemble.inflation.powi(2));
        estimates
    }

    /// A joint draw of the gaps of `rows`, each row from a member picked by weight.
    pub fn draw(&self, rows: &[f32], loadings: &[f32], rng: &mut Rng) -> Vec<f32> {
        let Ensemble { weights, panels, inflation, .. } = self.ensemble;
        let rows = rows.chunks_exact(self.ensemble.factors.columns());
        let members: Vec<usize> = rows.clone().map(|_| pick(weights, rng.random())).collect();
        let draw = |member: usize| {
            let own = rows.clone().zip(&members).filter(|row| *row.1 == member);
            let own: Vec<f32> = own.flat_map(|row| row.0).copied().collect();
            match member.checked_sub(1) {
                None => self.factors.draw(&own, loadings, *inflation, rng),
                Some(panel) => panels[panel].draw(&own, self.limits, *inflation, rng),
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
