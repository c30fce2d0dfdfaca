//! Filling a table with a fitted model.

use super::matching::{Alignment, align};
use super::model::{Axis, is_whole, part};
use super::{Factor, LogMode, Matrix, Model, Noise, Role, Scale, Transform};
use crate::words::{count, digits, some_of};
use crate::{Control, Error};
use absentia_numeric::stats::median;
use std::borrow::Cow;

/// How to apply a model to a table.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct ApplyOptions {
    /// What the table is to the model; `None` works it out from the cells and the labels.
    pub role: Option<Role>,
    /// Features with fewer observed values than this keep their gaps.
    pub min_observed: usize,
    /// Whether results stay on the modelled scale, observed cells too.
    pub modelled_scale: bool,
    /// Whether to fill every gap whatever the table holds, as a machine-learning pipeline needs. An
    /// empty sample or feature then gets what the model expects of any, and a feature that the model
    /// lacks gets the mean of the fitted table.
    pub complete: bool,
}

absentia_numeric::setters!(ApplyOptions {
    role: Option<Role>,
    min_observed: usize,
    modelled_scale: bool,
    complete: bool,
});

/// A table lined up with a model, ready to be filled in any number of ways.
///
/// Each result has the table's shape, labels and observed cells. A gap that is left stays NaN.
pub struct Application<'a> {
    pub(super) model: &'a Model,
    pub(super) table: &'a Matrix,
    options: ApplyOptions,
    /// The scale of the table's own rows.
    pub(super) scale: Scale,
    pub(super) alignment: Alignment,
    /// What the imputer is given.
    aligned: Cow<'a, Matrix>,
    rows: Vec<Place>,
    columns: Vec<Place>,
}

/// What becomes of one row or column of the table.
#[derive(Clone, Copy, PartialEq)]
enum Place {
    /// It is filled from this row or column of the imputer's result.
    At(usize),
    Empty,
    BarelySeen,
    Unknown,
}

fn places(picks: &[Option<usize>], observed: &[usize], least: usize, fill_empty: bool) -> Vec<Place> {
    let mut places = vec![Place::Unknown; observed.len()];
    picks
        .iter()
        .enumerate()
        .filter_map(|(at, pick)| Some((at, (*pick)?)))
        .for_each(|(at, pick)| places[pick] = Place::At(at));
    for (place, &observed) in places.iter_mut().zip(observed) {
        if observed == 0 && !(fill_empty && least == 0 && *place != Place::Unknown) {
            *place = Place::Empty;
        } else if observed < least {
            *place = Place::BarelySeen;
        }
    }
    places
}

impl Model {
    /// Lines `table` up with this model. It may be the fitted table, new samples of the same features
    /// or new features of the same samples; the match goes by label, or by position without labels.
    pub fn apply<'a>(&'a self, table: &'a Matrix, options: &ApplyOptions) -> Result<Application<'a>, Error> {
        let alignment = align(self, table, options.role)?;
        let scale = self.scale_for(table, &alignment);
        let modelled = match scale.has_log() && alignment.role != Role::Fitted {
            // A zero that the fitted table never showed says "not detected", and has no logarithm.
            true => {
                let unusable = |own: Transform, value: f64| !own.admits(value) && (value == 0.0 || options.complete);
                let usable = scale.map(table, |own, value| if unusable(own, value) { f64::NAN } else { value });
                Cow::Owned(scale.apply(&usable)?.into_owned())
            }
            false => scale.apply(table)?,
        };
        let aligned = part(modelled, &alignment.rows, &alignment.columns)?;
        if alignment.role != Role::Fitted && !options.complete {
            self.check_scale(&aligned, &scale)?;
        }
        let (mut in_rows, mut in_columns) = table.observed_counts();
        // What counts is how often the model has seen a feature, not the other new samples in this file.
        let as_fitted = |axis: &Axis, picks: &[Option<usize>], observed: &mut [usize]| {
            axis.paired(picks).for_each(|(at, pick)| observed[pick] = axis.observed[at] as usize);
        };
        match alignment.role {
            Role::NewSamples => as_fitted(&self.rows, &alignment.rows, &mut in_rows),
            Role::NewFeatures => as_fitted(&self.columns, &alignment.columns, &mut in_columns),
            Role::Fitted => {}
        }
        let rows = places(&alignment.rows, &in_rows, options.min_observed, options.complete);
        let columns = places(&alignment.columns, &in_columns, 0, options.complete);
        Ok(Application { model: self, table, options: options.clone(), scale, alignment, aligned, rows, columns })
    }

