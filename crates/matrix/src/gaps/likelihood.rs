//! The chance of a row's gaps, with its random effect integrated out on a grid, a node in each lane.

use super::parameter::*;
use super::{Derivatives, GapModel, is_empty};
use crate::Matrix;
use absentia_numeric::kernels::{exp, ln, normal};
use absentia_numeric::lanes::{LANES, Lanes};
use absentia_numeric::stats::mean;
use fearless_simd::{Level, dispatch, f32x16, prelude::*};
use fearless_simd_macros::simd;

/// The grid reaches this many standard deviations to either side.
const REACH: f32 = 4.5;
/// The chance of seeing what is far below the limit, so that one such value cannot flatten the curve.
const STRAY: f32 = 1e-6;
/// Among more samples than this, cells whose scores are within `STEP` of one another are taken together.
const MOST_APART: usize = 32;
const STEP: f32 = 0.1;

/// Cells of one batch that are alike.
#[derive(Clone, Copy, Default)]
struct Cells {
    count: f32,
    seen: bool,
    rate: f32,
    departure: f32,
}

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
    /// The derivatives for cells with these probit `scores`, each of which was `seen` or not.
    pub fn derivatives(&self, scores: &[f64], seen: &[bool]) -> Vec<Derivatives> {
        let (loss, mut all) = (self.random_loss() as f32, Vec::with_capacity(scores.len()));
        dispatch!(Level::new(), simd => for (scores, seen) in scores.chunks(LANES).zip(seen.chunks(LANES)) {
            let [mut score, mut sign] = [Lanes::ZERO; 2];
            for (lane, (&own, &seen)) in scores.iter().zip(seen).enumerate() {
                (score[lane], sign[lane]) = (own as f32, if seen { 1.0 } else { -1.0 });
            }
            // Single precision has no density much further out.
            let (score, sign) = (score.get(simd).max(-12.0).min(12.0), sign.get(simd));
            let (density, side) = normal(score * sign);
            let slope = sign * density / (side + (-sign).max(0.0) * (loss / (1.0 - loss)));
            let [slope, curvature] = [Lanes::from(slope), Lanes::from((slope * (slope + score)).min(1.0))];
            all.extend((0..scores.len()).map(|at| Derivatives { slope: slope[at].into(), curvature: curvature[at].into() }));
        });
        all
    }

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
        let cells = Vec::from_iter(self.batches.iter().map(|samples| self.cells(row, departures, samples)));
        for vector in 0..vectors as usize {
            let effects: [f32; 16] = std::array::from_fn(|lane| ((16 * vector + lane) as f32 + 0.5) * step - REACH);
            let effects = f32x16::from_slice(simd, &effects);
            let nodes = self.at_nodes(row, &cells, level, effects);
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

    /// The cells of `row` in these `samples` that say something.
    fn cells(&self, row: &[f64], departures: &[f64], samples: &[usize]) -> Vec<Cells> {
        let cell = |&sample: &usize| Cells {
            count: 1.0,
            seen: !row[sample].is_nan(),
            rate: self.sample_rates[sample] as f32,
            departure: departures.get(sample).map_or(0.0, |&own| self.standardise(own)),
        };
        let cells = samples.iter().filter(|&&sample| !Matrix::is_unmeasured(row[sample])).map(cell);
        if samples.len() <= MOST_APART {
            return cells.collect();
        }
        let by_rate = self.parameters[BY_SAMPLE] as f32 / STEP;
        let by_departure = (self.parameters[LEVEL] + self.parameters[DEPARTURE]) as f32 / STEP;
        // The place in `merged`, from 1, of the cells at each step. Those beyond the steps stay apart.
        let (mut places, mut merged) = ([[0u32; 2]; 256], Vec::<Cells>::with_capacity(MOST_APART));
        for cell in cells {
            let step = (cell.rate * by_rate + cell.departure * by_departure + 128.5) as i32;
            let mut apart = 0;
            let place = places.get_mut(step as usize).map_or(&mut apart, |own| &mut own[usize::from(cell.seen)]);
            if let Some(own) = merged.get_mut((*place as usize).wrapping_sub(1)) {
                (own.count, own.rate, own.departure) =
                    (own.count + 1.0, own.rate + cell.rate, own.departure + cell.departure);
            } else {
                merged.push(cell);
                *place = merged.len() as u32;
            }
        }
        merged.iter_mut().for_each(|own| (own.rate, own.departure) = (own.rate / own.count, own.departure / own.count));
        merged
    }

    fn standardise(&self, distance: f64) -> f32 {
        (distance / self.scale).clamp(-8.0, 8.0) as f32
    }

    #[inline(always)]
    fn at_nodes<S: Simd>(&self, row: &[f64], cells: &[Vec<Cells>], level: f32, effects: f32x16<S>) -> Nodes<S> {
        let (theta, loss, zero) = (self.parameters.map(|x| x as f32), self.random_loss() as f32, effects * 0.0);
        let mut nodes = Nodes { ln_likelihood: zero, gradient: [zero; COUNT], lost: Vec::new() };
        let base = effects.mul_add(theta[FEATURE], theta[INTERCEPT] + theta[LEVEL] * level);
        for ((samples, cells), &batch_rate) in self.batches.iter().zip(cells).zip(&self.batch_rates) {
            let [mut ln_cells, mut by_score, mut by_rate, mut by_departure, mut by_loss] = [zero; 5];
            for &Cells { count, seen, rate, departure } in cells {
                let score = base + (theta[BY_SAMPLE] * rate + (theta[LEVEL] + theta[DEPARTURE]) * departure);
                let (sign, floor) = if seen { (1.0, STRAY) } else { (-1.0, loss) };
                let (density, side) = normal((score * sign).max(-8.0).min(8.0));
                let chance = side.mul_add(1.0 - loss, floor);
                let ratio = chance.recip() * (count * sign * (1.0 - loss));
                let slope = ratio * density;
                ln_cells += ln(chance) * count;
                by_score += slope;
                by_rate = slope.mul_add(rate, by_rate);
                by_departure = slope.mul_add(departure, by_departure);
                by_loss -= ratio * side.mul_add(sign, 0.5 - 0.5 * sign) * loss;
            }
            let (mut kept, mut by_kept) = (zero + 1.0, zero);
            if self.batches() > 1 && !cells.is_empty() {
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

    fn chance(model: &GapModel, score: f64, seen: bool) -> f64 {
        let detected = (1.0 - model.random_loss()) * normal_cdf(score);
        if seen { detected } else { 1.0 - detected }
    }

    #[test]
    fn merging_the_cells_of_a_wide_table_barely_changes_the_likelihood() {
        let spread = |sample: usize| (sample as f64).sin();
        let (sample_rates, departures) = (Vec::from_iter((0..200).map(spread)), Vec::from_iter((200..400).map(spread)));
        let row = Vec::from_iter((0..200).map(|sample| if sample % 3 == 0 { f64::NAN } else { 0.7 }));
        let model = GapModel { sample_rates, batches: vec![(0..200).collect()], batch_rates: vec![0.0], ..model() };
        let density = |effect: f64| {
            let scores = model.intercepts().into_iter().zip(&departures).map(|(intercept, departure)| {
                intercept
                    + model.level_slope() * 0.7
                    + model.departure_slope() * departure
                    + model.feature_sd() * effect
            });
            scores.zip(&row).map(|(score, value)| chance(&model, score, !value.is_nan())).product::<f64>()
                * normal_pdf(effect)
        };
        let total: f64 = (-200..200).map(|step| 0.02 * density(f64::from(step) / 50.0)).sum();
        assert!(model.cells(&row, &departures, &model.batches[0]).len() < 70);
        assert!((model.ln_likelihood(&row, &departures) - total.ln()).abs() < 0.1);
    }

    #[test]
    fn the_likelihood_matches_a_plain_integral() {
        let model = model();
        let cell = |sample: usize, effect: f64| {
            let fixed = model.level_slope() * 0.7 + model.departure_slope() * DEPARTURES[sample];
            let score = model.intercepts()[sample] + fixed + model.feature_sd() * effect;
            chance(&model, score, !ROW[sample].is_nan())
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
        for (score, seen) in [(0.7, false), (0.7, true), (-3.0, true), (3.0, false)] {
            let [below, here, above] = [-0.001, 0.0, 0.001].map(|step| chance(&model(), score + step, seen).ln());
            let found = model().derivatives(&[score], &[seen])[0];
            assert!(((above - below) / 0.002 - found.slope).abs() < 1e-3);
            assert!(((2.0 * here - above - below) / 1e-6 - found.curvature).abs() < 2e-3);
        }
    }
}
