//! The full form: each row belongs to a cluster, and is multivariate t with that cluster's mean and
//! covariance. Work goes through the precision matrix, so a row costs a solve the size of its gaps.

mod fit;
mod row;

pub(crate) use fit::{PanelFit, Prior};

use crate::detection::Limit;
use crate::lanes::{self, LANES, Lanes, at, triangle};
use crate::sampling::{correlated, heavy_tail, pick};
use crate::table::Estimate;
use absentia_numeric::random::Rng;
use fearless_simd::{Level, dispatch, prelude::*};
use fearless_simd_macros::simd;
use row::{BATCH, Batch, Row};
use serde::{Deserialize, Serialize};

/// Sixteen clusters, one in each lane, that make up one or more independent mixtures. With g
/// mixtures, lane l belongs to mixture l mod g.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Panel {
    pub mixtures: usize,
    /// The degrees of freedom of the t.
    dof: f32,
    #[serde(with = "lanes::packed")]
    means: Vec<Lanes>,
    #[serde(with = "lanes::packed")]
    precisions: Vec<Lanes>,
    /// ln (the cluster's share of the rows) − ½ ln det (its covariance).
    offsets: Lanes,
    /// How much the lane's mixture counts in the panel's answer.
    votes: Lanes,
}

impl Panel {
    fn each_row(&self, rows: &[f32], limits: &[Limit], mut visit: impl FnMut(&Row)) {
        let temp = 1.0;
        let mut batch = Batch::new(self.means.len());
        for rows in rows.chunks(BATCH * self.means.len()) {
            dispatch!(Level::new(), simd => batch.infer(simd, self, rows, limits, temp));
            batch.rows().iter().for_each(&mut visit);
        }
    }

    /// The estimate of each gap of `rows`, in order.
    pub fn estimate(&self, rows: &[f32], limits: &[Limit]) -> Vec<Estimate> {
        #[simd]
        fn average<S: Simd>(simd: S, panel: &Panel, row: &Row, estimates: &mut Vec<Estimate>) {
            let weight = row.membership.get(simd) * panel.votes.get(simd);
            for (k, &column) in row.gaps.iter().enumerate() {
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
            let lane = pick(&self.weights(row).0, rng);
            let dof = self.dof + (self.means.len() - row.gaps.len()) as f32;
            let scale = row.scale.0[lane] * (dof - 2.0) / dof;
            let stretch = inflation * scale.sqrt() * heavy_tail(dof, rng);
            let noise = correlated(row.gaps.len(), |i, j| row.covariance[at(i, j)].0[lane], rng);
            let value = |k: usize| {
                self.means[row.gaps[k]].0[lane] + row.mean[k].0[lane] + stretch * noise[k]
            };
            drawn.extend((0..row.gaps.len()).map(value));
        });
        drawn
    }

    /// For each of `rows`, the chance that it belongs to each cluster of the cluster's mixture.
    pub fn memberships(&self, rows: &[f32], limits: &[Limit]) -> Vec<Lanes> {
        let mut memberships = Vec::new();
        self.each_row(rows, limits, |row| memberships.push(row.membership));
        memberships
    }

    fn weights(&self, row: &Row) -> Lanes {
        Lanes::from_fn(|lane| row.membership.0[lane] * self.votes.0[lane])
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

    pub fn is_valid(&self, columns: usize) -> bool {
        let mut numbers = self
            .means
            .iter()
            .chain(&self.precisions)
            .chain([&self.offsets, &self.votes]);
        (self.means.len(), self.precisions.len()) == (columns, triangle(columns))
            && self.mixtures.is_power_of_two()
            && self.mixtures <= LANES
            && (2.1..1e6).contains(&self.dof)
            && numbers.all(Lanes::is_finite)
    }
}
