//! Tests between groups.

use absentia::differential::{self, Normalise, Settings, TestOptions};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use std::path::PathBuf;

use crate::design::DesignSpec;
use crate::files::write_text;
use crate::job::{choice, run};
use crate::matrix::{LOG_MODES, Table};
use crate::results;

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Options {
    reference: Option<String>,
    contrasts: Vec<(String, String)>,
    normalise: String,
    log: String,
    genes: Option<Vec<String>>,
    /// Where the report goes, what it calls the table, and the call that it shows.
    report: Option<(PathBuf, String, String)>,
    threads: usize,
}

/// The table of tests, and the summary.
#[pyfunction]
pub fn test<'py>(
    py: Python<'py>,
    table: &Table,
    design: DesignSpec,
    options: Options,
) -> PyResult<(Bound<'py, PyDict>, Vec<String>)> {
    let Options { reference, contrasts, normalise, log, genes, report, threads } = options;
    let normalise = choice("normalise", &normalise, [("auto", Normalise::Auto), ("none", Normalise::None)])?;
    let log = choice("log", &log, LOG_MODES)?;
    let settings = Settings::default().with_reference(reference).with_contrasts(contrasts).with_normalise(normalise);
    let options = TestOptions::default().with_settings(settings).with_log(log);

    let all = &table.0;
    let names: Vec<String> = (0..all.columns()).map(|sample| all.column_label(sample)).collect();
    let (picked, design) = design.matched(&names)?;
    let changes = run(py, threads, |control| {
        let labels = picked.iter().map(|&sample| names[sample].clone()).collect();
        let table = all
            .select(&Vec::from_iter((0..all.rows()).map(Some)), &Vec::from_iter(picked.iter().copied().map(Some)))?
            .with_labels(all.row_labels().map(Vec::from), Some(labels))?;
        differential::test(&table, &design, &options, control)?.with_genes(genes)
    })?;
    if let Some((path, name, call)) = report {
        write_text(path, &changes.report(&name, &call))?;
    }
    Ok((results::columns(py, &changes.results())?, changes.summary()))
}
