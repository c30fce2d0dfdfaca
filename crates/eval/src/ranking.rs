//! How good a model's top-N lists are, out of all the items that a user has not rated.

use crate::bootstrap::Measure;
use crate::metrics::{Cutoff, discount};
use absentia_numeric::{Cancelled, Control, parallel::reduce_blocks};
use absentia_ratings::{Ratings, Recommender, Setting, Shortlist};

/// Beyond this many scores (users × items), evenly spaced users stand for all.
const MAX_SCORES: u64 = 4_000_000_000;

/// The quality of top-N lists.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Lists {
    /// The number of users whose lists were scored.
    pub users: usize,
    /// The share of a user's highly rated test items that is on their list, averaged over the users who
    /// have any. An item that the model has not seen counts as missed.
    pub recall: Measure,
    /// The DCG of a user's list over the best possible, with a gain of 1 for each of those items.
    pub ndcg: Measure,
    /// The share of the model's items that is on any of those users' lists.
    pub coverage: Option<f64>,
}

/// Scores lists of `top` items against the ratings in `test` at the
/// [`high_level`](absentia_ratings::Scale::high_level) or above, or against all of its clicks. Where the model's
/// ratings are all equal, or are clicks, those of `test` count if they are high on its own scale.
pub fn score(
    recommender: &Recommender<'_>,
    test: &Ratings,
    top: usize,
    setting: Setting,
    control: &Control,
) -> Result<Lists, Cancelled> {
    let log = recommender.model().log();
    let scale = if test.is_clicks() || log.scale().levels().len() == 1 { test.scale() } else { log.scale() };
    let (items, high) = (log.items().locate(test.items()), scale.high_level());
    let liked = |user: usize| test.by_user().row(user).iter().filter(|&(_, value)| scale.level(value) >= high);
    let users: Vec<usize> = (0..test.users().len()).filter(|&user| liked(user).next().is_some()).collect();
    let stride = (users.len() as u64 * log.items().len() as u64).div_ceil(MAX_SCORES).max(1) as usize;
    let users: Vec<usize> = users.into_iter().step_by(stride).collect();
    let shortlist = Shortlist::default().with_setting(setting).with_top(top);
    // Each block gives its users' recall and NDCG, and each item's chance of being on none of their lists.
    let block = |block: std::ops::Range<usize>| {
        let (mut figures, mut unlisted) = (Vec::new(), vec![1.0; log.items().len()]);
        for &user in &users[block] {
            control.check()?;
            recommender.user(test.users().name(user as u32)).with_scores(&shortlist, |scores| {
                let cutoff = Cutoff::of(scores, top);
                unlisted.iter_mut().zip(&*scores).for_each(|(chance, &score)| *chance *= 1.0 - cutoff.chance(score));
                let found = || liked(user).filter_map(|(item, _)| Some(scores[items[item as usize]? as usize]));
                let count = liked(user).count();
                let recall = found().map(|score| cutoff.chance(score)).sum::<f64>() / count as f64;
                let gain: f64 = found().map(|score| cutoff.discount(score)).sum();
                figures.push([recall, gain / (0..count.min(top.max(1))).map(discount).sum::<f64>()]);
            });
        }
        Ok((figures, unlisted))
    };
    let (figures, unlisted) = reduce_blocks(users.len(), 64, block, |left, right| {
        let ((mut figures, mut unlisted), right) = (left?, right?);
        figures.extend(right.0);
        unlisted.iter_mut().zip(right.1).for_each(|(chance, other)| *chance *= other);
        Ok((figures, unlisted))
    })?;
    let mean = |figure: usize| figures.iter().map(|user: &[f64; 2]| (user[figure], 1.0)).collect();
    let coverage = (!users.is_empty()).then(|| 1.0 - unlisted.iter().sum::<f64>() / unlisted.len() as f64);
    Ok(Lists { users: users.len(), recall: mean(0), ndcg: mean(1), coverage })
}
