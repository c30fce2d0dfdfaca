//! Figure 4, and the same comparison on a hold-out of the log.

use super::methods::{Form, METHODS, Method};
use super::protocol::{Entry, Goal, LIST_LENGTH, beats, interval};
use crate::findings::{Author, Findings};
use crate::sources::Log;
use absentia_eval::bootstrap::{Interval, Measure};
use absentia_ratings::{Ratings, Setting, split};
use absentia_report::{Figure, Series, Table};
use anyhow::Result;
use rayon::prelude::*;
use serde::Serialize;

/// One form of one method on the random ratings.
#[derive(Serialize)]
pub struct Scores {
    #[serde(skip)]
    key: (Method, Form),
    method: &'static str,
    form: Form,
    nmae: Interval,
    chosen_by_nmae: String,
    /// For lists of 1 to 10 items.
    ndcg: Vec<Interval>,
    chosen_by_ndcg: String,
}

fn fit_all(
    wanted: impl Fn(Method, Form) -> bool,
    log: &Ratings,
    test: (&Ratings, Setting),
    seed: u64,
) -> Result<Vec<Entry>> {
    let all = METHODS.iter().flat_map(|&m| Form::ALL.map(|form| (m, form)));
    let all: Vec<_> =
        all.filter(|&(method, form)| wanted(method, form) && !method.candidates(form, seed).is_empty()).collect();
    let entries = all.into_par_iter().map(|key| Entry::new(key, log, test, seed));
    entries.collect()
}

/// The paper's own comparison: the methods in its forms, and our default beside them.
fn headline(method: Method, form: Form) -> bool {
    form == Form::Paper || method == Method::Exposure
}

fn cell(interval: &Interval) -> String {
    format!("{:.3} ± {:.3}", interval.value, interval.standard_error)
}

fn series<'a>(name: &str, values: impl Iterator<Item = Option<&'a Interval>> + Clone) -> Series {
    let errors = values.clone().map(|v| v.map_or(0.0, |v| v.standard_error));
    Series::new(name, values.map(|v| v.map_or(f64::NAN, |v| v.value))).errors(errors)
}

pub fn on_random_ratings(findings: &mut Findings, log: &Log) -> Result<Vec<Scores>> {
    let (seed, source) = (findings.seed, &log.source);
    let entries = fit_all(|_, _| true, &log.chosen, (&log.random, Setting::Asked), seed)?;
    let score = |entry: &Entry| {
        let [error, ranking] = [Goal::Nmae, Goal::Ndcg].map(|g| entry.outcome(g, Setting::Asked));
        let ndcg = ranking.accuracy.ndcg.iter().map(|ndcg| interval(ndcg, seed));
        Ok(Scores {
            key: (entry.method, entry.form),
            method: entry.method.name(),
            form: entry.form,
            nmae: interval(&error.accuracy.nmae, seed)?,
            chosen_by_nmae: error.label,
            ndcg: ndcg.collect::<Result<_>>()?,
            chosen_by_ndcg: ranking.label,
        })
    };
    let scores: Vec<Scores> = entries.par_iter().map(score).collect::<Result<_>>()?;
    findings.result(source, "scores", &scores)?;
    draw(findings, log, &scores);

    let ndcg = format!("NDCG@{LIST_LENGTH}");
    let header = ["method", "form", "NMAE", "chosen by NMAE", &ndcg, "chosen by NDCG"];
    let rows = scores.iter().map(|s| {
        [
            s.method.to_owned(),
            s.form.name().to_owned(),
            cell(&s.nmae),
            s.chosen_by_nmae.clone(),
            cell(&s.ndcg[LIST_LENGTH - 1]),
            s.chosen_by_ndcg.clone(),
        ]
    });
    findings.table(Table::new(header).rows(rows));

    for (claim, form, goal) in [
        ("CPT-v and Logit-vd beat MAR, MF and iKNN on NMAE", Form::Paper, Goal::Nmae),
        ("In our forms, CPT-v and Logit-vd beat the three on NMAE", Form::Ours, Goal::Nmae),
        ("CPT-v and Logit-vd beat MAR, MF and iKNN on NDCG", Form::Paper, Goal::Ndcg),
        ("In our forms, CPT-v and Logit-vd beat the three on NDCG", Form::Ours, Goal::Ndcg),
    ] {
        let contest = Contest::new(&entries, form, goal, seed);
        let author = if form == Form::Paper { Author::Paper } else { Author::Us };
        findings.claim(source, (author, claim), contest.won_by_modelling(), contest.evidence());
    }
    // A bare inner product shrinks toward zero, and so undoes a rising selection by accident.
    let ignoring = Contest::new(&entries, Form::Bare, Goal::Nmae, seed).ignoring;
    let contest = Contest { ignoring, ..Contest::new(&entries, Form::Paper, Goal::Nmae, seed) };
    let claim = "MF as a bare product, which shrinks toward zero, beats CPT-v and Logit-vd on NMAE";
    findings.claim(source, (Author::Us, claim), contest.won_by_ignoring(), contest.evidence());
    Ok(scores)
}

