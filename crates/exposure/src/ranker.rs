//! The chance that a user picks an item and rates it highly.
//!
//! Its logarithm is linear in a few terms, up to a constant for each user. The weights are fitted by
//! asking which of a user's unrated items is the held-out one that they rated highly.

use crate::factors::{Factors, INFORMED, LIKES, PICKS, Person};
use crate::features::{LANES, Units, ln_affinity};
use absentia_numeric::newton::{self, Expansion};
use absentia_numeric::random::uniform_at;
use absentia_numeric::{Cancelled, parallel, special::softmax};
use absentia_ratings::{Control, Ratings};
use fearless_simd::{Level, dispatch, f32x16, prelude::*};
use fearless_simd_macros::simd;
use nalgebra::{DVector, SMatrix, SVector};

pub(crate) const TERMS: usize = 5;
/// What the weights are with no evidence.
const USUAL_WEIGHTS: [f64; TERMS] = [1.0, 1.0, 0.7, 0.5, 0.2];
/// The alternatives in one question, in vectors.
const VECTORS: usize = 2;
/// The most questions about one user, since every user's list matters alike.
const MOST_PER_USER: usize = 20;

/// The two affinities, the match in taste, the item's bias and its log count.
pub(crate) fn inputs(factors: &Factors, user: &Person, item: Option<u32>) -> [f32; TERMS] {
    let score = |model| user.score(factors, model, item);
    let [bias, popularity] = own_inputs(factors, item);
    [score(PICKS), score(LIKES), score(INFORMED), bias, popularity]
}

/// The [`inputs`] that are the same for every user.
pub(crate) fn own_inputs(factors: &Factors, item: Option<u32>) -> [f32; 2] {
    [factors.item_row(INFORMED, item)[0], factors.item_profile(item)[0]]
}

#[inline(always)]
fn terms<S: Simd>(inputs: [f32x16<S>; TERMS], units: &Units) -> [f32x16<S>; TERMS] {
    let [picks, likes, taste, bias, popularity] = inputs;
    [
        ln_affinity(picks * units.scales[PICKS]),
        ln_affinity(likes * units.scales[LIKES]),
        taste,
        bias,
        popularity - units.counts[1],
    ]
}

/// The log of the relative chance, from the [`inputs`].
#[inline(always)]
pub(crate) fn score<S: Simd>(inputs: [f32x16<S>; TERMS], units: &Units, weights: &[f32; TERMS]) -> f32x16<S> {
    let mut sum = f32x16::splat(inputs[0].simd, 0.0);
    for (term, &weight) in terms(inputs, units).iter().zip(weights) {
        sum = term.mul_add(weight, sum);
    }
    sum
}

/// A highly rated item, first, among items drawn by popularity.
#[derive(Debug, Clone)]
pub(crate) struct Question {
    inputs: [[f32; TERMS]; VECTORS * LANES],
    /// Minus the log of each item's chance of being drawn, which makes the draw stand for the whole
    /// catalogue; minus infinity for an item that the user has rated.
    offsets: [f32; VECTORS * LANES],
}

