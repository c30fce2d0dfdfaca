//! Fitting the factor model by variational EM.

use super::block::{Block, Prepared};
use super::sums::{Pass, Sums};
use super::{Factors, LEAST_NOISE};
use crate::detection::{Curve, CurveFit, Hints};
use crate::lanes::{LANES, at};
use crate::sampling::normal;
use crate::table::{BAND, Frame, Table, is_gap};
use crate::{BayesSettings, MAX_RANK, Missing};
use absentia_numeric::random::Rng;
use absentia_numeric::stats::{mean, median};
use absentia_numeric::{Cancelled, Control, cholesky, random};
use fearless_simd::{Level, dispatch};
use nalgebra::DMatrix;
use rayon::prelude::*;

/// The prior variance of a column's mean.
const MEAN_VARIANCE: f64 = 10.0;
/// Passes in which the factors grow out of their random start before anything is judged by them.
const WARM_UP: usize = 4;
const MOST_PASSES: usize = 30;
/// A round of passes ends when they gain less than this for each cell.
const TOLERANCE: f64 = 1e-3;
/// The rank that is tried first.
const FIRST_RANK: usize = 12;
/// The rows from which the detection curve is learned.
const CURVE_ROWS: usize = 4096;

/// The factor model while it is being fitted.
pub(crate) struct FactorFit {
    pub model: Factors,
    pub curve: Option<Curve>,
    curve_fit: Option<CurveFit>,
    /// The prior variance of the loadings on each factor, and then that of the column means.
    pub(super) relevance: Vec<f64>,
    pub(super) blocks: Vec<Block>,
    rows: usize,
    /// About how many vector operations the fit has taken.
    pub work: f64,
    /// Whether the gaps have been tested for a detection limit.
    screened: bool,
}

impl FactorFit {
    /// Learns the rank, every variance and the detection curve along with the loadings.
    pub fn tune(
        table: &Table,
        frame: &Frame,
        hints: Hints,
        settings: &BayesSettings,
        control: &Control,
    ) -> Result<Self, Cancelled> {
        let mut rng = random::rng(settings.seed, 1);
        let mut fit = Self::start(table);
        // With more factors than this, loadings and factors would outnumber what they explain.
        let most = (table.columns.min(table.rows()) / 2).min(MAX_RANK);
        let mut wanted = settings.rank.unwrap_or(most.min(FIRST_RANK));
        loop {
            let before = fit.model.rank;
            fit.grow(wanted, &mut rng);
            fit.settle(frame, hints, settings, control)?;
            // A weak factor may show only once the strong ones have been taken out of the noise.
            let rank = fit.model.rank;
            if settings.rank.is_some() || rank >= most || rank <= before + before / 8 {
                return Ok(fit);
            }
            let more = match rank == wanted {
                true => rank,
                false => (rank / 3).max(4),
            };
            wanted = most.min(rank + more);
        }
    }

    /// A model without factors.
    fn start(table: &Table) -> Self {
        let columns = table.columns;
        let variance = |row: &[f32]| {
            let seen = row.iter().filter(|&&x| !is_gap(x)).map(|&x| f64::from(x));
            let centre = mean(seen.clone())?;
            mean(seen.map(|x| (x - centre).powi(2))).filter(|&variance| variance > 0.0)
        };
        let typical = median(table.iter_rows().take(1024).filter_map(variance));
        let typical = (typical.unwrap_or(1.0) as f32).max(100.0 * LEAST_NOISE);
        let model = Factors {
            rank: 0,
            loadings: vec![0.0; columns],
            loading_variances: vec![0.0; columns],
            column_noise: vec![0.3 * typical; columns],
            row_noise: 0.1 * typical,
            level_variance: 1.0,
        };
        let blocks = table.values.par_chunks(LANES * columns);
        Self {
            blocks: blocks.map(|rows| Block::new(rows, &model)).collect(),
            rows: table.rows(),
            model,
            curve: None,
            curve_fit: None,
            work: 0.0,
            screened: false,
            relevance: vec![MEAN_VARIANCE],
        }
    }

