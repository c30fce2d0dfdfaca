//! The E-step: each user's class memberships q_nk.
//!
//! With g_dk = Σ_v β_vdk (1 − μ_vd) the chance that class k leaves item d unrated,
//! ln q_nk = ln θ_k + Σ_d ln g_dk + Σ over n's ratings of ln(β_vdk / g_dk) + a constant. The middle sum
//! is the same for all users, so the cost follows the ratings and never users × items.

use crate::cells::Cells;
use crate::lanes::{Lanes, Warmer, map_records, row_of, sum_rows, total};
use absentia_numeric::kernels::exp;
use fearless_simd::{Level, dispatch, f32x16, prelude::*};
use fearless_simd_macros::simd;
use std::ops::Range;

/// The log of the smallest membership. It keeps products clear of the slow subnormal numbers.
const LEAST_LOG_MEMBERSHIP: f32 = -40.0;

/// How much each user belongs to each class.
#[derive(Clone)]
pub(crate) struct Memberships {
    /// q_nk, one row per user.
    pub rows: Vec<Lanes>,
    /// Σ_n q_nk.
    pub sizes: Vec<f64>,
}

impl Memberships {
    fn width(&self) -> usize {
        self.sizes.len().div_ceil(crate::lanes::LANES)
    }

    /// Infers the memberships from the rows ln(β_vdk / g_dk) and the terms that all users share.
    /// Returns the log-likelihood without its terms in ln μ.
    pub fn infer(&mut self, cells: &Cells, log_ratios: &[Lanes], shared: &[f64]) -> f64 {
        let top = shared.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        let shared = row_of(&shared.iter().map(|x| x - top).collect::<Vec<_>>(), -1e30);
        let warmer = Warmer::new(log_ratios, cells.log.len() * shared.len());
        let blocks = map_records(&mut self.rows, shared.len(), |users, rows| {
            warmer.warm();
            dispatch!(Level::new(), simd => infer_block(simd, cells, log_ratios, &shared, users, rows))
        });
        self.sizes = total(blocks.iter().map(|(sizes, _)| &sizes[..]), self.sizes.len());
        blocks.iter().map(|(_, log_likelihood)| log_likelihood).sum::<f64>() + top * cells.users as f64
    }

    /// Replaces these memberships by ones that go on past `latest`, by `momentum` times the way from here.
    pub fn extrapolate(&mut self, latest: &Self, momentum: f32) {
        let width = self.width();
        let blocks = map_records(&mut self.rows, width, |users, rows| {
            let latest = &latest.rows[users.start * width..users.end * width];
            dispatch!(Level::new(), simd => extrapolate_block(simd, latest, momentum, width, rows))
        });
        self.sizes = total(blocks.iter().map(Vec::as_slice), self.sizes.len());
    }
}

#[simd]
fn infer_block<S: Simd>(
    simd: S,
    cells: &Cells,
    log_ratios: &[Lanes],
    shared: &[Lanes],
    users: Range<usize>,
    rows: &mut [Lanes],
) -> (Vec<Lanes>, f64) {
    let width = shared.len();
    for (user, row) in users.zip(rows.chunks_exact_mut(width)) {
        sum_rows(simd, log_ratios, cells.of_user(user), row);
    }
    // A loop of its own has no unpredictable branch, so the processor overlaps several users.
    let (mut sizes, mut log_likelihood, mut product) = (vec![Lanes::default(); width], 0.0, 1.0f64);
    for row in rows.chunks_exact_mut(width) {
        let (mut top, mut sum) = (f32x16::splat(simd, f32::MIN), f32x16::splat(simd, 0.0));
        for (lanes, shared) in row.iter_mut().zip(shared) {
            lanes.add(shared.get(simd));
            top = top.max(lanes.get(simd));
        }
        let top = top.reduce_max();
        for lanes in row.iter_mut() {
            lanes.set(exp((lanes.get(simd) - top).max(LEAST_LOG_MEMBERSHIP)));
            sum += lanes.get(simd);
        }
        let sum = sum.reduce_sum();
        for (lanes, size) in row.iter_mut().zip(&mut sizes) {
            lanes.set(lanes.get(simd) * sum.recip());
            size.add(lanes.get(simd));
        }
        log_likelihood += f64::from(top);
        product *= f64::from(sum);
        if product > 1e300 {
            log_likelihood += std::mem::replace(&mut product, 1.0).ln();
        }
    }
    (sizes, log_likelihood + product.ln())
}

#[simd]
fn extrapolate_block<S: Simd>(
    simd: S,
    latest: &[Lanes],
    momentum: f32,
    width: usize,
    rows: &mut [Lanes],
) -> Vec<Lanes> {
    let mut sizes = vec![Lanes::default(); width];
    for (row, latest) in rows.chunks_exact_mut(width).zip(latest.chunks_exact(width)) {
        for ((lanes, latest), size) in row.iter_mut().zip(latest).zip(&mut sizes) {
            let latest = latest.get(simd);
            lanes.set((latest - lanes.get(simd)).mul_add(momentum, latest).max(0.0));
            size.add(lanes.get(simd));
        }
    }
    sizes
}
