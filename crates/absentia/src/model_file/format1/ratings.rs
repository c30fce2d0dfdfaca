//! The rating models in format 1.

use super::als::{Als, Standard, Table, by_name};
use super::exposure::Exposure;
use super::log::Log;
use super::selection::Selection;
use super::{Packed, Trace, recast};
use crate::ratings::Model;
use crate::{Control, Error};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Fitted {
    Exposure(Box<Exposure>),
    Mixture(Box<Mixture>),
    Mf(Box<Mf>),
    ItemKnn(Box<ItemKnn>),
    Biases(Box<Biases>),
    Constant(Box<Constant>),
    Popularity(Box<Popularity>),
}

impl Fitted {
    pub fn migrate(mut self, control: &Control) -> Result<Model, Error> {
        if let Self::Exposure(model) = self {
            return model.migrate(control);
        }
        let selected = match &mut self {
            Self::Mixture(model) => model.selection.as_mut().zip(Some(&model.log)),
            _ => None,
        };
        if let Some((selection, log)) = selected {
            selection.migrate(&recast(log)?)?;
        }
        #[derive(Serialize)]
        struct Unchanged {
            parameters: Fitted,
        }
        recast(Unchanged { parameters: self })
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct Mixture {
    log: Log,
    missing: Missing,
    class_weights: Packed<f64>,
    ratios: Packed<f32>,
    log_unrated: Packed<f64>,
    observation: Observation,
    selection: Option<Selection>,
    trace: Trace,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Missing {
    Mar,
    CptV,
    LogitVd,
}

#[derive(Serialize, Deserialize)]
struct Observation {
    levels: Packed<f64>,
    items: Packed<f64>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Mf {
    log: Log,
    standard: Standard,
    als: Als,
    trace: Trace,
    #[serde(serialize_with = "by_name")]
    averages: [Table; 2],
}

#[derive(Serialize, Deserialize)]
pub(super) struct ItemKnn {
    baseline: Baseline,
    lists: Lists,
    power: f64,
    damping: f64,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Baseline {
    Biases(Biases),
    UserMeans { log: Log, mean: f64, trace: Trace },
}

#[derive(Serialize, Deserialize)]
struct Lists {
    offsets: Packed<u32>,
    indices: Packed<u32>,
    weights: Packed<f32>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Biases {
    log: Log,
    mean: f64,
    users: Offsets,
    items: Offsets,
    trace: Trace,
}

#[derive(Serialize, Deserialize)]
struct Offsets {
    biases: Packed<f32>,
    penalty: f64,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Constant {
    log: Log,
    shares: Packed<f64>,
    mean: f64,
    median: f64,
    trace: Trace,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Popularity {
    log: Log,
    counts: Packed<f32>,
    trace: Trace,
}
