//! Predicting from the neighbour lists.

use super::ItemKnn;
use absentia_ratings::{Estimate, Output, Prediction, RatingModel, Ratings, Row, Setting, Trace, UserState};
use std::cell::RefCell;

impl RatingModel for ItemKnn {
    fn log(&self) -> &Ratings {
        self.baseline.log()
    }

    fn trace(&self) -> &Trace {
        self.baseline.trace()
    }

    fn output(&self) -> Output {
        Output::Point
    }

    fn similar_items(&self, item: Option<u32>) -> Option<Vec<(f32, u32)>> {
        let row = item.map(|item| self.lists.row(item as usize)).unwrap_or_default();
        Some(row.iter().map(|(other, weight)| (weight, other)).collect())
    }

    fn infer_user(&self, ratings: Row<'_>) -> Box<dyn UserState + '_> {
        let level = self.baseline.level(ratings);
        let mut user = User {
            model: self,
            level,
            items: ratings.indices.to_vec(),
            residuals: self.baseline.residuals(ratings, level).collect(),
            filter: vec![0; ratings.len().next_power_of_two()],
        };
        for &item in ratings.indices {
            let word = user.word(item);
            user.filter[word] |= 1 << (item % 64);
        }
        Box::new(user)
    }
}

struct User<'a> {
    model: &'a ItemKnn,
    level: f64,
    items: Vec<u32>,
    residuals: Vec<f32>,
    /// A bit for each rated item, shared with others. It rules out most neighbours without a search.
    filter: Vec<u64>,
}

thread_local! {
    /// Each item's weighted sum and total weight, kept so that a sweep allocates nothing.
    static SUMS: RefCell<Vec<[f32; 2]>> = const { RefCell::new(Vec::new()) };
}

impl User<'_> {
    #[inline]
    fn word(&self, item: u32) -> usize {
        (item as usize / 64) & (self.filter.len() - 1)
    }

    /// The neighbours' damped mean residual.
    #[inline]
    fn correction(&self, [sum, total]: [f32; 2]) -> f32 {
        sum / (total + self.model.damping as f32).max(f32::MIN_POSITIVE)
    }
}

impl UserState for User<'_> {
    fn predict(&self, item: Option<u32>, _: Setting, _: &mut [f64]) -> Prediction {
        let (model, mut score) = (self.model, self.level);
        if let Some(item) = item.map(|item| item as usize) {
            let mut sums = [0.0; 2];
            for (neighbour, weight) in model.lists.row(item).iter() {
                if self.filter[self.word(neighbour)] >> (neighbour % 64) & 1 == 1
                    && let Ok(at) = self.items.binary_search(&neighbour)
                {
                    sums = [sums[0] + weight * self.residuals[at], sums[1] + weight];
                }
            }
            score += f64::from(self.correction(sums) + model.baseline.item_offsets().get(item).unwrap_or(&0.0));
        }
        Prediction { estimate: Some(Estimate::of_point(model.log().scale(), score)), score }
    }

    fn score_all(&self, _: Setting, scores: &mut [f32]) {
        let model = self.model;
        // Built outside the lock, where a waiting rayon worker could be handed a job that needs it.
        let reverse = model.reverse.get().unwrap_or_else(|| {
            let reverse = model.lists.transposed();
            model.reverse.get_or_init(|| reverse)
        });
        SUMS.with_borrow_mut(|sums| {
            sums.resize(reverse.rows(), [0.0; 2]);
            for (&rated, residual) in self.items.iter().zip(&self.residuals) {
                for (item, weight) in reverse.row(rated as usize).iter() {
                    let sums = &mut sums[item as usize];
                    *sums = [sums[0] + weight * residual, sums[1] + weight];
                }
            }
            for (score, sums) in scores.iter_mut().zip(sums) {
                *score = self.level as f32 + self.correction(std::mem::take(sums));
            }
        });
        for (score, offset) in scores.iter_mut().zip(model.baseline.item_offsets()) {
            *score += offset;
        }
    }
}
