//! Fits a logistic regression by Newton's method, with sums that are the same at any thread count.

use absentia_numeric::nalgebra::{DMatrix, DVector};
use absentia_numeric::newton::{self, Expansion};
use absentia_numeric::random::uniform_at;
use absentia_numeric::special::{logistic, softplus};
use absentia_numeric::{Cancelled, Control, parallel};

fn main() -> Result<(), Cancelled> {
    let truth = DVector::from_row_slice(&[-1.0, 2.0, 0.5]);
    let example = |at| {
        let x = DVector::from_row_slice(&[1.0, uniform_at(1, at) - 0.5, 4.0 * uniform_at(2, at) - 2.0]);
        (f64::from(uniform_at(3, at) < logistic(truth.dot(&x))), x)
    };
    let examples: Vec<_> = (0..20_000).map(example).collect();

    let likelihood = |weights: &DVector<f64>| {
        let block = |block: std::ops::Range<usize>| {
            let mut sums = Expansion::zeros(3);
            for (outcome, x) in &examples[block] {
                let (score, chance) = (weights.dot(x), logistic(weights.dot(x)));
                sums.value += outcome * score - softplus(score);
                sums.gradient.axpy(outcome - chance, x, 1.0);
                sums.curvature.ger(chance * (1.0 - chance), x, x, 1.0);
            }
            sums
        };
        parallel::reduce_blocks(examples.len(), 1024, block, Expansion::merge)
    };
    let zero = DVector::zeros(3);
    let found = newton::mode(&zero, &zero, &DMatrix::identity(3, 3), likelihood, &Control::default())?;
    println!("found {:.2?} for {:?}", found.as_slice(), truth.as_slice());
    Ok(())
}
