//! The tests in words: what was found, how, and what needs attention.

use super::{Changes, Contrast, DISCOVERY_RATE, Estimate, Normalise, title};
use crate::words::{count, digits, some_of};
use absentia_differential::{FEWEST_FEATURES, is_control};
use absentia_io::words::thousands;

/// A sample with less than this weight is named.
const LOW_WEIGHT: f64 = 0.5;

/// `a, b and c`.
fn listed(terms: &[String]) -> String {
    match terms {
        [others @ .., last] if !others.is_empty() => format!("{} and {last}", others.join(", ")),
        _ => terms.concat(),
    }
}

fn rate() -> String {
    format!("{}%", 100.0 * DISCOVERY_RATE)
}

pub(super) fn finding(contrast: &Contrast) -> String {
    let Contrast { a, b, .. } = contrast;
    let (tested, rate) = (count(contrast.estimates().count(), "tested feature"), rate());
    let found = |keep: fn(&Estimate) -> bool| contrast.discoveries(DISCOVERY_RATE).filter(|own| keep(own.1)).count();
    let (higher, lower) = (found(|own| own.effect > 0.0), found(|own| own.effect < 0.0));
    if higher + lower == 0 {
        return format!("None of {tested} differs between {b} and {a} at a false discovery rate of {rate}.");
    }
    let absent = match found(|own| own.absent) {
        0 => String::new(),
        absent => format!(", including {} seen in only one of the two", thousands(absent)),
    };
    let (all, verb) = (thousands(higher + lower), if higher + lower == 1 { "differs" } else { "differ" });
    format!(
        "{all} of {tested} {verb} between {b} and {a} at a false discovery rate of {rate}: {} higher and {} lower in {b}{absent}.",
        thousands(higher),
        thousands(lower)
    )
}

impl Changes {
    /// What was done and found, in a few lines. Those that need a decision start with `Warning: `.
    pub fn summary(&self) -> Vec<String> {
        let warnings = self.warnings().into_iter().map(|warning| format!("Warning: {warning}"));
        self.details().into_iter().chain(self.findings()).chain(warnings).collect()
    }

    /// A sentence for each contrast, or one for them all if they are many, and one for any difference.
    pub(super) fn findings(&self) -> Vec<String> {
        let any = self.comparison.any_difference.as_ref().map(|all| {
            let found = all.iter().flatten().filter(|any| any.q <= DISCOVERY_RATE).count();
            format!("The test of any difference among all the groups finds {}.", count(found, "feature"))
        });
        let contrasts = self.comparison.contrasts.iter();
        if !self.has_many_contrasts() {
            return contrasts.map(finding).chain(any).collect();
        }
        let counts =
            contrasts.map(|own| format!("{} in {}", thousands(own.discoveries(DISCOVERY_RATE).count()), title(own)));
        let all = format!(
            "Features that differ at a false discovery rate of {}: {}.",
            rate(),
            listed(&Vec::from_iter(counts))
        );
        [all].into_iter().chain(any).collect()
    }

    pub(super) fn has_many_contrasts(&self) -> bool {
        self.comparison.contrasts.len() > 3
    }

