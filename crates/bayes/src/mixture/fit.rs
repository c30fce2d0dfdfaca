//! Fitting a mixture by EM.

use super::TMixture;
use super::prior::{PARTS, Prior};
use super::row::{BATCH, Batch};
use super::sums::Sums;
use crate::detection::Limit;
use crate::lanes::{LANES, Lanes, around};
use crate::sampling::{correlated, normal};
use crate::symmetric::{add_outer, add_outers, at, entries, invert, multiply, triangle};
use crate::table::{BAND, Table};
use absentia_numeric::kernels::ln;
use absentia_numeric::parallel::reduce_blocks;
use absentia_numeric::random::Rng;
use fearless_simd::{Level, dispatch, f32x16, prelude::*};
use fearless_simd_macros::simd;

/// The weight, in rows, of the prior on a cluster's mean.
pub(super) const ANCHOR: f32 = 3.0;
/// Variances are raised by this share before inverting, which single precision needs.
const RIDGE: f32 = 3e-5;
/// No variance of a centre falls below this, however alike a cluster's rows are.
pub(super) const FLOOR: f32 = 1e-6;

/// A mixture while it is being fitted.
#[derive(Clone)]
pub(crate) struct MixtureFit {
    pub mixture: TMixture,
    pub(super) covariances: Vec<Lanes>,
    /// κ.
    pub(super) strength: Lanes,
    /// How much of each part the cluster's centre has.
    pub(super) amounts: [Lanes; PARTS],
    /// The cluster's own addition to each variance of its centre.
    pub(super) diagonal: Vec<Lanes>,
    /// The log prior density of each cluster, up to a constant.
    ln_prior: Lanes,
}

impl MixtureFit {
    /// Sixteen single clusters that start from the factor model, under priors that grow from a tenth
    /// of a row for each column to 26.
    pub fn pooled(prior: &Prior) -> Self {
        let columns = prior.mean.len() as f32;
        let means = prior.mean.iter().map(|&mean| Lanes::all(mean)).collect();
        let strength = Lanes::from_fn(|lane| 0.1 * 1.45f32.powi(lane as i32) * columns);
        Self::start(prior, false, means, [0.0, 1.0, 1.0, 1.0, 1.0].map(Lanes::all), strength)
    }

    /// Centres the single clusters on the least shrunk one's covariance with its correlations cubed, and
    /// returns that prior. Cubing keeps the strong correlations and all but removes those of chance.
    pub fn sharpen(&mut self, prior: &Prior) -> Prior {
        let covariance = |i, j| self.covariances[at(i, j)].0[0];
        let cubed = |(i, j)| {
            let shared = covariance(i, j);
            shared * (shared / covariance(i, i)) * (shared / covariance(j, j))
        };
        let sharp = prior.replace(prior.mean.clone(), entries(prior.mean.len()).map(cubed).collect());
        self.amounts = [0.7, 0.0, 0.0, 0.0, 0.0].map(Lanes::all);
        self.diagonal.fill(Lanes::ZERO);
        dispatch!(Level::new(), simd => self.refresh(simd, &sharp, Lanes::all(1.0)));
        sharp
    }

    /// The `prior` of the clusters, around the single cluster in `lane`.
    pub fn as_prior(&self, prior: &Prior, lane: usize) -> Prior {
        let own = |lanes: &[Lanes]| lanes.iter().map(|lanes| lanes[lane]).collect();
        prior.replace(own(&self.mixture.means), own(&self.covariances))
    }

    /// Lets one of the single clusters answer alone. The others learn from what it makes of the gaps.
    pub fn choose(&mut self, lane: usize) {
        self.mixture.column_weights.fill(around(lane as f32));
    }

    /// A mixture whose clusters start scattered around the pooled one, in place and in size.
    pub fn scattered(prior: &Prior, rng: &mut Rng) -> Self {
        let columns = prior.mean.len();
        let shift = |_| correlated(columns, |i, j| prior.parts[0][at(i, j)], rng);
        let shifts: [Vec<f32>; LANES] = std::array::from_fn(shift);
        let mean = |column: usize| Lanes::from_fn(|lane| prior.mean[column] + 0.7 * shifts[lane][column]);
        let amounts: [Lanes; PARTS] = std::array::from_fn(|part| {
            let (typical, spread) = if part == 0 { (1.0, 0.5) } else { (0.05, 1.0) };
            Lanes::from_fn(|_| typical * (spread * normal(rng)).exp())
        });
        Self::start(prior, true, (0..columns).map(mean).collect(), amounts, Lanes::all(columns as f32 + 5.0))
    }

