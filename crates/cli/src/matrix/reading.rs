//! Reading the table that a command is given.

use crate::Console;
use crate::options::{READING, Spelling};
use absentia::Error;
use absentia::io::{self, DesignOptions, Format, MatrixFile, MatrixOptions};
use std::path::{Path, PathBuf};

/// A fit holds about this many tables of the size of its input.
const WORKING_COPIES: usize = 5;

const DESIGN: &str = "Design";

/// A summary names at most this many columns.
const NAMED: usize = 8;

/// How a table is laid out.
#[derive(clap::Args)]
#[command(next_help_heading = READING)]
pub struct Reading {
    /// The columns of measurements, as a pattern with * and ? or as positions such as 3-8; may be repeated
    #[arg(long, value_name = "GLOB")]
    columns: Vec<String>,
    /// The column of row labels, by name or number
    #[arg(long, value_name = "COLUMN")]
    id_column: Option<String>,
    /// The file has a row for each sample and a column for each feature
    #[arg(long)]
    samples_in_rows: bool,
    /// A zero means "not detected"
    #[arg(long)]
    zero_is_missing: bool,
    /// The column of a long table that names the features; may be repeated
    #[arg(long, value_name = "COLUMN")]
    feature_column: Vec<String>,
    /// The column of a long table that names the samples; may be repeated
    #[arg(long, value_name = "COLUMN")]
    sample_column: Vec<String>,
    /// The column of a long table that holds the values
    #[arg(long, value_name = "COLUMN")]
    value_column: Option<String>,
    /// A table with a row for each sample, which picks the samples and gives their groups and batches
    #[arg(long, value_name = "FILE", help_heading = DESIGN)]
    pub design: Option<PathBuf>,
    /// The design's column of groups, or `none` [default: group or condition]
    #[arg(long, value_name = "COLUMN", requires = "design", help_heading = DESIGN)]
    group: Option<String>,
    /// The design's column of batches or pairs, or `none` [default: batch or plex]
    #[arg(long, value_name = "COLUMN", requires = "design", help_heading = DESIGN)]
    batch: Option<String>,
    /// A further column of the design to adjust for; may be repeated
    #[arg(long, value_name = "COLUMN", requires = "design", help_heading = DESIGN)]
    covariate: Vec<String>,
    #[command(flatten)]
    spelling: Spelling,
}

impl Reading {
    fn options(&self) -> Result<MatrixOptions, Error> {
        let columns = DesignOptions::default()
            .with_group(self.group.clone())
            .with_batch(self.batch.clone())
            .with_covariates(self.covariate.clone());
        Ok(MatrixOptions::default()
            .with_read(self.spelling.options())
            .with_columns(self.columns.clone())
            .with_id_column(self.id_column.clone())
            .with_samples_in_rows(self.samples_in_rows)
            .with_zero_is_missing(self.zero_is_missing)
            .with_feature_columns(self.feature_column.clone())
            .with_sample_columns(self.sample_column.clone())
            .with_value_column(self.value_column.clone())
            .with_design(self.design.as_ref().map(|path| io::read_design(path, &columns)).transpose()?))
    }

    pub fn table(&self, path: &Path, console: &Console) -> Result<MatrixFile, Error> {
        let file = io::read_matrix(path, &self.options()?)?;
        io::limits::ensure_memory(&file.detected.name, WORKING_COPIES * size_of_val(file.matrix.values()))?;
        let clauses = [
            (file.format != Format::PLAIN).then(|| file.format.to_string()),
            file.id_column.as_ref().map(|name| format!("labels from `{name}`")),
            file.zero_is_missing.then(|| "zeros are gaps".into()),
        ];
        console.read(&file.detected, clauses.into_iter().flatten());
        let used = if file.samples_in_rows { file.matrix.row_labels() } else { file.matrix.column_labels() };
        console.say(used.map(|names| match names {
            [first, second, .., last] if names.len() > NAMED || names.concat().len() > 20 * NAMED => {
                format!("Columns used: {first}, {second}, ... {last} ({} in all).", names.len())
            }
            _ => format!("Columns used: {}.", names.join(", ")),
        }));
        Ok(file)
    }
}
