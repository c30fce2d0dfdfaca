//! The t mixture: each row belongs to a cluster, and is multivariate t with that cluster's mean and
//! covariance. Work goes through the precision matrix, so a row costs a solve the size of its gaps.

mod conditional;
mod fit;
mod prior;
#[cfg(test)]
mod reference;
mod row;
mod single;
mod sums;

pub(crate) use fit::MixtureFit;
pub(crate) use prior::Prior;

use crate::detection::Limit;
use crate::lanes::{self, LANES, Lanes};
use crate::sampling::pick;
use crate::symmetric::{at, triangle};
use crate::table::{Estimate, count_gaps};
use absentia_numeric::random::Rng;
use fearless_simd::{Level, dispatch, prelude::*};
use rand::RngExt;
use row::{BATCH, Batch, Row};
use serde::{Deserialize, Serialize};
use single::Single;

/// The degrees of freedom of a row's t distribution.
const DOF: f32 = 8.0;
/// The power to which the odds between clusters are raised in answers. Fitted clusters are surer of a
/// row than they should be.
const TEMPERING: f32 = 0.75;

/// Whether a row has few enough gaps for a wide covariance, whose time grows with their cube. Any other is left to
/// the factors, which fill it too low if its feature has a detection limit of its own.
pub(crate) fn is_well_observed(row: &[f32]) -> bool {
    count_gaps(row) <= 200
}

/// Sixteen clusters, one in each lane.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct TMixture {
    /// Whether the rows are shared out among them. Otherwise each is the pooled covariance of all the rows,
    /// under another strength of prior.
    pub clustered: bool,
    #[serde(with = "lanes::by_cluster")]
    means: Vec<Lanes>,
    #[serde(with = "lanes::by_cluster")]
    precisions: Vec<Lanes>,
    /// ln (the cluster's share of the rows) − ½ ln det (its covariance).
    #[serde(with = "lanes::single")]
    ln_normalisers: Lanes,
    /// For each column, how much each lane counts in the answer, apart from a row's membership.
    #[serde(with = "lanes::by_cluster")]
    pub column_weights: Vec<Lanes>,
    /// Whether it leaves out the rows that have too many gaps for it.
    #[serde(default)]
    pub selective: bool,
}

/// A mixture, ready to be asked.
pub(crate) struct MixturePredictor<'a> {
    mixture: &'a TMixture,
    limits: &'a [Limit],
    single: Option<Single>,
}

impl MixturePredictor<'_> {
    /// The estimate of each gap of `rows`, in order, unless the mixture does not take its row.
    pub fn estimate(&self, rows: &[f32]) -> Vec<Option<Estimate>> {
        let Some(single) = &self.single else {
            return self.mixture.map_gaps(rows, self.limits, |_, estimate| Some(estimate));
        };
        let mut taken = single.estimate(&self.mixture.taken(rows), self.limits).into_iter();
        let mut estimates = Vec::new();
        for row in rows.chunks_exact(self.mixture.means.len()) {
            let takes = self.mixture.takes(row);
            estimates.extend((0..count_gaps(row)).map(|_| if takes { taken.next() } else { None }));
        }
        estimates
    }

    /// A joint draw of the gaps of `rows`, which it must take, spread out by `inflation`.
    pub fn draw(&self, rows: &[f32], inflation: f32, rng: &mut Rng) -> Vec<f32> {
        match &self.single {
            Some(single) => single.draw(&self.mixture.taken(rows), self.limits, inflation, rng),
            None => self.mixture.draw(rows, self.limits, inflation, rng),
        }
    }
}

impl TMixture {
    /// Readies the mixture for rows that are cut off at `limits`, if there are any.
    pub fn prepare<'a>(&'a self, limits: &'a [Limit]) -> MixturePredictor<'a> {
        MixturePredictor { mixture: self, limits, single: self.single() }
    }

    /// Whether it learns from `row` and answers for it. The factors do so otherwise.
    pub fn takes(&self, row: &[f32]) -> bool {
        !self.selective || is_well_observed(row)
    }

