//! Top N, for every model.

use crate::{Ids, Recommender, Scale, Setting, User};
use fearless_simd::{Level, dispatch, f32x16, prelude::*};
use fearless_simd_macros::simd;
use rayon::prelude::*;
use std::cell::RefCell;
use std::collections::BTreeSet;

/// Which items may be recommended to a user, by their indices in the model's log. Indices beyond the
/// log are ignored.
#[derive(Debug, Clone, Copy)]
pub struct Shortlist<'a> {
    /// The most items to return.
    pub top: usize,
    /// What to rank by.
    pub setting: Setting,
    /// The only items allowed; `None` allows all.
    pub candidates: Option<&'a [u32]>,
    /// Items to leave out.
    pub exclude: &'a [u32],
    /// Whether items that the user has rated are allowed.
    pub include_rated: bool,
}

impl Default for Shortlist<'_> {
    fn default() -> Self {
        Self { top: 10, setting: Setting::Chosen, candidates: None, exclude: &[], include_rated: false }
    }
}

/// One recommended item.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Ranked<'a> {
    /// Its id.
    pub item: &'a str,
    /// Its index in the model's log.
    pub index: u32,
    /// What the list is sorted by.
    pub score: f32,
}

/// One user's recommendations.
#[derive(Debug, Clone, PartialEq)]
pub struct List<'a> {
    /// The items, best first.
    pub items: Vec<Ranked<'a>>,
    /// False when nothing is known of the user, so that anyone would get this list.
    pub personal: bool,
}

/// Scoring one item costs about as much as this many in a sweep over all of them.
const SWEEP_ADVANTAGE: usize = 32;
/// How many users share one sweep over the items.
const BATCH: usize = 8;

thread_local! {
    /// Kept between calls, so that a list allocates nothing of the catalogue's size.
    static SCORES: RefCell<Vec<f32>> = const { RefCell::new(Vec::new()) };
}

fn with_buffer<T>(len: usize, work: impl FnOnce(&mut [f32]) -> T) -> T {
    let mut buffer = SCORES.take();
    buffer.resize(len.max(buffer.len()), 0.0);
    let result = work(&mut buffer[..len]);
    SCORES.set(buffer);
    result
}

impl Shortlist<'_> {
    /// The candidates, if it is quicker to score them one by one.
    fn few(&self, items: &Ids) -> Option<&[u32]> {
        self.candidates.filter(|candidates| candidates.len() * SWEEP_ADVANTAGE < items.len())
    }

    fn barred<'s>(&'s self, rated: &'s [u32]) -> impl Iterator<Item = &'s u32> {
        if self.include_rated { &[] } else { rated }.iter().chain(self.exclude)
    }

    fn bar(&self, rated: &[u32], scores: &mut [f32]) {
        for &item in self.barred(rated) {
            if let Some(score) = scores.get_mut(item as usize) {
                *score = f32::NEG_INFINITY;
            }
        }
    }

    /// The list, from the scores of all items with the barred ones at minus infinity.
    fn pick<'a>(&self, items: &'a Ids, scores: &mut [f32]) -> Vec<Ranked<'a>> {
        let Some(candidates) = self.candidates else {
            return self.order(items, dispatch!(Level::new(), simd => contenders(simd, scores, self.top)));
        };
        // Taking a score leaves it barred, which drops a repeated candidate.
        let take = |&item: &u32| Some((std::mem::replace(scores.get_mut(item as usize)?, f32::NEG_INFINITY), item));
        self.order(items, candidates.iter().filter_map(take).filter(|(score, _)| *score > f32::NEG_INFINITY).collect())
    }

    fn order<'a>(&self, items: &'a Ids, mut best: Vec<(f32, u32)>) -> Vec<Ranked<'a>> {
        keep_best(&mut best, self.top);
        best.sort_unstable_by(better_first);
        best.into_iter().map(|(score, index)| Ranked { item: items.name(index), index, score }).collect()
    }
}

impl<'a> User<'a> {
    /// The `top` unrated items that this user is most likely to pick and rate highly.
    pub fn recommend(&self, top: usize) -> Vec<Ranked<'a>> {
        self.rank(&Shortlist { top, ..Shortlist::default() })
    }

    /// The best of the shortlist, highest score first. Equal scores keep the order of the log.
    pub fn rank(&self, shortlist: &Shortlist<'_>) -> Vec<Ranked<'a>> {
        let items = self.log.items();
        let Some(candidates) = shortlist.few(items) else {
            return self.with_scores(shortlist, |scores| shortlist.pick(items, scores));
        };
        let mut allowed: BTreeSet<u32> = candidates.iter().copied().collect();
        for item in shortlist.barred(&self.rated) {
            allowed.remove(item);
        }
        let probabilities = &mut [0.0; Scale::MAX_LEVELS][..self.log.scale().levels().len()];
        let score = |&item: &u32| (self.state.predict(Some(item), shortlist.setting, probabilities).score as f32, item);
        shortlist.order(items, allowed.range(..items.len() as u32).map(score).collect())
    }

    /// Calls `read` with the score of every item, where a barred item has minus infinity. The
    /// shortlist's `top` and `candidates` play no part.
    pub fn with_scores<T>(&self, shortlist: &Shortlist<'_>, read: impl FnOnce(&mut [f32]) -> T) -> T {
        with_buffer(self.log.items().len(), |scores| {
            self.state.score_all(shortlist.setting, scores);
            shortlist.bar(&self.rated, scores);
            read(scores)
        })
    }
}

