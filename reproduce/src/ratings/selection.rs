//! Section 2: how chosen ratings differ from random ones, and which values get rated.

use super::methods::{Form, mixture};
use super::protocol::interval;
use crate::findings::{Author, Findings};
use crate::sources::{Log, Selection};
use absentia_eval::bootstrap::Measure;
use absentia_mixture::{Missing, Mixture};
use absentia_ratings::{Control, Ratings};
use absentia_report::{Figure, Series};
use anyhow::{Context, Result};

/// The ends of a U must be this many times as high as its lowest point.
const U_DEPTH: f64 = 1.2;

/// The share of `ratings` at each level of the log's scale.
fn shares(log: &Log, ratings: &Ratings) -> Vec<f64> {
    let counts = log.chosen.scale().counts(ratings.iter().map(|r| r.value));
    counts.iter().map(|&count| count as f64 / ratings.len() as f64).collect()
}

/// Figure 1 (e) and (f).
pub fn compare_distributions(findings: &mut Findings, log: &Log) -> Result<()> {
    let (source, levels) = (&log.source, log.chosen.scale().levels());
    let (chosen, random) = (shares(log, &log.chosen), shares(log, &log.random));
    let result = serde_json::json!({ "levels": levels, "chosen": chosen, "random": random });
    findings.result(source, "shares", &result)?;
    let bars = [Series::new("(e) chosen by users", chosen), Series::new("(f) random items", random)];
    let title = "Figure 1 (e, f). The distribution of ratings";
    let figure = Figure::bars(title, levels.iter().map(f64::to_string), bars);
    findings.figure(source, "shares", figure.x_label("Rating").y_label("Share of ratings"), "");

    let mean = |ratings: &Ratings| {
        let total = |values: &[f32]| values.iter().copied().map(f64::from).sum();
        let by_user = ratings.by_user().iter().map(|row| (total(row.values), row.len() as f64));
        interval(&by_user.collect::<Measure>(), findings.seed)
    };
    let (chosen, random) = (mean(&log.chosen)?, mean(&log.random)?);
    let evidence = format!("means of {:.2} and {:.2}", chosen.value, random.value);
    let claim = "Chosen ratings are higher than random ones";
    findings.claim(source, (Author::Paper, claim), chosen.low > random.high, evidence);
    Ok(())
}

/// The chance that each value is rated: as the random ratings show it, and as CPT-v learns it from the
/// log alone. The paper's user survey (its Figure 2) found it shaped like a U.
pub fn compare_curves(findings: &mut Findings, log: &Log) -> Result<()> {
    let (source, chosen) = (&log.source, &log.chosen);
    // μ = c / (c + G s), with c ratings of a value, G unrated cells and a share s of the random ratings.
    let unrated = (chosen.users().len() * chosen.items().len() - chosen.len()) as f64;
    let counts = chosen.level_counts().into_iter().zip(shares(log, &log.random));
    let measured: Vec<f64> = counts.map(|(c, s)| c as f64 / (c as f64 + unrated * s)).collect();
    let learn = |form| {
        let settings = mixture(Missing::CptV, form, Some(10), findings.seed);
        let model = Mixture::fit(chosen, None, &settings, &Control::default())?;
        model.observe_probabilities(None).context("CPT-v gave no probabilities")
    };
    let (paper, ours) = rayon::join(|| learn(Form::Paper), || learn(Form::Ours));
    let (paper, ours) = (paper?, ours?);
    let result = serde_json::json!({ "measured": measured, "paper": paper, "ours": ours });
    findings.result(source, "selection", &result)?;

    let levels = chosen.scale().levels();
    let line = |name, curve: &[f64]| Series::new(name, curve.to_vec()).at(levels.to_vec());
    let lines = [
        line("CPT-v, paper's form", &paper),
        line("CPT-v, our form", &ours),
        line("measured with the random ratings", &measured).dashed(),
    ];
    let figure = Figure::lines("The chance that an item is rated, by its rating", lines);
    let figure = figure.log_y().x_label("Rating").y_label("Chance of being rated");
    let details = "CPT-v has 10 classes and sees only the chosen ratings.";
    findings.figure(source, "selection", figure, details);

    let claims: &[(&str, &[f64])] = match log.selection {
        Selection::People => &[("The chance of being rated is shaped like a U", &measured)],
        Selection::SimulatedU => &[
            ("From the log alone, CPT-v learns a U-shaped selection to within a factor of 2", &paper),
            ("In our form, CPT-v learns that U to within a factor of 2", &ours),
        ],
        Selection::SimulatedRising => &[],
    };
    let author = if log.selection == Selection::People { Author::Paper } else { Author::Us };
    for &(claim, curve) in claims {
        let mut ratios = curve.iter().zip(&measured).map(|(found, truth)| found / truth);
        let holds = is_u_shaped(curve) && ratios.all(|ratio| (0.5..=2.0).contains(&ratio));
        let evidence: Vec<_> = curve.iter().map(|chance| format!("{chance:.3}")).collect();
        let evidence = format!("chances by rating: {}", evidence.join(", "));
        findings.claim(source, (author, claim), holds, evidence);
    }
    Ok(())
}

/// Whether a curve is highest at its two ends, both well above its lowest point.
fn is_u_shaped(curve: &[f64]) -> bool {
    let (Some(first), Some(last)) = (curve.first(), curve.last()) else {
        return false;
    };
    let Some(bottom) = (0..curve.len()).min_by(|&a, &b| curve[a].total_cmp(&curve[b])) else {
        return false;
    };
    first.min(*last) >= U_DEPTH * curve[bottom]
        && curve[..bottom].iter().all(|chance| chance <= first)
        && curve[bottom..].iter().all(|chance| chance <= last)
}

#[cfg(test)]
mod tests {
    use super::is_u_shaped;

    #[test]
    fn only_a_curve_that_falls_and_rises_is_a_u() {
        assert!(is_u_shaped(&[0.5, 0.2, 0.15, 0.35, 1.0]));
        for curve in [[0.1, 0.2, 0.3, 0.4], [0.3, 0.29, 0.3, 0.9], [0.3, 0.9, 0.1, 0.4]] {
            assert!(!is_u_shaped(&curve), "{curve:?}");
        }
    }
}
