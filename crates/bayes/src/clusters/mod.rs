//! The full form: each row belongs to a cluster, and is multivariate t with that cluster's mean and
//! covariance. Work goes through the precision matrix, so a row costs a solve the size of its gaps.

mod fit;
mod prior;
mod row;

pub(crate) use fit::PanelFit;
pub(crate) use prior::Prior;

use crate::detection::Limit;
use crate::lanes::{self, Lanes, at, triangle};
use crate::sampling::{correlated, heavy_tail, pick};
use crate::table::Estimate;
use absentia_numeric::random::Rng;
use fearless_simd::{Level, dispatch, prelude::*};
use fearless_simd_macros::simd;
use rand::RngExt;
use row::{BATCH, Batch, Row};
use serde::{Deserialize, Serialize};

/// The degrees of freedom of a row's t distribution.
const DOF: f32 = 8.0;
/// The power to which the odds between clusters are raised in answers. Fitted clusters are surer of a
/// row than they should be.
const TEMPERING: f32 = 0.75;

/// Sixteen clusters, one in each lane.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Panel {
    /// Whether they are one mixture. Otherwise each is a model of all the rows.
    pub mixture: bool,
    #[serde(with = "lanes::packed")]
    means: Vec<Lanes>,
    #[serde(with = "lanes::packed")]
    precisions: Vec<Lanes>,
    /// ln (the cluster's share of the rows) − ½ ln det (its covariance).
    #[serde(with = "lanes::single")]
    offsets: Lanes,
    /// For each column, how much each lane counts in the answer, apart from a row's membership.
    #[serde(with = "lanes::packed")]
    pub votes: Vec<Lanes>,
}

impl Panel {
    fn each_row(&self, rows: &[f32], limits: &[Limit], mut visit: impl FnMut(&Row)) {
        let mut batch = Batch::new(self.means.len());
        for rows in rows.chunks(BATCH * self.means.len()) {
            dispatch!(Level::new(), simd => batch.infer(simd, self, rows, limits, TEMPERING));
            batch.rows().iter().for_each(&mut visit);
        }
    }

    /// The estimate of each gap of `rows`, in order.
    pub fn estimate(&self, rows: &[f32], limits: &[Limit]) -> Vec<Estimate> {
        #[simd]
        fn average<S: Simd>(simd: S, panel: &Panel, row: &Row, estimates: &mut Vec<Estimate>) {
            for (k, &column) in row.gaps.iter().enumerate() {
                let weight = row.membership.get(simd) * panel.votes[column].get(simd);
                let own = row.mean[k].get(simd) + panel.means[column].get(simd);
                let mean = (own * weight).reduce_sum();
                let within = row.covariance[at(k, k)].get(simd).max(0.0) * row.scale.get(simd);
                let variance = ((own - mean).mul_add(own - mean, within) * weight).reduce_sum();
                estimates.push(Estimate { mean, variance });
            }
        }
        let mut estimates = Vec::new();
        self.each_row(rows, limits, |row| {
            dispatch!(Level::new(), simd => average(simd, self, row, &mut estimates));
        });
        estimates
    }

    /// A joint draw of the gaps of `rows`, spread out by `inflation`.
    pub fn draw(&self, rows: &[f32], limits: &[Limit], inflation: f32, rng: &mut Rng) -> Vec<f32> {
        let mut drawn = Vec::new();
        self.each_row(rows, limits, |row| {
            // One number picks the lane of every gap, so they share a cluster.
            let position = rng.random();
            let lane = |&column: &usize| {
                let weights = Lanes::from_fn(|lane| row.membership.0[lane] * self.votes[column].0[lane]);
                pick(&weights.0, position)
            };
            let lanes: Vec<usize> = row.gaps.iter().map(lane).collect();
            let dof = DOF + (self.means.len() - lanes.len()) as f32;
            let stretch = inflation * ((dof - 2.0) / dof).sqrt() * heavy_tail(dof, rng);
            let covariance = |i, j, lane: usize| row.covariance[at(i, j)].0[lane] * row.scale.0[lane];
            let noise = correlated(lanes.len(), |i, j| covariance(i, j, lanes[0]), rng);
            for (k, (&lane, &column)) in lanes.iter().zip(&row.gaps).enumerate() {
                let size = stretch * (covariance(k, k, lane) / covariance(k, k, lanes[0])).abs().sqrt();
                drawn.push(self.means[column].0[lane] + row.mean[k].0[lane] + size * noise[k]);
            }
        });
        drawn
    }

    /// For each of `rows`, the chance that it belongs to each cluster.
    pub fn memberships(&self, rows: &[f32], limits: &[Limit]) -> Vec<Lanes> {
        let mut memberships = Vec::new();
        self.each_row(rows, limits, |row| memberships.push(row.membership));
        memberships
    }

    /// The mean that each lane gives to each gap of `rows`.
    pub fn means_by_lane(&self, rows: &[f32], limits: &[Limit]) -> Vec<Lanes> {
        let mut means = Vec::new();
        self.each_row(rows, limits, |row| {
            for (mut mean, &column) in row.mean.iter().copied().zip(&row.gaps) {
                mean += self.means[column];
                means.push(mean);
            }
        });
        means
    }

    /// The variance of each column given all the others, in one lane.
    pub fn unexplained(&self, lane: usize) -> impl Iterator<Item = f64> {
        (0..self.means.len()).map(move |k| f64::from(self.precisions[at(k, k)].0[lane]).recip())
    }

    pub fn is_valid(&self, columns: usize) -> bool {
        let mut numbers = self.means.iter().chain(&self.precisions).chain(&self.votes).chain([&self.offsets]);
        [&self.means, &self.votes, &self.precisions].map(Vec::len) == [columns, columns, triangle(columns)]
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
        let panel = Panel {
            mixture: true,
            means: [1.0, 2.0, 3.0].map(Lanes::all).into(),
            precisions: [2.0, -1.0, 2.0, 0.0, -1.0, 2.0].map(Lanes::all).into(),
            offsets: Lanes::ZERO,
            votes: vec![Lanes::all(1.0); 3],
        };
        // The middle is 1 above its mean, with variance 1: each end moves by ½ and keeps a variance of ½.
        let scale = (DOF + 1.0) / (DOF + 1.0 - 2.0);
        let found = panel.estimate(&[GAP, 3.0, GAP], &[]);
        assert_eq!(found.len(), 2);
        for (found, mean) in found.iter().zip([1.5, 3.5]) {
            assert!((found.mean - mean).abs() < 1e-5 && (found.variance - 0.5 * scale).abs() < 1e-5);
        }
    }
}