    fn start(prior: &Prior, clustered: bool, means: Vec<Lanes>, amounts: [Lanes; PARTS], strength: Lanes) -> Self {
        let columns = means.len();
        let mut fit = Self {
            mixture: TMixture {
                clustered,
                means,
                precisions: Vec::new(),
                ln_normalisers: Lanes::ZERO,
                column_weights: vec![Lanes::all(if clustered { 1.0 } else { 1.0 / LANES as f32 }); columns],
                selective: false,
            },
            covariances: Vec::new(),
            strength,
            amounts,
            diagonal: (0..columns).map(|k| Lanes::all(0.1 * prior.parts[0][at(k, k)])).collect(),
            ln_prior: Lanes::ZERO,
        };
        dispatch!(Level::new(), simd => {
            fit.covariances = fit.centre(simd, prior);
            fit.refresh(simd, prior, Lanes::all(1.0));
        });
        fit
    }

    /// One iteration, in which the centres move too if `tuning`. Returns the log posterior before it.
    pub fn step(&mut self, table: &Table, limits: &[Limit], prior: &Prior, tuning: bool) -> f64 {
        let sums = match self.mixture.single() {
            Some(single) => {
                let gather = |rows| single.gather(&self.mixture.taken(table.slice(rows)), limits);
                // The rows with most gaps take most of the time, so a short table needs short bands.
                let band = (table.rows() / LANES).next_multiple_of(LANES).clamp(4 * LANES, BAND);
                reduce_blocks(table.rows(), band, gather, Sums::merge).in_every_lane()
            }
            None => {
                let gather =
                    |rows| dispatch!(Level::new(), simd => gather(simd, &self.mixture, table.slice(rows), limits));
                reduce_blocks(table.rows(), BAND, gather, Sums::merge)
            }
        };
        // Every lane of a mixture holds the whole likelihood.
        let share = if self.mixture.clustered { 1.0 / LANES as f64 } else { 1.0 };
        let term = |lane: usize| {
            let own = share * f64::from(sums.totals[2].0[lane]) + f64::from(self.ln_prior.0[lane]);
            let column_weights: f32 =
                self.mixture.column_weights.iter().map(|column_weights| column_weights.0[lane]).sum();
            own * f64::from(column_weights) / table.columns as f64
        };
        let objective = (0..LANES).map(term).sum();
        let mut next = self.clone();
        dispatch!(Level::new(), simd => next.maximise(simd, sums, prior, tuning));
        if next.mixture.is_valid(table.columns) {
            *self = next;
        }
        objective
    }

    #[simd]
    fn maximise<S: Simd>(&mut self, simd: S, sums: Sums, prior: &Prior, tuning: bool) {
        let Sums { totals, mut first, mut second } = sums;
        let (count, weight) = (totals[0].get(simd), totals[1].get(simd).max(1e-10));
        let strength = self.strength.get(simd);
        add_outer(&mut second, -weight.recip(), &first);
        for ((mean, first), &target) in self.mixture.means.iter_mut().zip(&mut first).zip(&prior.mean) {
            let departure = mean.get(simd) + first.get(simd) / weight - target;
            mean.set(departure * weight / (weight + ANCHOR) + target);
            first.set(departure);
        }
        add_outer(&mut second, weight * ANCHOR / (weight + ANCHOR), &first);
        // Parameter expansion: EM alone is slow to find the size of a t's covariance.
        let resize = if tuning { (count + 1.0) / (weight + 1.0) } else { f32x16::splat(simd, 1.0) };
        let (mut centre, normaliser) = (self.centre(simd, prior), resize / (count + strength));
        for ((covariance, scatter), centre) in self.covariances.iter_mut().zip(&second).zip(&centre) {
            covariance.set(centre.get(simd).mul_add(strength, scatter.get(simd)) * normaliser);
        }
        let found = self.refresh(simd, prior, (count + 1.0).into());
        if tuning {
            let mut wanted = [Lanes::ZERO; PARTS];
            invert_covariance(simd, &mut centre, &mut first);
            prior.to_overlaps.apply(simd, &centre, &mut wanted);
            for ((amount, wanted), found) in self.amounts.iter_mut().zip(wanted).zip(found) {
                let ratio = wanted.get(simd).max(1e-20) / found.get(simd).max(1e-20);
                amount.set(amount.get(simd) * ratio.max(0.1).min(10.0));
            }
            for (k, own) in self.diagonal.iter_mut().enumerate() {
                let ratio = centre[at(k, k)].get(simd) / self.mixture.precisions[at(k, k)].get(simd);
                own.set(own.get(simd) * ratio.max(0.1).min(10.0));
            }
        }
    }

