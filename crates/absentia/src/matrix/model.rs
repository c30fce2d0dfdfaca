//! A fitted imputer together with the labels and the scale of its table.

use super::method::Fitted;
use super::{Detection, FitOptions, Imputer, Matrix, Method, Missing, Noise, Scale};
use crate::words::{count, digits, fitted, percent, some_of};
use crate::{Control, Error};
use absentia_numeric::packed;
use absentia_numeric::parallel;
use absentia_numeric::stats::{extremes, mean};
use serde::{Deserialize, Serialize};
use std::borrow::Cow;

absentia_numeric::validated! {
    /// A matrix model of any method, which can be saved and applied to other tables by label.
    #[derive(Debug, Clone)]
    pub struct Model {
        pub(super) settings: Option<FitOptions>,
        pub(super) scale: Scale,
        pub(super) rows: Axis,
        pub(super) columns: Axis,
        /// The lowest, mean and highest observed value on the modelled scale.
        pub(super) range: [f64; 3],
        /// The [`row_sums`] of the fitted table.
        #[serde(with = "packed")]
        pub(super) row_sums: Vec<u32>,
        #[serde(rename = "parameters")]
        pub(super) fitted: Fitted,
        #[serde(skip)]
        pub(crate) migration: Option<String>,
    }
}

/// The rows, or the columns, of the fitted table.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Axis {
    pub labels: Option<Vec<String>>,
    /// How many cells each has observed. The imputer has seen only those with any.
    #[serde(with = "packed")]
    pub observed: Vec<u32>,
}

impl Axis {
    fn new(labels: Option<&[String]>, observed: &[usize]) -> Self {
        Self { labels: labels.map(<[_]>::to_vec), observed: observed.iter().map(|&count| count as u32).collect() }
    }

    /// The label at a position, or else its number from 1.
    pub fn label(&self, at: usize) -> String {
        self.labels.as_ref().map_or_else(|| (at + 1).to_string(), |labels| labels[at].clone())
    }

    pub fn len(&self) -> usize {
        self.observed.len()
    }

    /// Where each of the imputer's rows or columns stood in the fitted table.
    pub fn seen(&self) -> impl Iterator<Item = usize> {
        (0..self.len()).filter(|&at| self.observed[at] > 0)
    }

    /// Those that another table has, each with its place there. `picks` has one for each that was seen.
    pub fn paired(&self, picks: &[Option<usize>]) -> impl Iterator<Item = (usize, usize)> {
        self.seen().zip(picks).filter_map(|(at, pick)| Some((at, (*pick)?)))
    }

    fn holds(&self, count: usize) -> bool {
        self.seen().count() == count && self.labels.as_ref().is_none_or(|labels| labels.len() == self.len())
    }

    /// [`seen`](Self::seen), as [`Matrix::select`] takes it.
    pub fn picks(&self) -> Vec<Option<usize>> {
        self.seen().map(Some).collect()
    }
}

/// A checksum of each of the given rows over the given columns, by which a model recognises its own
/// cells in any order.
pub(super) fn row_sums(table: &Matrix, rows: &[Option<usize>], columns: &[Option<usize>]) -> Vec<Option<u32>> {
    let sum = |at: usize| {
        let cells = table.row(rows[at]?);
        let bits = |column: &Option<usize>| {
            column.map(|column| cells[column]).filter(|value| !value.is_nan()).map_or(u64::MAX, f64::to_bits)
        };
        Some(crc32fast::hash(
            columns.iter().map(|column| bits(column).to_le_bytes()).collect::<Vec<_>>().as_flattened(),
        ))
    };
    parallel::map_each(rows.len(), 256, sum)
}

/// The given rows and columns of `table`, without a copy if that is all of them in order.
pub(super) fn part<'a>(
    table: Cow<'a, Matrix>,
    rows: &[Option<usize>],
    columns: &[Option<usize>],
) -> Result<Cow<'a, Matrix>, Error> {
    Ok(if is_whole(&table, rows, columns) { table } else { Cow::Owned(table.select(rows, columns)?) })
}

