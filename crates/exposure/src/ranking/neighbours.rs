//! Each item's nearest neighbours, by who chose both.
//!
//! Item i supports item j by sᵢⱼ = Σᵤ Rᵤᵢ Rᵤⱼ / (dᵤ^α dᵢ^½ dⱼ^β). One row of s is summed at a time and only its
//! largest entries are kept, so there is never a table of items by items.

use super::edges::{Edges, Weighting, damped, prefetch_row};
use absentia_numeric::select::largest_in_order;
use absentia_numeric::{Cancelled, packed, parallel};
use absentia_ratings::{Control, Row};
use fearless_simd::{Level, dispatch, prelude::*};
use fearless_simd_macros::simd;
use serde::{Deserialize, Serialize};

/// α: a busy user says less about any two of their items.
const USER_DAMPING: f32 = 0.5;
/// β: a little under the ½ of a cosine, which would favour items that only one or two people chose.
pub(super) const ITEM_DAMPING: f32 = 0.35;
/// The neighbours of an item.
pub(super) const NEIGHBOURS: usize = 64;
/// A popular item's row is summed over a sample of its users. They have about this many ratings in all, or
/// this many for each rating of the average item, whichever is more.
const WORK: usize = 20_000;
const WORK_PER_RATING: usize = 25;

/// The neighbours of every item, strongest first.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Neighbours {
    /// Where each item's neighbours end.
    #[serde(with = "packed")]
    ends: Vec<u32>,
    #[serde(with = "packed")]
    items: Vec<u32>,
    #[serde(with = "packed")]
    weights: Vec<f32>,
}

/// Room for one row of s.
struct RowOfSums {
    /// By item; all zero between rows.
    sums: Vec<f32>,
    /// The items that the row reaches, and their scores.
    items: Vec<u32>,
    scores: Vec<f32>,
}

/// The users whose ratings are fetched from memory while those of another are summed.
const LOOK_AHEAD: usize = 4;

