//! How often each item was given each level.

use absentia_numeric::special::normalise;
use absentia_ratings::{Scale, Sparse};

/// The ratings' worth of the overall shares that is added to each column's own counts.
pub(crate) const SMOOTHING: f64 = 10.0;

/// The number of ratings at each level in each column: each item, for ratings stored by user.
#[derive(Debug, Clone)]
pub struct Profiles {
    counts: Vec<u32>,
    totals: Vec<f64>,
    overall: Vec<f64>,
}

impl Profiles {
    /// Counts `ratings` by column and level.
    pub fn of(ratings: &Sparse, scale: &Scale) -> Self {
        let levels = scale.levels().len();
        let mut counts = vec![0; ratings.columns() * levels];
        for (&column, &value) in ratings.indices().iter().zip(ratings.values()) {
            counts[column as usize * levels + scale.level(value)] += 1;
        }
        let mut totals = vec![0.0; levels];
        for column in counts.chunks_exact(levels) {
            for (total, &count) in totals.iter_mut().zip(column) {
                *total += f64::from(count);
            }
        }
        let mut overall: Vec<f64> = totals.iter().map(|total| total + 0.5).collect();
        normalise(&mut overall);
        Self { counts, totals, overall }
    }

    /// The counts of one column.
    #[inline]
    pub fn counts(&self, column: usize) -> &[u32] {
        let levels = self.totals.len();
        &self.counts[column * levels..][..levels]
    }

    /// The counts of each column in turn.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[u32]> + Clone {
        self.counts.chunks_exact(self.totals.len())
    }

    /// The number of ratings at each level.
    pub fn totals(&self) -> &[f64] {
        &self.totals
    }

    /// The share of each level among all ratings, kept above zero.
    pub fn overall(&self) -> &[f64] {
        &self.overall
    }

    /// Writes the shares that a column's levels would have without selection: its counts, smoothed
    /// towards the overall shares and weighted by `inverse_odds`. `None` is a column with no ratings.
    #[inline]
    pub fn unselected(&self, column: Option<usize>, inverse_odds: &[f64], shares: &mut [f64]) {
        let counts = column.map(|column| self.counts(column));
        for (level, share) in shares.iter_mut().enumerate() {
            let count = counts.map_or(0.0, |counts| counts[level].into());
            *share = (count + SMOOTHING * self.overall[level]) * inverse_odds[level];
        }
        normalise(shares);
    }
}
