//! The same answer for every pair.

use crate::Error;
use absentia_numeric::{packed, special::normalise};
use absentia_ratings::{Estimate, Output, Prediction, RatingModel, Ratings, Row, Setting, Trace, UserState};

absentia_numeric::validated! {
    /// Predicts the log's mean, median and distribution, whoever asks about whatever.
    #[derive(Debug, Clone)]
    pub struct Constant {
        log: Ratings,
        #[serde(with = "packed")]
        shares: Vec<f64>,
        mean: f64,
        median: f64,
        trace: Trace,
    }
}

impl Constant {
    /// Summarises `log`. Half a count is added to each level, so that none is called impossible.
    pub fn fit(log: &Ratings) -> Result<Self, Error> {
        let mut values = log.by_user().values().to_vec();
        let middle = values.len().checked_sub(1).ok_or(Error::Empty)? / 2;
        let median = *values.select_nth_unstable_by(middle, f32::total_cmp).1;
        let mut shares: Vec<f64> = log.level_counts().iter().map(|&count| count as f64 + 0.5).collect();
        normalise(&mut shares);
        Ok(Self {
            log: log.clone(),
            shares,
            mean: Estimate::of_point(log.scale(), log.mean()).mean,
            median: log.scale().nearest(median.into()),
            trace: Trace::default(),
        })
    }

    fn validate(&self) -> Result<(), Error> {
        let sound = self.shares.len() == self.log.scale().levels().len() && (self.mean + self.median).is_finite();
        sound.then_some(()).ok_or(Error::Damaged)
    }
}

impl RatingModel for Constant {
    fn log(&self) -> &Ratings {
        &self.log
    }

    fn output(&self) -> Output {
        Output::Distribution
    }

    fn trace(&self) -> &Trace {
        &self.trace
    }

    fn infer_user(&self, _: Row<'_>) -> Box<dyn UserState + '_> {
        Box::new(self)
    }
}

impl UserState for &Constant {
    fn predict(&self, _: Option<u32>, _: Setting, probabilities: &mut [f64]) -> Prediction {
        probabilities.copy_from_slice(&self.shares);
        Prediction { estimate: Some(Estimate { mean: self.mean, median: self.median }), score: self.mean }
    }

    fn score_all(&self, _: Setting, scores: &mut [f32]) {
        scores.fill(self.mean as f32);
    }
}
