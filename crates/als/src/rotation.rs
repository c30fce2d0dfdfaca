//! Turning the factors to their principal axes.
//!
//! The predictions stay as they are while the penalties reach their least, which alternating alone
//! takes many sweeps to do. It also sorts the factors by strength, and exposes those that have died.

use crate::table::Table;
use crate::{Als, Axis, Side};
use nalgebra::DMatrix;

/// A factor is dropped when it explains less than this share of the noise.
const NEGLIGIBLE: f64 = 1e-4;

impl Side {
    /// The second moments of the factors from column `first` on: of their means, and in expectation.
    fn moments(&self, first: usize) -> (DMatrix<f64>, DMatrix<f64>) {
        let (rows, width) = self.factors.shape();
        let of_means = self.factors.cross(&self.factors).view_range(first.., first..).into_owned();
        let variances = self.variances.as_ref().map_or(vec![0.0; width], Table::mean);
        let (mut expected, jitter) = (of_means.clone(), 1e-7 * of_means.trace() + 1e-20);
        for (k, &variance) in variances[first..].iter().enumerate() {
            expected[(k, k)] += f64::from(variance) * rows as f64 + jitter;
        }
        (of_means, expected)
    }

    /// Replaces the factors from column `first` on by their product with `turn`. The penalties
    /// follow once the factors have been `fitted` to them.
    fn turn(&mut self, first: usize, turn: &DMatrix<f64>, fitted: bool) {
        let mut whole = DMatrix::identity(first + turn.nrows(), first + turn.ncols());
        whole.view_range_mut(first.., first..).copy_from(turn);
        let (matrix, squared) = (Table::of_matrix(&whole), Table::of_matrix(&whole.map(|x| x * x)));
        self.factors = self.factors.times(&matrix);
        self.loadings = self.loadings.as_ref().map(|loadings| loadings.times(&matrix));

        if let Some(variances) = self.variances.as_mut().filter(|_| fitted) {
            *variances = variances.times(&squared);
            // The prior variances turn as the posterior ones do.
            let turned =
                |column: &[f32]| 1.0 / column.iter().zip(&self.penalties).map(|(x, penalty)| x / penalty).sum::<f32>();
            let squares = whole.map(|x| (x * x) as f32);
            let bias = self.penalties[..first].iter().copied();
            self.penalties = bias.chain(squares.as_slice().chunks(whole.nrows()).skip(first).map(turned)).collect();
        }
    }
}

impl Als {
    /// Makes both sides' second moments the same diagonal matrix, strongest factor first. With
    /// `prune`, drops the factors that explain nothing. The side that is solved `next` is turned only if that solve
    /// has a use for its present rows.
    pub(crate) fn rotate(&mut self, prune: bool, next: Axis) -> Option<()> {
        let first = usize::from(self.biased);
        if self.rank() == 0 {
            return None;
        }
        let [(user_means, users), (item_means, items)] = self.sides.each_ref().map(|side| side.moments(first));
        let (users, items) = (users.cholesky()?.unpack(), items.cholesky()?.unpack());
        let svd = (users.transpose() * &items).try_svd(true, true, f64::EPSILON, 10_000)?;
        let scales = DMatrix::from_diagonal(&svd.singular_values.map(|value| value.max(1e-30).powf(-0.5)));
        let [user_count, item_count] = self.sides.each_ref().map(|side| side.factors.shape().0 as f64);
        // Learned penalties absorb any scale, so there a user and an item are made alike in size.
        let balance = if self.learns() && self.sweeps > 0 { (user_count / item_count).powf(0.25) } else { 1.0 };
        let turns = [items * svd.v_t?.transpose() * &scales * balance, users * svd.u? * &scales / balance];
        let strength =
            |means: &DMatrix<f64>, side: usize, k: usize| turns[side].column(k).dot(&(means * turns[side].column(k)));
        let alive = |&k: &usize| {
            let explained = strength(&user_means, 0, k) * strength(&item_means, 1, k) / (user_count * item_count);
            !prune || k == 0 || explained > NEGLIGIBLE * f64::from(self.noise)
        };
        let kept: Vec<usize> = (0..self.rank()).filter(alive).collect();
        let is_read = self.learns() && self.sweeps > 0;
        for axis in [Axis::Users, Axis::Items].into_iter().filter(|&axis| axis != next || is_read) {
            self.sides[axis as usize].turn(first, &turns[axis as usize].select_columns(&kept), self.sweeps > 0);
        }
        Some(())
    }
}
