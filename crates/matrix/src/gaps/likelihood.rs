//! The chance of a row's gaps, with its random effect integrated out on a grid, a node in each lane.

use super::parameter::*;
use super::{GapModel, is_empty};
use crate::Matrix;
use absentia_numeric::kernels::{exp, ln, normal};
use absentia_numeric::stats::mean;
use fearless_simd::{Level, dispatch, f32x16, prelude::*};
use fearless_simd_macros::simd;

/// The grid reaches this many standard deviations to either side.
const REACH: f32 = 4.5;
/// The chance of seeing what is far below the limit, so that one such value cannot flatten the curve.
const STRAY: f32 = 1e-6;

/// What the integral over r gives.
pub(super) struct Integral {
    pub ln_likelihood: f64,
    /// Its gradient in the parameters.
    pub gradient: [f64; COUNT],
    /// The posterior chance that each batch was lost whole. Empty without batches.
    pub lost: Vec<f64>,
}

/// The same at sixteen values of r.
struct Nodes<S: Simd> {
    ln_likelihood: f32x16<S>,
    gradient: [f32x16<S>; COUNT],
    lost: Vec<f32x16<S>>,
}

impl GapModel {
    pub(super) fn integrate(&self, row: &[f64], departures: &[f64]) -> Integral {
        dispatch!(Level::new(), simd => self.sum_nodes(simd, row, departures))
    }

    #[simd]
    fn sum_nodes<S: Simd>(&self, simd: S, row: &[f64], departures: &[f64]) -> Integral {
        // The more samples there are, the more sharply they pin r down.
        let vectors = ((row.len() as f32).sqrt() / 3.5).ceil().min(4.0);
        let step = 2.0 * REACH / (16.0 * vectors);
        let level = mean(row.iter().copied()).map_or(0.0, |mean| self.standardise(mean - self.centre));
        let lost = vec![0.0; if self.batches() > 1 { self.batches() } else { 0 }];
        let mut sums = Integral { ln_likelihood: f64::NEG_INFINITY, gradient: [0.0; COUNT], lost };
        for vector in 0..vectors as usize {
            let effects: [f32; 16] = std::array::from_fn(|lane| ((16 * vector + lane) as f32 + 0.5) * step - REACH);
            let effects = f32x16::from_slice(simd, &effects);
            let nodes = self.at_nodes(row, departures, level, effects);
            let scores = nodes.ln_likelihood - effects * effects * 0.5;
            let top = scores.reduce_max();
            let weights = exp((scores - top).max(-40.0));
            let total = weights.reduce_sum();
            let own = f64::from(top + (total * step * 0.398_942_3).ln());
            let both = own.max(sums.ln_likelihood) + (-(own - sums.ln_likelihood).abs()).exp().ln_1p();
            let share = (own - both).exp();
            let means = sums.gradient.iter_mut().chain(&mut sums.lost);
            for (mean, values) in means.zip(nodes.gradient.iter().chain(&nodes.lost)) {
                *mean += share * (f64::from((*values * weights).reduce_sum() / total) - *mean);
            }
            sums.ln_likelihood = both;
        }
        sums
    }

    fn standardise(&self, distance: f64) -> f32 {
        (distance / self.scale).clamp(-8.0, 8.0) as f32
    }

