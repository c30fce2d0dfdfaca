//! The M-step for the rating probabilities β, and the table that the next E-step reads.
//!
//! An item's counts C_vdk are gathered from the memberships of its raters, so the items are
//! independent of each other and no thread holds a copy of the table.

use crate::cells::Cells;
use crate::expectation::Memberships;
use crate::lanes::{Lanes, Warmer, map_records, row_of, sum_rows, total};
use crate::missing::Observation;
use crate::prior::ValuePrior;
use absentia_numeric::kernels::{exp, ln};
use absentia_ratings::Scale;
use fearless_simd::{Level, dispatch, f32x16, prelude::*};
use fearless_simd_macros::simd;
use std::ops::Range;

pub(crate) const LEAST_PROBABILITY: f32 = 1e-20;

/// What the rating probabilities are estimated from.
pub(crate) struct Evidence<'a> {
    pub cells: &'a Cells,
    pub prior: &'a ValuePrior,
    pub memberships: &'a Memberships,
    pub observation: &'a Observation,
    /// For a step of plain EM, the rows ln(β / g) from which to fill in the unrated pairs. Without
    /// them, β goes straight to its maximum given the memberships.
    pub previous: Option<&'a [Lanes]>,
}

impl Evidence<'_> {
    /// Writes β into `table`, one row per cell, and returns the expected unrated pairs of each cell.
    pub fn estimate(&self, table: &mut [Lanes]) -> Vec<f32> {
        let sizes = row_of(&self.memberships.sizes, 0.0);
        let warmer = Warmer::new(&self.memberships.rows, self.cells.log.len() * sizes.len());
        let blocks = map_records(table, self.cells.levels * sizes.len(), |items, table| {
            warmer.warm();
            dispatch!(Level::new(), simd => estimate_block(simd, self, &sizes, items, table))
        });
        blocks.concat()
    }
}

/// The chances of an item's levels, in single precision.
struct Chances {
    odds: [f32; Scale::MAX_LEVELS],
    /// 1 − μ_v.
    missed: [f32; Scale::MAX_LEVELS],
}

impl Chances {
    #[inline(always)]
    fn of(odds: [f64; Scale::MAX_LEVELS]) -> Self {
        let odds = odds.map(|odds| odds as f32);
        Self { odds, missed: odds.map(|odds| 1.0 / (1.0 + odds)) }
    }

    /// g = Σ_v β_v (1 − μ_v).
    #[inline(always)]
    fn unrated<S: Simd>(&self, simd: S, probabilities: &[Lanes]) -> f32x16<S> {
        let mut sum = f32x16::splat(simd, 0.0);
        for (probability, &missed) in probabilities.iter().zip(&self.missed) {
            sum = probability.get(simd).mul_add(missed, sum);
        }
        sum
    }
}

#[simd]
fn estimate_block<S: Simd>(
    simd: S,
    evidence: &Evidence<'_>,
    sizes: &[Lanes],
    items: Range<usize>,
    table: &mut [Lanes],
) -> Vec<f32> {
    let (levels, width, odds) = (evidence.cells.levels, sizes.len(), evidence.observation.odds());
    let [mut counts, mut working, mut expected] = [(); 3].map(|()| vec![Lanes::default(); levels]);
    let mut unrated_by_cell = Vec::with_capacity(items.len() * levels);
    for (item, rows) in items.zip(table.chunks_exact_mut(levels * width)) {
        for (level, row) in rows.chunks_exact_mut(width).enumerate() {
            sum_rows(simd, &evidence.memberships.rows, evidence.cells.raters(item, level), row);
        }
        let chances = Chances::of(odds(item));
        expected.fill(Lanes::default());
        for (column, size) in sizes.iter().enumerate() {
            evidence.prior.counts(simd, item, column, &mut counts);
            let mut unrated = size.get(simd);
            for (level, count) in counts.iter_mut().enumerate() {
                let rated = rows[level * width + column].get(simd);
                count.add(rated);
                unrated -= rated;
            }
            let unrated = unrated.max(0.0);
            if !evidence.observation.is_ignored() {
                if let Some(previous) = evidence.previous {
                    for (level, probability) in working.iter_mut().enumerate() {
                        probability.set(exp(previous[(item * levels + level) * width + column].get(simd)));
                    }
                } else {
                    maximise(simd, &counts, unrated, &chances.odds[..levels], &mut working);
                }
                // The unrated pairs divide among the levels as β_v (1 − μ_v) / g.
                let scale = unrated / chances.unrated(simd, &working);
                for level in 0..levels {
                    let filled = working[level].get(simd) * chances.missed[level] * scale;
                    counts[level].add(filled);
                    expected[level].add(filled);
                }
            }
            let mut sum = f32x16::splat(simd, 0.0);
            for count in &counts {
                sum += count.get(simd);
            }
            let scale = sum.recip();
            for (level, count) in counts.iter().enumerate() {
                rows[level * width + column].set((count.get(simd) * scale).max(LEAST_PROBABILITY));
            }
        }
        for expected in &expected {
            unrated_by_cell.push(expected.get(simd).reduce_sum());
        }
    }
    unrated_by_cell
}

