//! Another system's predictions, scored naively and corrected.

use super::{Bias, Study};
use crate::words::{count, digits};
use crate::{Cell, Error, Results};
use absentia_report::{Figure, Report, Series};
use absentia_selection::{Id, Score};
use serde::Serialize;

/// One metric, before and after the correction. An interval is 95%, and `None` where nothing bounds it.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct MetricScore {
    /// `mae`, `mse`, `rmse`, or `bias`, the mean of prediction − rating.
    pub metric: &'static str,
    /// Its value on the ratings that people chose to give.
    pub naive: f64,
    /// Its value if everyone had answered.
    pub corrected: f64,
    /// The lower end of the interval of `corrected`.
    pub low: Option<f64>,
    /// The upper end.
    pub high: Option<f64>,
    /// The lower end of the interval of `naive`.
    pub naive_low: Option<f64>,
    /// The upper end.
    pub naive_high: Option<f64>,
}

/// The scores of another system's predictions.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Scoring {
    /// The number of pairs that were scored.
    pub pairs: usize,
    /// The number of predictions whose pair has no rating in the log.
    pub unmatched: usize,
    /// How many equally weighted pairs would be as precise as the weighted ones.
    pub effective_pairs: f64,
    /// Each metric.
    pub metrics: Vec<MetricScore>,
    /// The selection that was corrected for.
    pub selection: Bias,
    #[serde(skip)]
    summary: Vec<String>,
}

impl Study {
    /// Like [`score`](Self::score), for predictions that were read from a file.
    pub fn score_file(&self, file: &absentia_io::Predictions) -> Result<Scoring, Error> {
        let triples = file.pairs.iter().zip(&file.values).map(|((user, item), &prediction)| (user, item, prediction));
        self.score(triples).map_err(|error| error.about(&file.pairs.detected.name))
    }

    /// Scores (user, item, prediction) triples, for pairs of the log that the predicting system did not train on.
    pub fn score<U: Id, I: Id>(&self, predictions: impl IntoIterator<Item = (U, I, f64)>) -> Result<Scoring, Error> {
        let scores = self.correction.score(predictions)?;
        let mut summary = self.summary.clone();
        summary.push(format!(
            "Scored {}, which once weighted are as precise as {:.0}. They should be a random part of the log that the system did not train on.",
            count(scores.pairs, "pair"),
            scores.effective_pairs,
        ));
        summary.extend((scores.unmatched > 0).then(|| {
            format!(
                "Warning: passed over {} for pairs that the log has no rating of.",
                count(scores.unmatched, "prediction")
            )
        }));
        summary.extend(self.warning(
            "the corrected scores allow for activity and popularity, hardly for the ratings, and have no intervals",
        ));
        let flat = |score: &Score| MetricScore {
            metric: score.metric.name(),
            naive: score.naive,
            corrected: score.corrected,
            low: score.interval.map(|interval| interval.low),
            high: score.interval.map(|interval| interval.high),
            naive_low: score.naive_interval.map(|interval| interval.low),
            naive_high: score.naive_interval.map(|interval| interval.high),
        };
        Ok(Scoring {
            pairs: scores.pairs,
            unmatched: scores.unmatched,
            effective_pairs: scores.effective_pairs,
            metrics: scores.metrics.iter().map(flat).collect(),
            selection: self.bias.clone(),
            summary,
        })
    }
}

impl Scoring {
    /// One row per metric.
    pub fn results(&self) -> Results {
        Results::of(self.metrics.iter().map(|score| {
            vec![
                ("metric", score.metric.into()),
                ("naive", Cell::Number(Some(score.naive))),
                ("corrected", Cell::Number(Some(score.corrected))),
                ("low", Cell::Number(score.low)),
                ("high", Cell::Number(score.high)),
                ("naive_low", Cell::Number(score.naive_low)),
                ("naive_high", Cell::Number(score.naive_high)),
            ]
        }))
    }

    /// What was scored and what the correction rests on, in plain words.
    pub fn summary(&self) -> Vec<String> {
        self.summary.clone()
    }

    /// One self-contained HTML page about the predictions called `name`.
    pub fn report(&self, name: &str) -> String {
        let verdict = self.metrics.first().map(|mae| {
            let [naive, corrected] = [mae.naive, mae.corrected].map(|figure| digits(figure, 3));
            format!(
                "The MAE is {naive} on the ratings that people chose to give, and would be {corrected} on everyone's."
            )
        });
        let series = |name, pick: fn(&MetricScore) -> (f64, Option<f64>)| {
            let margins = self.metrics.iter().map(pick).map(|(figure, high)| high.map_or(0.0, |high| high - figure));
            Series::new(name, self.metrics.iter().map(|score| pick(score).0)).errors(margins)
        };
        let bars = [
            series("naive", |score| (score.naive, score.naive_high)),
            series("corrected", |score| (score.corrected, score.high)),
        ];
        Report::new(format!("Scores of {name}"))
            .verdict(verdict)
            .list(&self.summary)
            .table(&self.results().for_report())
            .figure(&Figure::bars("Errors, with 95% intervals", self.metrics.iter().map(|score| score.metric), bars))
            .to_html()
    }
}
