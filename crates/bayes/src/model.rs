//! The fitted model, and its answers in the user's terms.

use crate::alternatives::{Blocks, Regressions};
use crate::detection::{Detection, Hints, Screen};
use crate::lanes::LANES;
use crate::new_data::Memory;
use crate::stacking::Stack;
use crate::table::Frame;
use crate::{BayesSettings, Error, fit};
use absentia_matrix::{Control, Error as TableError, Imputer, Matrix, Noise, Role, Trace, units_differ};
use absentia_numeric::stats::median;

absentia_numeric::validated! {
    /// The Bayesian imputer, fitted to one table. Ask it through [`Imputer`].
    ///
    /// A model with full covariances keeps a single-precision copy of that table, from which it fills new
    /// samples. Treat a saved model as you would the data.
    #[derive(Debug, Clone)]
    pub struct Bayes {
        pub(crate) frame: Frame,
        #[serde(default)]
        pub(crate) screen: Screen,
        pub(crate) stack: Stack,
        pub(crate) regressions: Option<Regressions>,
        #[serde(default)]
        pub(crate) blocks: Blocks,
        pub(crate) memory: Memory,
        trace: Trace,
    }
}

impl Bayes {
    /// Fits the model to a table on the scale that is to be modelled, usually a logarithmic one.
    pub fn fit(table: &Matrix, settings: &BayesSettings, control: &Control) -> Result<Self, Error> {
        settings.check(table)?;
        let one_unit = settings.one_unit.unwrap_or_else(|| !units_differ(table));
        let (mut screen, marked) = Screen::new(table, one_unit, settings);
        let frame = Frame::of(&marked, one_unit).ok_or(Error::Empty)?;
        let (regressions, blocks) = (Regressions::new(&marked, settings.design.as_ref(), one_unit), Blocks::of(table));
        let standardised = frame.standardise(&marked);
        let hints = Hints { one_unit, narrowing: screen.absence.as_ref().and_then(|own| own.gaps.narrowing(&marked)) };
        drop(marked);
        screen.set_fence(&standardised);
        let (stack, scores, trace) = fit::fit(&standardised, &frame, hints, settings, control)?;
        let memory = Memory::new(&stack, scores, standardised);
        Ok(Self { frame, screen, stack, regressions: Some(regressions), blocks, memory, trace })
    }

    /// The number of factors, besides the levels of rows and columns.
    pub fn rank(&self) -> usize {
        self.stack.factors.rank
    }

    /// The clusters in each mixture, or 1 if clusters did not help.
    pub fn clusters(&self) -> usize {
        let mixed = self.stack.mixtures.iter().any(|mixture| mixture.clustered);
        if mixed { LANES } else { 1 }
    }

    /// The weight, from 0 to 1, of full covariances against the factors alone.
    pub fn full_covariance_weight(&self) -> f64 {
        1.0 - f64::from(self.stack.weights[0])
    }

    /// The detection curve, or `None` if gaps look random or were declared to be.
    pub fn detection(&self) -> Option<Detection> {
        (self.stack.curve.as_ref()).map(|curve| curve.describe(&self.frame))
    }

    /// Whether each feature was found to have a limit of its own, near its own lowest values. The curve of
    /// [`detection`](Self::detection) is then that of a feature of typical level and spread.
    pub fn has_limit_by_feature(&self) -> bool {
        self.stack.curve.iter().any(|curve| curve.is_by_feature())
    }

    /// The number of batches from which features are lost whole, given or found; 1 if there are none.
    pub fn batches(&self) -> usize {
        self.screen.absence.as_ref().map_or(1, |absence| absence.gaps.batches())
    }

    /// The number of blocks of samples that share no feature with one another, which is 1 in most tables.
    pub fn blocks(&self) -> usize {
        self.blocks.count()
    }

    fn validate(&self) -> Result<(), &'static str> {
        let valid = self.frame.is_valid()
            && self.stack.is_valid(self.frame.columns.len())
            && self.memory.is_valid(&self.stack)
            && self.screen.absence.iter().all(|absence| absence.is_valid(self.shape().1))
            && self.regressions.iter().all(|regressions| regressions.is_valid(self.shape().1))
            && self.blocks.is_valid(self.shape().1);
        valid.then_some(()).ok_or("the parts of the Bayesian imputer do not fit together")
    }
}

impl Imputer for Bayes {
    fn shape(&self) -> (usize, usize) {
        let (rows, columns) = (self.memory.rows(), self.frame.columns.len());
        if self.frame.turned { (columns, rows) } else { (rows, columns) }
    }

    /// The objective is the bound for each observed cell, up to a constant, during the final EM run.
    fn trace(&self) -> &Trace {
        &self.trace
    }

    fn fill(&self, table: &Matrix, role: Role, control: &Control) -> Result<Matrix, TableError> {
        Ok(self.answer(table, role, None, control)?.values)
    }

    fn fill_with_errors(&self, table: &Matrix, role: Role, control: &Control) -> Result<(Matrix, Matrix), TableError> {
        let answer = self.answer(table, role, None, control)?;
        let errors = answer.errors(table);
        Ok((answer.values, errors))
    }

    fn draw(&self, table: &Matrix, role: Role, seed: u64, control: &Control) -> Result<Matrix, TableError> {
        Ok(self.answer(table, role, Some(seed), control)?.values)
    }

    /// The variances around the factors, with the quietest sample at zero.
    fn noise(&self) -> Option<Noise> {
        let typical = self.frame.typical_scale().powi(2);
        let rows: Vec<f64> = self.memory.scores.noise.iter().map(|&own| f64::from(own)).collect();
        let noise = self.stack.factors.unshared_variances(median(rows.iter().copied())?);
        let least = rows.iter().copied().fold(f64::MAX, f64::min);
        let columns = self.frame.columns.iter().zip(noise).map(|(unit, own)| unit.scale.powi(2) * (own + least));
        let (rows, columns) = (rows.iter().map(|own| typical * (own - least)).collect(), columns.collect());
        let (mut features, mut samples): (Vec<f64>, Vec<f64>) =
            if self.frame.turned { (columns, rows) } else { (rows, columns) };
        let quietest = samples.iter().copied().fold(f64::MAX, f64::min);
        samples.iter_mut().for_each(|variance| *variance -= quietest);
        features.iter_mut().for_each(|variance| *variance += quietest);
        Some(Noise { rows: features, columns: samples })
    }
}