/// Writes the β that maximises Σ_v n_v ln β_v + U ln g, for `counts` n and `unrated` U.
///
/// Plain EM creeps towards this point, because nearly all of its counts are ones that it filled in
/// itself. There β_v = n_v (1 + o_v) / (λ (o_v − min o) + y), with o the `odds` and λ = U + Σ n. Newton's
/// method on 1 / Σ β rises to the right y from any lower bound without passing it.
#[inline(always)]
fn maximise<S: Simd>(simd: S, counts: &[Lanes], unrated: f32x16<S>, odds: &[f32], probabilities: &mut [Lanes]) {
    const MAX_STEPS: usize = 30;
    let (least, zero) = (odds.iter().copied().fold(f32::MAX, f32::min), f32x16::splat(simd, 0.0));
    let mut all = unrated;
    for count in counts {
        all += count.get(simd);
    }
    // Two lower bounds on y: no single β exceeds one, and Jensen's inequality on their sum.
    let (mut y, mut weight) = (zero, zero);
    for (count, &odds) in counts.iter().zip(odds) {
        let numerator = count.get(simd) * (1.0 + odds);
        y = y.max(numerator - all * (odds - least));
        weight += numerator;
    }
    let (mut mean_excess, share) = (zero, weight.recip());
    for (count, &odds) in counts.iter().zip(odds) {
        mean_excess += count.get(simd) * (1.0 + odds) * share * (odds - least);
    }
    y = y.max(weight - all * mean_excess);
    for _ in 0..MAX_STEPS {
        let (mut sum, mut slope) = (zero, zero);
        for ((probability, count), &odds) in probabilities.iter_mut().zip(counts).zip(odds) {
            let inverse = all.mul_add(odds - least, y).recip();
            probability.set(count.get(simd) * (1.0 + odds) * inverse);
            sum += probability.get(simd);
            slope = probability.get(simd).mul_add(inverse, slope);
        }
        if sum.simd_lt(1.0001).all_true() {
            break;
        }
        y += (sum * (sum - 1.0) / slope).max(0.0);
    }
}

/// The sums that [`tabulate`] makes on its way.
pub(crate) struct Tabulated {
    /// Σ_d ln g_dk.
    pub log_unrated: Vec<f64>,
    /// Σ ln μ over the ratings, plus the log of the prior on β relative to its mode.
    pub log_terms: f64,
}

/// Turns the rows β of `table` into ln(β / g).
pub(crate) fn tabulate(
    cells: &Cells,
    prior: &ValuePrior,
    observation: &Observation,
    classes: usize,
    table: &mut [Lanes],
) -> Tabulated {
    let width = classes.div_ceil(crate::lanes::LANES);
    let blocks = map_records(
        table,
        cells.levels * width,
        |items, table| dispatch!(Level::new(), simd => tabulate_block(simd, cells, prior, observation, items, table)),
    );
    let by_class = |side: usize| total(blocks.iter().map(|(sums, _)| &sums[side][..]), classes);
    Tabulated {
        log_unrated: by_class(0),
        log_terms: by_class(1).iter().chain(blocks.iter().map(|(_, log_seen)| log_seen)).sum(),
    }
}

#[simd]
fn tabulate_block<S: Simd>(
    simd: S,
    cells: &Cells,
    prior: &ValuePrior,
    observation: &Observation,
    items: Range<usize>,
    table: &mut [Lanes],
) -> ([Vec<Lanes>; 2], f64) {
    let (levels, odds) = (cells.levels, observation.odds());
    let width = table.len() / (items.len() * levels);
    let [mut log_unrated, mut log_prior] = [(); 2].map(|()| vec![Lanes::default(); width]);
    let (mut counts, mut log_seen) = (vec![Lanes::default(); levels], 0.0);
    for (item, rows) in items.zip(table.chunks_exact_mut(levels * width)) {
        let odds = odds(item);
        for (&rated, odds) in cells.profiles.counts(item).iter().zip(odds) {
            if rated > 0 && odds > 0.0 {
                log_seen += f64::from(rated) * (odds / (1.0 + odds)).ln();
            }
        }
        let chances = Chances::of(odds);
        for column in 0..width {
            let (mut seen, mut missed) = (f32x16::splat(simd, 0.0), f32x16::splat(simd, 0.0));
            for level in 0..levels {
                let share = rows[level * width + column].get(simd) * chances.missed[level];
                missed += share;
                seen = share.mul_add(chances.odds[level], seen);
            }
            // ln g = −ln(1 + x) for the odds x of being rated. They are often too small to survive
            // the addition, so what it rounds away is put back.
            let x = seen / missed;
            let inverse = x + 1.0;
            let log_g = ((inverse - 1.0) - x) / inverse - ln(inverse);
            log_unrated[column].add(log_g);
            prior.counts(simd, item, column, &mut counts);
            let mut penalty = f32x16::splat(simd, 0.0);
            for (level, count) in counts.iter().enumerate() {
                let (cell, count) = (&mut rows[level * width + column], count.get(simd));
                penalty = ln(cell.get(simd) * prior.total_count() / count).mul_add(count, penalty);
                cell.set(ln(cell.get(simd)) - log_g);
            }
            log_prior[column].add(penalty);
        }
    }
    ([log_unrated, log_prior], log_seen)
}
