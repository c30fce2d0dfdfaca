//! Fitting the factor model by variational EM.

use super::block::Block;
use super::posterior::Posterior;
use super::predictor::FittedRows;
use super::prepared::Prepared;
use super::sums::{Pass, Sums};
use super::{Factors, LEAST_NOISE};
use crate::detection::{Curve, CurveFit, Evidence, Evidences, Hints, Limit};
use crate::lanes::LANES;
use crate::sampling::normal;
use crate::table::{BAND, Frame, Table, count_gaps, is_gap};
use crate::{BayesSettings, MAX_RANK, Missing};
use absentia_numeric::parallel;
use absentia_numeric::random::Rng;
use absentia_numeric::stats::{mean, median};
use absentia_numeric::{Cancelled, Control, random};
use fearless_simd::{Level, dispatch};

/// The prior variance of a column's mean.
pub(super) const MEAN_VARIANCE: f64 = 10.0;
/// Passes in which the factors grow out of their random start before anything is judged by them.
const WARM_UP: usize = 4;
const MOST_PASSES: usize = 30;
/// A round of passes ends when they gain less than this for each cell.
const TOLERANCE: f64 = 1e-3;
/// The rank that is tried first.
const FIRST_RANK: usize = 12;
/// If every factor survives, the rank leaps to this multiple, provided that the loadings and factors
/// then number at most `SUPPORT` times the observed cells.
const LEAP: usize = 6;
const SUPPORT: f64 = 0.85;
/// Up to this rank, exact covariances cost little more than approximate ones.
const MOST_EXACT_RANK: usize = 20;
/// Approximate covariances are kept if they are within this share of a gap's variance, by root mean square.
const MOST_DISCREPANCY: f64 = 0.1;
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
    pub(super) rows: usize,
    /// About how many vector operations the fit has taken.
    pub work: f64,
    /// Whether the gaps have been tested for a detection limit.
    screened: bool,
    /// The share of the usual strength that keeps one of many factors. After a leap, or among many gaps,
    /// real ones are slow to grow out of the noise.
    pub(super) leniency: f64,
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
        let observed = (table.values.len() - count_gaps(&table.values)) as f64;
        let is_supported = |rank: usize| (rank * (table.rows() + table.columns)) as f64 <= SUPPORT * observed;
        let (mut wanted, mut has_leapt) = (settings.rank.unwrap_or(most.min(FIRST_RANK)), false);
        loop {
            let before = fit.model.rank;
            fit.leniency = if has_leapt { 1.0 / 3.0 } else { observed / table.values.len() as f64 };
            fit.grow(wanted, &mut rng);
            fit.settle(frame, hints, settings, settings.rank.is_none() && wanted < most, control)?;
            let rank = fit.model.rank;
            let is_spent = rank <= before + before / 8 || has_leapt && rank < wanted - wanted / 10;
            if settings.rank.is_some() || rank >= most || is_spent {
                break;
            }
            // Pruning a leap's idle factors costs less than more rounds would, but with few values it takes real
            // ones too. Otherwise a weak factor may show only once the strong ones have been taken out of the noise.
            let (is_full, leap) = (rank == wanted || has_leapt, most.min(LEAP * rank));
            has_leapt = is_full && leap > MOST_EXACT_RANK && is_supported(leap);
            wanted = if has_leapt { leap } else { most.min(rank + if is_full { rank } else { (rank / 3).max(4) }) };
        }
        if fit.model.approximate && fit.discrepancy() > MOST_DISCREPANCY {
            fit.model.approximate = false;
            fit.settle(frame, hints, settings, false, control)?;
        }
        Ok(fit)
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
            approximate: false,
        };
        Self {
            blocks: parallel::map(table.values.chunks(LANES * columns), |rows| Block::new(rows, &model)),
            rows: table.rows(),
            model,
            curve: None,
            curve_fit: None,
            work: 0.0,
            screened: false,
            leniency: 1.0,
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
        model.approximate = rank > MOST_EXACT_RANK;
        if model.approximate {
            model.orthogonalise(old);
        }
        self.relevance.splice(old..old, (old..rank).map(|_| f64::from(variance)));
    }

    /// A round of passes at the present rank, less what is pruned.
    fn settle(
        &mut self,
        frame: &Frame,
        hints: Hints,
        settings: &BayesSettings,
        may_grow: bool,
        control: &Control,
    ) -> Result<(), Cancelled> {
        let tolerance = TOLERANCE * (self.rows * self.model.columns()) as f64;
        let wanted = self.model.rank;
        let (mut previous, mut calm) = (f64::NEG_INFINITY, 0);
        let mut evidence = Evidences::default();
        for pass in 0..MOST_PASSES {
            control.step("learning factors and noise", pass, MOST_PASSES)?;
            let screen = pass == WARM_UP && settings.missing == Missing::Auto && !self.screened;
            self.screened |= screen;
            let predicts = screen || self.curve_fit.as_ref().is_some_and(CurveFit::needs_predictions);
            let entries =
                |kept: bool| usize::from(kept) * self.blocks.len().min(CURVE_ROWS / LANES) * self.model.columns();
            evidence.known.resize(entries(predicts || self.curve.is_some()), Evidence::default());
            evidence.predicted.resize(entries(predicts), Evidence::default());
            let sums = self.gather(Pass {
                learn_variances: true,
                known: &mut evidence.known,
                predicted: &mut evidence.predicted,
            });
            if screen {
                self.curve_fit = CurveFit::screen(&evidence.predicted, frame, hints);
            }
            if let Some(fit) = &mut self.curve_fit {
                self.curve = fit.step(&evidence, 2.0 * self.model.rank as f64 / self.rows as f64);
            }
            let bound = sums.bound - self.divergence();
            let before = self.model.clone();
            sums.learn_loadings(&self.relevance, &mut self.model);
            self.learn_noise(&sums);
            self.realign(&sums, pass >= WARM_UP, settings.rank.is_none());
            if !self.is_sound() {
                self.model = before;
                self.relevance.resize(self.model.rank + 1, MEAN_VARIANCE);
                break;
            }
            self.model.approximate &= self.model.rank > MOST_EXACT_RANK;
            let (rank, is_ripe) = (self.model.rank, self.curve_fit.as_ref().is_none_or(CurveFit::is_ripe));
            let is_grown = pass > WARM_UP && is_ripe;
            calm = if is_grown && (bound - previous).abs() < tolerance && rank == before.rank { calm + 1 } else { 0 };
            previous = bound;
            // If every factor has survived, more are coming, and these need not settle first.
            if calm == 2 || may_grow && is_grown && rank == wanted {
                break;
            }
        }
        Ok(())
    }

    /// How far the approximate variances of the first rows' gaps are from the exact ones. They are far
    /// when columns that tell of one another go missing together, as replicates do under a limit.
    fn discrepancy(&self) -> f64 {
        let limits = self.limits();
        let [approximate, exact] = [Prepared::new, Prepared::exact].map(|prepare| {
            let (prepared, mut posterior) = (prepare(&self.model, &limits), Posterior::new(&self.model));
            let variances = |mut block: Block| {
                dispatch!(Level::new(), simd => block.infer(simd, &prepared, &mut posterior));
                block.gap_variances(&posterior)
            };
            Vec::from_iter(self.blocks.iter().take(4).cloned().flat_map(variances))
        });
        let errors = approximate.iter().zip(exact).map(|(own, exact)| f64::from((own / exact).ln()).powi(2));
        mean(errors).unwrap_or(0.0).sqrt()
    }

    /// Each column's detection curve, or none at all if gaps are random.
    pub fn limits(&self) -> Vec<Limit> {
        self.curve.as_ref().map_or_else(Vec::new, Curve::limits)
    }

    /// Readies the model for the rows of `table`, which it is being fitted to.
    pub fn rows<'a>(&'a self, table: &'a Table, limits: &'a [Limit]) -> FittedRows<'a> {
        FittedRows { prepared: Prepared::new(&self.model, limits), table, blocks: &self.blocks }
    }

    fn is_sound(&self) -> bool {
        let mut numbers = self.model.loadings.iter().chain(&self.model.loading_variances);
        self.model.is_valid(self.model.columns()) && numbers.all(|x| x.abs() < 1e15)
    }

    /// Carries on with `table`, which has the same rows as before and perhaps more of their values.
    pub fn reveal(&mut self, table: &Table) {
        let rows = table.values.chunks(LANES * table.columns);
        parallel::map(self.blocks.iter_mut().zip(rows), |(block, rows)| block.reveal(rows, &self.model));
    }

    /// One iteration with the variances held. Returns the evidence lower bound before the loadings moved.
    pub fn step(&mut self) -> f64 {
        let sums = self.gather(Pass::default());
        let (bound, before) = (sums.bound - self.divergence(), self.model.clone());
        sums.learn_loadings(&self.relevance, &mut self.model);
        if !self.is_sound() {
            self.model = before;
        }
        bound
    }

    fn gather(&mut self, pass: Pass<'_>) -> Sums {
        /// Splits the blocks the same way at any thread count.
        fn split(prepared: &Prepared<'_>, blocks: &mut [Block], pass: Pass<'_>) -> Sums {
            if blocks.len() * LANES <= BAND {
                return dispatch!(Level::new(), simd => Sums::gather(simd, prepared, blocks, pass));
            }
            let (left, right) = blocks.split_at_mut(blocks.len() / 2);
            let passes = pass.split(left.len() * prepared.model.columns());
            let (left, right) = parallel::join(|| split(prepared, left, passes.0), || split(prepared, right, passes.1));
            left.merge(right)
        }
        let (order, columns) = ((self.model.rank + 2) as f64, self.model.columns() as f64);
        let exact = !self.model.approximate;
        let per_cell =
            if exact { 1.5 * order * order } else { 30.0 * order } + if self.curve.is_some() { 400.0 } else { 120.0 };
        self.work += columns
            * (self.blocks.len() as f64 * per_cell
                + if exact { order * order * (8.0 + order / 3.0) } else { 4.0 * order * order });
        let limits = self.limits();
        split(&Prepared::new(&self.model, &limits), &mut self.blocks, pass)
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

    fn learn_noise(&mut self, sums: &Sums) {
        /// The weight, in cells, of the prior on a column's noise variance.
        const DOF: f64 = 2.0;
        let noise = &mut self.model.column_noise;
        let typical = mean(noise.iter().map(|&d| f64::from(d).recip())).map_or(1.0, f64::recip);
        for (column, noise) in noise.iter_mut().enumerate() {
            let (old, excess) = (f64::from(*noise), sums.excess[column]);
            let new = (old * old * excess + DOF * typical) / (old * sums.expected[column] + DOF);
            *noise = (new as f32).max(LEAST_NOISE);
        }
        self.model.row_noise = ((self.rows as f64 / sums.rows[0]) as f32).max(LEAST_NOISE);
    }
}
