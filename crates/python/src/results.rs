//! Tables of results as dictionaries of columns.

use absentia::{Cell, Results};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::PyDict;

/// A list for each column. A figure that is lacking is NaN.
pub fn columns<'py>(py: Python<'py>, results: &Results) -> PyResult<Bound<'py, PyDict>> {
    let table = PyDict::new(py);
    for (column, name) in results.header.iter().enumerate() {
        let cells = results.rows.iter().map(|row| match &row[column] {
            Cell::Text(text) => text.into_bound_py_any(py),
            Cell::Number(figure) => figure.unwrap_or(f64::NAN).into_bound_py_any(py),
            Cell::Count(count) => count.into_bound_py_any(py),
            Cell::Flag(flag) => flag.into_bound_py_any(py),
        });
        table.set_item(name, cells.collect::<PyResult<Vec<_>>>()?)?;
    }
    Ok(table)
}

/// Adds the methods by which a class that wraps a model is saved, loaded and pickled, all in the model file's format.
macro_rules! with_model_file {
    (impl $class:ident for $model:ty { $($methods:tt)* }) => {
        impl $class {
            /// Wraps a loaded model, with a warning if it had to be fitted again.
            fn opened(py: Python<'_>, model: $model) -> PyResult<Self> {
                if let Some(note) = model.migration() {
                    py.import("warnings")?.call_method1("warn", (note,))?;
                }
                Ok(Self(model))
            }
        }

        #[pymethods]
        impl $class {
            #[new]
            fn from_bytes(py: Python<'_>, bytes: &[u8]) -> PyResult<Self> {
                Self::opened(py, run(py, 0, |_| <$model>::from_bytes(bytes))?)
            }

            fn __getnewargs__(&self, py: Python<'_>) -> PyResult<(Vec<u8>,)> {
                Ok((run(py, 0, |_| self.0.to_bytes())?,))
            }

            #[staticmethod]
            fn load(py: Python<'_>, path: std::path::PathBuf) -> PyResult<Self> {
                let file = path.display().to_string();
                path.metadata().map_err(|cause| raise(absentia::io::Error::Io { file, cause }))?;
                Self::opened(py, run(py, 0, |control| <$model>::load_with(path, control))?)
            }

            fn save(&self, py: Python<'_>, path: std::path::PathBuf) -> PyResult<()> {
                run(py, 0, |_| self.0.save(path))
            }

            fn method(&self) -> &'static str {
                self.0.method().name()
            }

            fn summary(&self, py: Python<'_>) -> PyResult<Vec<String>> {
                run(py, 0, |_| Ok(self.0.summary()))
            }

            $($methods)*
        }
    };
}
pub(crate) use with_model_file;
