//! A log in format 1.

use super::Packed;
use serde::{Deserialize, Serialize, Serializer};

/// A log, by user. `values` is filled for a continuous scale, and `levels` for any other.
#[derive(Serialize, Deserialize)]
pub(super) struct Log {
    #[serde(serialize_with = "joined")]
    users: Vec<String>,
    #[serde(serialize_with = "joined")]
    items: Vec<String>,
    scale: Scale,
    offsets: Packed<u32>,
    indices: Packed<u32>,
    levels: Packed<u8>,
    values: Packed<f32>,
}

fn joined<S: Serializer>(ids: &[String], serializer: S) -> Result<S::Ok, S::Error> {
    #[derive(Serialize)]
    struct Ids {
        text: Packed<u8>,
        ends: Packed<u32>,
    }
    let ends = ids.iter().scan(0, |end, id| {
        *end += id.len();
        Some(*end as u32)
    });
    Ids { text: Packed(ids.concat().into()), ends: Packed(ends.collect()) }.serialize(serializer)
}

#[derive(Serialize, Deserialize)]
pub(super) struct Scale {
    levels: Packed<f64>,
    edges: Packed<f32>,
    range: Option<(f64, f64)>,
}
