//! A mixture of which one lane alone is asked. The lanes are then free to hold sixteen rows, which makes a
//! full covariance affordable for hundreds of columns.

use super::TMixture;
use super::conditional::{Column, Conditional};
use super::sums::Sums;
use crate::detection::{Limit, Limits};
use crate::lanes::{Coefficients, LANES, Lanes, inner};
use crate::symmetric::{at, entries, triangle};
use crate::table::{Estimate, GAP, count_gaps, is_gap, observed_level};
use absentia_numeric::gemm::{View, gemm_f32};
use absentia_numeric::random::Rng;
use fearless_simd::{Level, dispatch, prelude::*};
use fearless_simd_macros::simd;

/// One lane of a mixture.
pub(super) struct Single {
    means: Vec<f32>,
    /// Packed, and laid out for products.
    precision: Vec<f32>,
    to_gradient: Coefficients,
    ln_normaliser: f32,
}

/// Up to sixteen rows with about as many gaps as one another.
#[derive(Default)]
struct Block {
    /// The columns of each row's gaps. A row with fewer than the others has idle ones after its own.
    gaps: [Vec<usize>; LANES],
    /// Each column's values less its mean, with zero in the gaps.
    centred: Vec<Lanes>,
    posterior: Conditional,
    likelihood: Lanes,
}

impl Single {
    pub fn new(mixture: &TMixture, lane: usize) -> Self {
        let [means, precision] =
            [&mixture.means, &mixture.precisions].map(|all| Vec::from_iter(all.iter().map(|lanes| lanes[lane])));
        let to_gradient = Coefficients::new(means.len(), means.len(), |i, j| precision[at(i, j)]);
        Self { means, precision, to_gradient, ln_normaliser: mixture.ln_normalisers[lane] }
    }

    /// Infers `rows` in the order of their numbers of gaps. `visit` is told which of them a block holds.
    fn each_block(&self, rows: &[&[f32]], limits: &[Limit], mut visit: impl FnMut(&[usize], &Block)) {
        let (mut order, mut block) = (Vec::from_iter(0..rows.len()), Block::default());
        order.sort_by_cached_key(|&row| std::cmp::Reverse(count_gaps(rows[row])));
        for members in order.chunks(LANES) {
            let own = Vec::from_iter(members.iter().map(|&row| rows[row]));
            dispatch!(Level::new(), simd => self.infer(simd, &own, limits, &mut block));
            visit(members, &block);
        }
    }

    /// What `answer` makes of the gaps in each lane of each block, in the order of `rows`.
    fn map_rows<T: Clone>(
        &self,
        rows: &[&[f32]],
        limits: &[Limit],
        mut answer: impl FnMut(&Block) -> Vec<Vec<T>>,
    ) -> Vec<T> {
        let mut answers = vec![Vec::new(); rows.len()];
        self.each_block(rows, limits, |members, block| {
            members.iter().zip(answer(block)).for_each(|(&row, own)| answers[row] = own);
        });
        answers.concat()
    }

    /// The estimate of each gap of `rows`, in order.
    pub fn estimate(&self, rows: &[&[f32]], limits: &[Limit]) -> Vec<Estimate> {
        self.map_rows(rows, limits, |block| {
            let mut answers = block.gaps.each_ref().map(|gaps| Vec::with_capacity(gaps.len()));
            dispatch!(Level::new(), simd => for gap in 0..block.posterior.mean.len() {
                let (mean, variance) = block.posterior.moments(simd, gap);
                for (lane, (answers, gaps)) in answers.iter_mut().zip(&block.gaps).enumerate() {
                    let estimate = |&column: &usize| Estimate { mean: self.means[column] + mean[lane], variance: variance[lane] };
                    answers.extend(gaps.get(gap).map(estimate));
                }
            });
            answers.into()
        })
    }

    /// A joint draw of the gaps of `rows`, spread out by `inflation`.
    pub fn draw(&self, rows: &[&[f32]], limits: &[Limit], inflation: f32, rng: &mut Rng) -> Vec<f32> {
        self.map_rows(rows, limits, |block| {
            let draw = |(lane, gaps): (usize, &Vec<usize>)| {
                let drawn =
                    block.posterior.draw(&vec![lane; gaps.len()], self.means.len() - gaps.len(), inflation, rng);
                gaps.iter().zip(drawn).map(|(&column, drawn)| self.means[column] + drawn).collect()
            };
            block.gaps.iter().enumerate().map(draw).collect()
        })
    }

