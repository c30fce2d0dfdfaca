//! Each item's most similar items, found one item at a time so that no items × items table exists.

use super::baseline::Baseline;
use absentia_numeric::lanes::LANES;
use absentia_numeric::parallel;
use absentia_numeric::random::uniform_at;
use absentia_numeric::select::largest;
use absentia_ratings::{Ratings, Row};
use fearless_simd::{Level, dispatch, f32x4, f32x16, prelude::*, u32x16};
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
    /// As many as have been in use at once.
    spare: Mutex<Vec<Scratch>>,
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
            centred.extend(baseline.residuals(row, baseline.level(whole)).map(|residual| residual / unit));
        }
        let (centred_by_item, _) = parallel::join(|| log.by_user().transpose_entries(&centred), || log.by_item());
        Self { log, centred, centred_by_item, shrinkage, most, spare: Mutex::default() }
    }

    /// A user's centred ratings.
    #[inline]
    pub fn ratings(&self, user: u32) -> Row<'_> {
        let span = self.log.by_user().span(user as usize);
        Row { indices: &self.log.by_user().indices()[span.clone()], values: &self.centred[span] }
    }

    /// The users who rated `item`, with their centred ratings of it.
    pub fn raters(&self, item: usize) -> Vec<(u32, f32)> {
        let by_item = self.log.by_item();
        Row { values: &self.centred_by_item[by_item.span(item)], ..by_item.row(item) }.iter().collect()
    }

    /// The neighbours of `item` in the eyes of these `raters`, in the order of their indices.
    pub fn neighbours(&self, item: usize, raters: &[(u32, f32)]) -> Vec<Neighbour> {
        let spare = || self.spare.lock().unwrap_or_else(PoisonError::into_inner);
        let scratch = spare().pop();
        let mut scratch = scratch.unwrap_or_else(|| Scratch::new(self.log.items().len()));
        let neighbours = dispatch!(Level::new(), simd => find(simd, self, item, raters, &mut scratch));
        spare().push(scratch);
        neighbours
    }
}

/// The memory of one search, with room for every item and a whole number of vectors.
struct Scratch {
    /// All zero between searches.
    sums: Vec<Sums>,
    /// The items of positive similarity, and their similarities.
    items: Vec<u32>,
    similarities: Vec<f32>,
}

impl Scratch {
    fn new(items: usize) -> Self {
        let room = items.next_multiple_of(LANES) + LANES;
        Self { sums: vec![[0.0; 4]; room - LANES], items: vec![0; room], similarities: vec![0.0; room] }
    }
}

#[simd]
fn find<S: Simd>(
    simd: S,
    search: &Search,
    item: usize,
    raters: &[(u32, f32)],
    scratch: &mut Scratch,
) -> Vec<Neighbour> {
    let Scratch { sums, items, similarities } = scratch;
    let pairs = accumulate(simd, search, raters, sums);
    sums[item] = [0.0; 4];
    // With few pairs it is quicker to visit their items again than to sweep the catalogue.
    let (sweeps, mut found) = (pairs >= sums.len() / 8, 0);
    if sweeps {
        for (run, sums) in sums.as_chunks_mut::<LANES>().0.iter_mut().enumerate() {
            let similarity = f32x16::from_fn(simd, |lane| similarity(sums[lane], search.shrinkage));
            *sums = [[0.0; 4]; LANES];
            let (positive, indices) =
                (similarity.simd_gt(0.0), u32x16::from_fn(simd, |lane| (run * LANES + lane) as u32));
            similarity.compress(positive).store_slice(&mut similarities[found..][..LANES]);
            indices.compress(positive).store_slice(&mut items[found..][..LANES]);
            found += positive.to_bitmask().count_ones() as usize;
        }
    } else {
        for &(user, _) in raters {
            for &other in search.ratings(user).indices {
                items[found] = other;
                similarities[found] = similarity(std::mem::take(&mut sums[other as usize]), search.shrinkage);
                found += usize::from(similarities[found] > 0.0);
            }
        }
    }
    let best = largest(&similarities[..found], search.most, 0.0);
    let mut best: Vec<Neighbour> = best.iter().map(|&(similarity, at)| (items[at as usize], similarity)).collect();
    if !sweeps {
        best.sort_unstable_by_key(|&(item, _)| item);
    }
    best
}

/// Adds every rating by the `raters` to the sums of its item, and returns how many there were.
#[simd]
fn accumulate<S: Simd>(simd: S, search: &Search, raters: &[(u32, f32)], sums: &mut [Sums]) -> usize {
    let vector = |lanes: [f32; 4]| f32x4::load_array(simd, lanes);
    let mut pairs = 0;
    for raters in raters.chunks(16) {
        // Touching several users' rows at once lets their trips to memory overlap.
        let mut touched = 0;
        for &(user, _) in raters {
            let row = search.ratings(user);
            for line in 0..4 {
                let at = (line * LANES).min(row.len() - 1);
                touched ^= row.indices[at] ^ row.values[at].to_bits();
            }
        }
        std::hint::black_box(touched);
        for &(user, a) in raters {
            let row = search.ratings(user);
            let (linear, constant) = (vector([a, 0.0, 0.0, 0.0]), vector([0.0, a * a, 0.0, 1.0]));
            for (item, b) in row.iter() {
                let (sums, b) = (&mut sums[item as usize], f32x4::splat(simd, b));
                let terms = b.mul_add(vector([0.0, 0.0, 1.0, 0.0]), linear).mul_add(b, constant);
                (vector(*sums) + terms).store_array(sums);
            }
            pairs += row.len();
        }
    }
    pairs
}
