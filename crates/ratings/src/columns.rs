//! From ratings in any order to compressed storage.

use crate::ratings::{Details, SharedIds};
use crate::sparse::offsets_of;
use crate::{Error, Ids, Ratings, Scale, Sparse};
use absentia_numeric::parallel;
use std::sync::Arc;

/// Ratings in any order, as whole columns whose ids are already numbered. This is the fast way in.
#[derive(Debug, Clone, Default)]
pub struct Columns {
    /// The ids that `users` points into.
    pub user_ids: Ids,
    /// The ids that `items` points into.
    pub item_ids: Ids,
    /// Who gave each rating.
    pub users: Vec<u32>,
    /// What each rating is of.
    pub items: Vec<u32>,
    /// The ratings.
    pub values: Vec<f32>,
    /// When each was given, in any unit, with `i64::MIN` for unknown; or empty.
    pub times: Vec<i64>,
}

/// Stands for the item of an entry that a later rating of the same pair replaced.
const DROPPED: u32 = u32::MAX;

/// What a later entry for the same pair does to the value of an earlier one.
#[derive(Clone, Copy, Default, PartialEq)]
enum Repeat {
    #[default]
    Replaces,
    Adds,
}

impl Columns {
    /// Sorts the ratings and finds the scale. Of a repeated pair the latest is kept: the one with
    /// the greatest time, and among equal or absent times the last.
    pub fn build(self) -> Result<Ratings, Error> {
        let (ids, by_user, details) = self.compress(Repeat::Replaces)?;
        Ok(Ratings::assemble(ids, Scale::of(by_user.values())?, by_user, details))
    }

    /// Builds a log of clicks. `values` holds counts or quantities, or is empty for one click a row. A
    /// repeated pair adds up and keeps its latest time, and a total of zero or less is no click.
    pub fn build_clicks(mut self) -> Result<Ratings, Error> {
        if self.values.is_empty() {
            self.values = vec![1.0; self.users.len()];
        }
        let (ids, mut by_user, mut details) = self.compress(Repeat::Adds)?;
        let clicked: Vec<bool> = by_user.values.iter().map(|&total| total > 0.0).collect();
        if !clicked.contains(&true) {
            return Err(Error::Empty);
        }
        if by_user.values.iter().any(|&total| total > 0.0 && total != 1.0) {
            details.counts = by_user.values.clone();
        }
        by_user.values.fill(1.0);
        let log = Ratings::assemble(ids, Scale::of(&[1.0])?, by_user, Details { clicks: true, ..details });
        Ok(if clicked.contains(&false) { log.filter(|at, _| clicked[at]) } else { log })
    }

    fn compress(self, repeat: Repeat) -> Result<(SharedIds, Sparse, Details), Error> {
        self.check()?;
        let Self { user_ids, item_ids, users, mut items, mut values, mut times } = self;
        let is_sorted = users
            .chunks(1024)
            .zip(users.get(1..).unwrap_or_default().chunks(1024))
            .all(|(users, next)| users.iter().zip(next).fold(true, |all, (user, next)| all & (user <= next)));
        let mut offsets = if is_sorted { starts(&users, user_ids.len()) } else { offsets_of(&users, user_ids.len()) };
        if !is_sorted {
            let slots = slots(users, &offsets);
            (items, values) = parallel::join(|| scatter(items, &slots), || scatter(values, &slots));
            times = scatter(times, &slots);
        }
        // Adding zero turns a negative zero into the same rating as 0.
        values.iter_mut().for_each(|value| *value += 0.0);
        let entries = Entries { items: &mut items, values: &mut values, times: &mut times };
        let repeats = entries.sort_rows(&offsets, item_ids.len(), repeat);
        if repeats > 0 {
            close_gaps(&mut offsets, &mut items, &mut values, &mut times);
        }
        items.shrink_to_fit();
        values.shrink_to_fit();
        times.shrink_to_fit();
        let by_user = Sparse { columns: item_ids.len(), offsets, indices: items, values };
        let ids = (Arc::new(user_ids), Arc::new(item_ids));
        Ok((ids, by_user, Details { times, repeats, ..Details::default() }))
    }

    /// Whole numbers in the same order as `times`, which may have fractions or be NaN for unknown.
    pub fn whole_times(times: Vec<f64>) -> Vec<i64> {
        let whole = times.iter().all(|&time| !time.is_finite() || time == time as i64 as f64);
        let largest =
            || times.iter().filter(|time| time.is_finite()).fold(1.0, |largest, time| time.abs().max(largest));
        let unit = if whole { 1.0 } else { 1e3f64.powf((1e18 / largest()).log(1e3).floor().min(3.0)) };
        times.into_iter().map(|time| if time.is_nan() { i64::MIN } else { (time * unit) as i64 }).collect()
    }

