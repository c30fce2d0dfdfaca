//! The matrix models in format 1.

use super::bayes::Bayes;
use super::{Packed, Trace, recast};
use crate::{Control, Error};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub(super) struct Model {
    #[serde(rename = "scale", serialize_with = "shared")]
    transform: Transform,
    rows: Axis,
    columns: Axis,
    range: [f64; 3],
    row_sums: Packed<u32>,
    #[serde(rename = "parameters")]
    fitted: Fitted,
}

fn shared<S: serde::Serializer>(transform: &Transform, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_newtype_variant("Scale", 0, "shared", transform)
}

impl Model {
    pub fn migrate(self, _control: &Control) -> Result<crate::matrix::Model, Error> {
        recast(self)
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Transform {
    Identity,
    NonNegative,
    Proportion,
    Log2 { offset: f64 },
}

#[derive(Serialize, Deserialize)]
struct Axis {
    labels: Option<Vec<String>>,
    observed: Packed<u32>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Fitted {
    Bayes(Box<Bayes>),
    TwoWay(Box<TwoWay>),
    RowMean { means: Packed<f64>, columns: usize },
}

#[derive(Serialize, Deserialize)]
struct TwoWay {
    method: Method,
    rank: usize,
    level: f64,
    scale: f64,
    rows: Lines,
    columns: Lines,
    trace: Trace,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Method {
    Svd,
    Ppca,
    Fa,
    FaColumns,
    TwoWay,
}

#[derive(Serialize, Deserialize)]
struct Lines {
    factors: Packed<f64>,
    precision: Packed<f64>,
    variances: Packed<f64>,
    centre: Option<f64>,
    heavy_tailed: bool,
}
