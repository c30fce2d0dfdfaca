//! A table made ready for fitting, and the point from which a fit starts.

use crate::lanes::{LANES, Lanes, to_tiles};
use crate::side::{Prior, Side};
use crate::svd::Svd;
use crate::tiles::{Margins, Tiles, zeros};
use crate::{Error, Matrix};
use absentia_numeric::Stopping;

/// A start needs only a rough decomposition.
pub(crate) const ROUGH: Stopping = Stopping { max_iter: 3, tol: 0.0 };

/// A table as (value − level) / scale, which leaves a root mean square of 1 around its offsets.
pub(crate) struct Scaled {
    pub cells: Tiles,
    pub level: f64,
    pub scale: f64,
    /// The observed cells in each line.
    pub counts: Margins,
    /// The plain means of the scaled lines, if the model has a mean. Noisy lines corrupt them, so
    /// only the SVD keeps them; the other methods start from them.
    pub offsets: Option<Margins>,
}

impl Scaled {
    pub fn new(table: &Matrix, mean: Option<bool>) -> Result<Self, Error> {
        let raw = Tiles::new(table);
        let counts = raw.margins(|_, _, _, _| 1.0);
        let observed = counts.total();
        if observed == 0.0 {
            return Err(absentia_matrix::Error::Empty.into());
        }
        let sums = raw.margins(|_, _, _, value| value);
        let squares = raw.margins(|_, _, _, value| value * value).total();
        let mean = mean.unwrap_or_else(|| {
            let explained = sums.zip(&counts, |sum, count| sum * sum / count.max(1.0));
            let long: f64 = explained.long.iter().map(Lanes::total).sum();
            long.max(explained.total()) > 0.5 * squares
        });

        let level = if mean { sums.total() / observed } else { 0.0 };
        let means = |sums: Margins| sums.zip(&counts, |sum, count| sum / count.max(1.0));
        let offsets = mean.then(|| {
            let long = means(raw.margins(|_, _, _, value| value - level)).long;
            let rest = raw.margins(|tile, _, lane, value| value - level - long[tile][lane]);
            let short = means(rest).short;
            Margins { long, short }
        });
        let left = offsets.as_ref().map_or(squares, |offsets| {
            let square = |tile, line, lane, value: f64| residual(offsets, (tile, line, lane), value - level).powi(2);
            raw.margins(square).total()
        });
        // Where the offsets explain everything, what is left is rounding error.
        let scale = (left.max(1e-16 * squares) / observed).sqrt();
        let scale = if scale > 1e-150 { scale } else { 1.0 };
        Ok(Self {
            cells: raw.map(|_, _, cells| Lanes::from_fn(|lane| (cells[lane] - level) / scale)),
            level,
            scale,
            offsets: offsets.map(|offsets| offsets.zip(&offsets, |offset, _| offset / scale)),
            counts,
        })
    }

    /// The table around its offsets with zeros in its gaps, and each line multiplied by its weight.
    pub fn zero_filled(&self, weights: &Margins) -> Tiles {
        let none = Margins::constant(&self.cells, 0.0);
        let offsets = self.offsets.as_ref().unwrap_or(&none);
        self.cells.map(|tile, line, cells| {
            Lanes::from_fn(|lane| {
                let weight = weights.long[tile][lane] * weights.short[line];
                let value = weight * residual(offsets, (tile, line, lane), cells[lane]);
                if value.is_nan() { 0.0 } else { value }
            })
        })
    }

    /// Weights that keep noisy lines from leading the first decomposition, on the sides (long, short)
    /// that can have such lines. Long lines are standardised, and noisy short ones weighted down.
    pub fn quietening_weights(&self, noisy: (bool, bool)) -> Margins {
        let none = Margins::constant(&self.cells, 0.0);
        let offsets = self.offsets.as_ref().unwrap_or(&none);
        let mut weights = Margins::constant(&self.cells, 1.0);
        // The inverse mean square of each line under `weights`, with one more cell of size 1.
        let precisions = |weights: &Margins| {
            let squares = self.cells.margins(|tile, line, lane, value| {
                let weight = weights.long[tile][lane] * weights.short[line];
                weight * residual(offsets, (tile, line, lane), value).powi(2)
            });
            let squares = squares.zip(weights, |squares, own| squares / own + 1.0);
            squares.zip(&self.counts, |squares, count| (count + 1.0) / squares)
        };
        for _ in 0..1 + usize::from(noisy.0 && noisy.1) {
            if noisy.0 {
                weights.long = precisions(&weights).long;
            }
            if noisy.1 {
                weights.short = precisions(&weights).short;
            }
        }
        for lanes in &mut weights.long {
            *lanes = Lanes::from_fn(|lane| lanes[lane].sqrt());
        }
        weights
    }
}

#[inline(always)]
fn residual(offsets: &Margins, (tile, line, lane): (usize, usize, usize), value: f64) -> f64 {
    value - offsets.long[tile][lane] - offsets.short[line]
}

/// The long and the short side of a decomposition, with the lines' `weights` undone. Each factor has a
/// prior of this `precision`, each offset a broad one, and there is no noise yet.
pub(crate) fn sides(
    cells: &Tiles,
    svd: &Svd,
    weights: &Margins,
    offsets: Option<&Margins>,
    precision: f64,
) -> (Side, Side) {
    let rank = svd.short.nrows();
    let side = |lines, factors: &[Lanes], weights: &[Lanes], offsets: Option<(usize, &[Lanes])>| {
        let mut precision = vec![precision; rank];
        precision.resize(rank + offsets.map_or(1, |_| 3), 0.0);
        let slots = precision.len();
        let mut values = zeros(weights.len() * slots);
        for (tile, values) in values.chunks_exact_mut(slots).enumerate() {
            let real = LANES.min(lines - tile * LANES);
            for (values, factor) in values.iter_mut().zip(&factors[tile * rank..][..rank]) {
                *values = Lanes::from_fn(|lane| factor[lane] / weights[tile][lane]);
                values[real..].fill(0.0);
            }
            if let Some((own, offsets)) = offsets {
                values[rank + own] = offsets[tile];
                values[rank + 1 - own] = Lanes::all(1.0);
            }
        }
        if let Some((own, offsets)) = offsets {
            let squares: f64 = offsets.iter().flat_map(|o| o.iter()).map(|o| o * o).sum();
            precision[rank + own] = 1.0 / (1.0 + squares / lines as f64);
        }
        Side {
            lines,
            units: zeros(values.len()),
            values,
            tightness: vec![Lanes::all(1.0); weights.len()],
            prior: Prior { rank, precision, centre: 0.0, tied: false, variational: false, heavy_tailed: false },
        }
    };
    let long_offsets = offsets.map(|offsets| (0, &offsets.long[..]));
    let short_offsets = offsets.map(|offsets| to_tiles(&offsets.short, 1));
    (
        side(cells.long, &svd.long, &weights.long, long_offsets),
        side(
            cells.short,
            &to_tiles(svd.short.as_slice(), rank),
            &to_tiles(&weights.short, 1),
            short_offsets.as_deref().map(|offsets| (1, offsets)),
        ),
    )
}
