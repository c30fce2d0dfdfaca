//! The outcome of comparing rating methods.

use super::Method;
use crate::names::named;
use crate::words::count;
use crate::{Cell, Figure, Results};
use absentia_eval::{bootstrap::Measure, prediction::Accuracy, ranking::Lists};
use serde::Serialize;

named! {
    /// Which part of the log is held out.
    SplitKind, "split" {
        /// Ratings drawn at random.
        #[default]
        Random = "random",
        /// The latest ratings.
        Time = "time",
        /// Whole users, who are folded in from half of their ratings; and, to compare with, random
        /// ratings of the others.
        NewUsers = "new-users",
    }
}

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

/// What is measured of one method on one set of ratings.
#[derive(Default)]
pub(super) struct Measured {
    pub accuracy: Accuracy,
    pub lists: Option<Lists>,
}

/// How good one method's lists are, out of all the items that a user has not rated.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ListFigures {
    /// The number of users who have a click or a high rating to find.
    pub users: usize,
    /// The share of those that is on a user's list.
    pub recall: Option<Figure>,
    /// NDCG of the list, with a gain of 1 for each of them.
    pub ndcg: Option<Figure>,
}

/// One method's figures on one set of ratings. A figure that the method lacks is `None`.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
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
    /// The number of users who have two or more to order.
    pub ordered_users: usize,
    /// On the hold-out and on test clicks: the lists of length [`Evaluation::top`].
    pub lists: Option<ListFigures>,
    /// Their recall, if that length is 10.
    pub recall_at_10: Option<Figure>,
    /// The share of the items that is on any of those lists.
    pub coverage: Option<f64>,
}

impl Figures {
    pub(super) fn new(ratings: usize, own: &Measured, first: &Measured, top: usize, seed: u64) -> Self {
        let lists = own.lists.as_ref().zip(first.lists.as_ref()).map(|(own, first)| ListFigures {
            users: own.users,
            recall: Figure::of(&own.recall, &first.recall, seed),
            ndcg: Figure::of(&own.ndcg, &first.ndcg, seed),
        });
        let (coverage, own, first) =
            (own.lists.as_ref().and_then(|lists| lists.coverage), &own.accuracy, &first.accuracy);
        let figure = |pick: fn(&Accuracy) -> &Measure| Figure::of(pick(own), pick(first), seed);
        Self {
            ratings,
            mae: figure(|accuracy| &accuracy.mae),
            nmae: figure(|accuracy| &accuracy.nmae),
            mse: figure(|accuracy| &accuracy.mse),
            rmse: Figure::of(&own.mse.root(), &first.mse.root(), seed),
            log_loss: figure(|accuracy| &accuracy.log_loss),
            ndcg_at_5: figure(|accuracy| &accuracy.ndcg[4]),
            ordered_users: own.ndcg[4].groups(),
            lists,
            recall_at_10: lists.filter(|_| top == 10).and_then(|lists| lists.recall),
            coverage,
        }
    }
}

/// One method on one group of users.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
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
#[non_exhaustive]
pub struct Evaluation {
    /// How the log was split.
    pub split: SplitKind,
    /// The length of the lists.
    pub top: usize,
    /// Whether the log holds clicks, or ratings that are all equal.
    pub log_of_clicks: bool,
    /// Whether the test set does.
    pub test_of_clicks: bool,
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

pub(super) const RECALL: Pick = |figures| figures.lists?.recall;
pub(super) const LIST_NDCG: Pick = |figures| figures.lists?.ndcg;

/// A figure, followed by its interval and its paired difference from the first method.
fn full_cells(name: String, figure: Option<Figure>) -> impl Iterator<Item = (String, Cell)> {
    let interval = Figure::interval_cells(&name, figure);
    [(name, Figure::cell(figure))].into_iter().chain(interval)
}

impl Evaluation {
    pub(super) fn has_test(&self) -> bool {
        self.test_pairs_in_log.is_some()
    }

    /// The number of users, and then recall and NDCG in full.
    fn list_cells(&self, prefix: &str, figures: Option<&Figures>) -> Vec<(String, Cell)> {
        let users = figures.and_then(|figures| figures.lists).map_or(0, |lists| lists.users);
        let mut cells = vec![(
            if prefix.is_empty() { "holdout_users".into() } else { format!("{prefix}users") },
            Cell::Count(users),
        )];
        for (name, pick) in [("recall", RECALL), ("ndcg", LIST_NDCG)] {
            cells.extend(full_cells(format!("{prefix}{name}@{}", self.top), figures.and_then(pick)));
        }
        cells
    }

    fn cells(&self, scores: &Scores) -> Vec<(String, Cell)> {
        let (holdout, test) = (scores.holdout.as_ref(), scores.test.as_ref());
        let mut cells =
            vec![("method".into(), scores.method.name().into()), ("users".into(), scores.users.name().into())];
        let (mut lists, coverage) =
            (self.list_cells("", holdout), Cell::Number(holdout.and_then(|figures| figures.coverage)));
        let has_graded_test = self.has_test() && !self.test_of_clicks;
        if self.log_of_clicks {
            cells.extend(lists.into_iter().chain([("coverage".into(), coverage)]));
            if has_graded_test {
                cells.push(("test_users".into(), Cell::Count(test.map_or(0, |figures| figures.ordered_users))));
                cells.extend(full_cells("test_ndcg@5".into(), test.and_then(|figures| figures.ndcg_at_5)));
            }
        } else {
            cells.extend(
                error_cells("holdout", holdout).into_iter().chain([lists.remove(1), ("coverage".into(), coverage)]),
            );
            cells.extend(error_cells("test", test).into_iter().filter(|_| has_graded_test));
            let (name, main) = if has_graded_test { ("test_rmse", test) } else { ("holdout_rmse", holdout) };
            cells.extend(Figure::interval_cells(name, main.and_then(|figures| figures.rmse)).into_iter().chain(lists));
        }
        cells.extend(self.list_cells("test_", test).into_iter().filter(|_| self.test_of_clicks));
        cells
    }

    /// One row per group of users and method. The figures of lists, and the RMSE that matters most, have their
    /// intervals and their paired differences from the first method.
    pub fn results(&self) -> Results {
        Results::of(self.results.iter().map(|scores| self.cells(scores)))
    }

    /// How to read the results.
    pub fn summary(&self) -> Vec<String> {
        let mut lines = self.size.clone();
        lines.push(if self.log_of_clicks {
            format!("Lists of {} are drawn from all unseen items, and scored on the held-out clicks ({} split).", self.top, self.split)
        } else {
            format!("The hold-out ({} split) holds ratings that people chose to give, so it says little about the items that they did not.", self.split)
        });
        lines.push(match self.test_pairs_in_log {
            None if self.log_of_clicks => "To score them on later clicks of your own, give those as `test`.".into(),
            None => "To measure those, give ratings of random items as `test` or as `survey`.".into(),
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
