//! Hidden factors: variation that many features share and the design does not name.
//!
//! Such a factor differs between groups by chance, and then moves hundreds of features at once. Its part
//! within the groups is a principal component of the residuals. Its part between them shows in how the
//! effects of the unchanged features follow their scores on that component.

use crate::components::leading;
use crate::distributions::f_tail;
use crate::linear::{LinearFit, Residual};
use crate::model_matrix::ModelMatrix;
use crate::moderation::moderate;
use crate::unchanged::{Effect, centre};
use absentia_numeric::kernels::{axpy, dot};

const MOST_FACTORS: usize = 8;
/// A factor whose own difference between the groups has a p-value below about this over γ² is taken for a
/// real response, such as that of a pathway, and is left in the effects. A strong one needs more evidence,
/// since it brings more false discoveries if it is chance after all.
const REAL_RESPONSE: f64 = 0.01;

/// Some features' least-squares fits.
pub(crate) struct Features {
    /// The weighted residuals, row after row, with zero for a gap.
    residuals: Vec<f64>,
    /// The moderated variances.
    variances: Vec<f64>,
    /// For each column of the design, each feature's coefficient and its variance relative to the noise.
    coefficients: Vec<Vec<Option<(f64, f64)>>>,
}

impl Features {
    pub fn new(rows: impl Iterator<Item = Vec<f64>>, x: &ModelMatrix) -> Option<Self> {
        let (mut fit, mut residuals, mut coefficients) = (LinearFit::new(x), Vec::new(), vec![Vec::new(); x.fixed]);
        let mut leftovers = Vec::new();
        for row in rows {
            let left = fit.least_squares(&row);
            let cells = (0..row.len()).map(|at| (row[at] - left.level - fit.fitted(at)) * x.weights[at].sqrt());
            residuals.extend(cells.map(|cell| if cell.is_nan() { 0.0 } else { cell }));
            for (column, own) in coefficients.iter_mut().enumerate() {
                own.push(
                    fit.variance([(column, 1.0)].into_iter()).map(|variance| (fit.coefficients[column], variance)),
                );
            }
            leftovers.push(left);
        }
        Some(Self { residuals, variances: moderate(&leftovers, &vec![0.0; leftovers.len()])?.variances, coefficients })
    }
}

/// What the unchanged features say about the design's columns.
pub(crate) struct Factors {
    /// Each sample's fitted value for a feature that does not change, which belongs to its offset.
    pub shifts: Vec<f64>,
    /// Each factor's value in each sample, relative to the noise.
    pub columns: Vec<Vec<f64>>,
}

/// A principal component of the residuals.
struct Within {
    /// Its standard deviation over that of the noise (γ).
    strength: f64,
    direction: Vec<f64>,
}

impl Factors {
    pub fn learn(features: &Features, x: &ModelMatrix) -> Self {
        let mut complete = LinearFit::new(x);
        let df = complete.least_squares(&vec![0.0; x.samples()]).df;
        let components = strong_components(features, x.samples(), df);
        let scores = |residuals| components.iter().map(move |within| dot(residuals, &within.direction));
        let regressors: Vec<Vec<f64>> = features
            .residuals
            .chunks_exact(x.samples())
            .map(|row| [1.0].into_iter().chain(scores(row)).collect())
            .collect();

        let fit = |coefficients: &Vec<Option<(f64, f64)>>| {
            let effects = coefficients.iter().zip(&features.variances).zip(&regressors);
            let effects = effects.filter_map(|((own, noise), regressors)| {
                own.map(|(value, variance)| Effect { value, variance: variance * noise, regressors })
            });
            centre(&Vec::from_iter(effects)).unwrap_or_else(|| vec![0.0; 1 + components.len()])
        };
        let fits: Vec<Vec<f64>> = features.coefficients.iter().map(fit).collect();

        let mut columns = Vec::new();
        for (at, Within { strength, direction }) in components.iter().enumerate() {
            let mut column: Vec<f64> = direction.iter().zip(&x.weights).map(|(u, w)| strength * u / w.sqrt()).collect();
            let mut by_chance = 1.0;
            for (regressor, fit) in fits.iter().enumerate() {
                // A score is its loading plus noise, which flattens the slope by γ² / (1 + γ²).
                let between = fit[1 + at] * (strength + strength.recip());
                axpy(between, &x.columns[regressor], &mut column);
                let variance = complete.variance([(regressor, 1.0)].into_iter()).unwrap_or(f64::INFINITY);
                let p = f_tail((between / strength).powi(2) * df as f64 / variance, 1.0, df as f64);
                by_chance /= 1.0 + (REAL_RESPONSE / (p * strength * strength)).powi(3);
            }
            if by_chance > 0.01 {
                columns.push(column.into_iter().map(|value| value * by_chance).collect());
            }
        }
        let shifts = match x.fixed {
            0 => shifts_without_design(features, &components, x, df),
            _ => (0..x.samples())
                .map(|at| x.columns.iter().zip(&fits).map(|(column, fit)| column[at] * fit[0]).sum())
                .collect(),
        };
        Self { shifts, columns }
    }
}

/// Without a design, many changes in one direction make a component, on which the unchanged features
/// should score zero.
fn shifts_without_design(features: &Features, components: &[Within], x: &ModelMatrix, df: usize) -> Vec<f64> {
    let rows = || features.residuals.chunks_exact(x.samples());
    let leftover = |row: &[f64]| {
        let explained: f64 = components.iter().map(|within| dot(row, &within.direction).powi(2)).sum();
        Residual { level: 0.0, squares: (dot(row, row) - explained).max(0.0), df: df - components.len() }
    };
    let noise = moderate(&Vec::from_iter(rows().map(leftover)), &vec![0.0; rows().len()]);
    let mut shifts = vec![0.0; x.samples()];
    for Within { direction, .. } in components {
        let scores = rows().zip(noise.iter().flat_map(|noise| &noise.variances));
        let scores = scores.map(|(row, &variance)| Effect { value: dot(row, direction), variance, regressors: &[1.0] });
        axpy(centre(&Vec::from_iter(scores)).map_or(0.0, |fit| fit[0]), direction, &mut shifts);
    }
    shifts.iter().zip(&x.weights).map(|(shift, weight)| shift / weight.sqrt()).collect()
}

/// The components that stand clear of what independent noise gives (the Marchenko–Pastur edge). Half of
/// the `df` dimensions at least are left to measure that noise.
fn strong_components(features: &Features, samples: usize, df: usize) -> Vec<Within> {
    let rows = features.residuals.chunks_exact(samples).zip(&features.variances);
    let cells: Vec<f64> = rows.flat_map(|(row, variance)| row.iter().map(move |cell| cell / variance.sqrt())).collect();
    let mut components = leading(&cells, samples, MOST_FACTORS.min(df / 2));
    let edge = 1.2 * (1.0 + (df as f64 / features.variances.len() as f64).sqrt()).powi(2);
    let total = dot(&cells, &cells);
    loop {
        let noise = (total - components.iter().map(|(value, _)| value).sum::<f64>()) / (df - components.len()) as f64;
        if components.pop_if(|(value, _)| *value <= edge * noise || noise <= 1e-9 * total).is_none() {
            let within = |(value, direction): (f64, _)| Within { strength: (value / noise - 1.0).sqrt(), direction };
            return components.into_iter().map(within).collect();
        }
    }
}
