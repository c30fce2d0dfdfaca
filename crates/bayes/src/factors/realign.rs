//! Turning and pruning the factors between passes.

use super::fit::{FactorFit, MEAN_VARIANCE};
use super::sums::Sums;
use crate::lanes::{Coefficients, Lanes};
use crate::symmetric::at;
use absentia_numeric::parallel;
use fearless_simd::{Level, dispatch};
use nalgebra::DMatrix;

impl FactorFit {
    /// Parameter expansion: moves the mean and covariance that the rows' factors turned out to have
    /// into the loadings, which saves EM most of its passes. Then turns the factors to their principal
    /// axes and, once they have `grown`, learns their relevance and perhaps `prune`s the idle ones.
    pub(super) fn realign(&mut self, sums: &Sums, grown: bool, prune: bool) {
        let (columns, rank) = (self.model.columns(), self.model.rank);
        // In the order (1, factors, level), each is regressed on those before it.
        let place = |k: usize| {
            if k == 0 {
                rank
            } else if k <= rank {
                k - 1
            } else {
                k
            }
        };
        let population = |i, j| sums.population[at(place(i), place(j))];
        let moments = DMatrix::from_fn(rank + 2, rank + 2, population) / population(0, 0);
        let level = moments[(rank + 1, rank + 1)];
        let Some(root) = moments.cholesky().map(|factor| factor.unpack()) else {
            return;
        };
        let unexplained = root[(rank + 1, rank + 1)].powi(2) / level;
        // MacKay's update, which unlike EM's soon takes the variance of a needless level to nothing.
        let (loading_variance, rows) = (sums.rows[2], self.rows as f64);
        let determined = rows - loading_variance / f64::from(self.model.level_variance);
        let variance = (unexplained * sums.rows[1] - loading_variance).max(0.0) / determined.max(1e-3 * rows);
        let least = 0.05 * f64::from(self.model.level_variance);
        self.model.level_variance = variance.max(least).max(1e-9) as f32;
        let extend = |values: &[f32], last| {
            DMatrix::from_fn(columns, rank + 2, |column, k| match k <= rank {
                true => f64::from(values[column * (rank + 1) + place(k)]),
                false => last,
            })
        };
        let (means, variances) = (extend(&self.model.loadings, 1.0), extend(&self.model.loading_variances, 0.0));

        let precision = |column: usize| sums.weights[column].max(0.0) / self.rows as f64;
        let mut whitened = &means * root.columns(1, rank);
        for (column, mut row) in whitened.row_iter_mut().enumerate() {
            row *= precision(column).sqrt();
        }
        // A factor whose signal-to-noise ratio is below √(columns / rows) cannot be told from noise,
        // and one that is barely above that predicts next to nothing.
        let leniency = if self.model.approximate { self.leniency } else { 1.0 };
        let least = ((columns as f64 / self.rows as f64).sqrt() + 0.2) * leniency;
        let axes = principal_axes(whitened, if grown && prune { least } else { f64::NEG_INFINITY });
        let kept = axes.ncols();
        self.carry_rows(&root, &axes);
        let mut change = (root.columns(1, rank) * axes).insert_column(kept, 0.0);
        change.set_column(kept, &root.column(0));

        let (means, variances) = (means * &change, variances * change.map(|x| x * x));
        if grown {
            let relevance = |k| (means.column(k).norm_squared() + variances.column(k).sum()) / columns as f64;
            self.relevance = (0..kept).map(|k| relevance(k).max(1e-12)).chain([MEAN_VARIANCE]).collect();
        }
        let flatten = |values: DMatrix<f64>| values.transpose().iter().map(|&x| x as f32).collect();
        (self.model.loadings, self.model.loading_variances) = (flatten(means), flatten(variances));
        self.model.rank = kept;
    }

    /// Moves the rows' warm starts to the new `axes`. `root` whitens (1, factors, level).
    fn carry_rows(&mut self, root: &DMatrix<f64>, axes: &DMatrix<f64>) {
        let (rank, kept) = axes.shape();
        if self.blocks.iter().all(|block| block.start.mean.len() != rank + 1) {
            return;
        }
        let mut change = DMatrix::zeros(rank + 2, kept + 1);
        change.view_mut((1, 0), (rank, kept)).copy_from(axes);
        change[(rank + 1, kept)] = root[(rank + 1, rank + 1)];
        root.tr_solve_lower_triangular_mut(&mut change);
        let linear = Coefficients::new(kept + 1, rank + 1, |new, old| change[(old + 1, new)] as f32);
        parallel::map(&mut self.blocks, |block| {
            let mut moved = Vec::from_iter(change.row(0).iter().map(|&constant| Lanes::all(constant as f32)));
            dispatch!(Level::new(), simd => linear.accumulate(simd, &block.start.mean, &mut moved));
            block.start.mean = moved;
        });
    }
}

/// The right singular vectors of `matrix` whose squared singular value exceeds `least`, largest first.
fn principal_axes(matrix: DMatrix<f64>, least: f64) -> DMatrix<f64> {
    let (gram, order) = (matrix.transpose() * &matrix, matrix.ncols());
    let Some(eigen) = (order > 0).then(|| gram.try_symmetric_eigen(1e-12, 100 * order)).flatten() else {
        return DMatrix::identity(order, order);
    };
    let mut kept: Vec<usize> = (0..order).filter(|&k| eigen.eigenvalues[k] > least).collect();
    kept.sort_by(|&a, &b| eigen.eigenvalues[b].total_cmp(&eigen.eigenvalues[a]));
    eigen.eigenvectors.select_columns(&kept)
}