    /// Adds factors with random loadings, about the size of the noise, until there are `rank`.
    fn grow(&mut self, rank: usize, rng: &mut Rng) {
        let (old, model) = (self.model.rank, &mut self.model);
        let mut noise = model.column_noise.clone();
        noise.sort_by(f32::total_cmp);
        let variance = 2.5 * (noise[noise.len() / 2] + model.row_noise);
        let size = (variance / (rank - old).max(1) as f32).sqrt();
        let widen = |values: &[f32], new: &mut dyn FnMut() -> f32| {
            let mut wider = Vec::new();
            for column in values.chunks_exact(old + 1) {
                wider.extend(&column[..old]);
                wider.extend((old..rank).map(|_| new()));
                wider.push(column[old]);
            }
            wider
        };
        model.loadings = widen(&model.loadings, &mut || size * normal(rng));
        model.loading_variances = widen(&model.loading_variances, &mut || 0.0);
        model.rank = rank;
        self.relevance.splice(old..old, (old..rank).map(|_| f64::from(variance)));
    }

    fn settle(
        &mut self,
        frame: &Frame,
        hints: Hints,
        settings: &BayesSettings,
        control: &Control,
    ) -> Result<(), Cancelled> {
        let tolerance = TOLERANCE * (self.rows * self.model.columns()) as f64;
        let (mut previous, mut calm) = (f64::NEG_INFINITY, 0);
        for pass in 0..MOST_PASSES {
            control.step("learning factors and noise", pass, MOST_PASSES)?;
            let screen = pass == WARM_UP && settings.missing == Missing::Auto && !self.screened;
            self.screened |= screen;
            let sums = self.gather(Pass { learn_variances: true, keep_evidence: screen || self.curve_fit.is_some() });
            if screen {
                self.curve_fit = CurveFit::screen(&sums.evidence, frame, hints);
            }
            if let Some(fit) = &mut self.curve_fit {
                self.curve = fit.step(&sums.evidence, 2.0 * self.model.rank as f64 / self.rows as f64);
            }
            let bound = sums.bound - self.divergence();
            let before = self.model.clone();
            self.learn_loadings(&sums);
            self.learn_noise(&sums);
            self.realign(&sums, pass >= WARM_UP, settings.rank.is_none());
            if !self.is_sound() {
                self.model = before;
                self.relevance.resize(self.model.rank + 1, MEAN_VARIANCE);
                break;
            }
            let steady = (bound - previous).abs() < tolerance && self.model.rank == before.rank;
            calm = (calm + 1)
                * usize::from(steady && pass > WARM_UP && self.curve_fit.as_ref().is_none_or(CurveFit::is_ripe));
            previous = bound;
            if calm == 2 {
                break;
            }
        }
        Ok(())
    }

    fn is_sound(&self) -> bool {
        let mut numbers = self.model.loadings.iter().chain(&self.model.loading_variances);
        self.model.is_valid(self.model.columns()) && numbers.all(|x| x.abs() < 1e15)
    }

    /// Carries on with `table`, which has the same rows as before and perhaps more of their values.
    pub fn reveal(&mut self, table: &Table) {
        let rows = table.values.par_chunks(LANES * table.columns);
        (self.blocks.par_iter_mut().zip(rows)).for_each(|(block, rows)| block.reveal(rows, &self.model));
    }

    /// One iteration with the variances held. Returns the evidence lower bound before the loadings moved.
    pub fn step(&mut self) -> f64 {
        let sums = self.gather(Pass { learn_variances: false, keep_evidence: false });
        let (bound, before) = (sums.bound - self.divergence(), self.model.clone());
        self.learn_loadings(&sums);
        if !self.is_sound() {
            self.model = before;
        }
        bound
    }

    fn gather(&mut self, pass: Pass) -> Sums {
        /// Splits the blocks the same way at any thread count. `first` is the first one's index.
        fn split(prepared: &Prepared<'_>, blocks: &mut [Block], first: usize, mut pass: Pass) -> Sums {
            pass.keep_evidence &= first * LANES < CURVE_ROWS;
            if blocks.len() * LANES <= 2 * BAND {
                return dispatch!(Level::new(), simd => Sums::gather(simd, prepared, blocks, pass));
            }
            let (left, right) = blocks.split_at_mut(blocks.len() / 2);
            let middle = first + left.len();
            let (left, right) =
                rayon::join(|| split(prepared, left, first, pass), || split(prepared, right, middle, pass));
            left.merge(right)
        }
        let (order, columns) = ((self.model.rank + 2) as f64, self.model.columns() as f64);
        let per_cell = 1.5 * order * order + if self.curve.is_some() { 400.0 } else { 120.0 };
        self.work += columns * (self.blocks.len() as f64 * per_cell + order * order * (8.0 + order / 3.0));
        let limits = self.curve.as_ref().map_or_else(Vec::new, Curve::limits);
        split(&Prepared::new(&self.model, &limits), &mut self.blocks, 0, pass)
    }