    /// The scale of each row of `table`. A feature that is new to a model of mixed units gets its own.
    fn scale_for(&self, table: &Matrix, alignment: &Alignment) -> Scale {
        if self.scale.shared().is_some() {
            return self.scale.clone();
        } else if alignment.role == Role::NewFeatures {
            return Scale::by_feature(table, self.settings.as_ref().map_or(LogMode::Auto, |settings| settings.log));
        }
        let mut transforms = vec![Transform::Identity; table.rows()];
        self.rows.paired(&alignment.rows).for_each(|(at, pick)| transforms[pick] = self.scale.of(at));
        Scale::ByFeature(transforms)
    }

    fn check_scale(&self, aligned: &Matrix, scale: &Scale) -> Result<(), Error> {
        let Some(transform) = scale.shared() else { return Ok(()) };
        let ([low, _, high], values) = (self.range, aligned.values());
        let slack = 0.5 * (high - low);
        match median(values.iter().copied().step_by(values.len().div_ceil(100_000))) {
            Some(typical) if slack > 0.0 && !(low - slack..=high + slack).contains(&typical) => {
                let [typical, low, high] = [typical, low, high].map(|value| digits(transform.invert(value), 3));
                Err(Error::Data(format!(
                    "the table is on another scale than the model: its median is {typical}, and the fitted table ran from {low} to {high}; was one of them logged?"
                )))
            }
            _ => Ok(()),
        }
    }
}