pub(super) fn is_whole(table: &Matrix, rows: &[Option<usize>], columns: &[Option<usize>]) -> bool {
    let all = |picks: &[Option<usize>], count| picks.iter().copied().eq((0..count).map(Some));
    all(rows, table.rows()) && all(columns, table.columns())
}

pub(super) fn check_design(table: &Matrix, options: &FitOptions) -> Result<(), Error> {
    match options.design.as_ref().map(|design| design.samples()).filter(|&samples| samples != table.columns()) {
        Some(samples) => {
            Err(Error::Data(format!("the design has {}, and the table {}", count(samples, "sample"), table.columns())))
        }
        None => Ok(()),
    }
}

/// The line of a summary that gives the scale, where `label` names a feature.
pub(super) fn scale_line(scale: &Scale, features: usize, label: impl Fn(usize) -> String) -> String {
    match (scale.shared(), scale.has_log()) {
        (Some(shared), _) => format!("Scale: {shared}."),
        (None, false) => {
            "Scale: as given. The features are in different units, so each keeps its own sign and range.".into()
        }
        (None, true) => format!(
            "Scale: log2 for {}; any others as given. The features are in different units, so each keeps its own sign and range.",
            some_of((0..features).filter(|&feature| scale.of(feature).is_log()).map(label))
        ),
    }
}

impl Model {
    /// Fits `table`, which has features in rows, on the scale that `options.log` chooses. Rows and
    /// columns with nothing observed are left out.
    pub fn fit(table: &Matrix, options: &FitOptions, control: &Control) -> Result<Self, Error> {
        Self::fit_on(table, Scale::choose(table, options.log), options, control)
    }

    pub(super) fn fit_on(table: &Matrix, scale: Scale, options: &FitOptions, control: &Control) -> Result<Self, Error> {
        options.check()?;
        check_design(table, options)?;
        let (in_rows, in_columns) = table.observed_counts();
        let (rows, columns) = (Axis::new(table.row_labels(), &in_rows), Axis::new(table.column_labels(), &in_columns));
        let [kept_rows, kept_columns] = [&rows, &columns].map(Axis::picks);
        let modelled = part(scale.apply(table)?, &kept_rows, &kept_columns)?;
        let values = modelled.values().iter().copied();
        let (low, high) = extremes(values.clone()).unwrap_or_default();
        let range = [low, mean(values).unwrap_or(low).clamp(low, high), high];
        let design = options.design.as_ref().map(|design| design.select(&Vec::from_iter(columns.seen())));
        let fitted = Fitted::new(&modelled, &scale, &options.clone().with_design(design), control)?;
        Ok(Self {
            settings: Some(options.clone()),
            migration: None,
            scale,
            rows,
            columns,
            range,
            row_sums: row_sums(table, &kept_rows, &kept_columns).into_iter().flatten().collect(),
            fitted,
        })
    }

