//! The vectorised solver against normal equations that visit every cell in double precision.

use crate::simulated;
use absentia_als::{Als, AlsSettings, Axis, Problem, Schedule, Unrated};
use absentia_als::{Control, Ratings};
use absentia_numeric::{cholesky, random::uniform_at};
use proptest::prelude::*;

/// The weight and target of every item for one user.
fn cells(log: &Ratings, weights: &[f32], unrated: Unrated, user: usize) -> Vec<(f64, f64)> {
    let mut cells = vec![(unrated.weight, unrated.value); log.items().len()];
    for ((item, value), &weight) in log.by_user().row(user).iter().zip(&weights[log.by_user().span(user)]) {
        cells[item as usize] = (weight.into(), f64::from(value) - 3.0);
    }
    cells
}

/// An item's regressors, and its bias.
fn regressors(als: &Als, item: usize) -> (Vec<f64>, f64) {
    let mut x: Vec<f64> = als.factors(Axis::Items).row(item).iter().map(|&x| x.into()).collect();
    let bias = if als.is_biased() { std::mem::replace(&mut x[0], 1.0) } else { 0.0 };
    (x, bias)
}

fn plain_solution(als: &Als, cells: &[(f64, f64)]) -> Vec<f64> {
    let penalties = als.penalties(Axis::Users);
    let width = penalties.len();
    let (mut matrix, mut right) = (vec![0.0; width * width], vec![0.0; width]);
    for (item, &(weight, target)) in cells.iter().enumerate() {
        let (x, bias) = regressors(als, item);
        for i in 0..width {
            right[i] += weight * (target - bias) * x[i];
            (0..width).for_each(|j| matrix[i * width + j] += weight * x[i] * x[j]);
        }
    }
    (0..width).for_each(|k| matrix[k * width + k] += f64::from(penalties[k]));
    assert!(cholesky::factor(&mut matrix, width));
    cholesky::solve(&matrix, &mut right);
    right
}

fn plain_error(als: &Als, user: usize, cells: &[(f64, f64)]) -> f64 {
    let row = als.factors(Axis::Users).row(user);
    let square = |(item, &(weight, target)): (usize, &(f64, f64))| {
        let (x, bias) = regressors(als, item);
        weight * (target - bias - x.iter().zip(row).map(|(x, &p)| x * f64::from(p)).sum::<f64>()).powi(2)
    };
    cells.iter().enumerate().map(square).sum()
}

fn plain_charge(als: &Als, axis: Axis) -> f64 {
    let table = als.factors(axis);
    let entries = (0..table.shape().0).flat_map(|row| table.row(row).iter().zip(als.penalties(axis)));
    entries.map(|(&x, &penalty)| f64::from(penalty * x * x)).sum()
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(48))]

    #[test]
    fn solutions_and_objective_equal_the_plain_ones_and_never_rise(
        (users, items) in (1..40u64, 1..200u64),
        density in 0.02..0.9f64,
        rank in 1..40usize,
        biased: bool,
        penalty in 0.5..6.0f64,
        (weight, value) in (prop_oneof![Just(0.0), 0.01..1.5f64], -2.0..1.0f64),
        seed: u64,
    ) {
        let log = simulated(users, items, density, 3).filter(|_, rating| rating.user != 2);
        let weights: Vec<f32> = (0..log.len()).map(|at| 2.0 * uniform_at(seed, at as u64) as f32).collect();
        let unrated = Unrated { weight, value };
        let settings = AlsSettings::default().with_rank(rank).with_biased(biased).with_penalty(penalty).with_bias_penalties([2.0, 3.0]).with_unrated(unrated).with_seed(seed);
        let problem = Problem {
            log: &log,
            targets: &|_, _, ratings, out| out.iter_mut().zip(ratings.values).for_each(|(out, value)| *out = value - 3.0),
            weights: Some(&weights),
            features: None,
        };
        let mut als = Als::new(&log, &settings).unwrap();
        let trace = als.fit(&problem, Schedule { stage: "", sweeps: 5, tol: 0.0, keep_axes: false }, &Control::default()).unwrap();

        let mut objective = plain_charge(&als, Axis::Users) + plain_charge(&als, Axis::Items);
        for user in 0..log.users().len() {
            let cells = cells(&log, &weights, unrated, user);
            for (&fast, plain) in als.factors(Axis::Users).row(user).iter().zip(plain_solution(&als, &cells)) {
                prop_assert!((f64::from(fast) - plain).abs() < 1e-3, "{fast} against {plain}");
            }
            objective += plain_error(&als, user, &cells);
        }
        let rated: f64 = weights.iter().map(|&w| f64::from(w)).sum();
        let unrated_cells = (log.users().len() * log.items().len() - log.len()) as f64;
        let observations = (log.len() as f64 * (1.0 + weight * unrated_cells / rated)).max(1.0);
        prop_assert!((trace.objective[4] - objective / observations).abs() < 1e-3 * (1.0 + trace.objective[4]));
        prop_assert!(trace.objective.is_sorted_by(|before, after| *after <= before + 1e-4), "{trace:?}");
    }
}
