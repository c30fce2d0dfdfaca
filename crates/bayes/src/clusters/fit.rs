//! Fitting a panel by EM.
//!
//! A cluster's covariance Σ is drawn towards a centre T with the weight of κ rows: the penalty is κ
//! times the divergence of N(0, Σ) from N(0, T). The centre is the two-way factor model's covariance
//! and the table's pooled one, with an amount of each of their parts that the cluster learns.

use super::Panel;
use super::row::{BATCH, Batch, within_mixtures};
use crate::detection::Limit;
use crate::factors::Factors;
use crate::lanes::{
    Coefficients, LANES, Lanes, add_outer, at, entries, invert, multiply, triangle,
};
use crate::sampling::{correlated, normal};
use crate::table::{BAND, Table};
use absentia_numeric::kernels::ln;
use absentia_numeric::parallel::{add, reduce_blocks};
use absentia_numeric::random::Rng;
use fearless_simd::{Level, dispatch, f32x16, prelude::*};
use fearless_simd_macros::simd;

/// The parts of the centre: the pooled covariance, the factors, column noise, row noise and level.
const PARTS: usize = 5;
/// Variances are raised by this share before inverting, which single precision needs.
const RIDGE: f32 = 3e-5;
/// No variance of a centre falls below this, however alike a cluster's rows are.
const FLOOR: f32 = 1e-6;

/// What the clusters are drawn towards.
pub(crate) struct Prior {
    mean: Vec<f32>,
    parts: [Vec<f32>; PARTS],
    /// From the amounts of the parts to the centre.
    to_centre: Coefficients,
    /// From a matrix to its inner product with each part.
    to_overlaps: Coefficients,
}

impl Prior {
    /// The prior of a single cluster, for which the factor model's variances stand in as the pooled covariance.
    pub fn from_factors(model: &Factors) -> Self {
        let (columns, rank) = (model.columns(), model.rank);
        let shared = |i, j| {
            (0..rank)
                .map(|k| model.column(i)[k] * model.column(j)[k])
                .sum::<f32>()
        };
        let full = |entry: &dyn Fn(usize, usize) -> f32| {
            entries(columns).map(|(i, j)| entry(i, j)).collect()
        };
        let diagonal =
            |entry: &dyn Fn(usize) -> f32| full(&|i, j| if i == j { entry(i) } else { 0.0 });
        let parts = [
            diagonal(&|i| shared(i, i) + model.column_noise[i] + model.row_noise),
            full(&shared),
            diagonal(&|i| model.column_noise[i]),
            diagonal(&|_| model.row_noise),
            full(&|_, _| model.level_variance),
        ];
        Self::new((0..columns).map(|i| model.column(i)[rank]).collect(), parts)
    }

    /// The prior of the clusters, around the single cluster in `lane` of `pooled`.
    pub fn around(&self, pooled: &PanelFit, lane: usize) -> Self {
        let own = |lanes: &[Lanes]| lanes.iter().map(|lanes| lanes.0[lane]).collect();
        let mut parts = self.parts.clone();
        parts[0] = own(&pooled.covariances);
        Self::new(own(&pooled.panel.means), parts)
    }

    fn new(mean: Vec<f32>, parts: [Vec<f32>; PARTS]) -> Self {
        let copies: Vec<f32> = entries(mean.len())
            .map(|(i, j)| if i == j { 1.0 } else { 2.0 })
            .collect();
        Self {
            to_centre: Coefficients::new(copies.len(), PARTS, |entry, part| parts[part][entry]),
            to_overlaps: Coefficients::new(PARTS, copies.len(), |part, at| {
                copies[at] * parts[part][at]
            }),
            mean,
            parts,
        }
    }
}

/// A panel while it is being fitted.
#[derive(Clone)]
pub(crate) struct PanelFit {
    pub panel: Panel,
    covariances: Vec<Lanes>,
    /// κ.
    strength: Lanes,
    amounts: [Lanes; PARTS],
    /// The log prior density of each cluster, up to a constant.
    ln_prior: Lanes,
}

/// Sums over rows, weighted by membership.
struct Sums {
    /// Of 1, of the tightness and (unweighted) of the log-likelihood.
    totals: Vec<Lanes>,
    /// Of the centred row and of its outer product, times the tightness.
    first: Vec<Lanes>,
    second: Vec<Lanes>,
}

