//! Comparing rating methods on a user's own data.
//!
//! No scored rating reaches a fit: each model gets a log rebuilt from its training part, with the ids
//! and the scale of that part alone, and a survey without the pairs that it is scored on.

use super::scores::{Evaluation, Figures, Group, Measured, Scores, SplitKind};
use super::{FitOptions, Method, Model, Ratings, Recommender, Setting};
use crate::names::line_up;
use crate::{Control, Error};
use absentia_eval::prediction::{self, Accuracy};
use absentia_eval::ranking;
use absentia_ratings::split;

const SURVEY_FOLDS: usize = 5;

/// What to compare.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct EvaluateOptions {
    /// The methods; if empty, all that suit the log. Popularity is always among them, as are a constant for
    /// ratings and recent popularity for a log with times.
    pub methods: Vec<Method>,
    /// Which part of the log is held out.
    pub split: SplitKind,
    /// The share of the ratings, or of the users, that is held out.
    pub holdout: f64,
    /// For a split by time, the start of the hold-out, in place of a share: in seconds since 1970, or in the unit of
    /// the log's times.
    pub date: Option<f64>,
    /// The length of the lists that are scored.
    pub top: usize,
    /// The settings, which each method takes as far as it has them. Its `method` plays no part.
    pub fit: FitOptions,
}

absentia_numeric::setters!(EvaluateOptions { methods: Vec<Method>, split: SplitKind, holdout: f64, date: Option<f64>, top: usize, fit: FitOptions });

impl Default for EvaluateOptions {
    fn default() -> Self {
        Self {
            methods: Vec::new(),
            split: SplitKind::default(),
            holdout: 0.1,
            date: None,
            top: 10,
            fit: FitOptions::default(),
        }
    }
}

/// Ratings to score, by whether their users are in the training log.
struct Targets([Ratings; 2]);

impl Targets {
    fn new(train: &Ratings, test: &Ratings) -> Self {
        let known = train.users().locate(test.users());
        Self([true, false].map(|wanted| test.filter(|_, rating| known[rating.user as usize].is_some() == wanted)))
    }

    /// A model's figures for known and for new users, with lists of length `top` if that is given.
    fn score(
        &self,
        recommender: &Recommender<'_>,
        setting: Setting,
        top: Option<usize>,
        control: &Control,
    ) -> Result<[Measured; 2], Error> {
        let [known, new] = self.0.each_ref().map(|test| {
            let is_graded =
                !test.is_clicks() && (test.scale().levels().len() > 1 || !is_uniform(recommender.model().log()));
            Ok::<_, Error>(Measured {
                accuracy: if is_graded { prediction::score(recommender, test, setting) } else { Accuracy::default() },
                lists: top.map(|top| ranking::score(recommender, test, top, Setting::Chosen, control)).transpose()?,
            })
        });
        Ok([known?, new?])
    }
}

/// Whether these are clicks, or ratings that are all equal.
fn is_uniform(ratings: &Ratings) -> bool {
    ratings.scale().levels().len() == 1
}

/// Whether `test` holds what people went on to pick, as opposed to their ratings of random items.
fn is_picked(log: &Ratings, test: &Ratings) -> bool {
    test.is_clicks() || (is_uniform(log) && is_uniform(test))
}

/// A part of the log to fit on, and the rest to score.
struct Holdout {
    train: Ratings,
    /// Whether the rest comes after it.
    is_past: bool,
    history: Option<Ratings>,
    survey: Option<Ratings>,
    targets: Targets,
}

