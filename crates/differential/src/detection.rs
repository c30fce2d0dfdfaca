//! The account of the gaps, as the tests use it.

use crate::{Factor, Matrix};
use absentia_matrix::gaps::GapModel;
use absentia_numeric::special::{softmax, softplus};
use statrs::function::beta::ln_beta;

/// What the tests add to the account is learned from at most this many features.
const MOST_ROWS: usize = 1000;
/// The multiples of the level's slope that b may be, and the standard deviation of their prior around 1.
const RESPONSES: [f64; 7] = [0.0, 0.25, 0.5, 0.75, 1.0, 1.3, 1.7];
const RESPONSE_SD: f64 = 0.4;

/// How likely each cell is to be seen.
pub(crate) struct Detection {
    pub model: GapModel,
    pub intercepts: Vec<f64>,
    /// b: how much the probit of detection rises when a feature does.
    pub slope: f64,
    /// The share of erratic features: those with a detection rate of their own, whatever their level.
    erratic: f64,
}

/// The log of the chance of the gaps of `row`, if its detection rate is anywhere from 0 to 1.
fn ln_erratic(row: &[f64]) -> f64 {
    let gaps = row.iter().filter(|&&value| Matrix::is_gap(value)).count();
    ln_beta(gaps as f64 + 1.0, row.iter().filter(|value| !value.is_nan()).count() as f64 + 1.0)
}

impl Detection {
    pub fn fit(table: &Matrix, batches: Option<&Factor>) -> Self {
        let model = GapModel::fit(table, batches, None);
        let rows =
            table.iter_rows().step_by(table.rows().div_ceil(MOST_ROWS)).filter(|row| !row.iter().all(|x| x.is_nan()));
        let ratios: Vec<f64> =
            rows.map(|row| (model.ln_likelihood(row, &[]) - ln_erratic(row)).min(50.0).exp()).collect();
        // EM, with a prior that is worth one erratic feature in a hundred.
        let step = |share: f64| {
            let erratic: f64 = ratios.iter().map(|ratio| share / (share + (1.0 - share) * ratio)).sum();
            (erratic + 1.0) / (ratios.len() as f64 + 100.0)
        };
        Self {
            intercepts: model.intercepts(),
            slope: model.departure_slope().max(0.0),
            model,
            erratic: (0..10).fold(0.01, |share, _| step(share)),
        }
    }

    /// The log of the chance of the gaps of `row`, whose cells have these expected departures from its level.
    /// Erratic features are allowed for, or a bright one that comes and goes would be beyond all chance.
    pub fn ln_likelihood(&self, row: &[f64], departures: &[f64]) -> f64 {
        let usual = (1.0 - self.erratic).ln() + self.model.ln_likelihood(row, departures);
        usual + softplus(self.erratic.ln() + ln_erratic(row) - usual)
    }

    /// Learns b from features whose values clearly differ between groups, each with its cells' departures.
    /// If their gaps do not follow, faint features merely lose cells by chance, and a gap says nothing.
    pub fn learn_slope(&mut self, changed: &[(&[f64], Vec<f64>)]) {
        let changed = changed.iter().step_by(changed.len().div_ceil(MOST_ROWS).max(1));
        let mut posterior = RESPONSES.map(|response| {
            let scaled = |departures: &[f64]| Vec::from_iter(departures.iter().map(|own| own * response));
            let likelihood: f64 =
                changed.clone().map(|(row, departures)| self.ln_likelihood(row, &scaled(departures))).sum();
            likelihood - 0.5 * ((response - 1.0) / RESPONSE_SD).powi(2)
        });
        softmax(&mut posterior);
        self.slope *= posterior.iter().zip(RESPONSES).map(|(chance, response)| chance * response).sum::<f64>();
    }
}
