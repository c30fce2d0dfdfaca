//! A log of ratings.

use crate::{Error, Ids, Scale, Sparse};
use std::sync::{Arc, OnceLock};

/// One rating, by the indices of a [`Ratings`].
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Rating {
    /// Who gave it.
    pub user: u32,
    /// What was rated.
    pub item: u32,
    /// The rating.
    pub value: f32,
}

/// Ratings stored by user and, from first use, by item. Immutable, and cheap to clone.
///
/// A pair has at most one rating. After [`filter`](Self::filter), users, items and levels may have none.
#[derive(Debug, Clone)]
pub struct Ratings {
    pub(crate) users: Arc<Ids>,
    pub(crate) items: Arc<Ids>,
    pub(crate) scale: Scale,
    store: Arc<Store>,
}

#[derive(Debug)]
struct Store {
    by_user: Sparse,
    by_item: OnceLock<Sparse>,
    details: Details,
}

/// The ids of the users and of the items.
pub(crate) type SharedIds = (Arc<Ids>, Arc<Ids>);

/// What a log may know besides its ratings. Each vector is empty, or has an entry for every rating.
#[derive(Debug, Clone, Default)]
pub(crate) struct Details {
    pub times: Vec<i64>,
    pub counts: Vec<f32>,
    pub clicks: bool,
    pub repeats: usize,
}

impl Ratings {
    /// The largest size of a rating. Ratings are held in single precision.
    pub const MAX_VALUE: f64 = crate::scale::MAX_VALUE;

    /// Wraps ratings that are already compressed by user.
    pub fn from_sparse(users: Ids, items: Ids, by_user: Sparse) -> Result<Self, Error> {
        if (by_user.rows(), by_user.columns()) != (users.len(), items.len()) {
            return Err(Error::Inconsistent("the ids do not match the shape"));
        }
        let usable = |value: &f32| f64::from(value.abs()) <= Self::MAX_VALUE;
        if let Some(&bad) = by_user.values().iter().find(|value| !usable(value)) {
            return Err(Error::BadValue(bad.into()));
        }
        let scale = Scale::of(by_user.values())?;
        Ok(Self::assemble((Arc::new(users), Arc::new(items)), scale, by_user, Details::default()))
    }

    pub(crate) fn assemble(ids: SharedIds, scale: Scale, by_user: Sparse, details: Details) -> Self {
        let store = Arc::new(Store { by_user, by_item: OnceLock::new(), details });
        Self { users: ids.0, items: ids.1, scale, store }
    }

    /// The number of ratings.
    pub fn len(&self) -> usize {
        self.by_user().values.len()
    }

    /// Whether there are none, which only [`filter`](Self::filter) can bring about.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The users' ids.
    #[inline]
    pub fn users(&self) -> &Ids {
        &self.users
    }

    /// The items' ids.
    #[inline]
    pub fn items(&self) -> &Ids {
        &self.items
    }

    /// The scale.
    #[inline]
    pub fn scale(&self) -> &Scale {
        &self.scale
    }

    /// One row per user.
    #[inline]
    pub fn by_user(&self) -> &Sparse {
        &self.store.by_user
    }

    /// One row per item, built on first use.
    pub fn by_item(&self) -> &Sparse {
        // Built outside the lock: a rayon worker that waited inside it could be asked to run a job
        // that needs the same lock.
        self.store.by_item.get().unwrap_or_else(|| {
            let by_item = self.by_user().transposed();
            self.store.by_item.get_or_init(|| by_item)
        })
    }

    /// When each rating was given, in the order of [`by_user`](Self::by_user). A rating without a time
    /// has `i64::MIN`.
    pub fn times(&self) -> Option<&[i64]> {
        Some(&self.store.details.times[..]).filter(|times| !times.is_empty())
    }

    /// Whether the entries are clicks, plays or purchases. Each then has the value 1, which is no rating.
    pub fn is_clicks(&self) -> bool {
        self.store.details.clicks
    }

    /// How often each pair of a log of clicks was clicked, in the order of [`by_user`](Self::by_user);
    /// `None` if once each.
    pub fn counts(&self) -> Option<&[f32]> {
        Some(&self.store.details.counts[..]).filter(|counts| !counts.is_empty())
    }

    /// How many earlier ratings of a repeated pair were dropped, or for clicks added to the latest.
    pub fn repeats(&self) -> usize {
        self.store.details.repeats
    }

