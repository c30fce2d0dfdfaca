//! The exposure model in format 1. Today's has other parts, so it is fitted again from the stored log. The file
//! lacks the survey, and what that taught is carried over.

use super::als::{Als, Standard, Table};
use super::log::{Log, Scale};
use super::selection::Selection;
use super::{Packed, Trace, damaged, recast};
use crate::ratings::{Ids, Model, Ratings};
use crate::{Control, Error};
use absentia_exposure::{ExposureSettings, SurveyEffect};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub(super) struct Exposure {
    log: Log,
    selection: Selection,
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

/// The weights begin with these features three times over: for the shift, the spread and the skew. Each has the
/// name of today's feature that says the same, if there is one. Two weights of habits follow.
const FEATURES: [&str; 36] = [
    "rating",
    "user bias",
    "user bias",
    "activity",
    "novelty",
    "user low",
    "user high",
    "item bias",
    "item bias",
    "popularity",
    "item low",
    "item high",
    "taste",
    "taste",
    "user slopes",
    "item slopes",
    "",
    "",
    "ln implicit",
    "ln implicit",
    "ln implicit",
    "all rank",
    "ln all rank",
    "all rank",
    "ln all rank",
    "rating squared",
    "rating cubed",
    "rating by activity",
    "rating by popularity",
    "rating by ln all rank",
    "activity by ln all rank",
    "user bias by item bias",
    "user bias by taste",
    "novelty by user bias",
    "novelty by item bias",
    "novelty by ln all rank",
];
const HABITS: usize = 3 * FEATURES.len();

impl Exposure {
    pub fn migrate(mut self, control: &Control) -> Result<Model, Error> {
        let (log, settings): (Ratings, _) = (recast(&self.log)?, ExposureSettings::default());
        let selection = self.selection.migrate(&log)?;
        let (model, carried) = if selection.answers() > 0 {
            let model =
                absentia_exposure::Exposure::refit(&log, selection, &self.survey_effect(&log)?, &settings, control)?;
            (model, ", with what its survey taught")
        } else {
            (absentia_exposure::Exposure::fit(&log, None, &settings, control)?, "")
        };
        let note = format!(
            "This model is from release 0.1 and was refitted from the stored log{carried}; `absentia upgrade` saves the result."
        );
        Ok(Model::refitted(model, note))
    }

    fn survey_effect(&self, log: &Ratings) -> Result<SurveyEffect, Error> {
        let changes: Vec<f64> =
            self.asked.0.iter().zip(&self.chosen.0).map(|(asked, chosen)| f64::from(asked - chosen)).collect();
        if changes.len() != HABITS + 2 + log.scale().levels().len() || !changes.iter().all(|change| change.abs() < 1e6)
        {
            return Err(damaged("its weights do not match its scale"));
        }
        let slopes =
            |(at, name): (usize, &str)| (name.into(), [0, 1, 2].map(|shape| changes[shape * FEATURES.len() + at]));
        let mut effect = SurveyEffect::default();
        effect.slopes = FEATURES.into_iter().enumerate().map(slopes).collect();
        effect.habits = [changes[HABITS], changes[HABITS + 1]];
        effect.intercepts = changes[HABITS + 2..].into();
        (effect.users, effect.items) = (self.shifts[0].by_id(log.users()), self.shifts[1].by_id(log.items()));
        Ok(effect)
    }
}

impl Shifts {
    fn by_id(&self, ids: &Ids) -> Vec<(String, f32)> {
        let known = self.indices.0.iter().zip(&self.shifts.0).filter(|&(&index, _)| (index as usize) < ids.len());
        known.map(|(&index, &shift)| (ids.name(index).into(), shift)).collect()
    }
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
