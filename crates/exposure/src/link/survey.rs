//! Correcting the regression with answers about randomly assigned items.
//!
//! The survey bears on the intercepts through the selection estimate alone. Here it corrects the other weights,
//! with those of the log as the prior. How far they may be wrong is not known, so the answers weigh several widths
//! of prior by their evidence: a small survey that agrees with the log changes next to nothing, and a large one has
//! the last word.

use super::features::{FEATURES, NAMES};
use super::regression::{Design, single};
use super::{Examples, HABITS, INTERCEPTS, Link, SHAPES, moments};
use crate::factors::Factors;
use absentia_numeric::newton::{self, Component, Expansion};
use absentia_numeric::{Cancelled, packed, special::softmax};
use absentia_ratings::{Control, Ids, Ratings, Survey};
use nalgebra::{DMatrix, DVector};
use serde::{Deserialize, Serialize};

/// The kinds of error that the log's regression may have.
#[derive(Clone, Copy)]
enum Fault {
    /// The features as a whole count for too much or too little.
    Confidence,
    /// Single features do.
    Features,
}

/// Multiples of each fault's usual size, with their prior odds.
const WIDTHS: [(f64, f64); 3] = [(0.25, 0.45), (1.0, 0.4), (3.0, 0.15)];

/// A survey of this many answers gets half the prior odds of every width but the first. A few answers
/// that are unusual by chance would otherwise spoil a regression that was right.
const HALF_TRUSTED: f64 = 400.0;

/// The ways in which the weights may move: one column each, a standard deviation long.
fn directions(prior: &DVector<f64>) -> (DMatrix<f64>, Vec<Fault>) {
    let (mut columns, mut faults) = (Vec::new(), Vec::new());
    let mut add = |fault, first: usize, values: &[f64], length: f64| {
        let mut column = DVector::zeros(prior.len());
        column.rows_mut(first, values.len()).copy_from_slice(values);
        columns.push(column * length);
        faults.push(fault);
    };
    for shape in 0..SHAPES {
        add(Fault::Confidence, shape * FEATURES, &prior.as_slice()[shape * FEATURES..][..FEATURES], 0.15);
    }
    (HABITS..INTERCEPTS).for_each(|habit| add(Fault::Confidence, habit, &[1.0], 0.15));
    for k in 0..2 * FEATURES {
        add(Fault::Features, k, &[1.0], 0.05 / (1 + k / FEATURES) as f64);
    }
    (DMatrix::from_columns(&columns), faults)
}

/// The posterior mean of the weights, given the survey in `design`.
fn correct(design: &Design<'_>, prior: &DVector<f64>, control: &Control) -> Result<DVector<f64>, Cancelled> {
    let (directions, faults) = directions(prior);
    let expand = |steps: &DVector<f64>| {
        let Expansion { value, gradient, curvature } = design.expand(&(prior + &directions * steps));
        Expansion {
            value,
            gradient: directions.transpose() * gradient,
            curvature: directions.transpose() * curvature * &directions,
        }
    };
    let precision = |widths: [f64; 2]| {
        let each = faults.iter().map(|&fault| widths[fault as usize].powi(-2));
        DMatrix::from_diagonal(&DVector::from_iterator(faults.len(), each))
    };
    let trust = 1.0 / (1.0 + HALF_TRUSTED / design.levels.len() as f64);
    let trusted = |width: (f64, f64)| width.1 * if width == WIDTHS[0] { 1.0 } else { trust };
    let component = |a: (f64, f64), b| Component { weight: trusted(a) * trusted(b), precision: precision([a.0, b.0]) };
    let components: Vec<_> = WIDTHS.iter().flat_map(|&a| WIDTHS.map(|b| component(a, b))).collect();
    let steps =
        newton::posterior(&DVector::zeros(faults.len()), &components, &precision([1.0; 2]), &expand, control)?.mean;
    Ok(prior + directions * steps)
}

