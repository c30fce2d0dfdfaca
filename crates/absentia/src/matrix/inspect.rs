//! What can be said of a table.

use super::model::scale_line;
use super::{Application, ApplyOptions, FitOptions, GapPattern, LogMode, Matrix, Model, Quality, Role, Scale};
use crate::words::{count, digits, percent, some_of};
use crate::{Control, Error};
use absentia_matrix::strays;
use absentia_numeric::parallel;
use absentia_numeric::stats::mean_variance;
use serde::Serialize;
use std::borrow::Cow;

/// A table has "many zeros" from this share.
const MANY_ZEROS: f64 = 0.02;

/// The size, scale, gaps and suspect samples of a table.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Inspection {
    /// The number of features.
    pub rows: usize,
    /// The number of samples.
    pub columns: usize,
    /// The number of gaps.
    pub missing: usize,
    /// The number of cells that are exactly zero.
    pub zeros: usize,
    /// The number of features with nothing observed.
    pub empty_rows: usize,
    /// The number of samples with nothing observed.
    pub empty_columns: usize,
    /// The scale on which it is modelled.
    #[serde(serialize_with = "as_text")]
    pub scale: Scale,
    /// How the gaps relate to the level of their features.
    pub gaps: GapPattern,
    /// The verdicts on samples and features.
    #[serde(rename = "samples", serialize_with = "samples_only")]
    pub quality: Quality,
    /// The cells that lie absurdly far from the rest of their feature.
    pub strays: Vec<Stray>,
    #[serde(skip)]
    strays_are_ignored: bool,
}

/// A cell such as a 9999 typed for "missing".
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Stray {
    /// The label of its feature.
    pub feature: String,
    /// The label of its sample.
    pub sample: String,
    /// Its value.
    pub value: f64,
}

fn as_text<S: serde::Serializer>(scale: &Scale, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(scale)
}

fn samples_only<S: serde::Serializer>(quality: &Quality, serializer: S) -> Result<S::Ok, S::Error> {
    quality.samples.serialize(serializer)
}

/// Inspects `table` as [`Inspection::of`] does, with default settings.
pub fn inspect(table: &Matrix, log: LogMode) -> Result<Inspection, Error> {
    Inspection::of(table, &FitOptions::default().with_log(log), &Control::default())
}

impl Application<'_> {
    /// Inspects the table on the model's scale. The verdicts have noise variances if it is the fitted
    /// table and the method estimates them.
    pub fn inspect(&self) -> Inspection {
        Inspection::new(self.table, self.scale.clone(), Some(self))
    }
}

/// `table` on the modelled scale, with a gap for a value that has no logarithm.
pub(super) fn modelled<'a>(table: &'a Matrix, scale: &Scale) -> Cow<'a, Matrix> {
    match scale.has_log() {
        true => {
            Cow::Owned(scale.map(table, |own, value| if own.admits(value) { own.forward(value) } else { f64::NAN }))
        }
        false => Cow::Borrowed(table),
    }
}

/// A modelled table whose features can be compared: standardised, unless they are in one unit.
pub(super) fn comparable<'a>(modelled: &'a Matrix, scale: &Scale) -> Cow<'a, Matrix> {
    let mut table = Cow::Borrowed(modelled);
    if scale.shared().is_none() {
        for row in table.to_mut().values_mut().chunks_exact_mut(modelled.columns()) {
            let (mean, variance) = mean_variance(row.iter().copied()).unwrap_or_default();
            row.iter_mut().for_each(|value| *value = (*value - mean) / variance.sqrt().max(f64::MIN_POSITIVE));
        }
    }
    table
}

fn find_strays(table: &Matrix, modelled: &Matrix, scale: &Scale) -> Vec<Stray> {
    let least_range = scale.shared().map_or(0.0, |_| strays::least_range(modelled));
    let in_row = |row: usize| {
        let stray = move |column| Stray {
            feature: table.row_label(row),
            sample: table.column_label(column),
            value: table[(row, column)],
        };
        strays::find(modelled.row(row), least_range).into_iter().map(stray)
    };
    parallel::map_blocks(table.rows(), 256, |rows| Vec::from_iter(rows.flat_map(in_row))).concat()
}

impl Inspection {
    /// Fits `table` and inspects it, so that the findings are those of filling it with the same `options`.
    pub fn of(table: &Matrix, options: &FitOptions, control: &Control) -> Result<Self, Error> {
        if table.missing() == table.values().len() {
            return Ok(Self::new(table, Scale::choose(table, options.log), None));
        }
        let model = Model::fit(table, &FitOptions { inspecting: true, ..options.clone() }, control)?;
        Ok(model.apply(table, &ApplyOptions::default().with_role(Role::Fitted))?.inspect())
    }

    fn new(table: &Matrix, scale: Scale, application: Option<&Application>) -> Self {
        let modelled = modelled(table, &scale);
        let (comparable, fitted) =
            (comparable(&modelled, &scale), application.filter(|own| own.role() == Role::Fitted));
        let noise = fitted.and_then(Application::noise);
        let groups = fitted.and_then(Application::groups);
        let quality = Quality::of(&comparable, noise.as_ref(), groups, scale.shared().is_some());
        let [empty_rows, empty_columns] =
            [&quality.features, &quality.samples].map(|all| all.iter().filter(|one| one.detection_rate == 0.0).count());
        Self {
            rows: table.rows(),
            columns: table.columns(),
            missing: table.missing(),
            zeros: table.values().iter().filter(|&&value| value == 0.0).count(),
            empty_rows,
            empty_columns,
            gaps: GapPattern::of(&modelled, scale.shared().is_some(), fitted.map(|own| own.model)),
            strays: find_strays(table, &modelled, &scale),
            strays_are_ignored: application.is_some_and(|own| own.model.fitted.bayes().is_some()),
            scale,
            quality,
        }
    }

    /// The findings in plain words.
    pub fn summary(&self) -> Vec<String> {
        let cells = (self.rows * self.columns) as f64;
        let (features, samples) = (count(self.rows, "feature"), count(self.columns, "sample"));
        let mut lines = vec![
            format!(
                "{features} by {samples}, with {} ({}).",
                count(self.missing, "gap"),
                percent(self.missing as f64 / cells)
            ),
            scale_line(&self.scale, self.rows, |row| self.quality.features[row].label.clone()),
        ];
        let empty =
            [(self.empty_rows, "feature"), (self.empty_columns, "sample")].into_iter().filter(|empty| empty.0 > 0);
        lines.extend(empty.map(|(number, kind)| format!("Nothing is observed in {}.", count(number, kind))));
        if self.missing > 0 {
            lines.extend(self.gaps.summary());
        }
        let zeros = self.zeros as f64 / cells;
        if zeros >= MANY_ZEROS {
            lines.push(format!("Warning: {} of the cells are zero, and were taken as values. If a zero means \"not detected\", use the zero-is-missing option.", percent(zeros)));
        }
        if !self.strays.is_empty() {
            let name = |stray: &Stray| format!("{} for {} in {}", digits(stray.value, 4), stray.feature, stray.sample);
            let fate = if self.strays_are_ignored {
                "Such a cell is kept, but no fill depends on it"
            } else {
                "Check the table"
            };
            let (cells, names) = (count(self.strays.len(), "cell"), some_of(self.strays.iter().map(name)));
            lines.push(format!("Warning: {cells} far from all the feature's other values ({names}). {fate}."));
        }
        lines.extend(self.quality.summary());
        lines
    }
}