    #[inline(always)]
    fn at_nodes<S: Simd>(&self, row: &[f64], departures: &[f64], level: f32, effects: f32x16<S>) -> Nodes<S> {
        let (theta, loss, zero) = (self.parameters.map(|x| x as f32), self.random_loss() as f32, effects * 0.0);
        let mut nodes = Nodes { ln_likelihood: zero, gradient: [zero; COUNT], lost: Vec::new() };
        let base = effects.mul_add(theta[FEATURE], theta[INTERCEPT] + theta[LEVEL] * level);
        for (samples, &batch_rate) in self.batches.iter().zip(&self.batch_rates) {
            let [mut ln_cells, mut by_score, mut by_rate, mut by_departure, mut by_loss] = [zero; 5];
            for &sample in samples.iter().filter(|&&sample| !Matrix::is_unmeasured(row[sample])) {
                let rate = self.sample_rates[sample] as f32;
                let departure = departures.get(sample).map_or(0.0, |&own| self.standardise(own));
                let score = base + (theta[BY_SAMPLE] * rate + (theta[LEVEL] + theta[DEPARTURE]) * departure);
                let (sign, floor) = if row[sample].is_nan() { (-1.0, loss) } else { (1.0, STRAY) };
                let (density, side) = normal((score * sign).max(-8.0).min(8.0));
                let chance = side.mul_add(1.0 - loss, floor);
                let ratio = chance.recip() * (sign * (1.0 - loss));
                let slope = ratio * density;
                ln_cells += ln(chance);
                by_score += slope;
                by_rate = slope.mul_add(rate, by_rate);
                by_departure = slope.mul_add(departure, by_departure);
                by_loss -= ratio * side.mul_add(sign, 0.5 - 0.5 * sign) * loss;
            }
            let (mut kept, mut by_kept) = (zero + 1.0, zero);
            if self.batches() > 1 && samples.iter().any(|&sample| !Matrix::is_unmeasured(row[sample])) {
                let fixed = theta[KEPT] + theta[KEPT_BY_BATCH] * batch_rate as f32 + theta[KEPT_LEVEL] * level;
                let (density, lose) = normal(-effects.mul_add(theta[KEPT_FEATURE], fixed).max(-8.0).min(8.0));
                let keep = -lose + (1.0 + STRAY);
                if is_empty(row, samples) {
                    let cells = exp(ln_cells.max(-40.0));
                    let chance = keep.mul_add(cells, lose);
                    (ln_cells, kept, by_kept) = (ln(chance), keep * cells / chance, density * (cells - 1.0) / chance);
                } else {
                    (ln_cells, by_kept) = (ln_cells + ln(keep), density / keep);
                }
            }
            if self.batches() > 1 {
                nodes.lost.push(-kept + 1.0);
            }
            let gradient = &mut nodes.gradient;
            nodes.ln_likelihood += ln_cells;
            gradient[INTERCEPT] += kept * by_score;
            gradient[BY_SAMPLE] += kept * by_rate;
            gradient[DEPARTURE] += kept * by_departure;
            gradient[LOSS] += kept * by_loss;
            gradient[KEPT] += by_kept;
            gradient[KEPT_BY_BATCH] += by_kept * batch_rate as f32;
        }
        let gradient = &mut nodes.gradient;
        gradient[LEVEL] = gradient[INTERCEPT].mul_add(level, gradient[DEPARTURE]);
        gradient[FEATURE] = gradient[INTERCEPT] * effects;
        gradient[KEPT_LEVEL] = gradient[KEPT] * level;
        gradient[KEPT_FEATURE] = gradient[KEPT] * effects;
        nodes
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use absentia_numeric::special::{normal_cdf, normal_pdf};

    const ROW: [f64; 6] = [1.0, f64::NAN, 0.4, f64::NAN, f64::NAN, Matrix::UNMEASURED];
    const DEPARTURES: [f64; 6] = [0.2, -0.5, 0.0, 0.3, -0.1, 0.0];

    fn model() -> GapModel {
        GapModel {
            parameters: [0.3, 1.1, 0.8, -0.2, 0.6, -2.5, 1.0, 0.9, 0.5, 0.4],
            centre: 1.0,
            scale: 2.0,
            sample_rates: vec![0.1, -0.2, 0.3, 0.0, -0.3, 0.1],
            batches: vec![vec![0, 1, 2], vec![3, 4, 5]],
            batch_rates: vec![0.2, -0.2],
        }
    }

    #[test]
    fn the_likelihood_matches_a_plain_integral() {
        let model = model();
        let cell = |sample: usize, effect: f64| {
            let fixed = model.level_slope() * 0.7 + model.departure_slope() * DEPARTURES[sample];
            let score = model.intercepts()[sample] + fixed + model.feature_sd() * effect;
            model.chance(score, !ROW[sample].is_nan()).ln.exp()
        };
        let (mut total, mut lost) = (0.0, 0.0);
        for effect in (-600..600).map(|step| f64::from(step) / 100.0) {
            let keep = |rate: f64| normal_cdf(1.0 + 0.9 * rate + 0.5 * -0.15 + 0.4 * effect);
            let first = 0.01 * normal_pdf(effect) * keep(0.2) * cell(0, effect) * cell(1, effect) * cell(2, effect);
            total += first * (1.0 - keep(-0.2) + keep(-0.2) * cell(3, effect) * cell(4, effect));
            lost += first * (1.0 - keep(-0.2));
        }
        let found = model.integrate(&ROW, &DEPARTURES);
        assert!((found.ln_likelihood - total.ln()).abs() < 1e-4);
        assert!(found.lost[0] == 0.0 && (found.lost[1] - lost / total).abs() < 1e-4);
    }

    #[test]
    fn the_derivatives_match_finite_differences() {
        for (parameter, found) in model().integrate(&ROW, &DEPARTURES).gradient.into_iter().enumerate() {
            let [below, above] = [-0.02, 0.02].map(|step| {
                let mut moved = model();
                moved.parameters[parameter] += step;
                moved.ln_likelihood(&ROW, &DEPARTURES)
            });
            assert!(((above - below) / 0.04 - found).abs() < 1e-3, "parameter {parameter}");
        }
        for seen in [false, true] {
            let [below, here, above] = [0.699, 0.7, 0.701].map(|score| model().chance(score, seen));
            assert!(((above.ln - below.ln) / 0.002 - here.slope).abs() < 1e-6);
            assert!(((below.slope - above.slope) / 0.002 - here.curvature).abs() < 1e-6);
        }
    }
}