    #[simd]
    fn centre<S: Simd>(&self, simd: S, prior: &Prior) -> Vec<Lanes> {
        let mut centre = vec![Lanes::ZERO; triangle(prior.mean.len())];
        prior.to_centre.accumulate(simd, &self.amounts, &mut centre);
        for (k, own) in self.diagonal.iter().enumerate() {
            centre[at(k, k)] += Lanes::from(own.get(simd) + FLOOR);
        }
        centre
    }

    /// Derives the rest from the covariances and the clusters' sizes. Returns the inner product of
    /// the precision with each part of the centre.
    #[simd]
    fn refresh<S: Simd>(&mut self, simd: S, prior: &Prior, sizes: Lanes) -> [Lanes; PARTS] {
        let (mixture, sizes) = (&mut self.mixture, sizes.get(simd));
        let mut work = vec![Lanes::ZERO; prior.mean.len()];
        mixture.precisions.clone_from(&self.covariances);
        let ln_det = invert_covariance(simd, &mut mixture.precisions, &mut work);
        let ln_share = if mixture.clustered { ln(sizes / sizes.reduce_sum()) } else { f32x16::splat(simd, 0.0) };
        mixture.ln_normalisers.set(ln_share - ln_det * 0.5);

        let mut overlaps = [Lanes::ZERO; PARTS];
        prior.to_overlaps.apply(simd, &mixture.precisions, &mut overlaps);
        let mut divergence = ln_det;
        for (overlap, amount) in overlaps.iter().zip(&self.amounts) {
            divergence += overlap.get(simd) * amount.get(simd);
        }
        let departure = |(mean, &target): (&Lanes, &f32)| Lanes::from(mean.get(simd) - target);
        let departures: Vec<Lanes> = mixture.means.iter().zip(&prior.mean).map(departure).collect();
        multiply(simd, &mixture.precisions, &departures, &mut work);
        let mut distance = f32x16::splat(simd, 0.0);
        for (k, (departure, product)) in departures.iter().zip(&work).enumerate() {
            divergence += mixture.precisions[at(k, k)].get(simd) * (self.diagonal[k].get(simd) + FLOOR);
            distance += departure.get(simd) * product.get(simd);
        }
        self.ln_prior.set(ln_share - (divergence * self.strength.get(simd) + distance * ANCHOR) * 0.5);
        overlaps
    }
}

#[inline(always)]
fn invert_covariance<S: Simd>(simd: S, matrix: &mut [Lanes], work: &mut [Lanes]) -> f32x16<S> {
    for k in 0..work.len() {
        let variance = &mut matrix[at(k, k)];
        variance.set(variance.get(simd) * (1.0 + RIDGE));
    }
    invert(simd, matrix, work)
}

/// The E-step.
#[simd]
fn gather<S: Simd>(simd: S, mixture: &TMixture, rows: &[f32], limits: &[Limit]) -> Sums {
    let (columns, zero) = (mixture.means.len(), f32x16::splat(simd, 0.0));
    let Sums { mut totals, mut first, mut second } = Sums::<Lanes>::new(columns);
    let mut batch = Batch::new(columns);
    for rows in rows.chunks(BATCH * columns) {
        batch.infer(simd, mixture, rows, limits, 1.0);
        let mut weights = [zero; BATCH];
        for (row, weight) in batch.rows().iter().zip(&mut weights) {
            let membership = row.membership.get(simd);
            *weight = membership * row.posterior.precision_scale.get(simd);
            totals[0] += row.membership;
            totals[1] += Lanes::from(*weight);
            totals[2] += row.likelihood;
            let mut covariances = row.posterior.covariance.iter();
            for (k, &column) in row.gaps.iter().enumerate() {
                let own = &mut second[triangle(column)..];
                for (&other, covariance) in row.gaps[..=k].iter().zip(&mut covariances) {
                    own[other].add_product(covariance.get(simd), membership);
                }
            }
        }
        for (sum, own) in first.iter_mut().zip(&batch.centred) {
            for r in 0..BATCH {
                sum.add_product(weights[r], own[r].get(simd));
            }
        }
        add_outers(&mut second, weights, &batch.centred);
    }
    Sums { totals, first, second }
}
