//! Reading the table that a command is given.

use crate::Console;
use crate::options::{READING, Spelling};
use absentia::Error;
use absentia::io::{self, Format, MatrixFile, MatrixOptions};
use std::path::Path;

/// A summary names at most this many columns.
const NAMED: usize = 40;

/// How a table is laid out.
#[derive(clap::Args)]
#[command(next_help_heading = READING)]
pub struct Reading {
    /// The columns of measurements, as a pattern with * and ?; may be repeated
    #[arg(long, value_name = "GLOB")]
    columns: Vec<String>,
    /// The column of row labels, by name or number
    #[arg(long, value_name = "COLUMN")]
    id_column: Option<String>,
    /// The file has a row for each sample and a column for each feature
    #[arg(long)]
    pub samples_in_rows: bool,
    /// A zero means "not detected"
    #[arg(long)]
    zero_is_missing: bool,
    #[command(flatten)]
    spelling: Spelling,
}

impl Reading {
    pub fn table(&self, path: &Path, console: &Console) -> Result<MatrixFile, Error> {
        let &Self { samples_in_rows, zero_is_missing, .. } = self;
        let (columns, id_column) = (self.columns.clone(), self.id_column.clone());
        let file = io::read_matrix(
            path,
            &MatrixOptions { read: self.spelling.options(), columns, id_column, samples_in_rows, zero_is_missing },
        )?;
        let clauses = [
            (file.format != Format::Plain).then(|| file.format.to_string()),
            file.id_column.as_ref().map(|name| format!("labels from `{name}`")),
            file.zero_is_missing.then(|| "zeros are gaps".into()),
        ];
        console.read(&file.detected, clauses.into_iter().flatten());
        let used = if samples_in_rows { file.matrix.row_labels() } else { file.matrix.column_labels() };
        console.say(used.map(|names| match names {
            [.., last] if names.len() > NAMED => {
                format!("Columns used: {}, ... {last} ({} in all).", names[..NAMED / 4].join(", "), names.len())
            }
            _ => format!("Columns used: {}.", names.join(", ")),
        }));
        Ok(file)
    }
}
