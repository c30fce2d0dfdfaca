//! Item-based nearest neighbours.

mod baseline;
mod predict;
mod similarity;
mod tuning;

use crate::{Biases, BiasesSettings, Error};
use absentia_numeric::packed;
use absentia_numeric::settings::{SettingError, non_negative, require, within};
use absentia_ratings::{Control, Ratings, Row, Sparse};
use baseline::Baseline;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use similarity::Search;
use std::sync::OnceLock;

/// How similarities are measured and ratings combined.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum KnnRule {
    /// Predicts the [`Biases`] plus a weighted mean of what they leave unexplained in the user's
    /// ratings of the neighbours. Similarities that rest on few users are shrunk.
    #[default]
    Baseline,
    /// The form in Marlin et al., from Sarwar et al. (2001): the cosine of ratings less their users'
    /// means, and the weighted mean of the user's ratings of the neighbours.
    Paper,
}

/// How to fit [`ItemKnn`].
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct ItemKnnSettings {
    /// The similarity and the prediction rule.
    pub rule: KnnRule,
    /// The most neighbours that an item keeps. When `None` it is 400, or 1,000 under the paper's rule,
    /// and fewer, down to 20, where the lists would have over five million entries and more than the log has.
    pub neighbours: Option<usize>,
    /// A similarity over n users is multiplied by n / (n + this); 100 when `None`, or 0 under the
    /// paper's rule.
    pub shrinkage: Option<f64>,
    /// A neighbour's weight is its similarity to this power, from 0.25 to 4. When `None` it is chosen
    /// on held-out ratings, or 1 under the paper's rule.
    pub power: Option<f64>,
    /// The weight of an imaginary neighbour that agrees with the baseline. When `None` it is chosen on
    /// held-out ratings, or 0 under the paper's rule.
    pub damping: Option<f64>,
    /// The seed of the held-out ratings.
    pub seed: u64,
}

absentia_numeric::setters!(ItemKnnSettings {
    rule: KnnRule,
    neighbours: Option<usize>,
    shrinkage: Option<f64>,
    power: Option<f64>,
    damping: Option<f64>,
    seed: u64,
});

impl ItemKnnSettings {
    /// The most neighbours that all items may keep together, at eight bytes each.
    pub const MAX_LINKS: usize = 1_000_000_000;

    /// The paper's form.
    pub fn paper() -> Self {
        Self { rule: KnnRule::Paper, ..Self::default() }
    }

    fn check(&self, items: usize) -> Result<(), SettingError> {
        let links = |most: usize| most > 0 && most.min(items).saturating_mul(items) <= Self::MAX_LINKS;
        require(self.neighbours.is_none_or(links), "neighbours", "at least 1, and at most a billion over all items")?;
        within("power", self.power, 0.25..=4.0)?;
        non_negative("shrinkage", self.shrinkage)?;
        non_negative("damping", self.damping)
    }

    /// By default the lists take no more room than the log, once they pass 40 MB.
    fn list_length(&self, log: &Ratings) -> usize {
        let usual = if self.rule == KnnRule::Paper { 1000 } else { 400 };
        let affordable = log.len().max(5_000_000) / log.items().len();
        self.neighbours.unwrap_or(affordable.clamp(20, usual)).min(log.items().len())
    }
}

absentia_numeric::validated! {
    /// Predicts a rating from the user's ratings of the most similar items. Only positive similarities
    /// count; a user who rated no neighbour gets the baseline, which under the paper's rule is their mean.
    #[derive(Debug, Clone)]
    pub struct ItemKnn {
        baseline: Baseline,
        /// One row per item: its neighbours and their weights.
        #[serde(with = "saved")]
        lists: Sparse,
        power: f64,
        damping: f64,
        /// One row per item: the items that have it as a neighbour. Built on first use.
        #[serde(skip)]
        reverse: OnceLock<Sparse>,
    }
}