    fn taken<'a>(&self, rows: &'a [f32]) -> Vec<&'a [f32]> {
        rows.chunks_exact(self.means.len()).filter(|row| self.takes(row)).collect()
    }

    /// The lane that answers for every column, if one does.
    fn single(&self) -> Option<Single> {
        let answers = |&lane: &usize| self.column_weights.iter().all(|weights| weights[lane] == 1.0);
        Some(Single::new(self, (0..LANES).filter(|_| !self.clustered).find(answers)?))
    }

    fn each_row(&self, rows: &[f32], limits: &[Limit], mut visit: impl FnMut(&Row)) {
        let mut batch = Batch::new(self.means.len());
        for rows in rows.chunks(BATCH * self.means.len()) {
            dispatch!(Level::new(), simd => batch.infer(simd, self, rows, limits, TEMPERING));
            batch.rows().iter().for_each(&mut visit);
        }
    }

    /// The estimate of each gap of `rows`, in order, with the means that the lanes give.
    pub fn estimate_by_lane(&self, rows: &[f32], limits: &[Limit]) -> Vec<(Lanes, Estimate)> {
        self.map_gaps(rows, limits, |means, estimate| (means, estimate))
    }

    fn map_gaps<T>(&self, rows: &[f32], limits: &[Limit], keep: impl Fn(Lanes, Estimate) -> T) -> Vec<T> {
        let mut kept = Vec::new();
        self.each_row(rows, limits, |row| {
            dispatch!(Level::new(), simd => for gap in 0..row.gaps.len() {
                let (means, estimate) = self.average(simd, row, gap);
                kept.push(keep(means, estimate));
            });
        });
        kept
    }

    /// The mean of one of a row's gaps in each lane, and its moments over the lanes.
    #[inline(always)]
    fn average<S: Simd>(&self, simd: S, row: &Row, gap: usize) -> (Lanes, Estimate) {
        let (column, (departure, within)) = (row.gaps[gap], row.posterior.moments(simd, gap));
        let weight = row.membership.get(simd) * self.column_weights[column].get(simd);
        let own = departure + self.means[column].get(simd);
        let mean = (own * weight).reduce_sum();
        (own.into(), Estimate { mean, variance: ((own - mean).mul_add(own - mean, within) * weight).reduce_sum() })
    }

    fn draw(&self, rows: &[f32], limits: &[Limit], inflation: f32, rng: &mut Rng) -> Vec<f32> {
        let mut drawn = Vec::new();
        self.each_row(rows, limits, |row| {
            // One number picks the lane of every gap, so they share a cluster.
            let position = rng.random();
            let lane = |&column: &usize| {
                let weights = Lanes::from_fn(|lane| row.membership.0[lane] * self.column_weights[column].0[lane]);
                pick(&weights.0, position)
            };
            let lanes: Vec<usize> = row.gaps.iter().map(lane).collect();
            let departures = row.posterior.draw(&lanes, self.means.len() - lanes.len(), inflation, rng);
            let means = row.gaps.iter().zip(lanes).map(|(&column, lane)| self.means[column][lane]);
            drawn.extend(means.zip(departures).map(|(mean, departure)| mean + departure));
        });
        drawn
    }

    /// For each of `rows`, the chance that it belongs to each cluster.
    pub fn memberships(&self, rows: &[f32], limits: &[Limit]) -> Vec<Lanes> {
        let mut memberships = Vec::new();
        self.each_row(rows, limits, |row| memberships.push(row.membership));
        memberships
    }

    /// The variance of each column given all the others, in one lane.
    pub fn unexplained(&self, lane: usize) -> impl Iterator<Item = f64> {
        (0..self.means.len()).map(move |k| f64::from(self.precisions[at(k, k)].0[lane]).recip())
    }

    pub fn is_valid(&self, columns: usize) -> bool {
        let mut numbers =
            self.means.iter().chain(&self.precisions).chain(&self.column_weights).chain([&self.ln_normalisers]);
        [&self.means, &self.column_weights, &self.precisions].map(Vec::len) == [columns, columns, triangle(columns)]
            && numbers.all(Lanes::is_finite)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::table::GAP;

    #[test]
    fn a_hand_worked_conditional_t() {
        // The inverse of the covariance [[3, 2, 1], [2, 4, 2], [1, 2, 3]] / 4.
        let mixture = TMixture {
            clustered: true,
            means: [1.0, 2.0, 3.0].map(Lanes::all).into(),
            precisions: [2.0, -1.0, 2.0, 0.0, -1.0, 2.0].map(Lanes::all).into(),
            ln_normalisers: Lanes::ZERO,
            column_weights: vec![Lanes::all(1.0); 3],
            selective: false,
        };
        // The middle is 1 above its mean, with variance 1: each end moves by ½ and keeps a variance of ½.
        let scale = (DOF + 1.0) / (DOF + 1.0 - 2.0);
        let found = mixture.prepare(&[]).estimate(&[GAP, 3.0, GAP]);
        assert_eq!(found.iter().flatten().count(), 2);
        for (found, mean) in found.iter().flatten().zip([1.5, 3.5]) {
            assert!((found.mean - mean).abs() < 1e-5 && (found.variance - 0.5 * scale).abs() < 1e-5);
        }
    }
}
