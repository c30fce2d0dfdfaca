//! The fitted model, and what it shows of itself.

use crate::em::Parameters;
use crate::lanes::{LANES, values};
use crate::missing::Observation;
use crate::{Missing, MixtureSettings};
use absentia_numeric::packed;
use absentia_numeric::special::normalise;
use absentia_ratings::{Id, Ratings, Trace};
use absentia_selection::Selection;
use rayon::prelude::*;
use std::sync::OnceLock;

/// Bounds on β / g, within which a few can be multiplied without leaving double precision.
const RATIOS: std::ops::RangeInclusive<f32> = 1e-30..=1e30;

absentia_numeric::validated! {
    /// A fitted multinomial mixture with its missing-data model.
    #[derive(Debug, Clone)]
    pub struct Mixture {
        pub(crate) log: Ratings,
        missing: Missing,
        #[serde(with = "packed")]
        pub(crate) class_weights: Vec<f64>,
        /// β_vdk / g_dk by item, level and class. One more item, the average one, stands for unknown ids.
        #[serde(with = "packed")]
        ratios: Vec<f32>,
        /// Σ_d ln g_dk.
        #[serde(with = "packed")]
        pub(crate) log_unrated: Vec<f64>,
        pub(crate) observation: Observation,
        selection: Option<Selection>,
        pub(crate) trace: Trace,
        /// Each class's score for each item, in each setting, made on first use.
        #[serde(skip)]
        pub(crate) scores: [OnceLock<Vec<f32>>; 2],
    }
}

impl Mixture {
    pub(crate) fn new(
        log: &Ratings,
        missing: Missing,
        parameters: Parameters,
        selection: Option<Selection>,
        trace: Trace,
    ) -> Self {
        let (classes, levels) = (parameters.class_weights.len(), log.scale().levels().len());
        let mut ratios = vec![0.0; (log.items().len() + 1) * levels * classes];
        let rows = parameters.log_ratios.par_chunks(classes.div_ceil(LANES));
        ratios.par_chunks_mut(classes).zip(rows).with_min_len(1024).for_each(|(ratios, row)| {
            for (ratio, log_ratio) in ratios.iter_mut().zip(values(row)) {
                *ratio = (log_ratio as f32).exp().clamp(*RATIOS.start(), *RATIOS.end());
            }
        });
        let (known, unknown) = ratios.split_at_mut(log.items().len() * levels * classes);
        average_item(known, classes, unknown);
        Self {
            log: log.clone(),
            missing,
            class_weights: parameters.class_weights,
            ratios,
            log_unrated: parameters.log_unrated,
            observation: parameters.observation,
            selection,
            trace,
            scores: Default::default(),
        }
    }

    fn validate(&self) -> Result<(), &'static str> {
        let (classes, levels, items) = (self.classes(), self.levels(), self.log.items().len());
        let sound = (1..=MixtureSettings::MAX_CLASSES).contains(&classes)
            && self.class_weights.iter().all(|&weight| weight > 0.0 && weight <= 1.0)
            && self.log_unrated.len() == classes
            && self.log_unrated.iter().all(|x| x.abs() < 1e15)
            && self.ratios.len() == (items + 1) * levels * classes
            && self.ratios.iter().fold(true, |sound, ratio| sound & RATIOS.contains(ratio))
            && self.observation.fits(self.missing, levels, items)
            && self.selection.as_ref().is_none_or(|selection| selection.log_odds().len() == levels);
        sound.then_some(()).ok_or("the mixture's parameters are damaged")
    }

    pub(crate) fn levels(&self) -> usize {
        self.log.scale().levels().len()
    }

    /// The index at which an item is stored.
    pub(crate) fn slot(&self, item: Option<u32>) -> usize {
        item.map_or(usize::MAX, |item| item as usize).min(self.log.items().len())
    }

    fn slot_of(&self, item: &dyn Id) -> usize {
        self.slot(self.log.items().index(&item.text()))
    }

    /// β / g of the item in `slot`, one row of classes per level.
    pub(crate) fn ratios(&self, slot: usize) -> std::slice::ChunksExact<'_, f32> {
        let size = self.levels() * self.classes();
        self.ratios[slot * size..][..size].chunks_exact(self.classes())
    }

    /// The missing-data model.
    pub fn missing(&self) -> Missing {
        self.missing
    }

    /// The number of classes K.
    pub fn classes(&self) -> usize {
        self.class_weights.len()
    }

    /// θ_k: the share of the users in each class (equation 3).
    pub fn class_weights(&self) -> &[f64] {
        &self.class_weights
    }

    /// β_vdk: the probability of each level for an item in a class, before any selection (equation 4).
    /// An unknown item is an average one. The result is `None` if there is no such class.
    pub fn value_probabilities(&self, item: impl Id, class: usize) -> Option<Vec<f64>> {
        let ratios = self.ratios(self.slot_of(&item)).map(|row| row.get(class).map(|&ratio| ratio.into()));
        let mut probabilities: Vec<f64> = ratios.collect::<Option<_>>()?;
        normalise(&mut probabilities);
        Some(probabilities)
    }

    /// μ_vd: the learned chance that an item is rated, for each level (equations 5 and 6). The item
    /// `None`, like an unknown one, is typical. The result is `None` under [`Missing::Mar`].
    pub fn observe_probabilities(&self, item: Option<&dyn Id>) -> Option<Vec<f64>> {
        let odds = self.observation.odds()(item.map_or(self.slot(None), |item| self.slot_of(item)));
        let chances = odds[..self.levels()].iter().map(|odds| odds / (1.0 + odds));
        (!self.observation.is_ignored()).then(|| chances.collect())
    }

    /// The selection estimate that anchored or started the missing-data model.
    pub fn selection(&self) -> Option<&Selection> {
        self.selection.as_ref()
    }
}

/// Writes the mean β of the items whose `ratios` are given.
fn average_item(ratios: &[f32], classes: usize, average: &mut [f32]) {
    let (mut sums, mut totals) = (vec![0.0; average.len()], vec![0.0; classes]);
    for item in ratios.chunks_exact(average.len()) {
        totals.fill(0.0);
        for row in item.chunks_exact(classes) {
            totals.iter_mut().zip(row).for_each(|(total, ratio)| *total += ratio);
        }
        for (sums, row) in sums.chunks_exact_mut(classes).zip(item.chunks_exact(classes)) {
            for ((sum, ratio), total) in sums.iter_mut().zip(row).zip(&totals) {
                *sum += f64::from(ratio / total);
            }
        }
    }
    let items = (ratios.len() / average.len()).max(1) as f64;
    for (average, sum) in average.iter_mut().zip(sums) {
        *average = ((sum / items) as f32).max(*RATIOS.start());
    }
}
