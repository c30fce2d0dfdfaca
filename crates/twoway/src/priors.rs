//! What a side's priors cost, and how the variational estimator learns them.

use crate::lanes::{LANES, Lanes};
use crate::side::{BLOCK, LOG_VARIANCE_PRECISION, Side};
use crate::tiles::change_each;
use absentia_numeric::parallel;

/// The degrees of freedom ν of the factors' prior: a line's tightness is Gamma(ν/2, ν/2).
const DEGREES: f64 = 4.0;
/// Keeps the learned precision of a factor that is all zeros finite.
const LEAST_SQUARES: f64 = 1e-30;

/// The best tightness for a line whose `rank` factors have this Σ precision × E u².
pub(crate) fn best_tightness(rank: usize, size: f64) -> f64 {
    (DEGREES + rank as f64) / (DEGREES + size)
}

impl Side {
    /// For each slot, the sum over the lines of `term(slot, value, variance, multiplier)`.
    fn sum(&self, term: impl Fn(usize, f64, f64, f64) -> f64 + Sync) -> Vec<f64> {
        let block = |tiles: std::ops::Range<usize>| {
            let mut sums = vec![0.0; self.slots()];
            for tile in tiles {
                let (values, units) = (self.tile(&self.values, tile), self.tile(&self.units, tile));
                for (slot, sum) in sums.iter_mut().enumerate() {
                    let uncertain = f64::from(self.prior.variational && slot < self.prior.width());
                    let multipliers = self.multipliers(tile, slot);
                    for lane in 0..LANES.min(self.lines - tile * LANES) {
                        let variance = uncertain * units[slot][lane].powi(2);
                        *sum += term(slot, values[slot][lane], variance, multipliers[lane]);
                    }
                }
            }
            sums
        };
        parallel::reduce_blocks(self.tightness.len(), BLOCK, block, parallel::add)
    }

    /// For each slot, the sum over the lines of its expected square times its multiplier.
    fn squares(&self) -> Vec<f64> {
        self.sum(|_, value, variance, multiplier| multiplier * (value * value + variance))
    }

    /// For each slot, twice the cost that its prior puts on it.
    pub fn prior_costs(&self) -> Vec<f64> {
        let pairs = self.squares().into_iter().zip(&self.prior.precision);
        pairs.map(|(squares, precision)| squares * precision).collect()
    }

    /// Gives each factor, and then each line, the prior that suits it best. The prior on the lines'
    /// log-variances may only widen: where they lie far apart, it would bias the quiet ones upward.
    pub fn learn_priors(&mut self) {
        let (rank, slots) = (self.prior.rank, self.slots());
        for (slot, squares) in self.squares().into_iter().enumerate() {
            let best = self.lines as f64 / squares.max(LEAST_SQUARES);
            if slot < rank {
                self.prior.precision[slot] = best;
            } else if slot == slots - 1 && self.prior.has_own_noise() {
                self.prior.precision[slot] = best.min(LOG_VARIANCE_PRECISION);
            }
        }
        if self.prior.heavy_tailed {
            self.learn_tightness();
        }
    }

    fn learn_tightness(&mut self) {
        let (rank, slots) = (self.prior.rank, self.slots());
        change_each(&mut self.tightness, 1, BLOCK, |tile, tightness| {
            let (values, units) = (&self.values[tile * slots..], &self.units[tile * slots..]);
            let mut size = Lanes::ZERO;
            for (k, precision) in self.prior.precision[..rank].iter().enumerate() {
                let square = |lane: usize| values[k][lane].powi(2) + units[k][lane].powi(2);
                size = Lanes::from_fn(|lane| size[lane] + precision * square(lane));
            }
            tightness[0] = Lanes::from_fn(|lane| best_tightness(rank, size[lane]));
        });
    }

    /// The part of the variational cost that the values have no share in: what the factors' variances
    /// add to their divergence from their priors, the prior on the tightness, and the normaliser of the
    /// log-variances' prior.
    pub fn fixed_cost(&self) -> f64 {
        let divergence = |ratio: f64| {
            if ratio > 0.0 { ratio - ratio.ln() - 1.0 } else { 0.0 }
        };
        let precision = &self.prior.precision;
        let costs = self.sum(|slot, _, variance, multiplier| {
            let once_a_line = if slot == 0 { DEGREES * divergence(multiplier) } else { 0.0 };
            divergence(precision[slot] * multiplier * variance) + once_a_line
        });
        let widening = match self.prior.has_own_noise() {
            true => (LOG_VARIANCE_PRECISION / precision[self.prior.width()]).ln(),
            false => 0.0,
        };
        0.5 * (costs.iter().sum::<f64>() + self.lines as f64 * widening)
    }
}