/// About `count` questions on the ratings of `held_out`, for factors that were fitted on `train`.
pub(crate) fn questions(
    factors: &Factors,
    train: &Ratings,
    held_out: &Ratings,
    count: usize,
    seed: u64,
) -> Vec<Question> {
    let (scale, by_item) = (train.scale(), train.by_item());
    let high = scale.high_level();
    let liked = |user: usize| {
        held_out.by_user().row(user).iter().filter(move |&(_, value)| scale.level(value) >= high).take(MOST_PER_USER)
    };
    let total: usize = (0..train.users().len()).map(|user| liked(user).count()).sum();
    // Each item is drawn in proportion to one more than its number of ratings.
    let ends: Vec<f64> = (1..=by_item.rows()).map(|item| f64::from(by_item.offsets()[item]) + item as f64).collect();
    let draw =
        |uniform: f64| ends.partition_point(|&end| end <= uniform * ends[ends.len() - 1]).min(ends.len() - 1) as u32;
    let about = |user: usize| {
        let (mut person, rated) = (None, train.by_user().row(user));
        let cell = move |item: u32| (user as u64) << 32 | u64::from(item);
        liked(user).filter(move |&(item, _)| uniform_at(seed, cell(item)) * (total as f64) < count as f64).map(
            move |(liked, _)| {
                let person = person.get_or_insert_with(|| factors.known_user(train, user as u32));
                let items: [u32; VECTORS * LANES] = std::array::from_fn(|k| {
                    if k == 0 { liked } else { draw(uniform_at(seed.wrapping_add(k as u64), cell(liked))) }
                });
                Question {
                    inputs: items.map(|item| inputs(factors, person, Some(item))),
                    offsets: items.map(|item| {
                        if rated.get(item).is_some() {
                            f32::NEG_INFINITY
                        } else {
                            -(by_item.row(item as usize).len() as f32).ln_1p()
                        }
                    }),
                }
            },
        )
    };
    parallel::map_blocks(train.users().len(), 256, |users| users.flat_map(about).collect::<Vec<_>>()).concat()
}

#[simd]
fn take_logarithms<S: Simd>(simd: S, questions: &mut [Question], units: &Units) {
    for group in questions.iter_mut().flat_map(|question| question.inputs.as_chunks_mut::<LANES>().0) {
        let terms = terms(std::array::from_fn(|k| f32x16::from_fn(simd, |lane| group[lane][k])), units);
        *group = std::array::from_fn(|lane| terms.map(|term| term[lane]));
    }
}

/// The log-likelihood of the right answers, for questions whose inputs are already terms.
fn expand(questions: &[Question], weights: &DVector<f64>) -> Expansion {
    let weights = SVector::<f64, TERMS>::from_column_slice(weights.as_slice());
    let block = |block: std::ops::Range<usize>| {
        let mut sums = Expansion::zeros(TERMS);
        for question in &questions[block] {
            let terms = question.inputs.map(|terms| SVector::from(terms.map(f64::from)));
            let mut chances: [f64; VECTORS * LANES] =
                std::array::from_fn(|k| terms[k].dot(&weights) + f64::from(question.offsets[k]));
            sums.value += chances[0] - softmax(&mut chances);
            let (mut mean, mut second) = (SVector::<f64, TERMS>::zeros(), SMatrix::<f64, TERMS, TERMS>::zeros());
            for (terms, chance) in terms.iter().zip(chances) {
                mean += terms * chance;
                second += terms * chance * terms.transpose();
            }
            sums.gradient += terms[0] - mean;
            sums.curvature += second - mean * mean.transpose();
        }
        sums
    };
    parallel::reduce_blocks(questions.len(), 256, block, Expansion::merge)
}

/// The weights of the terms.
pub(crate) fn fit(mut questions: Vec<Question>, units: &Units, control: &Control) -> Result<[f32; TERMS], Cancelled> {
    dispatch!(Level::new(), simd => take_logarithms(simd, &mut questions, units));
    let (centre, precisions) = (DVector::from_row_slice(&USUAL_WEIGHTS), DVector::from_element(TERMS, 4.0));
    let weights = newton::mode(
        &centre,
        &centre,
        &nalgebra::DMatrix::from_diagonal(&precisions),
        |weights| expand(&questions, weights),
        control,
    )?;
    Ok(std::array::from_fn(|k| weights[k] as f32))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn derivatives_equal_finite_differences() {
        let question = |seed| Question {
            inputs: std::array::from_fn(|item| {
                std::array::from_fn(|k| 3.0 * uniform_at(seed, (item * TERMS + k) as u64) as f32)
            }),
            offsets: std::array::from_fn(|item| if item == 5 { f32::NEG_INFINITY } else { item as f32 / 9.0 }),
        };
        let questions: Vec<_> = (0..9).map(question).collect();
        newton::check_derivatives(&DVector::from_row_slice(&USUAL_WEIGHTS), 1e-2, 1e-2, |weights| {
            expand(&questions, weights)
        });
    }
}
