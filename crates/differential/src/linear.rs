//! One feature's weighted linear model. The batches' intercepts are eliminated first, so that a study
//! of many pairs costs no more than one without.

use crate::model_matrix::ModelMatrix;
use absentia_numeric::cholesky;
use absentia_numeric::fearless_simd::{Level, dispatch, prelude::*};
use absentia_numeric::kernels::{axpy, dot, dot_with};
use absentia_numeric::stats::mean;

/// Added to the diagonal, so that a feature whose values do not determine every coefficient still has a fit.
const RIDGE: f64 = 1e-9;
/// A pivot below this, or a variance above its inverse, is the ridge's doing.
const SINGULAR: f64 = 1e-6;

/// One cell's share of the normal equations, in its mean μ and the feature's random effect r on detection.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Term {
    /// The information: μ with μ, μ with r, and r with r.
    information: [f64; 3],
    /// The right-hand sides of μ and r.
    sides: [f64; 2],
}

impl Term {
    /// Adds the observation that `slopes` · (μ, r) is `weighted_target / weight`, with the precision `weight`.
    #[must_use]
    pub fn and(mut self, [by_mean, by_effect]: [f64; 2], weight: f64, weighted_target: f64) -> Self {
        self.information[0] += weight * by_mean * by_mean;
        self.information[1] += weight * by_mean * by_effect;
        self.information[2] += weight * by_effect * by_effect;
        self.sides[0] += weighted_target * by_mean;
        self.sides[1] += weighted_target * by_effect;
        self
    }
}

/// What least squares leaves over of one feature.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Residual {
    /// The mean of the observed cells, from which fitted values are measured. NaN if there is none.
    pub level: f64,
    /// The weighted sum of squares.
    pub squares: f64,
    pub df: usize,
}

/// The normal equations of one feature at a time and, once solved, its fit. Precisions are relative to
/// the feature's noise. The last coefficient is r.
pub(crate) struct LinearFit<'a> {
    pub x: &'a ModelMatrix,
    size: usize,
    /// The lower triangle of the information; once solved, its Cholesky factor.
    matrix: Vec<f64>,
    /// The right-hand side; once solved, the coefficients.
    pub coefficients: Vec<f64>,
    batch_weights: Vec<f64>,
    /// The information between each batch's intercept and the coefficients.
    batch_links: Vec<f64>,
    /// The batches' right-hand sides; once solved, their intercepts.
    intercepts: Vec<f64>,
    /// Each sample's [`Term`], a part at a time, and its fitted value.
    terms: [Vec<f64>; 5],
    fitted: Vec<f64>,
    scratch: Vec<f64>,
}

impl<'a> LinearFit<'a> {
    pub fn new(x: &'a ModelMatrix) -> Self {
        let (size, zeros) = (x.width() + 1, |count| vec![0.0; count]);
        Self {
            x,
            size,
            matrix: zeros(size * size),
            coefficients: zeros(size),
            batch_weights: zeros(x.batches),
            batch_links: zeros(x.batches * size),
            intercepts: zeros(x.batches),
            terms: [x.samples(); 5].map(zeros),
            fitted: zeros(x.samples()),
            scratch: zeros(size),
        }
    }

    /// Fits the observed cells of `row`, as departures from `level`.
    pub fn solve_values(&mut self, row: &[f64], level: f64) {
        let term = |(&value, &weight): (&f64, &f64)| {
            let (weight, value) = if value.is_nan() { (0.0, level) } else { (weight, value) };
            Term::default().and([1.0, 0.0], weight, weight * (value - level))
        };
        self.solve(1.0, row.iter().zip(&self.x.weights).map(term));
    }

    /// Fits the observed cells of `row`, and measures what is left over.
    pub fn least_squares(&mut self, row: &[f64]) -> Residual {
        let (x, level) = (self.x, mean(row.iter().copied()).unwrap_or(f64::NAN));
        let observed = || row.iter().enumerate().filter(|(_, value)| !value.is_nan());
        self.solve_values(row, level);
        let misfit =
            observed().map(|(sample, value)| x.weights[sample] * (value - level - self.fitted(sample)).powi(2));
        let squares: f64 = misfit.sum();
        let parameters = self.rank() + self.batch_weights.iter().filter(|&&weight| weight > 0.0).count();
        // A hidden factor uses up as much of a degree of freedom as the values shrink its prior variance.
        let used = (x.fixed..x.width()).map(|column| 1.0 - self.variance([(column, 1.0)].into_iter()).unwrap_or(1.0));
        let df = observed().count() as f64 - parameters as f64 - used.sum::<f64>();
        Residual { level, squares: if df < 0.5 { 0.0 } else { squares * df.round() / df }, df: df.round() as usize }
    }

