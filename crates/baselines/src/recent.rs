//! The items that were rated most often of late.

use crate::Error;
use absentia_numeric::packed;
use absentia_ratings::{Output, Prediction, RatingModel, Ratings, Row, Setting, Trace, UserState, split};

/// The share of the log that counts as recent.
const RECENT: f64 = 0.1;

absentia_numeric::validated! {
    /// Scores an item by its number of ratings in the last tenth of the log, and breaks ties by its number in all
    /// of it. Without times only the second is left. It ranks, and predicts no rating.
    #[derive(Debug, Clone)]
    pub struct RecentPopularity {
        log: Ratings,
        #[serde(with = "packed")]
        scores: Vec<f32>,
        trace: Trace,
    }
}

impl RecentPopularity {
    /// Counts the ratings of each item.
    pub fn fit(log: &Ratings) -> Result<Self, Error> {
        if log.is_empty() {
            return Err(Error::Empty);
        }
        let dated = log.times().map(|times| log.filter(|at, _| times[at] != i64::MIN));
        let recent = dated.and_then(|dated| split::by_time(&dated, RECENT).ok()).map(|split| split.test.item_counts());
        let (counts, users) = (log.item_counts(), log.users().len() as f32);
        let score =
            |item: usize| recent.as_ref().map_or(0, |recent| recent[item]) as f32 + counts[item] as f32 / (users + 1.0);
        Ok(Self { log: log.clone(), scores: (0..counts.len()).map(score).collect(), trace: Trace::default() })
    }

    fn validate(&self) -> Result<(), Error> {
        (self.scores.len() == self.log.items().len()).then_some(()).ok_or(Error::Damaged)
    }
}

impl RatingModel for RecentPopularity {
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

impl UserState for &RecentPopularity {
    fn predict(&self, item: Option<u32>, _: Setting, _: &mut [f64]) -> Prediction {
        Prediction { estimate: None, score: item.map_or(0.0, |item| self.scores[item as usize].into()) }
    }

    fn score_all(&self, _: Setting, scores: &mut [f32]) {
        scores.copy_from_slice(&self.scores);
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
        let model = RecentPopularity::fit(&builder.build_clicks().unwrap()).unwrap();
        let list = Recommender::new(&model).user("a stranger").recommend(3);
        assert!(list.iter().map(|ranked| ranked.item).eq(["new", "classic", "rare"]));
    }
}