    /// The mean rating; the middle of the scale if there are none.
    pub fn mean(&self) -> f64 {
        if self.is_empty() {
            return self.scale.min().midpoint(self.scale.max());
        }
        let mut sums = [0.0; 8];
        for values in self.by_user().values().chunks(sums.len()) {
            sums.iter_mut().zip(values).for_each(|(sum, &value)| *sum += f64::from(value));
        }
        sums.iter().sum::<f64>() / self.len() as f64
    }

    /// How many ratings each level of the scale has.
    pub fn level_counts(&self) -> Vec<usize> {
        self.scale.counts_of(self.by_user().values())
    }

    /// How many ratings each item has.
    pub fn item_counts(&self) -> Vec<u32> {
        let mut counts = vec![0; self.items.len()];
        self.by_user().indices().iter().for_each(|&item| counts[item as usize] += 1);
        counts
    }

    /// Every rating, in the order of [`by_user`](Self::by_user).
    pub fn iter(&self) -> impl Iterator<Item = Rating> + Clone {
        let rows = self.by_user().iter().zip(0..);
        rows.flat_map(|(row, user)| row.iter().map(move |(item, value)| Rating { user, item, value }))
    }

    /// Every rating with its ids.
    pub fn triples(&self) -> impl Iterator<Item = (&str, &str, f64)> + Clone {
        self.iter().map(|rating| (self.users.name(rating.user), self.items.name(rating.item), rating.value.into()))
    }

    /// The ratings that `keep` accepts, given each one's position in [`by_user`](Self::by_user).
    /// Ids, indices and the scale stay as they are.
    #[must_use]
    pub fn filter(&self, mut keep: impl FnMut(usize, Rating) -> bool) -> Self {
        let all = self.by_user();
        let mut offsets = Vec::with_capacity(all.rows() + 1);
        let (mut indices, mut values) = (Vec::with_capacity(self.len()), Vec::with_capacity(self.len()));
        let whole = &self.store.details;
        let mut details = Details { clicks: whole.clicks, ..Details::default() };
        offsets.push(0);
        for user in 0..all.rows() {
            for (at, (item, value)) in all.span(user).zip(all.row(user).iter()) {
                if keep(at, Rating { user: user as u32, item, value }) {
                    indices.push(item);
                    values.push(value);
                    details.times.extend(whole.times.get(at));
                    details.counts.extend(whole.counts.get(at));
                }
            }
            offsets.push(indices.len() as u32);
        }
        indices.shrink_to_fit();
        values.shrink_to_fit();
        let by_user = Sparse { columns: all.columns, offsets, indices, values };
        Self::assemble((self.users.clone(), self.items.clone()), self.scale.clone(), by_user, details)
    }

    /// The same ratings without their times, for a model that is to treat old and new ones alike.
    #[must_use]
    pub fn without_times(&self) -> Self {
        if self.times().is_none() {
            return self.clone();
        }
        let Details { counts, clicks, repeats, .. } = &self.store.details;
        let details = Details { times: Vec::new(), counts: counts.clone(), clicks: *clicks, repeats: *repeats };
        Self::assemble((self.users.clone(), self.items.clone()), self.scale.clone(), self.by_user().clone(), details)
    }

    /// These ratings less the pairs that `other` has, matched by id, as [`filter`](Self::filter) leaves them.
    #[must_use]
    pub fn without(&self, other: &Self) -> Self {
        let (users, items) = (other.users.locate(&self.users), other.items.locate(&self.items));
        let there =
            |user: u32, item: u32| other.by_user().row(users[user as usize]? as usize).get(items[item as usize]?);
        self.filter(|_, rating| there(rating.user, rating.item).is_none())
    }

    /// These ratings as a log of their own: no user or item without a rating, and a scale taken from
    /// them alone. Nothing of what [`filter`](Self::filter) removed is left in it.
    pub fn standalone(&self) -> Result<Self, Error> {
        let all = self.by_user();
        let (mut users, mut items, mut offsets) = (Ids::default(), Ids::default(), vec![0]);
        for user in (0..all.rows()).filter(|&user| !all.row(user).is_empty()) {
            users.intern(self.users.name(user as u32))?;
            offsets.push(all.offsets[user + 1]);
        }
        let renumber = |(id, count)| if count > 0 { items.intern(id) } else { Ok(0) };
        let renumbered = self.items.iter().zip(self.item_counts()).map(renumber).collect::<Result<Vec<_>, _>>()?;
        let indices = all.indices.iter().map(|&item| renumbered[item as usize]).collect();
        let by_user = Sparse { columns: items.len(), offsets, indices, values: all.values.clone() };
        let details = Details { repeats: 0, ..self.store.details.clone() };
        Ok(Self::assemble((Arc::new(users), Arc::new(items)), Scale::of(&all.values)?, by_user, details))
    }
}
