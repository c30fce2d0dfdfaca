//! The paper's section 5: fit on a log, and choose settings on ratings kept apart from those scored.

use super::methods::{Candidate, Form, Method};
use absentia_eval::bootstrap::{Interval, Measure};
use absentia_eval::prediction::{self, Accuracy};
use absentia_ratings::{Ratings, Recommender, Setting};
use anyhow::{Context, Result};
use rayon::prelude::*;

const FOLDS: usize = 5;
/// The length of the lists by whose NDCG settings are chosen and claims are judged.
pub const LIST_LENGTH: usize = 5;

/// What a choice of settings aims at.
#[derive(Clone, Copy)]
pub enum Goal {
    Nmae,
    Ndcg,
}

impl Goal {
    pub fn measure(self, accuracy: &Accuracy) -> &Measure {
        match self {
            Self::Nmae => &accuracy.nmae,
            Self::Ndcg => &accuracy.ndcg[LIST_LENGTH - 1],
        }
    }

    /// A figure, or a difference of two, turned so that lower is better.
    pub fn loss(self, value: f64) -> f64 {
        match self {
            Self::Nmae => value,
            Self::Ndcg => -value,
        }
    }
}

/// One form of one method, with the accuracy of each of its candidates on each fold of the users.
pub struct Entry {
    pub method: Method,
    pub form: Form,
    trials: Vec<Trial>,
}

struct Trial {
    label: String,
    asked: Vec<Accuracy>,
    /// Empty unless the test ratings were chosen and the method can take that into account.
    chosen: Vec<Accuracy>,
}

/// The accuracy over all folds, and the candidate that was picked most often.
pub struct Outcome {
    pub accuracy: Accuracy,
    pub label: String,
}

impl Entry {
    /// Fits every candidate on `log`. `kind` says how the `test` ratings came about.
    pub fn new(
        (method, form): (Method, Form),
        log: &Ratings,
        (test, kind): (&Ratings, Setting),
        seed: u64,
    ) -> Result<Self> {
        let fold = |fold| test.filter(|_, rating| rating.user as usize % FOLDS == fold);
        let folds: Vec<Ratings> = (0..FOLDS).map(fold).collect();
        let trial = |candidate: &Candidate| {
            let model = candidate.fit(log).context(method.name())?;
            let recommender = Recommender::new(model.as_ref());
            let score = |setting| -> Vec<_> {
                let score = |fold| prediction::score(&recommender, fold, setting);
                folds.iter().map(score).collect()
            };
            let differs = kind == Setting::Chosen && !method.ignores_selection();
            Ok(Trial {
                label: candidate.label(),
                asked: score(Setting::Asked),
                chosen: if differs { score(kind) } else { Vec::new() },
            })
        };
        let candidates = method.candidates(form, seed);
        let trials = candidates.par_iter().map(trial).collect::<Result<_>>()?;
        Ok(Self { method, form, trials })
    }

    /// Scores each fold with the candidate that does best on the other folds.
    pub fn outcome(&self, goal: Goal, setting: Setting) -> Outcome {
        let loss = |trial: &Trial, held_out: usize| {
            let mut total = Measure::default();
            let others = trial.folds(setting).iter().enumerate().filter(|f| f.0 != held_out);
            others.for_each(|(_, accuracy)| total.add(goal.measure(accuracy)));
            total.value().map_or(f64::INFINITY, |value| goal.loss(value))
        };
        let (mut accuracy, mut picks) = (Accuracy::default(), Vec::new());
        for fold in 0..FOLDS {
            let losses = self.trials.iter().map(|trial| (loss(trial, fold), trial));
            if let Some((_, best)) = losses.min_by(|a, b| a.0.total_cmp(&b.0)) {
                accuracy.add(&best.folds(setting)[fold]);
                picks.push(&best.label);
            }
        }
        let usual = picks.iter().max_by_key(|&a| picks.iter().filter(|&b| a == b).count());
        Outcome { accuracy, label: usual.map(|&label| label.clone()).unwrap_or_default() }
    }
}

impl Trial {
    fn folds(&self, setting: Setting) -> &[Accuracy] {
        match setting {
            Setting::Chosen if !self.chosen.is_empty() => &self.chosen,
            _ => &self.asked,
        }
    }
}

pub fn interval(measure: &Measure, seed: u64) -> Result<Interval> {
    let interval = measure.interval(seed);
    interval.context("there are too few ratings to score")
}

/// Whether `one` is better than `other` over the whole 95% interval of their paired difference.
pub fn beats(goal: Goal, one: &Measure, other: &Measure, seed: u64) -> bool {
    let difference = one.difference(other, seed);
    difference.is_some_and(|d| goal.loss(d.low) < 0.0 && goal.loss(d.high) < 0.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn trial(label: &str, errors: [f64; FOLDS]) -> Trial {
        let accuracy = |error| Accuracy { nmae: [(error, 1.0)].into_iter().collect(), ..Accuracy::default() };
        Trial { label: label.to_owned(), asked: errors.map(accuracy).into(), chosen: Vec::new() }
    }

    #[test]
    fn a_fold_has_no_say_in_the_setting_that_scores_it() {
        // "lucky" is best overall, but only thanks to the first fold, which therefore gets "steady".
        let entry = Entry {
            method: Method::Mf,
            form: Form::Paper,
            trials: vec![trial("steady", [10.0; FOLDS]), trial("lucky", [0.0, 11.0, 11.0, 11.0, 11.0])],
        };
        let outcome = entry.outcome(Goal::Nmae, Setting::Asked);
        assert_eq!(outcome.accuracy.nmae.value(), Some(54.0 / 5.0));
        assert_eq!(outcome.label, "lucky");
    }

    #[test]
    fn a_win_needs_a_clear_difference_in_the_right_direction() {
        let by_user =
            |value: fn(f64) -> f64| -> Measure { (0..50).map(|user| (value(f64::from(user)), 1.0)).collect() };
        let (low, high) = (by_user(|user| user), by_user(|user| user + 0.1));
        assert!(beats(Goal::Nmae, &low, &high, 0) && beats(Goal::Ndcg, &high, &low, 0));
        assert!(!beats(Goal::Nmae, &high, &low, 0) && !beats(Goal::Nmae, &low, &low, 0));
        assert!(!beats(Goal::Nmae, &low, &by_user(|user| 49.1 - user), 0));
    }
}
