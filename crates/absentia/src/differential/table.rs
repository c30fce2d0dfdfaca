//! The tests as a table and as JSON.

use super::{AnyDifference, Changes, Contrast, Estimate, Outcome, level_of, title};
use crate::{Cell, Results};
use serde::{Serialize, Serializer};

/// The mark of an absence, or the reason why there is no test.
pub(super) fn note(contrast: &Contrast, outcome: &Outcome) -> String {
    match outcome.estimate {
        Ok(Estimate { absent: false, .. }) => String::new(),
        Ok(_) => format!("absent from {}", if outcome.observed_a == 0 { &contrast.a } else { &contrast.b }),
        Err(reason) => reason.to_string(),
    }
}

/// One feature in one contrast.
#[derive(Serialize)]
struct Line<'a> {
    id: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    gene: Option<&'a str>,
    contrast: String,
    estimate: Option<Estimate>,
    observed_a: usize,
    observed_b: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    any_difference: Option<Option<AnyDifference>>,
    note: String,
}

impl Line<'_> {
    fn cells(self) -> Vec<(&'static str, Cell)> {
        let figure = |pick: fn(Estimate) -> f64| Cell::Number(self.estimate.map(pick));
        let mut cells = Vec::with_capacity(14);
        cells.push(("id", self.id.into()));
        cells.extend(self.gene.map(|gene| ("gene", gene.into())));
        cells.extend([
            ("contrast", Cell::Text(self.contrast)),
            ("effect", figure(|own| own.effect)),
            ("se", figure(|own| own.se)),
            ("low", figure(|own| own.low)),
            ("high", figure(|own| own.high)),
            ("p", figure(|own| own.p)),
            ("q", figure(|own| own.q)),
            ("observed_a", Cell::Count(self.observed_a)),
            ("observed_b", Cell::Count(self.observed_b)),
        ]);
        if let Some(any) = self.any_difference {
            cells
                .extend([("p_any", Cell::Number(any.map(|any| any.p))), ("q_any", Cell::Number(any.map(|any| any.q)))]);
        }
        cells.push(("note", Cell::Text(self.note)));
        cells
    }
}

#[derive(Serialize)]
pub(super) struct Sample<'a> {
    sample: &'a str,
    group: &'a str,
    batch: Option<&'a str>,
    observed: usize,
    offset: Option<f64>,
    weight: f64,
}

impl Sample<'_> {
    pub fn cells(self) -> Vec<(&'static str, Cell)> {
        let mut cells = vec![("sample", self.sample.into()), ("group", self.group.into())];
        cells.extend(self.batch.map(|batch| ("batch", batch.into())));
        cells.push(("observed", Cell::Count(self.observed)));
        cells.extend(self.offset.map(|offset| ("offset", Cell::Text(format!("{offset:.2}")))));
        cells.push(("weight", Cell::Text(format!("{:.2}", self.weight))));
        cells
    }
}

impl Changes {
    /// A row for each feature in each contrast, in the table's order.
    pub fn results(&self) -> Results {
        Results::of(self.lines().map(Line::cells))
    }

    fn lines(&self) -> impl Iterator<Item = Line<'_>> {
        self.comparison.contrasts.iter().flat_map(move |contrast| {
            let title = title(contrast);
            contrast.features.iter().enumerate().map(move |(row, outcome)| Line {
                id: &self.ids[row],
                gene: self.genes.as_ref().map(|genes| genes[row].as_str()),
                contrast: title.clone(),
                estimate: outcome.estimate.ok(),
                observed_a: outcome.observed_a,
                observed_b: outcome.observed_b,
                any_difference: self.comparison.any_difference.as_ref().map(|all| all[row]),
                note: note(contrast, outcome),
            })
        })
    }

    pub(super) fn sample_lines<'a>(&'a self, names: &'a [String]) -> impl Iterator<Item = Sample<'a>> {
        self.comparison.table.observed_counts().1.into_iter().enumerate().map(|(at, observed)| Sample {
            sample: &names[at],
            group: self.group_of(at),
            batch: level_of(self.batches(), at),
            observed,
            offset: self.comparison.offsets.as_ref().map(|offsets| offsets[at]),
            weight: self.comparison.weights[at],
        })
    }
}

impl Serialize for Changes {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct All<'a> {
            scale: String,
            hidden_factors: usize,
            prior_df: f64,
            samples: Vec<Sample<'a>>,
            features: Vec<Line<'a>>,
        }
        let (hidden_factors, prior_df) = (self.comparison.factors, self.comparison.prior_df);
        let (samples, features) = (self.sample_lines(&self.samples).collect(), self.lines().collect());
        All { scale: self.scale.to_string(), hidden_factors, prior_df, samples, features }.serialize(serializer)
    }
}
