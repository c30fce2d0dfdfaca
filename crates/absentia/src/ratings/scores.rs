//! The outcome of comparing rating methods.

use super::{Method, SplitKind};
use crate::names::named;
use crate::words::count;
use crate::{Cell, Figure, Results};
use absentia_eval::{bootstrap::Measure, prediction::Accuracy, ranking::Lists};
use serde::Serialize;

named! {
    /// Whose ratings are scored.
    Group, "group of users" {
        /// Users of the log that the model was fitted on.
        #[default]
        Known = "known",
        /// Users whom the model has never seen.
        New = "new",
    }
}

/// One method's figures on one set of ratings. A figure that the method lacks is `None`.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Figures {
    /// The number of ratings scored.
    pub ratings: usize,
    /// Mean absolute error of the median.
    pub mae: Option<Figure>,
    /// MAE over that of uniform guesses on the scale.
    pub nmae: Option<Figure>,
    /// Mean squared error of the mean.
    pub mse: Option<Figure>,
    /// Its square root.
    pub rmse: Option<Figure>,
    /// Minus the mean natural log of the probability given to the true rating.
    pub log_loss: Option<Figure>,
    /// NDCG@5 among each user's scored ratings.
    pub ndcg_at_5: Option<Figure>,
    /// On the hold-out: the share of highly rated items that are in the top 10 of all unseen items.
    pub recall_at_10: Option<Figure>,
    /// On the hold-out: the share of the items that is in anyone's top 10.
    pub coverage: Option<f64>,
}

impl Figures {
    pub(super) fn new(ratings: usize, own: &Accuracy, first: &Accuracy, seed: u64) -> Self {
        let figure = |pick: fn(&Accuracy) -> &Measure| Figure::of(pick(own), pick(first), seed);
        Self {
            ratings,
            mae: figure(|accuracy| &accuracy.mae),
            nmae: figure(|accuracy| &accuracy.nmae),
            mse: figure(|accuracy| &accuracy.mse),
            rmse: Figure::of(&own.mse.root(), &first.mse.root(), seed),
            log_loss: figure(|accuracy| &accuracy.log_loss),
            ndcg_at_5: figure(|accuracy| &accuracy.ndcg[4]),
            recall_at_10: None,
            coverage: None,
        }
    }

    pub(super) fn with_lists(self, own: &Lists, first: &Lists, seed: u64) -> Self {
        Self { recall_at_10: Figure::of(&own.recall, &first.recall, seed), coverage: own.coverage, ..self }
    }
}

/// One method on one group of users.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Scores {
    /// The method.
    pub method: Method,
    /// The group.
    pub users: Group,
    /// On the hold-out of the log, in the `chosen` setting.
    pub holdout: Option<Figures>,
    /// On the random ratings, in the `asked` setting.
    pub test: Option<Figures>,
}

/// A comparison of rating methods.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Evaluation {
    /// How the log was split.
    pub split: SplitKind,
    /// Whether the test figures come from cross-validating on the survey.
    pub cross_validated: bool,
    /// How many of the scored random ratings are of pairs that the log has too.
    pub test_pairs_in_log: Option<usize>,
    /// How many test pairs the survey has too. Those answers are not trained on.
    pub test_pairs_in_survey: Option<usize>,
    /// Every method on known users, then on new ones if there are any.
    pub results: Vec<Scores>,
    #[serde(skip)]
    pub(super) size: Vec<String>,
}

pub(super) type Pick = fn(&Figures) -> Option<Figure>;

const ERRORS: [(&str, Pick); 5] = [
    ("mae", |figures| figures.mae),
    ("nmae", |figures| figures.nmae),
    ("rmse", |figures| figures.rmse),
    ("log_loss", |figures| figures.log_loss),
    ("ndcg@5", |figures| figures.ndcg_at_5),
];

fn error_cells(prefix: &str, figures: Option<&Figures>) -> Vec<(String, Cell)> {
    let size = (format!("{prefix}_ratings"), Cell::Count(figures.map_or(0, |figures| figures.ratings)));
    let errors = ERRORS.map(|(name, pick)| (format!("{prefix}_{name}"), Figure::cell(figures.and_then(pick))));
    [&[size][..], &errors].concat()
}

impl Evaluation {
    pub(super) fn has_test(&self) -> bool {
        self.test_pairs_in_log.is_some()
    }

    /// One row per group of users and method. The last columns are the interval of the RMSE that
    /// matters most, and its paired difference from the first method.
    pub fn results(&self) -> Results {
        Results::of(self.results.iter().map(|scores| {
            let (holdout, test) = (scores.holdout.as_ref(), scores.test.as_ref());
            let mut cells =
                vec![("method".into(), scores.method.name().into()), ("users".into(), scores.users.name().into())];
            cells.extend(error_cells("holdout", holdout));
            cells.push(("recall@10".into(), Figure::cell(holdout.and_then(|figures| figures.recall_at_10))));
            cells.push(("coverage".into(), Cell::Number(holdout.and_then(|figures| figures.coverage))));
            let (name, main) = if self.has_test() { ("test_rmse", test) } else { ("holdout_rmse", holdout) };
            cells.extend(error_cells("test", test).into_iter().filter(|_| self.has_test()));
            cells.extend(Figure::interval_cells(name, main.and_then(|figures| figures.rmse)));
            cells
        }))
    }

    /// How to read the results.
    pub fn summary(&self) -> Vec<String> {
        let mut lines = self.size.clone();
        lines.push(format!("The hold-out ({} split) holds ratings that people chose to give, so it says little about the items that they did not.", self.split));
        lines.push(match self.test_pairs_in_log {
            None => "To measure those, add ratings of random items with --test or --survey.".into(),
            Some(shared) if self.cross_validated => {
                format!("Test figures are cross-validated on the survey; {} also in the log.", pairs_are(shared))
            }
            Some(shared) => {
                format!("Test figures come from a fit on the whole log; {} also in the log.", pairs_are(shared))
            }
        });
        let in_survey = self.test_pairs_in_survey.filter(|&shared| shared > 0);
        lines.extend(
            in_survey
                .map(|shared| format!("{} also in the survey; those answers were not trained on.", pairs_are(shared))),
        );
        lines.push(format!(
            "Intervals are 95%, by resampling users; differences are paired, and taken from {}.",
            self.results[0].method
        ));
        lines
    }
}

fn pairs_are(number: usize) -> String {
    format!("{} {}", count(number, "test pair"), if number == 1 { "is" } else { "are" })
}
