//! Files of format 1: a byte for the family, then the model in postcard.
//!
//! postcard goes by position, so the order and the types of the fields in this module are frozen. Their
//! names are free, and are those of today's saved form wherever a model is unchanged: such a model is
//! [recast](recast) by name. Nothing here makes a prediction.

mod als;
mod bayes;
mod exposure;
mod log;
mod matrix;
mod ratings;
mod selection;

use super::{AnyModel, damaged, tree};
use crate::{Control, Error};
use absentia_numeric::packed::{self, Number};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de::DeserializeOwned};

pub fn family(bytes: &[u8]) -> &'static str {
    if bytes.first() == Some(&b'R') { "ratings" } else { "matrix" }
}

/// The model in `bytes`, which run from the family's byte up to the checksum.
pub fn migrate(bytes: &[u8], control: &Control) -> Result<AnyModel, Error> {
    match bytes.split_first() {
        Some((b'R', rest)) => Ok(AnyModel::Ratings(parse::<ratings::Fitted>(rest)?.migrate(control)?.into())),
        Some((b'M', rest)) => Ok(AnyModel::Matrix(parse::<matrix::Model>(rest)?.migrate(control)?.into())),
        _ => Err(damaged("it holds no model")),
    }
}

fn parse<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Error> {
    match postcard::take_from_bytes(bytes) {
        Ok((model, [])) => Ok(model),
        _ => Err(damaged("its content contradicts itself")),
    }
}

/// `old` as today's type with the same names for its fields, checked as any saved model is.
fn recast<T: DeserializeOwned>(old: impl Serialize) -> Result<T, Error> {
    tree::recast(old).map_err(damaged)
}

/// A vector that was stored as one run of little-endian bytes.
#[derive(Clone, Default)]
struct Packed<T>(Vec<T>);

impl<'de, T: Number> Deserialize<'de> for Packed<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        packed::from_bytes(<&[u8]>::deserialize(deserializer)?).map(Self)
    }
}

impl<T: Number> Serialize for Packed<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        packed::serialize(&self.0, serializer)
    }
}

#[derive(Serialize, Deserialize)]
struct Trace {
    objective: Packed<f64>,
    stop: StopReason,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum StopReason {
    ClosedForm,
    Converged,
    MaxIterations,
    Stalled,
}
