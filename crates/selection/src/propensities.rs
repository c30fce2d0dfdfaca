//! The chance that each logged rating was given.

use crate::outcome::{Grid, NODES, add, node_mean};
use crate::response::Response;
use crate::{Correction, Id};
use absentia_numeric::special::normalise;

impl Correction {
    /// Where a pair comes among the [`propensities`](Self::propensities), if it is rated.
    pub fn position(&self, user: impl Id, item: impl Id) -> Option<usize> {
        let log = &self.frame.log;
        let (user, item) = (log.users().index(&user.text())? as usize, log.items().index(&item.text())?);
        Some(log.by_user().span(user).start + log.by_user().row(user).indices.binary_search(&item).ok()?)
    }

    /// The chance that each rating would be given, in the order of [`Ratings::triples`](crate::Ratings::triples).
    /// It follows from the user's activity, the item's popularity and the value. Weighted by the inverses, the
    /// log stands for everyone.
    pub fn propensities(&self) -> Vec<f64> {
        // Each rating stands for as many unrated cells as the odds against it. Those odds are raked to the
        // number of the unrated cells, and to their mean of μ.
        let response = Response::fit(&self.frame);
        let against =
            |(at, odds): (usize, f64)| self.tilted.ratio(self.frame.levels[at], self.outcome.left_out(at)) / odds;
        let mut against: Vec<f64> = response.odds(&self.frame).enumerate().map(against).collect();
        let mut weighted = [0.0; NODES];
        against.iter().enumerate().for_each(|(at, &odds)| add(&mut weighted, self.outcome.left_out(at), odds));
        let slope = raking_slope(&weighted, &self.unrated, against.len() as f64);
        against.iter_mut().enumerate().for_each(|(at, odds)| *odds *= (slope * self.outcome.left_out(at)).exp());
        normalise(&mut against);
        let unrated = against.len() as f64 * (self.rated_share().recip() - 1.0);
        against.into_iter().map(|share| 1.0 / (1.0 + share * unrated)).collect()
    }
}

/// The b for which `from` × exp(b μ) has the mean of μ that `to` has. It has a standard normal prior, which
/// counts as much as one of the `count` ratings.
fn raking_slope(from: &Grid, to: &Grid, count: f64) -> f64 {
    let moments = |grid: &Grid, slope: f64| {
        let mut shares: Grid = std::array::from_fn(|node| (grid[node] + 1e-12) * (slope * node_mean(node)).exp());
        normalise(&mut shares);
        let moment = |power| shares.iter().enumerate().map(|(node, p)| p * node_mean(node).powi(power)).sum::<f64>();
        (moment(1), moment(2) - moment(1).powi(2))
    };
    let (target, precision) = (moments(to, 0.0).0, 1.0 / count);
    (0..8).fold(0.0, |slope: f64, _| {
        let (mean, variance) = moments(from, slope);
        slope + ((target - mean - precision * slope) / (variance + precision)).clamp(-0.5, 0.5)
    })
}
