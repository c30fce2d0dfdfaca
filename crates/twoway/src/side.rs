//! The parameters of one side of the table, rows or columns, while they are being fitted.

use crate::lanes::{LANES, Lanes};
use absentia_numeric::parallel;
use rayon::prelude::*;

/// The least noise variance, in a table of unit root mean square. It bounds the objective where a
/// table is exactly of low rank.
const VARIANCE_FLOOR: f64 = 1e-10;
/// The precision of the normal prior on a log-variance: a standard deviation of 2.
pub(crate) const LOG_VARIANCE_PRECISION: f64 = 0.25;
/// Keeps the learned precision of a factor that is all zeros finite.
const LEAST_SQUARES: f64 = 1e-30;
/// The tiles that one thread takes at a time.
const BLOCK: usize = 128;

/// The noise variance whose logarithm lies `deviation` above that of `centre`, and its derivative.
/// The cap keeps a product of eight variances finite, however far a line search overshoots.
#[inline(always)]
pub(crate) fn variance(centre: f64, deviation: f64) -> (f64, f64) {
    let slope = centre * deviation.min(40.0).exp();
    (VARIANCE_FLOOR + slope, slope)
}

/// Each line has `width` factors and then the deviation of its log-variance; these are its *slots*.
/// An offset is a factor whose partner on the other side is fixed at 1.
pub(crate) struct Side {
    pub lines: usize,
    /// The slots, tile by tile.
    pub values: Vec<Lanes>,
    /// For each value, the objective's curvature to the power −½, or 0 if the value is fixed. It is
    /// the unit in which the optimiser moves it, and a factor's variational standard deviation.
    pub units: Vec<Lanes>,
    pub prior: Prior,
}

/// What the lines of a side have in common.
pub(crate) struct Prior {
    /// For each slot, the precision of its normal prior around zero, or 0 if the slot is fixed.
    pub precision: Vec<f64>,
    /// The noise variance at a deviation of zero, or 0 if this side adds no noise.
    pub centre: f64,
    /// Whether all lines have one noise variance.
    pub tied: bool,
    /// Whether the factors are uncertain.
    pub variational: bool,
}

/// What a sweep needs of each line, as consecutive runs: the factors u, their squares, their
/// variances, then the noise variance and its derivative. `T` is a number, or [`Lanes`] of them.
pub(crate) struct Terms<'a, T> {
    pub factors: &'a [T],
    /// The two runs after the factors.
    pub moments: &'a [T],
    pub variance: &'a T,
    pub slope: &'a T,
}

impl<'a, T> Terms<'a, T> {
    #[inline(always)]
    pub fn of(terms: &'a [T], width: usize) -> Self {
        Self {
            factors: &terms[..width],
            moments: &terms[width..3 * width],
            variance: &terms[3 * width],
            slope: &terms[3 * width + 1],
        }
    }
}

impl Prior {
    /// The number of factors, offsets included.
    pub fn width(&self) -> usize {
        self.precision.len() - 1
    }

    /// Whether each line has a noise variance of its own.
    pub fn has_own_noise(&self) -> bool {
        self.centre > 0.0 && !self.tied
    }

    /// The length of a line's [`Terms`].
    pub fn terms(&self) -> usize {
        3 * self.width() + 2
    }

    /// The [`Terms`] of one tile.
    #[inline(always)]
    pub fn expand(&self, values: &[Lanes], units: &[Lanes]) -> Vec<Lanes> {
        let width = self.width();
        let uncertain = f64::from(self.variational);
        let mut terms = Vec::with_capacity(self.terms());
        terms.extend_from_slice(&values[..width]);
        for value in &values[..width] {
            terms.push(Lanes::from_fn(|lane| value[lane] * value[lane]));
        }
        for unit in &units[..width] {
            terms.push(Lanes::from_fn(|lane| uncertain * unit[lane] * unit[lane]));
        }
        let mut noise = [Lanes::ZERO; 2];
        if self.centre > 0.0 {
            for lane in 0..LANES {
                (noise[0][lane], noise[1][lane]) = variance(self.centre, values[width][lane]);
            }
        }
        terms.extend(noise);
        terms
    }

    /// Sets the units of one tile from the curvature that the cells give: by each factor, then by the
    /// noise variance.
    #[inline(always)]
    pub fn set_units(&self, curvature: &[Lanes], slope: &Lanes, units: &mut [Lanes]) {
        for (slot, (units, &precision)) in units.iter_mut().zip(&self.precision).enumerate() {
            let mut curvature = curvature[slot];
            if slot == self.width() {
                curvature = Lanes::from_fn(|lane| curvature[lane] * slope[lane] * slope[lane]);
            }
            if precision > 0.0 {
                *units = Lanes::from_fn(|lane| 1.0 / (precision + curvature[lane]).sqrt());
            }
        }
    }
}

impl Side {
    pub fn slots(&self) -> usize {
        self.prior.precision.len()
    }

