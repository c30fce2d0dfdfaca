//! What the features share: each sample's offset and weight, and the hidden factors.

use crate::best_observed::best_observed;
use crate::checks::check_size;
use crate::factors::{Factors, Features};
use crate::linear::LinearFit;
use crate::model_matrix::ModelMatrix;
use crate::{Design, Error, Matrix};
use absentia_numeric::gemm::{View, gemm};
use absentia_numeric::parallel;
use absentia_numeric::stats::{mean, median};

/// With fewer usable features than this, nothing is learned about the samples: a change in a few
/// features could not be told from an offset.
pub const FEWEST_FEATURES: usize = 20;
/// Correlations are measured among at most this many samples.
const MOST_CORRELATED: usize = 200;
const ROUNDS: usize = 5;
/// The degrees of freedom that the typical variance adds to a feature's own, until the prior is learned.
const ROUGH_PRIOR_DF: f64 = 3.0;
/// Offsets and log weights shrink to zero when their mean square is below this multiple of their noise.
const MARGIN: f64 = 4.0;

/// What to subtract from each sample of `table`, which is on the log scale, so that the features that
/// appear unchanged line up. A `design` says where changes are to be expected, which makes them easier to
/// tell from offsets.
///
/// `None` if the table has fewer than [`FEWEST_FEATURES`] features with two values.
pub fn sample_offsets(table: &Matrix, design: Option<&Design>) -> Result<Option<Vec<f64>>, Error> {
    let design = design.cloned().unwrap_or_else(|| Design::new(table.columns()));
    check_size(table, &design)?;
    Ok(learn(table, &mut ModelMatrix::new(&design)))
}

/// The factor by which the error of the offsets raises the variance of an effect. The centre of the
/// unchanged features is about a third as efficient as a mean of them all.
pub(crate) fn variance_inflation(table: &Matrix) -> f64 {
    1.0 + 3.0 / best_observed(table).len() as f64
}

/// Gives `x` the samples' weights and the hidden factors, and returns the samples' offsets.
pub(crate) fn learn(table: &Matrix, x: &mut ModelMatrix) -> Option<Vec<f64>> {
    let rows = best_observed(table);
    if rows.len() < FEWEST_FEATURES {
        return None;
    }
    let levels: Vec<f64> = rows.iter().filter_map(|row| mean(row.iter().copied())).collect();
    let departures = |sample: usize| rows.iter().zip(&levels).map(move |(row, level)| row[sample] - level);
    let mut offsets: Vec<f64> = (0..x.samples()).map(|sample| median(departures(sample)).unwrap_or(0.0)).collect();

    let mut offset_noise = 0.0;
    for round in 0..ROUNDS {
        let Some(residuals) = Residuals::new(&rows, &offsets, x) else { break };
        let (shifts, noise) = residuals.shifts(x);
        offsets.iter_mut().zip(shifts).for_each(|(offset, shift)| *offset += shift);
        offset_noise = noise;
        if round > 0 {
            let noise = if round + 1 == ROUNDS { residuals.weight_noise(x) } else { 0.0 };
            x.weights = residuals.weights(x, noise);
        }
    }
    if let Some(features) = Features::new(rows.iter().map(|row| shifted(row, &offsets)), x) {
        let factors = Factors::learn(&features, x);
        offsets.iter_mut().zip(factors.shifts).for_each(|(offset, shift)| *offset += shift);
        x.columns.extend(factors.columns);
    }
    let offsets = centred(offsets);
    let kept = shrinkage(offset_noise, mean(offsets.iter().map(|offset| offset * offset))?);
    Some(offsets.into_iter().map(|offset| offset * kept).collect())
}

fn centred(values: Vec<f64>) -> Vec<f64> {
    let centre = mean(values.iter().copied()).unwrap_or(0.0);
    values.into_iter().map(|value| value - centre).collect()
}

/// The positive-part James–Stein factor, with a margin that leaves equal samples exactly equal.
fn shrinkage(noise: f64, mean_square: f64) -> f64 {
    (1.0 - MARGIN * noise / mean_square).max(0.0)
}

fn shifted(row: &[f64], offsets: &[f64]) -> Vec<f64> {
    row.iter().zip(offsets).map(|(value, offset)| value - offset).collect()
}

/// The features' residuals from the design, row after row, with zero for a gap.
struct Residuals {
    /// Each residual over its cell's standard deviation.
    standardised: Vec<f64>,
    /// Its expected square, which is one minus the cell's leverage.
    expected: Vec<f64>,
    /// Each feature's standard deviation.
    scales: Vec<f64>,
}

impl Residuals {
    fn new(rows: &[&[f64]], offsets: &[f64], x: &ModelMatrix) -> Option<Self> {
        let roots: Vec<f64> = x.weights.iter().map(|weight| weight.sqrt()).collect();
        let blocks = parallel::map_blocks(rows.len(), 256, |block| {
            let (mut fit, mut cells, mut sums) = (LinearFit::new(x), Vec::new(), Vec::new());
            for row in &rows[block] {
                let row = shifted(row, offsets);
                let residual = fit.least_squares(&row);
                let leverages = fit.leverages();
                cells.extend(row.iter().enumerate().map(|(sample, value)| match value.is_nan() {
                    true => (0.0, 0.0),
                    false => ((value - residual.level - fit.fitted(sample)) * roots[sample], 1.0 - leverages[sample]),
                }));
                sums.push((residual.squares, residual.df as f64));
            }
            (cells, sums)
        });
        let (mut standardised, expected): (Vec<f64>, Vec<f64>) =
            blocks.iter().flat_map(|block| &block.0).copied().unzip();
        let sums = || blocks.iter().flat_map(|block| &block.1);
        let typical = median(sums().filter(|(squares, df)| squares * df > 0.0).map(|(squares, df)| squares / df))?;
        let scale = |(squares, df): &(f64, f64)| ((squares + ROUGH_PRIOR_DF * typical) / (df + ROUGH_PRIOR_DF)).sqrt();
        let scales: Vec<f64> = sums().map(scale).collect();
        for (row, scale) in standardised.chunks_exact_mut(x.samples()).zip(&scales) {
            row.iter_mut().for_each(|cell| *cell /= scale);
        }
        Some(Self { standardised, expected, scales })
    }