    pub(super) fn details(&self) -> Vec<String> {
        let sizes = self.design.group().into_iter().flat_map(|group| group.levels().iter().zip(group.members()));
        let groups = some_of(sizes.map(|(level, members)| format!("{level} ({})", members.len())));
        let scale =
            if self.scale.is_log() { format!("transformed to {}", self.scale) } else { "taken as given".into() };
        let normalised = match &self.comparison.offsets {
            Some(offsets) => {
                let largest = offsets.iter().fold(0.0, |largest, offset| offset.abs().max(largest));
                format!("normalised by shifts of up to {largest:.2}")
            }
            None => "not normalised".into(),
        };
        let adjusted = match &self.adjustments()[..] {
            [] => String::new(),
            terms => format!(" Adjusted for {}.", listed(terms)),
        };
        let noisy = self.samples.iter().zip(&self.comparison.weights).filter(|(_, weight)| **weight < LOW_WEIGHT);
        let noisy = some_of(noisy.map(|(sample, &weight)| format!("{sample} (weight {})", digits(weight, 2))));
        let mut lines = vec![format!("Groups: {groups}. Values {scale}, and {normalised}.{adjusted}")];
        let is_unsaid = self.settings.reference.is_none() && self.settings.contrasts.is_empty();
        let reference = self.comparison.contrasts.first().map(|own| &own.a).filter(|a| is_unsaid && !is_control(a));
        lines.extend(
            reference.map(|a| format!("No group is named as a control, so the first in order, {a}, is the reference.")),
        );
        lines.extend((!noisy.is_empty()).then(|| format!("Noisy samples count for less: {noisy}.")));
        lines
    }

    /// The terms of the model besides the groups.
    fn adjustments(&self) -> Vec<String> {
        let batches = self.batches().map(|batches| match self.design.batch() {
            Some(_) => format!("{} ({})", batches.name(), count(batches.levels().len(), "level")),
            None => format!("{} batches that the gaps reveal", batches.levels().len()),
        });
        let covariates = self.design.covariates().iter().map(|covariate| covariate.name.clone());
        let factors = (self.comparison.factors > 0).then(|| count(self.comparison.factors, "hidden factor"));
        batches.into_iter().chain(covariates).chain(factors).collect()
    }

    pub(super) fn warnings(&self) -> Vec<String> {
        let empty = (!self.empty_samples.is_empty()).then(|| {
            format!("samples without any value are left out: {}.", some_of(self.empty_samples.iter().cloned()))
        });
        let few = (self.settings.normalise == Normalise::Auto && self.comparison.offsets.is_none()).then(|| {
            format!("with fewer than {FEWEST_FEATURES} features, the samples cannot be normalised or weighted.")
        });
        let confounded = self.comparison.found_batches.as_ref().filter(|_| self.batches().is_none()).map(|found| {
            format!(
                "the gaps reveal {} batches that cannot be told apart from the design, so a change may be a batch's effect.",
                found.batches.levels().len()
            )
        });
        [empty, few, confounded].into_iter().flatten().collect()
    }

    /// A paragraph for the methods section of a paper.
    pub(super) fn methods(&self) -> String {
        let mut sentences = vec![format!("Groups were compared with Absentia {}.", env!("CARGO_PKG_VERSION"))];
        sentences.extend(self.scale.is_log().then(|| format!("Values were transformed to {}.", self.scale)));
        sentences.push(match self.comparison.offsets {
            Some(_) => "Each sample was shifted so that the features that appeared unchanged lined up.".into(),
            None => "The samples were not normalised.".into(),
        });
        let terms = listed(&[vec!["group".to_owned()], self.adjustments()].concat());
        let weighted = self.comparison.weights.iter().any(|&weight| weight != 1.0);
        let weights = if weighted { ", with each sample weighted by its estimated precision" } else { "" };
        sentences.push(format!("Each feature was fitted by a linear model of {terms}{weights}."));
        if self.comparison.factors > 0 {
            sentences.push("The hidden factors were principal components of the residuals.".into());
        }
        sentences.push(format!(
            "Variances were moderated by empirical Bayes (Smyth 2004), with {} prior degrees of freedom.",
            digits(self.comparison.prior_df, 2)
        ));
        if self.comparison.table.missing() > 0 {
            sentences.push(
                "Missing values were not imputed: they entered the likelihood through a probit model of detection. \
                 A feature without any value in one group was tested by the chance of that absence under this model."
                    .into(),
            );
        }
        sentences.push(
            "False discovery rates were estimated within each contrast by the Benjamini–Hochberg procedure, \
             weighted by the learned shares of rises, falls and absences."
                .into(),
        );
        sentences.join(" ")
    }
}
