//! Which features of a table differ between groups of samples.
//!
//! ```
//! use absentia::Control;
//! use absentia::differential::{StudySimulation, TestOptions, test};
//!
//! let study = StudySimulation::default().run()?;
//! let changes = test(&study.input, &study.design, &TestOptions::default(), &Control::default())?;
//! assert!(changes.comparison.contrasts[0].discoveries(0.05).count() > 40);
//! # Ok::<(), absentia::Error>(())
//! ```

mod figures;
mod prose;
mod report;
mod simulate;
mod table;

pub use absentia_differential::{
    AnyDifference, Comparison, Contrast, Covariate, Design, Estimate, Factor, FoundBatches, Normalise, Outcome,
    Settings, Untested, sample_offsets,
};
pub use absentia_eval::simulate::{SimulatedStudy, StudySimulation};
pub use simulate::{STUDY_FILES, write_study};

use crate::matrix::{LogMode, Matrix, Transform};
use crate::{Control, Error};

/// The false discovery rate at which summaries and reports count a feature as changed.
pub const DISCOVERY_RATE: f64 = 0.05;

/// Options of [`test()`].
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct TestOptions {
    /// What to compare, and whether to normalise.
    pub settings: Settings,
    /// Whether to take logarithms first.
    pub log: LogMode,
}

absentia_numeric::setters!(TestOptions { settings: Settings, log: LogMode });

/// The tests of a table, with the names that go with them.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Changes {
    /// The tests.
    pub comparison: Comparison,
    /// The scale of the effects.
    pub scale: Transform,
    settings: Settings,
    ids: Vec<String>,
    genes: Option<Vec<String>>,
    /// The samples that have a value, with their design, and then the others.
    samples: Vec<String>,
    design: Design,
    empty_samples: Vec<String>,
}

/// Tests each feature of `table`, with its gaps, between the groups of `design`.
pub fn test(table: &Matrix, design: &Design, options: &TestOptions, control: &Control) -> Result<Changes, Error> {
    let scale = Transform::choose(table, options.log);
    let comparison = Comparison::fit(&*scale.apply(table)?, design, &options.settings, control)?;
    let empty = (0..table.columns()).filter(|sample| comparison.samples.binary_search(sample).is_err());
    Ok(Changes {
        scale,
        settings: options.settings.clone(),
        ids: (0..table.rows()).map(|row| table.row_label(row)).collect(),
        genes: None,
        samples: comparison.samples.iter().map(|&sample| table.column_label(sample)).collect(),
        design: design.select(&comparison.samples),
        empty_samples: empty.map(|sample| table.column_label(sample)).collect(),
        comparison,
    })
}

impl Changes {
    /// The same tests with each feature's gene, for the table and the report.
    pub fn with_genes(self, genes: Option<Vec<String>>) -> Result<Self, Error> {
        match genes.as_ref().map(Vec::len) {
            Some(count) if count != self.ids.len() => {
                Err(Error::Usage(format!("expected {} genes, found {count}", self.ids.len())))
            }
            _ => Ok(Self { genes, ..self }),
        }
    }

    /// A feature's gene, or else its id.
    fn name(&self, row: usize) -> &str {
        self.genes.as_ref().map(|genes| &genes[row]).filter(|gene| !gene.is_empty()).unwrap_or(&self.ids[row])
    }

    fn group_of(&self, sample: usize) -> &str {
        level_of(self.design.group(), sample).unwrap_or_default()
    }

    /// The batches for which the tests were adjusted.
    fn batches(&self) -> Option<&Factor> {
        let found = self.comparison.found_batches.as_ref().filter(|found| found.adjusted);
        self.design.batch().or(found.map(|found| &found.batches))
    }
}

fn level_of(factor: Option<&Factor>, sample: usize) -> Option<&str> {
    factor.map(|factor| factor.levels()[factor.codes()[sample]].as_str())
}

fn title(contrast: &Contrast) -> String {
    format!("{} vs {}", contrast.b, contrast.a)
}

/// The tested features of `contrast`, the most convincing first.
fn ranked(contrast: &Contrast) -> Vec<(usize, &Estimate)> {
    let mut ranked: Vec<_> = contrast.estimates().collect();
    ranked.sort_by(|a, b| a.1.q.total_cmp(&b.1.q).then(a.1.p.total_cmp(&b.1.p)));
    ranked
}

impl From<absentia_differential::Error> for Error {
    fn from(error: absentia_differential::Error) -> Self {
        use absentia_differential::Error::{Cancelled, SameGroup, Table, UnknownGroup};
        match error {
            UnknownGroup { .. } | SameGroup(_) => Self::Usage(error.to_string()),
            Table(error) => error.into(),
            Cancelled(_) => Self::Cancelled,
            _ => Self::Data(error.to_string()),
        }
    }
}
