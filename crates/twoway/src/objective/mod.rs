//! The one objective behind PPCA, FA, FAc, 2FA and weighted low-rank approximation.
//!
//! With residuals r = Y − U Vᵀ, it is the negative of the paper's equation 5,
//!
//! ½ Σ over the observed cells of (ln σ²ᵢⱼ + r²ᵢⱼ / σ²ᵢⱼ),
//!
//! plus normal priors on the factors and on the log-variances. Given weights take the place of 1/σ²ᵢⱼ,
//! which leaves equation 1. Where the factors are uncertain, r² is replaced by its expectation and
//! their priors' cost by their divergence from those priors.

mod kernel;
#[cfg(test)]
mod tests;

use crate::lanes::{LANES, Lanes, to_lines, to_tiles};
use crate::side::{Side, Terms};
use crate::tiles::Tiles;
use fearless_simd::{Level, dispatch};

/// The observed cells, and their weights if the noise is not estimated.
#[derive(Clone, Copy)]
pub(crate) struct Data<'a> {
    pub cells: &'a Tiles,
    pub weights: Option<&'a Tiles>,
    /// The number of observed cells.
    pub observed: f64,
}

/// The objective around its current parameters.
pub(crate) struct Objective<'a> {
    pub data: Data<'a>,
    pub long: Side,
    pub short: Side,
    /// The part of the cost that no step changes.
    constant: f64,
}

impl<'a> Objective<'a> {
    pub fn new(data: Data<'a>, long: Side, short: Side) -> Self {
        Self { data, long, short, constant: 0.0 }
    }

    /// The length of a step, which holds the long side's slots and then the short side's.
    pub fn step_length(&self) -> usize {
        self.long.values.len() + self.short.values.len()
    }

    pub fn take_step(&mut self, step: &[Lanes]) {
        let (long, short) = step.split_at(self.long.values.len());
        self.long.take_step(long);
        self.short.take_step(short);
    }

    /// Returns the cost after `step`, and writes its gradient by the step.
    pub fn evaluate(&self, step: &[Lanes], gradient: &mut [Lanes]) -> f64 {
        let (long, short) = (&self.long, &self.short);
        let (long_step, short_step) = step.split_at(long.values.len());
        let (long_gradient, short_gradient) = gradient.split_at_mut(long.values.len());

        let tiles = 0..short.lines.div_ceil(LANES);
        let values: Vec<_> = tiles.flat_map(|t| short.moved(t, short_step)).collect();
        let (terms, across) = self.short_terms(&values);
        let (width, level) = (short.prior.width(), Level::new());
        let per_line = 2 * width + 1;
        let length = short.lines * per_line + 1;
        let visit = |tile, gradient: &mut [Lanes], sums: &mut [f64]| {
            let (sums, cost) = sums.split_at_mut(length - 1);
            cost[0] += dispatch!(level, simd => {
                kernel::evaluate(simd, self, tile, long_step, &across, gradient, sums)
            });
        };
        let mut sums = self.data.cells.sweep(long_gradient, length, visit);

        let mut cost = sums.pop().unwrap_or(0.0);
        let sums = self.short_sums(sums, per_line);
        for (tile, gradient) in short_gradient.chunks_exact_mut(width + 1).enumerate() {
            let slope = Terms::of(&terms[tile * short.prior.terms()..], width).slope;
            let point = (short.tile(&values, tile), slope);
            cost += short.gradient(tile, point, &sums[tile * per_line..], gradient);
        }
        0.5 * cost + self.constant
    }

    /// Measures the curvature anew, and improves what the optimiser holds still: the factors'
    /// variances and priors, or else the balance of U against V. The cost cannot rise.
    pub fn refresh(&mut self) {
        if self.long.prior.variational {
            self.measure_curvature();
            self.long.learn_priors();
            self.short.learn_priors();
            self.constant = self.long.fixed_cost() + self.short.fixed_cost();
        } else {
            self.balance();
            self.measure_curvature();
        }
    }

    /// Scales each factor of U up and of V down, to where their priors cost least.
    pub fn balance(&mut self) {
        let (long, short) = (self.long.prior_costs(), self.short.prior_costs());
        let ratios = long.iter().zip(short).take(self.long.prior.rank);
        let ratios = ratios.map(|(long, short)| (short / long).powf(0.25));
        let ratios = ratios.map(|ratio| if ratio.is_normal() { ratio } else { 1.0 });
        let (up, down): (Vec<_>, Vec<_>) = ratios.map(|ratio| (ratio, 1.0 / ratio)).unzip();
        self.long.rescale(&up);
        self.short.rescale(&down);
    }

    /// Sets the long side's units, and then the short side's given those.
    fn measure_curvature(&mut self) {
        let (terms, across) = self.short_terms(&self.short.values);
        let (slots, level) = (self.short.slots(), Level::new());
        let mut units = std::mem::take(&mut self.long.units);
        let visit = |tile, units: &mut [Lanes], sums: &mut [f64]| {
            dispatch!(level, simd => kernel::curvature(simd, self, tile, &across, units, sums));
        };
        let length = self.short.lines * slots;
        let sums = self.data.cells.sweep(&mut units, length, visit);
        self.long.units = units;

        let sums = self.short_sums(sums, slots);
        let prior = &self.short.prior;
        let mut units = self.short.units.clone();
        for (tile, units) in units.chunks_exact_mut(slots).enumerate() {
            let slope = Terms::of(&terms[tile * prior.terms()..], prior.width()).slope;
            self.short.set_units(tile, &sums[tile * slots..], slope, units);
        }
        self.short.units = units;
    }

    /// The short side's [`Terms`] tile by tile, and line by line as the kernel reads them. There the
    /// moments are (Var v, E v²), whose inner product with the long side's (u², Var u) is Var(u·v).
    fn short_terms(&self, values: &[Lanes]) -> (Vec<Lanes>, Vec<f64>) {
        let Side { prior, units, .. } = &self.short;
        let (width, slots) = (prior.width(), self.short.slots());
        let tiles = values.chunks_exact(slots).zip(units.chunks_exact(slots));
        let terms: Vec<_> = tiles.flat_map(|(v, u)| prior.expand(v, u)).collect();
        let mut across = to_lines(&terms, prior.terms(), self.short.lines);
        for line in across.chunks_exact_mut(prior.terms()) {
            for at in width..2 * width {
                (line[at], line[at + width]) = (line[at + width], line[at] + line[at + width]);
            }
        }
        (terms, across)
    }

    /// The short side's sums as tiles. Each line's last concerns its noise variance; tied variances
    /// all get the mean of those, and so move as one.
    fn short_sums(&self, mut sums: Vec<f64>, per_line: usize) -> Vec<Lanes> {
        if self.short.prior.tied {
            let total: f64 = sums.iter().skip(per_line - 1).step_by(per_line).sum();
            let last = sums.iter_mut().skip(per_line - 1).step_by(per_line);
            last.for_each(|sum| *sum = total / self.short.lines as f64);
        }
        to_tiles(&sums, per_line)
    }
}
