//! Section 3's thought experiment: a log in which every rating has five stars.

use super::methods::{Form, METHODS, Method};
use crate::findings::{Author, Findings};
use crate::sources::Log;
use absentia_eval::prediction;
use absentia_ratings::{Recommender, Setting, split};
use absentia_report::{Figure, Series, Table};
use anyhow::{Context, Result};
use rayon::prelude::*;
use serde::Serialize;

#[derive(Serialize)]
struct Errors {
    method: &'static str,
    held_out_mae: f64,
    random_mae: f64,
}

pub fn run(findings: &mut Findings, log: &Log) -> Result<()> {
    let (seed, source) = (findings.seed, &log.source);
    let split = split::random(&log.chosen, 0.1, seed);
    let measure = |method: Method| {
        let mut candidates = Form::BOTH.iter().flat_map(|&form| method.candidates(form, seed));
        let simplest = candidates.next().context("the method has no settings")?;
        let model = simplest.fit(&split.train).context(method.name())?;
        let error = |test| {
            let accuracy = prediction::score(&Recommender::new(model.as_ref()), test, Setting::Asked);
            accuracy.mae.value().context("there is no rating to score")
        };
        Ok(Errors { method: method.name(), held_out_mae: error(&split.test)?, random_mae: error(&log.random)? })
    };
    let errors: Vec<Errors> = METHODS.into_par_iter().map(measure).collect::<Result<_>>()?;
    findings.result(source, "errors", &errors)?;

    let bars = [
        Series::new("random items", errors.iter().map(|e| e.random_mae)),
        Series::new("held-out log", errors.iter().map(|e| e.held_out_mae)),
    ];
    let title = "The thought experiment of section 3";
    let figure = Figure::bars(title, METHODS.map(Method::name), bars).y_label("MAE in stars");
    let details = "The paper's forms at their simplest settings, and our default.";
    findings.figure(source, "errors", figure, details);
    let rows = errors.iter().map(|e| {
        let [random, held_out] = [e.random_mae, e.held_out_mae].map(|mae| format!("{mae:.3}"));
        [e.method.to_owned(), random, held_out]
    });
    let table = Table::new(["MAE", "random items", "held-out log"]);
    findings.table(table.rows(rows));

    let standard = METHODS.iter().zip(&errors).filter(|(method, _)| method.ignores_selection());
    let (held_out, random) = standard
        .fold((0.0, f64::INFINITY), |(most, least), (_, e)| (e.held_out_mae.max(most), e.random_mae.min(least)));
    findings.claim(
        source,
        (Author::Paper, "On a log of five stars only, standard models look near perfect and are over two stars out"),
        held_out < 0.25 && random > 2.0,
        format!("MAE of at most {held_out:.2} on the hold-out, at least {random:.2} on random items"),
    );
    Ok(())
}