impl PanelFit {
    /// Sixteen single clusters: eight strengths of prior, around the factors and around none.
    pub fn pooled(prior: &Prior) -> Self {
        const STRENGTHS: [f32; 8] = [0.3, 0.6, 1.2, 2.0, 3.5, 7.0, 20.0, 100.0];
        let columns = prior.mean.len() as f32;
        let choose =
            |with: f32, without: f32| Lanes::from_fn(|lane| if lane < 8 { with } else { without });
        let noise = choose(1.0, 0.0);
        let amounts = [choose(0.0, 1.0), noise, noise, noise, Lanes::all(1.0)];
        let means = prior.mean.iter().map(|&mean| Lanes::all(mean)).collect();
        let strength = Lanes::from_fn(|lane| STRENGTHS[lane % 8] * columns);
        Self::start(prior, LANES, means, amounts, strength)
    }

    /// Mixtures that start from clusters scattered around the pooled one.
    pub fn scattered(prior: &Prior, mixtures: usize, strength: f32, rng: &mut Rng) -> Self {
        let columns = prior.mean.len();
        let shifts: [Vec<f32>; LANES] =
            std::array::from_fn(|_| correlated(columns, |i, j| prior.parts[0][at(i, j)], rng));
        let reach = 0.5;
        let mean = |column: usize| {
            Lanes::from_fn(|lane| prior.mean[column] + reach * shifts[lane][column])
        };
        let size = Lanes::from_fn(|_| (0.5 * normal(rng)).exp());
        let mut amounts = [size; PARTS];
        for amount in &mut amounts[1..] {
            *amount = Lanes::from_fn(|_| 0.05 * (1.0 * normal(rng)).exp());
        }
        Self::start(
            prior,
            mixtures,
            (0..columns).map(mean).collect(),
            amounts,
            Lanes::all(strength),
        )
    }

    fn start(
        prior: &Prior,
        mixtures: usize,
        means: Vec<Lanes>,
        amounts: [Lanes; PARTS],
        strength: Lanes,
    ) -> Self {
        let mut fit = Self {
            panel: Panel {
                mixtures,
                dof: 8.0,
                means,
                precisions: Vec::new(),
                offsets: Lanes::ZERO,
                votes: Lanes::all(1.0 / mixtures as f32),
            },
            covariances: Vec::new(),
            strength,
            amounts,
            ln_prior: Lanes::ZERO,
        };
        dispatch!(Level::new(), simd => {
            fit.covariances = fit.centre(simd, prior);
            fit.refresh(simd, prior, Lanes::all(1.0));
        });
        fit
    }

    /// Makes the mixture in `lane` the only one that counts.
    pub fn elect(&mut self, lane: usize) {
        self.panel.votes = Lanes::from_fn(|other| f32::from(other == lane));
    }

    /// One iteration, in which the centres move too if `tuning`. Returns the log posterior before it.
    pub fn step(&mut self, table: &Table, limits: &[Limit], prior: &Prior, tuning: bool) -> f64 {
        let gather = |rows| dispatch!(Level::new(), simd => gather(simd, &self.panel, table.slice(rows), limits));
        let sums = reduce_blocks(table.rows(), BAND, gather, |a: Sums, b| Sums {
            totals: add(a.totals, b.totals),
            first: add(a.first, b.first),
            second: add(a.second, b.second),
        });
        let share = self.panel.mixtures as f64 / LANES as f64;
        let term = |lane: usize| {
            let own = share * f64::from(sums.totals[2].0[lane]) + f64::from(self.ln_prior.0[lane]);
            f64::from(self.panel.votes.0[lane]) * own
        };
        let objective = (0..LANES).map(term).sum();
        let mut next = self.clone();
        dispatch!(Level::new(), simd => next.maximise(simd, sums, prior, tuning));
        if next.panel.is_valid(table.columns) {
            *self = next;
        }
        objective
    }

    #[simd]
    fn maximise<S: Simd>(&mut self, simd: S, sums: Sums, prior: &Prior, tuning: bool) {
        let Sums {
            totals,
            mut first,
            mut second,
        } = sums;
        let (count, weight) = (totals[0].get(simd), totals[1].get(simd).max(1e-10));
        let (strength, anchor) = (self.strength.get(simd), 1.0);
        add_outer(&mut second, -weight.recip(), &first);
        for ((mean, first), &target) in self.panel.means.iter_mut().zip(&mut first).zip(&prior.mean)
        {
            let departure = mean.get(simd) + first.get(simd) / weight - target;
            mean.set(departure * weight / (weight + anchor) + target);
            first.set(departure);
        }
        add_outer(&mut second, weight * anchor / (weight + anchor), &first);
        // Parameter expansion: EM alone is slow to find the size of a t's covariance.
        let resize = if tuning {
            (count + 1.0) / (weight + 1.0)
        } else {
            f32x16::splat(simd, 1.0)
        };
        let (mut centre, normaliser) = (self.centre(simd, prior), resize / (count + strength));
        for ((covariance, scatter), centre) in self.covariances.iter_mut().zip(&second).zip(&centre)
        {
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
        }
    }

