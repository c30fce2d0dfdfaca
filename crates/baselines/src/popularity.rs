//! The most rated items first.

use crate::Error;
use absentia_numeric::packed;
use absentia_ratings::{Output, Prediction, RatingModel, Ratings, Row, Setting, Trace, UserState};

absentia_numeric::validated! {
    /// Scores an item by its number of ratings. It ranks, and predicts no rating.
    #[derive(Debug, Clone)]
    pub struct Popularity {
        log: Ratings,
        #[serde(with = "packed")]
        counts: Vec<f32>,
        trace: Trace,
    }
}

impl Popularity {
    /// Counts the ratings of each item.
    pub fn fit(log: &Ratings) -> Result<Self, Error> {
        if log.is_empty() {
            return Err(Error::Empty);
        }
        let counts = log.item_counts().iter().map(|&count| count as f32).collect();
        Ok(Self { log: log.clone(), counts, trace: Trace::default() })
    }

    fn validate(&self) -> Result<(), Error> {
        (self.counts.len() == self.log.items().len()).then_some(()).ok_or(Error::Damaged)
    }
}

impl RatingModel for Popularity {
    fn output(&self) -> Output {
        Output::Ranking
    }

    fn log(&self) -> &Ratings {
        &self.log
    }

    fn infer_user(&self, _: Row<'_>) -> Box<dyn UserState + '_> {
        Box::new(self)
    }

    fn trace(&self) -> &Trace {
        &self.trace
    }
}

impl UserState for &Popularity {
    fn predict(&self, item: Option<u32>, _: Setting, _: &mut [f64]) -> Prediction {
        Prediction { estimate: None, score: item.map_or(0.0, |item| self.counts[item as usize].into()) }
    }

    fn score_all(&self, _: Setting, scores: &mut [f32]) {
        scores.copy_from_slice(&self.counts);
    }
}
