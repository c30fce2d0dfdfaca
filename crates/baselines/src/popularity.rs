//! The most rated items first.

use crate::Error;
use absentia_numeric::packed;
use absentia_ratings::{Output, Prediction, RatingModel, Ratings, Row, Setting, Trace, UserState, split};

/// The share of the log that counts as recent.
const RECENT: f64 = 0.1;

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

    /// Counts the ratings in the last tenth of the log, and breaks ties by the number in all of it. Without times only
    /// the second is left.
    pub fn fit_recent(log: &Ratings) -> Result<Self, Error> {
        let dated = log.times().map(|times| log.filter(|at, _| times[at] != i64::MIN));
        let recent = dated.and_then(|dated| split::by_time(&dated, RECENT).ok()).map(|split| split.test.item_counts());
        let (mut model, users) = (Self::fit(log)?, log.users().len() as f32);
        for (item, count) in model.counts.iter_mut().enumerate() {
            *count = recent.as_ref().map_or(0, |recent| recent[item]) as f32 + *count / (users + 1.0);
        }
        Ok(model)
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

#[cfg(test)]
mod tests {
    use super::*;
    use absentia_ratings::{RatingsBuilder, Recommender};

    #[test]
    fn the_last_tenth_comes_first_and_the_rest_breaks_ties() {
        let mut builder = RatingsBuilder::default();
        for time in 0..40 {
            let item = [(3, "rare"), (36, "classic"), (40, "new")].iter().find(|(end, _)| time < *end).unwrap().1;
            builder.push(time, item, 1.0, Some(time)).unwrap();
        }
        let model = Popularity::fit_recent(&builder.build_clicks().unwrap()).unwrap();
        let list = Recommender::new(&model).user("a stranger").recommend(3);
        assert!(list.iter().map(|ranked| ranked.item).eq(["new", "classic", "rare"]));
    }
}
