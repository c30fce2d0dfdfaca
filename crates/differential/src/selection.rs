//! A feature's linear model with its gaps integrated out.
//!
//! The likelihood is that of the mask times that of the values given the mask, as in Heckman's selection
//! model. A cell with mean μ is seen with the chance that the account of the gaps gives to the probit score
//! η = aⱼ + c m + b (μ − m) + r. A cell that is seen has the mean μ + b σ² λ(η), where λ is the inverse
//! Mills ratio, since low values are the ones that go unseen. No gap is ever given a value.

use crate::Matrix;
use crate::detection::Detection;
use crate::linear::{LinearFit, Term};

const MOST_STEPS: usize = 12;
/// The fit ends when no fitted value moves by more than this many standard deviations.
const TOLERANCE: f64 = 0.02;
/// The most of the probit's variance that a cell's own value may explain (ρ²).
const SHARPEST: f64 = 0.9;

/// Takes `fit` from the least squares of `row` to the maximum of the whole likelihood, by Gauss–Newton steps.
pub(crate) fn refine(fit: &mut LinearFit<'_>, detection: &Detection, row: &[f64], level: f64, variance: f64) {
    // A feature's own noise blurs even a sharp limit.
    let (x, slope) = (fit.x, detection.slope.min(variance.sqrt().recip()));
    // Observed values vary less than all values do, by a factor that grows with b² σ².
    let explained = |variance: f64| (slope * slope * variance * (1.0 + slope * slope * variance)).min(SHARPEST);
    let effect_variance = detection.model.feature_sd().powi(2) + explained(variance) + 0.01;
    let base = detection.model.level_slope() * level;
    let samples: Vec<usize> = (0..row.len()).filter(|&sample| !Matrix::is_unmeasured(row[sample])).collect();
    // A batch without values has no mean to move, but its gaps still bear on r.
    let slopes: Vec<f64> = samples.iter().map(|&sample| slope * f64::from(fit.has_batch_of(sample))).collect();
    let mut means: Vec<f64> = samples.iter().map(|&sample| fit.fitted(sample)).collect();
    let mut effect = 0.0;
    for _ in 0..MOST_STEPS {
        let term = |((&sample, &slope), &mean): ((&usize, &f64), &f64)| {
            let (moving, seen) = (slope * mean + effect, !row[sample].is_nan());
            let chance = detection.model.chance(detection.intercepts[sample] + base + moving, seen);
            // Random loss flattens the likelihood of a gap, where a full Newton step would overshoot.
            let curvature = chance.curvature.max(0.3 * chance.slope * chance.slope);
            let mask =
                Term::default().and([slope, 1.0], variance * curvature, variance * (curvature * moving + chance.slope));
            if !seen {
                return (sample, mask);
            }
            let weight = x.weights[sample];
            let lift = if slope > 0.0 { explained(variance / weight) / slope } else { 0.0 };
            let slopes = [1.0 - lift * slope * chance.curvature, -lift * chance.curvature];
            let misfit = row[sample] - level - mean - lift * chance.slope;
            (sample, mask.and(slopes, weight, weight * (misfit + slopes[0] * mean + slopes[1] * effect)))
        };
        fit.solve(variance / effect_variance, samples.iter().zip(&slopes).zip(&means).map(term));
        let mut moved = (fit.detection_effect() - effect).abs() / 5.0;
        for (&sample, mean) in samples.iter().zip(&mut means).filter(|(sample, _)| fit.has_batch_of(**sample)) {
            moved = moved.max((fit.fitted(sample) - *mean).abs() / variance.sqrt());
            *mean = fit.fitted(sample);
        }
        effect = fit.detection_effect();
        if moved < TOLERANCE {
            break;
        }
    }
}
