//! From ratings in any order to compressed storage.

use crate::sparse::offsets_of;
use crate::{Error, Ids, Ratings, Scale, Sparse};
use std::sync::Arc;

/// Collects ratings one at a time. Of a repeated pair the latest is kept: the one with the greatest
/// time, and among equal or absent times the one pushed last.
#[derive(Debug, Clone, Default)]
pub struct RatingsBuilder {
    user_ids: Ids,
    item_ids: Ids,
    users: Vec<u32>,
    items: Vec<u32>,
    values: Vec<f32>,
    /// Empty until a rating has a time; a rating without one then counts as the earliest.
    times: Vec<i64>,
}

impl RatingsBuilder {
    /// Adds a rating. Times may be in any unit, as only their order matters.
    #[inline]
    pub fn push(
        &mut self,
        user: &str,
        item: &str,
        value: f64,
        time: Option<i64>,
    ) -> Result<(), Error> {
        if value.is_nan() || value.abs() > Ratings::MAX_VALUE {
            return Err(Error::BadValue(value));
        }
        if self.values.len() >= u32::MAX as usize {
            return Err(Error::TooMany("ratings"));
        }
        let (user, item) = (self.user_ids.intern(user)?, self.item_ids.intern(item)?);
        if let Some(time) = time {
            self.times.resize(self.values.len(), i64::MIN);
            self.times.push(time);
        }
        self.users.push(user);
        self.items.push(item);
        self.values.push(value as f32 + 0.0);
        Ok(())
    }

    /// Sorts the ratings, drops the repeats and finds the scale.
    pub fn build(mut self) -> Result<Ratings, Error> {
        if !self.times.is_empty() {
            self.times.resize(self.values.len(), i64::MIN);
        }
        let mut offsets = offsets_of(&self.users, self.user_ids.len());
        let (mut order, mut next) = (vec![0u32; self.users.len()], offsets.clone());
        for (at, user) in self.users.into_iter().enumerate() {
            order[next[user as usize] as usize] = at as u32;
            next[user as usize] += 1;
        }
        let (mut kept, mut start) = (0, 0);
        for end in &mut offsets[1..] {
            let row = start..*end as usize;
            order[row.clone()].sort_unstable_by_key(|&at| {
                (self.items[at as usize], self.times.get(at as usize), at)
            });
            for position in row.clone() {
                let item = |position: usize| self.items[order[position] as usize];
                if position + 1 == row.end || item(position) != item(position + 1) {
                    order[kept] = order[position];
                    kept += 1;
                }
            }
            (start, *end) = (row.end, kept as u32);
        }
        fn gather<T: Copy>(order: &[u32], from: Vec<T>) -> Vec<T> {
            order
                .iter()
                .filter_map(|&at| from.get(at as usize).copied())
                .collect()
        }
        let repeats = order.len() - kept;
        let order = &order[..kept];
        let (indices, values) = (gather(order, self.items), gather(order, self.values));
        let scale = Scale::of(&values)?;
        let by_user = Sparse {
            columns: self.item_ids.len(),
            offsets,
            indices,
            values,
        };
        let ids = (Arc::new(self.user_ids), Arc::new(self.item_ids));
        Ok(Ratings::assemble(
            ids,
            scale,
            by_user,
            gather(order, self.times),
            repeats,
        ))
    }
}
