//! Rough sweeps that take the factors from random to about the right directions.
//!
//! Each column is solved as if the others were not there, which is a step of power iteration and
//! costs a fraction of an exact sweep.

use crate::kernel::{Background, Design, RUN};
use crate::step::Rows;
use crate::table::Table;
use absentia_numeric::{lanes::LANES, parallel};
use fearless_simd::{Level, dispatch, f32x16, prelude::*};
use fearless_simd_macros::simd;

/// The rows that one task takes.
const TASK_ROWS: usize = 128;

/// Writes each row's rough solution.
pub(crate) fn solve(design: &Design<'_>, rows: &Rows<'_>, solutions: &mut Table) {
    let (width, blocks) = (design.penalties.len(), solutions.stride() / LANES);
    let Background { gram, right, .. } = design.unrated;
    let mut base = Table::zeros(2, width);
    base.update(|part, out| {
        for (k, out) in out.iter_mut().enumerate() {
            *out = match part {
                0 => right.get(k).copied().unwrap_or(0.0),
                _ => gram.get(k * width + k).unwrap_or(&0.0) + design.penalties[k],
            };
        }
    });
    parallel::map(solutions.lines.chunks_mut(TASK_ROWS * blocks).enumerate(), |(task, lines)| {
        dispatch!(Level::new(), simd => solve_task(simd, design, rows, &base, task * TASK_ROWS, lines));
    });
}

/// `base` has the right-hand side and the diagonal of a row without ratings.
#[simd]
fn solve_task<S: Simd>(
    simd: S,
    design: &Design<'_>,
    rows: &Rows<'_>,
    base: &Table,
    first: usize,
    solutions: &mut [[f32; LANES]],
) {
    let (blocks, factors, unrated) = (base.stride() / LANES, &*design.factors.lines, design.unrated);
    let (mut sums, mut targets) = (base.lines.clone(), [0.0; RUN]);
    for (row, solution) in (first..).zip(solutions.chunks_mut(blocks)) {
        sums.copy_from_slice(&base.lines);
        let (pulls, diagonals) = sums.split_at_mut(blocks);
        for span in rows.runs(row) {
            let run = rows.run(row, span, &mut targets);
            for (block, (pull_line, diagonal_line)) in pulls.iter_mut().zip(&mut *diagonals).enumerate() {
                let (one, keep) = design.stand_in(simd, block);
                let (mut pull, mut diagonal) =
                    (f32x16::from_slice(simd, pull_line), f32x16::from_slice(simd, diagonal_line));
                for ((&index, &weight), &target) in run.indices.iter().zip(run.weights).zip(run.targets) {
                    let lines = &factors[index as usize * blocks..];
                    let x = f32x16::from_slice(simd, &lines[block]).mul_add(keep, one);
                    let (bias, extra) = (if design.biased { lines[0][0] } else { 0.0 }, weight - unrated.weight);
                    pull = x.mul_add(weight * target - unrated.weight * unrated.value - extra * bias, pull);
                    diagonal = (x * extra).mul_add(x, diagonal);
                }
                pull.store_slice(pull_line);
                diagonal.store_slice(diagonal_line);
            }
        }
        for ((out, pull), diagonal) in solution.iter_mut().zip(&*pulls).zip(&*diagonals) {
            (f32x16::from_slice(simd, pull) / f32x16::from_slice(simd, diagonal).max(0.1)).store_slice(out);
        }
    }
}