    fn check(&self) -> Result<(), Error> {
        let count = self.values.len();
        if count >= u32::MAX as usize {
            return Err(Error::TooMany("ratings"));
        }
        let fits = |codes: &[u32], ids: &Ids| {
            let known = ids.len() as u32;
            codes.len() == count && codes.iter().fold(true, |all, &code| all & (code < known))
        };
        if !fits(&self.users, &self.user_ids)
            || !fits(&self.items, &self.item_ids)
            || ![0, count].contains(&self.times.len())
        {
            return Err(Error::Inconsistent("the columns do not match each other or their ids"));
        }
        let usable = |value: f32| value.abs() <= Ratings::MAX_VALUE as f32;
        if self.values.iter().fold(true, |all, &value| all & usable(value)) {
            return Ok(());
        }
        let bad = self.values.iter().copied().find(|&value| !usable(value));
        Err(Error::BadValue(bad.map_or(f64::NAN, f64::from)))
    }
}

/// The offsets of `count` users who are in order. It looks at a few entries of each, where counting looks at all.
fn starts(users: &[u32], count: usize) -> Vec<u32> {
    let mut at = 0;
    let start = |user| {
        while users.get(at + 16).is_some_and(|&other| other < user) {
            at += 16;
        }
        at += users[at..].iter().take(17).filter(|&&other| other < user).count();
        at as u32
    };
    (0..=count as u32).map(start).collect()
}

/// Replaces each user by the place that the rating takes in a stable sort by user.
fn slots(mut users: Vec<u32>, offsets: &[u32]) -> Vec<u32> {
    let mut next = offsets.to_vec();
    for user in &mut users {
        let slot = &mut next[*user as usize];
        *user = *slot;
        *slot += 1;
    }
    users
}

fn scatter<T: Copy + Default>(column: Vec<T>, slots: &[u32]) -> Vec<T> {
    let mut placed = vec![T::default(); column.len()];
    for (&slot, entry) in slots.iter().zip(column) {
        placed[slot as usize] = entry;
    }
    placed
}

fn close_gaps(offsets: &mut [u32], items: &mut Vec<u32>, values: &mut Vec<f32>, times: &mut Vec<i64>) {
    let (mut kept, mut start) = (0, 0);
    for end in &mut offsets[1..] {
        let length = items[start..*end as usize].partition_point(|&item| item != DROPPED);
        items.copy_within(start..start + length, kept);
        values.copy_within(start..start + length, kept);
        if !times.is_empty() {
            times.copy_within(start..start + length, kept);
        }
        kept += length;
        (start, *end) = (*end as usize, kept as u32);
    }
    items.truncate(kept);
    values.truncate(kept);
    times.truncate(kept);
}

/// The entries of consecutive users. `times` may be empty.
struct Entries<'a> {
    items: &'a mut [u32],
    values: &'a mut [f32],
    times: &'a mut [i64],
}

impl Entries<'_> {
    fn split(&mut self, at: usize) -> (Entries<'_>, Entries<'_>) {
        let (items, values) = (self.items.split_at_mut(at), self.values.split_at_mut(at));
        let times = self.times.split_at_mut(at.min(self.times.len()));
        (
            Entries { items: items.0, values: values.0, times: times.0 },
            Entries { items: items.1, values: values.1, times: times.1 },
        )
    }

    /// Sorts each user's entries by item, with [`DROPPED`] at the end for each repeat. Returns the repeats.
    fn sort_rows(mut self, offsets: &[u32], item_count: usize, repeat: Repeat) -> usize {
        const ENTRIES_PER_TASK: usize = 1 << 17;
        let at = |offset: u32| (offset - offsets[0]) as usize;
        if self.items.len() > ENTRIES_PER_TASK && offsets.len() > 2 {
            let middle = offsets.len() / 2;
            let (left, right) = self.split(at(offsets[middle]));
            let repeats = parallel::join(
                || left.sort_rows(&offsets[..=middle], item_count, repeat),
                || right.sort_rows(&offsets[middle..], item_count, repeat),
            );
            return repeats.0 + repeats.1;
        }
        let mut sorter = Sorter { item_count, repeat, ..Sorter::default() };
        let rows = offsets.windows(2);
        rows.map(|row| sorter.sort(self.split(at(row[1])).0.split(at(row[0])).1)).sum()
    }
}

/// Working space for sorting one user's entries after another's.
#[derive(Default)]
struct Sorter {
    item_count: usize,
    repeat: Repeat,
    /// An item in the high half, and the position of its entry in the low half.
    keys: Vec<u64>,
    /// One bit per item, and the position of each marked item's entry.
    marks: Vec<u64>,
    positions: Vec<u32>,
    values: Vec<f32>,
    times: Vec<i64>,
}

