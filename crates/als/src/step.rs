//! Half a sweep: every row of one side, solved with the other side held still.

use crate::kernel::{self, Background, Batch, Design, RUN, Run};
use crate::table::Table;
use crate::{Side, Unrated};
use absentia_numeric::{lanes::LANES, parallel};
use absentia_ratings::{Row, Sparse};
use fearless_simd::{Level, dispatch};
use std::ops::Range;

/// About this many ratings make one task.
const TASK_RATINGS: usize = 16_384;
/// The entries that are fetched from memory at once.
const LOOK_AHEAD: usize = 1024;

/// Writes the target of each of some ratings, which all belong to the given row.
pub type RowTargets<'a> = &'a (dyn Fn(usize, Row<'_>, &mut [f32]) + Sync);

/// The rows to solve.
pub(crate) struct Rows<'a> {
    pub offsets: &'a [u32],
    pub entries: Row<'a>,
    pub weights: Option<&'a [f32]>,
    pub targets: RowTargets<'a>,
    /// Where the penalties pull each row; zero when `None`.
    pub centres: Option<&'a Table>,
}

impl<'a> Rows<'a> {
    /// Every row of `sparse`, without weights or centres.
    pub fn of(sparse: &'a Sparse, targets: RowTargets<'a>) -> Self {
        let entries = Row { indices: sparse.indices(), values: sparse.values() };
        Self { offsets: sparse.offsets(), entries, weights: None, targets, centres: None }
    }

    /// Where the runs of a row lie. A row without ratings has one empty run.
    #[inline]
    pub fn runs(&self, row: usize) -> impl Iterator<Item = Range<usize>> + use<> {
        let (start, end) = (self.offsets[row] as usize, self.offsets[row + 1] as usize);
        (start..end.max(start + 1)).step_by(RUN).map(move |from| from..end.min(from + RUN))
    }

    /// Reads one number of each cache line of the entries that come next. Asked for together, the lines
    /// arrive together; between the gathers of a sweep, each would be waited for alone.
    fn look_ahead(&self, from: usize) {
        let ahead = from..self.entries.len().min(from + LOOK_AHEAD + RUN);
        let firsts = ahead.step_by(LANES).map(|at| self.entries.indices[at] ^ self.entries.values[at].to_bits());
        std::hint::black_box(firsts.fold(0, |all, bits| all ^ bits));
    }

    /// One of the [`runs`](Self::runs) of a row, with its targets written to `room`.
    #[inline(always)]
    pub fn run<'s>(&'s self, row: usize, span: Range<usize>, room: &'s mut [f32; RUN]) -> Run<'s> {
        if span.start / LOOK_AHEAD != span.end / LOOK_AHEAD {
            self.look_ahead(span.end);
        }
        let part = Row { indices: &self.entries.indices[span.clone()], values: &self.entries.values[span.clone()] };
        let targets = &mut room[..span.len()];
        (self.targets)(row, part, targets);
        Run {
            indices: part.indices,
            targets,
            first: span.start == self.offsets[row] as usize,
            weights: self.weights.map_or(&[1.0; RUN][..], |weights| &weights[span]),
        }
    }
}

impl Background {
    /// Sums over all the rows of `other`, which is what keeps a sweep linear in the ratings.
    pub fn of(other: &Side, biased: bool, unrated: Option<Unrated>) -> Self {
        let Some(Unrated { weight, value }) = unrated.filter(|unrated| unrated.weight > 0.0) else {
            return Self::default();
        };
        let (rows, width) = other.factors.shape();
        let total = |table: &Table| table.mean().iter().map(|&mean| f64::from(mean) * rows as f64).collect::<Vec<_>>();
        let mut gram = other.factors.cross(&other.factors);
        let mut right: Vec<f64> = if biased || value != 0.0 { total(&other.factors) } else { vec![0.0; width] };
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
pub(crate) fn solve(design: &Design<'_>, rows: &Rows<'_>, solutions: &mut Table, variances: Option<&mut Table>) -> f64 {
    let (count, blocks) = (solutions.shape().0, solutions.stride() / LANES);
    let task = (TASK_RATINGS * count / rows.entries.len().max(1)).clamp(1, 512).next_multiple_of(LANES);
    let mut variances = variances.map(|table| table.lines.chunks_mut(task * blocks));
    let tasks = solutions.lines.chunks_mut(task * blocks).enumerate();
    let tasks =
        tasks.map(|(number, lines)| (number, lines, variances.as_mut().and_then(Iterator::next).unwrap_or_default()));
    parallel::map(tasks, |(number, lines, variances)| solve_task(design, rows, number * task, lines, variances))
        .iter()
        .sum()
}

/// Solves for one row, whose ratings have these indices and targets.
pub(crate) fn solve_row(design: &Design<'_>, targets: Row<'_>, centre: Option<&Table>) -> Vec<f32> {
    let rows = Rows {
        offsets: &[0, targets.len() as u32],
        entries: targets,
        weights: None,
        targets: &|_, part, out| out.copy_from_slice(part.values),
        centres: centre,
    };
    let mut solution = Table::zeros(1, design.penalties.len());
    solve_task(design, &rows, 0, &mut solution.lines, &mut []);
    solution.row(0).to_vec()
}

/// Calls `solve` with the design of a plain ridge regression.
fn with_ridge<T>(regressors: &Table, penalty: f32, solve: impl FnOnce(&Design<'_>) -> T) -> T {
    solve(&Design {
        factors: regressors,
        variances: None,
        biased: false,
        unrated: &Background::default(),
        penalties: &vec![penalty; regressors.shape().1],
        noise: 1.0,
    })
}

/// Half a sweep on its own: the ridge regression of each row's `targets` on fixed `regressors`.
///
/// # Panics
/// If `regressors` lacks a row for some column of `rows`.
pub fn regress(rows: &Sparse, targets: RowTargets<'_>, regressors: &Table, penalty: f32) -> Table {
    let mut slopes = Table::zeros(rows.rows(), regressors.shape().1);
    with_ridge(regressors, penalty, |design| solve(design, &Rows::of(rows, targets), &mut slopes, None));
    slopes
}

/// What [`regress`] gives for one row with these indices and targets.
pub fn regress_row(targets: Row<'_>, regressors: &Table, penalty: f32) -> Vec<f32> {
    with_ridge(regressors, penalty, |design| solve_row(design, targets, None))
}

/// Solves the rows from `first` on, as many as `solutions` holds. `variances` may be empty.
fn solve_task(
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
            for span in rows.runs(row) {
                let run = rows.run(row, span, &mut targets);
                dispatch!(level, simd => kernel::add(simd, &mut batch, lane, design, &run));
            }
            if let Some(centres) = rows.centres {
                batch.centre(lane, centres.lines(row));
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
