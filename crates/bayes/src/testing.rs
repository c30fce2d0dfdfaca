//! What the unit tests share.

use crate::detection::{Curve, Hints, Limit};
use crate::factors::FactorFit;
use crate::sampling::normal;
use crate::table::{Frame, Table, Unit};
use crate::{BayesSettings, Control, Matrix, Missing, mask};
use absentia_numeric::random;

/// A standardised table of rank two with a fifth missing, and the factors that are fitted to it.
pub fn fitted(rows: usize, columns: usize, seed: u64) -> (Table, FactorFit) {
    fitted_at_rank(rows, columns, 2, seed)
}

pub fn fitted_at_rank(rows: usize, columns: usize, rank: usize, seed: u64) -> (Table, FactorFit) {
    let rng = &mut random::rng(seed, 0);
    let loadings = Vec::from_iter((0..columns).map(|_| Vec::from_iter((0..rank).map(|_| normal(rng)))));
    let mut values = Vec::new();
    for _ in 0..rows {
        let (level, factors, size) = (normal(rng), Vec::from_iter((0..rank).map(|_| normal(rng))), normal(rng));
        let cell = |loadings: &Vec<f32>| {
            let signal: f32 = loadings.iter().zip(&factors).map(|(v, u)| v * u).sum();
            level + signal * (2.0 / rank as f32).sqrt() + (0.5 / rank as f32).sqrt() * (0.3 * size).exp() * normal(rng)
        };
        values.extend(loadings.iter().map(cell).map(f64::from));
    }
    let table = mask::at_random(&Matrix::new(rows, columns, values).unwrap(), 0.2, seed).table;
    let (frame, settings) = (Frame::of(&table, true).unwrap(), BayesSettings::default().with_missing(Missing::Random));
    let table = frame.standardise(&table);
    let fit =
        FactorFit::tune(&table, &frame, Hints { one_unit: true, narrowing: None }, &settings, &Control::default())
            .unwrap();
    (table, fit)
}

/// No limits, and then a soft limit with every part of the curve at work.
pub fn limits(columns: usize) -> [Vec<Limit>; 2] {
    let curve = Curve {
        intercept: 1.0,
        loss_logit: -3.0,
        value_slope: 1.5,
        level_slope: 0.4,
        slope_error: 0.0,
        outlier_share: 0.1,
        departure_variances: [0.1; 2],
        departures: (0..columns).map(|column| [0.1 * column as f64, 0.0]).collect(),
        units: vec![Unit::STANDARD; columns],
        turned: false,
        relative: false,
    };
    [Vec::new(), curve.limits()]
}