    /// The E-step.
    pub fn gather(&self, rows: &[&[f32]], limits: &[Limit]) -> Sums<f32> {
        let columns = self.means.len();
        let (mut sums, mut weighted) = (Sums::new(columns), Vec::with_capacity(rows.len() * columns));
        self.each_block(rows, limits, |members, block| {
            for (lane, gaps) in block.gaps.iter().enumerate().take(members.len()) {
                let (weight, start) = (block.posterior.precision_scale[lane], weighted.len());
                weighted.extend(block.centred.iter().map(|centred| centred[lane]));
                let row = &mut weighted[start..];
                gaps.iter().zip(&block.posterior.mean).for_each(|(&column, mean)| row[column] = mean[lane]);
                sums.first.iter_mut().zip(&*row).for_each(|(sum, value)| *sum += weight * value);
                row.iter_mut().for_each(|value| *value *= weight.sqrt());
                sums.totals.iter_mut().zip([1.0, weight, block.likelihood[lane]]).for_each(|(sum, own)| *sum += own);
            }
            block.add_covariances(&mut sums.second);
        });
        let (weighted, mut products) = (View::new(&weighted, rows.len(), columns), vec![0.0; columns * columns]);
        gemm_f32(1.0, weighted.t(), weighted, 0.0, &mut products);
        sums.second.iter_mut().zip(entries(columns)).for_each(|(sum, (i, j))| *sum += products[i * columns + j]);
        sums
    }

    #[simd]
    fn infer<S: Simd>(&self, simd: S, rows: &[&[f32]], limits: &[Limit], block: &mut Block) {
        let columns = self.means.len();
        block.load(rows, &self.means);
        let Block { gaps, centred, posterior, likelihood } = block;
        let mut work = vec![Lanes::ZERO; columns];
        self.to_gradient.accumulate(simd, centred, &mut work);
        let distance = inner(simd, centred, &work);
        let most = gaps.iter().map(Vec::len).max().unwrap_or(0);
        let gradient = |k| Lanes::from_fn(|lane| gaps[lane].get(k).map_or(0.0, |&column: &usize| -work[column][lane]));
        let gradient = Vec::from_iter((0..most).map(gradient));
        self.copy_blocks(gaps, most, &mut posterior.covariance);
        let observed = Lanes::from_fn(|lane| (columns - gaps[lane].len()) as f32).get(simd);
        let mut score = posterior.condition(&gradient, distance, observed, &mut work) + self.ln_normaliser;
        if !limits.is_empty() {
            let level = Lanes::from_fn(|lane| rows.get(lane).map_or(0.0, |row| observed_level(row)));
            score += posterior.censor(
                level.get(simd),
                &mut work,
                #[inline(always)]
                |k| {
                    let undetected = |lane: usize| gaps[lane].get(k).copied().filter(|&j| rows[lane][j] == GAP);
                    Some(self.columns(simd, std::array::from_fn(undetected), limits))
                },
            );
        }
        likelihood.set(score);
    }

    /// Sets each lane of `blocks` to the block of the precision that its `gaps` pick, and pads it with the identity.
    #[inline(always)]
    fn copy_blocks(&self, gaps: &[Vec<usize>; LANES], most: usize, blocks: &mut Vec<Lanes>) {
        blocks.clear();
        blocks.resize(triangle(most), Lanes::ZERO);
        for k in 0..most {
            let entries = &mut blocks[triangle(k)..][..=k];
            entries[k] = Lanes::all(1.0);
            for (lane, gaps) in gaps.iter().enumerate().filter(|own| k < own.1.len()) {
                let own = &self.precision[triangle(gaps[k])..];
                entries.iter_mut().zip(gaps).for_each(|(entry, &other)| entry[lane] = own[other]);
            }
        }
    }

    /// A column in each lane, or none where nothing is to be censored.
    #[inline(always)]
    fn columns<S: Simd>(&self, simd: S, columns: [Option<usize>; LANES], limits: &[Limit]) -> Column<S> {
        Column {
            limits: Limits::pick(simd, limits, columns),
            mean: Lanes::from_fn(|lane| columns[lane].map_or(0.0, |j| self.means[j])).get(simd),
            precision: Lanes::from_fn(|lane| columns[lane].map_or(1.0, |j| self.precision[at(j, j)])).get(simd),
        }
    }
}

impl Block {
    #[inline(always)]
    fn load(&mut self, rows: &[&[f32]], means: &[f32]) {
        self.gaps.iter_mut().for_each(Vec::clear);
        self.centred.clear();
        self.centred.resize(means.len(), Lanes::ZERO);
        for (lane, (row, gaps)) in rows.iter().zip(&mut self.gaps).enumerate() {
            for (column, ((&value, mean), centred)) in row.iter().zip(means).zip(&mut self.centred).enumerate() {
                if is_gap(value) { gaps.push(column) } else { centred[lane] = value - mean }
            }
        }
    }

    /// Adds the covariance of each row's gaps to their places in the packed `sums`.
    fn add_covariances(&self, sums: &mut [f32]) {
        for k in 0..self.posterior.mean.len() {
            let entries = &self.posterior.covariance[triangle(k)..][..=k];
            for (lane, gaps) in self.gaps.iter().enumerate().filter(|own| k < own.1.len()) {
                let own = &mut sums[triangle(gaps[k])..];
                entries.iter().zip(gaps).for_each(|(entry, &other)| own[other] += entry[lane]);
            }
        }
    }
}
