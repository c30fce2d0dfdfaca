//! Each item's most similar items, found one item at a time so that no items × items table exists.

use super::baseline::Baseline;
use absentia_numeric::random::uniform_at;
use absentia_ratings::{Ratings, Row};
use fearless_simd::{Level, dispatch, f32x4, prelude::*};
use fearless_simd_macros::simd;
use std::sync::{Mutex, PoisonError};

/// Over the users who rated both items, with centred ratings a and b: Σ ab, Σ a², Σ b² and their number.
type Sums = [f32; 4];

/// An item and its similarity.
pub(super) type Neighbour = (u32, f32);

/// The work grows with the square of a user's ratings, so a sample of this many stands for more.
const MAX_PER_USER: f64 = 10_000.0;

/// The search for neighbours.
pub(super) struct Search {
    pub log: Ratings,
    /// The ratings less their baselines, in units of the scale's span and in the order of `by_user`.
    centred: Vec<f32>,
    /// The same in the order of `by_item`.
    centred_by_item: Vec<f32>,
    shrinkage: f32,
    most: usize,
    /// Cleared sums for every item, as many sets as have been in use at once.
    spare: Mutex<Vec<Vec<Sums>>>,
}

/// The cosine of the centred ratings, times n / (n + `shrinkage`) for n users in common.
#[inline(always)]
fn similarity([product, own, other, common]: Sums, shrinkage: f32) -> f32 {
    // Residuals that are only rounding errors give no similarity.
    const LEAST_NORM: f32 = 1e-9;
    product * common / ((own * other).sqrt() * (common + shrinkage)).max(LEAST_NORM)
}

impl Search {
    /// Prepares to find the `most` items of highest positive similarity to each item.
    pub fn new(baseline: &Baseline, shrinkage: f32, most: usize, seed: u64) -> Self {
        let (whole, scale) = (baseline.log().by_user(), baseline.log().scale());
        let mut log = baseline.log().clone();
        if whole.iter().any(|row| row.len() as f64 > MAX_PER_USER) {
            let kept = |user: u32| MAX_PER_USER / whole.row(user as usize).len() as f64;
            log = log.filter(|at, rating| uniform_at(!seed, at as u64) < kept(rating.user));
        }
        let unit = (scale.max() - scale.min()).max(1e-30) as f32;
        let mut centred = Vec::with_capacity(log.len());
        for (row, whole) in log.by_user().iter().zip(whole.iter()) {
            centred.extend(
                baseline
                    .residuals(row, baseline.level(whole))
                    .map(|residual| residual / unit),
            );
        }
        let (centred_by_item, _) = rayon::join(
            || log.by_user().transpose_entries(&centred),
            || log.by_item(),
        );
        Self {
            log,
            centred,
            centred_by_item,
            shrinkage,
            most,
            spare: Mutex::default(),
        }
    }

    /// A user's centred ratings.
    #[inline]
    pub fn ratings(&self, user: u32) -> Row<'_> {
        let span = self.log.by_user().span(user as usize);
        Row {
            indices: &self.log.by_user().indices()[span.clone()],
            values: &self.centred[span],
        }
    }

    /// The users who rated `item`, with their centred ratings of it.
    pub fn raters(&self, item: usize) -> Vec<(u32, f32)> {
        let by_item = self.log.by_item();
        Row {
            values: &self.centred_by_item[by_item.span(item)],
            ..by_item.row(item)
        }
        .iter()
        .collect()
    }

    /// The neighbours of `item` in the eyes of these `raters`, in the order of their indices.
    pub fn neighbours(&self, item: usize, raters: &[(u32, f32)]) -> Vec<Neighbour> {
        let spare = || self.spare.lock().unwrap_or_else(PoisonError::into_inner);
        let sums = spare().pop();
        let mut sums = sums.unwrap_or_else(|| vec![[0.0; 4]; self.log.items().len()]);
        let pairs = dispatch!(Level::new(), simd => accumulate(simd, self, raters, &mut sums));
        sums[item] = [0.0; 4];
        let mut best = Best {
            most: self.most,
            floor: 0.0,
            kept: Vec::with_capacity(pairs.min(2 * self.most)),
        };
        if pairs >= sums.len() / 4 {
            dispatch!(Level::new(), simd => sweep(simd, &mut sums, self.shrinkage, &mut best));
        } else {
            for &other in raters
                .iter()
                .flat_map(|&(user, _)| self.ratings(user).indices)
            {
                best.offer(
                    other,
                    similarity(std::mem::take(&mut sums[other as usize]), self.shrinkage),
                );
            }
        }
        spare().push(sums);
        best.trim();
        best.kept.sort_unstable_by_key(|&(item, _)| item);
        best.kept
    }
}

/// Adds every rating by the `raters` to the sums of its item, and returns how many there were.
#[simd]
fn accumulate<S: Simd>(
    simd: S,
    search: &Search,
    raters: &[(u32, f32)],
    sums: &mut [Sums],
) -> usize {
    let vector = |lanes: [f32; 4]| f32x4::load_array(simd, lanes);
    let mut pairs = 0;
    for &(user, a) in raters {
        let row = search.ratings(user);
        let (linear, constant) = (vector([a, 0.0, 0.0, 0.0]), vector([0.0, a * a, 0.0, 1.0]));
        for (item, b) in row.iter() {
            let (sums, b) = (&mut sums[item as usize], f32x4::splat(simd, b));
            let terms = b
                .mul_add(vector([0.0, 0.0, 1.0, 0.0]), linear)
                .mul_add(b, constant);
            (vector(*sums) + terms).store_array(sums);
        }
        pairs += row.len();
    }
    pairs
}

/// Offers every item to `best`, and clears the sums.
#[simd]
fn sweep<S: Simd>(_: S, sums: &mut [Sums], shrinkage: f32, best: &mut Best) {
    const RUN: usize = 256;
    let mut similarities = [0.0; RUN];
    for (run, sums) in sums.chunks_mut(RUN).enumerate() {
        for (out, &sums) in similarities.iter_mut().zip(&*sums) {
            *out = similarity(sums, shrinkage);
        }
        for (at, &similarity) in similarities[..sums.len()].iter().enumerate() {
            best.offer((run * RUN + at) as u32, similarity);
        }
        sums.fill([0.0; 4]);
    }
}

/// The best neighbours so far, and up to as many again that are yet to be trimmed.
struct Best {
    most: usize,
    floor: f32,
    kept: Vec<Neighbour>,
}

impl Best {
    #[inline(always)]
    fn offer(&mut self, item: u32, similarity: f32) {
        if similarity > self.floor {
            self.kept.push((item, similarity));
            if self.kept.len() >= 2 * self.most {
                self.trim();
            }
        }
    }

    fn trim(&mut self) {
        if self.kept.len() > self.most {
            // Positive floats sort as their bits do.
            let rank = |&(item, similarity): &Neighbour| {
                u64::from(!similarity.to_bits()) << 32 | u64::from(item)
            };
            self.floor = self
                .kept
                .select_nth_unstable_by_key(self.most - 1, rank)
                .1
                .1;
            self.kept.truncate(self.most);
        }
    }
}