    /// Two sums for each sample, of `terms` of a cell's standardised residual, its expected square and its scale.
    fn sums(&self, samples: usize, terms: impl Fn(f64, f64, f64) -> [f64; 2]) -> Vec<[f64; 2]> {
        let mut sums = vec![[0.0; 2]; samples];
        let rows = self.standardised.chunks_exact(samples).zip(self.expected.chunks_exact(samples));
        for ((residuals, expected), &scale) in rows.zip(&self.scales) {
            for ((sums, &residual), &expected) in sums.iter_mut().zip(residuals).zip(expected) {
                let [first, second] = terms(residual, expected, scale);
                *sums = [sums[0] + first, sums[1] + second];
            }
        }
        sums
    }

    /// Each sample's robust mean residual, and the typical variance of one.
    fn shifts(&self, x: &ModelMatrix) -> (Vec<f64>, f64) {
        let sums = self.sums(x.samples(), |residual, expected, scale| {
            // The weights of a t distribution on five degrees of freedom.
            let weight = f64::from(expected > 1e-6) / ((1.0 + residual * residual / 5.0) * scale * scale);
            [weight * residual * scale, weight]
        });
        let shift =
            |([total, weight], own): (&[f64; 2], &f64)| if *weight > 0.0 { total / weight / own.sqrt() } else { 0.0 };
        let noise = median(sums.iter().filter(|sums| sums[1] > 0.0).map(|sums| sums[1].recip()));
        (sums.iter().zip(&x.weights).map(shift).collect(), noise.unwrap_or(0.0))
    }

    /// Better weights than those of `x`, shrunk as befits log variances with this `noise`.
    fn weights(&self, x: &ModelMatrix, noise: f64) -> Vec<f64> {
        // A sample's noise also shows in the others' residuals, so a plain step falls short.
        const STEP: f64 = 1.3;
        let sums = self.sums(x.samples(), |residual, expected, _| [residual * residual, expected]);
        let excess = sums.iter().map(|[found, expected]| ((found + 1.0) / (expected + 1.0)).ln());
        let logs = centred(excess.zip(&x.weights).map(|(excess, weight)| STEP * excess - weight.ln()).collect());
        let spread = mean(logs.iter().map(|log| log * log)).unwrap_or(0.0);
        // A sample that stands far out is shrunk less than the rest.
        let shrunk = logs.iter().map(|log| log * shrinkage(noise, 0.75 * spread + 0.25 * log * log + 1e-12));
        centred(shrunk.collect()).into_iter().map(|log| (-log.clamp(-5.0, 5.0)).exp()).collect()
    }

    /// The variance of a sample's estimated log variance.
    ///
    /// Features that share factors are worth fewer independent ones. How many shows in how far the
    /// samples' correlations stray from those that the design alone gives to residuals. Theory has twice
    /// the mean square of that; it is tripled, because weights that follow a factor also bias the effects.
    fn weight_noise(&self, x: &ModelMatrix) -> f64 {
        let (samples, features) = (x.samples(), self.scales.len());
        let stride = samples.div_ceil(MOST_CORRELATED);
        let some: Vec<usize> = (0..samples).step_by(stride).collect();
        let rows = self.standardised.chunks_exact(samples);
        let cells: Vec<f64> = rows.flat_map(|row| row.iter().step_by(stride)).copied().collect();
        let (view, size) = (View::new(&cells, features, some.len()), some.len());
        let mut found = vec![0.0; size * size];
        gemm(1.0, view.t(), view, 0.0, &mut found);

        let (mut fit, mut designed, mut df) = (LinearFit::new(x), Vec::new(), 1);
        for &sample in &some {
            let unit: Vec<f64> = (0..samples).map(|at| f64::from(at == sample) / x.weights[at].sqrt()).collect();
            let residual = fit.least_squares(&unit);
            designed.extend(some.iter().map(|&at| (unit[at] - residual.level - fit.fitted(at)) * x.weights[at].sqrt()));
            df = residual.df.max(1);
        }
        let correlation = |products: &[f64], i: usize, j: usize| {
            let scale = products[i * size + i] * products[j * size + j];
            if scale > 1e-8 { products[i * size + j] / scale.sqrt() } else { f64::NAN }
        };
        let pairs = (0..size).flat_map(|i| (0..i).map(move |j| (i, j)));
        let stray = mean(pairs.map(|(i, j)| (correlation(&found, i, j) - correlation(&designed, i, j)).powi(2)));
        6.0 * stray.unwrap_or(0.0).max(1.0 / features as f64) * (samples as f64 / df as f64).powi(2)
    }
}
