//! The exposure model in format 1.

use super::als::{Als, Standard, Table};
use super::ratings::{Log, Scale, Selection};
use super::{Packed, Trace};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub(super) struct Exposure {
    pub log: Log,
    pub selection: Selection,
    factors: Factors,
    link: Link,
    /// The link's weights in each setting, which end with one intercept for each level.
    chosen: Packed<f32>,
    asked: Packed<f32>,
    /// Of the users and of the items in the survey.
    shifts: [Shifts; 2],
    newcomers: Packed<f32>,
    ranking: [f32; 5],
    detail: f32,
    trace: Trace,
}

#[derive(Serialize, Deserialize)]
struct Factors {
    affinities: [Affinity; 5],
    tastes: [Als; 2],
    kin: Kin,
    standard: Standard,
    shares: Packed<f32>,
    item_profiles: Table,
    averages: [Average; 2],
}

#[derive(Serialize, Deserialize)]
struct Affinity {
    als: Als,
    targets: Targets,
    average: f32,
}

#[derive(Serialize, Deserialize)]
struct Targets {
    scale: Scale,
    worths: Packed<f32>,
    per_step: f32,
    user_damping: f32,
    item_scales: Packed<f32>,
}

#[derive(Serialize, Deserialize)]
struct Kin {
    kinds: [Table; 2],
    slopes: [Table; 2],
    user_centre: Packed<f32>,
}

#[derive(Serialize, Deserialize)]
struct Average {
    rows: [Packed<f32>; 9],
    profile: Packed<f32>,
    traits: Packed<f32>,
}

#[derive(Serialize, Deserialize)]
struct Link {
    units: Units,
    standards: Packed<f32>,
    basis: Packed<f32>,
}

#[derive(Serialize, Deserialize)]
struct Units {
    scales: [f32; 5],
    counts: [f32; 2],
}

#[derive(Serialize, Deserialize)]
struct Shifts {
    indices: Packed<u32>,
    shifts: Packed<f32>,
}
