//! Learning the penalties, and the point that they pull each row towards.

use crate::Side;
use crate::table::{BLOCK, Table};
use absentia_numeric::parallel;
use nalgebra::DMatrix;

/// The penalty on the loadings of the features, in rows' worth of evidence.
const FEATURE_PENALTY: f64 = 3.0;
/// How far a step of the loadings goes. A full one can overshoot where factors are correlated.
const STEP: f32 = 0.7;
/// The least share of a factor that a row's ratings are taken to determine.
const LEAST_DETERMINED: f32 = 1e-3;

impl Side {
    /// Each row's prior mean, given its features.
    pub(crate) fn centres(&self, features: Option<&Table>) -> Option<Table> {
        Some(features?.times(self.loadings.as_ref()?))
    }

    /// For each column, the expected squared distance of the rows from their centres, summed.
    pub(crate) fn scatter(&self, centres: Option<&Table>) -> Vec<f64> {
        let zeros = vec![0.0; self.penalties.len()];
        self.factors.column_sums(|row, sums| {
            let centre = centres.map_or(&zeros[..], |table| table.row(row));
            let variances = self.variances.as_ref().map_or(&zeros[..], |table| table.row(row));
            for (((sum, x), centre), variance) in sums.iter_mut().zip(self.factors.row(row)).zip(centre).zip(variances)
            {
                *sum += (x - centre) * (x - centre) + variance;
            }
        })
    }

    /// The weighted sum of squares that the penalties charge.
    pub(crate) fn charge(&self, centres: Option<&Table>) -> f64 {
        self.scatter(centres).iter().zip(&self.penalties).map(|(scatter, &penalty)| scatter * f64::from(penalty)).sum()
    }

    /// Twice the Kullback–Leibler divergence of the rows' posteriors from their prior.
    pub(crate) fn divergence(&self, centres: Option<&Table>, noise: f64) -> f64 {
        let (rows, width) = self.factors.shape();
        let ln_variances = self.variances.as_ref().map_or(0.0, |variances| {
            let ln_product = |values: &[f32]| values.iter().map(|&x| f64::from(x.max(1e-30))).product::<f64>().ln();
            let block = |rows: std::ops::Range<usize>| {
                rows.flat_map(|row| variances.row(row).chunks(8)).map(ln_product).sum::<f64>()
            };
            parallel::reduce_blocks(rows, BLOCK, block, |a, b| a + b)
        });
        let ln_priors: f64 = self.penalties.iter().map(|&penalty| (noise / f64::from(penalty.max(1e-12))).ln()).sum();
        self.charge(centres) / noise + rows as f64 * (ln_priors - width as f64) - ln_variances
    }

    /// Sets each penalty to the noise over the variance of its column. One more row, with the variance
    /// in `usual`, keeps a tiny log from concluding that a column never varies.
    pub(crate) fn learn_penalties(&mut self, centres: Option<&Table>, noise: f64, usual: impl Fn(usize) -> f64) {
        let (scatter, rows) = (self.scatter(centres), self.factors.shape().0 as f64);
        for (column, penalty) in self.penalties.iter_mut().enumerate() {
            *penalty = (noise * (rows + 1.0) / (scatter[column] + usual(column))) as f32;
        }
    }

    /// Regresses the rows on their features, and moves the rows with their centres.
    ///
    /// A row is shrunk towards its old centre, so regressing it as it stands would creep. Undoing the
    /// shrinkage, and weighting by how far the ratings determine the row, gets most of the
    /// way in one step.
    pub(crate) fn learn_loadings(&mut self, features: &Table, noise: f32) -> Option<()> {
        let ((rows, width), count) = (self.factors.shape(), features.shape().1);
        let (old, variances) = (self.centres(Some(features))?, self.variances.as_ref()?);
        let determined = Table::from_rows(rows, width, |row, shares| {
            for ((share, variance), penalty) in shares.iter_mut().zip(variances.row(row)).zip(&self.penalties) {
                *share = (1.0 - variance * penalty / noise).clamp(LEAST_DETERMINED, 1.0);
            }
        });
        let unshrunk = Table::from_rows(rows, width, |row, out| {
            for (((out, x), centre), share) in
                out.iter_mut().zip(self.factors.row(row)).zip(old.row(row)).zip(determined.row(row))
            {
                *out = centre + STEP * (x - centre) / share;
            }
        });
        // Column 0 is a bias or the strongest factor, and is far better determined than the rest.
        let mut loadings = DMatrix::zeros(count, width);
        for columns in [0..1, 1..width].into_iter().filter(|columns| !columns.is_empty()) {
            let weighted = Table::from_rows(rows, count, |row, out| {
                let weight = determined.row(row)[columns.clone()].iter().sum::<f32>() / columns.len() as f32;
                out.iter_mut().zip(features.row(row)).for_each(|(out, x)| *out = weight * x);
            });
            let normal = weighted.cross(features) + DMatrix::identity(count, count) * FEATURE_PENALTY;
            let solved = normal.cholesky()?.solve(&weighted.cross(&unshrunk));
            loadings.columns_range_mut(columns.clone()).copy_from(&solved.columns_range(columns));
        }
        self.loadings = Some(Table::of_matrix(&loadings));
        let new = self.centres(Some(features))?;
        self.factors.update(|row, factors| {
            for (((x, new), old), share) in
                factors.iter_mut().zip(new.row(row)).zip(old.row(row)).zip(determined.row(row))
            {
                *x += (1.0 - share) * (new - old);
            }
        });
        Some(())
    }
}
