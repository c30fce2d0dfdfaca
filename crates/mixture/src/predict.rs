//! Folding in a user, and predicting for them.

use crate::Mixture;
use absentia_numeric::special::{normalise, softmax};
use absentia_ratings::{Estimate, Id, Output, Prediction, RatingModel, Ratings, Row, Scale, Setting, Trace, UserState};
use fearless_simd::{Level, dispatch, prelude::*};
use fearless_simd_macros::simd;

/// A class with a smaller membership adds nothing to a score in single precision.
const NEGLIGIBLE: f64 = 1e-7;

impl Mixture {
    /// q_k: the probability of each class for a user of the log. An unknown user gets the class weights.
    pub fn memberships(&self, user: impl Id) -> Vec<f64> {
        let row = self.log.users().index(&user.text()).map(|user| self.log.by_user().row(user as usize));
        self.posterior(row.unwrap_or_default())
    }

    /// q_k for someone with these ratings, who left every other item unrated.
    pub(crate) fn posterior(&self, ratings: Row<'_>) -> Vec<f64> {
        /// So many ratios are multiplied before one logarithm is taken.
        const RUN: usize = 8;
        if ratings.is_empty() {
            return self.class_weights.clone();
        }
        let shared = self.class_weights.iter().zip(&self.log_unrated);
        let mut logs: Vec<f64> = shared.map(|(weight, unrated)| weight.ln() + unrated).collect();
        let mut products = vec![1.0; logs.len()];
        for (items, values) in ratings.indices.chunks(RUN).zip(ratings.values.chunks(RUN)) {
            for (&item, &value) in items.iter().zip(values) {
                let row = self.ratios(self.slot(Some(item))).nth(self.log.scale().level(value));
                for (product, &ratio) in products.iter_mut().zip(row.unwrap_or_default()) {
                    *product *= f64::from(ratio);
                }
            }
            for (log, product) in logs.iter_mut().zip(&mut products) {
                *log += std::mem::replace(product, 1.0).ln();
            }
        }
        softmax(&mut logs);
        logs
    }

    /// Both settings are answered alike when the gaps are ignored.
    fn effective(&self, setting: Setting) -> Setting {
        if self.observation.is_ignored() { Setting::Asked } else { setting }
    }

    /// Writes each class's score for the item in `slot`: its mean rating if asked, or the chance that
    /// it picks the item and rates it highly.
    fn class_scores(&self, slot: usize, odds: &[f64], setting: Setting, scores: &mut [f64]) {
        let (scale, high) = (self.log.scale(), self.log.scale().high_level());
        let mut terms = [(0.0, 0.0); Scale::MAX_LEVELS];
        for (level, (term, (value, odds))) in terms.iter_mut().zip(scale.levels().iter().zip(odds)).enumerate() {
            let missed = 1.0 / (1.0 + odds);
            *term = match setting {
                Setting::Asked => (value * missed, missed),
                Setting::Chosen => (f64::from(level >= high) * odds * missed, 1.0),
            };
        }
        for (class, score) in scores.iter_mut().enumerate() {
            let (mut sum, mut total) = (0.0, 0.0);
            for (row, (gain, weight)) in self.ratios(slot).zip(terms) {
                sum += gain * f64::from(row[class]);
                total += weight * f64::from(row[class]);
            }
            *score = sum / total;
        }
    }

    /// The scores of all items, class after class.
    fn score_table(&self, setting: Setting) -> &[f32] {
        self.scores[setting as usize].get_or_init(|| {
            let (items, odds) = (self.log.items().len(), self.observation.odds());
            let (mut table, mut scores) = (vec![0.0; items * self.classes()], vec![0.0; self.classes()]);
            for item in 0..items {
                self.class_scores(item, &odds(item), setting, &mut scores);
                for (class, &score) in scores.iter().enumerate() {
                    table[class * items + item] = score as f32;
                }
            }
            table
        })
    }
}

impl RatingModel for Mixture {
    fn log(&self) -> &Ratings {
        &self.log
    }

    fn output(&self) -> Output {
        Output::Distribution
    }

    fn trace(&self) -> &Trace {
        &self.trace
    }

    fn infer_user(&self, ratings: Row<'_>) -> Box<dyn UserState + '_> {
        Box::new(Member { model: self, memberships: self.posterior(ratings), odds: self.observation.odds() })
    }
}

struct Member<'a, Odds> {
    model: &'a Mixture,
    memberships: Vec<f64>,
    odds: Odds,
}

impl<Odds: Fn(usize) -> [f64; Scale::MAX_LEVELS] + Send + Sync> UserState for Member<'_, Odds> {
    /// Level v has the weight Σ_k q_k β_vdk / g_dk, times 1 − μ_vd if asked and μ_vd if chosen.
    fn predict(&self, item: Option<u32>, setting: Setting, probabilities: &mut [f64]) -> Prediction {
        let (model, setting) = (self.model, self.model.effective(setting));
        let slot = model.slot(item);
        let odds = (self.odds)(slot);
        for ((probability, row), odds) in probabilities.iter_mut().zip(model.ratios(slot)).zip(odds) {
            let weight: f64 = row.iter().zip(&self.memberships).map(|(&ratio, q)| f64::from(ratio) * q).sum();
            *probability = weight / (1.0 + odds) * if setting == Setting::Chosen { odds } else { 1.0 };
        }
        normalise(probabilities);
        let estimate = Estimate::of_distribution(model.log.scale(), probabilities);
        let score = match setting {
            Setting::Asked => estimate.mean,
            Setting::Chosen => {
                let mut scores = vec![0.0; model.classes()];
                model.class_scores(slot, &odds, setting, &mut scores);
                absentia_numeric::kernels::dot(&scores, &self.memberships)
            }
        };
        Prediction { estimate: Some(estimate), score }
    }

    fn score_all(&self, setting: Setting, scores: &mut [f32]) {
        #[simd]
        fn blend<S: Simd>(_: S, table: &[f32], items: usize, memberships: &[f64], scores: &mut [f32]) {
            scores.fill(0.0);
            for (row, &membership) in table.chunks_exact(items).zip(memberships) {
                if membership > NEGLIGIBLE {
                    for (score, class_score) in scores.iter_mut().zip(row) {
                        *score += membership as f32 * class_score;
                    }
                }
            }
        }
        let table = self.model.score_table(self.model.effective(setting));
        let items = self.model.log.items().len().max(1);
        dispatch!(Level::new(), simd => blend(simd, table, items, &self.memberships, scores));
    }
}
