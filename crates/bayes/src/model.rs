//! The fitted model, and its answers in the user's terms.

use crate::detection::Detection;
use crate::ensemble::Ensemble;
use crate::lanes::LANES;
use crate::memory::Memory;
use crate::sampling::{normal, pick};
use crate::table::{BAND, Estimate, Frame, Unit, is_gap};
use crate::{BayesSettings, Error, fit};
use absentia_matrix::{Control, Error as TableError, Imputer, Matrix, Noise, Role, Trace};
use absentia_numeric::stats::median;
use absentia_numeric::{Cancelled, parallel, random};
use rand::RngExt;

absentia_numeric::validated! {
    /// The Bayesian imputer, fitted to one table. Ask it through [`Imputer`].
    ///
    /// A model with full covariances keeps a single-precision copy of that table, from which it fills new
    /// samples. Treat a saved model as you would the data.
    #[derive(Debug, Clone)]
    pub struct Bayes {
        frame: Frame,
        ensemble: Ensemble,
        memory: Memory,
        trace: Trace,
    }
}

/// Receives the position of a gap in the user's table, its value and its standard error.
type Sink<'a> = &'a mut dyn FnMut(usize, f64, f64);

impl Bayes {
    /// Fits the model to a table on the scale that is to be modelled, usually a logarithmic one.
    pub fn fit(table: &Matrix, settings: &BayesSettings, control: &Control) -> Result<Self, Error> {
        settings.check(table)?;
        let frame = Frame::of(table).ok_or(Error::Empty)?;
        let table = frame.standardise(table);
        let (ensemble, trace) = fit::fit(&table, &frame, settings, control)?;
        let memory = Memory::new(&ensemble, table, control)?;
        Ok(Self { frame, ensemble, memory, trace })
    }

    /// The number of factors, besides the levels of rows and columns.
    pub fn rank(&self) -> usize {
        self.ensemble.factors.rank
    }

    /// The clusters in each mixture, or 1 if clusters did not help.
    pub fn clusters(&self) -> usize {
        let mixed = self.ensemble.panels.iter().any(|panel| panel.mixture);
        if mixed { LANES } else { 1 }
    }

    /// The weight, from 0 to 1, of full covariances against the factors alone.
    pub fn full_covariance_weight(&self) -> f64 {
        1.0 - f64::from(self.ensemble.weights[0])
    }

    /// The detection curve, or `None` if gaps look random or were declared to be.
    pub fn detection(&self) -> Option<Detection> {
        (self.ensemble.curve.as_ref()).map(|curve| curve.describe(&self.frame))
    }

    /// Whether each feature was found to have a limit of its own, near its own lowest values. The curve of
    /// [`detection`](Self::detection) is then that of a feature of typical level and spread.
    pub fn has_limit_by_feature(&self) -> bool {
        self.ensemble.curve.iter().any(|curve| curve.relative)
    }

