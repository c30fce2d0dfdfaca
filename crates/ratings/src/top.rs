//! Top N, for every model.

use crate::{Scale, Setting, User};
use fearless_simd::{Level, dispatch, f32x16, prelude::*};
use fearless_simd_macros::simd;
use std::cell::RefCell;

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
        Self {
            top: 10,
            setting: Setting::Chosen,
            candidates: None,
            exclude: &[],
            include_rated: false,
        }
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

/// Scoring one item costs about as much as this many in a sweep over all of them.
const SWEEP_ADVANTAGE: usize = 32;

thread_local! {
    /// One score per item, kept so that a list allocates nothing of the catalogue's size.
    static SCORES: RefCell<Vec<f32>> = const { RefCell::new(Vec::new()) };
}

impl<'a> User<'a> {
    /// The `top` unrated items that this user is most likely to pick and rate highly.
    pub fn recommend(&self, top: usize) -> Vec<Ranked<'a>> {
        self.rank(&Shortlist {
            top,
            ..Shortlist::default()
        })
    }

    /// The best of the shortlist, highest score first. Equal scores keep the order of the log.
    pub fn rank(&self, shortlist: &Shortlist<'_>) -> Vec<Ranked<'a>> {
        let (items, top) = (self.log.items(), shortlist.top);
        let mut best = match shortlist.candidates {
            Some(candidates) if candidates.len() * SWEEP_ADVANTAGE < items.len() => {
                self.score_few(candidates, shortlist)
            }
            Some(candidates) => self.with_scores(shortlist, |scores| {
                // Taking a score leaves it barred, which drops a repeated candidate.
                let take = |&item: &u32| {
                    Some((
                        std::mem::replace(scores.get_mut(item as usize)?, f32::NEG_INFINITY),
                        item,
                    ))
                };
                candidates
                    .iter()
                    .filter_map(take)
                    .filter(|(score, _)| *score > f32::NEG_INFINITY)
                    .collect()
            }),
            None => self.with_scores(
                shortlist,
                |scores| dispatch!(Level::new(), simd => contenders(simd, scores, top)),
            ),
        };
        keep_best(&mut best, top);
        best.sort_unstable_by(better_first);
        best.into_iter()
            .map(|(score, index)| Ranked {
                item: items.name(index),
                index,
                score,
            })
            .collect()
    }

    /// Calls `read` with the score of every item, where a barred item has minus infinity. The
    /// shortlist's `top` and `candidates` play no part.
    pub fn with_scores<T>(
        &self,
        shortlist: &Shortlist<'_>,
        read: impl FnOnce(&mut [f32]) -> T,
    ) -> T {
        let mut scores = SCORES.take();
        scores.resize(self.log.items().len(), 0.0);
        self.state.score_all(shortlist.setting, &mut scores);
        for &item in self.barred(shortlist) {
            if let Some(score) = scores.get_mut(item as usize) {
                *score = f32::NEG_INFINITY;
            }
        }
        let result = read(&mut scores);
        SCORES.set(scores);
        result
    }

    fn barred<'s>(&'s self, shortlist: &Shortlist<'s>) -> impl Iterator<Item = &'s u32> {
        let rated = if shortlist.include_rated {
            &[]
        } else {
            &self.rated[..]
        };
        rated.iter().chain(shortlist.exclude)
    }

    fn score_few(&self, candidates: &[u32], shortlist: &Shortlist<'_>) -> Vec<(f32, u32)> {
        let mut allowed: std::collections::BTreeSet<u32> = candidates.iter().copied().collect();
        for item in self.barred(shortlist) {
            allowed.remove(item);
        }
        let probabilities = &mut [0.0; Scale::MAX_LEVELS][..self.log.scale().levels().len()];
        let known = allowed.range(..self.log.items().len() as u32);
        known
            .map(|&item| {
                (
                    self.state
                        .predict(Some(item), shortlist.setting, probabilities)
                        .score as f32,
                    item,
                )
            })
            .collect()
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
    let bar = top.checked_sub(1).map_or(f32::INFINITY, |last| {
        best.select_nth_unstable_by(last, better_first).1.0
    });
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
        maxima = [
            maxima[0].max(f32x16::from_slice(simd, first)),
            maxima[1].max(f32x16::from_slice(simd, second)),
        ];
    }
    let mut maxima = [maxima[0].to_array(), maxima[1].to_array()];
    let mut bar = match top {
        1..=32 => maxima
            .as_flattened_mut()
            .select_nth_unstable_by(32 - top, f32::total_cmp)
            .1
            .next_down(),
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
    best.extend(
        tail.iter()
            .copied()
            .zip(chunks.len() as u32 * 16..)
            .filter(|&(score, _)| score > bar),
    );
    best
}