impl Sorter {
    fn sort(&mut self, row: Entries<'_>) -> usize {
        if row.items.iter().zip(row.items.iter().skip(1)).fold(true, |all, (item, next)| all & (item < next)) {
            return 0;
        }
        self.keys.clear();
        let marks_are_dense = row.items.len() >= 16 && self.item_count <= 512 * row.items.len();
        if !(marks_are_dense && self.order_by_marks(row.items)) {
            self.order_by_comparison(row.items, row.values, row.times);
        }
        reorder(row.values, &self.keys, &mut self.values);
        reorder(row.times, &self.keys, &mut self.times);
        let (kept, dropped) = row.items.split_at_mut(self.keys.len());
        kept.iter_mut().zip(&self.keys).for_each(|(item, key)| *item = (key >> 32) as u32);
        dropped.fill(DROPPED);
        dropped.len()
    }

    /// Sorts by setting a bit for each item and reading the bits back. Gives up if an item repeats.
    fn order_by_marks(&mut self, items: &[u32]) -> bool {
        self.marks.resize(self.item_count.div_ceil(64), 0);
        self.positions.resize(self.item_count, 0);
        for (position, &item) in items.iter().enumerate() {
            self.marks[item as usize / 64] |= 1 << (item % 64);
            self.positions[item as usize] = position as u32;
        }
        // Most words hold a bit or two, so two are taken without a branch on whether they are there.
        self.keys.resize(items.len() + 1, 0);
        let mut count = 0;
        for (index, word) in self.marks.iter_mut().enumerate() {
            let mut bits = std::mem::take(word);
            loop {
                for _ in 0..2 {
                    self.keys[count] = 64 * index as u64 + u64::from(bits.trailing_zeros());
                    count += usize::from(bits != 0);
                    bits &= bits.wrapping_sub(1);
                }
                if bits == 0 {
                    break;
                }
            }
        }
        self.keys.truncate(count);
        for key in &mut self.keys {
            *key = *key << 32 | u64::from(self.positions[*key as usize]);
        }
        count == items.len()
    }

    fn order_by_comparison(&mut self, items: &[u32], values: &mut [f32], times: &[i64]) {
        self.keys.clear();
        self.keys.extend(items.iter().zip(0..).map(|(&item, position)| u64::from(item) << 32 | position));
        self.keys.sort_unstable();
        let time = |key: u64| times.get(key as u32 as usize);
        self.keys.dedup_by(|later, kept| {
            if *later >> 32 != *kept >> 32 {
                return false;
            }
            let total = values[*later as u32 as usize] + values[*kept as u32 as usize];
            if time(*later) >= time(*kept) {
                *kept = *later;
            }
            if self.repeat == Repeat::Adds {
                values[*kept as u32 as usize] = total;
            }
            true
        });
    }
}

fn reorder<T: Copy>(entries: &mut [T], keys: &[u64], before: &mut Vec<T>) {
    before.clear();
    before.extend_from_slice(entries);
    entries.iter_mut().zip(keys).for_each(|(entry, &key)| *entry = before[key as u32 as usize]);
}

#[cfg(test)]
mod tests {
    use crate::RatingsBuilder;
    use proptest::prelude::*;
    use std::collections::BTreeMap;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..ProptestConfig::with_cases(64) })]

        #[test]
        fn every_pair_keeps_its_latest_rating(
            items in prop::sample::select(vec![5u32, 300, 50_000]),
            timed: bool,
            rows in prop::collection::vec((0..4u32, any::<u32>(), 0..5u8, 0..3i64), 1..300),
        ) {
            let (mut builder, mut latest) = (RatingsBuilder::default(), BTreeMap::new());
            for &(user, item, value, time) in &rows {
                let (pair, time) = ((user.to_string(), (item % items).to_string()), timed.then_some(time));
                builder.push(&pair.0, &pair.1, value.into(), time).unwrap();
                if latest.get(&pair).is_none_or(|&(_, kept)| time >= kept) {
                    latest.insert(pair, (f64::from(value), time));
                }
            }
            let log = builder.build().unwrap();
            let found = log.triples().enumerate().map(|(at, (user, item, value))| {
                ((user.to_owned(), item.to_owned()), (value, log.times().map(|times| times[at])))
            });
            prop_assert_eq!(log.repeats(), rows.len() - latest.len());
            prop_assert_eq!(BTreeMap::from_iter(found), latest);
            prop_assert!(log.by_user().iter().all(|row| row.indices.is_sorted_by(|a, b| a < b)));
        }
    }
}
