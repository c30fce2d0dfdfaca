//! Measures of one list. Tied scores earn their expected value over all orders of the tie.

use absentia_ratings::Scale;

/// What MAE is divided by to give NMAE: the expected error when prediction and truth are both uniform
/// on the scale, which is 1.6 for five stars (Marlin et al., section 6).
pub fn nmae_normaliser(scale: &Scale) -> f64 {
    if scale.is_continuous() {
        return (scale.max() - scale.min()) / 3.0;
    }
    let levels = scale.levels();
    levels.iter().flat_map(|a| levels.iter().map(move |b| (a - b).abs())).sum::<f64>() / levels.len().pow(2) as f64
}

/// The gain of a rating in NDCG, 2ˣ − 1. A scale that reaches outside 0 to 10 is first mapped onto 0
/// to 5, so that gains are neither negative nor astronomical.
pub fn gain(scale: &Scale, rating: f64) -> f64 {
    let (low, high) = (scale.min(), scale.max());
    let usual = low >= 0.0 && high <= 10.0;
    let x = if usual { rating } else { 5.0 * (rating - low) / (high - low).max(f64::MIN_POSITIVE) };
    x.clamp(0.0, 10.0).exp2() - 1.0
}

/// The weight in DCG of the item at this `rank`, from zero.
pub fn discount(rank: usize) -> f64 {
    1.0 / (rank as f64 + 2.0).log2()
}

/// NDCG@`length` of one user's (score, gain) pairs, which are reordered. `None` if nothing has any gain.
pub fn ndcg(items: &mut [(f64, f64)], length: usize) -> Option<f64> {
    let discount = |rank: usize| {
        if rank < length { discount(rank) } else { 0.0 }
    };
    items.sort_by(|a, b| b.1.total_cmp(&a.1));
    let ideal: f64 = items.iter().enumerate().map(|(rank, item)| item.1 * discount(rank)).sum();
    items.sort_by(|a, b| b.0.total_cmp(&a.0));
    let (mut earned, mut rank) = (0.0, 0);
    for tie in items.chunk_by(|a, b| a.0 == b.0) {
        let gain = tie.iter().map(|item| item.1).sum::<f64>() / tie.len() as f64;
        earned += gain * (rank..rank + tie.len()).map(discount).sum::<f64>();
        rank += tie.len();
    }
    (ideal > 0.0).then(|| earned / ideal)
}

/// Where a top-N list ends.
#[derive(Debug, Clone, PartialEq)]
pub struct Cutoff {
    /// The scores on the list, falling.
    best: Vec<f32>,
    score: f32,
    tied_share: f64,
}

impl Cutoff {
    /// The end of the best `top` of `scores`. Minus infinity marks an item that cannot be listed.
    pub fn of(scores: &[f32], top: usize) -> Self {
        let mut best: Vec<f32> = Vec::new();
        let mut score = if top == 0 { f32::INFINITY } else { f32::NEG_INFINITY };
        for &next in scores {
            if next > score {
                best.insert(best.partition_point(|&kept| kept >= next), next);
                best.truncate(top);
                score = best.get(top - 1).copied().unwrap_or(score);
            }
        }
        let above = best.partition_point(|&kept| kept > score);
        let tied = scores.iter().filter(|&&other| other == score).count();
        Self { score, tied_share: (best.len() - above) as f64 / tied.max(1) as f64, best }
    }

    /// The chance that an item with this score is on the list.
    #[inline]
    pub fn chance(&self, score: f32) -> f64 {
        if score == self.score { self.tied_share } else { f64::from(score > self.score) }
    }

    /// The expected [`discount`] of an item with this score; zero off the list.
    pub fn discount(&self, score: f32) -> f64 {
        let ranks = self.best.partition_point(|&kept| kept > score)..self.best.partition_point(|&kept| kept >= score);
        self.chance(score) * ranks.clone().map(discount).sum::<f64>() / ranks.len().max(1) as f64
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    /// Every order of `0..n` in which `scores` never rise.
    fn orders(scores: &[f32], done: Vec<usize>) -> Vec<Vec<usize>> {
        let left: Vec<usize> = (0..scores.len()).filter(|item| !done.contains(item)).collect();
        let Some(top) = left.iter().map(|&item| scores[item]).reduce(f32::max) else {
            return vec![done];
        };
        left.iter()
            .filter(|&&item| scores[item] == top)
            .flat_map(|&item| orders(scores, [&done[..], &[item]].concat()))
            .collect()
    }

    #[test]
    fn five_stars_are_normalised_by_1_6() {
        let stars = Scale::of(&[1.0, 2.0, 5.0]).unwrap();
        assert_eq!((nmae_normaliser(&stars), gain(&stars, 3.0)), (1.6, 7.0));
        assert_eq!(gain(&Scale::of(&[-1.0, 1.0]).unwrap(), -1.0), 0.0);
    }

    #[test]
    fn a_user_with_no_list_scores_zero() {
        assert_eq!(Cutoff::of(&[f32::NEG_INFINITY; 3], 2).chance(f32::NEG_INFINITY), 0.0);
    }

    proptest! {
        #[test]
        fn ties_earn_the_mean_over_all_orders(items in prop::collection::vec((0..3u8, 1..6u8), 1..6), top in 1..7usize) {
            let scores: Vec<f32> = items.iter().map(|item| item.0.into()).collect();
            let gains: Vec<f32> = items.iter().map(|item| item.1.into()).collect();
            let dcg = |order: &Vec<usize>| -> f64 {
                order.iter().take(top).zip(1..).map(|(&item, l)| f64::from(gains[item]) / f64::from(1 + l).log2()).sum()
            };
            let all = orders(&scores, Vec::new());
            let expected = all.iter().map(dcg).sum::<f64>() / all.len() as f64 / dcg(&orders(&gains, Vec::new())[0]);
            let mut pairs: Vec<(f64, f64)> = items.iter().map(|item| (item.0.into(), item.1.into())).collect();
            prop_assert!((ndcg(&mut pairs, top).unwrap() - expected).abs() < 1e-12);
            let place = |order: &Vec<usize>| order.iter().take(top).position(|&item| item == 0).map_or(0.0, discount);
            let expected = all.iter().map(place).sum::<f64>() / all.len() as f64;
            prop_assert!((Cutoff::of(&scores, top).discount(scores[0]) - expected).abs() < 1e-12);
            let listed = all.iter().filter(|order| order.iter().take(top).any(|&item| item == 0)).count();
            prop_assert!((Cutoff::of(&scores, top).chance(scores[0]) - listed as f64 / all.len() as f64).abs() < 1e-12);
        }
    }
}