    /// Solves for the `terms` of all the samples, under a prior on r with this precision.
    pub fn solve(&mut self, effect_precision: f64, terms: impl Iterator<Item = Term>) {
        let [by_mean, mixed, by_effect, of_mean, of_effect] = &mut self.terms;
        let places = by_mean.iter_mut().zip(mixed).zip(by_effect).zip(of_mean.iter_mut().zip(of_effect));
        for ((((by_mean, mixed), by_effect), (of_mean, of_effect)), term) in places.zip(terms) {
            ([*by_mean, *mixed, *by_effect], [*of_mean, *of_effect]) = (term.information, term.sides);
        }
        self.solve_terms(effect_precision);
    }

    fn solve_terms(&mut self, effect_precision: f64) {
        let (x, size) = (self.x, self.size);
        dispatch!(Level::new(), simd => self.sum_terms(simd));
        for at in 0..size - 1 {
            self.matrix[at * size + at] += if at < x.fixed { RIDGE } else { 1.0 };
        }
        self.matrix[size * size - 1] += effect_precision;

        let batches = || self.batch_links.chunks_exact(size).zip(&self.batch_weights);
        for ((links, &weight), side) in batches().zip(&self.intercepts).filter(|((_, weight), _)| **weight > 0.0) {
            for (at, (row, link)) in self.matrix.chunks_exact_mut(size).zip(links).enumerate() {
                let share = link / weight;
                row.iter_mut().zip(&links[..=at]).for_each(|(entry, other)| *entry -= share * other);
                self.coefficients[at] -= share * side;
            }
        }
        if !cholesky::factor(&mut self.matrix, size) {
            // Only rounding can do this. The feature is then one whose values determine nothing.
            self.matrix.iter_mut().enumerate().for_each(|(at, cell)| *cell = RIDGE * f64::from(at % (size + 1) == 0));
            self.coefficients.fill(0.0);
        }
        cholesky::solve(&self.matrix, &mut self.coefficients);
        for ((links, &weight), side) in batches().zip(&mut self.intercepts) {
            *side = if weight > 0.0 { (*side - dot(links, &self.coefficients)) / weight } else { 0.0 };
        }
        self.fitted.iter_mut().zip(&x.batch).for_each(|(fitted, &batch)| *fitted = self.intercepts[batch]);
        x.columns.iter().zip(&self.coefficients).for_each(|(column, &own)| axpy(own, column, &mut self.fitted));
    }

    /// Sets the normal equations, with the batches' intercepts still in them.
    #[inline(always)]
    fn sum_terms<S: Simd>(&mut self, simd: S) {
        let (x, size, last) = (self.x, self.size, self.size - 1);
        // The fitted values are about to be replaced.
        let ([by_mean, mixed, by_effect, of_mean, of_effect], weighted) = (&self.terms, &mut self.fitted);
        self.matrix.fill(0.0);
        for (at, column) in x.columns.iter().enumerate() {
            weighted.iter_mut().zip(column).zip(by_mean).for_each(|((weighted, x), weight)| *weighted = x * weight);
            // No sample is in two groups.
            for other in if at + 1 < x.groups { at } else { 0 }..=at {
                self.matrix[at * size + other] = dot_with(simd, weighted, &x.columns[other]);
            }
            self.matrix[last * size + at] = dot_with(simd, mixed, column);
            self.coefficients[at] = dot_with(simd, of_mean, column);
            sum_by_batch(x, weighted, &mut self.batch_links[at..], size);
        }
        (self.matrix[size * size - 1], self.coefficients[last]) = (total(by_effect), total(of_effect));
        sum_by_batch(x, mixed, &mut self.batch_links[last..], size);
        sum_by_batch(x, by_mean, &mut self.batch_weights, 1);
        sum_by_batch(x, of_mean, &mut self.intercepts, 1);
    }

    /// A sample's fitted value, less the feature's level.
    pub fn fitted(&self, sample: usize) -> f64 {
        self.fitted[sample]
    }

    /// The feature's random effect r on detection.
    pub fn detection_effect(&self) -> f64 {
        self.coefficients[self.size - 1]
    }

    /// Whether the sample's batch has an intercept, which takes an observed cell.
    pub fn has_batch_of(&self, sample: usize) -> bool {
        self.batch_weights[self.x.batch[sample]] > 0.0
    }

