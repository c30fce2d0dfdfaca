//! Comparing rating methods on a user's own data.
//!
//! No scored rating reaches a fit: each model gets a log rebuilt from its training part, with the ids
//! and the scale of that part alone, and a survey without the pairs that it is scored on.

use super::scores::{Evaluation, Figures, Group, Scores};
use super::{FitOptions, Method, Model, Ratings, Setting};
use crate::names::{line_up, named};
use crate::{Control, Error};
use absentia_eval::prediction::{self, Accuracy};
use absentia_eval::ranking::{self, Lists};
use absentia_ratings::split;

/// The length of the lists whose recall and coverage are measured.
const TOP: usize = 10;
const SURVEY_FOLDS: usize = 5;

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

/// What to compare.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct EvaluateOptions {
    /// The methods; all if empty. A constant and popularity are always among them.
    pub methods: Vec<Method>,
    /// Which part of the log is held out.
    pub split: SplitKind,
    /// The share of the ratings, or of the users, that is held out.
    pub holdout: f64,
    /// The settings, which each method takes as far as it has them. Its `method` plays no part.
    pub fit: FitOptions,
}

absentia_numeric::setters!(EvaluateOptions { methods: Vec<Method>, split: SplitKind, holdout: f64, fit: FitOptions });

impl Default for EvaluateOptions {
    fn default() -> Self {
        Self { methods: Vec::new(), split: SplitKind::default(), holdout: 0.1, fit: FitOptions::default() }
    }
}

/// Ratings to score, by whether their users are in the training log.
struct Targets([Ratings; 2]);

impl Targets {
    fn new(train: &Ratings, test: &Ratings) -> Self {
        let known = train.users().locate(test.users());
        Self([true, false].map(|wanted| test.filter(|_, rating| known[rating.user as usize].is_some() == wanted)))
    }

    fn accuracy(&self, model: &Model, history: Option<&Ratings>, setting: Setting) -> Result<[Accuracy; 2], Error> {
        let recommender = model.recommender(history)?;
        Ok(self.0.each_ref().map(|test| prediction::score(&recommender, test, setting)))
    }
}

/// One method's figures on the hold-out, for known and for new users.
type HeldOut = [(Accuracy, Lists); 2];

/// A part of the log to fit on, and the rest to score.
struct Holdout {
    train: Ratings,
    history: Option<Ratings>,
    survey: Option<Ratings>,
    targets: Targets,
}

impl Holdout {
    fn new(log: &Ratings, survey: Option<&Ratings>, options: &EvaluateOptions) -> Result<Self, Error> {
        let (share, seed) = (options.holdout, options.fit.seed);
        let (split, history) = match options.split {
            SplitKind::Random => (split::random(log, share, seed), None),
            SplitKind::Time => (split::by_time(log, share)?, None),
            SplitKind::NewUsers => {
                let (users, history) = split::new_users(log, share, seed);
                let train = split::random(&users.train, share, seed).train;
                let test = log.without(&train).without(&history);
                (split::Split { train, test }, Some(history))
            }
        };
        let train = split.train.standalone().ok().filter(|_| !split.test.is_empty());
        let train = train.ok_or_else(|| {
            Error::Data(format!("the log is too small for a {} split: one side would be empty", options.split))
        })?;
        let survey = survey.and_then(|survey| usable(&survey.without(&split.test), &train));
        // A small training part may not show the whole scale, and a model refuses a history beyond it.
        let shown = train.scale().min() as f32..=train.scale().max() as f32;
        let history =
            history.and_then(|history| history.filter(|_, rating| shown.contains(&rating.value)).standalone().ok());
        Ok(Self { targets: Targets::new(&train, &split.test), train, history, survey })
    }

    fn score(&self, fit: &FitOptions, control: &Control) -> Result<HeldOut, Error> {
        let model = Model::fit(&self.train, self.survey.as_ref().filter(|_| fit.method.takes_survey()), fit, control)?;
        let recommender = model.recommender(self.history.as_ref())?;
        let [known, new] =
            self.targets.0.each_ref().map(|test| ranking::score(&recommender, test, TOP, Setting::Chosen, control));
        let [known_accuracy, new_accuracy] = self.targets.accuracy(&model, self.history.as_ref(), Setting::Chosen)?;
        Ok([(known_accuracy, known?), (new_accuracy, new?)])
    }
}

