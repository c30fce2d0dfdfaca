//! From a table and its design to the tests of all its features.

use crate::checks::{check, check_size};
use crate::fdr::{Evidence, q_values};
use crate::model_matrix::ModelMatrix;
use crate::settings::Pair;
use crate::study::{Study, Tests};
use crate::{AnyDifference, Comparison, Contrast, Control, Design, Error, Matrix, Normalise, Outcome, Settings};
use crate::{Factor, MatrixError, batches, samples};

impl Comparison {
    /// Tests each feature of `table`, which is on the log scale, between the groups of `design`.
    ///
    /// Nothing is random, and the result does not depend on the number of threads. A sample without any
    /// value plays no part.
    pub fn fit(table: &Matrix, design: &Design, settings: &Settings, control: &Control) -> Result<Self, Error> {
        check_size(table, design)?;
        let group = design.group().ok_or(Error::NoGroups)?;
        let pairs = settings.pairs(group)?;
        let samples = samples_with_values(table, group)?;
        let mut design = design.select(&samples);
        check(&design)?;
        let all: Vec<_> = (0..table.rows()).map(Some).collect();
        let mut table = table.select(&all, &Vec::from_iter(samples.iter().copied().map(Some)))?;
        let found_batches = batches::account_for(&mut table, &mut design);

        control.step("weighing the samples", 0, 2)?;
        let mut x = ModelMatrix::new(&design);
        let offsets = samples::learn(&table, &mut x).filter(|_| settings.normalise == Normalise::Auto);
        if let Some(offsets) = &offsets {
            for row in table.values_mut().chunks_exact_mut(offsets.len()) {
                // A gap keeps its bits, which may mark it as unmeasured.
                row.iter_mut().zip(offsets).for_each(|(x, offset)| *x = if x.is_nan() { *x } else { *x - offset });
            }
        }

        control.step("testing", 1, 2)?;
        let inflation = if offsets.is_some() { samples::variance_inflation(&table) } else { 1.0 };
        let (tests, prior_df) =
            Study { table: &table, batches: design.batch(), x: &x, control }.test(&pairs, inflation)?;

        let contrast = |(at, pair): (usize, &Pair)| Contrast {
            b: group.levels()[pair.b].clone(),
            a: group.levels()[pair.a].clone(),
            features: with_q_values(tests.iter().map(|tests| tests.outcomes[at]).collect()),
        };
        Ok(Self {
            contrasts: pairs.iter().enumerate().map(contrast).collect(),
            any_difference: (x.groups > 2).then(|| any_difference(&tests)),
            samples,
            table,
            offsets,
            factors: x.width() - x.fixed,
            weights: x.weights,
            prior_df,
            found_batches,
        })
    }
}

/// The positions of the samples that have a value.
fn samples_with_values(table: &Matrix, group: &Factor) -> Result<Vec<usize>, Error> {
    let counts = table.observed_counts().1;
    let samples: Vec<usize> = (0..counts.len()).filter(|&sample| counts[sample] > 0).collect();
    match group.members().iter().position(|members| members.iter().all(|&sample| counts[sample] == 0)) {
        _ if samples.is_empty() => Err(MatrixError::Empty.into()),
        Some(code) => Err(Error::EmptyGroup(group.levels()[code].clone())),
        None => Ok(samples),
    }
}

fn with_q_values(mut outcomes: Vec<Outcome>) -> Vec<Outcome> {
    let tested: Vec<_> = outcomes.iter_mut().filter_map(|outcome| outcome.estimate.as_mut().ok()).collect();
    let q = q_values(&Vec::from_iter(tested.iter().map(|own| Evidence {
        p: own.p,
        effect: own.effect,
        absent: own.absent,
    })));
    tested.into_iter().zip(q).for_each(|(estimate, q)| estimate.q = q);
    outcomes
}

fn any_difference(tests: &[Tests]) -> Vec<Option<AnyDifference>> {
    let evidence = |tests: &Tests| Some(Evidence { p: tests.any_difference?, effect: 0.0, absent: false });
    let mut q = q_values(&Vec::from_iter(tests.iter().filter_map(evidence))).into_iter();
    tests.iter().map(|tests| Some(AnyDifference { p: tests.any_difference?, q: q.next()? })).collect()
}
