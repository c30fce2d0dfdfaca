//! Figures 2 and 3: the error of each method against the noise ratio.

use super::{Base, RANK, paper_settings};
use crate::findings::{Author, Findings};
use absentia_bayes::{Bayes, BayesSettings};
use absentia_eval::imputation;
use absentia_matrix::{Control, Imputer, Matrix, Role};
use absentia_numeric::stats::mean_variance;
use absentia_report::{Figure, Series, Table};
use absentia_twoway::{Method, TwoWay, TwoWaySettings};
use anyhow::{Context, Result};
use rayon::prelude::*;
use serde::Serialize;

const RATIOS: [f64; 5] = [0.0, 1.0, 3.0, 5.0, 10.0];

#[derive(Clone, Copy, PartialEq)]
enum Contender {
    Paper(Method),
    OurTwoWay,
    Bayes,
}

const CONTENDERS: [(&str, Contender); 7] = [
    ("SVD", Contender::Paper(Method::Svd)),
    ("PPCA", Contender::Paper(Method::Ppca)),
    ("FA", Contender::Paper(Method::Fa)),
    ("FAc", Contender::Paper(Method::FaColumns)),
    ("2FA", Contender::Paper(Method::TwoWay)),
    ("2FA, ours", Contender::OurTwoWay),
    ("bayes", Contender::Bayes),
];
/// The place of the paper's 2FA among the contenders. Its rivals come before it.
const TWO_WAY: usize = 4;

impl Contender {
    fn fill(self, table: &Matrix, seed: u64) -> Result<Matrix> {
        let control = Control::default();
        let two_way = |settings| TwoWay::fit(table, &settings, &control);
        let model: Box<dyn Imputer> = match self {
            Self::Paper(method) => Box::new(two_way(paper_settings(method, seed))?),
            Self::OurTwoWay => Box::new(two_way(TwoWaySettings::default().with_rank(RANK).with_seed(seed))?),
            Self::Bayes => {
                let settings = BayesSettings::default().with_seed(seed);
                Box::new(Bayes::fit(table, &settings, &control)?)
            }
        };
        Ok(model.fill(table, Role::Fitted, &control)?)
    }
}

/// One method at one noise ratio.
#[derive(Serialize)]
struct Errors {
    method: &'static str,
    noise_ratio: f64,
    mean: f64,
    standard_deviation: f64,
    /// The NRMSE in region 1 of each run.
    runs: Vec<f64>,
}

/// The mean and the sample standard deviation.
fn spread(values: &[f64]) -> (f64, f64) {
    let (mean, variance) = mean_variance(values.iter().copied()).unwrap_or_default();
    let count = values.len() as f64;
    (mean, (variance * count / (count - 1.0)).sqrt())
}

impl Errors {
    /// Whether these are lower than `other`'s on the same runs, by over two standard errors.
    fn beat(&self, other: &Self) -> bool {
        let pairs = other.runs.iter().zip(&self.runs);
        let (gain, deviation) = spread(&pairs.map(|(a, b)| a - b).collect::<Vec<_>>());
        gain > 2.0 * deviation / (self.runs.len() as f64).sqrt()
    }
}

/// The errors of every contender at one noise ratio.
fn measure(base: &Base, noise_ratio: f64) -> Result<Vec<Errors>> {
    let run = |run| -> Result<Vec<f64>> {
        let data = base.corrupted(noise_ratio, run)?;
        let hidden = data.hidden_in_region(1);
        let error = |(_, contender): &(_, Contender)| {
            let score = imputation::score(&contender.fill(&data.input, run)?, None, &hidden);
            score.nrmse().context("the table is too small to score")
        };
        CONTENDERS.iter().map(error).collect()
    };
    let runs: Vec<_> = (0..base.runs).into_par_iter().map(run).collect::<Result<_>>()?;
    let errors = CONTENDERS.iter().enumerate().map(|(place, &(method, _))| {
        let runs: Vec<_> = runs.iter().map(|errors| errors[place]).collect();
        let (mean, standard_deviation) = spread(&runs);
        Errors { method, noise_ratio, mean, standard_deviation, runs }
    });
    Ok(errors.collect())
}

pub(super) fn compare(findings: &mut Findings, base: &Base) -> Result<()> {
    let by_ratio = RATIOS.par_iter().map(|&ratio| measure(base, ratio));
    let by_ratio: Vec<Vec<Errors>> = by_ratio.collect::<Result<_>>()?;
    let source = &base.source;
    findings.result(source, "nrmse", &by_ratio.iter().flatten().collect::<Vec<_>>())?;

    let header = RATIOS.map(|ratio| format!("A = {ratio}"));
    let mut table = Table::new(["NRMSE".to_owned()].into_iter().chain(header));
    let mut lines = Vec::new();
    for (place, (name, _)) in CONTENDERS.into_iter().enumerate() {
        let errors = || by_ratio.iter().map(|errors| &errors[place]);
        let cells = errors().map(|e| format!("{:.4} ± {:.4}", e.mean, e.standard_deviation));
        table = table.row([name.to_owned()].into_iter().chain(cells));
        let line = Series::new(name, errors().map(|e| e.mean)).at(RATIOS);
        let line = line.errors(errors().map(|e| e.standard_deviation));
        lines.push(if place > TWO_WAY { line.dashed() } else { line });
    }
    let title = format!("Figure {}. Error in region 1 against the noise ratio", base.figure);
    let figure = Figure::lines(title, lines);
    let details = format!("Means and standard deviations over {} runs.", base.runs);
    let figure = figure.x_label("Noise ratio A").y_label("NRMSE");
    findings.figure(source, "nrmse", figure, &details);
    findings.table(table);

    let (low, high) = by_ratio.split_at(2);
    for (claim, ratios) in [
        ((Author::Paper, "2FA beats the other four at noise ratios of 3 and more"), high),
        ((Author::Us, "2FA beats the other four at noise ratios of 0 and 1"), low),
    ] {
        let holds = ratios.iter().all(|all| all[..TWO_WAY].iter().all(|e| all[TWO_WAY].beat(e)));
        let evidence: Vec<_> = ratios.iter().map(|errors| evidence(errors)).collect();
        findings.claim(source, claim, holds, evidence.join("; "));
    }
    Ok(())
}

/// 2FA's error beside that of its best rival.
fn evidence(errors: &[Errors]) -> String {
    let rivals = errors[1..TWO_WAY].iter();
    let best = rivals.fold(&errors[0], |a, b| if b.mean < a.mean { b } else { a });
    let own = &errors[TWO_WAY];
    format!("A = {}: {:.3}, {} {:.3}", own.noise_ratio, own.mean, best.method, best.mean)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lead_counts_only_if_it_is_steady() {
        let errors = |runs: [f64; 3]| Errors {
            method: "",
            noise_ratio: 0.0,
            mean: 0.0,
            standard_deviation: 0.0,
            runs: runs.into(),
        };
        let (own, behind) = (errors([1.0, 5.0, 9.0]), errors([1.1, 5.2, 9.1]));
        assert!(own.beat(&behind) && !behind.beat(&own) && !own.beat(&own));
        assert!(!own.beat(&errors([4.0, 4.0, 9.0])));
    }
}
