//! The objective's sweeps over one tile of cells.

use super::Objective;
use crate::lanes::{Lanes, VECTORS, Wide, combine, project, scatter};
use crate::side::Terms;
use absentia_numeric::prefetch;
use fearless_simd::{f64x8, prelude::*, u64x8};
use fearless_simd_macros::simd;

/// How many short lines ahead of their use the cells are asked for.
const LOOKAHEAD: usize = 8;

/// A sum of logarithms, kept as a product and a power of two so that a cell costs no logarithm.
struct LogSum<S: Simd> {
    mantissas: f64x8<S>,
    exponents: u64x8<S>,
    terms: u64,
}

impl<S: Simd> LogSum<S> {
    #[inline(always)]
    fn new(simd: S) -> Self {
        Self { mantissas: f64x8::splat(simd, 1.0), exponents: u64x8::splat(simd, 0), terms: 0 }
    }

    #[inline(always)]
    fn add(&mut self, positive: f64x8<S>) {
        let bits: u64x8<S> = (self.mantissas * positive).bitcast();
        self.exponents += bits >> 52;
        self.mantissas = ((bits & ((1 << 52) - 1)) | 1f64.to_bits()).bitcast();
        self.terms += 8;
    }

    #[inline(always)]
    fn total(&self) -> f64 {
        let power = self.exponents.iter().sum::<u64>() as f64 - 1023.0 * self.terms as f64;
        self.mantissas.iter().product::<f64>().ln() + power * std::f64::consts::LN_2
    }
}

/// For the cells of a tile on one short line: 1/σ² by equation 4, or the given weight, and 0 in a gap.
/// Also the product, vector by vector, of the observed cells' σ².
#[inline(always)]
fn precisions<S: Simd>(
    simd: S,
    (cells, weights): (&Lanes, Option<&Lanes>),
    variances: (&Lanes, f64),
) -> (Wide<S>, f64x8<S>) {
    let (zero, one) = (f64x8::splat(simd, 0.0), f64x8::splat(simd, 1.0));
    let (mut precisions, mut product) = ([zero; VECTORS], one);
    for (vector, precision) in precisions.iter_mut().enumerate() {
        let value = cells.load(simd, vector);
        let observed = value.simd_eq(value);
        *precision = if let Some(weights) = weights {
            observed.select(weights.load(simd, vector), zero)
        } else {
            let variance = variances.0.load(simd, vector) + variances.1;
            product *= observed.select(variance, one);
            observed.select(one / variance, zero)
        };
    }
    (precisions, product)
}

/// Each short line's cells in a tile, their weights, and its terms.
#[inline(always)]
fn short_lines<'a>(
    objective: &'a Objective,
    tile: usize,
    across: &'a [f64],
) -> impl Iterator<Item = ((&'a Lanes, Option<&'a Lanes>), Terms<'a, f64>)> {
    let prior = &objective.short.prior;
    let weights = objective.data.weights.map(|weights| weights.tile(tile));
    let lines = objective.data.cells.tile(tile).iter().enumerate();
    lines
        .map(move |(line, cells)| (cells, weights.map(|weights| &weights[line])))
        .zip((across.chunks_exact(prior.terms())).map(|terms| Terms::of(terms, prior.width())))
}

