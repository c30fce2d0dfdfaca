//! The parameters of one side of the table, rows or columns, while they are being fitted.

use crate::lanes::{LANES, Lanes};
use crate::tiles::change_each;

/// The least noise variance, in a table of unit root mean square. It bounds the objective where a
/// table is exactly of low rank.
const VARIANCE_FLOOR: f64 = 1e-10;
/// The precision of the normal prior on a log-variance: a standard deviation of 2.
pub(crate) const LOG_VARIANCE_PRECISION: f64 = 0.25;
/// The tiles that one thread takes at a time.
pub(crate) const BLOCK: usize = 128;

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
    /// For each line, what multiplies the precision of its factors' prior. Learning it makes that prior
    /// a Student's t, under which a line with a strong signal is not mistaken for a noisy one.
    pub tightness: Vec<Lanes>,
    pub prior: Prior,
}

/// What the lines of a side have in common.
pub(crate) struct Prior {
    /// The number of factors that are not offsets. They come first.
    pub rank: usize,
    /// For each slot, the precision of its normal prior around zero, or 0 if the slot is fixed.
    pub precision: Vec<f64>,
    /// The noise variance at a deviation of zero, or 0 if this side adds no noise.
    pub centre: f64,
    /// Whether all lines have one noise variance.
    pub tied: bool,
    /// Whether the factors are uncertain.
    pub variational: bool,
    /// Whether the lines' tightness is learned.
    pub heavy_tailed: bool,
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
}

impl Side {
    pub fn slots(&self) -> usize {
        self.prior.precision.len()
    }

    pub fn tile<'a>(&self, all: &'a [Lanes], tile: usize) -> &'a [Lanes] {
        &all[tile * self.slots()..][..self.slots()]
    }

    /// For the lines of a tile, what multiplies the precision of one slot's prior.
    #[inline(always)]
    pub fn multipliers(&self, tile: usize, slot: usize) -> &Lanes {
        match slot < self.prior.rank {
            true => &self.tightness[tile],
            false => &const { Lanes::all(1.0) },
        }
    }

    /// Sets the units of one tile from the curvature that the cells give: by each factor, then by the
    /// noise variance.
    #[inline(always)]
    pub fn set_units(&self, tile: usize, curvature: &[Lanes], slope: &Lanes, units: &mut [Lanes]) {
        for (slot, (units, &precision)) in units.iter_mut().zip(&self.prior.precision).enumerate() {
            let (mut cells, multipliers) = (curvature[slot], self.multipliers(tile, slot));
            if slot == self.prior.width() {
                cells = Lanes::from_fn(|lane| cells[lane] * slope[lane] * slope[lane]);
            }
            if precision > 0.0 {
                let total = |lane: usize| precision * multipliers[lane] + cells[lane];
                *units = Lanes::from_fn(|lane| 1.0 / total(lane).sqrt());
            }
        }
    }

    /// The values of one tile, moved by `step` units.
    #[inline(always)]
    pub fn moved(&self, tile: usize, step: &[Lanes]) -> Vec<Lanes> {
        let mut values = self.tile(&self.values, tile).to_vec();
        let moves = self.tile(&self.units, tile).iter().zip(self.tile(step, tile));
        for (value, (unit, step)) in values.iter_mut().zip(moves) {
            advance(value, unit, step);
        }
        values
    }

    /// Moves every value by `step` units.
    pub fn take_step(&mut self, step: &[Lanes]) {
        let block = BLOCK * self.slots();
        change_each(&mut self.values, 1, block, |at, value| advance(&mut value[0], &self.units[at], &step[at]));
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
            let multipliers = self.multipliers(tile, slot);
            let from_prior = Lanes::from_fn(|lane| precision * multipliers[lane] * value[lane]);
            gradient[slot] = Lanes::from_fn(|lane| unit[lane] * (from_cells[lane] + from_prior[lane]));
            cost = Lanes::from_fn(|lane| cost[lane] + from_prior[lane] * value[lane]);
        }
        cost.total()
    }

    /// Multiplies each of the first factors by its ratio.
    pub fn rescale(&mut self, ratios: &[f64]) {
        change_each(&mut self.values, self.prior.precision.len(), BLOCK, |_, tile| {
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
