//! The sampling frame: a log among all the cells that could have been rated.

use crate::{Eligible, Error};
use absentia_numeric::special::normalise;
use absentia_ratings::{Ids, Ratings, Scale};

/// The two sides of a log. A *row* is a user or an item, and its *columns* are those of the other side.
pub(crate) const USERS: usize = 0;
pub(crate) const ITEMS: usize = 1;

/// The size of one row.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Count {
    /// n: its ratings.
    pub rated: f64,
    /// N: the cells that it could have.
    pub cells: f64,
}

impl Count {
    /// The share of its cells that is rated.
    pub fn rate(self) -> f64 {
        self.rated / self.cells
    }

    /// The empirical log-odds that one of its cells is rated.
    pub fn log_odds(self) -> f64 {
        ((self.rated + 0.5) / (self.cells - self.rated + 0.5)).ln()
    }

    /// The same row with one rating fewer.
    pub fn less_one(self) -> Self {
        Self { rated: self.rated - 1.0, ..self }
    }
}

/// The eligible cells that are not rated. Users and items that the log lacks are numbered after its own.
pub(crate) struct Listed {
    pub items: Ids,
    pub users_by_item: Vec<Vec<u32>>,
}

pub(crate) struct Frame {
    pub log: Ratings,
    /// x_v: each level, with the scale mapped to [−1, 1].
    pub heights: Vec<f64>,
    /// The level of each rating, in the order of the log.
    pub levels: Vec<u8>,
    /// The number of ratings at each level, and their shares, which are kept above zero.
    pub totals: Vec<f64>,
    pub shares: Vec<f64>,
    pub counts: [Vec<Count>; 2],
    /// `None` if every user with a rating could have rated every item.
    pub listed: Option<Listed>,
    users: Vec<u32>,
}

impl Frame {
    pub fn new(log: &Ratings, eligible: Option<&Eligible>) -> Result<Self, Error> {
        let (by_user, scale) = (log.by_user(), log.scale());
        let own = |rated: f64| Count { rated, cells: rated };
        let mut counts: [Vec<Count>; 2] = [
            by_user.iter().map(|row| own(row.len() as f64)).collect(),
            log.item_counts().into_iter().map(|rated| own(rated.into())).collect(),
        ];
        let listed = eligible.map(|eligible| list(log, eligible, &mut counts)).transpose()?;
        if listed.is_none() {
            let mut raters = 0.0;
            for count in counts[USERS].iter_mut().filter(|count| count.rated > 0.0) {
                (count.cells, raters) = (log.items().len() as f64, raters + 1.0);
            }
            counts[ITEMS].iter_mut().for_each(|count| count.cells = raters);
        }
        let levels = scale.levels_of(by_user.values());
        let totals: Vec<f64> = log.level_counts().into_iter().map(|count| count as f64).collect();
        let mut shares: Vec<f64> = totals.iter().map(|total| total + 0.5).collect();
        normalise(&mut shares);
        let mut users = vec![0; log.len()];
        (0..by_user.rows()).for_each(|user| users[by_user.span(user)].fill(user as u32));
        Ok(Self { log: log.clone(), heights: heights(scale), levels, totals, shares, counts, listed, users })
    }

    /// The row of each rating.
    pub fn rows(&self, side: usize) -> &[u32] {
        if side == USERS { &self.users } else { self.log.by_user().indices() }
    }

    /// The sum for each row of `term(position of a rating)`.
    #[inline]
    pub fn sums(&self, side: usize, mut term: impl FnMut(usize) -> f64) -> Vec<f64> {
        let mut sums = vec![0.0; self.counts[side].len()];
        if side == USERS {
            // A user's ratings lie together, so their sum can stay in a register.
            let by_user = self.log.by_user();
            (0..by_user.rows()).for_each(|user| sums[user] = by_user.span(user).map(&mut term).sum());
        } else {
            self.rows(side).iter().enumerate().for_each(|(at, &row)| sums[row as usize] += term(at));
        }
        sums
    }

    /// Takes each row's mean off its `values`, of which there is one for each rating.
    pub fn centre(&self, side: usize, values: &mut [f32]) {
        let sums = self.sums(side, |at| values[at].into());
        let means: Vec<f32> =
            sums.iter().zip(&self.counts[side]).map(|(sum, count)| (sum / count.rated.max(1.0)) as f32).collect();
        self.rows(side).iter().zip(values).for_each(|(&row, value)| *value -= means[row as usize]);
    }

    /// The ids of all the items, rated or not.
    pub fn items(&self) -> &Ids {
        self.listed.as_ref().map_or(self.log.items(), |listed| &listed.items)
    }

    /// The size of the whole frame.
    pub fn total(&self) -> Count {
        Count { rated: self.levels.len() as f64, cells: self.counts[ITEMS].iter().map(|count| count.cells).sum() }
    }
}

/// Numbers the unrated eligible cells, and adds them to the `counts`.
fn list(log: &Ratings, eligible: &Eligible, counts: &mut [Vec<Count>; 2]) -> Result<Listed, Error> {
    let (mut users, mut items) = (log.users().clone(), log.items().clone());
    let mut users_by_item = vec![Vec::new(); items.len()];
    for (user, item) in eligible.unrated(log)? {
        let (user, item) = (users.intern(user)?, items.intern(item)?);
        counts[USERS].resize(users.len(), Count::default());
        counts[ITEMS].resize(items.len(), Count::default());
        users_by_item.resize(items.len(), Vec::new());
        counts[USERS][user as usize].cells += 1.0;
        counts[ITEMS][item as usize].cells += 1.0;
        users_by_item[item as usize].push(user);
    }
    Ok(Listed { items, users_by_item })
}

fn heights(scale: &Scale) -> Vec<f64> {
    let levels = scale.levels();
    let (low, span) = (levels[0], levels[levels.len() - 1] - levels[0]);
    levels.iter().map(|level| if span > 0.0 { 2.0 * (level - low) / span - 1.0 } else { 0.0 }).collect()
}
