//! Learning the detection curve along with the factors.
//!
//! Two curves are fitted. The first sees only what a cell's neighbours predict for it, and says how much
//! of the trend in the gaps is due to a cell's own value (b) and how much to its feature's level (d). It
//! does not lean on the shape of the noise, as a fit to the values would. The second keeps that proportion,
//! and learns from the values how steep the curve is.

use super::curve::Curve;
use super::newton::{Evidence, FIRST_VARIANCES, Free, PRIOR};
use crate::lanes::LANES;
use crate::table::{Frame, Unit};
use absentia_matrix::gaps::Narrowing;
use absentia_numeric::special::softmax;
use absentia_numeric::stats::{mean_variance, median};
use nalgebra::{Matrix2, Vector2};

/// Standard errors by which gaps must lean to low values before a curve is fitted.
const SIGNIFICANT: f64 = 3.5;

/// The steps in which the proportion of b to d is learned.
const FIRST_STEPS: usize = 8;
/// It is held in these, while the rows take in their first curve.
const UNSETTLED: std::ops::Range<usize> = 1..3;

/// What is known of the gaps before the factors are fitted.
#[derive(Clone, Copy)]
pub(crate) struct Hints {
    pub one_unit: bool,
    pub narrowing: Option<Narrowing>,
}

/// What the cells say about the detection curve.
#[derive(Default)]
pub(crate) struct Evidences {
    /// With their own values where those are known.
    pub known: Vec<Evidence>,
    /// As their rows' other cells predict them.
    pub predicted: Vec<Evidence>,
}

/// The detection curve while it is being fitted.
pub(crate) struct CurveFit {
    predicted: Curve,
    known: Option<Curve>,
    steps: usize,
    narrowing: Option<Narrowing>,
    /// The best [`predictability`] so far. A curve lowers it, by moving predictions towards the gaps.
    predictability: f64,
}

impl CurveFit {
    /// A gentle curve to start from, or `None` if the gaps look random.
    pub fn screen(predicted: &[Evidence], frame: &Frame, Hints { one_unit, narrowing }: Hints) -> Option<Self> {
        let mut units = Vec::from_iter(frame.columns.iter().map(|unit| unit.within(frame.overall)));
        let [within, across] = leans_low(predicted, &units);
        // Where faint features are missed no more than bright ones, each has a limit of its own.
        let relative = !one_unit || frame.turned && !across;
        if relative {
            units.fill(Unit::STANDARD);
        }
        let predicted = Curve {
            intercept: 1.0,
            loss_logit: PRIOR[0][1],
            value_slope: 0.5,
            level_slope: 0.0,
            slope_error: 0.0,
            // The fewer cells a row has, the less is known of its noise, and the longer are its tails.
            outlier_share: 0.05 + 1.0 / (4.0 + units.len() as f64),
            departure_variances: FIRST_VARIANCES,
            departures: vec![[0.0; 2]; units.len()],
            units,
            turned: frame.turned,
            relative,
        };
        (within || frame.turned && !relative).then_some(Self {
            predicted,
            known: None,
            steps: 0,
            narrowing,
            predictability: 1e-4,
        })
    }

    /// Learns from one more pass over the rows. Returns the curve, unless values play no part in it.
    /// `overfit` is the share of the variance that the loadings would seem to predict in pure noise.
    pub fn step(&mut self, evidence: &Evidences, overfit: f64) -> Option<Curve> {
        let is_new = self.known.is_none();
        if self.needs_predictions() {
            self.learn_proportion(evidence, overfit);
        }
        self.steps += 1;
        let curve = self.known.as_mut()?;
        if is_new {
            curve.approach(&evidence.known, Free::Steepness);
        }
        curve.learn(&evidence.known, if is_new { 20 } else { 2 }, Free::Steepness);
        Some(curve.clone())
    }

    fn learn_proportion(&mut self, evidence: &Evidences, overfit: f64) {
        if self.steps == 0 {
            self.predicted.approach(&evidence.predicted, Free::All);
        }
        let covariance = self.predicted.learn(&evidence.predicted, if self.steps == 0 { 20 } else { 2 }, Free::All);
        let ((slopes, covariance), columns) = (self.flattened(evidence, covariance), self.predicted.units.len());
        self.predictability = self.predictability.max(predictability(evidence, columns) - overfit);
        let (share, error) = match self.predicted.relative {
            true => (f64::from(slopes[0] > SIGNIFICANT * covariance[(0, 0)].sqrt()), 0.0),
            false => value_share(slopes, covariance, self.predictability, self.narrowing),
        };
        if share < 0.05 {
            self.known = None;
            return;
        }
        let curve = self.known.get_or_insert_with(|| Curve {
            loss_logit: PRIOR[0][1],
            departure_variances: FIRST_VARIANCES,
            departures: vec![[0.0; 2]; columns],
            ..self.predicted.clone()
        });
        let steepness = curve.value_slope.max(curve.value_slope + curve.level_slope).max(0.01);
        curve.value_slope = steepness * share.min(1.0);
        curve.level_slope = steepness * (1.0 - share) / share.max(1.0);
        curve.slope_error = (error / share).min(1.0);
        if curve.turned && !curve.relative {
            // A limit of its own would explain a feature's gaps before its mean had moved below its values.
            curve.departure_variances[0] = 1e-4;
        }
    }

    /// Whether the next step learns the proportion.
    pub fn needs_predictions(&self) -> bool {
        !self.is_ripe() && !UNSETTLED.contains(&self.steps)
    }

    /// Whether the proportion is settled.
    pub fn is_ripe(&self) -> bool {
        self.steps >= FIRST_STEPS
    }