impl Holdout {
    fn new(log: &Ratings, survey: Option<&Ratings>, options: &EvaluateOptions) -> Result<Self, Error> {
        let (share, seed) = (options.holdout, options.fit.seed);
        let (split, history) = match options.split {
            SplitKind::Random => (split::random(log, share, seed), None),
            SplitKind::Time => {
                (options.date.map_or_else(|| split::by_time(log, share), |date| split::from_time(log, date))?, None)
            }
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
        Ok(Self {
            targets: Targets::new(&train, &split.test),
            train,
            is_past: options.split == SplitKind::Time,
            history,
            survey,
        })
    }

    fn score(&self, fit: &FitOptions, top: usize, control: &Control) -> Result<[Measured; 2], Error> {
        // A model that knows the times looks to the future, which only a split by time asks about.
        let timed = self.is_past || fit.method == Method::RecentPopularity;
        let train = if timed { self.train.clone() } else { self.train.without_times() };
        let model = Model::fit(&train, self.survey.as_ref().filter(|_| fit.method.takes_survey()), fit, control)?;
        self.targets.score(&model.recommender(self.history.as_ref())?, Setting::Chosen, Some(top), control)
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
    top: Option<usize>,
    control: &Control,
) -> Result<[Measured; 2], Error> {
    let (mut total, mut model) = (<[Measured; 2]>::default(), None);
    for (survey, targets) in rounds {
        let fitted = match model.take() {
            Some(model) if !fit.method.takes_survey() => model,
            _ => Model::fit(log, survey.as_ref().filter(|_| fit.method.takes_survey()), fit, control)?,
        };
        for (total, part) in
            total.iter_mut().zip(targets.score(&fitted.recommender(None)?, Setting::Asked, top, control)?)
        {
            total.accuracy.add(&part.accuracy);
            total.lists = part.lists;
        }
        model = Some(fitted);
    }
    Ok(total)
}

impl EvaluateOptions {
    fn check(&self) -> Result<(), Error> {
        crate::results::check_holdout(self.holdout)?;
        super::checks::check_top(self.top)?;
        if self.date.is_some() && self.split != SplitKind::Time {
            return Err(Error::Usage(format!("a date goes with the split by time, not with `{}`", self.split)));
        }
        Ok(())
    }

    fn methods_for(&self, log: &Ratings) -> Vec<Method> {
        let suits = |method: &Method| {
            (method.takes_clicks() || !is_uniform(log))
                && (*method != Method::RecentPopularity || log.times().is_some())
        };
        let suited = |methods: &[Method]| methods.iter().copied().filter(suits).collect::<Vec<_>>();
        line_up(
            &self.methods,
            &suited(Method::ALL),
            &suited(&[Method::Constant, Method::Popularity, Method::RecentPopularity]),
        )
    }
}

fn check_test(log: &Ratings, test: &Ratings) -> Result<(), absentia_ratings::Error> {
    log.items().require_shared("item", test.items().iter())?;
    log.users().require_shared("user", test.users().iter())?;
    if !log.is_clicks() && !test.is_clicks() {
        log.with_survey(test)?;
    }
    Ok(())
}

/// Scores each method on a hold-out of `log`, in the `chosen` setting; and on `test`, or else on the
/// folds of `survey`, in the `asked` setting and fitted on the whole log. A `test` of clicks scores lists.
pub fn evaluate(
    log: &Ratings,
    survey: Option<&Ratings>,
    test: Option<&Ratings>,
    options: &EvaluateOptions,
    control: &Control,
) -> Result<Evaluation, Error> {
    options.check()?;
    super::checked(log, survey)?;
    test.map(|test| check_test(log, test)).transpose().map_err(|error| Error::from(error).about("the test ratings"))?;
    let (methods, seed, top) = (options.methods_for(log), options.fit.seed, options.top);
    options.fit.check_among(&methods, false)?;
    let (holdout, rounds) = (Holdout::new(log, survey, options)?, rounds(log, survey, test, seed));
    let test_of_clicks = test.is_some_and(|test| is_picked(log, test));
    let mut measured = Vec::new();
    for (done, &method) in methods.iter().enumerate() {
        control.step("comparing methods", done, methods.len())?;
        let (fit, control) = (options.fit.for_method(method), control.silent());
        let held_out = holdout.score(&fit, top, &control)?;
        measured.push([held_out, score_rounds(log, &rounds, &fit, test_of_clicks.then_some(top), &control)?]);
    }
    let mut results = Vec::new();
    for (at, &users) in Group::ALL.iter().enumerate() {
        let sizes = [holdout.targets.0[at].len(), rounds.iter().map(|(_, targets)| targets.0[at].len()).sum()];
        let scores = |(&method, own): (&Method, &[[Measured; 2]; 2])| {
            let figures = |set: usize| Figures::new(sizes[set], &own[set][at], &measured[0][set][at], top, seed);
            let [holdout, test] = [0, 1].map(|set| (sizes[set] > 0).then(|| figures(set)));
            Scores { method, users, holdout, test }
        };
        results.extend(methods.iter().zip(&measured).map(scores).filter(|_| sizes != [0, 0]));
    }
    Ok(Evaluation {
        split: options.split,
        top,
        log_of_clicks: is_uniform(log),
        test_of_clicks,
        cross_validated: test.is_none() && survey.is_some(),
        test_pairs_in_log: test.or(survey).map(|test| prediction::overlap(log, test)),
        test_pairs_in_survey: survey.zip(test).map(|(survey, test)| prediction::overlap(survey, test)),
        results,
        size: super::inspect::describe(log),
    })
}
