//! Who could have rated what.

use crate::Error;
use absentia_ratings::{Id, Ids, Ratings};

/// The pairs of a user and an item that could have been rated, such as enrolments or purchases.
///
/// It may name users and items that a log lacks. A rated pair counts as eligible whether or not it is listed.
#[derive(Debug, Clone, Default)]
pub struct Eligible {
    users: Ids,
    items: Ids,
    /// Each pair once, by user and then by item.
    pairs: Vec<[u32; 2]>,
}

impl Eligible {
    /// Collects (user, item) pairs. A repeated pair counts once.
    pub fn from_pairs<U: Id, I: Id>(pairs: impl IntoIterator<Item = (U, I)>) -> Result<Self, Error> {
        let mut all = Self::default();
        for (user, item) in pairs {
            all.pairs.push([all.users.intern(&user.text())?, all.items.intern(&item.text())?]);
        }
        all.pairs.sort_unstable();
        all.pairs.dedup();
        if all.pairs.is_empty() { Err(Error::NoneEligible) } else { Ok(all) }
    }

    /// Fails if these share no item with `log`, or no user, as when their ids are spelt another way.
    pub fn check(&self, log: &Ratings) -> Result<(), Error> {
        log.items().require_shared("item", self.items.iter())?;
        Ok(log.users().require_shared("user", self.users.iter())?)
    }

    /// The pairs that `log` has no rating for, grouped by user, if they pass the [`check`](Self::check).
    pub fn unrated<'a>(&'a self, log: &Ratings) -> Result<Vec<(&'a str, &'a str)>, Error> {
        self.check(log)?;
        let (users, items) = (log.users().locate(&self.users), log.items().locate(&self.items));
        let rating =
            |[user, item]: [u32; 2]| log.by_user().row(users[user as usize]? as usize).get(items[item as usize]?);
        let unrated = self.pairs.iter().filter(|&&pair| rating(pair).is_none());
        Ok(unrated.map(|&[user, item]| (self.users.name(user), self.items.name(item))).collect())
    }

    /// The number of distinct pairs, which is at least one.
    pub fn pairs(&self) -> usize {
        self.pairs.len()
    }
}
