//! Small tables of results.

use crate::Error;
use crate::words::digits;
use absentia_io::{Output, TableWriter};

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

    /// Writes the table, with five significant digits, or all the whole ones, and `NA` where there is no figure.
    pub fn write(&self, output: &mut Output) -> Result<(), Error> {
        let mut table = TableWriter::new(output, &self.header)?;
        for cells in &self.rows {
            table.row(|row| {
                cells.iter().fold(row, |row, cell| match cell {
                    Cell::Text(text) => row.text(text),
                    Cell::Number(figure) => {
                        row.number(figure.and_then(|x| digits(x, 5).parse().ok()).unwrap_or(f64::NAN))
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
            Cell::Number(figure) => figure.map_or("NA".into(), |figure| digits(figure, 3)),
            Cell::Count(count) => count.to_string(),
            Cell::Flag(flag) => flag.to_string(),
        };
        absentia_report::Table::new(&self.header).rows(self.rows.iter().map(|row| row.iter().map(text)))
    }
}

pub(crate) fn check_holdout(share: f64) -> Result<(), Error> {
    let sound = share > 0.0 && share < 1.0;
    sound.then_some(()).ok_or_else(|| Error::Usage(format!("the hold-out is a share above 0 and below 1, not {share}")))
}

pub(crate) fn make_folder(folder: &std::path::Path) -> Result<(), Error> {
    std::fs::create_dir_all(folder).map_err(|cause| Error::Data(cause.to_string()).about(folder.display()))
}