/// Writes the gradient for a tile's long lines, adds to each short line's sums (see
/// [`Side::gradient`](crate::side::Side::gradient)), and returns twice the tile's cost.
#[simd]
pub(super) fn evaluate<S: Simd>(
    simd: S,
    objective: &Objective,
    tile: usize,
    step: &[Lanes],
    across: &[f64],
    gradient: &mut [Lanes],
    short_sums: &mut [f64],
) -> f64 {
    let side = &objective.long;
    let width = side.prior.width();
    let values = side.moved(tile, step);
    let terms = side.prior.expand(&values, side.tile(&side.units, tile));
    let own = Terms::of(&terms, width);
    let uncertain = if side.prior.variational { width } else { 0 };
    let moments = &own.moments[..2 * uncertain];

    let zero = f64x8::splat(simd, 0.0);
    let mut sums = vec![Lanes::ZERO; 2 * width + 1];
    let (mut squares, mut logs) = (zero, LogSum::new(simd));
    let short_sums = short_sums.chunks_exact_mut(2 * width + 1);
    let mut next_cells = objective.data.cells.onward(tile).iter().skip(LOOKAHEAD);
    let mut next_slots = [&side.values, &side.units, step]
        .into_iter()
        .flat_map(|all| all.iter().skip((tile + 1) * side.slots()).take(side.slots()));
    for ((cells, other), short) in short_lines(objective, tile, across).zip(short_sums) {
        for lanes in [next_cells.next(), next_slots.next()].into_iter().flatten() {
            prefetch(simd, &lanes.0);
        }
        let (precisions, product) = precisions(simd, cells, (own.variance, *other.variance));
        logs.add(product);
        let mut pulls = combine(simd, own.factors, other.factors);
        let doubts = combine(simd, moments, other.moments);
        let (mut line_squares, mut line_slope) = (zero, zero);
        for vector in 0..VECTORS {
            let (value, precision) = (cells.0.load(simd, vector), precisions[vector]);
            let residual = residual(simd, value, pulls[vector]);
            let square = precision * residual.mul_add(residual, doubts[vector]);
            let slope = precision - precision * square;
            pulls[vector] = precision * residual;
            line_squares += square;
            line_slope += slope;
            let by_variance = &mut sums[2 * width];
            by_variance.store(vector, by_variance.load(simd, vector) + slope);
        }
        squares += line_squares;
        short[2 * width] += line_slope.reduce_sum();
        scatter(simd, &pulls, other.factors, &mut sums);
        project(simd, &pulls, own.factors, short);
        let variances = (&moments[uncertain..], &other.moments[..uncertain]);
        scatter(simd, &precisions, variances.1, &mut sums[width..]);
        project(simd, &precisions, variances.0, &mut short[width..]);
    }
    let prior = side.gradient(tile, (&values, own.slope), &sums, gradient);
    squares.reduce_sum() + logs.total() + prior
}

/// Sets the units of a tile's long lines, and adds to each short line's curvature: Σ p E u² by each
/// factor, where p = 1/σ², and then by the noise variance.
#[simd]
pub(super) fn curvature<S: Simd>(
    simd: S,
    objective: &Objective,
    tile: usize,
    across: &[f64],
    units: &mut [Lanes],
    short_sums: &mut [f64],
) {
    let side = &objective.long;
    let width = side.prior.width();
    let terms = side.prior.expand(side.tile(&side.values, tile), units);
    let own = Terms::of(&terms, width);

    let mut sums = vec![Lanes::ZERO; width + 1];
    for (cells, other) in short_lines(objective, tile, across) {
        let (precisions, _) = precisions(simd, cells, (own.variance, *other.variance));
        scatter(simd, &precisions, &other.moments[width..], &mut sums);
        let by_noise = noise_curvature(simd, cells.0, (own.factors, other.factors), precisions);
        scatter(simd, &by_noise, &[1.0], &mut sums[width..]);
    }
    side.set_units(tile, &sums, own.slope, units);

    let uncertain = f64::from(side.prior.variational);
    let mut squares = own.moments[..width].to_vec();
    for (square, unit) in squares.iter_mut().zip(&*units) {
        *square = Lanes::from_fn(|lane| square[lane] + uncertain * unit[lane] * unit[lane]);
    }
    let short_sums = short_sums.chunks_exact_mut(width + 1);
    for ((cells, other), short) in short_lines(objective, tile, across).zip(short_sums) {
        let (precisions, _) = precisions(simd, cells, (own.variance, *other.variance));
        project(simd, &precisions, &squares, short);
        let by_noise = noise_curvature(simd, cells.0, (own.factors, other.factors), precisions);
        project(simd, &by_noise, &[Lanes::all(1.0)], &mut short[width..]);
    }
}

/// Each cell's curvature by its noise variance, p² (1 + p r²) / 4. At the optimum it averages to the
/// Fisher information p² / 2; unlike that, it keeps a step bounded where the variance is far too low.
#[inline(always)]
fn noise_curvature<S: Simd>(simd: S, cells: &Lanes, factors: (&[Lanes], &[f64]), mut precisions: Wide<S>) -> Wide<S> {
    let estimates = combine(simd, factors.0, factors.1);
    for (vector, precision) in precisions.iter_mut().enumerate() {
        let residual = residual(simd, cells.load(simd, vector), estimates[vector]);
        *precision = *precision * *precision * (*precision * residual * residual + 1.0) * 0.25;
    }
    precisions
}

/// Value minus estimate, and 0 in a gap.
#[inline(always)]
fn residual<S: Simd>(simd: S, value: f64x8<S>, estimate: f64x8<S>) -> f64x8<S> {
    value.simd_eq(value).select(value - estimate, f64x8::splat(simd, 0.0))
}
