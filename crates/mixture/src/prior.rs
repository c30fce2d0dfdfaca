//! The Dirichlet prior on the rating probabilities β (equation 2).
//!
//! A prior centred on the uniform distribution drags small classes to the middle of the scale. This
//! one is centred on A_vd B_vk / μ_vd, normalised over v: the profile A of the item times the profile B
//! of the class, with the selection taken out.

use crate::Priors;
use crate::cells::Cells;
use crate::lanes::{Lanes, sum_rows};
use crate::missing::Observation;
use absentia_numeric::parallel::map_blocks;
use absentia_ratings::Scale;
use fearless_simd::{Level, dispatch, f32x16, prelude::*};
use fearless_simd_macros::simd;
use std::ops::Range;

/// Stands in for a count of zero, so that every probability has a logarithm.
const LEAST_COUNT: f32 = 1e-12;

pub(crate) struct ValuePrior {
    pub value_count: f32,
    pub centred_count: f32,
    /// A_vd / μ_vd, by cell.
    pub item_profiles: Vec<f32>,
    /// B_vk, one row per level.
    pub class_profiles: Vec<Lanes>,
    levels: usize,
    width: usize,
}

/// A_vd / μ_vd, by cell.
pub(crate) fn item_profiles(cells: &Cells, observation: &Observation) -> Vec<f32> {
    let (levels, odds) = (cells.levels, observation.odds());
    let (mut item_profiles, mut shares) = (Vec::with_capacity(cells.items * levels), vec![0.0; levels]);
    for item in 0..cells.items {
        let inverse = odds(item).map(|odds| if odds > 0.0 { 1.0 + 1.0 / odds } else { 1.0 });
        cells.profiles.unselected(Some(item), &inverse, &mut shares);
        item_profiles.extend(shares.iter().map(|&share| share as f32));
    }
    item_profiles
}

impl ValuePrior {
    /// The prior with all classes alike.
    pub fn new(cells: &Cells, priors: &Priors, observation: &Observation, width: usize) -> Self {
        let levels = cells.levels;
        Self {
            value_count: (priors.value_count as f32).max(LEAST_COUNT),
            centred_count: priors.centred_count as f32,
            item_profiles: item_profiles(cells, observation),
            class_profiles: vec![Lanes::all(1.0); levels * width],
            levels,
            width,
        }
    }

    /// The sum over the levels of [`counts`](Self::counts).
    pub fn total_count(&self) -> f32 {
        self.levels as f32 * self.value_count + self.centred_count
    }

    /// Writes the imaginary ratings of each level of `item`, for the classes of one `column` of lanes.
    #[inline(always)]
    pub fn counts<S: Simd>(&self, simd: S, item: usize, column: usize, counts: &mut [Lanes]) {
        let total = self.product(simd, &self.item_profiles[item * self.levels..], column, counts);
        let scale = f32x16::splat(simd, self.centred_count) / total;
        for count in counts {
            count.set(count.get(simd).mul_add(scale, self.value_count));
        }
    }

    /// Writes an item's `profile` times the classes' profiles, and returns the sum over the levels.
    #[inline(always)]
    fn product<S: Simd>(&self, simd: S, profile: &[f32], column: usize, products: &mut [Lanes]) -> f32x16<S> {
        let mut total = f32x16::splat(simd, 0.0);
        for (level, (product, &share)) in products.iter_mut().zip(profile).enumerate() {
            product.set(self.class_profiles[level * self.width + column].get(simd) * share);
            total += product.get(simd);
        }
        total
    }

    /// One sweep of proportional fitting: moves each class's profile so that it accounts for the
    /// levels that the class's members gave, given which items they rated.
    pub fn recentre(&mut self, cells: &Cells, memberships: &[Lanes]) {
        let block = (cells.items / 32).clamp(16, 1024);
        let blocks = map_blocks(
            cells.items,
            block,
            |items| dispatch!(Level::new(), simd => tally(simd, self, cells, memberships, items)),
        );
        for (at, profile) in self.class_profiles.iter_mut().enumerate() {
            for (lane, profile) in profile.0.iter_mut().enumerate() {
                let sum = |side: usize| blocks.iter().map(|block| block[side][at].0[lane]).sum::<f32>();
                // One imaginary rating holds the profile of a small class near the overall one.
                *profile = ((*profile * sum(0) + *profile) / (sum(1) + *profile)).clamp(1e-4, 1e4);
            }
        }
    }
}

/// The observed and the fitted number of ratings of `items`, by level and class.
#[simd]
fn tally<S: Simd>(
    simd: S,
    prior: &ValuePrior,
    cells: &Cells,
    memberships: &[Lanes],
    items: Range<usize>,
) -> [Vec<Lanes>; 2] {
    let (levels, width) = (prior.levels, prior.width);
    let [mut observed, mut fitted, mut counts] = [(); 3].map(|()| vec![Lanes::default(); levels * width]);
    let (mut products, mut shares) = (vec![Lanes::default(); levels], vec![0.0; levels]);
    let mut profile = vec![0.0; levels];
    for item in items {
        cells.profiles.unselected(Some(item), &[1.0; Scale::MAX_LEVELS], &mut shares);
        for (level, counts) in counts.chunks_exact_mut(width).enumerate() {
            sum_rows(simd, memberships, cells.raters(item, level), counts);
            profile[level] = shares[level] as f32;
        }
        for column in 0..width {
            let mut rated = f32x16::splat(simd, 0.0);
            for level in 0..levels {
                let count = counts[level * width + column].get(simd);
                observed[level * width + column].add(count);
                rated += count;
            }
            let scale = rated / prior.product(simd, &profile, column, &mut products);
            for (level, product) in products.iter().enumerate() {
                fitted[level * width + column].add(product.get(simd) * scale);
            }
        }
    }
    [observed, fitted]
}