impl Application<'_> {
    /// What the table is to the model.
    pub fn role(&self) -> Role {
        self.alignment.role
    }

    /// The noise of the fitted table, in the order of this one.
    pub(super) fn noise(&self) -> Option<Noise> {
        self.model.noise_at([&self.alignment.rows, &self.alignment.columns], (self.table.rows(), self.table.columns()))
    }

    /// The groups that the fitted table's design gave, in the order of this one.
    pub(super) fn groups(&self) -> Option<Factor> {
        let groups = self.model.settings.as_ref()?.design.as_ref()?.group()?;
        let mut levels = vec![""; self.table.columns()];
        let known = self.model.columns.paired(&self.alignment.columns);
        known.for_each(|(at, pick)| levels[pick] = &groups.levels()[groups.codes()[at]]);
        Some(Factor::new(groups.name(), levels))
    }

    /// The table with the best estimate in each gap.
    pub fn fill(&self, control: &Control) -> Result<Matrix, Error> {
        Ok(self.values(self.model.imputer().fill(&self.aligned, self.role(), control)?))
    }

    /// What [`fill`](Self::fill) gives, and the standard error of each cell on the same scale: 0 where
    /// it was observed.
    pub fn fill_with_errors(&self, control: &Control) -> Result<(Matrix, Matrix), Error> {
        let (filled, mut errors) = self.model.imputer().fill_with_errors(&self.aligned, self.role(), control)?;
        errors.change_rows(|at, errors| {
            let scale = self.alignment.rows[at].map_or(Transform::Identity, |row| self.output_scale(row));
            errors
                .iter_mut()
                .zip(filled.row(at))
                .for_each(|(error, &value)| *error = scale.invert_error(value, *error));
        });
        let [low, mean, high] = self.model.range;
        let unknown = |row| self.output_scale(row).invert_error(mean, (high - low) / 4.0);
        let errors = self.place(errors, |_, _| 0.0, |_, error| error, unknown);
        Ok((self.values(filled), errors))
    }

    /// Draw `number` of a multiple imputation: the gaps are drawn jointly from their predictive distribution.
    pub fn draw(&self, seed: u64, number: u64, control: &Control) -> Result<Matrix, Error> {
        let seed = rand::Rng::next_u64(&mut absentia_numeric::random::rng(seed, number));
        Ok(self.values(self.model.imputer().draw(&self.aligned, self.role(), seed, control)?))
    }

    /// The way from the modelled scale to that of the results, for a row of the table.
    pub(super) fn output_scale(&self, row: usize) -> Transform {
        Some(self.scale.of(row))
            .filter(|own| !(own.is_log() && self.options.modelled_scale))
            .unwrap_or(Transform::Identity)
    }

    fn values(&self, modelled: Matrix) -> Matrix {
        let observed = |row, value| if self.options.modelled_scale { self.scale.of(row).forward(value) } else { value };
        let gap = |row, value| self.output_scale(row).invert(value);
        self.place(modelled, observed, gap, |row| gap(row, self.model.range[1]))
    }

    /// Puts the imputer's `result` in the table's own shape. Each function is given the table's row.
    fn place(
        &self,
        mut result: Matrix,
        observed: impl Fn(usize, f64) -> f64 + Sync,
        gap: impl Fn(usize, f64) -> f64 + Sync,
        unknown: impl Fn(usize) -> f64 + Sync,
    ) -> Matrix {
        let table = self.table;
        // Where nothing was left out or reordered, the result is converted where it lies.
        let source = (!is_whole(table, &self.alignment.rows, &self.alignment.columns))
            .then(|| std::mem::replace(&mut result, table.clone()));
        result.change_rows(|row, cells| {
            for ((out, &given), &column) in cells.iter_mut().zip(table.row(row)).zip(&self.columns) {
                *out = match (self.rows[row], column) {
                    _ if !given.is_nan() => observed(row, given),
                    (Place::At(at), Place::At(column)) => {
                        gap(row, source.as_ref().map_or(*out, |source| source[(at, column)]))
                    }
                    _ if self.options.complete => unknown(row),
                    _ => f64::NAN,
                };
            }
        });
        result
    }

    /// What is filled and what is left, in plain words.
    pub fn summary(&self) -> Vec<String> {
        let mut lines = Vec::new();
        match self.role() {
            Role::NewSamples => {
                lines.push(format!("Applied the saved model to {}.", count(self.table.columns(), "new sample")))
            }
            Role::NewFeatures => {
                lines.push(format!("Applied the saved model to {}.", count(self.table.rows(), "new feature")))
            }
            Role::Fitted => {}
        }
        let filled_in = |(cells, place): (&[f64], &Place)| {
            let fillable = |(cell, column): &(&f64, &Place)| {
                cell.is_nan() && matches!((place, column), (Place::At(_), Place::At(_)))
            };
            cells.iter().zip(&self.columns).filter(fillable).count()
        };
        let filled: usize = self.table.iter_rows().zip(&self.rows).map(filled_in).sum();
        lines.push(match self.model.detection() {
            _ if self.table.missing() == 0 => "There was nothing to fill.".into(),
            Some(_) => format!("Filled {}, allowing for that limit.", count(filled, "gap")),
            None if self.model.fitted.is_low() => format!("Filled {}, as if all undetected.", count(filled, "gap")),
            None => format!("Filled {}, as if missing at random.", count(filled, "gap")),
        });
        if filled > 0 && self.role() == Role::Fitted && self.scale.shared().is_some() {
            lines.push(
                "To compare groups, use `test` on the table with its gaps: a test on filled values is too sure of itself.".into(),
            );
        }
        let reasons = [
            (Place::Empty, "with nothing observed".to_owned()),
            (Place::BarelySeen, format!("with fewer than {} observed", self.options.min_observed)),
            (Place::Unknown, "that the model has not seen".to_owned()),
        ];
        type Label = fn(&Matrix, usize) -> String;
        let axes: [(_, _, Label); 2] =
            [("feature", &self.rows, Matrix::row_label), ("sample", &self.columns, Matrix::column_label)];
        for (kind, places, label) in axes {
            for (place, reason) in &reasons {
                let left: Vec<usize> = (0..places.len()).filter(|&at| places[at] == *place).collect();
                if !left.is_empty() {
                    let names = some_of(left.iter().map(|&at| label(self.table, at)));
                    let fate = if self.options.complete { "Filled with the table's mean" } else { "Left unfilled" };
                    lines.push(format!("{fate}: {} {reason} ({names}).", count(left.len(), kind)));
                }
            }
        }
        lines
    }
}
