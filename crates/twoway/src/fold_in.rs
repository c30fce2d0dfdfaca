//! The factors of a new row or column, with the fitted model held still.

use crate::lines::Lines;
use crate::priors::best_tightness;
use crate::side::{LOG_VARIANCE_PRECISION, variance};
use crate::{Method, TwoWay};
use absentia_numeric::gemm::{View, gemm};
use absentia_numeric::kernels::dot;
use absentia_numeric::{cholesky, stats};

/// The most alternations between a line's factors and its own variances.
const ROUNDS: usize = 8;
/// A log-variance that moves by less than this has settled.
const SETTLED: f64 = 0.05;

/// The factors of a new line of the same kind as `like`, from its `cells` on the lines `across`.
pub(crate) fn factors(model: &TwoWay, like: &Lines, across: &Lines, cells: &[f64]) -> Vec<f64> {
    let free: Vec<usize> = (0..like.width()).filter(|&slot| like.precision[slot] > 0.0).collect();
    // The only factor that is not free is the constant 1, which meets the other side's offset.
    let mut factors: Vec<f64> = like.precision.iter().map(|&p| f64::from(p == 0.0)).collect();
    let mut regression =
        Regression { precision: free.iter().map(|&slot| like.precision[slot]).collect(), ..Regression::default() };
    for (line, cell) in cells.iter().enumerate().filter(|(_, cell)| !cell.is_nan()) {
        let other = across.line(line);
        let target = (cell - model.level) / model.scale - dot(&factors, other);
        regression.targets.push(target);
        regression.design.extend(free.iter().map(|&s| other[s]));
        regression.variances.push(across.variances[line]);
    }
    let solution = match model.method {
        Method::Svd => regression.project(across, model.rank),
        _ => regression.infer(like, model.rank),
    };
    for (slot, value) in free.into_iter().zip(solution) {
        factors[slot] = value;
    }
    factors
}

/// A line's observed cells as a linear function of its free factors.
#[derive(Default)]
struct Regression {
    precision: Vec<f64>,
    /// A row of predictors for each target.
    design: Vec<f64>,
    targets: Vec<f64>,
    /// The noise variance that each target has from the other side.
    variances: Vec<f64>,
}

impl Regression {
    fn rows(&self) -> impl Iterator<Item = (&[f64], f64)> {
        let rows = self.design.chunks_exact(self.precision.len().max(1));
        rows.zip(self.targets.iter().copied())
    }

    fn view<'a>(&self, rows: &'a [f64]) -> View<'a, f64> {
        View::new(rows, self.targets.len(), self.precision.len())
    }

    /// What the SVD does with a line: takes off its mean, puts zeros in its gaps, and projects it on
    /// the singular vectors. The offset, if there is one, follows the `rank` coefficients.
    fn project(&self, across: &Lines, rank: usize) -> Vec<f64> {
        let mean = stats::mean(self.targets.iter().copied());
        let offset = mean.filter(|_| self.precision.len() > rank).unwrap_or(0.0);
        let coefficient = |k: usize| {
            let inner: f64 = self.rows().map(|(row, y)| row[k] * (y - offset)).sum();
            let squares: f64 = (0..across.count()).map(|l| across.line(l)[k].powi(2)).sum();
            // The table's root mean square is 1, so anything less is the rounding error of zero.
            if squares > 1e-12 { inner / squares } else { 0.0 }
        };
        let coefficients = (0..rank.min(self.precision.len())).map(coefficient);
        coefficients.chain([offset]).collect()
    }

    /// The posterior mean given the line's own noise variance, and the Cholesky factor of its precision.
    fn solve(&self, own: f64) -> (Vec<f64>, Option<Vec<f64>>) {
        let size = self.precision.len();
        let mut weighted = Vec::with_capacity(self.design.len());
        let mut mean = vec![0.0; size];
        for ((row, target), other) in self.rows().zip(&self.variances) {
            let weight = 1.0 / (own + other);
            for (sum, predictor) in mean.iter_mut().zip(row) {
                weighted.push(weight * predictor);
                *sum += weight * predictor * target;
            }
        }
        let mut gram = vec![0.0; size * size];
        let (weighted, design) = (self.view(&weighted), self.view(&self.design));
        gemm(1.0, weighted.t(), design, 0.0, &mut gram);
        for (diagonal, prior) in gram.iter_mut().step_by(size + 1).zip(&self.precision) {
            // The relative ridge keeps a nearly noiseless line with few cells solvable.
            *diagonal = *diagonal * (1.0 + 1e-12) + prior;
        }
        if !cholesky::factor(&mut gram, size) {
            return (vec![0.0; size], None);
        }
        cholesky::solve(&gram, &mut mean);
        (mean, Some(gram))
    }

    /// The posterior mean, with what else the line has of its own found by EM: its noise variance, and
    /// the tightness of the prior on its `rank` factors.
    fn infer(&mut self, like: &Lines, rank: usize) -> Vec<f64> {
        let (size, usual) = (self.precision.len(), self.precision.clone());
        let rank = rank.min(size);
        let own = |deviation| like.centre.map_or(like.variances[0], |c| variance(c, deviation).0);
        let (mut deviation, mut tightness) = (0.0, 1.0);
        for _ in 0..ROUNDS {
            let (mean, Some(factor)) = self.solve(own(deviation)) else {
                break;
            };
            let covariance = cholesky::inverse(&factor, size);
            let before = (deviation, tightness);
            if let Some(centre) = like.centre {
                let squares = self.expected_squares(&mean, &covariance);
                deviation = self.best_deviation(centre, deviation, &squares);
            }
            if like.heavy_tailed {
                let square = |k: usize| usual[k] * (mean[k].powi(2) + covariance[k * size + k]);
                tightness = best_tightness(rank, (0..rank).map(square).sum());
                (0..rank).for_each(|k| self.precision[k] = tightness * usual[k]);
            }
            if (deviation - before.0).abs() + (tightness / before.1).ln().abs() < SETTLED {
                return mean;
            }
        }
        self.solve(own(deviation)).0
    }

    /// The expected squared residual of each target under a posterior.
    fn expected_squares(&self, mean: &[f64], covariance: &[f64]) -> Vec<f64> {
        let size = mean.len();
        let mut spread = vec![0.0; self.design.len()];
        let covariance = View::new(covariance, size, size);
        gemm(1.0, self.view(&self.design), covariance, 0.0, &mut spread);
        (self.rows().zip(spread.chunks_exact(size.max(1))))
            .map(|((row, y), spread)| (y - dot(row, mean)).powi(2) + dot(row, spread))
            .collect()
    }

    /// The log-variance that suits these expected squared residuals, by Fisher scoring.
    fn best_deviation(&self, centre: f64, mut deviation: f64, squares: &[f64]) -> f64 {
        for _ in 0..4 * ROUNDS {
            let (own, slope) = variance(centre, deviation);
            let mut gradient = LOG_VARIANCE_PRECISION * deviation;
            let mut curvature = LOG_VARIANCE_PRECISION;
            for (square, other) in squares.iter().zip(&self.variances) {
                let precision = 1.0 / (own + other);
                gradient += 0.5 * slope * precision * (1.0 - square * precision);
                curvature += 0.5 * (slope * precision).powi(2);
            }
            let step = (gradient / curvature).clamp(-1.0, 1.0);
            deviation -= step;
            if step.abs() < SETTLED {
                break;
            }
        }
        deviation
    }
}
