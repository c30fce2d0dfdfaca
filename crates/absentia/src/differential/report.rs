//! The page that one sends to a collaborator.

use super::figures::{Figures, TOP};
use super::prose::finding;
use super::table::{Sample, note};
use super::{Changes, Contrast, DISCOVERY_RATE, ranked, title};
use crate::Results;
use crate::words::{count, digits};
use absentia_report::{Report, Table};
use std::collections::BTreeMap;

impl Changes {
    /// One self-contained HTML page about the table called `name`, which was tested by `command`.
    pub fn report(&self, name: &str, command: &str) -> String {
        let figures = Figures::new(self);
        let warnings = self.warnings().into_iter().map(|warning| format!("Warning: {warning}"));
        let mut report = Report::new(format!("Changes in {name}"))
            .verdict(self.findings().into_iter().chain(warnings))
            .list(self.details());
        for contrast in &self.comparison.contrasts {
            let sentences = self.has_many_contrasts().then(|| finding(contrast)).into_iter().chain(untested(contrast));
            report = sentences.fold(report.heading(title(contrast)), Report::paragraph);
            if contrast.estimates().next().is_some() {
                report = report
                    .figure(&figures.volcano(contrast))
                    .figure(&Figures::p_values(contrast))
                    .subheading("Top features")
                    .paragraph(format!("The lowest q-values. Those of {DISCOVERY_RATE} or less are discoveries."))
                    .table(&self.top_table(contrast))
                    .figure(&figures.top_features(contrast));
            }
        }
        let of_samples = [figures.components(), figures.distributions(), vec![figures.weights()]].concat();
        let shortened = (figures.names != self.samples).then(|| {
            format!("Names are shown without the words that all share: {} is {}.", figures.names[0], self.samples[0])
        });
        let report = shortened.into_iter().fold(report.heading("Samples"), Report::paragraph);
        (of_samples.iter().fold(report, Report::figure))
            .table(&Results::of(self.sample_lines(&figures.names).map(Sample::cells)).for_report())
            .heading("Methods")
            .paragraph(format!("Made by Absentia {}:", env!("CARGO_PKG_VERSION")))
            .code(command)
            .paragraph(self.methods())
            .to_html()
    }

    fn top_table(&self, contrast: &Contrast) -> Table {
        let small = |value: f64| if value < 0.001 { format!("{value:.1e}") } else { digits(value, 2) };
        let seen = format!("seen in {} / {}", contrast.b, contrast.a);
        let mut header = vec!["id", "effect (95% interval)", "p", "q", &seen, "note"];
        header.splice(1..1, self.genes.as_ref().map(|_| "gene"));
        Table::new(header).rows(ranked(contrast).into_iter().take(TOP).map(|(row, own)| {
            let outcome = &contrast.features[row];
            let mut cells = vec![first_of(&self.ids[row])];
            cells.extend(self.genes.as_ref().map(|genes| first_of(&genes[row])));
            cells.extend([
                format!("{:+.2} ({:+.2} to {:+.2})", own.effect, own.low, own.high),
                small(own.p),
                small(own.q),
                format!("{} / {}", outcome.observed_b, outcome.observed_a),
                note(contrast, outcome),
            ]);
            cells
        }))
    }
}

/// The first name of a list such as a protein group's, which can run to hundreds.
fn first_of(names: &str) -> String {
    names.split_once(';').map_or_else(|| names.into(), |(first, _)| format!("{first};…"))
}

/// A sentence on the features without a test, if there are any.
fn untested(contrast: &Contrast) -> Option<String> {
    let mut reasons = BTreeMap::new();
    for reason in contrast.features.iter().filter_map(|outcome| outcome.estimate.err()) {
        *reasons.entry(reason.to_string()).or_insert(0) += 1;
    }
    let parts: Vec<String> = reasons.iter().map(|(reason, number)| format!("{number} {reason}")).collect();
    let total = count(reasons.values().sum(), "feature");
    (!parts.is_empty()).then(|| format!("{total} could not be tested: {}.", parts.join(", ")))
}