fn draw(findings: &mut Findings, log: &Log, scores: &[Scores]) {
    let find = |method, form| scores.iter().find(|s| s.key == (method, form));
    let bars = Form::BOTH.map(|form| {
        let errors = METHODS.iter().map(|&method| Some(&find(method, form)?.nmae));
        series(form.name(), errors)
    });
    let title = "Figure 4a. Prediction error on random items";
    let figure = Figure::bars(title, METHODS.map(Method::name), bars).y_label("NMAE");
    findings.figure(&log.source, "nmae", figure, "Lower is better.");

    for (name, form) in [("ndcg", Form::Paper), ("ndcg-ours", Form::Ours)] {
        let lines = METHODS.iter().filter_map(|&method| {
            let scores = find(method, form).or_else(|| find(method, Form::Ours))?;
            let line = series(method.name(), scores.ndcg.iter().map(Some));
            Some(if method == Method::Exposure { line.dashed() } else { line })
        });
        let title = format!("Figure 4b. Ranking of random items, {}s", form.name());
        let figure = Figure::lines(title, lines).x_label("List length L").y_label("NDCG@L");
        findings.figure(&log.source, name, figure, "Higher is better.");
    }
}

/// Section 3's warning: the usual protocol, a hold-out of the log, favours the wrong methods.
pub fn on_held_out_log(findings: &mut Findings, log: &Log, random: &[Scores]) -> Result<()> {
    let (seed, source) = (findings.seed, &log.source);
    let split = split::random(&log.chosen, 0.1, seed);
    let entries = fit_all(headline, &split.train, (&split.test, Setting::Chosen), seed)?;
    let errors = |setting| -> Result<Vec<Interval>> {
        let error = |e: &Entry| interval(&e.outcome(Goal::Nmae, setting).accuracy.nmae, seed);
        entries.iter().map(error).collect()
    };
    let random = random.iter().filter(|s| headline(s.key.0, s.key.1));
    let columns = [
        ("random items", random.map(|s| s.nmae).collect()),
        ("held-out log", errors(Setting::Asked)?),
        ("held-out log, told that the item was chosen", errors(Setting::Chosen)?),
    ];
    let names = METHODS.map(Method::name);
    let result = serde_json::json!({ "methods": names, "asked": columns[1].1, "chosen": columns[2].1 });
    findings.result(source, "hold-out", &result)?;

    let bars = columns.iter().map(|(name, errors)| series(name, errors.iter().map(Some)));
    let figure = Figure::bars("Error on random items and on a hold-out of the log", names, bars);
    let details = "The paper's forms and our default; a tenth of the log is held out.";
    findings.figure(source, "hold-out", figure.y_label("NMAE"), details);
    let header = ["NMAE"].into_iter().chain(columns.iter().map(|column| column.0));
    let rows = names.iter().enumerate().map(|(at, name)| {
        let cells = columns.iter().map(move |(_, errors)| cell(&errors[at]));
        [name.to_string()].into_iter().chain(cells)
    });
    findings.table(Table::new(header).rows(rows));

    let contest = Contest::new(&entries, Form::Paper, Goal::Nmae, seed);
    let claim = "A hold-out of the log prefers a method that ignores selection";
    findings.claim(source, (Author::Us, claim), contest.won_by_ignoring(), contest.evidence());
    Ok(())
}

/// The paper's two methods that model selection against its three that ignore it.
struct Contest {
    modelling: Vec<(Method, Measure)>,
    ignoring: Vec<(Method, Measure)>,
    goal: Goal,
    seed: u64,
}

impl Contest {
    fn new(entries: &[Entry], form: Form, goal: Goal, seed: u64) -> Self {
        let entries = entries.iter().filter(|e| e.form == form && e.method != Method::Exposure);
        let measure = |e: &Entry| goal.measure(&e.outcome(goal, Setting::Asked).accuracy).clone();
        let (ignoring, modelling) =
            entries.map(|entry| (entry.method, measure(entry))).partition(|(method, _)| method.ignores_selection());
        Self { modelling, ignoring, goal, seed }
    }

    fn beats_all(&self, one: &Measure, others: &[(Method, Measure)]) -> bool {
        (others.iter()).all(|(_, other)| beats(self.goal, one, other, self.seed))
    }

    fn won_by_modelling(&self) -> bool {
        (self.modelling.iter()).all(|(_, one)| self.beats_all(one, &self.ignoring))
    }

    fn won_by_ignoring(&self) -> bool {
        (self.ignoring.iter()).any(|(_, one)| self.beats_all(one, &self.modelling))
    }

    /// The two that model selection, and the best of the three that do not.
    fn evidence(&self) -> String {
        let value = |entry: &(Method, Measure)| entry.1.value().unwrap_or(f64::NAN);
        let loss = |entry| self.goal.loss(value(entry));
        let best = self.ignoring.iter().min_by(|a, b| loss(a).total_cmp(&loss(b)));
        let shown = self.modelling.iter().chain(best);
        let shown = shown.map(|e| format!("{} {:.3}", e.0.name().trim_start_matches("MM/"), value(e)));
        shown.collect::<Vec<_>>().join(", ")
    }
}
