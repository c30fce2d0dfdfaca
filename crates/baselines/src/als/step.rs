//! Half a sweep: every row of one side, solved with the other side held still.

use super::kernel::{self, Background, Batch, Design, RUN, Run};
use super::table::{LANES, Table};
use super::{Side, Unrated};
use absentia_ratings::Row;
use fearless_simd::{Level, dispatch};
use rayon::prelude::*;

/// About this many ratings make one task.
const TASK_RATINGS: usize = 16_384;

/// The rows to solve.
pub(super) struct Rows<'a> {
    pub offsets: &'a [u32],
    pub entries: Row<'a>,
    pub weights: Option<&'a [f32]>,
    pub targets: &'a (dyn Fn(usize, Row<'_>, &mut [f32]) + Sync),
    /// Where the penalties pull each row; zero when `None`.
    pub centres: Option<&'a Table>,
}

impl Background {
    /// Sums over all the rows of `other`, which is what keeps a sweep linear in the ratings.
    pub fn of(other: &Side, biased: bool, unrated: Option<Unrated>) -> Self {
        let Some(Unrated { weight, value }) = unrated.filter(|unrated| unrated.weight > 0.0) else {
            return Self::default();
        };
        let (rows, width) = other.factors.shape();
        let total = |table: &Table| {
            table
                .mean()
                .iter()
                .map(|&mean| f64::from(mean) * rows as f64)
                .collect::<Vec<_>>()
        };
        let mut gram = other.factors.cross(&other.factors);
        let mut right: Vec<f64> = if biased || value != 0.0 {
            total(&other.factors)
        } else {
            vec![0.0; width]
        };
        let (sums, mut squares) = (right.clone(), rows as f64 * value * value);
        right.iter_mut().for_each(|sum| *sum *= value);
        if biased {
            squares += gram[(0, 0)] - 2.0 * value * sums[0];
            right[0] = value * rows as f64 - sums[0];
            gram[(0, 0)] = rows as f64;
            for k in 1..width {
                right[k] -= gram[(k, 0)];
                (gram[(k, 0)], gram[(0, k)]) = (sums[k], sums[k]);
            }
        }
        let weighted = |values: &[f64]| values.iter().map(|x| (weight * x) as f32).collect();
        Self {
            weight: weight as f32,
            value: value as f32,
            gram: weighted(gram.as_slice()),
            right: weighted(&right),
            variances: weighted(&other.variances.as_ref().map_or(vec![0.0; width], total)),
            squares: (weight * squares) as f32,
        }
    }
}

/// Writes each row's solution and, if wanted, its variances. Returns the weighted squared error.
pub(super) fn solve(
    design: &Design<'_>,
    rows: &Rows<'_>,
    solutions: &mut Table,
    variances: Option<&mut Table>,
) -> f64 {
    let (count, blocks) = (solutions.shape().0, solutions.stride() / LANES);
    let task = (TASK_RATINGS * count / rows.entries.len().max(1))
        .clamp(1, 512)
        .next_multiple_of(LANES);
    let mut variances = variances.map(|table| table.lines.chunks_mut(task * blocks));
    let tasks: Vec<_> = solutions
        .lines
        .chunks_mut(task * blocks)
        .map(|lines| {
            (
                lines,
                variances
                    .as_mut()
                    .and_then(Iterator::next)
                    .unwrap_or_default(),
            )
        })
        .collect();
    let errors: Vec<f64> = tasks
        .into_par_iter()
        .with_max_len(1)
        .enumerate()
        .map(|(number, (solutions, variances))| {
            solve_task(design, rows, number * task, solutions, variances)
        })
        .collect();
    errors.iter().sum()
}

/// Solves the rows from `first` on, as many as `solutions` holds. `variances` may be empty.
pub(super) fn solve_task(
    design: &Design<'_>,
    rows: &Rows<'_>,
    first: usize,
    solutions: &mut [[f32; LANES]],
    variances: &mut [[f32; LANES]],
) -> f64 {
    let (level, width) = (Level::new(), design.factors.shape().1);
    let (mut batch, blocks) = (Batch::new(width), width.div_ceil(LANES));
    let (mut targets, mut error) = ([0.0; RUN], 0.0);
    let mut variances = variances.chunks_mut(blocks);
    for (group, solutions) in solutions.chunks_mut(LANES * blocks).enumerate() {
        for lane in 0..solutions.len() / blocks {
            let row = first + group * LANES + lane;
            let (start, end) = (rows.offsets[row] as usize, rows.offsets[row + 1] as usize);
            for from in (start..end.max(start + 1)).step_by(RUN) {
                let span = from..end.min(from + RUN);
                let part = Row {
                    indices: &rows.entries.indices[span.clone()],
                    values: &rows.entries.values[span.clone()],
                };
                let targets = &mut targets[..span.len()];
                (rows.targets)(row, part, targets);
                let weights = rows
                    .weights
                    .map_or(&[1.0; RUN][..], |weights| &weights[span]);
                let run = Run {
                    indices: part.indices,
                    weights,
                    targets,
                    first: from == start,
                };
                dispatch!(level, simd => kernel::add(simd, &mut batch, lane, design, &run));
            }
            if let Some(centres) = rows.centres {
                batch.centre(lane, &centres.lines[row * blocks..][..blocks]);
            }
        }
        let errors = dispatch!(level, simd => kernel::solve(simd, &mut batch, design));
        for (lane, solution) in solutions.chunks_mut(blocks).enumerate() {
            batch.read(lane, solution, variances.next().unwrap_or_default());
            error += errors[lane];
        }
    }
    error
}