    /// b and d as the error of a typical prediction flattens them, and their covariance. Unlike the slopes
    /// of a sharp limit, these are close to normal.
    fn flattened(&self, evidence: &Evidences, covariance: Matrix2<f64>) -> (Vector2<f64>, Matrix2<f64>) {
        let (b, d, units) = (self.predicted.value_slope, self.predicted.level_slope, &self.predicted.units);
        let cells = evidence.predicted.iter().zip(units.iter().cycle());
        let variances = cells.map(|(own, unit)| f64::from(own.cell.variance[0]) * unit.scale.powi(2));
        let variance = median(variances).unwrap_or(0.0);
        let flattening = (1.0 + b * b * variance).sqrt().recip();
        let jacobian = Matrix2::new(flattening.powi(3), 0.0, -d * b * variance * flattening.powi(3), flattening);
        (Vector2::new(b, d) * flattening, jacobian * covariance * jacobian.transpose())
    }
}

/// The posterior mean and standard deviation of b / c, from the estimates of b and d and their covariance.
///
/// The prior has a lump at 0, where values play no part, and one at 1, which is a plain limit. Where
/// rows hardly vary the data cannot choose, and the standard deviation says so.
fn value_share(
    slopes: Vector2<f64>,
    covariance: Matrix2<f64>,
    predictability: f64,
    narrowing: Option<Narrowing>,
) -> (f64, f64) {
    /// The predictions are not exact, so the proportion is never known better than this.
    const LEAST_ERROR: f64 = 0.1;
    /// Below this predictability, the predictions are mostly their own errors.
    const WEAK: f64 = 0.03;
    const STEPS: usize = 20;
    let (b, c, least_error) = (slopes[0], slopes.sum(), LEAST_ERROR * (1.0 + (WEAK / predictability).powi(2)));
    // How far b and d are from the proportion `share` to 1 − `share`, in standard errors, and that error.
    let misfit = |share: f64| {
        let normal = Vector2::new(1.0 - share, -share);
        let error = (normal.dot(&(covariance * normal)).abs() + (least_error * b.max(c)).powi(2)).sqrt();
        (normal.dot(&slopes) / error, error)
    };
    if b > 6.0 * c && misfit(1.0).0 > SIGNIFICANT {
        // The limit moves with the feature's level.
        return (b / c.max(0.01 * b), 0.0);
    }
    let shares = (0..=STEPS).map(|step| step as f64 / STEPS as f64);
    let ln_weight = |share: f64| {
        let (distance, error) = misfit(share);
        let prior = if share.fract() == 0.0 { 0.45 } else { 0.1 / STEPS as f64 };
        (prior / error).ln() - 0.5 * distance * distance + narrowing.map_or(0.0, |own| own.ln_likelihood(share))
    };
    let mut weights: Vec<f64> = shares.clone().map(ln_weight).collect();
    softmax(&mut weights);
    let moment = |power| shares.clone().zip(&weights).map(|(share, weight)| weight * share.powi(power)).sum::<f64>();
    (moment(1), (moment(2) - moment(1).powi(2)).max(0.0).sqrt())
}

/// The share of the variance of the observed cells about their rows' levels that the other cells predict.
fn predictability(evidence: &Evidences, columns: usize) -> f64 {
    let mut sums = [0.0; 3];
    for column in 0..columns {
        let cells = evidence.known.iter().zip(&evidence.predicted).skip(column).step_by(columns).flat_map(
            |(known, predicted)| {
                let seen = (0..LANES).filter(|&lane| known.outcome[lane] > 0.0 && known.cell.variance[lane] == 0.0);
                seen.map(move |lane| {
                    [known, predicted].map(|own| f64::from(own.cell.mean[lane] - predicted.cell.level[lane]))
                })
            },
        );
        let (count, [x, y]) = cells
            .clone()
            .fold((0.0, [0.0; 2]), |(count, sums), own| (count + 1.0, [sums[0] + own[0], sums[1] + own[1]]));
        for [value, guess] in cells.map(|own| [own[0] - x / count, own[1] - y / count]) {
            sums = [sums[0] + value * guess, sums[1] + value * value, sums[2] + guess * guess];
        }
    }
    sums[0].max(0.0).powi(2) / (sums[1] * sums[2])
}

/// Score tests of whether cells that are expected to be low are missing more often: within columns, and
/// from one column to another.
fn leans_low(evidence: &[Evidence], units: &[Unit]) -> [bool; 2] {
    let (mut within, mut rates) = ((0.0, 0.0), Vec::new());
    for (column, unit) in units.iter().enumerate() {
        let cells = (evidence.iter().skip(column).step_by(units.len()))
            .flat_map(|cells| cells.outcome.0.into_iter().zip(cells.cell.mean.0))
            .filter(|cell| cell.0 != 0.0)
            .map(|(outcome, expected)| (f64::from(outcome), f64::from(expected)));
        let (score, variance, rate) = association(cells);
        within = (within.0 + score, within.1 + variance);
        rates.push((rate, unit.centre));
    }
    let (score, variance, _) = association(rates.into_iter());
    [within, (score, variance)].map(|(score, variance)| score > SIGNIFICANT * variance.sqrt() + 1e-6)
}

/// The centred sum of products of pairs, its variance if they are unrelated, and the first mean.
fn association(pairs: impl Iterator<Item = (f64, f64)> + Clone) -> (f64, f64, f64) {
    let first = mean_variance(pairs.clone().map(|pair| pair.0)).unwrap_or_default();
    let second = mean_variance(pairs.clone().map(|pair| pair.1)).unwrap_or_default();
    let (mut score, mut variance) = (0.0, 0.0);
    for (x, y) in pairs {
        score += (x - first.0) * (y - second.0);
        variance += first.1 * second.1;
    }
    (score, variance, first.0)
}
