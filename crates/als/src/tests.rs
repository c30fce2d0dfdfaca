//! The default, variational sweep against a plain double-precision one that visits every cell.

use crate::{Als, AlsSettings, Axis, Control, Problem, Ratings, Row, Schedule, Table, Unrated, dot};
use absentia_numeric::random::uniform_at;
use nalgebra::{DMatrix, DVector};
use proptest::prelude::*;

/// The posterior of one side, with a row for each user or item, and its λ.
struct Side {
    means: DMatrix<f64>,
    variances: DMatrix<f64>,
    penalties: DVector<f64>,
}

fn dense(table: &Table) -> DMatrix<f64> {
    DMatrix::from_fn(table.shape().0, table.shape().1, |row, k| table.row(row)[k].into())
}

impl Side {
    fn of(als: &Als, axis: Axis) -> Self {
        let side = &als.sides[axis as usize];
        let penalties = DVector::from_iterator(side.penalties.len(), side.penalties.iter().map(|&x| x.into()));
        Self { means: dense(&side.factors), variances: dense(side.variances.as_ref().unwrap()), penalties }
    }

    /// A row as the other side sees it: its regressors, their variances, and its bias with its variance.
    fn regressors(&self, row: usize, biased: bool) -> (DVector<f64>, DVector<f64>, [f64; 2]) {
        let (mut x, mut variances) = (self.means.row(row).transpose(), self.variances.row(row).transpose());
        let bias = match biased {
            true => [std::mem::replace(&mut x[0], 1.0), std::mem::replace(&mut variances[0], 0.0)],
            false => [0.0; 2],
        };
        (x, variances, bias)
    }

    /// Learns λ, then solves each row from its `cell`s' weights and targets.
    fn update(&mut self, other: &Self, biased: bool, noise: f64, cell: impl Fn(usize, usize) -> (f64, f64)) {
        let rows = self.means.nrows();
        for k in 0..self.penalties.len() {
            let scatter = self.means.column(k).norm_squared() + self.variances.column(k).sum();
            self.penalties[k] = noise * (rows + 1) as f64 / (scatter + if biased && k == 0 { 0.15 } else { 1e-3 });
        }
        for row in 0..rows {
            let (mut matrix, mut right) = (DMatrix::from_diagonal(&self.penalties), 0.0 * &self.penalties);
            for across in 0..other.means.nrows() {
                let ((weight, target), (x, variances, [bias, _])) =
                    (cell(row, across), other.regressors(across, biased));
                matrix += (&x * x.transpose() + DMatrix::from_diagonal(&variances)) * weight;
                right += x * weight * (target - bias);
            }
            self.variances.set_row(row, &matrix.diagonal().map(|precision| noise / precision).transpose());
            self.means.set_row(row, &matrix.cholesky().unwrap().solve(&right).transpose());
        }
    }

    /// Twice the Kullback–Leibler divergence from the prior.
    fn divergence(&self, noise: f64) -> f64 {
        let term = |row: usize, k: usize| {
            let (mean, variance, prior) = (self.means[(row, k)], self.variances[(row, k)], noise / self.penalties[k]);
            (mean * mean + variance) / prior - 1.0 - (variance / prior).ln()
        };
        DMatrix::from_fn(self.means.nrows(), self.means.ncols(), term).sum()
    }
}

/// The expected squared error of one cell.
fn expected_error(users: &Side, user: usize, items: &Side, item: usize, biased: bool, target: f64) -> f64 {
    let (p, own) = (users.means.row(user).transpose(), users.variances.row(user).transpose());
    let (x, variances, [bias, bias_variance]) = items.regressors(item, biased);
    let spread = own.dot(&x.component_mul(&x)) + variances.dot(&(p.component_mul(&p) + own));
    (target - bias - p.dot(&x)).powi(2) + spread + bias_variance
}

/// Targets of rank two, with a little noise.
fn log(users: u64, items: u64, density: f64) -> Ratings {
    let draw = |stream, at| 2.0 * uniform_at(stream, at) - 1.0;
    let rating = |cell| {
        let (user, item) = (cell / items, cell % items);
        (user, item, draw(1, user) * (0.5 + 2.0 * draw(2, item)) + draw(3, user) * draw(4, item) + 0.4 * draw(5, cell))
    };
    let cells = (0..users * items).filter(|&cell| cell == 0 || uniform_at(0, cell) < density);
    Ratings::from_triples(cells.map(rating)).unwrap()
}