/// The corrected weights of `asked`, and the shifts of the very users and items that were asked about.
pub(crate) fn learn(
    survey: &Survey,
    log: &Ratings,
    factors: &Factors,
    link: &Link,
    asked: &DVector<f64>,
    control: &Control,
) -> Result<(DVector<f64>, [Shifts; 2]), Cancelled> {
    let (examples, ids) = examples(factors, log, survey);
    let design = Design::new(link, &examples, log.scale());
    let asked = correct(&design, asked, control)?;
    let (weights, heights) = (single(&asked), link.heights());
    let mut chances = heights.clone();
    let surprise = |(example, &level): (usize, &usize)| {
        design.probabilities(&weights, example, &mut chances);
        let (mean, variance) = moments(&chances, &heights);
        (heights[level] - mean, variance)
    };
    let surprises: Vec<_> = design.levels.iter().enumerate().map(surprise).collect();
    let shifts = |side: usize| {
        let answers = ids.iter().zip(&surprises);
        Shifts::fit(answers.filter_map(|(ids, &(surprise, information))| Some((ids[side]?, surprise, information))))
    };
    Ok((asked, [0, 1].map(shifts)))
}

/// The survey's answers as examples, with the user and item of each. A pair that is also in the log
/// is left out, since the factors have seen it.
fn examples(factors: &Factors, log: &Ratings, survey: &Survey) -> (Examples, Vec<[Option<u32>; 2]>) {
    let (mut examples, mut ids) = (Examples::default(), Vec::new());
    for answers in survey.answers().chunk_by(|a, b| a.user == b.user) {
        let user = answers[0].user;
        let rated = user.map(|user| log.by_user().row(user as usize)).unwrap_or_default();
        let person = user.map_or_else(|| factors.fold_in(log.scale(), rated), |user| factors.known_user(log, user));
        for answer in answers.iter().filter(|answer| answer.item.is_none_or(|item| rated.get(item).is_none())) {
            let profiles = [&person.profile, factors.item_profile(answer.item)];
            examples.push(person.pair(factors, answer.item), profiles, answer.value);
            ids.push([user, answer.item]);
        }
    }
    (examples, ids)
}

/// What a survey taught an earlier model, for [`Exposure::refit`](crate::Exposure::refit): how the weights of `asked`
/// differed from those of `chosen`.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct SurveyEffect {
    /// The change in the intercept of each level.
    pub intercepts: Vec<f64>,
    /// For features by name, the change in the weights that shift, spread and skew the distribution, per standard
    /// deviation of the feature. The changes of one name add up, and unknown names are passed over.
    pub slopes: Vec<(String, [f64; SHAPES])>,
    /// The change in the weights of the user's habit and of the item's.
    pub habits: [f64; 2],
    /// The shifts of the users who were asked, by id.
    pub users: Vec<(String, f32)>,
    /// The shifts of the items that were asked about.
    pub items: Vec<(String, f32)>,
}

impl SurveyEffect {
    /// What [`learn`] gives, from the weights of `chosen`.
    pub(crate) fn apply(&self, log: &Ratings, chosen: &DVector<f64>) -> (DVector<f64>, [Shifts; 2]) {
        let mut asked = chosen.clone();
        for (name, changes) in &self.slopes {
            if let Some(feature) = NAMES.iter().position(|known| known == name) {
                (0..SHAPES).for_each(|shape| asked[shape * FEATURES + feature] += changes[shape]);
            }
        }
        asked
            .iter_mut()
            .skip(HABITS)
            .zip(self.habits.iter().chain(&self.intercepts))
            .for_each(|(x, change)| *x += change);
        let shifts = |ids: &Ids, shifts: &[(String, f32)]| {
            let known = shifts.iter().filter_map(|(id, shift)| Some((ids.index(id)?, *shift)));
            let (indices, shifts) = std::collections::BTreeMap::from_iter(known).into_iter().unzip();
            Shifts { indices, shifts }
        };
        (asked, [shifts(log.users(), &self.users), shifts(log.items(), &self.items)])
    }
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
const SHIFT_SIZES: [f64; 8] = [0.05, 0.15, 0.3, 0.5, 0.8, 1.2, 2.0, 3.5];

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