    #[simd]
    fn centre<S: Simd>(&self, simd: S, prior: &Prior) -> Vec<Lanes> {
        let mut centre = vec![Lanes::ZERO; triangle(prior.mean.len())];
        prior.to_centre.accumulate(simd, &self.amounts, &mut centre);
        (0..prior.mean.len()).for_each(|k| centre[at(k, k)] += Lanes::all(FLOOR));
        centre
    }

    /// Derives the rest from the covariances and the clusters' sizes. Returns the inner product of
    /// the precision with each part of the centre.
    #[simd]
    fn refresh<S: Simd>(&mut self, simd: S, prior: &Prior, sizes: Lanes) -> [Lanes; PARTS] {
        let (panel, sizes) = (&mut self.panel, sizes.get(simd));
        let mut work = vec![Lanes::ZERO; prior.mean.len()];
        panel.precisions.clone_from(&self.covariances);
        let ln_det = invert_covariance(simd, &mut panel.precisions, &mut work);
        let ln_share = ln(sizes / within_mixtures(sizes, panel.mixtures, |a, b| a + b));
        panel.offsets.set(ln_share - ln_det * 0.5);

        let mut overlaps = [Lanes::ZERO; PARTS];
        prior
            .to_overlaps
            .apply(simd, &panel.precisions, &mut overlaps);
        let mut divergence = ln_det;
        for (overlap, amount) in overlaps.iter().zip(&self.amounts) {
            divergence += overlap.get(simd) * amount.get(simd);
        }
        let departure = |(mean, &target): (&Lanes, &f32)| Lanes::from(mean.get(simd) - target);
        let departures: Vec<Lanes> = panel.means.iter().zip(&prior.mean).map(departure).collect();
        multiply(simd, &panel.precisions, &departures, &mut work);
        let mut distance = f32x16::splat(simd, 0.0);
        for (k, (departure, product)) in departures.iter().zip(&work).enumerate() {
            divergence += panel.precisions[at(k, k)].get(simd) * FLOOR;
            distance += departure.get(simd) * product.get(simd);
        }
        self.ln_prior
            .set(ln_share - (divergence * self.strength.get(simd) + distance * 1.0) * 0.5);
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
fn gather<S: Simd>(simd: S, panel: &Panel, rows: &[f32], limits: &[Limit]) -> Sums {
    let (columns, zero) = (panel.means.len(), f32x16::splat(simd, 0.0));
    let [mut totals, mut first, mut second] =
        [3, columns, triangle(columns)].map(|len| vec![Lanes::ZERO; len]);
    let ftemp = 1.0;
    let mut batch = Batch::new(columns);
    for rows in rows.chunks(BATCH * columns) {
        batch.infer(simd, panel, rows, limits, ftemp);
        let mut weights = [zero; BATCH];
        for (row, weight) in batch.rows().iter().zip(&mut weights) {
            let membership = row.membership.get(simd);
            *weight = membership * row.tightness.get(simd);
            totals[0] += row.membership;
            totals[1] += Lanes::from(*weight);
            totals[2] += row.likelihood;
            let mut covariances = row.covariance.iter();
            for (k, &column) in row.gaps.iter().enumerate() {
                let own = &mut second[triangle(column)..];
                for (&other, covariance) in row.gaps[..=k].iter().zip(&mut covariances) {
                    own[other].add_product(covariance.get(simd), membership);
                }
            }
        }
        for (i, own) in batch.centred.iter().enumerate() {
            let mut left = weights;
            for r in 0..BATCH {
                left[r] *= own[r].get(simd);
                first[i] += Lanes::from(left[r]);
            }
            for (entry, right) in second[triangle(i)..][..=i].iter_mut().zip(&batch.centred) {
                let mut sum = entry.get(simd);
                for r in 0..BATCH {
                    sum = left[r].mul_add(right[r].get(simd), sum);
                }
                entry.set(sum);
            }
        }
    }
    Sums {
        totals,
        first,
        second,
    }
}