fn as_given(_: Axis, _: usize, ratings: Row<'_>, out: &mut [f32]) {
    out.copy_from_slice(ratings.values);
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(32))]

    #[test]
    fn variational_sweeps_equal_the_plain_ones(
        (users, items) in (2..40u64, 2..110u64),
        density in 0.1..0.9f64,
        rank in 1..24usize,
        biased: bool,
        (weight, value) in (prop_oneof![Just(0.0), 0.01..0.5f64], -1.0..1.0f64),
    ) {
        let (log, control) = (log(users, items, density), Control::default());
        let settings = AlsSettings::default().with_rank(rank).with_biased(biased).with_unrated(Unrated { weight, value });
        let (mut als, problem) = (Als::new(&log, &settings).unwrap(), Problem::new(&log, &as_given));
        als.fit(&problem, Schedule::new("", 2), &control).unwrap();
        let (mut users, mut items) = (Side::of(&als, Axis::Users), Side::of(&als, Axis::Items));
        let mut noise = f64::from(als.noise);
        let trace = als.fit(&problem, Schedule { keep_axes: true, ..Schedule::new("", 3) }, &control).unwrap();

        let cell = |user: usize, item: usize| {
            log.by_user().row(user).get(item as u32).map_or((weight, value), |target| (1.0, target.into()))
        };
        let over_cells = |term: &dyn Fn(usize, usize) -> f64| {
            DMatrix::from_fn(log.users().len(), log.items().len(), |user, item| cell(user, item).0 * term(user, item)).sum()
        };
        let count = over_cells(&|_, _| 1.0);
        for found in trace.objective {
            items.update(&users, biased, noise, |item, user| cell(user, item));
            users.update(&items, biased, noise, cell);
            let error = over_cells(&|user, item| expected_error(&users, user, &items, item, biased, cell(user, item).1));
            let energy = (error / noise + users.divergence(noise) + items.divergence(noise)) / count + noise.ln();
            prop_assert!((found - energy).abs() < 2e-3, "{found} against {energy}");
            noise = (error + 0.6) / (count + 1.0);
        }
        for (axis, plain) in [(Axis::Users, users), (Axis::Items, items)] {
            let fast = Side::of(&als, axis);
            prop_assert!((fast.means - plain.means).amax() < 2e-3 && (fast.variances - plain.variances).amax() < 1e-4);
        }
    }
}

#[test]
fn turning_to_principal_axes_keeps_every_prediction() {
    let log = log(60, 40, 0.5);
    let mut als = Als::new(&log, &AlsSettings::default().with_rank(4)).unwrap();
    als.fit(&Problem::new(&log, &as_given), Schedule::new("", 2), &Control::default()).unwrap();
    let before = als.clone();
    als.rotate(false, Axis::Items).unwrap();
    assert_ne!(als.factors(Axis::Users).row(0), before.factors(Axis::Users).row(0));
    for rating in log.iter() {
        let predict = |als: &Als| {
            dot(als.factors(Axis::Users).row(rating.user as usize), als.factors(Axis::Items).row(rating.item as usize))
        };
        assert!((predict(&als) - predict(&before)).abs() < 1e-4);
    }
}

#[test]
fn a_loaded_model_folds_in_as_before_and_can_go_on() {
    let (log, control) = (log(60, 40, 0.5), Control::default());
    let (mut als, problem) =
        (Als::new(&log, &AlsSettings::default().with_rank(4)).unwrap(), Problem::new(&log, &as_given));
    let first = als.fit(&problem, Schedule::new("", 4), &control).unwrap();
    let mut saved = serde_json::to_value(&als).unwrap();
    let mut loaded: Als = serde_json::from_value(saved.clone()).unwrap();
    let wild = Row { indices: &[9, 4000, 2], values: &[1.0, 1.0, -1.0] };
    assert_eq!(loaded.fold_in(wild, &[]), als.fold_in(Row { indices: &[2, 9], values: &[-1.0, 1.0] }, &[]));
    let more = loaded.fit(&problem, Schedule::new("", 4), &control).unwrap();
    assert!(more.objective[3] < first.objective[3]);

    // The call that names the type is checked like any other.
    saved["sides"]["users"]["penalties"].as_array_mut().unwrap().pop();
    use serde::Deserialize;
    assert!(Als::deserialize(&saved).is_err());
}
