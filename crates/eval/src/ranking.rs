//! How good a model's top-N lists are, out of all the items that a user has not rated.

use crate::bootstrap::Measure;
use crate::metrics::Cutoff;
use absentia_numeric::{Cancelled, Control, parallel::reduce_blocks};
use absentia_ratings::{Ratings, Recommender, Setting, Shortlist};

/// Beyond this many scores (users × items), evenly spaced users stand for all.
const MAX_SCORES: usize = 1_000_000_000;

/// The quality of top-N lists.
#[derive(Debug, Clone, PartialEq)]
pub struct Lists {
    /// The share of a user's highly rated test items that is on their list, averaged over the users who
    /// have any. An item that the model has not seen counts as missed.
    pub recall: Measure,
    /// The share of the model's items that is on any of those users' lists.
    pub coverage: Option<f64>,
}

/// Scores lists of `top` items against the ratings in `test` at the
/// [`high_level`](absentia_ratings::Scale::high_level) or above.
pub fn score(
    recommender: &Recommender<'_>,
    test: &Ratings,
    top: usize,
    setting: Setting,
    control: &Control,
) -> Result<Lists, Cancelled> {
    let log = recommender.model().log();
    let (items, high) = (log.items().locate(test.items()), log.scale().high_level());
    let liked = |user: usize| test.by_user().row(user).iter().filter(|&(_, value)| log.scale().level(value) >= high);
    let users: Vec<usize> = (0..test.users().len()).filter(|&user| liked(user).next().is_some()).collect();
    let stride = users.len().saturating_mul(log.items().len()).div_ceil(MAX_SCORES).max(1);
    let users: Vec<usize> = users.into_iter().step_by(stride).collect();
    let shortlist = Shortlist { setting, ..Shortlist::default() };
    // Each block gives its users' recall, and each item's chance of being on none of their lists.
    let block = |block: std::ops::Range<usize>| {
        let (mut recalls, mut unlisted) = (Vec::new(), vec![1.0; log.items().len()]);
        for &user in &users[block] {
            control.check()?;
            recommender.user(test.users().name(user as u32)).with_scores(&shortlist, |scores| {
                let cutoff = Cutoff::of(scores, top);
                unlisted.iter_mut().zip(&*scores).for_each(|(chance, &score)| *chance *= 1.0 - cutoff.chance(score));
                let found =
                    liked(user).filter_map(|(item, _)| Some(cutoff.chance(scores[items[item as usize]? as usize])));
                recalls.push((found.sum::<f64>() / liked(user).count() as f64, 1.0));
            });
        }
        Ok((recalls, unlisted))
    };
    let (recalls, unlisted) = reduce_blocks(users.len(), 64, block, |left, right| {
        let ((mut recalls, mut unlisted), right) = (left?, right?);
        recalls.extend(right.0);
        unlisted.iter_mut().zip(right.1).for_each(|(chance, other)| *chance *= other);
        Ok((recalls, unlisted))
    })?;
    let coverage = (!users.is_empty()).then(|| 1.0 - unlisted.iter().sum::<f64>() / unlisted.len() as f64);
    Ok(Lists { recall: recalls.into_iter().collect(), coverage })
}