    fn validate(&self) -> Result<(), &'static str> {
        let (rows, columns) = self.imputer().shape();
        let one_each = !matches!(&self.scale, Scale::ByFeature(all) if all.len() != self.rows.len());
        let sound = self.rows.holds(rows)
            && self.columns.holds(columns)
            && self.row_sums.len() == rows
            && self.range.iter().all(|value| value.abs() <= Matrix::MAX_VALUE)
            && one_each
            && (0..self.rows.len()).all(|feature| self.scale.of(feature).is_valid());
        sound.then_some(()).ok_or("the labels or the scale do not match the model")
    }

    /// The settings that it was fitted with, unless it comes from a file that did not record them.
    pub fn settings(&self) -> Option<&FitOptions> {
        self.settings.as_ref()
    }

    /// What had to be done to open the earlier release's file that it comes from, if that changed its answers.
    pub fn migration(&self) -> Option<&str> {
        self.migration.as_deref()
    }

    /// The method.
    pub fn method(&self) -> Method {
        self.fitted.method()
    }

    /// The scale on which the table is modelled.
    pub fn scale(&self) -> &Scale {
        &self.scale
    }

    /// The rows and columns of the fitted table, empty ones included.
    pub fn shape(&self) -> (usize, usize) {
        (self.rows.len(), self.columns.len())
    }

    /// The labels of the fitted table's rows, if it had any.
    pub fn feature_labels(&self) -> Option<&[String]> {
        self.rows.labels.as_deref()
    }

    /// The model proper: it works on the modelled scale, and knows no empty row or column.
    pub fn imputer(&self) -> &dyn Imputer {
        self.fitted.imputer()
    }

    /// The noise variances of the fitted table on the modelled scale, if the method estimates them.
    /// An empty row or column has NaN.
    pub fn noise(&self) -> Option<Noise> {
        self.noise_at([&self.rows.picks(), &self.columns.picks()], self.shape())
    }

    /// The noise in a table of this shape, given where the imputer's rows and columns are in it.
    pub(super) fn noise_at(&self, picks: [&[Option<usize>]; 2], shape: (usize, usize)) -> Option<Noise> {
        let noise = self.imputer().noise()?;
        let spread = |picks: &[Option<usize>], variances: Vec<f64>, len| {
            let mut all = vec![f64::NAN; len];
            picks.iter().flatten().zip(variances).for_each(|(&at, variance)| all[at] = variance);
            all
        };
        Some(Noise { rows: spread(picks[0], noise.rows, shape.0), columns: spread(picks[1], noise.columns, shape.1) })
    }

    /// The detection curve on the modelled scale, if the method learned one.
    pub fn detection(&self) -> Option<Detection> {
        let (bayes, [low, ..]) = (self.fitted.bayes()?, self.range);
        // Where batches take most gaps, the few that are left can show a limit far below the table's values.
        let is_felt = |curve: &Detection| curve.probability(low) < 0.9 * (1.0 - curve.random_loss);
        bayes.detection().filter(|curve| bayes.batches() == 1 || bayes.has_limit_by_feature() || is_felt(curve))
    }

    /// Whether the model has learned why cells are missing, and not been told that they are random.
    pub(super) fn has_judged_gaps(&self) -> bool {
        self.fitted.bayes().is_some() && self.settings.as_ref().is_some_and(|own| own.missing == Missing::Auto)
    }

    /// The scale and the features that were never seen, in plain words, for a model without its table.
    pub fn table_summary(&self) -> Vec<String> {
        let unseen = Vec::from_iter((0..self.rows.len()).filter(|&at| self.rows.observed[at] == 0));
        let names = some_of(unseen.iter().map(|&at| self.rows.label(at)));
        let unseen = (!unseen.is_empty())
            .then(|| format!("Nothing is observed in {} ({names}).", count(unseen.len(), "feature")));
        [scale_line(&self.scale, self.rows.len(), |at| self.rows.label(at))].into_iter().chain(unseen).collect()
    }

    /// What was fitted, in plain words.
    pub fn summary(&self) -> Vec<String> {
        let mut lines = vec![fitted(self.method().name(), self.fitted.details(), self.imputer().trace())];
        if let Some((bayes, curve)) = self.fitted.bayes().zip(self.detection()) {
            let loss = format!("{} of all values are lost by chance", percent(curve.random_loss));
            lines.push(match self.scale.shared().filter(|_| !bayes.has_limit_by_feature()) {
                Some(scale) => {
                    let limit = digits(scale.invert(curve.midpoint), 3);
                    format!("Learned a detection limit: a value of {limit} is detected half of the time, and {loss}.")
                }
                None => format!("Learned a detection limit for each feature, near its own lowest values; {loss}."),
            });
        }
        lines.extend(self.fitted.bayes().map(|bayes| bayes.blocks()).filter(|&blocks| blocks > 1).map(|blocks| {
            format!("Warning: the table falls into {blocks} blocks that share no feature or sample, so a gap between them gets only its feature's mean and spread.")
        }));
        lines.extend(self.migration.clone());
        lines
    }
}
