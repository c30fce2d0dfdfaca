//! A new column, by Bayesian regression of its observed cells on what is known about each row.

use crate::detection::{Curve, Evidence};
use crate::lanes::{LANES, Lanes};
use crate::sampling::normal;
use crate::stacking::calibrate;
use crate::table::{BAND, Estimate, GAP, UNMEASURED, count_gaps, is_gap};
use absentia_numeric::cholesky;
use absentia_numeric::gemm::{View, gemm};
use absentia_numeric::kernels::{axpy, dot};
use absentia_numeric::random::Rng;
use fearless_simd::{Level, dispatch};

/// The weight of the pull of a cluster's regression towards the pooled one, in rows per predictor.
const CLUSTER_STRENGTH: f64 = 1.5;
/// A row is left out of a cluster's regression below this membership.
const LEAST_MEMBERSHIP: f32 = 0.03;

/// What is known about each fitted row.
#[derive(Debug, Clone)]
pub(crate) struct Predictors {
    /// For each row, the posterior means of its predictors. An intercept is added to them.
    pub means: Vec<f32>,
    /// Their posterior variances.
    pub variances: Vec<f32>,
    /// The row's noise variance in the fitted columns.
    pub noise: Vec<f32>,
    /// The row's level, as the detection curve takes it.
    pub levels: Vec<f32>,
    /// The prior mean and variance of each coefficient, the intercept last.
    pub prior: Vec<(f64, f64)>,
    /// For each mixture of sixteen clusters, each row's memberships.
    pub memberships: Vec<Vec<Lanes>>,
}

/// The regression of one column.
struct Regression<'a> {
    on: &'a Predictors,
    values: &'a [f32],
    prior: Vec<(f64, f64)>,
    coefficients: Vec<f64>,
    /// The precision of the coefficients, and its Cholesky factor.
    precision: Vec<f64>,
    root: Vec<f64>,
    /// What the prior variances are multiplied by.
    looseness: f64,
    /// The noise variance of a cell is this multiple of its row's, plus this constant.
    noise: [f64; 2],
    cells: Vec<Cell>,
    /// The effective number of coefficients.
    fitted: f64,
}

#[derive(Clone, Copy, Default)]
struct Cell {
    mean: f64,
    variance: f64,
    /// The first derivative of the cell's log-likelihood in its mean, and minus the second.
    gradient: f64,
    curvature: f64,
    /// The moments of a gap once it is known to have gone undetected.
    undetected: Option<Estimate>,
}

impl Predictors {
    /// The estimate of each gap of a new column, in order. With `rng`, the coefficients are drawn from
    /// their posterior, and the variances leave out their uncertainty.
    pub fn estimate(&self, values: &[f32], mut curve: Option<Curve>, rng: Option<&mut Rng>) -> Vec<Estimate> {
        let width = self.prior.len();
        let mut regression = Regression {
            on: self,
            values,
            prior: self.prior_for(values),
            coefficients: self.prior.iter().map(|prior| prior.0).collect(),
            precision: vec![0.0; width * width],
            root: vec![0.0; width * width],
            looseness: 1.0,
            noise: [1.0, f64::from(self.noise.iter().copied().fold(1.0, f32::min))],
            cells: vec![Cell::default(); values.len()],
            fitted: 0.0,
        };
        // All that the prior mean leaves is taken for noise at first, since a fit that starts with too
        // little noise interpolates, and never finds out.
        regression.predict();
        regression.learn_noise();
        for round in 0..if curve.is_some() { 8 } else { 5 } {
            // The curve has nothing to go by until the column has been placed.
            regression.examine(curve.as_mut().filter(|_| round > 1));
            if !regression.solve() {
                break;
            }
            regression.predict();
            regression.learn_noise();
            regression.predict();
        }
        regression.conclude(curve.as_mut(), rng)
    }

    /// The prior, with its variance shared out among the slopes by the fourth power of each predictor's
    /// correlation with `values`. Like the cubing of the pooled covariance, this lets a few close
    /// partners speak above many chance ones.
    fn prior_for(&self, values: &[f32]) -> Vec<(f64, f64)> {
        const EVEN_SHARE: f64 = 0.25;
        let width = self.prior.len();
        let (mut x, mut own, mut own_squares) = (vec![0.0; width], 0.0, 0.0);
        let [mut sums, mut squares, mut products] = [(); 3].map(|()| vec![0.0; width]);
        for (row, &value) in values.iter().enumerate().filter(|cell| !is_gap(*cell.1)) {
            let value = f64::from(value);
            self.load(row, &mut x);
            (own, own_squares) = (own + value, own_squares + value * value);
            for k in 0..width {
                sums[k] += x[k];
                squares[k] += x[k] * x[k];
                products[k] += x[k] * value;
            }
        }
        let count = sums[width - 1];
        let closeness = |k: usize| {
            let spreads = (count * squares[k] - sums[k] * sums[k]) * (count * own_squares - own * own);
            let squared = (count * products[k] - sums[k] * own).powi(2) / spreads.max(1e-30);
            squared.min(1.0).powi(2) + 1e-12
        };
        let typical = (0..width - 1).map(closeness).sum::<f64>() / (width - 1) as f64;
        let mut prior = self.prior.clone();
        for (k, (_, variance)) in prior[..width - 1].iter_mut().enumerate() {
            *variance *= EVEN_SHARE + (1.0 - EVEN_SHARE) * closeness(k) / typical;
        }
        prior
    }

