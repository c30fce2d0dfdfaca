//! Correcting the regression with answers about randomly assigned items.
//!
//! The prior is the regression that the log alone gives. How far it may be wrong is not known, so the
//! answers weigh several degrees of doubt by their evidence: a small survey that agrees with the log
//! changes next to nothing, and a large one has the last word.

use crate::features::FEATURES;
use crate::link::{HABITS, INTERCEPTS, SHAPES, polynomials};
use crate::regression::Design;
use absentia_numeric::newton::{self, Component, Expansion};
use absentia_numeric::{Cancelled, packed, special::softmax};
use absentia_ratings::Control;
use nalgebra::{DMatrix, DVector};
use serde::{Deserialize, Serialize};

/// The kinds of error that the log's regression may have.
#[derive(Clone, Copy)]
enum Doubt {
    /// The shares of the levels are off.
    Shares,
    /// The features as a whole count for too much or too little.
    Confidence,
    /// Single features do.
    Features,
}

/// Multiples of each doubt's usual size, with their prior odds.
const DEGREES: [(f64, f64); 4] = [(0.25, 0.45), (1.0, 0.4), (3.0, 0.14), (20.0, 0.01)];

/// A survey of this many answers gets half the prior odds of every degree but the first. A few answers
/// that are unusual by chance would otherwise spoil a regression that was right.
const HALF_TRUSTED: f64 = 400.0;

/// The ways in which the weights may move: one column each, a standard deviation long.
fn directions(prior: &DVector<f64>) -> (DMatrix<f64>, Vec<Doubt>) {
    let (size, levels) = (prior.len(), prior.len() - INTERCEPTS);
    let (mut columns, mut doubts) = (Vec::new(), Vec::new());
    let mut add = |doubt, first: usize, values: &[f64], length: f64| {
        let mut column = DVector::zeros(size);
        column.rows_mut(first, values.len()).copy_from_slice(values);
        columns.push(column * length);
        doubts.push(doubt);
    };
    for (degree, shape) in polynomials(levels, levels - 1).iter().enumerate() {
        add(Doubt::Shares, INTERCEPTS, shape, 0.4 / (degree + 1) as f64);
    }
    for shape in 0..SHAPES {
        add(Doubt::Confidence, shape * FEATURES, &prior.as_slice()[shape * FEATURES..][..FEATURES], 0.15);
    }
    (HABITS..INTERCEPTS).for_each(|habit| add(Doubt::Confidence, habit, &[1.0], 0.15));
    for k in 0..2 * FEATURES {
        add(Doubt::Features, k, &[1.0], 0.05 / (1 + k / FEATURES) as f64);
    }
    (DMatrix::from_columns(&columns), doubts)
}

/// The posterior mean of the weights, given the survey in `design`.
pub(crate) fn correct(design: &Design<'_>, prior: &DVector<f64>, control: &Control) -> Result<DVector<f64>, Cancelled> {
    let (directions, doubts) = directions(prior);
    let expand = |steps: &DVector<f64>| {
        let Expansion { value, gradient, curvature } = design.expand(&(prior + &directions * steps));
        Expansion {
            value,
            gradient: directions.transpose() * gradient,
            curvature: directions.transpose() * curvature * &directions,
        }
    };
    let precision = |sizes: [f64; 3]| {
        let each = doubts.iter().map(|&doubt| sizes[doubt as usize].powi(-2));
        DMatrix::from_diagonal(&DVector::from_iterator(doubts.len(), each))
    };
    let trust = 1.0 / (1.0 + HALF_TRUSTED / design.levels.len() as f64);
    let trusted = |degree: &(f64, f64)| degree.1 * if *degree == DEGREES[0] { 1.0 } else { trust };
    let usual = &DEGREES[..3];
    let degrees = DEGREES.iter().flat_map(|a| usual.iter().flat_map(move |b| usual.iter().map(move |c| [a, b, c])));
    let component = |degrees: [&(f64, f64); 3]| Component {
        weight: degrees.into_iter().map(trusted).product(),
        precision: precision(degrees.map(|degree| degree.0)),
    };
    let (unmoved, components) = (DVector::zeros(doubts.len()), Vec::from_iter(degrees.map(component)));
    let steps = newton::posterior(&unmoved, &components, &precision([5.0, 1.0, 1.0]), expand, control)?.mean;
    Ok(prior + directions * steps)
}

/// How much higher than predicted each user, or each item, came out in the survey.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Shifts {
    /// Rising.
    #[serde(with = "packed")]
    indices: Vec<u32>,
    #[serde(with = "packed")]
    shifts: Vec<f32>,
}

/// The sizes that shifts may have, as standard deviations along the first polynomial.
const SHIFT_SIZES: [f64; 6] = [0.05, 0.15, 0.3, 0.5, 0.8, 1.2];

impl Shifts {
    /// Shrunken shifts from each answer's index, surprise and information. Their size is learned.
    pub fn fit(answers: impl Iterator<Item = (u32, f64, f64)>) -> Self {
        let mut totals = std::collections::BTreeMap::<u32, (f64, f64)>::new();
        for (index, surprise, information) in answers {
            let total = totals.entry(index).or_default();
            *total = (total.0 + surprise, total.1 + information);
        }
        let mut evidence = SHIFT_SIZES.map(|size| {
            let each = |(surprise, information): &(f64, f64)| {
                surprise * surprise / (information + size.powi(-2)) - (information * size * size).ln_1p()
            };
            0.5 * totals.values().map(each).sum::<f64>() - 3.0 * size
        });
        softmax(&mut evidence);
        let shift = |(surprise, information): &(f64, f64)| {
            SHIFT_SIZES
                .iter()
                .zip(evidence)
                .map(|(size, weight)| weight * surprise / (information + size.powi(-2)))
                .sum::<f64>() as f32
        };
        Self { indices: totals.keys().copied().collect(), shifts: totals.values().map(shift).collect() }
    }

    pub fn get(&self, index: Option<u32>) -> f32 {
        let at = index.and_then(|index| self.indices.binary_search(&index).ok());
        at.and_then(|at| self.shifts.get(at)).copied().unwrap_or(0.0)
    }
}