impl ItemKnn {
    /// Finds every item's neighbours. The time follows the sum of the squares of the users' numbers
    /// of ratings.
    pub fn fit(log: &Ratings, settings: &ItemKnnSettings, control: &Control) -> Result<Self, Error> {
        /// The items between two reports of progress.
        const BATCH: usize = 2048;
        let items = log.items().len();
        settings.check(items)?;
        if log.is_empty() {
            return Err(Error::Empty);
        }
        let (baseline, usual_shrinkage) = match settings.rule {
            KnnRule::Baseline => (Baseline::Biases(Biases::fit(log, &BiasesSettings::default(), control)?), 100.0),
            KnnRule::Paper => {
                (Baseline::UserMeans { log: log.clone(), mean: log.mean(), trace: Default::default() }, 0.0)
            }
        };
        let (shrinkage, most) = (settings.shrinkage.unwrap_or(usual_shrinkage) as f32, settings.list_length(log));
        let search = Search::new(&baseline, shrinkage, most, settings.seed);
        let (power, damping) = match &baseline {
            Baseline::Biases(biases) => tuning::choose(&search, biases, settings),
            Baseline::UserMeans { .. } => (settings.power.unwrap_or(1.0), settings.damping.unwrap_or(0.0)),
        };

        let (mut offsets, mut indices, mut weights) = (vec![0], Vec::new(), Vec::new());
        for start in (0..items).step_by(BATCH) {
            control.step("finding neighbours", start, items)?;
            let weighted = |item: usize| {
                let mut list = search.neighbours(item, &search.raters(item));
                list.iter_mut().for_each(|(_, similarity)| *similarity = weight(*similarity, power));
                list
            };
            let lists: Vec<_> =
                (start..items.min(start + BATCH)).into_par_iter().with_max_len(8).map(weighted).collect();
            for list in lists {
                indices.extend(list.iter().map(|&(item, _)| item));
                weights.extend(list.iter().map(|&(_, weight)| weight));
                offsets.push(indices.len() as u32);
            }
        }
        let lists = Sparse::new(items, offsets, indices, weights).map_err(|_| Error::Damaged)?;
        Ok(Self { baseline, lists, power, damping, reverse: OnceLock::new() })
    }

    /// The rule that it follows.
    pub fn rule(&self) -> KnnRule {
        match self.baseline {
            Baseline::Biases(_) => KnnRule::Baseline,
            Baseline::UserMeans { .. } => KnnRule::Paper,
        }
    }

    /// One row for each of [`Ratings::items`]: its neighbours, and their weights.
    pub fn neighbours(&self) -> &Sparse {
        &self.lists
    }

    /// The power of the similarity that gives a neighbour's weight.
    pub fn power(&self) -> f64 {
        self.power
    }

    /// The weight of the baseline among the neighbours.
    pub fn damping(&self) -> f64 {
        self.damping
    }

    fn validate(&self) -> Result<(), Error> {
        let sound = self.lists.rows() == self.baseline.log().items().len()
            && self.lists.values().iter().fold(true, |sound, weight| sound & (0.0..=1.0).contains(weight))
            && (0.0..=1e9).contains(&self.damping)
            && (self.power + self.baseline.level(Row::default())).is_finite();
        sound.then_some(()).ok_or(Error::Damaged)
    }
}

/// The weight of a neighbour of this similarity.
fn weight(similarity: f32, power: f64) -> f32 {
    let similarity = similarity.min(1.0);
    match power {
        1.0 => similarity,
        1.5 => similarity * similarity.sqrt(),
        2.0 => similarity * similarity,
        _ => similarity.powf(power as f32),
    }
}

/// Serde for the square table of neighbours.
mod saved {
    use super::{Deserialize, Serialize, Sparse, packed};
    use serde::{Deserializer, Serializer, de::Error};

    #[derive(Serialize)]
    struct Saving<'a> {
        #[serde(with = "packed")]
        offsets: &'a [u32],
        #[serde(with = "packed")]
        indices: &'a [u32],
        #[serde(with = "packed")]
        weights: &'a [f32],
    }

    #[derive(Deserialize)]
    struct Loaded {
        #[serde(with = "packed")]
        offsets: Vec<u32>,
        #[serde(with = "packed")]
        indices: Vec<u32>,
        #[serde(with = "packed")]
        weights: Vec<f32>,
    }

    pub fn serialize<S: Serializer>(lists: &Sparse, serializer: S) -> Result<S::Ok, S::Error> {
        Saving { offsets: lists.offsets(), indices: lists.indices(), weights: lists.values() }.serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Sparse, D::Error> {
        let Loaded { offsets, indices, weights } = Loaded::deserialize(deserializer)?;
        Sparse::new(offsets.len().saturating_sub(1), offsets, indices, weights).map_err(D::Error::custom)
    }
}