    /// How many of the columns of groups and covariates the cells determine.
    pub fn rank(&self) -> usize {
        (0..self.x.fixed).filter(|&at| self.matrix[at * self.size + at].powi(2) > SINGULAR).count()
    }

    /// A sum of coefficients, each with a multiplier.
    pub fn sum(&self, terms: impl Iterator<Item = (usize, f64)>) -> f64 {
        terms.map(|(column, multiplier)| multiplier * self.coefficients[column]).sum()
    }

    /// L⁻¹c for such a sum c. Inner products of these are covariances, relative to the noise.
    pub fn whitened(&mut self, terms: impl Iterator<Item = (usize, f64)>) -> &[f64] {
        self.scratch.fill(0.0);
        terms.for_each(|(column, multiplier)| self.scratch[column] = multiplier);
        cholesky::solve_lower(&self.matrix, &mut self.scratch);
        &self.scratch
    }

    /// The variance of such a sum relative to the noise, if the cells determine it.
    pub fn variance(&mut self, terms: impl Iterator<Item = (usize, f64)>) -> Option<f64> {
        let whitened = self.whitened(terms);
        Some(dot(whitened, whitened)).filter(|variance| variance * SINGULAR < 1.0)
    }

    /// How much each observed cell's fitted value moves with the cell itself.
    pub fn leverages(&self) -> Vec<f64> {
        let (x, size) = (self.x, self.size);
        let shares = Vec::from_iter(x.batch.iter().map(|&batch| self.batch_weights[batch].recip()));
        let (mut leverages, mut whitened) = (shares.clone(), Vec::<Vec<f64>>::new());
        for (at, (column, root)) in x.columns.iter().zip(self.matrix.chunks_exact(size)).enumerate() {
            let cells = column.iter().zip(&x.batch).zip(&shares);
            let mut own =
                Vec::from_iter(cells.map(|((x, batch), share)| x - share * self.batch_links[batch * size + at]));
            whitened.iter().zip(root).for_each(|(earlier, link)| axpy(-link, earlier, &mut own));
            own.iter_mut().for_each(|own| *own /= root[at]);
            leverages.iter_mut().zip(&own).for_each(|(leverage, own)| *leverage += own * own);
            whitened.push(own);
        }
        leverages.iter().zip(&x.weights).map(|(leverage, weight)| leverage * weight).collect()
    }
}

/// A sum in an order that vectorises.
#[inline(always)]
fn total(values: &[f64]) -> f64 {
    let ((chunks, rest), mut sums) = (values.as_chunks::<8>(), [0.0; 8]);
    for chunk in chunks {
        sums.iter_mut().zip(chunk).for_each(|(sum, value)| *sum += value);
    }
    sums.iter().chain(rest).sum()
}

/// Sets every `stride`th of `sums` to the sum of a batch's `values`.
#[inline(always)]
fn sum_by_batch(x: &ModelMatrix, values: &[f64], sums: &mut [f64], stride: usize) {
    if x.batches == 1 {
        sums[0] = total(values);
    } else {
        sums.iter_mut().step_by(stride).for_each(|sum| *sum = 0.0);
        values.iter().zip(&x.batch).for_each(|(value, batch)| sums[batch * stride] += value);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Design, Factor};

    #[test]
    fn a_paired_fit_is_the_mean_of_the_complete_pairs_differences() {
        let design = Design::new(8).with_group(Factor::new("group", [0, 1, 0, 1, 0, 1, 0, 1])).unwrap();
        let x = ModelMatrix::new(&design.with_batch(Factor::new("pair", [0, 0, 1, 1, 2, 2, 3, 3])).unwrap());
        let mut fit = LinearFit::new(&x);
        let residual = fit.least_squares(&[1.0, 2.0, 10.0, 12.0, 5.0, 11.0, 7.0, f64::NAN]);
        // The differences are 1, 2 and 6.
        assert!((fit.coefficients[0] - 3.0).abs() < 1e-7 && (residual.squares - 14.0 / 2.0).abs() < 1e-7);
        assert!((fit.variance([(0, 1.0)].into_iter()).unwrap() - 2.0 / 3.0).abs() < 1e-7);
        assert!((fit.leverages()[0] - 2.0 / 3.0).abs() < 1e-7 && (fit.leverages()[6] - 1.0).abs() < 1e-7);
        assert_eq!(residual.df, 2);

        fit.least_squares(&[1.0, f64::NAN, f64::NAN, 12.0, 5.0, f64::NAN, f64::NAN, f64::NAN]);
        assert_eq!((fit.rank(), fit.variance([(0, 1.0)].into_iter())), (0, None));
    }
}
