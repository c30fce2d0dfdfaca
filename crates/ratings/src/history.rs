//! All that is known of one user.

use crate::{Ratings, Row};
use std::collections::BTreeMap;

/// One user's ratings, with when they were given and how often, by the indices of a model's log.
#[derive(Debug, Clone, Copy, Default)]
#[non_exhaustive]
pub struct History<'a> {
    /// The user, if the log has them.
    pub user: Option<u32>,
    /// Whether it has ratings that the log lacks.
    pub is_updated: bool,
    /// The ratings.
    pub ratings: Row<'a>,
    /// The time of each, of which only the order counts; or empty.
    pub times: &'a [i64],
    /// The count of each click; or empty.
    pub counts: &'a [f32],
}

absentia_numeric::setters!(History<'a> { counts: &'a [f32] });

impl<'a> History<'a> {
    /// Someone who is known only by these ratings.
    pub fn of(ratings: Row<'a>) -> Self {
        Self { ratings, is_updated: true, ..Self::default() }
    }
}

impl Ratings {
    /// The history of one row of [`by_user`](Self::by_user).
    #[inline]
    pub fn history(&self, row: u32) -> History<'_> {
        let span = self.by_user().span(row as usize);
        History {
            user: Some(row),
            is_updated: false,
            ratings: self.by_user().row(row as usize),
            times: self.times().map_or(&[], |times| &times[span.clone()]),
            counts: self.counts().map_or(&[], |counts| &counts[span]),
        }
    }
}

/// A [`History`] with ratings that the log lacks, in storage of its own.
#[derive(Debug, Clone)]
pub struct UpdatedHistory {
    user: Option<u32>,
    pub(crate) indices: Vec<u32>,
    values: Vec<f32>,
    times: Vec<i64>,
    counts: Vec<f32>,
}

impl UpdatedHistory {
    /// Adds `later`, whose items have these `places` in `log`, to the history of `user`. A rating replaces an
    /// earlier one, and clicks add up if `log` has counts. Where `log` has ratings, a click counts as a high one.
    pub(crate) fn new(
        log: &Ratings,
        user: Option<u32>,
        later: History<'_>,
        places: &[Option<u32>],
        are_clicks: bool,
    ) -> Self {
        let (earlier, scale) = (user.map(|user| log.history(user)).unwrap_or_default(), log.scale());
        // The two may keep time in different units, so each is ordered on its own.
        let entry = |history: History<'_>, at: usize, is_later: bool| {
            let time = (is_later, history.times.get(at).copied().unwrap_or_default());
            (history.ratings.values[at], time, history.counts.get(at).copied().unwrap_or(1.0))
        };
        let mut entries: BTreeMap<u32, _> =
            earlier.ratings.indices.iter().enumerate().map(|(at, &item)| (item, entry(earlier, at, false))).collect();
        for (at, item) in
            later.ratings.indices.iter().enumerate().filter_map(|(at, &item)| Some((at, places[item as usize]?)))
        {
            let ((mut value, time, count), known) = (entry(later, at, true), entries.get(&item).copied());
            if are_clicks || log.is_clicks() {
                value = known.map_or(scale.levels()[scale.high_level()] as f32, |known| known.0);
            }
            entries.insert(item, (value, time, count + known.map_or(0.0, |known| known.2)));
        }
        let mut order: Vec<_> = entries.values().map(|entry| entry.1).collect();
        order.sort_unstable();
        Self {
            user,
            values: entries.values().map(|entry| entry.0).collect(),
            times: entries.values().map(|entry| order.partition_point(|&time| time < entry.1) as i64).collect(),
            counts: entries.values().filter(|_| log.counts().is_some()).map(|entry| entry.2).collect(),
            indices: entries.into_keys().collect(),
        }
    }

    /// The history.
    pub fn history(&self) -> History<'_> {
        let ratings = Row { indices: &self.indices, values: &self.values };
        History { user: self.user, is_updated: true, ratings, times: &self.times, counts: &self.counts }
    }
}

impl From<History<'_>> for UpdatedHistory {
    fn from(History { user, ratings, times, counts, .. }: History<'_>) -> Self {
        Self {
            user,
            indices: ratings.indices.into(),
            values: ratings.values.into(),
            times: times.into(),
            counts: counts.into(),
        }
    }
}
