//! The log-odds of the levels that a mixture is held to.
//!
//! The selection estimate is the effect of the value for a given user and item. A mixture has no term for activity, so
//! it reads few ratings as dislike and would make part of that correction twice; CPT-v does so with items too. The
//! estimate is therefore tilted, until the mixture expects of the unrated cells the mean that the estimate does.

use absentia_numeric::kernels::dot;
use absentia_selection::Selection;

/// Levels whose log-odds are closer than about this count as tied.
const TIE: f64 = 0.1;
/// Damps the step where the tilt hardly moves the mean, as under a symmetric U.
const DAMPING: f64 = 0.05;

pub(crate) struct Anchor<'a> {
    selection: &'a Selection,
    /// What sets a busy class apart: for each level, the share of the opinions that are rated less readily than it,
    /// less the share that are rated more readily. Under a rising curve, that is a shift of a cumulative logit.
    direction: Vec<f64>,
    /// The multiple of that which is added to the estimate's log-odds.
    tilt: f64,
}

impl<'a> Anchor<'a> {
    pub fn new(selection: &'a Selection) -> Self {
        let others = || selection.log_odds().iter().zip(selection.unrated_shares());
        let balance = |own: &f64| others().map(|(other, share)| share * ((own - other) / TIE).tanh()).sum();
        Self { selection, direction: selection.log_odds().iter().map(balance).collect(), tilt: 0.0 }
    }

    /// Takes a Newton step from the number of `unrated` cells that the mixture expects at each level, and returns the
    /// new log-odds.
    pub fn adjust(&mut self, unrated: &[f64]) -> Vec<f64> {
        let (values, total) = (self.selection.levels(), unrated.iter().sum::<f64>());
        let mean = dot(values, unrated) / total;
        let centred: Vec<f64> = values.iter().zip(unrated).map(|(x, count)| (x - mean) * count / total).collect();
        let (slope, variance) = (dot(&centred, &self.direction), dot(&centred, values));
        if variance > 0.0 {
            let step = (mean - self.selection.unrated_mean()) * slope / (slope * slope + DAMPING * variance);
            // The direction spans less than two, so the tilt cannot outweigh the estimate or invent a selection.
            let most = 0.5 * self.selection.odds_ratio().ln();
            self.tilt = (self.tilt + step).clamp(-most, most);
        }
        self.selection.log_odds().iter().zip(&self.direction).map(|(own, x)| own + self.tilt * x).collect()
    }
}
