//! The log as EM reads it. A cell is an item and a level, numbered item × levels + level.

use absentia_ratings::Ratings;
use absentia_selection::Profiles;
use rayon::prelude::*;

pub(crate) struct Cells {
    pub log: Ratings,
    pub profiles: Profiles,
    pub users: usize,
    pub items: usize,
    pub levels: usize,
    /// The cell of each rating, in the order of the log.
    cells: Vec<u32>,
    /// The user of each rating, cell after cell.
    raters: Vec<u32>,
    offsets: Vec<u32>,
}

impl Cells {
    pub fn new(log: &Ratings) -> Self {
        let (by_user, scale) = (log.by_user(), log.scale());
        let levels = scale.levels().len();
        let profiles = Profiles::of(by_user, scale);
        let ratings = by_user.indices().par_iter().zip(by_user.values()).with_min_len(1 << 14);
        let cells: Vec<u32> = ratings.map(|(&item, &value)| item * levels as u32 + scale.level(value) as u32).collect();

        let mut offsets = vec![0];
        for count in profiles.iter().flatten() {
            offsets.push(offsets[offsets.len() - 1] + count);
        }
        let (mut raters, mut next) = (vec![0; cells.len()], offsets.clone());
        for user in 0..by_user.rows() {
            for &cell in &cells[by_user.span(user)] {
                raters[next[cell as usize] as usize] = user as u32;
                next[cell as usize] += 1;
            }
        }
        Self {
            log: log.clone(),
            profiles,
            users: by_user.rows(),
            items: by_user.columns(),
            levels,
            cells,
            raters,
            offsets,
        }
    }

    /// The cells of a user's ratings.
    #[inline]
    pub fn of_user(&self, user: usize) -> &[u32] {
        &self.cells[self.log.by_user().span(user)]
    }

    /// The users who gave `item` this `level`.
    #[inline]
    pub fn raters(&self, item: usize, level: usize) -> &[u32] {
        let cell = item * self.levels + level;
        &self.raters[self.offsets[cell] as usize..self.offsets[cell + 1] as usize]
    }
}
