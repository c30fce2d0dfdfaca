//! `absentia._native`: carries arrays between Python and the `absentia` crate.
//!
//! The package in `python/absentia` is the public face. It turns frames into arrays and back.

#![cfg(feature = "python")]

mod design;
mod differential;
mod files;
mod ids;
mod job;
mod matrix;
mod ratings;
mod results;
mod selection;

use pyo3::prelude::*;

#[pymodule]
#[pyo3(name = "_native")]
fn native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_class::<ids::Column>()?;
    module.add_class::<ratings::Log>()?;
    module.add_class::<ratings::RatingModel>()?;
    module.add_class::<matrix::Table>()?;
    module.add_class::<matrix::MatrixModel>()?;
    module.add_class::<files::MatrixFile>()?;
    selection::register(module)?;
    module.add_function(wrap_pyfunction!(differential::test, module)?)?;
    module.add_function(wrap_pyfunction!(files::write_text, module)?)?;
    module.add_function(wrap_pyfunction!(files::read_ratings, module)?)?;
    module.add_function(wrap_pyfunction!(files::usual_columns, module)?)
}
