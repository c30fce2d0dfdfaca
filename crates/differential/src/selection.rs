//! A feature's linear model with its gaps integrated out.
//!
//! The likelihood is that of the mask times that of the values given the mask, as in Heckman's selection
//! model. A cell with mean μ is seen with the chance that the account of the gaps gives to the probit score
//! η = aⱼ + c m + b (μ − m) + r. A cell that is seen has the mean μ + b σ² λ(η), where λ is the inverse
//! Mills ratio, since low values are the ones that go unseen. No gap is ever given a value.

use crate::Matrix;
use crate::detection::Detection;
use crate::linear::{LinearFit, Term};
use absentia_matrix::gaps::Derivatives;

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
    let seen = Vec::from_iter(row.iter().map(|value| !value.is_nan()));
    // A batch without values has no mean to move, but its gaps still bear on r.
    let slopes = Vec::from_iter((0..row.len()).map(|sample| if fit.has_batch_of(sample) { slope } else { 0.0 }));
    let lift = |weight: &f64| if slope > 0.0 { explained(variance / weight) / slope } else { 0.0 };
    let lifts = Vec::from_iter(x.weights.iter().map(lift));
    let (mut means, mut effect) = (Vec::from_iter((0..row.len()).map(|sample| fit.fitted(sample))), 0.0);
    for _ in 0..MOST_STEPS {
        let score = |sample: usize| detection.intercepts[sample] + base + slopes[sample] * means[sample] + effect;
        let chances = detection.model.derivatives(&Vec::from_iter((0..row.len()).map(score)), &seen);
        let term = |(sample, chance): (usize, &Derivatives)| {
            if Matrix::is_unmeasured(row[sample]) {
                return Term::default();
            }
            let (slope, mean, weight, lift) = (slopes[sample], means[sample], x.weights[sample], lifts[sample]);
            // Random loss flattens the likelihood of a gap, where a full Newton step would overshoot.
            let curvature = chance.curvature.max(0.3 * chance.slope * chance.slope);
            let target = curvature * (slope * mean + effect) + chance.slope;
            let mask = Term::default().and([slope, 1.0], variance * curvature, variance * target);
            if !seen[sample] {
                return mask;
            }
            let slopes = [1.0 - lift * slope * chance.curvature, -lift * chance.curvature];
            let misfit = row[sample] - level - mean - lift * chance.slope;
            mask.and(slopes, weight, weight * (misfit + slopes[0] * mean + slopes[1] * effect))
        };
        fit.solve(variance / effect_variance, chances.iter().enumerate().map(term));
        let (mut moving, reach) =
            ((fit.detection_effect() - effect).abs() >= 5.0 * TOLERANCE, TOLERANCE * variance.sqrt());
        for (sample, mean) in means.iter_mut().enumerate().filter(|own| fit.has_batch_of(own.0)) {
            moving |= (fit.fitted(sample) - *mean).abs() >= reach && !Matrix::is_unmeasured(row[sample]);
            *mean = fit.fitted(sample);
        }
        effect = fit.detection_effect();
        if !moving {
            break;
        }
    }
}
