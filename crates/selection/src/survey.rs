//! Updating the estimate from the log with a survey.
//!
//! An answer has level v with a probability proportional to P(v | rated) exp(−σ_v). The prior on σ is centred
//! on the estimate from the log. It is a mixture of widths, because the assumption behind that estimate may
//! hold well or not at all: a few answers that agree with the log barely move it, and many that disagree
//! replace it.

use crate::Error;
use crate::curve::Curve;
use crate::frame::Frame;
use crate::outcome::{NODES, Outcome, add, multinomial};
use absentia_numeric::newton::{self, Component, Expansion, Posterior};
use absentia_numeric::{Cancelled, packed};
use absentia_ratings::{Answer, Control, Ratings, Survey};
use nalgebra::{DMatrix, DVector};
use serde::{Deserialize, Serialize};

/// The prior probability of each width, and the further error in the slope t that it allows.
const WIDTHS: [(f64, f64); 4] = [(0.5, 0.1), (0.3, 0.4), (0.16, 1.0), (0.04, 3.0)];
/// Stands for a user or an item that the log lacks.
const ABSENT: u32 = u32::MAX;

/// A survey's answers about pairs that are not in the log, by the log's indices.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Answers {
    #[serde(with = "packed")]
    users: Vec<u32>,
    #[serde(with = "packed")]
    items: Vec<u32>,
    #[serde(with = "packed")]
    values: Vec<f32>,
    /// The id of each item that is [`ABSENT`], in order, which a list of eligible pairs may name.
    #[serde(default)]
    other_items: Vec<String>,
}

impl Answers {
    /// The `log` on the scale that it shares with the `survey`, and the answers of that.
    pub fn matched(log: &Ratings, survey: Option<&Ratings>) -> Result<(Ratings, Self), Error> {
        let ((log, matched), mut answers) = (Survey::matched(log, survey)?, Self::default());
        let named = survey.into_iter().flat_map(Ratings::triples);
        for (answer, (_, id, _)) in matched.iter().flat_map(Survey::answers).zip(named) {
            let rating =
                answer.user.zip(answer.item).and_then(|(user, item)| log.by_user().row(user as usize).get(item));
            if rating.is_none() {
                answers.users.push(answer.user.unwrap_or(ABSENT));
                answers.items.push(answer.item.unwrap_or(ABSENT));
                answers.values.push(answer.value);
                answers.other_items.extend(answer.item.is_none().then(|| id.to_owned()));
            }
        }
        Ok((log, answers))
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = Answer> + Clone {
        let known = |index: u32| (index != ABSENT).then_some(index);
        let cells = self.users.iter().zip(&self.items).zip(&self.values);
        cells.map(move |((&user, &item), &value)| Answer { user: known(user), item: known(item), value })
    }

    /// The answers, with the items that only the list of the `frame` has under their numbers there.
    pub fn within<'a>(&'a self, frame: &'a Frame) -> impl Iterator<Item = Answer> {
        let mut others = self.other_items.iter();
        self.iter()
            .map(move |answer| Answer { item: answer.item.or_else(|| frame.items().index(others.next()?)), ..answer })
    }

    pub fn len(&self) -> usize {
        self.iter().len()
    }

    /// Whether every index exists in `log`.
    pub fn are_of(&self, log: &Ratings) -> bool {
        let inside = |index: Option<u32>, len: usize| index.is_none_or(|index| (index as usize) < len);
        self.iter().all(|answer| inside(answer.user, log.users().len()) && inside(answer.item, log.items().len()))
    }

    /// The posterior of σ, averaged over the widths of the prior by their evidence.
    pub fn update(
        &self,
        frame: &Frame,
        outcome: &Outcome,
        curve: &Curve,
        control: &Control,
    ) -> Result<Posterior, Cancelled> {
        let component = |(weight, width)| {
            Some(Component { weight, precision: belief(curve, &frame.heights, width).covariance.cholesky()?.inverse() })
        };
        let components: Vec<Component> = WIDTHS.into_iter().filter_map(component).collect();
        let prior = belief(curve, &frame.heights, 0.0);
        let Some(broadest) = components.last().filter(|_| self.len() > 0) else {
            return Ok(prior);
        };
        newton::posterior(&prior.mean, &components, &broadest.precision, &self.likelihood(frame, outcome), control)
    }

    /// The log-likelihood of the answers as a function of σ.
    fn likelihood(&self, frame: &Frame, outcome: &Outcome) -> impl Fn(&DVector<f64>) -> Expansion + use<> {
        let levels = frame.heights.len();
        let mut counts = vec![[0.0; NODES]; levels];
        for Answer { user, item, value } in self.iter() {
            add(&mut counts[frame.log.scale().level(value)], outcome.mean([user, item]), 1.0);
        }
        let at = |node: usize| {
            let scores = DVector::from_fn(levels, |level, _| outcome.rated[node][level].ln());
            (scores, DVector::from_fn(levels, |level, _| counts[level][node]))
        };
        let nodes: Vec<_> = (0..NODES).map(at).filter(|(_, counts)| counts.sum() > 0.0).collect();
        move |log_odds| {
            let each = nodes.iter().map(|(scores, counts)| multinomial(scores - log_odds, counts));
            let sum = each.fold(Expansion::zeros(levels), Expansion::merge);
            Expansion { gradient: -sum.gradient, ..sum }
        }
    }
}

/// The curve's normal belief about the log-odds σ of the levels. A `width` adds to its error along the curve,
/// and lets single levels leave it.
fn belief(curve: &Curve, heights: &[f64], width: f64) -> Posterior {
    let basis = DMatrix::from_fn(heights.len(), 2, |level, k| heights[level].powi(k as i32 + 1));
    let further = [1.0, 0.7].map(|share: f64| (share * width).powi(2));
    let error = DMatrix::from_fn(2, 2, |j, k| curve.error[(j, k)] + if j == k { further[k] } else { 0.0 });
    let alone = DMatrix::identity(heights.len(), heights.len()) * (0.35 * width).powi(2);
    let mean = &basis * DVector::from_row_slice(curve.coefficients.as_slice());
    Posterior { mean, covariance: &basis * error * basis.transpose() + alone }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn derivatives_equal_finite_differences() {
        let log = [("a", "x", 1.0), ("a", "y", 3.0), ("b", "x", 2.0), ("c", "y", 3.0)];
        let asked = [("b", "y", 1.0), ("c", "x", 2.0), ("c", "new", 1.0)];
        let [log, asked] = [&log[..], &asked[..]].map(|rows| Ratings::from_triples(rows.iter().copied()).unwrap());
        let (log, answers) = Answers::matched(&log, Some(&asked)).unwrap();
        let frame = Frame::new(&log, None).unwrap();
        let outcome = Outcome::fit(&frame, &Control::default()).unwrap();
        let likelihood = answers.likelihood(&frame, &outcome);
        newton::check_derivatives(&DVector::from_row_slice(&[0.3, -0.2, 0.9]), 1e-4, 1e-6, likelihood);
    }
}
