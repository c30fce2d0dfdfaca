//! The file readers.

use std::path::PathBuf;

use absentia::io::{self, Detected, LogMode, MatrixOptions, Output, RatingsOptions, ReadOptions};
use numpy::PyArray2;
use pyo3::prelude::*;

use crate::design::DesignSpec;
use crate::job::{keyword, raise, run};
use crate::matrix::{Table, to_array};
use crate::ratings::Log;

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Spelling {
    separator: Option<String>,
    header: Option<bool>,
    sheet: Option<String>,
    encoding: Option<String>,
    decimal: Option<String>,
    missing_values: Vec<String>,
}

impl Spelling {
    fn options(self) -> PyResult<ReadOptions> {
        let Self { separator, header, sheet, encoding, decimal, missing_values } = self;
        let separator = separator.map(|name| name.parse()).transpose().map_err(raise)?;
        let decimal = decimal.map(|name| name.parse()).transpose().map_err(raise)?;
        Ok(ReadOptions::default()
            .with_separator(separator)
            .with_header(header)
            .with_sheet(sheet)
            .with_encoding(encoding)
            .with_decimal(decimal)
            .with_missing_values(missing_values))
    }
}

fn notes(detected: &Detected) -> Vec<String> {
    let notes = detected.notes.iter().map(|note| note.worded(keyword));
    let warnings = detected.warnings.iter().map(|warning| format!("Warning: {}", warning.worded(keyword)));
    std::iter::once(detected.to_string()).chain(notes).chain(warnings).collect()
}

/// Writes `text` to `path`, whole or not at all.
#[pyfunction]
pub fn write_text(path: PathBuf, text: &str) -> PyResult<()> {
    let write = |mut output: Output| output.write_bytes(text.as_bytes()).and_then(|()| output.commit());
    Output::create(path).and_then(write).map_err(raise)
}

/// The positions of the user, item, rating and time among `names`, as a file's header would give them.
#[pyfunction]
pub fn usual_columns(names: Vec<String>) -> [Option<usize>; 4] {
    io::usual_columns(&names)
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct LogLayout {
    user_column: Option<String>,
    item_column: Option<String>,
    rating_column: Option<String>,
    time_column: Option<String>,
    time_format: Option<String>,
    wide: bool,
    implicit: bool,
    keep_null_ids: bool,
}

#[pyfunction]
pub fn read_ratings(
    py: Python<'_>,
    path: PathBuf,
    spelling: Spelling,
    layout: LogLayout,
) -> PyResult<(Log, Vec<String>)> {
    let options = RatingsOptions::default()
        .with_read(spelling.options()?)
        .with_user_column(layout.user_column)
        .with_item_column(layout.item_column)
        .with_rating_column(layout.rating_column)
        .with_time_column(layout.time_column)
        .with_time_format(layout.time_format)
        .with_wide(layout.wide)
        .with_implicit(layout.implicit)
        .with_keep_null_ids(layout.keep_null_ids);
    let file = run(py, 0, |_| Ok(io::read_ratings(path, &options)?))?;
    Ok((Log(file.ratings), notes(&file.detected)))
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct TableLayout {
    columns: Vec<String>,
    id_column: Option<String>,
    samples_in_rows: bool,
    zero_is_missing: bool,
    feature_columns: Vec<String>,
    sample_columns: Vec<String>,
    value_column: Option<String>,
    design: Option<DesignSpec>,
}

/// A table, and the file that it was read from.
#[pyclass(frozen, module = "absentia._native")]
pub struct MatrixFile(io::MatrixFile, Option<PathBuf>);

#[pymethods]
impl MatrixFile {
    #[new]
    fn read(py: Python<'_>, path: PathBuf, spelling: Spelling, layout: TableLayout) -> PyResult<Self> {
        let options = MatrixOptions::default()
            .with_read(spelling.options()?)
            .with_columns(layout.columns)
            .with_id_column(layout.id_column)
            .with_samples_in_rows(layout.samples_in_rows)
            .with_zero_is_missing(layout.zero_is_missing)
            .with_feature_columns(layout.feature_columns)
            .with_sample_columns(layout.sample_columns)
            .with_value_column(layout.value_column)
            .with_design(layout.design.map(DesignSpec::table).transpose()?);
        run(py, 0, |_| Ok(Self(io::read_matrix(&path, &options)?, path.canonicalize().ok())))
    }

    fn values<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArray2<f64>>> {
        to_array(py, self.0.matrix.clone())
    }

    fn features(&self) -> Option<&[String]> {
        self.0.matrix.row_labels()
    }

    fn samples(&self) -> Option<&[String]> {
        self.0.matrix.column_labels()
    }

    fn genes(&self) -> Option<&[String]> {
        self.0.genes.as_deref()
    }

    fn log_mode(&self) -> &str {
        match self.0.log_mode(LogMode::Auto) {
            LogMode::Always => "always",
            LogMode::Never => "never",
            _ => "auto",
        }
    }

    fn format(&self) -> String {
        self.0.format.to_string()
    }

    fn notes(&self) -> Vec<String> {
        notes(&self.0.detected)
    }

    fn write(&self, py: Python<'_>, filled: &Table, path: PathBuf) -> PyResult<()> {
        run(py, 0, |_| {
            let mut output = Output::create(path)?;
            if !self.0.layout.is_verbatim() && self.1.is_some() && output.target() == self.1.as_deref() {
                let cause = "is the input, and holds more than the filled table does: name another output";
                return Err(absentia::Error::Usage(format!("{} {cause}", output.name())));
            }
            self.0.layout.write_filled(&filled.0, &mut output)?;
            Ok(output.commit()?)
        })
    }
}
