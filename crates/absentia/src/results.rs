//! Small tables of results, and the figures in them.

use crate::Error;
use absentia_eval::bootstrap::{Interval, Measure};
use absentia_io::{Output, TableWriter};
use serde::Serialize;

/// One cell of [`Results`].
#[derive(Debug, Clone, PartialEq)]
pub enum Cell {
    /// A name or a word.
    Text(String),
    /// A figure; `None` where there is none.
    Number(Option<f64>),
    /// A count.
    Count(usize),
    /// A yes or no.
    Flag(bool),
}

impl From<&str> for Cell {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

/// A table of results that is small enough to hold.
#[derive(Debug, Clone, PartialEq)]
pub struct Results {
    /// The names of the columns.
    pub header: Vec<String>,
    /// The rows, each as long as the header.
    pub rows: Vec<Vec<Cell>>,
}

impl Results {
    /// From rows of named cells, which all have the same names.
    pub(crate) fn of<N: Into<String>>(rows: impl IntoIterator<Item = Vec<(N, Cell)>>) -> Self {
        let mut results = Self { header: Vec::new(), rows: Vec::new() };
        for row in rows {
            let (names, cells): (Vec<N>, Vec<Cell>) = row.into_iter().unzip();
            if results.header.is_empty() {
                results.header = names.into_iter().map(Into::into).collect();
            }
            results.rows.push(cells);
        }
        results
    }

    /// Writes the table, with five significant digits and `NA` where there is no figure.
    pub fn write(&self, output: &mut Output) -> Result<(), Error> {
        let mut table = TableWriter::new(output, &self.header)?;
        for cells in &self.rows {
            table.row(|row| {
                cells.iter().fold(row, |row, cell| match cell {
                    Cell::Text(text) => row.text(text),
                    Cell::Number(figure) => {
                        row.number(figure.and_then(|x| format!("{x:.4e}").parse().ok()).unwrap_or(f64::NAN))
                    }
                    Cell::Count(count) => row.integer(*count),
                    Cell::Flag(flag) => row.text(if *flag { "true" } else { "false" }),
                })
            })?;
        }
        Ok(())
    }

    pub(crate) fn for_report(&self) -> absentia_report::Table {
        let text = |cell: &Cell| match cell {
            Cell::Text(text) => text.clone(),
            Cell::Number(figure) => figure.map_or("NA".into(), |figure| crate::words::digits(figure, 3)),
            Cell::Count(count) => count.to_string(),
            Cell::Flag(flag) => flag.to_string(),
        };
        absentia_report::Table::new(&self.header).rows(self.rows.iter().map(|row| row.iter().map(text)))
    }
}

/// One method's figure in a comparison.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Figure {
    /// The figure with its 95% bootstrap interval.
    #[serde(flatten)]
    pub interval: Interval,
    /// This figure minus the first method's, paired by user or by row.
    pub difference: Option<Interval>,
}

impl Figure {
    pub(crate) fn of(measure: &Measure, first: &Measure, seed: u64) -> Option<Self> {
        Some(Self { interval: measure.interval(seed)?, difference: measure.difference(first, seed) })
    }

    pub(crate) fn cell(figure: Option<Self>) -> Cell {
        Cell::Number(figure.map(|figure| figure.interval.value))
    }

    /// The columns for the interval of the figure called `name`, and for its paired difference.
    pub(crate) fn interval_cells(name: &str, figure: Option<Self>) -> [(String, Cell); 5] {
        let (own, difference) = (figure.map(|figure| figure.interval), figure.and_then(|figure| figure.difference));
        let parts = [
            ("low", own.map(|own| own.low)),
            ("high", own.map(|own| own.high)),
            ("diff", difference.map(|difference| difference.value)),
            ("diff_low", difference.map(|difference| difference.low)),
            ("diff_high", difference.map(|difference| difference.high)),
        ];
        parts.map(|(suffix, value)| (format!("{name}_{suffix}"), Cell::Number(value)))
    }

    /// Bars with the intervals as error bars.
    pub(crate) fn series(name: &str, figures: impl Iterator<Item = Option<Self>> + Clone) -> absentia_report::Series {
        let part = |pick: fn(Interval) -> f64| {
            figures.clone().map(move |figure| figure.map_or(f64::NAN, |figure| pick(figure.interval)))
        };
        absentia_report::Series::new(name, part(|i| i.value)).errors(part(|i| (i.high - i.low) / 2.0))
    }
}

pub(crate) fn check_holdout(share: f64) -> Result<(), Error> {
    let sound = share > 0.0 && share < 1.0;
    sound.then_some(()).ok_or_else(|| Error::Usage(format!("the hold-out is a share above 0 and below 1, not {share}")))
}

pub(crate) fn make_folder(folder: &std::path::Path) -> Result<(), Error> {
    std::fs::create_dir_all(folder).map_err(|cause| Error::Data(cause.to_string()).about(folder.display()))
}