/// What is left of a survey, if it can still be matched to `log`.
fn usable(part: &Ratings, log: &Ratings) -> Option<Ratings> {
    part.standalone().ok().filter(|part| log.with_survey(part).is_ok())
}

/// Rounds of (survey answers to fit on, random ratings to score): one for a test set, or the folds of
/// a survey.
fn rounds(
    log: &Ratings,
    survey: Option<&Ratings>,
    test: Option<&Ratings>,
    seed: u64,
) -> Vec<(Option<Ratings>, Targets)> {
    match (test, survey) {
        (Some(test), _) => {
            vec![(survey.and_then(|survey| usable(&survey.without(test), log)), Targets::new(log, test))]
        }
        (None, Some(survey)) => split::folds(survey, SURVEY_FOLDS, seed)
            .map(|fold| (usable(&fold.train, log), Targets::new(log, &fold.test)))
            .collect(),
        (None, None) => Vec::new(),
    }
}

fn score_rounds(
    log: &Ratings,
    rounds: &[(Option<Ratings>, Targets)],
    fit: &FitOptions,
    control: &Control,
) -> Result<[Accuracy; 2], Error> {
    let (mut total, mut model) = (<[Accuracy; 2]>::default(), None);
    for (survey, targets) in rounds {
        let fitted = match model.take() {
            Some(model) if !fit.method.takes_survey() => model,
            _ => Model::fit(log, survey.as_ref().filter(|_| fit.method.takes_survey()), fit, control)?,
        };
        total
            .iter_mut()
            .zip(targets.accuracy(&fitted, None, Setting::Asked)?)
            .for_each(|(total, part)| total.add(&part));
        model = Some(fitted);
    }
    Ok(total)
}

/// Scores each method on a hold-out of `log`, in the `chosen` setting; and on `test`, or else on the
/// folds of `survey`, in the `asked` setting and fitted on the whole log.
pub fn evaluate(
    log: &Ratings,
    survey: Option<&Ratings>,
    test: Option<&Ratings>,
    options: &EvaluateOptions,
    control: &Control,
) -> Result<Evaluation, Error> {
    crate::results::check_holdout(options.holdout)?;
    super::checks::checked(log, survey)?;
    test.map(|test| log.with_survey(test)).transpose().map_err(|error| Error::from(error).about("the test ratings"))?;
    let (methods, seed) =
        (line_up(&options.methods, Method::ALL, &[Method::Constant, Method::Popularity]), options.fit.seed);
    options.fit.check_among(&methods, false)?;
    let (holdout, rounds) = (Holdout::new(log, survey, options)?, rounds(log, survey, test, seed));
    let mut measured = Vec::new();
    for (done, &method) in methods.iter().enumerate() {
        control.step("comparing methods", done, methods.len())?;
        let (fit, control) = (options.fit.for_method(method), control.silent());
        measured.push((holdout.score(&fit, &control)?, score_rounds(log, &rounds, &fit, &control)?));
    }
    let mut results = Vec::new();
    for (at, &users) in Group::ALL.iter().enumerate() {
        let (held, asked) = (holdout.targets.0[at].len(), rounds.iter().map(|(_, targets)| targets.0[at].len()).sum());
        let (first_held, first_asked) = (&measured[0].0[at], &measured[0].1[at]);
        let scores = |(&method, (holdout, test)): (&Method, &(HeldOut, [Accuracy; 2]))| Scores {
            method,
            users,
            holdout: (held > 0).then(|| {
                Figures::new(held, &holdout[at].0, &first_held.0, seed).with_lists(&holdout[at].1, &first_held.1, seed)
            }),
            test: (asked > 0).then(|| Figures::new(asked, &test[at], first_asked, seed)),
        };
        results.extend(methods.iter().zip(&measured).map(scores).filter(|_| held + asked > 0));
    }
    Ok(Evaluation {
        split: options.split,
        cross_validated: test.is_none() && survey.is_some(),
        test_pairs_in_log: test.or(survey).map(|test| prediction::overlap(log, test)),
        test_pairs_in_survey: survey.zip(test).map(|(survey, test)| prediction::overlap(survey, test)),
        results,
        size: super::inspect::describe(log),
    })
}
