//! What can be said of a table with or without a fit.

use super::{Application, GapPattern, LogMode, Matrix, Noise, Quality, Role, Transform};
use crate::Error;
use crate::words::{count, percent};
use serde::Serialize;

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
    pub scale: Transform,
    /// How the gaps relate to the level of their features.
    pub gaps: GapPattern,
    /// The verdicts on samples and features.
    #[serde(rename = "samples", serialize_with = "samples_only")]
    pub quality: Quality,
}

fn as_text<S: serde::Serializer>(scale: &Transform, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(scale)
}

fn samples_only<S: serde::Serializer>(quality: &Quality, serializer: S) -> Result<S::Ok, S::Error> {
    quality.samples.serialize(serializer)
}

/// Inspects `table` without fitting anything.
pub fn inspect(table: &Matrix, log: LogMode) -> Result<Inspection, Error> {
    let scale = Transform::choose(table, log);
    scale.apply(table)?;
    Ok(Inspection::new(table, scale, None))
}

impl Application<'_> {
    /// Inspects the table on the model's scale. The verdicts have noise variances if it is the fitted
    /// table and the method estimates them.
    pub fn inspect(&self) -> Inspection {
        let (picks, shape) =
            ([&self.alignment.rows[..], &self.alignment.columns], (self.table.rows(), self.table.columns()));
        let noise = (self.role() == Role::Fitted).then(|| self.model.noise_at(picks, shape)).flatten();
        let mut inspection = Inspection::new(self.table, self.model.transform(), noise.as_ref());
        // A fit sees a limit in single cells that the means of features can hide.
        inspection.gaps.detection_limit |= self.model.detection().is_some();
        inspection
    }
}

/// `table` on the modelled scale, with a gap for a value that has no logarithm.
pub(super) fn modelled(table: &Matrix, scale: Transform) -> std::borrow::Cow<'_, Matrix> {
    match scale.is_log() {
        true => std::borrow::Cow::Owned(
            table.map(|value| Some(scale.forward(value)).filter(|x| x.is_finite()).unwrap_or(f64::NAN)),
        ),
        false => std::borrow::Cow::Borrowed(table),
    }
}

impl Inspection {
    fn new(table: &Matrix, scale: Transform, noise: Option<&Noise>) -> Self {
        let modelled = modelled(table, scale);
        let quality = Quality::of(&modelled, noise);
        let [empty_rows, empty_columns] =
            [&quality.features, &quality.samples].map(|all| all.iter().filter(|one| one.detection_rate == 0.0).count());
        Self {
            rows: table.rows(),
            columns: table.columns(),
            missing: table.missing(),
            zeros: table.values().iter().filter(|&&value| value == 0.0).count(),
            empty_rows,
            empty_columns,
            scale,
            gaps: GapPattern::of(&modelled),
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
            format!("Scale: {}.", self.scale),
        ];
        let empty =
            [(self.empty_rows, "feature"), (self.empty_columns, "sample")].into_iter().filter(|empty| empty.0 > 0);
        lines.extend(empty.map(|(number, kind)| format!("Nothing is observed in {}.", count(number, kind))));
        if self.missing > 0 {
            lines.push(self.gaps.summary());
        }
        let zeros = self.zeros as f64 / cells;
        if zeros >= MANY_ZEROS {
            lines.push(format!("{} of the cells are zero, and were taken as values. If a zero means \"not detected\", use --zero-is-missing.", percent(zeros)));
        }
        lines.extend(self.quality.summary());
        lines
    }
}