    /// Copies the predictors of a row, and the 1 of the intercept, into `out`.
    fn load(&self, row: usize, out: &mut [f64]) {
        let width = self.prior.len() - 1;
        out.iter_mut().zip(&self.means[row * width..][..width]).for_each(|(out, &x)| *out = f64::from(x));
        out[width] = 1.0;
    }
}

impl Regression<'_> {
    fn predict(&mut self) {
        let width = self.coefficients.len() - 1;
        let slopes: Vec<f32> = self.coefficients[..width].iter().map(|&x| x as f32).collect();
        let rows = self.on.means.chunks_exact(width).zip(self.on.variances.chunks_exact(width));
        for ((cell, (means, variances)), &noise) in self.cells.iter_mut().zip(rows).zip(&self.on.noise) {
            let (mut mean, mut spread) = (0.0, 0.0);
            for ((slope, x), variance) in slopes.iter().zip(means).zip(variances) {
                (mean, spread) = (mean + slope * x, spread + slope * slope * variance);
            }
            cell.mean = f64::from(mean) + self.coefficients[width];
            cell.variance = self.noise[0] * f64::from(noise) + self.noise[1] + f64::from(spread.abs());
        }
    }

    /// Sets the derivatives of each cell's log-likelihood, after fitting the column's own curve.
    fn examine(&mut self, curve: Option<&mut Curve>) {
        for (cell, &value) in self.cells.iter_mut().zip(self.values) {
            cell.curvature = if is_gap(value) { 0.0 } else { cell.variance.recip() };
            cell.gradient = cell.curvature * (f64::from(value) - cell.mean);
        }
        let Some(curve) = curve else { return };
        let mut evidence = vec![Evidence::default(); self.values.len().div_ceil(LANES)];
        for (row, (cell, &value)) in self.cells.iter().zip(self.values).enumerate() {
            let (own, lane) = (&mut evidence[row / LANES], row % LANES);
            (own.outcome[lane], own.cell.mean[lane], own.cell.variance[lane]) = match value {
                GAP => (-1.0, cell.mean as f32, cell.variance as f32),
                UNMEASURED => (0.0, 0.0, 0.0),
                _ => (1.0, value, 0.0),
            };
            (own.cell.noise[lane], own.cell.level[lane]) = (own.cell.variance[lane], self.on.levels[row]);
        }
        curve.learn_columns(&evidence);
        let limit = curve.limits()[0];
        for (own, cells) in evidence.iter().zip(self.cells.chunks_mut(LANES)) {
            let [gradient, curvature, shift, variance] = dispatch!(Level::new(), simd => {
                let tilt = limit.get(simd).tilt(own.cell.get(simd));
                [tilt.gradient, tilt.curvature, tilt.shift, tilt.variance].map(Lanes::from)
            });
            for (lane, cell) in cells.iter_mut().enumerate().filter(|cell| own.outcome.0[cell.0] < 0.0) {
                (cell.gradient, cell.curvature) = (f64::from(gradient.0[lane]), f64::from(curvature.0[lane]));
                cell.undetected = Some(Estimate { mean: cell.mean as f32 + shift[lane], variance: variance[lane] });
            }
        }
    }

    /// Adds the information and the gradient of the rows, each counted by its `share`.
    fn accumulate(&self, share: impl Fn(usize) -> f64, information: &mut [f64], gradient: &mut [f64]) {
        let width = gradient.len();
        let counts = |&row: &usize| share(row) > 0.0 && self.cells[row].curvature != 0.0;
        let rows: Vec<usize> = (0..self.cells.len()).filter(counts).collect();
        let mut design = vec![0.0; BAND.min(rows.len()) * width];
        for rows in rows.chunks(BAND) {
            for (&row, x) in rows.iter().zip(design.chunks_exact_mut(width)) {
                let cell = self.cells[row];
                let size = (share(row) * cell.curvature.max(0.0)).sqrt();
                self.on.load(row, x);
                axpy(share(row) * cell.gradient, x, gradient);
                x.iter_mut().for_each(|x| *x *= size);
            }
            let design = View::new(&design, rows.len(), width);
            gemm(1.0, design.t(), design, 1.0, information);
        }
    }

    /// A Newton step for the coefficients, then an evidence step for the width of their prior.
    fn solve(&mut self) -> bool {
        let (prior, width) = (&self.prior, self.prior.len());
        let prior_precision = |k: usize| (prior[k].1 * if k + 1 < width { self.looseness } else { 1.0 }).recip();
        let mut precision = vec![0.0; width * width];
        let mut step: Vec<f64> = (0..width).map(|k| prior_precision(k) * (prior[k].0 - self.coefficients[k])).collect();
        self.accumulate(|_| 1.0, &mut precision, &mut step);
        (0..width).for_each(|k| precision[k * width + k] += prior_precision(k));
        let mut root = precision.clone();
        if !cholesky::factor(&mut root, width) {
            return false;
        }
        cholesky::solve(&root, &mut step);
        axpy(1.0, &step, &mut self.coefficients);
        let covariance = cholesky::inverse(&root, width);
        self.fitted = (0..width).map(|k| 1.0 - prior_precision(k) * covariance[k * width + k]).sum();
        let size = (0..width - 1).map(|k| (self.coefficients[k] - prior[k].0).powi(2) / prior[k].1);
        self.looseness = (size.sum::<f64>() + 2.0) / ((self.fitted - 1.0).max(0.0) + 2.0);
        (self.precision, self.root) = (precision, root);
        true
    }

    /// The share of the observed cells' freedom that the coefficients have not used up.
    fn freedom(&self) -> f64 {
        let observed = self.values.len() - count_gaps(self.values);
        (1.0 - self.fitted / observed.max(1) as f64).max(0.1)
    }

    fn learn_noise(&mut self) {
        let freedom = self.freedom();
        for _ in 0..3 {
            // Each part starts with one cell's worth of evidence for staying as it is.
            let mut sums = [[1.0; 2]; 2];
            let parts = |noise: f32| [self.noise[0] * f64::from(noise), self.noise[1]];
            for ((cell, &value), &noise) in self.cells.iter().zip(self.values).zip(&self.on.noise) {
                let [excess, expected] = match is_gap(value) {
                    true => [cell.gradient.powi(2) + (-cell.curvature).max(0.0), cell.curvature.max(0.0)],
                    false => [((f64::from(value) - cell.mean) / cell.variance).powi(2), freedom / cell.variance],
                };
                for (sums, part) in sums.iter_mut().zip(parts(noise)) {
                    *sums = [sums[0] + part * excess, sums[1] + part * expected];
                }
            }
            let learned = [0, 1].map(|k| (self.noise[k] * sums[k][0] / sums[k][1]).max(1e-9));
            for (cell, &noise) in self.cells.iter_mut().zip(&self.on.noise) {
                cell.variance += (learned[0] - self.noise[0]) * f64::from(noise) + learned[1] - self.noise[1];
            }
            self.noise = learned;
        }
    }

    /// How far the clusters' own regressions move each gap from the pooled one.
    fn cluster_shifts(&self, gaps: &[usize]) -> Vec<f64> {
        let width = self.coefficients.len();
        let strength = CLUSTER_STRENGTH * width as f64 / (self.cells.len() - gaps.len()).max(1) as f64;
        let (mut shifts, mut x) = (vec![0.0; gaps.len()], vec![0.0; width]);
        for memberships in &self.on.memberships {
            for lane in 0..LANES {
                let share = |row: usize| {
                    Some(memberships[row].0[lane]).filter(|&m| m > LEAST_MEMBERSHIP).map_or(0.0, f64::from)
                };
                let mut root: Vec<f64> = self.precision.iter().map(|entry| entry * strength).collect();
                let mut change = vec![0.0; width];
                self.accumulate(share, &mut root, &mut change);
                if cholesky::factor(&mut root, width) {
                    cholesky::solve(&root, &mut change);
                    for (shift, &row) in shifts.iter_mut().zip(gaps).filter(|gap| share(*gap.1) > 0.0) {
                        self.on.load(row, &mut x);
                        *shift += share(row) * dot(&change, &x) / self.on.memberships.len() as f64;
                    }
                }
            }
        }
        shifts
    }

    fn conclude(mut self, mut curve: Option<&mut Curve>, rng: Option<&mut Rng>) -> Vec<Estimate> {
        let (width, freedom) = (self.coefficients.len(), self.freedom());
        let (gaps, seen): (Vec<usize>, Vec<usize>) = (0..self.cells.len()).partition(|&row| is_gap(self.values[row]));
        let error = |&row: &usize| {
            (f64::from(self.values[row]) - self.cells[row].mean) / (self.cells[row].variance * freedom).sqrt()
        };
        let inflation = calibrate(seen.iter().map(error).collect());
        self.examine(curve.as_deref_mut());
        let drawn: Option<Vec<f64>> = rng.map(|rng| (0..width).map(|_| f64::from(normal(rng))).collect());
        let mut x = vec![0.0; width];
        for (shift, &row) in self.cluster_shifts(&gaps).into_iter().zip(&gaps) {
            self.on.load(row, &mut x);
            cholesky::solve_lower(&self.root, &mut x);
            let cell = &mut self.cells[row];
            match &drawn {
                Some(drawn) => cell.mean += shift + dot(&x, drawn),
                None => (cell.mean, cell.variance) = (cell.mean + shift, cell.variance + dot(&x, &x)),
            }
        }
        self.examine(curve);
        let estimate = |&row: &usize| {
            let Cell { mean, variance, undetected, .. } = self.cells[row];
            let own = undetected.unwrap_or(Estimate { mean: mean as f32, variance: variance as f32 });
            Estimate { variance: own.variance * inflation.powi(2), ..own }
        };
        gaps.iter().map(estimate).collect()
    }
}
