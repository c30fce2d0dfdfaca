//! Comparing imputers on a user's own table.

use super::inspect::comparable;
use super::model::check_design;
use super::{ApplyOptions, Model};
use super::{FitOptions, Matrix, Method, Missing, Scale};
use crate::names::{line_up, named};
use crate::{Cell, Control, Error, Figure, Results};
use absentia_eval::imputation::{self, Recovery};
use absentia_matrix::gaps::batches_of;
use absentia_matrix::mask::{self, Masked};
use serde::Serialize;

named! {
    /// Which observed cells are hidden and then scored.
    Mask, "mask" {
        /// Any, whatever their value. Methods are told that these gaps are random.
        #[default]
        Random = "random",
        /// The low ones most often, as by a detection limit.
        Low = "low",
        /// Whole batches of a feature, as a TMT plex loses them. Only a table with batches has this mask.
        Batch = "batch",
    }
}

/// What to compare.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct EvaluateOptions {
    /// The methods; all if empty. Row means are always among them.
    pub methods: Vec<Method>,
    /// The share of the observed cells that each mask hides.
    pub holdout: f64,
    /// The settings, which each method takes as far as it has them. Its `method` plays no part.
    pub fit: FitOptions,
}

absentia_numeric::setters!(EvaluateOptions { methods: Vec<Method>, holdout: f64, fit: FitOptions });

impl Default for EvaluateOptions {
    fn default() -> Self {
        Self { methods: Vec::new(), holdout: 0.1, fit: FitOptions::default() }
    }
}

/// One method under one mask, on the modelled scale.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Scores {
    /// The method.
    pub method: Method,
    /// The mask.
    pub mask: Mask,
    /// The number of cells scored.
    pub cells: usize,
    /// RMSE over the standard deviation of the true values.
    pub nrmse: Option<Figure>,
    /// The mean of estimate minus truth.
    pub bias: Option<Figure>,
    /// The share of true values within 1.96 standard errors.
    pub coverage: Option<Figure>,
}

/// A comparison of imputers.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Evaluation {
    /// The scale of the figures.
    pub scale: String,
    /// Each method under the random mask, then under the low one, and then any batch mask.
    pub results: Vec<Scores>,
}

/// Hides some of `table`'s cells under each mask, and scores each method on them.
pub fn evaluate(table: &Matrix, options: &EvaluateOptions, control: &Control) -> Result<Evaluation, Error> {
    crate::results::check_holdout(options.holdout)?;
    let (methods, seed) = (line_up(&options.methods, Method::ALL, &[Method::RowMean]), options.fit.seed);
    let method = methods.iter().copied().find(|method| method.has_factors()).unwrap_or(Method::RowMean);
    options.fit.clone().with_method(method).check()?;
    check_design(table, &options.fit)?;
    let (mut results, scale) = (Vec::new(), Scale::choose(table, options.fit.log));
    let modelled = scale.apply(table)?;
    let batches = batches_of(table, options.fit.design.as_ref()).filter(|batches| batches.levels().len() > 1);
    let masks = &Mask::ALL[..if batches.is_some() { 3 } else { 2 }];
    for (round, &mask) in masks.iter().enumerate() {
        let (masked, missing) = match (mask, &batches) {
            (Mask::Batch, Some(batches)) => {
                (mask::whole_batches(&modelled, batches, options.holdout, seed), options.fit.missing)
            }
            (Mask::Low, _) => {
                (mask::low_first(&comparable(&modelled, &scale), options.holdout, seed), options.fit.missing)
            }
            _ => (mask::at_random(&modelled, options.holdout, seed), Missing::Random),
        };
        if masked.hidden.len() < 2 && mask == Mask::Batch {
            continue;
        }
        if masked.hidden.len() < 2 {
            return Err(Error::Data("the table has too few observed cells to hide any and score them".into()));
        }
        let (mut first, mut input) = (None, table.clone());
        masked.hidden.iter().for_each(|&(at, _)| input.values_mut()[at] = f64::NAN);
        let masked =
            Masked { table: input, hidden: masked.hidden.iter().map(|&(at, _)| (at, modelled.values()[at])).collect() };
        for (number, &method) in methods.iter().enumerate() {
            control.step("comparing methods", round * methods.len() + number, masks.len() * methods.len())?;
            let fit = options.fit.for_method(method).with_missing(missing);
            let found = recover(&masked, &scale, &fit, &control.silent())?;
            let first = first.get_or_insert_with(|| found.clone());
            results.push(Scores {
                method,
                mask,
                cells: masked.hidden.len(),
                nrmse: Figure::of(&found.error, &first.error, seed),
                bias: Figure::of(&found.bias, &first.bias, seed),
                coverage: Figure::of(&found.coverage, &first.coverage, seed),
            });
        }
    }
    Ok(Evaluation { scale: scale.to_string(), results })
}

/// The masked table is on its own scale, and the hidden values are on the modelled one.
fn recover(masked: &Masked, scale: &Scale, options: &FitOptions, control: &Control) -> Result<Recovery, Error> {
    let model = Model::fit_on(&masked.table, scale.clone(), options, control)?;
    let application = model.apply(&masked.table, &ApplyOptions::default().with_modelled_scale(true))?;
    if !options.method.gives_uncertainty() {
        return Ok(imputation::score(&application.fill(control)?, None, &masked.hidden));
    }
    let (filled, errors) = application.fill_with_errors(control)?;
    Ok(imputation::score(&filled, Some(&errors), &masked.hidden))
}

impl Mask {
    /// The gaps that it is like.
    pub(super) fn stands_for(self) -> &'static str {
        match self {
            Self::Random => "cells lost by chance",
            Self::Low => "cells lost to a detection limit",
            Self::Batch => "features lost from whole batches",
        }
    }
}

impl Evaluation {
    /// The masks that were used.
    pub(super) fn masks(&self) -> impl Iterator<Item = Mask> {
        Mask::ALL.iter().copied().filter(|&mask| self.results.iter().any(|scores| scores.mask == mask))
    }

    /// One row per mask and method.
    pub fn results(&self) -> Results {
        Results::of(self.results.iter().map(|scores| {
            let cells = [
                ("method", scores.method.name().into()),
                ("mask", scores.mask.name().into()),
                ("cells", Cell::Count(scores.cells)),
                ("nrmse", Figure::cell(scores.nrmse)),
                ("bias", Figure::cell(scores.bias)),
                ("coverage", Figure::cell(scores.coverage)),
            ];
            let cells = cells.into_iter().map(|(name, cell)| (name.to_owned(), cell));
            cells.chain(Figure::interval_cells("nrmse", scores.nrmse)).collect()
        }))
    }

    /// How to read the results.
    pub fn summary(&self) -> Vec<String> {
        vec![
            format!("Scale: {}.", self.scale),
            format!(
                "Each mask stands for a kind of gap: {}.",
                Vec::from_iter(self.masks().map(|mask| format!("{mask}, {}", mask.stands_for()))).join("; ")
            ),
            format!(
                "Intervals are 95%, by resampling features; differences are paired, and taken from {}.",
                self.results[0].method
            ),
        ]
    }
}
