//! From ratings to targets of unit size.

use crate::Als;
use absentia_ratings::{Ratings, Row};
use serde::{Deserialize, Serialize};

/// The map between ratings and the targets of unit size that [`Als`] works on.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Standard {
    /// The rating that becomes zero.
    pub centre: f64,
    /// The difference in ratings that becomes one.
    pub spread: f64,
}

impl Standard {
    /// The map that gives the ratings of `log` a root mean square of one about `centre`.
    pub fn about(centre: f64, log: &Ratings) -> Self {
        let squares: f64 = log.by_user().values().iter().map(|&value| (f64::from(value) - centre).powi(2)).sum();
        let spread = (squares / log.len().max(1) as f64).sqrt();
        Self { centre, spread: if spread > 1e-20 { spread } else { 1.0 } }
    }

    /// The rating that a target stands for.
    #[inline]
    pub fn rating(&self, target: f32) -> f64 {
        self.centre + self.spread * f64::from(target)
    }

    /// Writes the target of each rating.
    #[inline]
    pub fn targets(&self, ratings: &[f32], targets: &mut [f32]) {
        let (centre, scale) = (self.centre as f32, (1.0 / self.spread) as f32);
        targets.iter_mut().zip(ratings).for_each(|(target, value)| *target = (value - centre) * scale);
    }

    /// The row that `als` gives someone with these ratings and features.
    pub fn fold_in(&self, als: &Als, ratings: Row<'_>, features: &[f32]) -> Vec<f32> {
        let mut targets = vec![0.0; ratings.len()];
        self.targets(ratings.values, &mut targets);
        als.fold_in(Row { values: &targets, ..ratings }, features)
    }
}