impl<'a> Recommender<'a> {
    /// [`User::rank`] for many users, in parallel and in order. To bound memory, call it for a few
    /// thousand users at a time.
    pub fn rank_many(&self, requests: &[(&str, Shortlist<'_>)]) -> Vec<List<'a>> {
        requests.par_chunks(BATCH).flat_map_iter(|batch| self.rank_batch(batch)).collect()
    }

    fn rank_batch(&self, batch: &[(&str, Shortlist<'_>)]) -> Vec<List<'a>> {
        let (log, setting) = (self.model().log(), batch[0].1.setting);
        let items = log.items();
        // Only users who stand as they were fitted can share a sweep.
        let sweeps = |(id, shortlist): &(&str, Shortlist<'_>)| {
            let plain =
                shortlist.setting == setting && shortlist.few(items).is_none() && self.added(id).next().is_none();
            log.users().index(id).filter(|_| plain)
        };
        let swept: Vec<Option<u32>> = batch.iter().map(sweeps).collect();
        let users: Vec<u32> = swept.iter().flatten().copied().collect();
        // How far down the unrated items any list can reach, if all are drawn from just those.
        let wanted = batch.iter().try_fold(0, |most: usize, (_, shortlist)| {
            let open = shortlist.candidates.is_none() && !shortlist.include_rated;
            open.then(|| most.max(shortlist.top.saturating_add(shortlist.exclude.len())))
        });
        let shared: Vec<Option<List<'a>>> = with_buffer(users.len() * items.len(), |scores| {
            match wanted {
                Some(wanted) => self.model().score_contenders(&users, setting, wanted, scores),
                None => self.model().score_users(&users, setting, scores),
            }
            let mut rows = scores.chunks_exact_mut(items.len());
            let list = |(user, (_, shortlist)): (&Option<u32>, &(&str, Shortlist<'_>))| {
                let (rated, scores) = (log.by_user().row((*user)? as usize).indices, rows.next()?);
                shortlist.bar(rated, scores);
                Some(List { items: shortlist.pick(items, scores), personal: !rated.is_empty() })
            };
            swept.iter().zip(batch).map(list).collect()
        });
        let alone = |(id, shortlist): &(&str, Shortlist<'_>)| {
            let user = self.user(id);
            List { items: user.rank(shortlist), personal: user.is_known() }
        };
        shared.into_iter().zip(batch).map(|(list, request)| list.unwrap_or_else(|| alone(request))).collect()
    }
}

fn better_first(a: &(f32, u32), b: &(f32, u32)) -> std::cmp::Ordering {
    (b.0 + 0.0).total_cmp(&(a.0 + 0.0)).then(a.1.cmp(&b.1))
}

/// Cuts `best` down to its `top` best, in no order, and returns the score that a later item must beat.
fn keep_best(best: &mut Vec<(f32, u32)>, top: usize) -> f32 {
    if best.len() < top {
        return f32::NEG_INFINITY;
    }
    let bar = top.checked_sub(1).map_or(f32::INFINITY, |last| best.select_nth_unstable_by(last, better_first).1.0);
    best.truncate(top);
    bar
}

/// A short list that contains the `top` best of `scores`.
#[simd]
fn contenders<S: Simd>(simd: S, scores: &[f32], top: usize) -> Vec<(f32, u32)> {
    let (chunks, tail) = scores.as_chunks::<16>();
    // The maxima of 32 disjoint sets of items: the `top`th largest of them is a floor for the list.
    let mut maxima = [f32x16::splat(simd, f32::NEG_INFINITY); 2];
    for [first, second] in chunks.as_chunks::<2>().0 {
        maxima = [maxima[0].max(f32x16::from_slice(simd, first)), maxima[1].max(f32x16::from_slice(simd, second))];
    }
    let mut maxima = [maxima[0].to_array(), maxima[1].to_array()];
    let mut bar = match top {
        1..=32 => maxima.as_flattened_mut().select_nth_unstable_by(32 - top, f32::total_cmp).1.next_down(),
        _ => f32::NEG_INFINITY,
    };
    let room = top.saturating_mul(2).saturating_add(32);
    let mut best = Vec::with_capacity(room.min(scores.len()) + 16);
    for (number, chunk) in chunks.iter().enumerate() {
        let mut above = f32x16::from_slice(simd, chunk).simd_gt(bar).to_bitmask();
        while above != 0 {
            let lane = above.trailing_zeros();
            best.push((chunk[lane as usize], number as u32 * 16 + lane));
            above &= above - 1;
        }
        if best.len() >= room {
            bar = keep_best(&mut best, top);
        }
    }
    best.extend(tail.iter().copied().zip(chunks.len() as u32 * 16..).filter(|&(score, _)| score > bar));
    best
}