    pub fn tile<'a>(&self, all: &'a [Lanes], tile: usize) -> &'a [Lanes] {
        &all[tile * self.slots()..][..self.slots()]
    }

    /// The values of one tile, moved by `step` units.
    #[inline(always)]
    pub fn moved(&self, tile: usize, step: &[Lanes]) -> Vec<Lanes> {
        let mut values = self.tile(&self.values, tile).to_vec();
        let moves = self
            .tile(&self.units, tile)
            .iter()
            .zip(self.tile(step, tile));
        for (value, (unit, step)) in values.iter_mut().zip(moves) {
            advance(value, unit, step);
        }
        values
    }

    /// Moves every value by `step` units.
    pub fn take_step(&mut self, step: &[Lanes]) {
        let moves = (&mut self.values, &self.units, step).into_par_iter();
        moves
            .with_min_len(BLOCK * self.prior.precision.len())
            .for_each(|(value, unit, step)| advance(value, unit, step));
    }

    /// Writes one tile's gradient, in units, and returns twice its prior's cost. `sums` holds, over
    /// each line's cells and with p = 1/σ²: Σ p r v for each factor, Σ p Var(v) for each factor, and
    /// twice the derivative by the noise variance.
    #[inline(always)]
    pub fn gradient(
        &self,
        tile: usize,
        (values, slope): (&[Lanes], &Lanes),
        sums: &[Lanes],
        gradient: &mut [Lanes],
    ) -> f64 {
        let (width, units) = (self.prior.width(), self.tile(&self.units, tile));
        let mut cost = Lanes::ZERO;
        for (slot, &precision) in self.prior.precision.iter().enumerate() {
            let (value, unit) = (&values[slot], &units[slot]);
            let from_cells = if slot < width {
                let (pull, uncertainty) = (&sums[slot], &sums[width + slot]);
                Lanes::from_fn(|lane| value[lane] * uncertainty[lane] - pull[lane])
            } else {
                Lanes::from_fn(|lane| 0.5 * slope[lane] * sums[2 * width][lane])
            };
            gradient[slot] =
                Lanes::from_fn(|lane| unit[lane] * (from_cells[lane] + precision * value[lane]));
            cost = Lanes::from_fn(|lane| cost[lane] + precision * value[lane] * value[lane]);
        }
        cost.total()
    }

    /// For each slot, the sum over the lines of `term(slot, value, unit)`.
    fn sum(&self, term: impl Fn(usize, f64, f64) -> f64 + Sync) -> Vec<f64> {
        let block = |tiles: std::ops::Range<usize>| {
            let mut sums = vec![0.0; self.slots()];
            for tile in tiles {
                let (values, units) = (self.tile(&self.values, tile), self.tile(&self.units, tile));
                let lines = LANES.min(self.lines - tile * LANES);
                for (slot, sum) in sums.iter_mut().enumerate() {
                    let pairs = values[slot].iter().zip(&units[slot][..lines]);
                    *sum += pairs.map(|(&v, &u)| term(slot, v, u)).sum::<f64>();
                }
            }
            sums
        };
        parallel::reduce_blocks(self.lines.div_ceil(LANES), BLOCK, block, parallel::add)
    }

    /// For each slot, the sum over the lines of its expected square.
    fn squares(&self) -> Vec<f64> {
        let width = self.prior.width();
        self.sum(|slot, value, unit| {
            value * value + f64::from(self.prior.variational && slot < width) * unit * unit
        })
    }

    /// For each slot, twice the cost that its prior puts on it.
    pub fn prior_costs(&self) -> Vec<f64> {
        let pairs = self.squares().into_iter().zip(&self.prior.precision);
        pairs
            .map(|(squares, precision)| squares * precision)
            .collect()
    }

    /// Gives each of the first `rank` factors the prior that suits it best. The prior on the lines'
    /// log-variances may only widen: where they lie far apart, it would bias the quiet ones upward.
    pub fn learn_priors(&mut self, rank: usize) {
        let (width, own_noise) = (self.prior.width(), self.prior.has_own_noise());
        for (slot, squares) in self.squares().into_iter().enumerate() {
            let best = self.lines as f64 / squares.max(LEAST_SQUARES);
            if slot < rank {
                self.prior.precision[slot] = best;
            } else if slot == width && own_noise {
                self.prior.precision[slot] = best.min(LOG_VARIANCE_PRECISION);
            }
        }
    }

    /// The part of the variational cost that the values have no share in: what the factors' variances
    /// add to their divergence from their priors, and the normaliser of the log-variances' prior.
    pub fn fixed_cost(&self) -> f64 {
        let (precision, width) = (&self.prior.precision, self.prior.width());
        let costs = self.sum(|slot, _, unit| {
            let ratio = precision[slot] * unit * unit;
            match slot < width && ratio > 0.0 {
                true => ratio - ratio.ln() - 1.0,
                false => 0.0,
            }
        });
        let widening = match self.prior.has_own_noise() {
            true => (LOG_VARIANCE_PRECISION / precision[width]).ln(),
            false => 0.0,
        };
        0.5 * (costs.iter().sum::<f64>() + self.lines as f64 * widening)
    }

    /// Multiplies each of the first factors by its ratio.
    pub fn rescale(&mut self, ratios: &[f64]) {
        let tiles = self.values.par_chunks_exact_mut(self.prior.precision.len());
        tiles.with_min_len(BLOCK).for_each(|tile| {
            for (values, ratio) in tile.iter_mut().zip(ratios) {
                *values = Lanes::from_fn(|lane| ratio * values[lane]);
            }
        });
    }
}

#[inline(always)]
fn advance(value: &mut Lanes, unit: &Lanes, step: &Lanes) {
    *value = Lanes::from_fn(|lane| value[lane] + unit[lane] * step[lane]);
}