/// Sums the row of `item` over some of its `users`, each of whom has a share and their ratings.
#[simd]
fn sum_row<S: Simd>(
    simd: S,
    row: &mut RowOfSums,
    item: usize,
    users: &[(f32, Row<'_>)],
    weighting: Weighting,
    item_scales: &[f32],
) {
    let (sums, items, mut count) = (&mut row.sums[..], &mut row.items[..], 0);
    // Where much of the catalogue is reached, it is quicker to read all of it than to keep track.
    let is_dense = 2 * users.iter().map(|(_, ratings)| ratings.len()).sum::<usize>() > sums.len();
    for (at, &(share, ratings)) in users.iter().enumerate() {
        if let Some(&(_, ahead)) = users.get(at + LOOK_AHEAD) {
            prefetch_row(simd, ahead);
        }
        if is_dense {
            ratings.iter().for_each(|(other, value)| sums[other as usize] += share * weighting.edge(value));
        } else {
            for (other, value) in ratings.iter() {
                let sum = &mut sums[other as usize];
                items[count] = other;
                count += usize::from(*sum == 0.0);
                *sum += share * weighting.edge(value);
            }
        }
    }
    sums[item] = 0.0;
    row.scores.resize(if is_dense { sums.len() } else { count }, 0.0);
    if is_dense {
        for (at, (((score, sum), scale), other)) in
            row.scores.iter_mut().zip(sums).zip(item_scales).zip(items).enumerate()
        {
            (*score, *other) = (std::mem::take(sum) * scale, at as u32);
        }
    } else {
        for (score, &other) in row.scores.iter_mut().zip(&*items) {
            *score = std::mem::take(&mut sums[other as usize]) * item_scales[other as usize];
        }
    }
}

impl Neighbours {
    pub fn fit(edges: &Edges<'_>, control: &Control) -> Result<Self, Cancelled> {
        let (by_item, user_scales) = (edges.log.by_item(), damped(&edges.user_degrees, USER_DAMPING));
        let (items, item_scales) = (by_item.rows(), damped(&edges.item_degrees, ITEM_DAMPING));
        let allowed = WORK.max(WORK_PER_RATING * edges.log.len() / items);
        let block = |block: std::ops::Range<usize>| {
            let mut row = RowOfSums { sums: vec![0.0; items], items: vec![0; items + 1], scores: Vec::new() };
            let (mut part, mut sample) = (Self::default(), Vec::new());
            for item in block {
                control.check()?;
                let (users, by_user) = (by_item.row(item), edges.log.by_user());
                let work: usize = users.indices.iter().map(|&user| by_user.span(user as usize).len()).sum();
                let share = |(user, value): (u32, f32)| {
                    (edges.weighting.edge(value) * user_scales[user as usize], by_user.row(user as usize))
                };
                sample.clear();
                sample.extend(users.iter().step_by(work.div_ceil(allowed).max(1)).map(share));
                dispatch!(Level::new(), simd => sum_row(simd, &mut row, item, &sample, edges.weighting, &item_scales));
                let own = users.len() as f32 / (sample.len() as f32 * edges.item_degrees[item].sqrt());
                for (score, at) in largest_in_order(&row.scores, NEIGHBOURS) {
                    part.items.push(row.items[at as usize]);
                    part.weights.push(score * own);
                }
                part.ends.push(part.items.len() as u32);
            }
            Ok(part)
        };
        let mut all = Self::default();
        for part in parallel::map_blocks(items, items.div_ceil(128), block) {
            let (part, start) = (part?, all.items.len() as u32);
            all.ends.extend(part.ends.iter().map(|end| start + end));
            all.items.extend(part.items);
            all.weights.extend(part.weights);
        }
        Ok(all)
    }

    /// Up to `most` neighbours of `item`, strongest first, with their weights.
    #[inline(always)]
    pub fn of(&self, item: u32, most: usize) -> Row<'_> {
        let start = item.checked_sub(1).map_or(0, |before| self.ends[before as usize] as usize);
        let span = start..(start + most).min(self.ends[item as usize] as usize);
        Row { indices: &self.items[span.clone()], values: &self.weights[span] }
    }

    pub fn is_sound(&self, items: usize) -> bool {
        self.ends.len() == items
            && self.ends.is_sorted()
            && self.ends.last().is_some_and(|&end| [self.items.len(), self.weights.len()] == [end as usize; 2])
            && self.items.iter().fold(true, |inside, &item| inside & ((item as usize) < items))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use absentia_numeric::random::uniform_at;
    use absentia_ratings::Ratings;

    #[test]
    fn keeps_the_largest_entries_of_the_dense_product() {
        let cells = (0..60 * 90).filter(|&cell| uniform_at(0, cell) < 0.2);
        let log = Ratings::from_triples(cells.map(|cell| (cell / 90, cell % 90, (cell % 7 % 5) as f64))).unwrap();
        let edges = Edges::new(&log);
        let neighbours = Neighbours::fit(&edges, &Control::default()).unwrap();
        let edge = |user, item| log.by_user().row(user).get(item).map_or(0.0, |value| edges.weighting.edge(value));
        let exact = |i: u32, j: u32| {
            let both = (0..60).map(|user| edge(user, i) * edge(user, j) / edges.user_degrees[user].powf(USER_DAMPING));
            both.sum::<f32>()
                / edges.item_degrees[i as usize].sqrt()
                / edges.item_degrees[j as usize].powf(ITEM_DAMPING)
        };
        for item in 0..90 {
            let mut row: Vec<f32> = (0..90).filter(|&other| other != item).map(|other| exact(item, other)).collect();
            row.sort_by(|a, b| b.total_cmp(a));
            assert_eq!(neighbours.of(item, 90).len(), row.partition_point(|&weight| weight > 0.0).min(NEIGHBOURS));
            for ((other, weight), largest) in neighbours.of(item, 90).iter().zip(row) {
                assert!((weight - exact(item, other)).abs() < 1e-5 && (weight - largest).abs() < 1e-5);
            }
        }
    }
}
