//! Each item's nearest neighbours, by who chose both.
//!
//! Item i supports item j by sᵢⱼ = Σᵤ Rᵤᵢ Rᵤⱼ / (dᵤ^α dᵢ^½ dⱼ^β). One row of s is summed at a time and only its
//! largest entries are kept, so there is never a table of items by items.

use super::edges::{Edges, damped};
use absentia_numeric::select::largest_in_order;
use absentia_numeric::{Cancelled, packed, parallel};
use absentia_ratings::{Control, Row};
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
const WORK_PER_RATING: usize = 50;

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

impl Neighbours {
    pub fn fit(edges: &Edges<'_>, control: &Control) -> Result<Self, Cancelled> {
        let (by_user, by_item, weighting) = (edges.log.by_user(), edges.log.by_item(), edges.weighting);
        let (items, allowed) = (by_item.rows(), WORK.max(WORK_PER_RATING * edges.log.len() / by_item.rows()));
        let user_scales = damped(&edges.user_degrees, USER_DAMPING);
        let item_scales = damped(&edges.item_degrees, ITEM_DAMPING);
        let block = |block: std::ops::Range<usize>| {
            let (mut sums, mut touched) = (vec![0.0f32; items], vec![0u32; items + 1]);
            let (mut scores, mut part) = (Vec::new(), Self::default());
            for item in block {
                control.check()?;
                let users = by_item.row(item);
                let work: usize = users.indices.iter().map(|&user| by_user.span(user as usize).len()).sum();
                let (step, mut count) = (work.div_ceil(allowed).max(1), 0);
                for (user, value) in users.iter().step_by(step) {
                    let share = weighting.edge(value) * user_scales[user as usize];
                    for (other, value) in by_user.row(user as usize).iter() {
                        let sum = &mut sums[other as usize];
                        touched[count] = other;
                        count += usize::from(*sum == 0.0);
                        *sum += share * weighting.edge(value);
                    }
                }
                sums[item] = 0.0;
                scores.clear();
                let score = |&other: &u32| std::mem::take(&mut sums[other as usize]) * item_scales[other as usize];
                scores.extend(touched[..count].iter().map(score));
                let sampled = users.len().div_ceil(step) as f32 / users.len() as f32;
                let own = (sampled * edges.item_degrees[item].sqrt()).recip();
                for (score, at) in largest_in_order(&scores, NEIGHBOURS) {
                    part.items.push(touched[at as usize]);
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
    pub fn of(&self, item: u32, most: usize) -> impl ExactSizeIterator<Item = (u32, f32)> + Clone {
        let start = item.checked_sub(1).map_or(0, |before| self.ends[before as usize] as usize);
        let span = start..(start + most).min(self.ends[item as usize] as usize);
        Row { indices: &self.items[span.clone()], values: &self.weights[span] }.iter()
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
            for ((other, weight), largest) in neighbours.of(item, 90).zip(row) {
                assert!((weight - exact(item, other)).abs() < 1e-5 && (weight - largest).abs() < 1e-5);
            }
        }
    }
}
