//! Items that go together, and the reasons for a recommendation.

use super::Ranker;
use super::edges::Weighting;
use super::graph::column;
use super::neighbours::{ITEM_DAMPING, NEIGHBOURS};
use absentia_ratings::{Ratings, Row};

impl Ranker {
    /// The cosine of two items' spectral rows.
    fn cosine(&self, a: u32, b: u32) -> f32 {
        let [first, second] = [a, b].map(|item| self.graph.spectrum.row(item).as_flattened());
        let steps: i32 = first.iter().zip(second).map(|(&x, &y)| i32::from(x) * i32::from(y)).sum();
        let unit = |item| self.graph.item(item)[column::STEP] * self.graph.item(item)[column::INVERSE_LENGTHS];
        steps as f32 * (unit(a) * unit(b))
    }

    /// The neighbours of `item`, with a similarity that is the same both ways: their normalised co-occurrence,
    /// discounted as far as they belong to different communities.
    pub fn similar(&self, item: u32) -> Vec<(f32, u32)> {
        let similarity = |(other, weight): (u32, f32)| {
            let symmetric = weight * self.graph.item(other)[column::SCALE].powf(1.0 - 2.0 * ITEM_DAMPING);
            (symmetric * (1.0 + self.cosine(item, other)) / 2.0, other)
        };
        self.graph.neighbours.of(item, NEIGHBOURS).iter().map(similarity).collect()
    }

    /// For each of `items`, the item of `history` that gives it the most support as a neighbour. Where none does,
    /// it is the liked one with the closest spectral row.
    pub fn reasons(&self, log: &Ratings, history: Row<'_>, items: &[u32]) -> Vec<Option<u32>> {
        let weighting = Weighting::new(log.scale());
        let liked = history.iter().map(|(own, value)| (own, weighting.vote(value))).filter(|&(_, vote)| vote > 0.0);
        let mut strongest: std::collections::BTreeMap<u32, (f32, Option<u32>)> =
            items.iter().map(|&item| (item, (0.0, None))).collect();
        for (own, vote) in liked.clone() {
            for (other, weight) in self.graph.neighbours.of(own, NEIGHBOURS).iter() {
                if let Some(best) = strongest.get_mut(&other).filter(|best| vote * weight > best.0) {
                    *best = (vote * weight, Some(own));
                }
            }
        }
        let closest = |item: u32| {
            let others =
                liked.clone().filter(|&(own, _)| own != item).map(|(own, vote)| (vote * self.cosine(own, item), own));
            others.filter(|&(support, _)| support > 0.0).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, own)| own)
        };
        let known = |item: &&u32| (**item as usize) < log.items().len();
        items.iter().map(|item| strongest[item].1.or_else(|| closest(*Some(item).filter(known)?))).collect()
    }
}