    fn validate(&self) -> Result<(), &'static str> {
        let valid = self.frame.is_valid()
            && self.ensemble.is_valid(self.frame.columns.len())
            && self.memory.is_valid(&self.ensemble);
        valid.then_some(()).ok_or("the parts of the Bayesian imputer do not fit together")
    }

    /// Passes each gap of `table` to `sink`: its estimate or, with a `seed`, a draw.
    fn answer(
        &self,
        table: &Matrix,
        role: Role,
        seed: Option<u64>,
        control: &Control,
        sink: Sink<'_>,
    ) -> Result<(), TableError> {
        role.check(self.shape(), table)?;
        let new_columns = if self.frame.turned { Role::NewFeatures } else { Role::NewSamples };
        match role == new_columns {
            true => self.answer_columns(table, seed, control, sink)?,
            false => self.answer_rows(table, seed, control, sink)?,
        }
        Ok(())
    }

    fn answer_rows(
        &self,
        table: &Matrix,
        seed: Option<u64>,
        control: &Control,
        sink: Sink<'_>,
    ) -> Result<(), Cancelled> {
        let (frame, limits) = (&self.frame, self.ensemble.limits());
        let (rows, predictor) = (frame.standardise(table), self.ensemble.prepare(&limits));
        let drawing = seed.map(|seed| (seed, predictor.factors.draw_loadings(&mut random::rng(seed, 0))));
        control.step("filling gaps", 0, 1)?;
        let bands = parallel::map_blocks(rows.rows(), BAND, |band| {
            control.check()?;
            let Some((seed, loadings)) = &drawing else {
                return Ok(predictor.estimate(rows.slice(band)));
            };
            let mut rng = random::rng(*seed, 1 + band.start as u64);
            let drawn = predictor.draw(rows.slice(band), loadings, &mut rng);
            Ok(drawn.into_iter().map(|mean| Estimate { mean, variance: 0.0 }).collect())
        });
        let mut estimates = bands.into_iter().collect::<Result<Vec<_>, _>>()?.into_iter().flatten();
        for (row, values) in rows.iter_rows().enumerate() {
            let gaps = (0..rows.columns).filter(|&column| is_gap(values[column]));
            for (column, estimate) in gaps.zip(&mut estimates) {
                deliver(sink, frame.position(table, row, column), frame.columns[column], estimate);
            }
        }
        Ok(())
    }

    fn answer_columns(
        &self,
        table: &Matrix,
        seed: Option<u64>,
        control: &Control,
        sink: Sink<'_>,
    ) -> Result<(), Cancelled> {
        control.step("filling gaps", 0, 1)?;
        let (frame, rows) = (&self.frame, self.memory.rows());
        let forms = self.memory.predictors(&self.ensemble);
        let cells = |column| (0..rows).map(move |row| frame.position(table, row, column));
        let columns = parallel::map_blocks(table.values().len() / rows, 1, |column| {
            control.check()?;
            let values = cells(column.start).map(|position| table.values()[position]);
            let unit = frame.unit(values.clone());
            if !values.clone().any(f64::is_nan) {
                return Ok((unit, Vec::new()));
            }
            let values: Vec<f32> = values.map(|value| unit.standardise(value)).collect();
            let curve = || (self.ensemble.curve.as_ref()).map(|own| own.for_new_column(unit.within(frame.overall)));
            let Some(seed) = seed else {
                let parts = forms.iter().map(|(weight, form)| (*weight, form.estimate(&values, curve(), None)));
                return Ok((unit, Estimate::mix_all(&parts.collect::<Vec<_>>())));
            };
            let rng = &mut random::rng(seed, column.start as u64);
            let form = &forms[pick(&forms.iter().map(|form| form.0).collect::<Vec<_>>(), rng.random())].1;
            let mut drawn = form.estimate(&values, curve(), Some(rng));
            drawn.iter_mut().for_each(|own| own.mean += own.variance.sqrt() * normal(rng));
            Ok((unit, drawn))
        });
        for (column, answer) in columns.into_iter().enumerate() {
            let (unit, estimates) = answer?;
            let gaps = cells(column).filter(|&position| table.values()[position].is_nan());
            gaps.zip(estimates).for_each(|(position, estimate)| deliver(sink, position, unit, estimate));
        }
        Ok(())
    }

    fn complete(&self, table: &Matrix, role: Role, seed: Option<u64>, control: &Control) -> Result<Matrix, TableError> {
        let mut filled = table.map(|value| value);
        self.answer(table, role, seed, control, &mut |position, value, _| filled.values_mut()[position] = value)?;
        Ok(filled)
    }
}

fn deliver(sink: Sink<'_>, position: usize, unit: Unit, estimate: Estimate) {
    let Estimate { mean, variance } = estimate.or_vague();
    sink(position, unit.restore(mean), unit.scale * f64::from(variance.sqrt()));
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
        self.complete(table, role, None, control)
    }

    fn fill_with_errors(&self, table: &Matrix, role: Role, control: &Control) -> Result<(Matrix, Matrix), TableError> {
        let (mut filled, mut errors) = (table.map(|value| value), table.map(|_| 0.0));
        self.answer(table, role, None, control, &mut |position, value, error| {
            (filled.values_mut()[position], errors.values_mut()[position]) = (value, error);
        })?;
        Ok((filled, errors))
    }

    fn draw(&self, table: &Matrix, role: Role, seed: u64, control: &Control) -> Result<Matrix, TableError> {
        self.complete(table, role, Some(seed), control)
    }

    /// The variances around the factors, with the quietest sample at zero.
    fn noise(&self) -> Option<Noise> {
        let typical = self.frame.typical_scale().powi(2);
        let rows: Vec<f64> = self.memory.scores.noise.iter().map(|&own| f64::from(own)).collect();
        let noise = self.ensemble.factors.unshared_variances(median(rows.iter().copied())?);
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