    /// The divergence of the columns' posterior from their prior.
    fn divergence(&self) -> f64 {
        let known = self.model.loadings.iter().zip(&self.model.loading_variances);
        let term = |((&mean, &variance), prior): ((&f32, &f32), &f64)| {
            let ratio = f64::from(variance).max(1e-30) / prior;
            0.5 * (f64::from(mean).powi(2) / prior + ratio - 1.0 - ratio.ln())
        };
        known.zip(self.relevance.iter().cycle()).map(term).sum()
    }

    /// Regresses each column on the rows' factors.
    fn learn_loadings(&mut self, sums: &Sums) {
        let order = self.model.rank + 1;
        let means = self.model.loadings.par_chunks_mut(order);
        let columns = means.zip(self.model.loading_variances.par_chunks_mut(order)).enumerate();
        columns.with_min_len(32).for_each(|(column, (means, variances))| {
            let mut precision = vec![0.0; order * order];
            for (i, row) in precision.chunks_exact_mut(order).enumerate() {
                (0..=i).for_each(|j| row[j] = sums.moment(column, i, j));
                row[i] += self.relevance[i].recip();
                variances[i] = row[i].recip() as f32;
            }
            let target = |i| sums.target(column, i) - sums.moment(column, order, i);
            let mut solution: Vec<f64> = (0..order).map(target).collect();
            if cholesky::factor(&mut precision, order) {
                cholesky::solve(&precision, &mut solution);
                means.iter_mut().zip(solution).for_each(|(mean, x)| *mean = x as f32);
            }
        });
    }

    fn learn_noise(&mut self, sums: &Sums) {
        /// The weight, in cells, of the prior on a column's noise variance.
        const DOF: f64 = 2.0;
        let noise = &mut self.model.column_noise;
        let typical = mean(noise.iter().map(|&d| f64::from(d).recip())).map_or(1.0, f64::recip);
        for (column, noise) in noise.iter_mut().enumerate() {
            let (old, excess) = (f64::from(*noise), sums.excess[column].sum());
            let new = (old * old * excess + DOF * typical) / (old * sums.expected[column].sum() + DOF);
            *noise = (new as f32).max(LEAST_NOISE);
        }
        self.model.row_noise = ((self.rows as f64 / sums.rows[0].sum()) as f32).max(LEAST_NOISE);
    }

    /// Parameter expansion: moves the mean and covariance that the rows' factors turned out to have
    /// into the loadings, which saves EM most of its passes. Then turns the factors to their principal
    /// axes and, once they have `grown`, learns their relevance and perhaps `prune`s the idle ones.
    fn realign(&mut self, sums: &Sums, grown: bool, prune: bool) {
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
        let population = |i, j| sums.population[at(place(i), place(j))].sum();
        let moments = DMatrix::from_fn(rank + 2, rank + 2, population) / population(0, 0);
        let level = moments[(rank + 1, rank + 1)];
        let Some(root) = moments.cholesky().map(|factor| factor.unpack()) else {
            return;
        };
        let unexplained = root[(rank + 1, rank + 1)].powi(2) / level;
        // MacKay's update, which unlike EM's soon takes the variance of a needless level to nothing.
        let (loading_variance, rows) = (sums.rows[2].sum(), self.rows as f64);
        let determined = rows - loading_variance / f64::from(self.model.level_variance);
        let variance = (unexplained * sums.rows[1].sum() - loading_variance).max(0.0) / determined.max(1e-3 * rows);
        let least = 0.05 * f64::from(self.model.level_variance);
        self.model.level_variance = variance.max(least).max(1e-9) as f32;
        let extend = |values: &[f32], last| {
            DMatrix::from_fn(columns, rank + 2, |column, k| match k <= rank {
                true => f64::from(values[column * (rank + 1) + place(k)]),
                false => last,
            })
        };
        let (means, variances) = (extend(&self.model.loadings, 1.0), extend(&self.model.loading_variances, 0.0));

        let precision = |column| sums.moment(column, rank, rank).max(0.0) / self.rows as f64;
        let mut whitened = &means * root.columns(1, rank);
        for (column, mut row) in whitened.row_iter_mut().enumerate() {
            row *= precision(column).sqrt();
        }
        // A factor whose signal-to-noise ratio is below √(columns / rows) cannot be told from noise,
        // and one that is barely above that predicts next to nothing.
        let least = (columns as f64 / self.rows as f64).sqrt() + 0.2;
        let axes = principal_axes(whitened, if grown && prune { least } else { f64::NEG_INFINITY });
        let kept = axes.ncols();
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
