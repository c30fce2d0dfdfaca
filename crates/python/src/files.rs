//! The file readers.

use std::path::PathBuf;

use absentia::io::{self, Detected, MatrixOptions, Output, RatingsOptions, ReadOptions};
use numpy::PyArray2;
use pyo3::prelude::*;

use crate::job::{raise, run, with_keywords};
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
        Ok(ReadOptions { separator, header, sheet, encoding, decimal, missing_values })
    }
}

fn notes(detected: &Detected) -> Vec<String> {
    std::iter::once(detected.to_string()).chain(detected.notes.iter().map(|note| with_keywords(note))).collect()
}

/// The positions of the user, item, rating and time among `names`, as a file's header would give them.
#[pyfunction]
pub fn usual_columns(names: Vec<String>) -> [Option<usize>; 4] {
    io::usual_columns(&names)
}

#[pyfunction]
pub fn read_ratings(
    py: Python<'_>,
    path: PathBuf,
    spelling: Spelling,
    columns: [Option<String>; 4],
    time_format: Option<String>,
    wide: bool,
) -> PyResult<(Log, Vec<String>)> {
    let [user_column, item_column, rating_column, time_column] = columns;
    let options = RatingsOptions {
        read: spelling.options()?,
        user_column,
        item_column,
        rating_column,
        time_column,
        time_format,
        wide,
    };
    let file = run(py, 0, |_| Ok(io::read_ratings(path, &options)?))?;
    Ok((Log(file.ratings), notes(&file.detected)))
}

#[pyclass(frozen, module = "absentia._native")]
pub struct MatrixFile(io::MatrixFile);

#[pymethods]
impl MatrixFile {
    #[new]
    fn read(
        py: Python<'_>,
        path: PathBuf,
        spelling: Spelling,
        columns: Vec<String>,
        id_column: Option<String>,
        samples_in_rows: bool,
        zero_is_missing: bool,
    ) -> PyResult<Self> {
        let options = MatrixOptions { read: spelling.options()?, columns, id_column, samples_in_rows, zero_is_missing };
        run(py, 0, |_| Ok(io::read_matrix(path, &options)?)).map(Self)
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

    fn format(&self) -> String {
        self.0.format.to_string()
    }

    fn notes(&self) -> Vec<String> {
        notes(&self.0.detected)
    }

    fn write(&self, py: Python<'_>, filled: &Table, path: PathBuf) -> PyResult<()> {
        run(py, 0, |_| {
            let mut output = Output::create(path)?;
            self.0.layout.write_filled(&filled.0, &mut output)?;
            Ok(output.commit()?)
        })
    }
}
