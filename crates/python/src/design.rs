//! The design of a study, as Python hands it over.

use std::path::PathBuf;

use absentia::io::{self, Design, DesignOptions, DesignTable};
use pyo3::prelude::*;

use crate::job::raise;

/// A design: a path, or else the header and the rows of a frame.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct DesignSpec {
    path: Option<PathBuf>,
    header: Vec<String>,
    rows: Vec<Vec<String>>,
    group: Option<String>,
    batch: Option<String>,
    covariates: Vec<String>,
}

impl DesignSpec {
    pub fn table(self) -> PyResult<DesignTable> {
        let options =
            DesignOptions::default().with_group(self.group).with_batch(self.batch).with_covariates(self.covariates);
        match self.path {
            Some(path) => io::read_design(path, &options).map_err(raise),
            None => DesignTable::new("design", self.header, self.rows, &options).map_err(raise),
        }
    }

    /// The positions among `names` of the design's samples, rising, and the design in that order.
    pub fn matched(self, names: &[String]) -> PyResult<(Vec<usize>, Design)> {
        self.table()?.matched(names).map_err(raise)
    }
}
